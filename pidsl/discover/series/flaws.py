"""Two causes of a misfit that no sum of terms can mend: a delay, and a sensor that clips."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.discover.hypotheses.hypothesis import DEPARTURE_COST, Hypothesis, priced
from pidsl.discover.selection.ranking import Ranking
from pidsl.discover.selection.search import REACH
from pidsl.discover.series.record import Record
from pidsl.model.expression import call, name, number, product
from pidsl.model.polynomial import Polynomial
from pidsl.results.findings import Finding
from pidsl.symbolic.library.terms import Term

DELAYS = 40  # that are tried, from one step to a quarter of a run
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
    """If a field's earlier value, alone or times a field, makes a decisively better law."""
    plain, longest = ranking.searches[0].hypothesis, max(record.stretches, key=len)
    model, fields = (
        record.model,
        [t for t in plain.terms if t.weight <= 1 and len(t.components) == 1],
    )
    step, span = np.median(np.diff(longest.times)), np.ptp(longest.times)
    if model.space or not step < span / 4:
        return
    lagged = {}
    for term in (term for term in fields if term.fields):
        for time in np.geomspace(step, span / 4, DELAYS).tolist():
            earlier = term.components[0].apply("lag", Polynomial.number(time))
            for factor in fields:
                form = product([factor.form, call("lag", name(term.fields[0].name), number(time))])
                missing = factor.missing / model.quantities[term.fields[0].name].dimension
                carriers = plain.generator.carriers.find(missing, {})
                whole = Term(
                    form, (factor.components[0] * earlier,), missing, carriers, factor.fields
                )
                lagged[whole] = term.fields[0].name, time
    free = plain.generator.varied(replace(model, any_unknown=True))
    library = {**plain.library, **priced(list(lagged))}
    best = ranking.tried(Hypothesis(free, library, DEPARTURE_COST, admitted=False)).candidates[0]
    sizes = {
        lagged[t]: abs(c) for t, c in zip(best.terms, best.solution.coefficients) if t in lagged
    }
    if sizes and best.score < ranking.candidates[0].score - REACH:
        field, time = max(sizes, key=sizes.__getitem__)
        clock = model.quantities[model.axes[-1]].unit
        yield Finding.of("delay", field=field, time=time / clock.factor, unit=clock.text)
