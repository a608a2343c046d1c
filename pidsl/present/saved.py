"""The JSON form of results: a summary for other programs, and the record that loads again."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pidsl.model.derived import with_derived_fields
from pidsl.model.dimension import spell_powers
from pidsl.model.errors import PidslError
from pidsl.model.expression import Node, written
from pidsl.model.model import Model
from pidsl.present.codec import decode, encode
from pidsl.present.collapses import collapse_page, law_node, output_node
from pidsl.present.fits import fit_page
from pidsl.present.formulas import tree_of
from pidsl.present.latex import as_math
from pidsl.present.laws import discovery_page, term_node
from pidsl.present.text import Ascii, as_text
from pidsl.results.collapse import CollapseRecord, Offer, Response
from pidsl.results.discovery import DiscoveryRecord
from pidsl.results.estimate import Estimate
from pidsl.results.fit import FitRecord
from pidsl.results.functions import LearntFunction
from pidsl.symbolic.group import Group

FORMAT, VERSION = "pidsl-results", 1
KINDS = {"collapse": CollapseRecord, "discover": DiscoveryRecord, "fit": FitRecord}
INDENTED_LEVELS = 4
TABULATED = 125  # values of a learnt function
Record = CollapseRecord | DiscoveryRecord | FitRecord


def as_json(records: Sequence[Record]) -> str:
    """The records must be of one model."""
    model = {"file": records[0].model.file, "text": records[0].model.text}
    results = [_entry(record) for record in records]
    return _dump({"format": FORMAT, "version": VERSION, "model": model, "results": results}) + "\n"


def _dump(value: Any, level: int = 0) -> str:
    """The outer levels are indented, and a column of numbers stays on one line."""
    if level > INDENTED_LEVELS or not value or not isinstance(value, dict | list):
        return json.dumps(value, allow_nan=False)
    if isinstance(value, dict):
        items, pair = [f"{json.dumps(k)}: {_dump(v, level + 1)}" for k, v in value.items()], "{}"
    else:
        items, pair = [_dump(item, level + 1) for item in value], "[]"
    indent = "\n" + "  " * level
    return f"{pair[0]}{indent}  " + f",{indent}  ".join(items) + indent + pair[1]


def _entry(record: Record) -> Any:
    if isinstance(record, CollapseRecord):
        kind, page, summary = "collapse", collapse_page(record), _collapse(record)
    elif isinstance(record, FitRecord):
        kind, page, summary = "fit", fit_page(record), _fit(record)
    else:
        kind, page, summary = "discover", discovery_page(record), _discovery(record)
    head = {"kind": kind, "found": record.found, "r2": record.r2, "notes": page.notes}
    return encode(head | summary | {"latex": as_math(page), "record": record})


def _groups(groups: Iterable[Group]) -> dict[str, str]:
    return {group.name: str(group) for group in groups}


def _collapse(record: CollapseRecord) -> dict[str, Any]:
    spell = Ascii(record.model)
    outputs = [
        {
            "target": response.target,
            "output": spell(output_node(response)),
            "law": None if response.formula is None else spell(law_node(record, response)),
            "shortlist": [_offer(record, response, offer) for offer in response.shortlist],
        }
        for response in record.responses
    ]
    groups = _groups(record.input_groups)
    answer = (
        {"groups": groups, "outputs": outputs} if record.found else {"groups": {}, "outputs": []}
    )
    return answer | {"unknowns": _unknowns(record)}


def _unknowns(record: CollapseRecord) -> dict[str, Any]:
    return {c.name: _estimate(c.estimate) | {"unit": c.unit.text} for c in record.fitted_constants}


def _offer(record: CollapseRecord, response: Response, offer: Offer) -> dict[str, Any]:
    own = record.offering(response, offer)
    formula = Ascii(record.model)(law_node(own, own.responses[0]))
    return {
        "formula": formula,
        "error": offer.error,
        "groups": _groups(offer.groups),
        "unknowns": _unknowns(own),
    }


def _estimate(estimate: Estimate) -> dict[str, Any]:
    return {"value": estimate.value, "margin": estimate.margin}


def _discovery(record: DiscoveryRecord) -> dict[str, Any]:
    spell, law = Ascii(record.model), record.law
    side: Callable[[Any], Node] = lambda polynomial: written(polynomial, record.model.axes)
    terms = [
        {"term": spell(term_node(law, term)), **_estimate(term.number)}
        | {"round": term.number.round, "share": term.share}
        for term in law.terms
    ] if law else []  # fmt: skip
    constants, first = law.constants if law else (), record.scalings[:1]
    return {
        "target": str(record.target),
        "equations": [f"{side(a)} = {side(b)}" for a, b in law.sides()] if law else [],
        "terms": terms,
        "unknowns": {c.name: _estimate(c.estimate) | {"unit": c.unit.text} for c in constants},
        "functions": _functions(law.functions if law else ()),
        "groups": _groups(group for scaling in first for group in scaling.groups),
        "scales": {k: spell_powers(s.items()) for one in first for k, s in one.scales.items()},
    }


def _functions(functions: Iterable[LearntFunction]) -> dict[str, Any]:
    """Each as a table in the declared units, and as its formula in SI."""
    tables = {}
    for function in functions:
        points, own = function.lattice(TABULATED), function.quantity
        tables[own.name] = {
            "unit": own.unit.text,
            "formula": None if function.formula is None else str(tree_of(function.formula)),
            "at": {key: along.tolist() for key, along in zip(own.arguments, points)},
            "values": function(*points).tolist(),
            "margins": function.margin(*points).tolist(),
        }
    return tables


def _fit(record: FitRecord) -> dict[str, Any]:
    unknowns = {
        key: {"value": value, "interval": record.intervals[key]}
        | {"unit": record.model.owners[key].unit.text}
        for key, value in record.unknowns.items()
        if not callable(value)
    }
    functions = _functions(record.functions)
    return {"equations": list(map(str, record.lines)), "unknowns": unknowns, "functions": functions}


def from_json(content: bytes, file: str, build: Callable[[str, str], Model]) -> list[Record]:
    """`build` makes a model from its text and its file's name."""
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise PidslError(f"{file} is not JSON: {error}") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise PidslError(f"{file} holds no pidsl results", hint="`pidsl run --json` writes them")
    if saved.get("version") != VERSION:
        cause = f"{file} has format version {saved.get('version')!r:.20}"
        raise PidslError(f"{cause}, and this pidsl reads version {VERSION}")
    try:
        model = build(saved["model"]["text"], str(saved["model"]["file"]))
        own = lambda record: with_derived_fields(model, record.get("derived", ()))
        entries = ((KINDS[entry["kind"]], entry["record"]) for entry in saved["results"])
        return [_tried(decode(kind, record, own(record))) for kind, record in entries]
    except Exception as error:  # a record can be inconsistent in any number of ways
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise PidslError(f"{file} is damaged: {cause}") from None


def _tried(record: Record) -> Record:
    """Use a record once, so that a damaged one fails while it is being loaded."""
    if isinstance(record, FitRecord):
        as_text(fit_page(record))
        return record
    if isinstance(record, DiscoveryRecord):
        as_text(discovery_page(record))
        for law in (*filter(None, [record.law]), *record.coupled):
            law.sides()
        return record
    if any(key not in record.posed.owners for key in record.points):
        raise ValueError("it holds values of a quantity that is not declared")
    offered = [record.offering(r, offer) for r in record.responses for offer in r.shortlist]
    for own, response in ((each, r) for each in (record, *offered) for r in each.responses):
        # A formula becomes Python code in which the names of other symbols would stand.
        names = {s.name for s in response.formula.free_symbols} if response.formula else set()
        if not names <= {group.name for group in own.input_groups}:
            raise ValueError("a formula holds something other than the groups")
        own.target_at(response, own.points, len(own.points[response.target]))
    as_text(collapse_page(record))
    return record
