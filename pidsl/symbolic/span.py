"""Write a span of exponents in the groups that an engineer would choose."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pidsl.model.dimension import Dimension, Exact
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.symbolic.group import Exponents, Group, declared_names, numbered, unused
from pidsl.symbolic.kinds import Cast
from pidsl.symbolic.naming import customary
from pidsl.symbolic.nullspace import (
    Canceller,
    Echelon,
    Vector,
    complexity,
    divided,
    plus,
    relations,
    whole,
)

# What must cancel for a product to lie in a span, for each quantity in the order of preference.
# For the span of all dimensionless products, these are the dimensions.
Columns = Mapping[str, Vector]
SEARCH = 100_000  # the effort of each search for a sparse group, times the quantities squared
COMPARED = (Dimension.of(m=1), Dimension.of(kg=1, m=-3))
SMALL = 6  # the largest whole exponent that reads better than a fraction


def basis_of_span(
    model: Model, vectors: Sequence[Exponents], keep: Sequence[Exponents] = (), first: int = 1
) -> list[Group]:
    """A basis of the span of `vectors` and `keep`: those kept, named numbers, then the sparsest."""
    cast = Cast(model)
    columns = _columns(cast, [*vectors, *keep])
    return numbered(model, choose_basis(cast, columns, keep, offered=vectors), first)


def output_group(model: Model, target: str, base: Exponents, free: Sequence[Exponents]) -> Group:
    """`base`, which holds the target once, times the powers of `free` that make it customary."""
    if base.get(target) != 1:
        raise PidslError(f"the dimensionless output must hold {target} to the power 1")
    cast = Cast(model)
    # Products of `free` that hold the target would change its power: its pivot row is left out.
    rows = Echelon(free, lambda name: (name != target, name)).rows
    columns = _columns(cast, [base, *(row for pivot, row in rows.items() if pivot != target)])
    others = {name: column for name, column in columns.items() if name != target}
    group = measure(cast, canceller(others), target, columns[target])
    return group if group.name else replace(group, name=unused("Pi_0", declared_names(model)))


def _columns(cast: Cast, vectors: Sequence[Exponents]) -> Columns:
    span = Echelon(vectors)
    names = {name for vector in vectors for name, power in vector.items() if power}
    return {name: span.reduce({name: 1}) for name in sorted(names, key=cast.preference)}


def cancels(columns: Columns, powers: Exponents) -> bool:
    total: Vector = {}
    for name, power in powers.items():
        total = plus(total, columns[name], power)
    return not total


def ordered(cast: Cast, powers: Exponents, lead: str = "") -> Group:
    """A group without a name, its factors in the order in which they are usually written."""
    names = sorted(powers, key=lambda name: (name != lead, cast.preference(name)))
    return Group("", tuple((name, powers[name]) for name in names if powers[name]))


def recognised(cast: Cast, powers: Exponents, lead: str = "") -> Group:
    """The group with exactly these exponents, under its name if it has one."""
    powers = plus({}, powers)
    same = customary(cast, powers, lambda other: other == powers)
    return same[0] if same else ordered(cast, powers, lead)


def measure(cast: Cast, others: Canceller, target: str, column: Vector) -> Group:
    """The customary or else the simplest group that holds the target to the power 1."""
    columns = {**others.columns, target: column}
    plain = {target: 1} | (others.simplest(column) or {})
    # A length or a speed is plotted as a ratio where it can be, not as a Reynolds number.
    if len(plain) > 2 or cast.is_load(target):
        fits = lambda powers: powers.get(target) == 1 and cancels(columns, powers)
        if known := customary(cast, columns, fits, marked=False):
            return known[0]
    return recognised(cast, plain, target)


def canceller(columns: Columns, more: int = 1) -> Canceller:
    """Its effort is shared among these quantities and so many more."""
    return Canceller(columns, SEARCH // (len(columns) + more) ** 2)


def choose_basis(
    cast: Cast,
    columns: Columns,
    keep: Iterable[Exponents] = (),
    offered: Iterable[Exponents] = (),
    handicap: float = 0,
) -> list[Group]:
    """Of the kept groups, the named ones and the simplest others, each that is independent.

    `offered` adds candidates. A group that is not made of the repeating quantities must be
    simpler than one that is by the `handicap`, unless it is a plain ratio.
    """
    places = {name: place for place, name in enumerate(columns)}
    position = lambda powers: sorted((places[name] for name in powers), reverse=True)
    textbook, span = relations(columns), Echelon(order=lambda name: -places[name])
    groups = [recognised(cast, powers) for powers in keep if span.add(powers)]
    plain = []
    for group in customary(cast, columns, lambda powers: cancels(columns, powers)):
        if span.add(dict(group.powers)):
            groups.append(group)
            # With both H and D in use, H/D is better than a number that is H/D in disguise.
            plain += [ratio for ratio in _ratios(cast, columns, groups) if span.add(ratio)]
    if len(span) < len(textbook):
        others = [*(plus({}, powers) for powers in offered), *_sparsest(columns, textbook)]
        candidates: list[tuple[float, Exponents]] = [(0, powers) for powers in textbook.values()]
        candidates += [(handicap * (len(powers) > 2), powers) for powers in others if powers]
        candidates.sort(key=lambda c: (c[0] + complexity(whole(c[1])), position(c[1])))
        plain += [powers for _, powers in candidates if span.add(powers)]
    return groups + [pleasant(cast, powers) for powers in sorted(plain, key=position)]


def _ratios(cast: Cast, columns: Columns, groups: list[Group]) -> Iterator[Exponents]:
    """Each length and each density of these groups over the first of its like."""
    used = {name for g in groups for name, _ in g.powers if cast.dimension(name) in COMPARED}
    firsts: dict[Any, str] = {}
    for name in filter(used.__contains__, columns):
        if (first := firsts.setdefault(frozenset(columns[name].items()), name)) != name:
            yield {name: 1, first: -1}


def _sparsest(columns: Columns, textbook: Mapping[str, Exponents]) -> Iterator[Exponents]:
    search = canceller(columns).search
    for name, powers in textbook.items():
        if len(powers) > 2 and (rest := search(columns[name], len(powers) - 1, name)):
            yield {name: 1} | rest


def pleasant(cast: Cast, powers: Exponents) -> Group:
    """A group in the power in which it reads best.

    Its subject, the quantity that the others measure, stands above the line unless it is a
    property such as a viscosity. It keeps the power 1 if it is a coordinate or if few square
    roots allow that. Otherwise exponents are small whole numbers, or else short decimals.
    """
    names = sorted(powers, key=cast.preference, reverse=True)
    subject = names[0]
    sign = -1 if cast.below(subject) and not all(map(cast.below, names)) else 1
    linear = divided(powers, sign * powers[subject])
    roots = [power.denominator for power in linear.values() if power.denominator > 1]
    if set(roots) <= {2} and (cast.varies(subject) or 2 * len(roots) < len(names)):
        return ordered(cast, linear, subject)
    if all(-SMALL <= power <= SMALL for power in whole(linear).values()):
        return ordered(cast, whole(linear), subject)
    sizes: list[Exact] = list(dict.fromkeys(max(linear[name], -linear[name]) for name in names))
    return ordered(cast, min((divided(linear, size) for size in sizes), key=_untidy), subject)


def _untidy(powers: Exponents) -> tuple[int, int]:
    """How many exponents are no short decimals or thirds, and how many are not whole."""
    denominators = [power.denominator for power in powers.values()]
    return sum(30_000 % d > 0 for d in denominators), sum(d > 1 for d in denominators)
