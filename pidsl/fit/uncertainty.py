"""The covariance of the values, by a sandwich that allows for correlated residuals."""

from dataclasses import dataclass

import numpy as np

from pidsl.fit.correlation import Drift
from pidsl.fit.weighting import Optimum
from pidsl.numerics.covariance import student
from pidsl.numerics.linear import triangle
from pidsl.numerics.nonlinear import sum_of_squares

LEVEL = 0.975  # of each end
FEWEST = 4  # degrees of freedom, to which correlation can bring the residuals down
FLAT = 1e-11  # a combination whose slope is this much smaller than the largest has none


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`plain` inverts the normal matrix. The diagonal of `reach` holds the squared margins."""

    plain: np.ndarray
    reach: np.ndarray
    flat: np.ndarray  # whether each slot moves along a combination that changes nothing
    factor: float  # from a variance in the residuals' deviations to a squared margin
    widening: float  # of the margins by the residuals' correlation, at most

    @property
    def margins(self) -> np.ndarray:
        return np.where(self.flat, np.inf, np.sqrt(np.diag(self.reach)))

    def band(self, slopes: np.ndarray) -> np.ndarray:
        """The margins of functions with these slopes (slots, functions)."""
        return np.asarray(np.sqrt(np.abs((slopes * (self.reach @ slopes)).sum(axis=0))))


def uncertainty_of(
    solution: Optimum,
    drifts: list[Drift],
    spent: float = 0.0,
    flat: float = FLAT,
) -> Uncertainty:
    """`spent` counts what was fitted besides the slots, such as the starts of trajectories."""
    from scipy.special import chdtrc, ndtri

    slopes = solution.slopes
    lengths = np.sqrt(sum_of_squares(slopes))
    lengths = np.where(lengths > 0, lengths, 1)
    _, sizes, axes = np.linalg.svd(triangle((slopes / lengths[:, None]).T))
    sizes = np.r_[sizes, np.zeros(len(axes) - len(sizes))]
    seen = sizes > flat * sizes.max(initial=0)
    root = axes[seen].T / sizes[seen] / lengths[:, None]
    basis, ends = slopes.T @ root, np.cumsum([len(one.misfit) for one in solution.observed])
    blocks = zip(np.split(basis, ends[:-1]), drifts)
    middle = np.sum([drift.middle(block) for block, drift in blocks], axis=0)

    squares = sum(sum_of_squares(one.misfit / one.deviations) for one in solution.observed)
    freedom = max(1.0, ends[-1] - spent - min(float(np.trace(middle)), ends[-1] / 2 + len(middle)))
    worth = sum(len(one.misfit) * drift.worth for one, drift in zip(solution.observed, drifts))
    quantile = student(max(min(FEWEST, ends[-1] - spent - len(middle)), freedom * worth / ends[-1]))
    if not all(one.stated for one in solution.observed):
        factor = quantile**2 * max(squares, ends[-1] * (squares < 1)) / freedom
    else:  # errors that are too small are scaled up, and errors that are too large are believed
        believed = chdtrc(freedom, squares) > 0.05
        factor = (ndtri(LEVEL) if believed else quantile) ** 2 * max(1, squares / freedom)
    plain, sandwich = root @ root.T, root @ middle @ root.T
    ratios = np.diag(sandwich) / np.where(np.diag(plain) > 0, np.diag(plain), 1)
    moves = np.abs(axes[~seen]).max(axis=0, initial=0) > 1e-4
    return Uncertainty(
        plain, factor * sandwich, moves, float(factor), float(np.sqrt(ratios.max(initial=1)))
    )
