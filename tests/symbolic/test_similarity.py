"""Scale models, against the scaling laws of the textbooks."""

import numpy as np
import pytest

import pidsl
from pidsl.cli import main

WEIR = """
param H, B [m]
param V [m/s]
param Q [L/s]
param P [kW]
param tau [s]
param rho [kg/m^3]
param mu [mPa*s]
param sigma [N/m]
const g = 9.81 [m/s^2]
"""
RIVER = {
    "H": 3.2,
    "B": 40,
    "V": 2,
    "Q": 9e4,
    "P": 700,
    "tau": 60,
    "rho": 1000,
    "mu": 1.1,
    "sigma": 0.07,
}
FLUME = {"H": 0.2, "rho": 1000, "mu": 1.1, "sigma": 0.07}
PIPE = "param D, L [m]\nparam V [m/s]\nparam dp [bar]\nparam rho [kg/m^3]\nparam mu [Pa*s]"
OIL = {"D": 1, "L": 200, "V": 2, "dp": 0.5, "rho": 860, "mu": 0.02}
WATER = {"D": 0.05, "rho": 1000, "mu": 0.001}


def test_froude_s_law_scales_every_quantity():
    flume = pidsl.parse(WEIR).similar(RIVER, FLUME, match="Fr")
    powers = {"B": 1, "V": 0.5, "tau": 0.5, "Q": 2.5, "P": 3.5}
    assert flume.values == pytest.approx({n: RIVER[n] / 16**p for n, p in powers.items()})
    assert flume.factors["P"] == pytest.approx(16**3.5) and flume.factors["g"] == 1
    assert flume.unmatched == pytest.approx({"Re": 16**-1.5, "We": 16**-2})


def test_complete_similarity_needs_no_match():
    rig = pidsl.parse(PIPE).similar(OIL, WATER)
    speed = 2 * (1 / 0.05) * (860 / 1000) * (0.001 / 0.02)
    drop = 0.5 * (1000 / 860) * (speed / 2) ** 2
    assert rig.values == pytest.approx({"L": 10, "V": speed, "dp": drop})
    assert not rig.unmatched and "keeps every group" in str(rig)


def test_a_conflict_is_named_and_its_remedy_works():
    model = pidsl.parse(WEIR)
    [note] = [n for n in model.similar(RIVER, FLUME, ["Fr", "Re"]).notes if n.startswith("Re")]
    assert "together with Fr" in note and f"mu = {1.1 / 64:.4g} [mPa*s]" in note
    assert "Re" in model.similar(RIVER, FLUME | {"mu": 0.01719}, "Fr").matched
    assert "Fr" in model.similar(RIVER, FLUME).unmatched


def test_a_centrifuge_overrides_a_const():
    spun = pidsl.parse(WEIR).similar(RIVER, FLUME | {"g": 16 * 9.81}, "Fr")
    assert spun.values["V"] == pytest.approx(2)


def test_what_nobody_mentions_stays_the_same_or_gets_only_a_factor():
    rig = pidsl.parse(PIPE).similar({"D": 1, "V": 2}, {"D": 0.1}, "Re")
    assert rig.values == pytest.approx({"V": 20}) and rig.factors["dp"] == pytest.approx(0.01)
    assert "rho and mu" in rig.notes[0]


@pytest.mark.parametrize("group", ["V^2/(g*H)", "speed"])
def test_a_product_or_a_let_may_be_matched(group):
    flume = pidsl.parse(WEIR + "let speed = V/sqrt(g*H)").similar(RIVER, FLUME, [group])
    assert flume.values["V"] == pytest.approx(0.5) and set(flume.unmatched) == {"Re", "We"}


def test_a_temperature_scales_from_absolute_zero():
    gas = pidsl.parse("param T [degC] absolute\nparam U [m/s]\nconst R = 287 [J/(kg*K)]")
    tunnel = gas.similar({"T": 26.85, "U": 200}, {"U": 100})
    assert tunnel.values["T"] == pytest.approx(75 - 273.15)


def test_the_order_of_declarations_does_not_matter():
    lines, first = WEIR.strip().splitlines(), pidsl.parse(WEIR).similar(RIVER, FLUME)
    for seed in range(5):
        text = "\n".join(np.random.default_rng(seed).permutation(lines))
        assert str(pidsl.parse(text).similar(dict(reversed(RIVER.items())), FLUME)) == str(first)


@pytest.mark.parametrize(
    ("full", "fixed", "match", "message"),
    [
        (OIL, {"D": 0.05}, None, "fix 2 more"),
        (OIL, WATER, "Fr", "has no group Fr"),
        (OIL, WATER, "V/D", r"it is in \[1/s\]"),
        (OIL, WATER | {"d": 1}, None, "d is not a declared"),
        (OIL, WATER | {"D": -1}, None, "one sign"),
        (OIL, WATER | {"D": "1"}, None, "finite number"),
        (OIL | {"D": 1e300}, WATER | {"D": 1e-300}, None, "more than a number can hold"),
        ({"V": 2}, WATER, None, "no value for the prototype"),
        ([1, 2], WATER, None, "must be a dict"),
    ],
)
def test_refusals(full, fixed, match, message):
    with pytest.raises(pidsl.PidslError, match=message):
        pidsl.parse(PIPE).similar(full, fixed, match)


def test_the_command(tmp_path, capsys):
    model, tex = tmp_path / "weir.pi", tmp_path / "weir.tex"
    model.write_text(WEIR)
    line = ["similar", str(model), "--full", "H=3.2, V=2", "--fixed", "H=0.2", "--match", "Fr"]
    assert main([*line, "--latex", str(tex)]) == 0
    assert "V = 0.5 m/s" in capsys.readouterr().out and "0.5" in tex.read_text()
    for bad in ("H", "H=x", "H=1,H=2"):
        assert main([*line[:2], "--full", bad, *line[4:]]) == 2
        assert "--full" in capsys.readouterr().err
