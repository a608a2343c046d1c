"""Fits of ordinary differential equations, on data from scipy's solver or from closed forms."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

import pidsl

SPRING = "time t [s]\nfield x [m]\nunknown w [1/s]\n"
DAMPED = SPRING + "unknown c [1/s]\nfit diff(x, t, 2) = -w^2*x - c*dt(x)"


def solved(rate, start, t, origin=None):
    span = t[0] if origin is None else origin, t[-1]
    return solve_ivp(lambda _, s: rate(*s), span, start, "LSODA", t, rtol=1e-9, atol=1e-12).y


def noisy(values, share, seed=0):
    return values + np.random.default_rng(seed).normal(0, share * values.std(), values.shape)


def fit(text, data):
    return pidsl.parse(text).run(data)[0]


def assert_near(result, within, **truth):
    assert result.found, result
    assert {name: result.unknowns[name] for name in truth} == pytest.approx(truth, rel=within)


def test_the_fit_is_that_of_the_closed_form():
    t = np.array([0, 1, 3, 7, 12, 20, 30.0])
    curve = lambda t, k, room, first: room + (first - room) * np.exp(-k * t)
    T = noisy(curve(t, 0.1, 20, 90), 0.02)
    values, covariance = curve_fit(curve, t, T, [0.1, 20, 90])
    text = "time t [min]\nfield T [degC] absolute\nunknown Ta [degC] absolute\nunknown k [1/min]\n"
    result = fit(text + "fit dt(T) = k*(Ta - T) with weights = equal", {"t": t, "T": T})
    assert_near(result, 1e-4, k=values[0], Ta=values[1])
    assert 2 * 2.7 < np.ptp(result.intervals["k"]) / covariance[0, 0] ** 0.5 < 2 * 4
    assert result.simulate(t)["T"].values == pytest.approx(curve(t, *values), rel=1e-4)
    assert result.simulate([5, 15], T=0)["T"][1] == pytest.approx(curve(10, *values[:2], 0), 1e-4)


def test_a_swing_with_gaps_and_uneven_steps():
    t = np.sort(np.random.default_rng(0).uniform(0, 40, 500))
    t = t[(t < 10) | (t > 22)]
    [th, _] = solved(lambda th, v: [v, -25 * np.sin(th) - 0.1 * v], [1.2, 0], t)
    text = "time t [s]\nfield th [rad]\nconst g = 10 [m/s^2]\nunknown L [cm]\nunknown c [1/s]\n"
    th = np.where(np.arange(len(t)) % 7, noisy(th, 0.05), np.nan)
    result = fit(text + "fit L*diff(th, t, 2) = -g*sin(th) - c*L*dt(th)", {"t": t, "th": th})
    assert_near(result, 0.02, L=40, c=0.1)


def test_chaos_seen_in_one_state():
    t = np.arange(0, 8, 0.03)
    lorenz = lambda x, y, z: [10 * (y - x), x * (28 - z) - y, x * y - 2.5 * z]
    text = "time t [1]\nfield x [1]\nfield y, z [1] unmeasured\nunknown s, r, b [1]\n"
    text += "fit dt(x) = s*(y - x)\nfit dt(y) = x*(r - z) - y\nfit dt(z) = x*y - b*z"
    x = noisy(solved(lorenz, [3, 5, 25], t)[0], 0.02)
    assert_near(fit(text, {"t": t, "x": x}), 0.03, s=10, r=28, b=2.5)


def test_a_drive_of_unknown_frequency():
    t = np.linspace(0, 40, 300)
    x = solved(lambda x, v, t: [v, np.sin(3.1 * t) - 4 * x - 0.2 * v, 1], [1, 0, 0], t)[0]
    text = "time t [1]\nfield x [1]\nunknown k, c, F, w [1]\n"
    text += "fit diff(x, t, 2) = F*sin(w*t) - k*x - c*dt(x)"
    assert_near(fit(text, {"t": t, "x": noisy(x, 0.05)}), 0.05, k=4, c=0.2, F=1, w=3.1)


def test_robertsons_stiff_kinetics():
    t = np.geomspace(1e-4, 1e4, 30)
    rate = lambda a, b, c: [(r := -0.04 * a + 1e4 * b * c), -r - 3e7 * b * b, 3e7 * b * b]
    data = {n: noisy(v, 0.01, ord(n)) for n, v in zip("abc", solved(rate, [1, 0, 0], t, 0))}
    text = "time t [s]\nfield a, b, c [1]\nunknown k1, k2, k3 [1/s]\nfit dt(a) = k3*b*c - k1*a\n"
    text += "fit dt(b) = k1*a - k3*b*c - k2*b^2\nfit dt(c) = k2*b^2"
    assert_near(fit(text, {"t": t, **data}), 0.06, k1=0.04, k2=3e7, k3=1e4)


def test_new_cases_are_a_reading_of_two_unmeasured_states():
    t = np.arange(1, 80.0)
    S, ill = solved(lambda S, i: [-0.4 * S * i / 1e5, (0.4 * S / 1e5 - 0.15) * i], [1e5, 10], t, 0)
    text = """
    time t [day]
    field S, I [1] unmeasured
    field cases [1/day]
    unknown beta, gamma [1/day]
    const N = 1e5 [1]
    given S = N at t = 0
    fit dt(S) = -beta*S*I/N
    fit dt(I) = beta*S*I/N - gamma*I
    fit cases = -dt(S)"""
    cases = 0.4 * S * ill / 1e5
    result = fit(text, {"t": t, "cases": cases * np.random.default_rng(0).normal(1, 0.05, 79)})
    assert_near(result, 0.02, beta=0.4, gamma=0.15)
    assert result.simulate(t).cases.values == pytest.approx(cases, rel=0.05)


def test_absorption_and_elimination_could_be_exchanged():
    t = np.array([0.25, 0.5, 1, 2, 4, 6, 9, 12, 24])
    text = """
    time t [h]
    field A [mg] unmeasured
    field c [mg/L]
    param dose [mg]
    unknown ka, ke [1/h]
    unknown V [L]
    given A = dose at t = 0
    given c = 0 at t = 0
    fit dt(A) = -ka*A
    fit dt(c) = ka*A/V - ke*c"""
    c = 300 / 30 * 1.5 / 1.4 * (np.exp(-0.1 * t) - np.exp(-1.5 * t))
    result = fit(text, {"t": t, "c": noisy(c, 0.01), "dose": 300})
    assert_near(result, 0.03, ka=1.5, ke=0.1, V=30)
    assert result.rival == pytest.approx({"ka": 0.1, "ke": 1.5, "V": 2}, rel=0.05)
    assert result.simulate(t, dose=600).c.values == pytest.approx(2 * c, rel=0.02)


@pytest.mark.parametrize("delay", [0, 4.6])
def test_a_switched_input_with_and_without_a_delay(delay):
    t = np.arange(200.0)
    step = lambda start: -np.expm1(-np.maximum(t - start - delay, 0) / 12)
    u, y = 1.0 * ((t >= 20) & (t < 90)), 3 * (step(20) - step(90))
    text = "time t [s]\nfield u, y [V]\nunknown K [1]\nunknown tau [s]\n"
    text += "unknown d [s]\nfit tau*dt(y) = K*lag(u, d) - y" if delay else "fit tau*dt(y) = K*u - y"
    result = fit(text, {"t": t, "u": u, "y": noisy(y, 0.003)})
    assert_near(result, 0.01, K=3, tau=12, **({"d": delay} if delay else {}))
    assert result.simulate(t, u=u).y.values == pytest.approx(y, abs=0.02)


def test_a_rate_for_each_run_and_a_level_for_all():
    t, rates = np.linspace(0, 10, 12), [0.1, 0.4, 1.5]
    runs = [{"t": t, "x": noisy(3 + 8 * np.exp(-k * t), 0.01)} for k in rates]
    text = (
        "time t [s]\nfield x [m]\nunknown k [1/s] per run\nunknown x0 [m]\nfit dt(x) = k*(x0 - x)"
    )
    result = fit(text, runs)
    assert_near(result, 0.01, x0=3)
    assert sorted(result.unknowns["k"].values()) == pytest.approx(rates, rel=0.03)


def test_a_fin_whose_far_end_is_insulated():
    x = np.linspace(0, 0.3, 8)
    text = "space x [m]\nfield T [K]\nunknown m [1/m]\ngiven diff(T, x) = 0 at x = 0.35\n"
    T = noisy(80 * np.cosh(9 * (0.35 - x)) / np.cosh(9 * 0.35), 0.005)
    assert_near(fit(text + "fit diff(T, x, 2) = m^2*T", {"x": x, "T": T}), 0.02, m=9)


def test_a_tank_stays_empty():
    t = np.linspace(0, 24, 100)
    text = "time t [s]\nfield h [m]\nunknown c [m^0.5/s]\nfit dt(h) = -c*sqrt(h)"
    assert_near(fit(text, {"t": t, "h": noisy(np.maximum(4 - t / 4, 0) ** 2, 0.005)}), 0.005, c=0.5)


def test_dense_samples_are_averaged_but_keep_their_scatter():
    t = np.linspace(0, 30, 200_000)
    x = np.exp(-0.05 * t) * np.cos(3 * t) + np.random.default_rng(0).normal(0, 0.2, len(t))
    result = fit(DAMPED, {"t": t, "x": x})
    assert_near(result, 0.01, w=3, c=0.1)
    assert result.r2 == pytest.approx(1 - 0.04 / x.var(), abs=0.01) and "0.2 m" in str(result)


@pytest.mark.parametrize("power, term", [(0, "diff(x, t)"), (1, "abs(dt(x))*dt(x)")])
def test_a_missing_friction_is_named(power, term):
    t = np.linspace(0, 15, 120)
    [x, _] = solved(lambda x, v: [v, -4 * x - 0.3 * v * abs(v) ** power], [1, 0], t)
    result = fit(SPRING + "fit diff(x, t, 2) = -w^2*x", {"t": t, "x": noisy(x, 0.02)})
    assert not result.found and f"A term in {term} would" in " ".join(result.notes)


def test_only_a_time_constant_is_fixed():
    t = np.linspace(0, 10, 30)
    text = "time t [s]\nfield V [V]\nunknown R [ohm]\nunknown C [F]\nfit R*C*dt(V) = -V"
    result = fit(text, {"t": t, "V": noisy(np.exp(-t / 3), 0.001)})
    [combination] = result.combinations
    assert str(combination.node) == "C*R" and combination.estimate.value == pytest.approx(3, 0.01)


def test_a_law_that_blows_up_is_contradicted():
    t = np.linspace(0, 20, 60)
    text = "time t [s]\nfield x [1]\nconst k = 5 [1/s]\nfit dt(x) = k*x^2"
    assert not fit(text, {"t": t, "x": noisy(1 + t, 0.01)}).found


@pytest.mark.parametrize(
    "lines, cause",
    [
        ("fit dt(x)^2 = w^2*x^2", "cannot be solved for diff"),
        ("fit dt(x) = w*lag(x, 1/w)", "delays what the equations compute"),
        ("fit dt(x) = w*x\nfit dt(x) = -w*x", "more equations than fields"),
    ],
)
def test_equations_that_cannot_be_integrated(lines, cause):
    with pytest.raises(pidsl.PidslError, match=f":4: .*{cause}"):
        fit(SPRING + lines, {"t": np.arange(9.0), "x": np.arange(9.0)})
