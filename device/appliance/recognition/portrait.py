"""The stored crop of an enrolment shot: enough around the face for any bundle to align it again."""

from dataclasses import dataclass

import numpy as np

from appliance.capture.photos import decode, encode
from appliance.domain.kinds import Spectrum
from appliance.imaging.align import rotated, similarity, transform, warp
from appliance.recognition.experts import View, Views
from appliance.vision.face import Detector, Face
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import ARCFACE_POINTS, ARCFACE_SIDE

MARGIN = 24
SIDE = ARCFACE_SIDE + 2 * MARGIN
SMALLEST_FACE = 200  # As `FaceFinder` counts it, in a picture of 640 px.


@dataclass(frozen=True)
class Portrait:
    """One shot's face with a margin, encoded, in each spectrum."""

    pictures: dict[Spectrum, bytes]  # The spectrum in which the face was found comes first.
    face: Face

    @classmethod
    def of(cls, views: Views, face: Face) -> "Portrait":
        matrix = similarity(face.landmarks, ARCFACE_POINTS + MARGIN)
        size = face.box[2:] * np.hypot(*matrix[0, :2])
        box = np.concatenate([transform(face.centre, matrix) - size / 2, size])
        landmarks = transform(face.landmarks, matrix)
        pictures = {
            spectrum: encode(warp(view.image, similarity(view.landmarks, landmarks), (SIDE, SIDE)))
            for spectrum, view in views.items()
        }
        return cls(pictures, Face(box, landmarks, face.confidence))

    def views(self, detector: Detector) -> Views:
        """Aligned by this detector where it finds the face, since each places landmarks in its own way.

        A face that was stored upside down or on its side is turned upright.
        """
        images = {spectrum: decode(picture) for spectrum, picture in self.pictures.items()}
        first = next(iter(images.values()))
        face, quarters = detector.refine(first, self.face), 0
        if face and not detector.is_upright(first, face):
            finder = FaceFinder(detector)
            turned = {each: finder.in_frame(rotated(first, each), SMALLEST_FACE) for each in (2, 1, 3)}
            upright = {each: found.face for each, found in turned.items() if found and found.upright}
            quarters, face = max(upright.items(), key=lambda pair: pair[1].confidence, default=(0, face))
        landmarks = (face or self.face).landmarks
        # The stored ones were placed on the whole picture, and so give the very vectors of the enrolment.
        if (
            np.linalg.norm(landmarks - self.face.landmarks, axis=1).mean() < detector.slack * self.face.size
            and not quarters
        ):
            landmarks = self.face.landmarks
        return {spectrum: View(rotated(image, quarters), landmarks) for spectrum, image in images.items()}
