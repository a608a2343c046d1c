import math
import subprocess
import sys

import pint
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.physics import units as physics

from pidsl.model.dimension import Dimension
from pidsl.model.errors import PidslError
from pidsl.model.units import declared_unit, file_unit, names, unit_of_value

REGISTRY = pint.get_application_registry()
BASES = {"kilogram": "kg", "meter": "m", "second": "s", "kelvin": "K", "ampere": "A"}
BASES |= {"mole": "mol", "candela": "cd"}

# What people type, and the same unit in pint's full names.
MEANINGS = {
    "newton*meter": ["N m", "Nm", "N.m", "N·m", "N⋅m", "N-m", "N*m", "newton metres"],
    "watt/meter/kelvin": ["W/m K", "W/m·K", "W/m-K", "W/(m K)", "W/m/K", "Wm-1K-1", "W/m °C"],
    "watt/meter**2/kelvin": ["W/m^2K", "W/m2K", "W/m²K", "W m⁻² K⁻¹", "W/m2.K", "W/m2 deg C"],
    "joule/kilogram/kelvin": ["J/kgK", "J/kg.K", "J kg^-1 K^{-1}", "J/(kg*°C)", "J/Kg K"],
    "meter/second": ["m s-1", "m s−1", "m.s-1", "m s**-1", "m/sec", "meters per second", "m / s"],
    "kilometer/second": ["mm/µs", "km s-1", "kms-1"],
    "pascal*second": ["Pas", "kg/m s", "Ns/m2", "kg m-1 s-1"],
    "centipoise": ["mPa·s", "mPas", "cP"],
    "centistokes": ["cSt", "mm²/s", "10^-6 m^2/s", "1e-6 m2/s", "x10⁻⁶ m²/s"],
    "micrometer": ["µm", "μm", "um", "microns", "micrometres"],
    "dimensionless": ["1", "-", "–", "none", "rad", "m/m", "kg kg-1"],
    "percent": ["%"],
    "degree": ["deg", "°", "degrees", "º"],
    "radian/second": ["rad/s", "1/s", "/s", "s-1", "Hz"],
    "revolutions_per_minute": ["rpm", "RPM", "rev/min", "r/min"],
    "megapascal*meter**0.5": ["MPa m^0.5", "MPa m^1/2", "MPa√m", "MPa*sqrt(m)", "MPa m^(1/2)"],
    "psi": ["psi", "psia", "lbf/in2", "lbf/sq in"],
    "pound/foot**3": ["lbm/ft^3", "lb/ft3", "lb/cu ft"],
    "gallon/minute": ["gpm", "gal/min"],
    "foot**3/minute": ["cfm"],
    "Btu/hour/foot**2/delta_degF": ["BTU/hr-ft2-°F", "Btu/(h ft^2 R)"],
    "kilowatt*hour": ["kWh"],
    "newton*millimeter": ["Nmm", "mNm"],
    "newton*meter*second": ["Nms"],
    "millimeter_Hg": ["mmHg", "mm Hg"],
    "thou": ["mil"],
    "coulomb/kilogram": ["C/kg"],
    "1/millisecond": ["1/ms"],
    "slug": ["slugs"],
    "gram/centimeter**3": ["g/cc", "gcm-3", "gm/cc", "g/mL"],
}


def assert_same(unit, meaning):
    truth = REGISTRY.Quantity(1.0, meaning).to_base_units()
    powers = {BASES[name]: power for name, power in truth.unit_items() if name in BASES}
    assert (
        dict(zip(BASES.values(), unit.dimension.exponents))
        == dict.fromkeys(BASES.values(), 0) | powers
    )
    assert unit.factor == pytest.approx(truth.magnitude, rel=1e-9)


@pytest.mark.parametrize("meaning", MEANINGS)
def test_spellings(meaning):
    for text in MEANINGS[meaning]:
        assert_same(declared_unit(text), meaning)


def test_the_table_of_si_agrees_with_pint():
    compared = 0
    for word, unit in names._table()[0].items():
        if (
            len(word) > 4
            and word in REGISTRY
            and not unit.offset
            and word not in ("cycle", "gauss")
        ):
            assert_same(unit, word)
            compared += 1
    assert compared > 200


def test_every_symbol_that_pint_sizes_can_be_read():
    assert all(names.named(symbol).factor > 0 for symbol in names._IN_PINT)


