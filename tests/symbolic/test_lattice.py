"""Products of powers, against trying every combination."""

from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pidsl.model.dimension import Dimension
from pidsl.model.tasks import Powers
from pidsl.symbolic.lattice import Lattice, complexity

EXPONENTS = st.tuples(st.integers(-2, 2), st.integers(-2, 2))


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(EXPONENTS, max_size=4), EXPONENTS, st.integers(-2, 0), st.sampled_from([1, 2]))
def test_the_products_are_all_that_have_the_dimension(columns, wanted, low, parts):
    dimension = lambda pair: Dimension.of(m=pair[0], s=pair[1])
    powers = Powers(Fraction(low), Fraction(2), Fraction(1, parts))
    rows = Lattice([dimension(column) for column in columns], powers).products(dimension(wanted))
    tried = product(np.arange(low, 2.1, 1 / parts), repeat=len(columns))
    reaches = lambda row: all(
        sum(p * c[i] for p, c in zip(row, columns)) == wanted[i] for i in (0, 1)
    )
    assert sorted(map(tuple, rows)) == sorted(filter(reaches, tried))


def test_of_too_many_products_the_simplest_remain():
    rows = Lattice([Dimension.of(m=1)] * 30, Powers(), 2000).products(Dimension.of(m=1))
    assert len(rows) <= 2000 and (rows.sum(axis=1) == 1).all()
    assert (complexity(rows) == 1).sum() == 30
