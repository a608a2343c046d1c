"""Choose a few of many vectors, one at a time. The vectors are rows."""

import numpy as np

from pidsl.numerics.linear import least_squares

LONGEST_RUN = 80


def first_independent(rows: np.ndarray, count: int, tolerance: float) -> list[int]:
    """The earliest rows that each leave the span of those before by more than this sine."""
    rest = _unit(rows)
    chosen: list[int] = []
    while len(chosen) < count and (fresh := np.linalg.norm(rest, axis=1) > tolerance).any():
        chosen.append(int(fresh.argmax()))
        _take_out(rest, chosen[-1])
    return chosen


def exact_combination(rows: np.ndarray, target: np.ndarray) -> dict[int, float]:
    """The few rows that add up to the target to round-off, with their coefficients; or none.

    Greedy selection picks wrong neighbours at first, so it runs far past the length of any law.
    Once the true rows are all in, the residual vanishes, and the others' coefficients with it.
    """
    rest, chosen = _unit(np.vstack([rows, target])), list[int]()
    while not rest[-1] @ rest[-1] < 1e-24:
        lengths = np.einsum("ij,ij->i", rest, rest)[:-1]
        if len(chosen) > min(len(target) // 2, LONGEST_RUN) or not lengths.max() > 1e-22:
            return {}
        chosen.append(int(np.argmax((rest[:-1] @ rest[-1]) ** 2 / (lengths + 1e-22))))
        _take_out(rest, chosen[-1])
    while chosen:  # drop the row that is least missed, until one is
        frame, triangle = np.linalg.qr(_unit(rows[chosen]).T)
        inverse = np.linalg.pinv(triangle, rcond=0)
        missed = abs(inverse @ (target @ frame)) / np.linalg.norm(inverse, axis=1)
        if missed.min() > 1e-11 * np.linalg.norm(target):
            return dict(zip(chosen, least_squares(rows[chosen].T, target)[0].tolist()))
        del chosen[missed.argmin()]
    return {}


def _unit(rows: np.ndarray) -> np.ndarray:
    """A row that is not finite becomes zero."""
    lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return np.asarray(np.where(np.isfinite(lengths), rows / lengths, 0))


def _take_out(rows: np.ndarray, place: int) -> None:
    """Remove the direction of one row from all of them."""
    direction = _unit(rows[[place]])[0]
    rows -= np.outer(rows @ direction, direction)
