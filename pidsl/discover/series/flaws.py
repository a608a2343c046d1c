"""Two causes of a misfit that no sum of terms can mend: a delay, and a sensor that clips."""

from collections.abc import Iterator

import numpy as np

from pidsl.discover.hypotheses.inner import InnerFit
from pidsl.discover.selection.ranking import Ranking
from pidsl.discover.series.record import Record
from pidsl.model.expression import call, number
from pidsl.model.polynomial import Polynomial
from pidsl.numerics.linear import least_squares
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.results.findings import Finding
from pidsl.symbolic.library.terms import Generator, Term

DELAYS = 120  # that are tried, up to a quarter of a run
CLOSER = 5  # the factor by which a delay must cut the squared residual
PILED = 5  # times as many samples at an extreme as at the next level


def clipping(record: Record) -> Iterator[Finding]:
    """A signal that only comes to rest piles up too, but it never leaves that level again."""
    for field in (field for field in record.fields if field in record.evolving):
        runs = [
            values[np.isfinite(values)] for run in record.runs for values in [run.fields[field]]
        ]
        levels, counts = np.unique(np.concatenate(runs), return_counts=True)
        for end, inside in ((0, 1), (-1, -2)) if len(levels) > 2 else ():
            left = any((np.diff(1 * (values == levels[end])) < 0).any() for values in runs)
            if left and counts[end] > max(PILED * counts[inside], len(runs)):
                level = record.model.owners[field].unit.from_si(levels[end])
                yield Finding.of("clipping", field=field, level=level, count=counts[end])


def delay(record: Record, ranking: Ranking) -> Iterator[Finding]:
    """If a field's earlier value, alone or times a field, makes a far closer law."""
    plain, longest = ranking.searches[0].hypothesis, max(record.stretches, key=len)
    # A delay of a step or two only stands in for a higher derivative.
    least, span, model = 2 * np.median(np.diff(longest.times)), np.ptp(longest.times), record.model
    if model.space or not least < span / 4:
        return
    light, times = [t for t in plain.terms if t.weight <= 1], np.geomspace(least, span / 4, DELAYS)
    factors = [t for t in light if not t.fields or t.fields[0].name in record.evolving]
    pairs = [(field, factor) for field in light if field.fields for factor in factors]
    lagged = [_lagged(plain.generator, *pair, time) for pair in pairs for time in times.tolist()]
    columns = InnerFit(
        plain.generator, ranking.study, ranking.searches[0].dictionary.weights
    ).columns([*light, *lagged])
    fits = (columns[..., [*range(len(light)), i]] for i in range(len(light), columns.shape[2] - 1))
    left = [sum_of_squares(least_squares(fit, columns[..., -1])[1].ravel()) for fit in fits]
    left = np.reshape(left, (len(pairs), DELAYS)) / sum_of_squares(columns[..., -1].ravel())
    # With ever shorter delays a field and its earlier value make up its own rate, which is no dip.
    dips = np.where(left[:, 1:-1] < np.minimum(left[:, :-2], left[:, 2:]), left[:, 1:-1], np.inf)
    if dips.min(initial=np.inf) < ranking.leader.solution.expected / CLOSER:
        pair, place = divmod(int(dips.argmin()), DELAYS - 2)
        field, clock = pairs[pair][0].fields[0].name, model.quantities[model.axes[-1]].unit
        yield Finding.of(
            "delay", field=field, time=times[place + 1] / clock.factor, unit=clock.text
        )


def _lagged(generator: Generator, field: Term, factor: Term, time: float) -> Term:
    earlier = field.components[0].apply("lag", Polynomial.number(time))
    missing = factor.missing * field.missing / generator.task.target.dimension
    form = call("*", factor.form, call("lag", field.form, number(time)))
    return Term(
        form, (factor.components[0] * earlier,), missing, generator.carriers.find(missing, {})
    )
