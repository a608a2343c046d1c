"""Laws in curved coordinates, at scattered points, and with no pressure, from exact solutions."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import jv

import pidsl
from tests.discover.systems import discover, noisy, notes

KAPPA, NU = 0.01, 0.004
HEAT = "time t [s]\nfield T [K]\nunknown kappa [m^2/s]\ndiscover dt(T)"
FLOW = "time t [s]\nfield V = (u, v) [m/s]\nunknown nu [m^2/s]\n"
TIMES = np.linspace(0, 1.5, 24)


def on_grid(fields, **coords):
    coords = {"t": TIMES} | coords
    values = fields(**dict(zip(coords, np.meshgrid(*coords.values(), indexing="ij"))))
    return xr.Dataset({name: (tuple(coords), f) for name, f in values.items()}, coords)


def heat(x, y, z, t, seed=0):
    """Waves in all directions that decay at their own rates, about a large mean."""
    waves = np.random.default_rng(seed).uniform(-5, 5, (6, 3)) * [1, 1, np.any(z)]
    phase = lambda k: k[0] * x + k[1] * y + k[2] * z + 9 * k[0]
    return {"T": 300 + sum(np.exp(-KAPPA * (k @ k) * t) * np.cos(phase(k)) for k in waves)}


RADII, AROUND = np.linspace(0, 1, 36), np.linspace(0, 2 * np.pi, 60, endpoint=False)
CHARTS = {
    "x, y [m]": lambda seed: on_grid(
        lambda t, x, y: heat(x, y, 0, t, seed), x=2 * RADII, y=2 * RADII
    ),
    "r, theta [m] polar": lambda seed: on_grid(
        lambda t, r, theta: heat(r * np.cos(theta), r * np.sin(theta), 0, t, seed),
        r=RADII,
        theta=AROUND,
    ),
    "r, theta, z [m] cylindrical": lambda seed: on_grid(
        lambda t, r, theta, z: heat(r * np.cos(theta), r * np.sin(theta), z, t, seed),
        r=RADII,
        theta=AROUND,
        z=RADII[::2],
    ),
    "r, theta, phi [m] spherical": lambda seed: on_grid(
        lambda t, r, theta, phi: heat(
            *(r * np.sin(theta) * f(phi) for f in (np.cos, np.sin)), r * np.cos(theta), t, seed
        ),
        r=RADII,
        theta=np.linspace(0, np.pi, 36),
        phi=AROUND,
    ),
}


def assert_diffusion(result, within):
    assert result.found and len(result.law.terms) == 1, result
    assert result.unknowns["kappa"] == pytest.approx(KAPPA, rel=within)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("space", CHARTS)
def test_one_field_has_one_law_in_every_chart_with_its_axis_and_poles(space, seed):
    result = discover(f"space {space}\n{HEAT}", noisy(CHARTS[space](seed), 0.01 * seed))
    assert_diffusion(result, 0.02 if seed else 1e-3)
    assert "κ ∇²T" in str(result)


def test_a_globe_from_pole_to_pole():
    def harmonics(t, lon, lat):
        s, c, turn = np.sin(np.radians(lat)), np.cos(np.radians(lat)), np.radians(lon)
        shapes = {
            1: s,
            2: s * c * np.cos(turn),
            3: c**3 * np.sin(3 * turn),
            5: s * c**4 * np.cos(4 * turn),
        }
        return {
            "T": 280 + sum(f * np.exp(-KAPPA * n * (n + 1) * t / 0.25) for n, f in shapes.items())
        }

    data = on_grid(harmonics, lon=np.arange(0.0, 360, 5), lat=np.linspace(-90, 90, 45))
    assert_diffusion(discover(f"space lon, lat [deg] on sphere 50 [cm]\n{HEAT}", data), 1e-3)


def vortices(x, y, t):
    """Two flows of one wavenumber each solve Navier and Stokes's equations; so does their drift."""
    u, v = 0.3 + 0 * x, -0.2 + 0 * x
    for angle in (0.2, 1.3, 2.5):
        a, b = 7 * np.cos(angle), 7 * np.sin(angle)
        wave = 0.1 * np.exp(-49 * NU * t) * np.sin(a * (x - 0.3 * t) + b * (y + 0.2 * t) + angle)
        u, v = u + b / 7 * wave, v - a / 7 * wave
    return {"u": u, "v": v}


def in_polar_components(t, r, theta):
    c, s = np.cos(theta), np.sin(theta)
    u, v = vortices(r * c, r * s, t).values()
    return {"u": u * c + v * s, "v": v * c - u * s}


