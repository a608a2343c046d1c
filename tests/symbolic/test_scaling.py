import math
import random
from dataclasses import replace
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from pidsl.language.build import build_model
from pidsl.model.dimension import spell_powers
from pidsl.model.errors import PidslError
from pidsl.model.polynomial import PI, POWER
from pidsl.symbolic.scaling import nondimensionalize, scale_givens, scalings

CLOCK = "time t [s]; "
LINE = CLOCK + "space x [m]; "
HOOP = CLOCK + (
    "field phi [rad]; param m [kg]; param R [m]; param b [kg*m/s]; param g [m/s^2];"
    "param omega [rad/s];"
    "given m*R*diff(phi, t, 2) = -b*dt(phi) - m*g*sin(phi) + m*R*omega^2*sin(phi)*cos(phi)"
)
FLOW = CLOCK + (
    "space x, y [m]; field V = (u, v) [m/s]; field p [Pa]; param rho [kg/m^3]; param mu [Pa*s];"
    "param U [m/s]; param D [m]; given div(V) = 0;"
    "given rho*(dt(V) + dot(V, grad(V))) = -grad(p) + mu*lap(V)"
)
FALLING = FLOW + " + rho*g; const g = (0, -9.8) [m/s^2]"
THIN = FLOW.replace("param D [m]", "param L [m] along x; param H [m] along y")
HEAT = LINE + "field T [K]; param alpha [m^2/s]; given dt(T) = alpha*lap(T)"
FLAME = LINE + (
    "field u [m/s] along x; unknown nu [m^2/s]; unknown k [m^4/s];"
    "given dt(u) = -u*diff(u, x) - nu*diff(u, x, 2) - k*diff(u, x, 4)"
)
REACTOR = CLOCK + (
    "field T [K]; param q [K/s]; param E [J/mol]; param R [J/(mol*K)]; param tau [s];"
    "let rate = q*exp(-E/(R*T)); given dt(T) = rate - T/tau"
)
ROCKET = CLOCK + (
    "field z [m]; param g [m/s^2]; param R [m]; param c [1/m];"
    "given 2*diff(z, t, 2) = -g*R^2/(R + z)^2 - c*abs(dt(z))*dt(z)"
)
GROWTH = CLOCK + "field N [1]; param r [1/s]; param K [1]; given dt(N) = r*N*(1 - N/K)"
TANK = CLOCK + (
    "field h [m]; param A, a [m^2]; param g [m/s^2]; param Q [m^3/s]; param w [1/s];"
    "given A*dt(h) = Q*cos(2*pi*w*t) - a*sqrt(2*g*h)"
)
FUNCTIONS = {"abs": abs, POWER: float, "sin": math.sin, "cos": math.cos, "exp": math.exp}
seeded = settings(max_examples=40, derandomize=True, deadline=None)


def model_of(text):
    return build_model(text.replace(";", "\n"))


def equations_of(model):
    return [pair for g in model.givens for pair in zip(g.left.components, g.right.components)]


def spelt(scaling):
    return {name: spell_powers(scale.items()) for name, scale in scaling.scales.items()}


def evaluate(polynomial, value):
    def of(atom):
        if atom.function and atom != PI:
            return FUNCTIONS[atom.function](evaluate(atom.inner, value))
        return math.pi if atom == PI else value(atom)

    return sum(c * math.prod(of(a) ** p for a, p in term) for term, c in polynomial.terms.items())


def assert_equivalent(model, scaling):
    """At random points, each scaled equation is the original one over a constant."""
    rng, numbers = random.Random(0), {}
    draw = lambda key: numbers.setdefault(key, rng.uniform(0.5, 2))
    size = lambda powers: math.prod(draw(name) ** p for name, p in dict(powers).items())
    groups = {group.name: size(group.powers) for group in scaling.groups}

    def scaled(atom, point):
        return groups.get(atom.name) or draw((atom, point))

    def original(atom, point):
        owner = model.owners[atom.name]
        if not (atom.orders or atom.axis >= 0 or owner.rank):
            return draw(atom.name)
        scale = scaling.scales.get(atom.name, scaling.scales.get(owner.name, {owner.name: 1}))
        steps = (size(scaling.scales[a]) ** n for a, n in zip(model.axes, atom.orders) if n)
        return draw((atom, point)) * size(scale) / math.prod(steps)

    for (a, b), (c, d) in zip(equations_of(model), scaling.equations, strict=True):
        first, second = (
            evaluate(a - b, lambda atom, i=i: original(atom, i))
            / evaluate(c - d, lambda atom, i=i: scaled(atom, i))
            for i in (0, 1)
        )
        assert first == pytest.approx(second)


