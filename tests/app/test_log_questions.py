"""Filters, pages, counts, the report and exports, against a plain reading of the same events."""

import csv
import json
import random
import subprocess
from collections import defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from appliance.app.log import queries, report
from appliance.app.log.export import ExportLog
from appliance.app.log.queries import ReadLogAfter, ReadLogPage, SearchLog
from appliance.app.log.report import ExportReport, ReadReport, ReadReportPage
from appliance.app.people.search import SearchPeople
from appliance.domain.errors import ApplianceError
from appliance.domain.event import Event, EventKind, EventReason, Named
from appliance.domain.reasons import Reason
from appliance.store import audit
from appliance.store.log import index as log_index
from support.hand_driven import sql
from support.sites import COMMAND

BERLIN = ZoneInfo("Europe/Berlin")
AUTUMN = datetime(2025, 10, 24, tzinfo=BERLIN).timestamp()  # Two days before the clocks go back.
NAMES = {1: "Émile Okafor", 2: "Søren Berg", 3: "Ben Okafor"}
ACTORS = {"ada": {"operator ada", "ada"}, "token": {"token hr"}, "Operator ZOE": {"operator Zoë"}, "a": set()}
# What each text must find.
TEXTS = {
    "emile": lambda event: 1 in people_in(event),
    "SOREN": lambda event: 2 in people_in(event),
    "okafor, ben": lambda event: 3 in people_in(event),
    "kuche": lambda event: event.message == "Küche: no_signal",
    "no signal": lambda event: bool(event.message),
    "kühlhaus": lambda event: event.door == "Kühlhaus",
    "zoe": lambda event: event.actor == "operator Zoë",
    "denied": lambda event: event.granted is False,
    "does not match": lambda event: event.reason == Reason.WRONG_FACE,
    "nothing\0\ud800'%": lambda event: False,
}


def people_in(event):
    return {who.number for who in (event.person, event.claimed) if who}


def grant(user, local, **more):
    time, person = datetime.fromisoformat(local).timestamp(), Named(number=user, name="")
    return Event(kind=EventKind.DECISION, granted=True, reason=Reason.FACE, person=person, time=time, **more)


def add(site, *events):
    with site.folder.store() as store, store.database.transaction():
        return [event.model_copy(update={"sequence": store.log.add(event)}) for event in events]


def any_event(chance):
    one, another = (Named(number=number, name="") for number in chance.sample(list(NAMES), 2))
    actor = chance.choice(["operator ada", "ada", "token hr", "operator Zoë", "operator ada b", None])
    fields = chance.choice(
        [
            *[{"kind": "decision", "granted": True, "reason": Reason.FACE, "person": one}] * 3,
            {"kind": "decision", "granted": False, "reason": Reason.WRONG_FACE, "person": one, "claimed": another},
            {"kind": "decision", "granted": False, "reason": Reason.UNKNOWN_CARD},
            {"kind": "lock", "state": "locked"},
            {"kind": "changed", "person": one, "actor": actor},
            {"kind": "fault", "reason": EventReason.OTHER, "message": chance.choice(["Küche: no_signal", "NO SIGNAL"])},
        ]
    )
    return Event(time=AUTUMN + chance.uniform(0, 5 * 86400), door=chance.choice(["door", "Kühlhaus"]), **fields)


@pytest.fixture
def firm(office):
    office.configure('[time]\nzone = "Europe/Berlin"\n')
    for number, name in NAMES.items():
        office.add(name, str(number), staff_id=f"E{number}")
    return office


@pytest.fixture
def merged(firm):
    """The site, and its log, whose times are in no order."""
    chance = random.Random(1)
    add(firm, *(any_event(chance) for _ in range(150)))
    with firm.client() as client:
        yield client, list(client.send(SearchLog()))


