"""Rebuilds exports/standard.json, and generic-faces.json beside it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from appliance.arrays import Floats
from appliance.capture.photos import read_photo
from appliance.cli.output import tracked
from appliance.demo.samples import HELD_OUT
from appliance.files import write_whole
from appliance.preparation.chain import write_floats
from appliance.preparation.standard import Sources, Tuning, face_chain, face_forms, prepare_detector
from appliance.recognition import generic_faces
from appliance.recognition.manifest import Calibration, Matcher
from appliance.recognition.scoring import template
from appliance.runtime import Network
from appliance.vision.finder import FaceFinder, FaceInImage
from appliance.vision.normalise import ARCFACE_POINTS, arcface_crop, normalise
from appliance.vision.yunet import YuNet
from appliance_training.builtin.portraits import photos_by_person
from appliance_training.calibrate import calibrate, strong_enough
from appliance_training.standard.generic import learn_generic_faces
from appliance_training.standard.ranges import measure_reaches, roughened

# Taking the whole mean helps the kinds of face that the sets hold, at the cost of the others.
CENTRING = 0.5
CLAIM_RATE = 1e-4
TEMPLATE_PHOTOS = 3
MARGIN_RATE = 1e-2  # The lowest that a few hundred NIR comparisons can show.


def build_tuning(london: Path, orl: Path, lfw: Path, nir: Path, models: Path | None, out: Path) -> Tuning:
    sources = Sources.obtain(models)
    finder = FaceFinder(YuNet(Network(prepare_detector(sources.yunet))))
    shipped = [found for _, found in (*_faces(finder, london, 2), *_faces(finder, orl, 3, HELD_OUT))]
    crops = [arcface_crop(found.image, found.face.landmarks) for found in shipped]
    random = np.random.default_rng(0)
    rough = [roughened(crop, random) for crop in crops * 2]
    inputs = [normalise("arcface", crop, ARCFACE_POINTS) for crop in crops + rough]

    graph, layers = face_chain(sources.sface)
    write_floats(graph, layers)
    plain = Network(graph.serialise())
    centre = _rounded(CENTRING * np.mean([plain(each)[0] for each in inputs[: len(crops)]], axis=0))
    reaches = [_rounded(reach) for reach in measure_reaches(graph, layers, inputs)]

    network = Network(face_forms(sources.sface, centre, reaches)["float"])
    genuine, strangers = _scores(finder, network, lfw)
    visible = calibrate(strangers, f"{len(strangers):,} comparisons of strangers in Labeled Faces in the Wild")
    infrared = _borrowed(visible, _scores(finder, network, orl)[1], _scores(finder, network, nir)[1])
    matchers = tuple(
        Matcher(experts=(name,), calibration=table, claim_rate=CLAIM_RATE, face_alone=strong_enough(genuine, visible))
        for name, table in (("sface_nir", infrared), ("sface", visible))
    )
    tuning = Tuning(centre=tuple(centre), reaches=tuple(map(tuple, reaches)), matchers=matchers)
    write_whole(out, tuning.model_dump_json().encode(), 0o644)
    generic = learn_generic_faces(finder, network, shipped)
    write_whole(out.with_name(generic_faces.FILE), generic.model_dump_json().encode(), 0o644)
    return tuning


def _faces(
    finder: FaceFinder, root: Path, most: float = np.inf, left_out: Sequence[str] = ()
) -> Iterator[tuple[str, FaceInImage]]:
    taken: Counter[str] = Counter()
    for path in tracked(photos_by_person(root, left_out), root.name):
        taken[path.parent.name] += 1
        if taken[path.parent.name] <= most and (found := finder.in_photo(read_photo(path))) and found.dominant:
            yield path.parent.name, found


def _borrowed(visible: Calibration, one_room: Floats, nir: Floats) -> Calibration:
    """The visible tail, raised by the share of a vector that all NIR faces have in common.

    That share is measured against visible strangers in one room, since the thresholds already allow for a room. It
    lifts a low score more than a high one: adding one margin to all would put owners below the threshold.
    """
    usual, infrared = (float(np.quantile(scores, 1 - MARGIN_RATE)) for scores in (one_room, nir))
    shared = max((infrared - usual) / (1 - usual), 0)
    return visible.model_copy(
        update={
            "scores": tuple(round(shared + (1 - shared) * score, 5) for score in visible.scores),
            "source": f"{visible.source}, moved {shared:.1%} of the way to 1 as measured on {len(nir)} in NIR",
        }
    )


def _scores(finder: FaceFinder, network: Network, root: Path) -> tuple[Floats, Floats]:
    """Own and strangers' scores of each photo, against everyone enrolled from up to three photos."""
    names, rows = [], []
    for name, found in _faces(finder, root):
        crop = normalise("arcface", found.image, found.face.landmarks)
        plain = network(crop)[0]
        names.append(name)
        rows.append((plain, plain + network(crop[..., ::-1].copy())[0]))
    vectors, enrolled = np.swapaxes(rows / np.linalg.norm(rows, axis=2, keepdims=True), 0, 1)
    people, person_of = np.unique(names, return_inverse=True)
    photos = [np.flatnonzero(person_of == person) for person in range(len(people))]
    templates = [template([{"": each} for each in enrolled[own[:TEMPLATE_PHOTOS]]])[""] for own in photos]
    scores = vectors @ np.array(templates).T
    # LFW lists some people under two names, so names that share a word are not compared, whatever they score.
    words = [set(re.split(r"[_-]", name.casefold())) for name in people]
    strangers = np.array([[first.isdisjoint(second) for second in words] for first in words])[person_of]
    genuine = np.concatenate([scores[own[TEMPLATE_PHOTOS:], person] for person, own in enumerate(photos)])
    return genuine, scores[strangers]


def _rounded(values: Floats) -> Floats:
    return np.array([float(f"{value:.3g}") for value in values])
