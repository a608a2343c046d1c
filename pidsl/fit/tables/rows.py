"""Equations over the rows of a table, as a least-squares problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.fit.objective import LeastSquares, Observed, Slots
from pidsl.fit.statement import functions_in
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.numerics.linear import least_squares, triangle


def error_atom(name: str) -> Atom:
    return Atom(name=f"±{name}")


@dataclass(frozen=True, eq=False)
class RowLine:
    """One equation and its rows. Every atom of its misfit is a column or an unknown."""

    name: str
    misfit: Polynomial  # the response less its fitted value
    columns: Mapping[Atom, Any]  # a value for each row, or one for all
    measured: np.ndarray  # the response
    runs: np.ndarray
    deviations: np.ndarray
    inputs: tuple[Atom, ...] = ()
    stated: bool = False
    spread: Polynomial | None = None  # what the errors of the inputs add to the misfit's variance

    @property
    def exact_inputs(self) -> list[Atom]:
        """The misfit goes with the error of any other input, even where the equation is right."""
        return [atom for atom in self.inputs if error_atom(atom.name) not in self.columns]

    def taking(self, rows: Any) -> "RowLine":
        take = lambda values: values[rows] if np.ndim(values) else values
        columns = {atom: take(values) for atom, values in self.columns.items()}
        parts = {key: take(getattr(self, key)) for key in ("measured", "runs", "deviations")}
        return replace(self, columns=columns, **parts)

    def __len__(self) -> int:
        return len(self.measured)


@dataclass(eq=False)
class RowFit(LeastSquares):
    lines: tuple[RowLine, ...]
    slots: Slots
    functions: dict[Any, Any] = field(default_factory=dict)  # derivatives, shared by all copies

    def residuals(self, values: np.ndarray) -> np.ndarray:
        parts = [self._standardised(line, values, ())[0] for line in self.lines]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def slopes(self, values: np.ndarray) -> np.ndarray:
        return self.linearised(values, tuple(self.slots.places))[1]

    def linearised(self, values: np.ndarray, names: tuple[str, ...]) -> tuple[Any, np.ndarray]:
        """The residuals, and their slopes for the slots of these unknowns, in this order."""
        firsts = np.cumsum([0, *(len(self.slots.places[name]) for name in names)])
        ends = np.cumsum([0, *map(len, self.lines)])
        residuals = np.empty((len(values), ends[-1]))
        slopes = np.zeros((len(values), firsts[-1], ends[-1]))
        for line, start, end in zip(self.lines, ends, ends[1:]):
            residuals[:, start:end], *parts = self._standardised(line, values, names)
            for part, first, last in zip(parts, firsts, firsts[1:]):
                if last - first == 1:
                    slopes[:, first, start:end] = part
                else:
                    slopes[:, first + line.runs, np.arange(start, end)] = part
        if not np.isfinite(slopes.sum()):  # as is the slope of x^n with n, at x = 0
            slopes[~np.isfinite(slopes)] = 0
        return residuals, slopes

    def _standardised(self, line: RowLine, values: np.ndarray, names: tuple[str, ...]) -> list[Any]:
        if line.spread is None:
            weights = 1 / line.deviations
            parts = [part * weights for part in self.derived(line, line.misfit, values, names)]
        else:
            misfit, *changes = self.derived(line, line.misfit, values, names)
            spread, *growths = self.derived(line, line.spread, values, names)
            variance = line.deviations**2 + spread
            slopes = (a - misfit * b / (2 * variance) for a, b in zip(changes, growths))
            parts = [part / np.sqrt(variance) for part in (misfit, *slopes)]
        return [np.broadcast_to(parts[0], (len(values), len(line))), *parts[1:]]

    def derived(
        self, line: RowLine, part: Polynomial, values: np.ndarray, names: tuple[str, ...] = ()
    ) -> list[Any]:
        """A polynomial's values on a line's rows, then its slopes for some unknowns."""
        if (key := (id(part), names)) not in self.functions:
            parts = [part, *(part.partial(Atom(name=name)) for name in names)]
            self.functions[key] = part, parts
        known = self.known(line, values)
        return [evaluate(part, known.__getitem__) for part in self.functions[key][1]]

    def known(self, line: RowLine, values: np.ndarray) -> dict[Atom, Any]:
        """The value of each atom on a line's rows, for one set of values or for several."""
        at = self.slots.at
        unknowns = {Atom(name=n): values[..., at(n, line.runs)] for n in self.slots.places}
        return {**line.columns, **unknowns}

    def evaluated(self, line: RowLine, part: Polynomial, values: np.ndarray) -> np.ndarray:
        """For one set of values."""
        return np.broadcast_to(self.derived(line, part, values[None])[0], (1, len(line)))[0]

    def compared(self, values: np.ndarray) -> list[Observed]:
        found = []
        for line in self.lines:
            misfit, deviations = self.evaluated(line, line.misfit, values), line.deviations
            carried: Any = 0.0
            if line.spread is not None:
                carried = self.evaluated(line, line.spread, values)
                deviations = np.sqrt(deviations**2 + carried)
            inputs = {atom.name: line.columns[atom] for atom in line.exact_inputs}
            parts = line.measured, misfit, deviations, line.runs, inputs, line.stated, carried
            found.append(Observed(line.name, *parts))
        return found

    def weighted(self, deviations: list[np.ndarray]) -> "RowFit":
        pairs = zip(self.lines, deviations)
        return self.on([old if old.stated else replace(old, deviations=new) for old, new in pairs])

    def on(self, lines: Sequence[RowLine]) -> "RowFit":
        return replace(self, lines=tuple(lines))

    @cached_property
    def linear(self) -> tuple[str, ...]:
        """Unknowns that enter linearly all together."""
        found: list[Atom] = []
        for atom in (Atom(name=name) for name in self.slots.places):
            held = {a for line in self.lines for a in line.misfit.partial(atom).atoms()}
            inside = (f.inner for line in self.lines for f in functions_in(line.misfit, "sign"))
            if not held & {atom, *found} and not any(atom in part.atoms() for part in inside):
                found.append(atom)
        return tuple(atom.name for atom in found)


