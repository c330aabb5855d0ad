"""Links are cut, and doors, the head and the broker are killed, at random and in the middle of changes."""

import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

import pytest

from appliance.app.door_orders import Swipe
from appliance.app.fleet.orders import AwaitDoors
from appliance.app.log.queries import CheckLog
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventReason
from support.building import Cluster, eventually, logged

DOORS = {"front": {"staff", "science"}, "lab": {"science"}, "gate": None}  # None admits everyone.
FAULTS = ("link", "door", "head", "broker")
GROUPS = (["staff"], ["science"], ["science"], ["staff", "science"], [])


class Processes:
    """The real daemons, each of which can be killed and started again."""

    def __init__(self):
        self.running = {}

    def start(self, site):
        if site.home not in self.running:
            stack = ExitStack()
            self.running[site.home] = stack, stack.enter_context(site.running("--camera", "none"))

    def kill(self, site):
        if found := self.running.pop(site.home, None):
            found[1].process.kill()
            found[0].close()

    def kill_broker(self, site):
        for child in self.running[site.home][1].children() if site.home in self.running else ():
            with suppress(OSError):
                if Path(f"/proc/{child}/comm").read_text().strip() == "nats-server":
                    os.kill(child, signal.SIGKILL)

    def close(self):
        for stack, _ in self.running.values():
            stack.close()


class Operators:
    """They never stop: enrolling, moving, revoking and swiping. What they revoke, they never give back."""

    def __init__(self, building, seed):
        self.building, self.office, self.random = building, building.office, random.Random(seed)
        self.cards, self.made, self.failure = count(1), Counter(), None
        self.confirmed = []  # A door, a card that it must refuse, and how far its log had come by then.
        self.suspended_at_a_door = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self):
        self._stopping.set()
        self._thread.join()

    def _run(self):
        acts = (
            *[self.enrol] * 3,
            self.move,
            self.move,
            self.revoke,
            self.revoke,
            *[self.swipe] * 4,
            self.suspend_at_door,
        )
        try:
            while not self._stopping.wait(0.02):
                act = self.random.choice(acts)
                with suppress(ApplianceError, IndexError):  # Its daemon has just been killed, or there is nobody yet.
                    act()
                    self.made[act.__name__] += 1
                self.check()
        except BaseException as error:
            self.failure = error

    def _someone(self, site):
        return self.random.choice([each for each in site.people().values() if each.valid_cards and not each.suspended])

    def _door(self):
        return self.building.doors[self.random.choice(list(DOORS))].site

    def enrol(self):
        card = str(next(self.cards))
        self.office.add(f"Person {card}", card=card, groups=self.random.choice(GROUPS))

    def move(self):
        self.office.change(self._someone(self.office).id, groups=self.random.choice(GROUPS))

    def revoke(self):
        person, how = self._someone(self.office), self.random.randrange(3)
        if how:
            self.office.change(person.id, **({"suspended": True} if how == 1 else {"lost_cards": person.valid_cards}))
        else:
            self.office.remove(person.id)
        for name in self.office.send(AwaitDoors(user=person.number, seconds=0.3)).confirmed:
            site = self.building.doors[name].site
            self.confirmed.append((site, person, logged(site, count=1)[0].sequence))
            assert not admits(site, person), f"{name} confirmed what it did not have"

    def swipe(self):
        site = self._door()
        revoked = [person for at, person, _ in self.confirmed[-20:] if at == site]
        person = self.random.choice(revoked) if self.random.random() < 0.3 else self._someone(site)
        site.send(Swipe(card=person.valid_cards[0]))

    def suspend_at_door(self):
        if self.random.random() < 0.3:
            site = self._door()
            self.suspended_at_a_door.add(site.change(self._someone(site).id, suspended=True).id)

    def check(self):
        for site, person, _ in self.confirmed[-3:] + self.random.sample(self.confirmed, min(3, len(self.confirmed))):
            assert not admits(site, person), f"a confirmed revocation was undone at {site.home.name}"


def admits(site, revoked):
    with site.folder.store() as store, store.database.reading():
        person = store.people.by_card(revoked.valid_cards[0])
    return bool(person and not person.suspended and revoked.valid_cards[0] in person.valid_cards)


def terms(people):
    return {each.id: each.model_dump(exclude={"revision", "consents", "history"}) for each in people}


def pytest_generate_tests(metafunc):
    """The cluster's short run is in test_cluster.py."""
    thorough = metafunc.config.getoption("--thorough")
    metafunc.parametrize("servers", [pytest.param(0, id="own server"), *[pytest.param(3, id="cluster")] * thorough])


def test_all_doors_agree_afterwards_and_no_confirmed_revocation_is_undone(servers, new_building, tmp_path, thorough):
    chance, rounds = random.Random(15), 200 if thorough else len(FAULTS)
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster(tmp_path / "cluster", servers))) if servers else None
        building = new_building(ports=cluster and cluster.ports)
        office, doors = building.office, [building.add(name, not groups, start=False) for name, groups in DOORS.items()]
        building.head.stop()
        processes, sites = stack.enter_context(closing(Processes())), [office, *(each.site for each in doors)]
        for site in sites:
            processes.start(site)
        with closing(Operators(building, seed=16)) as operators:
            for done, fault in enumerate(chance.sample(FAULTS * (rounds // len(FAULTS)), rounds)):
                time.sleep(chance.uniform(0.3, 1.5))
                door, server = chance.choice(doors), chance.randrange(3)
                lost_for_good = cluster and done >= rounds * 3 // 4
                if fault == "link":
                    door.cut()
                elif fault != "broker":
                    processes.kill(office if fault == "head" else door.site)
                elif not cluster:
                    processes.kill_broker(office)
                elif not lost_for_good:
                    cluster.kill(server)
                time.sleep(chance.uniform(0, 0.5))
                for index in range(servers):
                    cluster.kill(index) if lost_for_good and not index else cluster.start(index)
                for each in doors:  # Some faults outlast the next, and so overlap with it.
                    if chance.random() < 0.7:
                        each.mend()
                for site in sites:
                    if chance.random() < 0.7:
                        processes.start(site)
                assert not operators.failure, operators.failure
        assert not operators.failure, operators.failure
        if cluster:
            cluster.kill(0)
        for each in doors:
            each.mend()
        for site in sites:
            processes.start(site)
        building.settle()
        building.settle()  # For what the head has made of the doors' logs.

        people = list(office.people().values())
        assert all(each.suspended for each in people if each.id in operators.suspended_at_a_door)
        for name, groups in DOORS.items():
            wanted = [each for each in people if groups is None or groups & set(each.groups)]
            assert terms(building.doors[name].site.people().values()) == terms(wanted)
        for site, person, sequence in operators.confirmed:
            assert not admits(site, person)
            assert not [each for each in logged(site, person=person.number, granted=True) if each.sequence > sequence]
        own = {name: [each.id for each in logged(door.site)] for name, door in building.doors.items()}
        eventually(lambda: {each.id for each in logged(office)} >= {each for ids in own.values() for each in ids})
        merged = logged(office)
        for name, ids in own.items():
            assert [each.id for each in merged if each.door == name][: len(ids)] == ids
        assert len({each.id for each in merged}) == len(merged)
        assert not [each for each in merged if each.reason in (EventReason.LOG_GAP, EventReason.LEARNED_FROM_DOOR)]
        assert not [fault for site in sites for fault in site.send(CheckLog()).faults]
        assert operators.made["swipe"] and operators.made["enrol"]
        print(f"\n{rounds} faults, {dict(operators.made)}, {len(operators.confirmed)} confirmed, {len(merged)} events")
