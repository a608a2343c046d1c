"""Terms with constants inside them, such as K in c/(K + c), and the fitting of those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, KeptTerm, recast
from pidsl.discover.hypotheses.plain import inner_unknowns
from pidsl.discover.study import Study
from pidsl.model.dimension import Dimension
from pidsl.model.quantity import Role
from pidsl.numerics.linear import least_squares, triangle
from pidsl.symbolic.library.terms import Generator, Term

NUDGE = 1e-5
STRIDE = 0.7  # the longest step of an inner constant, in its own scale
FITTED_RUNS = 8  # the longest; each has coefficients of its own here
DRAWS = 40  # starting values for a term of the user's
Values = Mapping[str, float]


@dataclass(frozen=True)
class Inner:
    dimension: Dimension
    spread: float = 0.0  # of a position, which may change sign; a scale has none, and never does

    def moved(self, value: float, step: float) -> float:
        return value + step * self.spread if self.spread else value * float(np.exp(step))


@dataclass(frozen=True, eq=False)
class ShapedTerm(Term):
    """Constants of one name are one constant, in whichever terms of a law they stand."""

    inner: Mapping[str, Inner] = field(default_factory=dict)
    values: Values = field(default_factory=dict)  # in SI

    def at(self, values: Values) -> "ShapedTerm":
        return replace(self, values={name: values[name] for name in self.inner})

    def nudged(self, name: str) -> "ShapedTerm":
        return self.at({**self.values, name: self.inner[name].moved(self.values[name], NUDGE)})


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
            inner = {name: Inner(model.quantities[name].dimension) for name in names}
            scales = [
                _scale(hypothesis.generator, study, each.dimension) for each in inner.values()
            ]
            draws = np.random.default_rng(0).uniform(-1, 1, (DRAWS * len(names), 2, len(names)))
            values = scales * 30 ** draws[:, 0] * np.where(draws[:, 1] < -0.5, -1, 1)
            values = np.clip(values, *np.transpose([model.quantities[n].bounds for n in names]))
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

    def _columns(self, terms: Sequence[Term]) -> np.ndarray:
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
        columns = self._columns([*others, *members])
        ends = np.cumsum([0, *(len(family.starts) for family in families)])
        costs, trials = np.array([family.cost for family in families]), []
        candidates, target = columns[..., len(others) : -1], columns[..., -1:]
        lengths = np.einsum("rij,rij->rj", candidates, candidates)
        for base in bases:
            frames = np.linalg.qr(columns[..., [others.index(t) for t in base]])[0].swapaxes(1, 2)
            rest = target - frames.swapaxes(1, 2) @ (frames @ target)
            novel = np.maximum(lengths - ((frames @ candidates) ** 2).sum(axis=1), 1e-13 * lengths)
            gains = ((rest.swapaxes(1, 2) @ candidates)[:, 0] ** 2 / (novel + 1e-300)).sum(axis=0)
            left = np.log(np.maximum(1 - gains / (rest**2).sum(), 1e-12))
            best = [start + left[start:end].argmin() for start, end in zip(ends, ends[1:])]
            chosen = np.argsort(left[best] + costs / 40, kind="stable")[:most]
            trials += [(*base, members[best[i]]) for i in chosen]
        return trials

    def refined(self, trials: Sequence[Sequence[Term]], steps: int) -> list[tuple[Term, ...]]:
        """Each law at the best values that Gauss-Newton steps reach. One pass serves them all."""
        now = [_tied(trial, inner_values(trial)) for trial in trials]
        best, active = [(np.inf, trial) for trial in now], list(range(len(now)))
        for _ in range(steps + 1):
            nudged = {i: tangents(now[i]) for i in active}
            wanted = [term for i in active for term in (*now[i], *(t for *_, t in nudged[i]))]
            places = {term: place for place, term in enumerate(dict.fromkeys(wanted))}
            columns = self._columns(list(places)) if active else None
            for i in list(active):
                assert columns is not None
                own = columns[
                    ..., [*(places[t] for t in (*now[i], *(t for *_, t in nudged[i]))), -1]
                ]
                squares, gain, values = _step(now[i], nudged[i], own)
                if not squares < best[i][0] or gain < 1e-4 * squares:
                    active.remove(i)
                best[i] = min(best[i], (squares, now[i]), key=lambda pair: pair[0])
                now[i] = _tied(now[i], values)
        return [trial for _, trial in best]


def _tied(terms: Sequence[Term], values: Values) -> tuple[Term, ...]:
    """With these values, and so with each shaped term only once."""
    moved = {t.form: t.at(values) if isinstance(t, ShapedTerm) else t for t in terms}
    return tuple(moved.values())


def _step(
    terms: Sequence[Term], nudged: Sequence[tuple[int, str, ShapedTerm]], columns: np.ndarray
) -> tuple[float, float, Values]:
    """The squared residual, what a step would gain, and the values after it."""
    count, values, columns = len(terms), inner_values(terms), triangle(columns)
    own, inner = columns[..., :count], {name: term.inner[name] for _, name, term in nudged}
    coefficients, residual = least_squares(own, columns[..., -1])
    slopes = np.zeros((len(inner), *residual.shape))
    for place, (i, name, _) in enumerate(nudged, count):
        change = (columns[..., place] - own[..., i]) * coefficients[:, i, None] / NUDGE
        slopes[list(inner).index(name)] += change
    slopes = least_squares(np.broadcast_to(own, (len(inner), *own.shape)), slopes)[1]
    step, left = least_squares(slopes.reshape(len(inner), -1).T, residual.ravel())
    step = np.nan_to_num(step) / max(1, np.abs(step).max() / STRIDE)
    moved = {name: inner[name].moved(values[name], by) for name, by in zip(inner, step.tolist())}
    squares = float(np.vdot(residual, residual))
    return squares, squares - float(left @ left), moved
