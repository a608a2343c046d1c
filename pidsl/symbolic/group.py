"""A dimensionless group."""

from collections.abc import Mapping
from dataclasses import dataclass

from pidsl.model.dimension import Exact, spell_powers

Exponents = Mapping[str, Exact]  # of a product of powers, by the names of its quantities


@dataclass(frozen=True)
class Group:
    name: str  # Re, or Pi_1
    powers: tuple[tuple[str, Exact], ...]  # in the order in which they are written
    title: str | None = None  # "Reynolds number", if it has a name

    def __str__(self) -> str:
        return spell_powers(self.powers)
