"""Run pidsl from a clone with nothing but Python: it makes a virtual environment and fills it.

python3 scripts/start.py example   find the law in a small measured table
python3 scripts/start.py test      run ruff, mypy and the tests; further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# The tests pin torch, since its newest release can mean gigabytes of GPU libraries.
PACKAGES = {"example": ["-e", "."], "test": ["-e", ".[test]", "torch==2.13.0"]}


def python(*arguments: str, **environment: str) -> None:
    done = subprocess.run([PYTHON, "-m", *arguments], cwd=ROOT, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.returncode)


def install(job: str) -> None:
    """Once for each state of pyproject.toml."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    stamp = ENVIRONMENT / f"installed-{job}-{digest}"
    if not stamp.exists():
        print(f"Installing pidsl into {ENVIRONMENT} ...", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True)
        python("pip", "install", "--quiet", "--disable-pip-version-check", *PACKAGES[job])
        stamp.touch()


def main(job: str = "", *arguments: str) -> None:
    if job not in PACKAGES:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("pidsl needs Python 3.11 or newer")
    install(job)
    if job == "example":
        python("pidsl", "run", "examples/cherry_trees/cherry_trees.pi")
        return
    python("ruff", "check")
    python("ruff", "format", "--check")
    python("mypy")
    python("pytest", "-q", "-n", "auto", *arguments, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


if __name__ == "__main__":
    main(*sys.argv[1:])
