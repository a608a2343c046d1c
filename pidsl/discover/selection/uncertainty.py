"""How well a solution fits, how its noise varies, and how well its coefficients are fixed."""

import numpy as np

from pidsl.discover.selection.dictionary import PRECISION, Dictionary
from pidsl.discover.selection.score import Solution, excess

NEIGHBOURS = 30  # windows over which the level of the noise is averaged
HIDDEN_ERROR = 8  # a systematic residual may hide its own size over this, squared, in any column
FOLDS = 5


def residuals(
    dictionary: Dictionary, solution: Solution, run: int, noise: bool = False
) -> np.ndarray:
    """Unweighted, by (components, windows)."""
    return dictionary.design(run, solution.subset, noise) @ np.r_[-solution.coefficients, 1]


def misfits(dictionary: Dictionary, solution: Solution) -> np.ndarray:
    """For each run, the mean squares of its target, its residual, and what noise leaves of that."""
    levels, combination = [], np.r_[-solution.coefficients, 1]
    for run, rows in enumerate(dictionary.rows):
        design, twin = (dictionary.design(run, solution.subset, noise) for noise in (False, True))
        target, residual, noise = (
            np.vdot(part, part) / max(part.size, 1)
            for part in (design[..., -1], design @ combination, twin @ combination)
        )
        levels.append((target, residual, excess(rows.independent, residual, noise)))
    return np.array(levels)


def reweighted(dictionary: Dictionary, solution: Solution) -> list[np.ndarray]:
    """One over each row's error: the noise around it, and its run's systematic misfit."""
    target, residual, systematic = misfits(dictionary, solution).T
    # No run may count as far better than the rest, or the fit would bend to match it alone.
    typical = np.median(residual / np.maximum(target, 1e-300))
    floors = np.maximum(typical / 30, PRECISION**2) * target + 1e-300
    floors += [rows.resolution**2 for rows in dictionary.rows]
    weights = []
    for run, rows in enumerate(dictionary.rows):
        squares = residuals(dictionary, solution, run, noise=True) ** 2
        around = rows.neighbours.mean(squares, NEIGHBOURS)
        shape = 0.2 + 0.8 * np.maximum(around, 0) / max(squares.mean(), 1e-300)
        noise = (residual[run] - systematic[run]) * shape
        weights.append(1 / np.sqrt(np.maximum(noise + systematic[run], floors[run])))
    return weights


def weighted(dictionary: Dictionary, solution: Solution, noise: bool = False) -> list[np.ndarray]:
    return [
        dictionary.design(run, solution.subset, noise) * w[:, :, None]
        for run, w in enumerate(dictionary.weights)
    ]


def scatter(dictionary: Dictionary, solution: Solution) -> np.ndarray:
    """The coefficients' covariance from the scatter of the residuals and of their twins.

    Neighbouring windows overlap, so their pulls on a coefficient are summed before squaring.
    """
    size, robust = len(solution.subset), np.zeros(())
    combination = np.r_[-solution.coefficients, 1]
    designs, twins = weighted(dictionary, solution), weighted(dictionary, solution, True)
    inverse = solution.inverse @ solution.inverse.T
    trust = min(1.0, solution.noise / max(solution.residual, 1e-300)) / 2
    for rows, design, twin in zip(dictionary.rows, designs, twins):
        for share, errors in ((1 - trust, design @ combination), (trust, twin @ combination)):
            sums = rows.neighbours.pooled(design[..., :-1] * errors[..., None])
            moves = sums @ solution.inverse @ solution.inverse.T
            robust = robust + share * moves.T @ moves
    count = sum(d[..., 0].size for d in designs)
    plain = inverse * solution.residual / count
    # With few windows the robust estimate is itself noisy, so it may not fall far below the plain.
    lift = np.sqrt(
        np.maximum(
            1, (0.7 + 30 / (30 + count)) * np.diag(plain) / np.maximum(np.diag(robust), 1e-300)
        )
    )
    samples = dictionary.independent
    return robust * np.outer(lift, lift) * (samples + 4) / max(samples - size, 1)


def covariance(dictionary: Dictionary, solution: Solution, rough: bool = False) -> np.ndarray:
    """With an allowance for the part of a systematic error that the fit has absorbed.

    The `rough` one is quick: it takes the windows' errors to be alike.
    """
    inverse = solution.inverse @ solution.inverse.T
    hidden = excess(dictionary.independent, solution.residual, solution.noise) + PRECISION**2
    plain = inverse * solution.residual / dictionary.independent
    return (plain if rough else scatter(dictionary, solution)) + inverse * hidden / HIDDEN_ERROR


def cross_validated(dictionary: Dictionary, solution: Solution) -> tuple[float, np.ndarray]:
    """r2 with each stretch of windows left out in turn, and (measured, fitted) for each row."""
    designs = weighted(dictionary, solution)
    design = np.concatenate([d.reshape(-1, d.shape[2]) for d in designs])
    weights = np.concatenate([w.ravel() for w in dictionary.weights])
    places = [rows.progress for rows in dictionary.rows]
    folds = (
        np.concatenate(
            [
                np.tile((FOLDS * p).astype(int) + i, len(d))
                for i, (p, d) in enumerate(zip(places, designs))
            ]
        )
        % FOLDS
    )
    columns, target = design[:, :-1], design[:, -1]
    fitted = np.zeros_like(target)
    for fold in (folds == i for i in np.unique(folds)):
        fitted[fold] = columns[fold] @ np.linalg.lstsq(columns[~fold], target[~fold])[0]
    centred = target - weights * (weights @ target) / (weights @ weights)
    errors = ((target - fitted) ** 2).sum()
    steady = centred @ centred < 1e-2 * (target @ target) and centred @ centred < 2 * errors
    total = (
        target @ target if steady else centred @ centred
    )  # a constant has no variance to explain
    pairs = np.c_[target, fitted] * dictionary.scale / weights[:, None]
    return float(1 - errors / max(total, 1e-300)), pairs
