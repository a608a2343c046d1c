"""Any text gives a model or a PidslError, and so does asking for its libraries."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pidsl
from pidsl.model.expression import FUNCTIONS

HEADS = [
    "space x [m]\ntime t [s]\nfield u [1] along x\nfield V = (v,) [1]\nfield Q, w [1]",
    "space x, y [1]\ntime t [1]\nfield V = (u, v) [1]\nfield w [1] axial\nconst Q = (0, -1) [1]",
    "space x, y, z [1]\ntime t [1]\nfield V = (u, v, w) [1]\nparam Q [1] along z",
    "space x, y [1]\nfield Q = ((u, v), (v, w)) [1]\nfield V [1] along y\nconst t = 0 [1]",
    "time t [1]\nfield u, v, V [1]\nparam x, w [1]\nconst Q = -1 [1]",
    "field u, v [1]\nparam V, x, w, t [1]\nunknown Q [1]",
]
LEAVES = st.sampled_from(
    ["u", "v", "w", "V", "Q", "x", "t", "a", "0", "1", "2", "0.5", "pi", "eye()"]
)
SHAPES = ["({}+{})", "({}-{})", "{}*{}", "{}/{}", "{}^{}", "({},{})", "({},)", "(-{})"]
SHAPES += [f"{f}({','.join(['{}'] * counts[0])})" for f, counts in FUNCTIONS.items()]
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=4,
)
LINES = [
    "discover {} with degree = 2, order = 1",
    "given {} = {}\ndiscover u with degree = 2, order = 1",
    "given {} = 0 with symmetry = none\ndiscover {} with degree = 1, order = 1, symmetry = none",
    "discover {} with degree = 1, order = 1, symmetry = permutation, functions = (sin, log)",
    "discover u with degree = 0, terms = {}",
    "collapse {} with known = {}",
    "collapse {}",
    "const c = {} [m]",
    "discover u with powers = {}..{}, degree = 1, order = 0",
]
WORDS = """space time field param const unknown any let given data collapse discover with from along
axial step x u V 1 0 1e308 [m] [ ] ( ) , = .. ^ - * / "a" " # ² \\ \0 order terms diff( \ud800"""


def read(text, term="1"):
    with suppress(pidsl.PidslError):
        for library in pidsl.parse(text).libraries():
            assert len(library.forms) == len(library) and library.counts
            library.component(0)
            assert " is " in library.why(term)


@settings(max_examples=700, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(HEADS), st.sampled_from(LINES), EXPRESSIONS, EXPRESSIONS)
def test_any_expression_in_any_statement(head, line, first, second):
    read(f"{head}\nunknown any\nlet a = u*u\n{line.format(first, second)}", second)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*WORDS.split(), "\n"]), max_size=14).map(" ".join) | st.text())
def test_any_words(text):
    read(text)
    read(f"{HEADS[1]}\n{text}")


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(HEADS), st.integers(0, 90), st.integers(0, 3), st.sampled_from(WORDS.split())
)
def test_a_slip_in_the_declarations(head, place, length, word):
    rest = "let a = div(V) + Q_y*diff(u, x)\ndiscover dt(V) with degree = 1\ncollapse u"
    read(f"{head[:place]}{word}{head[place + length :]}\n{rest}")


def chain(step, first="u + v"):
    lines = (f"let a{i + 1} = {step.replace('#', f'a{i}')}" for i in range(150))
    return "\n".join([f"let a0 = {first}", *lines])


PAST_LIMITS = {
    "bytes": ("#" * 200_001, "200000 bytes"),
    "characters": ("given u = u\n" * 5000, "20000 characters"),
    "brackets": ("let a = " + "(" * 5000 + "u" + ")" * 5000, "nested"),
    "signs": ("const c = " + "-" * 5000 + "1 [m]", "nested"),
    "tower": ("let a = " + "^".join("2" * 3000), "nested"),
    "quantities": ("".join(f"param p{i} [m]\n" for i in range(300)), "200 quantities"),
    "lets": ("".join(f"let p{i} = 1\n" for i in range(300)), "200 let lines"),
    "exponent": ("let a = u^1000000", "exponent"),
    "squares": (chain("#*#", "u"), "power beyond"),
    "digits": (chain("#*#", "3"), "400 digits"),
    "functions": (chain("sin(#)", "t"), "nested"),
    "doubling": (chain("sin(#) + cos(#)", "u*u"), "too large"),
    "expansion": ("let a = (1 + u^2 + v^2 + w^2 + x^2 + t)^40", "multipl"),
    "rank": ("let a = grad(grad(grad(grad(V))))", "rank 4"),
    "degree": ("discover dt(u) with degree = 99", "0 to 12"),
    "library": ("unknown any\ndiscover dt(V) with degree = 12, order = 8", "20000 candidates"),
}


@pytest.mark.parametrize("case", PAST_LIMITS)
def test_input_past_a_limit_is_refused(case):
    text, cause = PAST_LIMITS[case]
    with pytest.raises(pidsl.PidslError, match=cause):
        pidsl.parse(f"{HEADS[2]}\n{text}").libraries()


def test_powers_of_a_component_that_is_zero_stay_small():
    assert pidsl.parse(f"{HEADS[2]}\n{chain('#^100', '0*u')}")["a150"] == 0
