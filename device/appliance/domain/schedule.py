"""Weekly spans of time, such as "Mon-Fri 08:00-18:00", read on the wall clock of the site."""

import re
from collections.abc import Container
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

from appliance.domain.errors import ApplianceError

DAYS = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays")
HOLIDAY = 7  # A holiday is a day of its own kind, and no longer a Monday.
DAY_SETS = {"daily": range(8), "weekdays": range(5), "weekends": range(5, 7), "holidays": [HOLIDAY]}
MIDNIGHT = 24 * 60
LONGEST_SPAN = 200
TIME = re.compile(r"(?P<hour>[0-9]{1,2})(?:[:.](?P<minute>[0-5][0-9]))? ?(?P<half>am|pm)?")


@dataclass(frozen=True)
class Span:
    """A range of hours on some days of the week."""

    days: frozenset[int]
    start: int  # Minutes after midnight.
    end: int  # Past MIDNIGHT for a night, which belongs to the day on which it starts.

    def covers(self, local: datetime, holidays: Container[date]) -> bool:
        for days_ago in (0, 1):
            day = local.date() - timedelta(days_ago)
            minute = days_ago * MIDNIGHT + 60 * local.hour + local.minute
            if (HOLIDAY if day in holidays else day.weekday()) in self.days and self.start <= minute < self.end:
                return True
        return False


@lru_cache(maxsize=1024)
def parse_span(typed: str) -> Span:
    """Days, hours, or days and then hours."""
    if not 0 < len(typed.strip()) <= LONGEST_SPAN:
        raise ApplianceError(f"a span has 1 to {LONGEST_SPAN} characters, as in 'Mon-Fri 08:00-18:00'")
    text = re.sub(r" ?(?:[-\N{EN DASH}\N{EM DASH}]|\bto\b) ?", "-", " ".join(typed.lower().split()))
    days = re.split("[0-9]", text)[0]
    hours = text[len(days) :]
    try:
        return Span(_days(days or "daily"), *(_hours(hours) if hours else (0, MIDNIGHT)))
    except ValueError as error:
        raise ApplianceError(f"{typed!r}: {error}") from None


def _days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for word in re.split(r"(?:[,&/: ]|\band\b)+", text.strip(",: ")):
        if named := DAY_SETS.get(word, DAY_SETS.get(word + "s")):
            days.update(named)
        else:
            start, dash, end = word.partition("-")
            first, last = _day(start), _day(end if dash else start)
            days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(days)


def _day(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(stem := word.rstrip(".")) >= 2 and name.startswith(stem):
            return number
    raise ValueError(f"expected Mon to Sun, or {', '.join(DAY_SETS)}, not {word!r}")


def _hours(text: str) -> tuple[int, int]:
    first, _, last = text.partition("-")
    opens, closes = TIME.fullmatch(first), TIME.fullmatch(last)
    if not (opens and closes):
        raise ValueError("expected one range of hours, such as 08:00-18:00 or 8am-6pm")
    start, end = _minutes(opens), _minutes(closes)
    # Read as it stands, 9:00-5:00 would open the door all night.
    afternoon_meant = not closes["half"] and len(closes["hour"]) == 1 and end < start < 13 * 60
    if afternoon_meant or bool(opens["half"]) != bool(closes["half"]):
        raise ValueError("ambiguous: write both times on the 24-hour clock, as in 09:00-17:00, or both with am or pm")
    if start in (end, MIDNIGHT):
        raise ValueError("the hours are empty; for a whole day write 00:00-24:00")
    return start, end if end > start else end + MIDNIGHT


def _minutes(time: re.Match[str]) -> int:
    hour, minute, half = int(time["hour"]), int(time["minute"] or 0), time["half"]
    if half and 1 <= hour <= 12:
        return 60 * (hour % 12 + (12 if half == "pm" else 0)) + minute
    if half or not time["minute"] or 60 * hour + minute > MIDNIGHT:
        raise ValueError(f"expected a time from 00:00 to 24:00, or one such as 8am, not {time[0]!r}")
    return 60 * hour + minute
