"""The report's pictures put each value where its axes say, and need no matplotlib."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import pidsl
from pidsl.present.figures import as_figure
from pidsl.present.panels import Panel, Scale, Series, scatter
from pidsl.present.svg import as_svg

MODEL = pidsl.parse("param a [m]").record
ROOT = Path(__file__).parents[2]


def drawn(panel):
    """The paths of the series, and the texts by their words."""
    root = ElementTree.fromstring(as_svg(MODEL, panel))
    return [p.get("d") for p in root[0]], {t.text: t for t in root.findall(".//{*}text")}


def test_a_dot_lies_at_the_ticks_of_its_values():
    x, y = np.array([0.01, 1, 1000]), np.array([-40.0, 20, 55])
    [path], texts = drawn(scatter("title", (x, ("x",)), (y, ("y",))))
    dots = np.array(re.findall(r"M(\S+) (\S+?)h0", path), float)
    assert dots[:, 0] == pytest.approx(
        [float(texts[t].get("x")) for t in ("0.01", "1", "1000")], abs=1
    )
    assert dots[:2, 1] == pytest.approx(
        [float(texts[t].get("y")) - 4 for t in ("−40", "20")], abs=1
    )


def test_a_line_breaks_at_a_gap():
    line = Series("line", np.arange(5.0), np.array([1, 2, np.nan, 2, 1]))
    [path], _ = drawn(Panel("title", Scale(()), Scale(()), [line]))
    assert re.findall("[ML]", path) == list("MLML")


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(
    "values", [[0], [3, 3], [np.nan], [1, np.inf], [1, 1 + 1e-15], [1e-200, 1e200], [-1, 5]]
)
def test_any_values_can_be_drawn(values, log):
    values = np.array(values, float)
    panel = Panel("title", Scale((), log), Scale((), log), [Series("dots", values, values)])
    assert "title" in drawn(panel)[1] and "nan" not in as_svg(MODEL, panel)


def test_words_stay_words():
    dots = Series("dots", np.arange(2.0), np.arange(2.0), label="dots")
    panel = Panel("title", Scale(()), Scale(()), [dots], ("<b>$\\x$\x01",))
    assert "<b>$\\x$" in drawn(panel)[1]
    as_figure(MODEL, [Panel(**vars(panel) | {"legend": ("$\\x$",)})]).draw_without_rendering()


def test_the_report_does_not_load_matplotlib(tmp_path):
    line = ["run", "examples/burgers/burgers.pi", "--report", str(tmp_path / "r.html")]
    code = f"import sys, pidsl.cli; exit(pidsl.cli.main({line}) or 'matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
    assert (tmp_path / "r.html").read_text("utf-8").count("<img") >= 3


def test_a_long_record_makes_a_short_page():
    t = np.linspace(0, 10, 10**6)
    series = [Series("dots", t, np.sin(t)), Series("line", t, np.cos(t))]
    assert len(as_svg(MODEL, Panel("title", Scale(()), Scale(()), series))) < 50_000
