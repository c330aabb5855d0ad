"""The age of the frames that a slowed daemon takes from an RTSP stream, and how soon it recovers.

Usage: python benchmarks/rtsp.py ENROL_CLIP PLAY_CLIP

Needs mediamtx on the PATH. Each picture carries the moment of its capture as a row of black and white cells.
"""

import os
import shutil
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from appliance.arrays import Pixels
from appliance.capture.recording import Recording
from support.sites import Site
from support.streaming import NetworkCamera

BITS, CELL = 24, 16
SLOWED_SECONDS = 0.4
OUTAGES = (0.5, 1.3, 2.6, 4.2, 6.0)
# Python runs this first in the daemon's processes.
SLOWING = f"""
import sys, time
if "appliance.daemon.vision_process" in sys.orig_argv:
    from appliance.recognition.pipeline import FacePipeline
    look = FacePipeline.look

    def slowly(self, frame, focus):
        taken = sum(int(frame.image[8, bit * {CELL} + 8, 1] > 127) << bit for bit in range({BITS}))
        with open(__file__ + ".ages", "a") as ages:
            print((int(time.monotonic() * 1000) - taken) % 2**{BITS}, file=ages)
        time.sleep({SLOWED_SECONDS})
        return look(self, frame, focus)

    FacePipeline.look = slowly
"""


def stamped(picture: Pixels) -> Pixels:
    bits = int(time.monotonic() * 1000) >> np.arange(BITS) & 1
    picture[:CELL, : BITS * CELL] = np.repeat(bits * 255, CELL)[:, None]
    return picture


def main(enrol: Path, play: Path, scratch: Path) -> None:
    site = Site(scratch / "site")
    site("init", "--bundle", "standard", status=0, APPLIANCE_MODELS=os.environ.get("APPLIANCE_MODELS", ""))
    site.enroll("owner", enrol)
    (scratch / "sitecustomize.py").write_text(SLOWING)
    pictures = [frame.image for frame in Recording(play).frames()][::2]
    with (
        NetworkCamera(shutil.which("mediamtx"), scratch, pictures, stamped) as camera,
        site.running("--camera", camera.address, PYTHONPATH=scratch) as daemon,
    ):
        daemon.wait_for("decision", granted=True)
        print(f"granted, with each frame slowed by {1000 * SLOWED_SECONDS:.0f} ms")
        for kind in ("killed", "frozen"):
            recoveries = []
            for outage in OUTAGES:
                time.sleep(3)
                camera.stop() if kind == "killed" else camera.server.send_signal(signal.SIGSTOP)
                daemon.wait_for("vision", state="fault")
                time.sleep(outage)
                back = time.monotonic()
                camera.start() if kind == "killed" else camera.server.send_signal(signal.SIGCONT)
                daemon.wait_for("vision", state="ready")
                recoveries.append(time.monotonic() - back)
            print(f"server {kind}: ready again after {min(recoveries):.1f} to {max(recoveries):.1f} s")
    ages = np.loadtxt(scratch / "sitecustomize.py.ages")
    print(f"age of {len(ages)} frames: median {np.median(ages):.0f} ms, oldest {ages.max():.0f} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
