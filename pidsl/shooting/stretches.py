"""Unbroken stretches of samples: cut from a run, averaged where they are dense, and joined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pidsl.numerics.stencils import rough_part, roughness
from pidsl.shooting.nodes import Nodes
from pidsl.shooting.settling import FINEST

BREAK = 10  # times the usual step: no path is drawn across a longer one
ENOUGH_NODES = 600  # in all; more are averaged, as far as that loses nothing
FEWEST_IN_STRETCH = 40
JUDGED_STRETCHES = 50


@dataclass(frozen=True, eq=False)
class Stretch:
    run: int
    times: np.ndarray
    samples: np.ndarray  # (times, fields), NaN in the gaps
    stated: np.ndarray  # their variances, NaN where none is stated

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: slice | np.ndarray) -> "Stretch":
        return Stretch(self.run, self.times[which], self.samples[which], self.stated[which])

    def unbroken(self) -> list["Stretch"]:
        """A break is a step far longer than those on both sides, unlike steps that grow."""
        steps = np.diff(self.times)
        if len(steps) < BREAK:
            return [self]
        around = np.convolve(np.pad(steps, BREAK // 2, "reflect"), np.ones(BREAK + 1), "valid")
        cuts = [0, *(1 + np.flatnonzero(steps > around - steps)), len(self)]
        return [self[start:end] for start, end in zip(cuts, cuts[1:])]


def as_nodes(stretches: Sequence[Stretch], columns: Sequence[int | None]) -> Nodes:
    """`columns` holds the field that each state and sensor is measured by, or None."""
    picks = [-1 if column is None else column for column in columns]
    picked = lambda parts: np.where(np.array(picks) < 0, np.nan, np.concatenate(parts)[:, picks])
    return Nodes(
        times=np.concatenate([s.times for s in stretches]),
        runs=np.concatenate([np.full(len(s), s.run) for s in stretches]),
        fresh=np.concatenate([np.arange(len(s)) == 0 for s in stretches]),
        samples=picked([s.samples for s in stretches]),
        stated=picked([s.stated for s in stretches]),
    )


def thinned(stretches: Sequence[Stretch]) -> list[Stretch]:
    """Means over bins of 2, 4, 8, ... samples, for as long as all that they remove is noise.

    All stretches get bins of one size, so that their noise stays alike.
    """
    lengths, width = np.array(list(map(len, stretches))), 1
    some = [s for s in stretches if len(s) > 4][:: 1 + len(stretches) // JUDGED_STRETCHES]
    widest = min(lengths.sum() / ENOUGH_NODES, np.median(lengths) / FEWEST_IN_STRETCH)
    if widest < 2:
        return list(stretches)
    sizes, noise = np.nanstd(np.concatenate([s.samples for s in some]), axis=0), _roughness(some)
    while 2 * width <= widest:
        rough = _roughness([_binned(stretch, 2 * width) for stretch in some])
        if not (rough <= noise / width + (10 * FINEST * sizes) ** 2).all():
            break
        width *= 2
    return [_binned(s, width) if len(s) >= 2 * width > 2 else s for s in stretches]


def _roughness(stretches: Sequence[Stretch]) -> np.ndarray:
    """Each field's mean square under fourth differences: the noise, and what is not resolved."""
    parts = [rough_part(s.samples.T, roughness(s.times, 4)) for s in stretches if len(s) > 4]
    squares = np.hstack(parts) ** 2
    return np.asarray(np.nansum(squares, axis=1) / np.maximum(np.isfinite(squares).sum(axis=1), 1))


def _binned(stretch: Stretch, width: int) -> Stretch:
    """Each bin's mean, less what the slope and the curvature within the bin add to it."""
    starts = np.linspace(0, len(stretch), max(1, len(stretch) // width) + 1).astype(int)
    sums = lambda values: np.add.reduceat(values, starts[:-1], axis=0)
    times = sums(stretch.times - stretch.times[0]) / np.diff(starts) + stretch.times[0]
    offsets = (stretch.times - np.repeat(times, np.diff(starts)))[:, None]
    seen = np.isfinite(stretch.samples)
    counts = np.where(sums(seen * 1.0) > 0, sums(seen * 1.0), np.nan)
    mean = lambda values: sums(np.where(seen, values, 0)) / counts
    means, lean, spread = mean(stretch.samples), mean(offsets), mean(offsets**2)
    for i, full in enumerate(np.isfinite(counts).T):
        if full.sum() > 3:
            at = times[full] + lean[full, i]
            slopes = np.diff(means[full, i]) / np.diff(at)
            bends = np.pad(np.diff(slopes) / (at[2:] - at[:-2]), 1, "reflect", reflect_type="odd")
            means[full, i] -= np.gradient(means[full, i], at) * lean[full, i]
            means[full, i] -= bends * spread[full, i]
    return replace(stretch, times=times, samples=means, stated=mean(stretch.stated) / counts)


def between(times: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A measured input at any times, by Catmull and Rom's local cubic.

    Unlike a spline it does not ring far from a step, nor swing where two samples lie close.
    """
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    if len(times) < 3:
        return np.interp(at, times, values) if len(times) else np.full(len(at), np.nan)
    slopes = np.gradient(values, edge_order=2) / np.gradient(times)
    i = np.clip(np.searchsorted(times, at) - 1, 0, len(times) - 2)
    h, rise = times[i + 1] - times[i], values[i + 1] - values[i]
    s = np.clip((at - times[i]) / h, 0, 1)
    bulge = (1 - s) * (h * slopes[i] - rise) - s * (h * slopes[i + 1] - rise)
    return np.asarray(values[i] + s * rise + s * (1 - s) * bulge)
