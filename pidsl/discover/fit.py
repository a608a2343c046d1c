"""Fit one library to the runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from pidsl.discover import uncertainty
from pidsl.discover.coefficients import Parameters
from pidsl.discover.dictionary import Dictionary
from pidsl.discover.selection import Evidence, Selection, Solution, price, solve
from pidsl.model.errors import PidslError
from pidsl.model.expression import SCALAR_FUNCTIONS
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.numerics.system import System
from pidsl.symbolic.library.terms import Generator, Term
from pidsl.weak.grid.layout import Layout
from pidsl.weak.projection import project

STAGES = (150, 600, 2400)  # a large library is tried in stages, its lightest terms first
CLEAN = 1e-3  # a relative misfit that needs no explanation
CLOSE = 1e-2  # one that is not worth searching the heavier terms for
SETTLED = 0.15  # a change in the logarithms of the weights that is not worth another pass
LEAST_T = 3.0
BARE_COST = 3.0
WEIGHT_COST = 1.0  # as a chi-square, for each factor and derivative of a term


@dataclass(frozen=True, eq=False)
class Study:
    """What stays the same while libraries are tried."""

    layouts: Sequence[Layout]
    parameters: Parameters
    identities: tuple[Polynomial, ...] = ()
    notes: tuple[str, ...] = ()  # on how the data was read and mended

    def under(self, model: Model) -> "Study":
        return replace(self, parameters=Parameters(model, self.layouts))


@dataclass(frozen=True, eq=False)
class Fit:
    generator: Generator
    study: Study
    terms: tuple[Term, ...]
    dictionary: Dictionary
    best: Solution
    selection: Selection | None = None
    complete: bool = True  # whether `terms` is the whole library

    @property
    def chosen(self) -> list[Term]:
        return [self.terms[i] for i in self.dictionary.term[list(self.best.subset)]]

    @cached_property
    def levels(self) -> tuple[float, float]:
        """The squared residual and its noise over the target's square, in the typical run."""
        target, residual, systematic = uncertainty.misfits(self.dictionary, self.best).T
        shares = np.array([residual, residual - systematic]) / np.maximum(target, 1e-300)
        total, noise = np.exp(np.log(np.maximum(shares, 1e-30)).mean(axis=1))
        return float(total), float(noise)

    @property
    def unexplained(self) -> float:
        """The misfit beyond noise, relative to the target."""
        return float(np.sqrt(self.levels[0] - self.levels[1]))

    @property
    def near_noise(self) -> bool:
        """Whether the misfit is slight, in itself or beside the noise."""
        return self.unexplained**2 < max(CLEAN**2, self.levels[1] / 2)

    def lead_over(self, other: "Fit") -> float:
        """The evidence, as a chi-square, that this fit is the better one."""
        evidence = Evidence(self.dictionary.independent, max(self.levels[1], 1e-300))
        own, others = (
            evidence.loss(self.levels[1] + fit.unexplained**2)
            + price(fit.dictionary, fit.best, len(self.terms))
            for fit in (self, other)
        )
        return others - own


def rows_of(generator: Generator, study: Study, terms: Sequence[Term]) -> list[System]:
    target = generator.task.target
    wholes = [*(term.components for term in terms), target.components]
    columns = [[whole[i] for i in target.slots] for whole in wholes]
    rows = project(
        generator.model, study.layouts, columns, (*generator.residuals, *study.identities)
    )
    # A term that is undefined somewhere, as a logarithm can be, is no candidate.
    finite = np.all([np.isfinite(r.values.sum(axis=(0, 1))) for r in rows], axis=0)
    if not finite[-1]:
        raise PidslError(f"{target} is not finite everywhere in the data", target.node.span)
    clear = lambda values: np.where(finite, values, 0)
    return (
        rows
        if finite.all()
        else [replace(r, values=clear(r.values), noise=clear(r.noise)) for r in rows]
    )


def fit_library(generator: Generator, study: Study, most: int | None = None) -> Fit:
    """With `most`, only so many terms are tried; otherwise more while the misfit asks for them."""
    stages = [most] if most else STAGES[: 2 if generator.model.space else 3]
    supply, terms, fits = generator.terms(synonyms=True), list[Term](), list[Fit]()
    for size in stages:
        terms += islice(supply, size + 1 - len(terms))
        trial = select(
            generator, study, tuple(terms[:size]), rows_of(generator, study, terms[:size])
        )
        if fits and trial.lead_over(fits[-1]) <= 0:
            return replace(fits[-1], complete=len(terms) <= size)
        fits.append(replace(trial, complete=len(terms) <= size))
        if fits[-1].complete or trial.unexplained < CLOSE:
            break
    return fits[-1]


