"""The door loop, the evaluator and the rules under random use, and the door's own stories."""

import itertools
from datetime import date, datetime, timedelta
from math import inf
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from appliance.access.decision import Decision
from appliance.access.door import Door
from appliance.access.evaluator import AttemptEvaluator
from appliance.access.rules import objection
from appliance.config.door import DoorConfig, DoorSections
from appliance.daemon.door_loop import DoorLoop
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.hardware.simulated import SimulatedLock
from appliance.preparation.standard import EXPERTS, Tuning
from appliance.recognition.evidence import Evidence, Sighting
from appliance.recognition.gallery import Gallery
from appliance.recognition.manifest import Design, DetectorEntry

USUAL, LONGER = 5, 15
CONFIG = DoorSections.model_validate(
    {
        "door": {"free_access": "lunch"},
        "schedules": {"lunch": "daily 12:00-13:00", "days": "daily 08:00-18:00"},
        "groups": {"staff": "days"},
    }
)
OWNER, SLOW, STAFF, VISITOR, SUSPENDED, STRANGER = range(1, 7)
TERMS = {
    OWNER: {"factors": "face"},
    SLOW: {"factors": "credential", "extended": True},
    STAFF: {"factors": "credential+face", "groups": ("staff",)},
    VISITOR: {"factors": "credential", "valid_until": date(2030, 3, 1)},
    SUSPENDED: {"factors": "face", "suspended": True},
}
PEOPLE = {key: Person(id=str(key), number=key, name=str(key), consents=(), **TERMS[key]) for key in TERMS}
AXES = np.eye(128, dtype=np.float32)
DETECTOR = DetectorEntry(kind="yunet", graph="none")
DESIGN = Design(name="t", origin="", licence="", detector=DETECTOR, experts=EXPERTS, matchers=Tuning.shipped().matchers)


class Doorway(RuleBasedStateMachine):
    """Keeps its own account of until when the lock may be released, from what was shown and not what was decided."""

    def __init__(self):
        super().__init__()
        self.now, self.wall, self.trusted = 0.0, datetime(2030, 3, 1, 11, 59, 30), True
        self.entry_until = self.exit_until = -inf
        self.lockdown, self.active, self.carded = False, set(), {}
        self.frames = itertools.count()
        self.clock = patch("appliance.daemon.door_loop.local_time", lambda *_: self.local)
        self.clock.start()
        gallery = Gallery(DESIGN, 1e-3)
        for number in (OWNER, STAFF, SUSPENDED):
            gallery.put(number, {"sface": AXES[number]})
        self.evaluator = AttemptEvaluator(
            gallery, PEOPLE.get, veto=lambda *grant: objection(CONFIG, *grant, self.local)
        )
        self.lock, self.events = SimulatedLock(), []
        self.loop = DoorLoop(CONFIG, self.lock, self.events.append)

    def teardown(self):
        self.clock.stop()

    @property
    def local(self):
        return self.wall if self.trusted else None

    @property
    def released(self):
        return bool(self.lock.changes) and self.lock.changes[-1][1]

    def allow(self, seconds):
        if not self.lockdown:
            self.entry_until = max(self.entry_until, self.now + seconds)

    def pass_on(self, decisions):
        for decision in decisions:
            self.loop.turn(lambda now, decision=decision: self.loop.door.decide(decision, now), self.now)

    @rule(seconds=st.sampled_from([0.1, 1, USUAL - 0.1, USUAL, LONGER, 40]))
    def wait(self, seconds):
        """The loop wakes only when it has asked to."""
        end = self.now + seconds
        while self.now < end:
            step = min(self.loop.door.due(self.now), self.now + 1, end)
            if self.released and not self.unlimited:
                assert step <= max(self.entry_until, self.exit_until)
            self.now, self.wall = step, self.wall + timedelta(seconds=step - self.now)
            self.loop.turn(bool, self.now)
            self.released_only_with_a_cause()

    @rule(who=st.sampled_from(list(PEOPLE)))
    def card(self, who):
        self.carded[who] = self.now
        if who == SLOW or (who == VISITOR and self.trusted and self.wall.date() <= date(2030, 3, 1)):
            self.allow(LONGER if who == SLOW else USUAL)
        self.pass_on(self.evaluator.claim(PEOPLE[who], self.now))
        assert who != SLOW or self.lockdown or self.released

    @rule(who=st.sampled_from([OWNER, STAFF, SUSPENDED, STRANGER]), live=st.booleans(), frames=st.integers(1, 4))
    def face(self, who, live, frames):
        for _ in range(frames):
            self.wait(0.1)
            on_duty = self.trusted and 8 <= self.wall.hour < 18 and self.now - self.carded.get(STAFF, -inf) < 13
            if live and (who == OWNER or (who == STAFF and on_duty)):
                self.allow(USUAL)
            evidence = Evidence(
                {"sface": AXES[who]}, {"networks": 2, "motion": 1.5} if live else {"networks": -4}, next(self.frames)
            )
            self.pass_on(self.evaluator.see(Sighting(self.now, who, None, evidence)))

    @rule()
    def vision_dies(self):
        self.pass_on(self.evaluator.finish(self.now))

    @rule(who=st.sampled_from(list(PEOPLE)))
    def log_fails(self, who):
        self.pass_on([Decision(Reason.LOG_FAILED, PEOPLE[who])])

    @rule(name=st.sampled_from(["exit", "contact", "tamper", "fire"]), active=st.booleans())
    def switch(self, name, active):
        pressed = name == "exit" and active and name not in self.active
        if pressed:
            self.exit_until = self.now + USUAL
        (self.active.add if active else self.active.discard)(name)
        self.loop.turn(lambda now: self.loop.door.sense(name, active, now), self.now)
        assert self.released or not pressed

    @rule()
    def unlock(self):
        self.allow(USUAL)
        self.loop.turn(self.loop.door.unlock, self.now)

    @rule(on=st.booleans())
    def lock_down(self, on):
        self.lockdown, self.entry_until = on, -inf if on else self.entry_until
        self.loop.turn(lambda _: self.loop.door.lock_down(on), self.now)

    @rule(hours=st.sampled_from([-9000, -12, -1, 0, 0.5, 1, 12, 9000]), trusted=st.booleans())
    def clock_jumps(self, hours, trusted):
        self.wall, self.trusted = self.wall + timedelta(hours=hours), trusted
        self.loop.turn(bool, self.now)

    @property
    def unlimited(self):
        return "fire" in self.active or (self.trusted and self.wall.hour == 12 and not self.lockdown)

    @invariant()
    def released_only_with_a_cause(self):
        assert self.released or not self.unlimited
        assert not self.released or self.unlimited or self.now < max(self.entry_until, self.exit_until)

    @invariant()
    def every_change_is_told(self):
        told = [event.state == "released" for event in self.events if event.kind == "lock"]
        assert told == [released for _, released in self.lock.changes]


