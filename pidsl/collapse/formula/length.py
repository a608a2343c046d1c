"""The bits that it takes to state a formula. What it repeats is stated once."""

import math
from operator import sub

from pidsl.collapse.formula.constants import coefficient_bits, decimal_bits, exponent_bits
from pidsl.collapse.formula.grammar import BRACKET, FUNCTIONS, Addend, Call, Sum
from pidsl.collapse.formula.variables import Spellings

TERM = 1.0  # whether a sum goes on
ONE = TERM + 1.5  # a term that is ±1
ROOT = 1.5  # a broken power is rarer inside a call than outside
REPEAT = 3.0  # to point at a part that stands earlier


def formula_bits(terms: Sum, spellings: Spellings) -> float:
    """Without the digits of its decimals, which depend on how well the data fixes them."""
    return _Code(spellings).sum(terms, outermost=True)


def power_bits(power: float) -> float:
    """A call's power is 1 more often than a group's is, and a decimal less often."""
    bits = exponent_bits(power)
    return decimal_bits(power) + 1 if bits is None else bits - 1


class _Code:
    """Reads a formula from left to right, and remembers what has been stated."""

    def __init__(self, spellings: Spellings) -> None:
        self.spellings, self.seen = spellings, set[tuple]()
        self.empirical = False

    def sum(self, terms: Sum, outermost: bool = False, implied: bool = False) -> float:
        """The leading 1 of an outermost bracket is `implied`."""
        total = 0.0
        for i, term in enumerate(terms):
            if i or not implied:
                total += TERM + self._coefficient(term, terms[:i])
            total += self._monomial(term, terms[:i], outermost)
            total += sum(self._call(call, outermost) for call in term.calls)
        return total

    def _coefficient(self, term: Addend, earlier: Sum) -> float:
        """After one decimal the formula is a correlation, in which more decimals are likely.

        A pure number is seldom far from 1. One that stands for an unknown may be of any size.
        """
        size, bits = abs(term.coefficient), coefficient_bits(term.coefficient)
        if bits is None:
            bits = decimal_bits(0 if self.spellings.unknowns.size else math.log(size))
            bits, self.empirical = bits - 2 * self.empirical, True
        else:
            bits += self.empirical
        repeated = any(math.isclose(size, abs(other.coefficient)) for other in earlier)
        return min(bits, REPEAT) if repeated else bits

    def _monomial(self, term: Addend, earlier: Sum, outermost: bool) -> float:
        """A factor in common with the first terms of its sum is stated once."""
        exponents = term.exponents
        steps = (tuple(map(sub, exponents, other.exponents)) for other in earlier[:2])
        options = [self.spellings.bits(exponents, outermost)]
        options[0] += ROOT * (not outermost and any(exponent % 1 for exponent in exponents))
        options += [REPEAT + self.spellings.bits(step) for step in steps]
        options += [REPEAT] * (exponents in self.seen)
        self.seen.add(exponents)
        return min(options)

    def _call(self, call: Call, outermost: bool) -> float:
        function, argument, power = call
        name = 0 if (function, argument) in self.seen else FUNCTIONS[function].bits
        implied = function == BRACKET and outermost
        inside = REPEAT if argument in self.seen else self.sum(argument, implied=implied)
        self.seen |= {argument, (function, argument)}
        return name + inside + power_bits(power)
