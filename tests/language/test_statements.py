"""What the statements of a model mean."""

import math

import pytest
import sympy as sp

import pidsl

WORDS = """time order data pi sin dt any none with from let given space field const unknown along
axial step by axes sheet columns latex absolute collapse discover true lambda E I gamma ρ T_w"""


@pytest.mark.parametrize("word", WORDS.split())
def test_any_word_can_name_a_quantity(word):
    model = pidsl.parse(f"""param {word} [m]
        param a, b [m]
        let ratio = sin({word}/a) + (1 +
            {word} / b)
        given {word} = a with symmetry = none
        data "f.csv" by {word} with {word} = "column"
        collapse {word} from a, b with groups = 1
        collapse a from {word}, b with known = {word}/b""")
    own, a, b = sp.symbols([word, "a", "b"])
    assert model["ratio"] == sp.sin(own / a) + 1 + own / b
    first, second = model.record.tasks
    assert first.outputs[0].name == word and second.inputs == tuple(sorted([word, "b"]))


@pytest.mark.parametrize("word", WORDS.split())
def test_any_word_can_name_a_field_an_axis_or_an_unknown(word):
    field = f"time t [s]\nfield {word} [1]\nunknown any\ndiscover dt({word}) with terms = {word}"
    [term] = pidsl.parse(field).record.tasks[0].terms
    assert str(term) == word
    axis = pidsl.parse(f"space {word} [m]\nfield u [m] along {word}\nlet s = diff(u, {word})")
    assert axis["s"] == axis["u"].diff(sp.Symbol(word))
    assert not pidsl.parse(f"unknown {word} [m]").record.any_unknown


@pytest.mark.parametrize(
    "text, value",
    [
        ("(0.5)", 0.5),
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("2^3^2", 512),
        ("2**3", 8),
        ("8/2/2", 2),
        ("1 - 2 - 3", -4),
        ("1/2*4", 2),
        ("2*pi", 2 * math.pi),
        ("sqrt(2)^2", 2),
        ("2^(1/3)", 2 ** (1 / 3)),
        ("2^pi", 2**math.pi),
        ("−1.5e−3 × 2", -3e-3),
        ("abs(-3) + .5 + 1.", 4.5),
    ],
)
def test_numbers_follow_the_precedence_of_python(text, value):
    constants = pidsl.parse(f"const c = {text} [km]").record.constants
    assert constants == {"c": pytest.approx(1000 * value)}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_statement_continues_while_a_bracket_is_open(end):
    lines = ["\ufeff# it's (", "field V = (u,  # along ( x", "", "  v) [m/s]", "space x, y [m]"]
    assert pidsl.parse(end.join(lines)).record.quantities["V"].components == ("u", "v")


def test_a_hash_in_quotes_starts_no_comment():
    [source] = pidsl.parse('data "run #1 (a.csv" sheet 2 # remark').record.sources
    assert (source.path, source.sheet) == ("run #1 (a.csv", 2)


def test_a_line_takes_the_vector_operators():
    model = pidsl.parse("""space x [m]
        time t [s]
        field u [m/s] along x
        field rho [kg/m^3]
        field W = (w,) [m/s]
        param nu [m^2/s]
        given dt(u) + u*grad(u) = nu*lap(u)
        given dt(rho) + div(rho*u) = div(nu*grad(rho))
        given dt(W) + dot(W, grad(W)) = u*diff(w, x)""")
    x, u, rho = model["x"], model["u"], model["rho"]
    assert model["W"] == sp.Matrix([model["w"]])
    assert model.direction("grad(rho)") == "along x" and model.direction("div(u)") == "a scalar"
    flux = pidsl.parse(model.record.text + "\nlet f = div(rho*u)")["f"]
    assert flux == (rho * u).diff(x)
    with pytest.raises(pidsl.PidslError, match="directions differ"):
        model.dimension("dt(rho) + div(rho*u^2)/abs(u)")


def test_a_field_with_no_axes_is_a_column_of_a_table():
    model = pidsl.parse("field u [m/s]\nparam U [m/s]\ncollapse u")
    assert model["u"] == sp.Symbol("u") and model.record.tasks[0].inputs == ("U",)


def test_the_root_of_a_square_is_not_a_negative_constant():
    model = pidsl.parse("space x [m]\nconst U = -2 [m/s] along x\nlet a = sqrt(U^2)")
    assert model["a"].subs(model["U"], -2) == 2


def test_the_target_of_a_collapse_is_its_first_measured_name():
    text = "param F [N]\nparam q [Pa]\nparam A [m^2]\nlet two = 2\ncollapse two*F/(q*A)"
    [task] = pidsl.parse(text).record.tasks
    assert task.outputs[0].name == "F" and task.inputs == ("A", "q")
