"""A nightly import gives back nothing that was taken away, however it is spelt and whatever the site has lost."""

import shutil

import pytest

from appliance.app.bulk.plan import plan_import
from appliance.app.bulk.request import ImportRequest
from appliance.app.people.commands import RemovePerson
from appliance.domain.person import History
from support.backups import flip, put_back, saved
from support.importing import GROUPS, exported, imported, planned, stored

pytestmark = pytest.mark.usefixtures("quick_scrypt")


def changes_nothing(office, sheet):
    now = exported(office)
    assert planned(office, sheet).report.gives_back
    imported(office, sheet, approve=False, keep_withdrawn=True)
    return exported(office) == now


def forget(office, where):
    """Each of the two sources of a person's history must do alone."""
    with office.folder.store() as store:
        if where == "log":
            store.log.drop_oldest(store.log.end)
        for person in list(store.people) if where == "record" else ():
            store.people.save(person.model_copy(update={"history": History()}))


@pytest.mark.parametrize(
    ("enrolled", "row"),
    [
        ("Ben Okafor", '"Okafor, Ben",'),
        ("Okafor, Ben", "BEN OKAFOR,"),
        ("Pat O\u2019Neil", "Pat O'Neil,"),
        ("Émile Roux", "Emile Roux,"),
        ("Ann Lee-Roe", "Lee Roe Ann,"),
        ("Ben Okafor", "Benjamin T. Okafor,0102"),
    ],
)
def test_a_removed_person_is_known_however_the_sheet_spells_them(enrolled, row, office):
    office.add(enrolled, "102")
    office.remove(enrolled)
    assert changes_nothing(office, f"name,card\n{row}")
    assert imported(office, "name,card\nZoe Park,102", approve=False, keep_withdrawn=True).new == 1


@pytest.mark.parametrize("row", ["Ada Lee,", "Someone Else,A1"])
def test_a_removed_person_is_known_by_an_earlier_name_or_staff_id(row, office):
    office.add("Ada Lee", "1", staff_id="A1")
    office.change("A1", name="Ada King", staff_id="B2")
    office.remove("B2")
    assert changes_nothing(office, f"name,id\n{row}")


@pytest.mark.parametrize("second_copy", [True, False])
def test_someone_removed_while_their_record_was_damaged_is_known(second_copy, office):
    ben = office.add("Ben Okafor", "102")
    with office.folder.store() as store:
        store.database.run("UPDATE records SET sealed = zeroblob(99)")
    if not second_copy:
        office.folder.access_path.unlink()
    office.send(RemovePerson(person=ben.id))
    assert changes_nothing(office, 'name\n"Okafor, Ben"') and changes_nothing(office, "name,card\nB Okafor,102")


@pytest.mark.parametrize("row", ["Émile Lee,,1", "Emile King,,1", "Émile King,E1,1"])
def test_a_withdrawn_card_does_not_come_back_with_a_second_copy_of_its_holder(row, office):
    office.add("Émile Lee", "1", staff_id="E1")
    office.change("E1", name="Émile King", staff_id="E2", cards=[])
    assert changes_nothing(office, f"name,id,card\n{row}")


@pytest.mark.parametrize("loss", ["first byte", "deleted", "an earlier copy"])
def test_an_import_after_a_restore_undoes_nothing(loss, office, tmp_path):
    first = "name,card,factors,until\nAda,101,card,\nBen,102,card,2040-01-01\n"
    imported(office, first)
    backup, database = saved(office), office.folder.database_path
    shutil.copy(database, tmp_path / "earlier")
    imported(office, sheet := first + "Cy,103,card,\nDi,104,card,\nEd,105,card,\n")
    office.change("Ada", cards=[])
    office.change("Ben", valid_until="2036-12-01")
    office.remove("Cy")
    office.change("Di", suspended=True)
    if loss == "an earlier copy":
        shutil.copy(tmp_path / "earlier", database)
        office.add("Flo", "106")
    else:
        flip(database) if loss == "first byte" else database.unlink()
        put_back(office, backup)
    imported(office, sheet, approve=False, keep_withdrawn=True)
    people = office.people()
    assert not people["Ada"].cards and people["Ben"].valid_until.year == 2036 and "Cy" not in people
    assert ("Di" not in people or people["Di"].suspended) and people["Ed"].valid_cards == ("105",)


@pytest.mark.parametrize("lost", ["log", "record"])
@pytest.mark.parametrize(
    ("column", "at_first", "limit", "later"),
    [
        ("until", "none", {"valid_until": "2037-01-01"}, "none"),
        ("until", "2040-01-01", {"valid_until": "2037-01-01"}, "none"),
        ("until", "2040-01-01", {"valid_until": "2037-01-01"}, "2040-01-02"),
        ("until", "2040-01-01", {"valid_until": "2040-01-01 09:00"}, "2040-01-01"),
        ("from", "none", {"valid_from": "2037-01-01"}, "none"),
        ("from", "2020-01-01", {"valid_from": "2037-01-01"}, "2019-01-01"),
        ("group", "none", {"groups": ["staff"]}, "none"),
        ("group", "staff", {"groups": ["Nights"]}, "none"),
        ("group", "staff", {"groups": ["Nights"]}, "staff"),
        ("card", "7", {"cards": []}, "007"),
        ("extended", "yes", {"extended": False}, "yes"),
    ],
)
def test_no_cell_lifts_a_limit(column, at_first, limit, later, lost, office):
    office.configure(GROUPS)
    imported(office, f"name,{column}\nDan Roe,{at_first}")
    office.change("Dan Roe", **limit)
    forget(office, lost)
    assert changes_nothing(office, f"name,{column}\nDan Roe,{later}")


def test_what_was_never_taken_away_is_given_each_night(office):
    office.configure(GROUPS)
    for row in ("2036-01-01,Nights", "2036-01-02,Nights", "2037-01-01,Nights;staff", "none,none"):
        report = imported(office, f"name,until,group\nDan,{row}", keep_withdrawn=True)
        assert report.new + report.changed == 1 and not report.gives_back
    assert office.person("Dan").history.ends == ()


@pytest.mark.parametrize("erasure", [{"drop_shots": [1]}, {"factors": "credential"}])
@pytest.mark.parametrize("row", ["Fay Kim,F1", "Fay Kim,F0"])
def test_an_erased_face_is_not_enrolled_again(erasure, row, office):
    def plan(row, **options):
        content, face = f"name,id,card,photo\n{row},,f.jpg".encode(), office.shots(1)
        with office.client() as client:
            return plan_import(client, content, ImportRequest(**options), lambda cell: face)

    stored(office, plan("Fay Kim,F0"))
    office.change("F0", staff_id="F1", cards=["1"], **erasure)
    forget(office, "log")
    assert plan(row).report.gives_back and not plan(row, keep_withdrawn=True).steps
