"""Long polynomials and their ratios, which only data without noise can single out."""

from collections.abc import Iterator

import numpy as np

from pidsl.collapse.formula.fitting import Observations, evaluate
from pidsl.collapse.formula.grammar import BRACKET, Call, Sum, Summand, constant
from pidsl.collapse.formula.seeds import power_law
from pidsl.collapse.formula.shells import Shell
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
        self.back = np.linalg.inv(self.change)

    def of(self, shell: Shell, above: int, below: int, call: Call | None = None) -> Iterator[Sum]:
        """The inside as P/(1 + Q), if the linear equation P - Q * inside = inside holds exactly.

        P and Q are drawn from so many monomials, and the call takes part as one more group would.
        """
        groups, one = self.groups, constant(1.0, len(self.groups))
        shell = shell.signed(self.output)
        inside = shell.inside(self.output, groups)[0]
        if not np.isfinite(inside).all():
            return
        trend = power_law(inside, np.ones(len(inside)), groups)
        origin = self.origin / shell.layers[0].power * shell.is_power
        centres = origin, origin + np.round((trend.exponents - origin) @ self.change) @ self.back
        steps = lattice(len(groups), above, 1) @ self.back
        near = np.unique(np.vstack([steps + centre for centre in centres]).round(12), axis=0)
        cofactors = [(), (call,), (call, call)] if call else [()]
        top = [Summand(1.0, tuple(e), c) for c in cofactors for e in near.tolist()]
        bottom = [Summand(1.0, tuple(e), c) for c in cofactors[:2] for e in steps[:below].tolist()][
            1:
        ]
        terms, values = top + bottom, {c: evaluate((one.times(*c),), groups) for c in cofactors}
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
