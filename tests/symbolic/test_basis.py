from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from pidsl.language.build import build_model
from pidsl.model.errors import PidslError
from pidsl.symbolic.basis import basis_of_span, output_group, pi_basis

FLOW = "rho [kg/m^3]; mu [Pa*s]; V [m/s]; "
PIPE = FLOW + "dp [Pa]; L, D, eps [m]"
TUBE = FLOW + "h [W/(m^2*K)]; D, L [m]; k [W/(m*K)]; cp [J/(kg*K)]"
LAYER = "x, y [m]; U, u [m/s]; nu [m^2/s]"
STOCK = (
    "rho [kg/m^3];rho_g [kg/m^3];mu [Pa*s];nu [m^2/s];alpha [m^2/s];V [m/s];c [m/s];D [m];L [m];"
    "H [m];x [m];g [m/s^2];dT [K];beta [1/K];k [W/(m*K)];cp [J/(kg*K)];h [W/(m^2*K)];F [N];t [s];"
    "sigma [N/m];B [T];s [S/m];K [Pa*m^(1/2)];n [mol];n0 [mol/m^3];I [cd];theta [1];N [1/s];P [W]"
)
RE = {"rho": 1, "V": 1, "D": 1, "mu": -1}
PR = {"mu": 1, "cp": 1, "k": -1}
seeded = settings(max_examples=60, derandomize=True, deadline=None)


def model_of(params, more=""):
    return build_model("".join(f"param {line}\n" for line in params.split(";")) + more)


def shown(groups):
    return "; ".join(f"{group.name} = {group}" for group in groups)


def matrix(vectors, names):
    rows = [dict(vector).get(name, 0) for vector in vectors for name in names]
    return sp.Matrix(len(vectors), len(names), rows)


@pytest.mark.parametrize(
    "params, more, groups",
    [
        (PIPE, "", "Re = rho*V*D/mu; Eu = dp/(rho*V^2); Pi_1 = L/D; Pi_2 = eps/D"),
        (TUBE, "collapse h", "Nu = h*D/k; Re = rho*V*D/mu; Pr = mu*cp/k; Pi_1 = L/D"),
        (
            TUBE,
            "collapse h/(rho*V*cp) with known = (rho*cp*V*D/k)",
            "Sta = h/(rho*V*cp); Pe = rho*cp*V*D/k; Re = rho*V*D/mu; Pi_1 = L/D",
        ),
        (FLOW + "F [N]; D [m]", "collapse F", "Pi_1 = F/(rho*V^2*D^2); Re = rho*V*D/mu"),
        (FLOW + "g [m/s^2]; d [m]", "collapse V", "Re = rho*V*d/mu; Ga = g*d^3*rho^2/mu^2"),
        (
            "rho [kg/m^3]; mu [Pa*s]; g [m/s^2]; Q [m^3/s]; H, D [m]; N [rpm]",
            "",
            "Re = rho*N*D^2/mu; C_Q = Q/(N*D^3); C_H = g*H/(N^2*D^2); Pi_1 = H/D",
        ),
        (
            "H [m]; g [m/s^2]; alpha [1/K]; dT [K]; nu, kappa [m^2/s]",
            "",
            "Ra = g*alpha*dT*H^3/(nu*kappa); Pr = nu/kappa; Pi_1 = alpha*dT",
        ),
        ("L, D [m]", "let Pi_1 = L*D", "Pi_2 = L/D"),
        (
            "U [m/s]; L [m]; nu [m^2/s]",
            "space x [m]\ntime t [s]\nfield u [m/s] along x",
            "Re = U*L/nu; Pi_1 = x/L; Pi_2 = u/U; Pi_3 = t*U/L",
        ),
    ],
)
def test_the_basis_is_the_textbook_one(params, more, groups):
    assert shown(pi_basis(model_of(params, more)).groups) == groups


@seeded
@given(st.lists(st.sampled_from(STOCK.split(";")), min_size=2, max_size=16, unique=True), st.data())
def test_any_basis_is_complete_and_ignores_the_order_of_declarations(lines, data):
    target = lines[0].split()[0]
    model = model_of(";".join(lines), f"collapse {target}")
    basis, names = pi_basis(model), list(model.quantities)
    units = sp.Matrix([model.quantities[name].dimension.exponents for name in names])
    powers = matrix([group.powers for group in basis.groups], names)
    assert (powers * units).is_zero_matrix
    assert powers.rank() == len({g.name for g in basis.groups}) == len(names) - units.rank()
    assert sum(map(bool, powers.col(0))) <= 1
    alone = [name for i, name in enumerate(names) if not any(powers.col(i))]
    assert [note.split()[0] for note in basis.notes] == sorted(alone)
    shuffled = data.draw(st.permutations(lines))
    assert pi_basis(model_of(";".join(shuffled), f"collapse {target}")) == basis


