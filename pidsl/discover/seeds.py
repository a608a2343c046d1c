"""Starting subsets for several runs: first the field terms, then each one's carrier.

Until the carriers are right no single column explains much, which misleads a greedy search. With
a free coefficient in each run the terms stand out, and their coefficients point to the carriers.
"""

from collections.abc import Iterator

import numpy as np

from pidsl.discover.dictionary import Dictionary, Subset

MOST_TERMS = 7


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
        picks = [_carriers(dictionary, t, [o for o in terms if o != t], weight) for t in terms]
        yield from {tuple(sorted(c for own in picks for c in own[:most])) for most in (1, 2)}


def _beyond(dictionary: Dictionary, terms: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With these terms fitted in each run: every column's square, its product with the residual,
    and the residual's square."""
    factors = dictionary.factors
    frames = np.linalg.qr(factors[:, :, terms])[0]
    rest = factors - frames @ (frames.transpose(0, 2, 1) @ factors)
    squares, products = (rest**2).sum(axis=1), (rest * rest[:, :, -1:]).sum(axis=1)
    squares = np.maximum(squares, 1e-24 * (factors**2).sum(axis=1) + 1e-300)
    return squares[:, :-1], products[:, :-1], squares[:, -1]


def _best_term(dictionary: Dictionary, terms: list[int], costs: np.ndarray) -> int:
    squares, products, residual = _beyond(dictionary, terms)
    left = np.maximum(residual[:, None] - products**2 / squares, 1e-14 * residual[:, None])
    scores = np.log(left.sum(axis=0)) + costs
    scores[terms] = np.inf
    return int(scores.argmin())


def _carriers(dictionary: Dictionary, term: int, others: list[int], weight: float) -> list[int]:
    """The column that best matches the term's coefficients, and a second if one is needed."""
    squares, products, residual = _beyond(dictionary, others)
    columns = np.flatnonzero((dictionary.term == term) & dictionary.usable)
    lengths = np.sqrt(squares[:, term])
    values, wanted = dictionary.multipliers(columns) * lengths[:, None], products[:, term] / lengths
    free = max(residual.sum() - wanted @ wanted, 1e-14 * residual.sum())
    chosen, last = [], np.inf
    for _ in range(min(2, len(columns))):
        sizes = (values**2).sum(axis=0) + 1e-300
        left = free + np.maximum(wanted @ wanted - (wanted @ values) ** 2 / sizes, 0)
        best = int((np.log(left) + weight * dictionary.cost[columns]).argmin())
        if left[best] < last / 3 and columns[best] not in chosen:
            chosen.append(int(columns[best]))
        unit, last = values[:, best] / np.sqrt(sizes[best]), left[best]
        values, wanted = values - np.outer(unit, unit @ values), wanted - unit * (unit @ wanted)
    return chosen
