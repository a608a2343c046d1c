"""What a search must know of sines: their likely frequencies, their aliases and their phases."""

import numpy as np

from pidsl.fit.starts import PERIODIC
from pidsl.fit.statement import functions_in
from pidsl.fit.tables.rows import RowFit
from pidsl.model.polynomial import Atom

MOST_BINS = 2**17
OVERSAMPLING = 8


class Waves:
    """The sines of a fit. Their slopes are taken on a few rows."""

    def __init__(self, fit: RowFit) -> None:
        self.fit = fit
        pairs = (
            (line, wave) for line in fit.lines for wave in functions_in(line.misfit, *PERIODIC)
        )
        self.phases = [(line.taking(slice(20)), wave.inner) for line, wave in pairs]
        self.rates = [
            (line, rate, self._spacing(atom, 0.01))
            for line, phase in self.phases
            for atom in line.inputs
            if (rate := phase.partial(atom))
        ]

    def _column(self, atom: Atom) -> tuple[np.ndarray, np.ndarray]:
        line = [line for line in self.fit.lines if atom in line.columns][-1]
        return line.columns[atom], line.measured

    def _spacing(self, atom: Atom, share: float) -> float:
        return float(np.quantile(np.diff(np.unique(self._column(atom)[0])), share))

    def frequencies(self, atom: Atom, rng: np.random.Generator, count: int) -> np.ndarray:
        """Angular frequencies along an input, drawn by their share of the response's spectrum."""
        x, y = self._column(atom)
        step = max(self._spacing(atom, 0.1), np.ptp(x) / MOST_BINS)
        binned = np.bincount(np.rint((x - x.min()) / step).astype(int), y - y.mean())
        sizes = np.abs(np.fft.rfft(binned, length := OVERSAMPLING * len(binned)))[1:] + 1e-300
        weights = sum(
            (sizes / sizes.max()) ** p / ((sizes / sizes.max()) ** p).sum() for p in (1, 8)
        )
        bins = 1 + rng.choice(len(sizes), count, p=weights / 2)
        return np.asarray(2 * np.pi * bins / (length * step))

    def aliased(self, values: np.ndarray) -> np.ndarray:
        """For sets of values: whether a wave makes half a turn between the closest samples."""
        found = np.zeros(len(values), bool)
        for line, rate, spacing in self.rates:
            rates = np.broadcast_to(
                self.fit.derived(line, rate, values)[0], (len(values), len(line))
            )
            found |= np.median(np.abs(rates), axis=1) * spacing > np.pi
        return found

    def half_turns(self, values: np.ndarray) -> dict[str, float]:
        """The unknowns that only shift a wave, with the change that makes half a turn."""
        found = {}
        for line, phase in self.phases:
            for name in self.fit.slots.places:
                slope = phase.partial(own := Atom(name=name))
                if slope and not {own, *line.inputs} & set(slope.atoms()):
                    found[name] = np.pi / abs(self.fit.evaluated(line, slope, values)[0])
        return found
