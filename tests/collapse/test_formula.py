"""The search for closed forms, against formulas and curves whose truth is known."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from pidsl.collapse.formula import find_formula

SYMBOLS = x, y, z, *_ = sp.symbols("x y z u v w")
HALF = sp.S.Half


def draw(*ranges, rows=400, logarithmic=False, seed=0):
    low, high = np.log(ranges).T if logarithmic else np.transpose(ranges)
    values = np.random.default_rng(seed).uniform(low, high, (rows, len(ranges)))
    return np.exp(values) if logarithmic else values


def values(expression, groups):
    return sp.lambdify(SYMBOLS[: groups.shape[1]], expression)(*groups.T) + np.zeros(len(groups))


def search(groups, clean, noise=0.0, proportional=True):
    """On clean data the error passed is that of a good but imperfect smooth fit."""
    spread = abs(clean) if proportional else np.ones(len(clean))
    scatter = noise * np.random.default_rng(1).standard_normal(len(clean))
    error = 1.02 * scatter.std() if noise else 1e-3
    return find_formula(groups, clean + spread * scatter, SYMBOLS[: groups.shape[1]], spread, error)


@pytest.mark.parametrize(
    ("truth", "ranges"),
    [
        (sp.sqrt(x) / (4 * sp.pi * y**2), [(1, 5)] * 3),
        (1 / sp.sqrt(1 - x**2), [(0.1, 0.9)]),
        (x**3 / (sp.exp(x) - 1), [(0.2, 9)]),
        (sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi), [(-3, 3)]),
        (sp.exp(-((x - y) ** 2) / 2), [(1, 3)] * 2),
        (1 + x * sp.cos(y), [(1, 5)] * 2),
        (sp.sin(x * y / 2) ** 2 / sp.sin(x / 2) ** 2, [(1, 5)] * 2),
        ((x + y) / (1 + x * y), [(0.2, 5)] * 2),
        (y * sp.tanh(x / y**2) / sp.sqrt(x), [(1, 3)] * 2),
        (sp.asin(x * sp.sin(y)), [(0.1, 1), (1, 5)]),
        (1 / sp.tanh(x) - 1 / x, [(0.2, 12)]),
        (-z * sp.log(x / y), [(1, 5)] * 3),
        (sp.sqrt(1 + x**2 - 2 * x * sp.cos(y)), [(0.2, 5), (1, 5)]),
        (x * y + z * SYMBOLS[3] + SYMBOLS[4] * SYMBOLS[5], [(1, 5)] * 6),
    ],
    ids=str,
)
def test_clean_data_gives_the_exact_formula(truth, ranges):
    groups, fresh = draw(*ranges), draw(*ranges, seed=5)
    formula = search(groups, values(truth, groups))
    assert not formula.expression.atoms(sp.Float)
    assert values(formula.expression, fresh) == pytest.approx(values(truth, fresh), rel=1e-9)
    assert formula.evaluate(fresh) == pytest.approx(values(truth, fresh), rel=1e-9)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.integers(-3, 3), st.integers(-3, 3), st.sampled_from([-1, 0, 1]), st.sampled_from([-1, 1])
)
def test_the_basis_of_the_groups_does_not_matter(first, second, shear, flip):
    truth = x ** (first * HALF) * y**second / (sp.exp(x**flip * y**shear) - 1)
    groups = draw((0.5, 2), (0.5, 2))
    assert sp.simplify(search(groups, values(truth, groups)).expression / truth) == 1


def test_a_noisy_power_law_has_rational_exponents_and_drops_an_idle_group():
    groups = draw((1e4, 1e6), (0.7, 100), (1, 50), rows=150, logarithmic=True)
    formula = search(groups, values(0.023 * x**0.8 * y**0.4, groups), noise=0.02)
    coefficient, rest = formula.expression.as_coeff_Mul()
    assert rest == x ** sp.Rational(4, 5) * y ** sp.Rational(2, 5)
    assert coefficient.is_Float and float(coefficient) == pytest.approx(0.023, rel=0.005)
    assert formula.error == pytest.approx(0.02, rel=0.15)


def test_an_exponent_that_is_no_fraction_stays_a_decimal():
    groups = draw((0.1, 800), rows=600, logarithmic=True)
    formula = search(groups, values(24 / x + 3.6 * x**-0.313, groups), noise=0.02)
    exponents = sorted(term.as_coeff_exponent(x)[1] for term in formula.expression.args)
    assert exponents[0] == -1 and exponents[1].is_Float
    assert float(exponents[1]) == pytest.approx(-0.313, abs=0.005)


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
    groups = draw(*ranges, rows=600)
    assert search(groups, values(truth, groups), 0.02, proportional=False).expression == truth


@pytest.mark.parametrize(("truth", "low"), [(x - 2 * y + 1, -3), (3 * sp.sqrt(x), 0)], ids=str)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_zeros_and_negative_groups(truth, low, noise):
    groups = draw((low, 6), (-1, 1))
    groups[:, 0] = groups[:, 0].round()
    assert search(groups, values(truth, groups), noise, proportional=False).expression == truth


def test_a_logarithm_is_not_passed_off_as_two_powers_that_cancel():
    groups = draw((30, 3000), rows=600, logarithmic=True)
    formula = search(groups, values(2.44 * sp.log(x) + 5, groups), 0.02, proportional=False)
    assert float(sp.simplify(x * formula.expression.diff(x))) == pytest.approx(2.44, abs=0.01)


def test_data_saved_with_six_digits_keeps_its_exact_constants():
    truth = x / (4 * sp.pi * sp.sqrt(1 + x**2))
    groups = draw((0.2, 5))
    output = np.array([float(f"{value:.6g}") for value in values(truth, groups)])
    found = search(groups, output).expression
    assert values(found, groups) == pytest.approx(values(truth, groups), rel=1e-13)


def test_fifteen_rows_are_enough_for_a_short_formula():
    groups = draw((0.2, 5), rows=15)
    assert search(groups, np.tanh(groups[:, 0])).expression == sp.tanh(x)


@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize("curve", [special.j0, special.dawsn])
def test_a_curve_with_no_elementary_form_gives_none(curve, noise):
    groups = draw((0.1, 10))
    assert search(groups, curve(groups[:, 0]), noise, proportional=False) is None


@pytest.mark.parametrize("seed", range(3))
def test_noise_does_not_excuse_a_contrived_formula(seed):
    groups = draw((0, 3), rows=600, seed=seed)
    assert search(groups, special.erf(groups[:, 0]), 0.01, proportional=False) is None


def test_with_no_group_the_law_is_a_constant_whatever_the_error():
    output = 1.033 + 0.01 * np.random.default_rng(0).standard_normal(25)
    formula = find_formula(np.empty((25, 0)), output, [], np.ones(25), 0.0)
    assert float(formula.expression) == pytest.approx(output.mean(), abs=0.004)
    assert formula.evaluate(np.empty((3, 0))) == pytest.approx([float(formula.expression)] * 3)


@pytest.mark.parametrize("constant", [sp.S.Zero, -HALF, 1 / (4 * sp.pi), sp.sqrt(2)], ids=str)
def test_an_exactly_constant_output(constant):
    groups = draw((1, 5), (1, 5), rows=20)
    assert search(groups, values(constant, groups)).expression == constant


def test_a_group_that_never_varies_explains_nothing():
    assert search(np.full((50, 1), 0.7), np.linspace(1, 2, 50)) is None


def test_an_output_that_averages_to_zero_is_the_constant_zero():
    output = np.resize([1.0, -1.0], 20)
    formula = find_formula(np.empty((20, 0)), output, [], np.ones(20), 1.0)
    assert (formula.expression, formula.error) == (0, 1)


def test_outside_its_domain_a_formula_is_nan():
    groups = draw((0.1, 0.9))
    formula = search(groups, values(sp.sqrt(1 - x**2), groups))
    assert formula.evaluate(np.array([[0.6], [2]])) == pytest.approx([0.8, np.nan], nan_ok=True)
