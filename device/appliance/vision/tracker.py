"""Following one face from frame to frame, with as little detection as that takes."""

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.capture.frame import Frame
from appliance.imaging.motion import MOTION_LEVELS, thumbnail_of
from appliance.vision.face import Face
from appliance.vision.finder import FaceFinder, FaceInImage

LOST_SECONDS = 0.8
RESCAN_SECONDS = 0.25  # While a face is followed, the whole frame is searched for rivals this often.
STILL_RESCAN_SECONDS = 2.0
CUT_LEVELS = 12  # On average over the thumbnail.


class Tracker:
    """Follows the most prominent face of one camera."""

    def __init__(self, finder: FaceFinder, smallest: float) -> None:
        self._finder = finder
        self._smallest = smallest
        self.track = 0  # Goes up with each new face.
        self.interrupted = False  # Since the look before, someone else could have taken this face's place.
        self._face: Face | None = None
        self._in_view = self._upright = False
        self._seen_at = self._scanned_at = -np.inf
        self._thumbnail: Pixels | None = None

    @property
    def sees_nobody(self) -> bool:
        return self._face is None

    def follow(self, frame: Frame) -> FaceInImage | None:
        thumbnail = thumbnail_of(frame.image)
        change = cv2.absdiff(thumbnail, thumbnail if self._thumbnail is None else self._thumbnail)
        if frame.time - self._seen_at > LOST_SECONDS:
            self._face = None
        since_scan = frame.time - self._scanned_at
        if self._face is None and change.max() < MOTION_LEVELS and since_scan < STILL_RESCAN_SECONDS:
            return None
        self._thumbnail = thumbnail
        cut = bool(change.mean() > CUT_LEVELS)
        found = self._look_again(frame) if since_scan < RESCAN_SECONDS and not cut else None
        found = found or self._scan(frame)
        self.interrupted, self._in_view = cut or not self._in_view, bool(found and found.dominant)
        if found is None:
            return None
        if self._face is None or np.linalg.norm(found.face.centre - self._face.centre) > found.face.size:
            self.track += 1
        self._face, self._upright, self._seen_at = found.face, found.upright, frame.time
        return found

    def _look_again(self, frame: Frame) -> FaceInImage | None:
        face = self._finder.detector.refine(frame.image, self._face) if self._face and self._in_view else None
        return FaceInImage(frame.image, face, dominant=True, upright=self._upright) if face else None

    def _scan(self, frame: Frame) -> FaceInImage | None:
        self._scanned_at = frame.time
        if frame.still:
            return self._finder.in_photo(frame.image)
        return self._finder.in_frame(frame.image, self._smallest)
