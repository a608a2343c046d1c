"""Chunked data goes through dask, with the same answer."""

import numpy as np
import pytest
import xarray as xr

import pidsl
from tests.discover import systems
from tests.discover.systems import LINE, discover, noisy, worst_error

pytest.importorskip("dask")
TEXT = LINE + "field u [m/s] along x\nunknown any\ndiscover dt(u)"


def numbers(result):
    return {str(term.form): term.number.value for term in result.law.terms} | result.unknowns


@pytest.mark.parametrize("chunks", [{"t": 7}, {"x": 50, "t": 33}, {"x": 3}])
def test_chunks_do_not_change_the_answer(chunks):
    data = noisy(systems.burgers(), 0.1)
    data = data.where(np.hypot(data.x - 7, data.t - 3) > 0.3)
    streamed = discover(TEXT, data.chunk(chunks))
    assert numbers(streamed) == pytest.approx(numbers(discover(TEXT, data)), rel=1e-4)


def test_spikes_are_replaced_as_the_data_streams():
    rng, data = np.random.default_rng(0), noisy(systems.burgers(), 0.02)
    data = data + 5.0 * (rng.random(data.u.shape) < 0.01)
    assert worst_error(discover(TEXT, data.chunk({"x": 64, "t": 40})), "-u*u_x + 0.15*u_xx") < 0.01


def test_a_cluster_gives_the_same_law():
    distributed = pytest.importorskip("distributed")
    model = pidsl.load("examples/wake/wake.pi")
    expected = numbers(model.discover("dt(rho*V)"))
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        data = xr.load_dataset("examples/wake/wake.nc").chunk({"t": 16})
        assert numbers(model.discover("dt(rho*V)", data)) == pytest.approx(expected, rel=1e-6)
