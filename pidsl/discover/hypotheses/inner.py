"""Terms with constants inside them, such as K in c/(K + c), and the fitting of those."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, KeptTerm, recast
from pidsl.discover.hypotheses.plain import inner_unknowns
from pidsl.discover.study import Study
from pidsl.model.dimension import Dimension
from pidsl.model.quantity import Role
from pidsl.numerics.linear import least_squares, triangle
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.symbolic.library.terms import Generator, Term

NUDGE = 1e-5
STRIDE = 0.7  # the longest step of an inner constant, in its own scale
SETTLED = 1e-4  # a relative gain that is not worth another step
FITTED_RUNS = 8  # the longest; each has coefficients of its own here
DRAWS = 40  # starting values for a term of the user's
Values = Mapping[str, float]


@dataclass(frozen=True)
class Inner:
    dimension: Dimension
    spread: float = 0.0  # of a position, which may change sign; a scale has none, and never does
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def within(self, value: float) -> float:
        return min(max(value, self.bounds[0]), self.bounds[1])

    def moved(self, value: float, step: float) -> float:
        return value + step * self.spread if self.spread else value * float(np.exp(step))


@dataclass(frozen=True, eq=False)
class ShapedTerm(Term):
    """Constants of one name are one constant, in whichever terms of a law they stand."""

    inner: Mapping[str, Inner] = field(default_factory=dict)
    values: Values = field(default_factory=dict)  # in SI

    def at(self, values: Values) -> "ShapedTerm":
        return self._with({name: each.within(values[name]) for name, each in self.inner.items()})

    def nudged(self, name: str) -> "ShapedTerm":
        return self._with({**self.values, name: self.inner[name].moved(self.values[name], NUDGE)})

    def _with(self, values: Values) -> "ShapedTerm":
        return type(self)(**{**vars(self), "values": values})


@dataclass(frozen=True, eq=False)
class KeptShapedTerm(ShapedTerm, KeptTerm):
    pass


@dataclass(frozen=True, eq=False)
class Family:
    """A shaped term, with the values of its constants to start from."""

    term: ShapedTerm
    starts: Sequence[Values]
    cost: float

    @cached_property
    def members(self) -> list[ShapedTerm]:
        return [self.term.at(start) for start in self.starts]


def shaped(terms: Iterable[Term]) -> list[ShapedTerm]:
    return [term for term in terms if isinstance(term, ShapedTerm)]


def anonymous(term: Term) -> str:
    """Its form, with K, L, ... for the inner constants that have no name yet."""
    text = str(term.form)
    for name, letter in zip(inner_values([term]), "KLM"):
        text = text if name.isidentifier() else text.replace(name, letter)
    return text


def inner_values(terms: Iterable[Term]) -> dict[str, float]:
    return {name: value for term in shaped(terms) for name, value in term.values.items()}


def is_consistent(terms: Sequence[Term]) -> bool:
    values = inner_values(terms)
    return all(values[name] == own for term in shaped(terms) for name, own in term.values.items())


def tangents(terms: Sequence[Term]) -> list[tuple[int, str, ShapedTerm]]:
    """For each inner constant of each term: the term's place, the name, and the term nudged."""
    own = ((i, term) for i, term in enumerate(terms) if isinstance(term, ShapedTerm))
    return [(i, name, term.nudged(name)) for i, term in own for name in term.inner]


def own_families(hypothesis: Hypothesis, study: Study) -> list[Family]:
    """The user's terms that hold unknowns. Those start about the scales that their units imply."""
    model, families = hypothesis.generator.model, []
    for term, cost in hypothesis.library.items():
        if names := inner_unknowns(model, term):
            inner = {
                q.name: Inner(q.dimension, 0, q.bounds)
                for q in map(model.quantities.__getitem__, names)
            }
            scales = [
                _scale(hypothesis.generator, study, each.dimension) for each in inner.values()
            ]
            draws = np.random.default_rng(0).uniform(-1, 1, (DRAWS * len(names), 2, len(names)))
            values = scales * 30 ** draws[:, 0] * np.where(draws[:, 1] < -0.5, -1, 1)
            kind = KeptShapedTerm if isinstance(term, KeptTerm) else ShapedTerm
            starts = [dict(zip(names, row)) for row in values.tolist()]
            families.append(Family(recast(kind, term, inner=inner), starts, cost))
    return families


def _scale(generator: Generator, study: Study, dimension: Dimension) -> float:
    """The product of powers of the fields' and the axes' sizes that has this dimension."""
    model = generator.model
    names = [*(q.components[0] for q in model.having(Role.FIELD) if not q.unmeasured), *model.axes]
    sizes = [np.abs(study.extent(model.atom(name))).max() / 3 or 1.0 for name in names]
    exponents = np.array([model.owners[name].dimension.exponents for name in names], dtype=float)
    powers = np.linalg.lstsq(exponents.T, np.array(dimension.exponents, dtype=float))[0]
    return float(np.prod(np.power(sizes, powers)))


