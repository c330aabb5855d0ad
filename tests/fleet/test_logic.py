"""The parts that do no I/O: codes, the narrower of two records or groups, and a door's progress."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.access.rules import objection
from appliance.app.fleet.address import Broker
from appliance.app.fleet.code import Code
from appliance.app.fleet.rules import GroupRule, Limits, Rules
from appliance.config.file import Config
from appliance.domain.credential import IssuedCard
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.fleet.effects import narrower, takes_away
from appliance.fleet.head.progress import Progress
from appliance.fleet.messages import LEFT, Report, digest

CODE = Code(fleet="0" * 8, door="1" * 12, secret=bytes(range(16)), broker=Broker(servers=["head.lan:8471"]))
SPANS = (
    "Mon-Fri 08:00-18:00",
    "Fri 22:00-06:00",
    "daily 20:00-02:00",
    "weekends",
    "holidays 09:00-12:00",
    "Tue 00:00-09:00",
)
RULES = Rules(
    groups={"day": GroupRule(spans=SPANS[:1]), "night": GroupRule(spans=SPANS[1:3])}, holidays=[date(2030, 1, 2)]
)

moments = st.integers(0, 14 * 48).map(lambda each: datetime(2030, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * each))
dates = st.none() | moments | moments.map(datetime.date)
people = st.builds(
    Person,
    id=st.just("a"),
    number=st.just(1),
    name=st.just("Ada"),
    consents=st.just(()),
    factors=st.sampled_from(["face", "credential", "credential+face"]),
    groups=st.lists(st.sampled_from(["day", "night"]), unique=True).map(tuple),
    cards=st.dictionaries(st.sampled_from("123"), st.booleans()).map(
        lambda cards: tuple(IssuedCard(number=number, lost=lost) for number, lost in cards.items())
    ),
    suspended=st.sampled_from([False, False, True]),
    valid_from=dates,
    valid_until=dates,
)
groups = st.builds(
    GroupRule,
    spans=st.none() | st.lists(st.sampled_from(SPANS), max_size=3).map(tuple),
    doors=st.lists(st.sampled_from(["front", "lab"]), unique=True).map(tuple),
)


def admitted(person, at, rules=RULES):
    return not objection(rules.applied_to(Config(), person.groups), person, Reason.CREDENTIAL_AND_FACE, at)


def test_a_code_survives_mail():
    wrapped = "\r\n".join(CODE.text[start : start + 60] for start in range(0, len(CODE.text), 60))
    assert Code.parse(f'\ufeff "{wrapped.upper()}"\n') == CODE


@given(st.integers(0, len(CODE.text) - 2), st.sampled_from(["", "a", "7", "é", "aa"]))
def test_a_mistyped_code_is_refused(place, typed):
    text = CODE.text[:place] + typed + CODE.text[place + 1 :]
    if text != CODE.text:
        with pytest.raises(ApplianceError, match="code"):
            Code.parse(text)


@given(people, people, st.lists(moments, min_size=10, max_size=10))
def test_the_narrower_of_two_records_gives_nothing_that_either_withholds(one, other, times):
    both = narrower(one, other)
    assert set(both.valid_cards) <= set(one.valid_cards) & set(other.valid_cards)
    assert both.suspended or set(both.groups) <= set(one.groups) & set(other.groups)
    assert both.factors == "credential+face" or both.factors == one.factors == other.factors
    assert all(admitted(one, at) and admitted(other, at) for at in times if admitted(both, at))
    assert not takes_away(one, one) and not takes_away(both, both)


@given(groups, groups, st.lists(moments, min_size=30, max_size=30))
def test_a_group_within_another_opens_no_door_and_no_hour_that_either_withholds(one, other, times):
    member = Person(id="a", number=1, name="Ada", factors="face", consents=(), groups=("group",))

    def opens(rule):
        rules = RULES.model_copy(update={"groups": {"group": rule}})
        return {(door, at) for door in rule.doors or ["the head's"] for at in times if admitted(member, at, rules)}

    assert opens(one.within(other)) <= opens(one) & opens(other)
    assert one.within(one) == one and not opens(one.within(None))


@given(groups, groups, groups, st.lists(moments, min_size=30, max_size=30))
def test_no_edit_gives_back_what_a_group_lost_until_the_config_has_dropped_that_too(restored, later, edited, times):
    member = Person(id="a", number=1, name="Ada", factors="face", consents=(), groups=("group",))
    restored, later, edited = (
        RULES.model_copy(update={"groups": {"group": each}}) for each in (restored, later, edited)
    )

    def doors(rules):
        return rules.groups["group"].opens

    def hours(rules):
        return {at for at in times if admitted(member, at, rules)}

    limits = Limits().with_later(restored, later)
    for config in (restored, edited):
        in_force = limits.applied_to(config)
        assert hours(in_force) <= hours(config) and doors(in_force) <= doors(config)
        assert not (hours(in_force) & hours(restored)) - hours(later)
        assert not hours(in_force) or not (doors(in_force) & doors(restored)) - doors(later)
    assert limits.still_meant_for(later) == Limits() and limits.applied_to(later) == later


def test_a_limit_that_was_stored_as_two_rules_still_holds():
    rule = {"spans": ["Mon-Fri 08:00-18:00"], "doors": ["front", "lab"]}
    narrowed = {"spans": ["mondays 08:00-12:00"], "doors": ["front"]}
    limits = Limits.model_validate_json(json.dumps({"groups": {"staff": {"restored": rule, "narrowed": narrowed}}}))
    assert limits.applied_to(Rules(groups={"staff": rule})) == Rules(groups={"staff": narrowed})


steps = st.tuples(
    st.sampled_from(["change", "change", "send", "arrive", "lose", "report"]), st.integers(1, 3), st.integers(0, 2)
)


@given(st.lists(steps, min_size=40, max_size=80))
def test_whatever_is_lost_a_door_confirms_only_what_it_holds_and_ends_in_step(script):
    wanted, door, on_the_way, serial = dict.fromkeys((1, 2, 3), LEFT), {}, [], 0
    progress = Progress("session", {}, wanted.__getitem__)

    def compare():
        nonlocal progress, serial
        progress, serial, on_the_way[:] = Progress("session", dict(door), wanted.__getitem__), 0, []
        for number in wanted:
            progress.consider(number)

    def act(step, number=0, state=0):
        nonlocal serial
        if step == "change":
            wanted[number] = (LEFT, "a" * 12, "b" * 12)[state]
            progress.consider(number, urgent=state == 1)
        elif step == "send":
            while (number := progress.next_number()) is not None:
                on_the_way.append((number, progress.take(number)[0], progress.serial))
            progress.close_batch()
        elif step == "report":
            fields = {"link": "", "clock": 0, "busy": False, "log_end": 0, "release": ""}
            if not progress.hear(Report(session="session", serial=serial, digest=digest(door), **fields)):
                compare()
        elif on_the_way and step == "lose":
            del on_the_way[0]
        elif on_the_way:
            number, door[number], serial = on_the_way.pop(0)

    for each in script:
        act(*each)
        assert all(door.get(number, LEFT) == tag for number, tag in wanted.items() if progress.confirms(number))
    compare()
    for step in ("send", "arrive", "arrive", "arrive", "report") * 2:
        act(step)
    assert not progress.waiting and all(door.get(number, LEFT) == tag for number, tag in wanted.items())
