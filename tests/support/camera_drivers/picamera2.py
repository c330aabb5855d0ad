"""picamera2 as its source describes it. In a daemon it shows the picture files named in FAKE_PI_CAMERAS."""

import json
import os
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np


def _from_file(path):
    def pictures():
        random = np.random.default_rng(0)
        while (picture := cv2.imread(path)) is not None:
            time.sleep(0.04)
            yield cv2.add(picture, np.repeat(random.integers(0, 3, (*picture.shape[:2], 1), np.uint8), 3, 2))

    return pictures


def _modes(*rows):
    return [{"size": size, "bit_depth": 10, "fps": fps, "crop_limits": limits} for size, fps, limits in rows]


IMX708 = _modes(
    ((1536, 864), 120, (768, 432, 3072, 1728)),
    ((2304, 1296), 56, (0, 0, 4608, 2592)),
    ((4608, 2592), 14, (0, 0, 4608, 2592)),
)
IMX219 = _modes(
    ((640, 480), 206, (1000, 752, 1280, 960)),
    ((1640, 1232), 41, (0, 0, 3280, 2464)),
    ((1920, 1080), 47, (680, 692, 1920, 1080)),
    ((3280, 2464), 21, (0, 0, 3280, 2464)),
)


def _distance(wanted, actual):
    """A mode that is too small, or of another shape, counts for more than one that is too large."""
    shortfalls = (wanted[0] - actual[0], wanted[1] - actual[1], 1500 * (wanted[0] / wanted[1] - actual[0] / actual[1]))
    return sum(max(2 * each, -each / 4) for each in shortfalls)


class Picamera2:
    sensor_modes = IMX708
    scenes = {name: _from_file(path) for name, path in json.loads(os.environ.get("FAKE_PI_CAMERAS", "{}")).items()}  # noqa: RUF012
    last = None
    tuning_read = None
    camera_controls = {"ExposureValue": (-8.0, 8.0, 0.0)}  # noqa: RUF012

    @classmethod
    def global_camera_info(cls):
        if cls.tuning_read is None and (file := os.environ.get("LIBCAMERA_RPI_TUNING_FILE")):
            cls.tuning_read = json.loads(Path(file).read_text())
        models = {name: "imx708_noir" if "noir" in name else "imx708" for name in cls.scenes} | {"/base/usb@0": "UVC"}
        return [{"Id": name, "Model": model, "Num": 9 - index} for index, (name, model) in enumerate(models.items())]

    @staticmethod
    def load_tuning_file(name):
        return {"file": name}

    def __init__(self, camera_num=0, tuning=None):
        self._pictures = self.scenes[self.global_camera_info()[camera_num]["Id"]]()
        self.stops, self.copies, self.is_open, self._dead_job = 0.0, 0, True, False
        os.environ.pop("LIBCAMERA_RPI_TUNING_FILE", None)
        Picamera2.last = self

    def create_video_configuration(self, main, lores, buffer_count=6, queue=True, sensor=None):
        if lores["format"] != "YUV420" or lores["size"] > main["size"]:
            raise RuntimeError("lores stream must be YUV, and no larger than main")
        return {"main": main, "lores": lores, "sensor": sensor or {}}

    def configure(self, streams):
        self._streams, wanted = streams, streams["sensor"].get("output_size", streams["main"]["size"])
        self.mode = min(self.sensor_modes, key=lambda mode: _distance(wanted, mode["size"]))

    def start(self):
        pass

    def set_controls(self, controls):
        self.stops = controls["ExposureValue"]

    @contextmanager
    def captured_request(self, wait=None):
        picture = next(self._pictures, None)
        if picture is None:
            assert wait, "this would block for ever"
            self._dead_job = True
            raise TimeoutError
        exposed = cv2.convertScaleAbs(picture, alpha=2**self.stops)
        yield SimpleNamespace(make_array=lambda name: self._array(exposed, name))

    def _array(self, picture, name):
        picture = cv2.resize(picture, self._streams[name]["size"])
        if name == "lores":
            return np.pad(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), ((0, 0), (0, -picture.shape[1] % 128)))
        self.copies += 1
        return {"RGB888": picture, "BGR888": picture[..., ::-1]}[self._streams[name]["format"]]

    def cancel_all_and_flush(self):
        self._dead_job = False

    def stop(self):
        assert not self._dead_job, "this would queue behind the dead job"

    def close(self):
        self.is_open = False
