"""Draw starting values from the sizes that an equation's own form implies.

The terms of a sum are about equally large, and the argument of a function is about 1. Given the
sizes of the measured quantities, those rules are linear in the logarithms of the unknowns. That is
dimensional analysis with a dimension for each column, so it serves where all is declared [1] too.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pidsl.fit.objective import Slots
from pidsl.model.polynomial import POWER, Atom, Monomial, Polynomial

PERIODIC = ("sin", "cos", "tan")
SAME_SIZE = (POWER, "abs", "min", "max")  # as their argument
SPREAD = np.log(10)  # the standard deviation of a logarithm by which each rule is broken
NEGATIVE = 0.2  # the share of negative draws, if the data is positive
MOST_BINS, OVERSAMPLING = 2**17, 8  # of a spectrum

Spectra = Mapping[Atom, tuple[np.ndarray, np.ndarray]]  # for an input: its values, and a response's


class LogSize(NamedTuple):
    """A logarithm: powers @ log(unknowns) + offsets, with an offset for each draw."""

    powers: np.ndarray
    offsets: np.ndarray


def draw_starts(
    equations: Sequence[Polynomial],
    slots: Slots,
    samples: Mapping[Atom, np.ndarray],
    count: int,
    rng: np.random.Generator,
    spectra: Spectra | None = None,
    also: Sequence[Atom] = (),
) -> np.ndarray:
    """Values for shared slots, as (count, slots). Each equation is a sum that should be zero.

    `samples` holds values of what is known. Any other atom's size is solved for with the unknowns',
    and those of the atoms in `also` are given as further columns.
    """
    others = {atom for equation in equations for atom in equation.atoms()} - set(samples)
    sought = list(
        dict.fromkeys([*(Atom(name=name) for name in slots.names), *also, *sorted(others)])
    )
    rules = _Rules(sought, samples, count, rng, spectra or {})
    for equation in equations:
        rules.of_sum(equation)
    sizes = np.exp(np.clip(rules.solved()[:, : len(slots) + len(also)], -600, 600))
    sizes, more = np.split(sizes, [len(slots)], axis=1)
    signed = any((values < 0).any() for values in samples.values())
    flipped = rng.random(sizes.shape) < rng.choice(
        [NEGATIVE, 0.5 if signed else NEGATIVE], (count, 1)
    )
    return np.hstack([_within_bounds(np.where(flipped, -sizes, sizes), slots, rng), more])


def _within_bounds(values: np.ndarray, slots: Slots, rng: np.random.Generator) -> np.ndarray:
    low, high = slots.bounds
    outside = lambda values: (values < low) | (values > high)
    values = np.where(outside(values), -values, values)
    with np.errstate(invalid="ignore"):
        between = low + (high - low) * rng.random(values.shape)
    inside = np.where(np.isfinite(low), low + abs(values), high - abs(values))
    return np.where(outside(values), np.where(np.isfinite(between), between, inside), values)


class _Rules:
    """Gathers sizes that should be 1."""

    def __init__(
        self,
        sought: list[Atom],
        samples: Mapping[Atom, np.ndarray],
        count: int,
        rng: np.random.Generator,
        spectra: Spectra,
    ) -> None:
        self.sought, self.count, self.rng, self.spectra = sought, count, rng, spectra
        self.samples = {atom: _nonzero(values) for atom, values in samples.items()}
        self.one = LogSize(np.zeros(len(sought)), np.zeros(count))
        self.rules = [self.one]
        self.seen: dict[Atom, LogSize] = {}

    def solved(self) -> np.ndarray:
        powers, offsets = map(np.array, zip(*self.rules))
        return np.asarray(-(np.linalg.pinv(powers) @ offsets).T)

    def require(self, size: LogSize, other: LogSize, slack: np.ndarray) -> None:
        self.rules.append(LogSize(size.powers - other.powers, size.offsets - other.offsets + slack))

    def slack(self) -> np.ndarray:
        return self.rng.normal(0, SPREAD, self.count)

    def of_sum(self, total: Polynomial) -> LogSize:
        """In half of the draws the terms are equal on some row, as x and x0 are at a peak.

        The sum is then only as large as its columns vary.
        """
        row, equal = self.rng.random(self.count), self.rng.random(self.count) < 0.5
        terms = [self.of_term(product, number, row) for product, number in total.key] or [self.one]
        first, *others = sorted(terms, key=lambda size: np.count_nonzero(size.powers))
        for term in others:
            self.require(term, first, np.where(equal, 0, self.slack()))
        columns = [self.samples[a] for m in total.terms for a, _ in m if a in self.samples]
        variation = max((c.std() / np.abs(c).mean() for c in columns), default=0)
        if others and 0 < variation < 1:
            return LogSize(first.powers, first.offsets + equal * np.log(variation))
        return first

    def of_term(self, product: Monomial, number: float, row: np.ndarray) -> LogSize:
        sizes = [(self.of_atom(atom, row), float(power)) for atom, power in product]
        powers = sum((size.powers * power for size, power in sizes), self.one.powers)
        offsets = sum((size.offsets * power for size, power in sizes), self.one.offsets)
        return LogSize(powers, offsets + np.log(abs(float(number))))

    def of_atom(self, atom: Atom, row: np.ndarray) -> LogSize:
        if (values := self.samples.get(atom)) is not None:
            return LogSize(self.one.powers, np.log(np.abs(values[(row * len(values)).astype(int)])))
        if not atom.function:
            return LogSize(np.eye(len(self.sought))[self.sought.index(atom)], self.one.offsets)
        if atom not in self.seen:
            self.seen[atom] = self.of_function(atom) if atom.argument else self.one
        return self.seen[atom]

    def of_function(self, atom: Atom) -> LogSize:
        if atom.function in PERIODIC:
            self.require_phase(atom.inner)
        elif atom.function in SAME_SIZE:
            return self.of_sum(atom.inner)
        elif atom.function in ("sign", "atan2"):
            self.of_sum(atom.inner)
        elif atom.function == "exp" and (split := _base_and_exponent(atom.inner)):
            self.require(self.of_sum(split[1]), self.one, self.slack() / 2)
            return self.of_sum(split[0])
        else:
            self.require(self.of_sum(atom.inner), self.one, self.slack())
        return self.one

    def require_phase(self, phase: Polynomial) -> None:
        """A phase may run through many turns, so its rate is drawn from the data's spectrum too."""
        for product, number in phase.key:
            row, slack = self.rng.random(self.count), self.slack()
            held = {atom for atom in Polynomial({product: 1}).atoms() if atom in self.samples}
            varying = sorted(atom for atom in held if np.ptp(self.samples[atom]))
            if len(varying) == 1 and varying[0] in self.spectra:
                rates = _frequencies(*self.spectra[varying[0]], self.rng, self.count)
                turns = np.log(rates) + self.of_atom(varying[0], row).offsets
                slack = np.where(self.rng.random(self.count) < 0.25, slack, -turns)
            leading = Polynomial({product: number})
            for atom, power in product:  # in w*(t - t0), the rate is that of w*t
                if atom.function == POWER and power == 1 and set(atom.inner.atoms()) & set(varying):
                    self.of_atom(atom, row)
                    leading = leading * Polynomial.of(atom, -1) * _varying_term(atom.inner, varying)
            [(product, number)] = leading.key
            self.require(self.of_term(product, number, row), self.one, slack)


