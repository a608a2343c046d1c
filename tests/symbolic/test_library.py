"""Units, given equations, options, counts and explanations of libraries."""

import os
import random
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import pidsl

FLOW = "space x, y [m]\ntime t [s]\nfield V = (u, v) [m/s]\n"
GAS = f"""{FLOW}field rho [kg/m^3]
field T [K]
const mu = 2e-5 [Pa*s]
const k = 0.03 [W/(m*K)]
const R = 287 [J/(kg*K)]
"""
LINE = "space x [m]\ntime t [s]\nfield u [m/s] along x\nunknown nu [m^2/s]\n"
SWING = "time t [s]\nfield q [rad]\nparam w [1/s]\n"
UNITS = {"m": (1, 0, 0), "s": (0, 1, 0), "m/s": (1, -1, 0), "m^2/s": (2, -1, 0), "kg": (0, 0, 1)}
UNITS |= {"m/s^2": (1, -2, 0), "kg/(m*s)": (-1, -1, 1), "kg/m^3": (-3, 0, 1), "1": (0, 0, 0)}


def forms(text, target, **options):
    return [str(form) for form in pidsl.parse(text).library(target, **options).forms]


def dimension_of(expr, units):
    """Exponents of length, time and mass, found without the product's checker."""
    if expr.is_Add:
        [only] = {tuple(dimension_of(arg, units)) for arg in expr.args}
        return np.array(only)
    if expr.is_Mul or isinstance(expr, sp.Abs):
        return sum(dimension_of(arg, units) for arg in expr.args)
    if expr.is_Pow:
        return dimension_of(expr.base, units) * float(expr.exp)
    if expr.is_Derivative:
        return dimension_of(expr.expr, units) - sum(dimension_of(x, units) for x in expr.variables)
    return np.zeros(3) if expr.is_number else np.array(UNITS[units[expr.name]], float)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(sorted(UNITS)), min_size=6, max_size=6), st.booleans())
def test_every_term_has_the_dimension_of_the_target(chosen, directed):
    units = dict(zip(["u", "f", "a", "b", "c", "g_x"], chosen), x="m", y="m", t="s")
    units |= {"v": units["u"], "g_y": units["g_x"]}
    text = """space x, y [m]\ntime t [s]\nfield V = (u, v) [{u}]\nfield f [{f}]\nparam a [{a}]
        const b = 2 [{b}] {along}\nunknown c [{c}]\nconst g = (1, -2) [{g_x}]"""
    model = pidsl.parse(text.format(**units, along="along y" * directed))
    wanted = dimension_of(model["u"].diff(model["t"]), units)
    for term in model.library("dt(V)", degree=2, order=1).component(0):
        assert tuple(dimension_of(term, units)) == tuple(wanted), term


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(sorted(UNITS)), min_size=4, max_size=4), st.booleans())
def test_a_term_is_admitted_exactly_when_some_powers_make_up_its_unit(chosen, whole):
    field, *constants = chosen
    lines = [f"param p{i} [{unit}]" for i, unit in enumerate(constants)]
    text = "\n".join(["space x [m]", "time t [s]", f"field f [{field}]", *lines])
    allowed, options = (range(4), {"powers": (0, 3)}) if whole else (np.arange(-3, 3.5, 0.5), {})
    matrix = np.array([UNITS[unit] for unit in constants])
    reachable = {tuple(powers @ matrix) for powers in np.array(list(product(allowed, repeat=3)))}
    partitions = lambda degree, order: sum(
        sum(orders) == order and list(orders) == sorted(orders)
        for orders in product(range(order + 1), repeat=degree)
    )
    expected = sum(
        partitions(degree, order)
        for degree, order in product(range(4), range(4))
        if tuple((1 - degree) * np.array(UNITS[field]) + (order, -1, 0)) in reachable
    )
    assert len(forms(text, "dt(f)", symmetry="none", degree=3, order=3, **options)) == expected


def test_the_order_of_lines_changes_nothing():
    lines = (GAS + "const g = (0, -9.8) [m/s^2]\ngiven div(V) = 0\nparam L [m]").splitlines()
    shuffled = ("\n".join(random.Random(seed).sample(lines, len(lines))) for seed in range(3))
    assert len({tuple(forms(text, "dt(rho*V)", degree=2, order=2)) for text in shuffled}) == 1


