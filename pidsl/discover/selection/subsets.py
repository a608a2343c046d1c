"""Find the subsets of each size that leave the least residual: a beam search with swaps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations

import numpy as np

from pidsl.discover.selection.dictionary import Dictionary, Subset
from pidsl.discover.selection.starts import seeds, with_carriers
from pidsl.numerics.linear import triangle

BEAM = 3  # by residual, and as many again by residual and complexity together
COMPLEXITY = 1 / 40  # of the residual's logarithm, for each unit of cost
COLLINEAR = 1e-13
BACKWARD_COLUMNS = 150
RUNS_FOR_SUMS = (3, 10, 25)  # the runs that a sum of two, three and four carriers needs
FAINT = 1e-8
RESTARTS = 10
TINY = 1e-28


class Pool:
    """Every subset that was tried, by size, with its squared residual."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        self.residuals: dict[int, dict[Subset, float]] = defaultdict(dict)
        self.residuals[0][()] = float(dictionary.target @ dictionary.target)
        self._extended: set[Subset] = set()
        self._swapped: set[Subset] = set()
        self._leading: dict[int, tuple[int, list[Subset]]] = {}
        self._costs: dict[Subset, float] = {(): 0.0}
        self.longest_sums = _longest_sums(dictionary)
        self.floor = 0.0  # the residual with all columns, where that is known

    def survey(self) -> None:
        """Find subsets of all sizes at once, for `grow` to improve on."""
        self.floor = self._eliminate_backwards()
        self._start(seeds(self.dictionary, COMPLEXITY) if self.dictionary.varied else ())

    def start_from(self, terms: list[int]) -> list[Subset]:
        return self._start(with_carriers(self.dictionary, terms, COMPLEXITY))

    def _start(self, subsets: Iterable[Subset]) -> list[Subset]:
        allowed = [s for s in subsets if (self._counts(s) <= self.longest_sums).all()]
        for subset in allowed:
            self.explore([subset])
        return allowed

    def leaders(self, size: int, count: int = BEAM) -> list[Subset]:
        known = self.residuals[size]
        subsets = list(known)
        fit = np.log(np.maximum(list(known.values()), TINY))
        costs = np.array([self._costs[subset] for subset in subsets])
        orders = (
            np.argsort(fit + weight * costs, kind="stable")[:count] for weight in (1e-6, COMPLEXITY)
        )
        return list(dict.fromkeys(subsets[i] for pair in zip(*orders) for i in pair))

    def promising(self, most: int) -> list[Subset]:
        """Of the subsets so far, the one after which little more is gained."""
        found, least = self.residuals, self.dictionary.precision
        score = lambda size: np.log(min(found[size].values()) + least) + size
        return self.leaders(min((n for n in found if n <= most and found[n]), key=score), 1)

    def best(self, size: int) -> list[Subset]:
        known = self.residuals[size]
        if self._leading.get(size, (0,))[0] != len(known):
            self._leading[size] = len(known), self.leaders(size, 1)
        return self._leading.get(size, (0, []))[1]

    def grow(self, size: int) -> bool:
        """Search the subsets of one more size, and say whether there are any."""
        self.explore(self.leaders(size - 1))
        for base in self.best(size - 2) if not self.dictionary.varied else ():
            self._add_pairs(base)
        # Swap until nothing improves. Dropping a term may also give a new best of a smaller size.
        while fresh := {s for n in range(2, size + 1) for s in self.best(n)} - self._swapped:
            self._swapped.add(best := max(fresh, key=len))
            self.explore(best[:i] + best[i + 1 :] for i in range(len(best)))
            self.explore(self._restarted_sums(best))
        return bool(self.residuals[size])

    @cached_property
    def _gram(self) -> np.ndarray:
        """Of all columns, where each term has one."""
        columns = self.dictionary.columns(np.arange(len(self.dictionary))[None])[0]
        return np.asarray(columns.T @ columns)

    def _add_pairs(self, base: Subset) -> None:
        """Two terms that nearly cancel are of no use one at a time, so all pairs are tried."""
        dictionary = self.dictionary
        frame = np.linalg.qr(dictionary.columns(np.array([base], dtype=int))[0])[0].T
        residual = dictionary.target - frame.T @ (frame @ dictionary.target)
        products = dictionary.correlate(np.vstack([residual, frame]))
        novelty = 1 - (products[1:] ** 2).sum(axis=0)
        fresh = np.flatnonzero((novelty > COLLINEAR**0.7) & dictionary.usable)
        pull, *along = products[:, fresh] / np.sqrt(novelty[fresh])
        along = np.reshape(along, (len(base), len(fresh)))
        cosines = self._gram[np.ix_(fresh, fresh)] / np.sqrt(np.outer(*[novelty[fresh]] * 2))
        cosines -= along.T @ along
        gains = (pull - cosines * pull[:, None]) ** 2 / np.maximum(1 - cosines**2, COLLINEAR**0.5)
        whole = residual @ residual
        left = np.maximum(whole - pull[:, None] ** 2 - gains, COLLINEAR**0.5 * whole)
        costs = COMPLEXITY * dictionary.cost[fresh]
        best = (np.log(left + TINY) + costs).min(axis=1, initial=np.inf) + costs
        firsts = fresh[np.argsort(best, kind="stable")[: 2 * BEAM]].tolist()
        self.explore(tuple(sorted((*base, first))) for first in firsts)

    def _restarted_sums(self, subset: Subset) -> Iterator[Subset]:
        """Both products of a sum may be wrong at once, which no single swap mends. So put each of
        the term's simplest carriers in their place, for `explore` to complete."""
        dictionary = self.dictionary
        for pair in combinations(subset, 2):
            term = dictionary.term[pair[0]]
            if term == dictionary.term[pair[1]]:
                rest = [column for column in subset if column not in pair]
                own = dictionary.columns_of(term)[:RESTARTS]
                yield from (tuple(sorted([*rest, c])) for c in own.tolist() if c not in rest)

    def explore(self, subsets: Iterable[Subset]) -> None:
        fresh = [subset for subset in dict.fromkeys(subsets) if subset not in self._extended]
        self._extended.update(fresh)
        if not fresh or not len(self.dictionary):
            return
        own, after = self.extensions(fresh)
        count = min(BEAM, after.shape[1])
        logs = np.log(after)
        for weight in (1e-6, COMPLEXITY):
            ranks = np.argpartition(logs + weight * self.dictionary.cost, count - 1, axis=1)
            for subset, row, best in zip(fresh, after, np.sort(ranks[:, :count]).tolist()):
                for column in best:
                    self._record(tuple(sorted((*subset, column))), row[column])
        for subset, residual in zip(fresh, own):
            self._record(subset, residual, exact=True)

    def _record(self, subset: Subset, residual: float, exact: bool = False) -> None:
        if residual < np.inf and (exact or subset not in self._costs):
            self.residuals[len(subset)][subset] = float(residual)
            self._costs[subset] = float(self.dictionary.cost[list(subset)].sum())

    def extensions(self, subsets: list[Subset]) -> tuple[np.ndarray, np.ndarray]:
        """The residual of each subset, and what it would be with each other column added."""
        dictionary, chosen = self.dictionary, np.array(subsets, dtype=int)
        frames = np.linalg.qr(dictionary.columns(chosen))[0].transpose(0, 2, 1)
        residuals = dictionary.target - ((frames @ dictionary.target)[:, None] @ frames)[:, 0]
        own = (residuals**2).sum(axis=1)
        after = np.empty((len(subsets), len(dictionary)))
        step = max(1, 2_000_000 // (1 + len(dictionary) * (1 + chosen.shape[1])))
        for part in (slice(i, i + step) for i in range(0, len(subsets), step)):
            vectors = np.concatenate([residuals[part, None], frames[part]], axis=1)
            products = dictionary.correlate(vectors.reshape(-1, vectors.shape[2])) ** 2
            products = products.reshape(*vectors.shape[:2], -1)
            novelty = 1 - products[:, 1:].sum(axis=1)
            left = np.maximum(own[part, None] - products[:, 0] / np.maximum(novelty, COLLINEAR), 0)
            left += TINY + 1e-15 * own[part, None] / np.maximum(novelty, COLLINEAR)  # round-off
            after[part] = np.where((novelty > COLLINEAR) & dictionary.usable, left, np.inf)
        for row, subset in zip(after, subsets if dictionary.varied else ()):
            row[(self._counts(subset) >= self.longest_sums)[dictionary.term]] = np.inf
        return own, after

    def _counts(self, subset: Subset) -> np.ndarray:
        """How many carriers each term has in a subset."""
        return np.bincount(self.dictionary.term[list(subset)], minlength=len(self.longest_sums))

    def _eliminate_backwards(self) -> float:
        """Terms that help only together, since they nearly cancel, are missed going forwards.

        Returns the residual with all the columns, or 0 where there are too many to tell.
        """
        dictionary = self.dictionary
        offered = np.flatnonzero(dictionary.usable)
        if dictionary.varied or not len(offered):
            return 0.0
        most = min(BACKWARD_COLUMNS, int(0.8 * dictionary.independent))
        usable = offered[np.argsort(dictionary.cost[offered], kind="stable")][:most]
        columns = dictionary.columns(usable[None])[0]
        # The small ridge shares a term's weight among its synonyms until all but one are gone.
        padded = np.vstack(
            [np.c_[columns, dictionary.target], np.c_[1e-7 * np.eye(len(usable)), 0.0 * usable]]
        )
        factor = triangle(padded)
        inverse = np.linalg.inv(factor[:-1, :-1])
        fitted, floor = factor[:-1, -1], float(factor[-1, -1] ** 2)
        residual, alive = floor, list(range(len(usable)))
        while len(alive) > 1:
            lengths = (inverse**2).sum(axis=1)
            losses = (inverse @ fitted) ** 2 / lengths
            weakest = int(losses.argmin())
            unit = inverse[weakest] / np.sqrt(lengths[weakest])
            inverse = np.delete(inverse - np.outer(inverse @ unit, unit), weakest, axis=0)
            residual += losses[weakest]
            del alive[weakest]
            self._record(tuple(sorted(usable[alive].tolist())), residual)
        return floor if len(offered) <= min(most, dictionary.independent / 2) else 0.0


def _longest_sums(dictionary: Dictionary) -> np.ndarray:
    """The most carriers for each term. With one for nearly every run in which the term shows, its
    coefficient could match anything."""
    sizes = (dictionary.factors[:, :, :-1] ** 2).sum(axis=1)
    showing = (sizes > FAINT * sizes.max(axis=0)).sum(axis=0)
    return 1 + np.searchsorted(RUNS_FOR_SUMS, showing, side="right")
