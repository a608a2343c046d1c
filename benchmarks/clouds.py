"""`discover` at scattered points: tracers in a flow, and the nodes of large meshes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import RectBivariateSpline

from benchmarks.measure import measure, size, table
from benchmarks.scoring import ask, example
from examples.vorticity_piv import make_data as eddies

FLOW = example("vorticity_piv/vorticity_piv", "field p [m^2/s^2] unmeasured\ndiscover dt(V)")
HEAT = "space x, y [m]\ntime t [s]\nfield T [K]\nunknown kappa [m^2/s]\ndiscover dt(T)"
NOISE = 0.05


def tracers(count: int, frames: int) -> pd.DataFrame:
    """The example's eddies, seen at other points in each frame."""
    flow, rng, tables = eddies.make(frames=frames, noise=0), np.random.default_rng(0), []
    for _, frame in flow.groupby("t"):
        x, y = (rng.uniform(*flow[axis].values[[0, -1]], count) for axis in "xy")
        splines = {
            n: RectBivariateSpline(flow.x, flow.y, f[0], kx=5, ky=5) for n, f in frame.items()
        }
        values = {name: spline(x, y, grid=False) for name, spline in splines.items()}
        tables.append(pd.DataFrame({"t": frame.t.item(), "x": x, "y": y, **values}))
    rows = pd.concat(tables)
    rows[["u", "v"]] += NOISE * rows.u.std() * rng.standard_normal((len(rows), 2))
    return rows


def diffusivity(nodes: int) -> float:
    return 200 / nodes


def mesh(nodes: int, frames: int) -> xr.Dataset:
    """Decaying waves, as a chunk for each frame. More nodes hold finer ones, 40 to a wavelength."""
    rng = np.random.default_rng(0)
    points, t = rng.random((2, nodes)), 0.008 * np.arange(frames)
    waves = rng.uniform(-1, 1, (6, 2)) * 2 * np.pi * np.sqrt(nodes) / 40
    shapes = da.from_array(np.cos(waves @ points + rng.uniform(0, 6, (6, 1))), -1)
    decay = da.from_array(np.exp(-diffusivity(nodes) * np.outer(t, (waves**2).sum(1))), (1, -1))
    noise = da.random.default_rng(0).normal(0, NOISE, (frames, nodes), chunks=(1, -1))
    coordinates = {"t": t, "x": ("node", points[0]), "y": ("node", points[1])}
    return xr.Dataset({"T": (("t", "node"), da.dot(decay, shapes) + noise)}, coordinates)


def _error(name: str, truth: float, terms: int, result: Any) -> str:
    right = result.found and len(result.law.terms) == terms
    return f"{100 * abs(result.unknowns[name] / truth - 1):.2g}%" if right else "no true law"


def clouds(quick: bool) -> Iterator[str]:
    data = tracers(*(1000, 20) if quick else (3000, 60))
    run = measure(partial(ask, FLOW), [data], partial(_error, "nu", eddies.NU, 3))
    rows = [[f"{len(data):,} tracer rows", size(data.values.nbytes), *run.cells, *run.answers]]
    meshes = [(10**5, 50, False), (10**6, 50, False), (10**6, 200, True)]
    for nodes, frames, lazy in [(10**4, 20, False)] if quick else meshes:
        data = mesh(nodes, frames) if lazy else mesh(nodes, frames).compute()
        run = measure(partial(ask, HEAT), [data], partial(_error, "kappa", diffusivity(nodes), 1))
        label = f"{nodes:,} nodes × {frames} frames" + ", through dask" * lazy
        rows.append([label, size(data["T"].nbytes), *run.cells, *run.answers])
    header = "data | its size | time | memory | error of the constant"
    yield table(f"Scattered points at {NOISE:.0%} noise", header, rows)
