"""No law where the data supports none, and intervals that hold the truth."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import pidsl
from tests.discover import systems
from tests.discover.systems import LINE, discover, noisy, notes

SPEED = LINE + "field u [m/s] along x\n"
ANY = SPEED + "unknown any\ndiscover dt(u)"


@pytest.mark.parametrize("blur", [0, 3, 8])
def test_random_fields_give_no_law(blur):
    data = systems.burgers().copy(deep=True)
    data.u[:] = gaussian_filter(np.random.default_rng(blur).standard_normal(data.u.shape), blur)
    result = discover(ANY, data)
    assert not result.found and not result.equations and result.notes


@pytest.mark.parametrize("sums", range(3))
def test_noise_and_random_walks_give_no_law(sums):
    z = np.random.default_rng(1).standard_normal(500)
    for _ in range(sums):
        z = z.cumsum()
    text = "time t [s]\nfield z [m]\nunknown any\ndiscover diff(z, t, 2)"
    assert not discover(text, {"t": np.arange(500.0), "z": z}).found


@pytest.mark.parametrize("level", [0, 1.7])
def test_a_constant_field_gives_no_law(level):
    result = discover(ANY, 0 * systems.burgers() + level)
    assert not result.found and "is zero" in notes(result)


def test_noise_that_hides_the_law_gives_no_other_in_its_place():
    text = LINE + "field c [1]\nunknown any\ndiscover dt(c)"
    assert not discover(text, noisy(systems.cahn_hilliard(), 0.3)).found


@pytest.mark.parametrize(
    "text, words",
    [
        (SPEED + "discover dt(u)", "unknown c [m^2/s]"),
        (LINE + "field u [m/s]\nunknown nu [m^2/s]\ndiscover dt(u)", "symmetry = none"),
    ],
    ids=["no-viscosity", "no-direction"],
)
def test_a_wrong_model_is_told_the_line_that_it_lacks(text, words):
    result = discover(text, noisy(systems.burgers(), 0.01))
    assert not result.found and words in notes(result)


def test_idle_constants_may_stand_for_a_missing_one():
    text = SPEED + "const U = 1.9 [m/s]\nconst L = 7.3 [m]\ndiscover dt(u)"
    assert "undeclared constant in [m^2/s]" in notes(discover(text, systems.burgers()))


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_single_travelling_wave_fixes_no_one_law(noise):
    grid = systems.burgers()
    soliton = (2 / np.cosh(grid.x - 2 - grid.t) ** 2).to_dataset(name="u")
    assert "collinear" in notes(discover(ANY + " with symmetry = none", noisy(soliton, noise)))


def test_intervals_hold_the_truth_and_are_not_idle():
    model = pidsl.parse(SPEED + "unknown nu [m^2/s]\ndiscover dt(u)")
    laws = [model.run(noisy(systems.burgers(), 0.2, seed))[0].law for seed in range(50)]
    pairs = [
        p for law in laws for p in [(law.terms[0].number, -1), (law.constants[0].estimate, 0.15)]
    ]
    misses = np.array([abs(estimate.value - truth) / estimate.margin for estimate, truth in pairs])
    assert (misses <= 1).mean() >= 0.9
    assert np.sqrt(np.mean(misses**2)) > 0.25


def test_a_given_equation_that_is_false_is_not_used():
    text = LINE + "field h [m]\nfield u [m/s] along x\ngiven diff(u, x) = 0\ndiscover dt(h)"
    result = discover(text, systems.shallow_water())
    assert systems.worst_error(result, "-h*u_x - u*h_x") < 1e-4
    assert "contradicts `given diff(u, x) = 0`" in notes(result)


def test_a_steady_law_is_not_replaced_by_its_derivative():
    x = np.linspace(0, 1, 120)
    text = "space x [m]\nfield T [K]\nconst Ta = 290 [K]\nunknown m [1/m^2]\ndiscover diff(T, x, 2)"
    result = discover(text, {"x": x, "T": 290 + 8 * np.cosh(3 * (1 - x))})
    assert systems.worst_error(result, "9*(T - 290)") < 1e-3


def test_the_target_is_no_term():
    with pytest.raises(pidsl.PidslError, match="cannot explain itself"):
        pidsl.parse(SPEED + "discover dt(u) with terms = (diff(u, t))")


def test_no_term_is_kept_for_cancelling_the_noise_of_the_target():
    x, rng, runs = np.linspace(0, 1, 100), np.random.default_rng(0), []
    for m in rng.uniform(4, 20, 6):
        T = 8 * np.cosh(np.sqrt(m) * (1 - x))
        runs.append({"x": x, "T": T + 0.01 * T.std() * rng.standard_normal(100), "m": m})
    text = "space x [m]\nfield T [K]\nparam m [1/m^2]\ndiscover diff(T, x, 2)"
    assert [str(term.form) for term in discover(text, runs).law.terms] == ["T"]
