import math

import numpy as np
import pytest
import sympy as sp

import pidsl
from pidsl.language.checker import Checker
from pidsl.language.statements import parse_expression
from pidsl.model.numeric import evaluate
from pidsl.model.symbols import to_sympy

HEAD = "time t [min]\nfield T [degC] absolute\nfield S [K] unmeasured\nunknown k [1/min]\n"


def test_the_lines_are_one_task_in_the_place_of_the_first():
    text = "fit dt(T) = k*S\ndiscover dt(T)\nfit dt(S) = -k*S with weights = equal"
    system, _ = pidsl.parse(HEAD + text).record.tasks
    assert [str(e) for e in system.equations] == ["dt(T) = k*S", "dt(S) = -k*S"]
    assert system.weights == "equal"


def test_bounds_errors_and_given_values_are_in_the_declared_units():
    text = (
        "time t [min]\nfield T [degC] absolute error 0.5\nparam m [g] error 2%\n"
        "unknown Ta [degC] absolute in 0..inf per run\nconst k = 1 [1/s^2]\n"
        "given T = 80 at t = 2\ngiven dt(T) = -6 at t = 2\nfit diff(T, t, 2) = k*(Ta - T)"
    )
    model = pidsl.parse(text).record
    T, m, Ta = (model.quantities[name] for name in ("T", "m", "Ta"))
    assert (T.error.size, m.error.share, Ta.bounds) == (0.5, 0.02, (273.15, math.inf))
    found = [(c.value.value, c.at) for c in model.conditions]
    assert found == [pytest.approx((353.15, 120)), pytest.approx((-0.1, 120))]


@pytest.mark.parametrize(
    "lines, cause, line",
    [
        ("fit dt(T) = k*S", "2 states, S and T, but only 1 equation", 5),
        ("fit dt(S) = k*S", "no field in these equations is measured", 5),
        ("unknown a [1]\nfit dt(T) = k*T", "a stands in no equation", 5),
        ("fit dt(T) = k*T\ngiven S = 1 at t = 0", "no `fit` line holds the rate", 6),
        ("space x [m]\nfit dt(T) = k*lag(T, 1/k)", "only axis is time", 6),
        ("fit k*T = T*k", "both sides are the same", 5),
    ],
)
def test_a_system_that_cannot_be_solved(lines, cause, line):
    with pytest.raises(pidsl.PidslError, match=f":{line}: .*{cause}"):
        pidsl.parse(HEAD + lines)


def test_what_discover_is_told():
    head = "time t [s]\nfield x, y [m]\nlet th = atan2(x, -y)\nunknown K [m]\n"
    plain, told = pidsl.parse(
        f"{head}discover dt(x)\n"
        "discover dt(x) from y, th with keep = (y), terms = (x/(K + x)), degree = 4"
    ).record.tasks
    assert (told.inputs, str(told.keep[0]), told.family_chosen) == (("th", "y"), "y", True)
    assert not plain.family_chosen


@pytest.mark.parametrize(
    "text",
    [
        *(f"{f}(a*b)" for f in ("asin", "acos", "atan", "sinh", "cosh", "erf")),
        *(f"{f}(a*b, {b})" for f in ("atan2", "min", "max") for b in ("b - a", "0")),
        "atan2(max(a, b), min(0, a) - 1)",
    ],
)
@pytest.mark.parametrize("a, b", [(0.3, -0.8), (-0.6, 0.5), (0.2, 0.9)])
def test_the_values_and_slopes_of_functions_are_sympys(text, a, b):
    model = pidsl.parse("param a, b [1]").record
    [part] = Checker(model).expression(parse_expression(text)).components
    truth = sp.lambdify("a, b", sp.sympify(text, {"min": sp.Min, "max": sp.Max}), "math")
    value = lambda polynomial: evaluate(polynomial, lambda atom: {"a": a, "b": b}[atom.name])
    assert value(part) == pytest.approx(truth(a, b))
    assert float(to_sympy(part, ()).subs({"a": a, "b": b})) == pytest.approx(truth(a, b))
    slope = np.diff([truth(a - 1e-6, b), truth(a + 1e-6, b)])[0] / 2e-6
    assert value(part.partial(model.atom("a"))) == pytest.approx(slope, abs=1e-6)
