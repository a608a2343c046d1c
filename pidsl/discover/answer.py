"""Read the answer to one question off its ranking."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from pidsl.discover.findings import law as law_findings
from pidsl.discover.findings import runs
from pidsl.discover.findings.doubts import contrast, doubts
from pidsl.discover.findings.hints import hints
from pidsl.discover.law.assembly import assemble
from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.ranking import Candidate, Ranking
from pidsl.discover.verdict.probes import Probes
from pidsl.discover.verdict.shortlist import shortlist
from pidsl.discover.verdict.verdict import judged
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover
from pidsl.results.discovery import DiscoveryRecord, Law
from pidsl.results.findings import Finding
from pidsl.symbolic.scaling import scalings

PLOTTED_ROWS = 2_000
Answer = tuple[DiscoveryRecord, list[Finding]]


def answer(
    model: Model,
    task: Discover,
    ranking: Ranking,
    earlier: Mapping[str, float],
    identities: Iterable[Polynomial] = (),
    r2: float | None = None,
) -> Answer:
    """`earlier` holds the unknowns that the model's other laws have already fitted.

    `r2` replaces that of the linear system, where the study has a more telling one.
    """
    leader, findings = ranking.leader, list(hints(ranking))
    record = record_of(model, task, leader)
    record = record if r2 is None else replace(record, r2=r2)
    probes = Probes(leader.hypothesis.generator.model, ranking.study, identities)
    verdict = judged(ranking, record.r2, probes)
    written = cache(lambda each: assemble(each, task.target, earlier, rough=each is not leader))
    laws = tuple(map(written, shortlist(ranking, verdict, probes)))
    record = replace(record, sizes=tuple(map(written, _by_size(ranking))))
    if verdict.found and not all(function.is_fixed for function in laws[0].functions):
        record, findings = replace(record, others=laws), [*findings, Finding.of("loose")]
    elif verdict.found:
        record = replace(with_law(record, laws[0], leader), others=laws[1:])
        findings += [*law_findings.about_law(laws[0], leader), *runs.about_runs(leader)]
        findings += [contrast("collinear", leader, other) for other in [verdict.lookalike] if other]
        findings += law_findings.unseen(leader, ranking.searches[0])
    else:
        record = replace(record, others=laws, approximate=verdict.approximate)
        findings += doubts(leader, verdict, record.r2, hinted=bool(findings))
    return record, [*findings, *runs.steady_groups_of(leader.search.parameters)]


def record_of(model: Model, task: Discover, leader: Candidate) -> DiscoveryRecord:
    """With no law yet."""
    r2, parity = uncertainty.cross_validated(leader.dictionary, leader.solution)
    plotted = parity[:: 1 + len(parity) // PLOTTED_ROWS]
    return DiscoveryRecord(model, task.target, task.method, None, r2, (), parity=plotted)


def with_law(record: DiscoveryRecord, law: Law, leader: Candidate) -> DiscoveryRecord:
    if not record.model.having(Role.PARAM) or law.functions:  # a function has scales of its own
        return replace(record, law=law)
    over_runs = tuple(scalings(record.model, law.sides(rounded=True)))
    return replace(
        record, law=law, scalings=over_runs, critical=(*runs.critical_values(law, leader),)
    )


def _by_size(ranking: Ranking) -> list[Candidate]:
    leader, eligible = ranking.leader, list(ranking.eligible())
    best = {len(c.terms): c for c in reversed(eligible) if c.solution.coefficients.all()}
    return [best[size] for size in sorted(best) if 0 < size <= len(leader.terms) + 2]
