"""A head with 10,000 people and 100 doors on one machine: revocations, a new door, and cards while it catches up.

The head and the new door are real daemons. The 100 doors run the daemon's own sync service and writer, each on its own
site, in a few processes and without vision or a lock.
"""

import json
import multiprocessing
import socket
import statistics
import time
from contextlib import ExitStack, closing
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from cards import daemon
from harness import Site, new_site, row
from scale import NO_CROP, QUALITY

from appliance.app import site as folders
from appliance.app.client import Client
from appliance.app.door_orders import Swipe
from appliance.app.fleet.code import Code
from appliance.app.fleet.commands import InviteDoor
from appliance.app.fleet.orders import AwaitDoors, GetDoorsHealth
from appliance.app.maintenance import CreateSite
from appliance.app.people.commands import RemovePerson
from appliance.app.people.queries import FindPerson
from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.domain.actor import Actor
from appliance.domain.credential import IssuedCard
from appliance.domain.person import Consent, Person
from appliance.domain.shot import NewFace, NewShot
from appliance.fleet.door.join import join
from appliance.fleet.door.service import DoorService

PEOPLE, DOORS, PROCESSES = 10_000, 100, 4
DOORS_OF_A_TEAM = 3
GUARDS = 20  # They pass every door, and are removed one by one.
OWNER = Actor.owner("benchmark")


def populate(head: Site) -> None:
    """People with a card and a random template, written straight to the store."""
    names = [f"door {index}" for index in range(DOORS)]
    groups = {f"team{index}": (names * 2)[index : index + DOORS_OF_A_TEAM] for index in range(DOORS)} | {
        "guards": names
    }
    lines = [f'{name} = {{ schedule = "always", doors = {json.dumps(doors)} }}' for name, doors in groups.items()]
    (head.home / "config.toml").write_text("\n".join(["[groups]", *lines]))
    random, consents = np.random.default_rng(0), (Consent(text="benchmark", time=0),)
    with folders.Site(head.home).store() as store, store.database.transaction():
        for _ in range(PEOPLE):
            identity, number = store.people.reserve()
            terms = {
                "name": f"Person {number}",
                "factors": "credential",
                "cards": (IssuedCard(number=str(number)),),
                "groups": ("guards" if number <= GUARDS else f"team{number % DOORS}",),
            }
            store.people.save(Person(id=identity, number=number, consents=consents, spectra=("visible",), **terms))
            shot = NewShot(
                vectors={"sface": random.normal(size=128).astype("<f4").tobytes()}, crop=NO_CROP, quality=QUALITY
            )
            store.faces.add(number, NewFace(bundle=store.bundle, shots=(shot,)), keep_crops=False)


def run_doors(homes: list[Path], parent: Connection) -> None:
    """Gives each moment at which one of these doors committed a change, with the user numbers in it."""
    changes: list[tuple[float, list[int]]] = []
    with ExitStack() as running:
        for home in homes:
            writer = SiteWriter(running.enter_context(closing(SiteState(folders.Site(home)))))
            writer.followers.append(lambda touched, _: changes.append((time.monotonic(), list(touched))))
            running.enter_context(closing(DoorService(writer, None))).start()
        parent.recv()
        parent.send(changes)


def joined_site(head: Client, name: str, everyone: bool = False) -> Path:
    (bundle,) = head.site.home.glob("*.bundle")
    with Client(folders.Site(head.site.home.parent / name), OWNER) as client:
        client.send(CreateSite(bundle=bundle))
        if not everyone:  # Without vision it is never read.
            client.site.keep_bundles()
        join(client, Code.parse(head.send(InviteDoor(door=name, everyone=everyone)).code), False)
        return client.site.home


def until_confirmed(head: Client) -> None:
    while not all(each.confirmed for each in head.send(GetDoorsHealth())):
        time.sleep(0.5)


def revocations(head: Client) -> tuple[dict[int, float], list[float]]:
    """When each was ordered, and how long the head waited for the last door's confirmation."""
    ordered, waits = {}, []
    for number in range(1, GUARDS + 1):
        person = head.send(FindPerson(reference=f"user:{number}"))
        ordered[number] = time.monotonic()
        head.send(RemovePerson(person=person.id))
        assert len(head.send(AwaitDoors(user=number, seconds=60)).confirmed) == DOORS
        waits.append(time.monotonic() - ordered[number])
        time.sleep(2)
    return ordered, waits


def new_door(head: Client) -> None:
    site = Site(joined_site(head, "gate", everyone=True))
    began, swipes, card = time.monotonic(), [], str(GUARDS + 1)
    with daemon(site), Client(folders.Site(site.home), OWNER) as door:
        while not next(each.confirmed for each in head.send(GetDoorsHealth()) if each.name == "gate"):
            for _ in range(10):
                start = time.monotonic()
                door.send(Swipe(card=card))
                swipes.append(1000 * (time.monotonic() - start))
                time.sleep(0.05)
    took, granted = time.monotonic() - began, len(site.json("log", "--granted", "--last", 10_000))
    row(f"A new door that admits all {PEOPLE - GUARDS:,}, from its start", f"{took:.1f} s", "60 s", took <= 60)
    figure = f"{statistics.median(swipes):.0f} ms in the median, {max(swipes):.0f} at worst"
    row("A card there meanwhile", f"{figure}, of {len(swipes)} ({granted} granted)", "100 ms", max(swipes) <= 100)


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def main() -> None:
    with new_site() as site, ExitStack() as running:
        populate(site)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        site("fleet", "init", "--listen", f"127.0.0.1:{port}")
        pid = running.enter_context(daemon(site))
        head = running.enter_context(Client(folders.Site(site.home), OWNER))
        homes, links = [joined_site(head, f"door {index}") for index in range(DOORS)], []
        began, context = time.monotonic(), multiprocessing.get_context("spawn")
        for index in range(PROCESSES):
            ours, theirs = context.Pipe()
            process = context.Process(target=run_doors, args=(homes[index::PROCESSES], theirs), daemon=True)
            process.start()
            running.callback(process.join, 30)
            running.callback(ours.close)
            links.append(ours)
        until_confirmed(head)
        records = sum(each.people or 0 for each in head.send(GetDoorsHealth()))
        row(f"Filling {DOORS} doors at once, with {records:,} records", f"{time.monotonic() - began:.0f} s")
        time.sleep(3)
        ordered, waits = revocations(head)
        new_door(head)
        (broker,) = (
            int(each) for path in Path(f"/proc/{pid}/task").glob("*/children") for each in path.read_text().split()
        )
        row("Memory of the head's daemon, and of its broker", f"{megabytes(pid):.0f} MB, {megabytes(broker):.0f} MB")
        changes = []
        for link in links:
            link.send(None)
            changes += link.recv()
    delays = [at - ordered[each] for at, numbers in changes for each in numbers if at > ordered.get(each, at)]
    assert len(delays) == GUARDS * DOORS
    median, most = np.percentile(delays, [50, 99])
    figure = f"{median:.2f} s in the median, {most:.2f} s for 99%, {max(delays):.2f} s at worst, of {len(delays):,}"
    row("A removal, until it is in force at a door", figure, "1 s for 99%", most <= 1)
    row("The same, until the head has every confirmation", f"{statistics.median(waits):.2f} s in the median")


if __name__ == "__main__":
    main()
