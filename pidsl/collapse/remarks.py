"""What a careful colleague would add to a collapse."""

from collections.abc import Iterator

import numpy as np

from pidsl.collapse.attempt import Attempt
from pidsl.collapse.laws import Intervals
from pidsl.collapse.response import CURVE_ROWS
from pidsl.collapse.sample import SEARCH_ROWS
from pidsl.model.wording import listed, percent
from pidsl.results.collapse import product_values
from pidsl.symbolic.group import Group
from pidsl.symbolic.steady import steady_groups

FEW_ROWS = 6  # for each group that varied
MOST = 0.95  # of the variance
LOOSE = 0.25  # an exponent with a wider margin could be the next half as well


def _label(group: Group) -> str:
    return f"{group.name} = {group}" if group.title else str(group)


def _present(attempt: Attempt) -> list[str]:
    return [name for group in (*attempt.groups, *attempt.outputs) for name, _ in group.powers]


def failure_notes(attempt: Attempt) -> Iterator[str]:
    for verdict in attempt.verdicts:
        if not verdict.found:
            yield (
                f"No group of the inputs explains {verdict.response.target}: the best attempt "
                f"leaves a scatter of {percent(verdict.scatter)} on rows that it has not seen."
            )


def law_notes(attempt: Attempt, exponents: Intervals) -> Iterator[str]:
    space = attempt.space
    for verdict in attempt.verdicts:
        if not attempt.groups and verdict.scatter > 1e-3:
            output = verdict.response.output
            yield f"{output} scatters by {percent(verdict.scatter)} about its constant."
    if len(attempt.sample) < FEW_ROWS * max(1, space.size) and attempt.groups:
        yield (
            f"{len(attempt.sample)} points are few for choosing among {space.size} group(s): "
            "chance may have a part in this answer, and r2 flatters it."
        )
    tied = {name for vector in space.steady_groups for name in space.powers(vector)}
    tied.update(space.entangled())
    if idle := [name for name in space.names if name not in {*_present(attempt), *tied}]:
        yield f"{listed(idle)} {'does' if len(idle) == 1 else 'do'} not matter in this data."
    if len(attempt.groups) > 1 and any(len(a.groups) > len(a.plain) for a in attempt.answers):
        yield "The data fixes only the span of the groups: their products would serve as well."
    margins = [(e.margin, name) for row in exponents.values() for name, e in row.items()]
    varied = {name for name, moves in zip(space.names, space.varied) if moves}
    if loose := sorted({name for margin, name in margins if margin > LOOSE} & varied):
        yield (
            f"The table fixes the exponent of {listed(loose)} only loosely. "
            f"Vary {max(pair for pair in margins if pair[1] in varied)[1]} more widely next."
        )


def rival_notes(final: Attempt, first: Attempt) -> Iterator[str]:
    """Say if more groups would fit better, or if fewer do nearly all the work."""
    gain = np.expm1(final.verdicts[0].miss - first.verdicts[0].miss)
    if len(final.groups) < len(first.groups) and gain > 0.1:
        yield (
            f"The typical misfit is {percent(gain)} above that of all {len(first.groups)} groups, "
            "which reduce nothing. What is left may be systematic error, or a weak further group."
        )
    for fewer in first.narrower:
        count, share = len(fewer.groups), min(fewer.verdicts[0].collapsed, 0.999)
        if share > MOST and fewer.simple and count < len(final.groups):
            yield (
                f"{listed([_label(group) for group in fewer.groups])} alone "
                f"{'explains' if count == 1 else 'explain'} {percent(share, 3)} of the variance "
                f"of {fewer.outputs[0]}: ask for that answer `with groups = {count}`."
            )
            return


def steady_notes(attempt: Attempt) -> Iterator[str]:
    model, space, sample = attempt.model, attempt.space, attempt.searched
    lawful = attempt.task.constrained
    if space.size == len(space.null):
        return
    appearances = _present(attempt)
    for group in steady_groups(model, space.names, space.logs):
        value = np.median(product_values(group.powers, sample.inputs, len(sample)))
        names = [name for name, _ in group.powers]
        best = min(sorted(names), key=lambda n: (n in model.constants, appearances.count(n)))
        yield (
            f"{_label(group)} never varied (it is {value:.4g}), so the law holds for that value "
            f"only, and the table cannot fix the exponents of {listed(names)} apart from it. "
            f"Vary {best} next."
        )
    if lawful and (names := space.entangled()):
        yield (
            f"{listed(names)} never varied independently, so the table cannot fix their exponents "
            f"apart. Vary {min(names, key=appearances.count)} on its own next."
        )


def row_notes(attempt: Attempt) -> Iterator[str]:
    total, searched, what = len(attempt.sample), len(attempt.searched), "rows"
    yield from attempt.sample.notes
    if total < len(attempt.sample.whole):
        what = "settings"
        yield (
            f"The {len(attempt.sample.whole)} rows repeat {total} settings of the inputs. The fit "
            "takes the median of each, and r2 tests every row without its repeats."
        )
    if searched < total:
        why = "spread over the table" if searched == SEARCH_ROWS else "alike in sign and not near 0"
        yield f"The exponents were sought in {searched} of the {total} {what}, {why}."
    if total > CURVE_ROWS:
        yield f"The curve was fitted to {CURVE_ROWS} {what}, evenly spread, and tested on all."
    for verdict in attempt.verdicts:
        target, undefined, wild = verdict.response.target, verdict.undefined, verdict.wild
        if undefined:
            yield f"{undefined} row(s) divide by zero in a group of {target}, and are left out."
        if wild and verdict.found:
            yield f"{wild} row(s) lie far from the curve of {target}: the fit and r2 omit them."
