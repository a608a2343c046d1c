"""The `%%pi` cell of IPython and Jupyter."""

from typing import Any

import sympy as sp
from IPython.core.error import UsageError
from IPython.display import display

from pidsl.api.model import Model
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError, suggest
from pidsl.model.quantity import Role

Namespace = dict[str, Any]


def register(shell: Any) -> None:
    def pi(line: str, cell: str) -> None:
        """%%pi [VARIABLE ...]: check the model in this cell, and answer its questions.

        The variables hold the data, one for each run. With none, it comes from the model's data
        lines or else from the variables that are named like its quantities. The model's symbols,
        `pi_model` and `pi_results` are left in the notebook.
        """
        try:
            _run(line.split("#")[0].replace(",", " ").split(), cell, shell.user_ns)
        except PidslError as error:
            raise UsageError(str(error)) from None  # which is shown without a traceback

    shell.register_magic_function(pi, "cell")


def _run(variables: list[str], text: str, namespace: Namespace) -> None:
    model = Model(build_model(text, "<cell>"))
    results = model.run(_data(model, variables, namespace)) if model.record.tasks else []
    symbols = {name: model[name] for name in model}
    symbols |= {symbol.name: symbol for result in results for symbol in result.groups}
    kept = sorted(n for n in symbols if n in namespace and not _is_symbolic(namespace[n]))
    namespace.update({name: symbol for name, symbol in symbols.items() if name not in kept})
    namespace.update(pi_model=model, pi_results=results)
    display(*results or [model])
    if kept:
        where = f'a symbol is at hand as pi_model["{kept[0]}"]'
        print(f"Kept the notebook's own {', '.join(kept)}; {where}.")


def _is_symbolic(value: Any) -> bool:
    return isinstance(value, sp.Basic | sp.MatrixBase)


def _data(model: Model, variables: list[str], namespace: Namespace) -> Any:
    for name in variables:
        if name not in namespace:
            raise PidslError(f"the notebook has no variable {name}", hint=suggest(name, namespace))
    if variables:
        runs = [namespace[name] for name in variables]
        return runs if len(runs) > 1 else runs[0]
    if model.record.sources:
        return None
    measured = model.record.having(Role.SPACE, Role.TIME, Role.FIELD, Role.PARAM)
    names = (name for quantity in measured for name in (quantity.name, *quantity.components))
    arrays = {n: namespace[n] for n in names if n in namespace and not _is_symbolic(namespace[n])}
    if not arrays:
        raise PidslError("this cell has no data", hint="name its variable, as in: %%pi table")
    return arrays
