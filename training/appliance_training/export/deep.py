"""Deep experts: a user's own network, and a mapping from NIR vectors to visible ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.recognition import selftest
from appliance.recognition.bundle import MAX_UNPACKED_BYTES
from appliance.recognition.manifest import CropEntry, ExpertEntry
from appliance.recognition.networks import Networks
from appliance.runtime import Network
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import normalise
from appliance_training.affine import Affine
from appliance_training.datasets.crops import deal_people
from appliance_training.datasets.faces import see
from appliance_training.datasets.model import DataSet, Sample
from appliance_training.export.method import Description, Method
from appliance_training.export.notes import Notes, fingerprints
from appliance_training.export.thresholds import STRONG_CLAIM_RATE, can_calibrate, equal_error, matcher_from
from appliance_training.export.training import Trained, setting_of
from appliance_training.fusion.door import SHARES
from appliance_training.graphs import fed_from_crop, followed_by
from appliance_training.progress import Progress
from appliance_training.synthesis import NirSynthesis
from appliance_training.trials import Claims, Described, claims

CROSS = "nir_to_visible"
# A few dozen people span little of all faces, so the regression may only nudge a vector. Zero leaves it alone.
BLENDS = (0.0, 0.1, 0.25, 0.5, 1.0)


def wrapped(path: Path, mean: float, scale: float, bgr: bool) -> bytes:
    if path.stat().st_size > MAX_UNPACKED_BYTES:
        raise ApplianceError(f"{path}: larger than a bundle may be, {MAX_UNPACKED_BYTES >> 20} MB")
    expected = f"{path}: expected an ONNX network from one 112x112 colour crop to a vector"
    try:
        graph = fed_from_crop(path.read_bytes(), mean, scale, bgr)
    except (DecodeError, ValueError, IndexError) as error:
        raise ApplianceError(expected) from error
    try:
        answers = selftest.answers(Network(graph))
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ApplianceError(f"{expected} ({error})") from error
    if not selftest.agrees(answers, answers):
        raise ApplianceError(f"{path}: gives the same vector, or no numbers, for different pictures")
    return graph


def calibrate_network(name: str, graph: bytes, dataset: DataSet, finder: FaceFinder, progress: Progress) -> Trained:
    samples, vectors = _vectors(Network(graph), dataset, ("visible",), finder, progress)
    made = _claims(name, samples, vectors[:, 0], vectors[:, 0], dataset)
    source = dataset.source.absolute().name
    description = Description(
        expert=ExpertEntry(name=name, graph=f"{name}.onnx", inputs=(CropEntry(spectrum="visible", kind="arcface"),)),
        origin=f"{name}, the owner's network, calibrated on {source}",
        simulated=False,
        matcher=matcher_from(made, "average", source),
    )
    method = Method(description, graph, Notes(fingerprints([])).packed())
    return Trained(method, f"{vectors.shape[2]} numbers", made.people, equal_error(made, made.cosines[name]))


def train_cross(dataset: DataSet, standard: Networks, progress: Progress) -> Trained:
    """So that someone enrolled from a colour photo is recognised in NIR."""
    graph = standard.bundle.graph("sface.onnx")
    samples, vectors = _vectors(Network(graph), dataset, ("visible", "nir"), standard.finder, progress)
    people = np.array([sample.person for sample in samples])
    learners, choosers, unseen = (
        np.flatnonzero(np.isin(people, group)) for group in deal_people(dataset.source, people, SHARES, (2, 2, 2), 0)
    )
    regression = NirSynthesis().fit(vectors[learners, 1], vectors[learners, 0])
    learnt = regression.folded().then(Affine(regression.target_.components_, regression.target_.mean_))

    def blended(share: float) -> Affine:
        return Affine((1 - share) * np.eye(len(learnt.bias)) + share * learnt.weights, share * learnt.bias)

    def tried(share: float, rows: Sequence[int] | np.typing.NDArray[np.intp]) -> tuple[float, Claims]:
        probes = _unit(blended(share)(vectors[rows, 1]))
        made = _claims(CROSS, [samples[row] for row in rows], probes, vectors[rows, 0], dataset)
        return equal_error(made, made.cosines[CROSS]), made

    share = min(BLENDS, key=lambda each: tried(each, choosers)[0])
    (error, made), plain = tried(share, unseen), tried(0, unseen)[0]
    source = dataset.source.absolute().name + " (simulated)" * dataset.simulated
    helps = error < plain and can_calibrate(made)
    description = Description(
        expert=ExpertEntry(
            name=CROSS, graph=f"{CROSS}.onnx", inputs=(CropEntry(spectrum="nir", kind="arcface"),), stand_in="sface"
        ),
        origin=f"{CROSS} trained on {source}",
        simulated=dataset.simulated,
        matcher=matcher_from(made, "average", source, STRONG_CLAIM_RATE) if helps else None,
        needs_base="standard",
    )
    notes = Notes(fingerprints(samples[row] for row in (*learners, *choosers)), factor_errors=regression.errors_)
    detail = f"{share:.0%} regression; equal error {plain:.2%} with none and {tried(1, unseen)[0]:.2%} with all"
    return Trained(Method(description, followed_by(graph, blended(share)), notes.packed()), detail, made.people, error)


def _vectors(
    network: Network, dataset: DataSet, spectra: tuple[Spectrum, ...], finder: FaceFinder, progress: Progress
) -> tuple[list[Sample], Floats]:
    """The samples with a face, and their unit vectors: samples by spectra by numbers."""
    samples, rows = [], []
    having = dataset.having(*spectra)
    for done, sample in enumerate(having, 1):
        if seen := see(sample, dataset.eyes, finder, spectra):
            samples.append(sample)
            rows.append(
                [network(normalise("arcface", each.image, each.landmarks)).ravel() for each in seen.views.values()]
            )
        progress("Describing faces", done, len(having))
    if not samples:
        raise ApplianceError(f"{dataset.source}: no face was found: if the pictures are already aligned, give --eyes")
    return samples, _unit(np.array(rows))


def _claims(name: str, samples: Sequence[Sample], probes: Floats, enrolled: Floats, dataset: DataSet) -> Claims:
    described = [
        Described(sample.person, setting_of(sample), {name: probe}, {name: own})
        for sample, probe, own in zip(samples, probes, enrolled, strict=True)
    ]
    made = claims(described, {name: name})
    if made is None:
        raise ApplianceError(f"{dataset.source}: collect several pictures each of several people")
    return made


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
