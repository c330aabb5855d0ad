"""On PYTHONPATH, speeds up the monotonic clock and plugs in a USB camera at which people come and go."""

import itertools
import os
import sys
import time
from pathlib import Path

SPEED = float(os.environ["SOAK_SPEED"])
RATE = 30
EMPTY_FRAMES = 240
_real = time.monotonic
time.monotonic = lambda: SPEED * _real()

if "appliance.daemon.vision_process" in sys.orig_argv:
    import av
    import cv2

    class Camera:
        def __init__(self, *_):
            clips = os.environ["SOAK_CLIPS"].split(os.pathsep)
            visits = [[frame.to_ndarray(format="bgr24") for frame in av.open(clip).decode(video=0)] for clip in clips]
            empty = [cv2.blur(visits[0][0], (99, 99))] * EMPTY_FRAMES
            self._frames = enumerate(itertools.cycle([frame for visit in visits for frame in visit + empty]))
            self._due = _real()

        def read(self):
            count, frame = next(self._frames)
            self._due = max(self._due + 1 / RATE / SPEED, _real() - 0.01)
            time.sleep(max(0, self._due - _real()))
            if count % 100 == 0:
                Path(os.environ["SOAK_COUNT"]).write_text(str(count))
            return True, frame.copy()

        def isOpened(self):
            return True

        def get(self, _):
            return 0

        def set(self, *_):
            return True

        def release(self):
            pass

    cv2.VideoCapture = Camera
