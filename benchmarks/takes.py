"""Real one-second takes of live people, prints and screens, and the simulated conditions that they are put in."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from harness import data, folder_from

from appliance.arrays import Pixels
from appliance.capture.recording import Recording

FRAMES = 10
FRAME_FOLDERS = ("Antispoof", "livenessDetection", "AntiSpoofing_FaceRecognition")
VIDEO_FOLDER = "CNN-face-detection"
Kind = Literal["live", "print", "screen"]
Change = Callable[[Pixels, np.random.Generator], Pixels]


def _mixed(matrix: np.ndarray) -> Change:
    return lambda image, _: cv2.transform(image, matrix)


def _darkened(gain: float, noise: float) -> Change:
    def change(image: Pixels, random: np.random.Generator) -> Pixels:
        grain = random.standard_normal(image.shape, np.float32)
        return cv2.addWeighted(image, gain, grain, noise, 0, dtype=cv2.CV_8U)

    return change


def _shaken(image: Pixels, random: np.random.Generator) -> Pixels:
    matrix = cv2.getRotationMatrix2D((320, 240), random.normal(0, 0.15), 1)
    matrix[:, 2] += random.normal(0, 2, 2)
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


LUMA = [0.114, 0.587, 0.299]
CONDITIONS: dict[str, Change] = {
    "as taken": lambda image, _: image,
    "warm": _mixed(np.diag([0.75, 1, 1.15])),
    "pink": _mixed(0.55 * np.eye(3) + np.outer([0.55, 0.25, 0.6], [0, 0.3, 0.7])),  # No infrared filter.
    "purple": _mixed(np.outer([1.1, 0.68, 1.05], LUMA)),  # An infrared lamp, and the camera in colour mode.
    "grey": _mixed(np.outer([1, 1, 1], LUMA)),
    "dim": _darkened(0.35, 3),
    "very dim": _darkened(0.15, 4),
    "compressed": lambda image, _: cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 25])[1], 1),
    "shaken": _shaken,
}


@dataclass(frozen=True)
class Take:
    """Ten frames in a row from one source: files, or frames of a video."""

    source: str
    kind: Kind
    name: str
    person: str  # Empty where the source does not say.
    frames: tuple[Path | Pixels, ...]

    def images(self, condition: str = "as taken") -> Iterator[Pixels]:
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        for frame in self.frames:
            yield CONDITIONS[condition](cv2.imread(str(frame)) if isinstance(frame, Path) else frame, random)

    def save(self, folder: Path, condition: str = "as taken") -> Path:
        """Add its frames to a folder that `verify` and `run` can play."""
        folder.mkdir(parents=True, exist_ok=True)
        for index, image in enumerate(self.images(condition), len(list(folder.iterdir()))):
            cv2.imwrite(str(folder / f"{index}.bmp"), image)
        return folder


@cache
def all_takes() -> list[Take]:
    screens, takes = folder_from("APPLIANCE_TEST_SCREENS"), []
    for kind, folder, video in (("live", "Real", "real.mp4"), ("screen", "Fake", "fake.mp4")):
        for source in FRAME_FOLDERS:
            # A frame with several faces was saved once for each.
            files = {file.read_bytes(): file for file in sorted((screens / source / "Dataset" / folder).glob("*.jpg"))}
            takes += _cut(source, kind, folder, list(files.values()))
        takes += _cut(VIDEO_FOLDER, kind, video, _tenths(screens / VIDEO_FOLDER / "videos" / video))
    for kind in ("live", "print"):
        for folder in sorted((data() / "nuaa" / kind).glob("*/*")):
            takes += _cut(
                "NUAA", kind, f"{kind}-{folder.parent.name}-{folder.name}", sorted(folder.iterdir()), folder.parent.name
            )
    for clip in sorted((data() / "clips").glob("*/*")):
        takes += _cut("clips", "live", f"{clip.parent.name}{clip.stem}", _tenths(clip), clip.parent.name)
    return takes


def _tenths(video: Path) -> list[Pixels]:
    return [frame.image for index, frame in enumerate(Recording(video).frames()) if index % 3 == 0]


def _cut(source: str, kind: Kind, name: str, frames: list, person: str = "") -> list[Take]:
    starts = range(0, len(frames) - FRAMES + 1, FRAMES)
    return [
        Take(source, kind, f"{source}-{name}-{start}", person, tuple(frames[start : start + FRAMES]))
        for start in starts
    ]
