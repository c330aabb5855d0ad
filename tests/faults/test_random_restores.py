"""Seeded runs of changes, kills, damage and restores, in which access once taken away must stay away."""

import os
import random
import shutil
import signal
import sys
from collections import Counter
from contextlib import closing, suppress

import pytest

from appliance.app.door_orders import Lockdown
from appliance.app.enrolment.command import Enrol
from appliance.app.people.visitors import IssuePass
from appliance.app.state import SiteState
from appliance.domain.credential import hash_secret
from appliance.domain.errors import ApplianceError, Conflict
from support.backups import flip, put_back, saved
from support.doorstep import Doorstep

CONFIG = "time.trust = 'always'\ngroups = { staff = 'always', former = 'never' }\n"
STEPS = 12


def rights(site):
    """Everything that opens the door at present, or would but for a lockdown."""
    with closing(SiteState(site.folder)) as state:
        found = set() if state.lockdown.on else {"no lockdown"}
        for person in state.store.people:
            if person.suspended or person.groups == ("former",) or str(person.valid_until) < "2021":
                continue
            ways = {*person.valid_cards, *([person.pin.hash] if person.pin else ())}
            ways |= set(range(person.visitor.uses_left)) if person.visitor else set()
            ways |= {crop.model_dump_json() for crop in state.store.faces.crops(person.number).values()}
            found |= {(person.id, way, person.factors) for way in ways}
        return found


class Run:
    def __init__(self, site, faces, seed, counts):
        self.site, self.faces, self.counts, self.draw = site, faces, counts, random.Random(seed)
        self.backups, self.copies, self.pins = [], [], {}

    def play(self):
        for _ in range(3):
            self.enrol()
        self.back_up()
        for _ in range(STEPS):
            self.draw.choices([self.change, self.kill, self.back_up, self.disaster], [6, 2, 1, 2])[0]()
        self.disaster()

    def enrol(self):
        card, face = str(self.draw.randrange(10**9)), self.draw.choice([None, *self.faces])
        held = {"cards": [card], "face": face, "pin_hash": hash_secret(card)}
        with suppress(Conflict):  # The face is someone else's.
            self.site.send(Enrol(name=f"P{card}", consent="yes", factors=None if face else "credential", **held))

    def change(self):
        draw, site, people = self.draw, self.site, list(self.site.people().values())
        kind = draw.choices(["enrol", "pass", "lockdown", "remove", "set"], [1, 1, 1, 1, 7])[0]
        person = draw.choice(people) if people else None
        if kind == "pass":
            issued = site.send(IssuePass(name="Guest", valid_until="2099-01-01", uses=2))
            self.pins[issued.person.number] = issued.pin
        elif kind == "lockdown":
            site.send(Lockdown(on=draw.random() < 0.6))
        elif kind == "enrol" or not person:
            self.enrol()
        elif kind == "remove":
            site.remove(person.id)
        elif person.visitor:
            with closing(Doorstep(site)) as door:
                door.pin(person.number, self.pins.get(person.number, "000000"))
        else:
            changes = [
                {"cards": [str(draw.randrange(10**9))]},
                {"lost_cards": person.valid_cards},
                {"suspended": not person.suspended},
                {"valid_until": draw.choice(["2020-01-01", "2099-01-01"])},
                {"groups": [draw.choice(["staff", "former"])]},
                {"drop_pin": True},
                {"pin_hash": hash_secret("654321")},
                {"factors": draw.choice(["credential", "credential+face"])},
                {"drop_shots": [draw.choice([1, 2])]},
            ]
            with suppress(ApplianceError):  # Such as a shot that they no longer have.
                site.change(person.id, **draw.choice(changes))
        self.counts["changes"] += 1

    def killed(self, work, most_steps):
        """Kills it before one of its dealings with a file or a database."""
        left = self.draw.randrange(most_steps)
        if not (child := os.fork()):

            def count(event, _):
                nonlocal left
                if event in ("open", "sqlite3.connect", "os.rename", "os.remove") and (left := left - 1) == -1:
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                sys.addaudithook(count)
                work()
            finally:
                os._exit(0)
        self.counts["kills"] += bool(os.waitpid(child, 0)[1])

    def kill(self):
        self.killed(self.change, 25)

    def back_up(self):
        self.backups.append(saved(self.site))
        with self.site.folder.store() as store:
            store.database.copy_to(copy := self.site.home.parent / "copy.db")
        self.copies.append(copy.read_bytes())

    def disaster(self):
        draw, folder, allowed = self.draw, self.site.folder, rights(self.site)
        database, whole = folder.database_path, not list(folder.home.glob("site.access-*"))
        harm = draw.choice(["deleted", "first byte", "page", "cut", "bits", "key", "earlier copy"])
        if harm == "deleted":
            database.unlink()
        elif harm == "first byte":
            flip(database)
        elif harm == "page":
            with database.open("r+b") as file:
                file.seek(4096 * draw.randrange(database.stat().st_size // 4096))
                file.write(bytes(4096))
        elif harm == "cut":
            os.truncate(database, draw.randrange(database.stat().st_size))
        elif harm == "bits":
            for _ in range(20):
                flip(database, draw.randrange(database.stat().st_size))
        elif harm == "key":
            database.unlink()
            folder.key_path.unlink()
        elif whole:  # An earlier copy can be told only by the record, so here that is left alone.
            database.write_bytes(draw.choice(self.copies))
        if harm != "earlier copy" and draw.random() < 0.3:
            path, whole = draw.choice([folder.access_path, folder.access_path, folder.ledger_path]), False
            if path.exists():
                path.unlink() if draw.random() < 0.3 else flip(path, draw.randrange(path.stat().st_size))
        content = draw.choice(self.backups)
        if draw.random() < 0.3:
            self.killed(lambda: put_back(self.site, content), 90)
        put_back(self.site, content)
        assert rights(self.site) <= allowed, harm
        self.counts["restores"] += 1
        self.counts["rights"] += len(allowed)
        self.counts["rights kept"] += len(rights(self.site))


@pytest.mark.usefixtures("quick_scrypt")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_access_once_taken_away_stays_away(office, new_office, thorough):
    office.configure(CONFIG)
    faces, counts = [office.shots(face, slice(2)) for face in (1, 2, 3, 4)], Counter()
    for seed in range(200 if thorough else 4):
        site = new_office(f"seed-{seed}", create=False)
        shutil.copytree(office.home, site.home)
        try:
            Run(site, faces, seed, counts).play()
        except BaseException as failure:
            failure.add_note(f"seed {seed}")
            raise
        shutil.rmtree(site.home)
    print(f"\n{dict(counts)}")
    assert counts["rights kept"] > counts["rights"] / 3  # Shutting everyone out would keep the invariant too.
