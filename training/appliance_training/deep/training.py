"""A residual synthesis as a method for the door, with the standard bundle's thresholds raised as far as it needs."""

from dataclasses import dataclass

import numpy as np

from appliance.config.faces import DEFAULT_RISK
from appliance.domain.errors import ApplianceError
from appliance.recognition.manifest import CropEntry, Design, ExpertEntry, Matcher
from appliance.recognition.notes import Notes
from appliance.recognition.scoring import face_alone_threshold
from appliance_training.datasets.crops import learners_and_unseen
from appliance_training.datasets.fingerprints import fingerprints
from appliance_training.datasets.model import FRONTAL, DataSet
from appliance_training.deep.study import Outcome, Study, learnable
from appliance_training.deep.vectors import EXPERT, LATERAL, NIR, Faces
from appliance_training.export.method import Description, Method
from appliance_training.export.thresholds import USUAL_SITE
from appliance_training.graphs import residual_graph
from appliance_training.progress import Progress, silent

SYNTHESIS = ExpertEntry(
    name="synthesis", graph="synthesis.onnx", inputs=(CropEntry(spectrum="visible", kind="arcface"),), after=EXPERT
)
CROSS = ExpertEntry(
    name="nir_to_visible",
    graph="nir_to_visible.onnx",
    inputs=(CropEntry(spectrum="nir", kind="arcface"),),
    stand_in=EXPERT,
    after="sface_nir",
)
FEWEST_PEOPLE = 10  # Fewer give too few pairs of strangers to check the thresholds on.


@dataclass(frozen=True)
class DeepMethod:
    """A finished method, and what it does to the door."""

    method: Method
    outcome: Outcome


def train_mapping(
    expert: ExpertEntry,
    dataset: DataSet,
    faces: Faces,
    base: Design,
    strangers: Faces | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> DeepMethod:
    """`expert` is `SYNTHESIS` or `CROSS`. It gets a matcher, and so a vote, only if fewer owners are missed."""
    across = expert.stand_in is not None
    _check(dataset, faces, across)
    (plain,) = (matcher for matcher in base.matchers if matcher.experts == (EXPERT,))
    threshold = face_alone_threshold(plain, DEFAULT_RISK, USUAL_SITE)
    assert threshold is not None
    learners, _ = learners_and_unseen(dataset.source, learnable(faces, across)[0].people, seed)
    outcome = Study(faces, learners, threshold, across).run(strangers, progress)
    description = Description(
        expert=expert,
        origin=f"{expert.name} trained on {dataset.title}",
        simulated=dataset.simulated,
        matcher=_inherited(plain, expert, outcome, dataset.title) if outcome.helps else None,
        needs_base="standard",
    )
    notes = Notes(fingerprints(sample for sample in dataset.samples if sample.person in learners))
    return DeepMethod(Method(description, residual_graph(outcome.mapping.predictor()), notes.packed()), outcome)


def _check(dataset: DataSet, faces: Faces, across: bool) -> None:
    if not np.isin(faces.lights, (NIR, LATERAL)).any():
        raise ApplianceError(
            f"{dataset.source}: there is no other light to learn from: collect NIR pictures too, or pictures in side "
            "light, with left, right or lateral in their names"
        )
    ready = np.intersect1d(learnable(faces, across)[0].people, faces.people[faces.lights == FRONTAL])
    if len(ready) < FEWEST_PEOPLE:
        raise ApplianceError(
            f"{dataset.source}: too few people, {len(ready)}: collect pictures of at least {FEWEST_PEOPLE}, each in "
            f"frontal light and in {'NIR' if across else 'side light'}"
        )


def _inherited(plain: Matcher, expert: ExpertEntry, outcome: Outcome, title: str) -> Matcher:
    calibration = plain.calibration.model_copy(
        update={
            "scores": tuple(max(score, round(score * outcome.raised, 5)) for score in plain.calibration.scores),
            "source": f"{plain.calibration.source}, raised by {outcome.raised - 1:.1%} after a check on {title}",
        }
    )
    weights = {name: share for name, share in ((EXPERT, 1 - outcome.share), (expert.name, outcome.share)) if share}
    return Matcher(
        experts=tuple(weights),
        rule="weighted",
        weights=tuple(round(share, 5) for share in weights.values()),
        calibration=calibration,
        claim_rate=plain.claim_rate,
        face_alone=plain.face_alone,
    )
