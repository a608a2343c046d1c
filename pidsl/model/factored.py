"""Expand an expression into components, but leave its products of sums as they are written.

Multiplied out, (x - x0)^2 loses its digits where x is a date and x0 is near it, and sqrt(x^2) loses
the sign of x. A sum that is a factor is kept whole here, as an atom, so it is computed as written.
"""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from pidsl.model.components import Expander
from pidsl.model.dimension import Exact
from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.polynomial import POWER, Atom, Polynomial


def whole(part: Polynomial, power: Exact = 1) -> Polynomial:
    """A power of a sum or a product, as one product."""
    plain = len(part.terms) == 1 and all(a.function != POWER for m in part.terms for a, _ in m)
    if not part or plain and power % 1 == 0:
        return part**power
    if len(part.terms) == 1 and power == 1:
        return part
    return Polynomial.of(Atom(POWER, argument=part.key), power)


class FactoredExpander(Expander):
    """`definitions` replace names, as lets do."""

    def __init__(self, model: Model, definitions: Mapping[str, Node] | None = None) -> None:
        super().__init__(model)
        self.definitions = {key: let.node for key, let in model.lets.items()} | {
            **(definitions or {})
        }

    def _expand(self, node: Node) -> Any:
        if node.op == "name" and node.value in self.definitions:
            return self(self.definitions[node.value])
        if node.op == "*":
            factors = (self._each(whole, self(arg)) for arg in node.args)
            return reduce(np.multiply, factors)
        return super()._expand(node)

    def _raised(self, base: Polynomial, exponent: Exact | Polynomial) -> Polynomial:
        power = exponent.value if isinstance(exponent, Polynomial) else exponent
        if isinstance(exponent, Polynomial) and power is None:
            return super()._raised(base, whole(exponent))
        return whole(base, power)