def test_si_needs_no_pint():
    code = "from pidsl.model.units import *; import sys\n"
    code += "for text in 'kg/m3 mPas W/m^2K rpm µm L/min 1/°C mm/ms'.split(): declared_unit(text)\n"
    subprocess.run([sys.executable, "-c", code + "assert 'pint' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    "text, words",
    [
        ("W/mK", ["W/millikelvin", "W/(m*K)"]),
        ("kg/ms", ["kg/millisecond", "kg/(m*s)"]),
        ("ms-1", ["1/millisecond", "m/s"]),
        ("J/kg*K", ["J/(kg*K)", "J*K/kg"]),
        ("W/m K-1", ["W*K/m", "W/(m*K)"]),
        ("J/kgC", ["coulomb", "degC"]),
        ("W/m2 C", ["coulomb", "degC"]),
        ("lb/in2", ["lbm", "lbf"]),
        ("ftlb", ["lbm", "lbf"]),
        ("degC", ["absolute", "difference"]),
        ("deg F", ["absolute", "difference"]),
        ("℃", ["absolute", "difference"]),
        ("psig", ["gauge"]),
        ("bar(g)", ["gauge"]),
        ("kPa g", ["gauge"]),
        ("dB", ["logarithmic"]),
        ("dB(A)", ["logarithmic"]),
        ("ton", ["tonne", "short_ton"]),
        ("Nm3/h", ["normal"]),
        ("pa", ["Pa"]),
        ("KW", ["kW"]),
        ("Mm", ["megameter", "mm"]),
        ("Km/h", ["km"]),
        ("cms", ["not a unit"]),
        ("m 2", ["cannot read"]),
        ("m^1000", ["beyond"]),
        ("0 m", ["range"]),
        ("", ["[1]"]),
    ],
)
def test_refusals_give_the_reason(text, words):
    with pytest.raises(PidslError) as caught:
        declared_unit(text)
    assert all(word in str(caught.value) for word in words), caught.value


@pytest.mark.parametrize(
    "declared, header, value, si",
    [
        (("Hz",), "rpm", 60, 1),
        (("Hz",), "rad/s", math.tau, 1),
        (("rad/s",), "Hz", 1, math.tau),
        (("rad/s",), "rpm", 60, math.tau),
        (("rpm",), "kHz", 1, 1000 * math.tau),
        (("1/s",), "Hz", 1, 1),
        (("1/s",), "rad/s", 1, 1),
        (("Hz",), "1/min", 60, 1),
        (("1",), "deg", 180, math.pi),
        (("K", "absolute"), "°C", 20, 293.15),
        (("K", "difference"), "°C", 20, 20),
        (("degC", "absolute"), "K", 300, 300),
        (("degC", "absolute"), "F", 212, 373.15),
        (("C", "difference"), "degrees Fahrenheit", 9, 5),
        (("K/m",), "°F/m", 9, 5),
        (("s",), "hours since 2020-01-01 00:00", 2, 7200),
        (("W/(m*K)",), "W/mK", 3, 3),
        (("m/s",), "ms-1", 3, 3),
        (("N",), "lb", 1, 4.4482216152605),
        (("m/s^2",), "g", 1, 9.80665),
    ],
)
def test_a_files_unit_is_read_in_the_light_of_the_declared_one(declared, header, value, si):
    assert file_unit(header, declared_unit(*declared)).to_si(value) == pytest.approx(si)


@pytest.mark.parametrize(
    "declared, header",
    [
        ("1/s", "rpm"),
        ("rpm", "1/min"),
        ("rad/s", "1/min"),
        ("K", "°C"),
        ("m", "kg"),
        ("Pa", "barg"),
    ],
)
def test_conversions_that_would_be_a_guess(declared, header):
    with pytest.raises(PidslError):
        file_unit(header, declared_unit(declared))


def test_only_a_temperature_is_absolute():
    with pytest.raises(PidslError, match="only a temperature"):
        declared_unit("K/m", "absolute")


@pytest.mark.parametrize(
    "value, si, dimension",
    [
        (REGISTRY("3 kg/ms"), 3000, Dimension.of(kg=1, s=-1)),
        (REGISTRY("2 lb"), 0.90718474, Dimension.of(kg=1)),
        (REGISTRY("60 rpm"), math.tau, Dimension.of(s=-1)),
        (REGISTRY("1 psi"), 6894.757293168, Dimension.of(kg=1, m=-1, s=-2)),
        (REGISTRY.Quantity([0, -2], "cm"), (0, -0.02), Dimension.of(m=1)),
        (36 * physics.km / physics.hour, 10, Dimension.of(m=1, s=-1)),
        (physics.inch, 0.0254, Dimension.of(m=1)),
        (sympy.Matrix([0, -3]) * physics.newton, (0, -3), Dimension.of(kg=1, m=1, s=-2)),
        (0.5, 0.5, Dimension()),
    ],
    ids=range(9),
)
def test_quantities_of_pint_and_sympy(value, si, dimension):
    magnitude, text = unit_of_value(value)
    unit = declared_unit(text)
    values = tuple(map(unit.to_si, magnitude)) if isinstance(si, tuple) else unit.to_si(magnitude)
    assert values == pytest.approx(si) and unit.dimension == dimension


@pytest.mark.parametrize(
    "value", [physics.meter + physics.second, sympy.Symbol("a") * physics.meter]
)
def test_what_is_no_quantity_is_refused(value):
    with pytest.raises(PidslError):
        unit_of_value(value)


PIECES = [*"mskgKNWCF/*^().·-+ 0129%°µ²⁻√{}e_", "Pa", "ms", "mK", "lb", "deg", "rpm", "per", "sqrt"]


@settings(max_examples=1000, deadline=None, derandomize=True)
@given(st.text(max_size=12) | st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_gives_a_unit_or_an_error(text):
    try:
        unit = declared_unit(text)
    except PidslError:
        return
    assert 0 < unit.factor < math.inf


FACTOR = st.tuples(st.sampled_from(["mm", "kg", "s", "K", "kPa", "mol", "h"]), st.integers(-3, 3))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(FACTOR, min_size=1, max_size=4),
    st.sampled_from(" .·*"),
    st.sampled_from(["", "^", "**"]),
)
def test_products_of_powers_agree_with_pint(factors, join, power):
    unit = declared_unit(join.join(f"{name}{power}{n}" for name, n in factors))
    assert_same(unit, "*".join(f"{name}**{n}" for name, n in factors if n) or "dimensionless")
