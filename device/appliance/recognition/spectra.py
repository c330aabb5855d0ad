"""One face, looked for in every picture of the rig."""

from dataclasses import dataclass

import numpy as np

from appliance.arrays import Floats, Vectors
from appliance.capture.frame import Frame
from appliance.capture.registration import Registration
from appliance.domain.kinds import Spectrum
from appliance.domain.reasons import Reason
from appliance.imaging.align import transform
from appliance.recognition.experts import View
from appliance.recognition.gallery import SAME_RATE
from appliance.recognition.manifest import Design, ExpertEntry
from appliance.recognition.scoring import score_at
from appliance.vision.face import Detector, Face
from appliance.vision.finder import FaceInImage
from appliance.vision.liveness.thermal import shows_shapes
from appliance.vision.quality import Quality

SAME_PLACE = 0.3  # The overlap of two cameras' boxes for one face.
BADLY_LIT = (Reason.TOO_DARK, Reason.TOO_BRIGHT)


@dataclass(frozen=True)
class FaceInRig:
    """A face, in the spectrum that found it."""

    frame: Frame  # With the rig's other frames.
    spectrum: Spectrum
    found: FaceInImage
    registration: Registration

    def matrix_to(self, spectrum: Spectrum) -> Floats:
        target = spectrum, self.frame.spectra[spectrum].image
        return self.registration.matrix((self.spectrum, self.found.image), target, self.found.face.size)

    def expected_in(self, spectrum: Spectrum) -> Face:
        face = self.found.face
        if spectrum == self.spectrum:
            return face
        matrix = self.matrix_to(spectrum)
        size = face.box[2:] * np.hypot(*matrix[:, :2])
        box = np.concatenate([transform(face.centre, matrix) - size / 2, size])
        return Face(box, transform(face.landmarks, matrix), face.confidence)

    def in_nir(self, detector: Detector) -> FaceInImage | None:
        """The face that the NIR camera itself shows in the same place. A screen shows none."""
        if self.spectrum == "nir":
            return self.found
        if "nir" not in self.frame.spectra:
            return None
        nir, expected = self.frame.spectra["nir"], self.expected_in("nir")
        face = detector.refine(nir.image, expected)
        if nir.expose_for:
            nir.expose_for(expected.box)
        return FaceInImage(nir.image, face, dominant=True) if face and face.overlap(expected) >= SAME_PLACE else None

    def views(self, in_nir: FaceInImage | None) -> dict[Spectrum, View]:
        """The usable ones, starting with the one that found the face."""
        views = {self.spectrum: View(self.found.image, self.found.face.landmarks)}
        if in_nir and "nir" not in views and Quality.of(in_nir).flaw(0, np.inf) not in (*BADLY_LIT, Reason.BLURRED):
            views["nir"] = View(in_nir.image, in_nir.face.landmarks)
        thermal = self.frame.spectra.get("thermal")
        if thermal and shows_shapes(thermal.image):
            views["thermal"] = View(thermal.image, self.expected_in("thermal").landmarks)
        return views


def of_the_colour_face(design: Design, vectors: Vectors) -> Vectors:
    """Without the NIR vectors that are unlike the colour face, since it was that face that was judged live."""
    infrared = [each for each in design.experts if each.name in vectors and each.spectra == {"nir"}]
    doubted = {each.name for each in infrared if not _agrees_with_colour(design, each, vectors)}
    return {name: vector for name, vector in vectors.items() if name not in doubted}


def _agrees_with_colour(design: Design, nir: ExpertEntry, vectors: Vectors) -> bool:
    twins = [
        each.name
        for each in design.experts
        if each.name == nir.stand_in or (each.graph == nir.graph and each.spectra == {"visible"})
    ]
    for twin in twins:
        if twin in vectors and (matchers := design.matchers_of([twin])):
            return bool(vectors[nir.name] @ vectors[twin] >= (score_at(matchers[0].calibration, SAME_RATE) or 1))
    return False
