"""Known laws come out with exactly their terms."""

import numpy as np
import pytest
import sympy as sp
import xarray as xr

import pidsl
from examples.numerics import Box, march
from tests.discover import systems
from tests.discover.systems import LINE, PLANE, discover, noisy, notes, worst_error

BURGERS = LINE + "field u [m/s] along x\nunknown any\ndiscover dt(u)"
ANY = LINE + "unknown any\n"
WAVES = {
    "burgers": (systems.burgers, BURGERS, "-u*u_x + 0.15*u_xx"),
    "sine-gordon": (
        systems.sine_gordon,
        ANY + "field phi [1]\ndiscover diff(phi, t, 2) with functions = (sin, cos)",
        "4*phi_xx - 3*sin(phi)",
    ),
    "cahn-hilliard": (
        systems.cahn_hilliard,
        ANY + "field c [1]\ndiscover dt(c)",
        "3*c**2*c_xx + 6*c*c_x**2 - c_xx - 0.6*c_xxxx",
    ),
    "fisher": (
        systems.fisher,
        LINE + "field n [1]\nunknown D [m^2/s]\nunknown r [1/s]\ndiscover dt(n)",
        "0.3*n_xx + 1.2*n - 1.2*n**2",
    ),
}


@pytest.mark.parametrize("name", WAVES)
@pytest.mark.parametrize("noise, within", [(0, 1e-3), (0.03, 0.05)])
def test_equations_on_a_line(name, noise, within):
    make, text, truth = WAVES[name]
    assert worst_error(discover(text, noisy(make(), noise)), truth) < within


@pytest.mark.parametrize("seed", range(3))
def test_noise_half_as_large_as_the_signal(seed):
    result = discover(BURGERS, noisy(systems.burgers(), 0.5, seed))
    assert worst_error(result, WAVES["burgers"][2]) < 0.15
    assert result.noise["u"] == pytest.approx(0.5 / np.hypot(1, 0.5), rel=0.1)


def test_a_system_is_written_in_conservative_form():
    text = LINE + "field h [m]\nfield u [m/s] along x\nconst g = 9.81 [m/s^2]\n"
    depth, speed = pidsl.parse(text + "discover dt(h)\ndiscover dt(u)").run(systems.shallow_water())
    assert [str(term.form) for term in depth.law.terms] == ["diff(h*u, x)"]
    assert worst_error(speed, "-u*u_x - 9.81*h_x") < 1e-3


def test_three_space_axes():
    axes = {name: np.linspace(0, 1, 18 + i) for i, name in enumerate("xyzt")}
    text = "space x, y, z [m]\ntime t [s]\nfield T [K]\nunknown a [mm^2/s]\ndiscover dt(T)"
    result = discover(text, noisy(systems.heat(axes), 0.02))
    assert [str(term.form) for term in result.law.terms] == ["lap(T)"]
    assert result.unknowns["a"] == pytest.approx(1e4, rel=0.02)


def steady(**fields):
    x, y = np.linspace(0, 1, 50), np.linspace(0, 1, 47)
    values = {name: (("x", "y"), f(x[:, None], y)) for name, f in fields.items()}
    return xr.Dataset(values, {"x": x, "y": y})


def test_a_steady_law_with_a_measured_source():
    data = steady(
        T=lambda x, y: np.sin(5 * x + y) + np.cos(2 * x - 7 * y) + x * y,
        q=lambda x, y: 40 * (26 * np.sin(5 * x + y) + 53 * np.cos(2 * x - 7 * y)),
    )
    text = "space x, y [m]\nfield T [K]\nfield q [W/m^3]\nunknown k [W/(m*K)]\ndiscover lap(T)"
    assert discover(text, noisy(data, 0.02)).unknowns["k"] == pytest.approx(40, rel=0.02)


def test_a_target_whose_own_parts_cancel_is_zero():
    data = steady(T=lambda x, y: np.exp(2 * x) * np.cos(2 * y))
    result = discover("space x, y [m]\nfield T [K]\nunknown any\ndiscover lap(T)", data)
    assert result.found and result.equations[0].rhs == 0


@pytest.fixture(scope="module")
def wake():
    model = pidsl.load("examples/wake/wake.pi")
    return model, xr.load_dataset("examples/wake/wake.nc")


def numbers(result):
    return {str(term.form): term.number.value for term in result.law.terms}


def test_navier_stokes_in_vector_form(wake):
    result = wake[0].discover("dt(rho*V)")
    truth = {"div(rho*outer(V, V))": -1, "grad(rho*T)": -0.4, "lap(V)": 1, "grad(div(V))": 1 / 3}
    assert numbers(result) == pytest.approx(truth, rel=2e-3)
    assert not result.rounded()[0].atoms(sp.Float)


def test_a_density_in_the_denominator(wake):
    result = wake[0].discover("dt(V)")
    assert result.law.denominator == "rho"
    assert numbers(result)["lap(V)"] == pytest.approx(1, rel=1e-3)


