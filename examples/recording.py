"""How the examples record a solution: names and units, measurement noise, and files."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter

Quantity = tuple[np.ndarray, str]  # values and their unit


def table(**columns: Quantity) -> pd.DataFrame:
    """Columns, broadcast and flattened, under plain names. Their units go in `attrs`."""
    arrays = np.broadcast_arrays(*(values for values, _ in columns.values()))
    frame = pd.DataFrame({name: values.ravel() for name, values in zip(columns, arrays)})
    frame.attrs["units"] = {name: unit for name, (_, unit) in columns.items()}
    return frame


def grid(axes: dict[str, Quantity], **fields: Quantity) -> xr.Dataset:
    """Fields whose dimensions are the axes, in the order given."""
    return xr.Dataset(
        {name: (list(axes), values, {"units": unit}) for name, (values, unit) in fields.items()},
        {name: (name, values, {"units": unit}) for name, (values, unit) in axes.items()},
    )


def scattered(values: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Values with an error in proportion to each."""
    return values * np.exp(noise * rng.normal(size=values.shape))


def noisy(data: xr.Dataset, noise: float, seed: int, blur: float = 0) -> xr.Dataset:
    """Add Gaussian errors of `noise` times each field's deviation.

    `blur` correlates the errors in space, by a Gaussian of that many cells, but not in time.
    """
    rng = np.random.default_rng(seed)
    measured = data.copy(deep=True)
    for field in measured.values():
        widths = [0 if axis == "t" else blur for axis in field.dims]
        error = gaussian_filter(rng.normal(size=field.shape), widths, mode="wrap")
        field.values += noise * field.values.std() * error / error.std()
    return measured


def save_csv(frame: pd.DataFrame, path: Path, digits: int = 6) -> None:
    header = [f"{name} [{unit}]" if unit else name for name, unit in frame.attrs["units"].items()]
    frame.to_csv(path, header=header, index=False, float_format=f"%.{digits}g", lineterminator="\n")


def rounded(values: np.ndarray, bits: int) -> np.ndarray:
    """Keep `bits` binary digits below the deviation; the zeros that follow compress away.

    Unlike float32, this loses nothing to a large mean, such as that of a temperature.
    """
    quantum = 2.0 ** (np.floor(np.log2(values.std())) - bits)
    return np.round(values / quantum) * quantum


def save_netcdf(data: xr.Dataset, path: Path, bits: int = 30) -> None:
    short = data.copy(data={name: rounded(field.values, bits) for name, field in data.items()})
    encoding = {
        name: {"zlib": True, "complevel": 6, "shuffle": True, "chunksizes": field.shape}
        for name, field in data.items()
    }
    short.to_netcdf(path, engine="h5netcdf", encoding=encoding)
