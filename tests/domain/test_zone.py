"""Periods as people type them, in the site's zone."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from appliance.domain.errors import ApplianceError
from appliance.domain.zone import Zone

BERLIN = Zone("Europe/Berlin", ZoneInfo("Europe/Berlin"))
NOW = datetime.fromisoformat("2025-10-27T00:30+01:00").timestamp()


@pytest.mark.parametrize(
    ("since", "until", "start", "end"),
    [
        ("2025-10-26", "26 Oct 2025", "10-26T00:00:00+02", "10-27T00:00:00+01"),
        ("yesterday", "Today", "10-26T00:00:00+02", "10-28T00:00:00+01"),
        ("2025-10-26 02:15", "2025-10-26T02:45", "10-26T02:15:00+02", "10-26T02:45:00+01"),
        ("2025-10-26 02:45 CEST", "2025-10-26 02:15+01:00", "10-26T02:45:00+02", "10-26T02:15:00+01"),
        ("2025-10-26 02:15:07 cet", "2025-10-26 1:30 UTC", "10-26T02:15:07+01", "10-26T02:30:00+01"),
        ("2025-10-25 10 pm", "6am", "10-25T22:00:00+02", "10-26T06:00:00+01"),
        ("2025-10-25 08:00", "09:00", "10-25T08:00:00+02", "10-25T09:00:00+02"),
        ("0:10", "now", "10-27T00:10:00+01", "10-27T00:30:00+01"),
        ("-1d", "2 hours ago", "10-26T01:30:00+02", "10-26T22:30:00+01"),
    ],
)
def test_a_period(since, until, start, end):
    expected = tuple(datetime.fromisoformat(f"2025-{each}").timestamp() for each in (start, end))
    assert BERLIN.period(since, until, NOW) == expected


@pytest.mark.parametrize("typed", ["soon", "25:00", "2025-07-01 12:00 CET", "2025-10-26T00:00:00 01:00", "-2 moons"])
def test_what_has_no_one_meaning_is_refused(typed):
    with pytest.raises(ApplianceError):
        BERLIN.period(typed, None, NOW)


@pytest.mark.parametrize("name", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "UTC"])
def test_a_time_that_is_shown_can_be_typed_back(name):
    zone, chance = Zone(name, ZoneInfo(name)), random.Random(0)
    near_changes = [datetime.fromisoformat(day).timestamp() for day in ("2025-10-25T22:00Z", "2025-04-05T12:00Z")]
    for moment in (start + chance.randrange(86400) for start in near_changes for _ in range(300)):
        for shown in (zone.stamp(moment), zone.iso(moment)):
            assert zone.period(shown, None, NOW)[0] == zone.period(None, shown, NOW)[1] == moment, shown
