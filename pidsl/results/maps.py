"""Where a law of fields holds, and where it fails."""

from dataclasses import dataclass

import numpy as np

MOST_PLACES = 1_500


@dataclass(frozen=True, eq=False)
class FieldMap:
    """The windows' means over two axes, in SI, through the place where the law misses most."""

    axes: tuple[str, ...]  # one, if the fields have no other
    places: np.ndarray  # (windows, axes)
    target: np.ndarray
    fitted: np.ndarray
    others: tuple[tuple[str, float], ...] = ()  # where it lies along the other axes
    component: int = 0  # of the target, counted row by row; -1 for its curl

    @classmethod
    def through_worst(
        cls, axes: tuple[str, ...], centres: np.ndarray, pairs: np.ndarray, components: list[int]
    ) -> "FieldMap":
        """`pairs` is (components, windows, 2): the target and the law at these centres."""
        misses = np.abs(pairs[..., 0] - pairs[..., 1])
        component, worst = np.unravel_index(misses.argmax(), misses.shape)
        chosen = np.arange(len(centres))
        for axis in range(2, len(axes)):
            levels = np.unique(centres[:, axis])
            apart = np.abs(centres[chosen, axis] - centres[worst, axis])
            # Tiles of several sizes share no planes, so take as thick a slice as a lattice would.
            share = max(1 / len(levels), len(centres) ** (-1 / len(axes)) / 2)
            chosen = chosen[apart <= np.quantile(apart, share / 2, method="lower")]
        chosen = chosen[:: 1 + len(chosen) // MOST_PLACES]
        others = tuple(zip(axes[2:], centres[worst, 2:].tolist()))
        target, fitted = pairs[component, chosen].T
        return cls(axes[:2], centres[chosen, :2], target, fitted, others, components[component])
