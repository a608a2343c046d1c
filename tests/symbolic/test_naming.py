import pytest

from pidsl.language.build import build_model
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.symbolic.kinds import catalogue, read_powers
from pidsl.symbolic.naming import named_groups

KINDS, NUMBERS = catalogue()["kinds"], catalogue()["catalogue"]["numbers"]
FLOW = "rho [kg/m^3]; mu [Pa*s]; V [m/s]; "
HEAT = "h [W/(m^2*K)]; k [W/(m*K)]; "


def named(params, names=None, more=""):
    model = build_model("".join(f"param {line}\n" for line in params.split(";")) + more)
    groups = named_groups(model, names or model.quantities)
    assert len({group.name for group in groups}) == len(groups)
    return {group.name: str(group) for group in groups}


@pytest.mark.parametrize("entry", NUMBERS, ids=lambda entry: entry["formula"])
def test_each_formula_is_dimensionless(entry):
    dimension = DIMENSIONLESS
    for kind, power in read_powers(entry["formula"]).items():
        dimension *= Dimension.of(**read_powers(KINDS[kind]["unit"])) ** power
    assert dimension.dimensionless


def test_the_catalogue_is_large_and_its_conditions_name_kinds():
    assert len({entry["name"] for entry in NUMBERS if "name" in entry}) >= 40
    for entry in [*NUMBERS, *KINDS.values()]:
        assert set(sum(entry.get("needs", []), entry.get("unless", []))) <= KINDS.keys()


@pytest.mark.parametrize(
    "params, name, formula",
    [
        (FLOW + "L, D, eps [m]; c [m/s]", "Re", "rho*V*D/mu"),
        (FLOW + "D [m]; c [m/s]", "Ma", "V/c"),
        ("U, u [m/s]; x, y [m]; nu [m^2/s]", "Re_x", "U*x/nu"),
        ("ρ [kg/m^3]; μ [Pa*s]; U_inf [m/s]; L [m]", "Re", "ρ*U_inf*L/μ"),
        (FLOW + "rho_f [kg/m^3]; d [m]", "Re", "rho_f*V*d/mu"),
        ("rho_l, rho_g [kg/m^3]; mu_g [Pa*s]; U [m/s]; d [m]", "Re", "rho_g*U*d/mu_g"),
        ("nu, kappa [m^2/s]", "Pr", "nu/kappa"),
        ("nu [m^2/s]; rho [kg/m^3]; cp [J/(kg*K)]; k [W/(m*K)]", "Pr", "cp*nu*rho/k"),
        ("g [m/s^2]; beta [1/K]; ΔT [K]; L [m]; nu [m^2/s]", "Gr", "g*beta*ΔT*L^3/nu^2"),
        ("g [m/s^2]; beta [1/K]; dT [K]; H [m]; nu, a [m^2/s]", "Ra", "g*beta*dT*H^3/(nu*a)"),
        ("U [m/s]; L [m]; D [m^2/s]", "Pe", "U*L/D"),
        (FLOW + HEAT + "D [m]", "Nu", "h*D/k"),
        (HEAT + "L [m]; t [s]", "Bi", "h*L/k"),
        (FLOW + "k_c [m/s]; D_AB [m^2/s]; d [m]", "Sh", "k_c*d/D_AB"),
        ("B [T]; L [m]; sigma [S/m]; mu [Pa*s]", "Ha", "B*L*sigma^(1/2)/mu^(1/2)"),
        ("U [m/s]; L [m]; Omega [rad/s]", "Ro", "U/(Omega*L)"),
        ("Q [m^3/s]; N [rpm]; D [m]", "C_Q", "Q/(N*D^3)"),
        (FLOW + "D [m]; Re [1]", "Re_1", "rho*V*D/mu"),
    ],
)
def test_textbook_numbers(params, name, formula):
    assert named(params)[name] == formula


@pytest.mark.parametrize(
    "params, name",
    [
        ("U, u [m/s]; rho [kg/m^3]", "Ma"),
        ("v, c [m/s]; m [kg]", "Ma"),  # light
        (FLOW + "c [m/s]; lambda [m]", "Ma"),  # a water wave
        (FLOW + "eps [m]", "Re"),  # a roughness
        ("rho_p [kg/m^3]; mu [Pa*s]; V [m/s]; d [m]", "Re"),  # the particle's density
        ("rho_l [kg/m^3]; mu_g [Pa*s]; V [m/s]; d [m]", "Re"),  # two fluids
        ("u [m/s]; y, L [m]; nu [m^2/s]", "Re"),  # a point of a profile
        ("U [m/s]; L [m]; kappa [m^2/s]", "Re"),
        ("mu [Pa*s]; cv [J/(kg*K)]; k [W/(m*K)]", "Pr"),
        ("rho [kg/m^3]; V [m/s]; L [m]; k [N/m]", "We"),  # a spring
        (HEAT + "L [m]; t [s]", "Nu"),
        (FLOW + HEAT + "D [m]", "Bi"),
        (FLOW + "Omega [rad/s]; R [m]", "Ro"),  # a spinning ball
        ("U [m/s]; L, H [m]; f [1/s]", "St"),  # it may be the Coriolis parameter
        ("g [m/s^2]; beta [1/K]; T0 [K]; L [m]; nu [m^2/s]", "Gr"),
    ],
)
def test_a_doubtful_name_is_withheld(params, name):
    assert not [found for found in named(params) if found.split("_")[0] == name]


def test_the_whole_model_is_context():
    pipe = FLOW + "L, D [m]; u [m/s]"
    assert named(pipe, ["rho", "V", "L", "mu"]) == {"Re_L": "rho*V*L/mu"}
    assert named(pipe, ["rho", "u", "D", "mu"]) == {}


def test_one_component_stands_for_its_vector_but_two_do_not():
    more = "space x, y [m]\nconst g = (0, -9.8) [m/s^2]"
    assert named("U [m/s]; L [m]", ["U", "L", "g"], more) == {"Fr": "U/(g^(1/2)*L^(1/2))"}
    assert named("U [m/s]; L [m]", ["U", "L", "g_y"], more) == {"Fr": "U/(g_y^(1/2)*L^(1/2))"}
    assert named("U [m/s]; L [m]", ["U", "L", "g_x", "g_y"], more) == {}
