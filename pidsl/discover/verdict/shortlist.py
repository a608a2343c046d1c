"""The best laws to show, whether or not one is found."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from pidsl.discover.selection.ranking import Candidate, Ranking
from pidsl.discover.selection.search import REACH
from pidsl.discover.verdict.probes import Probes, apart
from pidsl.discover.verdict.verdict import LEAST_R2, MATERIAL, Verdict

LENGTH = 5
EXAMINED = 30


def shortlist(ranking: Ranking, verdict: Verdict, probes: Probes) -> list[Candidate]:
    """One that says nearly the same as a better one is left out."""
    listed: dict[Candidate, np.ndarray] = {}
    for candidate in islice(_in_order(ranking, verdict), EXAMINED):
        law = probes.law(candidate)
        if all(apart(law - better, better) > MATERIAL / 5 for better in listed.values()):
            listed[candidate] = law
        if len(listed) == LENGTH:
            break
    return list(listed)


def _in_order(ranking: Ranking, verdict: Verdict) -> Iterator[Candidate]:
    """By score, but a power series comes after the law that it continues, unless it has replaced
    that. Behind a law that is found stand only those within reach of it."""
    leader, noise = ranking.leader, ranking.evidence.noise
    first = next(c for c in ranking.candidates if verdict.imitation or not c.is_series)
    nothing = min((c.score for c in ranking.candidates if not c.terms), default=np.inf)
    for candidate in chain([leader if verdict.found else first], ranking.distinct()):
        if verdict.found and candidate.score > leader.score + REACH:
            return
        left = candidate.solution.expected - noise
        useful = verdict.found or (left < LEAST_R2 * (1 - noise) and candidate.score < nothing)
        own = (
            candidate.hypothesis.generator.model.quantities
            is leader.hypothesis.generator.model.quantities
        )
        if own and useful and candidate.terms:
            yield candidate
