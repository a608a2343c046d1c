"""Run `discover` on generated cases. Print each that is not right, and the tallies."""

import argparse
import time
import traceback
from collections import Counter, defaultdict
from statistics import median
from typing import Any

import sympy as sp

import pidsl
from benchmarks import page
from benchmarks.corpus import judge
from benchmarks.corpus.cases import Case, suite
from benchmarks.corpus.judge import Outcome
from benchmarks.measure import table

SUITES = {
    "fields": "partial differential equations, with the flaws of measurements",
    "series": "ordinary ones, likewise; these two are the default",
    "rates": "textbook systems, from two runs of 150 samples with proportional noise",
}
HEADER = (
    "suite | cases | right | wrong and found | withheld | of those, right law first | crashed | "
    "median and longest processor time"
)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corpus", description=__doc__)
    for name, text in SUITES.items():
        parser.add_argument(f"--{name}", action="store_true", help=text)
    parser.add_argument("--noise", type=float, help="one level for all cases, such as 0.01")
    parser.add_argument("--held-out", action="store_true", help="the third not to tune on")
    parser.add_argument("--only", metavar="NAME", action="append", help="a part of a case's name")
    parser.add_argument("--write", action="store_true", help="run all, for docs/benchmarks.md")
    parser.add_argument("-v", "--verbose", action="store_true", help="show laws and notes")
    return parser.parse_args()


def attempt(case: Case, verbose: bool, always: bool) -> tuple[Outcome, float]:
    """Run one case, and print its line unless it is right. The time is that of the fit alone."""
    runs, probes = case.make()
    start = time.process_time()
    try:
        results = pidsl.parse(case.system.model).run(data=runs)
        seconds = time.process_time() - start
        outcome, errors = judge.outcome(case.system, results, probes)
        remark = "off by " + ", ".join(f"{e:.1%}" if e >= 0 else "–" for e in errors)
        details = describe(case, results) if verbose else ""
    except Exception as problem:
        seconds, outcome = time.process_time() - start, Outcome.CRASH
        remark = f"{type(problem).__name__}: {problem}".splitlines()[0]
        details = traceback.format_exc() if verbose else ""
    if outcome != Outcome.RIGHT or always:
        print(f"{outcome:9}{case.name:36}{seconds:6.2f} s  {remark}\n{details}", end="", flush=True)
    return outcome, seconds


def describe(case: Case, results: list[Any]) -> str:
    lines = [f"truth  {target} = {law}" for target, law in case.system.laws.items()]
    for result in results:
        law, label = judge.best(result), "found" if result.found else "head "
        for target, right in judge.sides(case.system, law).items() if law else ():
            short = right.xreplace({n: sp.Float(n, 4) for n in right.atoms(sp.Float)})
            lines.append(f"{label}  {target} = {short}")
        lines += [f"note   {note}" for note in result.notes]
    return "".join(f"    {line}\n" for line in lines)


def tally(group: str, attempts: list[tuple[Outcome, float]]) -> list[object]:
    outcomes, times = zip(*attempts)
    count = Counter(outcomes)
    withheld = count[Outcome.LEADS] + count[Outcome.WITHHELD]
    counts = count[Outcome.RIGHT], count[Outcome.WRONG], withheld, count[Outcome.LEADS]
    clock = f"{median(times):.2f} s, {max(times):.1f} s"
    return [group, len(outcomes), *counts, count[Outcome.CRASH], clock]


def main() -> None:
    args = arguments()
    names = [name for name in SUITES if args.write or getattr(args, name)] or ["fields", "series"]
    groups = defaultdict(list)
    for case in (case for name in names for case in suite(name, args.noise)):
        chosen = case.held_out == args.held_out and any(p in case.name for p in args.only or [""])
        if args.write or chosen:
            group = case.group + ", held out" * case.held_out
            groups[group].append(attempt(case, args.verbose, always=bool(args.only)))
    tallies = table("Right and wrong", HEADER, [tally(*group) for group in sorted(groups.items())])
    print(tallies if groups else "no case has that name")
    if args.write:
        page.write("corpus", tallies)


if __name__ == "__main__":
    main()