def even_weights(rows: Sequence[System]) -> list[np.ndarray]:
    """Each run counts by its windows, however large or small its values are."""
    levels = [np.sqrt(np.mean(r.values[..., -1] ** 2)) for r in rows]
    return [
        np.full(r.values.shape[:2], 1 / (level or max(levels) or 1))
        for r, level in zip(rows, levels)
    ]


def term_costs(terms: Sequence[Term]) -> np.ndarray:
    """Lighter terms are cheaper; of synonyms, the library's first.

    A field whose functions the user offers is likelier to stand inside them than bare.
    """
    inside = {f.name for term in terms for f in term.fields if f.node.op in SCALAR_FUNCTIONS}
    is_bare = lambda f: f.name in inside and f.node.op == "name" and not f.space + f.time
    bare = np.array([sum(map(is_bare, term.fields)) for term in terms])
    weights = np.array([term.weight for term in terms])
    return WEIGHT_COST * weights + BARE_COST * bare + 1e-3 * np.arange(len(terms))


def select(
    generator: Generator,
    study: Study,
    terms: tuple[Term, ...],
    rows: Sequence[System],
    weights: Sequence[np.ndarray] | None = None,
) -> Fit:
    """Select, learn each row's error from the residual, and select again with those weights.

    A term that is chosen then gets all its carriers, where at first it had only the simplest.
    """
    parameters, costs = study.parameters, term_costs(terms)
    favoured, last = set(range(len(terms)) if weights else ()), None
    weights = weights or even_weights(rows)
    for _ in range(4 if len(rows) > 1 else 2):
        dictionary = Dictionary(rows, weights, parameters.blocks(terms, favoured), costs)
        selection = Selection(dictionary)
        chosen = sorted((dictionary.term[i], dictionary.pick[i]) for i in selection.best.subset)
        more = {term for term, _ in chosen if dictionary.is_abridged(term)}
        if chosen == last and not more:
            break
        better = _settled_weights(dictionary, selection.pilot)
        if _change(better, weights) < SETTLED and not more:
            break
        weights, last, favoured = better, chosen, favoured | more
    best = _significant(dictionary, _without_noise_eaters(dictionary, selection.best))
    return Fit(generator, study, terms, dictionary, best, selection)


def _settled_weights(dictionary: Dictionary, solution: Solution) -> Sequence[np.ndarray]:
    """A run that disagrees bends the fit, and loses its weight only step by step."""
    weights = uncertainty.reweighted(dictionary, solution)
    for _ in range(5 if len(weights) > 2 else 0):
        narrow = dictionary.narrowed(solution.subset, weights)
        refitted = solve(narrow, tuple(range(len(narrow))))
        before, weights = weights, uncertainty.reweighted(narrow, refitted)
        if _change(weights, before) < SETTLED:
            break
    return weights


def _change(new: Sequence[np.ndarray], old: Sequence[np.ndarray]) -> float:
    return float(np.concatenate([np.log(a / b).ravel() for a, b in zip(new, old)]).std())


def _without_noise_eaters(dictionary: Dictionary, solution: Solution) -> Solution:
    """Drop a term that only cancels noise, as a fourth derivative can that of a second.

    Without it the residual is much larger, but is still all noise.
    """
    subset, noise = solution.subset, dictionary.target_noise @ dictionary.target_noise
    for place in range(len(subset) if len(subset) > 1 and noise > 1.5 * solution.noise else 0):
        rest = solve(dictionary, subset[:place] + subset[place + 1 :])
        unexplained = uncertainty.excess(dictionary.independent, rest.residual, rest.noise)
        if rest.noise > 1.5 * solution.noise and not unexplained:
            return _without_noise_eaters(dictionary, rest)
    return solution


def _significant(dictionary: Dictionary, solution: Solution) -> Solution:
    """Drop terms that rest on a few noisy windows, which a sum of squares cannot tell."""
    while solution.subset:
        errors = np.sqrt(np.diag(uncertainty.scatter(dictionary, solution)))
        scores = np.abs(solution.coefficients) / np.maximum(errors, 1e-300)
        if scores.min() >= LEAST_T:
            break
        solution = solve(dictionary, tuple(np.delete(solution.subset, scores.argmin()).tolist()))
    return solution
