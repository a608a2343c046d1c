"""The names of single units.

SI is listed here, because pint takes long to load. pint gives the size of every other unit, but
only by its full name or by a symbol listed here: left to itself, it reads `Nm` as a yarn count.
"""

import math
import re
from dataclasses import replace
from functools import cache
from typing import Any

from pidsl.model.dimension import BASE_UNITS, DIMENSIONLESS, Dimension
from pidsl.model.errors import PidslError, suggest
from pidsl.model.units.unit import Unit


class UnknownUnitError(PidslError):
    """Text that is no unit at all, as opposed to a unit that is refused."""


def _unit(factor: float = 1.0, **powers: int) -> Unit:
    return Unit("", Dimension.of(**powers), factor)


# Each key has the symbol first and the full name last.
_PREFIXES = {
    "f femto": 1e-15, "p pico": 1e-12, "n nano": 1e-9, "μ u micro": 1e-6, "m milli": 1e-3,
    "k kilo": 1e3, "M mega": 1e6, "G giga": 1e9,
}  # fmt: skip
_PREFIXED = {
    "m metre meter": _unit(m=1),
    "g gram": _unit(1e-3, kg=1),
    "s sec second": _unit(s=1),
    "K kelvin": _unit(K=1),
    "A amp ampere": _unit(A=1),
    "mol mole": _unit(mol=1),
    "N newton": _unit(kg=1, m=1, s=-2),
    "Pa pascal": _unit(kg=1, m=-1, s=-2),
    "J joule": _unit(kg=1, m=2, s=-2),
    "W watt": _unit(kg=1, m=2, s=-3),
    "C coulomb": _unit(A=1, s=1),
    "V volt": _unit(kg=1, m=2, s=-3, A=-1),
    "F farad": _unit(kg=-1, m=-2, s=4, A=2),
    "Ω Ohm ohm": _unit(kg=1, m=2, s=-3, A=-2),
    "S siemens": _unit(kg=-1, m=-2, s=3, A=2),
    "Wb weber": _unit(kg=1, m=2, s=-2, A=-1),
    "T tesla": _unit(kg=1, s=-2, A=-1),
    "H henry": _unit(kg=1, m=2, s=-2, A=-2),
    "L l litre liter": _unit(1e-3, m=3),
    "M molar": _unit(1e3, mol=1, m=-3),
    "bar": _unit(1e5, kg=1, m=-1, s=-2),
    "eV electronvolt electron_volt": _unit(1.602176634e-19, kg=1, m=2, s=-2),
    "Hz hertz": replace(_unit(s=-1), cycles=1),
    "rad radian": replace(_unit(), radians=1),
}
_PLAIN = {
    "cm centimetre centimeter": _unit(1e-2, m=1),
    "dm decimetre decimeter": _unit(0.1, m=1),
    "micron": _unit(1e-6, m=1),
    "cL cl": _unit(1e-5, m=3),
    "dL dl": _unit(1e-4, m=3),
    "cc": _unit(1e-6, m=3),
    "t tonne": _unit(1e3, kg=1),
    "min minute": _unit(60.0, s=1),
    "h hr hour": _unit(3600.0, s=1),
    "d day": _unit(86400.0, s=1),
    "Msun solMass": _unit(1.98841e30, kg=1),  # the IAU's nominal GM of the Sun, over G
    "Rsun solRad": _unit(6.957e8, m=1),
    "Lsun solLum": _unit(3.828e26, kg=1, m=2, s=-3),
    "Mearth earthMass": _unit(5.97217e24, kg=1),
    "Mjup jupiterMass": _unit(1.898125e27, kg=1),
    "cd candela": _unit(cd=1),
    "hPa mb hectopascal": _unit(100.0, kg=1, m=-1, s=-2),
    "dbar decibar": _unit(1e4, kg=1, m=-1, s=-2),
    "daN": _unit(10.0, kg=1, m=1, s=-2),
    "TW": _unit(1e12, kg=1, m=2, s=-3),
    "TJ": _unit(1e12, kg=1, m=2, s=-2),
    "THz": replace(_unit(1e12, s=-1), cycles=1),
    "G gauss": _unit(1e-4, kg=1, s=-2, A=-1),
    "none unitless fraction ratio dimensionless": _unit(),
    "sr steradian": _unit(),
    "% pct percent": _unit(1e-2),
    "‰ PSU psu permille": _unit(1e-3),
    "ppm με microstrain": _unit(1e-6),
    "ppb": _unit(1e-9),
    "deg ° degree": replace(_unit(math.pi / 180), radians=1),
    "rev r revolution turn": replace(_unit(math.tau), turns=1),
    "rpm RPM Rpm revolutions_per_minute": replace(_unit(math.tau / 60, s=-1), turns=1),
    "krpm": replace(_unit(1e3 * math.tau / 60, s=-1), turns=1),
    "rps revolutions_per_second": replace(_unit(math.tau, s=-1), turns=1),
    "cycle": replace(_unit(), cycles=1),
    "degC °C celsius degree_Celsius": replace(_unit(K=1), offset=273.15),
    "degF °F fahrenheit degree_Fahrenheit": replace(_unit(5 / 9, K=1), offset=459.67 * 5 / 9),
    "degR °R R rankine degree_Rankine": _unit(5 / 9, K=1),
    "delta_degC delta_degree_Celsius": replace(_unit(K=1), temperature="difference"),
    "delta_degF delta_degree_Fahrenheit": replace(_unit(5 / 9, K=1), temperature="difference"),
}
_IN_PINT = {
    "in": "inch", "ft": "foot", "feet": "foot", "yd": "yard", "mi": "mile", "nmi": "nautical_mile",
    "mil": "thou", "mils": "thou", "Å": "angstrom", "au": "astronomical_unit", "ha": "hectare",
    "AU": "astronomical_unit", "pc": "parsec", "kpc": "kiloparsec", "ly": "light_year",
    "yr": "year", "kyr": "kiloyear", "Myr": "megayear", "Gyr": "gigayear",
    "lb": "pound", "lbm": "pound", "oz": "ounce", "lbmol": "pound*mole/gram", "Da": "dalton",
    "kDa": "kilodalton", "amu": "dalton", "lbf": "force_pound", "kgf": "force_kilogram",
    "gf": "force_gram", "kip": "kip", "kips": "kip", "dyn": "dyne", "erg": "erg",
    "psi": "psi", "PSI": "psi", "ksi": "ksi", "psf": "force_pound/foot**2", "atm": "atmosphere",
    "Torr": "torr", "mTorr": "millitorr", "mmHg": "mmHg", "inHg": "inHg", "cmHg": "cmHg",
    "mmH2O": "cmH2O*mm/cm", "cmH2O": "cmH2O", "mH2O": "cmH2O*m/cm",
    "inH2O": "cmH2O*inch/cm", "ftH2O": "ftH2O",
    "cal": "calorie", "kcal": "kilocalorie", "Btu": "Btu", "BTU": "Btu", "btu": "Btu",
    "hp": "horsepower", "HP": "horsepower", "P": "poise", "cP": "centipoise", "St": "stokes",
    "cSt": "centistokes", "gal": "gallon", "bbl": "oil_barrel", "mD": "millidarcy",
    "gpm": "gallon/minute", "GPM": "gallon/minute", "gph": "gallon/hour", "lpm": "liter/minute",
    "LPM": "liter/minute", "cfm": "foot**3/minute", "CFM": "foot**3/minute",
    "cfs": "foot**3/second", "mph": "mile/hour", "kph": "kilometer/hour", "kts": "knot",
    "kmh": "kilometer/hour", "fpm": "foot/minute", "fps": "foot/second", "Bq": "becquerel",
    "Gy": "gray", "lm": "lumen", "lx": "lux", "lux": "lux", "kat": "katal", "gn": "gravity",
    "arcmin": "arcminute", "arcsec": "arcsecond", "ips": "inch/second", "Mpc": "megaparsec",
    "Gpc": "gigaparsec", "mas": "milliarcsecond", "atmosphere": "atmosphere",
    "lightyear": "light_year", "uatm": "microatmosphere", "μatm": "microatmosphere",
}  # fmt: skip
# Slips and plurals that can mean only one thing.
_SLIPS = {
    "Kg": "kg", "KG": "kg",  "KPa": "kPa", "kpa": "kPa", "Mpa": "MPa",
    "KJ": "kJ", "KN": "kN", "KHz": "kHz", "hz": "Hz", "lbs": "lb", "hrs": "h", "cp": "cP",
    "cst": "cSt", "oC": "degC", "mmWC": "mmH2O", "inWC": "inH2O", "ppmv": "ppm", "Hr": "h",
    "M_sun": "Msun", "M_sol": "Msun", "Msol": "Msun", "R_sun": "Rsun", "L_sun": "Lsun",
    "M_earth": "Mearth", "M_jup": "Mjup",
}  # fmt: skip
_REFUSED = {
    r"dB\w*|(?i:decibels?|nepers?)|Np|pH": "is logarithmic, so it is no factor of a product:"
    " convert the values to a linear quantity",
    r"(?i:tons?)": "may be a tonne, a short_ton or a long_ton: write which",
    r"(?i:sccm|slpm|slm|scfm|scfh)": "depends on standard conditions that differ between"
    " trades: give a mass flow or an actual volume flow",
    r"px|pix|pixels?|frames?|points?|gamma|grad": "has no fixed size: convert the values first",
}
# Like the long names, these may be capitalised or plural.
_SHORT_NAMES = "sec|min|hour|day|gram|amp|mole|watt|volt|ohm|bar|rad|deg|rev|turn|none"
# What may be written with nothing between, as in kNm, mPas, kgK and kWh.
_LEADING = r"[μumkMG]?(?:Pa|Ω|[Oo]hm|mol|[NWJVAgm])|cm|lb[fm]?|ft|in|°[CF]|[sKL]"
_FOLLOWING = r"k?mol|kg|[cmk]?m|Pa|rad|lb[fm]?|ft|in|°[CF]|[shKAWJNLCF]"


