"""Findings about a law that was found."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.selection.search import REACH, Search
from pidsl.model.expression import product
from pidsl.model.quantity import Role
from pidsl.results.discovery import Law
from pidsl.results.estimate import Estimate
from pidsl.results.findings import Finding
from pidsl.symbolic.library.carriers import carrier_node

EXAMINED = 16  # absent terms
QUIET = 1e-3  # a relative noise that hides nothing of interest
NEARLY_ROUND = 2e-3


def about_law(law: Law, leader: Candidate) -> Iterator[Finding]:
    yield from _odd_numbers(law, leader)
    if not leader.near_noise:
        yield Finding.of("misfit", share=leader.misfit)
    yield from _namesakes(law)
    if not leader.hypothesis.complete:
        yield Finding.of("abridged")


def _namesakes(law: Law) -> Iterator[Finding]:
    declared = [q for q in law.model.having(Role.UNKNOWN) if q.name in law.unknowns]
    for dimension, count in Counter(q.dimension for q in declared).items():
        if count > 1:
            yield Finding.of(
                "namesakes", names=[q.name for q in declared if q.dimension == dimension]
            )


def unseen(leader: Candidate, plain: Search) -> Iterator[Finding]:
    """The absent terms that could have a coefficient of order one and still hide in the noise.

    `plain` is the search of the whole library.
    """
    dictionary, generator = plain.dictionary, plain.hypothesis.generator
    if leader.solution.noise < QUIET**2:
        return
    loss, shares = leader.search.evidence.loss, np.geomspace(1e-4, 1, 41)
    gains = loss(leader.solution.expected + shares**2) - loss(leader.solution.expected)
    limit = float(shares[min(int(np.searchsorted(gains, REACH)), len(shares) - 1)])
    small = (
        dictionary.usable
        & (dictionary.pick == 0)
        & (dictionary.norm < 3 * limit * dictionary.scale)
    )
    in_law, hidden = generator.span(leader.terms), []
    for column in np.flatnonzero(small)[:EXAMINED]:
        term, powers = plain.hypothesis.terms[dictionary.term[column]], dictionary.powers(column)
        free = dictionary.block_of(column).fresh or term.unknowns(generator.model, powers)
        heavier = term.weight > max(chosen.weight for chosen in leader.terms)
        if not free and not heavier and not in_law(term):
            hidden.append(str(product([carrier_node(generator.model, powers), term.form])))
    yield Finding.of("unseen", share=limit, terms=hidden)


def _odd_numbers(law: Law, leader: Candidate) -> Iterator[Finding]:
    """Constants that never varied can make up any coefficient, so an odd number is a warning."""
    for term in law.terms:
        carrier, value = dict(term.carrier), term.number.value
        if (
            not carrier
            or not term.number.margin
            or carrier.keys() & {*law.unknowns, *leader.search.parameters.varied}
        ):
            continue
        unit, node = law.model.dimension_of(carrier), carrier_node(law.model, carrier)
        loose = Estimate(value, max(1.5 * term.number.margin, NEARLY_ROUND * abs(value)))
        if loose.round is None and loose.margin < 0.15 * abs(value) and not unit.dimensionless:
            whole = str(product([node, term.form]))
            yield Finding.of("odd_number", value=value, term=whole, carrier=str(node), unit=unit)
