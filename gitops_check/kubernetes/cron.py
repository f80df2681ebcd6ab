"""Cron schedules in the dialect of robfig/cron, which reads both a CronJob's schedule and a sync window's.

Python's cron libraries accept more than it does: a sixth field, 7 for Sunday, L and #.
"""

import re
from typing import NamedTuple

from gitops_check.kubernetes.quantities import parse_duration

_DESCRIPTORS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_NUMBER = re.compile(r"\+?[0-9]{1,18}")


class _Column(NamedTuple):
    """One of a schedule's five fields."""

    title: str
    low: int
    high: int
    names: tuple[str, ...] = ()

    def read(self, word: str) -> int | None:
        if word.lower() in self.names:
            return self.low + self.names.index(word.lower())
        return int(word) if _NUMBER.fullmatch(word) else None


_COLUMNS = (
    _Column("minute", 0, 59),
    _Column("hour", 0, 23),
    _Column("day of the month", 1, 31),
    _Column("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _Column("day of the week", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


def schedule_fault(schedule: str, *, descriptors: bool = True) -> str | None:
    """Why a schedule does not parse, as a clause, or None if it does.

    A CronJob may use descriptors such as @daily; a sync window may not. The zone after TZ= is not looked up.
    """
    if schedule.startswith(("TZ=", "CRON_TZ=")):
        schedule = schedule.partition(" ")[2].strip()
    if schedule.startswith("@"):
        if not descriptors:
            return "descriptors such as @daily are not allowed here"
        every = schedule.startswith("@every ") and parse_duration(schedule.removeprefix("@every ")) is not None
        return None if every or schedule in _DESCRIPTORS else "it is neither @every with a duration nor like @daily"
    words = schedule.split()
    if len(words) != len(_COLUMNS):
        return f"it has {len(words)} field{'' if len(words) == 1 else 's'}, not 5"
    for word, column in zip(words, _COLUMNS, strict=True):
        if not all(_is_range(part, column) for part in word.split(",") if part):
            return f"the {column.title} must be *, or numbers and ranges from {column.low} to {column.high}"
    return None


def _is_range(text: str, column: _Column) -> bool:
    span, slash, step = text.partition("/")
    if slash and not (_NUMBER.fullmatch(step) and int(step)):
        return False
    first, dash, last = span.partition("-")
    if first in ("*", "?"):
        return True
    start, end = column.read(first), column.read(last if dash else first)
    return start is not None and end is not None and column.low <= start <= end <= column.high
