"""The rows of scattered points, against waves that are carried and damped at known rates."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pidsl
from pidsl.data.load import load_runs
from pidsl.weak.discretisation import discretise
from pidsl.weak.projection import Projection

DRIFT, SPREAD = np.array([0.3, -0.2, 0.1]), 0.004


def waves(points, t, finest=9):
    rng, axes = np.random.default_rng(4), points.shape[-1]
    return 40 + sum(
        np.exp(-SPREAD * (k @ k) * t) * np.cos(points @ k - (k @ DRIFT[:axes]) * t + 7 * k[0])
        for k in rng.uniform(-finest, finest, (8, axes))
    )


def on_nodes(points, noise=0.0, frames=30, **options):
    t = np.linspace(0, frames / 30, frames)
    values = waves(points, t[:, None], **options)
    values += noise * np.random.default_rng(1).standard_normal(values.shape)
    places = {axis: ("node", along) for axis, along in zip("xyz", points.T)}
    return xr.Dataset({"T": (("t", "node"), values), **places}, {"t": t})


def moving(axes, times, noise=0.0):
    rng = np.random.default_rng(2)
    points = rng.random((len(times), axes))
    values = waves(points, times) + noise * rng.standard_normal(len(times))
    return pd.DataFrame({"t": times, "T": values, **dict(zip("xyz", points.T))})


def square(count, axes=2):
    return np.random.default_rng(3).random((count, axes))


def rows(data, unit="m"):
    """The projection, and the system of the slopes, the Laplacian and the rate."""
    axes = [axis for axis in "xyz" if axis in data]
    model = pidsl.parse(f"space {', '.join(axes)} [{unit}]\ntime t [s]\nfield T [K]")
    runs = load_runs(model.record, ["T"], data, scattered=True).runs
    layouts = discretise(model.record, runs, (2,) * len(axes) + (1,), False, Counter())
    terms = [*(f"diff(T, {axis})" for axis in axes), "lap(T)", "dt(T)"]
    projection = Projection(model.record, layouts)
    return projection, *projection([model._expression(term).components for term in terms])


def truth(system):
    return np.r_[-DRIFT[: system.values.shape[2] - 2], SPREAD]


def assert_true(system, within):
    noise = system.neighbours.mean((system.noise @ np.r_[truth(system), -1]) ** 2, 20)
    weighted = system.values[0] / np.sqrt(noise[0] + np.median(noise))[:, None]
    found = np.linalg.lstsq(weighted[:, :-1], weighted[:, -1])[0]
    assert found == pytest.approx(truth(system), rel=within)


def ring():
    radius, angle = np.meshgrid(np.geomspace(0.15, 1, 50), np.arange(96) * np.pi / 48)
    return np.column_stack([(radius * np.cos(angle)).ravel(), (radius * np.sin(angle)).ravel()])


CLOUDS = {
    "a line": lambda noise: moving(1, np.repeat(np.linspace(0, 2, 40), 150), noise),
    "a plane": lambda noise: on_nodes(square(2000), noise),
    "a volume": lambda noise: on_nodes(square(6000, 3), noise, finest=5),
    "a graded ring": lambda noise: on_nodes(ring(), noise),
    "a long channel": lambda noise: on_nodes(square(5000) * [10, 0.4], noise),
    "tracers": lambda noise: moving(2, np.repeat(np.linspace(0, 1, 25), 1000), noise),
    "a time for each point": lambda noise: moving(2, np.linspace(0, 1, 9000), noise),
    "five frames": lambda noise: on_nodes(square(4000), noise, frames=5),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_clean_rows_obey_the_law(cloud):
    assert_true(rows(CLOUDS[cloud](0.0))[1], 1e-3)


@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_twins_are_as_large_as_the_noise(cloud):
    _, system = rows(CLOUDS[cloud](0.03))
    residual, twin = (part @ np.r_[truth(system), -1] for part in (system.values, system.noise))
    assert np.linalg.norm(twin) == pytest.approx(np.linalg.norm(residual), rel=0.35)


def test_the_rows_are_worth_about_as_many_as_they_claim():
    """A sum of n independent squares scatters by sqrt(2/n) of itself."""
    clean, sums = on_nodes(square(1000), finest=5), []
    for seed in range(30):
        noise = 0.05 * np.random.default_rng(seed).standard_normal(clean["T"].shape)
        _, system = rows(clean.assign(T=clean["T"] + noise))
        residual = system.values @ np.r_[truth(system), -1]
        sums.append((len(system.progress), np.mean(residual**2)))
    usual = [size for count, size in sums if count == len(system.progress)]
    assert 0.5 < 2 * np.mean(usual) ** 2 / np.var(usual, ddof=1) / system.independent < 2.5


def test_no_window_lies_in_a_hole():
    points = square(6000)
    projection, _ = rows(on_nodes(points[np.hypot(*(points - 0.4).T) > 0.15], 0.01))
    assert np.hypot(*(projection.rows[0].centres[:, :2] - 0.4).T).min() > 0.15


def test_spikes_and_gaps_are_left_out():
    data, rng = on_nodes(square(2000), 0.01), np.random.default_rng(0)
    chance = rng.random(data["T"].shape)
    data["T"] += np.select([chance < 0.02, chance < 0.1], [rng.normal(0, 30, chance.shape), np.nan])
    assert_true(rows(data)[1], 0.02)
    model = pidsl.parse("space x, y [m]\ntime t [s]\nfield T [K]\nunknown any")
    notes = model.discover("dt(T)", data, symmetry="none", degree=1, order=2).notes
    assert any("were left out" in note for note in notes)


def test_units_order_and_chunks_change_nothing():
    data = on_nodes(square(1500), 0.05)
    other = data.isel(node=np.random.default_rng(0).permutation(1500)).chunk(t=7)
    _, system = rows(data)
    _, same = rows(other.assign(x=1e3 * other.x, y=1e3 * other.y), "mm")
    assert same.values == pytest.approx(system.values, rel=1e-6, abs=1e-8)
    assert same.noise == pytest.approx(system.noise, rel=1e-6, abs=1e-8)


def test_too_few_points_are_told_how_many_would_do():
    with pytest.raises(pidsl.PidslError, match="30 points in a frame, and at least 56"):
        rows(on_nodes(square(30)))
    with pytest.raises(pidsl.PidslError, match=r"too few for the detail") as caught:
        rows(on_nodes(square(300), finest=25))
    enough = int(caught.value.problems[0].hint.split()[1])
    assert_true(rows(on_nodes(square(enough), finest=25))[1], 0.01)


def test_nodes_with_no_values_are_a_hole():
    data = on_nodes(square(3000), 0.01)
    assert_true(rows(data.assign(T=data["T"].where(data.x < 0.3 + data.y / 2)))[1], 0.02)


def test_a_stray_point_far_away_does_no_harm():
    assert_true(rows(on_nodes(np.r_[square(2000), [[300, -500]]], 0.01))[1], 0.02)


def test_points_on_a_line_fill_no_plane():
    with pytest.raises(pidsl.PidslError, match="leave gaps"):
        rows(on_nodes(square(1000, 1) * [1, 2]))
