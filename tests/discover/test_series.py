"""Time series as people record them: short, gappy, flawed, and seldom polynomial."""

import numpy as np
import pytest
import sympy as sp

import pidsl
from tests.discover import systems
from tests.discover.systems import discover, notes, worst_error

ANY = "time t [s]\nfield z [1]\nunknown any\ndiscover dt(z)"
SWING = "time t [s]\nfield a [rad]\nunknown any\ndiscover diff(a, t, 2)"


def rough(table, noise, seed=0):
    rng, names = np.random.default_rng(seed), [name for name in table if name != "t"]
    return table.assign(**{n: table[n] + noise * rng.standard_normal(len(table)) for n in names})


def records(rate, starts, end, noise, samples=100):
    t = np.linspace(0, end, samples)
    paths = (systems.motion(lambda _, z: rate(z), [start], t, "z") for start in starts)
    return [rough(path, noise, seed) for seed, path in enumerate(paths)]


def rate_of(law, z):
    right = law.equations[0].rhs.subs({sp.Symbol(n): v for n, v in law.unknowns.items()})
    field = sp.Function("z")(sp.Symbol("t"))
    return sp.lambdify(sp.Symbol("w"), right.subs(field, sp.Symbol("w")))(z)


def pendulum(start, drag, end=40, samples=1000):
    rate = lambda _, s: [s[1], -5 * np.sin(s[0]) - drag * s[1]]
    return systems.motion(rate, start, np.linspace(0, end, samples), "a")


@pytest.mark.parametrize(
    "rate",
    [
        lambda z: 0.4 - 1.7 * z / (0.6 + z),
        lambda z: 1.1 - 0.8 * np.sqrt(z),
        lambda z: 3 / (1 + (z / 2) ** 4) - 0.3 * z,
        lambda z: 2 * np.exp(-0.7 * z) - 0.4,
    ],
    ids=["saturation", "root", "hill", "exponential"],
)
def test_rate_laws_hold_beyond_their_data(rate):
    result, z = discover(ANY, records(rate, [0.05, 6], 7, 0.005)), np.linspace(0.05, 8, 30)
    assert result.found and rate_of(result.law, z) == pytest.approx(rate(z), abs=0.05)


def test_twelve_samples():
    result = discover(ANY, records(lambda z: 0.9 * z - 0.3 * z**2, [0.1], 7, 0.002, 12))
    assert worst_error(result, "0.9*z - 0.3*z**2") < 0.02


def test_a_function_outside_the_library_gets_approximations_and_no_law():
    rate = lambda z: 0.5 + np.exp(-((z - 2) ** 2)) * np.cos(3 * z) / 3
    result = discover(ANY, records(rate, [0, 0.7], 8, 0, 200))
    assert not result.found and not result.equations and "To decide" in notes(result)
    assert "lead:" in str(result) and "=" not in result.latex()


def test_a_narrow_range_leaves_rivals_and_names_where_to_measure():
    result = discover(ANY, records(lambda z: -2 * z / (3 + z), [1.0], 3, 0.02, 60))
    assert not result.found and len(result.shortlist) > 1 and "measure near z =" in notes(result)


def test_a_chosen_family_is_judged_within_itself():
    runs = records(lambda z: -z + 0.2 * z**2 - 0.02 * z**3 * np.cos(z), [1.0, -1], 3, 1e-3)
    result = discover(ANY + " with degree = 3", runs)
    assert result.found and not result.equations[0].rhs.has(sp.sin, sp.exp, sp.tanh)


def test_light_damping_through_a_lens():
    table = pendulum([0.7, 0], 0.02, 80, 2000)
    result = discover(SWING, rough(table.assign(a=table.a - 0.02 * table.a**3), 0.002))
    assert systems.terms_of(result)[sp.Symbol("a_t")] == pytest.approx(-0.02, rel=0.05)


def test_a_kept_term_has_an_interval_about_zero():
    result = discover(SWING + " with keep = (dt(a))", rough(pendulum([1.5, 0], 0), 0.01))
    [kept] = [
        dict(t.carrier)
        for t in result.law.terms
        if str(t.form) == "diff(a, t)" or "dt" in str(t.form)
    ]
    low, high = result.intervals[min(kept)]
    assert low < 1e-4 and high < 1e-3


def test_a_wrapped_angle_with_spikes():
    table = rough(pendulum([0, 6], 0.2), 0.003)
    table["a"] = (table.a + 1.0 * np.isin(table.index, [333, 700])) % (2 * np.pi)
    result = discover(SWING, table)
    assert worst_error(result, "-5*sin(a) - 0.2*a_t") < 0.01 and "2 values" in notes(result)


