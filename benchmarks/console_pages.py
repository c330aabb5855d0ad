"""How long the console and the API take with 10,000 people and a million events, and whether cards wait on them.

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
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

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
    *("/", "/camera", "/enrol", "/visitors", "/cards", "/import", "/backup", "/rules", "/operators", "/me"),
    *("/people", "/people?page=200", "/people?show=suspended", "/people?show=expired", "/people?show=valid"),
    *("/people?q=e", "/people?q=okafor+emile", f"/people?q=00{FIRST_CARD + 4711}", "/people?q=nobody", "/people/4711"),
    *("/log", "/log?before=500000", "/log?q=e", "/log?q=okafor", "/log?q=nothing+such", "/log?outcome=denied"),
    *("/log?person=E04711", "/log?door=roof", "/log?actor=ada", "/log?event=alarm&since=-90d&until=-60d"),
    *("/report", "/report?person=E04711", "/report?door=roof", "/report?until=-200d"),
)
READS = (
    *("openapi.json", "door", "health", "metrics", "alarms", "rules", "operators", "tokens", "door/unknown-cards"),
    *("people", "people?text=okafor&offset=500", "people?limit=500", "people/staff:E04711", "people/user:7/diagnosis"),
    *("events", "events?limit=1000", "events?text=okafor", "events?text=nothing+such", "events?granted=false&door=lab"),
    *("events?person=E04711", "events/stream?seconds=0", "report", "report?limit=1000", "people/user:7/export"),
    *("people.csv", "events.csv", "report.csv"),
)
FIRST_BYTES = 2**12  # An export is timed up to here, since it goes on for as long as there are rows.


class Console:
    """A logged-in browser, without the browser, and a program with a token."""

    def __init__(self, port: int, password: str, token: str) -> None:
        self._url, self._opener = f"http://127.0.0.1:{port}", build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        (form_token,) = re.findall('name="token" value="(.*?)"', self.get("/login"))
        self._opener.open(f"{self._url}/login", urlencode({"token": form_token, "password": password}).encode()).close()

    def get(self, path: str) -> str:
        with self._opener.open(self._url + path) as answer:
            return str(answer.read().decode())

    def call(self, method: str, path: str, body: object = None, whole: bool = False) -> bytes:
        content = None if body is None else json.dumps(body).encode()
        with self._opener.open(Request(f"{self._url}/api/v1/{path}", content, self._headers, method=method)) as answer:
            return bytes(answer.read(FIRST_BYTES if path.endswith(".csv") and not whole else None))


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


def time_api(console: Console) -> None:
    for path in READS:
        report(f"GET {path}", [milliseconds(console.call, "GET", path) for _ in range(TRIES)])
    taken = defaultdict(list)
    for _ in range(TRIES):
        for method, path, body in changes():
            taken[f"{method} {path}"].append(milliseconds(console.call, method, path, body))
    for call, times in taken.items():
        report(call, times)


def changes() -> list[tuple[str, str, object]]:
    """Together they leave the site as it was."""
    newcomer = {"name": "Newcomer", "staff_id": "new", "consent": "benchmark", "factors": "credential", "cards": ["5"]}
    return [
        ("POST", "people", newcomer),
        ("PATCH", "people/staff:new", {"suspended": True, "pin": "123456"}),
        ("DELETE", "people/staff:new", None),
        ("POST", "door/unlock", None),
        *(("PUT", "door/lockdown", {"on": on}) for on in (True, False)),
        ("PUT", "groups/guests", {"schedule": "always"}),
        ("DELETE", "groups/guests", None),
        ("POST", "tokens", {"name": "another", "role": "viewer"}),
        ("DELETE", "tokens/another", None),
    ]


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


@contextmanager
def serving(site: Site) -> Iterator[Console]:
    """The site's daemon, with its console switched on."""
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
    token = site("tokens", "add", secrets.token_hex(4), "--role", "owner").strip()
    command = [*COMMAND, "run", "--json", "--camera", "none"]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE) as daemon:
        events = map(json.loads, daemon.stdout or ())
        next(event for event in events if event["event"] == "console")
        reader = threading.Thread(target=list, args=(events,))
        reader.start()
        try:
            yield Console(port, password, token)
        finally:
            daemon.terminate()
            reader.join()


def measure(site: Site) -> None:
    with serving(site) as console, Client(folders.Site(site.home), Actor.owner("benchmark")) as client:
        row("The first search after the start", f"{milliseconds(console.get, '/people'):.0f} ms")
        time_pages(console, client)
        time_api(console)
        time_cards(console, client)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Site(Path(sys.argv[1])))
    else:
        with new_site("builtin") as large:
            seed_large_site(large.home)
            measure(large)
