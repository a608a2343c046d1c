"""Replace fitted exponents by the simplest exact ones that explain the data nearly as well.

Rounding the fitted vectors is often wrong, since the data fixes only their span. So simple
products near the span are listed, from the simplest to the nearest, and each set is refitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations

import numpy as np

from pidsl.collapse.span.projection import Orientation, SpanFit, assess, refine
from pidsl.collapse.span.space import Space, orthonormal
from pidsl.numerics.greedy import first_independent
from pidsl.symbolic.lattice import complexity

TRIALS = 8
TRUSTED_ROWS = 300  # measurements have systematic errors, so rows count for less beyond this
FREE_EXPONENT = 6.0  # the price of an exponent that is not simple, in units of complexity
EXTRA_GROUP = 3.0
NAMED = 1.0  # the complexity of a named number


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Products to choose from, cheapest first."""

    vectors: np.ndarray
    costs: np.ndarray

    @classmethod
    def of(cls, named: np.ndarray, others: np.ndarray) -> "Catalogue":
        vectors = np.vstack([named, others])
        costs = np.r_[NAMED + 0.01 * np.arange(len(named)), complexity(others)]
        order = np.argsort(costs, kind="stable")
        return cls(vectors[order], costs[order])


def misfit(fit: SpanFit, free: SpanFit) -> float:
    """How much worse a fit is than the free one, on the scale of a chi-square."""
    errors = (free.left_out**2).sum(axis=1) + free.problem.floor
    # Errors of the curve itself sit in a few rows, and are worth only so many. Noise counts fully.
    rows = min(len(errors), 4 * errors.sum() ** 2 / (errors @ errors))
    return float(rows / (1 + rows / TRUSTED_ROWS) * np.log(_loss(fit) / _loss(free)))


def _loss(fit: SpanFit) -> float:
    """Without the allowance for fitted exponents, for which the costs account."""
    return (
        float(np.nan_to_num((fit.left_out**2).sum(axis=1).mean(), nan=np.inf)) + fit.problem.floor
    )


def snap_span(
    space: Space, free: SpanFit, groups: Catalogue, known: np.ndarray
) -> tuple[SpanFit, np.ndarray]:
    """The exact groups beyond the known ones, and the fit with them."""
    shape = free.shape
    count, turning = shape.size - shape.pinned, space.size - shape.size
    if not count:
        return free, known[:0]
    decimal = _echelon_form(space, shape, 1000)
    rounded = np.vstack([_echelon_form(space, shape, limit) for limit in (2, 3, 5, 10)])
    options = Catalogue(
        np.vstack([groups.vectors, rounded]), np.r_[groups.costs, 2 + 1.5 * complexity(rounded)]
    )
    fallback = _pin(space, free, decimal)
    best = (
        complexity(np.sign(decimal)).sum() + FREE_EXPONENT * (1 + turning * count),
        fallback,
        decimal,
    )
    for chosen in _nearer_and_nearer(space, shape, options):
        cost = options.costs[chosen].sum()
        if cost >= best[0]:
            continue
        fit = _pin(space, free, options.vectors[chosen])
        score = cost + max(0.0, misfit(fit, free) / 2)
        best = min(best, (score, fit, options.vectors[chosen]), key=lambda entry: entry[0])
    return best[1], best[2]


def _pin(space: Space, free: SpanFit, vectors: np.ndarray) -> SpanFit:
    known = free.shape.span[:, : free.shape.pinned]
    span = orthonormal(np.hstack([known, space.whiten(vectors).T]))
    # The same frame as before, as nearly as can be, so that the basis falls in the same places.
    turned = orthonormal(np.hstack([span @ (span.T @ free.shape.span), span]))
    return refine(assess(free.problem, replace(free.shape, span=turned, pinned=span.shape[1])), 3)


def _nearer_and_nearer(
    space: Space, shape: Orientation, options: Catalogue
) -> Iterator[np.ndarray]:
    """The cheapest sets within ever smaller angles of the span."""
    known, span = shape.span[:, : shape.pinned], shape.span
    points = space.whiten(options.vectors)
    whole = np.linalg.norm(points, axis=1)
    points = points - points @ known @ known.T
    sizes = np.linalg.norm(points, axis=1)
    usable = np.flatnonzero(~space.steady(options.vectors) & (sizes > 1e-3 * whole))
    usable = usable[np.argsort(options.costs[usable], kind="stable")]
    inside = points @ span
    sines = np.linalg.norm(points - inside @ span.T, axis=1) / np.maximum(sizes, 1e-300)
    limit, count, sets = 0.5, shape.size - shape.pinned, []
    while len(near := usable[sines[usable] < limit]):
        chosen = near[first_independent(inside[near], count, max(1e-3, min(limit, 0.1)))]
        if len(chosen) < count:
            break
        sets.append(chosen)
        limit = sines[chosen].max() * 0.999 - 1e-9
    # Far sets cannot win against much nearer ones of little more cost: try the best bargains.
    worst = np.array([sines[chosen].max() for chosen in sets])
    costs = np.array([options.costs[chosen].sum() for chosen in sets])
    bargains = np.argsort(costs + 2 * count * np.log(worst + 1e-3), kind="stable")
    yield from (sets[i] for i in sorted({*bargains[: TRIALS - 2], *range(min(2, len(sets)))}))


