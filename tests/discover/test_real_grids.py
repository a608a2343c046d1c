"""Data as experiments give it: uneven, partial, spiky, and in any units."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import pidsl
from tests.discover import systems
from tests.discover.systems import LINE, PLANE, discover, noisy, notes, worst_error

TEXT = LINE + "field u [m/s] along x\nunknown nu [m^2/s]\ndiscover dt(u)"
TRUTH = "-u*u_x + 0.15*u_xx"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("blur, within", [((2, 0), 0.02), ((0, 2), 0.1)], ids=["space", "time"])
def test_correlated_noise(rng, blur, within):
    data = systems.burgers()
    noise = gaussian_filter(rng.standard_normal(data.u.shape), blur)
    assert worst_error(discover(TEXT, data + 0.05 * noise / noise.std()), TRUTH) < within


@pytest.mark.parametrize("share", [0.01, 0.08])
def test_outliers_are_replaced_and_counted(rng, share):
    data = noisy(systems.burgers(), 0.03)
    wild = (rng.random(data.u.shape) < share) * rng.uniform(-5, 5, data.u.shape)
    result = discover(TEXT, data + wild)
    assert worst_error(result, TRUTH) < 0.03 and "far from their neighbours" in notes(result)


def test_clean_data_is_left_alone():
    assert not discover(TEXT, systems.burgers()).notes


def test_scattered_gaps_are_filled_and_the_data_is_not_written_to(rng):
    data = systems.burgers().where(rng.random(systems.burgers().u.shape) > 0.1)
    before = data.copy(deep=True)
    result = discover(TEXT, data)
    assert worst_error(result, TRUTH) < 2e-3 and "interpolated" in notes(result)
    assert data.identical(before)


@pytest.mark.parametrize("frames", ["dropped", "empty", "break"])
def test_missing_frames(rng, frames):
    data = systems.burgers()
    kept = rng.random(data.t.size) > 0.2 if frames != "break" else abs(data.t.values - 2) > 0.5
    data = data.where(data.t.isin(data.t[kept])) if frames == "empty" else data.isel(t=kept)
    assert worst_error(discover(TEXT, data), TRUTH) < 1e-4


def test_a_stretched_descending_grid_around_a_body():
    s = np.linspace(0, 1, 70)
    axes = {"x": 2 * s**1.3, "y": 1 - np.sinh(2 * s[:60]) / 2, "t": s[:30] + s[:30] ** 2}
    data = noisy(systems.heat(axes, drift=0.7), 0.01)
    data = data.where(np.hypot(data.x - 0.8, data.y - 0.3) > 0.12)
    text = PLANE + "field T [K]\nconst U = (0.7, 0) [m/s]\nunknown a [m^2/s]\ndiscover dt(T)"
    result = discover(text, data)
    assert worst_error(result, "-0.7*T_x + 0.01*(T_xx + T_yy)") < 0.02
    assert "windows touch a gap" in notes(result)


def test_too_few_samples():
    with pytest.raises(pidsl.PidslError, match="4 samples along t, and at least 5"):
        discover(TEXT, systems.burgers().isel(t=slice(4)))


def test_units_and_the_order_of_axes_change_nothing():
    data = noisy(systems.burgers(), 0.2)
    other = (100 * data).assign_coords(x=1e3 * data.x, t=data.t / 3600).transpose("t", "x")
    text = "unknown nu [mm^2/s]\nfield u [cm/s] along x\ntime t [h]\nspace x [mm]\ndiscover dt(u)"
    expected = 1e6 * discover(TEXT, data).unknowns["nu"]
    assert discover(text, other).unknowns["nu"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_tiny_and_huge_systems(scale):
    data = systems.burgers()
    result = discover(TEXT, (scale * data).assign_coords(x=scale * data.x))
    assert result.unknowns["nu"] == pytest.approx(0.15 * scale**2, rel=1e-5)
