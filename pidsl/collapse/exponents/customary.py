"""Write the groups and the output in customary forms that the table's signs and zeros allow."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
import sympy as sp

from pidsl.collapse.sample import Sample
from pidsl.model.dimension import exact
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE
from pidsl.model.symbols import to_sympy
from pidsl.model.tasks import Expression, Output
from pidsl.symbolic.basis import basis_of_span, output_group
from pidsl.symbolic.group import Exponents, Group, numbered
from pidsl.symbolic.nullspace import Echelon, plus

LARGEST_SIMPLE = 6  # numerator or denominator of an exponent


def per(powers: Exponents, name: str) -> Exponents:
    """The power of a product that holds `name` once."""
    return {key: exact(Fraction(power) / powers[name]) for key, power in powers.items()}


def is_simple(group: Group) -> bool:
    parts = (part for _, power in group.powers for part in (power.numerator, power.denominator))
    return all(abs(part) <= LARGEST_SIMPLE for part in parts)


def input_groups(
    model: Model, known: Sequence[Exponents], vectors: Sequence[Exponents], sample: Sample
) -> list[Group]:
    """A basis of the span of the known groups, which come first, and these.

    What the user has named comes next: dimensionless lets, and then inputs that are groups.
    """
    if not vectors and not known:
        return []
    span = Echelon([*known, *vectors])
    own = [*_lets(model).values(), *({name: 1} for name in sample.inputs)]
    groups = basis_of_span(model, vectors, [*known, *(p for p in own if not span.reduce(p))])
    forms: list[Exponents] = [dict(group.powers) for group in groups]
    safe = [*forms[: len(known)], *(_safe(form, sample) for form in forms[len(known) :])]
    return named(model, groups if safe == forms else basis_of_span(model, [], safe))


def _lets(model: Model) -> dict[str, Exponents]:
    """The lets that are plain dimensionless products of powers."""
    found: dict[str, Exponents] = {}
    for name, let in sorted(model.lets.items()):
        with suppress(PidslError):
            if let.dimension.dimensionless and let.powers() and _factor(let) == 1:
                found[name] = let.powers()
    return found


def _own_name(model: Model, powers: Exponents) -> str:
    if list(powers.values()) == [1]:
        return next(iter(powers))
    return next((name for name, own in _lets(model).items() if own == powers), "")


def named(model: Model, groups: Sequence[Group], earlier: Sequence[Group] = ()) -> list[Group]:
    """Under the user's names, or their own, or else numbered on from the `earlier` ones."""
    settled = {frozenset(group.powers): group for group in earlier}
    fresh = [
        replace(g, name=_own_name(model, dict(g.powers)) or (g.name if g.title else ""))
        for g in groups
        if frozenset(g.powers) not in settled
    ]
    first = 1 + sum(group.name.startswith("Pi_") for group in earlier)
    settled |= {frozenset(group.powers): group for group in numbered(model, fresh, first)}
    return [settled[frozenset(group.powers)] for group in groups]


def _crosses(values: np.ndarray) -> bool:
    return bool(values.min() < 0 < values.max())


def _vanishes(values: np.ndarray) -> bool:
    return bool(values.min() <= 0 <= values.max())


def _safe(powers: Exponents, sample: Sample) -> Exponents:
    """The power of a group that keeps the sign of an input, and does not divide by a zero."""
    for name, power in powers.items():
        if _crosses(sample.inputs[name]) and power % 2 != 1:
            return per(powers, name)
    if any(power < 0 and _vanishes(sample.inputs[name]) for name, power in powers.items()):
        return {name: -power for name, power in powers.items()}
    return powers


def output_forms(
    model: Model, output: Output, scaling: Exponents, free: Sequence[Exponents], sample: Sample
) -> list[Group]:
    """The dimensionless output, with the target first. Any power of `free` may multiply it.

    Where the customary form divides by an input that passes through zero, others follow it.
    """
    target = output.name
    if output.group and (stated := output.group.powers())[target] != 1:
        return [Group("Pi_0", tuple(sorted(stated.items(), key=lambda pair: pair[0] != target)))]
    if output.group:
        return [_led(model, target, output.group.powers(), [])]
    customary = _led(model, target, {target: 1, **scaling}, free)
    powers = dict(customary.powers)
    risky = [name for name in powers if name != target and _vanishes(sample.inputs[name])]
    others = [
        plus(powers, per(group, name), left - powers[name])
        for name in risky[:1]
        for group in [group for group in free if name in group][:1]
        for left in (0, -1)
        if left != powers[name]
    ]
    return [customary, *(_led(model, target, other, []) for other in others)]


def _led(model: Model, target: str, powers: Exponents, free: Sequence[Exponents]) -> Group:
    group = output_group(model, target, powers, free)
    ordered = sorted(group.powers, key=lambda pair: pair[0] != target)
    name = _own_name(model, dict(ordered)) if len(ordered) > 1 else ""
    return Group(name or group.name, tuple(ordered), group.title)


def stated_factor(output: Output) -> sp.Expr:
    """The number in an output such as 8*F/(pi*rho*V^2*D^2)."""
    return _factor(output.group) if output.group else sp.S.One


def _factor(product: Expression) -> sp.Expr:
    return to_sympy(product.components[0].substitute(lambda atom: ONE), ())
