"""Names, staff IDs, cards and shots, and that enrolment never changes somebody else."""

import threading
from contextlib import closing, suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.app.door_orders import Lockdown
from appliance.app.enrolment.command import Enrol
from appliance.app.people.changes import CredentialChange
from appliance.app.people.commands import ChangePerson, RemovePerson
from appliance.capture.photos import read_photo
from appliance.capture.registration import FILE_NAME
from appliance.daemon import controller
from appliance.domain.credential import Card, Pin, hash_secret
from appliance.domain.errors import ApplianceError, Conflict, NotFound
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.store.database import Database
from support.doorstep import Doorstep
from support.rig import until
from support.sites import one_error, staged

CONSENT = ("--consent", "for a test")
CARD_ONLY = ("--factors", "credential")


def test_a_person_is_found_by_name_id_or_number_and_several_are_listed(office):
    office.add("Ann Lee", "1")
    office.add("ann lee", "2", staff_id="E-7")
    office.add("Bo", "3", staff_id="1")
    assert [office.person(each).number for each in ("e-7", "2", "user:1", "BO", office.person("Bo").id)] == [
        2,
        2,
        1,
        3,
        3,
    ]
    before = office.json("people", "list")
    for reference, listed in (("Ann Lee", "(user 2, ID E-7)"), ("1", "'Bo' (user 3, ID 1)")):
        line = one_error(office("people", "remove", reference, "--yes"))
        assert "(user 1)" in line and listed in line
    for words in (["E-7", "--id", "none"], ["user:1", "--id", "e-7"], ["Bo", "--name", "Ann Lee", "--id", "none"]):
        assert "already belongs to" in one_error(office("people", "set", *words))
    assert office.json("people", "list") == before


def test_bytes_that_are_no_text_get_one_clear_line(builtin_site):
    builtin_site.enroll("Ann", *CARD_ONLY, "--card", "1")
    for words in (
        ["people", "set", "Ann", "--until"],
        ["enroll", "Bo", *CARD_ONLY, "--card", "2", "--consent"],
        ["visitors", "add", "Cy", "--until"],
    ):
        assert "not text" in one_error(builtin_site(*words, "\udcff"))


def test_a_stale_command_neither_changes_nor_brings_back_anyone(office):
    first = office.add("Ada", "1")
    office.change("Ada", suspended=True)
    with pytest.raises(Conflict, match="changed meanwhile"):
        office.change("Ada", suspended=False, revision=first.revision)
    office.remove("Ada")
    second = office.add("Ada", "1")
    for stale in (
        ChangePerson(person=first.id, name="Eve"),
        RemovePerson(person=first.id),
        Enrol(name="Ada", person=first.id, consent="again", face=office.shots(1)),
    ):
        with pytest.raises(NotFound):
            office.send(stale)
    assert office.people() == {"Ada": second}


def test_enrolment_never_changes_a_namesake(site, orl):
    site.configure('groups.staff = "always"')
    site.enroll("Bob", *orl["s5"][:2], "--card", "1")
    site.enroll("Cy", *CARD_ONLY, "--pin", "--group", "staff", stdin="246810\n")
    before = site.json("people", "list")
    for words in (
        ["bob", *CARD_ONLY, "--card", "9"],
        ["user:1", *CARD_ONLY, "--card", "9"],
        ["bob", orl["s6"][0]],
        ["user:1", orl["s6"][0]],
        ["bob", orl["s6"][0], "--spectrum", "nir"],
        ["cy", orl["s6"][0]],
        ["cy", *CARD_ONLY, "--card", "9"],
    ):
        assert "--replace" in one_error(site("enroll", *words, *CONSENT)), words
    site.enroll("Cy", orl["s6"][0], "--id", "2nd")
    assert "belongs to 'Cy'" in one_error(site("enroll", "Di", orl["s10"][0], "--id", "2ND", *CONSENT))
    *same, other = site.json("people", "list")
    assert same == before and (other["number"], other["pin"], other["groups"]) == (3, False, [])
    site.enroll("cy", orl["s6"][1])
    site.enroll("bob", *orl["s5"][3:5], "--spectrum", "nir")
    assert site.person("Bob").spectra == ("visible", "nir")
    assert [len(site.json("people", "show", each)[0]["shots"]) for each in ("user:2", "2nd")] == [0, 2]


def test_on_a_weak_bundle_no_stranger_passes_for_a_namesake_unless_the_door_would_take_them(office):
    office.send(Enrol(name="Bob", consent="yes", face=office.shots(0, slice(4))))
    for stranger in range(1, len(office.faces)):
        with pytest.raises(Conflict):
            office.send(Enrol(name="Bob", consent="yes", face=office.shots(stranger, slice(2))))
    assert office.send(Enrol(name="Bob", consent="yes", face=office.shots(0, slice(4, 7)))).person.number == 1