def _varying_term(total: Polynomial, varying: list[Atom]) -> Polynomial:
    terms = (Polynomial({product: number}) for product, number in total.key)
    return next(term for term in terms if set(term.atoms()) & set(varying))


def _base_and_exponent(argument: Polynomial) -> tuple[Polynomial, Polynomial] | None:
    """x^n is held as exp(n*log(x))."""
    [(product, _), *more] = argument.key
    logs = [atom for atom, power in product if atom.function == "log" and power == 1]
    if more or len(logs) != 1:
        return None
    return logs[0].inner, argument * Polynomial.of(logs[0], -1)


def _nonzero(values: np.ndarray) -> np.ndarray:
    values = np.ravel(values)
    values = values[np.isfinite(values) & (values != 0)]
    return values if len(values) else np.ones(1)


def spacing(x: np.ndarray, share: float) -> float:
    """The distance between neighbours that so many of them stay below."""
    return float(np.quantile(np.diff(np.unique(x)), share))


def _frequencies(x: np.ndarray, y: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """Angular frequencies: half are drawn by their amplitude in y, and half at its main peaks."""
    step = max(spacing(x, 0.1), np.ptp(x) / MOST_BINS)
    binned = np.bincount(np.rint((x - x.min()) / step).astype(int), y - y.mean())
    sizes = np.abs(np.fft.rfft(binned, length := OVERSAMPLING * len(binned)))[1:] + 1e-300
    peaks = (sizes / sizes.max()) ** 8
    bins = 1 + rng.choice(len(sizes), count, p=(sizes / sizes.sum() + peaks / peaks.sum()) / 2)
    return np.asarray(2 * np.pi * bins / (length * step))
