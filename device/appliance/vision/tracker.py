"""Following one face from frame to frame, with as little detection as that takes."""

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.capture.frame import Frame
from appliance.imaging.motion import Motion, MotionWatch, thumbnail_of
from appliance.vision.face import Face
from appliance.vision.finder import FaceFinder, FaceInImage

LOST_SECONDS = 0.8
RESCAN_SECONDS = 0.25  # While a face is followed, the whole frame is searched for rivals this often.
FAINT_RESCAN_SECONDS, STILL_RESCAN_SECONDS = 2.0, 10.0  # With nobody there: after a faint change, and after none.
RESTLESS_SECONDS = (0.16, 0.4)  # Between searches of what always moves: if it is tiny, and if it is everything.
ODD_SECONDS = 0.09  # The same, while it shows something unusual.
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
        self._seen_at = self._scanned_at = self._glanced_at = -np.inf
        self._watch = MotionWatch()
        self._thumbnail: Pixels | None = None

    @property
    def sees_nobody(self) -> bool:
        return self._face is None

    @property
    def stirred_at(self) -> float:
        return self._watch.stirred_at

    def follow(self, frame: Frame) -> FaceInImage | None:
        thumbnail = thumbnail_of(frame.samples)
        if frame.time - self._seen_at > LOST_SECONDS:
            self._face = None
        if self._face is None and not self._worth_a_search(frame, thumbnail):
            return None
        cut = self._thumbnail is not None and bool(cv2.absdiff(thumbnail, self._thumbnail).mean() > CUT_LEVELS)
        self._thumbnail, since_scan = thumbnail, frame.time - self._scanned_at
        self._watch.searched(thumbnail)
        found = self._look_again(frame) if since_scan < RESCAN_SECONDS and not cut else None
        found = found or self._scan(frame)
        self.interrupted, self._in_view = cut or not self._in_view, bool(found and found.dominant)
        if found is None:
            return None
        self._watch.saw_face(found.face.box / (found.image.shape[1::-1] * 2), frame.time)
        if self._face is None or np.linalg.norm(found.face.centre - self._face.centre) > found.face.size:
            self.track += 1
        self._face, self._upright, self._seen_at = found.face, found.upright, frame.time
        return found

    def _worth_a_search(self, frame: Frame, thumbnail: Pixels) -> bool:
        """Anything new is. A place that always moves is searched by itself, a few times a second."""
        change = self._watch.change(thumbnail, frame.time)
        since_scan = frame.time - self._scanned_at
        if (change and change.motion is Motion.NEW) or since_scan >= STILL_RESCAN_SECONDS:
            return True
        if since_scan >= FAINT_RESCAN_SECONDS and self._watch.changed_faintly(thumbnail, apart_from=change):
            return True
        if change is None:
            return False
        soonest, latest = RESTLESS_SECONDS
        pause = ODD_SECONDS if change.motion is Motion.ODD else soonest + (latest - soonest) * change.share
        if frame.time - self._glanced_at < pause:
            return False
        self._glanced_at = frame.time
        return self._finder.any_within(frame.image, self._smallest, change.box)

    def _look_again(self, frame: Frame) -> FaceInImage | None:
        face = self._finder.detector.refine(frame.image, self._face) if self._face and self._in_view else None
        return FaceInImage(frame.image, face, dominant=True, upright=self._upright) if face else None

    def _scan(self, frame: Frame) -> FaceInImage | None:
        self._scanned_at = self._glanced_at = frame.time
        if frame.still:
            return self._finder.in_photo(frame.image)
        return self._finder.in_frame(frame.image, self._smallest)
