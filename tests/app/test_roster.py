"""People in bulk."""

import csv
import io
import shutil
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.app.bulk import plan as planning
from appliance.app.bulk import sheet
from appliance.app.bulk.sheet import read_sheet, write_sheet
from appliance.app.people.queries import ListPeople
from appliance.app.people.visitors import IssuePass
from appliance.domain.credential import IssuedCard
from appliance.domain.dates import DateOrder
from appliance.domain.errors import ApplianceError, Conflict
from appliance.domain.person import Person, clean_name
from support.sites import one_error

GROUPS = "[groups]\nstaff = 'always'\nNights = 'never'\n"
CLEAN = "name,card,group,from,until\nAda Lee,0047,staff,2030-03-01,2030-12-25\n"


def read(text, order=None):
    return [(line.name, line.credentials, line.access) for line in read_sheet(text.encode(), "file", order).lines]


def imported(site, text):
    with site.client() as client:
        plan = planning.plan_import(client, read_sheet(text.encode(), "file"), read_photo=None)
        planning.carry_out(client, plan, "signed forms")
    return plan


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "sep=\t\n" + CLEAN.replace(",", "\t"),
        "Staff, spring\nName\n,,,,\n" + CLEAN + "\n,,,,\n",
        "Valid until,FULL NAME,Card No.,Groups,Start date,Notes\n25/12/2030, Ada  Lee ,'0047,staff,01/03/2030,x\n",
        'name,card,group,from,until,\nAda Lee,="0047",staff,3/1/2030 0:00,12/25/2030 0:00,\n',
        'name,card,group,from,until\rAda Lee,0047.0,staff,1 March 2030,"Dec 25, 2030"',
    ],
)
def test_a_sheet_as_spreadsheets_save_it(text):
    assert read(text) == read(CLEAN)


def test_an_option_settles_the_order_of_dates():
    ((_, _, terms),) = read("name,from\nAda,01/02/2030", DateOrder.month_first)
    assert terms.valid_from == "2030-01-02"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Cy,1.23E+11", "line 4: a spreadsheet has rounded"),
        ("Cy,3,,01/02/2030", "line 4: .* ambiguous"),
        ("Cy,3,,01/02/2030\nDi,4,,25/12/2030\nEd,5,,12/25/2030", "line 4: .* ambiguous"),
        ("Cy,3,,2030-02-01,2030-01-01", "line 4: access would end"),
        ("Cy,3,visitors", "line 4: no group"),
        ("Cy,002", "line 4: has the same card as line 3"),
        ("BEN,3", "line 4: has the same name as line 3"),
        ("Cy,1", "line 4: card 1 already belongs to 'Ada'"),
        (",3", "line 4: a name has"),
        ('"Cy,3\nDi,4', "line 4: .*quotation mark"),
        ("Cy,3,,,,x", "line 4: 6 cells"),
        ("Cy\n" * 10, "more than 10 rows"),
    ],
)
def test_a_bad_row_is_named_and_nothing_changes(rows, cause, office, monkeypatch):
    monkeypatch.setattr(sheet, "MOST_ROWS", 10)
    monkeypatch.setattr(planning, "BATCH", 1)
    office.add("Ada", "1")
    with pytest.raises(ApplianceError, match=cause):
        imported(office, f"name,card,group,from,until\n\nBen,2\n{rows}")
    assert list(office.people()) == ["Ada"]


@given(
    st.text("=+-@'\" ,;\taé\uff1d", min_size=1, max_size=8).filter(str.strip).map(clean_name),
    st.lists(st.text("019", min_size=1, max_size=40), min_size=1, max_size=3),
    st.none() | st.text("0=+'7A", min_size=1, max_size=14),
)
def test_no_exported_cell_is_a_formula_and_each_reads_back(name, cards, staff_id):
    held = [IssuedCard(number=card) for card in cards]
    person = Person(id="", number=1, name=name, staff_id=staff_id, cards=held, factors="face", consents=())
    text = "".join(write_sheet([person]))
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    (line,) = read_sheet(text.encode(), "file").lines
    assert (line.name, line.credentials.cards, line.staff_id) == (name, tuple(cards), staff_id)


