"""The page of a `fit` result, with the words for what it found."""

import math
import re
from collections.abc import Iterator, Sequence

from pidsl.model.expression import Node, call, name, number, power
from pidsl.model.model import Model
from pidsl.model.units import Unit
from pidsl.model.wording import counted, listed, percent
from pidsl.present.fields import function_blocks
from pidsl.present.numbers import explained, significant, supported
from pidsl.present.page import Block, Cell, Equation, Page, Table
from pidsl.present.symbolic import sides, unit_node, with_unit
from pidsl.results.estimate import Estimate
from pidsl.results.fit import Agreement, FitRecord, Fitted, Start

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
    rough = any(one.error > 1e-3 for one in record.agreements)
    for constant in (c for c in record.constants if c.run is None):
        blocks.append(
            Equation(
                name(constant.name), _estimated(constant, model.owners[constant.name].unit, rough)
            )
        )
    blocks += (block for function in record.functions for block in function_blocks(function))
    blocks += _by_run(model, [c for c in record.constants if c.run is not None])
    blocks += _start(model, record.starts[0]) if len(record.runs) == len(record.starts) == 1 else []
    return Page(model, title, [*blocks, _quality(record)], fit_notes(record))


def _estimated(constant: Fitted, unit: Unit | None = None, rough: bool = False) -> Node:
    """A value with its margin, or else with the ends of its interval."""
    value, (low, high) = constant.value, constant.interval
    near, far = sorted((value - low, high - value))
    shown = lambda node: with_unit(node, unit) if unit else node
    # Rough data may fix a value, such as a date, to more digits than ± shows.
    is_fine = rough and far < 1e-6 * abs(value)
    if math.isfinite(far) and far <= LOPSIDED * near and not is_fine:
        return shown(Node("estimate", value=Estimate(value, far)))
    digits = 3 + (max(0, int(math.log10(abs(value) / far))) if value and 0 < far < math.inf else 0)
    ends = [number(significant(end, digits)) for end in (low, high) if math.isfinite(end)]
    words = lambda text: Node("words", value=text)
    if len(ends) == 2:
        interval = call("row", words("95% in"), call(",", *ends))
    else:
        side = "above" if high == math.inf else "below"
        interval = call("row", words(f"95% {side}"), *ends) if ends else words("not fixed")
    return call("list", shown(number(significant(value, digits))), interval)


def _by_run(model: Model, constants: Sequence[Fitted]) -> list[Block]:
    runs = sorted({str(c.run) for c in constants}, key=_natural)
    names = list(dict.fromkeys(c.name for c in constants))
    cells = {(c.run, c.name): c for c in constants}
    units = [model.owners[key].unit for key in names]
    heads = [
        name(k) if u.text == "1" else call("list", name(k), unit_node(u))
        for k, u in zip(names, units)
    ]
    rows: list[list[Cell]] = [
        [run, *(_estimated(cells[run, key]) for key in names)] for run in runs[:SHOWN_RUNS]
    ]
    more = [f"`unknowns` holds {counted(len(runs) - len(rows), 'more run')}."] * (
        len(runs) > len(rows)
    )
    return [Table(["run", *heads], rows), *more] if constants else []


def _natural(label: str) -> list[str | float]:
    """2 comes before 10."""
    return [float(p) if i % 2 else p for i, p in enumerate(re.split(r"([0-9]+\.?[0-9]*)", label))]


def _start(model: Model, start: Start) -> list[Block]:
    axis = model.quantities[model.axes[0]]
    given = {c.atom.name for c in model.conditions if c.at == start.at and not any(c.atom.orders)}
    values = [
        f"{key} = {_with_unit(q.unit.from_si(value), q.unit, 4)}"
        for key, value in start.state.items()
        if (q := model.owners.get(key)) and key not in given
    ]
    moment = f"{axis.name} = {_with_unit(axis.unit.from_si(start.at), axis.unit, 10)}"
    return [f"At {moment} the trajectory has {listed(values)}."] if values else []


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
    owner = model.owners.get(one.response)
    of = f" of {one.response}" * (named or not owner)
    if one.noise == "stated":
        return f"reduced chi-square{of} {one.chi_square:.3g}"
    floor = _with_unit(one.floor / owner.unit.factor, owner.unit) if owner else f"{one.floor:.2g}"
    parts = {"constant": [floor], "proportional": [percent(one.share)]}
    return f"scatter{of} {' and '.join(parts.get(one.noise, [floor, percent(one.share)]))}"


def _with_unit(value: float, unit: Unit, digits: int = 2) -> str:
    return f"{significant(value, digits):.10g} {unit.text}".removesuffix(" 1")


def fit_notes(record: FitRecord) -> tuple[str, ...]:
    notes = (
        *_misfits(record),
        *_mends(record),
        *_differing(record),
        *_wild(record),
        *_ambiguities(record),
        *_bounds(record),
    )
    part = (
        f"The record is long, so stretches that cover {percent(record.covered)} of it were fitted."
    )
    return (*notes, *[part] * (record.covered < 0.9), *record.remarks)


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


def _differing(record: FitRecord) -> Iterator[str]:
    if record.differing:
        names = listed(list(record.differing))
        yield f"The runs differ: declaring {names} `per run` would remove most of the misfit."


def _wild(record: FitRecord) -> Iterator[str]:
    for one in record.agreements:
        if one.wild and one.error > NEGLIGIBLE and (owner := record.model.owners.get(one.response)):
            values = [
                _with_unit(owner.unit.from_si(value), owner.unit, 4) for value in one.wild[:3]
            ]
            which = listed(values + ["more"] * (len(one.wild) > 3))
            far = f"{one.response} = {which}"
            yield f"Far off the fit, and yet fitted: {far}. `where` leaves rows out."


def _ambiguities(record: FitRecord) -> Iterator[str]:
    if not record.found:  # what the data fixes of a wrong equation is of no interest
        return
    if record.combinations:
        fixed = []
        for combination in record.combinations:
            value, margin, exponent = supported(combination.estimate)
            tens = f"e{exponent}" * bool(exponent)
            spelt = f"{value}{tens}" + f" ± {margin}{tens}" * bool(margin)
            fixed.append(f"{combination.node} = {spelt} {combination.unit}".removesuffix(" 1"))
        yield f"The data cannot separate {_free(record)}. It fixes only {listed(fixed)}."
    elif record.free:
        yield f"The data does not fix {_free(record)}: far other values fit as well."
    if record.rival:
        unit = lambda key: record.model.owners[key].unit
        values = [
            f"{key} = {_with_unit(value, unit(key), 4)}" for key, value in record.rival.items()
        ]
        yield f"Other values fit as well, outside these intervals: {listed(values)}."


def _free(record: FitRecord) -> str:
    runs: dict[str, list[str]] = {}
    for constant in (record.constants[i] for i in record.free):
        runs.setdefault(constant.name, []).extend([constant.run] if constant.run else [])
    where = lambda own: f" in run {own[0]}" if len(own) == 1 else f" in {len(own)} runs" * bool(own)
    return listed([key + where(own) for key, own in runs.items()])


def _bounds(record: FitRecord) -> Iterator[str]:
    for key in dict.fromkeys(constant.name for constant in record.constants):
        unknown = record.model.owners[key]
        ends = [unknown.unit.from_si(end) for end in unknown.bounds]
        if any(c.value in ends for c in record.constants if c.name == key):
            yield f"{key} lies on its bound, and the data would take it farther."
