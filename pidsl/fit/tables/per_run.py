"""Find the least minimum where some unknowns have a value for each run."""

from dataclasses import replace

import numpy as np

from pidsl.fit.objective import SHARED, Slots, polish
from pidsl.fit.tables.rows import Projected, RowFit
from pidsl.fit.tables.search import least_minima
from pidsl.model.polynomial import Atom
from pidsl.model.progress import tracked

SCOUTS = 3  # the longest runs, which are each fitted alone for a first view of what they share


def least_minima_of_runs(fit: RowFit) -> np.ndarray:
    """Sets of values, the best first."""
    slots, pooled = fit.slots, fit.slots.pooled
    own = {name for name, run in zip(slots.names, slots.runs) if run != SHARED}
    if not own:
        return least_minima(fit)
    view, projected = least_minima(replace(fit, slots=pooled))[0], Projected(fit)
    if own <= set(projected.linear):  # then the pooled values of the others are a good start
        start = slots.spread(view)[projected.sought]
        return projected.completed(polish(projected, start).values)[0]
    sizes = np.bincount(np.concatenate([line.runs for line in fit.lines]))
    scouts = [run for run in np.argsort(-sizes, kind="stable")[:SCOUTS] if sizes[run] > len(pooled)]
    views = [view, *(least_minima(_alone(fit, run, pooled, {}))[0] for run in scouts)]
    starts = [_runs_given_shared(fit, np.isin(pooled.names, list(own)), view) for view in views]
    return polish(fit, np.array(starts), 30, 1e-6).values


def _alone(fit: RowFit, run: int, slots: Slots, held: dict[Atom, float]) -> RowFit:
    lines = [line.taking(line.runs == run) for line in fit.lines]
    kept = (replace(line, columns={**line.columns, **held}) for line in lines if len(line))
    return RowFit(tuple(kept), slots, fit.functions)


def _runs_given_shared(fit: RowFit, is_own: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Each run is searched alone, with the shared unknowns held at their values in `view`."""
    slots, pooled, values = fit.slots, fit.slots.pooled, fit.slots.spread(view)
    held = {Atom(name=pooled.names[i]): view[i] for i in np.flatnonzero(~is_own)}
    own = pooled.taking(np.flatnonzero(is_own))
    for run in tracked(range(max(slots.runs) + 1), "runs"):
        found = least_minima(_alone(fit, run, own, held), view[None, is_own])
        values[np.array(slots.runs) == run] = found[0]
    return values
