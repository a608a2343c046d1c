"""Evaluate the comparisons of a `where` clause on values that broadcast against each other."""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from pidsl.data.stamps import moment
from pidsl.data.store import Array, run_key
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate
from pidsl.model.sources import Comparison, Criterion, Junction


def operands(model: Model, test: Criterion) -> list[str]:
    """The names that the data must give. A let stands for those that it holds."""
    names: list[str] = []
    for name in test.names():
        atoms = model.lets[name].components[0].atoms() if name in model.lets else None
        names += [name] if atoms is None else [atom.name for atom in atoms if not atom.function]
    return [name for name in dict.fromkeys(names) if name not in model.constants]


def holds(model: Model, test: Criterion, arrays: Mapping[str, Array]) -> Any:
    if isinstance(test, Junction):
        join = operator.and_ if test.word == "and" else operator.or_
        return reduce(join, (holds(model, part, arrays) for part in test.parts))
    left, right = _values(model, test.name, arrays), _other_side(model, test, arrays)
    if _is_text(left) or _is_text(right):
        if test.sign not in ("=", "!="):
            raise PidslError(f"{test} orders text", hint="text is compared with = and != only")
        return (_keys(left) == _keys(right)) ^ (test.sign == "!=")
    # 0.1 in single precision, or after a change of unit, is still 0.1.
    single = any(arrays[name].single for name in operands(model, test))
    slack = 6e-8 if single else 1e-13
    equal = abs(left - right) <= slack * abs(right)
    if test.sign in ("=", "!="):
        return equal ^ (test.sign == "!=")
    beyond = left < right if "<" in test.sign else left > right
    return beyond | equal if "=" in test.sign else beyond & ~equal


def _values(model: Model, name: str, arrays: Mapping[str, Array]) -> Any:
    if name in model.lets:
        lookup = lambda atom: _values(model, atom.name, arrays)
        with np.errstate(all="ignore"):
            return evaluate(model.lets[name].components[0], lookup) + np.float64(0)
    return np.float64(model.constants[name]) if name in model.constants else arrays[name].values


def _other_side(model: Model, test: Comparison, arrays: Mapping[str, Array]) -> Any:
    if test.named:
        return _values(model, str(test.value), arrays)
    array = arrays.get(test.name)
    if array and isinstance(test.value, str) and (array.of_day or array.epoch is not None):
        return moment(test.value, array.epoch)
    if test.name in model.owners and not isinstance(test.value, str):
        return model.owners[test.name].unit.to_si(test.value)
    return test.value


def _is_text(values: Any) -> bool:
    return isinstance(values, str) or np.result_type(values).kind in "OSUT"


def _keys(values: Any) -> np.ndarray:
    cells = np.ravel(values).tolist()
    spelt = {cell: run_key(cell) for cell in set(cells) if cell == cell}
    return np.array([spelt.get(cell, "") for cell in cells], object).reshape(np.shape(values))
