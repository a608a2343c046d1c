"""Why no law is found, and what to measure next."""

from collections.abc import Iterator

import numpy as np

from pidsl.discover.findings.runs import hidden_parameter
from pidsl.discover.hypotheses.hypothesis import SeriesTerm
from pidsl.discover.hypotheses.inner import anonymous
from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.verdict.verdict import LEAST_R2, Rival, Verdict, is_resolved
from pidsl.model.quantity import Role
from pidsl.results.findings import Finding


def doubts(leader: Candidate, verdict: Verdict, r2: float, hinted: bool) -> Iterator[Finding]:
    """`hinted` says that a change of the model is named, which is then the likelier cause."""
    if missing := hidden_parameter(leader):
        yield missing
    elif not verdict.explains:
        yield from [] if hinted else [unexplained(leader, r2)]
    elif verdict.approximate:
        terms = [t for rival in verdict.rivals for t in rival.candidate.terms]
        further = [str(term.form) for term in terms if isinstance(term, SeriesTerm)]
        yield Finding.of("approximation", further=further[:2])
    elif (rival := verdict.rivals[0]).candidate.form == leader.form or verdict.scant:
        yield Finding.of("loose")
    elif rival.candidate.hypothesis.admitted:
        yield contrast("rival", leader, rival.candidate)
    if verdict.rivals and r2 > LEAST_R2 and not hinted and not missing:
        yield _next_measurement(leader, verdict.rivals[0])


def contrast(topic: str, leader: Candidate, other: Candidate) -> Finding:
    """The terms that each of two laws has alone."""
    own, others = ({anonymous(term) for term in each.terms} for each in (leader, other))
    return Finding.of(topic, own=sorted(own - others), others=sorted(others - own))


def unexplained(leader: Candidate, r2: float) -> Finding:
    generator, signal = leader.hypothesis.generator, 1 - leader.dictionary.target_noise_square
    target = str(generator.task.target)
    if signal < LEAST_R2 / 2:
        return Finding.of("drowned", target=target)
    if not leader.hypothesis.terms:
        return Finding.of("no_terms", target=target)
    if not is_resolved(leader):
        return Finding.of("unresolved", target=target)
    several = len(generator.model.having(Role.FIELD)) > 1
    r2 = min(r2, 1 - leader.levels[0])
    return Finding.of("unexplained", target=target, r2=r2, noisy=signal < 0.95, several=several)


def _next_measurement(leader: Candidate, rival: Rival) -> Finding:
    """The state at which the laws part most. Of a field over space, the scales that would show."""
    model, terms = leader.hypothesis.generator.model, {*leader.terms, *rival.candidate.terms}
    atoms = sorted({a for t in terms for p in t.components for a in p.atoms()} & rival.where.keys())
    state = {
        atom: rival.where[atom] for atom in atoms if not np.any(atom.orders[: len(model.space)])
    }
    return Finding.of("measure", model=model, state=state, waves=len(state) < len(atoms))
