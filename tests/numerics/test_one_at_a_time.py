"""Greedy selection, and Levenberg-Marquardt from one point."""

import numpy as np
import pytest

from pidsl.numerics.greedy import exact_combination, first_independent
from pidsl.numerics.nonlinear import walk_down

X = np.linspace(1, 3, 60)


def test_the_earliest_independent_rows_are_chosen():
    rows = np.array([[0, 0, 0], [1, 1, 0], [2, 2, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1.0]])
    assert first_independent(rows, 3, 1e-6) == [1, 3, 5]


def test_an_exact_sum_is_found_among_rows_that_are_much_alike():
    powers = X ** np.arange(-3, 5)[:, None]
    assert exact_combination(powers, 2 / X - X**3) == pytest.approx({2: 2, 6: -1})
    assert exact_combination(powers, np.sin(9 * X)) == {}


class Decay:
    def __init__(self, values):
        self.values, self.curve = values, np.exp(-values[1] * X)
        self.residual = 3 * np.exp(-0.7 * X) - values[0] * self.curve
        self.squares = self.residual @ self.residual

    def quadratic(self):
        slopes = np.array([self.curve, -self.values[0] * X * self.curve])
        return slopes @ slopes.T, slopes @ self.residual

    def moved(self, step):
        return Decay(self.values + step)


def test_one_point_walks_to_the_minimum():
    assert walk_down(Decay(np.array([1, 0.1])), 20, 1e-6, 1e-26).values == pytest.approx([3, 0.7])
