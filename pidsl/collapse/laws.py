"""Give an attempt its closed forms, and keep just the groups that they need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy as sp

from pidsl.collapse.attempt import Attempt
from pidsl.collapse.intervals import free_exponents
from pidsl.collapse.response import Verdict, closed_form, respond
from pidsl.collapse.search import MOST_GROUPS
from pidsl.collapse.space import independent
from pidsl.results.estimate import Estimate
from pidsl.symbolic.basis import basis_of_span

Intervals = Mapping[str, Mapping[str, Estimate]]


def intervals(attempt: Attempt) -> Intervals:
    return free_exponents(attempt.space, attempt.answers, attempt.groups, attempt.outputs)


def with_laws(attempt: Attempt) -> tuple[Attempt, Intervals]:
    """The attempt with its formulas, and the free exponents of the groups that remain."""
    if wider := _exact_in_all_groups(attempt):
        return _pruned(wider, {})
    return _pruned(_with_formulas(attempt), intervals(attempt))


def _with_formula(verdict: Verdict, formula: sp.Expr | None) -> Verdict:
    return replace(verdict, response=replace(verdict.response, formula=formula))


def _with_formulas(attempt: Attempt) -> Attempt:
    verdicts = [_with_formula(v, closed_form(v, attempt.groups)) for v in attempt.verdicts]
    return replace(attempt, verdicts=verdicts)


def _formulas(attempt: Attempt) -> Sequence[sp.Expr]:
    """One for each target, or none at all."""
    formulas = [v.response.formula for v in attempt.verdicts if v.response.formula is not None]
    return formulas if len(formulas) == len(attempt.verdicts) else ()


def _exact_in_all_groups(attempt: Attempt) -> Attempt | None:
    """A span with odd exponents may only approximate a law that holds one group more."""
    space = attempt.space
    if attempt.simple or space.size > MOST_GROUPS or not attempt.is_open:
        return None
    varied = space.simple_groups[~space.steady(space.simple_groups)]
    wider = attempt.spanning([space.powers(v) for v in independent(varied, space.whiten(varied))])
    if not wider.found:
        return None
    wider = _with_formulas(wider)
    powers = [power.exp for formula in _formulas(wider) for power in formula.atoms(sp.Pow)]
    return wider if _formulas(wider) and all(power.is_Rational for power in powers) else None


def _pruned(attempt: Attempt, exponents: Intervals) -> tuple[Attempt, Intervals]:
    formulas, known = _formulas(attempt), len(attempt.task.known)
    used = {symbol.name for formula in formulas for symbol in formula.free_symbols}
    needed = [g for i, g in enumerate(attempt.groups) if i < known or g.name in used]
    if not formulas or len(needed) == len(attempt.groups) or not attempt.is_open:
        return attempt, exponents
    groups = basis_of_span(attempt.model, [], [dict(g.powers) for g in needed]) if needed else []
    names = {old.name: new.name for old, new in zip(needed, groups)}
    symbols = {sp.Symbol(old): sp.Symbol(new) for old, new in names.items()}
    verdicts = [
        _with_formula(respond(attempt.sample, r.output, groups, r.factor), law.xreplace(symbols))
        for r, law in zip((verdict.response for verdict in attempt.verdicts), formulas)
    ]
    fewer = replace(attempt, groups=groups, verdicts=verdicts)
    names |= {output.name: output.name for output in attempt.outputs}
    kept = {names[name]: estimates for name, estimates in exponents.items() if name in names}
    if fewer.found:
        return fewer, kept
    # The data needs a group that the formula lacks, so the formula is no law.
    return replace(attempt, verdicts=[_with_formula(v, None) for v in attempt.verdicts]), exponents
