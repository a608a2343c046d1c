"""The search for closed forms, against formulas and curves whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import pidsl
from pidsl.collapse.formula.fitting import FormulaFit, Observations, evaluate
from pidsl.collapse.formula.grammar import BRACKET, FUNCTIONS, Addend, Call
from pidsl.collapse.formula.simplify import simplified
from pidsl.collapse.formula.variables import Groups

pytestmark = pytest.mark.filterwarnings("ignore::pidsl.ExtrapolationWarning")
SYMBOLS = x, y, z = sp.symbols("x y z")
HALF = sp.S.Half


def draw(*ranges, rows=300, logarithmic=False, seed=0):
    low, high = np.log(ranges).T if logarithmic else np.transpose(ranges)
    values = np.random.default_rng(seed).uniform(low, high, (rows, len(ranges)))
    return pd.DataFrame(np.exp(values) if logarithmic else values, columns=list("xyz")[: len(low)])


def values(expression, table):
    return sp.lambdify(SYMBOLS[: table.shape[1]], expression)(*table.values.T) + np.zeros(
        len(table)
    )


def search(table, clean, noise=0.0, proportional=True):
    scatter = noise * np.random.default_rng(1).standard_normal(len(clean))
    measured = table.assign(q=clean + (abs(clean) if proportional else 1) * scatter)
    return pidsl.parse(f"param {', '.join(measured)} [1]\ncollapse q").run(measured)[0]


def law(result):
    """The target, in the inputs."""
    return sp.solve(result.law.subs(result.groups), sp.Symbol("q"), rational=False)[0]


@pytest.mark.parametrize(
    ("truth", "ranges"),
    [
        (sp.sqrt(x) / (4 * sp.pi * y**2), [(1, 5)] * 3),
        (x**3 / (sp.exp(x) - 1), [(0.2, 9)]),
        (sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi), [(-3, 3)]),
        (sp.exp(-((x - y) ** 2) / 2), [(1, 3)] * 2),
        (sp.sin(x * y / 2) ** 2 / sp.sin(x / 2) ** 2, [(1, 5)] * 2),
        ((x + y) / (1 + x * y), [(0.2, 5)] * 2),
        (sp.asin(x * sp.sin(y)), [(0.1, 1), (1, 5)]),
        ((x - 1) / sp.log(x), [(1.5, 50)]),
        (sp.sqrt(1 + x**2 - 2 * x * sp.cos(y)), [(0.2, 5), (1, 5)]),
        (1 - sp.erf(x / 2), [(0.1, 3)]),
    ],
    ids=str,
)
def test_clean_data_gives_the_exact_formula(truth, ranges):
    table, fresh = draw(*ranges), draw(*ranges, seed=5)
    result = search(table, values(truth, table))
    assert not result.law.atoms(sp.Float)
    assert result.predict(fresh) == pytest.approx(values(truth, fresh), rel=1e-9)


def test_a_noisy_power_law_has_rational_exponents_and_drops_an_idle_group():
    table = draw((1e4, 1e6), (0.7, 100), (1, 50), rows=150, logarithmic=True)
    result = search(table, values(0.023 * x**0.8 * y**0.4, table), noise=0.02)
    coefficient, rest = result.law.rhs.as_coeff_Mul()
    assert rest == x ** sp.Rational(4, 5) * y ** sp.Rational(2, 5)
    assert coefficient.is_Float and float(coefficient) == pytest.approx(0.023, rel=0.005)
    assert result.shortlist[0].error == pytest.approx(0.02, rel=0.15)


def test_a_simple_ratio_beats_a_sum_of_decimal_powers():
    table = draw((0.1, 30), logarithmic=True)
    result = search(table, values(x / (1 + x), table), noise=0.05)
    assert sp.simplify(law(result) - x / (1 + x)) == 0


def test_an_exponent_that_is_no_fraction_stays_a_decimal():
    table = draw((0.1, 800), rows=500, logarithmic=True)
    result = search(table, values(24 / x + 3.6 * x**-0.313, table), noise=0.01)
    exponents = sorted(term.as_coeff_exponent(x)[1] for term in sp.expand(law(result)).args)
    assert float(exponents[0]) == -1 and float(exponents[1]) == pytest.approx(-0.313, abs=0.005)


@pytest.mark.parametrize(
    ("truth", "ranges"),
    [
        (1 - sp.exp(-x), [(0, 5)]),
        (sp.exp(-(x**2) / 2), [(-3, 3)]),
        (1 + x * sp.cos(y), [(0.1, 2), (0, 6)]),
    ],
    ids=str,
)
def test_functions_are_found_under_additive_noise(truth, ranges):
    table = draw(*ranges)
    assert search(table, values(truth, table), 0.02, proportional=False).law.rhs == truth


@pytest.mark.parametrize(("truth", "low"), [(x - 2 * y + 1, -3), (3 * sp.sqrt(x), 0)], ids=str)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_zeros_and_negative_groups(truth, low, noise):
    table = draw((low, 6), (-1, 1)).assign(x=lambda rows: rows.x.round())
    assert law(search(table, values(truth, table), noise, proportional=False)) == truth


def test_a_logarithm_is_not_passed_off_as_two_powers_that_cancel():
    table = draw((30, 3000), logarithmic=True)
    result = search(table, values(2.44 * sp.log(x) + 5, table), 0.02, proportional=False)
    assert float(sp.simplify(x * law(result).diff(x))) == pytest.approx(2.44, abs=0.01)


def test_data_saved_with_six_digits_keeps_its_exact_constants():
    truth, table = x / (4 * sp.pi * sp.sqrt(1 + x**2)), draw((0.2, 5))
    result = search(table, np.array([float(f"{value:.6g}") for value in values(truth, table)]))
    assert result.predict(table) == pytest.approx(values(truth, table), rel=1e-13)


def test_fifteen_rows_are_enough_for_a_short_formula():
    table = draw((0.2, 5), rows=15)
    assert search(table, np.tanh(table.x)).law.rhs == sp.tanh(x)


@pytest.mark.parametrize(("curve", "noise"), [(special.j0, 0), (special.dawsn, 0.002)])
def test_a_curve_with_no_elementary_form_gets_approximations_and_no_law(curve, noise):
    table = draw((0.1, 10))
    result = search(table, curve(table.x), noise, proportional=False)
    errors = [entry.error for entry in result.shortlist]
    assert result.found and result.law is None and min(errors) < 0.02 < max(errors)
    assert result.shortlist[0].predict(table) == pytest.approx(curve(table.x), abs=0.05)
    assert "≈" in str(result) and "≈" not in repr(result)


def test_rivals_that_part_beyond_the_data_leave_no_law():
    table = draw((0.8, 1.25), rows=20)
    result = search(table, np.exp(2.7 * table.x), noise=0.05)
    assert result.found and result.law is None and len(result.shortlist) > 1
    assert "rival" in str(result) and "A measurement at x =" in " ".join(result.notes)


@pytest.mark.parametrize("constant", [sp.S.Zero, -HALF, 1 / (4 * sp.pi), sp.sqrt(2)], ids=str)
def test_an_exactly_constant_output(constant):
    table = draw((1, 5), (1, 5), rows=20)
    assert search(table, values(constant, table)).law.rhs == constant


def test_outside_its_domain_a_formula_is_nan():
    table = draw((0.1, 0.9))
    result = search(table, values(sp.sqrt(1 - x**2), table))
    assert result.predict({"x": [0.6, 2]}) == pytest.approx([0.8, np.nan], nan_ok=True)


def sums(calls):
    powers = st.sampled_from([-1.0, 0.0, 0.5, 1.0])
    terms = st.builds(Addend, st.sampled_from([-0.3, 0.2, 1.0]), st.tuples(powers, powers), calls)
    return st.lists(terms, min_size=1, max_size=3).map(tuple)


def calls_of(arguments):
    names = st.sampled_from([BRACKET, BRACKET, *FUNCTIONS])
    return st.lists(
        st.builds(Call, names, arguments, st.sampled_from([-1.0, 1.0, 2.0])), max_size=2
    )


FORMULAS = sums(calls_of(sums(calls_of(sums(st.just(()))).map(tuple))).map(tuple))
GROUPS = Groups(np.random.default_rng(0).uniform(0.6, 0.9, (2, 12)))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(FORMULAS)
def test_the_normal_form_has_the_same_values(terms):
    with np.errstate(all="ignore"):
        before, after = evaluate(terms, GROUPS), simplified(terms, GROUPS.positive)
        if after and (abs(before) < 1e4).all():
            assert evaluate(after, GROUPS) == pytest.approx(before, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_derivatives_match_differences(function):
    inner = (
        Addend(0.3, (1.0, -0.5)),
        Addend(0.2, (0.0, 1.0), (Call("sin", (Addend(2.0, (1.0, 0.0)),)),)),
    )
    terms = (Addend(1.5, (0.5, 1.0), (Call(function, inner, 1.0 if function == "exp" else 2.0),)),)
    fitted = FormulaFit.of(terms, Observations(GROUPS, np.ones(12), np.ones(12)), "everything")
    at = lambda step: fitted.outline.evaluate(fitted.stepped(step), GROUPS)[0][0]
    steps = 1e-6 * np.eye(fitted.free.sum())
    differences = np.array([(at(step) - at(-step)) / 2e-6 for step in steps])
    assert fitted.tangents == pytest.approx(differences, abs=1e-7)


def test_six_rows_that_level_off_get_an_answer():
    table = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 7]})
    result = search(table, np.array([8.1, 10.5, 18.8, 16.2, 15.5, 19.9]))
    assert all(np.isfinite(entry.predict(table)).all() for entry in result.shortlist)
    assert "collapse q" in str(result)


def test_many_repeats_of_few_settings_fix_no_long_formula():
    table = pd.DataFrame({"x": np.repeat([0.3, 0.9, 2.0, 5.0, 11.0], 40)})
    result = search(table, values(2.3 / (1 + (3.7 / x) ** 1.13), table), noise=0.01)
    assert result.law is None and result.shortlist
