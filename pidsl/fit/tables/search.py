"""Find the least minimum of a fit with no starting values."""

from dataclasses import replace

import numpy as np

from pidsl.fit.objective import polish
from pidsl.fit.signs import SAME, phases, plainest
from pidsl.fit.starts import draw_starts, spectral_rates
from pidsl.fit.tables.rows import Projected, RowFit, RowLine
from pidsl.model.polynomial import Atom
from pidsl.numerics.nonlinear import Minima

DRAWS = 200  # for each unknown that is searched for
FIELD = 12  # likewise: the best draws, which race
FINALISTS = 6
LEG = 8  # steps of a race, after which its worse half is dropped
RESTARTS = 4
SEARCH_ROWS, JUDGING_ROWS = 300, 3000


def thinned(line: RowLine, count: int) -> RowLine:
    """A quarter of the rows span the response's range, so that a narrow peak is not lost.

    The others are the first ones, since a line's rows are shuffled.
    """
    if len(line) <= count:
        return line
    low, high = line.measured.min(), line.measured.max()
    levels = ((line.measured - low) / (high - low or 1) * (count // 4)).astype(int)
    firsts = np.full(count // 4 + 1, 0)
    firsts[levels[::-1]] = np.arange(len(line))[::-1]
    return line.taking(np.union1d(firsts, np.arange(count - count // 4)))


def least_minima(fit: RowFit, hints: np.ndarray | None = None) -> np.ndarray:
    """Sets of values for a fit whose slots are all shared, the best first."""
    exact = fit.on([replace(line, spread=None) for line in fit.lines])
    small, large = (
        Projected(exact.on([thinned(line, rows) for line in exact.lines]))
        for rows in (SEARCH_ROWS, JUDGING_ROWS)
    )
    if not len(small.sought):
        return Projected(exact).completed(np.empty((1, 0)))[0]
    rng, count = np.random.default_rng(0), DRAWS * len(small.sought)
    drawn = _draws(exact, small.fit, count * (1 + RESTARTS), rng)[:, small.sought]
    first, *later = np.split(drawn, 1 + RESTARTS)
    best = _race(
        small, large, first if hints is None else np.vstack([hints[:, small.sought], first])
    )
    for fresh in later if len(small.sought) > 1 else ():
        # A wrong minimum is often right in part, as with two peaks out of three.
        redrawn = rng.random(fresh.shape) < rng.choice([1.5 / len(small.sought), 1], (count, 1))
        mixed = np.where(redrawn, fresh, best.values[0])[redrawn.any(axis=1)]
        before, again = best.squares[0], _race(small, large, mixed)
        best = Minima.of(np.vstack([best.values, again.values]), np.r_[best.squares, again.squares])
        if best.squares[0] >= before * (1 - SAME) and np.isfinite(before):
            break
    typical = np.median(np.abs(first), axis=0)
    whole = lambda values: large.completed(values)[0]
    equal = best.values[best.squares <= best.squares[0] * (1 + SAME)]
    leader = plainest(large, equal, typical, phases(exact, small.slots), whole)
    return whole(np.vstack([leader, best.values[np.isfinite(best.squares)]]))


def _draws(whole: RowFit, small: RowFit, count: int, rng: np.random.Generator) -> np.ndarray:
    samples = {atom: np.ravel(v) for line in small.lines for atom, v in line.columns.items()}

    def rates(atom: Atom, rng: np.random.Generator, count: int) -> np.ndarray:
        line = [line for line in whole.lines if atom in line.columns][-1]
        return spectral_rates(line.columns[atom], line.measured, rng, count)

    misfits = [line.misfit for line in small.lines]
    return draw_starts(misfits, small.slots, samples, count, rng, rates)


def _race(small: Projected, large: Projected, starts: np.ndarray) -> Minima:
    field, minima = FIELD * len(small.sought), polish(small, starts, 0, 0)
    while field > FINALISTS:
        minima = polish(small, minima.values[:field], LEG, 1e-5)
        field //= 2
    minima = polish(large, minima.values[:FINALISTS], 2 * LEG, 1e-9)
    leaders = polish(large, minima.values[:2], 300, 1e-12)
    return Minima.of(
        np.vstack([leaders.values, minima.values[2:]]), np.r_[leaders.squares, minima.squares[2:]]
    )
