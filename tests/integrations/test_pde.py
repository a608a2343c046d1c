"""What py-pde makes of a law, against exact rates and solutions."""

import os

import numpy as np
import pytest
import sympy as sp

import pidsl
from pidsl.model.symbols import to_sympy

os.environ.setdefault("NUMBA_DISABLE_JIT", "1")  # compiling takes seconds for each operator
pde = pytest.importorskip("pde")

from pidsl.api.pde import to_pde  # noqa: E402

LINE = pde.CartesianGrid([[0, 2 * np.pi]], 256, periodic=True)
PLANE = pde.CartesianGrid([[0, 2 * np.pi]] * 2, 96, periodic=True)
[X] = LINE.axes_coords


def stated(declarations, *laws, **options):
    """The PDE of equations that are written down, with no data."""
    model = pidsl.parse(declarations.replace("; ", "\n") + "".join(f"\ngiven {e}" for e in laws))
    record = model.record
    sides = [(g.left.components, g.right.components) for g in record.givens]
    spelt = lambda part: to_sympy(part, record.axes)
    equations = [sp.Eq(spelt(a), spelt(b)) for left, right in sides for a, b in zip(left, right)]
    return to_pde(record, equations, record.constants, **options)


def waves(t, x, rate):
    """The sum of three modes, of which the one of wavenumber k goes as exp(rate(k)*t)."""
    return sum(np.exp(rate(k) * t[:, None] + 1j * k * (x + k)) for k in (1, 2, 3))


def test_a_law_found_in_other_units_runs_in_si():
    t = np.linspace(0, 2, 60)
    exact = waves(t, X, lambda k: -0.1 * k**2).real
    model = pidsl.parse("space z [cm]\ntime s [min]\nfield c [g/L]\nunknown D [mm^2/s]")
    result = model.discover("dt(c)", {"s": t / 60, "z": 100 * X, "c": exact})
    end = result.to_pde().solve(pde.ScalarField(LINE, exact[0]), 2, dt=1e-3, tracker=None)
    assert end.data == pytest.approx(exact[-1], abs=2e-3)


def test_a_discovered_system_is_whole_from_any_of_its_results(tmp_path):
    t = np.linspace(0, 3, 80)
    exact = waves(t, X, lambda k: -0.1 * k**2 + 1j)
    text = "space x [m]\ntime t [s]\nfield S, I [1]\nunknown any\ndiscover dt(I)\ndiscover dt(S)"
    pidsl.parse(text).run({"t": t, "x": X, "S": exact.real, "I": exact.imag})[0].save(
        tmp_path / "r"
    )
    equation = pidsl.load_results(tmp_path / "r")[0].to_pde()
    start = pde.FieldCollection([pde.ScalarField(LINE, f) for f in (exact[0].real, exact[0].imag)])
    end = equation.solve(start, 3, dt=1e-3, tracker=None)
    assert equation.variables == ("S", "I")
    assert end[0].data + 1j * end[1].data == pytest.approx(exact[-1], abs=5e-3)


def test_second_order_in_time_adds_the_rate_to_the_state():
    declared = "space x [m]; time t [s]; field w [m]; const c = 2 [m/s]; const e = 0.1 [m^2/s]"
    equation = stated(declared, "diff(w, t, 2) - e*lap(dt(w)) = c^2*lap(w)")
    state = pde.FieldCollection.from_scalar_expressions(LINE, ["sin(x)", "cos(2*x)"])
    rate = equation.evolution_rate(state)
    assert equation.variables == ("w", "w_t") and rate[0].data == pytest.approx(np.cos(2 * X))
    assert rate[1].data == pytest.approx(-4 * np.sin(X) - 0.4 * np.cos(2 * X), abs=1e-3)


@pytest.mark.parametrize("as_vector", [False, True])
def test_a_conservation_law_is_solved_for_the_velocity(as_vector):
    equation = stated(
        "space a, b [m]; time t [s]; field h [m]; field V = (u, v) [m/s]; const g = 3 [m/s^2]",
        "dt(h*V) = -div(h*outer(V, V)) - g*h*grad(h)",
        "dt(h) = -div(h*V)",
    )
    parts = ["2 + cos(x)", "sin(y)", "cos(x)"]
    state = pde.FieldCollection.from_scalar_expressions(PLANE, parts)
    if as_vector:
        state = pde.FieldCollection([state[0], pde.VectorField.from_expression(PLANE, parts[1:])])
    x, y = np.moveaxis(PLANE.cell_coords, -1, 0)
    both = np.sin(x) * np.sin(y)
    exact = np.array([both, 3 * np.sin(x) - np.cos(x) * np.cos(y), both])
    assert equation.evolution_rate(state).data == pytest.approx(exact, abs=5e-3)
    end = equation.solve(state, 1e-4, dt=1e-4, tracker=None)
    assert (end.data - state.data) / 1e-4 == pytest.approx(exact, abs=5e-3)


