"""Models that are built and questioned from Python."""

import numpy as np
import pint
import pytest
import sympy as sp
from sympy.physics import units

import pidsl

PINT = pint.UnitRegistry()
GAS = """space x, y [m]
time t [s]
field V = (u, v) [m/s]
field rho [kg/m^3]
const mu = 1.8e-5 [Pa*s]
given div(V) = 0
discover dt(rho*V) with order = 2, powers = 0..3
"""


def test_a_built_model_is_the_written_one():
    b = pidsl.Builder()
    (x, y), t = b.space("x y", "m"), b.time("t", PINT.second)
    V = b.field("V", units.meter / units.second, components=("u", "v"))
    rho = b.field("rho", PINT.kg / PINT.m**3)
    b.const("mu", 0.018 * PINT.centipoise)
    b.given(sp.Eq(V[0].diff(x) + V[1].diff(y), 0))
    b.discover((rho * V).diff(t), order=2, powers=(0, 3))
    built, written = b.build(), pidsl.parse(GAS)
    assert built.record.constants == pytest.approx(written.record.constants)
    assert built.library().component(1) == written.library().component(1) != []


@pytest.mark.parametrize(
    "value, unit, si, text",
    [
        (36 * PINT.km / PINT.hour, None, [10], "m/s"),
        (36 * units.km / units.hour, None, [10], "m/s"),
        (2 * units.kPa, None, [2000], "kg/(m*s^2)"),
        (np.array([0, -981]) * PINT.cm / PINT.s**2, None, [0, -9.81], "m/s^2"),
        (sp.Matrix([0, -9.81]) * units.m / units.s**2, None, [0, -9.81], "m/s^2"),
        (np.float32(0.5), "mm", [5e-4], "m"),
        (np.arange(2), PINT.mm, [0, 1e-3], "m"),
        (sp.pi / 2, "rad", [np.pi / 2], "1"),
        ("1/3", "kg", [1 / 3], "kg"),
        (1.380649e-23, "J/K", [1.380649e-23], "kg*m^2/(s^2*K)"),
    ],
)
def test_constants_come_from_pint_sympy_and_numpy(value, unit, si, text):
    b = pidsl.Builder()
    b.space("x y", "m"), b.const("c", value, unit)
    assert list(b.build().record.constants.values()) == pytest.approx(si, rel=1e-12, abs=0)
    assert str(b.build().dimension("c")) == text


def test_a_temperature_says_whether_it_is_a_level():
    b, warm = pidsl.Builder(), PINT.Quantity(20, "degC")
    with pytest.raises(pidsl.PidslError, match="absolute"):
        b.const("T", warm)
    b.const("T", warm, absolute=True)
    assert b.build().record.constants == {"T": pytest.approx(293.15)}


@pytest.mark.parametrize(
    "mistake, words",
    [
        (lambda b: b.param("L", 5 * PINT.m), "not a unit"),
        (lambda b: b.param("L", None), "unit"),
        (lambda b: b.const("c", 3 * PINT.km, "m"), "unit of its own"),
        (lambda b: b.const("c", float("nan"), "m"), "finite"),
        (lambda b: b.param("L[m]#", "s"), "not a name"),
        (lambda b: b.param("L", "m", axail=True), "no trait"),
        (lambda b: b.unknown("k"), "needs a unit"),
        (lambda b: b.let("a", sp.besselj(0, sp.Symbol("x"))), "nothing like"),
        (lambda b: b.let("a", sp.Function("x")(0)), "one place"),
        (lambda b: b.given("x = 1"), "units differ"),
    ],
)
def test_a_mistake_is_refused_and_leaves_the_builder_as_it_was(mistake, words):
    b = pidsl.Builder()
    b.space("x", "m")
    with pytest.raises(pidsl.PidslError, match=words):
        mistake(b)
    assert list(b.build()) == ["x"]


def test_the_number_pi_stays_a_number_beside_a_quantity_of_that_name():
    b = pidsl.Builder()
    own = b.param("pi", "Pa")
    assert b.let("a", sp.pi * own) == sp.pi * own


def test_dimension_and_direction_of_text_and_of_sympy():
    model = pidsl.parse(GAS)
    x, y, u, v, rho, V = (model[name] for name in ["x", "y", "u", "v", "rho", "V"])
    for expression, dimension, direction in [
        (rho * V, "kg/(m^2*s)", "a vector"),
        (v.diff(x) - u.diff(y), "1/s", "a pseudo-scalar"),
        (u * v, "m^2/s^2", "a scalar that changes sign with x and y"),
        (V * V.T, "m^2/s^2", "a rank-2 tensor"),
        (rho ** (1 / 3), "kg^(1/3)/m", "a scalar"),
        (sp.sqrt(V.dot(V)), "m/s", "a scalar"),
        ("diff(rho, y)", "kg/m^4", "along y"),
        ("perp(V)", "m/s", "a pseudo-vector"),
    ]:
        assert str(model.dimension(expression)) == dimension
        assert model.direction(expression) == direction
    with pytest.raises(pidsl.PidslError, match="units differ"):
        model.dimension(rho + u)


def test_options_override_those_of_the_only_discover_line():
    model = pidsl.parse(GAS)
    same = model.library("dt(rho*V)", order=2, powers="0..3", symmetry="reflection")
    assert model.library(symmetry="reflection").component(0) == same.component(0)


def test_discover_answers_a_question_from_python():
    model = pidsl.parse("time t [s]\nfield c [mol/m^3]\nunknown k [1/s]")
    t = np.linspace(0, 4, 400)
    result = model.discover(model["c"].diff(model["t"]), {"t": t, "c": 3 * np.exp(-0.7 * t)})
    assert result.found and result.unknowns["k"] == pytest.approx(0.7, rel=1e-3)


def test_collapse_answers_a_question_from_python():
    model = pidsl.parse("param T [s]\nparam L, a [m]\nparam g [m/s^2]\nparam m [kg]")
    L, a, g = np.exp(np.random.default_rng(0).uniform(-1, 1, (3, 80)))
    table = {"L": L, "a": a, "g": g, "T": np.sqrt(L / g) * (6 + (a / L) ** 2)}
    result = model.collapse(model["T"], table, inputs="L a g")
    [group] = result.groups.values()
    assert result.found and {symbol.name for symbol in group.free_symbols} == {"L", "a"}


def test_a_sympy_prefix_is_part_of_the_value():
    from sympy.physics.units import kilo, pascal

    builder = pidsl.Builder()
    builder.const("p", 2 * kilo * pascal)
    assert builder.build().record.constants["p"] == pytest.approx(2000)
