"""A dimensionless group."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, count

from pidsl.model.dimension import Exact, spell_powers
from pidsl.model.model import Model

Exponents = Mapping[str, Exact]  # of a product of powers, by the names of its quantities


@dataclass(frozen=True)
class Group:
    name: str  # Re, or Pi_1
    powers: tuple[tuple[str, Exact], ...]  # in the order in which they are written
    title: str | None = None  # "Reynolds number", if it has a name

    def __str__(self) -> str:
        return spell_powers(self.powers)


def declared_names(model: Model) -> set[str]:
    return {*model.quantities, *model.owners, *model.lets}


def unused(name: str, taken: Collection[str]) -> str:
    """The name itself if it is free, else the first free one of name_1, name_2 and so on."""
    return next(n for n in chain([name], (f"{name}_{i}" for i in count(1))) if n not in taken)


def numbered(model: Model, groups: Iterable[Group], first: int = 1) -> list[Group]:
    """Call the groups that have no name of their own Pi_1, Pi_2 and so on, but no declared name."""
    taken = declared_names(model)
    generic = (name for i in count(first) if (name := f"Pi_{i}") not in taken)
    named: dict[str, Group] = {}
    for group in groups:
        if not group.name or group.name in named:
            group = Group(next(generic), group.powers)
        named[group.name] = group
    return list(named.values())
