"""The named numbers that can surely be formed from a model's quantities."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice, product

from pidsl.model.model import Model
from pidsl.symbolic.group import Exponents, Group, declared_names, unused
from pidsl.symbolic.kinds import Cast, Player, catalogue, holds, read_powers
from pidsl.symbolic.nullspace import plus

CASTINGS = 64  # ways to fill one formula that are tried, the most characteristic first
LENGTHS = ("L", "height", "depth")  # any customary length may stand here, if the name says which


def named_groups(model: Model, names: Iterable[str]) -> list[Group]:
    """Every named number of these quantities, once, in the order of the catalogue."""
    return [group for group in customary(Cast(model), names) if group.name]


def customary(
    cast: Cast,
    names: Iterable[str],
    fits: Callable[[Exponents], bool] = lambda powers: True,
    marked: bool = True,
) -> list[Group]:
    """The numbers, and the customary forms with no name, whose exponents `fits` accepts.

    The `marked` ones, made with a second length as Re_L is beside a diameter, come last.
    """
    at_hand: dict[str, list[str]] = {}
    for name in sorted(set(names)):
        at_hand.setdefault(cast.owner(name), []).append(name)
    # One component can stand for its vector; of several, none is the magnitude.
    spelling = {
        owner: owner if owner in parts else parts[0]
        for owner, parts in at_hand.items()
        if owner in parts or len(parts) == 1
    }
    found: dict[str, tuple[str, Group]] = {}
    taken = declared_names(cast.model)
    for entry in catalogue()["catalogue"]["numbers"]:
        key = entry.get("name", entry["formula"])
        if not holds(entry, cast.present) or key in found and not found[key][0]:
            continue
        for mark, owners in _castings(cast, entry["formula"]):
            if not owners.keys() <= spelling.keys() or mark and (key in found or not marked):
                continue
            powers = {spelling[owner]: power for owner, power in owners.items()}
            if fits(powers):
                name = unused(key + mark, taken) if "name" in entry else ""
                found[key] = mark, Group(name, tuple(powers.items()), entry.get("title"))
                if not mark:
                    break
    return [group for _, group in sorted(found.values(), key=lambda pair: bool(pair[0]))]


@cache
def _variants(formula: str) -> list[Exponents]:
    """A formula, and what it becomes with a kinematic viscosity or a thermal diffusivity."""
    variants: list[Exponents] = [read_powers(formula)]
    for kind, substitute in catalogue()["substitutes"].items():
        change = plus(read_powers(substitute), {kind: -1})
        variants += [plus(powers, change, powers[kind]) for powers in variants if kind in powers]
    return variants


def _castings(cast: Cast, formula: str) -> Iterator[tuple[str, Exponents]]:
    """The ways to put quantities in a formula, each with the subscript that its name needs."""
    for kinds in _variants(formula):
        choices = [_choices(cast, kind) for kind in kinds]
        for players in islice(product(*choices), CASTINGS):
            parts = dict(zip(kinds, players))
            if len({player.name for player in players}) == len(kinds) and _one_fluid(cast, parts):
                marks = [
                    f"_{player.name}"
                    for kind, player in parts.items()
                    if kind in LENGTHS and (player.other or player != cast.players[kind][0])
                ]
                yield "".join(marks), {parts[kind].name: power for kind, power in kinds.items()}


def _choices(cast: Cast, kind: str) -> list[Player]:
    players = cast.players.get(kind, [])
    if kind in LENGTHS:
        return players
    # Two temperature differences, say, of equal standing: neither is sure to be the one meant.
    best = [p for p in players if sum(p.standing == q.standing for q in players) == 1]
    return [p for p in best if p.phase or p == next(q for q in players if not q.phase)]


def _one_fluid(cast: Cast, parts: dict[str, Player]) -> bool:
    """Whether the properties surely belong together: rho_g goes with mu_g, never with mu_l."""
    phased = {k: player for k, player in parts.items() if catalogue()["kinds"][k].get("phased")}
    phases = {player.phase for player in phased.values()}
    if len(phases) <= 1:
        return True
    return len(phases - {""}) == 1 and all(len(cast.players[kind]) == 1 for kind in phased)
