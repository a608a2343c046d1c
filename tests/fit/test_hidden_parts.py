"""Stated equations with a part that is not measured, or not a number."""

import pytest

import pidsl
from tests.discover.systems import discover as run
from tests.discover.systems import noisy, notes
from tests.discover.test_functions import FIELD, INSIDE, diffusivity, solved, source
from tests.discover.test_spaces import FLOW, FLOWS, NU

PRESSURE = "field p [m^2/s^2] unmeasured\n"
MOMENTUM = "fit dt(V) = -dot(V, grad(V)) - grad(p) + nu*lap(V)"
FUNCTIONS = FIELD + "unknown D(x) [m^2/s]\nunknown q(x) [1/s]\n"


@pytest.mark.parametrize("flow", FLOWS)
def test_a_viscosity_with_no_pressure(flow):
    space, data = FLOWS[flow]
    result = run(f"space {space}\n{FLOW}{PRESSURE}{MOMENTUM}", data())
    assert result.found and result.unknowns["nu"] == pytest.approx(NU, rel=0.01)


def test_the_term_that_a_curl_lacks_is_named():
    text = f"space x, y [m]\n{FLOW}{PRESSURE}fit dt(V) = -grad(p) + nu*lap(V)"
    result = run(text, FLOWS["a grid"][1]())
    assert not result.found and "dot(V, grad(V))" in notes(result)


def test_two_functions_with_their_bands(tmp_path, monkeypatch):
    monkeypatch.setattr("pidsl.api.formulas._searched", lambda *_: [])  # it takes seconds
    text = FUNCTIONS + "fit dt(c) = div(D(x)*grad(c)) + q(x)"
    run(text, noisy(solved("heated layers"), 0.003)).save(tmp_path / "fit.json")
    [result] = pidsl.load_results(tmp_path / "fit.json")
    assert result.found and set(result.unknowns) == {"D", "q"}
    for name, truth, within in (("D", diffusivity, 0.004), ("q", source, 0.02)):
        low, high = (edge(INSIDE) for edge in result.intervals[name])
        assert ((low < truth(INSIDE)) & (truth(INSIDE) < high)).mean() > 0.7
        assert result.unknowns[name](INSIDE) == pytest.approx(truth(INSIDE), abs=within)
    assert len(result.plot()) == 4


@pytest.mark.parametrize(
    "line, words",
    [
        ("fit dt(c) = div(D*grad(c)) + abs(q)", "as a plain factor"),
        ("fit div(D*grad(c)) = q", "has no scale"),
    ],
)
def test_functions_that_cannot_be_fitted(line, words):
    with pytest.raises(pidsl.PidslError, match=words):
        run(FUNCTIONS + line, solved("layers"))


def test_a_scale_of_the_pressure_cannot_be_fitted():
    text = (
        f"space x, y [m]\n{FLOW}{PRESSURE}unknown a [1]\n{MOMENTUM.replace('grad(p)', 'a*grad(p)')}"
    )
    with pytest.raises(pidsl.PidslError, match="a only scales the unmeasured p"):
        run(text, FLOWS["a grid"][1]())
