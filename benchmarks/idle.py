"""What the daemon costs when nobody is there, and how soon it sees someone come. It needs mediamtx on the PATH.

The scenes are simulated, and reach the daemon as H.264 over RTSP. Name some parts to run only those; `scenes` and
`noticing` run only when they are named.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from datetime import datetime
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import cv2
import numpy as np
from harness import COMMAND, Site, data, new_site, people_in, row, standard_networks

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from appliance.arrays import Pixels
from appliance.capture.frame import Frame
from appliance.capture.recording import Recording
from appliance.vision.tracker import Tracker
from support import busy_scenes
from support.streaming import NetworkCamera

RATE = 30
SIZES = {"480p": (640, 480), "1080p": (1920, 1080)}
BIT_RATES = {480: 1_500_000, 1080: 4_000_000}
SETTLING_SECONDS, MEASURED_SECONDS = 12, 20
AWAY_SECONDS = 8  # Between visitors: the lock closes, and the leaves are learnt again.
WALKING = 15  # Pixels a frame, which is about 1.2 m/s where the clips' people stand.
ONLY_DECODING = """
import av, sys
with av.open(sys.argv[1], options={"rtsp_transport": "tcp"}) as link:
    link.streams.video[0].codec_context.thread_count = 1
    for frame in link.decode(video=0):
        pass
"""


class FilmedCamera(NetworkCamera):
    """Plays pictures that were encoded beforehand, so that no encoder runs beside the daemon."""

    def __init__(self, folder: Path, pictures: Iterable[Pixels], size: tuple[int, int]) -> None:
        super().__init__(shutil.which("mediamtx") or sys.exit("put mediamtx on the PATH"), folder, [])
        self._film, self.began = folder / "film.mkv", 0.0
        grain = [np.random.default_rng(seed).integers(0, 9, (*size[::-1], 3), np.uint8) for seed in range(7)]
        with av.open(self._film, "w") as film:
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(RATE)}
            stream = film.add_stream(
                "libx264", RATE, options, width=size[0], height=size[1], bit_rate=BIT_RATES[size[1]]
            )
            for index, picture in enumerate(pictures):
                noisy = cv2.addWeighted(picture, 1, grain[index % len(grain)], 1, -4)
                film.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "bgr24")))
            film.mux(stream.encode())

    def wait_until(self, seconds: float) -> None:
        time.sleep(max(0, self.began + seconds - time.time()))

    def _publish(self, publishing: Any) -> None:
        with (
            av.open(self._film) as film,
            av.open(self.address, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as link,
        ):
            stream, self.began = link.add_stream_from_template(film.streams.video[0]), time.time()
            for index, packet in enumerate(each for each in film.demux() if each.size):
                self.wait_until(index / RATE)
                packet.stream = stream
                link.mux(packet)
                publishing.set()
            self._stopping.wait()


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def watching(site: Site, pictures: Iterable[Pixels], size: tuple[int, int]) -> Iterator[tuple[FilmedCamera, Any]]:
    """A camera that shows these pictures, and the daemon that watches it."""
    with (
        TemporaryDirectory() as scratch,
        FilmedCamera(Path(scratch), pictures, size) as camera,
        running([*COMMAND, "run", "--json", "--camera", camera.address], env=site.environment) as daemon,
    ):
        next(line for line in daemon.stdout or () if json.loads(line).get("state") == "ready")
        yield camera, daemon


def processor_seconds(pid: int) -> float:
    """Of all a process's threads, and of its children's."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    children = [int(child) for thread in threads for child in (thread / "children").read_text().split()]
    own = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
    return own + sum(map(processor_seconds, children))


def events_of(daemon: Any) -> list[dict[str, Any]]:
    """Stops it. A camera that failed would have spoilt the figure."""
    daemon.terminate()
    events = [json.loads(line) for line in daemon.stdout]
    if faults := [event for event in events if event.get("state") == "fault"]:
        sys.exit(f"the daemon lost its camera: {faults[0]}")
    return events


def load_row(site: Site, scene: Callable[..., Pixels], size: str, what: str, goal: float | None) -> None:
    room = cv2.resize(next(Recording(data() / "scenes/walking-past.mp4").frames()).image, SIZES[size])
    moments = np.arange(0, SETTLING_SECONDS + MEASURED_SECONDS + 1, 1 / RATE)
    with (
        watching(site, (scene(room.copy(), moment) for moment in moments), SIZES[size]) as (camera, daemon),
        running([sys.executable, "-c", ONLY_DECODING, camera.address]) as decoder,
    ):
        camera.wait_until(SETTLING_SECONDS)
        before, began = np.array([processor_seconds(each.pid) for each in (daemon, decoder)]), time.monotonic()
        camera.wait_until(SETTLING_SECONDS + MEASURED_SECONDS)
        used = [processor_seconds(each.pid) for each in (daemon, decoder)] - before
        whole, decoding = used / (time.monotonic() - began)
        events_of(daemon)
    figure = f"{whole - decoding:.1%} of a core ({whole:.1%}, less {decoding:.1%})"
    verdict = (f"{100 * goal:g}%", whole - decoding <= goal) if goal else ()
    row(f"Nobody there, {what}, at {size}: the load beyond decoding", figure, *verdict)


