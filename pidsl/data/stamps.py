"""Dates and times of day, as people, loggers and spreadsheets write them."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from pidsl.data.cells import is_gap
from pidsl.data.store import as_text
from pidsl.model.errors import PidslError
from pidsl.model.units import Unit

DAY = 86400.0
YEARS = {"360_day": 360, "noleap": 365, "365_day": 365, "all_leap": 366, "366_day": 366}  # in days
SERIAL_1970 = 25569
_UNIX = "seconds since 1970-01-01"
_STAMP = re.compile(
    r"(?:(?P<days>\d+) days?,? |(?P<date>\w+[-./ ]+\w+[-./, ]+\d+)(?:[ ,T_]+|$))?"
    r"(?:(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-6]\d))?(?P<part>[.,]\d+)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d:?\d\d)?)?",
    re.I | re.A,
)
_FORMS = ["%Y %m %d", "%Y %b %d"] + [
    f"{day_and_month} {year}"
    for day_and_month in ("%d %m", "%m %d", "%d %b", "%d %B", "%b %d", "%B %d")
    for year in ("%Y", "%y")
]
Clock = tuple[np.ndarray, float | None]  # seconds, and the date of their zero if they have one


def read_clock(cells: np.ndarray, told: str, place: Callable[[int], str]) -> Clock | None:
    """Nothing, unless the cells are stamps. Dates count from the earliest of them.

    `told` is what the header or the model says of their form, such as dd/mm/yyyy or mm:ss.
    """
    if cells.dtype.kind == "M":
        first = np.nanmin(cells)
        epoch = (first - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return (cells - first) / np.timedelta64(1, "s"), float(epoch)
    is_known = lambda cell: not (np.isnan(cell) if isinstance(cell, float) else is_gap(cell))
    known = [i for i, cell in enumerate(cells.flat) if is_known(cell)]
    stamps = cells.ravel()[known].tolist()
    if not stamps or not (clock := _clock(stamps, told.lower(), lambda i: place(known[i]))):
        return None
    seconds = np.full(cells.shape, np.nan)
    seconds.flat[known] = clock[0]
    return seconds, clock[1]


def with_dates(dates: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each time of day after its date. A date that is left blank is that of the row above."""
    day, stamps = "", np.array(times, object)
    for row, (date, time) in enumerate(zip(dates, times)):
        if date == date:
            day = re.sub(r"[ T]00:00(:00(\.0+)?)?$", "", as_text(date))
        if time == time:
            match, dated = _STAMP.fullmatch(as_text(time)), _STAMP.fullmatch(day)
            if not (match and dated and dated["date"]) or match["date"] or match["days"]:
                return times
            stamps[row] = f"{dated['date']} {as_text(time)}"
    return stamps


def _clock(stamps: list[Any], told: str, place: Callable[[int], str]) -> Clock | None:
    if hasattr(stamps[0], "calendar"):  # of a climate model, whose months may all have 30 days
        import cftime

        first = min(stamps)
        return _since(first, stamps), float(cftime.date2num(first, _UNIX))
    texts = [as_text(stamp) for stamp in stamps]
    if not (found := _STAMP.fullmatch(texts[0])) or not texts[0]:
        return None
    with suppress(ValueError):
        dates = [datetime.fromisoformat(text) for text in texts]
        dates = [date if date.tzinfo else date.replace(tzinfo=UTC) for date in dates]
        return _since(min(dates), dates), min(dates).timestamp()
    matches = []
    for row, text in enumerate(texts):
        if not (match := _STAMP.fullmatch(text)) or bool(match["date"]) != bool(found["date"]):
            raise PidslError(f"{place(row)} holds {text[:40]!r}, unlike the stamp {texts[0]}")
        matches.append(match)
    seconds = np.array([_time_of_day(match) for match in matches])
    if found["date"]:
        return _dated([match["date"] for match in matches], seconds, told, place)
    short = not any(match["third"] or match["half"] for match in matches)
    if short and _in_minutes(found, told, place(0)):
        return np.array([_time_of_day(match, minutes=True) for match in matches]), None
    return past_midnight(seconds), None


def _since(first: Any, dates: Sequence[Any]) -> np.ndarray:
    return np.array([(date - first).total_seconds() for date in dates])


def _time_of_day(match: re.Match[str], minutes: bool = False) -> float:
    first, second, third = (int(match[key] or 0) for key in ("first", "second", "third"))
    if match["half"]:
        first = first % 12 + 12 * (match["half"] in "pP")
    zone = (match["zone"] or "+0000").replace(":", "")
    whole = 60 * first + second if minutes else 3600 * first + 60 * second + third
    whole -= 3600 * int(zone[:3]) + 60 * int(zone[0] + zone[3:])
    return DAY * int(match["days"] or 0) + whole + float("0." + (match["part"] or ".0")[1:])


def _in_minutes(first: re.Match[str], told: str, place: str) -> bool:
    """Whether a stamp of two parts holds minutes and seconds, or hours and minutes."""
    if first["part"] or re.search(r"\b(m+|min):s|\bmin\w*$", told):
        return True
    if re.search(r"\bh+:m|\b(h|hr|hours?)$", told):
        return False
    hint = "give the unit of its first part in the data line: with t = [h], or with t = [min]"
    raise PidslError(f"{place} holds {first[0]}, which may be h:mm or m:ss", hint=hint)


