"""Blocks are freed as the work goes on."""

import gc
import tracemalloc

import numpy as np

from tests.discover.systems import PLANE, discover, heat


def test_a_large_grid_needs_far_less_memory_than_its_data():
    data = heat({axis: np.linspace(0, 2, 220) for axis in "xyt"})
    text = PLANE + "field T [K]\nunknown k [m^2/s]\ndiscover dt(T) with degree = 2, order = 2"
    discover(text, data.isel(x=slice(30), y=slice(30), t=slice(30)))  # for its imports
    gc.disable()  # a cycle would otherwise be freed by luck
    tracemalloc.start()
    try:
        assert discover(text, data).found
        assert tracemalloc.get_traced_memory()[1] < data.nbytes / 2
    finally:
        tracemalloc.stop()
        gc.enable()
