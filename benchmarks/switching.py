"""`models install` on all cores against one, and how long a card waits meanwhile. Give a number for fewer people."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle, islice

from cards import Waits, running_door, waits_during
from harness import Site, data, new_site, people_in, row, standard_bundle

from appliance.app import site as folders
from appliance.app.client import Client
from appliance.app.enrolment.reader import FaceReader
from appliance.domain.actor import Actor
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Consent, Person

DIFFERENT_FACES = 200


@contextmanager
def site_with_crops(people: int) -> Iterator[Site]:
    """On the builtin bundle. Each person has one real crop, and the crops repeat."""
    with new_site("builtin") as site:
        faces, consents = [], (Consent(text="benchmark", time=0),)
        with Client(folders.Site(site.home), Actor.owner("benchmark")) as client:
            reader = FaceReader(client)
            for photos in islice(people_in(data() / "lfw").values(), DIFFERENT_FACES):
                with suppress(ApplianceError):
                    faces.append(reader.from_paths(photos[:1]).face)
        with folders.Site(site.home).store() as store, store.database.transaction():
            for face in islice(cycle(faces), people):
                identity, number = store.people.reserve()
                fields = {"name": f"Person {number}", "factors": "face", "spectra": ("visible",)}
                store.people.save(Person(id=identity, number=number, consents=consents, **fields))
                store.faces.add(number, face, keep_crops=True)
        yield site


def switch(people: int, cores: set[int]) -> tuple[Waits, float]:
    """With the cores that the command kept busy."""

    def install(site: Site) -> None:
        os.sched_setaffinity(0, cores)  # Of this thread, and so of the command.
        site("models", "install", bundle, "--force")

    with site_with_crops(people) as site, standard_bundle() as bundle, running_door(site):
        before = os.times()
        waits = waits_during(site, partial(install, site))
        after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return waits, used / waits.taken


def main(people: int) -> None:
    cores = os.sched_getaffinity(0)
    (one, _), (every, _) = switch(people // 10, {max(cores)}), switch(people // 10, cores)
    figure = f"{one.taken / every.taken:.1f}x ({every.taken:.0f} s against {one.taken:.0f})"
    row(f"`models install` at {people // 10:,} people, on {len(cores)} cores against one", figure)
    waits, busy = switch(people, cores)
    figure = f"{waits.taken:.0f} s, with {busy:.1f} of {len(cores)} cores busy"
    row(f"`models install` at {people:,} people", figure, "all cores", busy >= 0.75 * len(cores))
    row("Meanwhile", str(waits), "100 ms", waits.short)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
