"""Keep a series of frames small: share what they have in common, and leave the rest on disk."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pidsl.data import arrays
from pidsl.data.store import ROW, Store
from pidsl.data.values import is_lazy

FEW = 4096  # values, which are not worth reading twice


def lightened(store: Store, first: Store, count: int, read: Callable[[], Store]) -> Store:
    """A frame of `count`, with the first one's arrays wherever it has the same, as a mesh's nodes.

    If the series is too large for memory, its other arrays are read again when they are needed.
    """
    variables = dict(store.variables)
    large = {
        name: v.values for name, v in variables.items() if v.dims != ROW and _is_large(v.values)
    }
    for name, values in list(large.items()):
        known = first.variables[name].values if name in first.variables else None
        if isinstance(known, np.ndarray) and np.array_equal(known, values):
            variables[name] = replace(variables[name], values=known)
            del large[name]
    if count * arrays.size_in_bytes(large.values()) > arrays.LAZY_BYTES:
        dask = arrays.extra("dask.array", "dask", f"the series of {first.label} is too large")
        from dask import delayed

        again = delayed(partial(_values, read))()
        for name, values in large.items():
            lazy = dask.from_delayed(delayed(np.asarray)(again[name]), values.shape, values.dtype)
            variables[name] = replace(variables[name], values=lazy)
    return replace(store, variables=variables)


def _is_large(values: Any) -> bool:
    numeric = getattr(values, "dtype", np.dtype(object)).kind in "fiu"
    return numeric and not is_lazy(values) and math.prod(values.shape) > FEW


def _values(read: Callable[[], Store]) -> dict[str, Any]:
    return {name: variable.values for name, variable in read().variables.items()}
