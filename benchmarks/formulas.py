"""Formulas that the search was not developed on, from 400 rows, beside pyoperon.

A formula is right if it holds on inputs whose range is a quarter wider at both ends: in 95% of the
rows, to within the noise, or twice the noise where that is a share of the whole target.
"""

import re
import time
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy as sp
from threadpoolctl import threadpool_limits

import pidsl
from benchmarks import unseen
from benchmarks.measure import duration, table

ROWS, WIDER = 400, 1.25
PEER_STEP = 4  # pyoperon is slow, and gets every fourth formula
QUANTITY = re.compile(r"(\w+)\[(.*?)\](?:(\S+?)\.\.(\S+))?")
# Each list, whether it is a list of correlations, and its levels of noise.
SETS = {
    "physics": (unseen.PHYSICS, False, (0, 0.01, 0.1)),
    "correlations": (unseen.CORRELATIONS, True, (0, 0.01)),
    "long": (unseen.LONG, False, (0,)),
}
Predict = Callable[[pd.DataFrame], np.ndarray]


class Case(NamedTuple):
    model: str
    target: str
    table: pd.DataFrame
    wider: pd.DataFrame
    tolerance: float

    def holds(self, predict: Predict) -> bool:
        with warnings.catch_warnings(action="ignore"):
            errors = predict(self.wider.drop(columns=self.target)) / self.wider[self.target] - 1
        return bool(np.quantile(np.nan_to_num(abs(errors), nan=9), 0.95) < self.tolerance)


def case(line: str, correlation: bool, noise: float) -> Case:
    """A correlation's inputs are even in their logarithms, and its noise is proportional."""
    name, equation, inputs = line.split(" | ")
    left, right = equation.split(" = ")
    (target, unit, _, _), *quantities = QUANTITY.findall(f"{left} {inputs}")
    symbols = {each[0]: sp.Symbol(each[0]) for each in quantities}
    truth = sp.lambdify(list(symbols.values()), sp.parse_expr(right, symbols), dummify=True)
    ends = np.array([(low or 1, high or 5) for _, _, low, high in quantities], dtype=float).T
    rng = np.random.default_rng(zlib.crc32(name.encode()))

    def draw(stretch: float) -> pd.DataFrame:
        low, high = ends[0] / stretch, ends[1] * stretch
        shares = rng.random((ROWS, len(low)))
        values = low * (high / low) ** shares if correlation else low + (high - low) * shares
        with np.errstate(invalid="ignore"):
            return pd.DataFrame(values, columns=list(symbols)).assign(**{target: truth(*values.T)})

    measured, wider = draw(1).dropna(), draw(WIDER).dropna()
    size = measured[target] if correlation else np.sqrt(np.mean(measured[target] ** 2))
    measured[target] += noise * size * rng.standard_normal(len(measured))
    declared = "".join(f"param {n} [{u}]\n" for n, u, *_ in [*quantities, (target, unit)])
    tolerance = max(1e-5, noise * (1 if correlation else 2))
    return Case(f"{declared}collapse {target}", target, measured, wider, tolerance)


def by_pidsl(each: Case) -> tuple[Predict | None, list[Predict]]:
    [result] = pidsl.parse(each.model).run(each.table)
    return (None if result.law is None else result.predict), [e.predict for e in result.shortlist]


def by_pyoperon(each: Case) -> tuple[Predict | None, list[Predict]]:
    """It knows no units, and always answers: with its choice from its front of length and error."""
    from pyoperon.sklearn import SymbolicRegressor

    target = np.array(each.table[each.target], dtype=np.float32)
    regressor = SymbolicRegressor(
        "add,sub,mul,div,constant,variable,sqrt,square,exp,log,sin,cos,tanh",
        objectives=["r2", "length"],
        optimizer_iterations=10,
        max_length=30,
        uncertainty=[each.tolerance / 2 * np.sqrt(np.mean(target**2))],
        random_state=0,
    ).fit(np.array(each.table.drop(columns=each.target), dtype=np.float32), target)
    return (lambda rows: regressor.predict(np.array(rows, dtype=np.float32))), []


def outcome(tool: Callable, each: Case) -> tuple[str, float]:
    start = time.process_time()
    law, listed = tool(each)
    seconds = time.process_time() - start
    if law:
        return "right" if each.holds(law) else "wrong", seconds
    return "listed" if any(map(each.holds, listed[:5])) else "none", seconds


def tally(tool: Callable, cases: list[Case]) -> list:
    with threadpool_limits(1):
        outcomes, seconds = zip(*(outcome(tool, each) for each in cases))
    counts = [Counter(outcomes)[kind] for kind in ("right", "wrong", "listed")]
    return [len(cases), *counts, duration(median(seconds)), duration(max(seconds))]


def formulas(quick: bool) -> Iterator[str]:
    tools = {"pidsl": (by_pidsl, 10 if quick else 1)}
    if find_spec("pyoperon") and not quick:
        tools["pyoperon"] = by_pyoperon, PEER_STEP
    rows = [
        [
            name,
            f"{noise:.0%}",
            label,
            *tally(tool, [case(line, correlation, noise) for line in lines]),
        ]
        for name, (text, correlation, noises) in SETS.items()
        for noise in noises
        for label, (tool, step) in tools.items()
        for lines in [text.splitlines()[::step]]
    ]
    header = "set | noise | tool | formulas | right | wrong | only listed | median time | longest"
    yield table("Formulas", header, rows)
