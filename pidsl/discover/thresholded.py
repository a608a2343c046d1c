"""Selection by other means: the papers' thresholded least squares, or a PySINDy optimizer."""

from collections.abc import Iterator
from copy import deepcopy
from fractions import Fraction
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from pidsl.discover.dictionary import Block, Dictionary, Subset
from pidsl.discover.fit import Fit, Study, even_weights, rows_of, term_costs
from pidsl.discover.selection import solve
from pidsl.model.dimension import DIMENSIONLESS
from pidsl.model.errors import PidslError
from pidsl.model.tasks import Powers
from pidsl.numerics.linear import triangle
from pidsl.symbolic.lattice import Lattice, complexity
from pidsl.symbolic.library.carriers import Carriers, carrier_node
from pidsl.symbolic.library.terms import Generator, Term

TIME_SCALES = 6
MOST_CHOICES = 120  # of groups, for each time scale
MOST_GROUPS = 3
SELECTOR_CARRIERS = 8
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


def fit_thresholded(generator: Generator, study: Study) -> tuple[Fit, list[str]]:
    terms = generator.all()
    rows = rows_of(generator, study, terms)
    weights, costs = even_weights(rows), term_costs(terms)
    base = Dictionary(rows, weights, study.parameters.blocks(terms), costs)
    ranked = []
    for choice in _choices(generator, study):
        dictionary = base.over(list(_blocks(generator, study, terms, choice)))
        subset, residual = _survivors(dictionary, generator.task.threshold)
        # By loss, as published; of choices within a few percent, the sparsest and simplest.
        score = np.log(residual + 1e-20) + 0.01 * (
            len(subset) + sum(complexity(c).sum() for c in choice)
        )
        ranked.append((score, residual, choice, dictionary, subset))
    if not ranked:
        return Fit(
            generator,
            study,
            terms,
            base,
            solve(base, _survivors(base, generator.task.threshold)[0]),
        ), []
    ranked.sort(key=lambda entry: entry[0])
    *_, dictionary, subset = ranked[0]
    best = "; ".join(
        f"{_spell(generator, c)} leaves {np.sqrt(r):.2g}" for _, r, c, *_ in ranked[:3]
    )
    note = f"Of {len(ranked)} choices of a time scale and groups, the best are: {best}."
    return Fit(generator, study, terms, dictionary, solve(dictionary, subset)), [note]


def _survivors(dictionary: Dictionary, threshold: float) -> tuple[Subset, float]:
    usable = np.flatnonzero(dictionary.usable)
    alive, residual = threshold_least_squares(
        dictionary.columns(usable[None])[0], dictionary.target, threshold
    )
    return tuple(usable[alive].tolist()), residual


def _choices(generator: Generator, study: Study) -> Iterator[Choice]:
    """Time scales and sets of groups with small whole powers, of the parameters that varied."""
    model, parameters = generator.model, study.parameters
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
    generator: Generator, study: Study, terms: tuple[Term, ...], choice: Choice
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
            study.parameters.of(names, exponents),
            own.complexity,
        )


def _spell(generator: Generator, choice: Choice) -> str:
    rows = Carriers(generator.carriers.names, np.vstack(choice), np.zeros(1 + len(choice[1])))
    scale, *groups = (str(carrier_node(generator.model, rows.powers(i))) for i in range(len(rows)))
    return f"{scale} with {' and '.join(groups) or 'no group'}"


def fit_selected(generator: Generator, study: Study, selector: Any) -> Fit:
    """Let an optimizer pick among the weak form's columns, each scaled as the target is."""
    if not hasattr(selector, "fit"):
        raise PidslError("a selector is a PySINDy optimizer, such as pysindy.STLSQ(threshold=0.05)")
    terms = generator.all()
    rows = rows_of(generator, study, terms)
    blocks = study.parameters.blocks(terms, most=SELECTOR_CARRIERS)
    dictionary = Dictionary(rows, even_weights(rows), blocks, term_costs(terms))
    usable, subset = tuple(np.flatnonzero(dictionary.usable).tolist()), ()
    if usable:
        designs = (
            dictionary.design(i, usable) * w[:, :, None] for i, w in enumerate(dictionary.weights)
        )
        design = np.concatenate([d.reshape(-1, len(usable) + 1) for d in designs])
        design *= np.sqrt(len(design))
        optimizer = deepcopy(selector)
        optimizer.fit(design[:, :-1], design[:, -1:])
        subset = tuple(np.array(usable)[np.ravel(optimizer.coef_) != 0].tolist())  # type: ignore[assignment]
    return Fit(generator, study, terms, dictionary, solve(dictionary, subset))
