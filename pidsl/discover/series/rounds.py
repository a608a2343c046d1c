"""Select a model's ordinary differential equations together, by their trajectories.

Each round ranks the laws of every question about the present path, and then settles the path under
the leaders. The first path obeys no law and has a large allowance for its error. The allowance
shrinks as the laws improve, and with it grows what the samples can tell apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.discover import exploration
from pidsl.discover.exploration import LEADING
from pidsl.discover.hypotheses.hypothesis import Hypothesis
from pidsl.discover.hypotheses.inner import Family, own_families
from pidsl.discover.hypotheses.plain import stages
from pidsl.discover.hypotheses.rate_laws import centred_powers, rate_laws
from pidsl.discover.selection.ranking import Candidate, Ranking
from pidsl.discover.selection.score import SYSTEMATIC_SAMPLES
from pidsl.discover.selection.search import search
from pidsl.discover.series.dynamics import Dynamics
from pidsl.discover.series.record import Record
from pidsl.discover.study import SeriesStudy, Study
from pidsl.discover.verdict.verdict import LEAST_R2, MATERIAL
from pidsl.model.errors import PidslError
from pidsl.model.progress import stage, tracked
from pidsl.shooting.regression import Regression
from pidsl.shooting.settling import settle, tightened
from pidsl.shooting.start import first_trajectory
from pidsl.symbolic.library.terms import Generator, Term

SEARCHED_NODES = 5_000  # a longer record is searched in part, and its leaders are fitted to all
PLAIN_ROUNDS = 2  # at most, before the rate laws join
MOST_ROUNDS = 9
PASSES = 8  # of settling, in one round
FEWEST_ROWS = 4


@dataclass(eq=False)
class Question:
    """Keeps its libraries from round to round."""

    generator: Generator
    _rich: tuple[Hypothesis, list[Family]] | None = None

    @cached_property
    def stages(self) -> list[Hypothesis]:
        return list(stages(self.generator))

    def plain(self, study: Study, last: Sequence[Term]) -> Ranking:
        return exploration.first_ranking(iter(self.stages), study, [last])

    def enriched(self, ranking: Ranking, study: SeriesStudy, last: Sequence[Term]) -> Ranking:
        """A user who chose a family of terms gets no others, and an exact law needs none."""
        exact = ranking.leader.solution.expected < ranking.evidence.precision
        if self.generator.task.family_chosen or exact:
            return ranking
        if self._rich is None:
            plain = ranking.searches[0].hypothesis
            terms, families = rate_laws(plain, study)
            library = {**plain.library, **centred_powers(plain, study), **terms}
            self._rich = plain.over(library), [*own_families(self.stages[0], study), *families]
        return exploration.with_families(ranking, *self._rich, [last])


def rank_together(record: Record, generators: Sequence[Generator]) -> list[Ranking]:
    """No two of the targets may be rates of one field."""
    targets = [generator.task.target.rates for generator in generators]
    dynamics = Dynamics(record.part(SEARCHED_NODES), targets, [None] * len(targets))
    rankings = _rounds(dynamics, [Question(generator) for generator in generators])
    if dynamics.record is not record:
        rankings = _on_all_samples(
            Dynamics(record, targets, [r.leader for r in rankings]), rankings
        )
    return [exploration.challenged(ranking) for ranking in rankings]


def _rounds(dynamics: Dynamics, questions: Sequence[Question]) -> list[Ranking]:
    """Drift hides the terms that a law lacks. So while a law needs it, the next is chosen under
    less, and leniently. Once a choice repeats, what drift remains is tightened for good."""
    now = first = _first_path(dynamics)
    laws, seen, rich, tight = range(len(questions)), set[object](), False, False
    for count in tracked(range(MOST_ROUNDS), "rounds"):
        drifting = [i for i in laws if not tight and _drifts(dynamics, now, i)]
        view = now.with_less_drift(dynamics.mask(drifting))
        studies = [dynamics.study(view, i) for i in laws]
        lasts = [dynamics.terms(now, i) for i in laws]
        rankings = [questions[i].plain(studies[i], lasts[i]) for i in laws]
        stalled = count == PLAIN_ROUNDS or _forms(_chosen(rankings, drifting)) in seen
        if rich := rich or stalled or not drifting:
            rankings = [questions[i].enriched(rankings[i], studies[i], lasts[i]) for i in laws]
        chosen, leaders = _chosen(rankings, drifting), _chosen(rankings, [])
        choices = {_forms(chosen), _forms(leaders)} if rich else {_forms(chosen)}
        repeated, seen = bool(choices & seen), seen | choices
        if not drifting and (repeated or all(map(_within, leaders, dynamics.laws))):
            break
        tries = (
            dynamics.under(choice) for choice in ([leaders] if repeated else [chosen, leaders])
        )
        if not (
            settled := next(filter(None, (_settled(each, now, first) for each in tries)), None)
        ):
            break
        dynamics, now = settled
        if not tight and (repeated or count == MOST_ROUNDS - 3):
            tight, seen = True, {_forms(leaders)}
        now = _tightened(dynamics, now) if tight else now
    return rankings


def _drifts(dynamics: Dynamics, now: Regression, law: int) -> bool:
    return now.wiggles(dynamics.mask([law])) > SYSTEMATIC_SAMPLES


def _chosen(rankings: Sequence[Ranking], lenient: Sequence[int]) -> list[Candidate]:
    return [ranking.pilot if i in lenient else ranking.leader for i, ranking in enumerate(rankings)]


def _forms(laws: Sequence[Candidate]) -> tuple[object, ...]:
    return tuple(law.form for law in laws)


def _within(law: Candidate, last: Candidate | None) -> bool:
    """Whether a law only drops terms, and none so large that the path would respond otherwise."""
    if last is None:
        return not law.terms
    largest = lambda each: np.abs(each.solution.coefficients).max(initial=0)
    own, others = ({term.form for term in each.terms} for each in (law, last))
    return own == others or (own < others and largest(last) <= 2 * largest(law))


def _first_path(dynamics: Dynamics) -> Regression:
    values = np.array(list(dynamics.unknowns.values()))
    start = first_trajectory(dynamics.equations, dynamics.nodes(), values)
    now = settle(
        dynamics.equations,
        start,
        PASSES if len(values) else 2,
        tolerance=1 + len(start.nodes) / 1e3,
    )
    if now is None or now.rows.sum() < FEWEST_ROWS:
        count = int(start.nodes.seen.sum())
        cause = f"the runs have {count} samples in all, and too few of them follow another"
        raise PidslError(cause, hint=f"a law needs {FEWEST_ROWS} beyond those that fix each start")
    return now


def _settled(
    dynamics: Dynamics, last: Regression, first: Regression
) -> tuple[Dynamics, Regression] | None:
    """From the last path or, if that leads astray, from the first."""
    values = np.array(list(dynamics.unknowns.values()))
    for start in (last, first):
        trajectory = replace(start.trajectory, values=values)
        now = settle(dynamics.equations, trajectory, PASSES, tolerance=0.5)
        if now and now.squares < 2 * now.rows.sum() and now.trajectory.miss < 1:
            return dynamics, now
    return None


def _tightened(dynamics: Dynamics, now: Regression) -> Regression:
    """The error that remains of a law is systematic, and so is allowed only a few wiggles.

    But a law that explains little of its target keeps its drift: any curve can follow a random
    walk for a while.
    """
    good = [i for i in range(len(dynamics.laws)) if dynamics.study(now, i).explained > LEAST_R2]
    states = dynamics.mask(good)
    return tightened(now, states, SYSTEMATIC_SAMPLES * states.sum(), MATERIAL)


@stage("refitting on all samples")
def _on_all_samples(dynamics: Dynamics, rankings: Sequence[Ranking]) -> list[Ranking]:
    now, found = _tightened(dynamics, _first_path(dynamics)), []
    for i, ranking in enumerate(rankings):
        laws: list[Candidate] = [
            c for c in ranking.surrounded().contenders() if c.hypothesis.admitted
        ]
        library = {t: c.hypothesis.library[t] for c in laws for t in c.terms}
        narrow = ranking.leader.hypothesis.over(library)
        found.append(
            Ranking(
                search(
                    narrow,
                    dynamics.study(now, i),
                    seeds=[c.terms for c in laws[:LEADING]],
                    grow=False,
                )
            )
        )
    return found
