"""The dimensionless groups that have one value throughout a set of experiments.

`logs` holds the logarithms of the quantities, as (experiments, quantities).
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.model import Model
from pidsl.model.tasks import Powers
from pidsl.symbolic.basis import basis_of_span
from pidsl.symbolic.group import Group
from pidsl.symbolic.lattice import Lattice, complexity
from pidsl.symbolic.nullspace import Echelon, null_space

STEADY = 5e-4  # a group that varies this little beside its factors is constant but for rounding
WHOLE = Powers(Fraction(-4), Fraction(4), Fraction(1))
CANDIDATES = 20_000


def least_variation(logs: np.ndarray) -> float:
    """The standard deviation below which the logarithm of a product counts as constant."""
    return max(1e-9, STEADY * logs.std(axis=0).max(initial=0))


def is_steady(vectors: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """For each row of exponents, whether its product never varied."""
    root = np.linalg.qr(logs - logs.mean(axis=0), mode="r") / np.sqrt(len(logs))
    variations = np.linalg.norm(vectors @ root.T, axis=-1)
    return variations <= least_variation(logs) * np.linalg.norm(vectors, axis=-1)


def simple_groups(dimensions: Sequence[Dimension]) -> np.ndarray:
    """Dimensionless products with small whole powers, one for each line, simplest first."""
    null = np.array(null_space(dimensions), dtype=float)
    if not null.size:
        return np.zeros((0, len(dimensions)))
    rows = np.vstack([Lattice(dimensions, WHOLE, CANDIDATES).products(DIMENSIONLESS), null, -null])
    leading = rows[np.arange(len(rows)), (rows != 0).argmax(axis=1)]
    primitive = np.gcd.reduce(rows.astype(int), axis=1) == 1
    return by_simplicity(rows[(leading > 0) & primitive])


def by_simplicity(rows: np.ndarray) -> np.ndarray:
    """The distinct rows of exponents, simplest first."""
    rows = rows[np.lexsort((*rows.T, complexity(rows)))]
    return rows[np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)][: len(rows)]]


def steady_basis(candidates: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """The earliest independent rows of whole exponents whose products never varied."""
    rows, span = candidates[is_steady(candidates, logs)], Echelon()
    rank, chosen = np.linalg.matrix_rank(rows) if rows.size else 0, list[int]()
    for i, row in enumerate(rows):
        if len(chosen) == rank:
            break
        if span.add({column: int(power) for column, power in enumerate(row) if power}):
            chosen.append(i)
    return rows[chosen]


def steady_groups(model: Model, names: Sequence[str], logs: np.ndarray) -> list[Group]:
    rows = steady_basis(simple_groups([model.owners[name].dimension for name in names]), logs)
    vectors = [{name: int(power) for name, power in zip(names, row) if power} for row in rows]
    return basis_of_span(model, vectors) if vectors else []
