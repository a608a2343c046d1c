"""A starting model from what a data file holds. What the file leaves open becomes a comment."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pidsl.api.files import Place, write
from pidsl.api.model import parse
from pidsl.api.review import check
from pidsl.data.describe import survey
from pidsl.data.files import find
from pidsl.data.records import Entry
from pidsl.data.store import COMPONENT, NODE, ROW
from pidsl.model import limits
from pidsl.model.dimension import Dimension
from pidsl.model.errors import PidslError
from pidsl.model.units import Unit, declared_unit
from pidsl.model.wording import harmless
from pidsl.symbolic.group import unused

SPEED = Dimension.of(m=1, s=-1)
RUN_NAMES = ("run", "runs", "case", "trial", "experiment", "member")
FOLDERS = (".zarr", ".parquet")  # these are one store
NAMELESS = "the file has no header: name its columns, here and in the data line"
AS_CASES = "# If each row is a case of its own, declare every column as `param`, and collapse"
STEP = "write the time from one file to the next as the step"


def init(data: Place, output: Place | None = None, sheet: str | None = None) -> Path:
    """Write the model beside the data, or at `output`. No file is ever replaced."""
    given = Path(data)
    pattern = _pattern(given) if given.is_dir() and given.suffix not in FOLDERS else given
    entries = [entry for entry in survey(pattern, sheet) if _quoted(entry.name)]
    stem = re.sub(r"[*?\[\]]", "", given.stem).strip("_-") or "model"
    path = Path(output) if output else given.parent / f"{stem}.pi"
    if os.path.lexists(path):
        raise PidslError(f"{path} exists already", hint="name another file with --output")
    source = _quoted(Path(os.path.relpath(pattern, path.parent)).as_posix())
    if not source or not any(entry.numeric for entry in entries):
        raise PidslError(f"{data} holds no numbers" if source else f"a model cannot quote {data}")
    draft = _Draft(entries, several=len(find(str(pattern), Path())) > 1)
    text = draft.text(f"data {source}" + (f" sheet {_quoted(sheet)}" if sheet else ""))
    parse(text)
    write(path, harmless(text), replace=False)
    return path


def _pattern(folder: Path) -> Path:
    """For the most files of a folder that are named alike, apart from their numbers."""
    names = [
        path.name for path in sorted(folder.iterdir()) if path.is_file() and path.suffix != ".pi"
    ]
    numbered = lambda name: re.sub(r"\d(.*\d)?", "*", Path(name).stem) + Path(name).suffix
    kinds = Counter(numbered(name) for name in names if name[0] != ".")
    if not kinds:
        raise PidslError(f"{folder} holds no files")
    name, count = kinds.most_common(1)[0]
    return folder / (name if count > 1 else "*" + Path(name).suffix)


def _quoted(label: str) -> str:
    """Nothing, for a label that the language cannot quote."""
    quote = next((mark for mark in "\"'" if mark not in label and label.isprintable()), "")
    return quote and quote + label + quote


def _unit(entry: Entry) -> tuple[Unit, str]:
    """The unit to declare, and what the user has to settle about it."""
    if not entry.unit:
        return declared_unit("1"), "the file gives no unit: write it here"
    text = re.sub(r"(?i)\s+since\s.*", "", " ".join(entry.unit.split())).strip("[]")
    try:
        return declared_unit(text), ""
    except PidslError as error:
        cause = " ".join(error.problems[0].cause.split())
    try:
        declared_unit(text, "absolute")
    except PidslError:
        return declared_unit("1"), f"write the unit here: {cause}"
    return declared_unit("K"), f"the file has {text}: add `absolute` or `difference`"


def _is_time(entry: Entry) -> bool:
    named = entry.name.lower() in ("t", "time", "tau") and _unit(entry)[0].dimension.dimensionless
    return named or _unit(entry)[0].dimension == Dimension.of(s=1)


def _guessed(entries: Sequence[Entry], several: bool) -> list[Entry]:
    """With no header, a rising first column is time, and frames start with x, y."""
    first, rows = entries[0], entries[0].shape[0]
    names = ["t"] if first.rises == rows - 1 else []
    if several and not names and len(entries) > 2:
        names = ["x", "y", "u", "v"][: 4 if len(entries) > 3 else 2]
    return [*(replace(e, name=name) for e, name in zip(entries, names)), *entries[len(names) :]]


class _Draft:
    """`several` says that the entries are those of the first of several files."""

    def __init__(self, entries: Sequence[Entry], several: bool) -> None:
        self.several, self.columns = several, ""
        if not entries[0].named:
            entries = _guessed(entries, several)
            self.columns = f" columns ({', '.join(entry.name for entry in entries)})"
        self.labels = [entry for entry in entries if not entry.numeric]
        self.by = next((e.name for e in entries if e.name.lower() in RUN_NAMES), None)
        # A mesh's vector is declared whole, and not by its components.
        wholes = {entry.name for entry in entries if COMPONENT in entry.dims}
        is_part = lambda entry: entry.name.partition(":")[0] in wholes - {entry.name}
        self.entries = [e for e in entries if e.numeric and e.name != self.by and not is_part(e)]
        self.entries = self.entries[: limits.QUANTITIES - 10]
        self.names: dict[str, str] = {}
        for entry in sorted(self.entries, key=lambda entry: not entry.name.isidentifier()):
            word = re.sub(r"[\W¹²³⁰⁴-⁹]+", "_", entry.name).strip("_")
            word = word if re.match(r"[^\W\d]", word) else f"q{word}"
            self.names[entry.name] = unused(word, self.names.values())
        self.lines: list[tuple[str, str]] = []  # each with its remark
        self.bindings: list[str] = []
        self.hints: list[str] = []
        self.across: list[str] = []  # the axes of space

    def text(self, data: str) -> str:
        self.lines += [("", NAMELESS)] if self.columns else []
        in_rows = any(entry.dims[:1] in (ROW, NODE) for entry in self.entries)
        question, clauses = self._rows() if in_rows else self._grid()
        column = max((len(line) for line, remark in self.lines if remark), default=0)
        lines = [
            f"{line:{column}}    # {remark}" if remark else line for line, remark in self.lines
        ]
        try:
            check(parse("\n".join([*lines, question])))
            ready = not any(remark for _, remark in self.lines)
        except PidslError:
            ready = False
        data += self.columns + clauses + f" with {', '.join(self.bindings)}" * bool(self.bindings)
        asked = f"{question}    # or ask for another" if ready else f"# {question}"
        return "\n".join([*lines, data, asked, *self.hints, ""])

    def _declare(self, role: str, *entries: Entry, traits: str = "") -> str:
        """Several entries are the components of a vector."""
        names = [self.names[entry.name] for entry in entries]
        renamed = [(n, e.name) for n, e in zip(names, entries) if n != e.name]
        self.bindings += [f"{name} = {_quoted(label)}" for name, label in renamed]
        whole = unused("V", self.names.values()) if names[1:] else names[0]
        if entries[0].dims.count(COMPONENT) == 1 and self.across[1:]:
            names = [unused(f"{whole}_{axis}", self.names.values()) for axis in self.across]
        parts = f" = ({', '.join(names)})" if names[1:] else ""
        self.across += names * (role == "space")
        unit, remark = _unit(entries[0])
        self.lines.append((f"{role} {whole}{parts} [{unit.text}]{traits}", remark))
        return whole

    def _table(self) -> tuple[str, str]:
        names = [self._declare("param", entry) for entry in self.entries]
        return f"collapse {names[-1] if names else 'y'}", ""

    def _rows(self) -> tuple[str, str]:
        """Points in space, a series in time, or else a table of cases."""
        time = next(filter(_is_time, self.entries), None)
        varying = [entry for entry in self.entries if entry.rises + entry.falls]
        space = [entry for key in "xyz" for entry in varying if entry.name.lower() == key]
        rows = max(entry.shape[0] for entry in self.entries if entry.shape)
        if time and time.rises > max(rows / 2, 4 * time.falls):
            return self._series(time)
        on_mesh = any(entry.dims[:1] == NODE for entry in self.entries)
        in_frames = self.several or (time and time.rises + time.falls < rows / 2)
        if not space or not (on_mesh or in_frames):
            return self._table()
        across = [self._declare("space", entry) for entry in space]
        clauses = self._clock(time)
        rest = [e for e in self.entries if e is not time and e.name.lower() not in (*"xyz", "zone")]
        names = self._fields(rest, across) or ["u"]
        return f"discover dt({names[0]})" if time or clauses else f"discover {names[-1]}", clauses

    def _clock(self, time: Entry | None) -> str:
        """Declare the time. Several files that have none, or one each, are frames."""
        if time:
            name = self._declare("time", time)
            many = time.rises if time.dims == ROW else time.shape
            return f" along {name}" if self.several and not many else ""
        if not self.several:
            return ""
        name = unused("t", self.names.values())
        self.lines.append((f"time {name} [s]", STEP))
        self.bindings.append(f"{name} = 0 step 1")
        return f" along {name}"

    def _series(self, time: Entry) -> tuple[str, str]:
        """What changes only where the clock starts again is a param, or names the runs."""
        steady = lambda entry: entry.rises + entry.falls <= time.falls
        rest = [entry for entry in self.entries if entry is not time]
        telling = (e.name for e in (*self.labels, *rest) if e.rises + e.falls == time.falls > 0)
        by = self.by or next(telling, None)
        self._declare("time", time)
        self.hints.append(AS_CASES)
        moving = [entry for entry in rest if not steady(entry)]
        names = [self._declare("field", entry) for entry in moving] or ["y"]
        for entry in filter(steady, rest):
            self._declare("param", entry)
        return f"discover dt({names[0]})", f" by {_quoted(by)}" if by else ""

    def _grid(self) -> tuple[str, str]:
        sizes = lambda entry: sorted(n for n in entry.shape if n > 1)
        largest = max(self.entries, key=lambda entry: math.prod(entry.shape))
        lines = [e for e in self.entries if len(sizes(e)) == 1 and sizes(e)[0] in largest.shape]
        axes = [e for e in lines if e.dims == (e.name,) or not any(e.dims) and sizes(largest)[1:]]
        axes = axes or [entry for entry in lines if _is_time(entry)][:1]
        if not axes and all(len(sizes(entry)) < 2 for entry in self.entries):
            return self._table()
        time = next(filter(_is_time, axes), None)
        space = sorted((e for e in axes if e is not time), key=lambda entry: entry.name)
        space = [e for e in space if _unit(e)[0].dimension == _unit(space[0])[0].dimension][:3]
        across = [self._declare("space", entry) for entry in space]
        frames = self._clock(time)
        spare = [d for d in largest.dims if d and d not in (entry.name for entry in axes)]
        by = next((d for d in spare if d.lower() in RUN_NAMES), None)
        if len(axes) + bool(by) < len(sizes(largest)):
            self.lines.append(("", "an axis has no coordinate: declare it, and bind x = 0 step 1"))
        elif not any(largest.dims) and len({*sizes(largest)}) < len(sizes(largest)):
            self.lines.append(("", "two axes are equally long: give their order, as axes (x, t)"))
        rest = [entry for entry in self.entries if entry not in (*space, time)]
        fields = [e for e in rest if axes and sizes(e) == sizes(largest) and e not in axes]
        names = self._fields(fields, across)
        for entry in rest:
            if not sizes(entry) or entry.dims == (by,) and by:
                self._declare("param", entry)
            elif entry not in fields:
                self.lines.append(("", f"not declared: {entry.name}, of shape {entry.shape}"))
        first, last = (names[0], names[-1]) if names else ("u", "u")
        question = f"discover dt({first})" if time or frames else f"discover {last}"
        return question, frames + (f" by {_quoted(by)}" if by else "")

    def _fields(self, fields: list[Entry], across: list[str]) -> list[str]:
        """u, v and w are the velocity, if the file has one for each axis."""
        parts = [e for key in "uvw"[: len(across)] for e in fields if e.name.lower() == key]
        parts = [entry for entry in parts if COMPONENT not in entry.dims]
        is_speed = all(not e.unit or _unit(e)[0].dimension == SPEED for e in parts)
        if not across or len(parts) != len(across) or not is_speed:
            return [self._declare("field", entry) for entry in fields]
        whole = self._declare("field", *parts, traits="" if parts[1:] else f" along {across[0]}")
        return [whole, *(self._declare("field", e) for e in fields if e not in parts)]
