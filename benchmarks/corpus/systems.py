"""The true systems, as the TOML files beside this one state them.

A law is written in jets: `u_xx` is a derivative of `u`, and `x_tt = "-x"` is of second order.
"""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class System:
    name: str
    laws: Mapping[str, str]
    duration: float
    declare: str = ""  # by default every field is [1], with `unknown any`
    ask: str = ""  # by default one `discover` for each law of a measured field
    options: str = ""
    hidden: Sequence[str] = ()  # fields that nobody measured
    constants: Mapping[str, float] = field(default_factory=dict)
    # Of a time series:
    starts: Sequence[Sequence[float]] = ()  # the state at the start of each run
    params: Mapping[str, Sequence[float]] = field(default_factory=dict)  # each one's range
    samples: int = 150
    # Of fields:
    space: str = ""
    ranges: Sequence[Sequence[float]] = ()  # of each state in the first frame
    wavelength: float = 5.0
    step: float = 0.02  # the solver's longest

    @cached_property
    def rates(self) -> dict[str, sp.Expr]:
        """Each state's rate. A field of second order has two states, such as `x` and `x_t`."""
        rates = {}
        for target, law in self.laws.items():
            name, order, _ = split(target)
            rates |= {jet(name, n): sp.Symbol(jet(name, n + 1)) for n in range(order - 1)}
            rates[jet(name, order - 1)] = formula(law).subs(self.constants)
        return rates

    def truth(self, target: str) -> sp.Expr:
        name, order, _ = split(target)
        return self.rates[jet(name, order - 1)]

    @property
    def measured(self) -> list[str]:
        return [name for name, _, _ in map(split, self.laws) if name not in self.hidden]

    @property
    def model(self) -> str:
        """The text of the .pi file."""
        axes = f"space {', '.join(self.space)} [m]\n" * bool(self.space) + "time t [s]"
        declared = self.declare or f"field {', '.join(self.measured)} [1]\nunknown any"
        targets = [
            f"dt({name})" if order == 1 else f"diff({name}, t, {order})"
            for name, order, _ in map(split, self.laws)
            if name in self.measured
        ]
        asked = [self.ask] if self.ask else targets
        return "\n".join([axes, declared, *(f"discover {a} {self.options}" for a in asked)])


def load(suite: str) -> list[System]:
    entries = tomllib.loads(Path(__file__).with_name(f"{suite}.toml").read_text("utf-8"))
    return [System(name, **entry) for name, entry in entries.items()]


def jet(name: str, order: int, space: str = "") -> str:
    return f"{name}_{'t' * order}{space}".rstrip("_")


def split(symbol: str) -> tuple[str, int, str]:
    """A jet's field, its order in time, and its derivatives in space."""
    name, _, axes = symbol.partition("_")
    return name, axes.count("t"), axes.replace("t", "")


def formula(text: str) -> sp.Expr:
    """Every name that is not called is a plain symbol, `I` and `S` too."""
    names = re.findall(r"\b[a-zA-Z]\w*\b(?!\()", text)
    return sp.parse_expr(text.replace("^", "**"), {name: sp.Symbol(name) for name in names})


def compiled(expressions: Sequence[sp.Expr]) -> Callable[[Callable[[str], Any]], list[Any]]:
    """A function that evaluates the expressions, given one that looks up a symbol by its name."""
    symbols = sorted({symbol for e in expressions for symbol in e.free_symbols}, key=str)
    function = sp.lambdify(symbols, list(expressions), ["scipy", "numpy"], dummify=True)
    return lambda lookup: function(*(lookup(symbol.name) for symbol in symbols))


def widened(values: np.ndarray) -> tuple[float, float]:
    """A range half as wide again as that of the values. Positive ones stay positive."""
    low, high, margin = values.min(), values.max(), np.ptp(values) / 4
    return (max(low - margin, low / 2) if low > 0 else low - margin), high + margin
