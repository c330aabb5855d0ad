"""Importing people: whom a row is about, what it changes, and what it may not give back."""

import shutil
from datetime import date

import pytest
from pydantic import TypeAdapter

from appliance.app.bulk.report import Change, ImportReport
from appliance.app.people.visitors import IssuePass
from appliance.domain.errors import ApplianceError, Conflict
from support.importing import GROUPS, exported, imported, planned, stored
from support.sites import json_lines, one_error

BAD_ROWS = {
    "Cy,1.23E+11": "a spreadsheet has rounded",
    "Di,,,01/02/2030": "ambiguous",
    "Ed,,,2030-02-01,2030-01-01": "access would end",
    "Flo,,visitors": "no group",
    "Gus,002": "has the same card as line 3",
    "BEN,3": "has the same name as line 3",
    "Hal,1": "card 1 already belongs to 'Ada'",
    ",4": "a name has",
    "Ida,5,,,,,x": "7 cells",
    "Jo,6,,,,sabbatical": "a status is",
    "#REF!,7": "a formula has failed",
    '"Kim,8': "quotation mark",
}


def test_every_bad_row_is_named_and_nothing_changes(office):
    office.add("Ada", "1")
    plan = planned(office, "name,card,group,from,until,status\n\nBen,2\n" + "\n".join(BAD_ROWS))
    assert [row.line for row in plan.report.bad_rows] == list(range(4, 4 + len(BAD_ROWS)))
    assert all(cause in row.message for cause, row in zip(BAD_ROWS.values(), plan.report.bad_rows, strict=True))
    with pytest.raises(ApplianceError, match=r"line 4: .* \(and 11 more"):
        stored(office, plan)
    assert list(office.people()) == ["Ada"]
    adapter = TypeAdapter(ImportReport)
    assert adapter.validate_json(adapter.dump_json(plan.report)) == plan.report


def test_a_column_in_doubt_stores_nothing(office):
    with pytest.raises(ApplianceError, match="'Austritt' is not understood"):
        imported(office, "name,card,factors,Austritt\nAda,1,card,31.03.2020")
    assert not office.people()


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
    text = exported(office)
    assert imported(office, text).unchanged == imported(office, text.replace("0047", "47")).unchanged == 2
    assert "=Ada cannot enter until a face is enrolled" in imported(other, text).notes[0]
    assert exported(other) == text


def test_namesakes_several_cards_and_times_go_round_unchanged(office, new_office):
    office.add("Ann", "1")
    office.add("Ann", "2", staff_id="007", valid_until="2030-03-01 17:30")
    office.change("007", add_cards=["3"])
    office.send(IssuePass(name="Guest", valid_until="2099-01-01"))
    text = exported(office)
    assert "Guest" not in text and imported(office, text).counts == "0 new, 0 changed, 2 unchanged"
    other = new_office("other")
    imported(other, text)
    assert (other.person("user:2").staff_id, other.person("007").valid_cards) == ("007", ("2", "3"))
    assert other.person("007").valid_until == office.person("007").valid_until
    assert imported(office, "name,staff id,card\nAnn,8,4\nAnn,,").counts == "1 new, 0 changed, 1 unchanged"
    office.change("user:1", staff_id="A")
    for rows, cause in (("Ann,,9", "3 people are called"), ("Bob,007,2", "has another name")):
        with pytest.raises(ApplianceError, match=cause):
            imported(office, f"name,staff id,card\n{rows}")


def test_a_namesake_never_takes_over_a_card(office):
    office.add("Ann Lee", "1")
    office.add("Bo Ek", "5", staff_id="B")
    for rows in ("Ann Lee,8,2", "Ann Lee,8,\nAnn Lee,9,", "Bo Ek,,6"):
        with pytest.raises(ApplianceError, match="namesake"):
            imported(office, f"name,Employee ID,card\n{rows}")
    imported(office, "name,Employee ID,card\nAnn Lee,8,2\nAnn Lee,9,1")
    assert (office.person("user:1").staff_id, office.person("8").valid_cards) == ("9", ("2",))


def test_a_staff_id_finds_its_person_whatever_became_of_the_name(office):
    office.add("Ada Lee", "1", staff_id="007")
    office.add("Bo O'Neil", "2")
    for row in ('"Lee, Ada",7', "Lee,7.0", "Bo O\u2019Neil,"):
        assert imported(office, f"name,id\n{row}").unchanged == 1
    (row,) = imported(office, "First name,Last name,Staff ID\nAda,King,007").rows
    assert row.changes == (Change("name", "Ada Lee", "Ada King"),)
    imported(office, "Staff ID,Status\n007,Left")
    assert office.person("Ada King").suspended
    with pytest.raises(ApplianceError, match="nobody has the staff ID '8'"):
        imported(office, "Staff ID,Status\n8,Left")


