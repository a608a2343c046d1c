"""Tecplot's text format, which PIV systems such as TSI's write too.

meshio reads only the first zone of such a file, and only if it holds finite elements.
"""

import math
import re
from collections.abc import Collection

import numpy as np

from pidsl.data.cells import number
from pidsl.data.meshes import at_cells, needs_cells
from pidsl.data.store import CLOCK, ROW, Store, Variable
from pidsl.model.errors import PidslError
from pidsl.model.units import is_unit

_OPENING = re.compile(
    r"(?:[ \t]*(?:#.*|(?:TITLE|FILETYPE)\s*=.*)?\n)*(?:TITLE\s*=.*?|\s*)VARIABLES\s*=", re.I
)
_HEADER = re.compile(r'(?:\n[ \t,]*(?!(?i:nan|inf)\b)[A-Za-z"].*(?:\n[ \t]*(?=\n))*)+')
_SETTING = re.compile(r'(\w+)\s*=\s*("[^"]*"|\([^)]*\)|[^\s,]+)')
_NAME = re.compile(r'"[^"]*"|\'[^\']*\'|[^\s,]+')
_RECORDS = ("ZONE", "DATASETAUXDATA", "VARAUXDATA", "TITLE", "FILETYPE")


def is_tecplot(head: list[str]) -> bool:
    return bool(_OPENING.match("".join(head[:100])))


def read_tecplot(text: str, label: str, wanted: Collection[str]) -> Store:
    """A table of the points of all zones. It has the columns `zone` and `SOLUTIONTIME` too."""
    text = "\n" + (re.sub(r"(?m)^[ \t]*#.*", "", text) if "#" in text else text)
    headers = list(_HEADER.finditer(text))
    names = _names(headers[0][0])
    if not names:
        raise PidslError(f"{label} names no VARIABLES")
    zones: list[list[np.ndarray]] = []
    stated, line, cells = [], 0, np.zeros((0, 1), int)
    for header, before, after in zip(headers, [None, *headers], [*headers[1:], None]):
        line += text.count("\n", before.end() if before else 0, header.end())
        body = text[header.end() : after.start() if after else None]
        if zones and not re.search(r"(?i)\bZONE\b", header[0]):
            raise PidslError(f"{label}, line {line}: {header[0].split()[0][:40]!r} starts no zone")
        zone = re.split(r"(?im)(?:^|(?<=[\s,]))ZONE\b(?=[^\"]*(?:\"[^\"]*\"[^\"]*)*\Z)", header[0])[
            -1
        ]
        settings = {key.upper(): value.strip('"') for key, value in _SETTING.findall(zone)}
        place = f"{label}, line {line}"
        values, cells = _zone(
            place, settings, _numbers(label, line, body), body, names, zones, cells
        )
        zones.append(values)
        stated.append((settings, cells))
    tables = [_table(names, zone, *facts, wanted) for zone, facts in zip(zones, stated)]
    variables = {n: Variable(np.concatenate([t[n] for t in tables]), ROW) for n in names}
    sizes = [len(table[names[0]]) for table in tables]
    variables.setdefault("zone", Variable(np.repeat(np.arange(len(zones)) + 1, sizes), ROW))
    if all("SOLUTIONTIME" in settings for settings, _ in stated):
        times = [float(settings["SOLUTIONTIME"]) for settings, _ in stated]
        column = Variable(np.repeat(times, sizes), ROW, None, CLOCK)
        variables["SOLUTIONTIME"] = (
            column if any(times[1:]) else Variable(times[0], (), None, CLOCK)
        )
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


def _centred(settings: dict[str, str], count: int) -> list[int]:
    lists = re.findall(r"(?i)\[([^\]]*)\]\s*=\s*CELL", settings.get("VARLOCATION", ""))
    return _listed(",".join(lists), count)


def _zone(
    place: str,
    settings: dict[str, str],
    numbers: np.ndarray,
    body: str,
    names: list[str],
    earlier: list[list[np.ndarray]],
    cells: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray]:
    """The values of each variable, and the nodes of each element."""
    size = lambda *keys: next((int(settings[key]) for key in keys if key in settings), 0)
    shared = {
        slot: earlier[int(zone or 0) - 1][slot]
        for listed, zone in re.findall(
            r"\[([^\]]*)\]\s*(?:=\s*(\d+))?", settings.get("VARSHARELIST", "")
        )
        for slot in _listed(listed, len(names))
    }
    own = [slot for slot in range(len(names)) if slot not in shared]
    nodes = size("N", "NODES") or (size("I") and math.prod(size(key) or 1 for key in "IJK"))
    nodes, elements = nodes or len(numbers) // len(own), size("E", "ELEMENTS")
    centred = _centred(settings, len(names))
    if centred and not elements:
        raise PidslError(f"{place}: this zone has values in cells", hint="export them at its nodes")
    sizes = [elements if slot in centred else nodes for slot in own]
    values, rest = numbers[: sum(sizes)], numbers[sum(sizes) :]
    if len(values) < sum(sizes) or (len(rest) % elements if elements else len(rest)):
        cause = f"this zone has {len(numbers)} numbers, but its header announces {sum(sizes)}"
        raise PidslError(f"{place}: {cause}")
    first = re.split(r"[\s,]+", body[:5000].strip().partition("\n")[0].strip(" \t,"))
    packing = settings.get("DATAPACKING") or settings.get("F")
    by_point = "POINT" in packing.upper() if packing else len(first) == len(own)
    columns = values.reshape(nodes, -1).T if by_point else np.split(values, np.cumsum(sizes)[:-1])
    found = shared | dict(zip(own, columns))
    cells = rest.reshape(elements, -1).astype(int) - 1 if rest.size else cells
    return [found[slot] for slot in range(len(names))], cells


def _table(
    names: list[str],
    zone: list[np.ndarray],
    settings: dict[str, str],
    cells: np.ndarray,
    wanted: Collection[str],
) -> dict[str, np.ndarray]:
    centred = {names[slot]: zone[slot] for slot in _centred(settings, len(names))}
    nodal = {name: values for name, values in zip(names, zone) if name not in centred}
    if centred and needs_cells(nodal, centred, wanted):
        return {name: at_cells(values, [cells]) for name, values in nodal.items()} | centred
    return dict.fromkeys(centred, np.full(len(zone[0]), np.nan)) | nodal
