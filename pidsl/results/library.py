"""A library of candidate terms, as the user sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from pidsl.model.errors import PidslError
from pidsl.model.expression import Node, call, name, product
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.symbols import to_sympy
from pidsl.model.tasks import Discover, Expression
from pidsl.symbolic.group import declared_names
from pidsl.symbolic.library.carriers import carrier_node, fresh_names
from pidsl.symbolic.library.census import census
from pidsl.symbolic.library.functions import function_terms
from pidsl.symbolic.library.terms import Generator, Term


@dataclass(frozen=True, eq=False)
class LibraryRecord:
    """Each term is shown with its simplest carrier, or with a constant of its own."""

    generator: Generator
    terms: tuple[Term, ...]

    @property
    def model(self) -> Model:
        return self.generator.model

    @property
    def task(self) -> Discover:
        return self.generator.task

    @property
    def target(self) -> Expression:
        return self.task.target

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def carriers(self) -> tuple[Node, ...]:
        fresh = fresh_names(declared_names(self.model))
        return tuple(
            carrier_node(self.model, t.carriers.powers(0)) if len(t.carriers) else name(next(fresh))
            for t in self.terms
        )

    @property
    def forms(self) -> list[Node]:
        """The candidates in vector form."""
        return [product([carrier, t.form]) for carrier, t in zip(self.carriers, self.terms)]

    @cached_property
    def hidden_forms(self) -> list[Node]:
        """The candidates with an unknown function, and the gradients of unmeasured fields."""
        model, generator = self.model, self.generator
        terms = [t for q in model.having(Role.FUNCTION) for t in function_terms(generator, q)]
        parts = [(term.carriers.powers(0), term.form) for term in terms]
        parts += [(powers, call("grad", name(key))) for key, powers in generator.potentials.items()]
        return [product([carrier_node(model, powers), form]) for powers, form in parts]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The candidates for one component that remain after each principle."""
        return census(self.generator, self.terms)

    def polynomials(self, index: int) -> Iterator[Polynomial]:
        if not 0 <= index < len(self.target.components):
            raise PidslError(f"{self.target} has {len(self.target.components)} component(s)")
        for term, carrier in zip(self.terms, self.carriers):
            own = Polynomial.of(Atom(name=carrier.value)) if not len(term.carriers) else None
            if term.components[index]:
                yield term.components[index] * (own or self.generator.expand(carrier).item())

    def component(self, index: int = 0) -> list[sp.Expr]:
        """The candidates for one component's equation; a tensor's are counted row by row."""
        return [to_sympy(candidate, self.model.axes) for candidate in self.polynomials(index)]
