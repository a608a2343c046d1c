"""Terms that mirrors and swaps of the axes leave unchanged, built component by component."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import combinations_with_replacement, permutations, product
from math import comb, prod
from operator import xor

import numpy as np

from pidsl.model import limits
from pidsl.model.components import Expander, Tensor, indices, sign_of, tensor
from pidsl.model.expression import call
from pidsl.model.polynomial import ZERO, Atom, Polynomial, monomial
from pidsl.symbolic.library.factors import Factor, Product

Choice = tuple[tuple[int, ...], tuple[int, ...]]  # a component, and the axes of its derivatives


def mirror_bits(axes: tuple[int, ...] | frozenset[int]) -> int:
    """One bit for each axis whose mirror changes the sign of something with these indices."""
    return reduce(xor, (1 << axis for axis in axes), 0)


class Scalars:
    """The scalars that factors hold: their components, under each choice of derivatives."""

    def __init__(self, expand: Expander) -> None:
        self.expand, self.size = expand, expand.size
        self._found: dict[Factor, dict[Choice, tuple[Atom, int]]] = {}
        self._meanings: dict[Atom, Polynomial] = {}

    def of(self, factor: Factor) -> dict[Choice, tuple[Atom, int]]:
        """Each distinct scalar that is not zero, with its mirror bits."""
        if factor not in self._found:
            whole, handed = self.expand(factor.node), factor.axial * (2**self.size - 1)
            self._found[factor] = {
                (index, axes): (atom, mirror_bits(index + axes) ^ handed)
                for index in indices(self.size, factor.rank)
                if whole[index] and not (factor.symmetric and index[0] > index[1])
                for axes in combinations_with_replacement(range(self.size), factor.space)
                if (atom := self._atom(factor, index, axes))
            }
        return self._found[factor]

    def count(self, factors: Product) -> Counter[int]:
        """How many products of scalars a product of tensors holds, by their mirror bits."""
        bits = lambda factor: tuple(bits for _, bits in self.of(factor).values())
        return _count(tuple(sorted((bits(f), copies) for f, copies in Counter(factors).items())))

    def _atom(self, factor: Factor, index: tuple[int, ...], axes: tuple[int, ...]) -> Atom | None:
        """Where a gradient's component is no plain derivative, a token stands for it."""
        if self.expand.chart.plain:
            [[(atom, _)]] = self.expand(factor.node)[index].terms
            orders = (*map(axes.count, range(self.size)), factor.time)
            return atom._replace(orders=orders[: len(atom.orders)])
        node = factor.node
        for op in ["dt"] * factor.time + ["grad"] * factor.space:
            node = call(op, node)
        token = Atom(name=str(len(self._meanings)))
        self._meanings[token] = self.expand(node)[axes + index]
        return token if self._meanings[token] else None

    def written(self, whole: Tensor) -> Tensor:
        """Without tokens."""
        if not self._meanings:
            return whole
        entries = (entry.substitute(self._meanings.get) for entry in whole.flat)
        return tensor(list(map(self.expand.chart.simplified, entries)), whole.shape)

    def swapped(self, factor: Factor, choice: Choice, swap: tuple[int, ...]) -> Atom | None:
        index, axes = ([swap[axis] for axis in part] for part in choice)
        image = tuple(sorted(index) if factor.symmetric else index), tuple(sorted(axes))
        found = self.of(factor).get(image)
        return found[0] if found else None


@lru_cache(maxsize=4096)
def _count(powers: tuple[tuple[tuple[int, ...], int], ...]) -> Counter[int]:
    total = Counter({0: 1})
    for bits, times in powers:
        own = Counter(reduce(xor, chosen) for chosen in combinations_with_replacement(bits, times))
        total = joint(total, own)
    return total


def joint(first: Counter[int], second: Counter[int]) -> Counter[int]:
    joint: Counter[int] = Counter()
    for (a, m), (b, n) in product(first.items(), second.items()):
        joint[a ^ b] += m * n
    return joint


def orbits(
    scalars: Scalars, factors: Product, slots: list[tuple[int, ...]], odd: int | None, swaps: bool
) -> Iterator[Tensor]:
    """Put each scalar product in each slot of the result whose mirror bits it matches.

    `odd` holds the bits of the whole result, or None to ignore mirrors. With `swaps`, the images
    of the product under every permutation of the axes are added to it.
    """
    size, counts = scalars.size, Counter(factors)
    ordered = list(counts.elements())
    others = list(permutations(range(size)))[1:] if swaps else []
    handed = (bool(odd) + sum(factor.axial for factor in factors)) % 2
    wanted = [None if odd is None else odd ^ mirror_bits(slot) for slot in slots]
    options = [(scalars.of(factor).items(), copies) for factor, copies in counts.items()]
    limits.spend(10 + 3 * prod(comb(len(held) + n - 1, n) for held, n in options))
    seen = set()
    for parts in product(*(combinations_with_replacement(*option) for option in options)):
        chosen = [pair for part in parts for pair in part]
        bits = reduce(xor, (bits for _, (_, bits) in chosen), 0)
        for slot in (slot for slot, needed in zip(slots, wanted) if needed in (None, bits)):
            own = monomial((atom, 1) for _, (atom, _) in chosen)
            if (slot, own) in seen:
                continue
            limits.spend(30 * (1 + len(others)))
            result = np.full((size,) * len(slot), ZERO, dtype=object)
            result[slot] = Polynomial({own: 1})
            for swap in others:
                atoms = [scalars.swapped(f, c, swap) for f, (c, _) in zip(ordered, chosen)]
                if all(atoms):
                    place = tuple(swap[axis] for axis in slot)
                    image = monomial((atom, 1) for atom in atoms if atom)
                    result[place] += Polynomial({image: sign_of(swap) ** handed})
                    seen.add((place, image))
            yield result
