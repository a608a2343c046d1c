"""Find the least minimum of a fit with no starting values."""

from dataclasses import dataclass, replace

import numpy as np

from pidsl.fit.objective import polish
from pidsl.fit.signs import SAME, plainest
from pidsl.fit.starts import draw_starts
from pidsl.fit.tables.rows import Projected, RowFit, RowLine
from pidsl.fit.tables.waves import Waves
from pidsl.numerics.nonlinear import Minima

DRAWS = 200  # for each unknown that is searched for
FIELD = 12  # likewise: the best draws, which race
FINALISTS = 6
LEG = 8  # steps of a race, after which its worse half is dropped
RESTARTS = 4
SEARCH_ROWS, JUDGING_ROWS = 300, 3000


def thinned(line: RowLine, count: int) -> RowLine:
    """A quarter of the rows span the response's range, so that a narrow peak is not lost.

    The ends of each input are kept too, where a root or a logarithm may fail. The others are the
    first ones, since a line's rows are shuffled.
    """
    if len(line) <= count:
        return line
    low, high = line.measured.min(), line.measured.max()
    levels = ((line.measured - low) / (high - low or 1) * (count // 4)).astype(int)
    firsts = np.full(count // 4 + 1, 0)
    firsts[levels[::-1]] = np.arange(len(line))[::-1]
    ends = [end(line.columns[atom]) for atom in line.inputs for end in (np.argmin, np.argmax)]
    return line.taking(np.union1d([*firsts, *ends], np.arange(count - count // 4)))


def least_minima(fit: RowFit, hints: np.ndarray | None = None) -> np.ndarray:
    """Sets of values for a fit whose slots are all shared, the best first."""
    fit = fit.on([replace(line, spread=None) for line in fit.lines])
    on = lambda rows: Projected(fit.on([thinned(line, rows) for line in fit.lines]))
    race = _Race(on(SEARCH_ROWS), on(JUDGING_ROWS), Waves(fit))
    if not len(sought := race.small.sought):
        return Projected(fit).least(np.empty((1, 0)))
    rng, count = np.random.default_rng(0), DRAWS * len(sought)
    first, *later = np.split(race.draws(count * (1 + RESTARTS), rng), 1 + RESTARTS)
    best = race.run(first if hints is None else np.vstack([hints[:, sought], first]))
    for fresh in later if len(sought) > 1 else ():
        # A wrong minimum is often right in part, as with two peaks out of three.
        redrawn = rng.random(fresh.shape) < rng.choice([1.5 / len(sought), 1], (count, 1))
        mixed = np.where(redrawn, fresh, best.values[0])[redrawn.any(axis=1)]
        before, best = best.squares[0], _together(best, race.run(mixed))
        if best.squares[0] >= before * (1 - SAME) and np.isfinite(before):
            break
    leader = race.plainest(best, np.median(np.abs(first), axis=0))
    return race.large.least(np.vstack([leader, best.values[np.isfinite(best.squares)]]))


def _together(first: Minima, second: Minima) -> Minima:
    return Minima.of(np.vstack([first.values, second.values]), np.r_[first.squares, second.squares])


@dataclass(frozen=True)
class _Race:
    """It is run on a few rows, and judged on more."""

    small: Projected
    large: Projected
    waves: Waves

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        lines, slots = self.small.fit.lines, self.small.fit.slots
        samples = {atom: np.ravel(v) for line in lines for atom, v in line.columns.items()}
        misfits = [line.misfit for line in lines]
        drawn = draw_starts(misfits, slots, samples, count, rng, self.waves.spectra)
        return drawn[:, self.small.sought]

    def run(self, starts: np.ndarray) -> Minima:
        field, minima = FIELD * len(self.small.sought), self._leg(self.small, starts, 0, 0)
        while field > FINALISTS:
            minima = self._leg(self.small, minima.values[:field], LEG, 1e-5)
            field //= 2
        minima = self._leg(self.large, minima.values[:FINALISTS], 2 * LEG, 1e-9)
        leaders = self._leg(self.large, minima.values[:2], 300, 1e-12)
        return _together(leaders, Minima.of(minima.values[2:], minima.squares[2:]))

    def _leg(self, problem: Projected, starts: np.ndarray, steps: int, gain: float) -> Minima:
        """An alias fits as well as the true wave, so it is put last."""
        minima = polish(problem, starts, steps, gain)
        if not self.waves.rates:
            return minima
        aliased = self.waves.aliased(problem.completed(minima.values)[0])
        return Minima.of(minima.values, np.where(aliased, np.inf, minima.squares))

    def plainest(self, minima: Minima, typical: np.ndarray) -> np.ndarray:
        whole, names = lambda values: self.large.completed(values)[0], self.large.slots.names
        equal = minima.values[minima.squares <= minima.squares[0] * (1 + SAME)]
        turns = self.waves.half_turns(whole(equal[:1])[0])
        halves = {names.index(name): half for name, half in turns.items() if name in names}
        return plainest(self.large, equal, typical, halves, whole)
