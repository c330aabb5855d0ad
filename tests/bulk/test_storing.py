"""An import is drafted while the door goes on, and then stored whole or not at all."""

from contextlib import closing

import pytest

from appliance.app.bulk.command import ImportPeople
from appliance.app.bulk.plan import carry_out, plan_import
from appliance.app.bulk.request import ImportRequest
from appliance.app.people.changes import CredentialChange
from appliance.app.people.commands import ChangePerson, RemovePerson
from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.domain.errors import Conflict, StoreFailed
from appliance.domain.event import Event, EventKind
from appliance.store import audit
from appliance.store.access_record import AccessRecord
from appliance.store.audit import AuditLog
from support.importing import imported, planned, stored

MANY = "name,card\n" + "".join(f"P{row},{row}\n" for row in range(10, 260))


@pytest.fixture
def writer(office):
    office.add("Ada", "1")
    office.add("Ben", "2")
    with closing(SiteState(office.folder)) as state:
        yield SiteWriter(state)


def stored_after(meanwhile, office, writer, text):
    """Whether a draft is stored, when this happens between drafting and storing it."""
    command = ImportPeople(source="file", consent="forms", steps=planned(office, text).steps, actor="importer")
    with writer.locked() as state:
        command.prepare(state, None)
    meanwhile()
    with writer.transaction("importer") as transaction:
        return command.run(transaction)


def test_the_log_and_the_access_record_hold_a_large_import(office, monkeypatch):
    monkeypatch.setattr(audit, "BATCH", 60)
    imported(office, MANY)
    with closing(SiteState(office.folder)) as state:
        store, recorded = state.store, AccessRecord(office.folder.access_path, state.store.database.vault).read()
        assert not store.log.check().faults and not recorded.behind and not recorded.differing(store.database)
        assert store.database.run("SELECT actor, count(*) FROM log WHERE event = 'enrolled'") == [("a test", 250)]
        assert store.people.by_card("259").name == "P259"


def test_entries_that_a_kill_left_waiting_are_logged_at_the_next_start(office, writer, monkeypatch):
    monkeypatch.setattr(audit, "BATCH", 60)
    assert stored_after(lambda: None, office, writer, MANY)
    entries = "SELECT person FROM log WHERE actor = 'importer' ORDER BY sequence"
    with writer.locked() as state:
        assert len(state.store.database.run(entries)) == 60
        SiteWriter(state)
        assert state.store.database.run(entries) == [(number,) for number in range(3, 253)]
        assert not state.store.log.check().faults and not state.store.log.add_waiting()


def test_a_failure_at_the_last_moment_stores_nothing(office, monkeypatch):
    def fail(*arguments):
        raise StoreFailed("the disk is full")

    office.add("P10", "1")
    before, plan = office.people(), planned(office, MANY)
    monkeypatch.setattr(AuditLog, "add_drafted", fail)
    with pytest.raises(StoreFailed):
        stored(office, plan, plan.report.approval)
    assert office.people() == before


def test_a_clash_on_the_last_row_stores_nothing(office):
    plan = planned(office, MANY)
    office.add("Ada", "259")
    with pytest.raises(Conflict, match="line 251: card 259 already belongs"):
        stored(office, plan)
    assert list(office.people()) == ["Ada"]


def test_the_door_goes_on_logging_while_an_import_is_drafted(office, writer):
    assert stored_after(lambda: writer.log(Event(kind=EventKind.LOCK, state="locked")), office, writer, MANY)
    with writer.locked() as state:
        assert not state.store.log.check().faults and len(state.store.people.numbers()) == 252


@pytest.mark.parametrize("name", ["Ada", "Ben"])
@pytest.mark.parametrize("removing", [False, True])
def test_a_draft_is_dropped_if_people_change_under_it(name, removing, office, writer):
    person = office.person(name).id
    given = CredentialChange(add_cards=("3",))
    change = RemovePerson(person=person) if removing else ChangePerson(person=person, credentials=given)
    assert not stored_after(lambda: writer.run(change, "someone"), office, writer, "name,card\nAda,4\nCy,3")
    assert "Cy" not in office.people()


def test_faces_are_added_and_erased_and_the_others_are_left(office):
    for face, name in enumerate(("Ada", "Ben"), 1):
        office.add(name, str(face), face=face)
    office.add("Cy", "3")
    text = b"name,factors,photo,suspended\nAda,credential,,\nBen,,,yes\nCy,face,3,\nDi,,4,"
    with office.client() as client:
        plan = plan_import(client, text, ImportRequest(), lambda cell: office.shots(int(cell)))
        carry_out(client, plan, "forms", plan.report.approval)
    with closing(SiteState(office.folder)) as state:
        assert [bool(state.template(number)) for number in range(1, 5)] == [False, True, True, True]
        assert [state.store.faces.count_shots(number) for number in range(1, 5)] == [0, 1, 1, 1]
        assert not state.store.damage()
