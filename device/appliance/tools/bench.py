"""How long each stage of recognition takes on this machine."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from appliance.arrays import Pixels
from appliance.capture.frame import Frame
from appliance.domain.errors import ApplianceError
from appliance.recognition.evidence import Focus
from appliance.recognition.experts import View, Views
from appliance.recognition.gallery import Gallery
from appliance.recognition.networks import Networks
from appliance.recognition.pipeline import FacePipeline
from appliance.vision.face import Face
from appliance.vision.finder import REFERENCE_SIDE, FaceInImage
from appliance.vision.liveness.camera_cues import CameraCues
from appliance.vision.liveness.picture import LivenessPicture
from appliance.vision.normalise import ARCFACE_POINTS
from appliance.vision.quality import Quality

REPEATS = 30


def time_stages(
    networks: Networks, gallery: Gallery, min_face_width: float, photo: Pixels | None
) -> Iterator[tuple[str, float]]:
    """Each stage's median milliseconds. Without a photo they run on noise, where only landmarks cost more."""
    finder = networks.finder
    found = _noise() if photo is None else finder.in_photo(photo)
    if found is None:
        raise ApplianceError("no face seen in the photo")
    image, face = found.image, found.face
    views: Views = {"visible": View(image, face.landmarks)}
    vectors = networks.experts.describe(views)
    still = FacePipeline(networks, min_face_width)
    cues = CameraCues(networks.liveness)
    stages: dict[str, Callable[[], object]] = {
        "look at a still scene": partial(still.look, Frame(np.zeros_like(image), 0.0), Focus()),
        "search the frame": partial(finder.detector.scan, image, min_face_width * max(image.shape) / REFERENCE_SIDE),
        "place landmarks": partial(finder.detector.refine, image, face),
        "judge quality": partial(Quality.of, found),
        "describe the face": partial(networks.experts.describe, views),
        "judge liveness": lambda: cues.scores(LivenessPicture(image, face), 0, 0.0),
        f"match {len(gallery):,} people": partial(gallery.best, vectors),
    }
    for name, stage in stages.items():
        yield name, statistics.median(_milliseconds(stage) for _ in range(REPEATS))


def _noise() -> FaceInImage:
    image = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    return FaceInImage(
        image, Face(np.array([16.0, 8, 80, 104]), ARCFACE_POINTS, 1.0).moved(1.5, (236, 150)), dominant=True
    )


def _milliseconds(stage: Callable[[], object]) -> float:
    began = time.perf_counter()
    stage()
    return 1000 * (time.perf_counter() - began)
