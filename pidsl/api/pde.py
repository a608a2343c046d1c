"""Hand equations to py-pde, which steps fields forward in time."""

import keyword
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from pidsl.model.chart import FRAMES
from pidsl.model.errors import PidslError, suggest
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.wording import listed
from pidsl.symbolic.group import declared_names, unused

try:
    import pde
except ImportError:
    raise PidslError("to_pde needs py-pde", hint='pip install "pidsl[pde]"') from None


class ComponentPDE(pde.PDE):
    """Its variables are scalars, and on a Cartesian grid its state may hold them as vectors."""

    def evolution_rate(self, state: Any, t: float = 0.0) -> Any:
        rate = state.copy()
        rate.data[...] = super().evolution_rate(_as_scalars(state), t).data
        return rate

    def make_evolution_rate(self, state: Any, backend: Any) -> Any:
        return super().make_evolution_rate(_as_scalars(state), backend)


def _as_scalars(state: Any) -> Any:
    fields = state if isinstance(state, pde.FieldCollection) else [state]
    if not isinstance(state.grid, pde.CartesianGrid) or all(field.rank != 1 for field in fields):
        return state
    return pde.FieldCollection([pde.ScalarField(state.grid, part) for part in state.data])


def to_pde(
    model: Model,
    equations: Sequence[sp.Eq],
    values: Mapping[str, float],
    consts: Mapping[str, Any] | None = None,
    **options: Any,
) -> pde.PDE:
    """`values` are those of the consts and unknowns. `consts` adds to them, and all are in SI."""
    axes, consts = _axes(model), dict(consts or {})
    residuals = [equation.lhs - equation.rhs for equation in equations]
    known = {part.name for r in residuals for part in r.atoms(sp.Symbol, AppliedUndef)}
    known -= set(model.axes)
    for name in sorted(consts.keys() - known):
        raise PidslError(f"the equations hold no {name} to set", hint=suggest(name, known))
    numbers = {n: v for n, v in {**values, **consts}.items() if isinstance(v, Real)}
    steady = consts.keys() - numbers.keys()
    residuals = [_with_values(model, residual, numbers, steady) for residual in residuals]
    orders = _orders(model, residuals)
    if not orders:
        raise PidslError("py-pde steps forward in time, and this equation has no time derivative")
    _check_closed(model, residuals, {*orders, *steady})
    names = _state(model, orders)
    _check_names([*names.values(), *steady], axes)
    rates = _solved(model, residuals, orders)
    rhs = {
        label: names.get((name, n + 1)) or str(_spelt(model, rates[name], names, axes))
        for (name, n), label in names.items()
    }
    return ComponentPDE(rhs, consts={name: consts[name] for name in steady}, **options)


def _axes(model: Model) -> dict[str, str]:
    """What py-pde calls each axis."""
    if not model.space:
        raise PidslError("to_pde needs an equation in space", hint="`simulate` integrates an ODE")
    if not model.time:
        raise PidslError("py-pde steps forward in time, and this model has no time axis")
    chart = model.chart
    if chart.angles:
        cause = f"py-pde has no curved grid that varies along an angle, such as {chart.angles[0]}"
        raise PidslError(cause, hint="it takes r alone, or r and z")
    theirs = [FRAMES[chart.kind][place] for place in chart.places] if chart.curved else "xyz"
    return dict(zip(model.space, theirs)) | {model.time: "t"}


def _with_values(
    model: Model, residual: sp.Expr, numbers: Mapping[str, Any], steady: Collection[str]
) -> sp.Expr:
    """With numbers in place of names, and with the given fields frozen in time."""
    space, named = sp.symbols(model.space), residual.atoms(sp.Symbol, AppliedUndef)
    swaps = {part: sp.Float(numbers[part.name]) for part in named if part.name in numbers}
    swaps |= {part: sp.Function(part.name)(*space) for part in named if part.name in steady}
    return residual.xreplace(swaps).doit()


def _order(model: Model, derivative: sp.Derivative) -> int:
    return derivative.variables.count(sp.Symbol(model.time))


def _orders(model: Model, residuals: Sequence[sp.Expr]) -> dict[str, int]:
    """Each evolving field's order in time."""
    orders: dict[str, int] = {}
    for derivative in sp.Tuple(*residuals).atoms(sp.Derivative):
        name = getattr(derivative.expr, "name", "")
        if name in model.owners and model.owners[name].role == Role.FIELD:
            orders[name] = max(orders.get(name, 0), _order(model, derivative))
    return {name: order for name, order in sorted(orders.items()) if order}


