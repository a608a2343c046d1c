"""The parts of the weak form, each against what it stands for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidsl.model.numeric import evaluate_monomial
from pidsl.model.polynomial import ONE, Atom, Polynomial
from pidsl.numerics.stencils import differences
from pidsl.symbolic.relations import Relations
from pidsl.weak.bias import unbiased
from pidsl.weak.by_parts import Integrator
from pidsl.weak.grid.windows import Windows


def jet(name, *orders):
    return Polynomial.of(Atom(name=name, orders=orders))


factor = st.builds(jet, st.sampled_from("uvw"), st.integers(0, 2), st.integers(0, 1))
DIVERGENCE = jet("u", 1, 0) + jet("v", 0, 1)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(factor, min_size=1, max_size=3), st.sampled_from([(), (DIVERGENCE,)]))
def test_the_parts_differentiate_back_to_the_term(factors, identities):
    term = np.prod(factors)
    parts = Integrator(2, identities)(term)
    whole = Polynomial.sum(inner.derived(orders) for orders, inner in parts.items())
    assert not Relations(identities).reduce(whole - term)


def test_advection_of_vorticity_needs_no_derivative_of_the_data():
    u, v = jet("u", 0, 0), jet("v", 0, 0)
    vorticity = v.diff(0) - u.diff(1)
    parts = Integrator(2, (DIVERGENCE,))(u * vorticity.diff(0) + v * vorticity.diff(1))
    assert not any(any(atom.orders) for inner in parts.values() for atom in inner.atoms())


GRIDS = {
    "even": np.linspace(0, 3, 150),
    "stretched": 3 * np.linspace(0.2, 1, 150) ** 2,
    "jittered": np.linspace(0, 3, 150) + np.random.default_rng(0).uniform(-0.006, 0.006, 150),
}


def apply(band, values):
    return band.dense(slice(None), slice(0, len(values))) @ values


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("order", range(1, 5))
def test_windows_integrate_by_parts_and_their_twins_see_only_noise(grid, order):
    x = GRIDS[grid]
    windows = Windows(x, np.arange(0, 110, 9), 18, 4)
    wave, derivative = 300 + np.sin(4 * x), 4**order * np.sin(4 * x + order * np.pi / 2)
    expected = apply(windows.band(0), derivative)
    assert apply(windows.band(order), wave) == pytest.approx(expected, abs=1e-3 * 4**order)
    assert np.abs(apply(windows.band(order, twin=True), wave)).max() < 0.05 * 4**order
    sizes = [np.linalg.norm(windows.band(order, twin).weights, axis=1) for twin in (False, True)]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


@pytest.mark.parametrize("grid", GRIDS)
def test_differences(grid):
    x = GRIDS[grid]
    assert apply(differences(x, 2, 4), np.sin(3 * x)) == pytest.approx(-9 * np.sin(3 * x), abs=1e-4)


@pytest.mark.parametrize(
    "term", [jet("u", 0) ** 4, jet("u", 0) ** 2 * jet("v", 0), jet("u", 0).apply("cos") * ONE]
)
def test_noise_leaves_no_bias(term):
    [(factors, _)] = term.terms.items()
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    noisy = lambda atom: 0.7 + 0.3 * nodes if atom.name == "u" else 1.1
    pieces = unbiased(factors, frozenset("u"))
    values = sum(
        c * 0.09 ** (len(pairs) / 2) * evaluate_monomial(m, noisy) for m, pairs, c in pieces
    )
    truth = evaluate_monomial(factors, lambda atom: 0.7 if atom.name == "u" else 1.1)
    assert values @ weights / weights.sum() == pytest.approx(truth, rel=1e-4)
