"""Project terms on the windows: a row for each window and component, a column for each term."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate_monomial
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.progress import tracked
from pidsl.model.quantity import Quantity, Role
from pidsl.model.series import ModeSum, mode_name, modes
from pidsl.numerics.system import System
from pidsl.weak.by_parts import LEVEL, Orders, integrator, is_homogeneous, varies
from pidsl.weak.discretisation import Discretisation, integrals_of
from pidsl.weak.recipe import Constants, Summand
from pidsl.weak.rows import LEAST_WINDOWS, Rows

Column = Sequence[Polynomial]  # the components of a term
Integrand = tuple[tuple[int | None, Polynomial], ...]  # a sum of derivatives along an axis, or none


class Projection:
    """Every call gives the same rows, and no component is integrated twice."""

    def __init__(
        self,
        model: Model,
        layouts: Sequence[Discretisation],
        identities: Sequence[Polynomial] = (),
    ) -> None:
        self.model, self.layouts = model, layouts
        self._identities = tuple(filter(is_homogeneous, identities))
        self._integrals = [integrals_of(layout) for layout in layouts]
        self._done: dict[tuple[tuple[Polynomial, ...], Integrand], list[np.ndarray]] = {}

    def under(self, model: Model, identities: Sequence[Polynomial] = ()) -> "Projection":
        """The same rows, for a model over the same axes or with other identities."""
        other = copy(self)
        other.model, other._identities = model, tuple(filter(is_homogeneous, identities))
        return other

    @property
    def rows(self) -> list[Rows]:
        """Of each run. They are known after the first call."""
        return [integrals.rows for integrals in self._integrals]

    def __call__(
        self,
        columns: Sequence[Column],
        curled: Sequence[int] = (),
        values: Constants | None = None,
    ) -> list[System]:
        """A system for each run. An unknown counts as 1, unless `values` holds it, in SI.

        If the columns are vectors, `curled` may name the direction of each component. The rows
        are then those of their curl, to which no gradient contributes.
        """
        integrands = [self._integrands(column, curled) for column in columns]
        keys = [(self._identities, part) for parts in zip(*integrands) for part in parts]
        done = self._done if values is None else {}
        if new := [key for key in dict.fromkeys(keys) if key not in done]:
            found = self._integrate([part for _, part in new], values or {})
            done |= {key: [run[:, i] for run in found] for i, key in enumerate(new)}
        systems = []
        for run, rows in enumerate(self.rows):
            stacked = np.array([done[key][run] for key in keys])
            stacked = stacked.reshape(-1, len(columns), 2, len(rows)).transpose(2, 0, 3, 1)
            systems.append(rows.system(np.ascontiguousarray(stacked)))
        return systems

    def modes(self, function: Quantity) -> list[int]:
        """Those of an unknown function that the windows can tell apart, the smoothest first."""
        most = [self._places(argument) for argument in function.arguments]
        return [k for k, mode in enumerate(modes(len(most))) if np.less(mode, most).all()]

    def _places(self, name: str) -> float:
        """How many windows stand side by side along an axis."""
        if name not in self.model.axes:
            return np.inf
        axis = self.model.axes.index(name)
        centres = np.unique(np.concatenate([rows.centres[:, axis] for rows in self.rows]))
        stride = min(layout.widths[axis] for layout in self.layouts) / 2
        return min(len(centres), 2 + round(np.ptp(centres) / stride))

    def ranges(self, function: str) -> tuple[tuple[float, float], ...]:
        """What the data spans of each argument of an unknown function."""
        return tuple(map(self._range, self.model.quantities[function].arguments))

    def _range(self, name: str) -> tuple[float, float]:
        if name in self.model.axes:
            ends = [layout.bounds[self.model.axes.index(name)] for layout in self.layouts]
        else:
            ends = [layout.surveys[name].range for layout in self.layouts]
        low, high = float(np.min(ends)), float(np.max(ends))
        if not high > low:
            raise PidslError(f"{name} never varies, so no function of it can be learnt")
        return low, high

    def _integrands(self, column: Column, curled: Sequence[int]) -> list[Integrand]:
        if not curled:
            return [((None, part),) for part in column]
        chart, parts = self.model.chart, dict(zip(curled, column))

        def turning(sign: int, k: int, m: int) -> tuple[int, Polynomial]:
            """With a length, so that all rows have the unit of the vector."""
            angles = sum(chart.frame[i] in chart.angles for i in (k, m))
            scale = Polynomial.number(sign * self._length ** (1 - angles)) * chart.scales[m]
            return chart.places.index(k), parts[m] * scale

        return [
            (turning(1, *test), turning(-1, *test[::-1])) if test[1:] else ((None, parts[test[0]]),)
            for test in chart.gradient_tests
            if set(test) <= parts.keys()
        ]

    @property
    def _length(self) -> float:
        """About the distance over which a window changes."""
        chart, widths = self.model.chart, self.layouts[0].widths
        lengths = [w for axis, w in zip(chart.axes, widths) if axis not in chart.angles]
        return float(min(lengths, default=0) / 3 or self.model.constants[chart.radius])

    def _integrate(self, integrands: Sequence[Integrand], values: Constants) -> list[np.ndarray]:
        pieces = [piece for i, each in enumerate(integrands) for piece in self._pieces(i, each)]
        functions = {
            mode_name(q.name, k): ModeSum(ranges, weights)
            for q in self.model.having(Role.FUNCTION)
            for ranges in [self.ranges(q.name)]
            for k, weights in enumerate(np.eye(len(modes(len(ranges)))))
        }
        found = [
            integrals(
                pieces, len(integrands), {**constants_of(self.model, la), **functions, **values}
            )
            for integrals, la in zip(tracked(self._integrals, "runs"), self.layouts)
        ]
        worst, layout = min(zip(self.rows, self.layouts), key=lambda pair: len(pair[0]))
        if sum(map(len, self.rows)) < LEAST_WINDOWS or not len(worst):
            cause = f"{worst.label} has room for {len(worst)} windows of {layout.window_size}"
            raise PidslError(f"{cause} with no gap, and at least {LEAST_WINDOWS} are needed")
        return found

    def _pieces(self, column: int, integrand: Integrand) -> Iterator[Summand]:
        for axis, polynomial in integrand:
            for moved, inner in self._by_parts(polynomial, axis):
                for m, c in inner.terms.items():
                    varying = tuple(f for f in m if varies(f[0]))
                    constant = tuple(f for f in m if not varies(f[0]))
                    yield Summand(column, moved, varying, constant, float(c))

    def _by_parts(self, part: Polynomial, axis: int | None) -> Iterator[tuple[Orders, Polynomial]]:
        by_parts = integrator(len(self.model.axes), self._identities)
        if self.layouts[0].pointwise:
            yield by_parts.unmoved, part if axis is None else part.diff(axis)
            return
        if axis is not None:  # what holds no field is differentiated exactly, since it may vanish
            is_known = lambda m: not any(atom.orders for atom in Polynomial({m: 1}).atoms())
            known = Polynomial({m: c for m, c in part.terms.items() if is_known(m)})
            yield by_parts.unmoved, known.diff(axis)
            part -= known
        for moved, inner in by_parts(part).items():
            yield tuple(n + (a == axis) for a, n in enumerate(moved)), inner


def constants_of(model: Model, layout: Discretisation) -> dict[str, float]:
    """An unknown is 1 until it is fitted."""
    unknowns = dict.fromkeys((q.name for q in model.having(Role.UNKNOWN)), 1.0)
    levels = {LEVEL + name: survey.mean for name, survey in layout.surveys.items()}
    return {**unknowns, **levels, **model.constants, **layout.run.params}


def natural_size(model: Model, layout: Discretisation, parts: Sequence[Polynomial]) -> float:
    """What a sum would be if each field changed by its whole size within a window."""
    constants, widths = constants_of(model, layout), layout.widths

    def size(atom: Atom) -> float:
        if not atom.orders:
            return abs(constants[atom.name]) if atom.axis < 0 else widths[atom.axis]
        survey = layout.surveys[atom.name]
        return (abs(survey.mean) + survey.deviation) / np.prod(np.power(widths, atom.orders))

    plain = (tuple(f for f in m if not f[0].function) for part in parts for m in part.terms)
    with np.errstate(all="ignore"):
        return float(np.nan_to_num([evaluate_monomial(m, size) for m in plain], posinf=0).max())