def test_a_let_counts_as_measured_and_survives_saving(tmp_path):
    table = pendulum([2.2, 0], 0.15, 20, 400)
    data = {"t": table.t, "p": 2 * np.sin(table.a), "q": 2 * np.cos(table.a)}
    text = "time t [s]\nfield p, q [m]\nlet a = atan2(p, q)\nunknown any\n"
    discover(text + "discover diff(a, t, 2) from a", data).save(tmp_path / "a.json")
    [result] = pidsl.load_results(tmp_path / "a.json")
    assert result.simulate(table.t, a=2.2).a.values == pytest.approx(table.a.values, abs=2e-3)


def test_from_keeps_other_fields_out():
    [table] = records(lambda z: -0.5 * z, [2.0], 5, 0)
    text = "time t [s]\nfield z, w, absent [1]\nunknown any\ndiscover dt(z) from w"
    assert worst_error(discover(text, table.assign(w=3 * table.z)), "-w/6") < 1e-4


def test_declared_unknowns_inside_a_term_and_before_it():
    text = "time t [s]\nfield z [mm]\nunknown K [mm]\nunknown V [mm/s]\n"
    runs = records(lambda z: -1.5 * z / (0.4 + z), [3, 5], 4, 0.01)
    result = discover(text + "discover dt(z) with terms = (V*z/(K + z))", runs)
    for name, truth in {"K": 0.4, "V": 1.5}.items():
        low, high = result.intervals[name]
        assert low - (high - low) / 2 < truth < high + (high - low) / 2 and high - low < 0.1 * truth


def test_an_orbit_in_vector_form():
    rate = lambda _, s: [*s[2:], *(-3 * s[:2] / np.hypot(*s[:2]) ** 3 - 0.02 * s[2:])]
    table = systems.motion(rate, [1, 0, 0.3, 1.9], np.linspace(0, 12, 500), "XY")
    text = (
        "space x, y [m]\ntime t [s]\nfield r = (X, Y) [m]\nunknown GM [m^3/s^2]\nunknown c [1/s]\n"
    )
    result = discover(text + "discover diff(r, t, 2)", rough(table, 1e-3))
    assert {str(term.form) for term in result.law.terms} == {"r/abs(r)^3", "dt(r)"}
    assert result.unknowns == pytest.approx({"GM": 3, "c": 0.02}, rel=0.01)
    motion = result.simulate(table.t[:100], X=1, Y=0, X_t=0.3, Y_t=1.9)
    assert motion.Y.values == pytest.approx(table.Y[:100].values, abs=0.02)


def test_a_field_whose_coordinate_is_missing_is_no_body():
    table = systems.burgers().to_dataframe().reset_index().rename(columns={"x": "place"})
    with pytest.raises(pidsl.PidslError, match="x"):
        discover(systems.LINE + "field u [m/s]\nunknown any\ndiscover dt(u)", table)


def test_a_delay_is_named():
    push = lambda t: np.sin(t) + np.sin(2.7 * t) + np.cos(0.37 * t) + np.sin(1.9 * t + 1)
    t = np.linspace(0, 40, 400)
    table = systems.motion(lambda t, z: push(t - 1.5) - 0.5 * z, [0], t, "z").assign(f=push(t))
    result = discover(
        "time t [s]\nfield z, f [1]\nunknown any\ndiscover dt(z)", rough(table, 0.003)
    )
    assert not result.found and "f as it was about 1." in notes(result)


def test_clipping_is_named():
    table = rough(pendulum([1, 0], 0.1, 20, 500), 0.002)
    assert "`missing 0.6`" in notes(discover(SWING, table.assign(a=np.minimum(table.a, 0.6))))


def test_stated_errors_discount_bad_samples():
    [table] = records(lambda z: -0.5 * z, [2.0], 6, 0.001, 60)
    bad = np.arange(60) % 3 == 0
    table = table.assign(z=table.z + 0.3 * bad * np.cos(table.t), dz=np.where(bad, 0.3, 0.001))
    result = discover('time t [s]\nfield z [1] error "dz"\nunknown any\ndiscover dt(z)', table)
    assert worst_error(result, "-0.5*z") < 0.002