def past_midnight(seconds: np.ndarray) -> np.ndarray:
    """In a log, whose times run one way, a leap of over half a day the other way is a new day."""
    steps = np.diff(seconds)
    sign = np.sign(np.median(steps) or np.sum(np.sign(steps))) if len(steps) > 2 else 0.0
    forward = sign * steps
    leaps = forward < -DAY / 2
    if seconds.max() >= DAY or np.sum(forward < 0) > 1 + len(steps) / 8 or not leaps.any():
        return seconds
    # The clock of a new run starts afresh, and a day's last stamp lies close to the next day's.
    leaps &= (seconds[1:] != seconds[0]) | (forward + DAY <= forward.max())
    days = sign * np.r_[0, np.cumsum(leaps)]
    return seconds + DAY * (days - days.min())


def _dated(dates: list[str], seconds: np.ndarray, told: str, place: Callable[[int], str]) -> Clock:
    unique, first, index = np.unique(dates, return_index=True, return_inverse=True)
    words = [" ".join(re.findall(r"\w+", date)) for date in unique]
    days = {
        form: np.array([_midnight(word, form) for word in words]) for form in [*_FORMS, "%y %m %d"]
    }
    readings = {form: own[index] + seconds for form, own in days.items() if not np.isnan(own).any()}
    if not readings:
        best = min(days.values(), key=lambda own: np.isnan(own).sum())
        row = first[np.isnan(best)].min()
        raise PidslError(f"{place(row)} holds {dates[row]}, which is no date in the column's form")
    stated = re.search(r"\b([dmy])\1*[-./]([dmy])\2*[-./]([dmy])", told)
    order = "".join(stated.groups()) if stated else "dmy" if "." in dates[0] else ""
    said = {f: s for f, s in readings.items() if re.sub("[% ]", "", f).lower() == order}
    stamps = _likeliest(said or readings)
    if stamps is None:
        hint = "write dates as 2024-05-31, or add [dd/mm/yyyy] or [mm/dd/yyyy] to the header"
        raise PidslError(
            f"{place(0)} holds {dates[0]}: its day and month cannot be told apart", hint=hint
        )
    return stamps - stamps.min(), float(stamps.min())


def _midnight(words: str, form: str) -> float:
    try:
        return datetime.strptime(words, form).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return np.nan


def _likeliest(readings: dict[str, np.ndarray]) -> np.ndarray | None:
    """One reading, if all give the same steps, or if only one runs on from each day to the next."""
    shortest = min(readings, key=lambda form: np.ptp(readings[form]))
    rivals = [s for form, s in readings.items() if form == shortest or not form.startswith("%y")]
    steps = [np.diff(np.sort(stamps)) for stamps in rivals]
    if all(np.allclose(stamps - stamps[0], rivals[0] - rivals[0][0], 0, 1e-3) for stamps in rivals):
        return rivals[0]
    unbroken = [stamps for stamps, own in zip(rivals, steps) if own.max() < DAY]
    return unbroken[0] if len(unbroken) == 1 else None


def moment(text: str, epoch: float | None) -> float:
    """What a clock shows at the date that a model quotes. With no epoch, it is a time of day."""
    if epoch is None and (match := _STAMP.fullmatch(text)) and match["first"] and not match["date"]:
        return _time_of_day(match)
    if epoch is not None:
        with suppress(ValueError):
            date = datetime.fromisoformat(text)
            return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - epoch
    example = "14:00" if epoch is None else "2024-05-31 14:00"
    raise PidslError(
        f'"{text}" cannot be compared with these stamps', hint=f'write it as "{example}"'
    )


def in_calendar(unit: Unit, attrs: Mapping[str, Any]) -> tuple[Unit, float | None]:
    """A unit such as "months since 1850-01-01" at its length in the calendar, and its zero."""
    if not (found := re.fullmatch(r"(?is)(.*?)\s+since\s+(.+)", unit.text)):
        return unit, None
    import cftime

    name = as_text(attrs.get("calendar", "standard")).lower()
    if re.match("(?i)month|y", found[1]):
        unit = replace(unit, factor=unit.factor * YEARS.get(name, 365.25) / 365.25)
    try:
        return unit, float(
            cftime.date2num(cftime.num2date(0, f"days since {found[2]}", name), _UNIX)
        )
    except (ValueError, TypeError):
        return unit, None


def read_serials(values: np.ndarray, label: str) -> Clock | None:
    """Nothing, unless the numbers are a spreadsheet's dates, which count days from 1900.

    They lie in our own decades. Their header says so, or they hold parts of a day that are no
    round decimals, as 0.000694 is a minute: each of them exactly, or else their usual step.
    """
    known = np.unique(values[np.isfinite(values)])
    if len(known) < 3 or not 25_000 < known[0] < known[-1] < 60_000:
        return None
    steps = np.diff(known)
    step = DAY * steps[abs(steps / np.sort(steps)[len(steps) // 2] - 1) < 0.2].mean()
    whole, seconds = round(step), np.round(known * DAY)
    # A day has 27 * 3200 seconds, so multiples of 27 are round decimals.
    evenly = whole % 27 and not DAY % whole and abs(step / whole - 1) < 1e-3
    exactly = (seconds % 27).any() and np.allclose(known * DAY, seconds, rtol=0, atol=1e-3)
    # Seconds since midnight at 30, 60 or 120 frames a second would pass for steps of 12 minutes.
    filmed = not np.any(np.round(steps * DAY) % 720) and np.any(np.round(steps * DAY) % 3600)
    if not re.search(r"(?i)\bdat(e|um)", label) and (filmed or not (evenly or exactly)):
        return None
    return np.round((values - known[0]) * DAY, 3), (known[0] - SERIAL_1970) * DAY
