from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy as sp

InteractiveShell = pytest.importorskip("IPython").InteractiveShell
DOCS = Path(__file__).parents[2] / "docs"
CELL = "param a, b [m]\nparam q [1]\ncollapse q"
A, B = np.random.default_rng(0).uniform(1, 3, (2, 40))
COLUMNS = {"a": A, "b": B, "q": 3 * A / B}


@pytest.fixture
def shell(tmp_path):
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path))
    shell.run_line_magic("load_ext", "pidsl")
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_a_cell_reads_a_table_and_leaves_its_symbols(shell):
    shell.user_ns["table"] = pd.DataFrame(COLUMNS)
    shell.run_cell(f"%%pi table\n{CELL}").raise_error()
    assert shell.ev("q") == sp.Symbol("q")
    assert shell.ev("pi_results[0].predict({'a': [2.0], 'b': [1.5]})") == pytest.approx(4)


def test_arrays_named_like_the_quantities_are_read_and_never_replaced(shell, capsys):
    shell.user_ns.update(COLUMNS)
    for _ in range(2):
        shell.run_cell(f"%%pi\n{CELL}").raise_error()
        assert shell.ev("pi_results[0].found") and shell.ev("a") is A
    assert "own a, b, q" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cell", "said"),
    [(f"\n{CELL}", "no data"), (f" frame\n{CELL}", "no variable frame"), ("\nparam a", "<cell>:1")],
)
def test_a_mistake_fails_the_cell_without_a_traceback(shell, capsys, cell, said):
    assert not shell.run_cell(f"%%pi{cell}").success
    shown = "".join(capsys.readouterr())
    assert said in shown and "Traceback" not in shown


def test_the_tutorial_runs_and_shows_mathematics():
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    notebook = nbformat.read(DOCS / "tutorial.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(DOCS), timeout=120)
    outputs = [out for cell in notebook.cells for out in cell.get("outputs", [])]
    shown = [out.get("data", {}) for out in outputs]
    assert any("Re" in data.get("text/latex", "") for data in shown)
    assert any("image/png" in data for data in shown)
    assert not any("Warning" in out.get("text", "") for out in outputs)
