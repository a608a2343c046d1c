"""Vector forms in curved coordinates, against the same forms in Cartesian ones."""

import numpy as np
import pytest
import sympy as sp

import pidsl
from pidsl.model.numeric import evaluate
from pidsl.model.recharting import in_chart, radial_charts, space_line
from pidsl.symbolic.library.terms import Generator

X = x, y, z = sp.symbols("x y z")
r, theta, phi, h = sp.symbols("r theta phi h")
FIELDS = "field T [1]\nfield V = (u, v, w) [m]\n"
FORMS = [
    *("grad(T)", "lap(T)", "div(V)", "curl(V)", "lap(V)", "dot(V, grad(V))", "grad(V)"),
    *("div(T*(grad(V) + transpose(grad(V))))", "inner(grad(grad(T)), grad(V))", "lap(lap(T))"),
]
SIN, COS = sp.sin(theta), sp.cos(theta)
PLACES = {
    "r, theta, h [m] cylindrical": {r: 0.7, theta: 0.4, h: -0.3},
    "r, theta, phi [m] spherical": {r: 0.7, theta: 0.4, phi: 2.0},
}
POSITIONS = {
    "cylindrical": sp.Matrix([r * COS, r * SIN, h]),
    "spherical": sp.Matrix([r * SIN * sp.cos(phi), r * SIN * sp.sin(phi), r * COS]),
}


def values(space, fields, point, form):
    """The components of a form at a point, for fields given as formulas."""
    model = pidsl.parse(f"space {space}\n{FIELDS}")
    expression, axes = model._expression(form), [sp.Symbol(a) for a in model.record.axes]

    def lookup(atom):
        if not atom.orders:
            return point[sp.Symbol(atom.name)]
        return float(sp.diff(fields[atom.name], *zip(axes, atom.orders)).xreplace(point))

    numbers = [evaluate(part, lookup) for part in expression.components]
    return np.reshape(numbers, (3,) * expression.direction.rank)


def assert_same_in_both(space, point, scalar, vector):
    position = POSITIONS[space.split()[-1]]
    tangents = position.jacobian(list(point))
    lengths = [1, r, 1 if h in point else r * SIN]
    frame = sp.Matrix.hstack(*(tangents[:, i] / length for i, length in enumerate(lengths)))
    placed = lambda formula: formula.xreplace(dict(zip(X, position)))
    curved = dict(zip("Tuvw", [placed(scalar), *(frame.T * placed(vector))]))
    there = dict(zip(X, position.xreplace(point)))
    turn = np.array(frame.xreplace(point), dtype=float)
    for form in FORMS:
        flat = values("x, y, z [m]", dict(zip("Tuvw", [scalar, *vector])), there, form)
        for _ in range(flat.ndim):
            flat = np.tensordot(flat, turn, (0, 0))
        assert values(space, curved, point, form) == pytest.approx(flat, abs=1e-9), form


@pytest.mark.parametrize("space", PLACES)
def test_a_form_has_one_value_in_every_chart(space):
    a = np.random.default_rng(len(space)).integers(1, 5, 8).tolist()
    scalar = a[0] * x**3 * z + a[1] * y * z + x * y
    vector = sp.Matrix(
        [a[2] * y * z + x**2, a[3] * x * z**2 - a[4] * y, a[5] * x * y + a[6] * z**2]
    )
    assert_same_in_both(space, PLACES[space], scalar, vector)


def test_nothing_varies_along_an_axis_that_is_left_out():
    square = x**2 + y**2
    swirl = sp.Matrix([x * z - y * square, y * z + x * square, z**2 * square])
    point = PLACES["r, theta, h [m] cylindrical"]
    assert_same_in_both("r, h [m] cylindrical", point, square**2 * z, swirl)


