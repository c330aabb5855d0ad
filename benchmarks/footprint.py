"""The daemon's memory, and the service's size on disk. Name a part to run only that."""

import os
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import av
from harness import data, models, new_site, people_in, row, standard_bundle
from scale import daemon, populate

from appliance.preparation.standard import Precision

INSTALLER = Path(__file__).parent.parent / "systemd/install.sh"
MAPPING = re.compile(
    r"^\S+ \S+ (\S+) \S+ (\d+).*\n(?:[A-Z]\w+:.*\n)*?Rss: +(\d+).*\n(?:[A-Z]\w+:.*\n)*?Anonymous: +(\d+)", re.M
)


def megabytes(processes: list[int]) -> tuple[float, float]:
    """What the processes hold for themselves, and the pages of libraries, which they share and the system can drop.

    The sum is their PSS on a board that runs nothing else. Here, this program would take a share of the libraries.
    """
    own, files = 0, Counter[tuple[str, str]]()
    for process in processes:
        mapped = Counter[tuple[str, str]]()
        for offset, inode, resident, anonymous in MAPPING.findall(Path(f"/proc/{process}/smaps").read_text()):
            own += int(anonymous)
            mapped[inode, offset] += int(resident) - int(anonymous)
        files |= mapped
    return own * 1024 / 1e6, files.total() * 1024 / 1e6


def film_visits(path: Path) -> float:
    """Every clip in turn, as H.264 at 640x480. Gives its seconds."""
    count = 0
    with av.open(str(path), "w") as film:
        stream = film.add_stream("libx264", rate=30, width=640, height=480, options={"preset": "ultrafast"})
        for clip in sorted((data() / "clips").glob("*/*")):
            with av.open(str(clip)) as source:
                for frame in source.decode(video=0):
                    picture = frame.reformat(640, 480).to_ndarray(format="bgr24")
                    film.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
                    count += 1
        film.mux(stream.encode())
    return count / 30


def memory() -> None:
    for precision in get_args(Precision):
        memory_with(precision)


def memory_with(precision: Precision) -> None:
    with standard_bundle(precision) as bundle, new_site(str(bundle)) as site:
        populate(site, 1000)
        site("enroll", "a", people_in(data() / "clips")["a"][0], "--consent", "benchmark")
        film = site.home.parent / "visits.mkv"
        seconds = film_visits(film)
        with daemon(site, film) as processes:
            time.sleep(0.8 * seconds)
            own, libraries = megabytes(processes)
        decisions = len(site.json("log", "--event", "decision"))
    figure = f"{own + libraries:.0f} MB, of which {libraries:.0f} are libraries' pages that the system can drop"
    what = f"The daemon's memory at 1,000 people, in the form {precision}, after {decisions} decisions"
    row(what, figure, "160 MB", own + libraries <= 160)


def disk() -> None:
    what, goal = "The service's install on disk", "no SciPy, and the demo works"
    if os.getuid():
        row(what, "not measured, since the installer needs root", goal)
        return
    with TemporaryDirectory() as root:
        subprocess.run([INSTALLER, "--root", root, "--models", models()], check=True, capture_output=True)
        release = Path(root, "opt/appliance/current")
        size = int(subprocess.check_output(["du", "--summarize", "--block-size=1MB", release.resolve()]).split()[0])
        scipy = any(release.glob("lib/*/site-packages/scipy*"))
        demo = subprocess.run([release / "bin/appliance", "demo", "--from", models()], cwd=root, capture_output=True)
    figure = f"{size} MB, {'with' if scipy else 'without'} SciPy; the demo {'fails' if demo.returncode else 'works'}"
    row(what, figure, goal, not (scipy or demo.returncode))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, disk)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
