"""Put fresh tables into docs/benchmarks.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import CORES, ROOT

PAGE = ROOT / "docs" / "benchmarks.md"


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "sympy", "pysindy", "pint", "dask"))
    return (
        f"{names[0] if names else platform.machine()}, {CORES} cores, {memory:.0f} GB; "
        f"Python {platform.python_version()}, {packages}.\n"
    )


def write(marker: str, tables: str, page: Path = PAGE) -> None:
    """Replace what stands between <!-- marker --> and <!-- /marker -->."""
    start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    before, rest = page.read_text("utf-8").split(start)
    _, after = rest.split(end)
    page.write_text(f"{before}{start}\n\n{tables}\n{end}{after}", "utf-8")