@pytest.mark.parametrize(
    "text, count",
    [(HOOP, 2), (FLOW, 1), (FALLING, 2), (THIN, 2), (HEAT, 0), (FLAME, 0), (REACTOR, 1)]
    + [(ROCKET, 1), (GROWTH, 0), (TANK, 1)],
)
def test_every_scaling_is_the_same_equation_with_the_fewest_groups(text, count):
    model = model_of(text)
    found = scalings(model, equations_of(model))
    assert found[0] == nondimensionalize(model, equations_of(model))
    assert len(found[0].groups) == count
    for scaling in found:
        assert_equivalent(model, scaling)
    assert scale_givens(model_of(";".join(text.split(";")[::-1]))).scales == found[0].scales


@pytest.mark.parametrize(
    "text, fixed, form",
    [
        (FLOW, {}, "dt(V) + dot(V, grad(V)) = -grad(p) + lap(V)/Re"),
        (FLOW, {"p": {"mu": 1, "U": 1, "D": -1}}, "dt(V) + Re*dot(V, grad(V)) = -grad(p) + lap(V)"),
        (FALLING, {}, "dt(V) + dot(V, grad(V)) = -grad(p) + lap(V)/Re + g/Fr^2"),
        (GROWTH, {}, "dt(N) = N*(1 - N)"),
        (REACTOR, {}, "dt(T) = Pi_1*exp(-1/T) - T"),
    ],
)
def test_givens_keep_the_form_in_which_they_were_written(text, fixed, form):
    assert "{} = {}".format(*scale_givens(model_of(text), fixed).forms[-1]) == form


def test_declared_scales_are_used_and_the_others_derived():
    scales = {"x": "D", "y": "D", "t": "D/U", "V": "U", "p": "rho*U^2"}
    assert spelt(scale_givens(model_of(FLOW))) == scales


def test_axes_with_their_own_lengths_fall_back_to_components():
    scaling = scale_givens(model_of(THIN))
    assert (scaling.scales["x"], scaling.scales["y"]) == ({"L": 1}, {"H": 1})
    assert len(scaling.forms) == 3 and "grad" not in str(scaling.forms[-1][1])


def test_a_scale_that_nothing_fixes_is_stated_as_arbitrary():
    scaling = scale_givens(model_of(HEAT))
    assert spelt(scaling) == {"x": "x_0", "t": "x_0^2/alpha", "T": "T_0"}
    assert all(symbol in " ".join(scaling.notes) for symbol in ("x_0", "T_0"))


def test_the_hoop_offers_its_overdamped_scaling():
    model = model_of(HOOP)
    found = scalings(model, equations_of(model))
    [slow] = [s for s in found if s.scales["t"] == {"b": 1, "m": -1, "g": -1}]
    assert [dict(group.powers) for group in slow.groups] == [
        {"b": 2, "m": -2, "g": -1, "R": -1},
        {"omega": 2, "b": 2, "m": -2, "g": -2},
    ]
    assert len(scalings(model, equations_of(model), limit=2)) == 2 < len(found)


def test_a_derived_scale_is_offered_beside_a_declared_one():
    model = model_of(FLAME + "; param L [m]")
    found = scalings(model, equations_of(model))
    assert (found[0].scales["x"], len(found[0].groups), found[-1].groups) == ({"L": 1}, 1, ())


def test_fitted_numbers_stay_and_the_leading_term_is_exactly_one():
    model = model_of(HEAT)
    [(left, right)] = equations_of(model)
    [(new_left, new_right)] = nondimensionalize(model, [(left.scaled(49.0), right)]).equations
    assert new_left == left and list(new_right.terms.values()) == [1 / 49]


@seeded
@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=5))
def test_any_equation_loses_as_many_parameters_as_its_scales_can_absorb(terms):
    """Term (n, k) is a parameter times u^n times the kth derivative of u."""
    text = LINE + "field u [K];"
    text += "".join(f"param c{n}{k} [m^{k}*K^{-n}/s];" for n, k in terms)
    right = (f"c{n}{k}*u^{n}*" + (f"diff(u, x, {k})" if k else "u") for n, k in terms)
    model = model_of(f"{text} given dt(u) = {' + '.join(right)} with symmetry = none")
    scaling = scale_givens(model)
    assert len(scaling.groups) == len(terms) - sp.Matrix([(1, n, k) for n, k in terms]).rank()
    assert_equivalent(model, scaling)


@pytest.mark.parametrize(
    "fixed, cause",
    [
        ({"t": {"D": 1}}, r"t is in \[s\], but its scale D is in \[m\]"),
        ({"rho": {"D": 1}}, "not a field or an axis"),
        ({"x": {"y": 1}}, "holds y"),
        ({"x": {"D": Fraction(1, 2)}}, "lacks a factor"),
    ],
)
def test_a_wrong_scale_is_refused(fixed, cause):
    with pytest.raises(PidslError, match=cause):
        scale_givens(model_of(FLOW), fixed)


def test_a_model_without_equations_is_refused():
    with pytest.raises(PidslError, match="no equation"):
        scale_givens(replace(model_of(HEAT), givens=()))
