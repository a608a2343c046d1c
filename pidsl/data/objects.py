"""DataFrames, Datasets and dicts. Neither pandas nor xarray is imported to recognise them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.store import ROW, Store, Variable, as_text, unit_attribute
from pidsl.data.values import valid_range
from pidsl.model.errors import PidslError
from pidsl.model.units import split_quantity

DEFAULT_FILLS = {"i2": 1 - 2**15, "i4": 1 - 2**31, "i8": 2 - 2**63}
DEFAULT_FILLS |= {"u2": 2**16 - 1, "u4": 2**32 - 1, "u8": 2**64 - 2}


def from_object(data: Any, label: str) -> Store:
    kind = type(data)
    if hasattr(kind, "data_vars"):
        return from_dataset(data, label)
    if hasattr(kind, "to_dataset") and data.name is not None:
        return from_dataset(data.to_dataset(), label)
    if hasattr(kind, "iterrows"):
        return from_frame(data, label)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return from_mapping({name: data[name] for name in data.dtype.names}, label)
    if isinstance(data, Mapping) or hasattr(kind, "iloc"):  # a Series is one row
        return from_mapping(dict(data), label)
    hint = "pass a path, a DataFrame, a Dataset, a dict of arrays, or a list of these"
    raise PidslError(f"{label} is a {kind.__name__}, whose values have no names", hint=hint)


def from_frame(frame: Any, label: str) -> Store:
    attrs, index = frame.attrs, frame.index
    units = attrs["units"] if isinstance(attrs.get("units"), Mapping) else {}
    levels = [(n, index.get_level_values(n)) for n in index.names if n and n not in frame.columns]
    # One conversion is quicker than one for each column, but it copies.
    small = frame.size < 20_000 and (block := frame.to_numpy()).dtype.kind == "f"
    columns = zip(frame.columns.tolist(), block.T) if small else frame.items()
    variables: dict[str, Variable] = {}
    for key, values in (*levels, *columns):
        name, unit = (key[0], key[-1]) if isinstance(key, tuple) else (key, units.get(key))
        unit = None if not unit or str(unit).startswith("Unnamed") else str(unit).strip("[]")
        variables[str(name)] = Variable(values, ROW, unit, {"repeated": str(name) in variables})
    return with_attributes(label, variables, attrs)


def from_dataset(dataset: Any, label: str) -> Store:
    variables = {str(name): _labelled(array) for name, array in dataset.variables.items()}
    return with_attributes(label, variables, dataset.attrs)


def _labelled(array: Any) -> Variable:
    """A variable that is still on disk stays there until it is needed."""
    dims = tuple(None if str(dim).startswith("phony_dim") else str(dim) for dim in array.dims)
    attrs, stored = dict(array.attrs), array.encoding
    if {"scale_factor", "add_offset"} & {*stored} and valid_range(attrs).dtype.kind in "iu":
        # xarray has unpacked the values, and left their valid range packed.
        ends = valid_range(attrs) + (-0.5, 0.5) if valid_range(attrs).size else np.zeros(0)
        ends = ends * stored.get("scale_factor", 1) + stored.get("add_offset", 0)
        attrs["valid_range"] = np.sort(ends)
    elif "source" in stored:
        attrs = with_default_fill(attrs, array.dtype)
    return Variable(array, dims, unit_attribute(attrs), attrs)


def with_default_fill(attrs: dict[str, Any], dtype: Any) -> dict[str, Any]:
    """What NetCDF leaves in the integers that nobody wrote."""
    fill = DEFAULT_FILLS.get(np.dtype(dtype).str[1:])
    return attrs if fill is None else {"_FillValue": np.array(fill, dtype)} | attrs


def from_mapping(mapping: Mapping[Any, Any], label: str) -> Store:
    variables = dict(_leaves(mapping, ""))
    for value in mapping.values():
        for name, coordinate in getattr(value, "coords", {}).items():
            variables.setdefault(str(name), _labelled(coordinate.variable))
    return with_attributes(label, variables, {})


def _leaves(mapping: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Variable]]:
    for key, value in mapping.items():
        if isinstance(value, Mapping):  # a MATLAB struct
            yield from _leaves(value, f"{prefix}{key}.")
        elif hasattr(type(value), "coords"):
            yield f"{prefix}{key}", _labelled(value.variable)
        else:
            yield f"{prefix}{key}", _plain(value)


def _plain(value: Any) -> Variable:
    magnitude, unit = split_quantity(value)
    if isinstance(value, np.ndarray):  # the arrays of astropy and unyt
        unit = str(getattr(value, "unit", getattr(value, "units", ""))) or None
    return Variable(magnitude, None, unit)


def with_attributes(label: str, variables: dict[str, Variable], attrs: Mapping[Any, Any]) -> Store:
    """Attributes count as variables, and a text named `u_units` is the unit of `u`."""
    for key, value in attrs.items():
        if not isinstance(value, Mapping) and str(key) not in variables:
            variables[str(key)] = _plain(as_text(value) if isinstance(value, bytes) else value)
    for key in [key for key in variables if "unit" in key]:
        match = re.fullmatch(r"(.+)[_.]units?|units[_.](.+)", key)
        if match and (name := match[1] or match[2]) in variables and not variables[name].unit:
            text = np.asarray(variables[key].values)
            if text.size == 1 and text.dtype.kind in "OSU":
                variables[name] = replace(variables[name], unit=as_text(text))
    return Store(label, variables)
