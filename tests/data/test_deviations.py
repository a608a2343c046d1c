import numpy as np
import pandas as pd
import pytest

import pidsl
from pidsl.data.deviations import load_measured_runs, load_measured_table


def test_errors_as_a_number_a_share_and_a_column_are_in_si():
    text = 'param a [mm] error 0.5\nparam b [g] error 10%\nparam T [degC] absolute error "dT"'
    data = pd.DataFrame({"a": [1, 2], "b": [0, -30], "T": [20, 21], "dT [mK]": [100, 200]})
    table = load_measured_table(pidsl.parse(text).record, ["a", "b", "T"], data)
    assert list(table.columns) == ["a", "b", "T"]
    found = np.array([table.deviations[name] for name in table.columns])
    assert found == pytest.approx(np.array([[5e-4, 5e-4], [3e-3, 3e-3], [0.1, 0.2]]))


def test_errors_follow_their_samples_into_order():
    model = pidsl.parse('time t [s]\nfield T [degC] absolute error "dT"').record
    [run] = load_measured_runs(model, ["T"], {"t": [2, 0, 1], "T": [5, 6, 7], "dT": [3, 1, 2]}).runs
    assert list(run.fields) == ["T"] and list(run.deviations["T"]) == [1, 2, 3]


@pytest.mark.parametrize(
    "more, errors, cause", [("", [1, 0], "above 0"), ("param e [s]", [1, 1], "cannot be the error")]
)
def test_a_column_that_holds_no_errors(more, errors, cause):
    model = pidsl.parse(f'param y [m] error "e"\n{more}').record
    with pytest.raises(pidsl.PidslError, match=cause):
        load_measured_table(model, ["y"], {"y": [1, 2], "e": errors})
