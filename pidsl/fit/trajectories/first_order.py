"""Solve a system of ordinary differential equations for its rates and its readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pidsl.fit.statement import Balance, bare, functions_in, names_in
from pidsl.model.dimension import Exact
from pidsl.model.errors import PidslError
from pidsl.model.expression import written
from pidsl.model.factored import whole
from pidsl.model.model import Model
from pidsl.model.polynomial import POWER, ZERO, Atom, Polynomial, monomial
from pidsl.model.quantity import Role


@dataclass(frozen=True, eq=False)
class FirstOrder:
    model: Model
    rates: Mapping[Atom, Polynomial]  # of each state: a field, or a derivative below its highest
    readings: Mapping[Atom, Polynomial]  # of each measured field that follows from the states
    lines: Mapping[str, int]  # the line that governs each of those fields

    @property
    def parts(self) -> list[Polynomial]:
        return [*self.rates.values(), *self.readings.values()]

    @property
    def responses(self) -> list[Atom]:
        """What is measured and explained."""
        atoms = (*self.rates, *self.readings)
        return [a for a in atoms if a.orders == (0,) and not self.model.owners[a.name].unmeasured]

    @property
    def inputs(self) -> list[str]:
        return [n for n in names_in(self.model, self.parts, Role.FIELD) if n not in self.lines]

    @property
    def lags(self) -> list[Atom]:
        return sorted({atom for part in self.parts for atom in functions_in(part, "lag")})

    def label(self, atom: Atom) -> str:
        """As `simulate` names a state: x, x_t, x_tt."""
        [order] = atom.orders
        return atom.name + ("_" + self.model.axes[0] * order) * (order > 0)


def first_order(model: Model, balances: Sequence[Balance]) -> FirstOrder:
    atoms = sorted({atom for b in balances for atom in b.residual.atoms() if atom.orders})
    highest = {atom.name: atom for atom in atoms}
    sought = [a for a in highest.values() if any(a.orders) or model.owners[a.name].unmeasured]
    sensors = _sensors(model, balances, sought)
    solved, lines = _eliminated(model, balances, [*sought, *sensors.values()], sensors)
    rates = {}
    for top in sought:
        for order in range(top.orders[0]):
            state = top._replace(orders=(order,))
            rates[state] = (
                solved[top] if state.derived(0) == top else Polynomial.of(state.derived(0))
            )
    rates = {state: _rooted(rate) for state, rate in rates.items()}
    system = FirstOrder(model, rates, {atom: solved[atom] for atom in sensors.values()}, lines)
    for lag in system.lags:
        if (signal := bare(lag.arguments[0])) is None or any(signal.orders) or signal.name in lines:
            cause = f"{written(Polynomial.of(lag), model.axes)} delays what the equations compute"
            raise PidslError(cause, hint="lag takes a measured input, which has no equation")
    return system


def _sensors(model: Model, balances: Sequence[Balance], sought: list[Atom]) -> dict[int, Atom]:
    """Each equation beyond one for each state says what a measured field reads.

    Those in which such a field stands alone on the left are taken first.
    """
    offers = []
    for i, balance in enumerate(balances):
        fields = {a.name: a for a in balance.residual.atoms() if a.orders == (0,)}
        free = [a for a in fields.values() if a.name not in {top.name for top in sought}]
        governs = any(atom in sought and any(atom.orders) for atom in balance.residual.atoms())
        for atom in free:
            place = balance.names.index(atom.name) if atom.name in balance.names else len(fields)
            offers.append((governs, bare(balance.left) != atom, place, i, atom))
    found: dict[int, Atom] = {}
    for *_, i, atom in sorted(offers):
        if (
            len(found) < len(balances) - len(sought)
            and i not in found
            and atom not in found.values()
        ):
            found[i] = atom
    if len(found) < len(balances) - len(sought):
        hint = "each line gives a rate, an unmeasured field, or what a sensor reads"
        raise PidslError("there are more equations than fields for them to compute", hint=hint)
    return found


def _eliminated(
    model: Model, balances: Sequence[Balance], sought: list[Atom], sensors: dict[int, Atom]
) -> tuple[dict[Atom, Polynomial], dict[str, int]]:
    """Gaussian elimination, the equation with the fewest open atoms first."""
    waiting = {i: balance.residual for i, balance in enumerate(balances)}
    solved: dict[Atom, Polynomial] = {}
    lines: dict[str, int] = {}

    def open_in(i: int) -> list[Atom]:
        held = set(waiting[i].atoms())
        return [
            a for a in sought if a in held and (a == sensors.get(i) or a not in sensors.values())
        ]

    while waiting:
        i = min(waiting, key=lambda i: (len(open_in(i)), i in sensors))
        linear = [
            a
            for a in open_in(i)
            if a not in waiting[i].partial(a).atoms() and waiting[i].partial(a)
        ]
        if not linear:
            names = [str(written(Polynomial.of(a), model.axes)) for a in open_in(i)]
            hint = (
                "each highest derivative, and each reading, must stand outside powers and functions"
            )
            raise PidslError(
                f"the equations cannot be solved for {names[0] if names else 'their rates'}",
                hint=hint,
            )
        atom, residual = sensors[i] if sensors.get(i) in linear else linear[0], waiting.pop(i)
        value = whole(-_replaced(residual, atom, ZERO)) * whole(residual.partial(atom), -1)
        waiting = {k: _replaced(part, atom, value) for k, part in waiting.items()}
        solved = {k: _replaced(part, atom, value) for k, part in solved.items()} | {atom: value}
        lines[atom.name] = balances[i].line
    return solved, lines


def _rooted(rate: Polynomial) -> Polynomial:
    """The root of a negative value is 0, so a tank that has drained stays empty."""

    def factor(atom: Atom, power: Exact) -> tuple[Atom, Exact]:
        if atom.function != POWER:
            return atom, power
        inner = _rooted(atom.inner)
        inner = inner.apply("max", ZERO) if power > 0 and power % 1 else inner
        return atom._replace(argument=inner.key), power

    return Polynomial.collect((monomial(factor(*f) for f in m), c) for m, c in rate.terms.items())


def _replaced(part: Polynomial, atom: Atom, value: Polynomial) -> Polynomial:
    """Only the terms that hold the atom are touched, since substitution multiplies sums out."""
    terms = [Polynomial({product: number}) for product, number in part.terms.items()]
    image = lambda other: value if other == atom else None
    return Polynomial.sum(t.substitute(image) if atom in t.atoms() else t for t in terms)
