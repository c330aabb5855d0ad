"""A picture of what the rig sees, to aim it by."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.capture.frame import Frame
from appliance.capture.thermal import viewable
from appliance.recognition.evidence import Focus
from appliance.recognition.pipeline import FacePipeline

PATIENCE_SECONDS = 4.0
HEIGHT = 480
USABLE, FLAWED = (0, 220, 0), (0, 160, 255)


def snapshot(frames: Iterable[Frame], pipeline: FacePipeline) -> tuple[Frame, Pixels]:
    """The first moment with a usable face, or else the last of a few seconds, and its spectra with the face boxed."""
    started = None
    for frame in frames:
        started = frame.time if started is None else started
        pipeline.look(frame, Focus())
        if not (pipeline.last.flaw or frame.waiting) or frame.time - started > PATIENCE_SECONDS:
            break
    panels = []
    for spectrum, each in frame.spectra.items():
        panel, scale = _at_height(viewable(each)), HEIGHT / len(each.image)
        if pipeline.sighted:
            box = (pipeline.sighted.expected_in(spectrum).box * scale).round().astype(int).tolist()
            cv2.rectangle(panel, box, FLAWED if pipeline.last.flaw else USABLE, 2)
        panels.append(panel)
    return frame, np.hstack(panels)


def side_by_side(pictures: Sequence[Pixels]) -> Pixels:
    return np.hstack([_at_height(picture) for picture in pictures])


def _at_height(picture: Pixels) -> Pixels:
    return cv2.resize(picture, (max(1, round(picture.shape[1] * HEIGHT / len(picture))), HEIGHT))