def test_a_term_below_the_noise_is_named(wake):
    result = wake[0].discover("dt(rho*V)", noisy(wake[1], 0.05))
    assert "grad(div(V))" not in numbers(result)
    assert "mu*grad(div(V)) would be too small" in notes(result)


def test_an_equation_of_state_is_noticed(wake):
    model, data = wake
    data = data.assign(p=0.4 * model.record.constants["Cv"] * data.rho * data["T"])
    data.p.attrs.clear()
    result = pidsl.parse(model.record.text + "field p [Pa]\n").discover("dt(rho*V)", data)
    assert numbers(result)["grad(p)"] == pytest.approx(-1, rel=1e-4)
    assert "p = " in notes(result) and "Cv" in notes(result)


def test_nearly_incompressible_flow_gets_one_law_and_a_note():
    [result] = pidsl.load("examples/wake_low_mach/wake_low_mach.pi").run()
    assert numbers(result)["lap(V)"] == pytest.approx(1, rel=1e-3)
    assert "div(V) = 0 nearly holds" in notes(result) and "grad(div(V))" in notes(result)


def test_viscosity_from_velocities_with_correlated_noise():
    [result] = pidsl.load("examples/vorticity_piv/vorticity_piv.pi").run()
    assert set(numbers(result)) == {"dot(V, grad(curl(V)))", "lap(curl(V))"}
    assert result.law.values["nu"] == pytest.approx(1e-6, rel=0.02)


def test_a_closure_for_a_tensor():
    [result] = pidsl.load("examples/subgrid_stress/subgrid_stress.pi").run()
    assert len(result.equations) == 3
    assert numbers(result) == pytest.approx({"dot(transpose(grad(V)), grad(V))": 1 / 12}, rel=0.03)


def test_unknowns_of_one_unit_go_to_the_fields_that_they_are_named_after():
    axes = {"x": np.linspace(0, 1, 40), "y": np.linspace(0, 1, 41), "t": np.linspace(0, 1, 20)}
    data = xr.Dataset(
        {"a": systems.heat(axes, 0.01)["T"], "b": systems.heat(axes, 0.03, seed=1)["T"]}
    )
    text = PLANE + "field a, b [K]\nunknown D_b, D_a [m^2/s]\ndiscover dt(b)\ndiscover dt(a)"
    b, a = pidsl.parse(text).run(data)
    assert a.unknowns | b.unknowns == pytest.approx({"D_a": 0.01, "D_b": 0.03}, rel=1e-3)


def test_every_form_of_a_result_is_kept_by_size():
    result = discover(BURGERS, noisy(systems.burgers(), 0.1))
    assert [len(law.terms) for law in result.sizes][:2] == [1, 2]
    assert result.sizes[1].error < result.sizes[0].error / 3


@pytest.mark.parametrize("method", ["stls", "optimizer"])
def test_other_selectors(method):
    model = pidsl.parse(LINE + "field u [m/s] along x\nunknown nu [m^2/s]")
    if method == "stls":
        result = model.discover("dt(u)", systems.burgers(), method="stls", threshold=1e-3)
    else:
        optimizer = pytest.importorskip("pysindy").STLSQ(threshold=0.05)
        result = model.discover("dt(u)", noisy(systems.burgers(), 0.05), selector=optimizer)
    assert worst_error(result, WAVES["burgers"][2]) < 0.02


def test_buoyancy_with_two_identities_in_the_data():
    """A known vector, a pseudo-scalar, and fields that are tied by div(V) = 0 and w = curl(V)."""
    box, rng = Box((1.0, 1.0), (48, 48)), np.random.default_rng(0)

    def nonlinear(state):
        carried = np.array([box.advection(box.velocity(state[0]), field) for field in state])
        return carried + np.array([9.8 * box.d[0] * state[1], 0 * state[1]])

    start = box.spectrum(np.array([size * box.random_field(0.5, rng) for size in (3, 0.05)]))
    linear = np.array([2e-3 * box.lap, 3e-3 * box.lap])
    history = march(start, linear, nonlinear, interval=0.02, frames=30, max_step=0.005)
    frames = box.values(np.array([[*state, *box.velocity(state[0])] for state in history]))
    fields = {name: (("t", "x", "y"), frames[:, i]) for i, name in enumerate("wbuv")}
    data = xr.Dataset(fields, {"t": 0.02 * np.arange(30), "x": box.axes[0], "y": box.axes[1]})
    text = PLANE + "field w [1/s] axial\nfield b [1]\nfield V = (u, v) [m/s]\n"
    text += "const g = (0, -9.8) [m/s^2]\nunknown kappa, nu [m^2/s]\ndiscover dt(w)"
    result = discover(text, noisy(data, 0.01))
    truth = "-u*w_x - v*w_y + 9.8*b_x + 0.002*(w_xx + w_yy)"
    assert worst_error(result, truth) < 0.02 and list(result.unknowns) == ["nu"]
    assert "curl(V) = w holds" in notes(result)
