"""How long the console's pages take with 10,000 people and a million events, and whether cards wait on them.

Name a seeded site's folder to reuse it. Its console is switched on, and its owner gets a new password.
"""

import json
import re
import secrets
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from harness import COMMAND, Site, new_site, row
from large_site import FIRST_CARD, seed_large_site

from appliance.app import site as folders
from appliance.app.client import Client
from appliance.app.door_orders import Swipe
from appliance.app.people.changes import AccessChange
from appliance.app.people.commands import ChangePerson
from appliance.app.people.queries import FindPerson
from appliance.domain.actor import Actor

TARGET_MS = 300
TRIES = 5
SWIPES = 50
PAGES = (
    *("/", "/camera", "/enrol", "/visitors", "/cards", "/import", "/backup", "/people/4711"),
    *("/people", "/people?page=200", "/people?show=suspended", "/people?show=expired", "/people?show=valid"),
    *("/people?q=e", "/people?q=okafor+emile", f"/people?q=00{FIRST_CARD + 4711}", "/people?q=nobody"),
)


class Console:
    """A logged-in browser, without the browser."""

    def __init__(self, port: int, password: str) -> None:
        self._url, self._opener = f"http://127.0.0.1:{port}", build_opener(ProxyHandler({}), HTTPCookieProcessor())
        (token,) = re.findall('name="token" value="(.*?)"', self.get("/login"))
        self._opener.open(f"{self._url}/login", urlencode({"token": token, "password": password}).encode()).close()

    def get(self, path: str) -> str:
        with self._opener.open(self._url + path) as answer:
            return str(answer.read().decode())


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - began)


def report(what: str, taken: list[float]) -> None:
    figure = f"{statistics.median(taken):.0f} ms in the median, {max(taken):.0f} at worst"
    row(what, figure, f"{TARGET_MS} ms", max(taken) < TARGET_MS)


def time_pages(console: Console, client: Client) -> None:
    for path in PAGES:
        report(path, [milliseconds(console.get, path) for _ in range(TRIES)])
    person, taken = client.send(FindPerson(reference="user:4711")), []
    for turn in range(TRIES):
        client.send(ChangePerson(person=person.id, access=AccessChange(extended=turn % 2 == person.extended)))
        taken.append(milliseconds(console.get, "/people?q=okafor"))
    report("The first search after a change", taken)


def time_cards(console: Console, client: Client) -> None:
    def swipes() -> list[float]:
        return [milliseconds(client.send, Swipe(card=str(FIRST_CARD + number))) for number in range(1, SWIPES)]

    def browse() -> None:
        while not done.is_set():
            for path in PAGES:
                console.get(path)

    report("A card, with the console idle", swipes())
    done, browser = threading.Event(), threading.Thread(target=browse)
    browser.start()
    report("A card, with pages loading without a pause", swipes())
    done.set()
    browser.join()


def measure(site: Site) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, password = probe.getsockname()[1], secrets.token_hex()
    (site.home / "config.toml").write_text(f"[console]\nport = {port}\n")
    subprocess.run(
        [*COMMAND, "console", "password"],
        input=password,
        text=True,
        env=site.environment,
        capture_output=True,
        check=True,
    )
    command = [*COMMAND, "run", "--json", "--camera", "none"]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE) as daemon:
        events = map(json.loads, daemon.stdout or ())
        next(event for event in events if event["event"] == "console")
        reader = threading.Thread(target=list, args=(events,))
        reader.start()
        try:
            console = Console(port, password)
            row("The first search after the start", f"{milliseconds(console.get, '/people'):.0f} ms")
            with Client(folders.Site(site.home), Actor.owner("benchmark")) as client:
                time_pages(console, client)
                time_cards(console, client)
        finally:
            daemon.terminate()
            reader.join()


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Site(Path(sys.argv[1])))
    else:
        with new_site("builtin") as large:
            seed_large_site(large.home)
            measure(large)
