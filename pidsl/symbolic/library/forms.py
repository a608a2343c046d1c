"""Write a contraction with dot, div, curl and lap, as a textbook has it.

A term's components are computed from the form that is returned, so its sign is free.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import permutations, product
from math import factorial
from typing import NamedTuple

from pidsl.model import expression, limits
from pidsl.model.expression import Node, call
from pidsl.symbolic.library.factors import Factor


class Indexed(NamedTuple):
    factor: Factor
    derivatives: str  # a letter for each index; a letter that stands twice is summed over
    own: str


class Piece(NamedTuple):
    node: Node
    letters: str
    free: int = 0  # this many of the first indices may stand in any order

    def arrangements(self) -> Iterator[tuple["Piece", int]]:
        """Each order of the indices that can be written, with the transposes that it takes."""
        head, tail = self.letters[: self.free], self.letters[self.free :]
        limits.spend(2 * factorial(len(head)))
        for order in permutations(head):
            yield self._replace(letters="".join(order) + tail), 0
        if len(self.letters) == 2 and self.free < 2:
            yield Piece(call("transpose", self.node), self.letters[::-1]), 1


def vector_form(factors: list[Indexed], output: str, epsilon: str) -> Node:
    """`epsilon` holds the letters of the Levi-Civita symbol, if there is one."""
    pieces = []
    for indexed in factors:
        piece, epsilon = _differentiate(indexed, epsilon)
        pieces.append(piece)
    pieces = _join(pieces)
    if epsilon:
        pieces = _join(_cross(pieces, epsilon))
    if len(output) == 2 and output[0] == output[1]:
        output = output[0] + "Z"
        pieces.append(Piece(call("eye"), output, 2))
    scalars = Counter(piece.node for piece in pieces if not piece.letters)
    powers = [expression.power(node, scalars[node]) for node in sorted(scalars, key=_plain_first)]
    return expression.product([*powers, *_assemble([p for p in pieces if p.letters], output)])


def _plain_first(node: Node) -> tuple[int, bool, str, str]:
    return sum(1 for _ in node.walk()), node.op == "cos", str(node).lower(), str(node)


def _differentiate(indexed: Indexed, epsilon: str) -> tuple[Piece, str]:
    """Write one factor, taking in the sums that stay within it."""
    factor, derivatives, own = indexed
    node = factor.node
    for _ in range(factor.time):
        node = call("dt", node)
    turning = next((letter for letter in derivatives if letter in epsilon), None)
    if turning and len(own) == 1 and own in epsilon:
        node, derivatives = call("curl", node), derivatives.replace(turning, "")
        own, epsilon = epsilon.replace(turning, "").replace(own, ""), ""
    if len(own) == 2 and own[0] == own[1]:
        node, own = call("trace", node), ""
    if len(own) == 2 and own[0] not in derivatives and own[1] in derivatives:
        node, own = node if factor.symmetric else call("transpose", node), own[::-1]
    while own and own[0] in derivatives:
        node, derivatives, own = call("div", node), derivatives.replace(own[0], ""), own[1:]
    for times in Counter(derivatives).values():
        node = call("lap", node) if times == 2 else node
    derivatives = "".join(letter for letter in derivatives if derivatives.count(letter) == 1)
    for _ in derivatives:
        node = call("grad", node)
    free = len(derivatives) or (len(own) if factor.symmetric else 0)
    return Piece(node, derivatives + own, free), epsilon


def _join(pieces: list[Piece]) -> list[Piece]:
    """Contract pairs of pieces for as long as dot and inner can, lowest rank first."""
    while True:
        options = [
            ((len(joined.letters), cost, i, j), joined)
            for (i, a), (j, b) in permutations(enumerate(pieces), 2)
            if set(a.letters) & set(b.letters)
            for joined, cost in _contractions(a, b)
        ]
        if not options:
            return pieces
        (*_, i, j), joined = min(options, key=lambda option: option[0])
        pieces = [joined, *(piece for k, piece in enumerate(pieces) if k not in (i, j))]


def _contractions(first: Piece, second: Piece) -> Iterator[tuple[Piece, float]]:
    shared = len(set(first.letters) & set(second.letters))
    longer_first = (len(first.letters) > len(second.letters)) / 2
    for (a, turn_a), (b, turn_b) in product(first.arrangements(), second.arrangements()):
        limits.spend(3)
        cost = turn_a + turn_b + longer_first + turn_a / 4
        if a.letters == b.letters:
            ordered = sorted((a.node, b.node), key=_plain_first)
            yield Piece(call("inner" if shared > 1 else "dot", *ordered), ""), cost
        elif shared == 1 and a.letters[-1] == b.letters[0]:
            free = b.free - 1 if len(a.letters) == 1 else min(a.free, len(a.letters) - 1)
            yield (
                Piece(call("dot", a.node, b.node), a.letters[:-1] + b.letters[1:], max(free, 0)),
                cost,
            )


def _cross(pieces: list[Piece], epsilon: str) -> list[Piece]:
    vectors = [piece for piece in pieces if len(piece.letters) == 1 and piece.letters in epsilon]
    vectors = sorted(vectors, key=lambda piece: _plain_first(piece.node))[:2]
    if len(vectors) < len(epsilon) - 1:
        return [*pieces, Piece(call("epsilon"), epsilon)]
    rest = "".join(letter for letter in epsilon if all(letter != v.letters for v in vectors))
    node = call("cross" if len(vectors) == 2 else "perp", *(vector.node for vector in vectors))
    return [*(piece for piece in pieces if piece not in vectors), Piece(node, rest)]


def _assemble(pieces: list[Piece], output: str) -> list[Node]:
    """The factor that carries the result's indices, and any sums that have no name."""
    if not pieces:
        return []
    if len(pieces) == 1:
        for piece, _ in pieces[0].arrangements():
            if piece.letters == output:
                return [piece.node]
    if sorted(piece.letters for piece in pieces) == sorted(output):
        ordered = sorted(pieces, key=lambda piece: output.index(piece.letters))
        return [call("outer", *(piece.node for piece in ordered))]
    letters = (*(piece.letters for piece in pieces), output)
    return [Node("index", tuple(piece.node for piece in pieces), letters)]
