"""LaTeX compiles, the report stands alone, and a user's text stays text in both."""

import importlib.util
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import pidsl
from pidsl.api.export import to_html, to_latex

EXAMPLES = Path(__file__).parents[2] / "examples"
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")


@cache
def answers(path):
    return pidsl.load(EXAMPLES / path).run()


def assert_compiles(text, folder):
    (folder / "page.tex").write_text(text, encoding="ascii")
    line = [
        "pdflatex",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        "page.tex",
    ]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, errors="replace")
    log = (folder / "page.log").read_text(errors="replace")
    assert done.returncode == 0 and not re.search("Overfull|Missing character", log), log[-2500:]


@needs_latex
@pytest.mark.parametrize(
    "path", sorted(p.relative_to(EXAMPLES) for p in EXAMPLES.glob("*/*.pi")), ids=str
)
def test_every_example_compiles(path, tmp_path):
    model = pidsl.load(EXAMPLES / path)
    if "buckinet" in model.record.text and not importlib.util.find_spec("torch"):
        pytest.skip("torch is absent")
    shown = [*answers(str(path)), *model.libraries(), model, model.pi_basis()]
    by_components = to_latex(shown, components=True, document=False)
    bare = "".join(f"\\[{answer.latex()}\\]\n" for answer in answers(str(path)))
    assert_compiles(
        to_latex(shown).replace(r"\end{document}", f"{by_components}{bare}\\end{{document}}"),
        tmp_path,
    )


@needs_latex
def test_any_name_and_any_length_compiles(tmp_path):
    long = "W" * 90
    terms = " + ".join(f"{i}*温度^{i}*{long}" for i in range(2, 40))
    path = tmp_path / f"über_#1 $%&{{}}~^\\input 温{'x' * 80}.pi"
    path.write_text(
        f"""param 温度, débit, Ж_ñ, _a, a__b, Α, µ, {long} [%]
param m [kg/s] latex "\\dot m_\\text{{in}}^{{*}}"
param f [µm] latex "f''_ω"
param T [°C] absolute
let z = m^2*f^2*T
given {terms} = débit/Ж_ñ""",
        encoding="utf-8",
    )
    model = pidsl.load(path)
    assert r"\dot{m}_{\mathrm{in}}^{*}" in model.latex()
    assert_compiles(to_latex([model, model.pi_basis()]), tmp_path)


@pytest.mark.parametrize(
    "latex",
    [r"\input{notes}", r"\write18{ls}", "^^5cinput", r"\def\a{}", "a$b", "a%", "{a", "a}", "a_b_c"],
)
def test_a_symbol_can_only_be_mathematics(latex):
    with pytest.raises(pidsl.PidslError, match="<model>:1"):
        pidsl.parse(f'param a [m] latex "{latex}"').latex()


@pytest.mark.parametrize(
    "path, titles",
    [
        ("blasius/blasius.pi", ["Before", "After", "Fitted"]),
        ("hoop_curves/hoop_curves.pi", ["Before", "After", "Fitted"]),
        ("hoop/hoop.pi", ["Error", "Each", "Fitted", "Simulated"]),
    ],
)
def test_figures_are_labelled(path, titles):
    panels = [axes for figure in answers(path)[0].plot() for axes in figure.axes]
    assert [axes.get_title("left").split()[0] for axes in panels] == titles
    assert all(axes.get_xlabel() and axes.get_ylabel() for axes in panels)


def test_the_collapsed_points_are_the_data_in_the_similarity_variable():
    [result] = answers("blasius/blasius.pi")
    drawn, p = result.plot()[0].axes[1].collections[0].get_offsets(), result.points
    assert np.allclose(drawn[:, 0], p["y"] * np.sqrt(p["U"] / (p["nu"] * p["x"])))
    assert np.allclose(drawn[:, 1], p["u"][:, 0] / p["U"])


def test_the_report_stands_alone():
    text = (EXAMPLES / "burgers/burgers.pi").read_text() + "# <script>alert(1)</script>\n"
    page = to_html(pidsl.parse(text).run(EXAMPLES / "burgers/burgers.nc"))
    assert "<script" not in page and "&lt;script&gt;" in page
    assert {source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}
    formulas = [ElementTree.fromstring(m) for m in re.findall("<math>.*?</math>", page)]
    assert "∂u∂t=−u∂u∂x+ν∂2u∂x2" in "".join("".join(f.itertext()) for f in formulas)