def tracers():
    t = np.repeat(TIMES, 900)
    x, y = np.random.default_rng(0).uniform(0, 1.5, (2, len(t)))
    return pd.DataFrame({"t": t, "x": x, "y": y, **vortices(x, y, t)})


FLOWS = {
    "a grid": ("x, y [m]", lambda: on_grid(vortices, x=1.5 * RADII, y=1.5 * RADII)),
    "a disc": ("r, theta [m] polar", lambda: on_grid(in_polar_components, r=RADII, theta=AROUND)),
    "tracers": ("x, y [m]", tracers),
}


@pytest.mark.parametrize("flow", FLOWS)
def test_one_flow_has_one_law_wherever_it_is_seen(flow):
    """At one wavenumber a viscosity looks like a drag, so the degree is bounded."""
    space, data = FLOWS[flow]
    pressure = "field p [Pa] unmeasured\nconst rho = 1000 [kg/m^3]\ngiven div(V) = 0\n"
    result = discover(f"space {space}\n{FLOW}{pressure}discover dt(V) with degree = 2", data())
    assert "∂V/∂t = −(V·∇)V − (1/ρ) ∇p + ν ∇²V" in str(result)
    assert result.unknowns["nu"] == pytest.approx(NU, rel=0.01)


def test_a_swirl_is_a_third_component():
    def swirl(t, r, z):
        modes = [(6, 2), (3, 7), (9, 4)]
        v = sum(
            jv(1, a * r) * np.cos(b * z + a) * np.exp(-NU * (a * a + b * b) * t) for a, b in modes
        )
        return {"u": 0 * v, "v": v, "w": 0 * v}

    text = "space r, z [m] cylindrical\ntime t [s]\nfield V = (u, v, w) [m/s]\nunknown nu [m^2/s]\n"
    result = discover(text + "discover dt(v)", on_grid(swirl, r=RADII, z=RADII))
    assert result.unknowns["nu"] == pytest.approx(NU, rel=1e-3)
    r, v = (pidsl.parse(text)[name] for name in "rv")
    assert result.equations[0].rhs.expand().has(v / r**2)


def test_a_forgotten_pressure_is_named():
    result = discover(f"space x, y [m]\n{FLOW}discover dt(V)", FLOWS["a grid"][1]())
    assert not result.found and "`field p [m^2/s^2] unmeasured`" in notes(result)


def test_a_pressure_that_cannot_enter_is_named():
    text = f"space x, y [m]\n{FLOW}field p [Pa] unmeasured\ndiscover dt(V)"
    assert "a known constant in [m^3/kg]" in notes(discover(text, FLOWS["a grid"][1]()))


def test_a_forgotten_radius_is_named_whichever_axis_it_is():
    def rod(t, x, y):
        modes = [(6, 2), (3, 7), (9, 4)]
        rate = lambda a, b: np.exp(-KAPPA * (a * a + b * b) * t)
        return {"T": sum(jv(0, a * y) * np.cos(b * x + a) * rate(a, b) for a, b in modes)}

    result = discover(f"space x, y [m]\n{HEAT}", on_grid(rod, x=RADII, y=RADII))
    assert not result.found and "`space y, x [m] cylindrical`" in notes(result)


def test_five_frames_will_do():
    data = CHARTS["x, y [m]"](0).isel(t=slice(0, None, 5))
    assert_diffusion(discover(f"space x, y [m]\n{HEAT}", noisy(data, 0.01)), 0.02)


def test_five_planes_will_do_for_second_derivatives():
    data = on_grid(heat, x=RADII, y=RADII, z=np.linspace(0.1, 0.3, 5))
    result = discover(f"space x, y, z [m]\n{HEAT}", data)
    assert_diffusion(result, 0.01)
    assert "z has 5 samples" in notes(result)


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda d: d.assign_coords(r=d.r - 0.5), "a radius is not negative"),
        (lambda d: d.assign_coords(theta=np.degrees(d.theta)), "beyond the range of such an angle"),
    ],
)
def test_coordinates_beyond_their_range_are_refused(change, words):
    with pytest.raises(pidsl.PidslError, match=words):
        discover(f"space r, theta [m] polar\n{HEAT}", change(CHARTS["r, theta [m] polar"](0)))


def test_the_map_shows_where_a_law_fails():
    data = CHARTS["x, y [m]"](0)
    data["T"] += 0.3 * data.t * np.exp(-((data.x - 1.4) ** 2 + (data.y - 0.7) ** 2) / 0.02)
    found = discover(f"space x, y [m]\n{HEAT}", data).map
    worst = found.places[np.abs(found.target - found.fitted).argmax()]
    assert worst == pytest.approx([1.4, 0.7], abs=0.25)
