"""The stored crop of an enrolment shot: enough around the face for any bundle to align it again."""

from dataclasses import dataclass

import numpy as np

from appliance.capture.photos import decode, encode
from appliance.domain.kinds import Spectrum
from appliance.imaging.align import similarity, transform, warp
from appliance.recognition.experts import View, Views
from appliance.vision.face import Detector, Face
from appliance.vision.normalise import ARCFACE_POINTS, ARCFACE_SIDE

MARGIN = 24
SIDE = ARCFACE_SIDE + 2 * MARGIN


@dataclass(frozen=True)
class Portrait:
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
        """Aligned by this detector where it finds the face, since each places landmarks in its own way."""
        images = {spectrum: decode(picture) for spectrum, picture in self.pictures.items()}
        face = detector.refine(next(iter(images.values())), self.face) or self.face
        return {spectrum: View(image, face.landmarks) for spectrum, image in images.items()}
