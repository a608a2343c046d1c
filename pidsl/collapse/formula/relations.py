"""Long polynomials and their ratios, which only data without noise can single out."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from pidsl.collapse.formula.fitting import Observations, evaluate
from pidsl.collapse.formula.grammar import BRACKET, Addend, Call, Sum, constant, walk
from pidsl.collapse.formula.seeds import power_law
from pidsl.collapse.formula.shells import Shell, shells
from pidsl.collapse.formula.stock import lattice
from pidsl.collapse.formula.variables import Groups, Spellings
from pidsl.collapse.sample import spaced
from pidsl.numerics.greedy import exact_combination

ROWS = 150
LONGEST = 16  # terms in a relation


class ExactRelations:
    """Exponents are counted in the plainest of the textbook's bases."""

    def __init__(self, data: Observations, spellings: Spellings) -> None:
        rows, plainest = spaced(len(data.output), ROWS), min(1, len(spellings.changes) - 1)
        self.groups, self.output = Groups(data.groups.values[:, rows]), data.output[rows]
        self.change, self.origin = spellings.changes[plainest], -spellings.outputs[plainest]
        self.back, self.one = np.linalg.inv(self.change), constant(1.0, len(self.groups))
        signed = (shell.signed(self.output) for shell in shells(spellings) if shell.is_open)
        insides = ((shell, shell.inside(self.output, self.groups)[0]) for shell in signed)
        self.insides = [(shell, inside) for shell, inside in insides if np.isfinite(inside).all()]

    def plain(self, count: int) -> Iterator[Sum]:
        """Small lattices come first: in a large one, multiples of a ratio compete with it."""
        size = len(self.groups)
        for shell, inside in self.insides[:count]:
            yield from self._solve(shell, inside, self._steps(min(7**size, 300)), self._steps(1))
        for above, below, most in [(25, 12, count), (80, 27, 5), (150, 60, 5)]:
            top, bottom = self._steps(min(above, 9**size)), self._steps(min(below, 5**size))
            for shell, inside in self.insides[:most]:
                yield from self._solve(shell, inside, top, bottom)

    def holding(self, call: Call, count: int) -> Iterator[Sum]:
        """The call takes part as one more group would, or else is a factor of the whole."""
        size, used = len(self.groups), np.any([t.exponents for t in walk(call.argument)], axis=0)
        above, below = self._steps(min(7**size, 30)), self._steps(min(3**size, 10))
        for shell, inside in self.insides[:count]:
            yield from self._solve(
                shell, inside, above, below, [(), (call,), (call, call)], [(), (call,)]
            )
        above = self._steps(4000)
        above = above[~above[:, used].round(9).any(axis=1) & (abs(above).max(axis=1) < 5)][:80]
        for (shell, inside), power in product(self.insides[:1], (1, 2)):
            yield from self._solve(shell, inside, above, above[:15], [(call,) * power])

    def _steps(self, count: int) -> np.ndarray:
        return np.asarray(lattice(len(self.groups), count, 1) @ self.back)

    def _solve(
        self,
        shell: Shell,
        inside: np.ndarray,
        above: np.ndarray,
        below: np.ndarray,
        over: Sequence[tuple[Call, ...]] = ((),),
        under: Sequence[tuple[Call, ...]] = ((),),
    ) -> Iterator[Sum]:
        """The inside as P/(1 + Q), if the linear equation P - Q * inside = inside holds exactly.

        A term of P is a monomial from `above` times calls from `over`, and one of Q likewise.
        """
        groups, one = self.groups, self.one
        trend = power_law(inside, np.ones(len(inside)), groups)
        origin = self.origin / shell.layers[0].power * shell.is_power
        centres = origin, origin + np.round((trend.exponents - origin) @ self.change) @ self.back
        above = np.unique(np.vstack([above + centre for centre in centres]).round(12), axis=0)
        top = [Addend(1.0, tuple(e), calls) for calls in over for e in above.tolist()]
        terms = top + [Addend(1.0, tuple(e), calls) for calls in under for e in below.tolist()][1:]
        values = {calls: evaluate((one.times(*calls),), groups) for calls in (*over, *under)}
        columns = groups.monomials(np.array([term.exponents for term in terms]))
        columns *= [values[term.calls] for term in terms]
        columns[len(top) :] *= -inside
        weights = 1 / (abs(inside) + abs(evaluate((trend,), groups)))
        solution = exact_combination(columns * weights, inside * weights)
        numerator = tuple(terms[i].scaled(c) for i, c in solution.items() if i < len(top))
        denominator = (one, *(terms[i].scaled(c) for i, c in solution.items() if i >= len(top)))
        if numerator and len(solution) <= LONGEST:
            ratio = one.times(Call(BRACKET, numerator), Call(BRACKET, denominator, -1.0))
            yield shell.around((ratio,))
