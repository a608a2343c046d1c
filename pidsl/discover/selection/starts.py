"""Starting subsets for several runs: first the field terms, then each one's carrier.

Until the carriers are right no single column explains much, which misleads a greedy search. With
a free coefficient in each run the terms stand out, and their coefficients point to the carriers.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pidsl.discover.selection.dictionary import Dictionary, Subset

MOST_TERMS = 7
CARRIERS = 2_000
LONGEST = 3
STARTS = (40, 10)  # how many of the simplest carriers may start a sum of two, and of three


def seeds(dictionary: Dictionary, weight: float) -> Iterator[Subset]:
    """`weight` is what a unit of cost counts against the logarithm of a residual."""
    windows = np.median([rows.independent for rows in dictionary.rows])
    offered = np.isin(np.arange(len(dictionary.term_costs)), dictionary.term[dictionary.usable])
    costs = np.where(offered, weight * dictionary.term_costs, np.inf)
    terms: list[int] = []
    for _ in range(int(min(MOST_TERMS, offered.sum(), max(2, windows / 2)))):
        terms.append(_best_term(dictionary, terms, costs))
        for _ in range(len(terms) - 1):
            terms = [*terms[1:], _best_term(dictionary, terms[1:], costs)]
        yield from with_carriers(dictionary, terms, weight)


def with_carriers(dictionary: Dictionary, terms: list[int], weight: float) -> list[Subset]:
    """These terms, with one carrier each and with as many as they need."""
    terms = [term for term in terms if len(dictionary.columns_of(term))]
    if not dictionary.varied:
        return [tuple(sorted(int(dictionary.columns_of(term)[0]) for term in terms))]
    picks = [_carriers(dictionary, t, [o for o in terms if o != t], weight) for t in terms]
    return list({tuple(sorted(c for own in picks for c in own[i])): None for i in (0, -1)})


def _beyond(factors: np.ndarray, terms: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With these terms fitted in each run: every column's square, its product with the residual,
    and the residual's square."""
    frames = np.linalg.qr(factors[:, :, terms])[0]
    rest = factors - frames @ (frames.transpose(0, 2, 1) @ factors)
    squares, products = (rest**2).sum(axis=1), (rest * rest[:, :, -1:]).sum(axis=1)
    squares = np.maximum(squares, 1e-24 * (factors**2).sum(axis=1) + 1e-300)
    return squares[:, :-1], products[:, :-1], squares[:, -1]


def _best_term(dictionary: Dictionary, terms: list[int], costs: np.ndarray) -> int:
    squares, products, residual = _beyond(dictionary.factors, terms)
    left = np.maximum(residual[:, None] - products**2 / squares, 1e-14 * residual[:, None])
    scores = np.log(left.sum(axis=0)) + costs
    scores[terms] = np.inf
    return int(scores.argmin())


def _carriers(
    dictionary: Dictionary, term: int, others: list[int], weight: float
) -> list[list[int]]:
    """The column that best matches the term's coefficients, then longer sums if they are needed.

    The best single product is often a mean of the true ones, as sqrt(k1*k2) is for k1 + k2, so a
    sum is not built on it. Each of the simplest products starts one of its own.
    """
    own = dictionary.factors[:, :, [*others, term, -1]]
    squares, products, residual = _beyond(own, list(range(len(others))))
    columns = dictionary.columns_of(term)[:CARRIERS]
    lengths, costs = np.sqrt(squares[:, -1]), weight * dictionary.cost[columns]
    values, wanted = dictionary.multipliers(columns) * lengths[:, None], products[:, -1] / lengths
    values = values / (np.linalg.norm(values, axis=0) + 1e-300)
    free = max(residual.sum() - wanted @ wanted, 1e-14 * residual.sum())
    sums, last, starts = list[list[int]](), np.inf, np.zeros((1, 0), dtype=int)
    for size in range(1, min(LONGEST, len(columns)) + 1):
        frames = np.linalg.qr(values[:, starts].transpose(1, 0, 2))[0].transpose(0, 2, 1)
        rests = wanted - ((frames @ wanted)[:, None] @ frames)[:, 0]
        novelty = 1 - ((frames @ values) ** 2).sum(axis=1)
        gains = np.where(novelty > 1e-12, (rests @ values) ** 2 / novelty, 0)
        left = free + np.maximum((rests**2).sum(axis=1)[:, None] - gains, 0)
        scores = np.log(left) + costs + costs[starts].sum(axis=1)[:, None]
        start, added = np.unravel_index(scores.argmin(), scores.shape)
        if left[start, added] < last / 3:
            sums.append(columns[[*starts[start], added]].tolist())
            last = left[start, added]
        if last < 3 * free or size == min(LONGEST, len(columns)):
            break
        simplest = range(min(len(columns), STARTS[size - 1]))
        starts = np.array(list(combinations(simplest, size)))
    return sums
