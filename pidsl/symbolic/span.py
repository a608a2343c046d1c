"""Write a span of exponents in the groups that an engineer would choose."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.symbolic.group import Exponents, Group, declared_names, numbered, unused
from pidsl.symbolic.kinds import Cast
from pidsl.symbolic.naming import customary
from pidsl.symbolic.nullspace import (
    Echelon,
    Vector,
    complexity,
    divided,
    plus,
    relations,
    simplest,
    whole,
)

# What must cancel for a product to lie in a span, for each quantity in the order of preference.
# For the span of all dimensionless products, these are the dimensions.
Columns = Mapping[str, Vector]
SEARCH = 100_000  # the effort of each search for a sparse group, times the quantities squared


def basis_of_span(
    model: Model, vectors: Sequence[Exponents], keep: Sequence[Exponents] = (), first: int = 1
) -> list[Group]:
    """A basis of the span of `vectors` and `keep`: those kept, named numbers, then the sparsest."""
    cast = Cast(model)
    columns = _columns(cast, [*vectors, *keep])
    return numbered(model, choose_basis(cast, columns, keep), first)


def output_group(model: Model, target: str, base: Exponents, free: Sequence[Exponents]) -> Group:
    """`base`, which holds the target once, times the powers of `free` that make it customary."""
    if base.get(target) != 1:
        raise PidslError(f"the dimensionless output must hold {target} to the power 1")
    cast = Cast(model)
    # Products of `free` that hold the target would change its power: its pivot row is left out.
    rows = Echelon(free, lambda name: (name != target, name)).rows
    columns = _columns(cast, [base, *(row for pivot, row in rows.items() if pivot != target)])
    group = measure(cast, columns, target)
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


def measure(cast: Cast, columns: Columns, target: str) -> Group:
    """The customary or else the simplest group that holds the target to the power 1."""
    fits = lambda powers: powers.get(target) == 1 and cancels(columns, powers)
    others = {name: column for name, column in columns.items() if name != target}
    plain = {target: 1} | (simplest(others, columns[target], _effort(columns)) or {})
    # A ratio such as u/U is plainer than any number, unless it is one itself.
    if len(plain) > 2 and (known := customary(cast, columns, fits)):
        return known[0]
    return recognised(cast, plain, target)


def _effort(columns: Columns) -> int:
    return SEARCH // len(columns) ** 2


def choose_basis(
    cast: Cast, columns: Columns, keep: Iterable[Exponents] = (), repeat: bool = False
) -> list[Group]:
    """Take each candidate that is independent of those before it.

    With `repeat`, a group of the repeating quantities yields only to one that is much sparser.
    """
    textbook, span = relations(columns), Echelon()
    groups = [recognised(cast, powers) for powers in keep if span.add(powers)]
    known = customary(cast, columns, lambda powers: cancels(columns, powers))
    groups += [group for group in known if span.add(dict(group.powers))]
    if len(span) == len(textbook):
        return groups
    places = {name: place for place, name in enumerate(columns)}
    candidates = []
    for name, powers in textbook.items():
        candidates.append((0.0, pleasant(cast, powers)))
        if len(powers) > 2:
            others = {other: column for other, column in columns.items() if other != name}
            sparsest = {name: 1} | (simplest(others, columns[name], _effort(columns)) or {})
            candidates.append((1.5 * (repeat and len(sparsest) > 2), pleasant(cast, sparsest)))
    position = lambda powers: sorted((places[name] for name in powers), reverse=True)
    candidates.sort(key=lambda pair: (pair[0] + complexity(whole(pair[1])), position(pair[1])))
    chosen = sorted((powers for _, powers in candidates if span.add(powers)), key=position)
    return groups + [
        ordered(cast, powers, max(powers, key=places.__getitem__)) for powers in chosen
    ]


def pleasant(cast: Cast, powers: Exponents) -> Exponents:
    """The power of a group in which it reads best.

    Its subject, the quantity that the others measure, stands above the line unless it is a
    property such as a viscosity. A coordinate keeps the power 1 where square roots allow that.
    """
    subject = max(powers, key=cast.preference)
    sign = -1 if cast.below(subject) and len(powers) > 2 else 1
    linear = divided(powers, sign * powers[subject])
    if cast.varies(subject) and all(power.denominator <= 2 for power in linear.values()):
        return linear
    units = (divided(linear, abs(linear[name])) for name in sorted(linear, key=cast.preference))
    return min([whole(linear), linear, *units], key=complexity)
