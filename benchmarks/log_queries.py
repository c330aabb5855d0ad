"""The log's queries with 10,000 people and a million events. Name a seeded site's folder to reuse it.

It counts the processor's time, which other work on the machine hardly changes. The database is in the page cache.
"""

import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

from harness import new_site, row
from large_site import seed_large_site

from appliance.app.client import Client
from appliance.app.log.export import ExportLog
from appliance.app.log.queries import ReadLogPage
from appliance.app.log.report import ReadReportPage
from appliance.app.request import Request
from appliance.app.site import Site
from appliance.domain.actor import Actor
from appliance.store.people_index import roll_of

TARGET_MS = 300
PAGES: list[dict[str, Any]] = [
    {},
    {"before": 5000},
    {"person": "E04711"},
    {"event": "alarm"},
    {"granted": False, "before": 100_000},
    {"door": "roof"},
    {"actor": "ada"},
    {"since": "-2h"},
    {"until": "-300d"},
    {"since": "-200d", "until": "-100d", "door": "lab", "granted": False},
    {"text": "emile"},
    {"text": "okafor ben"},
    {"text": "kuche"},
    {"text": "no picture"},
    {"text": "nothing has these words"},
    {"text": "e"},
    # Each condition is common, and together they are rare or never met.
    {"text": "smith", "event": "lock"},
    {"text": "e", "event": "lock", "door": "lab"},
    {"text": "i", "door": "lab", "granted": True, "before": 2000},
    {"text": "lock", "granted": True},
    {"text": "chen", "door": "lab", "before": 2000},
    {"text": "a", "granted": False, "door": "warehouse", "until": "-200d"},
    {"text": "okafor", "granted": False, "before": 50_000},
]
REPORTS: list[dict[str, Any]] = [{}, {"person": "E04711"}, {"door": "roof"}, {"since": "-100d", "until": "-70d"}]


def milliseconds(home: Path, request: Request[Any]) -> tuple[float, Any]:
    """The median of three, each with a client of its own as a page has."""
    taken = []
    for _ in range(3):
        began = time.process_time()
        with Client(Site(home), Actor.owner("benchmark")) as client:
            reply = client.send(request)
        taken.append(1000 * (time.process_time() - began))
    return sorted(taken)[1], reply


def measure(home: Path) -> None:
    with Site(home).store() as store:
        roll_of(store)  # As the console does when it starts.
    for kind, label, cases in ((ReadLogPage, "Log", PAGES), (ReadReportPage, "Report", REPORTS)):
        for filters in cases:
            taken, page = milliseconds(home, kind(**filters))
            row(f"{label} {filters}", f"{taken:.0f} ms, {page.total} in all", f"{TARGET_MS} ms", taken < TARGET_MS)
    with Client(Site(home), Actor.owner("benchmark")) as client:
        began, lines = time.process_time(), client.send(ExportLog())
        next(lines), next(lines)
        first, count = 1000 * (time.process_time() - began), sum(1 for _ in islice(lines, 100_000))
        figure = f"the first after {first:.0f} ms, then {count / (time.process_time() - began):,.0f} a second"
        row("Exported entries", figure, f"{TARGET_MS} ms", first < TARGET_MS)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1]))
    else:
        with new_site("builtin") as site:
            seed_large_site(site.home)
            measure(site.home)
