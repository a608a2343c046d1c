"""The page of a scale model."""

from pidsl.model.expression import Node, name, number
from pidsl.model.model import Model
from pidsl.model.units import Unit
from pidsl.model.wording import listed
from pidsl.present.numbers import significant
from pidsl.present.page import Block, Cell, Equation, Page, Table
from pidsl.present.symbolic import powers_node, unit_node, with_unit
from pidsl.symbolic.similarity import Conflict, Similarity


def similarity_page(model: Model, design: Similarity) -> Page:
    lost = {conflict.group: conflict.ratio for conflict in design.conflicts}
    fate = lambda group: f"{lost[group]:.4g} times the prototype's" if group in lost else "kept"
    blocks: list[Block] = [
        Equation(name(key), with_unit(_value(model, design, key, ratio), _unit(model, key)))
        for key, ratio in design.ratios.items()
        if key in design.full and key not in design.settings
    ]
    blocks += [_table(model, design)]
    blocks += [Equation(name(g.name), powers_node(g.powers), label=fate(g)) for g in design.groups]
    title = f"Scale model that loses {listed([g.name for g in lost])}" if lost else ""
    notes = [*(_explained(model, design, conflict) for conflict in design.conflicts), *design.notes]
    return Page(model, title or "Scale model that keeps every group", blocks, notes)


def _unit(model: Model, key: str) -> Unit:
    return (model.quantities.get(key) or model.owners[key]).unit


def _scaled(model: Model, design: Similarity, key: str, ratio: float) -> float:
    return significant(_unit(model, key).from_si(design.full[key] * ratio))


def _value(model: Model, design: Similarity, key: str, ratio: float) -> Node:
    return number(_scaled(model, design, key, ratio))


def _table(model: Model, design: Similarity) -> Table:
    rows: list[list[Cell]] = []
    for key, ratio in sorted(design.ratios.items(), key=lambda p: (p[0] in design.settings, p[0])):
        pair = [_value(model, design, key, r) if key in design.full else "" for r in (1, ratio)]
        factor, source = number(significant(1 / ratio)), "set" * (key in design.settings)
        rows.append([name(key), *pair, unit_node(_unit(model, key)), factor, source])
    return Table(["quantity", "prototype", "model", "unit", "prototype/model", ""], rows)


def _explained(model: Model, design: Similarity, conflict: Conflict) -> str:
    rivals = listed([group.name for group in conflict.rivals])
    remedies = [
        f"{key} = {_scaled(model, design, key, ratio):g} [{_unit(model, key).text}]"
        if key in design.full
        else f"{key} at {ratio:.4g} times the prototype's"
        for key, ratio in conflict.remedies.items()
    ]
    cause = f"cannot be kept together with {rivals}" if rivals else "is decided by the settings"
    return f"{conflict.group.name} {cause}. To keep it, the model needs {', or '.join(remedies)}."
