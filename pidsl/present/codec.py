"""Records as plain JSON values, and back. The records' type annotations are the schema."""

import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from fractions import Fraction
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import sympy as sp

from pidsl.model import limits
from pidsl.model.dimension import Exact, exact
from pidsl.model.expression import FUNCTIONS, SCALAR_FUNCTIONS, Node, name, number
from pidsl.model.model import Model
from pidsl.model.polynomial import LEARNT, PAIR_FUNCTIONS, POWER, Atom, Polynomial
from pidsl.present.formulas import OPERATIONS, formula_of, tree_of

OPS = {*FUNCTIONS, *OPERATIONS, ",", "index", "epsilon"}
ATOM_FUNCTIONS = {*SCALAR_FUNCTIONS, *PAIR_FUNCTIONS, "abs", "sign", "pi", "second", POWER}
_RATIO = re.compile(r"-?[0-9]{1,400}/[0-9]{1,400}")
_hints: Any = cache(get_type_hints)


def encode(value: Any) -> Any:
    """What is not finite becomes null. A model is left out: its text is saved once."""
    match value:
        case Node():
            return _encode_node(value)
        case sp.Expr():
            return _encode_node(tree_of(value))
        case Polynomial():
            return [[encode(c), encode(product)] for product, c in value.key]
        case Atom(function=""):
            return {"name": value.name, "orders": list(value.orders), "axis": value.axis}
        case Atom() if value.function == LEARNT:
            return encode(Atom(name=value.name, orders=value.orders)) | {"of": encode(value.inner)}
        case Atom():
            return {"function": value.function, "of": encode(value.inner)}
        case Fraction():
            return str(value) if value.denominator > 1 else int(value)
        case float():
            return float(value) if math.isfinite(value) else None
        case np.ndarray():
            return {"shape": list(value.shape), "values": encode(value.ravel().tolist())}
        case np.generic():
            return encode(value.item())
        case Mapping():
            return {key: encode(item) for key, item in value.items()}
        case tuple() | list() | frozenset():
            return [encode(item) for item in (sorted(value) if type(value) is frozenset else value)]
    if is_dataclass(value):
        return {f.name: encode(getattr(value, f.name)) for f in fields(value) if f.name != "model"}
    return value


def _encode_node(node: Node) -> Any:
    if node.op in ("name", "number"):
        return encode(node.value)
    letters = [list(node.value)] if node.op == "index" else []
    return [node.op, *letters, *map(_encode_node, node.args)]


def decode(kind: Any, saved: Any, model: Model) -> Any:
    """Raises ValueError, or an error of lookup or type, on anything but a `kind`."""
    origin, args = get_origin(kind), get_args(kind)
    if kind == Exact:
        return _power(saved)
    if origin is UnionType and NoneType in args:
        return None if saved is None else decode(args[0], saved, model)
    if origin is Mapping:
        return {key: decode(args[1], item, model) for key, item in _is(dict, saved).items()}
    if origin in (tuple, frozenset):
        kinds = args if origin is tuple and ... not in args else args[:1] * len(saved)
        return origin(decode(*pair, model) for pair in zip(kinds, _is(list, saved), strict=True))
    if kind in _READERS:
        return _READERS[kind](saved)
    if not is_dataclass(kind):
        return _is(kind, saved)
    parts: dict[str, Any] = {"model": model} if "model" in _hints(kind) else {}
    for field in fields(kind):
        needed = field.default is MISSING and field.default_factory is MISSING
        if field.name not in parts and (field.name in _is(dict, saved) or needed):
            parts[field.name] = decode(_hints(kind)[field.name], saved[field.name], model)
    return kind(**parts)  # type: ignore[operator]


def _is(kind: Any, saved: Any) -> Any:
    if type(saved) is not kind:
        raise ValueError(f"{saved!r:.40} is no {kind.__name__}")
    return saved


def _float(saved: Any) -> float:
    return math.nan if saved is None else float(saved if type(saved) is int else _is(float, saved))


def _number(saved: Any) -> Any:
    if isinstance(saved, str) and _RATIO.fullmatch(saved):
        return exact(Fraction(saved))
    return saved if type(saved) is int else _is(float, saved)


def _power(saved: Any) -> Exact:
    if isinstance(power := _number(saved), float) or abs(power) > limits.EXPONENT**2:
        raise ValueError(f"{saved!r:.40} is no exponent")
    return power  # type: ignore[no-any-return]


def _name(saved: Any) -> str:
    if not re.fullmatch(r"[^\W\d]\w*", _is(str, saved)):
        raise ValueError(f"{saved!r:.40} is no name")
    return str(saved)


def _node(saved: Any) -> Node:
    if not isinstance(saved, list):
        is_name = isinstance(saved, str) and "/" not in saved
        return name(_name(saved)) if is_name else number(_number(saved))
    op, *args = saved
    if op not in OPS:
        raise ValueError(f"{op!r:.40} is no operation of the format")
    letters = tuple(_is(str, word) for word in args.pop(0)) if op == "index" else None
    return Node(op, tuple(map(_node, args)), letters)


def _atom(saved: Any) -> Atom:
    if "function" not in saved:
        orders = tuple(_is(int, _power(order)) for order in saved["orders"])
        atom = Atom("", _name(saved["name"]), orders, _is(int, saved["axis"]))
        if "of" in saved:
            return atom._replace(function=LEARNT, argument=_polynomial(saved["of"]).key)
        return atom
    if saved["function"] not in ATOM_FUNCTIONS:
        raise ValueError(f"{saved['function']!r:.40} is no function of the format")
    return Atom(saved["function"], argument=_polynomial(saved["of"]).key)


def _polynomial(saved: Any) -> Polynomial:
    return Polynomial(
        {tuple((_atom(a), _power(p)) for a, p in product): _number(c) for c, product in saved}
    )


_READERS: dict[Any, Any] = {
    float: _float,
    Node: _node,
    Polynomial: _polynomial,
    sp.Expr: lambda saved: formula_of(_node(saved)),
    np.ndarray: lambda saved: np.array(list(map(_float, saved["values"]))).reshape(saved["shape"]),
}