def any_filters(chance, events):
    """Some filters, and the events that meet them."""
    since, until = sorted(AUTUMN + 3600 * hours for hours in chance.sample(range(120), 2))
    user, actor, text = chance.choice(list(NAMES)), chance.choice(list(ACTORS)), chance.choice(list(TEXTS))
    kind, granted = chance.choice(["decision", "changed", "fault"]), chance.random() < 0.5
    tests = {
        "person": (f"E{user}", lambda event: user in people_in(event)),
        "door": ("kuhlhaus", lambda event: event.door == "Kühlhaus"),
        "actor": (actor, lambda event: event.actor in ACTORS[actor] or (actor, event.actor) == ("a", "a test")),
        "event": (kind, lambda event: event.kind == kind),
        "granted": (granted, lambda event: event.granted == granted),
        "since": (datetime.fromtimestamp(since, BERLIN).isoformat(), lambda event: event.time >= since),
        "until": (f"{datetime.fromtimestamp(until, BERLIN):%F %T %Z}", lambda event: event.time < until),
        "text": (text, TEXTS[text]),
    }
    chosen = chance.sample(list(tests), chance.randrange(4))
    return {key: tests[key][0] for key in chosen}, [
        each for each in events if all(tests[key][1](each) for key in chosen)
    ]


@pytest.mark.parametrize("few", [1, 30, 1000])
def test_every_way_in_gives_the_same_entries_pages_and_counts(few, merged, monkeypatch):
    monkeypatch.setattr(log_index, "FEW", few)
    monkeypatch.setattr(audit, "STRETCH", 40)
    monkeypatch.setattr(queries, "MOST_COUNTED", 25)
    (client, events), chance = merged, random.Random(few)
    if few == 30:
        client.send(SearchPeople())  # Names then come from the index that this leaves in memory.
    for _ in range(60):
        filters, fitting = any_filters(chance, events)
        expected = [each.sequence for each in fitting]
        assert [each.sequence for each in client.send(SearchLog(**filters))] == expected, filters
        pages = [client.send(ReadLogPage(**filters, count=20))]
        while pages[-1].older:
            pages.append(client.send(ReadLogPage(**filters, count=20, before=pages[-1].older)))
        assert [each.sequence for page in pages for each in page.entries] == expected[::-1]
        exact = len(expected) <= 25 or not filters
        assert {str(page.total) for page in pages} == {str(len(expected)) if exact else "over 25"}
        assert [page.newer for page in pages] == [None, *(page.entries[0].sequence + 1 for page in pages[:-1])]


@pytest.mark.parametrize("most_counted", [4, 1000])
def test_the_report_and_its_pages_agree_with_the_log(most_counted, merged, monkeypatch):
    monkeypatch.setattr(report, "MOST_COUNTED", most_counted)
    (client, events), chance = merged, random.Random(2)
    for _ in range(80):
        filters, fitting = any_filters(chance, events)
        if filters.keys() - {"person", "door", "since", "until"}:
            continue
        times = defaultdict(list)
        for event in sorted((each for each in fitting if each.granted), key=lambda each: each.time):
            times[datetime.fromtimestamp(event.time, BERLIN).date(), event.person.name].append(int(event.time))
        expected = sorted(
            ((*key, len(each), each[0], each[-1]) for key, each in times.items()), key=lambda r: r[0], reverse=True
        )
        rows = list(client.send(ReadReport(**filters)))
        assert [(r.day, r.person, r.entries, r.first.timestamp(), r.last.timestamp()) for r in rows] == expected
        pages = [client.send(ReadReportPage(**filters, count=2))]
        while pages[-1].next:
            pages.append(client.send(ReadReportPage(**filters, count=2, start=pages[-1].next)))
        assert [row for page in pages for row in page.rows] == rows
        assert {str(page.total) for page in pages} == {str(len(rows)) if len(rows) <= most_counted else "over 4"}


