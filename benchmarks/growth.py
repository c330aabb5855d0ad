"""Administration through the terminal, the console, the API and sync, on a site and on one ten times its size.

Each row gives both times, and a card's worst wait at the larger site meanwhile.
Name some words to run only the rows that have them.
"""

import base64
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from cards import GOAL_SECONDS, Waits, issue_card, waits_during
from console_pages import Console, serving
from harness import Site, data, new_site, people_in, row
from large_site import seed_large_site

from appliance.app import site as folders
from appliance.app.client import Client
from fleet import OWNER, daemon, joined_site, until_confirmed

PEOPLE, EVENTS = 1000, 20_000  # Of the smaller site.
ROWS, FOLDERS, PHOTOS = 200, 10, 2  # Of a sheet; of a folder of people; of one person.
MOST_GROWTH = 12  # Ten times the work, and some noise.
PASSPHRASE = "several words are best"
Tasks = dict[str, Callable[[], object]]
Results = Iterator[tuple[str, Waits]]


def sheet(prefix: str, rows: int, first_card: int) -> str:
    lines = (f"{prefix} {each},{prefix}{each},{first_card + each},credential" for each in range(rows))
    return "\n".join(["name,staff id,card,factors", *lines])


def in_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def well_photographed(rank: int, photos: int) -> list[Path]:
    return sorted(people_in(data() / "lfw").values(), key=len, reverse=True)[rank][:photos]


def at_the_terminal(site: Site, scale: int, files: Path) -> Tasks:
    (files / "staff.csv").write_text(sheet("Typed", ROWS * scale, 10**7))
    lone = ((name, photos) for name, photos in people_in(data() / "lfw").items() if len(photos) == 1)
    consent, photos = ("--consent", "benchmark"), well_photographed(0, PHOTOS * scale)
    commands: dict[str, tuple[object, ...]] = {
        "people list": (),
        "people show": ("user:7",),
        "people set": ("user:7", "--add-card", "77"),
        "people remove": ("user:8", "--yes"),
        "people export": ("user:9", "--out", files / "person.zip"),
        "people export --csv": (files / "people.csv",),
        "people import": (files / "staff.csv", *consent),
        "enroll": ("From photos", *photos, *consent),
        "visitors add": ("Guest", "--until", "+2h"),
        "log --csv": (files / "log.csv",),
        "log --check": (),
        "report": (),
        "doctor": ("--camera", "none"),
        "backup": (files / "door.backup", "--passphrase-file", files / "passphrase"),
    }
    tasks: Tasks = {f"`{name}`": partial(site, *name.split(), *words) for name, words in commands.items()}
    return tasks | {"`enroll --import`": partial(site.enrol, dict(islice(lone, FOLDERS * scale)))}


def over_http(console: Console, scale: int) -> Tasks:
    photos = [in_base64(path.read_bytes()) for path in well_photographed(1, PHOTOS * scale)]
    staff = in_base64(sheet("Sent", ROWS * scale, 2 * 10**7).encode())
    calls: tuple[tuple[str, str, object], ...] = (
        ("POST", "people", {"name": "From uploads", "consent": "benchmark", "photos": photos}),
        ("POST", "imports", {"sheet": staff, "consent": "benchmark"}),
        ("DELETE", "people/user:10", None),
        ("GET", "people.csv", None),
        ("GET", "events.csv", None),
        ("GET", "report.csv", None),
        ("POST", "backup", {"passphrase": PASSPHRASE}),
    )
    tasks: Tasks = {f"API: {call[0]} {call[1]}": partial(console.call, *call, whole=True) for call in calls}
    return tasks | {f"Console: {page}": partial(console.get, page) for page in ("/people?q=e", "/log?q=e", "/report")}


def restores(site: Site, files: Path) -> Tasks:
    words = ("restore", files / "door.backup", "--passphrase-file", files / "passphrase", "--accept")
    targets = {"a new board": Site(files / "new"), "its own site": site}
    return {f"`restore` of that backup onto {name}": partial(target, *words) for name, target in targets.items()}


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def timed(site: Site, tasks: Tasks) -> Results:
    return ((name, waits_during(site, task)) for name, task in tasks.items())


def sync(site: Site) -> Results:
    """The site becomes a head. The card is swiped there."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site("fleet", "init", "--listen", f"127.0.0.1:{port}")

    def fill() -> None:
        doors.enter_context(daemon(Site(joined_site(head, "gate", everyone=True))))
        until_confirmed(head)

    with daemon(site), ExitStack() as doors, Client(folders.Site(site.home), OWNER) as head:
        while not listening(port):
            time.sleep(0.1)
        tasks: Tasks = {
            "Sync: filling a new door": fill,
            "Sync: a removal, until that door confirms it": partial(site, "people", "remove", "user:11", "--yes"),
        }
        yield from timed(site, tasks)


def measure(scale: int, words: list[str]) -> Results:
    def chosen(tasks: Tasks) -> Tasks:
        return {name: task for name, task in tasks.items() if not words or any(word in name for word in words)}

    with new_site() as site:
        files = site.home.parent
        (files / "passphrase").write_text(PASSPHRASE)
        seed_large_site(site.home, PEOPLE * scale, EVENTS * scale)
        issue_card(site)
        with serving(site) as console:
            yield from timed(site, chosen(at_the_terminal(site, scale, files) | over_http(console, scale)))
        for name, task in restores(site, files).items() if (files / "door.backup").exists() else ():
            began = time.perf_counter()
            task()
            yield name, Waits(time.perf_counter() - began, [])
        if not words or "Sync" in words:
            yield from sync(site)


def main(words: list[str]) -> None:
    small = dict(measure(1, words))
    for name, result in measure(10, words):
        growth, worst = result.taken / small[name].taken, max(result.each, default=0)
        figure = f"{result.taken:.2f} s against {small[name].taken:.2f} ({growth:.1f}x)"
        figure += f"; a card {1000 * worst:.0f} ms at worst" if result.each else ""
        row(name, figure, "10x; 100 ms", growth <= MOST_GROWTH and worst <= GOAL_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1:])