def test_the_hash_seed_changes_nothing():
    text = GAS + "const g = (0, -9.8) [m/s^2]\ngiven div(rho*V) = 0\ngiven curl(V) = 0"
    script = f"import pidsl; print(pidsl.parse({text!r}).library('dt(T)', degree=2, order=2))"
    other = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONHASHSEED": "4321", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    assert other.stdout == f"{pidsl.parse(text).library('dt(T)', degree=2, order=2)}\n"


def test_sympy_targets_get_the_library_of_their_text():
    model = pidsl.parse(GAS + "field tau = ((a, b), (b, c)) [Pa]")
    x, y, t, rho, V, u, v = (model[name] for name in ["x", "y", "t", "rho", "V", "u", "v"])
    for text, expr in [
        ("dt(rho*V)", (rho * V).diff(t)),
        ("dt(rho*u)", sp.Derivative(rho * u, t)),
        ("dt(curl(V))", (v.diff(x) - u.diff(y)).diff(t)),
        ("dt(rho*dot(V, V))", (rho * V.dot(V)).diff(t)),
        ("tau", model["tau"]),
    ]:
        ours, theirs = (model.library(target, degree=3, order=2) for target in (text, expr))
        assert ours.component(0) == theirs.component(0) != []


def test_zero_divergence_removes_what_vanishes_or_repeats():
    text = FLOW + "const nu = 1 [m^2/s]\ngiven div(V) = 0"
    found = forms(text, "dt(V)", order=2, powers=(0, 1))
    assert sorted(found) == ["dot(V, grad(V))", "dot(grad(V), V)", "nu*lap(V)"]


def test_potential_flow_has_no_viscous_term():
    text = FLOW + "const nu = 1 [m^2/s]\ngiven div(V) = 0\ngiven curl(V) = 0"
    assert forms(text, "dt(V)", order=2, powers=(0, 1)) == ["dot(V, grad(V))"]


@pytest.mark.parametrize("law", ["p = rho*R*T", "rho*R*T = p"])
def test_an_equation_of_state_eliminates_its_field(law):
    assert forms(f"{GAS}field p [Pa]\ngiven {law}", "dt(rho*V)") == forms(GAS, "dt(rho*V)")


@pytest.mark.parametrize(
    "laws, left",
    [
        (["a = b", "c = a"], 1),
        (["a = b", "b = c", "c = a"], 1),
        (["a = b*c", "b = c^2"], 1),
        (["a + b + c = 1"], 2),
        (["a = b", "2*a = c + 1"], 1),
    ],
)
def test_chains_and_circles_of_equations_leave_the_free_fields(laws, left):
    text = "time t [s]\nfield a, b, c [1]\nunknown any\n" + "".join(f"given {x}\n" for x in laws)
    assert len(forms(text, "dt(a)", degree=1)) == 1 + left


def test_a_unit_vector_loses_its_length_and_the_derivative_of_that():
    text = "space x, y [m]\ntime t [s]\nfield n = (a, b) [1]\nunknown any\ngiven dot(n, n) = 1"
    found = forms(text, "dt(n)", degree=3, order=1)
    assert len(found) == 3 and "dot(n, n)" not in "".join(found)  # n, n div(n) and (n.grad) n


def test_a_given_equation_uses_the_direction_of_a_known_vector():
    text = GAS + "const g = (0, -9.8) [m/s^2]\nunknown any\ngiven dot(g, grad(T)) = 0"
    library = pidsl.parse(text).library("dt(T)", degree=1, order=2, symmetry="reflection")
    assert "vanishes" in library.why("diff(T, y, 2)") and "present" in library.why("diff(T, x, 2)")


def test_a_given_evolution_equation_does_not_give_the_answer_away():
    assert forms(LINE + "given dt(u) = nu*lap(u)", "dt(u)") == forms(LINE, "dt(u)")


def test_functions_enter_without_their_identities():
    count = lambda functions, degree: len(forms(SWING, "dt(q)", functions=functions, degree=degree))
    assert count(("sin", "cos"), 1) == 4
    assert count((sp.sin, sp.cos), 2) == 10 - 1  # sin^2 + cos^2 = 1
    assert count(("sin", "cos", "tan"), 2) == 15 - 2  # and tan*cos = sin


