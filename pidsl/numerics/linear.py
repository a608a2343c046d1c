"""Linear least squares, for one problem or a stack of them."""

import numpy as np

RIDGE = 1e-13  # of a column's length: it settles columns that repeat one another


def triangle(matrix: np.ndarray) -> np.ndarray:
    """The triangular factor, which stands for a tall matrix in any least-squares problem."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def nested_squares(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The squared residual of a fit to the first column, to the first two, and so on."""
    frame = np.linalg.qr(columns)[0]
    gains = frame.T @ target
    later = np.r_[np.cumsum(gains[:0:-1] ** 2)[::-1], 0]
    return np.asarray(np.sum((target - frame @ gains) ** 2) + later)


def least_squares(columns: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and residuals for columns (..., rows, count) and a target (..., rows).

    A problem with an entry that is not finite gets residuals that are not.
    """
    count = columns.shape[-1]
    target = np.broadcast_to(target, columns.shape[:-1])
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("...ij,...ij->...j", columns, columns))
        lengths = np.where(lengths > 0, lengths, 1)
        whole = np.zeros((*columns.shape[:-2], columns.shape[-2] + count, count + 1))
        whole[..., count:, :-1] = columns / lengths[..., None, :]
        whole[..., count:, -1] = target
        whole[~np.isfinite(whole.sum(axis=(-1, -2)))] = 0
        whole[..., :count, :-1] = RIDGE * np.eye(count)
        factor = triangle(whole)[..., :count, :]
        coefficients = np.linalg.solve(factor[..., :-1], factor[..., -1:])[..., 0] / lengths
        return coefficients, target - (columns @ coefficients[..., None])[..., 0]


def solve_normal(gram: np.ndarray, pull: np.ndarray, damping: float = 1e-14) -> np.ndarray:
    """Solve the normal equations with Marquardt's scaling, which is quick, if rough.

    Columns that repeat one another do no harm. An entry that is not finite gives NaN.
    """
    lengths = np.sqrt(gram.diagonal()) + 1e-150
    scaled = gram / lengths / lengths[:, None]
    scaled.flat[:: len(gram) + 1] = 1 + damping
    try:
        return np.asarray(np.linalg.solve(scaled, pull / lengths) / lengths)
    except np.linalg.LinAlgError:
        return np.full(len(pull), np.nan)
