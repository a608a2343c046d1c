"""Scale models: the settings that keep a prototype's dimensionless groups.

In logarithms of the ratio of model to prototype, to keep a group is one linear equation. The groups
are taken in order of priority, and one that the earlier ones already decide may be lost.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.wording import listed
from pidsl.symbolic.basis import pi_basis
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.group import Exponents, Group, numbered
from pidsl.symbolic.kinds import Cast
from pidsl.symbolic.naming import named_groups
from pidsl.symbolic.nullspace import parallel, plus

SLACK = 1e-3  # a group is kept within this share, since people round their settings
LARGEST_LOG = 700  # of a ratio that a float can hold


@dataclass(frozen=True)
class Conflict:
    """A group that the scale model does not keep."""

    group: Group
    ratio: float  # model over prototype
    rivals: tuple[Group, ...]  # the kept groups that decide it
    remedies: Mapping[str, float]  # each setting that decides it, and the ratio that would keep it


@dataclass(frozen=True)
class Similarity:
    full: Mapping[str, float]  # the prototype, in SI
    ratios: Mapping[str, float]  # model over prototype, of each quantity that is decided
    settings: tuple[str, ...]  # the quantities that the groups do not decide
    groups: tuple[Group, ...]
    conflicts: tuple[Conflict, ...]
    notes: tuple[str, ...]


def choices(model: Model) -> dict[str, Group]:
    """The groups that can be asked for by name: those of the basis, and all named numbers."""
    groups = [*named_groups(model, model.quantities), *pi_basis(model).groups]
    return {group.name: group for group in groups}


def scale_model(
    model: Model, full: Mapping[str, float], fixed: Mapping[str, float], match: Sequence[Group]
) -> Similarity:
    """Values are in SI. A const is the same in the model, unless it is in `fixed`."""
    constants = {q.name: _magnitude(q.values) for q in model.quantities.values() if q.values}
    full = constants | dict(full)
    logs = dict.fromkeys(constants, 0.0) | {n: _log_ratio(n, full, v) for n, v in fixed.items()}
    unchanged = _unmentioned(model, match, full, logs)
    logs |= dict.fromkeys(unchanged, 0.0)

    basis = pi_basis(model)
    groups = _by_priority(model, match, basis.groups)
    kept = _Kept(logs)
    conflicts = [conflict for group in groups if (conflict := kept.demand(group))]

    names = sorted({name for group in groups for name, _ in group.powers})
    decided = {name: kept.ratio({name: 1}) for name in (*names, *logs)}
    undecided = [name for name in names if decided[name] is None]
    if wanted := [name for name in undecided if name in full]:
        hint = f"fix {sum(map(kept.hold, undecided))} more, out of {listed(undecided)}"
        raise PidslError(f"the settings do not decide {listed(wanted)}", hint=hint)
    notes = list(basis.notes)
    if unchanged:
        notes.append(f"The model is taken to have the prototype's {listed(unchanged)}.")
    if undecided:
        notes.append(f"The settings do not decide {listed(undecided)}.")
    ratios = {name: ratio for name, ratio in decided.items() if ratio}
    if unstated := sorted(ratios.keys() - full.keys() - logs.keys()):
        notes.append(f"To keep these groups, {listed(unstated)} must scale as the table says.")
    return Similarity(full, ratios, tuple(sorted(logs)), groups, tuple(conflicts), tuple(notes))


class _Kept:
    """The groups kept so far, as equations for the quantities that are not set."""

    def __init__(self, logs: Mapping[str, float]) -> None:
        self.logs, self.span = logs, Echelon()

    def _free(self, powers: Exponents) -> Exponents:
        return {name: power for name, power in powers.items() if name not in self.logs}

    def keep(self, group: Group) -> bool:
        """Keep a group, and say whether the earlier ones had left it open."""
        return self.span.add(self._free(dict(group.powers)), group)

    def hold(self, name: str) -> bool:
        return self.keep(Group("", ((name, 1),)))

    def _in_settings(self, powers: Exponents) -> tuple[Exponents, list[Group]] | None:
        """A product of the settings that scales as this one does, and the groups that say so."""
        if (recipe := self.span.express(self._free(powers))) is None:
            return None
        divide = lambda rest, group: plus(rest, dict(group.powers), -recipe[group])
        return reduce(divide, recipe, powers), list(recipe)

    def ratio(self, powers: Exponents) -> float | None:
        found = self._in_settings(powers)
        return _exp(self._log(found[0])) if found else None

    def _log(self, settings: Exponents) -> float:
        return sum(power * self.logs[name] for name, power in settings.items())

    def demand(self, group: Group) -> Conflict | None:
        if self.keep(group):
            return None
        settings, rivals = self._in_settings(dict(group.powers))  # type: ignore[misc]
        if abs(log := self._log(settings)) <= SLACK:
            return None
        remedies = {n: _exp(self.logs[n] - log / p) for n, p in sorted(settings.items())}
        return Conflict(group, _exp(log), tuple(sorted(rivals, key=lambda g: g.name)), remedies)


def _by_priority(model: Model, match: Sequence[Group], basis: Iterable[Group]) -> tuple[Group, ...]:
    """Those that the user chose; ratios of like quantities, which are the shape; the rest."""
    groups, basis = list(match), list(basis)
    for group in sorted(basis, key=lambda group: bool(group.title) or len(group.powers) > 2):
        same = [i for i, g in enumerate(groups) if parallel(dict(g.powers), dict(group.powers))]
        if not same:
            groups.append(group)
        elif not groups[same[0]].name:
            groups[same[0]] = group
    return tuple(numbered(model, groups, first=len(basis) + 1))


def _unmentioned(
    model: Model, match: Sequence[Group], full: Mapping[str, float], logs: Mapping[str, float]
) -> list[str]:
    """What the chosen groups need and the user says nothing of, such as g in a Froude number."""
    kept = _Kept(logs)
    for group in match:
        kept.keep(group)
    silent = {name for group in match for name, _ in group.powers} - full.keys()
    return [name for name in sorted(silent, key=Cast(model).preference) if kept.hold(name)]


def _magnitude(values: Sequence[float]) -> float:
    return math.hypot(*values) if values[1:] else values[0]


def _log_ratio(name: str, full: Mapping[str, float], value: float) -> float:
    if name not in full:
        raise PidslError(f"{name} is fixed for the model, but has no value for the prototype")
    if value == full[name]:
        return 0.0
    if not (min(value, full[name]) > 0 or max(value, full[name]) < 0):
        raise PidslError(
            f"{name} cannot be scaled: its two values must have one sign, and not be 0"
        )
    return math.log(abs(value)) - math.log(abs(full[name]))


def _exp(log: float) -> float:
    if abs(log) > LARGEST_LOG:
        raise PidslError("the model and the prototype differ by more than a number can hold")
    return math.exp(log)
