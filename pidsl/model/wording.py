"""Phrases that notes and messages share."""


def listed(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def percent(share: float, digits: int = 2) -> str:
    if 0 < share < 1e-6:
        return "under 0.0001%"
    return f"{float(f'{100 * share:.{digits}g}'):g}%"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
