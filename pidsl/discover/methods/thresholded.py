"""Selection by other means: the papers' thresholded least squares, or a PySINDy optimizer."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from fractions import Fraction
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from pidsl.discover.answer import Answer, record_of, with_law
from pidsl.discover.findings import law as law_findings
from pidsl.discover.findings.doubts import unexplained
from pidsl.discover.findings.runs import steady_groups_of
from pidsl.discover.hypotheses.hypothesis import Hypothesis, priced
from pidsl.discover.law.assembly import assemble
from pidsl.discover.selection.carriers import Parameters
from pidsl.discover.selection.dictionary import Block, Dictionary, Subset
from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.selection.score import solve
from pidsl.discover.selection.search import Search, dictionary_of, even_weights, systems_of
from pidsl.discover.study import Study
from pidsl.discover.verdict.verdict import explains
from pidsl.model.dimension import DIMENSIONLESS
from pidsl.model.errors import PidslError
from pidsl.model.tasks import Powers
from pidsl.numerics.linear import triangle
from pidsl.results.findings import Finding
from pidsl.symbolic.lattice import Lattice, complexity
from pidsl.symbolic.library.carriers import Carriers, carrier_node
from pidsl.symbolic.library.terms import Generator, Term

TIME_SCALES = 6
MOST_CHOICES = 120  # of groups, for each time scale
MOST_GROUPS = 3
SELECTOR_CARRIERS = 8
CANCELLING = 100.0  # times the target: a threshold keeps terms that are large only as they cancel
Choice = tuple[np.ndarray, np.ndarray]  # the exponents of a time scale, and those of the groups


def threshold_least_squares(
    columns: np.ndarray, target: np.ndarray, threshold: float
) -> tuple[np.ndarray, float]:
    """The columns that survive, and their squared residual.

    Columns and target have length 1, so a coefficient is a term's size relative to the target.
    """
    whole = triangle(np.c_[columns, target])
    alive = np.arange(columns.shape[1])
    while True:
        ridge = np.c_[1e-9 * np.eye(len(alive)), np.zeros(len(alive))]
        reduced = triangle(np.vstack([whole[:, [*alive, -1]], ridge]))
        large = np.abs(np.linalg.solve(reduced[:-1, :-1], reduced[:-1, -1])) >= threshold
        if large.all():
            return alive, float(reduced[-1, -1] ** 2)
        alive = alive[large]


def answer(
    generator: Generator, study: Study, earlier: Mapping[str, float], selector: Any
) -> Answer:
    """There is no ranking here, so the verdict knows of no rivals."""
    if selector is not None and not hasattr(selector, "fit"):
        raise PidslError("a selector is a PySINDy optimizer, such as pysindy.STLSQ(threshold=0.05)")
    model, task = generator.model, generator.task
    hypothesis, parameters = (
        Hypothesis(generator, priced(generator.all())),
        Parameters(model, study.params),
    )
    systems, most = systems_of(hypothesis, study), SELECTOR_CARRIERS * (task.method != "stls")
    dictionary = dictionary_of(hypothesis, parameters, systems, even_weights(systems), most=most)
    if task.method == "stls":
        dictionary, subset, findings = _thresholded(hypothesis, parameters, dictionary)
    else:
        subset, findings = _selected(dictionary, selector), []
    solution = solve(dictionary, subset[: len(dictionary.target)])  # no more can be independent
    chosen = Candidate(Search(hypothesis, study, parameters, dictionary), solution)
    record = record_of(model, task, chosen)
    if not explains(chosen, record.r2):
        return record, [unexplained(chosen, record.r2)]
    if (
        len(subset) >= len(dictionary.target)
        or np.abs(chosen.solution.coefficients).max() > CANCELLING
    ):
        return record, [Finding.of("cancelling", count=len(subset))]
    law = assemble(chosen, task.target, earlier)
    findings += law_findings.about_law(law, chosen)
    if idle := sum(term.number.margin > abs(term.number.value) for term in law.terms):
        findings.append(Finding.of("idle", count=idle))
    return with_law(record, law, chosen), [*findings, *steady_groups_of(parameters)]


def _thresholded(
    hypothesis: Hypothesis, parameters: Parameters, base: Dictionary
) -> tuple[Dictionary, Subset, list[Finding]]:
    generator, ranked = hypothesis.generator, []
    for choice in _choices(generator, parameters):
        dictionary = base.over(list(_blocks(generator, parameters, hypothesis.terms, choice)))
        subset, residual = _survivors(dictionary, generator.task.threshold)
        # By loss, as published; of choices within a few percent, the sparsest and simplest.
        length = len(subset) + sum(complexity(c).sum() for c in choice)
        ranked.append(
            (np.log(residual + 1e-20) + 0.01 * length, residual, choice, dictionary, subset)
        )
    if not ranked:
        return base, _survivors(base, generator.task.threshold)[0], []
    ranked.sort(key=lambda entry: entry[0])
    best = [(*_spelt(generator, choice), residual**0.5) for _, residual, choice, *_ in ranked[:3]]
    return *ranked[0][3:], [Finding.of("choices", count=len(ranked), best=best)]


def _survivors(dictionary: Dictionary, threshold: float) -> tuple[Subset, float]:
    usable = np.flatnonzero(dictionary.usable)
    alive, residual = threshold_least_squares(
        dictionary.columns(usable[None])[0], dictionary.target, threshold
    )
    return tuple(usable[alive].tolist()), residual


def _choices(generator: Generator, parameters: Parameters) -> Iterator[Choice]:
    """Time scales and sets of groups with small whole powers, of the parameters that varied."""
    model = generator.model
    if not parameters.varied or not model.time:
        return
    names = generator.carriers.names[
        : len(generator.carriers.names) - len(generator.carriers.unknowns)
    ]
    lattice = Lattice(
        [model.quantities[n].dimension for n in names],
        Powers(Fraction(-2), Fraction(2), Fraction(1)),
    )
    simplest = lambda rows: rows[np.argsort(complexity(rows), kind="stable")]
    groups = simplest(lattice.products(DIMENSIONLESS))
    logs = np.log(np.abs(parameters.of(names, groups)) + 1e-300)
    logs -= logs.mean(axis=0)
    moving = logs.std(axis=0) > 1e-4
    groups, logs = groups[moving], logs[:, moving]
    count = min(MOST_GROUPS, int(np.linalg.matrix_rank(logs, 1e-3))) if len(groups) else 0
    pool = max(
        n
        for n in range(count, min(len(groups), MOST_CHOICES) + 1)
        if comb(n, count) <= MOST_CHOICES
    )
    sets = [groups[list(c)] for c in combinations(range(pool), count)]
    for scale in simplest(lattice.products(model.quantities[model.time].dimension))[:TIME_SCALES]:
        yield from (
            (scale, chosen)
            for chosen in sets
            if not count or np.linalg.matrix_rank(chosen) == count
        )


def _blocks(
    generator: Generator, parameters: Parameters, terms: tuple[Term, ...], choice: Choice
) -> Iterator[Block]:
    """Each term, in the chosen time scale, times 1 and times each group."""
    model, (scale, groups) = generator.model, choice
    names, clock = generator.carriers.names, model.quantities[model.time or ""].dimension
    pad = lambda rows: np.pad(rows, [(0, 0), (0, len(names) - rows.shape[1])])
    classes: dict[Carriers, list[int]] = {}
    for index, term in enumerate(terms):
        classes.setdefault(term.carriers, []).append(index)
    for carriers, members in classes.items():
        missing = terms[members[0]].missing
        rates = [
            n
            for n in range(-8, 9)
            if (missing / clock**n).dimensionless and not terms[members[0]].directions
        ]
        if not rates and not len(carriers):
            continue
        base = pad(rates[0] * scale[None]) if rates else carriers.exponents[:1]
        exponents = np.vstack([base, base + pad(groups)])
        own = Carriers(names, exponents, complexity(exponents))
        yield Block(
            members,
            own,
            False,
            np.arange(len(own)),
            parameters.of(names, exponents),
            own.complexity,
        )


def _spelt(generator: Generator, choice: Choice) -> tuple[str, list[str]]:
    rows = Carriers(generator.carriers.names, np.vstack(choice), np.zeros(1 + len(choice[1])))
    scale, *groups = (str(carrier_node(generator.model, rows.powers(i))) for i in range(len(rows)))
    return scale, groups


def _selected(dictionary: Dictionary, selector: Any) -> Subset:
    """Let an optimizer pick among the weak form's columns, each scaled as the target is."""
    if not (usable := tuple(np.flatnonzero(dictionary.usable).tolist())):
        return ()
    designs = (
        dictionary.design(i, usable) * w[:, :, None] for i, w in enumerate(dictionary.weights)
    )
    design = np.concatenate([d.reshape(-1, len(usable) + 1) for d in designs])
    design *= np.sqrt(len(design))
    optimizer = deepcopy(selector)
    optimizer.fit(design[:, :-1], design[:, -1:])
    return tuple(np.array(usable)[np.ravel(optimizer.coef_) != 0].tolist())
