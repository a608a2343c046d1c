"""Cover the points with tiles that are just small enough for a polynomial to follow the fields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import gamma
from typing import Any

import numpy as np

from pidsl.weak.grid.windows import Windows
from pidsl.weak.scattered import polynomials
from pidsl.weak.scattered.points import Frames

WINDOWS = 4  # along each axis of a tile, a quarter of their width apart
SPAN = 2 + (WINDOWS - 1) / 2  # a tile's width, in half-widths of its windows
DEGREES = {1: 16, 2: 16, 3: 10, 4: 8}  # by the number of axes; the cost is the square of the size
LEAST_DEGREE = 6
DEEPEST = 20  # halvings along one axis
PILOT_POINTS = 4096
LOOSE = 4.0  # a leverage: the fit has so many times the variance of one measurement
RESOLVED = 1e-5  # of a field's deviation: no law is tested more finely
UNRESOLVED = 0.03  # a tile that misses more of a field than this is left out


@cache
def unit_windows(axes: int) -> Windows:
    """Those of a tile, along each of its axes. A polynomial is sampled on their grid."""
    stride = 3 if axes < 3 else 2
    grid = np.linspace(-1, 1, (WINDOWS + 3) * stride + 1)
    return Windows(grid, stride * np.arange(WINDOWS), 2 * stride, 0)


def lattice(line: np.ndarray, axes: int) -> np.ndarray:
    return np.stack(np.meshgrid(*[line] * axes, indexing="ij"), axis=-1).reshape(-1, axes)


@cache
def centre_basis(axes: int, degree: int) -> np.ndarray:
    return polynomials.basis(lattice(unit_windows(axes).centres, axes), degree)


@cache
def probe_basis(axes: int, degree: int, step: int) -> np.ndarray:
    """At every so many inner nodes of a tile."""
    return polynomials.basis(lattice(unit_windows(axes).grid[step:-1:step], axes), degree)


def window_means(values: np.ndarray, axes: int, step: int, order: int = 0) -> np.ndarray:
    """Of values (probes, ...), as a derivative of each window weighs them: (..., windows)."""
    weights = _probe_weights(axes, step, order)
    for _ in range(axes):
        values = values.reshape(len(weights), -1).T @ weights
    return values.reshape(-1, WINDOWS**axes).squeeze()


@cache
def _probe_weights(axes: int, step: int, order: int) -> np.ndarray:
    windows = unit_windows(axes)
    weights = np.abs(windows.band(order).dense(slice(None), slice(0, len(windows.grid)))).T
    return np.asarray(weights[step:-1:step] / weights[step:-1:step].sum(axis=0))


def least_points(axes: int, degree: int = LEAST_DEGREE) -> int:
    """Half of the points are left over to show the noise."""
    return 2 * polynomials.size(axes, degree)


def ample_degree(axes: int) -> int:
    """Below this, a smaller tile has lost as much in degree as it gains in size."""
    return int(np.ceil(7 / 8 * DEGREES[axes]))


@dataclass(frozen=True)
class Box:
    """Along an axis that was halved n times, 2^n boxes overlap so that their windows run on."""

    halvings: tuple[int, ...]
    places: tuple[int, ...]

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        half = 1 / (SPAN + WINDOWS / 2 * (2.0 ** np.array(self.halvings) - 1))
        low = WINDOWS / 2 * half * self.places
        return low, low + SPAN * half

    def halves(self, axis: int) -> list["Box"]:
        deeper = tuple(n + (a == axis) for a, n in enumerate(self.halvings))
        placed = lambda side: (2 * i + side if a == axis else i for a, i in enumerate(self.places))
        return [Box(deeper, tuple(placed(side))) for side in (0, 1)]

    def local(self, places: np.ndarray) -> np.ndarray:
        low, high = self.ends
        return np.asarray(2 * (places - low) / (high - low) - 1)


@dataclass(frozen=True, eq=False)
class Tile:
    box: Box
    members: list[np.ndarray]  # its points, in each of the pilot frames
    degree: int = 0  # 0 if the points support no window
    covered: Any = False  # whether each window lies among the points
    variances: tuple[float, ...] = ()  # of each field's residuals, over the field's own
    missed: float = 0.0  # the share of the worst field that the polynomials cannot follow
    needs: tuple[float, ...] = ()  # how much of that varies along each axis

    @property
    def usable(self) -> bool:
        return bool(self.degree) and self.missed < UNRESOLVED


class Tiler:
    """`levels` holds each field's mean and deviation, and `noise` its share of that deviation."""

    def __init__(self, pilots: Sequence[Frames], levels: np.ndarray, noise: np.ndarray) -> None:
        self.pilots, self.levels, self.noise = pilots, levels, noise
        self.axes = pilots[0].points.places.shape[1]

    def tiles(self, least_halvings: Sequence[int], most: int) -> list[Tile]:
        """Halve the tiles level by level. Of too many, an even share is kept."""
        everything = [np.arange(len(frames.points.source)) for frames in self.pilots]
        frontier, done = [self._examined(Box(*[(0,) * self.axes] * 2), everything)], list[Tile]()
        while frontier:
            needy = sum(bool(tile.needs) for tile in frontier)
            share = most / max(most, len(done) + len(frontier) + needy)
            done, frontier = _thinned(done, share), _thinned(frontier, share)
            halved = [self._halved(tile, least_halvings) for tile in frontier]
            done += [tile for tile, halves in zip(frontier, halved) if not halves and tile.degree]
            frontier = [tile for halves in halved for tile in halves]
        return done

    def _halved(self, tile: Tile, least_halvings: Sequence[int]) -> list[Tile]:
        """Its halves, if it needs halving and one of them has points enough to gain by it."""
        if np.median(list(map(len, tile.members))) < least_points(self.axes):
            return []
        halvings = tile.box.halvings
        coarse = [a for a, n in enumerate(halvings) if n < least_halvings[a] or not tile.degree]
        needy = [a for a, need in enumerate(tile.needs) if need > max(tile.needs) / 4]
        wanted = sorted(coarse, key=halvings.__getitem__)
        wanted += sorted(set(needy) - set(coarse), key=lambda a: -tile.needs[a])
        enough = min(tile.degree, ample_degree(self.axes))
        for axis in (a for a in wanted if halvings[a] < DEEPEST):
            boxes = tile.box.halves(axis)
            members = [
                [f.points.within(*box.ends, among) for f, among in zip(self.pilots, tile.members)]
                for box in boxes
            ]
            if max(map(self._degree_by_count, members)) >= enough:
                halves = list(map(self._examined, boxes, members))
                if max(half.degree for half in halves) >= enough:
                    return halves
        return []

    def _degree_by_count(self, members: list[np.ndarray]) -> int:
        count, degrees = np.median(list(map(len, members))), range(DEGREES[self.axes] + 1)
        return max((n for n in degrees if least_points(self.axes, n) <= count), default=0)

    def _examined(self, box: Box, members: list[np.ndarray]) -> Tile:
        tile, degree = Tile(box, members), self._degree_by_count(members)
        if degree < LEAST_DEGREE:
            return tile
        chosen = [each[:PILOT_POINTS] for each in members]
        places = [box.local(f.points.places[each]) for f, each in zip(self.pilots, chosen)]
        if not (covered := _covered(np.concatenate(places))).any():
            return tile
        step = 1 if self.axes == 1 else 2
        probes = probe_basis(self.axes, degree, step)
        fits = [
            polynomials.fit(at, f.values(each, self.levels), f.points.signs[each], degree, probes)
            for f, each, at in zip(self.pilots, chosen, places)
            if len(each)
        ]
        gains = np.median(np.concatenate([fit.leverage for fit in fits]), axis=0)
        gain = lambda n: window_means(gains[n], self.axes, step, order=2)
        steady = lambda n: np.median(gain(n)[covered]) < 1
        if not (degree := max(filter(steady, range(LEAST_DEGREE, degree + 1)), default=0)):
            return tile
        tile = replace(tile, degree=degree, covered=covered & (gain(degree) < LOOSE))
        return self._judged(tile, fits, float(np.mean(list(map(len, chosen)))))

    def _judged(self, tile: Tile, fits: Sequence[polynomials.LocalFit], points: float) -> Tile:
        """A field is resolved if the last two degrees hold only noise, and so do the residuals."""
        by_field = lambda rows: np.reshape(rows, (len(self.noise), -1, *np.shape(rows)[1:]))
        joined = lambda arrays: np.concatenate(list(map(by_field, arrays)), axis=1)
        typical = lambda rows: np.ma.median(np.ma.masked_invalid(rows), axis=1).filled(0)
        top = slice(*(polynomials.size(self.axes, n) for n in (tile.degree - 2, tile.degree)))
        energy = joined(fit.parts[:, top] ** 2 for fit in fits)
        variance = typical(joined(fit.variance for fit in fits))
        chance = 1 + 3 * np.sqrt(2 / energy[0].size)  # how far noise alone takes their mean square
        in_top = (typical(energy.mean(axis=2)) - chance * variance) * energy.shape[2] / points
        missed = np.sqrt(np.maximum(0, np.maximum(in_top, variance - 10 * self.noise**2)))
        tile = replace(tile, variances=tuple(variance))
        if not missed[worst := int(missed.argmax())] > RESOLVED:
            return tile
        powers = polynomials.exponents(self.axes, tile.degree)[top]
        needs = np.nansum(energy[worst], axis=0) @ powers**2
        return replace(tile, missed=float(missed[worst]), needs=tuple(needs))


def _thinned(tiles: list[Tile], share: float) -> list[Tile]:
    kept = np.linspace(0, len(tiles) - 1, int(np.ceil(share * len(tiles))))
    return [tiles[round(i)] for i in kept]


def _covered(places: np.ndarray) -> np.ndarray:
    """Which windows put no weight in a hole or behind a wall.

    A gap counts if it is wider than a polynomial can tell, and than chance would leave.
    """
    from scipy.spatial import KDTree

    axes = places.shape[1]
    windows, ball = unit_windows(axes), np.pi ** (axes / 2) / gamma(axes / 2 + 1)
    reach = max(1.6 / DEGREES[axes], 2 * (10 / len(places) / ball) ** (1 / axes))
    step = 1 if axes < 3 else 2
    nodes = lattice(windows.grid[step:-1:step], axes)
    empty = np.isinf(KDTree(places).query(nodes, distance_upper_bound=reach)[0])
    return window_means(empty.astype(float), axes, step) < 1e-3
