"""The command line, from a cold start."""

import shutil
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measure import ROOT, command, table

GIVEN = """space x, y [m]
time t [s]
field V = (u, v) [m/s]
field p [Pa]
param rho [kg/m^3]
param mu [Pa*s]
param L [m]
param U [m/s]
given rho*(dt(V) + dot(V, grad(V))) = -grad(p) + mu*lap(V)
"""
COMMANDS = """--help
check sphere_drag.pi
check wake.pi
groups sphere_drag.pi
library wake.pi
scale flow.pi
init sphere_drag.csv --output new.pi
run sphere_drag.pi --json
run sphere_drag.pi --latex drag.tex
run sphere_drag.pi --report drag.html""".splitlines()


def commands(quick: bool) -> Iterator[str]:
    repeats = 1 if quick else 3
    sympy = command("-c", "import sympy", repeats=repeats + 2)
    rows = [['`python -c "import sympy"`', *sympy.cells, "1.0×", 0]]
    with tempfile.TemporaryDirectory() as folder:
        for name in ("sphere_drag", "wake"):
            shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True)
        Path(folder, "flow.pi").write_text(GIVEN)
        for line in COMMANDS[: 2 if quick else None]:
            words = [Path(folder, word) if "." in word else word for word in line.split()]
            run = command("-m", "pidsl", *words, repeats=1 if " --" in line else repeats)
            ratio = f"{run.seconds / sympy.seconds:.1f}×"
            rows.append([f"`pidsl {line}`", *run.cells, ratio, run.answers[0][0]])
    yield table("Commands", "command | time | memory | of importing sympy | exit status", rows)


def examples(quick: bool) -> Iterator[str]:
    rows = []
    for model in sorted(ROOT.glob("examples/*/*.pi"))[: 2 if quick else None]:
        if find_spec("torch") or "buckinet" not in model.read_text("utf-8"):
            run = command("-m", "pidsl", "run", model)
            rows.append([f"`{model.name}`", *run.cells, run.answers[0][0]])
    yield table("Examples, through `pidsl run`", "model | time | memory | exit status", rows)
