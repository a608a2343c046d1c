"""The command line, as a user and a shell meet it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import pidsl
from pidsl.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SPRING = """time t [s]
field x [m]
param m [kg]
param c [kg/s]
param k [N/m]
given m*diff(x, t, 2) + c*dt(x) + k*x = 0
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes and terminals")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds the Blasius example."""
    for name in ("blasius.pi", "blasius.csv"):
        shutil.copy(EXAMPLES / "blasius" / name, tmp_path)
    (tmp_path / "spring.pi").write_text(SPRING)
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


def process(*words, env=(), **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8"} | dict(env)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([sys.executable, *map(str, words)], env=environment, **options)


def test_run_prints_and_writes(run):
    status, out, err = run("run", "blasius.pi", "--latex", "a.tex", "--report", "a.html")
    assert (status, err) == (0, "") and "y √(U/(ν x))" in out
    assert Path("a.tex").read_text().startswith(r"\documentclass")
    assert "<math>" in Path("a.html").read_text(encoding="utf-8")
    assert not list(Path().glob(".*"))
    assert run("run", "blasius.pi", "--json")[1] == pidsl.load("blasius.pi").run()[0].to_json()


def test_noise_exits_with_3(run):
    values = np.exp(np.random.default_rng(0).normal(size=(80, 5)))
    np.savetxt("noise.csv", values, delimiter=",", header="x,y,U,nu,u", comments="")
    status, out, _ = run("run", "blasius.pi", "--data", "noise.csv", "--json", "--report", "a.html")
    assert status == 3 and json.loads(out)["results"][0]["found"] is False


@pytest.mark.parametrize(
    "words, said",
    [
        (["check", "blasius.pi"], r"nu +blasius.csv +nu \S+ +m\^2/s +\S+ to \S+ \[m\^2/s\] +300"),
        (["check", "spring.pi"], r"\[N/m\] +N/m = kg/s\^2"),
        (["groups", "blasius.pi", "--repeating", "U,x"], r"= y/x"),
        (["scale", "spring.pi", "--scale", "t=m/c"], r"t ∼ m/c"),
        (["library", "spring.pi", "--target", "diff(x,t,2)", "--why", "x^2"], r"x\^2 is absent"),
        (["library", EXAMPLES / "burgers/burgers.pi"], r"(?s)ν ∂²u/∂x².*dimension +\d+ +\d+"),
    ],
)
def test_commands(run, words, said):
    status, out, err = run(*words)
    assert (status, err) == (0, "") and re.search(said, out), out


def test_a_fragment_has_no_preamble(run):
    assert run("scale", "spring.pi", "--latex", "a.tex", "--fragment")[0] == 0
    assert "document" not in Path("a.tex").read_text() and r"\frac" in Path("a.tex").read_text()


def test_check_reports_every_mistake(run):
    lines = [
        "param x, width [m]",
        'param u [m/s] latex "\\input"',
        'data "blasius.csv"',
        "collapse u",
    ]
    Path("bad.pi").write_text("\n".join(lines))
    status, out, err = run("check", "bad.pi")
    assert (status, out) == (2, "")
    assert all(part in err for part in ("bad.pi:2", "bad.pi:4: no group can hold u", "width")), err


@pytest.mark.parametrize(
    "words, said",
    [
        (["run", "absent.pi"], "cannot read absent.pi"),
        (["run", "spring.pi"], "asks no question"),
        (["library", "spring.pi"], "--target"),
        (["scale", "spring.pi", "--scale", "t"], "NAME=EXPR"),
        (["groups", "spring.pi", "--repeating", "z"], "z is not"),
        (["run", "blasius.pi", "--latex", "blasius.pi"], "overwrite"),
        (["run", "blasius.pi", "--report", "./blasius.csv"], "overwrite"),
        (["run", "blasius.pi", "--latex", "a", "--report", "a"], "two outputs"),
        (["run", "blasius.pi", "--data", "absent.csv", "--latex", "no/a.tex"], "cannot write no"),
        (["run", "blasius.pi", "--latex", "."], "cannot write"),
        (["run", "blasius.pi", "--data", "absent.csv", "--latex", "a.tex"], "absent.csv"),
        (["init", "blasius.csv"], "blasius.pi exists"),
    ],
)
def test_bad_input_exits_with_2_and_changes_no_file(run, words, said):
    files = lambda: {path: path.read_bytes() for path in Path().iterdir()}
    before = files()
    status, out, err = run(*words)
    assert (status, out, files()) == (2, "", before) and said in err, err


@pytest.mark.parametrize("data", ["blasius/blasius.csv", "wake/wake.nc", "kdv/kdv.npz"])
def test_init_writes_a_model_that_reads_its_data(run, data):
    assert run("init", EXAMPLES / data, "--output", "new.pi")[0] == 0
    status, out, _ = run("check", "new.pi")
    assert status == 0 and re.search(rf"u +\S+{data} +u ", out)


def test_init_takes_awkward_headers(run):
    header = 'flow rate [L/min];T [°C];2nd;k [W/mK];"a""b";site\n'
    Path("t.csv").write_text(header + "1;20;3;4;5;north\n2;21;4;5;6;south\n", encoding="utf-8")
    assert run("init", "t.csv")[0] == 0
    model, text = pidsl.load("t.pi"), Path("t.pi").read_text(encoding="utf-8")
    assert list(model) == ["flow_rate", "T", "q2nd", "k", "a_b"]
    assert str(model.dimension("flow_rate")) == "m^3/s" and "`absolute` or `difference`" in text


def test_the_version_is_the_packages(run):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert run("--version")[1] == f"pidsl {project['version']}\n"


@pytest.mark.parametrize(
    "words, heavy",
    [(["--help"], "numpy"), (["check", "blasius.pi"], "sympy"), (["groups", "spring.pi"], "sympy")],
)
def test_light_commands_import_little(run, words, heavy):
    command = process("-X", "importtime", "-m", "pidsl", *words)
    imports = command.communicate()[1].decode()
    assert command.returncode == 0 and "pidsl.cli" in imports and f" {heavy}\n" not in imports


def test_a_terminal_without_greek_gets_the_models_spelling(run):
    command = process("-m", "pidsl", "groups", "blasius.pi", env={"PYTHONIOENCODING": "cp1252"})
    assert b"Pi_1 = u/U" in command.communicate()[0] and command.returncode == 0


@posix
def test_a_closed_pipe_is_no_error(run):
    command = process("-m", "pidsl", "groups", "blasius.pi")
    command.stdout.close()
    assert (command.stderr.read(), command.wait()) == (b"", 0)


@posix
def test_long_work_shows_progress_on_a_terminal_and_ctrl_c_ends_it(run):
    os.mkfifo("slow.pi")  # reading it lasts until the interrupt
    screen, terminal = os.openpty()
    listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    command = process("-m", "pidsl", "run", "slow.pi", stderr=terminal, preexec_fn=listening)
    os.close(terminal)
    shown = os.read(screen, 1000)
    command.send_signal(signal.SIGINT)
    while b"\n" not in shown:
        shown += os.read(screen, 1000)
    os.close(screen)
    assert command.wait() == 130 and b"working" in shown
    assert shown.endswith(b"\rpidsl: interrupted\r\n")


def test_a_run_on_a_scheduler(run, monkeypatch):
    distributed = pytest.importorskip("distributed")
    seen, answer = [], pidsl.Model.run

    def watched(model, data):
        seen.append(distributed.default_client().scheduler.address)
        return answer(model, data)

    monkeypatch.setattr(pidsl.Model, "run", watched)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        address = cluster.scheduler_address
        status, out, _ = run("run", EXAMPLES / "burgers/burgers.pi", "--scheduler", address)
    assert (status, seen) == (0, [address]) and "ν ∂²u/∂x²" in out
