"""A scale model, from and in declared units."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from pidsl.api.display import Shown
from pidsl.language.checker import Checker
from pidsl.language.python import as_names, as_node
from pidsl.model.errors import PidslError, suggest
from pidsl.model.model import Model
from pidsl.model.wording import listed
from pidsl.present.similarity import similarity_page
from pidsl.symbolic import similarity
from pidsl.symbolic.group import Group, declared_names


class ScaleModel(Shown):
    """The settings of a model test, and what it leaves unmatched."""

    def __init__(self, model: Model, record: similarity.Similarity) -> None:
        super().__init__(similarity_page(model, record))
        declared = {**model.owners, **model.quantities}
        self.values = {
            name: declared[name].unit.from_si(record.full[name] * ratio)
            for name, ratio in record.ratios.items()
            if name in record.full and name not in record.settings
        }
        self.factors = {name: 1 / ratio for name, ratio in record.ratios.items()}
        self.unmatched = {conflict.group.name: conflict.ratio for conflict in record.conflicts}
        self.matched = [group.name for group in record.groups if group.name not in self.unmatched]
        self.notes = self.page.notes


def design(
    model: Model, full: Mapping[Any, float], fixed: Mapping[Any, float], match: Any
) -> ScaleModel:
    match = match if isinstance(match, Iterable) and not isinstance(match, str) else [match]
    groups = list(dict.fromkeys(_group(model, item) for item in match if item is not None))
    found = similarity.scale_model(model, _in_si(model, full), _in_si(model, fixed), groups)
    return ScaleModel(model, found)


def _in_si(model: Model, values: Mapping[Any, float]) -> dict[str, float]:
    if not isinstance(values, Mapping):
        raise PidslError("the values must be a dict", hint='as in {"L": 100, "U": 10}')
    declared = {**model.owners, **model.quantities}
    converted: dict[str, float] = {}
    for name, value in zip(as_names(values), values.values()):
        if name not in declared:
            raise PidslError(f"{name} is not a declared quantity", hint=suggest(name, declared))
        unit = declared[name].unit
        if not isinstance(value, Real) or not math.isfinite(value):
            raise PidslError(f"{name} must be a finite number, in [{unit.text}]")
        converted[name] = unit.to_si(float(value))
    return converted


def _group(model: Model, item: Any) -> Group:
    """A group by its name, or a dimensionless product, which a `let` may name."""
    node = as_node(item)
    word = str(node) if str(node).isidentifier() else ""
    if word and word not in declared_names(model):
        if word not in (choices := similarity.choices(model)):
            known = f"its groups are {listed(list(choices))}" if choices else "it has none"
            hint = f"{known}; a product such as U/sqrt(g*L) may stand here too"
            raise PidslError(f"the model has no group {word}", hint=hint)
        return choices[word]
    product = Checker(model).expression(node)
    if not product.dimension.dimensionless:
        raise PidslError(f"{product} cannot be matched: it is in [{product.dimension}]")
    return Group(word * (word in model.lets), tuple(product.powers().items()))
