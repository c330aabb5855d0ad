"""Rebuilds exports/builtin.bundle."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from appliance.arrays import Floats, Pixels
from appliance.capture.photos import read_photo
from appliance.cli.output import tracked
from appliance.demo.samples import HELD_OUT
from appliance.domain.errors import ApplianceError
from appliance.preparation import hub
from appliance.preparation.standard import prepare_detector
from appliance.recognition.bundle import Bundle, write_bundle
from appliance.recognition.manifest import CropEntry, Design, DetectorEntry, ExpertEntry, Matcher
from appliance.recognition.scoring import fuse
from appliance.runtime import Network
from appliance.vision.cascade import Cascade
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import CROP_SHAPES, eyes_crop
from appliance.vision.yunet import YuNet
from appliance_training.affine import Affine
from appliance_training.builtin.experts import train_experts
from appliance_training.builtin.landmarks import train_landmarks
from appliance_training.builtin.portraits import labelled, photos_by_person
from appliance_training.calibrate import calibrate, strong_enough
from appliance_training.graphs import affine_graph

CLAIM_RATE = 1e-2
SMALLEST_FACE = 120  # Of 640: calibration photos are portraits, and bystanders are not wanted.
CROWD = 400  # A look-alike is the best match among at least so many strangers.
# Synthesis smooths faces, so at equal weights strangers under one light pass more often.
WEIGHTS = {"eigenface": 0.8, "synthesis": 0.2}
LANDMARKS = "landmarks.onnx"


def build_builtin(london: Path, orl: Path, lfw: Path, models: Path | None, out: Path) -> Bundle:
    """Train on `london` and `orl`. Of `lfw`, only the table of thresholds is kept."""
    training = photos_by_person(london) + photos_by_person(orl, HELD_OUT)
    strangers = photos_by_person(lfw)
    _require_crowd(lfw, len(strangers), "photos")
    random = np.random.default_rng(0)
    teacher = FaceFinder(YuNet(Network(prepare_detector(hub.obtain(hub.YUNET, models)))))
    portraits = [labelled(photo, teacher) for photo in tracked(training, "Labelling")]
    portraits += [portrait.mirrored() for portrait in portraits]

    landmarks = train_landmarks(portraits, random)
    experts = train_experts(portraits, random)

    finder = FaceFinder(Cascade(Network(landmarks)))
    people, crops = [], []
    for photo in tracked(strangers, "Calibrating"):
        if found := finder.in_frame(read_photo(photo), SMALLEST_FACE):
            people.append(photo.parent.name)
            crops.append(eyes_crop(found.image, found.face.landmarks))
    _require_crowd(lfw, len(crops), "faces")

    inputs = (CropEntry(spectrum="visible", kind="eyes"),)
    design = Design(
        name="builtin",
        origin="Trained on the Face Research Lab London Set (DeBruine and Jones 2017) and the ORL faces "
        "(Olivetti Research Laboratory; Samaria and Harter 1994), with simulated light and NIR",
        licence="Apache-2.0; the London Set is CC BY 4.0, and ORL asks for credit",
        simulated=True,
        detector=DetectorEntry(kind="cascade", graph=LANDMARKS),
        experts=tuple(ExpertEntry(name=name, graph=f"{name}.onnx", inputs=inputs) for name in experts),
        matchers=(_matcher(experts, np.array(crops), people),),
    )
    graphs = {
        f"{name}.onnx": affine_graph(expert.weights, expert.bias, [CROP_SHAPES["eyes"]])
        for name, expert in experts.items()
    }
    return write_bundle(out, design, {LANDMARKS: landmarks, **graphs})


def lookalike_scores(scores: Floats, same: Pixels) -> Floats:
    """Each photo's best score in each crowd of strangers, from the scores of all photos against all.

    Pixels match on light, lens and pose as well as on the person. Strangers at one door share all three, so
    they score like look-alikes, far above two photos picked at random.
    """
    crowds = len(scores) // CROWD
    strangers = np.where(same, -1, scores)
    return np.concatenate([strangers[:, first::crowds].max(axis=1) for first in range(crowds)])


def _require_crowd(folder: Path, count: int, kind: str) -> None:
    if count < CROWD:  # A smaller crowd holds poorer look-alikes, so the thresholds would be too loose.
        raise ApplianceError(f"{folder}: expected {CROWD:,} {kind} or more to set thresholds, found {count}")


def _matcher(experts: Mapping[str, Affine], crops: Pixels, people: Sequence[str]) -> Matcher:
    vectors = [normalize(expert(crops)).astype(np.float32) for expert in experts.values()]
    weights = tuple(WEIGHTS[name] for name in experts)
    scores = fuse([each @ each.T for each in vectors], "weighted", weights)
    same = np.equal.outer(people, people)
    source = f"look-alikes among {len(crops):,} photos of {len(set(people)):,} people of Labeled Faces in the Wild"
    calibration = calibrate(lookalike_scores(scores, same), source)
    return Matcher(
        experts=tuple(experts),
        rule="weighted",
        weights=weights,
        calibration=calibration,
        claim_rate=CLAIM_RATE,
        face_alone=strong_enough(scores[np.triu(same, 1)], calibration),
    )
