"""Tecplot's text format, which PIV systems such as TSI's write too.

meshio reads only the first zone of such a file, and only if it holds finite elements.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pidsl.data.cells import number
from pidsl.data.meshes import at_cells, needs_cells
from pidsl.data.store import CLOCK, ROW, Store, Variable
from pidsl.model.errors import PidslError
from pidsl.model.units import is_unit

_OPENING = re.compile(
    r"(?:[ \t]*(?:#.*|(?:TITLE|FILETYPE)\s*=.*)?\n)*(?:TITLE\s*=.*?|\s*)VARIABLES\s*=", re.I
)
_WORDS = r'\n[ \t,]*+(?=[A-Za-z"])(?!(?i:nan|inf)\b).*'  # a line that starts with no number
_HEADER = re.compile(rf"{_WORDS}(?:{_WORDS}|\n[ \t]*(?=\n))*")
_SETTING = re.compile(r'(\w+)\s*=\s*("[^"]*"|\([^)]*\)|[^\s,]+)')
_NAME = re.compile(r'"[^"]*"|\'[^\']*\'|[^\s,]+')
_LIST = re.compile(r"\[([^\]]*)\]\s*(?:=\s*(\w+))?")  # [1-3,5]=CELLCENTERED
_RECORDS = ("ZONE", "DATASETAUXDATA", "VARAUXDATA", "TITLE", "FILETYPE")


@dataclass(frozen=True)
class Zone:
    columns: list[np.ndarray]  # one for each variable
    centred: list[int]  # the variables that have a value for each element, and none for each node
    cells: np.ndarray  # the nodes of each element
    time: float


def is_tecplot(head: list[str]) -> bool:
    return bool(_OPENING.match("".join(head[:100])))


def read_tecplot(text: str, label: str, wanted: Collection[str]) -> Store:
    """A table of the points of all zones. It has the columns `zone` and `SOLUTIONTIME` too."""
    text = "\n" + (re.sub(r"(?m)^[ \t]*#.*", "", text) if "#" in text else text)
    headers = list(_HEADER.finditer(text))
    if not (names := _names(headers[0][0])):
        raise PidslError(f"{label} names no VARIABLES")
    zones: list[Zone] = []
    line = read = 0
    for header, end in zip(headers, [*(h.start() for h in headers[1:]), len(text)]):
        line, read = line + text.count("\n", read, header.end()), header.end()
        _, *stated = re.split(r"(?i)\bZONE\b", re.sub(r'"[^"]*"', '""', header[0]))
        if zones and not stated:
            raise PidslError(f"{label}, line {line}: {header[0].split()[0][:40]!r} starts no zone")
        settings = {key.upper(): value for key, value in _SETTING.findall("".join(stated))}
        zones.append(_zone(label, line, settings, text[read:end], len(names), zones))
    tables = [_table(names, zone, wanted) for zone in zones]
    variables = {n: Variable(np.concatenate([t[n] for t in tables]), ROW) for n in names}
    sizes = [len(table[names[0]]) for table in tables]
    variables.setdefault("zone", Variable(np.repeat(np.arange(len(zones)) + 1, sizes), ROW))
    times = np.array([zone.time for zone in zones])
    if not np.isnan(times).any():
        values, dims = (np.repeat(times, sizes), ROW) if np.ptp(times) else (times[0], ())
        variables["SOLUTIONTIME"] = Variable(values, dims, None, CLOCK)
    return Store(label, variables)


def _names(header: str) -> list[str]:
    """TSI writes a unit after a space, as in "U m/s"."""
    names = []
    for word in _NAME.findall(re.split(r"(?i)VARIABLES\s*=", header, maxsplit=1)[1]):
        if word.upper().partition("=")[0] in _RECORDS:
            break
        name, _, unit = (word := word.strip("\"' ")).rpartition(" ")
        spaced = name and len(name) < 3 and unit[0] not in "[(" and is_unit(unit)
        names.append(f"{name} [{unit}]" if spaced else word)
    return names


def _numbers(label: str, first: int, body: str) -> np.ndarray:
    try:
        return np.array(body.replace(",", " ").split(), float)
    except ValueError:
        values: list[float] = []
    for line, text in enumerate(body.replace(",", " ").split("\n"), first):
        for word in text.split():
            count, _, cell = word.rpartition("*")  # 3*0.0 stands for three values
            if (value := number(cell)) is None or not re.fullmatch(r"\d{0,7}", count):
                raise PidslError(f"{label}, line {line} holds {word[:40]!r}, which is not a number")
            values += [value] * int(count or 1)
    return np.array(values)


def _listed(text: str, count: int) -> list[int]:
    """The variables that a list such as [1-3,5] names, counted from 0."""
    spans = re.findall(r"(\d+)(?:\s*-\s*(\d+))?", text)
    return [i for low, high in spans for i in range(int(low) - 1, min(int(high or low), count))]


def _zone(
    label: str, line: int, settings: dict[str, str], body: str, count: int, earlier: list[Zone]
) -> Zone:
    """Some of its `count` variables may be shared with an earlier zone, and so may the elements."""
    numbers, place = _numbers(label, line, body), f"{label}, line {line}"
    size = lambda *keys: next((int(settings[key]) for key in keys if key in settings), 0)
    lists = lambda key: _LIST.findall(settings.get(key, ""))
    shared = {
        slot: earlier[int(zone or 0) - 1].columns[slot]
        for listed, zone in lists("VARSHARELIST")
        for slot in _listed(listed, count)
    }
    in_cells = (listed for listed, at in lists("VARLOCATION") if at.upper().startswith("CELL"))
    centred = _listed(",".join(in_cells), count)
    own = [slot for slot in range(count) if slot not in shared]
    nodes = size("N", "NODES") or (size("I") and math.prod(size(key) or 1 for key in "IJK"))
    nodes, elements = nodes or len(numbers) // len(own), size("E", "ELEMENTS")
    if centred and not elements:
        raise PidslError(f"{place}: this zone has values in cells", hint="export them at its nodes")
    sizes = [elements if slot in centred else nodes for slot in own]
    values, rest = numbers[: sum(sizes)], numbers[sum(sizes) :]
    if len(values) < sum(sizes) or (len(rest) % elements if elements else len(rest)):
        cause = f"this zone has {len(numbers)} numbers, but its header announces {sum(sizes)}"
        raise PidslError(f"{place}: {cause}")
    first = body[:5000].strip().partition("\n")[0].replace(",", " ").split()
    packing = settings.get("DATAPACKING") or settings.get("F")
    by_point = "POINT" in packing.upper() if packing else len(first) == len(own)
    columns = values.reshape(nodes, -1).T if by_point else np.split(values, np.cumsum(sizes)[:-1])
    found = shared | dict(zip(own, columns))
    cells = rest.reshape(elements or 1, -1).astype(int) - 1
    if not rest.size and earlier:
        cells = earlier[size("CONNECTIVITYSHAREZONE") - 1].cells
    time = float(settings.get("SOLUTIONTIME", "nan"))
    return Zone([found[slot] for slot in range(count)], centred, cells, time)


def _table(names: list[str], zone: Zone, wanted: Collection[str]) -> dict[str, np.ndarray]:
    centred = {names[slot]: zone.columns[slot] for slot in zone.centred}
    nodal = {name: values for name, values in zip(names, zone.columns) if name not in centred}
    if centred and needs_cells(nodal, centred, wanted):
        return {name: at_cells(values, [zone.cells]) for name, values in nodal.items()} | centred
    return dict.fromkeys(centred, np.full(len(zone.columns[0]), np.nan)) | nodal
