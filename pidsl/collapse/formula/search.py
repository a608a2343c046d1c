"""Fill a pool with formulas, in rounds of growing effort, until one of them settles the matter."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, cycle, islice
from typing import NamedTuple

import numpy as np

from pidsl.collapse.formula import seeds
from pidsl.collapse.formula.edits import Editor, shortened
from pidsl.collapse.formula.grammar import BRACKET, Sum, constant, walk
from pidsl.collapse.formula.pool import FormulaPool, Scored
from pidsl.collapse.formula.relations import ExactRelations
from pidsl.collapse.formula.shells import shells
from pidsl.collapse.formula.stock import Stock

BUDGETS = (50, 35, 70, 95)  # in bits: formulas of each length take turns to be edited
VARIETY = 15.0  # bits against a formula, for each with its functions that has been edited
TELLING = 0.05  # a residual with more of the output's squares may be a law that looks like noise


class Round(NamedTuple):
    calls: int  # in the stock
    rows: int  # on which they are screened
    shells: int
    width: int  # of a regression's beam
    depth: int
    picks: int
    edited: int
    relations: int
    reach: float  # the bits of a formula that so much effort is unlikely to miss


ROUNDS = (
    Round(1500, 500, 1, 4, 2, 6, 1, 0, 22),
    Round(3000, 200, 9, 8, 3, 6, 5, 4, 45),
    Round(16000, 120, 24, 10, 4, 6, 12, 14, np.inf),
)


def begin(pool: FormulaPool) -> None:
    """A constant and a power law."""
    data, groups = pool.data, pool.data.groups
    pool.consider([(constant(1.0, len(groups)),)])
    for values in (data.output, data.output - pool.noise / data.weights):
        pool.consider(
            (term,) for term in seeds.completed((), values, values * data.weights, groups)
        )


def is_exact(pool: FormulaPool) -> bool:
    return pool.leader.squares <= pool.data.floor


def is_settled(pool: FormulaPool, effort: Round, alone: bool) -> bool:
    """Whether the leader leaves only noise, and any shorter formula would have been found."""
    leader = pool.leader
    telling = leader.squares < TELLING * pool.data.weighted @ pool.data.weighted
    return (
        is_exact(pool)
        or leader.explains
        and leader.bits < effort.reach
        and (telling and alone or effort is not ROUNDS[0])
    )


def extend(pool: FormulaPool, effort: Round) -> None:
    proposals = _proposals(pool, effort)
    while not is_exact(pool) and (proposal := next(proposals, None)):
        pool.consider(proposal[:1], proposal[1])
    leader = None
    while leader is not pool.leader:
        leader = pool.leader
        pool.consider(shortened(leader.terms))


def _proposals(pool: FormulaPool, effort: Round) -> Iterator[tuple[Sum, str]]:
    stock = Stock(pool, effort.calls, effort.rows, effort.picks)
    for terms in _seeds(pool, stock, effort):
        yield terms, "coefficients"
    for terms in _relations(pool, stock, effort):
        yield terms, "coefficients"
    for parent in _parents(pool, 2 * effort.edited + 2, ()):
        yield parent.terms, "everything"
    for parent in _parents(pool, effort.edited, effort):
        yield parent.terms, "everything"
        for terms in chain(
            shortened(parent.terms), Editor(parent.terms, stock, pool).best(effort.picks)
        ):
            yield terms, "coefficients"


def _seeds(pool: FormulaPool, stock: Stock, effort: Round) -> Iterator[Sum]:
    insides = filter(None, (seeds.Inside.of(shell, pool) for shell in shells(pool.spellings)))
    for place, inside in enumerate(islice(insides, effort.shells)):
        if not place:
            yield from seeds.products(inside, stock, pool, 3 * effort.width, min(effort.depth, 3))
        elif not inside.shell.is_power:
            yield from seeds.products(inside, stock, pool, effort.width, 1)
        if inside.shell.is_open:
            yield from seeds.sums(inside, stock, pool, effort.width // 2, effort.depth)


def _relations(pool: FormulaPool, stock: Stock, effort: Round) -> Iterator[Sum]:
    """In monomials alone, and then with a call: one that the pool suggests, or a short one."""
    if not effort.relations or pool.leader.explains:
        return
    relations = ExactRelations(pool.data, pool.spellings)
    yield from relations.plain(2 * effort.shells)
    short = [
        stock.functions.build(i)[0] for i in range(1, len(stock.functions.bits))[: effort.relations]
    ]
    held = [call for call in pool.recurring() if call.function != BRACKET][: effort.relations // 2]
    for call in dict.fromkeys([*short, *held]):
        yield from relations.holding(call, effort.shells // 3)


def _parents(pool: FormulaPool, count: int, purpose: tuple) -> Iterator[Scored]:
    """For each budget in turn, the most promising formula whose like has not served so."""
    served: Counter[frozenset[str]] = Counter()
    for budget in islice(cycle(BUDGETS), count):
        short = (f for f in pool.formulas.values() if f.rough < min(budget, pool.longest))
        for formula in sorted(short, key=lambda f: pool.promise(f) + VARIETY * served[f.functions]):
            if (key := (_skeleton(formula.terms), purpose)) not in pool.tried:
                pool.tried.add(key)
                served[formula.functions] += 1
                yield formula
                break


def _skeleton(terms: Sum) -> tuple:
    return tuple(
        (*(round(2 * e) for e in term.exponents), *((c.function, c.power > 0) for c in term.calls))
        for term in walk(terms)
    )
