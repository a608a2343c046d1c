"""Saved results load again without their data, and a bad file is refused."""

import json
from pathlib import Path

import numpy as np
import pytest

import pidsl

SAVED = Path(__file__).parent / "saved"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("example", ["sphere_drag", "blasius", "convection_onset"])
def test_a_loaded_result_is_the_one_that_was_saved(example, tmp_path):
    [result] = pidsl.load(EXAMPLES / example / f"{example}.pi").run()
    result.save(tmp_path / "r.json")
    json.loads(result.to_json(), parse_constant=pytest.fail)
    [loaded] = pidsl.load_results(tmp_path / "r.json")
    assert (str(loaded), loaded.latex(), loaded.groups) == (
        str(result),
        result.latex(),
        result.groups,
    )
    assert json.loads(loaded.to_json()) == json.loads(result.to_json())
    assert len(loaded.plot()) == len(result.plot())
    if isinstance(result, pidsl.Collapse):
        table = EXAMPLES / example / f"{example}.csv"
        assert loaded.law == result.law
        assert np.array_equal(loaded.predict(table), result.predict(table))
    else:
        assert loaded.equations == result.equations


def test_a_collapse_of_version_1_predicts():
    [period] = pidsl.load_results(SAVED / "collapse-1.json")
    predicted = period.predict({"L": np.array([1.0]), "g": np.array([9.81])})
    assert predicted == pytest.approx(2 * np.pi / np.sqrt(9.81), rel=1e-3)
    assert period.plot()


def test_a_discovery_of_version_1_simulates():
    [decay] = pidsl.load_results(SAVED / "discover-1.json")
    assert decay.simulate([0, 1], c=1)["c"].iloc[-1] == pytest.approx(np.exp(-0.7), rel=1e-3)
    assert "dc/dt = −k c" in str(decay) and decay.plot()


def response(saved):
    return saved["results"][0]["record"]["responses"][0]


def atom(saved):
    return saved["results"][0]["record"]["law"]["terms"][0]["components"][0][0][1][0][0]


@pytest.mark.parametrize(
    "kind, damage, words",
    [
        ("collapse", lambda s: s.update(version=2), "version 2"),
        ("collapse", lambda s: s.pop("format"), "no pidsl results"),
        ("collapse", lambda s: s["model"].update(text="param"), "damaged"),
        ("collapse", lambda s: response(s).pop("curve"), "curve"),
        ("collapse", lambda s: response(s).update(r2="high"), "high"),
        ("collapse", lambda s: response(s).update(formula="print(1)"), "no name"),
        ("collapse", lambda s: response(s).update(formula="exit"), "other than the groups"),
        ("collapse", lambda s: response(s).update(formula=["sympify", "x"]), "no operation"),
        ("collapse", lambda s: response(s).update(formula=["^", 9, ["^", 9, 9]]), "too high"),
        ("discover", lambda s: atom(s).update(function="load", of=[]), "no function"),
        ("discover", lambda s: s["results"][0]["record"]["law"].update(denominator="z"), "z"),
    ],
)
def test_a_damaged_file_is_refused(kind, damage, words, tmp_path):
    saved = json.loads((SAVED / f"{kind}-1.json").read_text())
    damage(saved)
    (tmp_path / "r.json").write_text(json.dumps(saved))
    with pytest.raises(pidsl.PidslError, match=f"r.json.*{words}"):
        pidsl.load_results(tmp_path / "r.json")


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\x00\x01", b"[" * 100_000], ids=range(4))
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(pidsl.PidslError, match="r.json"):
        pidsl.load_results(tmp_path / "r.json")
