"""Files of arrays: numpy, Parquet, MATLAB, NetCDF, HDF5 and Zarr."""

import math
import warnings
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from pidsl.data.objects import from_dataset, from_frame, from_mapping, with_attributes
from pidsl.data.store import Store, Variable, as_text, unit_attribute
from pidsl.model.errors import PidslError

LAZY_BYTES = 1 << 30  # a store with more than this is read piece by piece, through dask
CHUNK_BYTES = 1 << 24  # a task holds a chunk of every field and its neighbours, so keep it small


def read_numpy(path: Path, label: str) -> Store:
    content = np.load(path, allow_pickle=False)
    if isinstance(content, np.ndarray):
        names = content.dtype.names
        return from_mapping(
            {n: content[n] for n in names} if names else {path.stem: content}, label
        )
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


def read_matlab(path: Path, label: str) -> Store:
    from pymatreader import read_mat

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about objects, which are an error only if they are used
        content = read_mat(path)
    return from_mapping({k: v for k, v in content.items() if not k.startswith("__")}, label)


@dataclass(frozen=True)
class _Stored:
    """An HDF5 array that holds no file open, so that it can be sent to a dask worker."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> Any:
        import h5py

        with h5py.File(self.path, "r") as file:
            return file[self.name][key]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[()], dtype)


def read_hdf5(path: Path, label: str) -> Store:
    """HDF5, and NetCDF-4, whose dimensions are HDF5's dimension scales."""
    import h5py

    variables: dict[str, Variable] = {}
    chunks = {}

    def visit(name: str, item: Any) -> None:
        attrs = dict(item.attrs)
        if not isinstance(item, h5py.Dataset):
            inner = with_attributes(label, {}, attrs).variables
            variables.update({f"{name}/{key}": value for key, value in inner.items()})
        elif "not a netCDF variable" not in as_text(attrs.get("NAME", "")):
            scales = [item if item.is_scale and item.ndim == 1 else d and d[0] for d in item.dims]
            dims = tuple(s.name.rpartition("/")[2] if s else None for s in scales)
            values = _Stored(path.resolve(), name, item.shape or (), item.dtype)
            variables[name] = Variable(values, dims, unit_attribute(attrs), attrs)
            chunks[name] = item.chunks

    with h5py.File(path, "r") as file:
        file.visititems(visit)
        attrs = {key: value for key, value in file.attrs.items() if not key.startswith("_")}
    return with_attributes(label, _lazy_if_large(label, variables, chunks), attrs)


def read_netcdf3(path: Path, label: str) -> Store:
    import xarray as xr

    dataset = xr.open_dataset(path, engine="scipy", decode_cf=False, cache=False)
    if dataset.nbytes > LAZY_BYTES:
        _extra("dask.array", "dask", f"{label} is too large to read at once")
        return from_dataset(dataset.chunk(f"{CHUNK_BYTES} B"), label)
    return from_dataset(dataset, label)


def read_zarr(path: Path, label: str) -> Store:
    group = _extra("zarr", "zarr", f"{label} is a Zarr store").open_group(path, mode="r")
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
    if sum(math.prod(a.shape) * a.dtype.itemsize for a in arrays.values()) <= LAZY_BYTES:
        return variables
    dask = _extra("dask.array", "dask", f"{label} is too large to read at once")
    for name, array in arrays.items():
        if array.ndim > 1 and array.dtype.kind in "fiu":  # coordinates are needed at once
            sizes = dask.core.normalize_chunks(
                "auto", array.shape, CHUNK_BYTES, array.dtype, previous_chunks=chunks[name]
            )
            meta = np.empty((0,) * array.ndim, array.dtype)
            lazy = dask.from_array(array, sizes, name=False, meta=meta)
            variables[name] = replace(variables[name], values=lazy)
    return variables


def _extra(module: str, extra: str, need: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        hint = f'in a clone of pidsl, run: pip install ".[{extra}]"'
        raise PidslError(f"{need}, which needs the {extra} extra", hint=hint) from None
