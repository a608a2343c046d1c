"""Every way in which the text of a unit can be read."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import Any

from lark import Token, UnexpectedInput

from pidsl.model import limits
from pidsl.model.dimension import DIMENSIONLESS, Exact, exact, spell_powers
from pidsl.model.errors import PidslError
from pidsl.model.grammars import parser
from pidsl.model.units.names import UnknownUnitError, named, split_word
from pidsl.model.units.unit import Unit

LENGTH = 120

# A word, its second meaning, and the kinds of quantity in which people do mean that.
_THERMAL = ("1/K", "W/m/K", "W/m2/K", "W/m3/K", "J/kg/K", "J/mol/K", "J/m3/K", "m K/W", "m2 K/W")
RIVALS = {
    "ms": ("m s", ("m/s", "m/s2", "Pa s", "Pa", "N", "N s", "mol/m/s")),
    "mK": ("m K", _THERMAL),
    "C": ("degC", _THERMAL),
    "F": ("degF", _THERMAL),
    "lb": ("lbf", ("N", "N m", "N/m", "Pa", "Pa s", "N s/m", "W")),
    "Mm": ("mm", ("m",)),
    "Ms": ("ms", ("s",)),
    "fps": ("Hz", ("Hz",)),
    "g": ("gn", ()),
}
_PRESSURE = r"\b((?i:psi|m?bar|[kMh]?Pa))"
_GAUGE = re.compile(rf"{_PRESSURE}[ _]?(?i:g|\(g\)|\(?gau?ge\)?)(?![\w^-])")
_REWRITES: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern), new)
    for pattern, new in {
        r"[\s\u200b]+": " ",
        r"[−–—‐]": "-",
        r"[⋅∙•]": "·",
        r"[⁄∕]": "/",
        r"^ ?(-*|\[-?\]) ?$": "1",
        r"(?:\b(?i:deg(?:rees?)?)|°)[ _.]?(?i:([CFKR])(?:elsius|ahrenheit|elvin|ankine)?)\b": (
            lambda match: {"K": "K"}.get(match[1].upper(), f"°{match[1].upper()}")
        ),
        r"(?:\bdeg(?:rees?)?_?|°)(?:[Nn]orth|[Ee]ast|true|[NE])\b": "deg",
        r"\b(mm|cm|m|in|ft) (Hg|H2O)\b": r"\1\2",
        r"\b(?:sq[. ]+|square )([a-z]+)": r"\1^2",
        r"\b(?:cu[. ]+|cubic )([a-z]+)": r"\1^3",
        r"^(?:wt|vol|mol|mass)[. ]*%$": "%",
        rf"{_PRESSURE}[ _]?(?i:[ad]|\(a\)|\(?abs\)?)$": r"\1",
        r"(?<=/)([kMG]?)a\b|\b([kMG]?)a(?=\^?-[12]\b)": r"\1\2yr",  # the annum, where it divides
        r"^[x×] ?(?=10)|\.$": "",
    }.items()
]

Factors = list[tuple[str | float, Exact]]


@lru_cache(maxsize=1024)
def readings(text: str) -> tuple[tuple[Unit, bool], ...]:
    """Each reading, and whether it is a common one. The first takes every word as SI does."""
    tree = _parse(text)
    words = {word for word, _ in _factors(tree, 1, ())}
    doubts = [*sorted(words & RIVALS.keys()), "/"]
    found: dict[Unit, bool] = {}
    for size in range(min(len(doubts), 3) + 1):
        for others in combinations(doubts, size):
            unit = _multiply(text, list(_factors(tree, 1, others)))
            common = all(word == "/" or _usual(word, unit) for word in others)
            found[unit] = found.get(unit, False) or common
    return tuple(found.items())


def _usual(word: str, unit: Unit) -> bool:
    return any(readings(kind)[0][0].dimension == unit.dimension for kind in RIVALS[word][1])


def _parse(text: str) -> Any:
    if len(text) > LENGTH:
        raise UnknownUnitError(f"a unit may have at most {LENGTH} characters")
    plain = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^\g<0>", re.sub("[º˚]", "°", text))
    plain = unicodedata.normalize("NFKC", plain).strip()
    if _GAUGE.search(plain):
        hint = "add the ambient pressure; for a pressure difference, write the plain unit"
        raise PidslError(f"{text} is a gauge pressure, whose zero is not known", hint=hint)
    for pattern, new in _REWRITES:
        plain = pattern.sub(new, plain)
    if re.match(r"Nm\^?3(?!\d)", plain):
        hint = "for normal cubic metres give a mass or an amount; otherwise write N*m^3"
        raise PidslError(f"{text} may hold a normal cubic metre or N*m^3", hint=hint)
    try:
        return parser("units", "unit").parse(plain)
    except UnexpectedInput:
        hint = "units look like kg/m^3, W/(m*K) or m s-1, and [1] is no unit"
        raise UnknownUnitError(f"cannot read the unit {text}", hint=hint) from None


def _factors(tree: Any, power: Exact, others: tuple[str, ...]) -> Iterator[tuple[Any, Exact]]:
    """Names and numbers with their powers, when the words in `others` take their second meaning.

    What follows a / divides. The second meaning of / ends at a * or at a negative power.
    """
    sign, previous = 1, None
    for part in tree.children:
        if isinstance(part, Token):
            previous = part.type
            sign = -1 if previous == "OVER" else 1 if "/" in others else sign
            continue
        base, raised = (*part.children, "1/2")[:2]
        own = _exponent(raised) if raised else 1
        if own < 0 and previous != "OVER" and "/" in others:
            sign = 1
        previous = None
        if part.data == "number":
            yield float(base), sign * power * own
        elif isinstance(base, Token):
            words = split_word(str(base), bool(raised))
            *heads, last = " ".join(RIVALS[w][0] if w in others else w for w in words).split()
            yield from ((head, sign * power) for head in heads)
            yield last, sign * power * own
        else:
            yield from _factors(base, sign * power * own, others)


def _exponent(text: str) -> Exact:
    try:
        return exact(Fraction(re.sub(r"[\^*(){} ]", "", text)))
    except ZeroDivisionError:
        raise PidslError(f"the power {text} divides by zero") from None


def _multiply(text: str, factors: Factors) -> Unit:
    total = Unit(text, DIMENSIONLESS)
    units = [
        named(base) if isinstance(base, str) else Unit(f"{base:g}", DIMENSIONLESS, base)
        for base, _ in factors
    ]
    for unit, (_, power) in zip(units, factors):
        dimension = total.dimension * unit.dimension**power
        powers = map(Fraction, (power, *dimension.exponents))
        if any(abs(p) > limits.EXPONENT or p.denominator > limits.EXPONENT for p in powers):
            raise PidslError(f"a power in {text} is beyond {limits.EXPONENT}")
        if not 0 < unit.factor < math.inf or abs(power * math.log10(unit.factor)) > 150:
            raise PidslError(f"the size of {text} is out of range")
        total = replace(
            total,
            dimension=dimension,
            factor=total.factor * unit.factor ** float(power),
            radians=total.radians + unit.radians * power,
            turns=total.turns + unit.turns * power,
            cycles=total.cycles + unit.cycles * power,
        )
    if not 1e-150 < total.factor < 1e150:
        raise PidslError(f"the size of {text} is out of range")
    if len(units) == 1 and factors[0][1] == 1:  # inside a compound, °C is a difference
        total = replace(total, offset=units[0].offset, temperature=units[0].temperature)
    spelled = [(unit.text, p) for unit, (_, p) in zip(units, factors) if unit.text != "1"]
    return replace(total, reading=spell_powers(spelled))