def test_exports_follow_the_filters_in_the_sites_zone_and_are_logged(firm, monkeypatch):
    add(firm, *(grant(1, f"2025-10-26T{time}") for time in ("00:10+02:00", "02:30+02:00", "02:30+01:00")))
    with firm.client() as client:
        rows = list(csv.DictReader(map(bytes.decode, client.send(ExportLog(since="2025-10-26 2am", until="4am")))))
        assert [(row["time"], row["local_time"], row["zone"]) for row in rows] == [
            (f"2025-10-26T02:30:00.000+0{hours}:00", "2025-10-26 02:30:00", "Europe/Berlin") for hours in (2, 1)
        ]
        lines = b"".join(client.send(ExportReport())).decode("utf-8-sig").splitlines()
        assert lines[1:] == ["2025-10-26,Émile Okafor,1,E1,3,00:10:00,02:30:00,Europe/Berlin"]
        exports = [(each.state, each.actor) for each in client.send(SearchLog(event="export"))]
    assert exports == [("the log", "a test"), ("the report of entries", "a test")]


def test_following_misses_nothing_and_outlives_a_rename_and_a_removal(firm):
    with firm.client() as client:
        news = client.send(ReadLogAfter(person="Ben Okafor", count=2))
        assert not news.entries
        late = add(firm, *(grant(user, "2020-01-01T00:00Z") for user in (3, 1, 3, 3)))
        firm.change("E3", name="Benedict")
        firm.remove("E3")
        seen = []
        while (news := client.send(news.following)).entries:
            seen += news.entries
    assert [each.kind for each in seen] == [*["decision"] * 3, "changed", "removed"] and seen[0].id == late[0].id


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"person": "Okafor"}, "nobody is enrolled as"),
        ({"person": "user:4"}, "nobody is enrolled as"),
        ({"since": "03/04/2030"}, "ambiguous"),
        ({"since": "2030-03-02", "until": "2030-03-01"}, "holds no time"),
        ({"text": "x" * 401}, "up to 400 characters"),
    ],
)
def test_a_bad_filter_is_refused_by_name(filters, cause, firm):
    with pytest.raises(ApplianceError, match=cause):
        firm.send(ReadLogPage(**filters))


def test_no_words_outlive_their_entries_in_the_index(firm):
    _, second, _ = add(firm, *(Event(kind=EventKind.FAULT, message=words) for words in ("one", "two", "two")))
    with firm.folder.store() as store:
        store.log.drop_oldest(second.sequence)
        assert not store.log.check().faults
    assert sql(firm, "SELECT words FROM log_patterns") == [("two",)]


def test_the_commands_name_the_zone_and_follow(firm):
    add(firm, grant(1, "2025-10-26T02:30+02:00"), grant(1, "2025-10-26T02:30+01:00", door="lab"))
    shown = firm("log", "--event", "Decision", "--until", "26 Oct 2025 3:00", status=0, TZ="Asia/Tokyo")
    assert shown.stdout.splitlines() == [
        "2025-10-26 02:30:00 CEST [door] granted Émile Okafor: face recognised",
        "2025-10-26 02:30:00 CET [lab] granted Émile Okafor: face recognised",
    ]
    assert shown.stderr == "Entries: 2 of 2. Times are in Europe/Berlin.\n"
    assert "alarm, backup, bundle" in firm("log", "--event", "decisions", status=2).stderr
    (row,) = firm.json("report", "--door", "lab")
    assert (row["person"], row["entries"], row["first"]) == ("Émile Okafor", 1, "2025-10-26T02:30:00+01:00")
    command = [*COMMAND, "log", "--follow", "--json", "--granted", "--last", "1"]
    with subprocess.Popen(command, env=firm.environment(), stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["door"] == "lab"
            add(firm, Event(kind=EventKind.LOCK), grant(2, "2025-01-01T00:00Z"))
            assert json.loads(follower.stdout.readline())["person"] == "Søren Berg"
        finally:
            follower.kill()


def test_the_command_drops_no_repeated_filter_and_confirms_a_file(office, tmp_path):
    office.add("Ada", "1")
    file = tmp_path / "log.csv"
    assert "Wrote" in office("log", "--event", "created", "--event", "enrolled", "--csv", file, status=0).stdout
    assert "created" in file.read_text() and "enrolled" in file.read_text()
    assert "--person takes one value" in office("log", "--person", "Ada", "--person", "Ben", status=2).stderr
