"""Dates as people type them."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from enum import StrEnum

from appliance.domain.errors import ApplianceError

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
LONGEST_DATE = 60
FIRST_PAST_YEAR = 69  # Of those with two digits, as in POSIX.
ENOUGH_PROOFS = 3  # So many different dates in one order are no slip of one typist.


class DateOrder(StrEnum):
    """How to read a date such as 01/02/2030."""

    day_first = "day-first"
    month_first = "month-first"


class AmbiguousDate(ApplianceError):
    """A date has several readings, and a `DateOrder` would choose among them."""


def parse_date(typed: str, order: DateOrder | None = None) -> date:
    """Any order of day, month and four-digit year, provided that only one reading is a date or `order` chooses."""
    readings = _readings(typed)
    if order and _depends_on_order(typed) and readings and order not in readings and None not in readings:
        raise ApplianceError(f"{typed[:LONGEST_DATE]!r} is not a {order} date")
    if len(dates := set(readings.values())) > 1:
        if order is None:
            raise AmbiguousDate(f"{typed!r} is ambiguous: write {' or '.join(map(str, sorted(dates)))}")
        return readings[order]
    if not dates or len(typed.strip()) > LONGEST_DATE:
        raise ApplianceError(f"{typed[:LONGEST_DATE]!r} is not a date such as 2030-03-01 or 1 March 2030")
    return dates.pop()


def with_century(typed: str, order: DateOrder | None, may_be_past: bool) -> str:
    """Spreadsheets show 2030 as 30. Only a stated order tells that from a day.

    As a start, 98 is 1998. As an end, 99 may as well stand for never.
    """
    short = re.fullmatch(r"(\w{1,9}[-/. ]\w{1,9}[-/. ])([0-9]{2})((?: .*)?)", typed)
    if short is None or re.match("[0-9]{3}", typed):
        return typed
    past = int(short[2]) >= FIRST_PAST_YEAR
    if past and not may_be_past:
        raise ApplianceError(f"{typed[:LONGEST_DATE]!r} may be in 19{short[2]} or 20{short[2]}; write the whole year")
    if order is None:
        raise AmbiguousDate(f"{typed[:LONGEST_DATE]!r} is ambiguous, since its year has two digits")
    return f"{short[1]}{19 if past else 20}{short[2]}{short[3]}"


def order_shown(column: Iterable[str]) -> DateOrder | None:
    """The order that dates such as 25/12/2030 prove for those such as 01/02/2030, if there are any of these.

    One or two may be slips, so they speak for no more dates than themselves, and only for those written as they are.
    """
    proofs: Counter[tuple[DateOrder, str]] = Counter()
    unclear: Counter[str] = Counter()
    for typed in filter(_depends_on_order, set(column)):
        readings, style = _readings(typed), re.sub("[0-9 ]", "", typed)[:1]
        if len(set(readings.values())) > 1:
            unclear[style] += 1
        elif len(readings) == 1:
            proofs.update((order, style) for order in readings if order)
    orders = {order for order, _ in proofs}
    if len(orders) != 1 or not unclear:
        return None
    (order,) = orders
    return order if all(proofs[order, style] >= min(count, ENOUGH_PROOFS) for style, count in unclear.items()) else None


def _depends_on_order(typed: str) -> bool:
    return not re.search("[A-Za-z]{3}", typed)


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
