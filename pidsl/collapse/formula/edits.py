"""The neighbours of a formula: it with one call or term less, more, or in place of another."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from pidsl.collapse.formula.fitting import FormulaFit
from pidsl.collapse.formula.grammar import Addend, Sum, edited, walk, with_numbers
from pidsl.collapse.formula.length import ONE
from pidsl.collapse.formula.pool import DIGITS, FormulaPool
from pidsl.collapse.formula.screening import Screen
from pidsl.collapse.formula.seeds import completed
from pidsl.collapse.formula.stock import Stock

Offer = tuple[float, Iterable[Sum]]  # the bits that an edit promises, and starts for its fit


def shortened(terms: Sum) -> Iterator[Sum]:
    for place, term in enumerate(walk(terms)):
        yield edited(terms, place, lambda term: ())
        for i in range(len(term.calls)):
            yield edited(terms, place, lambda t, i=i: (_without(t, i),))  # type: ignore[misc]


def _without(term: Addend, call: int | None) -> Addend:
    return term._replace(calls=tuple(c for i, c in enumerate(term.calls) if i != call))


class Editor:
    """Screens the stock at every place of a formula, with all its numbers free to first order."""

    def __init__(self, terms: Sum, stock: Stock, pool: FormulaPool) -> None:
        self.stock, self.pool = stock, pool
        self.fitted = fitted = FormulaFit.of(terms, pool.data, "everything")
        self.outline, self.terms = fitted.outline, list(walk(fitted.terms))
        self.effects = fitted.pulls * fitted.parts

    def best(self, count: int) -> list[Sum]:
        offers: list[Offer] = []
        for place, term in enumerate(self.terms):
            for call in (None, *range(len(term.calls))):
                offers += self._factors(place, call)
        for members in (self.outline.outermost, *(call[2] for call in self.outline.calls)):
            offers += self._terms(members[0], replace=False)
            for place in members if len(members) > 1 else ():
                offers += self._terms(place, replace=True)
        offers.sort(key=lambda offer: offer[0])
        return [start for _, starts in offers[:count] for start in starts]

    def _span(self, place: int) -> slice:
        """The numbers of the term at this place and of those inside it."""
        after = place + len(list(walk((self.terms[place],))))
        return slice(self.outline.starts[place], [*self.outline.starts, None][after])

    def _starts(self, kept: np.ndarray, step: np.ndarray) -> tuple[Sum, Sum]:
        """The formula after the regression's step in its own numbers, and as it was."""
        whole = np.zeros(len(kept))
        whole[kept] = np.clip(step[: kept.sum()], -20, 20)
        return with_numbers(
            self.outline.terms, self.fitted.stepped(whole).tolist()
        ), self.fitted.terms

    def _factors(self, place: int, old: int | None) -> Iterator[Offer]:
        """The term times a power of a new call, in place of an old one if that is given."""
        fitted, stock, effect = self.fitted, self.stock, self.effects[place]
        target, gone, saved = fitted.residual, np.zeros(self.outline.count, dtype=bool), 0.0
        if old is not None:
            i = [i for i, call in enumerate(self.outline.calls) if call[0] == place][old]
            _, _, members, power = self.outline.calls[i]
            target = target + effect * fitted.values[power] * np.log(
                abs(fitted.calls[i][1]) + 1e-300
            )
            gone[power] = gone[self._span(members[0]).start : self._span(members[-1]).stop] = True
            saved = self.pool.bits((self.terms[place],)) - self.pool.bits(
                (_without(self.terms[place], old),)
            )
        kept = ~gone[fitted.free]
        own = effect * np.vstack(
            [np.ones(len(effect)), fitted.data.groups.logs[fitted.data.groups.positive]]
        )
        shelves = stock.monomials.first(1), stock.factors
        fixed = np.vstack([fitted.tangents[kept], own])
        regression = Screen.of(target, fixed, effect, shelves, stock, self.pool)
        for pick in next(regression.picks(1, 1, DIGITS, stock.picks // 2)):
            call = stock.factors.build(pick.parts[0][1])._replace(power=float(pick.step[-1]))
            calls = *_without(self.terms[place], old).calls, call
            terms = completed(calls, fitted.parts[place], effect, fitted.data.groups)
            yield (
                pick.score - saved,
                (edited(fitted.terms, place, partial(_joined, t, True)) for t in terms),
            )

    def _terms(self, place: int, replace: bool) -> Iterator[Offer]:
        """A new term beside this one, or in its place."""
        fitted, stock = self.fitted, self.stock
        gone = np.zeros(self.outline.count, dtype=bool)
        gone[self._span(place)] = replace
        kept, old = ~gone[fitted.free], self.terms[place]
        target = fitted.residual + replace * self.effects[place]
        saved = self.pool.bits((old,)) * replace
        fixed, near = fitted.tangents[kept], np.round(2 * np.array(old.exponents)) / 2
        for left, right in stock.terms(near, self.terms)[
            : 3 if place in self.outline.outermost else 2
        ]:
            regression = Screen.of(
                target, fixed, fitted.pulls[place], (left, right), stock, self.pool
            )
            for pick in next(regression.picks(1, 1, ONE + DIGITS, 2)):
                [(i, j)] = pick.parts
                new = left.build(i).times(*right.build(j)).scaled(float(pick.step[-1]))
                change = partial(_joined, new, replace)
                starts = [edited(terms, place, change) for terms in self._starts(kept, pick.step)]
                yield pick.score - saved, starts


def _joined(new: Addend, replace: bool, old: Addend) -> Sum:
    return (new,) if replace else (old, new)
