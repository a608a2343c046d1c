"""Give learnt functions their formulas, where the search of `collapse` finds one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
import sympy as sp

from pidsl.language.build import build_model
from pidsl.results.discovery import Law
from pidsl.results.fit import FitRecord
from pidsl.results.functions import LearntFunction

POINTS = 125
WITHIN = 0.75  # of the margin, as a root mean square: one and a half standard deviations
MOST_OPERATIONS = 8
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
    """In SI. It must keep to the band, away from the ends."""
    points, values, margins = function.well_within(POINTS)
    margins = margins + PRECISION * np.abs(values).max()
    in_band = lambda guess: np.mean(((guess - values) / margins) ** 2) <= WITHIN**2
    level = float(np.average(values, weights=margins**-2.0))
    if in_band(level):
        digits = 2 + int(np.log10(max(1, abs(level) / np.median(margins))))
        return sp.Float(f"{level:.{digits}g}")
    # The points share the errors of a few modes. Scattered so, they say no more than those.
    scatter = np.median(margins) / 2 * np.sqrt(2 * len(values) / function.spread.shape[1])
    names = [f"x{i}" for i in range(len(points))]
    # The search favours numbers near 1, and a power of ten changes no digits.
    decades = [int(np.floor(np.log10(np.abs(along).max()))) for along in points]
    points = [along / 10.0**decade for along, decade in zip(points, decades)]
    table = {name: np.tile(along, 2) for name, along in zip(names, points)}
    table["y"] = np.r_[values + scatter, values - scatter]
    symbols = sp.symbols(names)
    with np.errstate(all="ignore"):
        kept = (f for f in _searched(names, table) if in_band(sp.lambdify(symbols, f)(*points)))
        if (found := next(kept, None)) is None:
            return None
    own = (sp.Symbol(n) / sp.S(10) ** d for n, d in zip(function.quantity.arguments, decades))
    return found.xreplace(dict(zip(symbols, own)))


def _is_plain(formula: sp.Expr) -> bool:
    """A long formula, or one of nested functions, can trace any band."""
    nested = any(call.args[0].atoms(sp.Function) for call in formula.atoms(sp.Function))
    return not nested and bool(sp.count_ops(formula) <= MOST_OPERATIONS)


def _searched(names: list[str], table: dict[str, np.ndarray]) -> Iterator[sp.Expr]:
    """The shortlist. A series leaves a smooth error, which is no noise, so none need be a law."""
    from pidsl.collapse.job import collapse
    from pidsl.model.tasks import Collapse

    model, y = build_model(f"param {', '.join(names)}, y [1]\ncollapse y"), sp.Symbol("y")
    [task] = (task for task in model.tasks if isinstance(task, Collapse))
    record = collapse(model, task, table)
    [response] = record.responses
    for offered in (record.offering(response, offer) for offer in response.shortlist):
        if (law := offered.law) is not None and _is_plain(law.rhs):
            yield (law.rhs.xreplace(offered.groups) * y / law.lhs).xreplace({y: 1})
