"""A CronJob's schedule and time zone, as the API server reads them."""

import re
from functools import cache
from itertools import pairwise

from mlmanifest.diagnostics import counted

_DESCRIPTOR = (
    "@(yearly|annually|monthly|weekly|daily|midnight|hourly"
    r"|every [-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|[uµμ]s|ms|s|m|h))+))"
)
_NANOSECONDS = {"ns": 1, "ms": 1e6, "s": 1e9, "m": 60e9, "h": 3600e9}  # the other units all spell microseconds
_DAY = 86400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_LENGTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# The least value of each field, its greatest, and the names of its values. Unlike in Unix, Sunday is never 7.
_FIELDS = ((0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _WEEKDAYS))
_FIELD_NAMES = ("minute", "hour", "day", "month", "weekday")


def fault_of(schedule: str) -> str | None:
    """Return why the API server would refuse a schedule, or None if it is valid."""
    if schedule.startswith("@"):
        if not re.fullmatch(_DESCRIPTOR, schedule):
            return "there is no such word"
        parts = re.findall(r"([0-9.]+)(\D+)", schedule)
        is_too_long = sum(float(number) * _NANOSECONDS.get(unit, 1e3) for number, unit in parts) >= 2**63
        return "the interval is longer than 292 years, the most that Go can count" if is_too_long else None
    fields = schedule.split()
    if len(fields) != len(_FIELDS):
        return f"it has {counted(len(fields), 'field')}, and needs {len(_FIELDS)}"
    for name, field, (least, most, names) in zip(_FIELD_NAMES, fields, _FIELDS, strict=True):
        for part in filter(None, field.split(",")):
            if not _values(part, least, most, names):
                order = ", with a range's lower end first" if "-" in part else ""
                return f"the {name} '{part[:20]}' must be within {least} to {most}{order}"
    return None


def is_ever_due(schedule: str) -> bool:
    """Return whether a valid schedule ever fires, which it does not if none of its months has one of its days.

    A schedule that names a weekday always fires, since cron takes that as an alternative to the days.
    """
    if schedule.startswith("@") or schedule.split()[4] not in ("*", "?"):
        return True
    days, months = (_all_values(schedule, index) for index in (2, 3))
    return any(day <= MONTH_LENGTHS[month - 1] for day in days for month in months)


def shortest_gap(schedule: str) -> int | None:
    """Return the seconds between a schedule's two closest ticks.

    It is None for an invalid schedule, for one that ticks once on chosen days, and for a macro but those of an hour
    and a day. Where days are chosen, only the ticks within one day are compared.
    """
    if schedule.startswith("@") or fault_of(schedule):
        return {"@hourly": 3600, "@daily": _DAY, "@midnight": _DAY}.get(schedule)
    times = sorted(
        {hour * 3600 + minute * 60 for hour in _all_values(schedule, 1) for minute in _all_values(schedule, 0)}
    )
    if set(schedule.split()[2:]) <= {"*", "?"}:
        times += [time + _DAY for time in times[:1]]
    return min((later - earlier for earlier, later in pairwise(times)), default=None)


def _all_values(schedule: str, field: int) -> list[int]:
    parts = filter(None, schedule.split()[field].split(","))
    return [value for part in parts for value in _values(part, *_FIELDS[field])]


def _values(text: str, least: int, most: int, names: tuple[str, ...]) -> range:
    """Return the values that one comma-separated part of a field stands for, or an empty range if it is invalid."""
    span, has_step, step = text.partition("/")
    ends = span.lower().split("-")
    values = [least + names.index(end) if end in names else _number(end) for end in ends]
    if ends[0] in ("*", "?"):
        values = [least, most]
    if (has_step and _number(step) < 1) or len(values) > 2 or not least <= values[0] <= values[-1] <= most:
        return range(0)
    return range(values[0], (most if has_step and len(values) == 1 else values[-1]) + 1, _number(step or "1"))


def _number(text: str) -> int:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,18}", text) else -1


def is_time_zone(name: str) -> bool:
    return name in _zones()


@cache
def _zones() -> frozenset[str]:
    """Return the names of all time zones.

    They come from the tzdata package and not from the system, whose list differs from machine to machine.
    """
    from importlib.resources import files

    return frozenset(files("tzdata").joinpath("zones").read_text(encoding="utf-8").split())
