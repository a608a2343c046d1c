"""Find the files that a path or a pattern names, and choose a reader for each."""

import glob
import os
import re
from pathlib import Path

from pidsl.data import arrays, meshes, workbooks
from pidsl.data.delimited import COMPRESSED, read_text
from pidsl.data.layout import Request
from pidsl.data.matlab import read_matlab
from pidsl.data.store import Store
from pidsl.model.errors import PidslError, suggest

_ARRAYS = {".npz": arrays.read_numpy, ".npy": arrays.read_numpy, ".mat": read_matlab}
_ARRAYS |= {".zarr": arrays.read_zarr, ".parquet": arrays.read_parquet, ".pq": arrays.read_parquet}
_ARRAYS |= dict.fromkeys((".h5", ".hdf5", ".hdf"), arrays.read_hdf5)
_ARRAYS |= dict.fromkeys((".nc", ".nc4", ".cdf"), arrays.read_netcdf)
_UNREAD = (".numbers", ".pkl", ".pickle", ".json", ".tar", ".tgz", ".vti", ".vtp", ".vtr", ".vts")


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


def read(path: Path, label: str, request: Request) -> Store:
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower() if suffix in COMPRESSED else ""
    if suffix in _UNREAD or inner in (*_UNREAD, *_ARRAYS, *meshes.FORMATS, *workbooks.SUFFIXES):
        hint = "unpack it" if inner else "save it as CSV, NetCDF or .vtu"
        raise PidslError(f"{label}: pidsl reads no {inner}{suffix} files", hint=hint)
    if path.is_dir() and suffix not in (".zarr", ".parquet"):
        raise PidslError(f"{label} is a folder", hint=f'name its files, as in "{label}/*.csv"')
    try:
        if suffix in _ARRAYS:
            return _ARRAYS[suffix](path, label)
        if suffix in meshes.FORMATS:
            return meshes.read_mesh(path, label, request.names)
        reader = workbooks.read_workbook if suffix in workbooks.SUFFIXES else read_text
        return reader(path, label, request)
    except PidslError:
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        raise unreadable(label, error) from error


def unreadable(label: str, error: Exception) -> PidslError:
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return PidslError(f"cannot read {label}: {cause.splitlines()[0][:150]}")
