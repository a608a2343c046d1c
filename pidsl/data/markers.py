"""Numbers that instruments write for a failed reading: -999 and its kin, and exact zeros."""

import re
from collections.abc import Sequence

import numpy as np

_NINES = re.compile(r"-9{2,}(\.9+|\.25)?|9{4,}(\.9+)?|-3276[78]|32767|65535|-?(1|9\.9+1?)e\+[23]\d")
FAR = 5.0  # times the range of all other values
JUMP = 3.0  # times the step beside it; a front that rises as a square root stays below this
NEIGHBOURS = 10


def sentinels(values: np.ndarray) -> list[float]:
    """The conventional markers that stand well clear of all other values."""
    found: list[float] = []
    for sign, end in ((-1, np.fmin), (1, np.fmax)):
        rest, marks = values, []
        while rest.size and _NINES.fullmatch(f"{(extreme := end.reduce(rest, None)):.6g}"):
            if sign * extreme < 0:
                break
            marks.append(float(extreme))
            rest = rest[(rest != extreme) & (rest == rest)]
        while marks and not _stands_clear(marks[-1], values, rest[~np.isin(rest, found)]):
            rest = np.append(rest, marks.pop())
        found += marks
    return found


def _stands_clear(mark: float, values: np.ndarray, rest: np.ndarray) -> bool:
    low, high = (float(rest.min()), float(rest.max())) if rest.size else (0.0, 0.0)
    if low == high:
        return mark <= -999
    gap = low - mark if mark < 0 else mark - high
    if abs(mark) >= 1e20:  # a mass may well be 1e30
        return gap > 1e6 * max(high, -low)
    # A lone value may be an outlier, and a large positive one the end of a long tail.
    doubts = int(np.count_nonzero(values == mark) == 1) + (mark > 0)
    return mark < 0 <= low or gap > (high - low) * FAR**doubts


def zeros_are_gaps(field: np.ndarray, zeros: np.ndarray) -> bool:
    """Whether a field on a grid breaks off at its zeros. At a wall or a front it runs into them."""
    pairs = []
    for axis in range(field.ndim):
        for way in (1, -1):
            f, z = (np.moveaxis(array, axis, 0)[::way] for array in (field, zeros))
            edge = z[:-2] & ~z[1:-1] & ~z[2:]
            pairs.append([f[1:-1][edge], f[2:][edge]])
    beside = np.concatenate(pairs, axis=1)
    last, next_last = beside[:, np.isfinite(beside).all(axis=0)]
    # Counts and switches keep to a few levels, of which zero is one.
    if not last.size or np.mean(last == next_last) > 0.5:
        return False
    return bool(np.median(abs(last)) > JUMP * np.median(abs(last - next_last)))


def zeros_are_failures(column: np.ndarray, others: Sequence[np.ndarray]) -> bool:
    """Whether a column's zeros lie apart from its other values, on rows like any other."""
    zeros = column == 0
    rest = np.unique(column[~zeros])
    if not zeros.any() or len(rest) <= NEIGHBOURS or rest[0] < 0 < rest[-1]:
        return False
    sizes = np.sort(abs(rest))
    varied = [own for own in others if np.ptp(own)]
    if sizes[0] < FAR * (sizes[NEIGHBOURS] - sizes[0]) / NEIGHBOURS or not varied:
        return False
    # A wall, a blank or a threshold puts the zeros at one end of some other column, or together.
    from scipy.spatial import KDTree

    ranks = np.transpose([np.searchsorted(np.sort(own), own) for own in varied])
    if any((own[zeros] == 0).all() for own in varied) or zeros.sum() < 3:
        return False
    near = KDTree(ranks).query(ranks[zeros][:1000], 3)[1]
    return bool((zeros[near].sum(axis=1) - 1).mean() / 2 < (1 + zeros.mean()) / 3)