def load() -> None:
    with new_site() as site:
        for size in SIZES:
            load_row(site, busy_scenes.still, size, "a still scene", 0.015)
            load_row(site, busy_scenes.leaves, size, "leaves swaying in a ninth of the picture", 0.03)


def scenes() -> None:
    with new_site() as site:
        for scene in busy_scenes.BUSY[1:]:
            load_row(site, scene, "480p", f"the scene `{scene.__name__}`", None)


def visitor_in(clip: Path, body: bool = True) -> busy_scenes.Visitor:
    pictures = [frame.image for frame in Recording(clip).frames()]
    return busy_scenes.Visitor(pictures, standard_networks().finder.in_frame(pictures[0], 48).face, body)


def entering() -> None:
    """Each visitor is cut from a real clip. The leaves are beside them: around a head they would show the cut."""
    people = people_in(data() / "clips")
    clips = [people[name][take] for take in (1, 2) for name in "ab"]
    ways = {"walking in from the side": WALKING, "appearing all at once": np.inf}
    leaves = partial(busy_scenes.leaves, place=(0.66, 0.05, 1 / 3, 1 / 3))
    entries: list[tuple[str, float, float]] = []

    def pictures() -> Iterator[Pixels]:
        room, count = visitor_in(clips[0]).room(), 0
        for way, pace in ways.items():
            for visitor in map(visitor_in, clips):
                for _ in range(RATE * (AWAY_SECONDS if entries else SETTLING_SECONDS)):
                    yield leaves(room.copy(), count / RATE)
                    count += 1
                entries.append((way, count / RATE, (count + len(visitor.pictures)) / RATE))
                for index in range(len(visitor.pictures)):
                    to_go = max(visitor.outside - pace * (index + 1), 0)
                    yield visitor.before(leaves, room, count / RATE, index, to_go)
                    count += 1

    with new_site() as site:
        for name in "ab":
            site("enroll", name, people[name][0], "--consent", "benchmark")
        with watching(site, pictures(), SIZES["480p"]) as (camera, daemon):
            camera.wait_until(entries[-1][2] + 0.5)
            released = [event["time"] for event in events_of(daemon) if event.get("state") == "released"]
    releases = [datetime.fromisoformat(each).timestamp() - camera.began for each in released]
    for way in ways:
        visits = [(came, left) for each, came, left in entries if each == way]
        taken = [1000 * (at - came) for came, left in visits for at in releases if came < at < left + 0.5]
        figure = f"{statistics.median(taken):.0f} ms in the median, {max(taken):.0f} at worst; " if taken else ""
        row(f"From entering the picture to the release, {way}", f"{figure}{len(taken)} of {len(visits)} let in")


def noticing() -> None:
    """How much later a face is found than by a search of every frame, when it comes in front of what moves."""
    finder, people = standard_networks().finder, people_in(data() / "clips")
    clips = [people[name][take] for take in (1, 2, 3) for name in "ab"]
    room = visitor_in(clips[0]).room()
    ways = {"walking in": (True, WALKING), "appearing": (True, np.inf), "a head alone, appearing": (False, np.inf)}
    delays: dict[str, list[float]] = {way: [] for way in ways}
    for seed, scene in enumerate(busy_scenes.BUSY):
        learnt, came = Tracker(finder, 48), SETTLING_SECONDS + seed / 4
        for moment in np.arange(0, came, 1 / RATE):
            learnt.follow(Frame(scene(room.copy(), moment, seed), moment))
        for (way, (body, pace)), clip in product(ways.items(), clips):
            visitor, tracker, late = visitor_in(clip, body), deepcopy(learnt, {id(finder): finder}), 0
            for index in range(len(visitor.pictures)):
                moment, to_go = came + index / RATE, max(visitor.outside - pace * (index + 1), 0)
                picture = visitor.before(scene, room, moment, index, to_go, seed)
                if tracker.follow(Frame(picture, moment)):
                    break
                late += bool(late or finder.in_frame(picture, 48))
            delays[way].append(1000 * late / RATE)
    for way, each in delays.items():
        figure = f"{each.count(0)} of {len(each)} in the same frame; {max(each):.0f} ms later at worst"
        row(f"A face in front of what always moves, against a search of every frame: {way}", figure)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (load, entering, scenes, noticing)}
    for chosen in sys.argv[1:] or ("load", "entering"):
        parts[chosen]()