def test_an_export_imports_to_the_same_people_here_and_elsewhere(office, new_office):
    other = new_office("other")
    for site in (office, other):
        site.configure(GROUPS)
    office.add("=Ada", "0047", face=1)
    imported(
        office, 'name,card,groups,until,factors,suspended\nBen,001234567890123456,"nights, STAFF",2030-03-01,card,Yes'
    )
    ben = office.people()["Ben"]
    assert (ben.groups, ben.valid_until, ben.suspended) == (("Nights", "staff"), date(2030, 3, 1), True)
    text = "".join(write_sheet(office.people().values()))
    assert imported(office, text).unchanged == imported(office, text.replace("0047", "47")).unchanged == 2
    assert "=Ada cannot enter until a face is enrolled" in imported(other, text).notes[0]
    assert "".join(write_sheet(other.people().values())) == text


def test_namesakes_several_cards_and_times_go_round_unchanged(office, new_office):
    office.add("Ann", "1")
    office.add("Ann", "2", staff_id="007", valid_until="2030-03-01 17:30")
    office.change("007", add_cards=["3"])
    office.send(IssuePass(name="Guest", valid_until="2099-01-01"))
    with office.client() as client:
        text = "".join(write_sheet(client.send(ListPeople())))
    assert "Guest" not in text and imported(office, text).counts == "0 new, 0 changed, 2 unchanged"
    other = new_office("other")
    imported(other, text)
    assert (other.person("user:2").staff_id, other.person("007").valid_cards) == ("007", ("2", "3"))
    assert other.person("007").valid_until == office.person("007").valid_until
    assert imported(office, "name,staff id,card\nAnn,8,4\nAnn,,").counts == "1 new, 0 changed, 1 unchanged"
    office.change("user:1", staff_id="A")
    for rows, cause in (("Ann,,9", "3 people are called"), ("Bob,007,9", "has another name")):
        with pytest.raises(Conflict, match=cause):
            imported(office, f"name,staff id,card\n{rows}")


def test_an_old_sheet_brings_back_no_lost_card_and_a_stale_plan_stores_nothing(office):
    office.add("Ada", "1")
    office.change("Ada", lost_cards=["1"], add_cards=["2"])
    assert "marked as lost" in imported(office, "name,card\nAda,1").notes[0]
    with pytest.raises(Conflict, match="belongs to"):
        imported(office, "name,card\nAda,2\nBen,1")
    with office.client() as client:
        plan = planning.plan_import(client, read_sheet(b"name,card\nAda,2;3", "file"), read_photo=None)
        office.change("Ada", drop_cards=["2"])
        with pytest.raises(Conflict, match=r"line 2: .* changed meanwhile"):
            planning.carry_out(client, plan, None)
    assert (office.person("Ada").valid_cards, office.person("Ada").lost_cards) == ((), ("1",))


def test_cards_can_be_swapped_and_only_the_word_takes_one_away(office, monkeypatch):
    monkeypatch.setattr(planning, "BATCH", 1)
    for number, name in enumerate(("Ada", "Ben", "Cy", "Di"), 1):
        office.add(name, str(number))
    plan = imported(office, "name,card\nAda,4\nBen,\nCy,none\nDi,1\nEd,3")
    assert ["".join(person.valid_cards) for person in office.people().values()] == ["4", "2", "", "1", "3"]
    assert "Ben keeps their `card`" in plan.notes[0]


def test_the_command_enrols_from_photos_beside_the_sheet(site, orl, tmp_path):
    ada, ben = list(orl.values())[:2]
    (tmp_path / "photos").mkdir()
    for name, photo in (("ada", ada[0]), ("ben", ben[0]), ("again", ada[1])):
        shutil.copy(photo, tmp_path / "photos" / f"{name}{photo.suffix}")
    file, rows = tmp_path / "staff.csv", "name;card;photo\nAda;007;photos\\ada.pgm\nBen;;photos/ben.pgm\n"
    file.write_text(rows + "Cy;;photos/again.pgm")
    assert "line 4: this face is already on line 2" in one_error(site("people", "import", file, "--consent", "forms"))
    file.write_text(rows)
    assert "Ada: new, card 007, face enrolled" in site("people", "import", file, "--dry-run", status=0).stdout
    assert site.names() == []
    with site.running():
        site("people", "import", file, "--consent", "forms", status=0)
    assert [each["person"] for each in site.json("verify", ada[2], ben[2])] == ["Ada", "Ben"]
    assert "2 unchanged" in site("people", "import", file, status=0).stdout
    assert "Ada,007," in site("people", "export", "--csv", "-", status=0).stdout
