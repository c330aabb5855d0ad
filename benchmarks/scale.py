"""The daemon's latency, the start of a command, and how costs grow. Name some parts to run only those."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
from harness import COMMAND, Site, data, new_site, people_in, row

from appliance.app import site as folders
from appliance.domain.event import Event, EventKind
from appliance.domain.person import Consent, Person
from appliance.domain.shot import Crop, NewFace, NewShot, ShotQuality

HALL_SECONDS = 30
NO_CROP = Crop(pictures={"visible": b""}, box=(0, 0, 0, 0), landmarks=())
QUALITY = ShotQuality(merit=1, width=100, turn=0, sharpness=1, brightness=200)


def populate(site: Site, count: int) -> None:
    """People with random templates and no crops, written straight to the store."""
    random, consents = np.random.default_rng(0), (Consent(text="benchmark", time=0),)
    with folders.Site(site.home).store() as store, store.database.transaction():
        for _ in range(count):
            identity, number = store.people.reserve()
            fields = {"name": f"Person {number}", "factors": "face", "spectra": ("visible",)}
            store.people.save(Person(id=identity, number=number, consents=consents, **fields))
            vectors = {"sface": random.normal(size=128).astype("<f4").tobytes()}
            shot = NewShot(vectors=vectors, crop=NO_CROP, quality=QUALITY)
            store.faces.add(number, NewFace(bundle=store.bundle, shots=(shot,)), keep_crops=False)


def seconds(site: Site, *words: object, tries: int = 3) -> float:
    taken = []
    for _ in range(tries):
        began = time.perf_counter()
        site(*words)
        taken.append(time.perf_counter() - began)
    return min(taken)


@contextmanager
def daemon(site: Site, camera: Path) -> Iterator[list[int]]:
    """The ids of the daemon's processes, once vision is ready."""
    command = [*COMMAND, "run", "--json", "--camera", str(camera)]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout or () if json.loads(line).get("state") == "ready")
        children = [
            pid for path in Path(f"/proc/{process.pid}/task").glob("*/children") for pid in path.read_text().split()
        ]
        yield [process.pid, *map(int, children)]
        process.terminate()


@contextmanager
def empty_hall() -> Iterator[Path]:
    """A still room with sensor noise, at 640x480 and 30 frames a second."""
    with av.open(str(data() / "scenes/walking-past.mp4")) as scene:
        room = next(scene.decode(video=0)).reformat(640, 480).to_ndarray(format="bgr24")
    noisy = [(room + np.random.default_rng(seed).normal(0, 3, room.shape)).clip(0, 255) for seed in range(15)]
    with TemporaryDirectory() as scratch:
        with av.open(f"{scratch}/hall.mkv", "w") as container:
            stream = container.add_stream("mpeg4", rate=30, bit_rate=2_000_000, width=640, height=480)
            for index in range(30 * HALL_SECONDS):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy[index % 15].astype(np.uint8), "bgr24")))
            container.mux(stream.encode())
        yield Path(scratch) / "hall.mkv"


def latency() -> None:
    people = people_in(data() / "clips")
    taken, measured = [], []
    with new_site() as site:
        for name in "ab":
            site("enroll", name, people[name][0], "--consent", "benchmark")
        for clip in (*people["a"][1:], *people["b"][1:]):
            events = site.json("run", "--camera", clip)
            (grant,) = (event for event in events if event["event"] == "decision")
            release = next(event for event in events if event.get("state") == "released")
            after = datetime.fromisoformat(release["time"]) - datetime.fromisoformat(grant["time"])
            taken.append(grant["ms"] + 1000 * after.total_seconds())
            measured.append(grant["frames"])
    median = statistics.median(taken)
    figure = f"{median:.0f} ms in the median, {max(taken):.0f} at worst, on {statistics.median(measured):.0f} frames"
    row("First usable frame to lock release", figure, "200 ms", median <= 200)


def starting() -> None:
    with new_site() as site:
        populate(site, 1000)
        for words in (["--help"], ["people", "list"]):
            taken = seconds(site, *words, tries=7)
            row(f"`appliance {' '.join(words)}` at 1,000 people", f"{taken:.2f} s", "0.3 s", taken <= 0.3)


def seconds_to_start(site: Site) -> float:
    began = time.perf_counter()
    with daemon(site, data() / "scenes/walking-past.mp4"):
        return time.perf_counter() - began


def crowd() -> None:
    photos = sorted((data() / "nuaa/live").glob("*/*/*.jpg"))
    with new_site() as small, new_site() as large:
        populate(small, 100)
        populate(large, 100_000)
        times: list[list[Any]] = [[], []]
        for _ in range(2):
            for site, taken in zip((small, large), times, strict=True):
                taken += [line["ms"] for line in site.json("verify", *photos[::2])]
        few, many = map(statistics.median, times)
        figure = f"{many / few - 1:+.0%} ({many:.1f} ms against {few:.1f})"
        row("Each frame, at 100,000 people against 100", figure, "+30%", many <= 1.3 * few)
        # The first start writes `site.access`, which `populate` passed over, as it does after an upgrade.
        first, later = (seconds_to_start(large) for _ in range(2))
        row("Ready after starting, at 100,000 people", f"{later:.1f} s; the first time {first:.1f}", "5 s", later <= 5)


def importing() -> None:
    """LFW has 3,715 photos, so the rest repeat it, and are described, searched for and refused as duplicates."""
    everyone = [(f"{name} {copy}", photos) for copy in range(3) for name, photos in people_in(data() / "lfw").items()]
    counts = np.cumsum([len(photos) for _, photos in everyone])
    rates = []
    for photos in (1000, 10_000):
        with new_site() as site:
            began = time.perf_counter()
            site.enrol(dict(everyone[: np.searchsorted(counts, photos) + 1]))
            rates.append(1000 * (time.perf_counter() - began) / photos)
    row(
        "Importing 10,000 photos against 1,000",
        f"{rates[1]:.1f} ms each against {rates[0]:.1f}",
        "no more",
        rates[1] < 1.15 * rates[0],
    )


def log() -> None:
    figures = []
    for count in (1000, 1_000_000):
        with new_site("builtin") as site, folders.Site(site.home).store() as store:
            with store.database.transaction():
                for _ in range(count):
                    store.log.add(Event(kind=EventKind.LOCK, state="locked"))
            began = time.perf_counter()
            for _ in range(300):
                store.log.add(Event(kind=EventKind.LOCK, state="locked"))
            figures.append(((time.perf_counter() - began) / 0.3, seconds(site, "log")))
    (write_few, read_few), (write_many, read_many) = figures
    figure = f"an entry {write_many:.2f} ms against {write_few:.2f}; `log` {read_many:.2f} s against {read_few:.2f}"
    row(
        "The log at a million events against 1,000",
        figure,
        "no more",
        read_many < 1.5 * read_few and write_many < 2 * write_few,
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, starting, crowd, importing, log)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
