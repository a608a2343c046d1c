"""Project terms on the windows: a row for each window and component, a column for each term."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate_monomial
from pidsl.model.polynomial import Atom, Monomial, Polynomial
from pidsl.model.quantity import Role
from pidsl.numerics.system import System
from pidsl.weak.bias import covariance, noisy_fields, unbiased
from pidsl.weak.by_parts import Orders, integrator, is_homogeneous, varies
from pidsl.weak.grid.blocks import Recipe, integrate
from pidsl.weak.grid.lattice import WindowLattice
from pidsl.weak.grid.layout import LEAST_WINDOWS, Layout

OVERLAP = 1.3  # neighbouring windows along an axis are worth this much less than independent ones
Piece = tuple[int, Orders, Monomial, Monomial, float]  # column, moved, varying, constant, number


def project(
    model: Model,
    layouts: Sequence[Layout],
    columns: Sequence[Sequence[Polynomial]],
    identities: Sequence[Polynomial] = (),
) -> list[System]:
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
    found = [_system(model, layout, pieces, len(columns[0]), len(columns)) for layout in layouts]
    if sum(len(system.progress) for system in found) < LEAST_WINDOWS or not all(
        len(system.progress) for system in found
    ):
        worst, layout = min(zip(found, layouts), key=lambda pair: len(pair[0].progress))
        size = " x ".join(str(2 * windows.half + 1) for windows in layout.windows)
        cause = f"{worst.label} has room for {len(worst.progress)} windows of {size} samples"
        raise PidslError(f"{cause} with no gap, and at least {LEAST_WINDOWS} are needed")
    return found


def constants_of(model: Model, layout: Layout) -> dict[str, float]:
    """An unknown is 1 until it is fitted."""
    unknowns = dict.fromkeys((q.name for q in model.having(Role.UNKNOWN)), 1.0)
    return {**unknowns, **model.constants, **layout.run.params}


def _system(model: Model, layout: Layout, pieces: list[Piece], parts: int, terms: int) -> System:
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
    values = np.ascontiguousarray(values)
    overlapping = sum(len(w) > 1 and np.diff(w.starts).min() < w.half for w in layout.windows)
    return System(
        label=layout.run.label,
        values=values[0],
        noise=values[1],
        independent=parts * int(kept.sum()) / OVERLAP ** int(overlapping),
        neighbours=WindowLattice(kept),
        progress=np.nonzero(kept)[layout.across] / kept.shape[layout.across],
        dropped=int((~kept).sum()),
    )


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
