"""Libraries against group theory, with tensors that numpy turns and mirrors."""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pidsl

AXES = "xyz"
LEVELS = ("none", "reflection", "permutation", "rotation")


class Tensor(NamedTuple):
    name: str
    rank: int
    axial: bool = False
    symmetric: bool = False
    role: str = "field"

    def component(self, index):
        return self.name + "".join(AXES[i] for i in (sorted(index) if self.symmetric else index))

    def written(self, size, index=()):
        if len(index) == self.rank:
            return self.component(index)
        return f"({''.join(self.written(size, (*index, i)) + ',' for i in range(size))})"

    def line(self, size):
        components = f" = {self.written(size)}" if self.rank else ""
        return f"{self.role} {self.name}{components} [1]{' axial' * self.axial}"


S, W = Tensor("s", 0), Tensor("w", 0, axial=True)
V, B = Tensor("V", 1), Tensor("B", 1, axial=True)
Q, A = Tensor("Q", 2, symmetric=True), Tensor("A", 2)
G, H = Tensor("G", 1, role="param"), Tensor("H", 1, axial=True, role="param")


def model_of(size, tensors):
    lines = [f"space {', '.join(AXES[:size])} [m]", "time t [s]", "unknown any"]
    return pidsl.parse("\n".join(lines + [tensor.line(size) for tensor in tensors]))


def turned(array, matrix, axial):
    for axis in range(array.ndim):
        array = np.moveaxis(np.tensordot(matrix, array, (1, axis)), 0, axis)
    return array * np.linalg.det(matrix) ** axial


def random_jet(rng, tensor, size, order):
    """A tensor's derivatives of one order at a point: its own indices, then theirs."""
    raw, own = rng.normal(size=(size,) * (tensor.rank + order)), range(tensor.rank)
    raw = raw + raw.swapaxes(0, 1) if tensor.symmetric else raw
    shuffles = list(permutations(range(tensor.rank, raw.ndim)))
    return sum(raw.transpose(*own, *shuffle) for shuffle in shuffles) / len(shuffles)


def values(polynomials, jets, size):
    arrays = {
        (tensor.component(index), order): array[index]
        for (tensor, order), array in jets.items()
        for index in product(range(size), repeat=tensor.rank)
    }

    def of(atom):
        along = tuple(axis for axis, n in enumerate(atom.orders[:size]) for _ in range(n))
        return arrays[atom.name, len(along)][along]

    term = lambda factors, c: float(c) * np.prod([of(atom) ** power for atom, power in factors])
    return np.array([sum(term(*pair) for pair in p.terms.items()) for p in polynomials], float)


def signed_permutations(size, level):
    swaps = permutations(range(size)) if level == "permutation" else [range(size)]
    signs = [(1,) * size] if level == "none" else list(product((1, -1), repeat=size))
    return [np.eye(size)[list(swap)] * sign for swap in swaps for sign in signs]


