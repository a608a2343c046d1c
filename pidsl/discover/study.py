"""The data, as the search for one law sees it."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from pidsl.model.polynomial import Atom
from pidsl.numerics.system import System
from pidsl.symbolic.library.terms import Generator, Term

FLOOR = 0.03  # of its greatest value: a field that dips no further below zero does so by noise


class Study(Protocol):
    tolerated: ClassVar[float]  # the largest misfit of a law that explains these systems

    @property
    def params(self) -> Sequence[Mapping[str, float]]:
        """The values of the params, for each system."""

    def systems(self, generator: Generator, terms: Sequence[Term]) -> list[System]:
        """A column for each term, and then the generator's target. The rows are always the same."""

    def extent(self, atom: Atom) -> tuple[float, float]:
        """The range of a field, a derivative or a coordinate in the data."""


class SeriesStudy(Study, Protocol):
    def stride(self, atom: Atom) -> float:
        """How far a field typically moves from one sample to the next."""


def is_positive(study: Study, atom: Atom) -> bool:
    """Whether a field varies, and stays above zero but for its noise."""
    low, high = study.extent(atom)
    return -FLOOR * high < low < high * (1 - 1e-9)
