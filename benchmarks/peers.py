"""What people script from OpenCV Zoo and dlib, written as their documentation shows it."""

from tempfile import TemporaryDirectory

import cv2
import numpy as np
import onnx
from harness import models

from appliance.arrays import Floats, Pixels
from appliance.preparation import hub
from appliance.preparation.rewrite import Graph, fold_weights
from appliance.preparation.standard import LIVENESS
from appliance.runtime import Network
from appliance.vision.normalise import planes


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


class ZooWithLiveness:
    """Zoo's detector, and the two MiniFASNets on the crops that their authors describe."""

    def __init__(self) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(models() / hub.YUNET.name), "", (320, 320), 0.9, 0.3, 5000)
        self._networks = [(Network((models() / each.name).read_bytes()), grow) for each, grow in LIVENESS]

    def live(self, image: Pixels) -> float:
        """The mean chance that the largest face is live, or 0 with no face."""
        limit = np.array(image.shape[1::-1])
        self._detector.setInputSize(limit.tolist())
        faces = self._detector.detect(image)[1]
        if faces is None:
            return 0.0
        box, chances = max(faces, key=lambda face: face[2])[:4], []
        for network, grow in self._networks:
            size = box[2:] * min(grow, *(limit / box[2:]))
            corner = np.clip(box[:2] + box[2:] / 2 - size / 2, 0, np.maximum(limit - size, 0))
            (left, top), (right, bottom) = corner.astype(int), (corner + size).astype(int)
            odds = np.exp(network(planes(cv2.resize(image[top:bottom, left:right], (80, 80))))[0])
            chances.append(odds[1] / odds.sum())
        return float(np.mean(chances))


class Dlib:
    def __init__(self) -> None:
        import face_recognition

        self._encodings = face_recognition.face_encodings

    def vector(self, image: Pixels) -> Floats | None:
        return next(iter(self._encodings(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))), None)
