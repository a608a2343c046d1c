"""Expressions against sympy, and through their own spelling."""

import pickle

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import vector

import pidsl
from pidsl.language.statements import parse_expression

SPACE = """space x, y, z [1]
field f [1]
field V = (u, v, w) [1]
field W = (a, b, c) [1]
"""
PLANE = "space x, y [1]\nfield f [1]\nfield V = (u, v) [1]\nfield W = (a, b) [1]\n"
C = vector.CoordSys3D("C")


def value(head, text):
    return pidsl.parse(f"{head}let result = {text}")["result"]


def in_sympy(size):
    """The fields as sympy.vector has them, and the way back to the model's symbols."""
    axes = C.base_scalars()[:size]
    field = lambda name: sp.Function(name)(*axes)
    whole = lambda names: sum(
        (field(n) * e for n, e in zip(names[:size], C.base_vectors())), vector.Vector.zero
    )
    return field("f"), whole("uvw"), whole("abc"), dict(zip(axes, sp.symbols("x y z")))


OPERATORS = {
    "grad(f^2)": lambda f, V, W: vector.gradient(f**2),
    "div(f*V)": lambda f, V, W: vector.divergence(f * V),
    "lap(sin(f))": lambda f, V, W: vector.divergence(vector.gradient(sp.sin(f))),
    "lap(V)": lambda f, V, W: vector.gradient(vector.divergence(V)) - vector.curl(vector.curl(V)),
    "curl(curl(V))": lambda f, V, W: vector.curl(vector.curl(V)),
    "cross(curl(V), W)": lambda f, V, W: vector.curl(V).cross(W),
    "cross(V, cross(V, W))": lambda f, V, W: V.cross(V.cross(W)),
    "dot(W, grad(V))": lambda f, V, W: vector.directional_derivative(V, W),
    "dot(transpose(grad(V)), W)": lambda f, V, W: vector.directional_derivative(V, W),
    "div(outer(W, V))": lambda f, V, W: (
        vector.divergence(W) * V + vector.directional_derivative(V, W)
    ),
    "trace(grad(V))": lambda f, V, W: vector.divergence(V),
    "inner(eye(), outer(V, W))": lambda f, V, W: V.dot(W),
    "grad(abs(V))": lambda f, V, W: vector.gradient(V.magnitude()),
}


@pytest.mark.parametrize("head, size", [(SPACE, 3), (PLANE, 2)], ids=["space", "plane"])
@pytest.mark.parametrize("text", OPERATORS)
def test_vector_operators_agree_with_sympy(head, size, text):
    *fields, back = in_sympy(size)
    expected = OPERATORS[text](*fields).doit()
    parts = expected.to_matrix(C)[:size] if isinstance(expected, vector.Vector) else [expected]
    ours = value(head, text)
    for mine, theirs in zip(list(ours) if ours.is_Matrix else [ours], parts, strict=True):
        assert sp.expand(mine - sp.sympify(theirs).xreplace(back).doit()) == 0


def test_signs_in_the_plane_and_in_space():
    x, y, f, u, v = (pidsl.parse(PLANE)[name] for name in "xyfuv")
    assert value(PLANE, "curl(V)") == v.diff(x) - u.diff(y)
    assert list(value(PLANE, "curl(f)")) == [f.diff(y), -f.diff(x)]
    assert list(value(PLANE, "perp(V)")) == [-v, u]
    assert value(PLANE, "grad(V)")[0, 1] == v.diff(x)
    model = pidsl.parse(SPACE)
    assert value(SPACE, "cross(V, W)") == model["V"].cross(model["W"])


def grown(inner):
    binary = st.tuples(inner, st.sampled_from("+-*/"), inner).map("({0[0]} {0[1]} {0[2]})".format)
    power = st.tuples(inner, st.sampled_from(["2", "-1", "(1/2)", "(-3/2)", "p"]))
    calls = st.sampled_from(["(-{})", "sin({})", "exp({})", "sqrt({})", "tanh({})", "dt({})"])
    called = st.tuples(calls, inner).map(lambda pair: pair[0].format(pair[1]))
    return binary | binary | power.map("({0[0]}^{0[1]})".format) | called


LEAVES = st.sampled_from(["p", "q", "t", "2", "0.25", "(1/3)", "1e-3", "pi"])
HEAD = "time t [1]\nfield q [1]\nparam p [1]\n"


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.recursive(LEAVES, grown, max_leaves=6))
def test_an_expression_keeps_its_value_through_spelling_and_sympy(text):
    t, p = sp.symbols("t p")
    q = sp.Function("q")(t)
    names = {"t": t, "p": p, "q": q, "dt": lambda f: sp.diff(f, t)}
    at_point = lambda e: complex(e.subs(q, 1 + t**2).doit().subs({t: 0.7, p: 1.3}))
    expected = sp.parse_expr(text.replace("^", "**"), names)
    try:
        ours = value(HEAD, text)
    except pidsl.PidslError as error:
        assert "divides by zero" in str(error)
        return
    assert value(HEAD, str(parse_expression(text))) == ours
    number = at_point(expected)
    if not number.imag and abs(number) < 1e12:
        builder = pidsl.Builder()
        builder.time("t", "1"), builder.field("q", "1"), builder.param("p", "1")
        assert at_point(ours) == pytest.approx(number)
        assert at_point(builder.let("r", expected)) == pytest.approx(number)


def test_an_expression_is_pickled_without_its_hash():
    node = parse_expression("a*b")
    assert hash(node) == hash(pickle.loads(pickle.dumps(node)))
    assert b"_hash" not in pickle.dumps(node)
