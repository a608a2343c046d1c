"""What the numerical jobs receive. All values are floats in SI."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Table:
    """Rows of finite values, in the order of the source."""

    columns: Mapping[str, np.ndarray]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Run:
    """One experiment on a grid.

    `coordinates` has a strictly ascending vector for each of the model's axes, in their order.
    Each field has those axes, and NaN in its gaps. It is a numpy array, or a dask array where
    the source is chunked or large. It may be a view of the user's array, so nothing writes to it.
    """

    label: str
    coordinates: tuple[np.ndarray, ...]
    fields: Mapping[str, Any]
    params: Mapping[str, float]


@dataclass(frozen=True)
class Runs:
    """Runs in an order that does not depend on the order in which they were given."""

    runs: tuple[Run, ...]
    notes: tuple[str, ...] = ()
