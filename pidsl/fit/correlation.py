"""How far neighbouring residuals share their errors."""

from dataclasses import dataclass

import numpy as np

from pidsl.fit.objective import Observed

SUSPECT = 0.07  # a correlation with this chance is allowed for by half, and a surer one by more
LONGEST = 200_000  # rows from which the correlation is measured


@dataclass(frozen=True, eq=False)
class Drift:
    """Residuals k rows apart have the correlation `share * decay**k`."""

    along: str = ""  # the input by which they are ordered
    order: np.ndarray | None = None
    neighbours: float = 0.0  # the measured correlation of next neighbours
    chance: float = 1.0  # of one so high, if the residuals are independent
    share: float = 0.0
    decay: float = 0.0

    def middle(self, columns: np.ndarray) -> np.ndarray:
        """Of a sandwich: the correlations, whose inverse is tridiagonal, between the columns."""
        from scipy.linalg import solveh_banded

        if not self.share:
            return np.asarray(columns.T @ columns)
        band = np.outer([-self.decay, 1 + self.decay**2], np.ones(len(columns)))
        band[1, [0, -1]] = 1
        smooth = np.empty_like(columns)
        smooth[self.order] = solveh_banded(band / (1 - self.decay**2), columns[self.order])
        return np.asarray(columns.T @ (self.share * smooth + (1 - self.share) * columns))

    @property
    def worth(self) -> float:
        """How many independent samples one row counts for."""
        return 1 / (1 + 2 * self.share * self.decay / (1 - self.decay))


def drift_of(one: Observed, unknowns: float) -> Drift:
    """Along the input in whose order the residuals are most alike, run by run."""
    from scipy.special import ndtr

    residuals, count = one.misfit / one.deviations, len(one.misfit)
    if count < 4 or not one.inputs or not residuals.any():
        return Drift()
    orders = {name: _order(values, one.runs) for name, values in one.inputs.items()}
    alike = lambda r: float(r[1:] @ r[:-1] / (r @ r))
    found = {name: alike(residuals[order]) for name, order in orders.items()}
    along = max(found, key=found.__getitem__)
    # A fit takes up the smoothest part of the noise, which makes neighbours seem less alike.
    first = min(found[along] + unknowns * (1 + found[along]) / count, 1 - 1 / count)
    chance = min(1.0, len(found) * float(ndtr(-(found[along] * count + unknowns) / count**0.5)))
    if chance > 4 * SUSPECT or first <= 0:
        return Drift(along, None, found[along], chance)
    total = _summed_correlations(residuals[orders[along]][:LONGEST], unknowns)
    decay = min(max(first, 1 - first / total if total > 0 else 0), 1 - 1 / count)
    belief = 1 / (1 + (chance / SUSPECT) ** 2)
    return Drift(along, orders[along], found[along], chance, belief * first / decay, decay)


def _order(values: np.ndarray, runs: np.ndarray) -> np.ndarray:
    order = np.argsort(values, kind="stable")
    return order[np.argsort(runs[order], kind="stable")] if runs.any() else order


def _summed_correlations(residuals: np.ndarray, unknowns: float) -> float:
    """Over the distances 1, 2, ..., for as long as pairs of them are positive (Geyer's rule).

    The fit has taken a like amount from each, which is put back.
    """
    count, size = len(residuals), 2 ** int(np.log2(len(residuals)) + 2)
    products = np.fft.irfft(np.abs(np.fft.rfft(residuals, size)) ** 2)[: count // 2 * 2]
    end = max(1, 2 * int(np.argmax(np.r_[products.reshape(-1, 2).sum(axis=1), -1] < 0)))
    spread = 2 * products[:end].sum() / products[0] - 1
    return float(spread / max(0.3, 1 - 2 * end * unknowns / count) - 1) / 2
