"""Fit the user's library and, where it leaves more than noise, those that they may have meant."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pidsl.discover.fit import CLEAN, STAGES, Fit, Study, fit_library
from pidsl.discover.identities import positive_fields
from pidsl.model import limits
from pidsl.model.errors import PidslError
from pidsl.model.expression import name, product
from pidsl.model.polynomial import Monomial
from pidsl.model.tasks import Discover, Expression, Powers
from pidsl.model.wording import percent
from pidsl.symbolic.group import Exponents
from pidsl.symbolic.library.carriers import CarrierFinder
from pidsl.symbolic.library.factors import bare_field, held, time_order
from pidsl.symbolic.library.terms import Generator, Term

HANDICAP = 10.0  # for each declaration that a wider library overrules, as a chi-square
BETTER = 0.6  # the most of a misfit that an alternative may leave
ROUGH = 0.02  # a misfit worth trying wider windows on
MEASURED = 0.05  # a misfit that the systematic errors of a measurement can leave
FEWEST_WINDOWS = 20
HIGHER_POWERS = "a wider range of `powers`"
ANY_POWER = Powers(Fraction(-limits.POWERS), Fraction(limits.POWERS))


@dataclass(frozen=True, eq=False)
class Attempt:
    fit: Fit
    denominator: str | None = None
    objection: str | None = None  # why the fit must not be offered as a law
    notes: tuple[str, ...] = ()


def best_attempt(generator: Generator, study: Study) -> Attempt:
    attempt = _challenged(_with_denominator(_of_lowest_order(fit_library(generator, study))))
    if attempt.objection or (smoother := _with_wider_windows(attempt.fit)) is attempt.fit:
        return attempt
    return _challenged(Attempt(smoother, attempt.denominator))


def _of_lowest_order(fit: Fit) -> Fit:
    """A steady law's derivatives hold too, and can be shorter.

    For a fin, T'' = k (T - Ta) gives T'''' = k T''.
    """
    model, task = fit.generator.model, fit.generator.task
    order = max(sum(atom.orders) for part in task.target.components for atom in part.atoms())
    higher = any(factor.space > order for term in fit.chosen for factor in term.fields)
    if not order or not higher or time_order(model, task.target):
        return fit
    lower = fit_library(
        Generator(model, replace(task, order=order), fit.study.identities), fit.study
    )
    return lower if lower.near_noise or lower.unexplained < 2 * fit.unexplained else fit


def _with_wider_windows(fit: Fit) -> Fit:
    """Noise that is correlated in time looks like signal, but unlike a misfit it averages out."""
    while fit.unexplained > ROUGH:
        layouts = [layout.widened() for layout in fit.study.layouts]
        before = sum(len(rows.progress) for rows in fit.dictionary.rows)
        after = sum(np.prod(layout.shape) for layout in layouts)
        if not FEWEST_WINDOWS <= after < before or not all(
            not r.dropped for r in fit.dictionary.rows
        ):
            break
        trial = fit_library(fit.generator, replace(fit.study, layouts=layouts), len(fit.terms))
        if trial.levels[0] > BETTER * fit.levels[0] or len(trial.chosen) < len(fit.chosen):
            break
        fit = trial
    return fit


def _with_denominator(fit: Fit) -> Attempt:
    """The fit of the target times a positive field, if that is decisively better."""
    best, model, study = Attempt(fit), fit.generator.model, fit.study
    for field in positive_fields(model, study.layouts):
        if best.fit.unexplained < CLEAN or field == bare_field(model, fit.generator.task.target):
            continue
        generator = Generator(model, _times(fit.generator, field), study.identities)
        trial = fit_library(generator, study, STAGES[0])
        nearly_exact = trial.unexplained < BETTER**3 * best.fit.unexplained
        if nearly_exact and _beats(trial, best.fit) > HANDICAP and _divides(trial, field):
            best = Attempt(trial, field)
    return best


def _beats(trial: Fit, fit: Fit) -> float:
    return trial.lead_over(fit) if trial.unexplained < BETTER * fit.unexplained else -np.inf


def _divides(fit: Fit, field: str) -> bool:
    """Whether the field stays in a denominator. If it cancels, it has only weighted the windows."""
    bare = fit.generator.model.atom(field)
    return any(bare not in dict(factors) for factors in _products(fit.chosen))


def _times(generator: Generator, field: str) -> Discover:
    factor, task = generator.expand(name(field)).item(), generator.task
    dimension = generator.model.quantities[field].dimension

    def times(given: Expression) -> Expression:
        node, parts = product([name(field), given.node]), (factor * p for p in given.components)
        return Expression(node, dimension * given.dimension, given.direction, tuple(parts))

    return replace(task, target=times(task.target), terms=tuple(map(times, task.terms)))


def _challenged(attempt: Attempt) -> Attempt:
    """With an objection, if any constants or less symmetry would fit decisively better."""
    fit, best, lead = attempt.fit, attempt.fit, 0.0
    for generator, overruled in _wider_libraries(fit):
        if best.unexplained < CLEAN:
            break
        with suppress(PidslError):  # a wider library may pass a limit that the user's does not
            trial = fit_library(generator, fit.study.under(generator.model), STAGES[0])
            if (gain := _beats(trial, fit) - HANDICAP * overruled) > lead:
                best, lead = trial, gain
    needs = dict(_needs(fit, best)) if best is not fit else {}
    if not needs:
        return attempt
    before, after = (percent(np.sqrt(each.levels[0])) for each in (fit, best))
    # With less symmetry the known terms fall apart into their components, which is no news.
    new = [term for term in needs if not _products([term]) <= _products(fit.chosen)] or list(needs)
    details = [f"{term.form} needs {' and '.join(needs[term])}" for term in new]
    note = (
        f"A wider library fits far better, leaving {after} of the target instead of {before}. "
        f"In it, {'; '.join(details[:4])}."
    )
    if best.unexplained > max(CLEAN, 0.05 * fit.unexplained):
        note += " It is not exact either, so a param or an entry in `terms` may be what is missing."
    # Higher powers of the declared constants only refine a law that is already near.
    refines = fit.unexplained < 0.1 and all(lines == [HIGHER_POWERS] for lines in needs.values())
    # A lens or a sensor bends a law by a few percent, and extra terms can follow much of that.
    bent = fit.unexplained < MEASURED and best.levels[0] > 0.1**2 * fit.levels[0]
    if refines or (bent and not fit.generator.model.space):
        return replace(attempt, notes=(note,))
    return replace(attempt, objection=note)


def _wider_libraries(fit: Fit) -> Iterator[tuple[Generator, int]]:
    """Each with the number of declarations that it overrules."""
    model, task, symmetry = fit.generator.model, fit.generator.task, fit.generator.symmetry
    looser = ["reflection"] * (symmetry in ("rotation", "permutation"))
    looser += ["none"] * bool(model.space and symmetry != "none")
    choices = [(model, level, 1) for level in looser]
    if not model.any_unknown:
        free = replace(model, any_unknown=True)
        choices = [(free, task.symmetry, 1), *choices, *((free, level, 2) for level in looser[-1:])]
    for wider, level, overruled in choices:
        yield Generator(wider, replace(task, symmetry=level), fit.study.identities), overruled


def _needs(fit: Fit, wider: Fit) -> Iterator[tuple[Term, list[str]]]:
    """The terms of the wider fit that the model lacks, and the lines that would admit each."""
    generator, dictionary = fit.generator, wider.dictionary
    in_library = generator.span(fit.terms)
    symmetry = wider.generator.task.symmetry
    for column, term in zip(wider.best.subset, wider.chosen):
        lines = []
        if dictionary.block_of(column).fresh and not generator.model.any_unknown:
            lines.append(_admission(generator, term, dictionary.powers(column)))
        if symmetry != generator.task.symmetry and not in_library(term):
            lines.append(f"`symmetry = {symmetry}` (or a quantity declared with its direction)")
        if lines:
            yield term, lines


def _products(terms: list[Term]) -> set[Monomial]:
    return {factors for term in terms for part in term.components for factors in part.terms}


def _admission(generator: Generator, term: Term, carrier: Exponents) -> str:
    missing = term.missing * generator.model.dimension_of(held(term.directions))
    reachable = CarrierFinder(generator.model, ANY_POWER).find(missing, held(term.directions))
    if len(reachable) and not len(term.carriers):
        return HIGHER_POWERS
    unit = term.missing / generator.model.dimension_of(carrier)
    return f"a constant of its own, such as `unknown c [{unit}]`"
