"""From what a variable holds to floats in SI, with NaN in the gaps."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pidsl.data.cells import UNSAVED, column, marks_of, number
from pidsl.data.store import as_text
from pidsl.model.errors import PidslError
from pidsl.model.units import Unit, is_unit, split_quantity

IMAGINARY = 1e-4  # the share that passes for round-off, which grows over the steps of a solver
NETCDF_FILL = 9.969209968386869e36  # stands wherever nothing was written
_MEASURE = re.compile(r"([-+−]?[\d.,]+(?:[eE][-+]?\d+)?)(?:\s+|(?=[%°]))(\D.*)")


def is_lazy(values: Any) -> bool:
    return hasattr(type(values), "map_blocks")


def fetch(values: Any) -> tuple[Any, str | None]:
    """A numpy or dask array, and the unit that it carries, if any."""
    if hasattr(type(values), "dims"):  # xarray
        values = values.data
    values, unit = split_quantity(values)
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan)
    return values if is_lazy(values) else np.asarray(values), unit


def numbers(values: Any, place: Callable[[int], str], settled: bool) -> tuple[Any, str | None]:
    """Real numbers, and the unit that the values themselves have, if any.

    `settled` says that a reader has had the whole file's evidence on the decimal mark, so that
    what it left open stays open.
    """
    kind = values.dtype.kind
    if kind in "fiub":
        return values, None
    values = np.asarray(values)
    if kind == "c":
        real, imaginary = (np.nanmax(abs(part), initial=0) for part in (values.real, values.imag))
        if imaginary > IMAGINARY * real:
            hint = "store the real and the imaginary part as two variables"
            raise PidslError(f"{place(-1)} holds complex numbers", hint=hint)
        return values.real, None
    if kind == "m":
        return values / np.timedelta64(1, "s"), "s"
    cells = [c if isinstance(c, float) else as_text(c) for c in values.ravel()]
    parsed = column(cells, None if settled else marks_of([cells]).decimal())
    if parsed.dtype != object:
        return parsed.reshape(values.shape), None
    if measured := _measures(parsed):
        return measured[0].reshape(values.shape), measured[1]
    row, text = next((i, cell) for i, cell in enumerate(parsed) if isinstance(cell, str))
    raise _not_a_number(place(row), text)


def _measures(cells: np.ndarray) -> tuple[np.ndarray, str] | None:
    """Cells such as 12% or 5 mm, if all have the same unit."""
    found = [_MEASURE.fullmatch(str(cell)) for cell in cells if cell == cell]
    units = {match[2] if match else None for match in found}
    if len(units) > 1 or not (unit := units.pop()) or not is_unit(unit):
        return None
    texts = [cell.removesuffix(unit) if cell == cell else "" for cell in cells]
    values = column(texts, marks_of([texts]).decimal())
    return None if values.dtype == object else (values, unit)


def _not_a_number(place: str, text: str) -> PidslError:
    if text.startswith("="):
        return PidslError(f"{place} holds the formula {text[:40]}", hint=UNSAVED)
    if number(text) is not None:
        hint = "save the file with one decimal mark and no thousands separators"
        return PidslError(f"{place} holds {text}, whose mark may be decimal or not", hint=hint)
    hint = "write a number, leave the cell empty for a gap, or name the text after `missing`"
    return PidslError(f"{place} holds {text[:40]!r}, which is not a number", hint=hint)


def in_si(
    values: Any,
    unit: Unit,
    attrs: Mapping[str, Any],
    marks: Sequence[float] = (),
    double: bool = False,
) -> Any:
    """Unpack, convert and mark gaps. Floats that need none of this are not copied.

    `marks` stand for gaps, before or after unpacking. `double` rules single precision out.
    """
    scale, shift = _attribute(attrs, "scale_factor", 1.0), _attribute(attrs, "add_offset", 0.0)
    factor, offset = scale * unit.factor, unit.to_si(shift)
    stated = [np.ravel(attrs[key]) for key in ("_FillValue", "missing_value") if key in attrs]
    fills = [
        fill for group in stated if group.dtype.kind in "fiu" for fill in group if fill == fill
    ]
    valid = valid_range(attrs)
    if values.dtype.kind in "iu" and valid.dtype.kind == "f" and (scale, shift) != (1, 0):
        valid = np.sort((valid.astype(float) - shift) / scale) + (
            -0.5,
            0.5,
        )  # stated for the unpacked values
    # Single precision cannot hold a large offset, nor the range of all SI values.
    single = values.dtype.str[1:] == "f4" and not offset and 1e-12 < abs(factor) < 1e12
    dtype = np.float32 if single and not double else np.float64
    if as_text(attrs.get("_Unsigned", "")).lower() == "true" and values.dtype.kind == "i":
        unsigned, signed = f"u{values.dtype.itemsize}", values.dtype
        values, fills = values.astype(unsigned), list(np.array(fills, signed).astype(unsigned))
        valid = valid.astype(unsigned) if valid.dtype == signed else valid
    if values.dtype.kind in "iu" and (scale, shift) != (1, 0):
        marks = [*filter(None, marks), *(round((mark - shift) / scale) for mark in marks)]
    convert = partial(
        _convert, dtype=dtype, factor=factor, offset=offset, fills=[*fills, *marks], valid=valid
    )
    if not is_lazy(values):
        return convert(values)
    return values.map_blocks(convert, dtype=dtype, meta=np.empty((0,) * values.ndim, dtype))


def valid_range(attrs: Mapping[str, Any]) -> np.ndarray:
    """The least and the largest valid value, in the type of the attributes. It may be empty."""
    if not any(str(key).startswith("valid_") for key in attrs):
        return np.zeros(0, int)
    ends = [np.ravel(attrs.get(key, ())) for key in ("valid_min", "valid_max", "valid_range")]
    low, high, both = (end if end.dtype.kind in "fiu" else np.zeros(0) for end in ends)
    if both.size == 2 or not (low.size or high.size):
        return both if both.size == 2 else np.zeros(0, int)
    kind = (low if low.size else high).dtype
    limits: Any = np.finfo(kind) if kind.kind == "f" else np.iinfo(kind)
    return np.array([low[0] if low.size else limits.min, high[0] if high.size else limits.max])


def _attribute(attrs: Mapping[str, Any], key: str, default: float) -> float:
    return float(np.ravel(attrs[key])[0]) if key in attrs else default


def _convert(
    raw: np.ndarray, dtype: Any, factor: float, offset: float, fills: list[Any], valid: np.ndarray
) -> Any:
    with np.errstate(all="ignore"):
        # One pass, and no mask in memory.
        plain = not fills and not valid.size and abs(raw.sum()) < NETCDF_FILL / 2
        if plain and raw.dtype == dtype and (factor, offset) == (1, 0):
            return raw
        gaps = False
        if not plain:
            gaps = np.isinf(raw) | (raw == NETCDF_FILL)
            if valid.size:
                low, high = valid.astype(raw.dtype) if raw.dtype.kind == "f" else valid
                gaps |= (raw < low) | (raw > high)
            for fill in fills:
                gaps |= raw == (raw.dtype.type(fill) if raw.dtype.kind == "f" else fill)
            if raw.dtype == dtype and (factor, offset) == (1, 0) and not np.any(gaps):
                return raw
        values = np.array(raw, dtype)
        values *= factor
        values += offset
        np.copyto(values, np.nan, where=gaps)
    return values