@pytest.mark.parametrize(
    ("column", "old", "wider", "narrower"),
    [
        ("card", "1", "2", "none"),
        ("group", "staff", "none", None),
        ("group", "staff", "Nights", None),
        ("group", "none", None, "staff"),
        ("from", "2030-03-02", "2030-03-01 23:00", "2030-03-02 08:00"),
        ("until", "2030-03-01 17:00", "2030-03-01", "2030-02-28"),
        ("until", "2030-03-01", "none", "2030-03-01 23:59"),
        ("factors", "credential+face", "credential", None),
        ("factors", "face", "credential", "credential+face"),
        ("suspended", "yes", "no", None),
        ("extended", "no", "yes", None),
    ],
)
def test_what_widens_access_is_marked_and_needs_approval(column, old, wider, narrower, office):
    office.configure(GROUPS)
    imported(office, f"name,{column}\nAda,{old}", approve=False)
    if wider:
        plan = planned(office, f"name,{column}\nAda,{wider}")
        ((change,),) = (row.changes for row in plan.report.rows)
        assert (change.field, change.old, change.new or "none", change.widens) == (column, old, wider, True)
        with pytest.raises(Conflict, match="'Ada' on line 2"):
            stored(office, plan)
    if narrower:
        assert imported(office, f"name,{column}\nAda,{narrower}", approve=False).changed == 1


def test_an_approval_covers_only_what_was_shown(office):
    imported(office, "name,suspended\nAda,yes\nBen,no")
    text = "name,suspended\nAda,no\nBen,no"
    shown = planned(office, text).report
    office.change("Ben", suspended=True)
    with pytest.raises(Conflict, match="give back"):
        stored(office, planned(office, text), shown.approval)


def test_an_old_export_gives_nothing_back_unasked(office):
    office.configure(GROUPS)
    rows = "".join(f"{name},{card},staff;Nights,2040-01-01,card\n" for card, name in enumerate("ABCDEF", 1))
    imported(office, f"name,card,group,until,factors\n{rows}")
    old = exported(office)
    office.remove("A")
    office.change("B", suspended=True)
    office.change("C", drop_cards=["3"])
    office.change("D", groups=["Nights"])
    office.change("E", valid_until="2035-01-01")
    now = exported(office)
    report = planned(office, old).report
    back = [change.field for row in report.rows for change in row.changes if change.gives_back]
    assert back == ["person", "suspended", "card", "group", "until"]
    with pytest.raises(Conflict, match="give back what was taken from 'A' on line 2 and 4 more"):
        imported(office, old, approve=False)
    assert len(imported(office, old, approve=False, keep_withdrawn=True).notes) >= 5 and exported(office) == now
    assert not planned(office, "name,card,until\nF,9,2041-01-01").report.gives_back
    imported(office, old)
    assert sorted(exported(office).splitlines()) == sorted(old.splitlines())


def test_the_removed_are_known_by_staff_id_and_a_leaver_stays_away(office):
    office.add("Ada Lee", "1", staff_id="007")
    office.remove("007")
    assert planned(office, "name,id\nAda King,7").report.gives_back
    assert not planned(office, "name,id,card\nBen,8,1").report.approval
    assert imported(office, "name,id,status\nAda Lee,007,left", approve=False).new == 0 and not office.people()


def test_a_removal_is_remembered_after_a_restore_over_a_lost_database(office, tmp_path):
    office.add("Ada", "1")
    office("backup", tmp_path / "backup", stdin="four plain little words\n", status=0)
    office.remove("Ada")
    office.folder.database_path.unlink()
    office("restore", tmp_path / "backup", stdin="four plain little words\n", status=0)
    assert planned(office, "name,card\nAda,1").report.gives_back


def test_an_old_sheet_brings_back_no_lost_card_and_a_stale_plan_stores_nothing(office):
    office.add("Ada", "1")
    office.change("Ada", lost_cards=["1"], add_cards=["2"])
    assert "marked as lost" in imported(office, "name,card\nAda,1").notes[0]
    with pytest.raises(ApplianceError, match="belongs to"):
        imported(office, "name,card\nAda,2\nBen,1")
    plan = planned(office, "name,card\nAda,2;3")
    office.change("Ada", drop_cards=["2"])
    with pytest.raises(Conflict, match=r"line 2: .* changed meanwhile"):
        stored(office, plan, plan.report.approval)
    assert (office.person("Ada").valid_cards, office.person("Ada").lost_cards) == ((), ("1",))


def test_cards_can_be_swapped_and_only_the_word_takes_one_away(office):
    for number, name in enumerate(("Ada", "Ben", "Cy", "Di"), 1):
        office.add(name, str(number))
    report = imported(office, "name,card\nAda,4\nBen,\nCy,none\nDi,1\nEd,3")
    assert ["".join(person.valid_cards) for person in office.people().values()] == ["4", "2", "", "1", "3"]
    assert "Ben keeps their `card`" in report.notes[0]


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


def test_a_script_may_widen_access_but_must_accept_giving_it_back(office, tmp_path):
    imported(office, "name,card,suspended\nAda,1,yes")
    file = tmp_path / "staff.csv"
    file.write_text("Wer,card\nAda,2")
    widened = office("people", "import", file, "--column", "wer=Name", "--json", status=0)
    assert "card 1 -> 2 (WIDENS ACCESS)" in widened.stderr and json_lines(widened.stdout)[0]["widens"]
    file.write_text("name,status,Seit\nAda,active,2020-01-01")
    assert "--accept" in office("people", "import", file, "--ignore", "Seit", status=2).stderr
    assert office.person("Ada").suspended
    office("people", "import", file, "--ignore", "Seit", "--accept", status=0)
    assert not office.person("Ada").suspended


def test_a_row_that_names_someone_enrolled_is_never_taken_for_a_title_or_a_total(office):
    office.add("Franz List", "101")
    office.add("Total Security", "102")
    assert imported(office, "Franz List,2030-01-01,\nname,until,card\nTotal Security,,7").changed == 2
    assert "a status is" in planned(office, "Franz List,gone\nname,status").report.bad_rows[0].message