def test_the_right_side_holds_only_lower_time_derivatives():
    assert forms(SWING, "diff(q, t, 2)", degree=1) == ["w^2", "w^2*q", "w*diff(q, t)"]


def test_own_terms_come_first_with_their_constants():
    found = forms(LINE, "dt(u)", terms=["x*u*diff(u, x, 2)", "sqrt(2)*u*diff(u, x)"], order=1)
    assert found == ["x*u*diff(u, x, 2)", "sqrt(2)*u*diff(u, x)", "u^3/nu"]
    with pytest.raises(pidsl.PidslError, match=r"coefficient in \[1/s\]"):
        forms(LINE, "dt(u)", terms="u")


def test_unknown_any_gives_a_constant_only_to_the_terms_that_lack_one():
    found = forms(LINE + "unknown any\nparam c_1 [K]", "dt(u)", degree=2, order=2)
    assert found == ["c_2*u", "u*diff(u, x)", "nu*diff(u, x, 2)"]


def test_a_vector_of_zeros_is_no_direction():
    assert forms(GAS + "const g = (0, 0) [m/s^2]", "dt(V)") == forms(GAS, "dt(V)")


def test_a_vector_on_a_line_is_its_component():
    vector = LINE.replace("u [m/s] along x", "V = (u,) [m/s]")
    whole, single = pidsl.parse(vector).library("dt(V)"), pidsl.parse(LINE).library("dt(u)")
    assert whole.component(0) == single.component(0) != []


def test_the_counts_follow_each_principle():
    text = FLOW + "const nu = 1 [m^2/s]\nparam L [m]\ngiven div(V) = 0"
    options = {"degree": 2, "order": 1, "powers": (-1, 0), "terms": ["abs(V)*V"]}
    # Products: 1, 2 of u and v, 4 derivatives, 3 squares and 8 of a field with a derivative.
    # The last 11 fit the unit, and of those u*u_x, u*v_y, v*u_y and v*v_x point along x.
    assert pidsl.parse(text).library("dt(V)", **options).counts == {
        "degree and order": 18,
        "dimension": 11,
        "direction": 4,
        "symmetry": 3,
        "given": 2,
        "terms": 3,
    }


@pytest.mark.parametrize(
    "target, term, words",
    [
        ("dt(rho*V)", "mu*lap(V)", "present, through lap(V)"),
        ("dt(rho*V)", "V*dot(V, grad(rho))", "present"),
        ("dt(rho*V)", "diff(u, x, 2) + diff(u, y, 2)", "present"),
        ("dt(rho*V)", "rho*T", "it is a scalar, and the target is a vector"),
        ("dt(rho*V)", "curl(V)*V", "it is a pseudo-vector"),
        ("dt(rho*V)", "grad(div(V))", "vanishes under the given"),
        ("dt(rho*V)", "V - V", "always zero"),
        ("dt(rho*V)", "grad(p)", "p = rho*R*T eliminates p"),
        ("dt(rho*V)", "dt(V)", "time derivatives"),
        ("dt(rho*V)", "x*rho", "coordinates"),
        ("dt(rho*V)", "grad(T)/T", "quotients"),
        ("dt(rho*V)", "abs(V)*V", "magnitudes"),
        ("dt(rho*V)", "sin(c)*grad(T)", "sin among the `functions`"),
        ("dt(rho*V)", "rho^4*V", "needs degree = 5"),
        ("dt(rho*V)", "lap(lap(V))", "needs order = 4"),
        ("dt(rho*V)", "mu*V", "unknown c [kg/(m^3*s)]"),
        ("dt(rho*V)", "diff(u, y, 2)", "changes when the axes turn"),
        ("T", "lap(T)", "cannot explain itself"),
        ("lap(T)", "c*lap(T)", "repeats the target"),
    ],
)
def test_why_names_the_reason(target, term, words):
    text = GAS + "field p [Pa]\nfield c [1]\ngiven p = rho*R*T\ngiven div(V) = 0"
    assert words in pidsl.parse(text).library(target, order=2).why(term)
