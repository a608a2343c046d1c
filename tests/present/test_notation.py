"""Expressions and numbers read as a textbook has them, and mean what they were."""

import re
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import pidsl
from pidsl.language.statements import parse_expression
from pidsl.model.expression import Node, call, name, number
from pidsl.present.latex import Latex, tidy
from pidsl.present.numbers import explained, supported
from pidsl.present.symbolic import powers_node
from pidsl.present.text import Ascii, Text
from pidsl.results.estimate import Estimate

GAS = pidsl.parse("""space x, y [m]
time t [s]
field rho, T, phi [1]
field V = (u, v) [m/s]
param mu, Cv, Nu, Tabs, rho_l, dT, U_inf, nu, U, a, b [1]""").record


@pytest.mark.parametrize(
    "source, text, latex",
    [
        ("dt(rho*V)", "∂(ρV)/∂t", r"\frac{\partial(\rho\,\boldsymbol{V})}{\partial t}"),
        ("div(rho*outer(V, V))", "∇·(ρ V⊗V)", None),
        ("dot(V, grad(V))", "(V·∇)V", None),
        ("dot(grad(V), V)", "(∇V)·V", None),
        ("div(V)*V", "(∇·V) V", None),
        ("div(V)^2", "(∇·V)²", None),
        ("mu*lap(V)/rho", "(μ/ρ) ∇²V", r"\frac{\mu}{\rho}\,\nabla^{2}\boldsymbol{V}"),
        ("lap(lap(T))", "∇⁴T", r"\nabla^{4}T"),
        ("diff(diff(u, y), x, 2)", "∂³u/∂x²∂y", None),
        ("sin(phi)^2*cos(phi)", "sin² φ cos φ", None),
        ("sin(phi)*phi", "φ sin φ", None),
        ("a - (b - T)", "a − (b − T)", None),
        ("Cv*Nu*Tabs", "Cv Nu Tabs", r"C_{v}\,\mathrm{Nu}\,\mathit{Tabs}"),
        ("rho_l*dT*U_inf^2", "ρ_l dT U_inf²", r"\rho_{l}\,\mathit{dT}\,U_{\infty}^{2}"),
    ],
)
def test_textbook_forms(source, text, latex):
    node = parse_expression(source)
    assert Text(GAS)(node) == text
    assert latex is None or tidy(Latex(GAS)(node)) == latex


def test_groups_gather_their_roots():
    half = Fraction(1, 2)
    node = powers_node([("y", 1), ("U", half), ("nu", -half), ("x", -half)])
    assert Text(GAS)(node) == "y √(U/(ν x))"


def test_a_contraction_with_no_name_has_indices():
    node = Node("index", (call("grad", name("V")), name("V")), ("ij", "j", "i"))
    assert Text(GAS)(node) == "(∇V)_ij V_j"


@pytest.mark.parametrize("notation", [Text, Latex])
def test_different_names_never_look_alike(notation):
    names = ["rho", "ρ", "T0", "T_0", "Cv", "C_v", "eps", "ε", "Pi_1", "Π_1"]
    printer = notation(pidsl.parse(f"param {', '.join(names)} [1]").record)
    assert len({printer(name(key)) for key in names}) == len(names)


LEAVES = st.sampled_from([*map(name, "abT"), *map(number, (2, -3, Fraction(1, 3), 0.25))])
TREES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(call, st.sampled_from(["+", "*", "ratio"]), inner, inner),
        st.builds(call, st.just("*"), inner, inner, inner),
        st.builds(call, st.sampled_from(["neg", "inv"]), inner),
        st.builds(call, st.just("^"), inner, st.sampled_from([number(2), number(-3)])),
    ),
    max_leaves=8,
)
VALUES = {"a": 1.37, "b": -0.713, "T": 2.19}


def value_of(node):
    if not node.args:
        return VALUES.get(node.value) or float(node.value)
    parts = [value_of(arg) for arg in node.args]
    if node.op in ("*", "ratio"):
        return float(sp.prod(parts))
    operations = {"+": lambda x, y: x + y, "neg": lambda x: -x, "inv": lambda x: 1 / x, "^": pow}
    return operations[node.op](*parts)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(TREES)
def test_brackets_keep_the_value(node):
    try:
        truth = value_of(node)
    except ZeroDivisionError:
        return
    text = Text(GAS)(node).replace("−", "-").replace("²", "**2").replace("⁻³", "**-3")
    assert not re.search(r"/[\w.]+ [\w(]", text), "a/b c can be read in two ways"
    text = re.sub(r"(?<=[\w)]) (× )?(?=[\w(])", "*", text)
    for python in (text, Ascii(GAS)(node).replace("^", "**")):
        assert eval(python, dict(VALUES)) == pytest.approx(truth, rel=1e-7, abs=1e-9), python


@pytest.mark.parametrize(
    "value, margin, digits",
    [
        (0.40123, 0.0031, ("0.401", "0.004", 0)),
        (0.40123, 0.00123, ("0.4012", "0.0013", 0)),
        (1879.26, 23, ("1880", "30", 0)),
        (1.85123e-5, 2e-8, ("1.851", "0.002", -5)),
        (-1.0000000001, 1e-12, ("-1.00000", "0.00001", 0)),
        (0.1234, float("inf"), ("0.123", "?", 0)),
    ],
)
def test_digits_follow_the_margin(value, margin, digits):
    assert supported(Estimate(value, margin)) == digits


def test_no_fit_looks_perfect():
    assert [explained(r2) for r2 in (0.98149, 0.99999999, 1.0)] == ["0.981", "0.999999", "0.999999"]


def test_a_large_number_has_no_more_digits_than_its_margin():
    from pidsl.present.numbers import supported
    from pidsl.results.estimate import Estimate

    assert supported(Estimate(1.00123e6, 6.5e3)) == ("1.001", "0.007", 6)
