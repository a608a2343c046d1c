"""Write a law in the groups, and for the output, in which it reads best."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from pidsl.collapse import frame
from pidsl.collapse.exponents.customary import LARGEST_SIMPLE, output_forms
from pidsl.collapse.formula.grammar import Sum, rebased, walk
from pidsl.collapse.formula.length import formula_bits
from pidsl.collapse.formula.simplify import simplified
from pidsl.collapse.formula.variables import Spellings
from pidsl.collapse.reduction import Reduction
from pidsl.model.tasks import Output
from pidsl.symbolic.group import Group
from pidsl.symbolic.lattice import complexity
from pidsl.symbolic.nullspace import whole

DEFINITION = 6.0  # the bits that it costs a reader to look a group up


class Wording(NamedTuple):
    """A formula, with the groups and the output that it is in."""

    terms: Sum
    groups: Sequence[Group]
    output: Group

    @property
    def used(self) -> list[Group]:
        held = np.any([term.exponents for term in walk(self.terms)], axis=0)
        return [group for group, is_held in zip(self.groups, held) if is_held]


def plainest(reduction: Reduction, stated: Output, wording: Wording) -> Wording:
    """An input with no unit stays out of the output, and only named groups may become more."""
    positive = all((values > 0).all() for values in reduction.sample.inputs.values())
    if not (reduction.is_open and positive and wording.terms[0].coefficient):
        return wording
    options, outputs = [wording], _outputs(reduction, stated, wording)
    for groups, output in product(_bases(reduction, wording), outputs):
        change = change_of_basis(reduction, wording, Wording((), groups, output))
        terms = simplified(rebased(wording.terms, *change), [True] * len(groups))
        options.append(Wording(terms, groups, output))

    def rank(option: Wording) -> tuple[int, bool, float]:
        units = (reduction.model.owners[name].dimension for name, _ in option.output.powers[1:])
        more = len(option.used) > len(wording.used) and any(map(_is_generic, option.used))
        return sum(unit.dimensionless for unit in units), more, _bits(reduction, option)

    return min(options, key=rank)


def _basis(reduction: Reduction, groups: Sequence[Group]) -> np.ndarray:
    return reduction.space.vectors(dict(group.powers) for group in groups)


def _bases(reduction: Reduction, wording: Wording) -> list[Sequence[Group]]:
    """Its own, the customary one, and one led by the law's monomials, the inner ones first."""
    terms = sorted(walk(wording.terms), key=wording.terms.__contains__)
    vectors = np.array([term.exponents for term in terms]) @ _basis(reduction, wording.groups)
    held = [whole(reduction.space.powers(vector)) for vector in vectors if vector.round(9).any()]
    simple = [p for p in held if p and max(map(abs, p.values())) <= LARGEST_SIMPLE]
    return [wording.groups, *(frame.search_groups(reduction, first) for first in ([], simple))]


def _outputs(reduction: Reduction, stated: Output, wording: Wording) -> list[Group]:
    """Its own, the textbook's, and the one that takes in the law's first monomial."""
    if wording.output.title or wording.output.name in reduction.model.lets:
        return [wording.output]
    space, first = reduction.space, np.array(wording.terms[0].exponents)
    shifts = np.vstack([frame.spellings(reduction, wording.output, wording.groups).outputs, -first])
    scalings = _basis(reduction, [wording.output]) + shifts @ _basis(reduction, wording.groups)
    forms = (
        output_forms(reduction.model, stated, space.powers(vector), [], reduction.sample)[0]
        for vector in np.unique(scalings.round(9) + 0.0, axis=0)
        if not (2 * vector % 1).any()
    )
    return list(dict.fromkeys([wording.output, *forms]))


def change_of_basis(
    reduction: Reduction, old: Wording, new: Wording
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix from the old exponents to the new, and the new output over the old."""
    before, after = _basis(reduction, [old.output, new.output])
    inverse = np.linalg.pinv(_basis(reduction, new.groups))
    change = _basis(reduction, old.groups) @ inverse
    return change.round(12), ((after - before) @ inverse).round(12)


def _is_generic(group: Group) -> bool:
    return group.name.startswith("Pi_") and [power for _, power in group.powers] != [1]


def _bits(reduction: Reduction, wording: Wording) -> float:
    """Of the formula as it is written, of its divisions, and of defining what has no name."""
    defined = [group for group in (wording.output, *wording.used) if _is_generic(group)]
    divisions = sum(exponent < 0 for term in walk(wording.terms) for exponent in term.exponents)
    bits = formula_bits(wording.terms, Spellings.plain(len(wording.groups))) + divisions
    return bits + float((DEFINITION + 2 * complexity(_basis(reduction, defined))).sum())
