"""pidsl's consistent terms as a PySINDy feature library."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from pysindy import FiniteDifference
from pysindy.feature_library.base import BaseFeatureLibrary, x_sequence_or_item
from pysindy.utils import AxesArray
from sklearn.utils.validation import check_is_fitted

from pidsl.api.model import Model
from pidsl.model.errors import PidslError, suggest
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import ONE, Atom, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.symbols import to_sympy
from pidsl.symbolic.library.carriers import carrier_node

ACCURACY = 6  # the order of the finite differences


class ConsistentLibrary(BaseFeatureLibrary):
    """The candidates of `model.library(target, **options)`. All values are in SI.

    target    one or a list; by default those of the model's `discover` lines
    columns   the names of the state's columns, then the controls'; by default the fields, as
              declared. A column may be a param, or a rate such as "phi_t"
    values    the coordinates along each axis, and any param that is no column
    carriers  how many products of constants and params to offer for each term, simplest first

    An `unknown` counts as 1, so that its value appears as the term's coefficient.
    """

    def __init__(
        self,
        model: Model,
        target: Any = None,
        *,
        columns: Sequence[str] | None = None,
        values: Mapping[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
        carriers: int = 1,
    ) -> None:
        self.model, self.target, self.columns = model, target, columns
        self.values, self.options, self.carriers = values, options, carriers

    @x_sequence_or_item
    def fit(self, x: Any, y: Any = None) -> "ConsistentLibrary":
        record = self.model.record
        fields = [name for name, owner in record.owners.items() if owner.role == Role.FIELD]
        self.columns_ = [self._column(name) for name in self.columns or fields]
        self.n_features_in_ = len(self.columns_)
        self._check(x[0])
        # A rate is itself a candidate, or SINDy could not write the equation phi' = phi_t.
        rates = [Polynomial.of(atom) for atom in self.columns_ if any(atom.orders)]
        self.terms_ = list(dict.fromkeys([*rates, *self._candidates()]))
        self.n_output_features_ = len(self.terms_)
        if not self.terms_:
            raise PidslError("no term has the target's dimension and direction")
        return self

    @x_sequence_or_item
    def transform(self, x: Any) -> list[AxesArray]:
        check_is_fitted(self)
        return [AxesArray(self._features(self._check(run)), run.axes) for run in x]

    def get_feature_names(self, input_features: Any = None) -> list[str]:
        """In the model's names, whatever SINDy calls the columns."""
        check_is_fitted(self)
        names = []
        for term in self.terms_:
            plain = term.substitute(lambda atom: Polynomial.of(Atom(name=self._label(atom))))
            expression = to_sympy(plain, ())
            names.append(f"({expression})" if isinstance(expression, sp.Add) else str(expression))
        return names

    def get_spatial_grid(self) -> np.ndarray | None:
        lines = [self._value(axis) for axis in self.model.record.space]
        return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1) if lines else None

    def _label(self, atom: Atom) -> str:
        suffix = "".join(axis * times for axis, times in zip(self.model.record.axes, atom.orders))
        return f"{atom.name}_{suffix}" if suffix else atom.name

    def _column(self, name: str) -> Atom:
        record = self.model.record
        atoms = [record.atom(scalar) for scalar in record.owners]
        if record.time:
            atoms += [a.derived(len(record.space), n) for n in (1, 2, 3) for a in atoms if a.orders]
        labelled = {self._label(atom): atom for atom in reversed(atoms)}
        if name not in labelled:
            raise PidslError(f"the column {name} is not declared", hint=suggest(name, labelled))
        return labelled[name]

    def _candidates(self) -> Iterator[Polynomial]:
        record = self.model.record
        targets = self.target if isinstance(self.target, list | tuple) else [self.target]
        libraries = self.model.libraries() if self.target is None and not self.options else []
        libraries = libraries or [self.model.library(t, **self.options or {}) for t in targets]
        unknowns = {name for q in record.having(Role.UNKNOWN) for name in q.components}
        for library in libraries:
            for term in library.terms:
                rows = range(min(self.carriers, len(term.carriers)))
                nodes = (carrier_node(record, term.carriers.powers(row)) for row in rows)
                for carrier in [library.generator.expand(node).item() for node in nodes] or [ONE]:
                    for part in filter(None, term.components):
                        yield (part * carrier).substitute(
                            lambda a: ONE if a.name in unknowns else None
                        )

    def _value(self, name: str) -> np.ndarray:
        values = {**self.model.record.constants, **(self.values or {})}
        if name not in values:
            hint = f'give it as values={{"{name}": ...}}, or list it in columns'
            raise PidslError(f"the library needs {name}", hint=hint)
        return np.asarray(values[name], dtype=float)

    def _check(self, run: Any) -> np.ndarray:
        record = self.model.record
        wanted = [len(self._value(axis)) for axis in record.space]
        wanted += [*run.shape[-2:-1] * bool(record.time), len(self.columns_)]
        if list(run.shape) != wanted:
            layout = ", ".join([*record.axes, f"[{', '.join(map(self._label, self.columns_))}]"])
            raise PidslError(f"the data has the shape {run.shape}, not {tuple(wanted)}: ({layout})")
        return np.asarray(run, dtype=float)

    def _features(self, run: np.ndarray) -> np.ndarray:
        axes = self.model.record.axes

        @cache
        def lookup(atom: Atom) -> np.ndarray:
            if atom in self.columns_:
                return run[..., self.columns_.index(atom)]
            if atom.axis >= 0:
                return self._value(atom.name).reshape(-1, *[1] * (len(axes) - 1 - atom.axis))
            if not any(atom.orders):
                return self._value(atom.name)
            axis = next(i for i, times in enumerate(atom.orders) if times)
            before = np.broadcast_to(lookup(atom.derived(axis, -atom.orders[axis])), run.shape[:-1])
            differences = FiniteDifference(ACCURACY, d=atom.orders[axis], axis=axis)
            return np.asarray(differences(before[..., None], self._value(axes[axis])))[..., 0]

        features = (np.broadcast_to(evaluate(t, lookup), run.shape[:-1]) for t in self.terms_)
        return np.stack(list(features), axis=-1)