@cache
def _table() -> tuple[dict[str, Unit], dict[str, Unit]]:
    """Units by symbol, where case matters, and by name, where it does not."""
    entries = [(words.split(), unit) for words, unit in (_PREFIXED | _PLAIN).items()]
    for prefixes, size in _PREFIXES.items():
        *short, full = prefixes.split()
        for words, unit in _PREFIXED.items():
            spelled = [p + w for w in words.split() for p in short if len(w) < 4]
            spelled += [full + w for w in words.split() if len(w) > 2]
            entries.append((spelled, replace(unit, factor=float(f"{size * unit.factor:.15g}"))))
    symbols = {w: replace(unit, text=words[0]) for words, unit in entries[::-1] for w in words}
    del symbols["MM"], symbols["MS"]  # these are mm and ms in capitals
    names = {w.lower(): symbols[w] for w in symbols if len(w) > 4 or re.fullmatch(_SHORT_NAMES, w)}
    return symbols, names


def listed(word: str) -> Unit | None:
    """A unit that needs no pint."""
    symbols, names = _table()
    lower = word.lower()
    return symbols.get(word) or names.get(lower) or names.get(lower.removesuffix("s"))


def split_word(word: str, raised: bool) -> list[str]:
    """The units that a word holds. `raised` says that a power follows it."""
    word = "g" if word == "gm" and not raised else _SLIPS.get(word, word)
    for pattern, reason in _REFUSED.items():
        if re.fullmatch(pattern, word):
            raise PidslError(f"{word} {reason}")
    if listed(word) or (word in _IN_PINT and not (raised and word == "kmh")):
        return [word]
    glued = re.fullmatch(f"({_LEADING})({_FOLLOWING})([sKh]|kg|mol|°[CF])?", word)
    # With no power, Km and KW are mistyped prefixes, and kms and cms are plurals or speeds.
    if not glued or (not raised and re.fullmatch(r"K.+|[μumck]?[mg]s|[sL][shL]|[NWJ][A-Z]", word)):
        return [word]
    return [part for part in glued.groups() if part]


