"""Is a law right? Its form does not matter, only its values somewhat beyond the data."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from benchmarks.corpus import fields
from benchmarks.corpus.systems import Arrays, System, compiled, jet, split

TOLERANCE = 0.1


class Outcome(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"  # and found
    LEADS = "leads"  # withheld, but at the head of the shortlist
    WITHHELD = "withheld"
    CRASH = "crash"


def outcome(system: System, results: Sequence[Any], probes: Arrays) -> tuple[Outcome, list[float]]:
    """Of the whole system, which one wrong law makes wrong; and the error of each best law."""
    errors = [error(system, law, probes) if (law := best(r)) else np.nan for r in results]
    right = [value <= TOLERANCE for value in errors]
    if any(result.found and not good for result, good in zip(results, right)):
        return Outcome.WRONG, errors
    if not all(right):
        return Outcome.WITHHELD, errors
    return Outcome.RIGHT if all(result.found for result in results) else Outcome.LEADS, errors


def best(result: Any) -> Any:
    """The law that was found, or else the head of the shortlist, or else None."""
    return result if result.found else next(iter(getattr(result, "shortlist", ())), None)


def sides(system: System, law: Any) -> dict[str, sp.Expr]:
    """Each component's target and right side, in jets and numbers."""
    numbers = {sp.Symbol(n): sp.Float(v) for n, v in {**system.constants, **law.unknowns}.items()}
    return {str(_in_jets(e.lhs)): _in_jets(e.rhs).xreplace(numbers) for e in law.equations}


def _in_jets(expression: sp.Expr) -> sp.Expr:
    names = {field: field.name for field in expression.atoms(AppliedUndef)}
    for derivative in expression.atoms(sp.Derivative):
        axes = "".join(sorted(map(str, derivative.variables)))
        names[derivative] = f"{derivative.expr.name}_{axes}"
    return expression.xreplace({old: sp.Symbol(name) for old, name in names.items()})


def error(system: System, law: Any, probes: Arrays) -> float:
    """The root mean square of the law's misfit over the truth's, in its worst component."""
    errors = []
    for target, right in sides(system, law).items():
        with np.errstate(all="ignore"):
            got, want = np.broadcast_arrays(*_values(system, [right, system.truth(target)], probes))
            defined = np.isfinite(want)
            errors.append(np.linalg.norm((got - want)[defined]) / np.linalg.norm(want[defined]))
    return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf))


def _values(system: System, expressions: Sequence[sp.Expr], probes: Arrays) -> list[np.ndarray]:
    def lookup(symbol: str) -> np.ndarray:
        name, order, axes = split(symbol)
        if axes:
            box = fields.box_of(system, stretch=fields.STRETCH)
            return box.values(fields.derivative(box, axes) * box.spectrum(lookup(jet(name, order))))
        if symbol in probes:
            return probes[symbol]
        return _values(system, [system.truth(symbol)], probes)[0]  # another field's rate

    return compiled(expressions)(lookup)
