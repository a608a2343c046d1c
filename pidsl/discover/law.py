"""Turn a solution into a law: name its constants and give each number its interval."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from pidsl.discover import uncertainty
from pidsl.discover.fit import Fit
from pidsl.discover.selection import Solution
from pidsl.model.dimension import Dimension, Exact
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Expression
from pidsl.model.units import si_unit
from pidsl.results.discovery import Constant, Law, LawTerm
from pidsl.results.estimate import Estimate
from pidsl.symbolic.group import declared_names
from pidsl.symbolic.library.carriers import fresh_names
from pidsl.symbolic.library.terms import Term
from pidsl.symbolic.naming import named_groups
from pidsl.symbolic.nullspace import parallel, plus

VISCOSITIES = ("nu", "ν", "mu", "μ", "µ", "eta", "η")
FLOWS = (Dimension.of(m=1, s=-1), Dimension.of(s=-1))  # a velocity and a vorticity
NEAR_ONE = 0.1
TIES = 12  # carriers that the data cannot tell apart, of which the simplest are compared


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to write a term's coefficient: `scale` times the solution's, times a carrier."""

    powers: dict[str, Exact]
    scale: float
    complexity: float
    unknown: str | None = None
    power: Exact = 1  # of the unknown, counting those in the field term
    dimension: Dimension | None = None  # of a constant of the term's own


def assemble(
    fit: Fit,
    solution: Solution,
    target: Expression,
    denominator: str | None = None,
    earlier: Mapping[str, float] | None = None,
) -> Law:
    """`earlier` holds the unknowns that the model's other laws have already fitted."""
    dictionary, values = fit.dictionary, solution.coefficients
    terms = [fit.terms[i] for i in dictionary.term[list(solution.subset)]]
    student = _student(dictionary.independent - len(terms))
    covariance = uncertainty.covariance(dictionary, solution, solution is not fit.best) * student**2
    estimates = [Estimate(v, np.sqrt(c)) for v, c in zip(values, np.diag(covariance))]
    by_share = np.argsort(-np.abs(values), kind="stable").tolist()
    options = {i: _readings(fit, solution.subset[i]) for i in by_share}
    readings = _choose(fit, options, estimates, terms, earlier or {})
    readings |= _with_named_ratios(fit.generator.model, readings, options, terms)
    numbers = _Numbers(values, covariance, {i: readings[i] for i in by_share})
    written = tuple(
        LawTerm(
            terms[i].form,
            terms[i].components,
            tuple(readings[i].powers.items()),
            numbers.before(i),
            abs(float(values[i])),
        )
        for i in sorted(by_share, key=lambda i: _place(terms[i]))
    )
    model, error = fit.generator.model, float(np.sqrt(solution.residual))
    return Law(model, target, written, tuple(numbers.constants(model)), error, denominator)


class _Numbers:
    """An unknown takes the value that gives its largest term the coefficient 1 or -1.

    Margins are carried over in logarithms, where that is a linear change.
    """

    def __init__(self, values: np.ndarray, margins: np.ndarray, readings: Mapping[int, Reading]):
        self.readings, self.relative = readings, margins / np.outer(values, values)
        self.whole = [float(value) * readings[i].scale for i, value in enumerate(values)]
        self.defining = {r.unknown: i for i, r in reversed(list(readings.items())) if r.unknown}

    def _estimate(self, value: float, slopes: np.ndarray) -> Estimate:
        return Estimate(value, abs(value) * float(np.sqrt(max(0, slopes @ self.relative @ slopes))))

    def before(self, term: int) -> Estimate:
        reading, unit = self.readings[term], np.eye(len(self.whole))
        if not reading.unknown:
            return self._estimate(self.whole[term], unit[term])
        first = self.defining[reading.unknown]
        power = float(reading.power / self.readings[first].power)
        value = self.whole[term] / abs(self.whole[first]) ** power
        return self._estimate(value, unit[term] - power * unit[first])

    def constants(self, model: Model) -> Iterator[Constant]:
        for name, term in sorted(self.defining.items(), key=lambda pair: (len(pair[0]), pair[0])):
            reading = self.readings[term]
            unit = si_unit(reading.dimension) if reading.dimension else model.quantities[name].unit
            root = 1 / float(reading.power)
            value = abs(self.whole[term]) ** root / unit.factor
            yield Constant(name, self._estimate(value, root * np.eye(len(self.whole))[term]), unit)


def _place(term: Term) -> tuple[int, int, int, str]:
    """As textbooks write them: sources, transport with its nonlinear part first, diffusion."""
    highest = max((sum(a.orders) for part in term.components for a in part.atoms()), default=0)
    return highest, -len(term.fields) * (highest > 0), term.weight, str(term.form)


def _student(freedom: float) -> float:
    """The 97.5% point of Student's t, by its series in the reciprocal of the degrees of freedom."""
    freedom = max(freedom, 2)
    return 1.96 + 2.37 / freedom + 2.82 / freedom**2


