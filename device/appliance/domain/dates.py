"""Dates as people type them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import StrEnum

from appliance.domain.errors import ApplianceError

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
LONGEST_DATE = 60


class DateOrder(StrEnum):
    """How to read a date such as 01/02/2030."""

    day_first = "day-first"
    month_first = "month-first"


def day_start(typed: str | None, days_later: int = 0) -> datetime | None:
    """Local midnight, on or after a typed day."""
    return datetime.combine(parse_date(typed) + timedelta(days_later), time()) if typed else None


def parse_date(typed: str, order: DateOrder | None = None) -> date:
    """Any order of day, month and four-digit year, provided that only one reading is a date or `order` chooses."""
    readings = _readings(typed)
    if len(dates := set(readings.values())) > 1:
        if order is None:
            raise ApplianceError(f"{typed!r} is ambiguous: write {' or '.join(map(str, sorted(dates)))}")
        return readings[order]
    if not dates or len(typed.strip()) > LONGEST_DATE:
        raise ApplianceError(f"{typed[:LONGEST_DATE]!r} is not a date such as 2030-03-01 or 1 March 2030")
    return dates.pop()


def order_shown(column: Iterable[str]) -> DateOrder | None:
    """The order in which all these are written, if those such as 25/12/2030 prove one."""
    readings = [_readings(typed) for typed in column if not re.search("[A-Za-z]{3}", typed)]
    orders = {order for each in readings if len(each) == 1 for order in each if order}
    return orders.pop() if len(orders) == 1 else None


def _readings(typed: str) -> dict[DateOrder | None, date]:
    text = typed.strip().lower()[: LONGEST_DATE + 1]
    text = re.sub(r"([t ]0?0:00(:00)?| 12:00(:00)? am)$", "", text)  # As spreadsheets write a date.
    text = re.sub(r"(?<=[0-9])(st|nd|rd|th)\b( of\b)?", "", text)
    text = re.sub(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1-\2-\3", text)
    readings = {}
    for order, (year, month, day) in _orders(re.split(r"[-/.,\s]+", text)).items():
        if re.fullmatch("[12][0-9]{3}", year) and re.fullmatch("[0-9]{1,2}", day):
            with suppress(ValueError, OverflowError):
                readings[order] = date(int(year), _month(month), int(day))
    return readings


def _orders(parts: list[str]) -> dict[DateOrder | None, tuple[str, str, str]]:
    if len(parts) != 3:
        return {}
    first, second, third = parts
    return {
        None: (first, second, third),
        DateOrder.day_first: (third, second, first),
        DateOrder.month_first: (third, first, second),
    }


def _month(word: str) -> int:
    named = [number for number, name in enumerate(MONTHS, 1) if len(word) >= 3 and name.startswith(word)]
    return named[0] if named else int(word)
