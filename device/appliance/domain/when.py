"""The start and the end of someone's access: a whole day on the site's calendar, or a moment to the minute."""

import math
import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import TypeAlias

from pydantic import AwareDatetime

from appliance.domain.dates import LONGEST_DATE, DateOrder, parse_date
from appliance.domain.errors import ApplianceError

# A moment keeps its offset from UTC, so that the hour which repeats in autumn cannot reopen an ended access.
When: TypeAlias = date | AwareDatetime

UNITS = {"minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": 86400, "weeks": 7 * 86400}
_FROM_NOW = re.compile(r"\+ ?([0-9]{1,5}) ?([a-z]+)")
_WITH_TIME = re.compile(
    r"(?:(?P<day>.*?)(?:(?<=[0-9])t|,? at |,? ))?"
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2})(?::[0-9]{2}(?:\.[0-9]+)?)?|(?= ?[ap]m))"
    r" ?(?P<half>[ap]m)? ?(?P<offset>z|[-+][0-9]{2}:?[0-9]{2})?"
)


def parse_when(typed: str, zone: tzinfo | None, now: float) -> When:
    """A day, a day and a time, a time today, `now`, or a span from now such as `+2h`. No zone means the system's."""
    text = " ".join(typed.lower().split())
    if text == "now":
        return _moment(now // 60 * 60, zone)
    if span := _FROM_NOW.fullmatch(text):
        for unit, seconds in UNITS.items():
            if unit.startswith(span[2]):
                return _moment(math.ceil((now + int(span[1]) * seconds) / 60) * 60, zone)
    if text.startswith("+"):
        raise ApplianceError(f"{typed[:LONGEST_DATE]!r} is not a span such as +45m, +2h, +3d or +1w")
    day, clock = split_time(text)
    today = _moment(now, zone).date()
    found = {"": today, "today": today, "tomorrow": today + timedelta(1)}.get(day) if text else None
    found = found or parse_date(day if clock else typed)
    if clock is None:
        return found
    return _moment(datetime.combine(found, clock, clock.tzinfo or zone).timestamp(), zone)


def split_time(typed: str) -> tuple[str, time | None]:
    """The part that names the day, and the time of day if one follows it."""
    parts = _WITH_TIME.fullmatch(" ".join(typed.lower().split())) if len(typed) <= LONGEST_DATE else None
    if parts is None:
        return typed, None
    hour, half = int(parts["hour"]), parts["half"]
    if half and 1 <= hour <= 12:
        hour = hour % 12 + (12 if half == "pm" else 0)
    elif half:
        hour = -1
    try:
        offset = parts["offset"] and datetime.strptime(parts["offset"].upper(), "%z").tzinfo
        return parts["day"] or "", time(hour, int(parts["minute"] or 0), tzinfo=offset or None)
    except ValueError:
        raise ApplianceError(f"{typed!r} does not end in a time from 00:00 to 23:59, or one such as 5pm") from None


def standard_form(cell: str, order: DateOrder | None) -> str:
    """A spreadsheet's date, with any time, in a form that has one reading. There, a time of 0:00 means the day."""
    day, clock = split_time(cell)
    if clock is None or (clock.tzinfo is None and clock == time()):
        return str(parse_date(day, order))
    return datetime.combine(parse_date(day, order), clock).isoformat(timespec="minutes")


def has_begun(start: When, local: datetime) -> bool:
    return local.timestamp() >= start.timestamp() if isinstance(start, datetime) else local.date() >= start


def has_ended(end: When, local: datetime) -> bool:
    """A last day counts to its end. At a moment, access has ended."""
    return local.timestamp() >= end.timestamp() if isinstance(end, datetime) else local.date() > end


def ends_before_it_begins(start: When, end: When) -> bool:
    if isinstance(start, datetime):
        return has_ended(end, start)
    if isinstance(end, datetime):
        return end <= datetime.combine(start, time(), end.tzinfo)
    return end < start


def in_words(when: When) -> str:
    return f"{when:%Y-%m-%d %H:%M}" if isinstance(when, datetime) else str(when)


def age_in_words(seconds: float) -> str:
    unit = "days" if seconds >= 2 * UNITS["days"] else "hours" if seconds >= 2 * UNITS["hours"] else "minutes"
    count = int(seconds // UNITS[unit])
    return f"{count} {unit[:-1] if count == 1 else unit}"


def exact(when: When) -> str:
    """With a moment's offset, so that it reads back the same in any zone."""
    return when.isoformat(timespec="minutes") if isinstance(when, datetime) else str(when)


def _moment(seconds: float, zone: tzinfo | None) -> datetime:
    local = datetime.fromtimestamp(seconds, zone).astimezone(zone)
    # Before time zones there were offsets with seconds, which the stored form cannot hold.
    return local.astimezone(timezone(timedelta(minutes=(local.utcoffset() or timedelta()) // timedelta(minutes=1))))
