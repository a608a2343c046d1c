"""The page of a `fit` result, with the words for what it found."""

import math
from collections.abc import Iterator, Sequence

from pidsl.model.expression import Node, name, number, power
from pidsl.model.model import Model
from pidsl.model.units import Unit
from pidsl.model.wording import counted, listed, percent
from pidsl.present.laws import measured
from pidsl.present.numbers import explained, significant, supported
from pidsl.present.page import Block, Cell, Equation, Page, Table
from pidsl.present.symbolic import sides, unit_node, with_unit
from pidsl.results.estimate import Estimate
from pidsl.results.fit import Agreement, FitRecord, Fitted

LOPSIDED = 1.5  # an interval whose sides differ by more than this factor is given by its ends
NEGLIGIBLE = 1e-6  # of a response's variation: a smaller misfit is not worth a note
SHOWN_RUNS = 20


def fit_page(record: FitRecord, components: bool = False) -> Page:
    model, first = record.model, record.lines[0]
    title = (
        f"fit {first}"
        if len(record.lines) == 1
        else f"fit {listed([str(g.left) for g in record.lines])}"
    )
    blocks: list[Block] = [] if record.found else ["The data contradicts this. Its best fit:"]
    blocks += [e for line in record.lines for e in sides(line.left, line.right, model, components)]
    for constant in (c for c in record.constants if c.run is None):
        value, ends = _estimated(constant)
        unit = model.owners[constant.name].unit
        blocks.append(Equation(name(constant.name), with_unit(value, unit), label=ends))
    blocks += _by_run(model, [c for c in record.constants if c.run is not None])
    return Page(model, title, [*blocks, _quality(record)], fit_notes(record))


def _estimated(constant: Fitted) -> tuple[Node, str]:
    """A value with its margin, or else with the ends of its interval."""
    value, (low, high) = constant.value, constant.interval
    near, far = sorted((value - low, high - value))
    if math.isfinite(far) and far <= LOPSIDED * near:
        return measured(Estimate(value, far)), ""
    digits = 3 + (max(0, int(math.log10(abs(value) / far))) if value and 0 < far < math.inf else 0)
    ends = [f"{end:.{digits}g}" for end in (low, high) if math.isfinite(end)]
    words = (
        " to ".join(ends)
        if len(ends) == 2
        else f"{'above' if high == math.inf else 'below'} {''.join(ends)}"
    )
    return number(significant(value, digits)), f"95%: {words}" if ends else "not fixed by the data"


def _by_run(model: Model, constants: Sequence[Fitted]) -> list[Block]:
    runs, names = (
        list(dict.fromkeys(getattr(c, key) for c in constants)) for key in ("run", "name")
    )
    cells: dict[tuple[str | None, str], Cell] = {}
    for constant in constants:
        value, ends = _estimated(constant)
        cells[constant.run, constant.name] = (
            Node("row", (value, Node("words", value=f"({ends})"))) if ends else value
        )
    unit = lambda key: model.owners[key].unit
    heads = [
        Node("list", (name(k), unit_node(unit(k)))) if unit(k).text != "1" else name(k)
        for k in names
    ]
    rows = [[run, *(cells[run, key] for key in names)] for run in runs[:SHOWN_RUNS]]
    more = [f"`unknowns` holds {counted(len(runs) - len(rows), 'more run')}."] * (
        len(runs) > len(rows)
    )
    return [Table(["run", *heads], rows), *more] if constants else []


def _quality(record: FitRecord) -> tuple[Cell, ...]:
    noises = [
        _noise(record.model, one, len(record.agreements) > 1)
        for one in record.agreements
        if one.noise
    ]
    rows = sum(one.rows for one in record.agreements)
    size = counted(rows, "value" if noises else "window") + f" in {len(record.runs)} runs" * (
        len(record.runs) > 1
    )
    margins = ["margins are 95% intervals"] * bool(record.constants)
    text = "; ".join([f" = {explained(record.r2)} on {size}", *noises, *margins])
    return power(Node("words", value="r"), 2), f"{text}."


