"""A user's own face network, as an expert."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from appliance.arrays import Floats, Pixels
from appliance.domain.errors import ApplianceError
from appliance.recognition import selftest
from appliance.recognition.bundle import MAX_UNPACKED_BYTES
from appliance.recognition.manifest import CropEntry, ExpertEntry
from appliance.recognition.notes import Notes
from appliance.runtime import Network
from appliance.vision.finder import FaceFinder
from appliance.vision.normalise import ARCFACE_SIDE, normalise
from appliance_training.affine import unit
from appliance_training.datasets.faces import LeftOut, each_seen
from appliance_training.datasets.fingerprints import fingerprints
from appliance_training.datasets.model import DataSet, Sample
from appliance_training.export.method import Description, Method
from appliance_training.export.thresholds import equal_error, matcher_from
from appliance_training.export.training import Trained, setting_of
from appliance_training.graphs import fed_from_crop
from appliance_training.progress import Progress
from appliance_training.trials import Claims, Described, claims

# Mean and scale: ArcFace's, raw pixels, pixels from 0 to 1, centred pixels, and the mean of ImageNet's three channels.
USUAL_RANGES = ((127.5, 127.5), (0.0, 1.0), (0.0, 255.0), (127.5, 1.0), (114.5, 57.6))
TRIAL_PICTURES, TRIAL_PICTURES_EACH = 60, 4
CLEARLY_BETTER = 1.15  # A convention that was not asked for must part people by this much more.
MOST_EQUAL_ERROR = 0.1


@dataclass(frozen=True)
class Convention:
    """How a network expects its pixels: less `mean`, divided by `scale`, and with blue or red first."""

    mean: float
    scale: float
    bgr: bool

    def __str__(self) -> str:
        return f"--mean {self.mean:g} --scale {self.scale:g}" + " --bgr" * self.bgr

    def applied(self, crop: Pixels) -> Floats:
        return np.asarray((crop[:, :: -1 if self.bgr else 1] - self.mean) / self.scale, np.float32)


AS_IT_IS = Convention(0, 1, bgr=False)


def read_network(path: Path) -> bytes:
    if path.stat().st_size > MAX_UNPACKED_BYTES:
        raise ApplianceError(f"{path}: larger than a bundle may be, {MAX_UNPACKED_BYTES >> 20} MB")
    source = path.read_bytes()
    expected = f"{path}: expected an ONNX network from one {ARCFACE_SIDE}x{ARCFACE_SIDE} colour crop to a vector"
    try:
        graph = _wrapped(source, AS_IT_IS)
    except (DecodeError, ValueError, IndexError) as error:
        raise ApplianceError(expected) from error
    try:
        selftest.answers(Network(graph))
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ApplianceError(f"{expected} ({error})") from error
    return source


def calibrate_network(
    name: str,
    source: bytes,
    asked: Convention,
    dataset: DataSet,
    finder: FaceFinder | None,
    left_out: LeftOut,
    progress: Progress,
) -> Trained:
    """Feeds the network as `asked`, unless one of the usual conventions clearly suits it better."""
    having, samples, crops = dataset.having("visible"), [], []
    for index, seen in each_seen(having, dataset.eyes, finder, ("visible",), left_out, progress):
        samples.append(having[index])
        crops.append(normalise("arcface", seen.views["visible"].image, seen.face.landmarks).astype(np.uint8))
    if not samples:
        raise left_out.nothing_left(dataset.source)
    bare, tried = Network(_wrapped(source, AS_IT_IS)), _trial_rows(samples)

    def claims_under(convention: Convention, rows: Sequence[int], task: str) -> Claims:
        described = []
        for row in rows:
            # A wrong convention may give no numbers at all.
            vector = np.nan_to_num(bare(convention.applied(crops[row])).ravel(), posinf=0, neginf=0).astype(float)
            vectors = {name: unit(vector + 1e-9)}
            described.append(Described(samples[row].person, setting_of(samples[row]), vectors, vectors))
            progress(task, len(described), len(rows))
        if made := claims(described, {name: name}):
            return made
        raise ApplianceError(f"{dataset.source}: collect several pictures each of several people")

    def separation(convention: Convention) -> float:
        return _separation(claims_under(convention, tried, f"Trying {convention}"))

    # The order of the channels matters far less than their range, so it is settled afterwards.
    usual = [Convention(mean, scale, asked.bgr) for mean, scale in USUAL_RANGES]
    apart = {each: separation(each) for each in dict.fromkeys([asked, *usual])}
    chosen = _best(apart, asked)
    swapped = Convention(chosen.mean, chosen.scale, not chosen.bgr)
    chosen = _best({chosen: apart[chosen], swapped: separation(swapped)}, chosen)
    made = claims_under(chosen, range(len(samples)), "Describing faces")
    error = equal_error(made, made.cosines[name])
    if error > MOST_EQUAL_ERROR:
        raise ApplianceError(
            f"the network does not tell these people apart: at best {error:.1%} equal error, with {chosen}. Give the "
            "--mean and --scale that it was trained with, and check that each person has one folder"
        )
    description = Description(
        expert=ExpertEntry(name=name, graph=f"{name}.onnx", inputs=(CropEntry(spectrum="visible", kind="arcface"),)),
        origin=f"{name}, the owner's network, calibrated on {dataset.title}",
        simulated=False,
        matcher=matcher_from(made, "average", dataset.title),
    )
    method = Method(description, _wrapped(source, chosen), Notes(fingerprints([])).packed())
    detail = f"fed with {chosen}" + f", which suits it better than {asked}" * (chosen != asked)
    return Trained(method, detail, made.people, error)


def _wrapped(source: bytes, convention: Convention) -> bytes:
    return fed_from_crop(source, convention.mean, convention.scale, convention.bgr)


def _best(separations: dict[Convention, float], preferred: Convention) -> Convention:
    return max(separations, key=lambda each: separations[each] * (CLEARLY_BETTER if each == preferred else 1))


def _separation(made: Claims) -> float:
    """How many deviations the owners' scores lie above the strangers'. Unlike errors, it needs few pictures."""
    (scores,) = made.cosines.values()
    own, others = scores[made.genuine], scores[~made.genuine]
    return max(float((own.mean() - others.mean()) / (np.hypot(own.std(), others.std()) + 1e-6)), 0)


def _trial_rows(samples: Sequence[Sample]) -> list[int]:
    """A few pictures each of the people who have the most."""
    rows: dict[str, list[int]] = {}
    for row, sample in enumerate(samples):
        rows.setdefault(sample.person, []).append(row)
    by_count = sorted(rows.values(), key=len, reverse=True)
    return [row for own in by_count for row in own[:TRIAL_PICTURES_EACH]][:TRIAL_PICTURES]