@pytest.mark.parametrize("who", [["Cy", "--replace"], ["Cy", "--id", "E-1"], ["user:1"]])
def test_adding_a_face_leaves_how_they_enter_and_says_so(who, site, orl):
    site.enroll("Cy", *CARD_ONLY, "--card", "1", "--id", "E-1")
    assert "still enters by card or PIN alone" in site.enroll(who[0], orl["s6"][0], *who[1:]).stderr
    site("people", "set", "Cy", "--extended", status=0)
    cy = site.person("Cy")
    assert (cy.number, cy.factors, cy.spectra, cy.valid_cards) == (1, "credential", ("visible",), ("1",))


def test_terms_and_cards_are_given_at_enrolment(builtin_site, orl, tmp_path):
    site, terms = builtin_site, ("--group", "staff", "--from", "2030-03-01 08:30", "--until", "2030-03-02")
    site.configure('groups.staff = "always"\ntime.zone = "Asia/Tokyo"')
    site.enroll("Ann", *CARD_ONLY, "--card", "1", "--card", "2", *terms)
    staged(orl["s6"][:2], tmp_path / "all/Bo")
    site.enroll("--import", tmp_path / "all", *terms)
    assert [(each["groups"], each["valid_from"], each["valid_until"]) for each in site.json("people", "list")] == [
        (["staff"], "2030-03-01T08:30:00+09:00", "2030-03-02")
    ] * 2
    assert site.person("Ann").valid_cards == ("1", "2")
    assert "Card 1 is withdrawn" in site("people", "set", "Ann", "--card", "2", "--card", "3", status=0).stderr
    assert site.person("Ann").valid_cards == ("2", "3")
    # A slip is found before the camera is opened.
    assert "no group" in one_error(site("enroll", "Cy", "--camera", tmp_path / "absent", "--group", "x", *CONSENT))


def test_every_way_to_enrol_reads_the_calibration(builtin_site, orl, tmp_path):
    folder = staged(orl["s6"][:2], tmp_path / "all/Bo")
    (tmp_path / "people.csv").write_text("name,photo\nBo,all/Bo")
    (builtin_site.home / FILE_NAME).write_text("damaged")
    for words in (
        ["enroll", "Bo", folder],
        ["enroll", "--import", folder.parent],
        ["people", "import", tmp_path / "people.csv"],
    ):
        assert FILE_NAME in builtin_site(*words, *CONSENT).stderr
    assert builtin_site.names() == []


def test_colour_is_not_infrared_and_a_tint_is(site, data, tmp_path):
    colour = next((data / "lfw").glob("*/*.jpg"))
    assert "in colour" in one_error(site("enroll", "A", colour, "--spectrum", "nir", *CONSENT))
    infrared = read_photo(sorted((data / "nir/p01").rglob("*.*g"))[0])
    cv2.imwrite(str(tmp_path / "tinted.jpg"), (infrared * [0.95, 0.6, 1.0]).astype(np.uint8))
    site.enroll("A", tmp_path / "tinted.jpg", "--spectrum", "nir")
    assert site.person("A").spectra == ("nir",)


CARDS = st.lists(st.sampled_from(["1", "01", "2", "3", "4"]), max_size=3)
CARD_CHANGES = st.builds(CredentialChange, cards=st.none() | CARDS, add_cards=CARDS, drop_cards=CARDS, lost_cards=CARDS)
ONE_KIND = st.builds(
    lambda key, cards: CredentialChange(**{key: cards}),
    st.sampled_from(["cards", "add_cards", "drop_cards", "lost_cards"]),
    CARDS,
)


@given(st.lists(ONE_KIND | CARD_CHANGES, max_size=12))
def test_no_card_is_gained_unasked_or_dropped_unasked_and_a_lost_one_stays_lost(changes):
    def keys(*groups):
        return {int(card) for cards in groups for card in cards or ()}

    person = Person(id="", number=1, name="A", factors="credential", consents=())
    for change in changes:
        with suppress(ApplianceError):
            before, person = person, change.applied_to(person)
            kept = keys(before.valid_cards if change.cards is None else change.cards, change.add_cards)
            assert keys(person.valid_cards) == kept - keys(change.drop_cards, change.lost_cards)
            assert keys(person.lost_cards) == keys(before.lost_cards, change.lost_cards) - keys(change.drop_cards)
            assert not keys(person.valid_cards) & keys(before.lost_cards)