def test_units_and_the_order_of_runs_and_lines_change_nothing():
    rate = lambda _, s: [s[0] * (1 - 0.5 * s[1]), s[1] * (0.3 * s[0] - 0.8)]
    t = np.linspace(0, 12, 80)
    runs = [rough(systems.motion(rate, [n, 1], t, "pq"), 0.03, n) for n in (2, 5)]
    first = pidsl.parse("time t [s]\nfield p, q [m]\nunknown any\ndiscover dt(p)\ndiscover dt(q)")
    other = pidsl.parse(
        "field q, p [cm]\ntime t [min]\ndiscover dt(q)\nunknown any\ndiscover dt(p)"
    )
    changed = [100 * run.assign(t=run.t / 6000) for run in runs[::-1]]
    for a, b in zip(first.run(runs), other.run(changed)[::-1]):
        assert a.found and b.unknowns == pytest.approx(a.unknowns, rel=1e-4)


def test_too_few_samples():
    with pytest.raises(pidsl.PidslError, match="3 samples"):
        discover(ANY, {"t": [0, 1, 2], "z": [1, 2, 5]})


@pytest.mark.parametrize("level", [0, 1.7])
def test_a_series_that_stands_still(level):
    assert not discover(ANY, {"t": np.arange(50.0), "z": np.full(50, level)}).found


def test_coming_to_rest_is_not_clipping():
    t = np.linspace(0, 30, 600)
    runs = [{"t": t, "x": np.round(5 * np.tanh(t + start) ** 0.7, 4)} for start in (0.1, 0.4)]
    result = pidsl.parse("time t [s]\nfield x [m]\nunknown any\ndiscover dt(x) with degree = 1")
    assert not any("clipping" in note for note in result.run(runs)[0].notes)


def test_runs_that_have_died_away_do_not_blur_the_others():
    t, runs = np.linspace(0, 40, 400), []
    for r in (-0.9, -0.6, -0.3, 0.3, 0.5, 0.8):
        q = 1e-5 * np.exp(r * t) / np.sqrt(1 + 1e-10 * np.expm1(2 * r * t) / r)
        runs.append({"t": t, "q": q, "r": r})
    text = "time t [s]\nfield q [1]\nparam r [1/s]\nconst b = 1 [1/s]\ndiscover dt(q)"
    [result] = pidsl.parse(text).run(runs)
    assert [str(side) for side in result.rounded()[0].rhs.as_ordered_terms()] == [
        "-b*q(t)**3",
        "r*q(t)",
    ]


def test_a_single_orbit_fixes_its_frequency_closely():
    """On one orbit, huge terms that cancel fit too. The last path must not be theirs."""
    t = np.arange(3000) / 25
    z = 0.5 * np.cos(2 * t)
    seen = z + 0.008 * z**3 + np.random.default_rng(0).normal(0, 0.002, t.size)
    text = "time t [s]\nfield z [m]\nunknown any\ndiscover diff(z, t, 2) with keep = (dt(z))"
    low, high = discover(text, {"t": t, "z": seen}).shortlist[0].intervals["c_1"]
    assert 3.999 < low < high < 4.001


def test_a_law_needs_samples_to_spare():
    t = np.array([0, 1, 2, 3, 4.0])
    table = {"t": t, "x": 3 - 2 * np.exp(-0.5 * t) + [0.001, -0.001, 0, 0.001, 0]}
    assert not discover("time t [s]\nfield x [m]\nunknown any\ndiscover dt(x)", table).found


@pytest.mark.parametrize("seed", range(8))
def test_no_law_has_more_numbers_than_there_are_samples(seed):
    rng = np.random.default_rng(seed)
    table = {"t": np.arange(4.0), "x": rng.uniform(1, 9, 4), "y": np.exp(rng.uniform(0, 9, 4))}
    text = "time t [s]\nfield x, y [1]\nunknown any\ndiscover dt(x)\ndiscover dt(y)"
    for result in pidsl.parse(text).run(table):
        assert not result.found and all(len(law.unknowns) <= 6 for law in result.shortlist)


def test_a_field_with_too_few_samples_beside_one_with_enough():
    t = np.array([0, 2.5, 5])
    runs = [
        {"t": t, "x": a * np.exp(-t), "y": np.exp(-2 * t) * [1, gap, 1]}
        for a, gap in ((1, 1), (2, np.nan))
    ]
    text = "time t [1]\nfield x, y [1]\ndiscover diff(x, t, 2)\ndiscover diff(y, t, 2)"
    with pytest.raises(pidsl.PidslError, match="samples"):
        pidsl.parse(text).run(runs)
