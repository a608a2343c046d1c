"""The dimensionless groups that have one value throughout a set of experiments."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pidsl.model.dimension import DIMENSIONLESS
from pidsl.model.model import Model
from pidsl.model.tasks import Powers
from pidsl.symbolic.basis import basis_of_span
from pidsl.symbolic.group import Group
from pidsl.symbolic.lattice import Lattice, complexity
from pidsl.symbolic.nullspace import Echelon

STEADY = 5e-4  # a group that varies this little beside its factors is constant but for rounding


def steady_groups(model: Model, names: Sequence[str], logs: np.ndarray) -> list[Group]:
    """`logs` is (experiments, names)."""
    dimensions = [model.owners[name].dimension for name in names]
    rows = Lattice(dimensions, Powers(Fraction(-4), Fraction(4), Fraction(1)), 5000).products(
        DIMENSIONLESS
    )
    covariance = np.cov(logs.T, bias=True).reshape(len(names), len(names))
    least = max(1e-18, STEADY**2 * np.diag(covariance).max(initial=0))
    rows = rows[((rows @ covariance) * rows).sum(axis=1) <= least * (rows**2).sum(axis=1)]
    span, vectors = Echelon(), []
    for row in rows[np.argsort(complexity(rows), kind="stable")][:200]:
        vector = {name: int(power) for name, power in zip(names, row) if power}
        vectors += [vector] if span.add(vector) else []
    return basis_of_span(model, vectors) if vectors else []
