"""Terms that mirrors and swaps of the axes leave unchanged, built component by component."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import combinations_with_replacement, permutations, product
from operator import mul, xor

import numpy as np

from pidsl.model.components import Expander, Tensor, indices, sign_of
from pidsl.model.polynomial import ONE, ZERO, Polynomial
from pidsl.symbolic.library.factors import Factor, Product

Choice = tuple[tuple[int, ...], tuple[int, ...]]  # a component, and the axes of its derivatives


def mirror_bits(axes: tuple[int, ...] | frozenset[int]) -> int:
    """One bit for each axis whose mirror changes the sign of something with these indices."""
    return reduce(xor, (1 << axis for axis in axes), 0)


def choices(expand: Expander, factor: Factor) -> list[tuple[Choice, int]]:
    """Each scalar that a factor holds, with its mirror bits."""
    size, whole = expand.size, expand(factor.node)
    handed = factor.axial * (2**size - 1)
    return [
        ((index, axes), mirror_bits(index + axes) ^ handed)
        for index in indices(size, factor.rank)
        if whole[index] and not (factor.symmetric and index[0] > index[1])
        for axes in combinations_with_replacement(range(size), factor.space)
    ]


def orbits(
    expand: Expander, factors: Product, slots: list[tuple[int, ...]], odd: int | None, swaps: bool
) -> Iterator[Tensor]:
    """Put each scalar product in each slot of the result whose mirror bits it matches.

    `odd` holds the bits of the whole result, or None to ignore mirrors. With `swaps`, the images
    of the product under every permutation of the axes are added to it.
    """
    size, counts = expand.size, Counter(factors)
    ordered = list(counts.elements())
    group = list(permutations(range(size))) if swaps else [tuple(range(size))]
    handed = (bool(odd) + sum(factor.axial for factor in factors)) % 2
    options = (combinations_with_replacement(choices(expand, f), n) for f, n in counts.items())
    for parts in product(*options):
        chosen = [pair for part in parts for pair in part]
        bits = reduce(xor, (bits for _, bits in chosen), 0)
        for slot in slots:
            if odd is not None and bits != odd ^ mirror_bits(slot):
                continue
            result = np.full((size,) * len(slot), ZERO, dtype=object)
            for swap in group:
                scalars = (_scalar(expand, f, c, swap) for f, (c, _) in zip(ordered, chosen))
                image = reduce(mul, scalars, ONE).scaled(sign_of(swap) ** handed)
                result[tuple(swap[axis] for axis in slot)] += image
            yield result


def _scalar(expand: Expander, factor: Factor, choice: Choice, swap: tuple[int, ...]) -> Polynomial:
    index, axes = ([swap[axis] for axis in part] for part in choice)
    orders = [*(axes.count(axis) for axis in range(expand.size)), factor.time]
    entry: Polynomial = expand(factor.node)[tuple(index)]
    if entry and any(orders):
        return Polynomial.of(
            next(entry.atoms())._replace(orders=tuple(orders[: len(expand.model.axes)]))
        )
    return entry
