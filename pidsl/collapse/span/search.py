"""Choose the number of groups, their span and the output's transform from the data."""

from dataclasses import dataclass, replace

import numpy as np

from pidsl.collapse.sample import spaced
from pidsl.collapse.span.projection import (
    Orientation,
    SpanFit,
    SpanProblem,
    State,
    assess,
    descend,
    refine,
)
from pidsl.collapse.span.smooth import place_basis
from pidsl.collapse.span.space import complement, orthonormal

MOST_GROUPS = 4
LUCK = 14.0  # the chi-square that a search of all directions may gain from noise alone
SCOUT_ROWS = 600
SCOUT_RIDGE = 1e-5  # per row: stiff enough that a poor start does not fit wiggles


@dataclass(frozen=True, eq=False)
class SpanSearch:
    """What the user fixed, in whitened coordinates."""

    known: np.ndarray  # orthonormal columns that the span must hold
    loose: np.ndarray  # the directions in which the output's scaling is free
    trends: np.ndarray  # rows: the simplest scalings of the output, to start from
    size: int | None = None


def best_fit(problem: SpanProblem, search: SpanSearch) -> SpanFit:
    """The fit with the fewest groups that is within one standard error of the best."""
    scout = problem.take(spaced(len(problem), SCOUT_ROWS))
    starts, dimensions = _Starts(scout, search), problem.points.shape[1]
    affordable = max(1, (len(problem) - 2) // 6)
    last = min(MOST_GROUPS, affordable) if search.size is None else search.size
    fits: list[SpanFit] = []
    for size in range(starts.pinned, max(starts.pinned, min(last, dimensions)) + 1):
        exponents = size * (dimensions - size + 1)
        if fits and size > 1 and search.size is None and 4 * exponents > problem.values.size:
            break  # some span would fit any table
        fit = _race(scout, starts.of_size(size, fits[-1] if fits else None))
        fits.append(fit if len(scout) == len(problem) else refine(assess(problem, fit.shape)))
        if search.size is None and _enough(fits, starts.ceiling):
            break
    return fits[-1] if search.size is not None else _sparest(fits)


def _sparest(fits: list[SpanFit]) -> SpanFit:
    best = min(fits, key=lambda fit: fit.loss)
    return next(fit for fit in fits if not clearly_worse(fit, best))


def clearly_worse(fit: SpanFit, best: SpanFit) -> bool:
    """By the standard error of the better loss, capped where a few rows dominate it."""
    spread = min(best.errors.std() / best.loss, 4) / np.sqrt(len(best.errors))
    return bool(fit.loss > best.loss * max(1 + spread, 1.03, np.exp(LUCK / len(best.errors))))


def _enough(fits: list[SpanFit], ceiling: float) -> bool:
    """Stop when one more group did not help and a fit to all of them does no better."""
    if fits[-1].loss < 2 * fits[-1].problem.floor:
        return True
    best = _sparest(fits)
    return best is not fits[-1] and (best.loss < 1.2 * ceiling or fits.index(best) < len(fits) - 2)


def _race(problem: SpanProblem, shapes: list[Orientation]) -> SpanFit:
    """Give every start a few steps, and finish the best of each transform."""
    ridge = SCOUT_RIDGE * (problem.weights**2).sum()
    states = [
        descend(State(problem, shape, place_basis(problem.points @ shape.span, 0.5), ridge), 4)
        for shape in shapes
    ]
    states.sort(key=lambda state: np.nan_to_num(state.squares, nan=np.inf))
    leaders = {state.shape.power: state for state in reversed(states)}.values()
    hopeful = [state for state in leaders if state.squares <= 5 * states[0].squares]
    fit = min((refine(assess(problem, s.shape)) for s in hopeful or states), key=lambda f: f.loss)
    return best_transform(fit, (0.5,))


def best_transform(fit: SpanFit, powers: tuple[float, ...], richness: float = 1) -> SpanFit:
    """Try other transforms of the output; the likelihood picks one."""
    others = [power for power in powers if power != fit.shape.power and fit.problem.positive]
    for power in others if fit.shape.size else ():
        trial = assess(fit.problem, replace(fit.shape, power=power), richness)
        trial = refine(trial, 3, richness)
        fit = trial if trial.loss < 0.97 * fit.loss else fit
    return fit


class _Starts:
    """Starting shapes. The best come from the gradients of one fit to all the groups."""

    def __init__(self, problem: SpanProblem, search: SpanSearch) -> None:
        self.problem, self.search, self.pinned = problem, search, search.known.shape[1]
        self.others = complement(search.known)
        every = np.hstack([search.known, self.others])
        self.power_law = problem.power_law(search.loose)
        trends = [*search.trends[:3], self.power_law]
        choices = [[(self.power_law, 0)]] * problem.positive + [[(t, 1) for t in trends]]
        self.full: list[tuple[SpanFit, np.ndarray]] = []
        for options in choices:
            shapes = (
                Orientation(every, t, power, len(every), search.loose) for t, power in options
            )
            rough = min((assess(problem, shape, 0.3) for shape in shapes), key=lambda f: f.loss)
            fit = refine(assess(problem, rough.shape), 3)
            self.full.append((fit, fit.state().slopes() @ every.T))
        self.ceiling = min(fit.loss for fit, _ in self.full)

    def of_size(self, size: int, previous: SpanFit | None) -> list[Orientation]:
        shapes = []
        for fit, slopes in self.full:
            spans = [self._principal(slopes - slopes.mean(axis=0), self.search.known, size)]
            if self.pinned < size < len(self.others) + self.pinned:
                spans.append(self._principal(slopes, self.search.known, size))
                spans += self._widened(previous, slopes) if previous else []
            trend = fit.shape.trend
            shapes += [replace(fit.shape, span=s, trend=trend, pinned=self.pinned) for s in spans]
        return shapes

    def _widened(self, previous: SpanFit, slopes: np.ndarray) -> list[np.ndarray]:
        """The last span with one more direction: where its residual curves most, or the trend."""
        span, points = previous.shape.span, self.problem.points
        residual = assess(self.problem, previous.shape, 0.3).left_out[:, :1]
        across = complement(span)
        bends, directions = np.linalg.eigh((points @ across * residual).T @ (points @ across))
        extras = [across @ directions[:, np.abs(bends).argmax()]]
        if previous.shape.size > self.pinned:
            extras.append(self._principal(slopes, span, span.shape[1] + 1)[:, -1])
        else:
            extras.append(self.power_law - self.search.trends[0])
        return [
            orthonormal(np.column_stack([span, e, across]))[:, : span.shape[1] + 1] for e in extras
        ]

    def _principal(self, slopes: np.ndarray, start: np.ndarray, size: int) -> np.ndarray:
        across = complement(start)
        flat = slopes.reshape(-1 if slopes.size else 0, len(start)) @ across
        directions = np.linalg.eigh(flat.T @ flat)[1][:, ::-1]
        return np.hstack([start, across @ directions])[:, :size]
