"""Unknown functions, against those that made the data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy as sp
import xarray as xr
from scipy.integrate import solve_ivp

import pidsl
from tests.discover.systems import LINE, discover, noisy, notes

X, T = np.linspace(0, 2 * np.pi, 96, endpoint=False), np.linspace(0, 2, 70)
FIELD = LINE + "field c [1]\n"


@pytest.fixture(autouse=True)
def without_formulas(request, monkeypatch):
    """Their search takes longer than all else here."""
    if "formula" not in request.node.name:
        monkeypatch.setattr("pidsl.api.formulas._searched", lambda *_: [])


def slope(f, axis=-1):
    waves = np.fft.fftfreq(f.shape[axis], 1 / f.shape[axis])
    return np.fft.ifft(
        1j * waves.reshape([-1] + [1] * (-1 - axis)) * np.fft.fft(f, axis=axis), axis=axis
    ).real


def diffusivity(x):
    return 0.06 + 0.03 * np.cos(x)


def of_level(c):
    return 0.02 + 0.06 * c**2


def source(x):
    return 0.2 * np.exp(np.sin(2 * x)) - 0.25


RATES = {
    "layers": lambda c, t: slope(diffusivity(X) * slope(c)),
    "mixing": lambda c, t: diffusivity(X) * slope(slope(c)),
    "crowding": lambda c, t: slope(of_level(c) * slope(c)),
    "heated layers": lambda c, t: slope(diffusivity(X) * slope(c)) + source(X),
}


@cache
def solved(name):
    start = 1 + 0.3 * np.sin(2 * X) + 0.2 * np.cos(5 * X + 1) + 0.15 * np.sin(7 * X)
    c = solve_ivp(
        lambda t, c: RATES[name](c, t), (0, 2), start, t_eval=T, rtol=1e-9, atol=1e-10
    ).y.T
    return xr.Dataset({"c": (("t", "x"), c)}, {"t": T, "x": X})


@cache
def layers():
    return discover(FIELD + "unknown D(x) [m^2/s]\ndiscover dt(c)", noisy(solved("layers"), 0.01))


INSIDE = np.linspace(1, 5.2, 20)


def test_a_function_finds_its_place_among_the_derivatives():
    assert "∂c/∂t = ∂(D(x) ∂c/∂x)/∂x" in str(layers())
    result = discover(FIELD + "unknown D(x) [m^2/s]\ndiscover dt(c)", solved("mixing"))
    assert "∂c/∂t = D(x) ∂²c/∂x²" in str(result)
    assert result.unknowns["D"](INSIDE) == pytest.approx(diffusivity(INSIDE), rel=1e-3)


def test_the_band_holds_the_truth_and_is_narrow():
    held, text = [], FIELD + "unknown D(x) [m^2/s]\ndiscover dt(c)"
    for seed in range(8):
        result = discover(text, noisy(solved("layers"), 0.02, seed))
        low, high = (edge(INSIDE) for edge in result.intervals["D"])
        held += [(low < diffusivity(INSIDE)) & (diffusivity(INSIDE) < high)]
        assert np.median(high - low) < 0.01
    assert np.mean(held) > 0.88


def test_a_function_of_the_field():
    result = discover(
        FIELD + "unknown D(c) [m^2/s]\ndiscover dt(c)", noisy(solved("crowding"), 0.02)
    )
    levels = np.linspace(0.8, 1.2, 5)
    assert result.unknowns["D"](levels) == pytest.approx(of_level(levels), rel=0.04)


def test_two_functions_at_once_and_one_that_changes_sign():
    text = FIELD + "unknown D(x) [m^2/s]\nunknown q(x) [1/s]\ndiscover dt(c)"
    found = discover(text, noisy(solved("heated layers"), 0.003)).unknowns
    assert found["D"](INSIDE) == pytest.approx(diffusivity(INSIDE), rel=0.05)
    assert found["q"](INSIDE) == pytest.approx(source(INSIDE), abs=0.02)


def test_a_function_of_two_axes():
    line, times = X[::2], T[::2]
    x, y = np.meshgrid(line, line, indexing="ij")
    decay = lambda x, y: 0.5 + 0.3 * np.sin(x) * np.cos(y / 2) ** 2
    lap = lambda c: slope(slope(c)) + slope(slope(c, -2), -2)
    rate = lambda t, c: (0.05 * lap(c.reshape(x.shape)) - decay(x, y) * c.reshape(x.shape)).ravel()
    start = 2 + np.sin(3 * x + y) + 0.5 * np.cos(x - 4 * y)
    c = solve_ivp(rate, (0, 2), start.ravel(), t_eval=times, rtol=1e-8).y.T.reshape(-1, *x.shape)
    data = xr.Dataset({"c": (("t", "x", "y"), c)}, {"t": times, "x": line, "y": line})
    text = "space x, y [m]\ntime t [s]\nfield c [K]\nunknown D [m^2/s]\nunknown k(x, y) [1/s]\n"
    found = discover(text + "discover dt(c)", noisy(data, 0.005)).unknowns
    at = np.meshgrid(INSIDE[3:-3], INSIDE[3:-3])
    assert found["D"] == pytest.approx(0.05, rel=0.03)
    assert found["k"](*at) == pytest.approx(decay(*at), abs=0.03)


def test_a_series_in_time_can_be_simulated_with_its_function():
    t = np.linspace(0, 10, 400)
    data = pd.DataFrame({"t": t, "n": np.exp(-0.3 * t + 0.2 * np.sin(t))})
    result = discover("time t [s]\nfield n [mol]\nunknown k(t) [1/s]\ndiscover dt(n)", data)
    assert result.unknowns["k"](t[80:320]) == pytest.approx(0.3 - 0.2 * np.cos(t[80:320]), abs=2e-3)
    assert list(result.simulate(t[80:320], n=data.n[80]).n) == pytest.approx(
        list(data.n[80:320]), rel=0.01
    )


def test_units_change_nothing():
    data = noisy(solved("layers"), 0.01)
    text = "space x [cm]\ntime t [s]\nfield c [1]\nunknown D(x) [cm^2/s]\ndiscover dt(c)"
    other = discover(text, data.assign_coords(x=100 * data.x)).unknowns["D"]
    assert other(100 * INSIDE) == pytest.approx(1e4 * layers().unknowns["D"](INSIDE), rel=1e-6)


def test_beyond_the_data_nothing_is_claimed():
    assert np.isnan(layers().unknowns["D"]([-1, 7])).all()


def test_a_function_is_saved_and_drawn(tmp_path):
    layers().save(tmp_path / "result.json")
    [again] = pidsl.load_results(tmp_path / "result.json")
    assert str(again) == str(layers()) and again.equations == layers().equations
    assert again.intervals["D"][1](INSIDE) == pytest.approx(layers().intervals["D"][1](INSIDE))
    titles = {axes.get_title("left") for figure in again.plot() for axes in figure.axes}
    assert {"Learnt D", "Law", "Residual"} <= titles


def test_the_user_may_place_a_function():
    text = FIELD + "unknown D(x) [m^2/s]\ndiscover dt(c) with terms = (D(x)^2*lap(c)/D)"
    assert discover(text, solved("mixing")).found
    with pytest.raises(pidsl.PidslError, match="must be linear in one unknown function"):
        discover(
            FIELD + "unknown k(x) [1]\nunknown a [1/s]\ndiscover dt(c) with terms = (k^2*c)",
            solved("mixing"),
        )


@pytest.mark.parametrize("name", ["layers", "mixing"])
def test_a_forgotten_function_is_named(name):
    result = discover(FIELD + "unknown D [m^2/s]\ndiscover dt(c)", noisy(solved(name), 0.01))
    assert not result.found and "`unknown D(x) [m^2/s]`" in notes(result)


def test_a_function_of_the_wrong_argument_is_told_the_right_one():
    result = discover(FIELD + "unknown D(t) [m^2/s]\ndiscover dt(c)", noisy(solved("layers"), 0.01))
    assert not result.found and "`unknown D(x) [m^2/s]`" in notes(result)


def test_the_library_lists_where_a_function_may_stand():
    library = pidsl.parse(FIELD + "unknown D(x) [m^2/s]\ndiscover dt(c)").library()
    assert "∂(D(x) ∂c/∂x)/∂x" in str(library)
    assert "present" in library.why("div(D*grad(c))") and "absent" in library.why("D*c^9*lap(c)")


def test_a_formula_is_found_and_saved(tmp_path):
    text = "space x [cm]\ntime t [s]\nfield c [1]\nunknown D(x) [cm^2/s]\ndiscover dt(c)"
    data = noisy(solved("layers"), 0.003)
    discover(text, data.assign_coords(x=100 * data.x)).save(tmp_path / "result.json")
    [result] = pidsl.load_results(tmp_path / "result.json")
    beyond, formula = np.linspace(7, 9, 5), result.unknowns["D"].formula
    assert sp.lambdify("x", formula)(beyond) == pytest.approx(diffusivity(beyond), abs=2e-3)
    assert "with D(x) in m²/s, x in m," in str(result)
