"""Fit partial differential equations by their weak form, in which each window is a row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pidsl.data.load import load_runs
from pidsl.fit.appraisal import Appraisal
from pidsl.fit.correlation import Drift
from pidsl.fit.fields.functions import Expansion
from pidsl.fit.fields.potentials import without_potential
from pidsl.fit.fields.windows import WeakEquation
from pidsl.fit.library import candidates
from pidsl.fit.objective import Observed, Slots, polish
from pidsl.fit.starts import draw_starts
from pidsl.fit.statement import Balance, names_in, refuse_unmeasured
from pidsl.fit.tables.per_run import least_minima_of_runs
from pidsl.fit.tables.rows import RowFit
from pidsl.fit.verdict import best_mend, gains_of
from pidsl.fit.weighting import weighed
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.model.progress import tracked
from pidsl.model.quantity import Role
from pidsl.model.tasks import Fit
from pidsl.model.wording import counted
from pidsl.numerics.system import System
from pidsl.results.fit import DRAWN_POINTS, FitRecord, Mend, Portrait
from pidsl.results.maps import FieldMap
from pidsl.weak.discretisation import discretise, highest_order
from pidsl.weak.projection import Projection

DRAWS = 10  # for each unknown inside a function of the fields, every value of which is a projection
STEPS = 15
SYSTEMATIC_SAMPLES = 20  # what a misfit that is no noise is worth, however many windows show it
MENDING_ORDER = 4


def fit_fields(model: Model, task: Fit, balances: Sequence[Balance], data: Any) -> FitRecord:
    by_line = defaultdict(list)
    for balance in balances:
        by_line[balance.line].append(balance)
    lines = [without_potential(model, task.equations[i], own) for i, own in by_line.items()]
    refuse_unmeasured(model, balances := [balance for own, _ in lines for balance in own])
    parts = [balance.residual for balance in balances]
    loaded = load_runs(model, names_in(model, parts, Role.FIELD, Role.PARAM), data, scattered=True)
    orders = np.max([atom.orders for part in parts for atom in part.atoms() if atom.orders], axis=0)
    orders[: len(model.space)] += any(curled for _, curled in lines)
    tally: Counter[str] = Counter()
    projection = Projection(
        model, discretise(model, loaded.runs, tuple(map(int, orders)), False, tally)
    )
    expansion = Expansion.of(projection, lines)
    model, projection = expansion.widened, projection.under(expansion.widened)
    lines = [(list(map(expansion.expanded, own)), curled) for own, curled in lines]
    equations = [WeakEquation.of(model, *line) for line in lines]
    parts = [balance.residual for own, _ in lines for balance in own]
    slots = Slots.of(model, names_in(model, parts, Role.UNKNOWN), len(loaded.runs))
    fit, values = _solved(projection, equations, slots)
    solution = weighed(fit, values, varying=False)
    systems = [equation.systems(projection, [equation.lead]) for equation in equations]
    overlaps = [_Overlap.of(*pair) for pair in zip(solution.observed, systems)]
    appraisal = Appraisal([(solution, 1.0)], known_drifts=overlaps)
    mends = [
        _mend(task, projection, appraisal, i, equation) for i, equation in enumerate(equations)
    ]
    record = appraisal.record(model, task, [run.key for run in loaded.runs], mends)
    record = expansion.gathered(record, appraisal, projection)
    spikes = [f"Mended {counted(tally['spikes'], 'spike')}."] * bool(tally["spikes"])
    if tally["spiky_clouds"] or tally["tiles"]:
        spikes.append("Left out wild values, or regions where the points are too few.")
    return replace(
        record,
        agreements=tuple(replace(agreement, noise="") for agreement in record.agreements),
        remarks=(*loaded.notes, *spikes),
        portraits=tuple(map(_portrait, solution.observed)),
        maps=tuple(
            _map(projection, *each) for each in zip(solution.observed, systems) if model.space
        ),
    )


def _solved(
    projection: Projection, equations: list[WeakEquation], slots: Slots
) -> tuple[RowFit, np.ndarray]:
    """Gauss-Newton in the inner unknowns. At each value of those, the others are searched for."""
    inner = np.isin(slots.names, [name for equation in equations for name in equation.inner])
    about = lambda values, moving: RowFit(
        tuple(e.rows(projection, slots, values, moving) for e in equations), slots
    )

    def held(values: np.ndarray) -> tuple[float, np.ndarray]:
        """The logarithm of the misfits, so that equations in different units count alike."""
        outer = np.flatnonzero(~inner)
        fit, values = replace(about(values, False), slots=slots.taking(outer)), values.copy()
        values[outer] = least_minima_of_runs(fit)[0]
        misfits = [one.misfit.std() / one.measured.std() for one in fit.compared(values[outer])]
        return float(np.nan_to_num(np.log(misfits).sum(), nan=np.inf)), values

    starts = _draws(projection, equations, slots) if inner.any() else np.zeros((1, len(slots)))
    score, values = min(map(held, tracked(starts, "starts")), key=lambda pair: pair[0])
    if score == np.inf:
        hint = "look for a root, power or logarithm of a negative value, or a side that is zero"
        raise PidslError("the equations have no value on this data", hint=hint)
    for _ in range(STEPS if inner.any() else 0):
        step = polish(about(values, True), values, 5).values[0] - values
        trials = (held(values + share * step) for share in (1, 0.3, 0.1))
        before, (score, values) = score, next((t for t in trials if t[0] < score), (score, values))
        if before - score < 1e-4:
            break
    return about(values, True), values


def _draws(projection: Projection, equations: list[WeakEquation], slots: Slots) -> np.ndarray:
    model, [layout, *_] = projection.model, projection.layouts
    samples = {
        model.atom(key): np.linspace(*survey.range) for key, survey in layout.surveys.items()
    }
    samples |= {
        model.atom(axis): np.linspace(*ends) for axis, ends in zip(model.axes, layout.bounds)
    }
    samples |= {
        Atom(name=n): np.array([v]) for n, v in {**model.constants, **layout.run.params}.items()
    }
    functions = [function for equation in equations for function in equation.functions]
    count = DRAWS * len({name for equation in equations for name in equation.inner})
    return slots.spread(
        draw_starts(functions, slots.pooled, samples, count, np.random.default_rng(0))
    )


@dataclass(frozen=True, eq=False)
class _Overlap(Drift):
    """Windows that overlap share their noise, and all share what the noise does not explain."""

    systems: Sequence[System] = ()
    residuals: Any = None

    @classmethod
    def of(cls, one: Observed, systems: Sequence[System]) -> "_Overlap":
        excess = max(0.0, 1 - float(np.mean(one.carried) / (np.mean(one.misfit**2) + 1e-300)))
        residuals = one.misfit / (np.sqrt(np.mean(one.misfit**2)) or 1.0)
        return cls(neighbours=excess, chance=0.0, systems=systems, residuals=residuals)

    def middle(self, columns: np.ndarray) -> np.ndarray:
        if not columns.size:
            return np.zeros((0, 0))
        shapes = [system.values.shape[:2] for system in self.systems]
        blocks = np.split(
            columns * self.residuals[:, None], np.cumsum(np.prod(shapes, axis=1))[:-1]
        )
        parts = zip(self.systems, blocks, shapes)
        sums = np.vstack(
            [
                s.neighbours.pooled(block.reshape(*shape, columns.shape[1]))
                for s, block, shape in parts
            ]
        )
        common = self.neighbours**2 * len(columns) / SYSTEMATIC_SAMPLES
        return np.asarray(sums.T @ sums + common * columns.T @ columns)


def _mend(
    task: Fit, projection: Projection, appraisal: Appraisal, index: int, equation: WeakEquation
) -> Mend | None:
    model, solution, one = (
        projection.model,
        appraisal.solution,
        appraisal.solution.observed[index],
    )
    if appraisal.drifts[index].neighbours < 0.5 or one.misfit.std() < 0.01 * one.measured.std():
        return None
    line, layout = task.equations[equation.line], projection.layouts[0]
    order = min(MENDING_ORDER, highest_order(model, [layout.run])[0])
    usable = lambda atom: not atom.orders or atom.name in layout.surveys
    side = max(
        (line.left, line.right),
        key=lambda side: sum(
            len(set(a.terms) & set(b.terms)) for a, b in zip(side.components, equation.lead)
        ),
    )
    terms = (
        candidates(model, side, order, usable) if len(side.components) == len(equation.lead) else []
    )
    if not terms:
        return None
    wanted = [*(term.components for term in terms), *equation.columns[1:]]
    values = {
        key: solution.values[solution.objective.slots.places[key][0]] for key in equation.inner
    }
    systems = equation.systems(projection, wanted, values or None)
    columns = np.vstack([s.values.reshape(-1, len(wanted)) for s in systems]).T / one.deviations
    gains = gains_of(one.misfit / one.deviations, columns[len(terms) :], columns[: len(terms)])
    return best_mend(
        gains, equation.line, [term.form for term in terms], sum(s.independent for s in systems)
    )


def _map(projection: Projection, one: Observed, systems: Sequence[System]) -> FieldMap:
    """Of the run with the largest miss."""
    run = int(one.runs[np.abs(one.misfit).argmax()])
    pairs = np.c_[one.measured, one.fitted][one.runs == run].reshape(
        len(systems[run].values), -1, 2
    )
    centres, components = projection.rows[run].centres, list(range(len(pairs)))
    return FieldMap.through_worst(projection.model.axes, centres, pairs, components)


def _portrait(one: Observed) -> Portrait:
    rows = slice(None, None, 1 + len(one.misfit) // DRAWN_POINTS)
    residuals, name = (one.misfit / one.deviations)[rows], f"{one.name}, over each window"
    return Portrait(
        name, None, None, one.fitted[rows], one.measured[rows], residuals, np.zeros((3, 0))
    )
