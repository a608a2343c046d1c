"""What each quantity is, judged from its unit and its name with the whole model as context."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from fractions import Fraction
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from pidsl.model.dimension import DIMENSIONLESS, Dimension, Exact, exact
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role

COORDINATES = ("position", "t")
VARYING = (Role.FIELD, Role.SPACE)
FIRST_LOAD = "area"  # from this kind on, quantities are measured by the others


@cache
def catalogue() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8"))


@cache
def read_powers(formula: str) -> dict[str, Exact]:
    """The exponents of a formula of the catalogue, in which all that follows the / divides."""
    return {
        name: sign * exact(Fraction(power or 1))
        for sign, side in zip((1, -1), formula.split("/"))
        for name, power in re.findall(r"([A-Za-z]+)(?:\^([\d.]+))?", side)
    }


class Player(NamedTuple):
    """A quantity that is of some kind. The most characteristic one sorts first."""

    standing: tuple[int, int]
    name: str
    phase: str = ""
    other: bool = False  # customary, but not characteristic


@cache
def _spellings(kind: str) -> dict[str, tuple[tuple[int, int], str, bool]]:
    """The standing, the phase and the otherness that each customary name has in a kind."""
    entry, plain = catalogue()["kinds"][kind], catalogue()["plain"]
    subscripts = plain
    if entry.get("phased"):
        plain = catalogue()["fluid"] + plain
        subscripts = plain + catalogue()["phases"]
    spellings: dict[str, Any] = {}
    for i, stem in enumerate(entry["names"] + entry.get("others", [])):
        for j, subscript in enumerate(subscripts):
            phase = "" if subscript in plain else subscript.lower()
            spellings.setdefault(stem + subscript, ((i, j), phase, i >= len(entry["names"])))
    return {name: value for name, value in spellings.items() if name not in entry.get("never", ())}


@cache
def _kinds_by_dimension() -> dict[Dimension, list[str]]:
    kinds: dict[Dimension, list[str]] = {}
    for kind, entry in catalogue()["kinds"].items():
        kinds.setdefault(Dimension.of(**read_powers(entry["unit"])), []).append(kind)
    return kinds


def spelt(name: str) -> str:
    """ρ_l as rhol, and ΔT as DeltaT."""

    def letter(char: str) -> str:
        words = unicodedata.name(char, "").replace("LAMDA", "LAMBDA").split() or [""]
        if words[0] != "GREEK":
            return char
        return words[-1].title() if char.isupper() else words[-1].lower()

    return "".join(map(letter, unicodedata.normalize("NFKC", name))).replace("_", "")


def holds(entry: Mapping[str, Any], present: Collection[str]) -> bool:
    """Whether a model with these kinds meets the `needs` and the `unless` of an entry."""
    met = lambda kinds: any(kind in present for kind in kinds)
    return all(map(met, entry.get("needs", ()))) and not met(entry.get("unless", ()))


def _recognise(quantity: Quantity, alone: bool) -> dict[str, Player]:
    kinds, name = _kinds_by_dimension().get(quantity.dimension, []), spelt(quantity.name)
    if quantity.unit.temperature == "difference" and "dT" in kinds and name not in _spellings("dT"):
        return {"dT": Player((len(_spellings("dT")), 0), quantity.name)}
    found = {}
    for kind in kinds:
        written = catalogue()["kinds"][kind].get("written", [quantity.unit.text])
        if name in _spellings(kind) and quantity.unit.text in written:
            standing, phase, other = _spellings(kind)[name]
            found[kind] = Player(standing, quantity.name, phase, other)
    if found or not alone:
        return found
    return {kind: Player((0, 0), quantity.name) for kind in kinds if "*" in _spellings(kind)}


class Cast:
    """The quantities of each kind in a model, the most characteristic first."""

    def __init__(self, model: Model) -> None:
        self.model = model
        dimensions = [quantity.dimension.exponents for quantity in model.quantities.values()]
        seen: dict[str, list[Player]] = {}
        for quantity in model.quantities.values():
            alone = dimensions.count(quantity.dimension.exponents) == 1
            for kind, player in _recognise(quantity, alone).items():
                seen.setdefault(kind, []).append(player)
        entries = catalogue()["kinds"]
        self.present = [kind for kind in entries if kind in seen and holds(entries[kind], seen)]
        self.places = {kind: place for place, kind in enumerate(entries)}
        # A field, or a value at a position, is context: it is characteristic of nothing.
        local = catalogue()["local"] if {"y", "z"} & model.quantities.keys() else []
        uniform = lambda p: model.quantities[p.name].role not in VARYING and p.name not in local
        self.players = {kind: sorted(filter(uniform, seen[kind])) for kind in self.present}
        self._first: dict[str, tuple[str, Player]] = {}
        for kind, players in self.players.items():
            for player in players:
                if not player.other:
                    self._first.setdefault(player.name, (kind, player))

    def owner(self, name: str) -> str:
        """The vector that a component belongs to; any other name stands for itself."""
        return self.model.owners[name].name if name in self.model.owners else name

    def dimension(self, name: str) -> Dimension:
        quantity = self.model.quantities.get(self.owner(name))
        return quantity.dimension if quantity else DIMENSIONLESS

    def _kind(self, name: str) -> str:
        return self._first.get(self.owner(name), ("",))[0]

    def varies(self, name: str) -> bool:
        """Whether this is a field or a coordinate, which others measure and not the reverse."""
        quantity = self.model.quantities.get(self.owner(name))
        declared = quantity is not None and quantity.role in (*VARYING, Role.TIME)
        return declared or self._kind(name) in COORDINATES

    def is_load(self, name: str) -> bool:
        """Whether this is a force, a flow or the like: what an experiment usually measures."""
        return self.places.get(self._kind(name), -1) >= self.places[FIRST_LOAD]

    def below(self, name: str) -> bool:
        return catalogue()["kinds"].get(self._kind(name), {}).get("below", False)

    def preference(self, name: str) -> tuple[Any, ...]:
        """Sorts first the quantities by which an engineer would measure the others."""
        if kind := self._kind(name):
            standing = self._first[self.owner(name)][1].standing
            return self.varies(name), self.places[kind], standing, name
        # The unrecognised stand just before the loads: plain units first, and T_0 before T.
        size = sum(max(p, -p) for p in self.dimension(name).exponents)
        reference = spelt(name).endswith(("0", "inf", "ref"))
        return self.varies(name), self.places[FIRST_LOAD] - 0.5, (size, not reference), name
