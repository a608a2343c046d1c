"""The likelihood of a series, against dense algebra and against an independent solver."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import block_diag

from pidsl.model.polynomial import Atom, Polynomial
from pidsl.shooting.equations import Equations
from pidsl.shooting.nodes import Nodes
from pidsl.shooting.regression import Regression
from pidsl.shooting.settling import settle
from pidsl.shooting.start import first_trajectory

STATES = Atom(name="x", orders=(0,)), Atom(name="x", orders=(1,))
X, V = map(Polynomial.of, STATES)
A, B = (Polynomial.of(Atom(name=name)) for name in "01")
unknown = lambda atom, points, values: values[:, int(atom.name), None]
PENDULUM = Equations(STATES, (V, -A * X.apply("sin") - B * V), unknown)


def swing(times):
    rate = lambda _, s: [s[1], -9 * np.sin(s[0]) - 0.2 * s[1]]
    return solve_ivp(rate, times[[0, -1]], [1.5, 0], t_eval=times, rtol=1e-11, atol=1e-12).y


def nodes_of(times, *columns):
    samples = np.column_stack([np.nan * times if c is None else c for c in columns])
    return Nodes(times, np.zeros(len(times), int), times == times[0], samples, np.nan * samples)


def settled(equations, nodes, guess=None):
    return settle(equations, first_trajectory(equations, nodes, np.array([5, 1.0]), guess), 40)


def test_whitening_is_the_inverse_root_of_the_covariance():
    t = np.linspace(0, 2, 9)
    start = first_trajectory(PENDULUM, nodes_of(t, *swing(t)), np.array([9, 0.2]))
    now = Regression.about(PENDULUM, start)
    links = np.eye(18) - np.roll(block_diag(*now.steps.transitions), -2, axis=1)
    gains, errors = block_diag(*now.steps.gains), np.outer(start.nodes.steps, start.drift)
    errors[0] = now.vague
    covariance = links * start.variances.ravel() @ links.T + gains * errors.ravel() @ gains.T
    misses = now.misses.ravel()
    assert now.squares == pytest.approx(misses @ np.linalg.solve(covariance, misses))
    assert now.volume == pytest.approx(np.linalg.slogdet(covariance)[1])


def test_coarse_clean_positions_give_the_constants_and_the_velocity():
    t = np.linspace(0, 12, 50)
    x, v = swing(t)
    found = settled(PENDULUM, nodes_of(t, x, None)).trajectory
    assert found.values == pytest.approx([9, 0.2], rel=1e-5)
    assert found.path[found.nodes.seen[:, 0], 1] == pytest.approx(v, abs=1e-4)


@pytest.mark.parametrize("proportional", [False, True])
def test_the_noise_is_learnt_and_the_errors_are_honest(proportional):
    t, misses = np.linspace(0, 20, 200), []
    x = swing(t)[0]
    deviations = 0.05 * (np.abs(x) if proportional else 1 + 0 * x)
    for seed in range(12):
        noisy = x + deviations * np.random.default_rng(seed).standard_normal(200)
        now = settled(PENDULUM, nodes_of(t, noisy, None))
        slopes = now.slopes[:, now.rows]
        errors = np.sqrt(np.diag(np.linalg.inv(slopes @ slopes.T)))
        misses += list((now.trajectory.values - [9, 0.2]) / errors)
    assert 0.6 < np.std(misses) < 1.4 and np.abs(misses).max() < 3.5
    learnt = np.sqrt(now.trajectory.variances[now.trajectory.nodes.seen])
    assert np.median(learnt / deviations) == pytest.approx(1, abs=0.2)


def test_a_sensor_reads_the_states():
    t = np.linspace(0, 6, 80)
    x, v = swing(t)
    equations = Equations(STATES, PENDULUM.rates, unknown, (X.scaled(2) + V,))
    guess = np.c_[0.7 * x, 1.2 * v, 0 * x]
    found = settled(equations, nodes_of(t, None, None, 2 * x + v), guess).trajectory
    assert found.values == pytest.approx([9, 0.2], rel=1e-4)
