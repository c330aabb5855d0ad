"""Wiegand frames, schedules, dates and the config, as tables and under fuzzing."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.config.file import STARTER, Config, load_config
from appliance.daemon.reload import changed_keys
from appliance.domain.credential import PAYLOAD_BITS, Card, Pin
from appliance.domain.dates import parse_date
from appliance.domain.errors import ApplianceError
from appliance.domain.schedule import MIDNIGHT, parse_span
from appliance.hardware.wiegand import KEYS, Decoder, Garbled, card_bits, read_card, read_key

CARDS = st.sampled_from([26, 34, 35, 37]).flatmap(
    lambda size: st.tuples(st.integers(0, 2 ** PAYLOAD_BITS[size] - 1), st.just(size))
)


def decoded(frames, lost=None, pause=0.1):
    decoder, reads, time, sequence = Decoder(), [], 0.0, 0
    for bits in frames:
        time += pause
        for bit in bits:
            time, sequence = time + 0.02, sequence + 1
            if sequence != lost:
                reads.append(decoder.pulse(bit, time, sequence))
    return list(filter(None, [*reads, decoder.end()]))


def test_the_published_layout():
    assert card_bits(1 << 16 | 1, 26) == "1" + "00000001" + "0000000000000001" + "0"
    assert card_bits(2**24, 26) is None


@given(st.lists(CARDS, max_size=4))
def test_cards_come_back_as_they_were_sent(cards):
    assert decoded([card_bits(*card) for card in cards]) == [Card(str(number)) for number, _ in cards]


@given(CARDS, st.integers(0, 25))
def test_a_flipped_or_lost_bit_gives_no_card(card, index):
    bits = card_bits(*card)
    assert read_card(bits[:index] + str(1 - int(bits[index])) + bits[index + 1 :]) is None
    assert all(isinstance(read, Garbled) for read in decoded([bits], lost=index + 1))


def test_a_frame_that_lost_a_pulse_is_dropped_even_if_the_rest_is_a_card():
    assert decoded(["1" + card_bits(7, 26)], lost=1) == [Garbled(26)]


@given(st.lists(st.text("01", max_size=40) | st.sampled_from([f"{code:04b}" for code in range(16)]), max_size=60))
def test_noise_gives_only_cards_that_were_in_it(frames):
    for read in decoded(frames):
        assert not isinstance(read, Card) or {card_bits(int(read.number), size) for size in PAYLOAD_BITS} & set(frames)


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize(
    ("keys", "pause", "pins"),
    [
        ("12#046810#", 1, [Pin(12, "046810")]),
        ("9#99*#12#046810#", 1, [Pin(12, "046810")]),
        ("12#046810#", 11, []),
        ("12##", 1, []),
        ("9" * 99 + "#1#", 1, []),
    ],
)
def test_a_keypad(keys, pause, pins, size):
    codes = [KEYS.index(key) for key in keys]
    assert decoded([f"{15 - code:04b}{code:04b}"[-size:] for code in codes], pause=pause) == pins
    assert read_key("00000001") is None


@pytest.mark.parametrize(
    "typed",
    [
        "Monday to Friday 8am to 6pm",
        " MON - FRI  8:00 \N{EN DASH} 18:00 ",
        "weekdays: 08.00-18.00",
        "Mo,Tu, Wed, Thurs. and Fridays 8:00 AM - 6:00 PM",
    ],
)
def test_spellings_of_a_span(typed):
    assert parse_span(typed) == parse_span("Mon-Fri 08:00-18:00")


@pytest.mark.parametrize(
    "typed",
    ["", "9-5", "9:00-5:00", "1:00-5pm", "08:00-08:00", "08:00-24:30", "Mon-", "M 08:00-09:00", "8am", "13pm-2pm", ","],
)
def test_spans_that_are_refused(typed):
    with pytest.raises(ApplianceError):
        parse_span(typed)


@given(st.text() | st.from_regex(r"(mon|sun|daily|[-, ]){0,4}([0-9]{1,2}(:[0-9]{2})?(am|pm)?-?){0,3}", fullmatch=True))
def test_any_text_is_a_span_of_at_most_a_day_or_is_refused(typed):
    with suppress(ApplianceError):
        span = parse_span(typed)
        assert span.days
        assert 0 <= span.start < span.end <= span.start + MIDNIGHT


@given(st.integers(0, 6), st.integers(0, 47), st.integers(1, 47))
def test_a_span_covers_just_its_length_of_the_week(day, start, length):
    monday = datetime(2030, 1, 7)
    opens = monday + timedelta(day, minutes=30 * start)
    span = parse_span(f"{opens:%a %H:%M}-{opens + timedelta(minutes=30 * length):%H:%M}")
    covered = [step for step in range(336) if span.covers(monday + timedelta(minutes=30 * step), [])]
    assert covered == sorted((48 * day + start + step) % 336 for step in range(length))


@pytest.mark.parametrize(
    ("span", "utc", "covered"),
    [
        ("Fri-Mon 08:00-09:00", "2030-03-30 07:30", True),  # The clocks go forward on the 31st.
        ("Fri-Mon 08:00-09:00", "2030-03-31 07:30", False),
        ("Fri-Mon 08:00-09:00", "2030-03-31 06:30", True),
        ("Sat 22:00-06:00", "2030-10-27 04:59", True),  # A night of nine hours.
        ("Sat 22:00-06:00", "2030-10-27 05:00", False),
        ("Mon-Sun", "2030-12-25 12:00", False),
        ("daily", "2030-12-25 12:00", True),
        ("holidays 10:00-14:00", "2030-12-25 12:00", True),
        ("Tue 22:00-06:00", "2030-12-25 03:00", True),
        ("Wed 22:00-06:00", "2030-12-26 03:00", False),
    ],
)
def test_daylight_saving_nights_and_holidays(span, utc, covered):
    local = datetime.fromisoformat(utc).replace(tzinfo=UTC).astimezone(ZoneInfo("Europe/Berlin"))
    assert parse_span(span).covers(local, [date(2030, 12, 25)]) == covered


@given(
    st.dates(date(1990, 1, 1), date(2200, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%Y-%m-%d 00:00:00"]),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]),
)
def test_a_date_is_read_rightly_or_called_ambiguous(day, clear, numeric):
    assert parse_date(day.strftime(clear).upper()) == day
    if day.day > 12 or day.day == day.month:
        assert parse_date(day.strftime(numeric)) == day
    else:
        with pytest.raises(ApplianceError, match=f"ambiguous.*{day}"):
            parse_date(day.strftime(numeric))


@pytest.mark.parametrize("typed", ["", "1/2/30", "2030-02-30", "2030-13-01", "March 2030", "2030-03-01 17:00", "soon"])
def test_what_is_no_date(typed):
    with pytest.raises(ApplianceError, match="not a date"):
        parse_date(typed)


def test_the_starter_config_holds_the_defaults(tmp_path):
    (tmp_path / "config.toml").write_text(STARTER)
    assert not list(changed_keys(load_config(tmp_path / "config.toml"), Config()))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('lock = { kind = "relay" }', ["lock.kind", "'simulated' or 'gpio'"]),
        ('lock = { kind = "gpio", pin = 17 }', ["lock.active", "'high' or 'low'"]),
        ('lock = { pin = 17, active = "low" }', ["lock.kind", "'gpio'"]),
        ("inputs.exit.pin = 27", ["inputs.exit.active", "'high' or 'low'"]),
        ('inputs.bell = { pin = 1, active = "low" }', ["inputs.bell", "exit, contact, tamper, fire"]),
        ("wiegand = { d0 = 4, d1 = 4 }", ["wiegand.d1", "wiegand.d0"]),
        ('osdp.reader = { port = "p", key = "303132333435363738393A3B3C3D3E3F" }', ["osdp.reader.key", "install key"]),
        ('time.zone = "Mars/Olympus"', ["time.zone", "Europe/Lisbon"]),
        ('time.holidays = ["01/02/2030"]', ["time.holidays", "ambiguous"]),
        ('schedules.office = "Mon-Fri 9:00-5:00"', ["schedules.office", "ambiguous"]),
        ('schedules.always = "Mon"', ["schedules.always", "built in"]),
        ('schedules.office = "Mon"\ngroups.staff = "ofice"', ["groups.staff", "always, never, office"]),
        ('door.free_access = "lunch"', ["door.free_access", "always, never"]),
    ],
)
def test_a_config_error_names_the_key_and_what_is_allowed(text, words, tmp_path):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(ApplianceError) as refusal:
        load_config(tmp_path / "config.toml")
    assert all(word in str(refusal.value) for word in words), refusal.value
