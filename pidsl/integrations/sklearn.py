"""A scikit-learn transformer from quantities to groups, and a regressor that collapses them.

X is a DataFrame, which is read like any data, or an array in the declared units. An array's
`columns` are by default the inputs that are no consts, in the order of their declaration.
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
from pidsl.language import questions
from pidsl.language.python import as_node, as_options
from pidsl.model import model as checked
from pidsl.model.errors import PidslError
from pidsl.model.quantity import Role
from pidsl.model.symbols import sympy_powers
from pidsl.model.tasks import Collapse
from pidsl.model.units import file_unit, is_unit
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
        self.inputs_, target = _measured(record, task.inputs), task.outputs[0].name
        text, declared = heading(str(getattr(y, "name", "")), True)[1], record.owners[target].unit
        self.unit_ = file_unit(text, declared) if text and is_unit(text) else declared
        values = _read(record, self.inputs_, _named(X, self.columns or self.inputs_))
        values[target] = self.unit_.to_si(np.asarray(y, dtype=float).ravel())
        data = {name: record.owners[name].unit.from_si(v) for name, v in values.items()}
        result = results.publish(collapse(record, task, data, self.formula))
        if not result.found:
            raise PidslError(f"no groups explain {target}", hint=" ".join(result.notes[:1]))
        self.result_, self.n_features_in_ = result, np.shape(X)[1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        declared = self.model.record.owners[self.result_.responses[0].target].unit
        values = self.result_.predict(_named(X, self.columns or self.inputs_))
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
        self.transform(X)  # so that a missing column is reported now
        self.n_features_in_ = np.shape(X)[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        used = _measured(self.record_, [n for group in self.products_ for n, _ in group.powers])
        values = _read(self.record_, used, _named(X, self.columns or self.inputs_))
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


def _named(X: Any, columns: Sequence[str]) -> Any:
    if hasattr(X, "columns") and all(isinstance(label, str) for label in X.columns):
        return X
    array = np.asarray(X, dtype=float)
    if array.shape[1:] != (len(columns),):
        cause = f"X has the shape {array.shape}, but its columns are {', '.join(columns)}"
        raise PidslError(cause, hint="pass a DataFrame, or name the array's columns with columns=")
    return dict(zip(columns, array.T))


def _read(model: checked.Model, names: list[str], table: Any) -> dict[str, Any]:
    """SI values, with every row in its place."""
    return dict(load_table(model, names, table, keep_gaps=True).columns) if names else {}
