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
    slots = fit.slots
    if all(run == SHARED for run in slots.runs):
        return least_minima(fit)
    firsts = np.array([places[0] for places in slots.places.values()])
    pooled = replace(slots.taking(firsts), runs=(SHARED,) * len(firsts))
    views = [least_minima(replace(fit, slots=pooled))[0]]
    if set(Projected(fit).others) & {n for n, run in zip(slots.names, slots.runs) if run != SHARED}:
        sizes = np.bincount(np.concatenate([line.runs for line in fit.lines]))
        longest = [
            run for run in np.argsort(-sizes, kind="stable")[:SCOUTS] if sizes[run] > len(pooled)
        ]
        views += [least_minima(_alone(fit, run, pooled, {}))[0] for run in longest]
        starts = [_runs_given_shared(fit, pooled, view) for view in views]
        return polish(fit, np.array(starts), 30, 1e-6).values
    # Only linear unknowns differ between runs, so the pooled values of the others will do.
    projected = Projected(fit)
    spread = views[0][[pooled.names.index(name) for name in slots.names]]
    return projected.completed(polish(projected, spread[projected.sought]).values)[0]


def _alone(fit: RowFit, run: int, slots: Slots, held: dict[Atom, float]) -> RowFit:
    lines = [line.taking(line.runs == run) for line in fit.lines]
    kept = (replace(line, columns={**line.columns, **held}) for line in lines if len(line))
    return RowFit(tuple(kept), slots, fit.functions)


def _runs_given_shared(fit: RowFit, pooled: Slots, view: np.ndarray) -> np.ndarray:
    slots = fit.slots
    values = view[[pooled.names.index(name) for name in slots.names]]
    is_own = np.array([slots.runs[slots.places[name][0]] != SHARED for name in pooled.names])
    held = {
        Atom(name=name): value for name, value, own in zip(pooled.names, view, is_own) if not own
    }
    own = pooled.taking(np.flatnonzero(is_own))
    for run in tracked(range(max(slots.runs) + 1), "runs"):
        found = least_minima(_alone(fit, run, own, held), view[None, is_own])
        values[np.array(slots.runs) == run] = found[0]
    return np.asarray(values)
