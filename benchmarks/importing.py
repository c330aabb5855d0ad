"""How long a card waits at the running door while a sheet of 10,000 people is imported."""

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import COMMAND, Site, new_site, row

from appliance.app import site as folders
from appliance.app.client import Client
from appliance.app.door_orders import Swipe
from appliance.domain.actor import Actor

PEOPLE = 10_000
SHEETS = {
    "new": lambda number: f"Person {number},E{number},{number + 100},2040-01-01,credential",
    "given another card and end": lambda number: f"Person {number},E{number},{number + 10**6},2039-01-01,credential",
}


def waits_during_import(site: Site, rows: list[str]) -> tuple[float, list[float]]:
    """The seconds that the command takes, and those from each swipe to its logged grant."""
    sheet = site.home.parent / "staff.csv"
    sheet.write_text("\n".join(["name,staff id,card,until,factors", *rows]))
    waits, began = [], time.perf_counter()
    with ThreadPoolExecutor() as pool, Client(folders.Site(site.home), Actor.owner("benchmark")) as client:
        importing = pool.submit(site, "people", "import", sheet, "--consent", "benchmark")
        while not importing.done():
            swiped = time.perf_counter()
            client.send(Swipe(card="1"))
            waits.append(time.perf_counter() - swiped)
            time.sleep(0.02)
        importing.result()
    return time.perf_counter() - began, waits


def main() -> None:
    with new_site("builtin") as site:
        site("enroll", "Ada", "--factors", "credential", "--card", "1", "--consent", "benchmark")
        command = [*COMMAND, "run", "--camera", "none"]
        with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL) as daemon:
            try:
                while not (site.home / "control.sock").exists():
                    time.sleep(0.1)
                for what, line in SHEETS.items():
                    taken, waits = waits_during_import(site, list(map(line, range(PEOPLE))))
                    figure = (
                        f"{taken:.0f} s; a card waits {1000 * statistics.median(waits):.0f} ms in the median,"
                        f" and {1000 * max(waits):.0f} ms at worst"
                    )
                    row(f"Importing {PEOPLE:,} people who are {what}", figure)
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
