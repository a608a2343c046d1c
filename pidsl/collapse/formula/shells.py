"""The outer parts of a formula that can be undone, so that regression can find what is inside."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from pidsl.collapse.formula.grammar import (
    BRACKET,
    FUNCTIONS,
    Addend,
    Call,
    Sum,
    apply,
    constant,
    rebased,
)
from pidsl.collapse.formula.length import ONE, power_bits
from pidsl.collapse.formula.variables import Groups, Spellings, monomial_bits


class Layer(NamedTuple):
    """offset + sign * function(inside) ^ power."""

    function: str
    power: float
    offset: int = 0
    sign: int = 1

    @property
    def bits(self) -> float:
        bare = self.function == BRACKET and self.power == 1
        call = 0 if bare else FUNCTIONS[self.function].bits + power_bits(self.power)
        return call + ONE * abs(self.offset)


class Shell(NamedTuple):
    layers: tuple[Layer, ...]  # outermost first
    scale: tuple[float, ...] = ()  # the exponents of a monomial that multiplies it all

    @property
    def is_power(self) -> bool:
        return all(layer.function == BRACKET and not layer.offset for layer in self.layers)

    @property
    def is_open(self) -> bool:
        """Whether a sum inside it is more than a sum inside a shorter shell."""
        return self.is_power or self.layers[-1][:2] != (BRACKET, 1)

    def signed(self, output: np.ndarray) -> "Shell":
        """A root of a negative output needs a minus sign before it."""
        negative = self.is_power and np.median(output) < 0
        return Shell((self.layers[0]._replace(sign=-1),)) if negative else self

    def around(self, terms: Sum) -> Sum:
        groups = len(terms[0].exponents)
        for function, power, offset, sign in reversed(self.layers):
            call = Addend(float(sign), (0.0,) * groups, (Call(function, terms, power),))
            terms = (constant(float(offset), groups), call) if offset else (call,)
        return rebased(terms, np.eye(groups), np.array(self.scale)) if self.scale else terms

    def inside(self, output: np.ndarray, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
        """What the shell must hold, and the output's derivative by that. NaN where nothing can."""
        slope = groups.monomials(np.array(self.scale or np.zeros(len(groups))))
        output = output / slope
        for name, power, offset, sign in self.layers:
            function, raised = FUNCTIONS[name], (output - offset) * sign
            assert function.inverse
            value = raised ** (1 / power)
            output = function.inverse(value)
            reached = np.isclose(apply(name, output) ** power, raised)
            slope *= np.where(
                reached, sign * power * raised / value * function.slope(output), np.nan
            )
        return output, slope


def shells(spellings: Spellings) -> list[Shell]:
    """Shortest first. One that is no mere power holds the output as a textbook would scale it."""
    outputs = spellings.outputs[1:] if len(spellings.outputs) > 1 else spellings.outputs
    scales = sorted({tuple(row) for row in (0.0 - outputs.round(9)).tolist()}, key=monomial_bits)
    options = [
        (sum(layer.bits for layer in shell.layers) + 2 * rank, shell._replace(scale=scale))
        for shell in _chains()
        for rank, scale in enumerate([()] if shell.is_power else scales)
    ]
    return [shell for _, shell in sorted(options)]


@cache
def _chains() -> list[Shell]:
    """One layer, or a power of a layer that adds 1."""
    powers = [(BRACKET, power) for power in (1.0, -1.0, 0.5, -0.5, 2.0)]
    others = [(name, 1.0) for name, f in FUNCTIONS.items() if f.inverse and name != BRACKET]
    shifts = (1, 1), (1, -1), (-1, 1)
    chains: list[tuple[Layer, ...]] = [(Layer(*call),) for call in powers + others]
    chains += [(Layer(*c, *shift),) for c, shift in product(powers + others[:1], shifts)]
    inner = [Layer(*call, *shift) for call, shift in product(powers[:1] + others[:1], shifts)]
    chains += [(Layer(*call), layer) for call, layer in product(powers[1:], inner)]
    return [Shell(chain) for chain in chains]