def _readings(fit: Fit, column: int) -> list[Reading]:
    """The chosen carrier and those that the data cannot tell from it, simplest first."""
    dictionary, parameters, model = fit.dictionary, fit.study.parameters, fit.generator.model
    block, term = dictionary.block_of(column), fit.terms[dictionary.term[column]]
    carriers, multipliers = block.carriers, dictionary.multipliers(np.array([column]))[:, 0]
    run = int(np.abs(multipliers).argmax())
    signatures = parameters.signatures(carriers)
    tied = np.flatnonzero(signatures == signatures[dictionary.pick[column]])[:TIES]
    scales = (
        dictionary.scale
        * multipliers[run]
        / parameters.of(carriers.names, carriers.exponents[tied])[run]
    )
    readings = []
    for row, scale in zip(tied, scales):
        powers = carriers.powers(row)
        unknown, power = next(iter(term.unknowns(model, powers).items()), (None, 1))
        readings.append(Reading(powers, float(scale), carriers.complexity[row], unknown, power))
    if not model.any_unknown:
        return readings
    varied = {n: p for n, p in readings[0].powers.items() if n in parameters.varied}
    rest = parameters.of(list(varied), np.array([list(map(float, varied.values()))]))[run, 0]
    dimension = term.missing / model.dimension_of(varied)
    scale = dictionary.scale * multipliers[run] / rest
    own = Reading(
        varied, float(scale), np.inf, None if dimension.dimensionless else "", 1, dimension
    )
    return [own] if block.fresh else [*readings, own]


def _oddness(model: Model, term: Term, reading: Reading) -> int:
    """How unusual an unknown's name is for a term: a viscosity goes with a flow, and only there."""
    flows = any(model.quantities[factor.name].dimension in FLOWS for factor in term.fields)
    rank = (*VISCOSITIES, reading.unknown).index(reading.unknown)
    return rank if flows else -rank


def _choose(
    fit: Fit,
    options: Mapping[int, list[Reading]],
    estimates: list[Estimate],
    terms: list[Term],
    earlier: Mapping[str, float],
) -> dict[int, Reading]:
    """The simplest carriers, but an unknown that was declared takes a number that is not round.

    Of unknowns with one unit, a term takes the one that is named after its field or is still free;
    failing that, a viscosity goes to a velocity or a vorticity.
    """
    model, chosen = fit.generator.model, dict[int, Reading]()

    def taken(i: int, reading: Reading) -> tuple[bool, bool, bool]:
        name = reading.unknown or ""
        own = any(name.endswith(factor.name) for factor in terms[i].fields)
        used = any(other.unknown == name for other in chosen.values())
        value = abs(estimates[i].value * reading.scale) ** (1 / float(reading.power))
        return not own, used, name in earlier and abs(value / earlier[name] - 1) > 0.05

    for i in sorted(options, key=lambda i: options[i][0].unknown is None):
        simplest = options[i][0]
        rounded = estimates[i].scaled(simplest.scale).round if simplest.unknown is None else None
        named = [r for r in options[i] if r.unknown]
        if simplest.unknown is None:
            near_one = abs(abs(estimates[i].value * simplest.scale) - 1) < NEAR_ONE
            slack = -np.inf if rounded in (1, -1) else 0 if near_one else 1 if rounded else np.inf
            named = [
                r
                for r in named
                if r.complexity <= simplest.complexity + slack and not any(taken(i, r)[1:])
            ]
        reading = min(
            named,
            key=lambda r: (r.complexity, *taken(i, r), _oddness(model, terms[i], r)),
            default=simplest,
        )
        if (
            reading.unknown is None
            and reading.powers
            and not rounded
            and options[i][-1].unknown == ""
        ):
            reading = options[i][-1]
        chosen[i] = reading
    fresh = fresh_names({*declared_names(model), *earlier})
    for i in sorted(chosen, key=lambda i: _place(terms[i])):
        if chosen[i].unknown == "":
            name = next(fresh)
            chosen[i] = replace(chosen[i], powers={name: 1, **chosen[i].powers}, unknown=name)
    return chosen


def _with_named_ratios(
    model: Model,
    chosen: Mapping[int, Reading],
    options: Mapping[int, list[Reading]],
    terms: list[Term],
) -> dict[int, Reading]:
    """Where a group never varied, a sum can be written in equally simple ways. Take one in which
    the ratio of its parts is a named number: Ra, rather than Ra*Pr. Of those, take the one that
    shares most carriers with the law as it stands."""
    plain = [i for i in sorted(chosen) if chosen[i].unknown is None]
    pairs = [(i, j) for i, j in combinations(plain, 2) if terms[i] is terms[j]]
    if not pairs:
        return {}
    names = [q.name for q in model.having(Role.PARAM, Role.CONST)]
    numbers = sorted((dict(g.powers) for g in named_groups(model, names)), key=len, reverse=True)
    alike = lambda i: [
        r for r in options[i] if (r.complexity, r.unknown) == (chosen[i].complexity, None)
    ]
    changed: dict[int, Reading] = {}
    for i, j in pairs:
        ways = [(plus(a.powers, b.powers, -1), (a, b)) for a, b in product(alike(i), alike(j))]
        ways.sort(
            key=lambda way: -sum(r.powers == c.powers for r in way[1] for c in chosen.values())
        )
        named = (way for number in numbers for ratio, way in ways if parallel(ratio, number))
        changed |= zip((i, j), next(named, ()))
    return changed
