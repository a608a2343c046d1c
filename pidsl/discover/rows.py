"""The linear system: one row for each window and component, one column for each term."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pidsl.discover.bias import covariance, noisy_fields, unbiased
from pidsl.discover.blocks import Recipe, integrate
from pidsl.discover.layout import LEAST_WINDOWS, Layout
from pidsl.discover.parts import Orders, integrator, is_homogeneous, varies
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate_monomial
from pidsl.model.polynomial import Atom, Monomial, Polynomial
from pidsl.model.quantity import Role

OVERLAP = 1.3  # neighbouring windows along an axis are worth this much less than independent ones
Piece = tuple[int, Orders, Monomial, Monomial, float]  # column, moved, varying, constant, number


@dataclass(frozen=True, eq=False)
class Rows:
    """Of one run. `values` and `noise` are (components, windows, columns)."""

    layout: Layout
    values: np.ndarray
    noise: np.ndarray  # a second, independent sample of the noise in `values`
    kept: np.ndarray  # which windows of the layout's lattice these are

    @property
    def independent(self) -> float:
        overlapping = sum(
            len(w) > 1 and np.diff(w.starts).min() < w.half for w in self.layout.windows
        )
        return self.values.shape[0] * self.values.shape[1] / OVERLAP ** int(overlapping)

    def combined(self, mixture: np.ndarray) -> "Rows":
        return replace(self, values=self.values @ mixture, noise=self.noise @ mixture)

    def taking(self, columns: Sequence[int]) -> "Rows":
        return replace(self, values=self.values[..., columns], noise=self.noise[..., columns])

    def nearby_sum(self, values: np.ndarray, radius: int) -> np.ndarray:
        """For values by (components, windows, ...), the sum about each place on the lattice.

        The result is by (components, *lattice, ...), with zeros for the windows that were dropped.
        """
        lattice = np.zeros((len(values), *self.kept.shape, *values.shape[2:]))
        lattice[:, self.kept] = values
        for axis, size in enumerate(self.kept.shape, 1):
            sums = np.cumsum(np.insert(lattice, 0, 0, axis=axis), axis=axis)
            ends = (np.clip(np.arange(size) + shift, 0, size) for shift in (radius + 1, -radius))
            lattice = np.subtract(*(sums.take(end, axis=axis) for end in ends))
        return lattice


def project(
    model: Model,
    layouts: Sequence[Layout],
    columns: Sequence[Sequence[Polynomial]],
    identities: Sequence[Polynomial] = (),
) -> list[Rows]:
    """`columns` holds the components of each term."""
    by_parts = integrator(len(model.axes), tuple(filter(is_homogeneous, identities)))
    flat = [part for column in zip(*columns) for part in column]
    pointwise = layouts[0].pointwise
    pieces = [
        (
            column,
            orders,
            tuple(f for f in m if varies(f[0])),
            tuple(f for f in m if not varies(f[0])),
            float(c),
        )
        for column, part in enumerate(flat)
        for orders, inner in ({by_parts.unmoved: part} if pointwise else by_parts(part)).items()
        for m, c in inner.terms.items()
    ]
    found = [_rows(model, layout, pieces, len(columns[0]), len(columns)) for layout in layouts]
    usable = sum(rows.values.shape[1] for rows in found)
    if usable < LEAST_WINDOWS or not all(rows.kept.any() for rows in found):
        worst = min(found, key=lambda rows: rows.kept.sum())
        size = " x ".join(str(2 * windows.half + 1) for windows in worst.layout.windows)
        cause = (
            f"{worst.layout.run.label} has room for {worst.kept.sum()} windows of {size} samples"
        )
        raise PidslError(f"{cause} with no gap, and at least {LEAST_WINDOWS} are needed")
    return found


def constants_of(model: Model, layout: Layout) -> dict[str, float]:
    """An unknown is 1 until it is fitted."""
    unknowns = dict.fromkeys((q.name for q in model.having(Role.UNKNOWN)), 1.0)
    return {**unknowns, **model.constants, **layout.run.params}


def _rows(model: Model, layout: Layout, pieces: list[Piece], parts: int, terms: int) -> Rows:
    constants = constants_of(model, layout)
    while True:
        sums = integrate(layout, _recipe(layout, pieces, constants), parts * terms, constants)
        kept = sums.gaps == 0
        for axis, windows in enumerate(layout.windows):
            kept &= windows.whole.reshape([-1 if a == axis else 1 for a in range(kept.ndim)])
        narrower = layout.narrowed()
        if kept.mean() > 0.25 or kept.sum() > 500 or narrower.shape == layout.shape:
            break
        layout = narrower
    values = sums.values[:, :, kept].reshape(2, parts, terms, -1).transpose(0, 1, 3, 2)
    return Rows(layout, *np.ascontiguousarray(values), kept)  # type: ignore[call-arg]


def _recipe(layout: Layout, pieces: list[Piece], constants: Mapping[str, float]) -> Recipe:
    noisy = frozenset() if layout.pointwise else noisy_fields(layout)
    between = cache(lambda a, b: covariance(layout, a, b))
    lookup = lambda atom: constants[atom.name]
    amounts: dict[Monomial, dict[Orders, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for column, orders, varying, constant, number in pieces:
        number *= evaluate_monomial(constant, lookup)
        for factors, pairs, share in unbiased(varying, noisy):
            for a, b in zip(pairs[::2], pairs[1::2]):
                share *= between(a, b)
            uses = amounts[factors][orders]
            uses[column] = uses.get(column, 0) + number * share
    return {
        factors: {orders: (list(uses), list(uses.values())) for orders, uses in moved.items()}
        for factors, moved in sorted(amounts.items())
    }


def natural_size(model: Model, layout: Layout, parts: Sequence[Polynomial]) -> float:
    """What a sum would be if each field changed by its whole size within a window."""
    constants = constants_of(model, layout)
    widths = [np.ptp(w.grid) / len(w.grid) * max(1, w.half) or 1.0 for w in layout.windows]

    def size(atom: Atom) -> float:
        if not atom.orders:
            return abs(constants[atom.name]) if atom.axis < 0 else widths[atom.axis]
        survey = layout.surveys[atom.name]
        return (abs(survey.mean) + survey.deviation) / np.prod(np.power(widths, atom.orders))

    plain = (tuple(f for f in m if not f[0].function) for part in parts for m in part.terms)
    with np.errstate(all="ignore"):
        return float(np.nan_to_num([evaluate_monomial(m, size) for m in plain], posinf=0).max())