def group_average(size, level):
    """Matrices and weights that average a character exactly (Weyl's integration formula)."""
    if level != "rotation" or size == 1:
        group = signed_permutations(size, level)
        return [(matrix, 1 / len(group)) for matrix in group]
    found, count = [], 24
    for angle in 2 * np.pi * np.arange(count) / count:
        turn, weight = np.eye(size), (1 - np.cos(angle) * (size == 3)) / (2 * count)
        turn[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        found += [(turn, weight), (-turn if size == 3 else turn * [1, -1], weight)]
    return found


def eigenvalues(matrix, tensor, order):
    """Of a matrix as it acts on a tensor's derivatives of one order."""
    roots, axes = np.linalg.eigvals(matrix), range(len(matrix))
    ascending = lambda n: [i for i in product(axes, repeat=n) if list(i) == sorted(i)]
    own = ascending(2) if tensor.symmetric else product(axes, repeat=tensor.rank)
    sign = np.linalg.det(matrix) ** tensor.axial
    return [sign * np.prod(roots[[*i, *j]]) for i in own for j in ascending(order)]


def molien(size, level, tensors, target, degree, order):
    """How many independent polynomials in the derivatives transform as the target does."""
    total = 0
    for matrix, weight in group_average(size, level):
        series = np.zeros((degree + 1, order + 1), complex)
        series[0, 0] = 1
        for tensor, n in product(tensors, range(order + 1)):
            for root in eigenvalues(matrix, tensor, n):
                for d in range(1, degree + 1):
                    series[d, n:] += root * series[d - 1, : order + 1 - n]
        total += weight * series.sum() * sum(eigenvalues(matrix, target, 0))
    assert abs(total - round(total.real)) < 1e-6
    return round(total.real)


@st.composite
def cases(draw, known=()):
    size, level = draw(st.sampled_from([2, 3, 1])), draw(st.sampled_from(LEVELS[::-1]))
    possible = lambda tensors: [t for t in tensors if size > 1 or not t.axial]
    pool = st.sampled_from(possible([V, S, W, B, Q, A]))
    tensors = draw(st.lists(pool, min_size=1, max_size=2, unique=True))
    directions = [draw(st.sampled_from(possible(known)))] if known else []
    degree, order = draw(st.sampled_from([(2, 1), (1, 2), (2, 2), (3, 1), (1, 3), (3, 0)]))
    while molien(size, "reflection", tensors, tensors[0], degree, order) > (
        2500 if level == "rotation" and not known else 40 if level == "none" else 300
    ):
        degree, order = (degree, order - 1) if order > 1 or degree == 1 else (degree - 1, order)
    return size, level, tensors + directions, degree, order


def library_of(size, level, tensors, degree, order, target=None):
    target = target or f"dt({tensors[0].name})"
    return model_of(size, tensors).library(target, symmetry=level, degree=degree, order=order)


def random_jets(rng, tensors, size, order):
    return {(t, n): random_jet(rng, t, size, n) for t in tensors for n in range(order + 1)}


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(cases())
def test_a_library_has_as_many_independent_terms_as_group_theory_counts(case):
    size, level, tensors, degree, order = case
    terms = library_of(*case).terms
    assert len(terms) == molien(size, level, tensors, tensors[0], degree, order)
    if 0 < len(terms) <= 60:
        rng = np.random.default_rng(0)
        points = (random_jets(rng, tensors, size, order) for _ in range(len(terms) + 3))
        parts = [part for term in terms for part in term.components]
        samples = np.hstack([values(parts, jets, size).reshape(len(terms), -1) for jets in points])
        assert np.linalg.matrix_rank(samples) == len(terms)


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(cases() | cases(known=[G, H]), st.integers(0, 1000))
def test_terms_transform_as_the_target_does(case, seed):
    size, level, tensors, _, order = case
    rng, target = np.random.default_rng(seed), tensors[0]
    parts = [part for term in library_of(*case).terms for part in term.components]
    jets = random_jets(rng, tensors, size, order)
    evaluate = lambda at: values(parts, at, size).reshape(-1, *(size,) * target.rank)
    group, before = signed_permutations(size, level), evaluate(jets)
    matrix = group[rng.integers(len(group))]
    if level == "rotation":
        matrix = np.linalg.qr(rng.normal(size=(size, size)))[0]
    for change in (matrix, matrix * [1 if level == "none" else -1, 1, 1][:size]):
        after = evaluate({key: turned(jet, change, key[0].axial) for key, jet in jets.items()})
        expected = [turned(term, change, target.axial) for term in before]
        assert np.allclose(after, np.reshape(expected, after.shape), atol=1e-8)
    assert not target.symmetric or np.allclose(before, before.swapaxes(1, 2))


def span_rank(*lists):
    polynomials = [p for found in lists for p in found]
    monomials = list({m for p in polynomials for m in p.terms})
    return np.linalg.matrix_rank(
        [[float(p.terms.get(m, 0)) for m in monomials] for p in polynomials]
    )


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize(
    "tensor, index", [(V, (1,)), (B, (0,)), (Q, (0, 1)), (Q, (1, 1)), (A, (1, 0))]
)
def test_a_component_gets_that_component_of_the_whole_library(size, level, tensor, index):
    case = size, level, [tensor, S if tensor.rank == 1 else V], 3 - tensor.rank, 1
    place = np.ravel_multi_index(index, (size,) * tensor.rank)
    whole = [term.components[place] for term in library_of(*case).terms]
    own = [t.components[0] for t in library_of(*case, f"dt({tensor.component(index)})").terms]
    assert len(own) == span_rank(own) == span_rank(whole) == span_rank(own, whole)


def test_a_component_that_is_written_out_is_recognised():
    model, options = model_of(2, [V, S]), {"degree": 2, "order": 1}
    written = model.library("dt(Vx) + dt(s)*Vx + dt(Vx*Vx + Vy*Vy)*Vx", **options)
    assert written.component(0) == model.library("dt(V)", **options).component(0)


def test_an_antisymmetric_target_gets_antisymmetric_terms():
    library = model_of(3, [V]).library("dt(grad(V) - transpose(grad(V)))", degree=2, order=1)
    assert len(library) == molien(3, "rotation", [V], B, 2, 1) > 0
    assert all(term.components[1] == -term.components[3] for term in library.terms)


@pytest.mark.parametrize("level", LEVELS[1:])
def test_lone_components_keep_their_signs_in_each_mirror(level):
    text = """space x, y [m]
        time t [s]
        field u [m/s] along x
        field T [K]
        param f [m/s^2] along y
        unknown any"""
    library = pidsl.parse(text).library("dt(u)", symmetry=level, degree=2, order=2)
    own = {"u": (1, 0), "T": (0, 0), "f": (0, 1)}
    for term in library.terms:
        for factors in term.components[0].terms:
            flips = [np.add(own[a.name], a.orders[:2] or 0) * power for a, power in factors]
            assert tuple(np.sum(flips, axis=0) % 2) == (1, 0)
    assert "present" in library.why("u*diff(u, x)") and "present" in library.why("f*diff(u, y)")


@pytest.mark.parametrize("size, tensors", [(2, [V, W]), (3, [V, B]), (2, [Q, V]), (3, [A, V])])
def test_the_form_of_a_term_reads_back_as_its_components(size, tensors):
    model = model_of(size, tensors)
    terms = model.library(f"dt({tensors[0].name})", degree=2, order=2).terms
    named = [term for term in terms if term.form.nameable]
    assert len(named) > len(terms) / 2
    for term in named:
        assert model._expression(str(term.form)).components == term.components, term.form