def test_the_sphere_has_its_harmonics():
    model = pidsl.parse("space lon, lat [deg] on sphere 2 [km]\nfield T [K]\nlet L = lap(T)")
    lon, lat = model["lon"], model["lat"]
    harmonic = sp.cos(lat) ** 2 * sp.sin(lat) * sp.cos(2 * lon)
    ratio = model["L"].subs(model["T"], harmonic).doit() / harmonic
    assert ratio.subs({lon: 0.3, lat: 1.1, model["R"]: 2}) == pytest.approx(-3 * 4 / 2**2)
    assert model.record.constants == {"R": 2000}


@pytest.mark.parametrize("space", ["r, theta [m] polar", "r, z [m] cylindrical", "x, y [m]"])
def test_the_library_is_the_same_vector_forms(space):
    text = "time t [s]\nfield V = (u, v) [m/s]\nunknown nu [m^2/s]\ndiscover dt(V) with degree = 2"
    model = pidsl.parse(f"space {space}\n{text}").record
    forms = {str(term.form) for term in Generator(model, model.tasks[0]).all()}
    assert {"dot(V, grad(V))", "lap(V)", "grad(div(V))", "div(V)*V"} <= forms


def test_a_model_moves_to_another_chart():
    text = "time t [s]\nfield V = (u, v) [m/s]\nlet S = lap(V)\ngiven div(V) = 0\ndiscover S"
    flat = pidsl.parse(f"space r, z [m]\n{text}").record
    model, task = in_chart(flat, flat.tasks[0], radial_charts(flat)[0])
    stated = pidsl.parse(f"{space_line(model)}\n{text}").record
    assert space_line(model) == "space r, z [m] cylindrical"
    assert task.target == stated.tasks[0].target and model.givens == stated.givens
    spinning = pidsl.parse(f"space r, z [m]\n{text}\nlet w = curl(V)").record
    assert in_chart(spinning, spinning.tasks[0], radial_charts(flat)[0]) is None


@pytest.mark.parametrize(
    "text, words",
    [
        ("space z, r [m] cylindrical", "z stands in the place of r"),
        ("space lat, lon [deg] on sphere 1 [m]", "lat stands in the place of lon"),
        ("space lon, lat [km] on sphere 1 [m]", "lon is an angle"),
        ("space lon, lat [deg] on sphere -1 [m]", "positive"),
        ("space r [m] polar", "two axes"),
        ("space r [m]\nfield c [1] polar", "belongs on a line of space"),
        ("space x [m]\nunknown D(y) [1]", "y is not declared"),
        ("space x [m]\nfield c [1]\nunknown D(x, c) [1]", "or of one measured scalar field"),
        ("space x [m]\nfield c(x) [1]", "only an unknown"),
        ("space x, y [m]\nunknown D(x) [1]\nlet a = D(y)", "declared as D(x)"),
    ],
)
def test_one_mistake_gets_one_error(text, words):
    with pytest.raises(pidsl.PidslError) as caught:
        pidsl.parse(f"{text}\ntime t [s]\nfield T [K]\nlet L = lap(T)")
    assert [words in problem.cause for problem in caught.value.problems] == [True]


def test_an_unknown_function_obeys_the_chain_rule():
    builder = pidsl.Builder()
    x, c = builder.space("x", "m"), builder.field("c", "1")
    D = builder.function("D", c, "m^2/s")
    assert sp.expand(builder.let("F", "div(D(c)*grad(c))") - (D * c.diff(x)).diff(x)) == 0


def test_a_globe_that_turns_as_a_whole_is_not_sheared():
    text = "space lon, lat [deg] on sphere 2 [km]\nfield V = (u, v) [m/s]\n"
    model = pidsl.parse(text + "let S = grad(V) + transpose(grad(V))\nlet w = curl(V)")
    lon, lat = model["lon"], model["lat"]
    about_the_equator = {model["u"]: -sp.sin(lat) * sp.cos(lon), model["v"]: sp.sin(lon)}
    at = lambda form: form.subs(about_the_equator).doit().subs({lon: 0.3, lat: 1.1, model["R"]: 2})
    assert np.array(at(model["S"]), dtype=float) == pytest.approx(0, abs=1e-12)
    assert at(model["w"]) == pytest.approx(np.cos(1.1) * np.cos(0.3))
