"""Measure each field's level and noise, from the pilot frames."""

from collections.abc import Sequence

import numpy as np

from pidsl.weak.grid.survey import Survey
from pidsl.weak.scattered import polynomials
from pidsl.weak.scattered.points import Frames

SAMPLES = 4096  # of each frame
SITES = 24
DEGREE = 5


def survey(pilots: Sequence[Frames]) -> list[Survey]:
    """For each field. The noise is what a polynomial leaves in the smallest patches of points."""
    count = len(pilots[0].fields)
    samples = [
        np.concatenate(
            [f.fields[i][:, f.points.source[:SAMPLES]].ravel() for f in pilots], dtype=float
        )
        for i in range(count)
    ]
    known = [values[np.isfinite(values)] for values in samples]
    levels = np.array([(v.mean(), v.std()) if v.size else (0, 0) for v in known])
    scales = np.column_stack([levels[:, 0], np.where(levels[:, 1] > 0, levels[:, 1], 1)])
    patches = [p for frames in pilots for p in _variances(frames, scales, SITES // len(pilots))]
    variances = np.concatenate(patches, axis=2)
    with np.errstate(all="ignore"):
        coarse, fine = np.sqrt(np.ma.median(np.ma.masked_invalid(variances), axis=2).filled(0))
    return [
        Survey(
            values,
            mean,
            size,
            max(b * size, 1e-12 * max(size, abs(mean)), 1e-150),
            b > 0.85 * a,
            (),
        )
        for values, (mean, size), a, b in zip(samples, levels.tolist(), coarse, fine)
    ]


def _variances(frames: Frames, levels: np.ndarray, sites: int) -> list[np.ndarray]:
    """Of the residuals in each patch, under one degree less and in full: (2, fields, frames)."""
    from scipy.spatial import KDTree

    places = frames.points.places
    size, lower = (polynomials.size(places.shape[1], n) for n in (DEGREE, DEGREE - 1))
    tree = KDTree(places, balanced_tree=False, compact_nodes=False)
    found = []
    for near in tree.query(places[:sites], min(len(places), 3 * size))[1]:
        offsets = places[near] - places[near].mean(axis=0)
        local = offsets / (np.abs(offsets).max() or 1)
        values, signs = frames.values(near, levels), frames.points.signs[near]
        fit = polynomials.fit(local, values, signs, DEGREE, np.zeros((size, 0)))
        left = fit.variance * (len(near) - size) + (fit.parts[:, lower:] ** 2).sum(axis=1)
        found.append(np.reshape([left / (len(near) - lower), fit.variance], (2, len(levels), -1)))
    return found
