"""Files of arrays: numpy, Parquet, NetCDF, HDF5 and Zarr."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from pidsl.data.objects import from_frame, from_mapping, with_attributes, with_default_fill
from pidsl.data.store import Store, Variable, as_text, unit_attribute
from pidsl.model.errors import PidslError

LAZY_BYTES = 1 << 30  # a store with more than this is read piece by piece, through dask
CHUNK_BYTES = 1 << 24  # a task holds a chunk of every field and its neighbours, so keep it small
_NETCDF = threading.Lock()  # its C library is not safe for threads


def read_numpy(path: Path, label: str) -> Store:
    content = np.load(path, allow_pickle=False)
    if isinstance(content, np.ndarray) and content.dtype.names:
        return from_mapping({name: content[name] for name in content.dtype.names}, label)
    if isinstance(content, np.ndarray):
        return Store(label, {path.stem: Variable(content, attrs={"nameless": True})})
    arrays = {}
    with content:
        for name in content.files:
            try:
                arrays[name] = content[name]
            except ValueError:  # unpickling could run code
                arrays[name] = "pickled Python objects"
    return from_mapping(arrays, label)


def read_parquet(path: Path, label: str) -> Store:
    import pandas as pd

    return from_frame(pd.read_parquet(path), label)


@dataclass(frozen=True)
class _Stored:
    """An array that holds no file open, so that it can be sent to a dask worker."""

    read: Callable[[Path, str, Any], Any]
    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> Any:
        return self.read(self.path, self.name, key)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[...], dtype)


def _from_hdf5(path: Path, name: str, key: Any, column: str = "") -> Any:
    import h5py

    with h5py.File(path, "r") as file:
        return (file[name].fields(column) if column else file[name])[key]


def _members(group: Any, prefix: str = "", seen: Any = None) -> Iterator[tuple[str, Any, bool]]:
    """Groups and datasets, and whether a soft link leads to each. No link leads out of the file."""
    import h5py

    for name in group:
        link = group.get(name, getlink=True)
        if isinstance(link, h5py.ExternalLink) or (item := group.get(name)) is None:
            continue
        soft, seen = isinstance(link, h5py.SoftLink), set() if seen is None else seen
        yield prefix + name, item, soft
        if isinstance(item, h5py.Group) and (item.id, name) not in seen:
            seen.add((item.id, name))
            inner = _members(item, f"{prefix}{name}/", seen)
            yield from ((path, member, soft or linked) for path, member, linked in inner)


def read_hdf5(path: Path, label: str) -> Store:
    """Dimension scales name the axes. The columns of a compound table are variables."""
    import h5py

    variables: dict[str, Variable] = {}
    chunks = {}
    with h5py.File(path, "r") as file:
        for name, item, linked in _members(file):
            attrs = dict(item.attrs) | {"linked": linked}
            if not isinstance(item, h5py.Dataset):
                variables |= _attributes(f"{name}/", item.attrs)
            elif "not a netCDF variable" not in as_text(attrs.get("NAME", "")):
                scales = [
                    item if item.is_scale and item.ndim == 1 else d and d[0] for d in item.dims
                ]
                dims = tuple(s.name.rpartition("/")[2] if s else None for s in scales)
                values = _Stored(_from_hdf5, path.resolve(), name, item.shape or (), item.dtype)
                for column in item.dtype.names or ():
                    read = partial(_from_hdf5, column=column)
                    own = replace(values, read=read, dtype=item.dtype[column])
                    variables[f"{name}/{column}"] = Variable(own, None, None, {"linked": linked})
                if not item.dtype.names:
                    variables[name] = Variable(values, dims, unit_attribute(attrs), attrs)
                    chunks[name] = item.chunks
        attrs = {key: value for key, value in file.attrs.items() if not key.startswith("_")}
    return with_attributes(label, _lazy_if_large(label, variables, chunks), attrs)


def _attributes(prefix: str, attrs: Any) -> dict[str, Variable]:
    return {prefix + key: v for key, v in with_attributes("", {}, dict(attrs)).variables.items()}


def _from_netcdf(path: Path, name: str, key: Any) -> Any:
    from netCDF4 import Dataset, chartostring

    with _NETCDF, Dataset(path) as file:
        file.set_auto_maskandscale(False)  # `in_si` does this, alike for every format
        values = np.asarray(file[name][key])
    return chartostring(values) if values.dtype == "S1" and values.ndim else values


def read_netcdf(path: Path, label: str) -> Store:
    from netCDF4 import Dataset

    variables: dict[str, Variable] = {}
    chunks = {}
    with _NETCDF, Dataset(path.resolve()) as file:
        for group in (groups := [file]):
            groups += group.groups.values()
            prefix = f"{group.path}/".lstrip("/")
            variables |= _attributes(prefix, vars(group))
            for key, item in group.variables.items():
                name, dtype = prefix + key, np.dtype(item.dtype)
                attrs = with_default_fill(vars(item), dtype)
                names = item.dimensions[: -1 if dtype == "S1" else None]
                dims = tuple(None if dim.startswith("phony_dim") else dim for dim in names)
                values = _Stored(_from_netcdf, path.resolve(), name, item.shape[: len(dims)], dtype)
                variables[name] = Variable(values, dims, unit_attribute(attrs), attrs)
                chunks[name] = tuple(sizes) if isinstance(sizes := item.chunking(), list) else None
        _require_whole(path, label, file.disk_format, [variables[name].values for name in chunks])
    return with_attributes(label, _lazy_if_large(label, variables, chunks), {})


def _require_whole(path: Path, label: str, kind: str, arrays: list[Any]) -> None:
    """The library reads zeros beyond the end of a classic file."""
    if kind == "NETCDF3" and path.stat().st_size < size_in_bytes(arrays):
        raise PidslError(f"{label} is cut short", hint="copy or write it again")


def size_in_bytes(arrays: Iterable[Any]) -> int:
    return sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays)


def read_zarr(path: Path, label: str) -> Store:
    zarr = extra("zarr", "zarr", f"{label} is a Zarr store")
    group = zarr.open_group(path.resolve(), mode="r")  # a worker may run in another folder
    variables, chunks = {}, {}
    for name, item in group.members(max_depth=None):
        if hasattr(item, "shape"):
            attrs = dict(item.attrs)
            dims = attrs.get("_ARRAY_DIMENSIONS") or getattr(item.metadata, "dimension_names", None)
            if "_ARRAY_DIMENSIONS" in attrs and item.fill_value is not None:
                attrs["_FillValue"] = item.fill_value
            elif isinstance(attrs.get("_FillValue"), str) and item.dtype.kind == "f":
                attrs["_FillValue"] = _packed_float(attrs["_FillValue"])
            variables[name] = Variable(
                item, tuple(dims or ()) or None, unit_attribute(attrs), attrs
            )
            chunks[name] = item.chunks
    return with_attributes(label, _lazy_if_large(label, variables, chunks), dict(group.attrs))


def _packed_float(text: str) -> float:
    """JSON has no NaN, so xarray stores a fill value as the base64 of a double."""
    return float(np.frombuffer(import_module("base64").b64decode(text), "<f8")[0])


def _lazy_if_large(
    label: str, variables: dict[str, Variable], chunks: dict[str, Any]
) -> dict[str, Variable]:
    arrays = {name: variables[name].values for name in chunks}
    if size_in_bytes(arrays.values()) <= LAZY_BYTES:
        return variables
    dask = extra("dask.array", "dask", f"{label} is too large to read at once")
    for name, array in arrays.items():
        if array.ndim > 1 and array.dtype.kind in "fiu":  # coordinates are needed at once
            sizes = dask.core.normalize_chunks(
                "auto", array.shape, CHUNK_BYTES, array.dtype, previous_chunks=chunks[name]
            )
            meta = np.empty((0,) * array.ndim, array.dtype)
            lazy = dask.from_array(array, sizes, name=False, meta=meta)
            variables[name] = replace(variables[name], values=lazy)
    return variables


def extra(module: str, name: str, need: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        hint = f'in a clone of pidsl, run: pip install ".[{name}]"'
        raise PidslError(f"{need}, which needs the {name} extra", hint=hint) from None
