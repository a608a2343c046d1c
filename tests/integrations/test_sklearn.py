import pickle

import numpy as np
import pandas as pd
import pint
import pytest

import pidsl

pytest.importorskip("sklearn")
from sklearn.base import clone  # noqa: E402
from sklearn.linear_model import LinearRegression  # noqa: E402
from sklearn.model_selection import GridSearchCV, cross_val_score  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import FunctionTransformer  # noqa: E402

from pidsl.integrations.sklearn import CollapseRegressor, GroupTransformer  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::pidsl.ExtrapolationWarning")
TEXT = "param V [m/s]\nparam D, L [cm]\nconst nu = 0.01 [m^2/s]\nparam q [1]\nparam w [mm/s]\n"
MODEL = pidsl.parse(TEXT + "collapse q from V, D, L, nu")
X = pd.DataFrame(np.exp(np.random.default_rng(0).uniform(0, 2, (120, 3))), columns=["V", "D", "L"])
RE = X.V * X.D  # centimetres cancel the 0.01
Q = np.tanh(RE / 10)


def test_the_pi_basis_is_the_same_from_a_frame_in_other_units_and_from_an_array():
    transformer = GroupTransformer(MODEL).set_output(transform="pandas")
    groups = transformer.fit_transform(X)
    si = {"V": X.V, "D": X.D / 100, "L": X.L / 100, "nu": 0.01}
    assert groups.shape == (120, 2)
    for name, product in transformer.groups_.items():
        powers = product.as_powers_dict().items()
        truth = np.prod([np.ones(120) * si[str(s)] ** float(p) for s, p in powers], axis=0)
        np.testing.assert_allclose(groups[name], truth)
    other = pd.DataFrame({"L [mm]": 10 * X.L, "D [m]": X.D / 100, "V": X.V})
    np.testing.assert_allclose(transformer.transform(other), groups)
    np.testing.assert_allclose(transformer.transform(X.to_numpy()), groups)


def test_the_transformer_in_a_pipeline_makes_a_power_law_linear():
    pipeline = make_pipeline(
        GroupTransformer(MODEL), FunctionTransformer(np.log), LinearRegression()
    )
    assert cross_val_score(pipeline, X, np.log(RE**0.8 * X.D / X.L), cv=3).min() > 1 - 1e-9


def test_groups_that_are_learnt_or_taken_from_a_result():
    learnt = GroupTransformer(MODEL, learn=True).fit(X, Q)
    np.testing.assert_allclose(learnt.transform(X)[:, 0], RE)
    result = CollapseRegressor(MODEL).fit(X, Q).result_
    np.testing.assert_allclose(clone(GroupTransformer(result)).fit_transform(X)[:, 0], RE)


def test_the_regressor_in_a_search_and_after_pickling():
    pipeline = make_pipeline(FunctionTransformer(np.asarray), CollapseRegressor(MODEL))
    search = GridSearchCV(pipeline, {"collapseregressor__formula": [False]}, cv=3).fit(X, Q)
    assert search.best_score_ > 0.999
    np.testing.assert_allclose(pickle.loads(pickle.dumps(search)).predict(X), Q, atol=0.005)


@pytest.mark.parametrize(("name", "factor"), [("w", 1000), ("w [m/s]", 1)])
def test_predictions_are_in_the_unit_of_y(name, factor):
    model, y = pidsl.parse(TEXT.replace("param q [1]", "")), (factor * X.V * Q).rename(name)
    regressor = CollapseRegressor(model, "w/V", options={"groups": 1}).fit(X, y)
    np.testing.assert_allclose(regressor.predict(X), y, rtol=0.01)
    np.testing.assert_allclose(regressor.result_.predict(X), 1000 * X.V * Q, rtol=0.01)


def test_bad_input_is_named():
    with pytest.raises(pidsl.PidslError, match="columns are V, D, L"):
        GroupTransformer(MODEL).fit(np.ones((5, 2)))
    with pytest.raises(pidsl.PidslError, match="one target"):
        CollapseRegressor(pidsl.parse(TEXT)).fit(X, Q)
    with pytest.raises(pidsl.PidslError, match="no groups explain q"):
        CollapseRegressor(MODEL).fit(X, np.random.default_rng(1).normal(size=120))


def test_an_array_has_the_columns_and_units_of_the_fitted_frame():
    columns = {"L": 10 * X.L, "V": X.V, "D": X.D / 100}
    headed = pd.DataFrame(columns).set_axis(["L [mm]", "V", "D [m]"], axis=1)
    two_rows = headed.set_axis(pd.MultiIndex.from_arrays([[*columns], ["mm", "", "m"]]), axis=1)
    for frame in (two_rows, headed):
        fitted = GroupTransformer(MODEL).fit(frame)
        expected = GroupTransformer(MODEL).fit_transform(X)
        np.testing.assert_allclose(fitted.transform(frame.to_numpy()), expected)
    assert fitted.feature_names_in_.tolist() == [*headed]


def test_y_keeps_its_unit():
    percent = 100 * Q
    for y in (percent.to_frame("q [%]"), pint.Quantity(percent.to_numpy(), "percent")):
        regressor = CollapseRegressor(MODEL).fit(X, y)
        np.testing.assert_allclose(regressor.predict(X), percent, rtol=0.02)
        np.testing.assert_allclose(regressor.result_.predict(X), Q, rtol=0.02)
