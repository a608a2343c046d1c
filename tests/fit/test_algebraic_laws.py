"""Algebraic fits, against scipy and against the values that made the data."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import pidsl
from benchmarks.regressions import FORMS

X = np.linspace(1, 5, 30)


def noisy(values, deviation, seed=0):
    return values + np.random.default_rng(seed).normal(0, deviation, np.shape(values))


def fit(unknowns, equation, x, y, head="param x, y [1]"):
    declared = "".join(f"unknown {name} [1]\n" for name in unknowns.split())
    return pidsl.parse(f"{head}\n{declared}fit {equation}").run({"x": x, "y": y})[0]


def said(result):
    return " ".join(result.notes)


@pytest.mark.parametrize("name", sorted(set(FORMS) - {"Lanczos1"}))  # its minimum is round-off
def test_hard_forms_need_no_start(name):
    form = FORMS[name]
    data = form.data(seed=50)
    [result] = pidsl.parse(form.model).run(data)
    assert result.found
    assert form.squares(data, list(result.unknowns.values())) < form.least(data) * (1 + 1e-6)


def test_units_and_the_order_of_rows_change_nothing():
    text = "param c [{}]\nparam v [1/s]\nunknown K [mol/L]\nunknown V [1/s]\nfit v = V*c/(K + c)"
    c = np.repeat([1, 2, 5, 10, 20, 50.0], 3)
    v, order = 7 * c / (6 + c) * noisy(np.ones(18), 0.1), np.arange(18)[::-1]
    [one] = pidsl.parse(text.format("mol/L")).run({"c": c, "v": v})
    [other] = pidsl.parse(text.format("mmol/L")).run({"c": 1000 * c[order], "v": v[order]})
    assert other.unknowns == pytest.approx(one.unknowns)
    assert other.intervals["K"] == pytest.approx(one.intervals["K"])


def test_a_fast_wave_is_not_taken_for_its_alias():
    x = np.linspace(0, 10, 200)
    y = noisy(2 * np.exp(-0.2 * x) * np.cos(2 * np.pi * (x - 0.1) / 0.37), 0.1)
    result = fit("A k T t0", "y = A*exp(-k*x)*cos(2*pi*(x - t0)/T)", x, y)
    assert result.unknowns == pytest.approx({"A": 2, "k": 0.2, "T": 0.37, "t0": 0.1}, rel=0.1)


def test_hundreds_of_turns_at_uneven_times():
    x = np.random.default_rng(0).uniform(0, 100, 400)
    result = fit("A w p", "y = A*sin(w*x + p)", x, noisy(-2 * np.sin(17.3 * x + 1), 1))
    assert result.unknowns == pytest.approx({"A": 2, "w": 17.3, "p": 1 - np.pi}, abs=0.2)


def test_a_narrow_peak_far_from_zero():
    t = np.linspace(0, 1000, 20_000)
    y = noisy(3 * np.exp(-((t - 630) ** 2) / 2), 0.1)
    result = fit("A m s", "y = A*exp(-(x - m)^2/(2*s^2))", 1.7e9 + t, y)
    assert result.unknowns == pytest.approx({"A": 3, "m": 1.7e9 + 630, "s": 1}, abs=0.1)


def test_a_bound_holds_and_is_named():
    y = noisy(X**2, 0.02)
    result = fit(
        "a", "y = a*x^n with weights = equal", X, y, "param x, y [1]\nunknown n [1] in 0..1.9"
    )
    [a], _ = curve_fit(lambda x, a: a * x**1.9, X, y)
    assert result.unknowns == pytest.approx({"a": a, "n": 1.9}) and "n lies on" in said(result)


def test_a_jump_is_placed_between_two_rows():
    result = fit("a x0", "y = a*sign(x - x0)", X, noisy(2 * np.sign(X - 3.3), 0.1))
    assert result.intervals["x0"] == pytest.approx([X[X < 3.3][-1], X[X > 3.3][0]], abs=0.01)


@pytest.mark.parametrize("errors", ["param y [1] error 0.1", "param y [1]"])
def test_errors_of_an_input_do_not_flatten_a_slope(errors):
    x = np.linspace(0, 4, 2000)
    head = f"param x [1] error 0.5\n{errors}"
    result = fit("a b", "y = a*x + b", noisy(x, 0.5), noisy(2 * x, 0.1, seed=1), head)
    assert result.found and result.unknowns["a"] == pytest.approx(2, abs=0.06)  # plainly, 1.68


def test_noise_that_multiplies_gives_the_fit_of_the_logarithms():
    x = np.geomspace(0.01, 1e3, 60)
    y = 5 * x**0.75 * np.exp(noisy(0 * x, 0.7))
    n, log_a = np.polyfit(np.log(x), np.log(y), 1)
    assert fit("a n", "y = a*x^n", x, y).unknowns == pytest.approx(
        {"a": np.exp(log_a), "n": n}, 0.01
    )


def test_an_implicit_equation_is_fitted_and_solved():
    text = """
    param P [bar]
    param V [L/mol]
    param T [K]
    const R = 0.08314 [bar*L/(mol*K)]
    unknown a [bar*L^2/mol^2]
    unknown b [L/mol]
    fit (P + a/V^2)*(V - b) = R*T"""
    V, T = np.random.default_rng(0).uniform([0.2, 320], [2, 400], (40, 2)).T
    pressure = lambda V, T: 0.08314 * T / (V - 0.043) - 3.6 / V**2
    [result] = pidsl.parse(text).run({"V": V, "T": T, "P": noisy(pressure(V, T), 0.02)})
    assert result.unknowns == pytest.approx({"a": 3.6, "b": 0.043}, rel=0.03)
    assert result.predict({"V": [1], "T": [350]}) == pytest.approx(pressure(1, 350), rel=1e-3)


def test_a_left_side_that_is_a_function_predicts_its_argument():
    result = fit("a b", "log(y) = a + b*x", X, np.exp(1 - 3 * X))
    predicted = result.predict({"x": [0, 9, np.nan]})
    assert predicted == pytest.approx([np.e, np.exp(-26), np.nan], rel=1e-6, nan_ok=True)


def test_each_run_has_a_peak_of_its_own():
    text = 'param x, y [1]\nunknown s [1]\nunknown m [1] per run\ndata "peaks.csv" by k\n'
    model = pidsl.parse(text + "fit y = exp(-(x - m)^2/s^2)")
    table = pd.DataFrame([(k, x) for k in "ab" for x in np.linspace(0, 10, 80)], columns=["k", "x"])
    truth = np.exp(-((table.x - table.k.map({"a": 2, "b": 8})) ** 2) / 0.1)
    [result] = model.run(table.assign(y=noisy(truth, 0.02)))
    assert result.unknowns["m"] == pytest.approx({"a": 2, "b": 8}, abs=0.02)
    assert result.predict(table[["k", "x"]]) == pytest.approx(truth, abs=0.05)
    assert result.predict({"x": [8]}, run="b") == pytest.approx(1, abs=0.01)
    with pytest.raises(pidsl.PidslError, match="differs between runs"):
        result.predict({"x": [8]})


def test_runs_that_differ_are_told_so():
    runs = [{"x": X, "y": noisy(a * np.exp(-X / 2), 0.01, a)} for a in (1, 2, 4)]
    [result] = pidsl.parse("param x, y [1]\nunknown a, k [1]\nfit y = a*exp(-k*x)").run(runs)
    assert not result.found and "declaring a `per run`" in said(result)


@pytest.mark.parametrize("right, fixed", [("(a + b)*x", "a + b = 3.0"), ("a*x/b", "a/b = 3.0")])
def test_the_combination_that_is_fixed_is_named(right, fixed):
    result = fit("a b c", f"y = c + {right}", X, noisy(3 * X - 4, 0.01))
    assert result.intervals["a"] == (-np.inf, np.inf) and np.ptp(result.intervals["c"]) < 0.1
    assert f"cannot separate a and b. It fixes only {fixed}" in said(result).replace("2.99", "3.0")


def test_a_saturation_that_the_data_never_reaches_has_no_upper_end():
    result = fit("V K", "y = V*x/(K + x)", X, noisy(100 * X / (100 + X), 0.1, seed=3))
    assert np.inf in np.abs(result.intervals["K"]) and "K/V" in said(result)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 5)])
def test_a_wrong_law_is_told_its_missing_term(rows):
    result = fit("a", "y = a*x", X[rows], noisy(X + X**2, 0.02)[rows])
    assert not result.found and "A term in x^2" in said(result)


@pytest.mark.parametrize("slope, holds", [(3, True), (3.5, False)])
def test_a_law_with_no_unknown_is_tested(slope, holds):
    assert fit("", f"y = {slope}*x", X, noisy(3 * X, 0.1)).found == holds


@pytest.mark.parametrize("error, holds", [(0.1, True), (0.02, False)])
def test_error_bars_judge_the_fit(error, holds):
    head = f"param x [1]\nparam y [1] error {error}"
    assert fit("a", "y = a*x", X, noisy(3 * X, 0.1), head).found == holds


def test_wide_scatter_is_no_contradiction_and_a_wild_value_is_named():
    assert fit("a", "y = a*x", X, noisy(X, 2)).found
    assert "y = 40" in said(fit("a", "y = a*x", X, np.r_[noisy(X[:-1], 0.05), 40]))


@pytest.mark.parametrize(
    "equation, rows, cause",
    [("y = a*log(x - 2)", 30, "no value in 8 of 30 rows"), ("y = a*x", 1, "2 are needed")],
)
def test_data_that_cannot_be_fitted(equation, rows, cause):
    with pytest.raises(pidsl.PidslError, match=f":3: .*{cause}"):
        fit("a", equation, X[:rows], X[:rows])
