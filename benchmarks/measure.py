"""Time and peak memory of one job, in a process of its own. Memory is read from Linux's /proc."""

import ctypes
import gc
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[1]
CORES = os.cpu_count() or 1
MEMORY_CAP = 8 * 10**9  # of address space, so that no job can hurt the machine
MB = 10**6
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
PRELOADED = ["benchmarks.groups", "pidsl.collapse.job", "pidsl.discover.job", "pysindy"]
# A program inherits its parent's peak memory, so a small parent must start it.
LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
print("", time.perf_counter() - start, peak, status, sep=chr(0))"""


@dataclass(frozen=True)
class Measured:
    seconds: float  # the median
    memory: float  # bytes
    answers: list[Any]  # one for each input

    @property
    def cells(self) -> list[str]:
        return [duration(self.seconds), size(self.memory)]


def measure(
    job: Callable[[Any], Any], inputs: Sequence[Any], judge: Callable[[Any], Any] = bool
) -> Measured:
    """Time `job` on each input. `judge` reduces its result to an answer, off the clock."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_measure, job, inputs, judge).result()


def _measure(job: Callable, inputs: Sequence[Any], judge: Callable) -> Measured:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    warnings.simplefilter("ignore")
    os.environ.update(ONE_THREAD)  # for the libraries that are not yet loaded
    threadpool_limits(1)
    job(inputs[0])  # the remaining imports happen here
    gc.freeze()
    times, peaks, answers = [], [], []
    while len(times) < len(inputs) or (sum(times) < 1 and len(times) < 5):
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # or memory that the last call freed would hide growth
        Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
        baseline, start = peak_memory(), time.perf_counter()
        result = job(inputs[len(times) % len(inputs)])
        times.append(time.perf_counter() - start)
        peaks.append(peak_memory() - baseline)
        if len(answers) < len(inputs):
            answers.append(judge(result))
        del result
    return Measured(median(times), max(peaks), answers)


def command(*arguments: Any, repeats: int = 1) -> Measured:
    """`python ARGUMENTS` from a cold start. Each answer is an exit status and the output."""
    line = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    # An installed package has its bytecode, so let the checkout keep its own.
    env = os.environ | ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}
    times, peaks, answers = [], [], []
    for _ in range(repeats):
        said = subprocess.check_output(line, cwd=ROOT, env=env, encoding="utf-8")
        output, seconds, peak, status = said.rsplit("\0", 3)
        times.append(float(seconds))
        peaks.append(float(peak))
        answers.append((int(status), output))
    return Measured(median(times), max(peaks), answers)


def peak_memory() -> int:
    """Of this process, in bytes."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def size(count: float) -> str:
    return f"{count / MB:,.0f} MB" if count >= MB else "<1 MB"


def table(title: str, header: str, rows: Iterable[Sequence[Any]]) -> str:
    """Markdown. The header's cells are separated by " | "."""
    lines = [header, " | ".join(["---"] * (header.count(" | ") + 1))]
    lines += [" | ".join(map(str, row)) for row in rows]
    return f"### {title}\n\n" + "".join(f"| {line} |\n" for line in lines)
