"""How the face and the camera moved between two frames."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.align import similarity, transform
from appliance.imaging.detail import by_cell
from appliance.vision.liveness.picture import LivenessPicture

MOST_SHAKE = 4.0  # Pixels of 320. A picture that moves further is being carried, not shaken.
LEAST_POINTS = 6
_FACE_GRID = np.mgrid[-0.36:0.36:5j, -0.36:0.36:5j].reshape(2, -1).T  # In face boxes.


@dataclass(frozen=True)
class Movement:
    """Two pictures of one face. Each matrix carries a point of the earlier one's detail to the later one's."""

    before: LivenessPicture
    after: LivenessPicture

    @cached_property
    def of_face(self) -> Floats | None:
        """As if the face were flat. None when it cannot be followed."""
        face, later = self.before.small_face, self.after.detail.grey
        rough = similarity(face.landmarks, self.after.small_face.landmarks)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        steadied = cv2.warpAffine(later, rough, later.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        start, end = _followed(self.before.detail.grey, steadied, face.centre + _FACE_GRID * face.box[2:])
        if len(start) < LEAST_POINTS:
            return None
        matrix: Pixels | None = cv2.estimateAffine2D(start, transform(end, rough), method=cv2.LMEDS)[0]
        return matrix

    @cached_property
    def of_camera(self) -> Floats | None:
        """What most of the background did, if that is little enough to be a camera's shake."""
        earlier = self.before.detail.grey
        mask = cv2.resize(self.before.background.astype(np.uint8), earlier.shape[::-1], interpolation=cv2.INTER_NEAREST)
        corners: Pixels | None = cv2.goodFeaturesToTrack(earlier, 40, 0.01, 12, mask=mask)
        if corners is None:
            return None
        start, end = _followed(earlier, self.after.detail.grey, corners.reshape(-1, 2))
        if len(start) < LEAST_POINTS:
            return None
        matrix: Pixels | None = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=0.5)[0]
        return (
            matrix if matrix is not None and distance(self.before.small_face.landmarks, matrix) < MOST_SHAKE else None
        )

    def mismatch(self, matrix: Floats | None) -> Floats:
        """For each cell, how badly this movement explains the later picture. None stands for no movement."""
        later = self.after.detail
        difference = (later.fine if matrix is None else later.moved_back(matrix)) - self.before.detail.fine
        return by_cell(difference * difference)


def distance(points: Floats, matrix: Floats, other: Floats | None = None) -> float:
    """How far apart two movements leave these points, on average. None stands for no movement."""
    ends = points if other is None else transform(points, other)
    return float(np.linalg.norm(transform(points, matrix) - ends, axis=1).mean())


def _followed(earlier: Pixels, later: Pixels, points: Floats) -> tuple[Floats, Floats]:
    """Those points that can be followed, and where they went."""
    start = points.astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(earlier, later, start, start.copy(), winSize=(13, 13), maxLevel=2)
    kept = found.ravel() > 0
    return start[kept], np.asarray(end[kept], np.float32)
