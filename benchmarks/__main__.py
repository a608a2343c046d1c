"""Run pidsl beside its peers, and print the figures as Markdown tables."""

import argparse
import sys
import time

from benchmarks import clouds, commands, equations, fits, formulas, groups, growth, page, reading

SECTIONS = {
    "lines": equations.one_dimension,
    "wake": equations.wake,
    "runs": equations.runs,
    "symbolic": groups.symbolic,
    "collapse": groups.collapse,
    "formulas": formulas.formulas,
    "fits": fits.fits,
    "growth": growth.growth,
    "series": growth.long_series,
    "clouds": clouds.clouds,
    "reading": reading.reading,
    "commands": commands.commands,
    "examples": commands.examples,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(SECTIONS)}")
    parser.add_argument("--quick", action="store_true", help="few seeds and small sizes")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")
    if args.write and args.quick:
        parser.error("--write needs the full sizes, so leave out --quick")
    print(page.machine())
    for name in args.sections or SECTIONS:
        start, tables = time.monotonic(), []
        for table in SECTIONS[name](args.quick):
            print(table, flush=True)
            tables.append(table)
        print(f"{name} took {time.monotonic() - start:.0f} s\n", file=sys.stderr)
        if args.write:
            page.write("machine", page.machine())
            page.write(name, "\n".join(tables))


if __name__ == "__main__":
    main()
