"""Rewriting must keep the value of an expression on solutions of the equations, and must end."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import pidsl
from pidsl.model.symbols import to_sympy
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.relations import Relations

HEAD = "space x, y [1]\nfield u, v [1]\n"
x, y = sp.symbols("x y")
SOLVED = {
    "potential flow": (
        ["diff(u, x) + diff(v, y) = 0", "diff(u, y) = diff(v, x)"],
        (sp.exp(x) * sp.cos(y), -sp.exp(x) * sp.sin(y)),
    ),
    "unit vector": (["u^2 + v^2 = 1"], (sp.cos(x * y), sp.sin(x * y))),
    "quotient": (["u/v = 1 + v"], (x * y + (x * y) ** 2, x * y)),
    "eikonal": (
        ["diff(u, x)^2 + diff(u, y)^2 = 1", "v*u = x"],
        (sp.sqrt(x**2 + y**2), x / sp.sqrt(x**2 + y**2)),
    ),
    "sum as a cofactor": (["(1 + v)*diff(v, y) = u"], ((1 + x * y) * x, x * y)),
    "function": (["sin(v) + v = u"], (sp.sin(x * y) + x * y, x * y)),
}
ATOMS = ["u", "v", "diff(u, x)", "diff(u, y)", "diff(v, x)", "diff(v, y)", "diff(v, y, 2)"]
PRODUCTS = st.lists(st.sampled_from([*ATOMS, "sin(v)", "2"]), min_size=1, max_size=3).map("*".join)
SUMS = st.lists(PRODUCTS, min_size=1, max_size=3).map(" - ".join)


def read(laws, expression):
    lines = "".join(f"given {law} with symmetry = none\n" for law in [*laws, f"{expression} = 0"])
    *known, [asked] = (given.residuals for given in pidsl.parse(HEAD + lines).record.givens)
    return Relations(residual for [residual] in known), asked


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(sorted(SOLVED)), SUMS)
def test_rewriting_keeps_values_on_a_solution(case, expression):
    laws, solution = SOLVED[case]
    relations, polynomial = read(laws, expression)
    change = to_sympy(relations.reduce(polynomial) - polynomial, ("x", "y"))
    fields = {sp.Function(name)(x, y): value for name, value in zip("uv", solution)}
    assert abs(change.xreplace(fields).doit().subs({x: 0.7, y: 0.4})) < 1e-9


@pytest.mark.parametrize(
    "case, consequence",
    [
        ("potential flow", "lap(u)"),
        ("potential flow", "lap(diff(v, x))*u"),
        ("unit vector", "u*diff(u, y) + v*diff(v, y)"),
        ("unit vector", "u^4 + 2*u^2*v^2 + v^4 - 1"),
        ("quotient", "u - v - v^2"),
        ("sum as a cofactor", "u*(v*diff(v, y) + diff(v, y) - u)"),
        ("function", "v*(sin(v) + v - u)"),
    ],
)
def test_consequences_vanish(case, consequence):
    relations, polynomial = read(SOLVED[case][0], consequence)
    assert polynomial and not relations.reduce(polynomial)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(SUMS, min_size=1, max_size=3))
def test_any_equations_give_a_library_or_a_refusal(sums):
    laws = "".join(f"given {text} = 0 with symmetry = none\n" for text in sums)
    try:
        library = pidsl.parse(f"{HEAD}field f [1]\n{laws}").library("f", degree=2, order=1)
    except pidsl.PidslError as error:
        assert "too large" in str(error) or "more than" in str(error)
    else:
        assert len(library) <= 6  # 1, u, v, u^2, u*v and v^2


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(st.integers(-3, 3), min_size=4, max_size=4), min_size=1, max_size=6))
def test_an_echelon_finds_the_rank_and_expresses_each_vector(rows):
    span, vectors = Echelon(), [{i: v for i, v in enumerate(row) if v} for row in rows]
    assert sum(span.add(v, label) for label, v in enumerate(vectors)) == sp.Matrix(rows).rank()
    for row, vector in zip(rows, vectors):
        recipe = span.express(vector)
        assert [sum(c * rows[label][i] for label, c in recipe.items()) for i in range(4)] == row