def _echelon_form(space: Space, shape: Orientation, denominator: int) -> np.ndarray:
    """The span as exactly dimensionless products of simple groups, with rounded powers."""
    whitened = space.whiten(space.simple_groups)
    moving = np.flatnonzero(~space.steady(space.simple_groups))
    known = shape.span[:, : shape.pinned].T
    order = first_independent(np.vstack([known, whitened[moving]]), space.size, 1e-3)
    basis = moving[np.array(order[len(known) :], dtype=int) - len(known)]
    frame = np.vstack([known, whitened[basis]])
    rows = np.linalg.lstsq(frame.T, shape.span[:, shape.pinned :])[0].T[:, len(known) :]
    for i in range(len(rows)):
        pivot = np.abs(rows[i] * np.linalg.norm(whitened[basis], axis=1)).argmax()
        rows[i] /= rows[i, pivot]
        rows -= np.outer(rows[:, pivot] * (np.arange(len(rows)) != i), rows[i])
    return _rounded(rows, denominator) @ space.simple_groups[basis]


def _rounded(values: np.ndarray, denominator: int) -> np.ndarray:
    if denominator >= 100:
        return np.round(values * denominator) / denominator
    near = [float(Fraction(value).limit_denominator(denominator)) for value in values.flat]
    return np.array(near).reshape(values.shape)


def snap_trend(
    space: Space, free: SpanFit, outputs: Catalogue, groups: Catalogue, most: int
) -> tuple[SpanFit, np.ndarray, np.ndarray]:
    """The output's scaling, and up to `most` more groups that enter as plain powers.

    `outputs` holds the groups by which the output may be divided. Nu = 0.023 Re^0.8 Pr^0.4 has
    no simple scaling, but has one with two such groups.
    """
    shape, span = free.shape, free.shape.span
    if not shape.loose.shape[1] or shape.size == space.size:
        return free, outputs.vectors[0], groups.vectors[:0]
    across = lambda vectors: (points := space.whiten(vectors)) - points @ span @ span.T
    wanted = shape.trend - span @ (span.T @ shape.trend) - across(outputs.vectors)
    moving = ~space.steady(groups.vectors)
    moving &= np.linalg.norm(across(groups.vectors), axis=1) > 1e-3 * np.linalg.norm(
        space.whiten(groups.vectors), axis=1
    )
    groups = Catalogue(groups.vectors[moving], groups.costs[moving])
    options = list(_coverings(wanted, outputs.costs, across(groups.vectors), groups.costs, most))
    results: list[tuple[float, SpanFit, np.ndarray, np.ndarray]] = []
    for cost, _, output, cover in _front(options, np.sqrt(free.loss)):
        if results and cost >= min(result[0] for result in results):
            break
        loose = orthonormal(np.hstack([span, space.whiten(groups.vectors[cover]).T]))
        anchor = space.whiten(outputs.vectors[output])
        trend = anchor + loose @ (loose.T @ (shape.trend - anchor))
        fit = refine(assess(free.problem, replace(shape, trend=trend, loose=loose)), 3)
        score = cost + max(0.0, misfit(fit, free) / 2)
        results.append((score, fit, outputs.vectors[output], groups.vectors[cover]))
    return min(results, key=lambda result: result[0])[1:]


Covering = tuple[float, float, int, list[int]]  # cost, distance, output, groups


def _coverings(
    wanted: np.ndarray, costs: np.ndarray, points: np.ndarray, prices: np.ndarray, most: int
) -> Iterator[Covering]:
    distances = np.linalg.norm(wanted, axis=1)
    records = np.flatnonzero(distances <= np.minimum.accumulate(distances))
    yield from ((costs[i], distances[i], int(i), []) for i in records)
    basis = first_independent(points, min(most, points.shape[1]), 1e-3)
    for size in range(1, len(basis) + 1):
        pool = range(min(len(points), {1: 2000, 2: 30, 3: 14}.get(size, 9)))
        covers = np.array([*combinations(pool, size), basis[:size]])
        frames, triangles = np.linalg.qr(points[covers].transpose(0, 2, 1))
        sound = np.abs(np.diagonal(triangles, axis1=1, axis2=2)).min(axis=1) > 1e-6
        few = wanted[:12]
        left = (few**2).sum(axis=1)[None] - ((few @ frames) ** 2).sum(axis=2)
        totals = (prices[covers] + EXTRA_GROUP).sum(axis=1)[:, None] + costs[:12]
        left = np.where(sound[:, None], np.sqrt(np.maximum(left, 0)), np.inf).ravel()
        order = np.argsort(totals, axis=None, kind="stable")
        for i in order[left[order] <= np.minimum.accumulate(left[order])][:200]:
            yield totals.flat[i], left[i], int(i % len(few)), list(covers[i // len(few)])


def _front(options: list[Covering], noise: float) -> list[Covering]:
    """Those nearer than every cheaper one, leaving out any that are plainly too far."""
    front: list[Covering] = []
    for option in sorted(options, key=lambda option: option[:2]):
        if not front or option[1] < 0.9 * front[-1][1] - 1e-9:
            front.append(option)
    return [option for option in front if option[1] <= 3 * noise + 2 * front[-1][1]][:TRIALS]
