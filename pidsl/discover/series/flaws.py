"""Two causes of a misfit that no sum of terms can mend: a delay, and a sensor that clips."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, priced
from pidsl.discover.selection.ranking import Ranking
from pidsl.discover.series.record import Record
from pidsl.model.expression import call, number
from pidsl.model.polynomial import Polynomial
from pidsl.results.findings import Finding
from pidsl.symbolic.library.terms import Generator, Term

DELAYS = 40  # that are tried, from one step to a quarter of a run
CLOSER = 4
PILED = 5  # times as many samples at an extreme as at the next level


def clipping(record: Record) -> Iterator[Finding]:
    for field in record.fields:
        values = np.concatenate([run.fields[field] for run in record.runs])
        levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        for end, inside in (
            ((0, 1), (-1, -2)) if field in record.evolving and len(levels) > 2 else ()
        ):
            if counts[end] > PILED * counts[inside] and counts[end] > len(record.runs):
                level = record.model.owners[field].unit.from_si(levels[end])
                yield Finding.of("clipping", field=field, level=level, count=counts[end])


def delay(record: Record, ranking: Ranking) -> Iterator[Finding]:
    """If a field's earlier value, alone or times a field, makes a far closer law."""
    plain, longest = ranking.searches[0].hypothesis, max(record.stretches, key=len)
    step, span, model = np.median(np.diff(longest.times)), np.ptp(longest.times), record.model
    if model.space or not step < span / 4:
        return
    light, times = [t for t in plain.terms if t.weight <= 1], np.geomspace(step, span / 4, DELAYS)
    lagged = {
        _lagged(plain.generator, field, factor, time): (field.fields[0].name, time)
        for field, factor, time in product(light, light, times.tolist())
        if field.fields and (not factor.fields or factor.fields[0].name in record.evolving)
    }
    library = {**{term: plain.library[term] for term in light}, **priced(list(lagged))}
    free = Hypothesis(plain.generator.varied(replace(model, any_unknown=True)), library)
    tried = ranking.tried(free, [[*light, term] for term in lagged], grow=False)
    best = tried.searches[-1].best
    for field, time in (lagged[term] for term in tried.searches[-1].terms(best) if term in lagged):
        # With the shortest delay, a field and its earlier value only make up its own rate.
        if time > step and best.expected < ranking.leader.solution.expected / CLOSER:
            clock = model.quantities[model.axes[-1]].unit
            yield Finding.of("delay", field=field, time=time / clock.factor, unit=clock.text)


def _lagged(generator: Generator, field: Term, factor: Term, time: float) -> Term:
    earlier = field.components[0].apply("lag", Polynomial.number(time))
    missing = factor.missing * field.missing / generator.task.target.dimension
    form = call("*", factor.form, call("lag", field.form, number(time)))
    return Term(
        form, (factor.components[0] * earlier,), missing, generator.carriers.find(missing, {})
    )
