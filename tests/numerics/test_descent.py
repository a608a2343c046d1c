import numpy as np
import pytest
from scipy.optimize import least_squares

from pidsl.numerics.nonlinear import descend

X = np.linspace(0, 3, 20)
Y = 2 * np.exp(-1.5 * X) + 0.3


def residuals(values):
    return values[:, :1] * np.exp(-values[:, 1:2] * X) + values[:, 2:] - Y


def slopes(values):
    decay = np.exp(-values[:, 1:2] * X)
    return np.stack([decay, -values[:, :1] * X * decay, np.ones_like(decay)], axis=1)


@pytest.mark.parametrize("given", [None, slopes])
def test_a_minimum_on_a_bound_is_scipys(given):
    bounds = np.array([0, 0, -1]), np.array([5, 1, 1])
    truth = least_squares(lambda v: residuals(v[None])[0], [1, 0.5, 0], bounds=bounds, xtol=1e-14)
    found = descend(residuals, np.array([[1, 0.5, 0]]), 20, 1.0, bounds, slopes=given)
    assert found.values[0] == pytest.approx(truth.x, rel=1e-5)


def test_each_start_may_pin_an_unknown_of_its_own():
    starts = np.array([[3, 1, 0], [1, 1.5, 0]])
    pinned = np.array([[True, False, False], [False, True, False]])
    bounds = np.where(pinned, starts, -np.inf), np.where(pinned, starts, np.inf)
    found = descend(residuals, starts, bounds=bounds, slopes=slopes)
    assert list(found.origins) == [1, 0] and found.values[1, 0] == 3
    assert found.values[0] == pytest.approx([2, 1.5, 0.3])
