"""A law is found if it explains the data, and the laws that disagree with it are unlikely."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from pidsl.discover.findings.runs import hidden_parameter
from pidsl.discover.hypotheses.hypothesis import TERM_COST
from pidsl.discover.law.covariance import covariance
from pidsl.discover.selection.ranking import CLEAN, Candidate, Ranking
from pidsl.discover.selection.score import excess
from pidsl.discover.verdict.probes import Probes, apart
from pidsl.model.polynomial import Atom

LEAST_R2 = 0.5
MATERIAL = 0.1  # a relative difference between two laws, beyond the data
DOUBT = 0.2  # the most probability that materially different laws may have
TEMPER = 2.0  # no library holds every law, so the odds among its laws count only by this root
DRAWS = 64
LOOKALIKES = 8  # that are probed


@dataclass(frozen=True, eq=False)
class Rival:
    candidate: Candidate
    doubt: float  # its probability, as far as it differs materially from the leader
    apart: float  # the relative difference
    where: dict[Atom, float]  # the probe at which they differ most


@dataclass(frozen=True, eq=False)
class Verdict:
    explains: bool
    rivals: tuple[Rival, ...]  # the weightiest first; the leader too, if its numbers are loose
    imitation: bool  # the leader only stands in for a power series
    scant: bool = False  # too few rows are spare to test the law, and to show the noise
    lookalike: Candidate | None = None  # as close, and of other fields, but too long to be a rival

    @property
    def approximate(self) -> bool:
        """Whether the best laws only imitate the true one, rather than vie to be it."""
        return not self.explains or self.imitation or self.rivals[0].candidate.is_series

    @property
    def found(self) -> bool:
        doubt = sum(rival.doubt for rival in self.rivals)
        return self.explains and not self.imitation and not self.scant and doubt < DOUBT


def explains(candidate: Candidate, r2: float = 1.0) -> bool:
    solution, dictionary = candidate.solution, candidate.dictionary
    left = excess(dictionary.independent, solution.residual, solution.noise)
    signal = 1 - dictionary.target_noise_square
    enough = max(left, candidate.misfit**2) < candidate.search.study.tolerated**2 * signal
    return bool(solution.subset and enough and r2 > LEAST_R2 and is_resolved(candidate))


def is_resolved(candidate: Candidate) -> bool:
    """What the twin rows see must be noise. If a law leaves far less than that, it is a signal
    that is too fast for the rows, and the law is one of its averages only."""
    solution = candidate.solution
    return solution.noise < max(3 * solution.residual, MATERIAL**2 / 10)


def judged(ranking: Ranking, r2: float, probes: Probes) -> Verdict:
    leader, contenders = ranking.leader, ranking.contenders()
    if not leader.terms:
        return Verdict(False, (), False)
    law = probes.law(leader)
    if leader.hypothesis.generator.task.family_chosen and 0 < leader.misfit < CLEAN:
        # The user accepts an approximation, so a finer one is no rival.
        contenders = [c for c in contenders if not c.parts.keys() > leader.parts.keys()] or [leader]
    # TERM_COST is a margin of caution in choosing, and no reason to believe a term absent.
    beliefs = np.array([c.score - TERM_COST * len(c.terms) for c in contenders])
    odds = np.exp((beliefs.min() - beliefs) / (2 * TEMPER))
    rivals = [_rival(ranking, probes, law, *pair) for pair in zip(contenders, odds / odds.sum())]
    rivals.sort(key=lambda rival: -rival.doubt)
    scattered = leader.misfit > MATERIAL and hidden_parameter(leader)
    left = lambda c: excess(c.dictionary.independent, c.solution.residual, c.solution.noise)
    close = (c for c in ranking.candidates if left(c) < 2 * left(leader) + c.dictionary.precision)
    others = islice((c for c in close if c.hypothesis.admitted and _recasts(leader, c)), LOOKALIKES)
    return Verdict(
        explains=explains(leader, r2) and not scattered,
        rivals=tuple(rivals),
        imitation=_imitates(leader, contenders),
        scant=leader.dictionary.independent < 2 * len(leader.solution.spans) + 2,
        lookalike=next((c for c in others if apart(probes.law(c) - law, law) > MATERIAL), None),
    )


def _imitates(leader: Candidate, contenders: list[Candidate]) -> bool:
    """Whether a likelier series is shorter, or takes over one of the leader's terms.

    A series that only adds to the leader may be following an error of the data.
    """
    ahead = [c for c in contenders if c.score < leader.score and c.form != leader.form]
    series = [c for c in ahead if c.is_series]
    changes = (
        abs(c.parts.get(key, 0) / own - 1) for c in series[:1] for key, own in leader.parts.items()
    )
    return any(c.price < leader.price for c in series) or max(changes, default=0) > 1 / 2


def _recasts(leader: Candidate, other: Candidate) -> bool:
    """Whether other fields or derivatives stand in for some of the leader's terms."""
    own, others = ({term.components for term in each.terms} for each in (leader, other))
    atoms = lambda terms: {a for term in terms for part in term for a in part.atoms() if a.orders}
    return bool(own - others) and not atoms(others - own) <= atoms(own - others)


def _rival(
    ranking: Ranking, probes: Probes, law: np.ndarray, candidate: Candidate, probability: float
) -> Rival:
    solution, slopes = candidate.solution, probes.slopes(candidate)
    difference = solution.coefficients @ slopes[: len(solution.subset)] - law
    if candidate.form == ranking.leader.form:
        spreads, axes = np.linalg.eigh(covariance(candidate))
        root = axes * np.sqrt(np.maximum(spreads, 0))
    else:  # this is quicker, and a rival's own spread matters less
        root = solution.inverse * np.sqrt(ranking.evidence.unit(solution.expected))
    draws = np.random.default_rng(0).standard_normal((DRAWS, root.shape[1])) @ root.T
    drawn = difference + draws @ slopes[: len(root)]
    worst = int(np.nan_to_num(np.abs(drawn).mean(axis=0)).argmax()) % len(probes.runs)
    where = {atom: float(values[worst]) for atom, values in probes.drawn.items()}
    return Rival(
        candidate,
        probability * (apart(drawn, law) > MATERIAL).mean(),
        apart(difference, law),
        where,
    )
