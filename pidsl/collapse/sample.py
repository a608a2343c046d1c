"""The rows of a `collapse`, in an order that does not depend on how they were given."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pidsl.data.deviations import load_measured_table
from pidsl.data.load import load_runs
from pidsl.model.errors import PidslError
from pidsl.model.inputs import computed, measured
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Collapse
from pidsl.model.wording import listed

FEWEST_ROWS = 4
SIGN_PATTERNS = 3
OFTEN = 0.1  # of the rows
LARGEST = 1e100  # of a target, and its inverse: beyond that, squares overflow
SEARCH_ROWS = 4_000  # exponents gain little from more; the curve is then fitted to all rows


@dataclass(frozen=True, eq=False)
class Sample:
    inputs: dict[str, np.ndarray]  # a const is one value, broadcast
    targets: dict[str, np.ndarray]  # (rows, 1), or (runs, points) for whole curves
    axis: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    repeats: tuple["Sample", np.ndarray] | None = None  # all rows, and the one that stands for each
    errors: dict[str, np.ndarray] = field(default_factory=dict)  # stated, for inputs and targets
    switches: tuple[str, ...] = ()  # inputs with no unit that are often 0, as an on or off is

    def __len__(self) -> int:
        return len(next(iter(self.targets.values())))

    @property
    def whole(self) -> "Sample":
        return self.repeats[0] if self.repeats else self

    def readings(self, target: str) -> tuple[np.ndarray, np.ndarray]:
        """Every value of the target, repeats included, and the row here that stands for each."""
        places = self.repeats[1] if self.repeats else np.arange(len(self))
        return self.whole.targets[target], places

    def take(self, rows: np.ndarray) -> "Sample":
        pick = lambda columns: {name: _take(values, rows) for name, values in columns.items()}
        parts = pick(self.inputs), pick(self.targets)
        return Sample(*parts, self.axis, self.notes, None, pick(self.errors), self.switches)

    def with_constants(self, values: dict[str, float]) -> "Sample":
        inputs = self.inputs | {name: np.broadcast_to(v, len(self)) for name, v in values.items()}
        repeats = self.repeats and (self.repeats[0].with_constants(values), self.repeats[1])
        return replace(self, inputs=inputs, repeats=repeats)

    def moved(self, name: str) -> "Sample":
        """With an input higher by its error."""
        return replace(self, inputs=self.inputs | {name: self.inputs[name] + self.errors[name]})

    def relative_errors(self, target: str) -> np.ndarray | None:
        if target not in self.errors:
            return None
        return self.errors[target] / np.maximum(np.abs(self.targets[target][:, 0]), 1e-300)

    def logs(self) -> np.ndarray:
        """A switch has none. It is stretched likewise, but passes straight through 0."""
        columns = [
            np.arcsinh(values / values.std()) if name in self.switches else np.log(np.abs(values))
            for name, values in self.inputs.items()
        ]
        return np.nan_to_num(columns, posinf=0).reshape(len(columns), len(self)).T


def _take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return values[rows] if values.strides[0] else np.broadcast_to(values[0], len(rows))


def spaced(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` positions, evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def load_sample(model: Model, posed: Model, task: Collapse, data: Any) -> Sample:
    """In the `posed` model, the task's lets are params and its unknowns are consts."""
    targets = [output.name for output in task.outputs]
    columns = measured(model, task.inputs)
    fields = [name for name in targets if model.owners[name].role == Role.FIELD]
    varying = any(model.owners[name].role != Role.PARAM for name in columns)
    if fields == targets and len(model.axes) == 1 and not varying:
        sample = _curves(model, targets, columns, data)
    else:
        table = load_measured_table(model, [*columns, *targets], data)
        inputs, errors = {name: table.columns[name] for name in columns}, dict(table.deviations)
        outputs = {name: table.columns[name][:, None] for name in targets}
        sample = Sample(inputs, outputs, None, table.notes, errors=errors)
    sample = _with_lets(model, task, sample) if task.lets else sample
    if len(sample) < FEWEST_ROWS:
        what = "rows" if sample.axis is None else "runs"
        raise PidslError(f"collapse needs at least {FEWEST_ROWS} {what}, and has {len(sample)}")
    for name, values in sample.targets.items():
        if (size := np.abs(values).max()) and not 1 / LARGEST < size < LARGEST:
            raise PidslError(f"{name} reaches {size:.3g} in SI units, outside 1e-100 to 1e100")
    constants = {n: np.broadcast_to(v, len(sample)) for n, v in posed.constants.items()}
    inputs = {name: (constants | sample.inputs)[name] for name in task.inputs}
    cleaned = {name: _without_round_off(values) for name, values in sample.targets.items()}
    pure = [name for name in inputs if posed.owners[name].dimension.dimensionless]
    switches = tuple(name for name in pure if OFTEN < np.mean(inputs[name] == 0) < 1)
    sample = replace(sample, inputs=inputs, targets=cleaned, switches=switches)
    return _merge_repeats(sample.take(_canonical_order(sample)))


def _with_lets(model: Model, task: Collapse, sample: Sample) -> Sample:
    """The error of a let is what the errors of its quantities add up to."""
    lets = computed(model, task.lets, sample.inputs)
    errors = dict(sample.errors)
    for name in sorted(sample.errors.keys() & sample.inputs.keys()):
        for let, values in computed(model, task.lets, sample.moved(name).inputs).items():
            errors[let] = np.hypot(errors.get(let, 0), np.nan_to_num(values - lets[let]))
    defined = np.flatnonzero(np.isfinite(list(lets.values())).all(axis=0))
    notes = sample.notes
    if lost := len(sample) - len(defined):
        undefined = listed([name for name, values in lets.items() if np.isnan(values).any()])
        notes += (f"Dropped {lost} of {len(sample)} rows, in which {undefined} has no value.",)
    return replace(sample, inputs=sample.inputs | lets, errors=errors, notes=notes).take(defined)


