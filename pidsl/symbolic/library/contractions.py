"""Terms that rotations leave unchanged: every way to pair the indices of a product.

By the first fundamental theorem of invariant theory these span all such terms, with one
Levi-Civita symbol where the product and the target differ in handedness.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from string import ascii_letters

from pidsl.model import limits
from pidsl.model.expression import Node
from pidsl.symbolic.library.factors import Factor, Product
from pidsl.symbolic.library.forms import Indexed, vector_form

LETTERS = ascii_letters[8:] + ascii_letters[:8]


def contractions(factors: Product, size: int, rank: int, axial: bool) -> list[Node]:
    """The contractions to a tensor of this rank and handedness, the most familiar first."""
    forms = {}
    for sockets, epsilon, pairs in wirings(factors, size, rank, axial):
        limits.spend(60 * len(factors))
        form = _form(factors, sockets, rank, epsilon, pairs)
        forms[form] = _strangeness(form)
    return sorted(forms, key=forms.__getitem__)


def wirings(
    factors: Product, size: int, rank: int, axial: bool
) -> Iterator[tuple[int, tuple[int, ...], list[tuple[int, int]]]]:
    """The number of sockets, those that the Levi-Civita symbol takes, and the pairs of the rest."""
    sockets = [1] * rank  # sets of interchangeable indices, by their sizes
    magnitudes = set()  # dot(g, g) is a carrier's business
    for factor, copies in _grouped(factors):
        sockets += [factor.space, *([2] if factor.symmetric else [copies] * factor.rank)]
        if factor.known and copies > 1:
            magnitudes.add((len(sockets) - 1,) * 2)
    handed = (axial + sum(factor.axial for factor in factors)) % 2
    if (sum(sockets) - handed * size) % 2:
        return
    for epsilon in combinations([i for i, n in enumerate(sockets) if n], size * handed):
        for pairs in _pairings([n - (i in epsilon) for i, n in enumerate(sockets)]):
            limits.spend(2 + 2 * len(pairs))
            if magnitudes.isdisjoint(pairs):
                yield len(sockets), epsilon, pairs


def _grouped(factors: Product) -> Iterator[tuple[Factor, int]]:
    """The copies of an underived vector share one socket, since their order cannot matter."""
    for factor, copies in Counter(factors).items():
        shared = factor.rank == 1 and not factor.space
        yield from [(factor, copies)] if shared else [(factor, 1)] * copies


def _pairings(
    sockets: list[int], last: tuple[int, int] = (-1, -1)
) -> Iterator[list[tuple[int, int]]]:
    first = next((i for i, n in enumerate(sockets) if n), None)
    if first is None:
        yield []
        return
    for second in range(last[1] if last[0] == first else first, len(sockets)):
        rest = sockets.copy()
        rest[first] -= 1
        rest[second] -= 1
        if rest[second] >= 0:
            yield from ([(first, second), *more] for more in _pairings(rest, (first, second)))


def _form(
    factors: Product,
    sockets: int,
    rank: int,
    epsilon: tuple[int, ...],
    pairs: list[tuple[int, int]],
) -> Node:
    words = [""] * sockets
    for letter, ends in zip(LETTERS, [*((end,) for end in epsilon), *pairs]):
        for end in ends:
            words[end] += letter
    rest = iter(words[rank:])
    indexed = []
    for factor, copies in _grouped(factors):
        derivatives = next(rest)
        own = "".join(next(rest) for _ in range(1 if factor.symmetric else factor.rank))
        indexed += [Indexed(factor, derivatives, word) for word in (own if copies > 1 else [own])]
    return vector_form(indexed, "".join(words[:rank]), LETTERS[: len(epsilon)])


def _strangeness(form: Node) -> tuple[int, int, int, str]:
    ops = [node.op for node in form.walk()]
    rare = sum(op in ("transpose", "perp", "cross", "trace") for op in ops)
    return ops.count("index"), rare - ops.count("curl"), len(ops), str(form)
