"""What the name of a file says about it: which run it belongs to, and which frame it is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pidsl.data.store import listing, run_key

_WILD = re.compile(r"((?:\*\*/|[*?]|\[[^\]]+\])+)")
_NUMBER = re.compile(r"((?:^[-+])?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)", re.ASCII)
SKIPPED_FRAMES = 0.1  # more holes than this in the numbering mean that it counts no frames


@dataclass(frozen=True)
class Origin:
    """The place of one store among those of its data line."""

    key: str = ""  # of its run
    aliases: frozenset[str] = frozenset()  # by which another data line may refer to it
    series: str = ""  # the label of all frames of its run
    index: int = 0  # among those frames
    number: float | None = None  # that its name holds
    note: str = ""


def origins(pattern: str, labels: Sequence[str], framed: bool) -> dict[str, Origin]:
    """Of frames, the last wildcard that varies is the frame, and the others name the run."""
    pieces = _WILD.split(pattern.replace("\\", "/"))
    regex = re.compile("(.*)".join(map(re.escape, pieces[::2])))
    found = {label: regex.fullmatch(label.replace("\\", "/")) for label in labels}
    wild = {
        label: m.groups() if m else (Path(label).stem,) * regex.groups for label, m in found.items()
    }
    varied = [i for i in range(regex.groups) if len({texts[i] for texts in wild.values()}) > 1]
    if not framed:
        return {label: _run(label, wild[label], varied) for label in labels}
    runs: dict[str, dict[str, str]] = {}
    for label, texts in wild.items():
        key = ", ".join(run_key(texts[i].strip("/")) for i in varied[:-1])
        runs.setdefault(key, {})[label] = texts[varied[-1] if varied else -1] if texts else ""
    return {
        label: origin
        for key, frames in runs.items()
        for label, origin in _frames(
            f"{pattern}, run {key}" if key else pattern, key, frames
        ).items()
    }


def _run(label: str, texts: Sequence[str], varied: list[int]) -> Origin:
    key = ", ".join(run_key(texts[i]) for i in varied) or Path(label).stem
    aliases = (key, label, Path(label).name, Path(label).stem, *texts)
    return Origin(key, frozenset(map(run_key, aliases)))


def _frames(series: str, key: str, texts: dict[str, str]) -> dict[str, Origin]:
    pieces = {label: _NUMBER.split(text) for label, text in texts.items()}
    natural = lambda label: [float(p) if i % 2 else p for i, p in enumerate(pieces[label])]
    labels = sorted(texts, key=natural)
    numbers = [float(pieces[label][-2]) if pieces[label][1:] else None for label in labels]
    indices, note = _indices(series, labels, np.array(numbers, float))
    return {
        label: Origin(key, frozenset([key]), series, index, number, note)
        for label, index, number in zip(labels, indices, numbers)
    }


def _indices(series: str, labels: list[str], numbers: np.ndarray) -> tuple[list[int], str]:
    """A frame whose file was lost must not pull the later ones forward."""
    steps = np.diff(numbers)
    if not steps.size or not steps.min() > 0 or steps.max() < 1.5 * steps.min():
        return list(range(len(labels))), ""
    counts = np.round(steps / steps.min())
    before = listing((label for label, count in zip(labels, counts) if count > 1), 3)
    regular = np.allclose(counts * steps.min(), steps)
    if regular and counts.sum() <= (1 + SKIPPED_FRAMES) * len(labels):
        indices = np.r_[0, np.cumsum(counts)].astype(int).tolist()
        return indices, f"{series}: the numbering skips frames after {before}; they count as gaps."
    note = f"{series}: the numbering jumps after {before}, but each file was taken as one step."
    return list(range(len(labels))), note
