"""Equations in time, and one law for many runs."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import pidsl
from tests.discover import systems
from tests.discover.systems import LINE, discover, noisy, notes, worst_error

BALLS = """time t [s]
field v [m/s]
param m [kg]
param A [m^2]
param rho [kg/m^3]
const g = 9.81 [m/s^2]
discover dt(v) with terms = (abs(v)*v)
"""
PLUME = LINE + "field T [K]\nparam U [m/s] along x\nparam a [m^2/s]\ndiscover dt(T)"


def carriers(result):
    return {(str(t.form), *sorted(t.carrier)): t.number.value for t in result.law.terms}


@pytest.fixture(scope="module")
def hoop():
    return pidsl.load("examples/hoop/hoop.pi").run()[0]


def test_the_hoop(hoop):
    truth = {
        ("sin(phi)", ("R", -1), ("g", 1)): -1,
        ("sin(phi)*cos(phi)", ("omega", 2)): 1,
        ("diff(phi, t)", ("R", -1), ("b", 1), ("m", -1)): -1,
    }
    found = {
        (k[0].replace("cos(phi)*sin(phi)", "sin(phi)*cos(phi)"), *k[1:]): v
        for k, v in carriers(hoop).items()
    }
    assert found == pytest.approx(truth, rel=1e-4)
    assert len(hoop.groups) == 2
    assert {"b": 1, "m": -1, "g": -1} in [dict(scaling.scales["t"]) for scaling in hoop.scalings]


def test_a_simulation_for_new_parameters(hoop):
    t, (m, R, b, omega) = np.linspace(0, 3, 50), (3, 0.2, 0.5, 9)
    force = lambda x, v: -b * v / (m * R) - 9.8 / R * np.sin(x) + omega**2 * np.sin(2 * x) / 2
    truth = systems.motion(lambda _, s: [s[1], force(*s)], [0.4, 1], t, ["phi"])
    values = {"m": m, "R": R, "b": b, "omega": omega, "g": 9.8}
    assert hoop.simulate(t, values, phi=0.4, phi_t=1).phi.values == pytest.approx(
        truth.phi.values, abs=1e-3
    )
    with pytest.raises(pidsl.PidslError, match="omega"):
        hoop.simulate(t, phi=0.4)


def test_a_coupled_system_is_found_and_simulated():
    text = (
        "time t [s]\nfield a, b, c [1]\nunknown any\ndiscover dt(a)\ndiscover dt(b)\ndiscover dt(c)"
    )
    data = systems.lorenz()
    results = pidsl.parse(text).run(data)
    for result, truth in zip(results, ["10*(b - a)", "28*a - b - a*c", "a*b - 8*c/3"]):
        assert worst_error(result, truth) < 1e-4
    assert len({name for result in results for name in result.unknowns}) == 7
    simulated = results[0].simulate(data.t[:200], a=-7, b=6, c=25)
    assert simulated.c.values == pytest.approx(data.c[:200].values, abs=0.01)


def test_a_measured_input_in_other_units():
    push = lambda t: np.sin(1.3 * t) + np.cos(3.1 * t) + np.sin(0.4 * t)
    t = np.linspace(0, 30, 1500)
    table = systems.motion(lambda t, s: [s[1], push(t) - 5 * s[0] - 0.4 * s[1]], [0.2, 0], t, "z")
    table = table.assign(z=1e3 * table.z, f=2 * push(t))
    text = "time t [s]\nfield z [mm]\nfield f [N]\nconst m = 2 [kg]\nunknown k [N/mm]\n"
    text += "unknown c [kg/s]\n"
    result = discover(text + "discover diff(z, t, 2)", table)
    assert result.unknowns == pytest.approx({"k": 0.01, "c": 0.8}, rel=1e-4)
    simulated = result.simulate(t, z=200, f=table.f)
    assert simulated.z.values == pytest.approx(table.z.values, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_filmed_motion(seed):
    text = "time t [s]\nfield z [m]\nconst m = 0.5 [kg]\nunknown k [N/m]\nunknown c [kg/s]\n"
    result = discover(text + "discover diff(z, t, 2)", systems.filmed_spring(seed))
    assert worst_error(result, "-40*z - 0.5*z_t") < 0.1


def test_declared_damping_is_found_beneath_a_wandering_clock():
    t = np.arange(400) / 30
    clock = t + 0.01 * np.sin(1.3 * t)
    table = systems.motion(
        lambda _, s: [s[1], -39.24 * np.sin(s[0]) - 0.12 * s[1]], [1, 0], clock, "a"
    )
    text = (
        "time t [s]\nfield a [rad]\nconst L = 0.25 [m]\nconst g = 9.81 [m/s^2]\nunknown c [1/s]\n"
    )
    result = discover(text + "discover diff(a, t, 2) with functions = (sin)", table.assign(t=t))
    assert carriers(result).keys() == {("sin(a)", ("L", -1), ("g", 1)), ("diff(a, t)", ("c", 1))}


def test_a_term_of_the_users_own_and_the_order_of_runs():
    runs = [noisy(table, 0.02, i, "v") for i, table in enumerate(systems.falling_balls())]
    result = discover(BALLS, runs)
    truth = {("1", ("g", 1)): -1, ("abs(v)*v", ("A", 1), ("m", -1), ("rho", 1)): -0.24}
    assert carriers(result) == pytest.approx(truth, rel=0.02)
    shuffled = pd.concat([run.assign(run=i) for i, run in enumerate(runs[::-1])]).sample(
        frac=1, random_state=0
    )
    again = discover(BALLS + 'data "none.csv" by run', shuffled)
    assert carriers(again) == pytest.approx(carriers(result), rel=1e-9)


def plumes():
    draws = enumerate(np.random.default_rng(0).uniform([0.2, 0.005], [1, 0.03], (8, 2)))
    axes = lambda i: {"x": np.linspace(0, 2, 70 + i), "t": np.linspace(i, i + 1, 40) - i}
    return [systems.heat(axes(i), a, U, i).assign(U=U, a=a) for i, (U, a) in draws]


def test_a_partial_differential_equation_over_runs():
    result = discover(PLUME, [noisy(run, 0.05, i, "T") for i, run in enumerate(plumes())])
    assert carriers(result) == pytest.approx(
        {("U*diff(T, x)",): -1, ("diff(T, x, 2)", ("a", 1)): 1}, rel=0.02
    )


def test_a_mislabelled_run_is_named_and_does_not_bend_the_law():
    runs = plumes()
    runs[2] = runs[2].assign(a=2 * runs[2].a)
    result = discover(PLUME, runs)
    assert "data[2]" in notes(result)
    assert carriers(result)["diff(T, x, 2)", ("a", 1)] == pytest.approx(1, rel=5e-3)


def test_the_onset_of_convection():
    [result] = pidsl.load("examples/convection_onset/convection_onset.pi").run()
    assert [str(term.form) for term in result.law.terms] == ["q", "q", "q^3"]
    rayleigh = next(critical for critical in result.critical if critical.name == "Ra")
    assert rayleigh.value.value == pytest.approx(27 * np.pi**4 / 4, rel=1e-3)
    assert "Pr" in notes(result) and "series" not in notes(result)
    assert "Ra" in [symbol.name for symbol in result.groups]


def test_ten_parameters():
    units = ["kg", "kg", "m", "m", "kg/s", "N/m", "m/s^2", "kg/m^3", "1/s", "N"]
    names = ["m", "M", "L", "d", "c", "k", "g", "rho", "w", "F"]
    rng, runs = np.random.default_rng(0), []
    for row in rng.uniform(0.6, 2.5, (25, 10)):
        p = dict(zip(names, row))
        rate = lambda _, s, p=p: [
            s[1],
            -p["c"] / p["m"] * s[1] - (p["k"] / p["m"] + p["g"] / p["L"]) * s[0],
        ]
        runs.append(
            systems.motion(rate, rng.normal(size=2), np.linspace(0, 8, 200), "q").assign(**p)
        )
    text = "".join(f"param {name} [{unit}]\n" for name, unit in zip(names, units))
    result = discover(text + "time t [s]\nfield q [1]\ndiscover diff(q, t, 2)", runs)
    q, (c, m, k, g, L) = sp.Function("q")(sp.Symbol("t")), sp.symbols("c m k g L")
    assert sp.expand(result.rounded()[0].rhs + c / m * q.diff() + (k / m + g / L) * q) == 0


@pytest.mark.parametrize("degree, within", [(3, 0.3), (7, 0.01)])
def test_polynomial_models_of_the_hoop(degree, within):
    [result] = pidsl.load(f"examples/hoop/hoop_degree{degree}.pi").run()
    assert carriers(result)["phi", ("omega", 2)] == pytest.approx(1, rel=within)
    assert carriers(result)["phi^3", ("omega", 2)] == pytest.approx(-2 / 3, rel=2 * within)


def test_dimensionless_sindy_ranks_its_choices():
    model = pidsl.load("examples/hoop/hoop.pi")
    result = model.discover("diff(phi, t, 2)", method="stls", degree=7, order=1, threshold=1e-3)
    assert "choices of a time scale" in notes(result)
    assert carriers(result)["phi", ("R", -1), ("g", 1)] == pytest.approx(-1, rel=0.02)


def discharges(capacities):
    t, resistances = np.linspace(0, 5, 100), np.geomspace(0.5, 2, len(capacities))
    return [{"t": t, "V": np.exp(-t / R / C), "R": R} for R, C in zip(resistances, capacities)]


@pytest.mark.parametrize(
    "declared, capacities, words",
    [
        ("", [0.7] * 6, "unknown c [kg*m^2/(s^4*A^2)]"),
        ("unknown C [F]", [0.7, 1.5, 0.6, 1.9, 1.1, 0.8, 1.4, 0.5], "from run to run"),
    ],
    ids=["constant", "parameter"],
)
def test_a_quantity_that_is_not_declared(declared, capacities, words):
    text = f"time t [s]\nfield V [V]\nparam R [ohm]\n{declared}\ndiscover dt(V)"
    result = discover(text, discharges(capacities))
    assert not result.found and words in notes(result)


def test_samples_at_random_times():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 30, 900))
    z = np.exp(-0.1 * t) * np.sin(2 * t) + 0.003 * rng.standard_normal(900)
    result = discover(
        "time t [s]\nfield z [m]\nunknown any\ndiscover diff(z, t, 2)", {"t": t, "z": z}
    )
    assert worst_error(result, "-4.01*z - 0.2*z_t") < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_coefficient_that_is_a_difference(seed):
    rng, runs = np.random.default_rng(seed), []
    for moments in np.sort(rng.uniform(1, 3, (8, 3))):
        rate = lambda _, w, moments=moments: np.cross(moments * w, w) / moments
        table = systems.motion(rate, rng.normal(size=3), np.linspace(0, 20, 400), "pqr")
        runs.append(table.assign(**dict(zip("ABC", moments))))
    result = discover(
        "time t [s]\nfield p, q, r [1/s]\nparam A, B, C [kg*m^2]\ndiscover dt(p)", runs
    )
    truth = {("q*r", ("A", -1), ("B", 1)): 1, ("q*r", ("A", -1), ("C", 1)): -1}
    assert carriers(result) == pytest.approx(truth, rel=1e-4)


def test_radiation_needs_a_fourth_power_of_a_constant():
    table = systems.motion(
        lambda _, T: 2e-11 * (290**4 - T**4), [900], np.linspace(0, 900, 300), "T"
    )
    text = "time t [s]\nfield T [K]\nconst Ta = 290 [K]\nunknown e [1/(s*K^3)]\ndiscover dt(T)"
    assert worst_error(discover(text, table), "2e-11*(290**4 - T**4)") < 1e-3


def test_a_simulation_ends_although_dry_friction_holds_the_body():
    rate = lambda _, s: [s[1], -25 * s[0] - 0.3 * np.tanh(300 * s[1])]
    table = systems.motion(rate, [1, 0], np.linspace(0, 15, 1500), "z")
    text = "time t [s]\nfield z [m]\nunknown any\ndiscover diff(z, t, 2) with terms = (sign(dt(z)))"
    motion = discover(text, table).simulate(np.linspace(0, 5, 50), z=0.05)
    assert abs(motion.z.iloc[-1]) < 0.02 and abs(motion.z_t.iloc[-1]) < 0.01


def test_a_logarithm_needs_no_list_of_functions():
    table = systems.motion(lambda _, n: -n * np.log(n / 3), [0.02], np.linspace(0, 6, 200), "n")
    result = discover("time t [s]\nfield n [kg]\nunknown any\ndiscover dt(n)", table)
    assert [str(term.form) for term in result.law.terms] == ["n*log(n/c_2)"]
    assert result.unknowns == pytest.approx({"c_1": 1, "c_2": 3}, rel=1e-5)


def test_thresholding_with_more_columns_than_rows_offers_no_law():
    t, runs = np.linspace(0, 50, 100), []
    for a, A in np.random.default_rng(0).uniform([1e-4, 0.05], [5e-4, 0.2], (5, 2)):
        runs.append({"t": t, "h": (1 - 1.3 * a / A * t) ** 2, "a": a, "A": A})
    text = "time t [s]\nfield h [m]\nparam a, A [m^2]\nconst g = 9.81 [m/s^2]\n"
    result = discover(text + "discover dt(h) with terms = (sqrt(h)), method = stls", runs)
    assert not result.found or len(result.law.terms) < 4
