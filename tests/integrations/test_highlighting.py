import json
import re
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from pygments.token import Comment, Error, Keyword, Name, Number, String

from pidsl.integrations.pygments import PidslLexer
from pidsl.language.questions import COLLAPSE_OPTIONS, DISCOVER_OPTIONS, FIT_OPTIONS
from pidsl.model.expression import FUNCTIONS
from pidsl.model.grammars import parser

ROOT = Path(__file__).parents[2]
OPTIONS = {*COLLAPSE_OPTIONS, *DISCOVER_OPTIONS, *FIT_OPTIONS}
PARSER = parser("pidsl", "statement")
STATEMENTS = """\
space x [m]
space r, theta [m] polar
space r [m] cylindrical
space r [m] spherical
space lon, lat [deg] on sphere 6371 [km]
unknown D(x, t) [1]
time time [s]
field u [m/s] along x latex "u_1"
field w [1/s] axial
param by, order [K] difference
const data = 2.5e-3 [degC] absolute
unknown nu [m^2/s]
unknown any
unknown in, per [1] in 0..inf per run
field at [1] unmeasured
param error [s] error 2%
given at = in at time = 0
fit error = per*lag(u, 1)
let step = sin(by) * order  # with a comment
given div(V) = 0
data "f#1.xlsx" by run axes (x, t) columns (a, b) sheet 2 with u = "from", x = 0 step 0.1
data "f*.csv" along t missing -999, 0 where 0 < and <= 2 and (or != "a" or where = 1)
collapse u/U from by, data
discover dt(u)"""


def spelt(pattern):
    return set(re.findall(r"[a-z]{2,}", re.sub(r"\\.|\[.*?\]", " ", pattern)))


KEYWORDS = {word for terminal in PARSER.terminals for word in spelt(terminal.pattern.value)} - {
    "feff"
}


def tokens(text, *kinds):
    return [value for kind, value in PidslLexer().get_tokens(text) if kind in kinds]


def keywords(text):
    return " ".join(tokens(text, Keyword, Keyword.Declaration)).split()


def test_keywords_are_coloured_just_where_the_parser_takes_them_as_such():
    assert set(keywords(STATEMENTS)) == KEYWORDS
    for line in STATEMENTS.splitlines():
        read = [t for t in PARSER.parse_interactive(line).iter_parse() if t.type != "NAME"]
        assert keywords(line) == [word for t in read for word in t.split() if word in KEYWORDS]


def test_the_textmate_grammar_spells_the_words_of_the_language_and_no_others():
    patterns = []
    collect = lambda rule: patterns.extend(rule.get(key, "") for key in ("match", "begin"))
    json.loads((ROOT / "grammar/pidsl.tmLanguage.json").read_text("utf-8"), object_hook=collect)
    assert spelt(" ".join(patterns)) == KEYWORDS | OPTIONS | spelt(" ".join(FUNCTIONS))


@pytest.mark.parametrize("option", sorted(OPTIONS))
def test_an_option_is_one_only_after_with(option):
    text = f"discover u with terms = (a,\n  time), {option} = 0..3\nlet {option} = 1"
    assert tokens(text, Name.Attribute) == ["terms", option]
    assert keywords(text) == ["discover", "with", "let"]


def test_units_numbers_strings_and_comments():
    line = "const ρ_2 = exp(1.5e-3) [kg/m^3] latex '#' # it's air"
    kinds = (Name, Name.Builtin, Number, Keyword.Type, String, Comment.Single)
    assert [tokens(line, kind) for kind in kinds] == [
        [part] for part in ("ρ_2", "exp", "1.5e-3", "[kg/m^3]", "'#'", "# it's air")
    ]


def test_every_example_is_coloured_whole():
    text = "\n".join(path.read_text("utf-8") for path in ROOT.glob("examples/*/*.pi"))
    assert text and not tokens(text, Error)
    assert "".join(value for _, value in PidslLexer().get_tokens(text)) == text


def test_the_entry_point_names_the_lexer():
    points = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"]
    assert EntryPoint("pidsl", points["pygments.lexers"]["pidsl"], "").load() is PidslLexer
