"""The start and the end of access, as people type them and as the door reads them."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person
from appliance.domain.when import exact, has_begun, has_ended, parse_when, standard_form

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2030, 3, 1, 9, 15, 20, tzinfo=BERLIN).timestamp()
ZONES = st.sampled_from([BERLIN, ZoneInfo("America/St_Johns"), ZoneInfo("Asia/Kathmandu"), UTC])
INSTANTS = st.integers(1_800_000_000, 2_000_000_000)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2030-03-05", "2030-03-05"),
        ("5 March 2030", "2030-03-05"),
        ("Tomorrow", "2030-03-02"),
        ("2030-03-05 17:30", "2030-03-05T17:30+01:00"),
        ("2030-07-05T17:30:59", "2030-07-05T17:30+02:00"),
        ("2030-03-05T17:30Z", "2030-03-05T18:30+01:00"),
        ("2030-03-05 17:30:00.5-05:00", "2030-03-05T23:30+01:00"),
        ("2030-03-05 00:00", "2030-03-05T00:00+01:00"),
        ("1st August 2030 at 5pm", "2030-08-01T17:00+02:00"),
        ("March 5, 2030, 12:05 AM", "2030-03-05T00:05+01:00"),
        ("tomorrow 8:00", "2030-03-02T08:00+01:00"),
        ("17:00", "2030-03-01T17:00+01:00"),
        ("now", "2030-03-01T09:15+01:00"),
        ("+2h", "2030-03-01T11:16+01:00"),
        ("+ 45 min", "2030-03-01T10:01+01:00"),
        ("+1w", "2030-03-08T09:16+01:00"),
        ("2030-03-31 02:30", "2030-03-31T03:30+02:00"),
    ],
)
def test_what_is_typed(typed, meant):
    assert exact(parse_when(typed, BERLIN, NOW)) == meant


@pytest.mark.parametrize(
    "typed",
    ["", "soon", "+2", "+2 months", "-2h", "2030-03-05 25:00", "2030-03-05 13pm", "1/2/2030 10:00", "2030-03-05 17"],
)
def test_what_is_unclear_is_refused(typed):
    with pytest.raises(ApplianceError):
        parse_when(typed, BERLIN, NOW)


@given(st.text("0123456789:+-/ tzapmhw.", max_size=24) | st.text(max_size=9), ZONES)
def test_any_text_is_a_time_or_a_clear_error(typed, zone):
    with suppress(ApplianceError):
        assert isinstance(parse_when(typed, zone, NOW), date)


@given(INSTANTS, st.integers(0, 5000), ZONES, ZONES)
def test_a_span_ends_within_a_minute_of_its_time_however_it_is_stored_or_exported(now, minutes, zone, elsewhere):
    person = Person(
        id="", number=1, name="A", factors="face", consents=(), valid_until=parse_when(f"+{minutes}m", zone, now)
    )
    stored = Person.model_validate_json(person.model_dump_json()).valid_until
    for end in (stored, parse_when(standard_form(exact(stored), None), elsewhere, now)):
        before, after = (datetime.fromtimestamp(now + 60 * minutes + seconds, zone) for seconds in (-1, 60))
        assert (has_ended(end, before), has_ended(end, after)) == (False, True)
        assert (has_begun(end, before), has_begun(end, after)) == (False, True)


def test_the_hour_that_repeats_does_not_reopen_access():
    end = parse_when("2030-10-27 02:30", BERLIN, NOW)
    assert has_ended(end, datetime(2030, 10, 27, 2, 10, fold=1, tzinfo=BERLIN))


def test_midnight_stays_a_moment_and_a_day_counts_to_its_end():
    midnight = datetime(2030, 3, 5, tzinfo=BERLIN)
    for end, ended in ((parse_when("2030-03-05 00:00", BERLIN, NOW), True), (midnight.date(), False)):
        person = Person(id="", number=1, name="A", factors="face", consents=(), valid_until=end)
        stored = Person.model_validate_json(person.model_dump_json()).valid_until
        assert has_ended(stored, midnight + timedelta(hours=23)) == ended