TestDoorway = Doorway.TestCase
TestDoorway.settings = settings(max_examples=150, stateful_step_count=40)


def play(story, **config):
    """Words are acts and numbers are waits."""
    door, now = Door(DoorConfig(**config)), 0.0
    for word in story.split():
        if word[0].isdigit():
            end = now + float(word)
            while now < end:
                now = min(door.due(now), end)
                door.tick(now)
        elif word in ("grant", "slow"):
            door.decide(Decision(Reason.CREDENTIAL, PEOPLE[SLOW if word == "slow" else OWNER]), now)
        elif word[1:] == "lockdown":
            door.lock_down(word[0] == "+")
        elif word[1:] == "free":
            door.free_access = word[0] == "+"
        else:
            door.sense(word[1:], word[0] == "+", now)
        state = door.tick(now)
    return state


@pytest.mark.parametrize(
    ("story", "cause", "alarms"),
    [
        ("grant 4.9", "grant", []),
        ("grant 5", None, []),
        ("slow 14.9", "grant", []),
        ("slow 1 grant 10", "grant", []),
        ("grant +contact -contact", None, []),
        ("grant +contact grant -contact", "grant", []),
        ("grant 5.5 +contact", None, []),
        ("grant 7 +contact", None, ["forced"]),
        ("+contact grant", "grant", ["forced"]),
        ("+contact -contact", None, []),
        ("grant +contact 34.9", None, []),
        ("grant +contact 35", None, ["held open"]),
        ("slow +contact 44", None, []),
        ("+free +contact 900", "free access", []),
        ("+free +contact -contact", "free access", []),
        ("+free +contact 900 -free 30", None, ["held open"]),
        ("+exit 60", None, []),
        ("+exit 20 +contact", None, []),
        ("+free +lockdown", None, []),
        ("grant +lockdown -lockdown", None, []),
        ("+lockdown grant -lockdown", None, []),
        ("+lockdown +exit", "exit button", []),
        ("+lockdown +fire +contact 900", "fire", ["fire"]),
        ("+fire -fire", None, []),
        ("+tamper", None, ["tamper"]),
    ],
)
def test_each_story_ends_as_it_should(story, cause, alarms):
    state = play(story)
    assert (state.cause, sorted(state.alarms)) == (cause, alarms)
    assert state.buzzing == bool(set(alarms) - {"fire"})


def test_a_door_with_a_handle_can_do_without_the_forced_alarm():
    assert play("+contact 30", forced_alarm=False).alarms == {"held open"}


@pytest.mark.parametrize("failing", ["release", "relock"])
def test_a_lock_that_fails_is_relocked_before_the_loop_ends(failing):
    lock = SimulatedLock()
    works, errors = getattr(lock, failing), [OSError("no such device")]

    def fails_once():
        if errors:
            raise errors.pop()
        works()

    setattr(lock, failing, fails_once)
    loop = DoorLoop(DoorSections(door=DoorConfig(release_seconds=0.01)), lock, print)
    loop.unlock()
    with pytest.raises(OSError, match="no such device"):
        loop.run()
    assert lock.changes[-1][1] is False
