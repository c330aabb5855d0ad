"""Cards as they are printed, and as readers send them."""

from contextlib import closing

import pytest
import typer
from osdp import events

from appliance.app.door_orders import Swipe
from appliance.cli import options
from appliance.cli.enroll import enroll
from appliance.domain.credential import Card, clean_card
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventReason
from appliance.hardware.osdp_links import _reads
from appliance.hardware.wiegand import Keypad, card_bits, read_card
from support.doorstep import Doorstep
from support.importing import sheet_of
from support.rig import D0, D1, WIRING


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        ("077,30211", "5076483"),
        ("0005076483 077,30211", "0005076483"),
        ("21:15890", "1392146"),
        ("0x1EA68671", "514229873"),
        *((uid, "77771716") for uid in ("04:A2:B3:C4", "04-a2-b3-c4", "04 A2 B3 C4", "04A2B3C4")),
        ("00:00:01:00", "256"),
        ("0047 11", "004711"),
    ],
)
def test_each_notation_gives_the_readers_number(typed, number):
    assert clean_card(typed) == number


@pytest.mark.parametrize(
    "typed",
    ["4,711", "077,70000", "300:70000", "300:1/26", "1:1/36", "0x", "12-34-56-78", "47a1", "0000000001 077,30211"],
)
def test_an_unclear_card_is_refused(typed):
    with pytest.raises(ApplianceError, match="card"):
        clean_card(typed)


def test_frames_of_35_and_37_bits_follow_their_layouts():
    bits = f"{300:016b}{70000:019b}"
    frame = f"{bits[:18].count('1') % 2}{bits}{1 - bits[17:].count('1') % 2}"
    assert read_card(frame) == Card(clean_card("300:70000/37"))
    for company, number in ((1, 1), (300, 70000), (4095, 2**20 - 1), (1234, 567890)):
        frame = card_bits(int(clean_card(f"{company}:{number}/35")), 35)
        assert frame[2:34] == f"{company:012b}{number:020b}"
        ones = {place for place, bit in enumerate(frame, 1) if bit == "1"}
        even, odd = {2, *range(3, 34, 3), *range(4, 35, 3)}, {*range(2, 33, 3), *range(3, 34, 3), 35}
        assert (len(ones & even) % 2, len(ones & odd) % 2, len(ones) % 2) == (0, 1, 1)


def test_a_reader_that_reverses_bytes_can_be_put_right():
    assert read_card(card_bits(0x7186A61E, 34), reverse_bytes=True) == Card(str(0x1EA68671))
    read = events.CardRead(data=bytes.fromhex("00060504030201"), bits=56)
    assert _reads(read, Keypad(), 0, reverse_bytes=True) == [Card(str(0x01020304050600))]


def test_a_sheets_facility_code_is_part_of_the_card():
    rows = "Gus,21,15890\nGus,,15890\nGus,21,\nGus,north,15890\nGus,21,22:15890\nGus,21,1392146"
    sheet = sheet_of(f"Name,Facility code,Card number\n{rows}")
    assert [line.credentials.cards for line in sheet.lines[:3]] == [("1392146",), ("15890",), None]
    assert [row.line for row in sheet.bad_rows] == [5, 6, 7]


@pytest.mark.parametrize(
    ("enrolled", "tried", "cause"),
    [("514229873", "1904649758", "reverse_bytes"), ("15890", "21:15890", "facility"), ("300:777", "300:777/37", "/37")],
)
def test_an_unknown_card_is_identified_but_never_logged(enrolled, tried, cause, office):
    user, number = office.add("Uid", enrolled).number, clean_card(tried)
    with closing(Doorstep(office)) as door:
        assert not any(door.card(each).granted for each in ("99", number, number))
        stranger, misread = door.controller.unknown_cards.recent()
    assert (stranger.number, stranger.user, misread.number, misread.user, misread.tries) == (
        "99",
        None,
        number,
        user,
        2,
    )
    (hint,) = (event.message for event in door.events if event.reason == EventReason.MISREAD_CARD)
    assert cause in hint
    assert number not in str([(event.message, event.facts) for event in door.events])
    assert not any(number.encode() in content for content in office.files().values())


def test_frames_of_35_and_37_bits_on_the_wires_are_cards(rig):
    rig.configure(WIRING)
    frames = {"300:70000/37": "0000000010010110000100010001011100001", "7:9/35": card_bits(7 << 20 | 9, 35)}
    rig.site.enroll("Di", "--factors", "credential", *(word for card in frames for word in ("--card", card)))
    with rig.running() as daemon:
        for frame in frames.values():
            rig.board.wiegand(D0, D1, frame)
            assert daemon.wait_for("decision")["granted"]


def test_a_card_is_enrolled_by_presenting_it(rig, monkeypatch):
    rig.configure(WIRING + "reverse_bytes = true")
    frame = card_bits(0x7186A61E, 34)
    monkeypatch.setenv("APPLIANCE_HOME", str(rig.site.home))
    monkeypatch.setattr(options, "warn", lambda text: text.startswith("Present") and rig.board.wiegand(D0, D1, frame))
    with rig.running() as daemon:
        rig.order(Swipe(card="5"))
        with pytest.raises(typer.Exit):
            enroll("Di", consent="for a test", card=["reader"], factors=options.FactorsName.credential)
        assert rig.site.person("Di").valid_cards == ("514229873",)
        assert [line["number"] for line in rig.site.json("cards")] == ["5"]
        rig.board.wiegand(D0, D1, frame)
        daemon.wait_for("decision", granted=True, person="Di")
