"""The weak form of a run on a grid."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from math import prod

import numpy as np

from pidsl.model.polynomial import Monomial
from pidsl.weak.bias import covariance, noisy_fields, unbiased
from pidsl.weak.grid.blocks import integrate
from pidsl.weak.grid.lattice import WindowLattice
from pidsl.weak.grid.layout import GridLayout
from pidsl.weak.recipe import Constants, Summand, recipe_of
from pidsl.weak.rows import OVERLAP, Rows


class GridIntegrals:
    """The first call finds the gaps, and so fixes the rows."""

    rows: Rows

    def __init__(self, layout: GridLayout) -> None:
        self.layout, self.kept = layout, np.zeros(0, dtype=bool)

    def __call__(self, pieces: Sequence[Summand], columns: int, constants: Constants) -> np.ndarray:
        """The integrals (2, columns, rows). The second half are their twins."""
        while True:
            layout, first = self.layout, not self.kept.size
            recipe = recipe_of(pieces, constants, _unbiased(layout))
            sums = integrate(layout, recipe, columns, constants, find_gaps=first)
            if not first or self._settle(sums.gaps == 0):
                return np.asarray(sums.values[:, :, self.kept])

    def _settle(self, kept: np.ndarray) -> bool:
        """Take these windows as the rows or, if they are too few, make the windows smaller."""
        layout = self.layout
        for axis, windows in enumerate(layout.windows):
            kept &= windows.whole.reshape([-1 if a == axis else 1 for a in range(kept.ndim)])
        if kept.mean() <= 0.25 and kept.sum() <= 500:
            self.layout = layout.narrowed()
            if self.layout.shape != layout.shape:
                return False
        places = np.nonzero(kept)
        self.layout, self.kept = layout, kept
        self.rows = Rows(
            label=layout.run.label,
            centres=np.column_stack([w.centres[i] for w, i in zip(layout.windows, places)]),
            independent=len(places[0]) / OVERLAP ** sum(w.overlap for w in layout.windows),
            neighbours=WindowLattice(kept),
            progress=places[layout.along] / kept.shape[layout.along],
            dropped=int((~kept).sum()),
        )
        return True


def _unbiased(layout: GridLayout) -> Callable[[Monomial], list[tuple[Monomial, float]]]:
    noisy = frozenset() if layout.pointwise else noisy_fields(layout)
    between = cache(partial(covariance, layout))
    share = lambda pairs: prod(map(between, pairs[::2], pairs[1::2]))
    return cache(lambda product: [(m, c * share(p)) for m, p, c in unbiased(product, noisy)])
