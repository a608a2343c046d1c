"""Constrained kernel ridge regression, after Dimensionally Consistent Learning with Buckingham Pi.

Minimise the error of a regression of the output on the groups exp(logs @ exponents), plus L1 and
L2 penalties. The exponents are combinations of a basis of the null space, so the constraint is
exact. The kernel is expanded about some of the rows (Nyström), so the cost is linear in the rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from pidsl.collapse.methods.conditioning import known_features, scaled_outputs, whitened_exponents
from pidsl.collapse.sample import spaced
from pidsl.numerics.nonlinear import walk_down

RIDGE = 1e-4
L1 = L2 = 1e-4
STARTS, FINALISTS = 20, 3
SCOUT_ROWS = 300
CENTRES = 20  # for each group


@dataclass(frozen=True, eq=False)
class KernelRows:
    points: np.ndarray  # logs @ basis
    known: np.ndarray
    outputs: np.ndarray
    basis: np.ndarray
    penalty: float = 1.0  # the share of L1 and L2 that applies

    def scouted(self) -> "KernelRows":
        rows = spaced(len(self.points), SCOUT_ROWS)
        return KernelRows(self.points[rows], self.known[rows], self.outputs[rows], self.basis)

    def features(self, mix: np.ndarray) -> np.ndarray:
        return np.hstack([np.exp(np.minimum(self.points @ mix, 10)), self.known])


def find_exponents(
    logs: np.ndarray,
    outputs: np.ndarray,
    dimensions: np.ndarray,
    count: int,
    known: np.ndarray,
    constrained: bool | str,
) -> np.ndarray:
    """A column of exponents for each of `count` groups, beyond the known ones."""
    basis = whitened_exponents(logs, dimensions * bool(constrained))
    table = KernelRows(
        logs @ basis, known_features(logs, known) / 2, scaled_outputs(outputs), basis
    )
    scout = table.scouted()
    # Small exponents give a smooth first fit, which feels the trend of the data from afar.
    starts = np.linalg.qr(np.random.default_rng(0).normal(size=(STARTS, basis.shape[1], count)))[0]
    fits = [_descend(scout, start / 3, 8) for start in starts]
    fits.sort(key=KernelFit.left_out_error)
    best = min((_descend(table, f.mix, 12) for f in fits[:FINALISTS]), key=KernelFit.left_out_error)
    # The penalties have chosen among equal fits. Shrunk with the error, they no longer bias it.
    for _ in range(2):
        best = _descend(replace(table, penalty=min(1.0, best.left_out_error())), best.mix, 12)
    return basis @ best.mix


def _kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = (points**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * points @ centres.T
    return np.exp(-np.clip(squares, 0, 50))


def _spread_out(points: np.ndarray) -> np.ndarray:
    """Centres that cover the points: each is the farthest from those before."""
    chosen: list[np.ndarray] = []
    gaps = np.full(len(points), np.inf)
    while len(chosen) < min(CENTRES * points.shape[1], len(points) // 2) and gaps.max() > 1e-3:
        chosen.append(points[gaps.argmax()])
        gaps = np.minimum(gaps, ((points - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen)


class KernelFit:
    """The ridge regression on the groups whose exponents are `table.basis @ mix`."""

    def __init__(self, table: KernelRows, mix: np.ndarray, centres: np.ndarray) -> None:
        self.table, self.mix, self.centres = table, mix, centres
        self.features, self.exponents = table.features(mix), table.basis @ mix
        self.design = _kernel(self.features, centres)
        self.norm = RIDGE * (_kernel(centres, centres) + 1e-4 * np.eye(len(centres)))
        self.gram = self.design.T @ self.design + self.norm
        self.weights = np.linalg.solve(self.gram, self.design.T @ table.outputs)
        self.residual = table.outputs - self.design @ self.weights
        error = (self.residual**2).sum() + (self.weights * (self.norm @ self.weights)).sum()
        sizes = L1 * np.abs(self.exponents).sum() + L2 * (self.exponents**2).sum()
        self.squares = error / len(self.design) + table.penalty * sizes

    def left_out_error(self) -> float:
        """Starts are compared by this: the error in training favours groups that fit the noise."""
        leverage = (self.design * np.linalg.solve(self.gram, self.design.T).T).sum(axis=1)
        misses = self.residual / np.maximum(1 - leverage, 0.1)[:, None]
        return float((misses**2).sum(axis=1).mean())

    def quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        """Gauss-Newton's curvature and downhill slope in `mix`, the weights being refitted."""
        table, (rows, count) = self.table, (len(self.design), self.mix.shape[1])
        groups = self.features[:, None, :count]
        pulls = np.tensordot(
            self.design, self.weights[:, :, None] * self.centres[:, None, :count], 1
        )
        slopes = 2 * groups * (pulls - (self.design @ self.weights)[:, :, None] * groups)
        jacobian = table.points[:, None, :, None] * slopes[:, :, None, :]
        flat = jacobian.reshape(-1, self.mix.size)
        overlap = self.design.T @ jacobian.reshape(rows, -1)
        absorbed = np.linalg.solve(self.gram, overlap).reshape(-1, self.mix.size)
        curvature = flat.T @ flat - overlap.reshape(-1, self.mix.size).T @ absorbed
        # |x| lies under the parabola that touches it at the present exponents.
        stiffness = table.penalty * (L2 + L1 / (2 * np.abs(self.exponents).ravel() + 1e-6))
        basis = np.kron(table.basis, np.eye(count))
        penalty = basis.T * stiffness @ basis
        slope = flat.T @ self.residual.ravel() / rows - penalty @ self.mix.ravel()
        return curvature / rows + penalty, slope

    def moved(self, step: np.ndarray) -> "KernelFit":
        step = step.reshape(self.mix.shape)
        return KernelFit(self.table, self.mix + step / max(1, 3 * np.abs(step).max()), self.centres)


def _descend(table: KernelRows, mix: np.ndarray, steps: int) -> KernelFit:
    """The centres follow the groups from step to step."""
    fit = KernelFit(table, mix, _spread_out(table.features(mix)))
    for _ in range(steps):
        moved = walk_down(fit, 1, 1.0)
        gain = 1 - moved.squares / fit.squares
        fit = KernelFit(table, moved.mix, _spread_out(moved.features))
        if gain < 1e-4:
            break
    return fit
