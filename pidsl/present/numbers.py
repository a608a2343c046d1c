"""Numbers, to the digits that their margins support."""

import math
from decimal import ROUND_CEILING, Decimal
from fractions import Fraction
from typing import NamedTuple

from pidsl.results.estimate import Estimate

MOST_DIGITS = 6
PLAIN_EXPONENTS = range(-3, 6)  # other numbers are written with a power of ten


class Digits(NamedTuple):
    """(value ± margin) × 10^exponent."""

    value: str
    margin: str = ""
    exponent: int = 0


def significant(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def decimal(value: float | Fraction) -> Digits:
    number = Decimal(f"{float(value):.12g}").normalize()
    if not number.is_finite():
        return Digits("?")
    exponent = 0 if number.adjusted() in PLAIN_EXPONENTS else number.adjusted()
    return Digits(f"{number.scaleb(-exponent):f}", "", exponent)


def supported(estimate: Estimate) -> Digits:
    """The margin is rounded up to one digit, or two if it starts with 1; the value follows it."""
    if not estimate.margin or not math.isfinite(estimate.value + estimate.margin):
        plain = decimal(significant(estimate.value, 3 if estimate.margin else MOST_DIGITS))
        return plain._replace(margin="?" if estimate.margin else "")
    value, margin = Decimal(estimate.value), Decimal(f"{estimate.margin:.6g}")
    size = max(abs(value), margin).adjusted()
    place = max(margin.adjusted() - (margin.as_tuple().digits[0] == 1), size - MOST_DIGITS + 1)
    if estimate.leeway:
        place = min(place, Decimal(estimate.leeway).adjusted())
    exponent = 0 if size in PLAIN_EXPONENTS else size
    step = Decimal(1).scaleb(place)
    rounded = value.quantize(step)
    pair = rounded or abs(rounded), margin.quantize(step, ROUND_CEILING)
    return Digits(f"{pair[0].scaleb(-exponent):f}", f"{pair[1].scaleb(-exponent):f}", exponent)


def explained(r2: float) -> str:
    """Two digits of what is left unexplained, rounded down so that no fit looks perfect."""
    if not math.isfinite(r2):
        return "?"
    places = min(6, max(2, 1 - math.floor(math.log10(max(1 - r2, 1e-9)))))
    return f"{math.floor(min(r2, 1 - 1e-9) * 10**places) / 10**places:.{places}f}"


def percent(share: float) -> str:
    if share < 1e-6:
        return "<0.0001%"
    return f"{significant(100 * share, 3 if share >= 1 else 2):g}%"
