"""Answer questions by shooting."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pidsl.data.records import Run
from pidsl.discover.answer import Answer, answer
from pidsl.discover.hypotheses.plain import with_own_terms
from pidsl.discover.series import flaws
from pidsl.discover.series.record import Record
from pidsl.discover.series.rounds import rank_together
from pidsl.discover.series.study import ShootingStudy
from pidsl.model.errors import located
from pidsl.model.model import Model
from pidsl.model.tasks import Discover
from pidsl.results.findings import Finding
from pidsl.symbolic.library.terms import Generator


def answers(
    model: Model, tasks: Sequence[Discover], runs: Sequence[Run], fitted: Mapping[str, float]
) -> Iterator[tuple[Discover, Answer]]:
    """All together, but for questions about the same field, which take turns."""
    while tasks:
        batch, evolving = list[Discover](), list[str]()
        for task in tasks:
            if not (names := {rate.name for rate in task.target.rates}) & set(evolving):
                batch, evolving = [*batch, task], [*evolving, *names]
        with located(batch[0].span):
            record = Record.of(model, runs, evolving)
            generators = [Generator(model, with_own_terms(model, task)) for task in batch]
            rankings = rank_together(record, generators)
        for task, ranking, generator in zip(batch, rankings, generators):
            assert isinstance(study := ranking.study, ShootingStudy)
            found, findings = answer(model, task, ranking, fitted, generator.residuals, study.r2)
            if not ranking.leader.near_noise or found.approximate:
                findings += [*flaws.clipping(record), *flaws.delay(study.record, ranking)]
            findings += [Finding.of("spikes_dropped", count=record.spikes)] * bool(record.spikes)
            yield task, (replace(found, noise=study.noise), findings)
        tasks = [task for task in tasks if task not in batch]
