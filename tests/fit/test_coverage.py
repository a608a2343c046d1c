"""The 95% intervals hold the truth, and are no wider than that needs."""

import numpy as np
import pytest
from scipy.signal import lfilter

import pidsl

DECAY = "param t, y [1]\nunknown a, k [1]\nfit y = a*exp(-k*t)"
RELAXATION = "time t [1]\nfield y [1]\nunknown a, k [1]\nfit dt(y) = k*(a - y)"


def white(rng, count):
    return rng.standard_normal(count)


def correlated(rng, count):
    return lfilter([0.6], [1, -0.8], rng.standard_normal(count + 50))[50:]


CASES = {  # the model, the number of samples and of trials, and the samples for a = 5 and k = 1
    "few": (DECAY, 5, 80, lambda t, rng: 5 * np.exp(-t) + 0.2 * white(rng, 5)),
    "proportional": (DECAY, 8, 80, lambda t, rng: 5 * np.exp(-t) * (1 + 0.1 * white(rng, 8))),
    "correlated": (DECAY, 80, 80, lambda t, rng: 5 * np.exp(-t) + 0.05 * correlated(rng, 80)),
    "trajectory": (RELAXATION, 8, 25, lambda t, rng: 5 - 4 * np.exp(-t) + 0.05 * white(rng, 8)),
}


@pytest.mark.parametrize("case", CASES)
def test_intervals_hold_the_truth(case):
    text, count, trials, samples = CASES[case]
    model, t, rng = pidsl.parse(text), np.linspace(0, 3, count), np.random.default_rng(1)
    results = [model.run({"t": t, "y": samples(t, rng)})[0] for _ in range(trials)]
    low, high = np.array([[r.intervals["a"], r.intervals["k"]] for r in results]).T
    assert np.mean((low.T < [5, 1]) & (high.T > [5, 1])) >= 0.9
    assert np.median(high[1] - low[1]) < 8 * np.std([r.unknowns["k"] for r in results])


def test_the_interval_of_a_straight_line_is_students():
    from scipy.stats import linregress, t

    x = np.arange(6.0)
    y = 2 * x + [0.1, -0.2, 0.3, -0.1, 0.2, -0.3]
    model = pidsl.parse("param x, y [1]\nunknown a, b [1]\nfit y = a*x + b with weights = equal")
    line = linregress(x, y)
    ends = t.interval(0.95, 4, line.slope, line.stderr)
    assert model.run({"x": x, "y": y})[0].intervals["a"] == pytest.approx(ends)