class InnerFit:
    """Fits inner constants with the linear coefficients eliminated (variable projection)."""

    def __init__(self, generator: Generator, study: Study, weights: Sequence[np.ndarray]) -> None:
        self.generator, self.study, self.weights = generator, study, weights
        self.runs = sorted(range(len(weights)), key=lambda i: -weights[i].size)[:FITTED_RUNS]

    def columns(self, terms: Sequence[Term]) -> np.ndarray:
        """(runs, rows, terms and then the target), with zeros below a short run."""
        systems = self.study.systems(self.generator, terms)
        stack = np.zeros((len(self.runs), self.weights[self.runs[0]].size, len(terms) + 1))
        for place, i in zip(stack, self.runs):
            rows = (systems[i].values * self.weights[i][..., None]).reshape(-1, len(terms) + 1)
            place[: len(rows)] = rows
        return np.where(np.isfinite(stack.sum(axis=(0, 1))), stack, 0)

    def promising(
        self, families: Sequence[Family], bases: Sequence[Sequence[Term]], most: int
    ) -> list[tuple[Term, ...]]:
        """Each base with one more term: the best start of each of the families that help most."""
        members = [member for family in families for member in family.members]
        others = list(dict.fromkeys(term for base in bases for term in base))
        columns = self.columns([*others, *members])
        ends = np.cumsum([0, *(len(family.starts) for family in families)])
        costs, trials = np.array([family.cost for family in families]), []
        candidates, target = columns[..., len(others) : -1], columns[..., -1:]
        lengths = np.einsum("rij,rij->rj", candidates, candidates)
        adjacent = np.einsum("rij,rij->rj", candidates[..., :-1], candidates[..., 1:])
        for base in bases:
            frames = np.linalg.qr(columns[..., [others.index(t) for t in base]])[0].swapaxes(1, 2)
            rest, along = target - frames.swapaxes(1, 2) @ (frames @ target), frames @ candidates
            novel = np.sqrt(np.maximum(lengths - (along**2).sum(axis=1), 1e-13 * lengths) + 1e-300)
            cosines = (
                (adjacent - (along[..., :-1] * along[..., 1:]).sum(axis=1))
                / novel[:, :-1]
                / novel[:, 1:]
            )
            cosines[:, ends[1:-1] - 1] = np.nan  # the next member is of another family
            gains = _gains((rest.swapaxes(1, 2) @ candidates)[:, 0] / novel, cosines).sum(axis=0)
            left = np.log(np.maximum(1 - gains / (rest**2).sum(), 1e-12))
            best = [start + left[start:end].argmin() for start, end in zip(ends, ends[1:])]
            chosen = np.argsort(left[best] + costs / 40, kind="stable")[:most]
            trials += [(*base, members[best[i]]) for i in chosen]
        return trials

    def refined(self, trials: Sequence[Sequence[Term]], steps: int) -> list[tuple[Term, ...]]:
        """Each law at the best values that Gauss-Newton steps reach. One pass serves them all."""
        now = [_tied(trial, inner_values(trial)) for trial in trials]
        best = [(np.inf, trial, np.zeros(0)) for trial in now]  # its squares, and the step from it
        active = list(range(len(now)))
        for _ in range(steps + 1):
            moves, active = zip(active, self._steps([now[i] for i in active]) if active else ()), []
            for i, (squares, gain, step) in moves:
                least, law, last = best[i]
                best[i] = (squares, now[i], step) if squares < least else (least, law, last / 3)
                if least <= squares < np.inf or gain > SETTLED * squares:
                    now[i] = _moved(*best[i][1:])
                    active.append(i)
        return [law for _, law, _ in best]

    def _steps(self, laws: Sequence[Sequence[Term]]) -> Iterator[tuple[float, float, np.ndarray]]:
        """For each law: its squared residual, what a step would gain, and that step."""
        nudged, names = list(map(tangents, laws)), [list(inner_values(law)) for law in laws]
        wanted = [*(term for law in laws for term in law), *(t for own in nudged for *_, t in own)]
        places = {term: place for place, term in enumerate(dict.fromkeys(wanted))}
        columns = triangle(self.columns(list(places)))
        own = np.zeros((len(laws), *columns.shape[:2], max(map(len, laws))))
        for padded, law in zip(own, laws):
            padded[..., : len(law)] = columns[..., [places[term] for term in law]]
        coefficients, residuals = least_squares(own, columns[..., -1])
        slopes = np.zeros((max(map(len, names)), *residuals.shape))
        for k, each in enumerate(nudged):
            for i, name, term in each:
                change = (columns[..., places[term]] - own[k, ..., i]) / NUDGE
                slopes[names[k].index(name), k] += change * coefficients[k, :, i, None]
        slopes = np.array([least_squares(own, slope)[1].reshape(len(laws), -1) for slope in slopes])
        residuals = residuals.reshape(len(laws), -1)
        steps, left = least_squares(slopes.transpose(1, 2, 0), residuals)
        steps = np.nan_to_num(steps) / np.maximum(1, np.abs(steps).max(axis=1)[:, None] / STRIDE)
        squares, after = sum_of_squares(residuals), sum_of_squares(left)
        return zip(squares, squares - after, steps)


def _gains(pulls: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """What each start gains, or a mixture of it and the next: that is about a value between."""
    first, second = pulls[:, :-1], pulls[:, 1:]
    a, b = first - cosines * second, second - cosines * first
    mixed = np.where(a * b > 0, first**2 + b**2 / np.maximum(1 - cosines**2, 1e-12), 0)
    return np.maximum(pulls**2, np.pad(mixed, ((0, 0), (0, 1))))


def _moved(law: Sequence[Term], step: np.ndarray) -> tuple[Term, ...]:
    inner = {name: each for term in shaped(law) for name, each in term.inner.items()}
    values = inner_values(law)
    return _tied(law, {n: inner[n].moved(values[n], by) for n, by in zip(values, step.tolist())})


def _tied(terms: Sequence[Term], values: Values) -> tuple[Term, ...]:
    """With these values, and so with each shaped term only once."""
    moved = {t.form: t.at(values) if isinstance(t, ShapedTerm) else t for t in terms}
    return tuple(moved.values())
