"""The command line. It imports the API only when a command runs, so --help is instant."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import pidsl

DONE, FAULT, BAD_INPUT, NO_LAW, INTERRUPTED = 0, 1, 2, 3, 130
COMMANDS = {
    "run": "answer the model's fit, collapse and discover lines",
    "check": "report mistakes, and how each unit and column is read",
    "groups": "list the dimensionless groups",
    "library": "list the candidate terms of an equation",
    "scale": "make the given equations dimensionless",
    "similar": "design a scale model",
    "init": "write a starting model for a data file",
}
OPTIONS = [  # the commands that take each option, its name, its value's name, and its help
    ("run", "--json", None, "print JSON in place of text"),
    ("run", "--report", "FILE.html", "write one page with the law, plots and notes"),
    ("run check", "--data", "PATH", "read this file or pattern in place of the data lines"),
    ("check", "--dropped", None, "list each row that gives no value, and why"),
    ("run", "--scheduler", "ADDRESS", "compute on this dask.distributed scheduler"),
    ("groups", "--repeating", "A,B", "build the groups on these quantities"),
    ("library", "--target", "EXPR", "the left side, in place of the discover lines"),
    ("library", "--why", "TERM", "say why a term is present or absent"),
    ("scale", "--scale", "NAME=EXPR", "fix a scale, as in t=b/(m*g)"),
    ("similar", "--full", "L=100,U=10", "the prototype's values, in declared units"),
    ("similar", "--fixed", "L=4", "the values that are set for the model"),
    ("similar", "--match", "Fr,We", "the groups to keep, the most important first"),
    ("run groups library scale similar", "--latex", "FILE", "write a LaTeX document"),
    (
        "run groups library scale similar",
        "--fragment",
        None,
        "with --latex: leave out the preamble",
    ),
    ("run library scale", "--components", None, "write equations by components"),
    ("init", "--output", "FILE.pi", "where to write it (default: beside the data)"),
    ("init", "--sheet", "NAME", "the sheet of a workbook"),
]
REPEATABLE = ("--data", "--why", "--scale", "--full", "--fixed", "--match")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="pidsl",
        description="From quantities with units and a data file to the law behind the data.",
        epilog="Exit status: 0 done, 2 bad input, 3 the data supports no law.",
    )
    top.add_argument("--version", action="store_true", help="print the version")
    top.set_defaults(**{option[2:]: None for _, option, _, _ in OPTIONS})
    commands = top.add_subparsers(dest="command", metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("file", metavar="DATA" if name == "init" else "MODEL")
        for takers, option, value, text in OPTIONS:
            if name in takers.split():
                action = "append" if option in REPEATABLE else "store"
                how: Any = (
                    {"action": action, "metavar": value} if value else {"action": "store_true"}
                )
                command.add_argument(option, help=text, **how)
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _main(arguments)
    except KeyboardInterrupt:
        _say(sys.stderr, "pidsl: interrupted")
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("PIDSL_TRACEBACK"):
            raise
        if isinstance(error, pidsl.PidslError):
            _say(sys.stderr, str(error))
            return BAD_INPUT
        _say(sys.stderr, f"pidsl failed: {error!r}\n    hint: PIDSL_TRACEBACK=1 shows where")
        return FAULT


def _main(arguments: Sequence[str] | None) -> int:
    top = parser()
    args = top.parse_args(arguments)
    if args.version:
        _say(sys.stdout, f"pidsl {pidsl.__version__}")
        return DONE
    if args.command is None:
        top.error(f"name a command: {', '.join(COMMANDS)}")
    if args.fragment and not args.latex:
        top.error("--fragment needs --latex FILE")
    on_terminal = sys.stderr and sys.stderr.isatty()
    with pidsl.show_progress(f"pidsl {args.command}") if on_terminal else nullcontext():
        text, status = _init(args) if args.command == "init" else _answer(args)
    _say(sys.stdout, text)
    return status


def _init(args: argparse.Namespace) -> tuple[str, int]:
    from pidsl.api.starter import init

    path = init(args.file, args.output, args.sheet)
    return f"# Written to {path}\n{path.read_text(encoding='utf-8')}", DONE


def _answer(args: argparse.Namespace) -> tuple[str, int]:
    from pidsl.api import export, files
    from pidsl.api.display import has_unicode

    model = pidsl.load(args.file)
    asked = {"LaTeX": args.latex, "HTML": args.report}
    outputs = {kind: path for kind, path in asked.items() if path is not None}
    files.check_outputs(outputs, model.record, args.data or ())
    if outputs:
        model.latex()  # refuses a declaration's own LaTeX before the work, not after it
    answers, components = _ask(model, args), bool(args.components)
    texts = [answer.text(components, ascii=not has_unicode()) for answer in answers]
    for i, library in enumerate(answers if args.why else ()):
        texts[i] += "".join(f"\n\n  {library.why(term)}" for term in args.why)
    written = {}
    if args.latex:
        written[args.latex] = export.to_latex(answers, components, document=not args.fragment)
    if args.report:
        written[args.report] = export.to_html(answers, components)
    text = export.to_json(answers) if args.json else "\n\n".join(texts)
    for path, content in written.items():
        files.write(path, content)
    return text, DONE if all(getattr(answer, "found", True) for answer in answers) else NO_LAW


def _ask(model: Any, args: argparse.Namespace) -> list[Any]:
    from pidsl.api import review

    data = args.data and (args.data if args.data[1:] else args.data[0])
    match args.command:
        case "check":
            return [review.check(model, data, bool(args.dropped))]
        case "groups":
            return [
                review.groups(model, args.repeating and args.repeating.replace(",", " ").split())
            ]
        case "scale":
            pairs = [setting.partition("=") for setting in args.scale or ()]
            if not all(name.strip() and scale.strip() for name, _, scale in pairs):
                raise pidsl.PidslError("--scale takes NAME=EXPR", hint='as in --scale "t=b/(m*g)"')
            return [model.nondimensionalize({name.strip(): scale for name, _, scale in pairs})]
        case "similar":
            full, fixed = _values("--full", args.full), _values("--fixed", args.fixed)
            return [model.similar(full, fixed, _items(args.match))]
        case "library":
            libraries = [model.library(args.target)] if args.target else model.libraries()
            if not libraries:
                hint = 'name a left side, as in --target "dt(u)"'
                raise pidsl.PidslError(f"{args.file} has no discover line", hint=hint)
            return libraries
    with _cluster(args.scheduler):
        return list(model.run(data))


def _items(lists: Sequence[str] | None) -> list[str]:
    return [item for text in lists or () for item in text.split(",") if item.strip()]


def _values(option: str, lists: Sequence[str] | None) -> dict[str, float]:
    pairs = [item.partition("=") for item in _items(lists)]
    with suppress(ValueError):
        values = {name.strip(): float(value) for name, _, value in pairs}
        if 0 < len(values) == len(pairs):
            return values
    cause = f"{option} must give each of its quantities one number, in the declared unit"
    raise pidsl.PidslError(cause, hint=f"as in {option} L=4,rho=1000")


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError:
        raise pidsl.PidslError("--scheduler needs dask", hint='pip install "pidsl[dask]"') from None
    except (OSError, ValueError) as error:
        raise pidsl.PidslError(f"cannot reach the scheduler at {address}: {error}") from None
    with client:
        yield


def _say(stream: Any, text: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.rstrip("\n").encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()
    except OSError as error:
        with suppress(OSError):  # or Python's own last flush would fail as well
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise pidsl.PidslError(f"cannot write the output: {error.strerror}") from None
