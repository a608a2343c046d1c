"""When a library leaves more than noise, try the libraries that a user may have meant."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from pidsl.discover.fit import CLEAN, STAGES, Fit, fit_library
from pidsl.discover.identities import positive_fields
from pidsl.model import limits
from pidsl.model.expression import name, product
from pidsl.model.tasks import Discover, Expression, Powers
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.library.carriers import CarrierFinder
from pidsl.symbolic.library.factors import bare_field, held
from pidsl.symbolic.library.terms import Generator, Term

HANDICAP = 10.0  # for each declaration that a wider library overrules, as a chi-square
ANY_POWER = Powers(Fraction(-limits.POWERS), Fraction(limits.POWERS))


def with_denominator(fit: Fit) -> tuple[Fit, str | None]:
    """The fit of the target times a positive field, if that is decisively better."""
    generator, best, denominator = fit.generator, fit, None
    model, task = generator.model, generator.task
    for field in positive_fields(model, fit.study.layouts):
        if best.unexplained >= CLEAN and field != bare_field(model, task.target):
            trial = fit_library(
                Generator(model, _times(generator, field), fit.study.identities),
                fit.study,
                STAGES[:1],
            )
            if trial.lead_over(best) > HANDICAP and trial.unexplained < best.unexplained / 2:
                best, denominator = (
                    (trial, field) if _divides(trial, field) else (best, denominator)
                )
    return best, denominator


def _divides(fit: Fit, field: str) -> bool:
    """Whether the field stays in a denominator. If it cancels, it has only weighted the windows."""
    bare = fit.generator.model.atom(field)
    return any(
        bare not in dict(m) for term in fit.chosen for part in term.components for m in part.terms
    )


def _times(generator: Generator, field: str) -> Discover:
    factor = generator.expand(name(field)).item()
    dimension = generator.model.quantities[field].dimension

    def times(given: Expression) -> Expression:
        parts = tuple(factor * part for part in given.components)
        return Expression(
            product([name(field), given.node]), dimension * given.dimension, given.direction, parts
        )

    return replace(
        generator.task,
        target=times(generator.task.target),
        terms=tuple(map(times, generator.task.terms)),
    )


def better_library(fit: Fit) -> Fit | None:
    """A fit with any constants or with less symmetry, if one is decisively better."""
    best, lead = None, 0.0
    for generator, overruled in _wider(fit.generator, fit.study.identities):
        if (best or fit).unexplained >= CLEAN:
            trial = fit_library(generator, fit.study.under(generator.model), STAGES[:1])
            gain = trial.lead_over(fit) - HANDICAP * overruled
            if gain > lead and trial.unexplained < 0.6 * fit.unexplained:
                best, lead = trial, gain
    return best


def _wider(generator: Generator, identities: tuple) -> Iterator[tuple[Generator, int]]:
    model, task = generator.model, generator.task
    looser = {"rotation": ["reflection"], "permutation": ["reflection"]}.get(generator.symmetry, [])
    looser += ["none"] if model.space and generator.symmetry != "none" else []
    choices = [(model, symmetry, 1) for symmetry in looser]
    if not model.any_unknown:
        free = replace(model, any_unknown=True)
        choices = [
            (free, task.symmetry, 1),
            *choices,
            *((free, symmetry, 2) for symmetry in looser[-1:]),
        ]
    for wider, symmetry, overruled in choices:
        yield Generator(wider, replace(task, symmetry=symmetry), identities), overruled


def lacking(fit: Fit, wider: Fit) -> tuple[list[str], bool]:
    """Sentences on what the wider fit has, and whether that is only higher powers of constants."""
    generator, model = fit.generator, fit.generator.model
    span, finder = Echelon(), CarrierFinder(model, ANY_POWER)
    for term in fit.terms:
        span.add(generator.vector(term.components), term)
    notes, only_powers = [], True
    fresh = {
        wider.dictionary.term[i]
        for i in wider.best.subset
        if wider.dictionary.blocks[wider.dictionary.block[i]].fresh
    }
    symmetry = wider.generator.task.symmetry
    for index in dict.fromkeys(wider.dictionary.term[list(wider.best.subset)]):
        term, lines = wider.terms[index], []
        if index in fresh and not model.any_unknown:
            reachable = not len(term.carriers) and len(
                finder.find(_fields_lack(generator, term), held(term.directions))
            )
            only_powers &= bool(reachable)
            lines.append(
                "a wider range of `powers`" if reachable else f"`unknown c [{term.missing}]`"
            )
        if (
            symmetry != generator.task.symmetry
            and span.express(generator.vector(term.components)) is None
        ):
            lines.append(f"`symmetry = {symmetry}`")
            only_powers = False
        if lines:
            notes.append(f"It has the term {term.form}, which needs {' and '.join(lines)}.")
    return notes, only_powers and bool(notes)


def _fields_lack(generator: Generator, term: Term):  # type: ignore[no-untyped-def]
    missing = term.missing
    for factor in term.directions:
        missing = missing * generator.model.quantities[factor.name].dimension
    return missing
