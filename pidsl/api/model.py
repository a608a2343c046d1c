"""A model, and everything that can be asked of it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pidsl.api.display import Displayed
from pidsl.api.threads import one_blas_thread
from pidsl.language import questions, systems
from pidsl.language.build import build_model, read_model
from pidsl.language.checker import Checker
from pidsl.language.python import as_names, as_node, as_options, as_sides, is_equation
from pidsl.model import limits
from pidsl.model import model as checked
from pidsl.model.dimension import Dimension
from pidsl.model.errors import PidslError, located, suggest
from pidsl.model.expression import name
from pidsl.model.tasks import Collapse, Discover, Expression, Fit, Task

if TYPE_CHECKING:
    from pidsl.api import results, symbolic
    from pidsl.api.fits import FitResult
    from pidsl.api.similar import ScaleModel


def load(path: str | PathLike[str]) -> "Model":
    """Read and check a .pi file."""
    return Model(read_model(Path(path)))


def parse(text: str) -> "Model":
    """Check a model's text. Its data paths are relative to the working folder."""
    return Model(build_model(text))


class Model(Displayed):
    """Wherever a method takes an expression, it may be text or sympy in the model's symbols."""

    def __init__(self, record: checked.Model) -> None:
        self.record = record

    def __getitem__(self, key: str) -> Any:
        """The sympy object of a name: a symbol, an applied function, or a Matrix of those."""
        from pidsl.model.symbols import to_sympy_tensor

        key = getattr(key, "name", key)
        if not isinstance(key, str) or key not in self:
            raise PidslError(f"{key} is not declared", hint=suggest(str(key), self))
        found = Checker(self.record).expression(name(key))
        rank = self.record.quantities.get(key, found).direction.rank  # on a line too
        return to_sympy_tensor(found.components, rank, self.record.axes)

    def __iter__(self) -> Iterator[str]:
        return iter({**self.record.quantities, **self.record.owners, **self.record.lets})

    def _expression(self, expression: Any) -> Expression:
        return Checker(self.record).expression(as_node(expression))

    def dimension(self, expression: Any) -> Dimension:
        return self._expression(expression).dimension

    def direction(self, expression: Any) -> str:
        """Such as "a scalar", "a vector", "along x" or "a pseudo-scalar"."""
        return self._expression(expression).direction.describe(self.record.chart.frame)

    def pi_basis(
        self, names: Iterable[Any] | None = None, repeating: Iterable[Any] | None = None
    ) -> "symbolic.Basis":
        """The dimensionless groups of these quantities, by default of all."""
        from pidsl.api.symbolic import Basis
        from pidsl.symbolic.basis import pi_basis

        return Basis(self.record, pi_basis(self.record, _names(names), _names(repeating)))

    def nondimensionalize(self, scales: Mapping[Any, Any] | None = None) -> "symbolic.Scaled":
        """The `given` equations without dimensions. `scales` fixes some: {"t": "b/(m*g)"}."""
        from pidsl.api.symbolic import Scaled
        from pidsl.symbolic.scaling import scale_givens

        scales = scales or {}
        fixed = dict(zip(_names(scales) or (), map(self._powers, scales.values())))
        return Scaled(self.record, scale_givens(self.record, fixed))

    def similar(
        self, full: Mapping[Any, float], fixed: Mapping[Any, float], match: Any = None
    ) -> "ScaleModel":
        """Design a scale model of the prototype `full`, with the settings `fixed`.

        Values are in declared units. `match` lists the groups to keep, the most important first.
        """
        from pidsl.api.similar import design

        return design(self.record, full, fixed, match)

    def _powers(self, expression: Any) -> Mapping[str, Any]:
        found = self._expression(expression)
        return {} if found.components[0].value == 1 else found.powers()

    def library(self, target: Any = None, **options: Any) -> "symbolic.Library":
        """The candidate terms for a target, with the options of `discover`.

        With no target, those of the model's only `discover` line, whose options these override.
        """
        if target is None:
            tasks = [task for task in self.record.tasks if isinstance(task, Discover)]
            if len(tasks) != 1:
                raise PidslError("name the target", hint='as in model.library("dt(u)")')
            task = asked = tasks[0]
            if options:
                asked = self._discover(task.target.node, {"symmetry": task.symmetry} | options)
            return self._library(replace(task, **{key: getattr(asked, key) for key in options}))
        return self._library(self._discover(target, options))

    def libraries(self) -> list["symbolic.Library"]:
        """One library for each `discover` line."""
        return [self._library(task) for task in self.record.tasks if isinstance(task, Discover)]

    def _library(self, task: Discover) -> "symbolic.Library":
        from pidsl.api.symbolic import Library
        from pidsl.symbolic.library.terms import Generator

        generator = Generator(self.record, task)
        return Library(generator, generator.all())

    def _discover(self, target: Any, options: dict[str, Any], inputs: Any = ()) -> Discover:
        listed = [name(item) for item in as_names(inputs)]
        with limits.model_budget():
            return questions.discover(
                self.record, as_node(target), as_options(options), None, listed
            )

    def run(self, data: Any = None, *, selector: Any = None) -> list[Any]:
        """One result for each `collapse` or `discover` line, and one for all the `fit` lines.

        `data` replaces the model's data lines: a path, a DataFrame, a Dataset, a dict of arrays,
        or a list of those, one for each run. `selector` is a PySINDy optimizer.
        """
        if not self.record.tasks:
            hint = "add a line such as `fit y = a*x`, `collapse u` or `discover dt(u)`"
            raise PidslError(f"{self.record.file} asks no question", hint=hint)
        return self._answer(self.record.tasks, data, selector)

    def discover(
        self,
        target: Any,
        data: Any = None,
        *,
        inputs: Iterable[Any] = (),
        selector: Any = None,
        **options: Any,
    ) -> "results.Discovery":
        """Ask a `discover` question that the model's text does not hold."""
        return self._answer([self._discover(target, options, inputs)], data, selector)[0]

    def fit(self, equations: Any, data: Any = None, **options: Any) -> "FitResult":
        """Fit one equation or a list of them, each as text, a sympy `Eq` or a pair of sides."""
        several = isinstance(equations, list | tuple) and all(map(is_equation, equations))
        listed = equations if several or isinstance(equations, list) else [equations]
        if not listed:
            raise PidslError("the list of equations is empty")
        with limits.model_budget():
            lines = [
                questions.fit_line(self.record, left, right, as_options(options), None)
                for left, right in map(as_sides, listed)
            ]
            system = systems.joined(self.record, lines)
        return self._answer([system], data, None)[0]

    def collapse(
        self, target: Any, data: Any = None, *, inputs: Iterable[Any] = (), **options: Any
    ) -> "results.Collapse":
        """Ask a `collapse` question that the model's text does not hold."""
        node, listed = as_node(target), [name(item) for item in as_names(inputs)]
        targets = list(node.args) if node.op == "," else [node]
        task = questions.collapse(self.record, targets, listed, as_options(options), None)
        return self._answer([task], data, None)[0]

    def dropped(self, data: Any = None) -> list[Any]:
        """Each row of a table that gives no value, with its `file`, `line` and `reason`."""
        from pidsl.api.review import dropped

        return dropped(self.record, data)

    def _answer(self, tasks: Iterable[Task], data: Any, selector: Any) -> list[Any]:
        with one_blas_thread():
            return self._answers(tasks, data, selector)

    def _answers(self, tasks: Iterable[Task], data: Any, selector: Any) -> list[Any]:
        from pidsl.api import results
        from pidsl.api.formulas import with_formulas

        tasks, answers, model = list(tasks), {}, self.record
        if any(task not in model.tasks for task in tasks):  # reading depends on what is explained
            model = replace(model, tasks=tuple(tasks))
        for i, task in enumerate(tasks):
            if isinstance(task, Collapse):
                from pidsl.collapse.job import collapse

                with located(task.span):
                    answers[i] = results.publish(collapse(model, task, data))
            elif isinstance(task, Fit):
                from pidsl.fit.job import fit

                with located(task.span):
                    answers[i] = results.publish(with_formulas(fit(model, task, data)))
        if discoveries := {i: t for i, t in enumerate(tasks) if isinstance(t, Discover)}:
            from pidsl.discover.job import discover
            from pidsl.present.findings import worded

            found = discover(model, list(discoveries.values()), data, selector)
            for i, (record, findings) in zip(discoveries, found):
                notes = (*map(worded, findings), *record.notes)
                law = record.law and with_formulas(record.law)
                answers[i] = results.publish(replace(record, law=law, notes=notes))
        return [answers[i] for i in range(len(tasks))]


def _names(items: Iterable[Any] | None) -> list[str] | None:
    return None if items is None else as_names(items)
