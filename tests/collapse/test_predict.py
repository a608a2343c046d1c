"""A prediction says when the data never covered its row."""

import numpy as np
import pandas as pd
import pytest

import pidsl

MODEL = "param T [s]\nparam L [m]\nparam g [m/s^2]\nparam swing [1]\ncollapse T"


@pytest.fixture(scope="module")
def period():
    L, g = np.random.default_rng(0).uniform(1, 10, (2, 30))
    table = pd.DataFrame({"L": L, "g": g, "swing": 0.1, "T": 2 * np.pi * np.sqrt(L / g)})
    return pidsl.parse(MODEL).run(table)[0]


def test_a_group_that_never_varied_has_no_range(period):
    rows = pd.DataFrame({"L": [2, 2], "g": 8, "swing": [0.1, 1.5]})
    with pytest.warns(pidsl.ExtrapolationWarning, match="1 of 2 rows have swing away from 0.1"):
        assert period.predict(rows) == pytest.approx(np.pi)
    assert period.in_range(rows).tolist() == [True, False]


def test_a_row_with_a_gap_is_not_in_range(period):
    assert period.in_range({"L": [2, np.nan], "g": [8, 8]}).tolist() == [True, False]