def test_params_and_steady_fields_come_as_consts():
    declared = "space x [m]; time t [s]; field c [1]; field u [m/s] along x; param k [1/s]"
    consts = {"u": pde.ScalarField(LINE, np.sin(X)), "k": 2}
    equation = stated(declared, "dt(c) = -diff(u*c, x) - k*c", consts=consts)
    rate = equation.evolution_rate(pde.ScalarField(LINE, np.cos(X)))
    assert rate.data == pytest.approx(-np.cos(2 * X) - 2 * np.cos(X), abs=1e-3)


@pytest.mark.parametrize(
    ("space", "grid", "dimensions"),
    [
        ("s [m] spherical", pde.SphericalSymGrid(5, 100), 3),
        ("s [m] cylindrical", pde.PolarSymGrid(5, 100), 2),
        ("r, z [m] cylindrical", pde.CylindricalSymGrid(5, (-5, 5), (100, 200)), 3),
    ],
)
def test_curved_coordinates_run_on_their_own_grids(space, grid, dimensions):
    declared = f"space {space}; time t [s]; field c [1]; const D = 1 [m^2/s]"
    square = (grid.cell_coords**2).sum(axis=-1)
    blob = pde.ScalarField(grid, np.exp(-square))
    rate = stated(declared, "dt(c) = D*lap(c)").evolution_rate(blob)
    assert rate.data == pytest.approx((4 * square - 2 * dimensions) * blob.data, abs=0.02)


def test_keywords_go_to_py_pde():
    declared = "space x [m]; time t [s]; field T [K]; const D = 1 [m^2/s]"
    equation = stated(declared, "dt(T) = D*lap(T)", bc={"value": 300})
    start = pde.ScalarField(pde.CartesianGrid([[0, 1]], 8), 280)
    assert equation.solve(start, 1, dt=2e-3, tracker=None).data == pytest.approx(300, abs=0.01)


FLOW = "space x [m]; time t [s]; field u [m/s] along x; const l = 1 [m]; field p [m^2/s^2]"


@pytest.mark.parametrize(
    ("declared", "law", "message"),
    [
        (FLOW + " unmeasured", "dt(u) = -diff(p, x)", "p is unmeasured"),
        (FLOW, "dt(u) = -diff(p, x)", "no equation says how p evolves"),
        (FLOW + "; param k [1/s]", "dt(u) = -k*u", "needs a value for k"),
        (FLOW, "dt(u) = l^2*lap(dt(u))", "derivative in space of the rate"),
        (FLOW, "dt(u)^2 = u^4/l^2", "linear in the rates"),
        (FLOW, "dt(u*p) = 0", "one equation for each"),
        (FLOW, "lap(u) = u/l^2", "no time derivative"),
        ("space r, phi [m] polar; time t [s]; field n [1]", "dt(n) = 0", "along an angle"),
        ("time t [s]; field n [1]", "dt(n) = 0", "simulate"),
        ("space x [m]; field n [1]", "lap(n) = 0", "no time axis"),
        ("space z [m]; time t [s]; field x [1]", "dt(x) = 0", "keeps the name x"),
    ],
)
def test_refusals(declared, law, message):
    with pytest.raises(pidsl.PidslError, match=message):
        stated(declared, law)


def test_a_value_that_would_have_no_effect_is_refused():
    with pytest.raises(pidsl.PidslError, match="hold no l to set"):
        stated(FLOW, "dt(u) = 0", consts={"l": 2})


def test_a_learnt_function_is_written_out():
    t, s = np.linspace(0, 1, 40), 1.5 + np.sin(X)
    exact = 1 / (1 / s + t[:, None])  # of dt(c) = -k*c, with k = c
    model = pidsl.parse("space x [m]\ntime t [s]\nfield c [mol/m^3]\nunknown k(c) [1/s]")
    equation = model.discover("dt(c)", {"t": t, "x": X, "c": exact}).to_pde()
    assert equation.evolution_rate(pde.ScalarField(LINE, s)).data == pytest.approx(
        -(s**2), rel=0.02
    )


def test_a_delay_is_refused():
    model = pidsl.parse(FLOW.replace("; ", "\n"))
    p, t = model["p"], model["t"]
    with pytest.raises(pidsl.PidslError, match="no function lag"):
        to_pde(model.record, [sp.Eq(p.diff(t), sp.Function("lag")(p, 1))], {})


def test_a_fitted_equation_runs_and_a_value_per_run_must_be_given():
    t = np.linspace(0, 2, 60)
    exact = {D: waves(t, X, lambda k, D=D: -D * k**2).real for D in (0.1, 0.2)}
    runs = [{"t": t, "x": X, "c": c} for c in exact.values()]
    text = "space x [m]\ntime t [s]\nfield c [1]\nfit dt(c) = D*lap(c)\nunknown D [cm^2/s]"
    [result] = pidsl.parse(text).run(runs[0])
    end = result.to_pde().solve(pde.ScalarField(LINE, exact[0.1][0]), 2, dt=1e-3, tracker=None)
    assert end.data == pytest.approx(exact[0.1][-1], abs=2e-3)
    [result] = pidsl.parse(text + " per run").run(runs)
    with pytest.raises(pidsl.PidslError, match="needs a value for D"):
        result.to_pde()
