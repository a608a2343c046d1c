"""Flaws of measurement neither veto a right law nor bend it."""

import numpy as np
import pytest
import sympy as sp
import xarray as xr
from scipy.signal import lfilter

from tests.discover import systems
from tests.discover.systems import LINE, PLANE, discover, notes

HEAT = "field T [K]\nunknown kappa [m^2/s]\ndiscover dt(T)"
ROD = {"x": np.linspace(0, 3, 120), "t": np.linspace(0, 4, 80)}


@pytest.mark.parametrize("zero", [0, 300, 5000])
def test_the_zero_of_a_scale_changes_nothing(zero):
    t = np.linspace(0, 30, 120)
    level = zero + 4 * np.exp(-t / 9) + np.random.default_rng(0).normal(0, 0.01, 120)
    result = discover("time t [s]\nfield h [m]\nunknown any\ndiscover dt(h)", {"t": t, "h": level})
    rate = result.substituted()[0].rhs
    [h] = rate.atoms(sp.core.function.AppliedUndef)
    rates = [float(rate.subs(h, zero + above)) for above in (0.5, 6)]
    assert rates == pytest.approx([-0.5 / 9, -6 / 9], rel=0.03)


def test_the_rounded_law_still_fits_where_its_terms_cancel():
    t = np.linspace(0, 50, 200)
    table = {
        "t": t,
        "T": 297.3 + 3 * np.exp(-t / 17) + np.random.default_rng(0).normal(0, 0.02, 200),
    }
    result = discover("time t [1]\nfield T [1]\ndiscover dt(T) with degree = 1", table)
    rate = result.rounded()[0].rhs
    [temperature] = rate.atoms(sp.core.function.AppliedUndef)
    assert float(rate.subs(temperature, 299.3)) == pytest.approx(-2 / 17, rel=0.03)


def test_a_drift_is_hinted_before_any_loss_of_symmetry():
    data = systems.heat(ROD, drift=0.1)
    result = discover(LINE + HEAT, data)
    assert not result.found and "`unknown c [m/s] along x`" in notes(result)


def test_intervals_hold_the_truth_under_noise_with_a_memory():
    clean, hits = systems.heat(ROD), 0
    for seed in range(10):
        white = np.random.default_rng(seed).normal(0, 0.01, clean["T"].shape)
        data = clean + lfilter([1], [1, -0.9], white, axis=1)
        low, high = discover(LINE + HEAT, data).intervals["kappa"]
        assert high - low < 0.001
        hits += low < 0.01 < high
    assert hits >= 8


def test_a_miscalibrated_head_does_not_veto_darcys_law():
    x = y = np.linspace(0, 4, 70)
    X, Y = np.meshgrid(x, y, indexing="ij")
    head = np.sin(2 * X) * np.cos(3 * Y) + 0.5 * np.cos(X - 2 * Y) + np.sin(3 * X + Y) / 3
    u, v = (-2e-4 * slope for slope in np.gradient(head, x, y, edge_order=2))
    fields = {"u": u, "v": v, "h": head * (1 + 0.02 * np.sin(X * Y))}
    data = xr.Dataset({name: (("x", "y"), f) for name, f in fields.items()}, {"x": x, "y": y})
    text = "space x, y [m]\nfield V = (u, v) [m/s]\nfield h [m]\nunknown K [m/s]\ndiscover V"
    assert discover(text, data).unknowns["K"] == pytest.approx(2e-4, rel=0.02)


def test_a_short_axis_lowers_the_order():
    axes = {"x": ROD["x"], "y": np.linspace(0, 0.3, 7), "t": ROD["t"]}
    result = discover(PLANE + HEAT, systems.heat(axes))
    assert result.unknowns["kappa"] == pytest.approx(0.01, rel=0.02)
    assert "y has 7 samples" in notes(result)
