"""Searching and filtering people, and the index behind it."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.app.enrolment.check import CheckEnrolment
from appliance.app.enrolment.command import Enrol
from appliance.app.people.commands import RemovePerson
from appliance.app.people.queries import FindPerson, GetShotPicture, ListPeople
from appliance.app.people.search import SearchPeople
from appliance.app.people.visitors import IssuePass
from appliance.capture.photos import decode
from appliance.domain.errors import ApplianceError, NotFound
from appliance.domain.person import clean_name, clean_staff_id, search_key

EMILE, BEN, SOREN, GUEST = "Émile O\u2019Brien", "Ben Okafor", "Søren Weiß-Łuk", "Guest"
FOUND = [
    *[({"text": text}, [EMILE]) for text in ("99887", "000099887", "emile", "OBrien", "o'brien É", "1", "user:1")],
    *[({"text": text}, [BEN]) for text in ("12:345", "012,00345", "Okafor Ben", "okafor, b", "e-70", "user 2")],
    *[({"text": text}, [SOREN]) for text in ("soren", "weiss luk", "300:70000", " #3 ")],
    *[({"text": text}, []) for text in ("9988", "Ben Emile", "%", "-", "\0", "9" * 60)],
    ({"group": "STAFF"}, [BEN, EMILE]),
    ({"suspended": True}, [BEN]),
    ({"expired": True}, [SOREN]),
    ({"visitor": True}, [GUEST]),
    ({"group": "staff", "suspended": False, "expired": False}, [EMILE]),
    ({}, [BEN, EMILE, GUEST, SOREN]),
]


@pytest.fixture
def firm(office):
    office.configure('[groups]\nstaff = "always"')
    office.add(EMILE, "0099887", groups=["staff"])
    office.add(BEN, "12:345", groups=["staff"], staff_id="E-70", valid_until="2099-01-01")
    office.add(SOREN, "300:70000/37", valid_until="2001-01-01")
    office.send(IssuePass(name=GUEST, valid_until="+1d"))
    office.change(BEN, suspended=True)
    return office


def names(site, **wanted):
    return [each.name for each in site.send(SearchPeople(**wanted)).people]


def test_each_search_finds_the_same_people_with_the_index_and_without(firm):
    for wanted, expected in FOUND:
        assert names(firm, **wanted) == expected, wanted
        assert {each.name for each in firm.send(ListPeople(**wanted))} == set(expected), wanted
    with pytest.raises(NotFound, match="no group 'stuff'"):
        names(firm, group="stuff")
    assert [each["name"] for each in firm.json("people", "list", "okafor", "ben", "--suspended")] == [BEN]


def test_pages_hold_everyone_once_and_count_them_all(firm):
    pages = [firm.send(SearchPeople(offset=offset, limit=3)) for offset in (0, 3, 10**30)]
    assert [[each.name for each in page.people] for page in pages] == [[BEN, EMILE, GUEST], [SOREN], []]
    assert {page.count for page in pages} == {4}


def test_the_index_follows_changes_removals_and_damage(firm):
    assert names(firm, text="ben") == [BEN]
    firm.change(BEN, name="Zed")
    firm.remove(GUEST)
    firm.add("Benita", "5")
    with firm.folder.store() as store:
        store.database.run("UPDATE records SET sealed = sealed || x'00' WHERE person = 1")
    assert (names(firm, text="ben"), names(firm)) == (["Benita"], ["Benita", SOREN, "Zed"])
    assert firm.send(SearchPeople()).damaged == (1,)
    firm.send(RemovePerson(person=firm.send(FindPerson(reference="user:1", damaged_too=True)).id))
    assert firm.send(SearchPeople()).damaged == ()
    assert not [path for path, content in firm.files().items() if b"benita" in content.lower()]


@given(st.text(st.characters(max_codepoint=0x17F, categories=["Lu", "Ll", "Zs"])))
def test_a_search_ignores_case_and_how_accents_are_encoded(text):
    assert search_key(text) == search_key(unicodedata.normalize("NFD", text.upper())) == search_key(search_key(text))


@pytest.mark.parametrize("typed", ["\u200b", "\u3164", "\u2800 \u2800", "\u202e\ufeff", "\ufe0f", "\u00ad"])
def test_an_invisible_name_or_staff_id_is_refused(typed):
    for clean in (clean_name, clean_staff_id):
        with pytest.raises(ApplianceError, match="invisible"):
            clean(typed)
    assert clean_name(f"Ada{typed}")


def test_a_slip_is_found_before_the_sitting_and_names_its_field(firm):
    slips = [
        ("cards", {"cards": ["99887"]}),
        ("cards", {"cards": ["x"]}),
        ("cards", {"factors": "credential+face"}),
        ("staff_id", {"staff_id": "e-70"}),
        ("name", {"name": BEN}),
        ("name", {"name": "\u200b"}),
        ("consent", {"consent": " "}),
        ("groups", {"groups": ["stuff"]}),
        ("valid_from", {"valid_from": "soon"}),
        ("valid_until", {"valid_from": "2030-01-02", "valid_until": "2030-01-01"}),
    ]
    for field, slip in slips:
        with pytest.raises(ApplianceError) as refusal:
            firm.send(CheckEnrolment(terms=Enrol(**{"name": "New", "consent": "form"} | slip)))
        assert refusal.value.field == field, slip
    firm.send(CheckEnrolment(terms=Enrol(name=BEN, consent="form", staff_id="E-70", cards=["12:345"])))


def test_a_shot_is_shown_as_a_picture(office):
    person = office.add("Ada", face=1)
    assert decode(office.send(GetShotPicture(person=person.id, shot=1))).shape[:2] == (160, 160)
    with pytest.raises(NotFound, match="shot 2"):
        office.send(GetShotPicture(person=person.id, shot=2))