def test_the_note_says_why_a_quantity_is_in_no_group():
    basis = pi_basis(model_of("L [m]; m [kg]; g [m/s^2]; T [s]"))
    assert (shown(basis.groups), basis.repeating) == ("Pi_1 = T^2*g/L", ("L", "g"))
    assert basis.notes[0].startswith("m can be in no group: no other quantity has mass")
    assert "no product" in pi_basis(model_of("V [m/s]; g [m/s^2]")).notes[0]


def test_chosen_repeating_quantities():
    basis = pi_basis(model_of(PIPE), repeating=["mu", "V", "L"])
    assert shown(basis.groups) == "Re_L = rho*V*L/mu; Pi_1 = D/L; Pi_2 = eps/L; Pi_3 = dp*L/(V*mu)"


@pytest.mark.parametrize(
    "repeating, cause",
    [
        (["rho", "L", "D"], "D/L is dimensionless"),
        (["rho", "V"], "too few(.|\n)*add 1 more, such as D"),
        (["rhoo", "V", "D"], "did you mean rho"),
        (["dp", "V", "D"], "as a target"),
    ],
)
def test_wrong_repeating_quantities(repeating, cause):
    with pytest.raises(PidslError, match=cause):
        pi_basis(model_of(PIPE, "collapse dp"), repeating=repeating)


def test_a_span_is_written_in_named_numbers_after_the_kept_groups():
    model = model_of(TUBE)
    mixed = [{"rho": 1, "V": 1, "D": 1, "cp": 1, "k": -1}, {"mu": -2, "cp": -2, "k": 2}]
    assert shown(basis_of_span(model, mixed)) == "Re = rho*V*D/mu; Pr = mu*cp/k"
    assert shown(basis_of_span(model, mixed[:1])) == "Pe = rho*cp*V*D/k"
    kept = basis_of_span(model, mixed, keep=mixed[1:], first=3)
    assert shown(kept) == "Pi_3 = k^2/(cp^2*mu^2); Re = rho*V*D/mu"


def test_a_group_gets_a_pleasant_power():
    model = model_of(LAYER)
    [eta] = basis_of_span(model, [{"y": -6, "U": -3, "nu": 3, "x": 3}])
    assert str(eta) == "y*U^(1/2)/(nu^(1/2)*x^(1/2))"
    [measured] = basis_of_span(model, [{"U": 100, "x": 37}])
    assert dict(measured.powers) == {"U": 1, "x": Fraction(37, 100)}


exponents = st.sampled_from([1, -1, 2, -3, Fraction(1, 2), Fraction(137, 100)])
products = st.dictionaries(st.sampled_from([*RE, "L", "k", "cp"]), exponents)


@seeded
@given(st.lists(products, max_size=4), products)
def test_any_span_is_kept_exactly(vectors, scale):
    model, base = model_of(TUBE), scale | {"h": 1}
    names = list(model.quantities)
    groups = [group.powers for group in basis_of_span(model, vectors)]
    output = dict(output_group(model, "h", base, vectors).powers)
    assert output["h"] == 1
    change = {name: output.get(name, 0) - base.get(name, 0) for name in names}
    ranks = [matrix(rows, names).rank() for rows in (vectors, groups, [*vectors, *groups, change])]
    assert ranks == [len(groups)] * 3


@pytest.mark.parametrize(
    "params, base, free, group",
    [
        (TUBE, {"h": 1, "rho": -1, "V": -1, "cp": -1}, [RE, PR], "Nu = h*D/k"),
        (TUBE, {"h": 1, "rho": -1, "V": -1, "cp": -1}, [RE], "Sta = h/(rho*V*cp)"),
        (FLOW + "F [N]; D [m]", {"F": 1, "rho": 1, "mu": -2}, [RE], "Pi_0 = F/(rho*V^2*D^2)"),
        (FLOW + "F [N]; D [m]", {"F": 1, "mu": -1, "V": -1, "D": -1}, [], "Pi_0 = F/(V*D*mu)"),
        (LAYER, {"u": 1, "x": 1, "nu": -1}, [{"U": 1, "x": 1, "nu": -1}], "Pi_0 = u/U"),
    ],
)
def test_the_output_is_the_one_that_is_plotted(params, base, free, group):
    assert shown([output_group(model_of(params), next(iter(base)), base, free)]) == group
