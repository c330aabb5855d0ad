"""What the daemon costs when nobody is there."""

import time
from pathlib import Path

from harness import new_site, row
from scale import daemon, empty_hall


def load(parent: int, vision: int, span: float) -> float:
    """The share of one core used by all threads but the vision process's extra ones, which decode the video."""
    threads = [*Path(f"/proc/{parent}/task").glob("*/schedstat"), Path(f"/proc/{vision}/task/{vision}/schedstat")]

    def used() -> float:
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    before = used()
    time.sleep(span)
    return (used() - before) / span


if __name__ == "__main__":
    with new_site() as site, empty_hall() as hall, daemon(site, hall) as processes:
        time.sleep(3)
        busy = load(*processes, 20)
    row("An empty scene, without decoding", f"{busy:.1%} of a core", "2%", busy < 0.02)