def _noise(model: Model, one: Agreement, named: bool) -> str:
    of = f" of {one.response}" * named
    if one.noise == "stated":
        return f"reduced chi-square{of} {one.chi_square:.3g}"
    owner = model.owners.get(one.response)
    floor = (
        _with_unit(one.floor / owner.unit.factor, owner.unit) if owner else f"{one.floor:.2g} in SI"
    )
    parts = [floor] * (one.noise != "proportional") + [percent(one.share)] * (
        one.noise != "constant"
    )
    return f"scatter{of} {' and '.join(parts)}"


def _with_unit(value: float, unit: Unit, digits: int = 2) -> str:
    return f"{significant(value, digits):g} {unit.text}".removesuffix(" 1")


def fit_notes(record: FitRecord) -> tuple[str, ...]:
    notes = (*_misfits(record), *_mends(record), *_ambiguities(record), *_bounds(record))
    return (*notes, *record.remarks)


def _misfits(record: FitRecord) -> Iterator[str]:
    for one in (one for one in record.agreements if one.error > NEGLIGIBLE):
        size = f"{one.response} misses by {percent(one.error)} of its variation"
        if one.noise == "stated" and one.chi_square > 2 and (not one.holds or record.constants):
            times = f"{math.sqrt(one.chi_square):.2g} times the stated errors"
            yield f"The fit of {one.response} misses by {times}" + (
                ", and the intervals are widened to match." if record.constants else "."
            )
        elif not one.holds:
            yield f"The fit of {size}, and that is no noise."
        elif one.systematic > 0.5:
            yield f"The equation only approximates the data: the fit of {size}, and not at random."
    drifting = [one for one in record.agreements if one.drifts_along and one.error > NEGLIGIBLE]
    if drifting and record.widening >= 1.1 and record.found:
        alike = f"Residuals that are neighbours in {drifting[0].drifts_along} are alike"
        times = f"up to {record.widening:.2g} times wider"
        if record.widened:
            yield f"{alike}, so the intervals are {times} than independent ones would give."
        else:
            ignored = "Plain least squares ignores that"
            yield f"{alike}. {ignored}; allowing for it would make the intervals {times}."


def _mends(record: FitRecord) -> Iterator[str]:
    for mend in record.mends if any(one.error > NEGLIGIBLE for one in record.agreements) else ():
        term = "A constant term" if mend.term == number(1) else f"A term in {mend.term}"
        where = f" in the equation for {record.lines[mend.line].left}" * (len(record.lines) > 1)
        yield f"{term}{where} would cut the misfit to {percent(mend.left)} of its size."


def _ambiguities(record: FitRecord) -> Iterator[str]:
    if record.combinations:
        fixed = []
        for combination in record.combinations:
            value, margin, exponent = supported(combination.estimate)
            tens = f"e{exponent}" * bool(exponent)
            spelt = f"{value}{tens}" + f" ± {margin}{tens}" * bool(margin)
            fixed.append(f"{combination.node} = {spelt} {combination.unit}".removesuffix(" 1"))
        free = listed(list(record.free))
        yield f"The data cannot separate {free}. It fixes only {listed(fixed)}."
    elif record.free:
        verb = "separate" if len(record.free) > 1 else "fix"
        yield f"The data cannot {verb} {listed(list(record.free))}: far other values fit as well."
    if record.rival:
        unit = lambda key: record.model.owners[key].unit
        values = [
            f"{key} = {_with_unit(value, unit(key), 4)}" for key, value in record.rival.items()
        ]
        yield f"Other values fit as well, outside these intervals: {listed(values)}."


def _bounds(record: FitRecord) -> Iterator[str]:
    for key in dict.fromkeys(constant.name for constant in record.constants):
        unknown = record.model.owners[key]
        ends = [unknown.unit.from_si(end) for end in unknown.bounds]
        if any(c.value in ends for c in record.constants if c.name == key):
            yield f"{key} lies on its bound, and the data would take it farther."
