"""What people script from OpenCV Zoo and dlib, written as their documentation shows it."""

from tempfile import TemporaryDirectory

import cv2
import numpy as np
import onnx
from harness import models

from appliance.arrays import Floats, Pixels
from appliance.preparation import hub
from appliance.preparation.rewrite import Graph, fold_weights


class Zoo:
    """As documented: detection on the whole frame. With `reduce`, on a frame as small as ours."""

    def __init__(self, reduce: int = 1) -> None:
        self._reduce = reduce
        self._detector = cv2.FaceDetectorYN.create(str(models() / hub.YUNET.name), "", (320, 320), 0.9, 0.3, 5000)
        # OpenCV refuses the published file, so it gets the same weights as plain floats.
        graph = Graph((models() / hub.SFACE.name).read_bytes())
        fold_weights(graph)
        with TemporaryDirectory() as scratch:
            onnx.save(onnx.shape_inference.infer_shapes(graph.serialise()), f"{scratch}/sface.onnx")
            self.recogniser = cv2.FaceRecognizerSF.create(f"{scratch}/sface.onnx", "")

    def vector(self, image: Pixels) -> Floats | None:
        small = image if self._reduce == 1 else cv2.resize(image, None, fx=1 / self._reduce, fy=1 / self._reduce)
        self._detector.setInputSize(small.shape[1::-1])
        faces = self._detector.detect(small)[1]
        if faces is None:
            return None
        vector = self.recogniser.feature(self.recogniser.alignCrop(image, faces[0] * self._reduce))[0]
        return vector / np.linalg.norm(vector)


class Dlib:
    def __init__(self) -> None:
        import face_recognition

        self._encodings = face_recognition.face_encodings

    def vector(self, image: Pixels) -> Floats | None:
        return next(iter(self._encodings(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))), None)
