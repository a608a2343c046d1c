"""A scikit-learn transformer from quantities to groups, and a regressor that collapses them.

X is a DataFrame, which is read like any data, or an array in the declared units. An array's
`columns` are by default the inputs that are no consts, in the order of their declaration. After a
fit on a DataFrame, an array has that frame's columns and units.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pidsl.api import results
from pidsl.api.model import Model
from pidsl.collapse.job import collapse
from pidsl.data.labels import heading
from pidsl.data.load import load_table
from pidsl.data.objects import from_object
from pidsl.data.values import fetch
from pidsl.language import questions
from pidsl.language.python import as_node, as_options
from pidsl.model import model as checked
from pidsl.model.errors import PidslError
from pidsl.model.inputs import measured as measured_columns
from pidsl.model.quantity import Role
from pidsl.model.symbols import sympy_powers
from pidsl.model.tasks import Collapse
from pidsl.model.units import Unit, file_unit, is_unit
from pidsl.results.collapse import group_values
from pidsl.symbolic.basis import pi_basis


class CollapseRegressor(RegressorMixin, BaseEstimator):
    """Answers the model's `collapse` line, or collapses `target` with these `options`.

    y is in the unit that its name gives, as in "F [kN]", or else in the declared one; so are the
    predictions. `result_` is pidsl's result. With `formula`, a closed form is sought as well.
    """

    def __init__(
        self,
        model: Model,
        target: Any = None,
        *,
        columns: Sequence[str] | None = None,
        options: Mapping[str, Any] | None = None,
        formula: bool = False,
    ) -> None:
        self.model, self.target, self.columns = model, target, columns
        self.options, self.formula = options, formula

    def fit(self, X: Any, y: Any) -> "CollapseRegressor":
        record = self.model.record
        task = _task(record, self.target, self.options)
        if task is None or len(task.outputs) != 1 or y is None:
            hint = "give the model one `collapse` line or name the target, and pass y"
            raise PidslError("a fit needs one target", hint=hint)
        self.inputs_ = _measured(record, measured_columns(record, [*task.inputs, *task.lets]))
        target = task.outputs[0].name
        self.unit_, measured = _target(record, target, y)
        _remember_columns(self, X)
        values = _read(record, self.inputs_, _named(self, X)) | {target: measured}
        data = {name: record.owners[name].unit.from_si(v) for name, v in values.items()}
        result = results.publish(collapse(record, task, data, self.formula))
        if not result.found:
            raise PidslError(f"no groups explain {target}", hint=" ".join(result.notes[:1]))
        self.result_ = result
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        declared = self.model.record.owners[self.result_.responses[0].target].unit
        values = self.result_.predict(_named(self, X))
        return self.unit_.from_si(declared.to_si(values)) * np.ones(len(X))


class GroupTransformer(TransformerMixin, BaseEstimator):
    """Quantities to dimensionless groups, which `groups_` names.

    From a model, they are the Pi basis of the inputs, which leave out the target; with `learn`,
    those that collapse y. From the result of a `collapse`, they are its groups.
    """

    def __init__(
        self,
        source: Model | results.Collapse,
        target: Any = None,
        *,
        columns: Sequence[str] | None = None,
        options: Mapping[str, Any] | None = None,
        learn: bool = False,
    ) -> None:
        self.source, self.target, self.columns = source, target, columns
        self.options, self.learn = options, learn

    def fit(self, X: Any, y: Any = None) -> "GroupTransformer":
        source = self.source
        record = source.record if isinstance(source, Model) else source.model
        task = _task(record, self.target, self.options)
        inputs = task.inputs if task else _parameters(record, source)
        if isinstance(source, Model) and self.learn:
            settings: Any = {"columns": self.columns, "options": self.options}
            source = CollapseRegressor(source, self.target, **settings).fit(X, y).result_
        if isinstance(source, Model):
            groups = pi_basis(record, inputs).groups
        else:
            groups = source.input_groups if source.found else ()
        if not groups:
            raise PidslError("there is no group to transform to")
        self.record_, self.inputs_, self.products_ = record, _measured(record, inputs), groups
        self.groups_ = {group.name: sympy_powers(group.powers) for group in groups}
        _remember_columns(self, X)
        self.transform(X)  # so that a missing column is reported now
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        used = _measured(self.record_, [n for group in self.products_ for n, _ in group.powers])
        values = _read(self.record_, used, _named(self, X))
        values.update(self.record_.constants)
        return group_values(self.products_, values, len(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(list(self.groups_), dtype=object)


def _task(model: checked.Model, target: Any, options: Any) -> Collapse | None:
    if target is not None:
        return questions.collapse(model, [as_node(target)], [], as_options(options or {}), None)
    asked = [task for task in model.tasks if isinstance(task, Collapse)]
    if options or len(asked) > 1:
        raise PidslError("name the target", hint="options, or several `collapse` lines, need one")
    return asked[0] if asked else None


def _parameters(model: checked.Model, source: Model | results.Collapse) -> list[str]:
    targets = [] if isinstance(source, Model) else [r.target for r in source.responses]
    names = (name for q in model.having(Role.PARAM, Role.CONST) for name in q.components)
    return [name for name in names if name not in targets]


def _measured(model: checked.Model, names: Sequence[str]) -> list[str]:
    return [name for name in model.owners if name in names and name not in model.constants]


def _target(model: checked.Model, name: str, y: Any) -> tuple[Unit, np.ndarray]:
    """The unit of y, from its label or its own, and its SI values."""
    data = y.to_frame() if hasattr(y, "to_frame") else y
    data = data.reset_index(drop=True) if hasattr(data, "iloc") else {name: y}
    label, stored = next(iter(from_object(data, "y").variables.items()))
    headed = text if (text := heading(label)[1]) and ("[" in label or is_unit(text)) else None
    values, carried = fetch(stored.values)
    declared, text = model.owners[name].unit, carried or stored.unit or headed
    unit = file_unit(text, declared) if text else declared
    return unit, unit.to_si(np.asarray(values, dtype=float).ravel())


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and all(isinstance(label, str | tuple) for label in X.columns)


def _remember_columns(estimator: Any, X: Any) -> None:
    """As scikit-learn has it, a later array has the columns of the fit, and so their units."""
    estimator.n_features_in_ = np.shape(X)[1] if np.ndim(X) == 2 else 0
    estimator.header_ = X.head(0) if _has_names(X) else None
    vars(estimator).pop("feature_names_in_", None)
    if _has_names(X) and all(isinstance(label, str) for label in X.columns):
        estimator.feature_names_in_ = np.array(X.columns, dtype=object)


def _named(estimator: Any, X: Any) -> Any:
    if _has_names(X):
        return X
    header, array = estimator.header_, np.asarray(X)
    columns = estimator.columns or estimator.inputs_ if header is None else header.columns
    if array.shape[1:] != (len(columns),):
        cause = f"X has the shape {array.shape}, but its columns are {', '.join(map(str, columns))}"
        raise PidslError(cause, hint="pass a DataFrame, or name the array's columns with columns=")
    if header is None:
        return dict(zip(columns, array.T))
    frame = type(header)(array, columns=columns)
    frame.attrs = header.attrs
    return frame


def _read(model: checked.Model, names: list[str], table: Any) -> dict[str, Any]:
    """SI values, with every row in its place."""
    return dict(load_table(model, names, table, keep_gaps=True).columns) if names else {}
