"""Dates as people type them."""

import re
from contextlib import suppress
from datetime import date

from appliance.errors import ApplianceError

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
LONGEST_DATE = 60


def parse_date(typed: str) -> date:
    """Any order of day, month and four-digit year, provided that only one reading is a date."""
    text = typed.strip().lower()[: LONGEST_DATE + 1]
    text = re.sub(r"[t ]00:00(:00)?$", "", text)  # As spreadsheets write a date.
    text = re.sub(r"(?<=[0-9])(st|nd|rd|th)\b( of\b)?", "", text)
    text = re.sub(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1-\2-\3", text)
    readings = set()
    for year, month, day in _orders(re.split(r"[-/.,\s]+", text)):
        if re.fullmatch("[12][0-9]{3}", year) and re.fullmatch("[0-9]{1,2}", day):
            with suppress(ValueError):
                readings.add(date(int(year), _month(month), int(day)))
    if len(readings) > 1:
        raise ApplianceError(f"{typed!r} is ambiguous: write {' or '.join(map(str, sorted(readings)))}")
    if not readings or len(typed.strip()) > LONGEST_DATE:
        raise ApplianceError(f"{typed[:LONGEST_DATE]!r} is not a date such as 2030-03-01 or 1 March 2030")
    return readings.pop()


def _orders(parts: list[str]) -> list[tuple[str, str, str]]:
    if len(parts) != 3:
        return []
    first, second, third = parts
    return [(first, second, third), (third, second, first), (third, first, second)]


def _month(word: str) -> int:
    named = [number for number, name in enumerate(MONTHS, 1) if len(word) >= 3 and name.startswith(word)]
    return named[0] if named else int(word)
