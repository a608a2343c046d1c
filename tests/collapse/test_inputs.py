"""Unknowns, lets, switches and error bars in a `collapse`, and the names in its answer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import pidsl

pytestmark = pytest.mark.filterwarnings("ignore::pidsl.ExtrapolationWarning")


def ask(text, table):
    return pidsl.parse(text).run(table)[0]


def noise(rows, size, seed=0):
    return 1 + size * np.random.default_rng(seed).standard_normal(rows)


def said(result):
    return " ".join(result.notes)


def decay(seed=0):
    t = np.linspace(0.5, 30, 40)
    return pd.DataFrame({"t": t, "V": 250 * np.exp(-t / 12) * noise(40, 0.01, seed)})


DECAY = "param t [min]\nparam V [mV]\n"


def test_declared_unknowns_are_fitted_in_their_units_and_survive_saving(tmp_path):
    result = ask(DECAY + "unknown tau [h]\nunknown U [V]\ncollapse V", decay())
    assert result.unknowns == pytest.approx({"tau": 0.2, "U": 0.25}, rel=0.01)
    assert not result.law.atoms(sp.Float) and "±" in str(result)
    result.save(tmp_path / "r.json")
    [loaded] = pidsl.load_results(tmp_path / "r.json")
    assert str(loaded) == str(result) and loaded.intervals == result.intervals
    assert loaded.shortlist[0].predict({"t": [60]}) == pytest.approx(250 * np.exp(-5), rel=0.02)


def test_the_intervals_of_constants_of_its_own_cover_the_truth():
    results = [ask(DECAY + "unknown any\ncollapse V", decay(seed)) for seed in range(8)]
    intervals = [result.intervals["t_0"] for result in results if result.law is not None]
    assert sum(low < 12 < high for low, high in intervals) >= len(intervals) - 1 >= 6
    assert all(high - low < 0.3 for low, high in intervals)


def test_an_unknown_that_the_data_cannot_fix_is_not_reported():
    table = pd.DataFrame({"x": np.linspace(1, 9, 30)}).assign(F=lambda t: 6 * t.x * noise(30, 0.01))
    result = ask("param x [m]\nparam F [N]\nunknown P [N]\nunknown L [m]\ncollapse F", table)
    assert len(result.unknowns) == 1 and "cannot fix" in said(result)
    assert result.predict({"x": [2]}) == pytest.approx(12, rel=0.01)


def lengths(rows=80):
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (rows, 3)), columns=list("abc"))


LENGTHS = "param a, b, c, y [m]\n"


def test_a_let_after_from_is_computed_for_fits_and_predictions(tmp_path):
    table = lengths().assign(y=lambda t: t.c * np.tanh(np.hypot(t.a, t.b) / t.c))
    result = ask(LENGTHS + "let r = sqrt(a^2 + b^2)\ncollapse y from r, c", table)
    result.save(tmp_path / "r.json")
    for each in (result, *pidsl.load_results(tmp_path / "r.json")):
        assert each.predict({"a": [3], "b": [4], "c": [5]}) == pytest.approx(5 * np.tanh(1))
    assert len(result.plot()) == 2


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("let r = a + y\ncollapse y from r", "the target y cannot be an input"),
        ("let r = 2\ncollapse y from a, r", "must follow from each row"),
        ("unknown k [m]\ncollapse y, a from b, k", "serves one target"),
    ],
)
def test_inputs_that_cannot_be_are_refused(lines, cause):
    with pytest.raises(pidsl.PidslError, match=cause):
        pidsl.parse(LENGTHS + lines)


def test_a_let_names_the_group_that_it_spells():
    table = lengths().assign(y=lambda t: t.c / (1 + t.b / t.a))
    result = ask(LENGTHS + "let aspect = a/b\nlet gain = y/c\ncollapse y", table)
    assert [symbol.name for symbol in result.groups] == ["aspect"]
    assert "gain = " in str(result) and "Π" not in str(result)


def test_an_input_that_is_a_group_keeps_its_name_beside_a_target_called_f():
    table = pd.DataFrame({"Re": np.linspace(1, 3, 30)}).assign(f=lambda t: np.sin(t.Re))
    model = pidsl.parse("param Re, f [1]")
    assert repr(model.collapse("f", table, method="kernel", groups=1)).endswith("f = g(Re)>")


def test_convection_is_nusselt_against_rayleigh():
    rng, names = np.random.default_rng(0), ["H", "nu", "kappa", "beta", "k", "dT"]
    typical = [0.3, 1e-6, 1.4e-7, 3e-4, 0.6, 5]
    table = pd.DataFrame(typical * np.exp(rng.uniform(-1, 1, (120, 6))), columns=names)
    rayleigh = 9.81 * table.beta * table.dT * table.H**3 / (table.nu * table.kappa)
    table["q"] = 0.12 * rayleigh**0.307 * table.k * table.dT / table.H * noise(120, 0.02)
    text = """param H [m]\nparam nu, kappa [m^2/s]\nparam beta [1/K]\nparam k [W/(m*K)]
        param dT [K]\nparam q [W/m^2]\nconst g = 9.81 [m/s^2]\ncollapse q"""
    result = ask(text, table)
    assert [symbol.name for symbol in result.groups] == ["Ra"] and "Nu = " in repr(result)


def test_a_switch_changes_the_law():
    table = lengths().assign(on=np.resize([0, 1], 80))
    table["y"] = table.a * (1 + table.on * table.b / table.c) * noise(80, 0.005)
    result = ask(LENGTHS + "param on [1]\ncollapse y", table)
    new = {"a": [2, 2], "b": [3, 3], "c": [1.5, 1.5], "on": [0, 1]}
    assert result.predict(new) == pytest.approx([2, 6], rel=0.01) and "never" not in said(result)


def test_error_bars_weigh_the_rows():
    """Half the rows are a hundred times noisier, and only their error bars say which."""
    table = lengths(40).assign(dy=np.resize([0.002, 0.2], 40))
    table["y"] = 1.37 * table.a + table.dy * (noise(40, 1) - 1)
    result = ask('param a [m]\nparam y [m] error "dy"\ncollapse y', table)
    [number] = result.responses[0].shortlist[0].numbers
    assert abs(number.estimate.value - 1.37) < number.estimate.margin < 1e-3


def test_error_bars_keep_a_lucky_fit_from_looking_precise():
    table = lengths(10).assign(y=lambda t: 1.37 * t.a * noise(10, 1e-4))
    result = ask("param a [m]\nparam y [m] error 1%\ncollapse y", table)
    [number] = result.responses[0].shortlist[0].numbers
    assert number.estimate.margin == pytest.approx(2.26 * 0.0137 / np.sqrt(10), rel=0.05)


@pytest.mark.parametrize(
    ("third", "note"),
    [(lambda t: t.a + t.b, "c = a + b in every row"), (lambda t: t.a**2 / t.b, "is an identity")],
)
def test_an_identity_among_the_inputs_is_named(third, note):
    table = lengths().assign(c=third, y=lambda t: t.a * np.tanh(t.b / t.a))
    assert note in said(ask(LENGTHS + "collapse y", table))


@pytest.mark.parametrize(("floor", "share"), [(0.1, 0), (0, 0.1), (0.05, 0.05)])
def test_a_power_law_is_found_under_any_kind_of_noise(floor, share):
    table = lengths(300) ** 2
    clean = 2 * table.a**2 / table.b
    table["y"] = clean * noise(300, share) + floor * clean.std() * (noise(300, 1, seed=1) - 1)
    result = ask(LENGTHS + "collapse y", table)
    assert result.law is not None and result.predict(table) == pytest.approx(clean, rel=0.03)


def test_a_plot_draws_the_law_at_each_level_of_a_second_group():
    table = (lengths() ** 2).assign(y=lambda t: t.a + 2 * t.b + 3 * t.c)
    after = ask(LENGTHS + "collapse y", table).plot()[0].axes[1]
    assert after.get_xscale() == "log"
    assert sum(len(line.get_xdata()) > 100 for line in after.lines) == 3


def test_a_named_output_is_not_traded_for_another_with_shorter_exponents():
    path = Path(__file__).parents[2] / "examples/tube_heat_transfer/tube_heat_transfer.pi"
    assert "Nu = " in repr(pidsl.load(path).run()[0])
