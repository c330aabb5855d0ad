"""How late the relay moves after a card, the exit button and a release's end, with vision well, hung or crashed.

The daemon is the real one, on the tests' fake GPIO chip. Run: python benchmarks/door_latency.py
"""

import os
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from appliance.hardware.wiegand import card_bits
from appliance.recognition.bundle import Bundle, builtin_path
from support.rig import CARD, D0, D1, EXIT, RELAY, WIRING, Rig, empty_hall
from support.sites import Running, Site

ROUNDS = 20
RELEASE_SECONDS = 0.1
LIMIT_MS = 100
BLOWS = {"well": signal.SIGCONT, "hung": signal.SIGSTOP, "crashed": signal.SIGKILL}


def measure(rig: Rig, daemon: Running, blow: signal.Signals) -> dict[str, list[float]]:
    """A card is timed from its last pulse, so the silence that ends a frame counts."""
    acts = {
        "card": lambda: rig.board.wiegand(D0, D1, card_bits(CARD, 26)),
        "exit button": lambda: rig.board.set(EXIT, 0),
    }
    delays = defaultdict(list)
    for _ in range(ROUNDS):
        for name, act in acts.items():
            for child in daemon.children():
                with suppress(ProcessLookupError):
                    os.kill(child, blow)
            started = time.monotonic()
            act()
            daemon.wait_for("lock", state="locked")
            rig.board.set(EXIT, 1)
            (_, released), (_, locked) = rig.board.history(RELAY)[-2:]
            delays[name].append(1000 * (released - started))
            delays["relock"].append(1000 * (locked - released - RELEASE_SECONDS))
    return delays


def main() -> None:
    worst = 0.0
    with TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "hall").mkdir()
        site = Site.create(scratch / "site", Bundle.open(builtin_path()))
        rig = Rig.create(site, scratch / "chip", empty_hall(scratch / "hall"))
        rig.configure(f"[door]\nrelease_seconds = {RELEASE_SECONDS}\n{WIRING}")
        for state, blow in BLOWS.items():
            with rig.running() as daemon:
                daemon.wait_for("vision", state="ready")
                for what, delays in measure(rig, daemon, blow).items():
                    print(f"vision {state:8} {what:12} median {median(delays):5.1f} ms, worst {max(delays):5.1f} ms")
                    worst = max(worst, *delays)
    print(f"worst of all: {worst / LIMIT_MS:.2f} of the {LIMIT_MS} ms allowed")
    sys.exit(worst > LIMIT_MS)


if __name__ == "__main__":
    main()