class Projected(LeastSquares):
    """Variable projection: a fit in which each trial solves for the linear unknowns."""

    def __init__(self, fit: RowFit) -> None:
        self.fit, slots = fit, fit.slots
        self.linear = fit.linear
        self.others = tuple(name for name in slots.places if name not in self.linear)
        is_linear = np.isin(slots.names, self.linear)
        self.solved, self.sought = np.flatnonzero(is_linear), np.flatnonzero(~is_linear)
        self.slots = slots.taking(self.sought)

    def completed(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values of all the slots, and the residuals."""
        slots = self.fit.slots
        whole = np.zeros((len(values), len(slots)))
        whole[:, self.sought] = values
        rest, columns = self.fit.linearised(whole, self.linear)
        if not self.linear:
            return whole, rest
        free, residuals = least_squares(-columns.transpose(0, 2, 1), rest)
        whole[:, self.solved] = held = np.clip(
            free, slots.low[self.solved], slots.high[self.solved]
        )
        if (held != free).any():
            residuals = rest + (held[:, None] @ columns)[:, 0]
        return whole, residuals

    def least(self, values: np.ndarray) -> np.ndarray:
        """The values of all the slots. Linear ones that repeat one another share their part."""
        whole, slots = self.completed(values)[0], self.fit.slots
        if len(self.solved) < 2 or np.isfinite(np.array(slots.bounds)[:, self.solved]).any():
            return whole
        for own, columns in zip(whole, self.fit.linearised(whole, self.linear)[1]):
            lengths = np.abs(columns).max(axis=1) + 1e-300
            _, sizes, axes = np.linalg.svd(triangle((columns / lengths[:, None]).T), False)
            if len(seen := axes[sizes > 1e-12 * sizes[0]]) < len(lengths):
                own[self.solved] = seen.T @ seen @ (own[self.solved] * lengths) / lengths
        return whole

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return self.completed(values)[1]

    def slopes(self, values: np.ndarray) -> np.ndarray:
        """Kaufman's: the slopes at the solved values, less what the linear unknowns can take up."""
        whole = self.completed(values)[0] if self.linear else values
        slopes = self.fit.linearised(whole, (*self.others, *self.linear))[1]
        own, columns = slopes[:, : len(self.sought)], slopes[:, len(self.sought) :]
        if not self.linear:
            return own
        columns = np.nan_to_num(columns / np.abs(columns).max(axis=2, keepdims=True))
        basis = np.linalg.qr(columns.transpose(0, 2, 1))[0]
        return np.asarray(own - own @ basis @ basis.transpose(0, 2, 1))
