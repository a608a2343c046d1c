"""Markers of failed readings become gaps, and numbers that only look like them stay."""

import numpy as np
import pytest

import pidsl
from pidsl.data.load import load_runs, load_table
from pidsl.language.build import build_model

T = np.linspace(0, 10, 200)
NOISE = 0.01 * np.random.default_rng(0).standard_normal(200)
SERIES = "time t [s]\nfield c, drive [1]\ndiscover dt(c)\n"
TABLE = "param a, b, c [1]\ncollapse c\n"
A, B = np.random.default_rng(1).uniform(1, 3, (2, 200))


def series(values, name="c", lines=""):
    loaded = load_runs(build_model(SERIES + lines), [name], {"t": T, name: values})
    return np.flatnonzero(np.isnan(loaded.runs[0].fields[name])).tolist(), " ".join(loaded.notes)


@pytest.mark.parametrize("marker", [-999, -9999.9, -999.25, -99, 99999, -32768, 9.91e37, 0])
def test_markers_in_a_series(marker):
    values = 2 + np.sin(T) + NOISE
    values[[50, 51, 52, 120]] = marker
    for kind in (float, np.float32):
        gaps, notes = series(values.astype(kind))
        assert gaps == [50, 51, 52, 120] and "taken for" in notes
    assert series(values, lines='data "f" missing ""') == ([], "")


@pytest.mark.parametrize(
    "values",
    [
        np.maximum(np.sin(T), 0),
        np.sqrt(np.maximum(5 - T, 0)),
        np.where(T < 3, 0, 1 - np.exp(3 - T)),
        np.random.default_rng(0).poisson(3 * np.exp(-T / 3)),
        np.round(np.sin(T), 1),
        np.linspace(-999, 500, 200),
        np.where(T < 5, 1.2, 999),
        np.geomspace(1e28, 1e30, 200),
    ],
    ids=range(8),
)
def test_values_that_are_no_markers(values):
    assert series(values) == ([], "")


def test_an_input_may_be_switched_off():
    assert series(np.where(np.sin(T) > 0, 5 + NOISE, 0), "drive") == ([], "")


def test_a_mask_is_a_gap_and_a_wall_is_not():
    x, y = np.meshgrid(T[::4], T[::4], indexing="ij")
    u, v, hole = y * (2 + np.cos(x)), y**2 * np.sin(x) / 50, np.hypot(x - 5, y - 5) < 2
    model = build_model("space x, y [m]\nfield V = (u, v) [m/s]")
    for mask in (hole, hole & False):
        data = {"x": x, "y": y, "u": np.where(mask, 0, u), "v": np.where(mask, 0, v)}
        fields = load_runs(model, "uv", data).runs[0].fields
        assert all(np.isnan(field[mask]).all() for field in fields.values())
        assert np.isfinite(fields["v"][:, 1:][~mask[:, 1:]]).all()
    assert np.isfinite(fields["u"]).all()


@pytest.mark.parametrize(
    "a, c, rows",
    [
        (A, np.where(np.arange(200) % 20, A * B, 0), 190),
        (A, np.where(A > 1.5, A * B, 0), 200),
        (A * (np.arange(200) % 20 > 0), A * B * (np.arange(200) % 20 > 0), 200),
        (A * (np.arange(200) % 20 > 0), A * B, 200),
    ],
    ids=["failed", "threshold", "blank", "input"],
)
def test_zeros_in_a_table(a, c, rows):
    assert len(load_table(build_model(TABLE), "abc", {"a": a, "b": B, "c": c}).run) == rows


def test_a_question_from_python_counts_as_the_models_own():
    data = {"a": A, "b": B, "c": np.where(np.arange(200) % 20, A * B, 0)}
    result = pidsl.parse("param a, b, c [1]").collapse("c", data)
    assert "Dropped 10 of 200" in " ".join(map(str, result.notes))
