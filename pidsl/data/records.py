"""What the numerical jobs receive. All values are floats in SI."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Table:
    """Rows of finite values, in the order of the source."""

    columns: Mapping[str, np.ndarray]
    notes: tuple[str, ...] = ()
    deviations: Mapping[str, np.ndarray] = field(default_factory=dict)  # from `error` traits
    keys: tuple[str, ...] = ()  # of the runs, sorted, as in `Run.key`
    run: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # of each row, among `keys`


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
    deviations: Mapping[str, Any] = field(default_factory=dict)  # of fields, from `error` traits
    key: str = ""  # the values of its `by` columns, or else what tells its file from the others


@dataclass(frozen=True)
class Cloud:
    """One experiment at points that form no grid.

    `points[k]` holds those of frame k, a row for each and a column for each axis of space, and
    `fields[name][k]` the values there, with NaN in the gaps. Fixed nodes are one array, which
    every frame shares, and a field is then a numpy or dask array of the shape (frames, nodes).
    Points that move give tuples of arrays. A model with no time has one frame, at 0.
    """

    label: str
    times: np.ndarray  # strictly ascending
    points: tuple[np.ndarray, ...]
    fields: Mapping[str, Any]
    params: Mapping[str, float]
    deviations: Mapping[str, Any] = field(default_factory=dict)
    key: str = ""

    @property
    def fixed(self) -> bool:
        return self.points[0] is self.points[-1]


@dataclass(frozen=True)
class Runs:
    """Runs in an order that does not depend on the order in which they were given."""

    runs: tuple[Any, ...]  # each a Run, or a Cloud if the caller takes those
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """How a scalar was read from one source. The range is in the declared unit."""

    name: str
    file: str
    variable: str  # the column or variable, as the source spells it
    unit: str | None  # as the source spells it; None where the declared unit holds
    read_as: str  # the unit in force, with explicit * and /, and its size in SI
    low: float  # NaN for a lazy array, whose values are not read
    high: float
    count: int
    gaps: int


@dataclass(frozen=True)
class Entry:
    """A column or a numeric variable of a file, seen without a model."""

    name: str  # without its unit
    unit: str | None
    dims: tuple[str | None, ...]  # ("row",) in a table, and None for an axis with no name
    shape: tuple[int, ...]
    numeric: bool  # a column of text may name the runs
    rises: int = 0  # how often a column's value rises from one row to the next
    falls: int = 0  # and how often it falls; any change of a text counts here
    named: bool = True  # False where the table has no header, and `name` is made up


@dataclass(frozen=True)
class Dropped:
    """A row that gives no value."""

    file: str
    line: int  # of a file of text or a sheet, and otherwise the row, counted from 1
    reason: str