def _check_closed(model: Model, residuals: Sequence[sp.Expr], settled: Collection[str]) -> None:
    """Every name must evolve or have a value."""
    whole = sp.Tuple(*residuals)
    for name in sorted({field.name for field in whole.atoms(AppliedUndef)} - set(settled)):
        if name not in model.owners:
            raise PidslError(f"py-pde has no function {name}")
        if model.owners[name].unmeasured:
            cause = f"{name} is unmeasured, and no equation says how it evolves"
            hint = "a pressure follows from a constraint such as div(V) = 0, which py-pde lacks"
        else:
            cause = f"no equation says how {name} evolves"
            fix = f'consts={{"{name}": field}}'
            hint = f"ask for dt({name}) in the same model, or hold it steady with {fix}"
        raise PidslError(cause, hint=hint)
    if lacking := sorted({symbol.name for symbol in whole.free_symbols} - set(model.axes)):
        hint = f'give it in SI, as in to_pde(consts={{"{lacking[0]}": 1.0}})'
        raise PidslError(f"py-pde needs a value for {listed(lacking)}", hint=hint)


def _state(model: Model, orders: Mapping[str, int]) -> dict[tuple[str, int], str]:
    """The name of each field and lower time derivative: in the order declared, as in u, u_t."""
    label = lambda name, n: unused(f"{name}_{str(model.time) * n}", declared_names(model))
    return {
        (name, n): label(name, n) if n else name
        for quantity in model.quantities.values()
        for n in range(max(orders.values(), default=0))
        for name in quantity.components
        if n < orders.get(name, 0)
    }


def _check_names(names: Sequence[str], axes: Mapping[str, str]) -> None:
    for name in names:
        if keyword.iskeyword(name) or name in (*axes.values(), "none", "bc_args"):
            raise PidslError(f"py-pde keeps the name {name} for itself", hint="rename the field")


def _solved(
    model: Model, residuals: Sequence[sp.Expr], orders: Mapping[str, int]
) -> dict[str, sp.Expr]:
    """Each field's highest time derivative. A target such as dt(rho*V) mixes several."""
    axes = sp.symbols(model.axes)
    highest = {
        sp.Function(n)(*axes).diff(axes[-1], order): sp.Dummy() for n, order in orders.items()
    }
    evolving = [r.xreplace(highest) for r in dict.fromkeys(residuals) if r.has(*highest)]
    for derivative in sp.Tuple(*residuals).atoms(sp.Derivative) - highest.keys():
        if _order(model, derivative) == orders.get(getattr(derivative.expr, "name", "")):
            cause = f"the law holds a derivative in space of the rate of {derivative.expr.name}"
            raise PidslError(cause, hint="py-pde needs each rate alone, and cannot solve for it")
    rates = sp.Matrix(list(highest.values()))
    inertia = sp.Matrix(evolving).jacobian(rates)
    if not inertia.is_square or inertia.has(*rates) or inertia.det() == 0:
        cause = f"the equations cannot be solved for the rates of {listed(list(orders))}"
        raise PidslError(cause, hint="py-pde needs one equation for each, linear in the rates")
    forces = -sp.Matrix(evolving).xreplace(dict.fromkeys(rates, 0))
    return dict(zip(orders, inertia.LUsolve(forces)))


def _spelt(
    model: Model, rate: sp.Expr, names: Mapping[tuple[str, int], str], axes: Mapping[str, str]
) -> sp.Expr:
    """In py-pde's operators. Second differences come first, as their stencil is the tighter."""
    swaps = {field: sp.Symbol(field.name) for field in rate.atoms(AppliedUndef)}
    swaps |= {sp.Symbol(axis): sp.Symbol(theirs) for axis, theirs in axes.items()}
    for derivative in rate.atoms(sp.Derivative):
        name = derivative.expr.name
        spelt = sp.Symbol(names.get((name, _order(model, derivative)), name))
        for axis in model.space:
            pairs, single = divmod(derivative.variables.count(sp.Symbol(axis)), 2)
            for operator in [f"d2_d{axes[axis]}2"] * pairs + [f"d_d{axes[axis]}"] * single:
                spelt = sp.Function(operator)(spelt)
        swaps[derivative] = spelt
    return rate.xreplace(swaps)
