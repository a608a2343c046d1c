"""Give learnt functions their formulas, where the search of `collapse` finds one."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import sympy as sp

from pidsl.language.build import build_model
from pidsl.results.discovery import Law
from pidsl.results.fit import FitRecord
from pidsl.results.functions import LearntFunction

POINTS = 125
WITHIN = 0.9  # of the points: a 95% band may miss the truth at a few
PRECISION = 1e-5  # of a function's size: no band counts as narrower
Holder = TypeVar("Holder", Law, FitRecord)


def with_formulas(holder: Holder) -> Holder:
    if not holder.functions:
        return holder
    formula = lambda function: _formula(function) if function.is_fixed else None
    return replace(
        holder, functions=tuple(replace(f, formula=formula(f)) for f in holder.functions)
    )


def _formula(function: LearntFunction) -> sp.Expr | None:
    """In SI. It must lie in the band wherever the data says much."""
    points, values, margins = function.well_within(POINTS)
    margins = margins + PRECISION * np.abs(values).max()
    in_band = lambda guess: np.mean(np.abs(guess - values) <= margins) >= WITHIN
    level = float(np.average(values, weights=margins**-2.0))
    if in_band(level):
        digits = 2 + int(np.log10(max(1, abs(level) / np.median(margins))))
        return sp.Float(f"{level:.{digits}g}")
    # The points share the errors of a few modes, so they must scatter more to say no more.
    scatter = np.median(margins) / 2 * np.sqrt(2 * len(values) / function.spread.shape[1])
    names = [f"x{i}" for i in range(len(points))]
    table = {name: np.tile(along, 2) for name, along in zip(names, points)}
    found = _searched(names, table | {"y": np.r_[values + scatter, values - scatter]})
    symbols = sp.symbols(names)
    with np.errstate(all="ignore"):
        if found is None or not in_band(sp.lambdify(symbols, found)(*points)):
            return None
    return found.xreplace(dict(zip(symbols, map(sp.Symbol, function.quantity.arguments))))


def _searched(names: list[str], table: dict[str, np.ndarray]) -> sp.Expr | None:
    from pidsl.collapse.job import collapse
    from pidsl.model.tasks import Collapse

    model = build_model(f"param {', '.join(names)}, y [1]\ncollapse y")
    [task] = (task for task in model.tasks if isinstance(task, Collapse))
    record = collapse(model, task, table)
    if record.law is None:
        return None
    output = sp.Symbol("y")
    return (record.law.rhs.xreplace(record.groups) * output / record.law.lhs).xreplace({output: 1})
