"""Answer the `discover` lines of a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.load import load_runs
from pidsl.data.records import Runs
from pidsl.discover import remarks, runs, thresholded, uncertainty
from pidsl.discover.coefficients import Parameters
from pidsl.discover.compact import compacted
from pidsl.discover.fit import Fit, Study, distinct_components, fit_library
from pidsl.discover.identities import NEAR, find_identities, imbalances
from pidsl.discover.law import assemble
from pidsl.discover.layout import Layout, lay_out
from pidsl.discover.wider import better_library, lacking, with_denominator
from pidsl.model.errors import located
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover
from pidsl.model.wording import percent
from pidsl.results.discovery import DiscoveryRecord, Law, Trace
from pidsl.symbolic.library.terms import Generator, eliminated_fields, usable_givens
from pidsl.symbolic.scaling import scalings

EXPLAINED = 0.8  # of the part of the target that is not noise
PLOTTED_WINDOWS = 2_000
PLOTTED_SAMPLES = 5_000


def discover(
    model: Model, tasks: Sequence[Discover], data: Any = None, selector: Any = None
) -> list[DiscoveryRecord]:
    with located(tasks[0].span):
        loaded = load_runs(model, _measured(model, tasks), data)
    records: dict[int, DiscoveryRecord] = {}
    layouts: dict[Any, tuple[list[Layout], Counter[str]]] = {}
    fitted: dict[str, float] = {}
    # By their targets, so that which law gets which unknown does not depend on the lines' order.
    for i, task in sorted(enumerate(tasks), key=lambda pair: str(pair[1].target)):
        with located(task.span):
            key = _orders(model, task), task.method == "stls"
            if key not in layouts:
                tally: Counter[str] = Counter()
                layouts[key] = (
                    [lay_out(model, r, *key, len(loaded.runs), tally) for r in loaded.runs],
                    tally,
                )
            records[i] = _answer(model, task, loaded, *layouts[key], fitted, selector)
        fitted |= {
            c.name: c.estimate.value * c.unit.factor
            for c in (records[i].law.constants if records[i].law else ())
        }  # type: ignore[union-attr]
    laws = {i: r.law for i, r in records.items() if r.law and not model.space}
    others = lambda i: tuple(
        law for j, law in laws.items() if str(law.target) != str(tasks[i].target)
    )
    return [replace(records[i], coupled=others(i)) for i in range(len(tasks))]


def _measured(model: Model, tasks: Sequence[Discover]) -> list[str]:
    """A field that a given equation eliminates need not be in the data."""
    written = [e for task in tasks for e in (task.target, *task.terms)]
    needed = {
        model.owners[a.name].name for e in written for part in e.components for a in part.atoms()
    }
    spare = set.intersection(
        *(set(eliminated_fields(model, usable_givens(model, t))) for t in tasks)
    )
    quantities = model.having(Role.FIELD, Role.PARAM)
    return [name for q in quantities if q.name not in spare - needed for name in q.components]


def _orders(model: Model, task: Discover) -> tuple[int, ...]:
    """The highest derivative along each axis."""
    atoms = [
        a for e in (task.target, *task.terms) for p in e.components for a in p.atoms() if a.orders
    ]
    written = np.max([atom.orders for atom in atoms], axis=0).tolist()
    return tuple(max(n, task.order * (a < len(model.space))) for a, n in enumerate(written))


def _answer(
    model: Model,
    task: Discover,
    loaded: Runs,
    layouts: list[Layout],
    tally: Counter[str],
    fitted: dict[str, float],
    selector: Any,
) -> DiscoveryRecord:
    study, plain = Study(layouts, Parameters(model, layouts)), Generator(model, task)
    identities = find_identities(plain, study)
    residuals = tuple(r for i in identities if i.exact and not i.algebraic for r in i.residuals)
    study = replace(study, identities=residuals)
    generator = Generator(model, task, residuals) if residuals else plain
    denominator, doubts, notes = None, [], []
    if task.method == "stls":
        fit, notes = thresholded.fit_thresholded(generator, study)
    elif selector is not None:
        fit = thresholded.fit_selected(generator, study, selector)
    else:
        fit, denominator = with_denominator(fit_library(generator, study))
        doubts, notes = _second_opinion(fit)
    final = compacted(fit) if fit.selection else fit
    r2, parity = uncertainty.cross_validated(final.dictionary, final.best)
    law = None
    if (imbalance := _imbalance(task, fit)) < NEAR:
        law, r2, doubts = Law(model, task.target, (), (), imbalance), 1 - imbalance**2, []
    elif not doubts and not (doubts := _weaknesses(fit, r2)):
        law = assemble(final, final.best, task.target, denominator, fitted)
        notes += [*remarks.constant_notes(law, final), *remarks.quality_notes(fit)]
        notes += [*remarks.rival_notes(fit), *remarks.unseen_notes(fit)]
        notes += [*runs.disagreement_notes(fit), *runs.carrier_notes(fit)]
    notes = [
        *doubts,
        *remarks.identity_notes(plain, identities),
        *notes,
        *runs.steady_notes(study.parameters),
    ]
    sizes = fit.selection.by_size() if fit.selection else []
    over_runs = law is not None and bool(law.terms) and bool(model.having(Role.PARAM))
    return DiscoveryRecord(
        model=model,
        target=task.target,
        method=task.method,
        law=law,
        r2=r2,
        notes=(*notes, *loaded.notes, *remarks.data_notes(fit, tally)),
        runs=len(layouts),
        noise=_noise(layouts),
        sizes=tuple(assemble(fit, s, task.target, denominator, fitted) for s in sizes),
        scalings=tuple(scalings(model, law.sides(rounded=True))) if law and over_runs else (),
        critical=tuple(runs.critical_values(law, final)) if law and over_runs else (),
        parity=parity[:: 1 + len(parity) // PLOTTED_WINDOWS],
        trace=None if model.space else _trace(layouts),
    )


def _second_opinion(fit: Fit) -> tuple[list[str], list[str]]:
    """The reasons to withhold the law, and the remarks, that a wider library gives."""
    if (wider := better_library(fit)) is None:
        return [], []
    details, only_powers = lacking(fit, wider)
    if not details:
        return [], []
    before, after = (percent(np.sqrt(f.levels[0])) for f in (fit, wider))
    note = f"A wider library fits far better, leaving {after} of the target instead of {before}. {' '.join(details[: remarks.NAMED])}"
    return ([], [note]) if only_powers and fit.unexplained < 0.1 else ([note], [])


def _imbalance(task: Discover, fit: Fit) -> float:
    """Where no term explains a target, its own parts may cancel, as those of div(V) can."""
    parts = [task.target.components[i] for i in distinct_components(task.target)]
    if fit.levels[0] < 0.25 or min(len(part.terms) for part in parts) < 2:
        return 1.0
    return imbalances(fit.generator.model, fit.study.layouts, [parts])[0]


def _weaknesses(fit: Fit, r2: float) -> list[str]:
    dictionary, best, target = fit.dictionary, fit.best, fit.generator.task.target
    noise = float(dictionary.target_noise @ dictionary.target_noise)
    signal = uncertainty.excess(
        dictionary.independent, float(dictionary.target @ dictionary.target), noise
    )
    if signal < 0.1:
        return [f"{target} cannot be told from the noise in this data."]
    if not fit.terms:
        return [f"No term has the unit and the direction of {target}; `pidsl library` shows why."]
    left = uncertainty.excess(dictionary.independent, best.residual, best.noise) / signal
    if not best.subset or left > 1 - EXPLAINED or r2 < EXPLAINED * signal / 2:
        return [
            f"No sum of the library's terms explains {target}: the best accounts for {max(r2, 0):.0%} of it. "
            "A field may be missing, or the law may need `functions` or `terms`."
        ]
    return []


def _noise(layouts: Sequence[Layout]) -> dict[str, float]:
    share = lambda survey: survey.noise / survey.deviation if survey.deviation else 0.0
    return {
        n: float(np.median([share(la.surveys[n]) for la in layouts])) for n in layouts[0].surveys
    }


def _trace(layouts: Sequence[Layout]) -> Trace:
    """The run that moves most."""
    run = max(layouts, key=lambda la: sum(s.deviation for s in la.surveys.values())).run
    fields = {n: np.asarray(f[:PLOTTED_SAMPLES], dtype=float) for n, f in run.fields.items()}
    return Trace(run.label, run.coordinates[0][:PLOTTED_SAMPLES], fields, dict(run.params))
