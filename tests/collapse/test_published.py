"""Kernel ridge regression and BuckiNet, against groups that are known."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import pidsl
from examples.blasius.make_data import make as blasius
from examples.hoop_curves.make_data import make as hoop_curves

EXAMPLES = Path(__file__).parents[2] / "examples"
ETA = {"y": 1, "U": 0.5, "nu": -0.5, "x": -0.5}
HOOP = [{"R": 1, "omega": 2, "g": -1}, {"m": 2, "g": 1, "R": 1, "b": -2}]


@pytest.fixture(params=["kernel", "buckinet"])
def method(request):
    if request.param == "buckinet":
        pytest.importorskip("torch")
    return request.param


def distance(found, truth):
    """How far the exponents in one list of groups lie from the span of another."""
    names = sorted({name for group in (*found, *truth) for name in group})
    got, want = (
        np.array([[float(g.get(n, 0)) for g in gs] for n in names]) for gs in (found, truth)
    )
    assert np.linalg.matrix_rank(got, 1e-3) == len(truth)
    return np.abs(got - want @ np.linalg.lstsq(want, got)[0]).max()


def assert_found(result, truth, within=0.01):
    raw = [{n: e.value for n, e in group.items()} for group in result.exponents.values()]
    assert result.found
    assert distance([dict(group.powers) for group in result.input_groups], truth) < 1e-9
    assert distance(raw, truth) < within


@pytest.mark.parametrize("seed", range(5))
def test_kernel_finds_the_blasius_variable_in_few_noisy_rows(seed):
    model = pidsl.load(EXAMPLES / "blasius/blasius_kernel.pi")
    assert_found(model.run(data=blasius(size=60, noise=0.005, seed=seed))[0], [ETA], 0.02)


def test_buckinet_finds_the_pendulum_group_without_the_constraint():
    pytest.importorskip("torch")
    [result] = pidsl.load(EXAMPLES / "pendulum/pendulum.pi").run()
    assert_found(result, [{"g": 1, "t": 2, "L": -1}])


def test_two_groups_of_whole_curves_beside_an_idle_input(method):
    text = (EXAMPLES / "hoop_curves/hoop_curves.pi").read_text() + "param d [m]\n"
    table = hoop_curves(size=800, samples=16)
    table["d"] = np.random.default_rng(1).uniform(0.01, 0.05, 801)[table["run"]]
    assert_found(pidsl.parse(text).collapse("phi", table, method=method, groups=2), HOOP)


def boxes(rows=400):
    sides = np.exp(np.random.default_rng(0).uniform(-1, 1, (rows, 4)))
    table = pd.DataFrame(sides, columns=list("abcd"))
    return pidsl.parse("param a, b, c, d [m]\nparam q [1]"), table


def test_a_known_group_is_kept_and_the_other_found(method):
    model, table = boxes()
    table["q"] = np.tanh(table.a / table.b) + np.sin(np.log(table.c / table.b))
    result = model.collapse("q", table, method=method, groups=2, known="a/b")
    assert sp.Symbol("a") / sp.Symbol("b") in result.groups.values()
    assert_found(result, [{"a": 1, "b": -1}, {"c": 1, "b": -1}])


def test_noise_has_no_groups(method):
    model, table = boxes(100)
    table["q"] = np.random.default_rng(1).normal(size=100)
    assert not model.collapse("q", table, method=method, groups=1).found


def test_each_constraint_holds_as_tightly_as_it_says(method):
    """The output follows a/b^0.8, which has a dimension."""
    logs = np.random.default_rng(0).normal(scale=0.5, size=(200, 3))
    logs -= logs.mean(axis=0)
    outputs, lengths = np.tanh(logs @ [[1], [-0.8], [0]]), np.outer(np.eye(7)[1], np.ones(3))
    find = import_module(f"pidsl.collapse.methods.{method}").find_exponents
    found = (find(logs, outputs, lengths, 1, np.zeros((3, 0)), c) for c in ("hard", True, False))
    hard, soft, free = (abs(exponents.sum() / exponents[0, 0]) for exponents in found)
    assert hard < 1e-5
    assert soft < 1e-5 if method == "kernel" else 1e-3 < soft < 0.195
    assert free == pytest.approx(0.2, abs=0.002)


def test_buckinet_repeats_itself_and_leaves_torch_as_it_was(capsys):
    torch = pytest.importorskip("torch")
    model, table = boxes(60)
    table["q"] = np.tanh(table.a / table.b) + np.random.default_rng(1).normal(0, 0.02, 60)
    ask = lambda rows: model.collapse("q", rows, method="buckinet", groups=1).exponents["Pi_1"]
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first = ask(table)
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == threads
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(5)
        assert ask(table[::-1]) == first
    assert capsys.readouterr().err == ""


def test_without_torch_the_error_says_how_to_install_it():
    code = """import sys, pidsl
sys.modules["torch"] = None
try:
    pidsl.load("pendulum/pendulum.pi").run()
except pidsl.PidslError as error:
    print(error)"""
    said = subprocess.check_output([sys.executable, "-c", code], cwd=EXAMPLES, text=True)
    assert 'pip install ".[torch]"' in said and "pendulum.pi:8" in said
