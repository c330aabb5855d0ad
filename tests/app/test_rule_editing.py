"""Editing groups, schedules and holidays in the config, as people lay it out."""

import re
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from appliance.app.rules.commands import (
    AddHolidays,
    GetRules,
    RemoveGroup,
    RemoveHoliday,
    RemoveSchedule,
    SetGroup,
    SetSchedule,
)
from appliance.config.file import STARTER
from appliance.config.last_good import last_good_config
from appliance.domain.errors import ApplianceError, Conflict

TABLES = """\
# one
[time]
zone = "Europe/Lisbon"  # two
holidays = [
    "1 May 2030",  # three
    2030-12-25,
]

[schedules]
# four
office = [
    "Mon-Fri 08:00-18:00",  # five
    "Sat 09:00-13:00",
]

[groups]
staff = "office"  # six

[door]
release_seconds = 3  # seven
"""
LAYOUTS = {
    "starter": STARTER,
    "tables": TABLES,
    "windows": "\ufeff" + TABLES.replace("\n", "\r\n"),
    "dotted": 'door.release_seconds = 3\ntime.zone = "UTC"\nschedules.office = "daily"  # one\ngroups.staff = "office"',
    "inline": 'groups = { staff = "always" }  # one\nschedules = { office = ["daily"] }\n[door]\nrelease_seconds = 3\n',
    "subtable": '[groups.staff]  # one\nschedule = "always"\ndoors = ["front"]\n[door]\nrelease_seconds = 3\n',
    "absent": "[door]\nrelease_seconds = 3  # one",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_edit_keeps_the_comments_and_the_other_settings(layout, office):
    office.folder.config_path.write_bytes(LAYOUTS[layout].encode())
    door = office.folder.config().door
    for change in (
        SetSchedule(name="Office", spans=["Mon-Fri 08:00-18:00", " Sun  10:00-12:00 ", ""]),
        SetSchedule(name='night "shift".x = 1', spans=["22:00-06:00"]),
        SetGroup(name="staff", schedule="office"),
        SetGroup(name="Équipe 2", schedule="never", doors=["front", "lab"]),
        SetGroup(name="gone", schedule="always"),
        RemoveGroup(name="GONE"),
        RemoveSchedule(name='night "shift".x = 1'),
        AddHolidays(first="24 December 2030", last="2030-12-26"),
        RemoveHoliday(day=date(2030, 12, 25)),
    ):
        rules = office.send(change)
    assert rules == office.send(GetRules())
    assert list(rules.schedules.values()) == [["Mon-Fri 08:00-18:00", "Sun 10:00-12:00"]]
    assert {name: (group.schedule.lower(), group.doors) for name, group in rules.groups.items()} == {
        "staff": ("office", ["front"] * (layout == "subtable")),
        "Équipe 2": ("never", ["front", "lab"]),
    }
    assert rules.holidays[-2:] == [date(2030, 12, 24), date(2030, 12, 26)]
    text = office.folder.config_path.read_text()
    assert not [each for each in re.findall("#[^\r\n]*", LAYOUTS[layout]) if each not in text]
    assert office.folder.config().door == door and last_good_config(office.folder) == office.folder.config()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (SetSchedule(name="late", spans=["9:00-5:00"]), "ambiguous"),
        (SetSchedule(name="Always", spans=["daily"]), "built in"),
        (SetSchedule(name="OFFICE", spans=["daily"], new=True), "already"),
        (SetSchedule(name="office", spans=["daily"], version="stale"), "changed meanwhile"),
        (SetGroup(name="a;b", schedule="office"), "name"),
        (SetGroup(name="guests", schedule="ofice"), "no schedule"),
        (RemoveSchedule(name="office"), "used by groups.staff"),
        (RemoveGroup(name="staff"), "members"),
        (AddHolidays(first="01/02/2031"), "ambiguous"),
        (AddHolidays(first="2031-02-01", last="2031-01-01"), "last day"),
    ],
)
def test_a_bad_edit_names_its_cause_and_changes_nothing(change, cause, office):
    office.configure(TABLES)
    office.add("Ada", card="1", groups=["staff"])
    with pytest.raises(ApplianceError, match=cause):
        office.send(change)
    assert office.folder.config_path.read_text() == TABLES


def test_taking_a_groups_last_door_away_opens_no_other(office):
    office.send(SetGroup(name="lab", schedule="always", doors=["lab"]))
    with pytest.raises(Conflict, match="would open the head's own"):
        office.send(SetGroup(name="lab", schedule="always", doors=[]))


def test_a_config_with_a_typo_is_never_written_over(office):
    office.configure(broken := TABLES + "relase_seconds = 1\n")
    with pytest.raises(ApplianceError, match="relase_seconds"):
        office.send(SetGroup(name="guests", schedule="never"))
    assert office.folder.config_path.read_text() == broken


def test_an_edit_is_logged_and_in_force_at_once(office):
    office.configure('groups.staff = "always"')
    office.add("Ada", card="1", groups=["staff"])
    with office.running("--camera", "none") as daemon:
        office.send(SetGroup(name="staff", schedule="never"))
        changes = [{"field": "group staff", "old": "always", "new": "never"}]
        daemon.wait_for("rules", actor="a test", changes=changes)
        office("present", "--card", "1", status=0)
        assert not daemon.wait_for("decision")["granted"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.text(min_size=1, max_size=20) | st.from_regex(r"a[]\[.\"'\\#= {}a-z]{1,12}", fullmatch=True))
def test_a_name_stays_a_name(name, office):
    office.configure(TABLES)
    try:
        rules = office.send(SetGroup(name=name, schedule="never", new=True))
    except ApplianceError as error:
        assert "name has" in str(error) or isinstance(error, Conflict)
    else:
        assert [group.schedule for group in rules.groups.values()] == ["office", "never"]
