"""What a search must know of sines: their aliases and their phases."""

import numpy as np

from pidsl.fit.starts import PERIODIC, spacing
from pidsl.fit.statement import functions_in
from pidsl.fit.tables.rows import RowFit
from pidsl.model.polynomial import Atom


class Waves:
    """The sines of a fit. Their slopes are taken on a few rows."""

    def __init__(self, fit: RowFit) -> None:
        self.fit = fit
        self.spectra = {
            a: (line.columns[a], line.measured) for line in fit.lines for a in line.inputs
        }
        pairs = (
            (line, wave) for line in fit.lines for wave in functions_in(line.misfit, *PERIODIC)
        )
        self.phases = [(line.taking(slice(20)), wave.inner) for line, wave in pairs]
        self.rates = [
            (line, rate, spacing(self.spectra[atom][0], 0.01))
            for line, phase in self.phases
            for atom in line.inputs
            if (rate := phase.partial(atom))
        ]

    def aliased(self, values: np.ndarray) -> np.ndarray:
        """For sets of values: whether a wave makes half a turn between the closest samples."""
        found = np.zeros(len(values), bool)
        for line, rate, closest in self.rates:
            rates = np.broadcast_to(
                self.fit.derived(line, rate, values)[0], (len(values), len(line))
            )
            found |= np.median(np.abs(rates), axis=1) * closest > np.pi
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