@cache
def named(word: str) -> Unit:
    unit = listed(word) or _from_pint(word)
    if unit is None:
        known = [*_table()[0], *_IN_PINT]
        alike = [symbol for symbol in known if symbol.lower() == word.lower()]
        hint = f"did you mean {' or '.join(alike)}?" if alike else suggest(word, known)
        raise UnknownUnitError(f"{word} is not a unit", hint=hint)
    return unit


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _from_pint(word: str) -> Unit | None:
    name = _IN_PINT.get(word) or (_full_name(word) if len(word) > 3 else None)
    if name is None:
        return None
    root = _registry().Quantity(1.0, name).to_root_units()
    powers = dict(root.unit_items())
    roots = ("gram", "meter", "second", "kelvin", "ampere", "mole", "candela")
    linear = _registry().Quantity(0.0, name).to_root_units().magnitude == 0
    # Fractional powers mark the Gaussian units, which have no SI dimension.
    if (
        not linear
        or powers.keys() - {*roots, "radian", "count"}
        or any(p % 1 for p in powers.values())
    ):
        return None
    dimension = Dimension.of(**{u: int(powers.get(r, 0)) for u, r in zip(BASE_UNITS, roots)})
    factor = root.magnitude * 1e-3 ** powers.get("gram", 0)
    angle = int(powers.get("radian", 0))
    if "hertz" in name:
        return Unit(word, dimension, factor, cycles=1)
    return Unit(word, dimension, factor, radians=angle if dimension == DIMENSIONLESS else 0)


def _full_name(word: str) -> str | None:
    for spelling in (word, word.lower()):
        for prefix, name, _ in _registry().parse_unit_name(spelling):
            if spelling in (prefix + name + plural for plural in ("", "s", "es")):
                return str(prefix + name)
    return "inch" if word.lower() == "inches" else None
