"""Training one of the papers' methods for a door, and calibrating it on people that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appliance.app.models.crops import stored
from appliance.arrays import Floats
from appliance.domain.kinds import Spectrum
from appliance.recognition.manifest import CropEntry, ExpertEntry
from appliance.recognition.notes import Notes
from appliance.recognition.portrait import Portrait
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import CROP_SHAPES
from appliance_training.affine import Affine
from appliance_training.datasets.crops import Crops, learners_and_unseen
from appliance_training.datasets.faces import see
from appliance_training.datasets.fingerprints import fingerprints
from appliance_training.datasets.model import DataSet, Sample
from appliance_training.export.method import Description, HeldOut, Method
from appliance_training.export.thresholds import can_calibrate, equal_error, matcher_from
from appliance_training.fusion.door import DoorStudy
from appliance_training.fusion.eigenspace import EigenspaceFusion
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.method import Fusion, Variant
from appliance_training.fusion.runner import Runner
from appliance_training.fusion.wavelet import WaveletFusion
from appliance_training.graphs import affine_graph
from appliance_training.synthesis import NirSynthesis, varied
from appliance_training.trials import Described, claims
from appliance_training.whitening import WithinPersonWhitening

MOST_HELD_OUT = 1500


@dataclass(frozen=True)
class Trained:
    """A finished method, and how it did on people whom it had not seen."""

    method: Method
    detail: str
    unseen: int  # People.
    equal_error: float | None  # On those people, where they have pictures enough.


@dataclass(frozen=True)
class Fitted:
    """A method that is fitted, and not yet calibrated."""

    name: str
    spectra: tuple[Spectrum, ...]
    affine: Affine
    notes: Notes
    unseen: Sequence[str]
    detail: str


def setting_of(sample: Sample) -> str:
    return f"{sample.session}/{sample.condition.light}/{sample.condition.glasses}"


def fit_synthesis(crops: Crops, seed: int = 0) -> Fitted:
    learners, unseen = learners_and_unseen(crops.source, crops.people, seed)
    learning = crops.among(learners)
    mapping = NirSynthesis().fit(varied(learning.of("visible")), varied(learning.of("nir")))
    target = mapping.target_
    notes = Notes(fingerprints(learning.samples), target.mean_, target.components_, factor_errors=mapping.errors_)
    return Fitted("synthesis", ("visible",), mapping.folded(), notes, unseen.tolist(), f"{mapping.factors_} factors")


def fit_fusion(
    crops: Crops, kind: type[Fusion], variants: Sequence[Variant], settings: Settings, runner: Runner, seed: int = 0
) -> Fitted:
    study = DoorStudy.of(crops, seed)
    method = study.best(kind, variants, settings, runner)
    unseen = np.unique(crops.people[study.test.matched]).tolist()
    learning = crops.among(np.setdiff1d(crops.people, unseen))
    whitening = WithinPersonWhitening().fit(method.transform(learning.pixels), learning.people)
    notes = Notes(
        fingerprints(learning.samples),
        *_picture_space(method),
        unwhitening=np.linalg.inv(whitening.matrix_).astype(np.float32),
        history=method.history_,
        mask=method.mask_,
        gains=method.gains_ if method.variant.regions else None,
        visible_map=method.visible_map().astype(np.float32) if isinstance(method, WaveletFusion) else None,
    )
    detail = f"{method.mask_.mean():.0%} visible, by the {method.variant} search"
    return Fitted(kind.name, crops.spectra, method.folded().then(whitening.folded()), notes, unseen, detail)


def calibrated(fitted: Fitted, crops: Crops, dataset: DataSet, finder: FaceFinder) -> Trained:
    unseen = crops.among(fitted.unseen)
    vectors = fitted.affine(unseen.pixels[:, : len(fitted.spectra)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    described = [
        Described(sample.person, setting_of(sample), {fitted.name: vector}, {fitted.name: vector})
        for sample, vector in zip(unseen.samples, vectors, strict=True)
    ]
    made = claims(described, {fitted.name: fitted.name})
    samples = unseen.samples[:: len(unseen.samples) // MOST_HELD_OUT + 1]
    description = Description(
        expert=ExpertEntry(
            name=fitted.name,
            graph=f"{fitted.name}.onnx",
            inputs=tuple(CropEntry(spectrum=spectrum, kind="eyes") for spectrum in fitted.spectra),
        ),
        origin=f"{fitted.name} trained on {dataset.title}",
        simulated=dataset.simulated,
        matcher=matcher_from(made, "average", dataset.title) if made and can_calibrate(made) else None,
        held_out=tuple(
            HeldOut(
                person=sample.person,
                setting=setting_of(sample),
                fingerprint=fingerprint,
                crop=stored(Portrait.of(seen.views, seen.face)),
            )
            for sample, fingerprint in zip(samples, fingerprints(samples).tolist(), strict=True)
            if (seen := see(sample, dataset.eyes, None if dataset.eyes else finder, fitted.spectra))
        ),
    )
    graph = affine_graph(fitted.affine.weights, fitted.affine.bias, [CROP_SHAPES["eyes"]] * len(fitted.spectra))
    error = equal_error(made, made.cosines[fitted.name]) if made else None
    return Trained(Method(description, graph, fitted.notes.packed()), fitted.detail, len(fitted.unseen), error)


def _picture_space(method: Fusion) -> tuple[Floats, Floats]:
    if isinstance(method, WaveletFusion):
        return method.eigenfaces_.mean_, method.eigenfaces_.components_
    assert isinstance(method, EigenspaceFusion)
    share = method.mask_[:, None]
    basis = share * method.visible_.components_ + (1 - share) * method.thermal_.components_
    return (method.visible_.mean_ + method.thermal_.mean_) / 2, basis
