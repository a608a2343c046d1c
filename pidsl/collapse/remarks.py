"""What a careful colleague would add to a collapse."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pidsl.collapse.assessment import CURVE_ROWS
from pidsl.collapse.exponents.intervals import Intervals
from pidsl.collapse.reduction import Reduction
from pidsl.collapse.sample import SEARCH_ROWS
from pidsl.model.wording import listed, percent
from pidsl.results.collapse import product_values
from pidsl.symbolic.group import Group
from pidsl.symbolic.steady import STEADY, steady_groups

FEW_ROWS = 6  # for each group that varied
MOST = 0.95  # of the variance
LOOSE = 0.25  # an exponent with a wider margin could be the next half as well


def _label(group: Group) -> str:
    return f"{group.name} = {group}" if group.title else str(group)


def _present(reduction: Reduction) -> list[str]:
    return [name for group in (*reduction.groups, *reduction.outputs) for name, _ in group.powers]


def failure_notes(reduction: Reduction) -> Iterator[str]:
    for assessment in reduction.assessments:
        if not assessment.found:
            yield (
                f"No group of the inputs explains {assessment.response.target}: the best attempt "
                f"leaves a scatter of {percent(assessment.scatter)} on rows that it has not seen."
            )


def law_notes(reduction: Reduction, exponents: Intervals) -> Iterator[str]:
    space = reduction.space
    for assessment in reduction.assessments:
        if not reduction.groups and assessment.scatter > 1e-3:
            output = assessment.response.output
            yield f"{output} scatters by {percent(assessment.scatter)} about its constant."
    if len(reduction.sample) < FEW_ROWS * max(1, space.size) and reduction.groups:
        yield (
            f"{len(reduction.sample)} points are few for choosing among {space.size} group(s): "
            "chance may have a part in this answer, and r2 flatters it."
        )
    tied = {name for vector in space.steady_groups for name in space.powers(vector)}
    tied.update(space.entangled(), (constant.name for constant in reduction.constants))
    absent = [name for name in space.names if name not in {*_present(reduction), *tied}]
    felt = {n for row in exponents.values() for n, e in row.items() if abs(e.value) > e.margin > 0}
    if idle := [name for name in absent if name not in felt]:
        yield f"{listed(idle)} {'does' if len(idle) == 1 else 'do'} not matter in this data."
    if weak := [name for name in absent if name in felt]:
        yield f"The effect of {listed(weak)} is left out: it is too weak to tell from chance."
    yield from _unfixed(reduction)
    lawless = reduction.assessments[0].response.formula is None
    if (
        lawless
        and len(reduction.groups) > 1
        and any(len(a.groups) > len(a.plain) for a in reduction.answers)
    ):
        yield "The data fixes only the span of the groups: their products would serve as well."
    margins = [(e.margin, name) for row in exponents.values() for name, e in row.items()]
    varied = {name for name, moves in zip(space.names, space.varied) if moves}
    varied &= set(_present(reduction))
    if lawless and (loose := sorted({n for margin, n in margins if margin > LOOSE} & varied)):
        yield (
            f"The table fixes the exponent of {listed(loose)} only loosely. "
            f"Vary {max(pair for pair in margins if pair[1] in varied)[1]} more widely next."
        )


def _unfixed(reduction: Reduction) -> Iterator[str]:
    present, response = _present(reduction), reduction.assessments[0].response
    unfixed = [c.name for c in reduction.constants if c.name in present and not c.estimate.margin]
    if unfixed and response.formula is not None:
        yield f"The data cannot fix {listed(unfixed)} apart: 1 in its own unit stands for each."


def decisive_notes(reduction: Reduction) -> Iterator[str]:
    offers = reduction.assessments[0].response.shortlist[:2]
    held = {n for offer in offers for g in (offer.output, *offer.groups) for n, _ in g.powers}
    names = sorted(held & reduction.decisive.keys() - reduction.model.constants.keys())
    units = {name: reduction.model.owners[name].unit for name in names}
    settings = [
        f"{name} = {unit.from_si(reduction.decisive[name]):.3g} {unit.text}".removesuffix(" 1")
        for name, unit in units.items()
    ]
    if settings:
        yield f"A measurement at {listed(settings)} would best tell the first two formulas apart."


def rival_notes(final: Reduction, first: Reduction) -> Iterator[str]:
    """Say if fewer groups do nearly all the work."""
    for fewer in first.narrower if final.assessments[0].response.formula is None else ():
        count, share = len(fewer.groups), min(fewer.assessments[0].collapsed, 0.999)
        if share > MOST and fewer.simple and count < len(final.groups):
            yield (
                f"{listed([_label(group) for group in fewer.groups])} alone "
                f"{'explains' if count == 1 else 'explain'} {percent(share, 3)} of the variance "
                f"of {fewer.outputs[0]}: ask for that answer `with groups = {count}`."
            )
            return


def input_notes(reduction: Reduction) -> Iterator[str]:
    model, space, sample = reduction.model, reduction.space, reduction.searched
    lawful = reduction.task.constrained
    yield from _sums(reduction)
    if space.size == len(space.null):
        return
    appearances = _present(reduction)
    unknowns = {constant.name for constant in reduction.constants}
    columns = [i for i, name in enumerate(space.names) if name not in unknowns]
    varied = {name for name, moves in zip(space.names, space.varied) if moves}
    for group in steady_groups(model, [space.names[i] for i in columns], space.logs[:, columns]):
        value = np.median(product_values(group.powers, sample.inputs, len(sample)))
        names = [name for name, _ in group.powers]
        if not group.title and len(varied & set(names)) > 1:
            yield (
                f"{group} never varied (it is {value:.4g}), though its factors did. If that is an "
                f"identity, one of {listed(sorted(varied & set(names)))} is needless. If not, the "
                "law holds for that value only."
            )
            continue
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


def _sums(reduction: Reduction) -> Iterator[str]:
    """An input that is the sum of two others, which no product reveals."""
    space, inputs = reduction.space, reduction.searched.inputs
    varied = [name for name, moves in zip(space.names, space.varied) if moves]
    unit = lambda name: reduction.model.owners[name].dimension
    for a, b in combinations(varied, 2):
        for c in (c for c in varied if c not in (a, b) and unit(a) == unit(b) == unit(c)):
            if np.allclose(inputs[a] + inputs[b], inputs[c], rtol=STEADY, atol=0):
                yield f"{c} = {a} + {b} in every row: these inputs are tied by an identity."


def row_notes(reduction: Reduction) -> Iterator[str]:
    total, searched, what = len(reduction.sample), len(reduction.searched), "rows"
    yield from reduction.sample.notes
    if total < len(reduction.sample.whole):
        what = "settings"
        yield (
            f"The {len(reduction.sample.whole)} rows repeat {total} settings of the inputs. The "
            "curve follows the median of each, and r2 tests every row without its repeats."
        )
    if searched < total:
        why = "spread over the table" if searched == SEARCH_ROWS else "alike in sign and not near 0"
        yield f"The exponents were sought in {searched} of the {total} {what}, {why}."
    if total > CURVE_ROWS:
        yield f"The curve was fitted to {CURVE_ROWS} {what}, evenly spread, and tested on all."
    for assessment in reduction.assessments:
        target, undefined, wild = assessment.response.target, assessment.undefined, assessment.wild
        if undefined:
            yield f"{undefined} row(s) divide by zero in a group of {target}, and are left out."
        if wild and assessment.found:
            yield f"{wild} row(s) lie far from the curve of {target}: the fit and r2 omit them."


ALWAYS = decisive_notes, input_notes, row_notes  # whether or not the groups explain the target
