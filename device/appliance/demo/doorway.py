"""A simulated camera's frames, made from tight sample photos of a head."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.capture.photos import read_photo

MARGIN = 48


def at_the_door(photo: Pixels) -> Pixels:
    """The head before a background that is out of focus. A sharp one would move with the face, and give it away."""
    head = cv2.resize(photo, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    frame = cv2.copyMakeBorder(head, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE)
    inside = np.pad(np.ones(np.subtract(head.shape[:2], 8), np.float32), MARGIN + 4)
    sharp = cv2.blur(inside, (9, 9))
    return cv2.blendLinear(frame, cv2.GaussianBlur(frame, (0, 0), 20), sharp, 1 - sharp)


def save_frames(photos: Sequence[Path], folder: Path, repeats: int = 1) -> Path:
    """A folder of frames that can be played as a camera."""
    folder.mkdir(parents=True)
    for index, frame in enumerate([at_the_door(read_photo(photo)) for photo in photos] * repeats):
        cv2.imwrite(str(folder / f"{index}.png"), frame)
    return folder
