"""The whole daemon under random use, with restarts, damage, a log that cannot be written and jumps of the clock."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from appliance.app.door_orders import Lockdown, Unlock
from appliance.app.people.changes import AccessChange
from appliance.app.people.commands import ChangePerson, RemovePerson
from appliance.domain.errors import ApplianceError
from support.hand_driven import HandDriven, spoil_row, sql, zero_page
from support.sites import Site

DAY = 86400
CONFIG = "time.trust = 'always'\ndoor.release_seconds = 120\ngroups.nobody = 'never'"
ANN, BEN, GUEST, BARRED, STRANGER = range(1, 6)  # Each one's user number and card. The guest has two days.
WRITES = {"log_full": "log", "settings_full": "settings"}


class BadDays(RuleBasedStateMachine):
    """Keeps its own account of who may enter, from what was done and not from what the door decided."""

    def __init__(self, template, ids):
        super().__init__()
        self.folder, self.ids = tempfile.TemporaryDirectory(), ids
        self.site = Site(shutil.copytree(template.home, Path(self.folder.name) / "site"))
        self.offset = self.furthest = 0
        real = time.time
        self.clock = patch("time.time", lambda: real() + self.offset)
        self.clock.start()
        self.allowed, self.lockdown, self.full = {ANN, BEN, GUEST}, False, False
        self.start()

    def start(self):
        self.door, self.cause = HandDriven(self.site), None
        self.earlier = {each.id for kind in ("lock", "decision") for each in self.door.logged(kind)}
        self.furthest = self.offset if self.offset > self.furthest and not self.full else self.furthest

    def stop(self):
        self.door.__exit__()
        assert not self.door.released

    def teardown(self):
        self.stop()
        self.clock.stop()
        self.folder.cleanup()

    @rule(who=st.sampled_from([ANN, BEN, GUEST, BARRED, STRANGER]), age=st.sampled_from([0, 0, 0, 4]))
    def card(self, who, age):
        may = who in self.allowed and not (self.lockdown or self.full or age)
        in_dates = who != GUEST or self.furthest <= self.offset < 2 * DAY
        granted = self.door.card(str(who), age).granted
        assert granted <= (may and in_dates)
        assert granted or not may or who == GUEST, "trouble elsewhere shut them out"
        if granted:
            assert self.door.released
            self.cause = self.cause or "entry"
            self.furthest = max(self.furthest, self.offset)

    @rule()
    def unlock(self):
        with suppress(ApplianceError):
            self.door.send(Unlock())
            assert self.door.released and not (self.lockdown or self.full)
            self.cause = self.cause or "entry"

    @rule()
    def press_exit(self):
        self.door.press_exit()
        assert self.door.released
        self.cause = "exit"

    @rule()
    def walk_through(self):
        self.door.walk_through()
        self.cause = None

    @rule(on=st.booleans())
    def lock_down(self, on):
        try:
            self.door.send(Lockdown(on=on))
        except ApplianceError:
            assert self.full and not on
        else:
            self.lockdown, self.cause = on, None if on and self.cause == "entry" else self.cause

    @rule(who=st.sampled_from([BEN, GUEST]), remove=st.booleans())
    def take_access_away(self, who, remove):
        suspension = ChangePerson(person=self.ids[who], access=AccessChange(suspended=True))
        with suppress(ApplianceError):
            self.door.send(RemovePerson(person=self.ids[who]) if remove else suspension)
            self.allowed.discard(who)

    @rule()
    def disk_fills_or_is_freed(self):
        """Triggers stand in for the disk, since filling a real one needs the right to mount."""
        self.full = not self.full
        for name, table in WRITES.items():
            refusal = f"CREATE TRIGGER {name} BEFORE INSERT ON {table} BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
            sql(self.site, refusal if self.full else f"DROP TRIGGER {name}")

    @rule(days=st.sampled_from([-20000, -1, 0, 1, 5]))
    def clock_jumps(self, days):
        self.offset = days * DAY

    @rule(who=st.sampled_from([BEN, GUEST]))
    def a_record_decays(self, who):
        spoil_row(self.site, "records", who)
        self.allowed.discard(who)

    @rule(config=st.sampled_from([CONFIG, "", "[door"]), cut_bundle=st.booleans())
    def restart(self, config, cut_bundle):
        self.stop()
        self.site.configure(config)
        if cut_bundle:
            next(self.site.home.glob("*.bundle")).write_bytes(b"PK")
        self.start()

    @precondition(lambda self: not self.full)
    @rule(table=st.sampled_from(["log", "log_by_person", "handles", "templates"]), which=st.integers(0, 3))
    def restart_with_a_page_lost(self, table, which):
        self.stop()
        zero_page(self.site, table, which)
        self.start()

    @invariant()
    def no_release_without_a_cause(self):
        status = self.door.status()
        assert self.cause or not self.door.released
        assert (status.door == "lockdown") == self.lockdown

    @invariant()
    def the_log_agrees_with_the_lock(self):
        self.door.status()
        moves, decisions = (
            [each for each in self.door.logged(kind) if each.id not in self.earlier] for kind in ("lock", "decision")
        )
        told, made = [each.state == "released" for each in moves], [each for _, each in self.door.lock.changes]
        assert told == (made[: len(told)] if self.full else made)
        grants = [each.attempt for each in decisions if each.granted]
        assert len(grants) == sum(each.granted for each in self.door.decisions)
        assert {each.attempt for each in moves if each.reason == "grant"} <= set(grants)


def test_no_bad_day_opens_the_door_or_parts_the_log_from_the_lock(office, thorough):
    office.configure(CONFIG)
    terms = {ANN: {}, BEN: {}, GUEST: {"valid_until": "+2d"}, BARRED: {"groups": ("nobody",)}}
    ids = {who: office.change(office.add(f"P{who}", str(who)).id, **terms[who]).id for who in terms}
    runs = settings(
        max_examples=200 if thorough else 6, stateful_step_count=30, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: BadDays(office, ids), settings=runs)
