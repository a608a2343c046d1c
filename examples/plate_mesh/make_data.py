"""Heat in a plate with a cooled hole, by linear finite elements on a mesh that crowds round it.

The nodes' values carry the method's own error, as any solver's export does.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.recording import noisy, save_netcdf

KAPPA = 1.2e-5
RIM, HOLE, DURATION = 0.1, 0.02, 20.0
STEPS = 8  # between two frames


def mesh(size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rings of nodes, each turned by chance, and the triangles between them."""
    radii = HOLE + (RIM - HOLE) * np.linspace(0, 1, size) ** 1.3
    counts = (2 * np.pi * radii / np.maximum(np.gradient(radii), RIM / size / 2)).astype(int)
    rings = [
        r * np.exp(2j * np.pi * (np.arange(n) + rng.random()) / n) for r, n in zip(radii, counts)
    ]
    points = np.concatenate(rings).view(float).reshape(-1, 2)
    triangles = Delaunay(points).simplices
    return points, triangles[(triangles >= counts[0]).any(axis=1)]


def matrices(points: np.ndarray, triangles: np.ndarray) -> tuple[sparse.csc_array, ...]:
    """Of mass and of stiffness."""
    corners = points[triangles]
    sides = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    areas = np.abs(np.linalg.det(sides[:, :2]))[:, None, None] / 2
    blocks = areas * (1 + np.eye(3)) / 12, sides @ sides.transpose(0, 2, 1) / (4 * areas)
    places = np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel()
    return tuple(sparse.csc_array((block.ravel(), places)) for block in blocks)


def make(*, size: int = 36, frames: int = 30, noise: float = 0, seed: int = 0) -> xr.Dataset:
    """`size` counts the rings. The hole stays at 290 K, and the rim is insulated."""
    rng = np.random.default_rng(seed)
    points, triangles = mesh(size, rng)
    radius, t = np.hypot(*points.T), np.linspace(0, DURATION, frames)
    free = radius > HOLE * 1.0001
    mass, stiffness = (matrix[free][:, free] for matrix in matrices(points, triangles))
    spots = rng.uniform(-0.06, 0.06, (7, 1, 2))
    excess = 40 * np.exp(-((points - spots) ** 2).sum(axis=2) / 0.02**2).sum(axis=0)
    excess *= np.tanh((radius - HOLE) / 0.015)
    half_step = KAPPA * t[1] / STEPS / 2 * stiffness
    solver, history = splu(mass + half_step), []
    for _ in t:
        history.append(290 + excess)
        for _ in range(STEPS):  # by Crank and Nicolson's rule
            excess[free] = solver.solve((mass - half_step) @ excess[free])
    coordinates = {name: ("node", along, {"units": "m"}) for name, along in zip("xy", points.T)}
    coordinates["t"] = ("t", t, {"units": "s"})
    data = xr.Dataset({"T": (("t", "node"), np.array(history), {"units": "K"})}, coordinates)
    return noisy(data, noise, seed + 1)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("plate_mesh.nc"), bits=13)
