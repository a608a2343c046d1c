"""How each coefficient is written: its carrier, and the unknown that it fixes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from pidsl.discover.hypotheses.inner import inner_values
from pidsl.discover.selection.ranking import Candidate
from pidsl.model.dimension import Dimension, Exact
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.results.estimate import Estimate
from pidsl.symbolic.group import declared_names
from pidsl.symbolic.library.carriers import fresh_names
from pidsl.symbolic.library.functions import functions_in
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


def read(
    candidate: Candidate, estimates: list[Estimate], earlier: Mapping[str, float]
) -> dict[int, Reading]:
    """For each term, the largest first."""
    model, terms, solution = (
        candidate.hypothesis.generator.model,
        candidate.terms,
        candidate.solution,
    )
    by_share = np.argsort(-np.abs(solution.coefficients), kind="stable").tolist()
    options = {i: _readings(candidate, solution.subset[i], terms[i]) for i in by_share}
    readings = _choose(model, options, estimates, terms, earlier)
    readings |= _with_named_ratios(model, readings, options, terms)
    return {i: readings[i] for i in by_share}


def place(term: Term) -> tuple[int, int, int, str]:
    """As textbooks write them: sources, transport with its nonlinear part first, diffusion."""
    highest = max((sum(a.orders) for part in term.components for a in part.atoms()), default=0)
    return highest, -len(term.fields) * (highest > 0), term.weight, str(term.form)


def _readings(candidate: Candidate, column: int, term: Term) -> list[Reading]:
    """The chosen carrier and those that the data cannot tell from it, simplest first."""
    dictionary, parameters = candidate.dictionary, candidate.search.parameters
    block, model = dictionary.block_of(column), parameters.model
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
    if functions_in(term):  # the function takes the number
        return [next(r for r in readings if r.powers == dictionary.powers(column))]
    if not model.any_unknown:
        return readings
    varied = {n: p for n, p in readings[0].powers.items() if n in parameters.varied}
    rest = parameters.product(varied)[run]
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
    model: Model,
    options: Mapping[int, list[Reading]],
    estimates: list[Estimate],
    terms: list[Term],
    earlier: Mapping[str, float],
) -> dict[int, Reading]:
    """The simplest carriers, but an unknown that was declared takes a number that is not round.

    Of unknowns with one unit, a term takes the one that is named after its field or is still free;
    failing that, a viscosity goes to a velocity or a vorticity.
    """
    chosen = dict[int, Reading]()

    def taken(i: int, reading: Reading) -> tuple[bool, bool, bool]:
        name = reading.unknown or ""
        own = any(name.endswith(factor.name) for factor in terms[i].fields)
        used = any(other.unknown == name for other in chosen.values())
        value = abs(estimates[i].value * reading.scale) ** (1 / float(reading.power))
        return not own, used, name in earlier and abs(value / earlier[name] - 1) > 0.05

    def clashes(i: int, reading: Reading) -> bool:
        """Whether its unknown has another value in another term, so that an odd number is left."""
        value = lambda j, r: estimates[j].scaled(r.scale)
        for j, other in chosen.items():
            if other.unknown == reading.unknown and reading.unknown:
                ratio = abs(value(j, other).value) ** -float(reading.power / other.power)
                return (
                    replace(
                        own := value(i, reading).scaled(ratio),
                        margin=max(own.margin, NEAR_ONE / 10),
                    ).round
                    is None
                )
        return reading.unknown in inner_values(terms)

    # A term that only one unknown can complete chooses before those that have a choice.
    choices = lambda i: len({reading.unknown for reading in options[i] if reading.unknown})
    for i in sorted(options, key=lambda i: (options[i][0].unknown is None, choices(i))):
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
            key=lambda r: (
                clashes(i, r),
                abs(r.power) != 1,
                r.complexity,
                *taken(i, r),
                _oddness(model, terms[i], r),
            ),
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
    for i in sorted(chosen, key=lambda i: place(terms[i])):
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
