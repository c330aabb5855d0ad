"""Learns where SFace puts faces that are spoilt, whoever they belong to."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.recognition.generic_faces import GenericFaces
from appliance.runtime import Network
from appliance.vision.finder import FaceFinder, FaceInImage
from appliance.vision.normalise import normalise

SIDE = 400


def learn_generic_faces(finder: FaceFinder, network: Network, faces: Sequence[FaceInImage]) -> GenericFaces:
    """Each direction is a mean over all the people, and is no likeness of any of them."""
    random = np.random.default_rng(0)
    vectors: dict[str, list[Floats]] = {}
    for found in faces:
        for kind, image in _spoilt(found, random):
            if seen := finder.in_frame(image, 48):
                vector = network(normalise("arcface", image, seen.face.landmarks))[0]
                vectors.setdefault(kind, []).append(vector / np.linalg.norm(vector))
    means = {kind: np.mean(each, axis=0) for kind, each in vectors.items()}
    return GenericFaces(
        directions={kind: (mean / np.linalg.norm(mean)).astype(float).round(3).tolist() for kind, mean in means.items()}
    )


def _spoilt(found: FaceInImage, random: np.random.Generator) -> Iterator[tuple[str, Pixels]]:
    scale = min(1.0, SIDE / max(found.image.shape))
    image = cv2.resize(found.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    left, top, width, height = found.face.moved(scale).box.astype(int).tolist()
    yield "upside down", np.ascontiguousarray(np.rot90(image, 2))
    yield "on its side", np.ascontiguousarray(np.rot90(image, int(random.choice([1, 3]))))
    yield "negative", 255 - image
    smeared = cv2.GaussianBlur(image, (0, 0), 0.07 * width) + random.normal(0, 8, image.shape)
    yield "smeared", smeared.clip(0, 255).astype(np.uint8)
    for shade, level in (("dark", 25), ("light", 200)):
        colour, half = (level,) * 3, left + int(random.integers(2)) * width // 2
        yield f"eyes under a {shade} cover", cv2.rectangle(image.copy(), (left, top, width, height // 2), colour, -1)
        yield f"half under a {shade} cover", cv2.rectangle(image.copy(), (half, top, width // 2, height), colour, -1)
    yield "drawn", drawn_face(random)


def drawn_face(random: np.random.Generator) -> Pixels:
    """A cartoon of nobody."""

    def between(low: int, high: int) -> int:
        return int(random.integers(low, high))

    image = np.full((300, 300, 3), random.integers(120, 255, 3), np.uint8)
    skin = np.multiply((140, 170, 225), random.uniform(0.6, 1.1)).tolist()
    cv2.ellipse(image, (150, 125), (80, 85), 0, 0, 360, random.integers(0, 90, 3).tolist(), -1)
    cv2.ellipse(image, (150, 160), (between(60, 75), between(80, 95)), 0, 0, 360, skin, -1)
    apart = between(24, 34)
    for eye in (150 - apart, 150 + apart):
        cv2.ellipse(image, (eye, 140), (13, 8), 0, 0, 360, (255, 255, 255), -1)
        cv2.circle(image, (eye, 140), 6, (30, 20, 10), -1)
        cv2.line(image, (eye - 14, 122), (eye + 14, 122), (20, 20, 30), between(2, 6))
    cv2.ellipse(image, (150, 172), (10, 6), 0, 0, 180, (70, 90, 140), 2)
    return cv2.ellipse(image, (150, 200), (between(18, 30), between(4, 14)), 0, 0, 180, (60, 50, 160), 4)