def _without_round_off(values: np.ndarray) -> np.ndarray:
    """A computed zero may be 1e-17 of either sign, which in logarithms would be a vast range."""
    least = values.min()
    if not -1e-13 * values.max() < least < 0:
        return values
    return np.where(values <= -10 * least, 0.0, values)


def _curves(model: Model, targets: list[str], params: list[str], data: Any) -> Sample:
    """Each run is one row. Its curve is interpolated to the points that all runs cover."""
    loaded = load_runs(model, [*targets, *params], data)
    grids = [run.coordinates[0] for run in loaded.runs]
    start, end = max(grid[0] for grid in grids), min(grid[-1] for grid in grids)
    axis = grids[0][(grids[0] >= start) & (grids[0] <= end)]
    if len(axis) < 2:
        raise PidslError(f"the runs share no stretch of {model.axes[0]}")
    axis = axis[spaced(len(axis), 500)]
    curves = {
        name: np.array([_resample(axis, g, r.fields[name]) for g, r in zip(grids, loaded.runs)])
        for name in targets
    }
    inputs = {name: np.array([run.params[name] for run in loaded.runs]) for name in params}
    notes = loaded.notes
    if any(grid[0] < start or grid[-1] > end for grid in grids):
        shared = f"{model.axes[0]} from {start:.4g} to {end:.4g}"
        notes += (f"The curves are compared only where all runs have data: {shared}.",)
    return Sample(inputs, curves, axis, notes)


def _resample(axis: np.ndarray, grid: np.ndarray, values: Any) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    known = np.isfinite(values)
    if not known.any():
        raise PidslError("a run has no value of the target")
    return np.interp(axis, grid[known], values[known])


def _canonical_order(sample: Sample) -> np.ndarray:
    """Sort by a blend of the inputs' logarithms, which a change of units only shifts."""
    key = np.zeros(len(sample))
    for i, values in enumerate(sample.inputs.values()):
        logs = np.log(np.abs(values), out=np.zeros(len(values)), where=values != 0)
        key += np.sin(1.0 + i * i) * logs + 1e3 * np.sqrt(2 + i) * (np.sign(values) - 1)
    return np.lexsort((*(y.mean(axis=1) for y in sample.targets.values()), key))


def _merge_repeats(sample: Sample) -> Sample:
    """One row for each setting of the inputs: a row left out must not be given away by its twin."""
    fresh = np.arange(len(sample)) == 0
    for values in sample.inputs.values():
        fresh[1:] |= values[1:] != values[:-1]
    starts, places = np.flatnonzero(fresh), np.cumsum(fresh) - 1
    if not FEWEST_ROWS <= len(starts) < len(sample):
        return sample
    counts = np.bincount(places)
    middle = starts + (counts - 1) // 2, starts + counts // 2

    def medians(column: np.ndarray) -> np.ndarray:
        ranked = column[np.lexsort((column, places))]
        return (ranked[middle[0]] + ranked[middle[1]]) / 2

    targets = {name: np.apply_along_axis(medians, 0, y) for name, y in sample.targets.items()}
    errors = {name: medians(error) for name, error in sample.errors.items()}
    errors |= {name: errors[name] / np.sqrt(counts) for name in errors.keys() & targets.keys()}
    return replace(sample.take(starts), targets=targets, errors=errors, repeats=(sample, places))


def searchable(sample: Sample) -> list[np.ndarray]:
    """Sets of rows in which to seek exponents: no input is zero, and each keeps one sign.

    A law may be flat for one sign and not for the other, so each common pattern is offered.
    """
    pattern, usable = np.zeros(len(sample)), np.ones(len(sample), dtype=bool)
    for values in (v for name, v in sample.inputs.items() if name not in sample.switches):
        usable &= values != 0
        pattern = 2 * pattern + (values < 0)
    patterns, counts = np.unique(pattern[usable], return_counts=True)
    if not len(counts) or counts.max() < FEWEST_ROWS:
        odd = [name for name, values in sample.inputs.items() if (values <= 0).any()]
        cause = f"too few rows have {', '.join(odd)} nonzero and of one sign"
        raise PidslError(cause, hint="powers are sought in logarithms; list the inputs with `from`")
    common = np.argsort(-counts, kind="stable")[:SIGN_PATTERNS]
    common = common[counts[common] >= max(FEWEST_ROWS, counts.max() / 4)]
    sets = [np.flatnonzero(usable & (pattern == patterns[i])) for i in common]
    sets = [*_above_the_floor(sample, sets[0]), *sets]
    return [rows[spaced(len(rows), SEARCH_ROWS)] for rows in sets]


def _above_the_floor(sample: Sample, rows: np.ndarray) -> list[np.ndarray]:
    """Zeros or small negative readings show a floor: the rows well above it, if many are."""
    readings = next(iter(sample.targets.values()))[rows]
    if len(sample.targets) > 1 or readings.shape[1] > 1 or readings.min() > 0:
        return []
    clear = rows[readings[:, 0] > -3 * readings.min()]
    return [clear] if len(clear) > max(len(rows) / 3, 20) else []
