from fractions import Fraction
from itertools import combinations
from math import gcd

import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.symbolic.nullspace import Echelon, null_space, solve

powers = st.sampled_from([0, 0, 0, 0, 1, 1, -1, -1, 2, -2, 3, Fraction(1, 2), Fraction(-2, 3)])
dimensions = st.tuples(*[powers] * 7).map(Dimension)
mechanical = st.tuples(powers, powers, powers).map(lambda p: Dimension((*p, 0, 0, 0, 0)))
seeded = settings(max_examples=60, derandomize=True, deadline=None)


def rank(rows):
    return sp.Matrix(list(rows)).rank()


def rank_of(dims):
    return rank(d.exponents for d in dims)


def product(dims, exponents):
    result = DIMENSIONLESS
    for dimension, power in zip(dims, exponents, strict=True):
        result *= dimension**power
    return result


@seeded
@given(st.lists(dimensions | mechanical, max_size=10))
def test_the_null_space_is_complete_independent_and_in_lowest_terms(dims):
    basis = null_space(dims)
    assert len(basis) == rank(basis) == len(dims) - rank_of(dims)
    assert all(product(dims, vector).dimensionless and gcd(*vector) == 1 for vector in basis)


@seeded
@given(st.lists(mechanical, max_size=6), mechanical)
def test_a_solution_has_the_fewest_factors_possible(dims, target):
    subsets = (s for size in range(4) for s in combinations(dims, size))
    fewest = next((len(s) for s in subsets if rank_of([*s, target]) == rank_of(s)), None)
    exponents = solve(dims, target)
    if fewest is None:
        assert exponents is None
    else:
        assert product(dims, exponents) == target
        assert sum(map(bool, exponents)) == fewest


def test_whole_powers_beat_roots_and_earlier_quantities_beat_later_ones():
    length, area = Dimension.of(m=1), Dimension.of(m=2)
    assert solve([area, length, length], length) == (0, 1, 0)
    assert solve([area], length) == (Fraction(1, 2),)


@seeded
@given(st.lists(st.tuples(*[powers] * 4), max_size=5))
def test_row_reduction_agrees_with_sympy(rows):
    reduced, pivots = sp.Matrix(rows).rref()
    expected = {p: {j: v for j, v in enumerate(reduced.row(i)) if v} for i, p in enumerate(pivots)}
    assert Echelon(dict(enumerate(row)) for row in rows).rows == expected
