"""A law shows the same terms as text, LaTeX, JSON and sympy."""

import json
from dataclasses import replace

import pytest
import sympy as sp

import pidsl
from pidsl.api.results import publish
from pidsl.language.checker import Checker
from pidsl.language.statements import parse_expression
from pidsl.model.symbols import to_sympy
from pidsl.results.discovery import Constant, DiscoveryRecord, Law, LawTerm
from pidsl.results.estimate import Estimate

MODEL = pidsl.parse("""space x, y [m]
time t [s]
field rho [kg/m^3]
field V = (u, v) [m/s]
field T [K]
const Cv = 718 [J/(kg*K)]
unknown mu [mPa*s]""").record


def checked(text):
    return Checker(MODEL).expression(parse_expression(text))


def term(text, value, margin, **carrier):
    form = checked(text)
    return LawTerm(form.node, form.components, tuple(carrier.items()), Estimate(value, margin), 0.5)


def result(target, *terms, denominator=None):
    mu = Constant("mu", Estimate(1.8234, 0.021), MODEL.quantities["mu"].unit)
    law = Law(MODEL, checked(target), terms, (mu,), 0.01, denominator)
    return publish(DiscoveryRecord(MODEL, law.target, "weak", law, 0.9991, ("Mind the gap.",)))


MOMENTUM = result(
    "dt(rho*V)",
    term("div(rho*outer(V, V))", -1.0004, 0.001),
    term("grad(rho*T)", -0.2871, 0.0004, Cv=1),
    term("lap(V)", 1.0, 0.0, mu=1),
    term("grad(div(V))", 0.335, 0.01, mu=1),
)
VELOCITY = result(
    "dt(V)",
    term("rho*dot(V, grad(V))", -1.0, 0.001),
    term("lap(V)", 1.0, 0.0, mu=1),
    denominator="rho",
)


def test_text():
    text = str(MOMENTUM)
    assert "∂(ρV)/∂t = −∇·(ρ V⊗V) − 0.2871 Cv ∇(ρT) + μ ∇²V + (1/3) μ ∇(∇·V)\n" in text
    for part in ("μ = (1.82 ± 0.03) mPa s", "−1.0004 ± 0.0010", "50%", "0.9991", "Mind the gap."):
        assert part in text
    assert "\n" not in repr(MOMENTUM) and "∇²V" in repr(MOMENTUM)


def test_latex_has_the_uncertainty_and_no_arguments():
    latex = MOMENTUM.latex()
    assert r"(0.2871 \pm 0.0004)\,C_{v}\,\nabla(\rho\,T)" in latex and "x" not in latex
    assert r"\frac{4}{3}\,\mu\,\frac{\partial^{2}u}{\partial x^{2}}" in MOMENTUM.latex(True)
    assert MOMENTUM._repr_latex_().startswith("$") and "Mind" in MOMENTUM._repr_latex_()


def test_a_denominator_cancels_or_stands_under_the_constant():
    assert "∂V/∂t = −(V·∇)V + (μ/ρ) ∇²V\n" in str(VELOCITY)


@pytest.mark.parametrize("found", [MOMENTUM, VELOCITY])
@pytest.mark.parametrize("components", [False, True])
def test_the_printed_law_reads_back_as_the_sympy_one(found, components):
    printed = found.text(components, ascii=True).split("\n\n")[1]
    sides = " ".join(printed.replace("\n    mu =", "#").split("#")[0].split()).split(" = ")
    right = sides[-1]
    ours = to_sympy(checked(right).components[-1], MODEL.axes)
    difference = sp.expand(ours - found.rounded()[-1].rhs)
    assert all(abs(c) < 1e-12 for c in difference.as_coefficients_dict().values())


@pytest.mark.parametrize("found", [MOMENTUM, VELOCITY])
def test_the_terms_in_json_add_up_to_the_sympy_law(found):
    [entry] = json.loads(found.to_json())["results"]
    parts = [
        t["value"] * to_sympy(checked(t["term"]).components[0], MODEL.axes) for t in entry["terms"]
    ]
    difference = sp.expand(sum(parts) - found.equations[0].rhs)
    assert all(abs(c) < 1e-12 for c in difference.as_coefficients_dict().values())
    assert entry["unknowns"] == {"mu": {"value": 1.8234, "margin": 0.021, "unit": "mPa*s"}}


def test_a_form_with_only_components_gives_an_equation_for_each():
    swirl = result("dt(V)", term("(u*diff(u, x), v*diff(v, y))", -1.0, 0.001))
    assert "∂u/∂t = −u ∂u/∂x\n    ∂v/∂t = −v ∂v/∂y" in str(swirl)


def test_no_law_is_said_in_every_form():
    nothing = replace(MOMENTUM, law=None, r2=float("nan"))
    assert "no law" in str(nothing) and "no law" in nothing.latex() and nothing.plot() == []
    [entry] = json.loads(nothing.to_json())["results"]
    assert (entry["found"], entry["r2"], entry["equations"]) == (False, None, [])
