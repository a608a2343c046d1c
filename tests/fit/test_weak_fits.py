"""Fits of partial differential equations, on exact solutions."""

import numpy as np
import pytest
import xarray as xr

import pidsl

LINE = "space x [m]\ntime t [s]\nfield c [1]\n"
X, T = np.meshgrid(np.linspace(-4, 4, 120), np.linspace(0, 3, 60), indexing="ij")


def dataset(c, noise=0.02, seed=0):
    c = c + np.random.default_rng(seed).normal(0, noise * c.std(), c.shape)
    return xr.Dataset({"c": (("x", "t"), c)}, {"x": X[:, 0], "t": T[0]})


def plume(D=0.1, speed=0.0, decay=0.0):
    width = 0.2 + 4 * D * T
    return np.exp(-((X + 1 - speed * T) ** 2) / width - decay * T) / np.sqrt(width)


def fit(text, data):
    return pidsl.parse(LINE + text).run(data)[0]


def test_intervals_hold_the_truth_at_much_noise():
    text = "unknown D [m^2/s]\nunknown U [m/s] along x\nfit dt(c) + U*diff(c, x) = D*lap(c)"
    results = [fit(text, dataset(plume(speed=0.5), 0.3, seed)) for seed in range(15)]
    ends = np.array([[r.intervals["D"], r.intervals["U"]] for r in results])
    assert all(result.found for result in results) and np.ptp(ends[:, 0], axis=1).max() < 0.06
    assert np.mean((ends[..., 0] < [0.1, 0.5]) & (ends[..., 1] > [0.1, 0.5])) >= 0.9


def test_an_exponent_inside_a_flux():
    # Barenblatt's solution of c_t = (D c^n c_x)_x for n = 1 and D = 0.5, away from its front.
    age = 3 * (T + 2)
    c = (18 - X**2 / age ** (2 / 3)) / age ** (1 / 3)
    text = "unknown D [m^2/s]\nunknown n [1]\nfit dt(c) = div(D*c^n*grad(c))"
    assert fit(text, dataset(c, 0)).unknowns == pytest.approx({"D": 0.5, "n": 1}, rel=0.01)


def test_a_factor_on_every_term_does_not_shrink_to_nothing():
    text = "unknown tau [s]\nunknown L [m]\nfit tau*dt(c) = L^2*lap(c) - c"
    result = fit(text, dataset(plume(decay=0.5)))
    assert result.unknowns == pytest.approx({"tau": 2, "L": 0.2**0.5}, rel=0.02)


def test_a_diffusivity_for_each_run():
    runs = [dataset(plume(D)) for D in (0.05, 0.2)]
    found = fit("unknown D [m^2/s] per run\nfit dt(c) = D*lap(c)", runs).unknowns["D"]
    assert sorted(found.values()) == pytest.approx([0.05, 0.2], rel=0.02)


@pytest.mark.parametrize("decay", [0, 0.5])
def test_a_stated_law_is_tested_and_mended(decay):
    result = fit("const D = 0.1 [m^2/s]\nfit dt(c) = D*lap(c)", dataset(plume(decay=decay)))
    assert result.found == (not decay)
    assert [str(mend.term) for mend in result.mends] == ["c"] * bool(decay)
