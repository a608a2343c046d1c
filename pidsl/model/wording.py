"""Phrases that notes and messages share."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def listed(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def percent(share: float, digits: int = 2) -> str:
    if 0 < share < 1e-6:
        return "under 0.0001%"
    return f"{float(f'{100 * share:.{digits}g}'):g}%"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def harmless(text: str) -> str:
    """A file's text may hold codes that a terminal would obey. They are spelt out."""
    return _CONTROLS.sub(lambda code: code[0].encode("unicode_escape").decode(), text)
