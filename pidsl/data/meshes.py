"""Meshes, through meshio: values at the nodes, or at the centres of the cells."""

import re
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from pidsl.data.labels import known_names
from pidsl.data.store import CLOCK, COMPONENT, NODE, Store, Variable, as_text
from pidsl.model.errors import PidslError

FORMATS = {
    ".vtk": "vtk",
    ".vtu": "vtu",
    ".msh": "gmsh",
    ".med": "med",
    ".xdmf": "xdmf",
    ".xmf": "xdmf",
}
FORMATS |= dict.fromkeys((".e", ".exo", ".ex2"), "exodus")

Fields = Mapping[str, np.ndarray]


def read_mesh(path: Path, label: str, wanted: Collection[str]) -> Store:
    """meshio.read would end the program on a damaged file, so each format's own reader is used."""
    kind = FORMATS[path.suffix.lower()]
    if kind == "exodus":
        return _store(label, wanted, *_exodus(path))
    if kind == "xdmf" and b'"Temporal"' in path.read_bytes():
        return _store(label, wanted, *_xdmf_series(path))
    mesh = import_module(f"meshio.{kind}").read(str(path))
    stamps = (v for name, v in mesh.field_data.items() if name.lower() in ("time", "timevalue"))
    time = next((np.array(np.ravel(stamp)[0]) for stamp in stamps), None)
    cells, centred = _solid(mesh.cells, mesh.cell_data)
    return _store(label, wanted, mesh.points, cells, mesh.point_data, centred, time)


def _solid(blocks: Sequence[Any], data: Mapping[str, Any]) -> tuple[list[np.ndarray], Fields]:
    """The cells that fill the mesh, and their values, without the faces on its boundary."""
    top = [i for i, block in enumerate(blocks) if block.dim == max(other.dim for other in blocks)]
    values = {name: np.concatenate([own[i] for i in top]) for name, own in data.items() if top}
    return [blocks[i].data for i in top], values


def _xdmf_series(path: Path) -> tuple[Any, ...]:
    from meshio.xdmf import TimeSeriesReader

    with TimeSeriesReader(path) as reader:
        points, blocks = reader.read_points_cells()
        geometries = (grid.find("Geometry/DataItem") for grid in reader.collection)
        if len({item.text for item in geometries if item is not None}) > 1:
            _require_still(path, reader, points)
        times, nodal, centred = zip(*map(reader.read_data, range(reader.num_steps)))
    centred = tuple(_solid(blocks, frame)[1] for frame in centred)
    stacked = lambda frames: {name: np.stack([f[name] for f in frames], 1) for name in frames[0]}
    return points, _solid(blocks, {})[0], stacked(nodal), stacked(centred), np.array(times)


def _require_still(path: Path, reader: Any, points: np.ndarray) -> None:
    """Some solvers write the mesh again with each frame. meshio would look at the first only."""
    for grid in (grid for grid in reader.collection if grid.find("Geometry") is not None):
        reader.mesh_grid = grid
        if not np.array_equal(reader.read_points_cells()[0], points):
            hint = "write one file for each frame, and add `along t` to the data line"
            raise PidslError(f"the mesh of {path.name} moves from frame to frame", hint=hint)


def _exodus(path: Path) -> tuple[Any, ...]:
    """An Exodus file is NetCDF. meshio keeps only its first time step, so it is read as that."""
    from netCDF4 import Dataset, chartostring

    with Dataset(path.resolve()) as file:
        file.set_auto_mask(False)
        file.set_auto_chartostring(False)
        stored = file.variables
        listed = lambda key: map(as_text, chartostring(stored[key][:])) if key in stored else ()
        lines = [stored[f"coord{axis}"][:] for axis in "xyz" if f"coord{axis}" in stored]
        blocks = sorted(int(key[7:]) for key in stored if re.fullmatch(r"connect\d+", key))
        nodal, centred = {}, {}
        for i, name in enumerate(listed("name_nod_var"), 1):
            key = f"vals_nod_var{i}"
            nodal[name] = (stored[key][:] if key in stored else stored[key[:12]][:, i - 1]).T
        for i, name in enumerate(listed("name_elem_var"), 1):
            keys = [f"vals_elem_var{i}eb{block}" for block in blocks]
            if all(key in stored for key in keys):
                centred[name] = np.concatenate([stored[key][:].T for key in keys])
        cells = [stored[f"connect{block}"][:] - 1 for block in blocks]
        return (
            np.transpose(lines or stored["coord"][:]),
            cells,
            nodal,
            centred,
            stored["time_whole"][:],
        )


def needs_cells(nodal: Collection[str], centred: Collection[str], wanted: Collection[str]) -> bool:
    """Whether the model asks for something that only the cells have."""
    return known_names([*nodal, *centred], wanted) > known_names(nodal, wanted) or not nodal


def at_cells(values: np.ndarray, blocks: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over each cell's nodes."""
    return np.concatenate([sum(values[nodes] for nodes in b.T) / b.shape[1] for b in blocks])


def _store(
    label: str,
    wanted: Collection[str],
    points: np.ndarray,
    cells: list[np.ndarray],
    nodal: Fields,
    centred: Fields,
    times: np.ndarray | None,
) -> Store:
    """The axes of a field are the nodes, then the frames of a series, then its components."""
    if centred and needs_cells(nodal, centred, wanted):
        nodal = {name: at_cells(values, cells) for name, values in nodal.items()} | dict(centred)
        points = at_cells(points, cells)
    dims = (*NODE, "time") if times is not None and times.ndim else NODE
    variables = {
        axis: Variable(line, NODE, None, {"of_mesh": True}) for axis, line in zip("xyz", points.T)
    }
    if times is not None:
        variables["time"] = Variable(times, dims[1:], None, CLOCK)
    for name, stored in nodal.items():
        values = stored.astype(stored.dtype.newbyteorder("="), copy=False)
        shape, width = values.shape[: len(dims)], values[(0,) * len(dims)].size
        parts = {1: (), 4: (2, 2), 9: (3, 3)}.get(width, (width,))
        variables[name] = Variable(values.reshape(*shape, *parts), dims + (COMPONENT,) * len(parts))
        for i in range(width) if parts else ():  # as ParaView names them
            variables[f"{name}:{i}"] = Variable(values.reshape(*shape, width)[..., i], dims)
    return Store(label, variables)
