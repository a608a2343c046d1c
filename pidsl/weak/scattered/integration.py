"""The weak form of a cloud.

Each product is formed three times: of the fitted fields, and of those with their error added and
taken away. Half the difference is the twin, and the curvature is the bias that the noise makes.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from pidsl.model.polynomial import Atom
from pidsl.weak.recipe import (
    Constants,
    Recipe,
    Summand,
    integrals,
    lookup_of,
    moved_orders,
    recipe_of,
)
from pidsl.weak.rows import OVERLAP, Rows
from pidsl.weak.scattered import polynomials
from pidsl.weak.scattered.nearby import NearbyWindows
from pidsl.weak.scattered.tiles import SPAN, WINDOWS, lattice, unit_windows
from pidsl.weak.scattered.tiling import Tiling

BLOCK_POINTS = 2**15  # each is held three times
RESULTS = np.array([[2, -0.5, -0.5], [0, 0.5, -0.5]])  # the integral and its twin, from the three


class TileIntegrals:
    def __init__(self, tiling: Tiling) -> None:
        self.tiling, self.windows = tiling, unit_windows(tiling.axes)
        self.kept = _kept(tiling)
        self.rows = _rows(tiling, self.kept)

    def __call__(self, pieces: Sequence[Summand], columns: int, constants: Constants) -> np.ndarray:
        """The integrals (2, columns, rows). The second half are their twins."""
        recipe, frames = recipe_of(pieces, constants), self.tiling.frames
        total = np.zeros((2, columns, *self.kept.shape))
        for tiles, span in self._blocks():
            times = frames.support(0).touching(span) if frames else slice(0, 1)
            if times.stop > times.start:
                with np.errstate(all="ignore"):
                    sums = self._block(recipe, columns, constants, tiles, span, times)
                total[:, :, tiles, :, times] += np.tensordot(RESULTS, sums, (1, 1))
        return np.asarray(total[:, :, self.kept])

    def _blocks(self) -> Iterator[tuple[slice, slice]]:
        frames, tiles, _ = self.tiling.sound.shape
        sets = max(1, BLOCK_POINTS // len(self.windows.grid) ** self.tiling.axes)
        parts = lambda count, step: [slice(i, min(i + step, count)) for i in range(0, count, step)]
        return product(parts(tiles, max(1, sets // frames)), parts(frames, sets))

    def _block(
        self,
        recipe: Recipe,
        columns: int,
        constants: Constants,
        tiles: slice,
        span: slice,
        times: slice,
    ) -> np.ndarray:
        """(columns, variants, tiles, windows in a tile, windows in time)"""
        tiling, windows, axes = self.tiling, self.windows, self.tiling.axes
        orders, nodes = moved_orders(recipe, len(tiling.bounds)), slice(0, len(windows.grid))
        matrices = [
            {n: windows.band(n).dense(slice(None), nodes).T for n in o} for o in orders[:axes]
        ]
        if tiling.frames:
            matrices.append({n: tiling.frames.band(n).dense(times, span).T for n in orders[-1]})
        radii = tiling.radii[tiles]
        shape = (nodes.stop,) * axes + (span.stop - span.start, 3, len(radii))
        lookup = lookup_of(lambda atom: self._sampled(atom, tiles, span), constants)
        total = np.zeros((columns, *shape[-2:], WINDOWS**axes, times.stop - times.start))
        for held, amounts, moved, sums in integrals(
            recipe, lookup, shape, range(len(matrices)), matrices
        ):
            stretch = (radii ** moved[:axes]).prod(axis=1)[:, None, None]
            total[held] += np.multiply.outer(amounts, sums.reshape(total.shape[1:]) / stretch)
        return total

    def _sampled(self, atom: Atom, tiles: slice, span: slice) -> np.ndarray:
        """Arrays are by (*nodes, frames, variants, tiles)."""
        tiling = self.tiling
        if atom.orders:
            both = tiling.sampled(atom, self.windows.grid, span, tiles)
            fitted, error = both[..., 0, :], both[..., 1, :]
            return np.stack([fitted, fitted + error, fitted - error], axis=-2)
        if tiling.frames and atom.axis == tiling.axes:
            return tiling.frames.coordinates[span, None, None]
        line = self.windows.coordinates.reshape(-1, *[1] * (tiling.axes - atom.axis + 2))
        return np.asarray(tiling.middles[tiles, atom.axis] + line * tiling.radii[tiles, atom.axis])


def _kept(tiling: Tiling) -> np.ndarray:
    """(tiles, windows in a tile, windows in time): those that are sound in each of their frames."""
    if not (frames := tiling.frames):
        return tiling.sound.transpose(1, 2, 0)
    support = frames.support(frames.reach * tiling.differenced)
    faults = np.insert(np.cumsum(~tiling.sound, axis=0), 0, 0, axis=0)
    first, last = (np.clip(support.columns[:, i] - i, 0, len(tiling.sound)) for i in (0, -1))
    return np.asarray((faults[first] == faults[last]).transpose(1, 2, 0) & frames.whole)


def _rows(tiling: Tiling, kept: np.ndarray) -> Rows:
    axes, frames = tiling.axes, tiling.frames
    local = lattice(unit_windows(axes).centres, axes)
    places = (tiling.middles[:, None] + local * tiling.radii[:, None]).reshape(-1, axes)
    by_place = kept.reshape(len(places), -1)
    place, time = np.nonzero(by_place)
    centres = np.column_stack([places[place], frames.centres[time]]) if frames else places[place]
    # A tile's windows are worth no more than the share of its polynomials that falls to each.
    sizes = np.array([polynomials.size(axes, degree) for degree in tiling.degrees])
    worth = np.minimum(OVERLAP**-axes, sizes / (2 * SPAN) ** axes)
    along = -1 if frames and len(frames) > 4 else axes - 1
    stations = np.unique(centres[:, along], return_inverse=True)[1]
    used = by_place.any(axis=1)
    return Rows(
        label=tiling.run.label,
        centres=centres,
        independent=float(worth @ kept.sum(axis=(1, 2)))
        / OVERLAP ** bool(frames and frames.overlap),
        neighbours=NearbyWindows((places[used] / tiling.widths[:axes]).round(6), by_place[used]),
        progress=stations / (stations.max(initial=0) + 1),
        dropped=int(by_place[tiling.sound.any(axis=0).ravel()].size - len(centres)),
    )
