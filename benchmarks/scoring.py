"""Compare an answer with the truth. A law is a mapping such as {u*u_x: -1.0, u_xx: 0.02}."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median, median_low
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

import pidsl
from benchmarks.measure import ROOT

Terms = Mapping[sp.Expr, float]
PERCENT, PLAIN = ", {percent:.2g}%", ", {plain:.1g}"


@dataclass(frozen=True)
class Score:
    missing: int
    extra: int
    error: float  # of the worst coefficient or exponent

    @property
    def right(self) -> bool:
        return not self.missing and not self.extra


def example(name: str, question: str = "") -> str:
    """The text of an example's model. A `question` replaces its own."""
    lines = (ROOT / "examples" / f"{name}.pi").read_text("utf-8").splitlines()
    dropped = ("data", "collapse", "discover") if question else ("data",)
    return "\n".join([*(line for line in lines if not line.startswith(dropped)), question])


def ask(text: str, data: Any) -> Any:
    """What is timed: from the model's text to its result."""
    [result] = pidsl.parse(text).run(data=data)
    return result


def terms(expression: sp.Expr) -> Terms:
    """With u for u(x, t), and u_xx for its second derivative."""
    axes = lambda d: "".join(sorted(map(str, d.variables)))
    plain = {f: sp.Symbol(f.name) for f in expression.atoms(AppliedUndef)}
    plain |= {d: sp.Symbol(f"{d.expr.name}_{axes(d)}") for d in expression.atoms(sp.Derivative)}
    pairs = sp.expand(expression.xreplace(plain)).as_coefficients_dict().items()
    return {term: float(number) for term, number in pairs if number}


def compare(found: Terms, truth: Terms) -> Score:
    errors = [abs(found[term] / truth[term] - 1) for term in truth if term in found]
    return Score(len(truth) - len(errors), len(found) - len(errors), max(errors, default=np.inf))


def score_law(truth: Terms, result: Any) -> Score | None:
    """Of the first component's equation. None if pidsl offered no law."""
    return compare(terms(result.substituted()[0].rhs), truth) if result.found else None


def score_groups(truth: Sequence[Mapping[str, float]], result: Any) -> Score | None:
    """The groups must span the true ones. The error is that of the exponents before snapping."""
    if not result.found:
        return None
    snapped = [dict(group.powers) for group in result.input_groups]
    free = [result.exponents[g.name] for g in result.input_groups if g.name in result.exponents]
    raw = [{name: estimate.value for name, estimate in group.items()} for group in free]
    raw = raw or snapped  # groups that fill the null space have no free exponent
    names = sorted({name for group in (*truth, *snapped, *raw) for name in group})
    want, got, fitted = (
        np.array([[float(group.get(name, 0)) for group in groups] for name in names])
        for groups in (truth, snapped, raw)
    )
    joint = int(np.linalg.matrix_rank(np.c_[want, got], 1e-6))
    error = np.abs(fitted - want @ np.linalg.lstsq(want, fitted)[0]).max(initial=0)
    return Score(joint - len(snapped), joint - len(truth), error)


def summary(scores: Sequence[Score | None], error: str = PERCENT) -> str:
    """Such as "8/10, 0.4%; 1 wrong (−1 +2); 1 no law"."""
    right = [s.error for s in scores if s and s.right]
    wrong = [s for s in scores if s and not s.right]
    text = f"{len(right)}/{len(scores)}"
    if right:
        text += error.format(plain=median(right), percent=100 * median(right))
    if wrong:
        typical = median_low((s.missing + s.extra, s.missing, s.extra) for s in wrong)
        text += f"; {len(wrong)} wrong (−{typical[1]} +{typical[2]})"
    return text + (f"; {scores.count(None)} no law" if None in scores else "")
