"""Find the files that a path or a pattern names, and choose a reader for each."""

import glob
import os
import re
from collections.abc import Collection
from pathlib import Path

from pidsl.data import arrays
from pidsl.data.delimited import read_text
from pidsl.data.store import Store
from pidsl.data.workbooks import read_workbook
from pidsl.model.errors import PidslError, suggest
from pidsl.model.sources import Source

_ARRAYS = {".npz": arrays.read_numpy, ".npy": arrays.read_numpy, ".mat": arrays.read_matlab}
_ARRAYS |= {".zarr": arrays.read_zarr, ".parquet": arrays.read_parquet, ".pq": arrays.read_parquet}
_ARRAYS |= dict.fromkeys((".nc", ".nc4", ".cdf", ".h5", ".hdf5", ".hdf"), arrays.read_hdf5)
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".pkl", ".pickle", ".json", ".gz", ".zip")


def find(written: str, folder: Path) -> dict[str, Path]:
    """Each file by its label, which is its path as the user would write it."""
    text = os.path.expanduser(written)
    if not os.path.exists(folder / text):
        text = text.replace("\\", "/")
    if text and os.path.exists(folder / text):
        return {written: folder / text}
    if re.search(r"[*?\[]", text):
        matches = sorted(glob.glob(text, root_dir=folder, recursive=True))
        # Excel keeps a lock file beside a workbook that is open.
        if found := {m: folder / m for m in matches if not Path(m).name.startswith("~$")}:
            return found
        raise PidslError(f"no file matches {written}", hint=f"looked in {folder.resolve()}")
    path = folder / text
    near = suggest(path.name, os.listdir(path.parent)) if os.path.isdir(path.parent) else ""
    raise PidslError(f"there is no file {written}", hint=near or f"looked in {folder.resolve()}")


def read(path: Path, label: str, source: Source, wanted: Collection[str]) -> Store:
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise PidslError(f"{label}: pidsl reads no {suffix} files", hint="save it as CSV or .xlsx")
    if path.is_dir() and suffix not in (".zarr", ".parquet"):
        raise PidslError(f"{label} is a folder", hint=f'name its files, as in "{label}/*.csv"')
    try:
        if suffix not in _ARRAYS:
            reader = read_workbook if suffix in (".xlsx", ".xlsm") else read_text
            return reader(path, label, source, wanted)
        if _ARRAYS[suffix] is arrays.read_hdf5:
            with path.open("rb") as file:
                if file.read(3) == b"CDF":
                    return arrays.read_netcdf3(path, label)
        return _ARRAYS[suffix](path, label)
    except PidslError:
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        raise unreadable(label, error) from error


def unreadable(label: str, error: Exception) -> PidslError:
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return PidslError(f"cannot read {label}: {cause.splitlines()[0][:150]}")
