"""Answer the `discover` lines of a model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from pidsl.data.load import load_runs
from pidsl.discover import remarks, runs, thresholded, uncertainty, verdict
from pidsl.discover.coefficients import Parameters
from pidsl.discover.compact import compacted
from pidsl.discover.expected import with_expected_terms
from pidsl.discover.fit import Study
from pidsl.discover.identities import Identity, false_givens, find_identities
from pidsl.discover.law import assemble
from pidsl.discover.wider import Attempt, best_attempt
from pidsl.model.errors import located
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover
from pidsl.results.discovery import DiscoveryRecord, Law, Trace
from pidsl.symbolic.library.givens import eliminated_fields, usable_givens
from pidsl.symbolic.library.terms import Generator
from pidsl.symbolic.scaling import scalings
from pidsl.weak.grid.layout import Layout, lay_out

PLOTTED_WINDOWS = 2_000
PLOTTED_SAMPLES = 5_000


def discover(
    model: Model, tasks: Sequence[Discover], data: Any = None, selector: Any = None
) -> list[DiscoveryRecord]:
    with located(tasks[0].span):
        loaded = load_runs(model, _measured(model, tasks), data)

    @cache
    def study_for(orders: tuple[int, ...], pointwise: bool) -> Study:
        tally: Counter[str] = Counter()
        layouts = [
            lay_out(model, r, orders, pointwise, len(loaded.runs), tally) for r in loaded.runs
        ]
        notes = (*loaded.notes, *remarks.cleaning_notes(tally))
        return Study(layouts, Parameters(model, layouts), notes=notes)

    records: dict[int, DiscoveryRecord] = {}
    fitted: dict[str, float] = {}
    # By their targets, so that which law gets which unknown does not depend on the lines' order.
    for i, task in sorted(enumerate(tasks), key=lambda pair: str(pair[1].target)):
        # A carrier or a term may be undefined in some run. It is then left out, without a warning.
        with located(task.span), np.errstate(all="ignore"):
            study = study_for(_orders(model, task), task.method == "stls")
            false = false_givens(model, task, study.layouts)
            trusted = replace(model, givens=tuple(g for g in model.givens if g not in false))
            study = replace(study, notes=(*remarks.given_notes(false), *study.notes))
            records[i] = _answer(Generator(trusted, task), study, fitted, selector)
        if law := records[i].law:
            fitted |= {name: law.values[name] for name in law.unknowns}
    return [_coupled(records[i], list(records.values())) for i in range(len(tasks))]


def _written(task: Discover) -> Iterator[Atom]:
    parts = (part for given in (task.target, *task.terms) for part in given.components)
    return (atom for part in parts for atom in part.atoms())


def _measured(model: Model, tasks: Sequence[Discover]) -> list[str]:
    """A field that a given equation eliminates need not be in the data."""
    spare = [set(eliminated_fields(model, usable_givens(model, task))) for task in tasks]
    written = {model.owners[atom.name].name for task in tasks for atom in _written(task)}
    unused = set.intersection(*spare) - written
    quantities = model.having(Role.FIELD, Role.PARAM)
    return [name for q in quantities if q.name not in unused for name in q.components]


def _orders(model: Model, task: Discover) -> tuple[int, ...]:
    """The highest derivative along each axis."""
    written = np.max([atom.orders for atom in _written(task) if atom.orders], axis=0).tolist()
    return tuple(max(n, task.order * (a < len(model.space))) for a, n in enumerate(written))


def _answer(
    plain: Generator, study: Study, fitted: Mapping[str, float], selector: Any
) -> DiscoveryRecord:
    model, task = plain.model, plain.task
    identities = find_identities(plain, study)
    attempt = _attempt(plain, study, identities, selector)
    fit, final = attempt.fit, compacted(attempt.fit)
    r2, parity = uncertainty.cross_validated(final.dictionary, final.best)
    written = lambda f, solution: assemble(f, solution, task.target, attempt.denominator, fitted)
    law: Law | None = None
    if (imbalance := verdict.vanishing(fit, task.target)) is not None:
        law, r2, notes = Law(model, task.target, (), (), imbalance), 1 - imbalance**2, []
    elif objection := verdict.objection(fit, r2, attempt.objection):
        notes = [objection]
    else:
        law = written(final, final.best)
        notes = [*attempt.notes, *remarks.law_notes(law, fit, identities), *runs.run_notes(fit)]
    notes += remarks.identity_notes(plain, identities)
    notes += [*runs.steady_notes(study.parameters), *study.notes, *remarks.gap_notes(fit)]
    scalable = law if law and law.terms and model.having(Role.PARAM) else None
    return DiscoveryRecord(
        model=model,
        target=task.target,
        method=task.method,
        law=law,
        r2=r2,
        notes=tuple(notes),
        runs=len(study.layouts),
        noise=_noise(study.layouts),
        sizes=tuple(written(fit, s) for s in (fit.selection.by_size() if fit.selection else ())),
        scalings=tuple(scalings(model, scalable.sides(rounded=True))) if scalable else (),
        critical=tuple(runs.critical_values(scalable, final)) if scalable else (),
        parity=parity[:: 1 + len(parity) // PLOTTED_WINDOWS],
        trace=None if model.space else _trace(study.layouts),
    )


def _attempt(plain: Generator, study: Study, identities: list[Identity], selector: Any) -> Attempt:
    """An exact identity among derivatives counts as given. Selection copes with the others."""
    known = tuple(r for i in identities if i.exact and not i.algebraic for r in i.residuals)
    generator = Generator(plain.model, plain.task, known) if known else plain
    study = replace(study, identities=known)
    if plain.task.method == "stls":
        fit, notes = thresholded.fit_thresholded(generator, study)
        return Attempt(fit, notes=tuple(notes))
    if selector is not None:
        return Attempt(thresholded.fit_selected(generator, study, selector))
    attempt = best_attempt(generator, study)
    return replace(attempt, fit=with_expected_terms(attempt.fit))


def _coupled(record: DiscoveryRecord, records: Sequence[DiscoveryRecord]) -> DiscoveryRecord:
    """With the laws for the model's other targets, which a simulation needs."""
    others = {str(r.target): r.law for r in records if r.law}
    others.pop(str(record.target), None)
    return replace(record, coupled=tuple(others.values()))


def _noise(layouts: Sequence[Layout]) -> dict[str, float]:
    shares = lambda name: [layout.surveys[name].noise_share for layout in layouts]
    return {name: float(np.median(shares(name))) for name in layouts[0].surveys}


def _trace(layouts: Sequence[Layout]) -> Trace:
    """The run that moves most."""
    run = max(layouts, key=lambda la: sum(s.deviation for s in la.surveys.values())).run
    fields = {n: np.array(f[:PLOTTED_SAMPLES], dtype=float) for n, f in run.fields.items()}
    return Trace(run.label, run.coordinates[0][:PLOTTED_SAMPLES], fields, dict(run.params))