@pytest.mark.parametrize(
    ("shown", "change", "reason"),
    [
        (Card("1"), {"drop_cards": ["1"]}, Reason.UNKNOWN_CARD),
        (Card("1"), {"lost_cards": ["1"]}, Reason.LOST_CARD),
        (Card("1"), {"drop_pin": True}, Reason.CREDENTIAL_AND_FACE),
        (Pin(1, "246810"), {"drop_pin": True}, Reason.WRONG_PIN),
        (Pin(1, "246810"), {"drop_cards": ["1"]}, Reason.CREDENTIAL_AND_FACE),
    ],
)
def test_a_credential_withdrawn_while_it_waits_for_its_face_opens_nothing(shown, change, reason, office):
    ada = office.add("Ada", "1", face=4, pin_hash=hash_secret("246810"))
    with closing(Doorstep(office)) as door:
        assert door.present(shown) is None
        door.send(ChangePerson(person=ada.id, credentials=CredentialChange(**change)))
        assert door.face(office.faces[4][:1] * 4).reason == reason


def test_a_pin_is_hashed_without_the_lock_and_one_withdrawn_meanwhile_opens_nothing(office, monkeypatch):
    ada, matches = office.add("Ada", "1", pin_hash=hash_secret("246810")), controller.secret_matches

    def slowly(*given):
        withdrawal = ChangePerson(person=ada.id, credentials=CredentialChange(drop_pin=True))
        other = threading.Thread(target=door.send, args=[withdrawal], daemon=True)
        other.start()
        until(lambda: not other.is_alive())
        return matches(*given)

    with closing(Doorstep(office)) as door:
        assert door.pin(1, "246810").granted
        monkeypatch.setattr(controller, "secret_matches", slowly)
        assert door.pin(1, "246810").reason == Reason.WRONG_PIN


def test_a_card_is_answered_while_an_erasure_waits_for_a_reader(office, monkeypatch):
    ada, scrubbing, scrub = office.add("Ada", "1"), threading.Event(), Database.scrub
    office.add("Ben", "2")
    monkeypatch.setattr(Database, "scrub", lambda self: scrubbing.set() or scrub(self))
    with closing(Doorstep(office)) as door, office.folder.store() as reader:
        removal = threading.Thread(target=door.send, args=[RemovePerson(person=ada.id)])
        with reader.database.reading():
            assert len(list(reader.people)) == 2
            removal.start()
            scrubbing.wait()
            assert (door.card("1").granted, door.card("2").granted, removal.is_alive()) == (False, True, True)
        removal.join()


def test_show_says_why_she_is_refused_and_dropping_a_shot_takes_it_out(site, orl, tmp_path):
    site.enroll("Ada", *orl["s5"][:4], "--card", "1", "--id", "E-1")
    site.enroll("Ben", *orl["s6"][:3])
    # She comes with much of her face covered, and then Ben tries her card.
    covered = staged(orl["s5"][5:], tmp_path / "covered", repeats=5)
    for frame in covered.iterdir():
        image = cv2.imread(str(frame))
        image[125:165] = cv2.blur(image, (25, 25))[125:165]
        cv2.imwrite(str(frame), image)
    site.configure("recognition.risk = 1e-7")
    site("run", "--camera", covered, status=0)
    with site.running("--camera", staged(orl["s6"][4:], tmp_path / "ben", repeats=60)) as daemon:
        daemon.wait_for("vision", state="ready")
        site("present", "--card", "1", status=0)
        daemon.wait_for("decision", reason=Reason.WRONG_FACE)
    (report,) = site.json("people", "show", "E-1")
    near, claimed = report["refusals"][0], report["refusals"][-1]
    assert (near["near_miss"], near["probably_them"], near["person"]) == (True, True, None)
    assert (claimed["near_miss"], claimed["code"]) == (False, "wrong_face") and claimed["score"] < near["score"]
    assert all(shot["quality"]["width"] > 40 and shot["likeness"] > 0.5 for shot in report["shots"])
    text = site("people", "show", "Ada").stdout
    assert all(words in text for words in ("E-1", "near miss", f"score {near['score']:.2f}", "appliance enroll user:1"))

    site("people", "set", "Ada", *(word for shot in "123" for word in ("--drop-shot", shot)), status=0)
    assert site.json("verify", orl["s5"][3], "--claim", "Ada")[0]["score"] > 0.95
    assert "no shot 1" in one_error(site("people", "set", "Ada", "--drop-shot", "1"))
    assert "cannot enter until a face" in site("people", "set", "Ada", "--drop-shot", "4", status=0).stderr


def test_in_a_lockdown_a_card_is_refused_at_once_and_waits_for_no_face(office):
    office.add("Ada", "1", face=4)
    with closing(Doorstep(office)) as door:
        door.send(Lockdown(on=True))
        assert door.card("1").reason == Reason.LOCKDOWN
