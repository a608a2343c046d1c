"""A field at scattered points must keep each value at its point, however it is stored."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pidsl.data.load import load_runs, load_table
from pidsl.data.records import Cloud, Run
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError

PLANE = "space x, y [m]\ntime t [s]\nfield c [1]\n"
X, Y = np.random.default_rng(0).random((2, 40))
T = np.array([0.0, 0.5, 1.5])


def truth(x, y, t):
    return 1 + x + 10 * y + 100 * t


def nodes():
    c = ("t", "node"), truth(X, Y, T[:, None])
    return xr.Dataset({"c": c, "x": ("node", X), "y": ("node", Y)}, {"t": T})


def load(data, lines="", model=PLANE):
    [run] = load_runs(build_model(model + lines), "c", data, scattered=True).runs
    return run


def assert_cloud(cloud, fixed, count=120):
    assert isinstance(cloud, Cloud) and cloud.fixed == fixed and (cloud.times == T).all()
    frames = [np.asarray(values) for values in cloud.fields["c"]]
    assert sum(np.isfinite(values).sum() for values in frames) == count
    for time, points, values in zip(cloud.times, cloud.points, frames):
        assert np.nanmax(abs(values - truth(*points.T, time))) < 1e-9


def test_fixed_nodes():
    data = nodes()
    table = data.to_dataframe().sample(frac=1, random_state=0)
    plain = {"x": X, "y": Y, "t": T[::-1], "c": data.c.values[::-1].T}
    for source in (data, data.transpose(), data.chunk(t=1), table, plain):
        assert_cloud(load(source), True)
        x, y, t, c = load_table(build_model(PLANE), "xytc", source).columns.values()
        assert len(c) == 120 and c == pytest.approx(truth(x, y, t))
    assert_cloud(load(table[5:]), True, 115)
    assert_cloud(load(data, 'data "f" where x < 0.5'), True, 3 * (X < 0.5).sum())
    assert_cloud(load(data.drop_vars("t").rename(t="k").assign(t=("k", T))), True)
    assert hasattr(load(data.chunk(t=1)).fields["c"], "dask")
    assert np.shares_memory(load(data).fields["c"], data.c.values)


def test_points_that_move():
    x, y = X + T[:, None], Y * (1 + T[:, None])
    x[0, :7] = np.nan
    arrays = {"x": x, "y": y, "c": truth(x, y, T[:, None])}
    data = xr.Dataset({name: (("t", "track"), a) for name, a in arrays.items()}, {"t": T})
    for source in (data, data.to_dataframe(), arrays | {"t": T}):
        assert_cloud(load(source), False, 113)


def test_a_curved_grid():
    r, angle = np.meshgrid(np.linspace(1, 2, 5), np.linspace(0, 1, 8))
    x, y = r * np.cos(angle), r * np.sin(angle)
    assert_cloud(load({"x": x, "y": y, "t": T, "c": truth(x, y, T[:, None, None])}), True)


def test_nodes_that_form_a_grid_are_one_but_a_honeycomb_is_not():
    x, y = (a.ravel() for a in np.meshgrid(np.arange(8.0), np.arange(5.0)))
    run = load({"x": x[1:], "y": y[1:], "t": T, "c": truth(x, y, T[:, None])[:, 1:]})
    assert isinstance(run, Run)
    assert np.argwhere(run.fields["c"] != truth(*np.ix_(*run.coordinates)))[:, :2].max() == 0
    x = x + y % 2 / 2
    assert_cloud(load({"x": x, "y": y, "t": T, "c": truth(x, y, T[:, None])}), True)


def test_a_steady_field_has_one_frame():
    cloud = load(pd.DataFrame({"x": X, "y": Y, "c": X}), model="space x, y [m]\nfield c [1]\n")
    assert cloud.fields["c"].shape == (1, 40) and (cloud.fields["c"] == cloud.points[0][:, 0]).all()


def test_what_cannot_be_placed_is_refused():
    with pytest.raises(PidslError, match="scattered"):
        load_runs(build_model(PLANE), "c", nodes())
    with pytest.raises(PidslError, match="by depth"):
        load(nodes().assign(c=nodes().c.expand_dims(depth=2)))
    with pytest.raises(PidslError, match="by case"):
        load(pd.concat([nodes().to_dataframe().assign(case=case) for case in "ab"]))
