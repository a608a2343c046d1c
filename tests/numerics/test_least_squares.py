"""The shared fitters, against numpy and against known minima."""

import numpy as np
import pytest
from scipy import stats

from pidsl.numerics.covariance import student
from pidsl.numerics.linear import least_squares
from pidsl.numerics.nonlinear import descend, search

X = np.linspace(0, 4, 40)


def test_a_stack_of_problems_with_columns_of_any_size():
    rng = np.random.default_rng(0)
    columns, target = rng.normal(size=(3, 20, 4)), rng.normal(size=20)
    sizes = np.array([1e-9, 1, 1e9, 1])
    columns[2, 5, 1] = np.nan
    coefficients, residuals = least_squares(columns * sizes, target)
    assert coefficients[0] * sizes == pytest.approx(np.linalg.lstsq(columns[0], target)[0])
    assert np.isfinite(residuals).all(axis=1).tolist() == [True, True, False]


def test_a_search_finds_a_frequency_that_a_descent_misses():
    def residuals(values):
        waves = np.stack([np.sin(values * X), np.cos(values * X)], axis=2)
        return least_squares(waves, 2 * np.sin(11.3 * X + 1))[1]

    assert descend(residuals, np.array([[2.0]])).squares[0] > 1
    assert search(residuals, np.linspace(1, 20, 30)[:, None]).values[0] == pytest.approx([11.3])


def test_bounds_hold_and_a_start_that_blows_up_comes_last():
    residuals = lambda v: np.sqrt(v[:, :1]) * np.exp(-v[:, 1:] * X) - 3 * np.exp(-2 * X)
    starts = np.array([[-1.0, 1], [1, 1]])
    free = descend(residuals, starts)
    assert free.values[0] == pytest.approx([9, 2]) and free.squares[1] == np.inf
    bounds = np.array([0.1, 0]), np.array([20, 1.5])
    assert descend(residuals, starts, bounds=bounds).values[0, 1] == 1.5


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 3, 7, 40, 1e6])
def test_students_t(freedom):
    assert student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=5e-3)
