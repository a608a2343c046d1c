"""What a user does with the result of a fit."""

import json

import numpy as np
import pytest
import sympy as sp

import pidsl
from pidsl.api.export import to_html

HEAD = "time t [min]\nfield T [degC] absolute\nunknown Ta [degC] absolute\nunknown k [1/min]\n"
TIMES = np.linspace(0, 30, 16)
TRUTH = 20 + 60 * np.exp(-0.1 * TIMES)
DATA = {"t": TIMES, "T": TRUTH + np.random.default_rng(2).normal(0, 0.3, 16)}
CLOSED = "T = Ta + rise*exp(-k*t)"


@pytest.fixture(scope="module", params=["dt(T) = k*(Ta - T)", CLOSED])
def result(request):
    return pidsl.parse(HEAD + "unknown rise [K] difference").fit(request.param, DATA)


def test_a_saved_fit_opens_whole(result, tmp_path):
    result.save(tmp_path / "fit.json")
    [saved] = pidsl.load_results(tmp_path / "fit.json")
    assert (str(saved), saved.intervals, saved.equations) == (
        str(result),
        result.intervals,
        result.equations,
    )
    curve = saved.simulate(TIMES)["T"].values if saved.starts else saved.predict({"t": TIMES})
    assert curve == pytest.approx(TRUTH, abs=0.4)
    [summary] = json.loads(result.to_json())["results"]
    assert summary["unknowns"]["k"]["interval"] == list(result.intervals["k"])


def test_an_open_interval_survives_saving(tmp_path):
    model = pidsl.parse(HEAD + "unknown n [1]")
    model.fit("dt(T) = n*k*(Ta - T)", DATA).save(tmp_path / "fit.json")
    assert pidsl.load_results(tmp_path / "fit.json")[0].intervals["n"] == (-np.inf, np.inf)


def test_the_plot_shows_the_data_the_curve_and_its_band(result):
    [figure] = result.plot()
    axes = figure.axes[0]
    assert sorted(axes.collections[0].get_offsets()[:, 1]) == pytest.approx(sorted(DATA["T"]))
    [band] = axes.patches
    slopes = np.c_[np.ones(16), np.exp(-0.1 * TIMES), TIMES * np.exp(-0.1 * TIMES)]
    margins = 2.16 * result.agreements[0].floor * np.linalg.norm(np.linalg.qr(slopes)[0], axis=1)
    lower, upper = np.split(band.get_xy()[:-1], 2)
    widths = np.interp(TIMES, lower[:, 0], upper[::-1, 1] - lower[:, 1])
    assert widths / 2 == pytest.approx(margins, rel=0.25)
    assert "Residuals" in to_html([result]) and r"\pm" in result.latex()


def test_the_wrong_use_names_the_right_one(result):
    wrong, right = (result.predict, "simulate") if result.starts else (result.simulate, "predict")
    with pytest.raises(pidsl.PidslError, match=f"use `{right}`"):
        wrong(TIMES)


def test_the_builder_writes_a_system_line_by_line():
    b = pidsl.Builder()
    t = b.time("t", "s")
    a, y = b.field("a", "1", unmeasured=True), b.field("y", "1", error="2%")
    k = b.unknown("k", "1/s", bounds=(0, np.inf))
    b.given(a, 1, at=0)
    b.fit(y.diff(t), k * a)
    b.fit(sp.Eq(a.diff(t), -k * a))
    [result] = b.build().run({"t": TIMES[1:], "y": 1 - np.exp(-0.2 * TIMES[1:])})
    assert result.unknowns["k"] == pytest.approx(0.2, rel=1e-3)
    assert result.equations[1] == sp.Eq(a.diff(t), -k * a)
