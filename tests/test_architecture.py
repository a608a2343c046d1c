"""Data flows one way: each package imports only those before it."""

import ast
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1] / "pidsl"
NUMERICAL = {"model", "symbolic", "data", "numerics", "results"}
LIBRARY = NUMERICAL | {"language", "collapse", "weak", "shooting", "discover", "fit", "present"}
MAY_IMPORT = {
    "model": set(),
    "language": {"model"},
    "symbolic": {"model"},
    "data": {"model"},
    "numerics": set(),
    "results": {"model", "symbolic", "numerics"},
    "weak": {"model", "symbolic", "data", "numerics"},
    "collapse": NUMERICAL,
    "shooting": NUMERICAL,
    "discover": NUMERICAL | {"weak", "shooting"},
    "fit": NUMERICAL | {"weak", "shooting", "discover"},
    "present": {"model", "symbolic", "results", "shooting"},
    "api": LIBRARY,
    "integrations": LIBRARY | {"api"},
    "cli": {"api"},
}


def imported_parts(path: Path) -> Iterator[tuple[int, str]]:
    """The part of pidsl that each import names, inside functions too."""
    package = ("pidsl", *path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = (
            [a.name for a in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
        )
        if isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            names = [".".join(filter(None, (*base, node.module, name))) for name in names]
        for top, part, *_ in (f"{name}.".split(".") for name in names):
            if top == "pidsl" and part != "__version__":
                yield node.lineno, part if part in MAY_IMPORT else "api"


def test_every_part_has_a_rule():
    assert {path.stem for path in ROOT.iterdir() if path.name[0] not in "_."} == set(MAY_IMPORT)


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_point_one_way(part):
    paths = [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]
    wrong = [
        f"{path.relative_to(ROOT)}:{line} imports {other}"
        for path in paths
        for line, other in imported_parts(path)
        if other not in {part, *MAY_IMPORT[part]}
    ]
    assert paths and not wrong
