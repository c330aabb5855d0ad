"""The Python interface: what `import appliance` offers to other programs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from appliance.app.client import Client
from appliance.app.models.choice import chosen_bundle
from appliance.app.models.commands import GetRecognition
from appliance.app.people.queries import FindPerson
from appliance.app.site import Site
from appliance.arrays import Pixels, Vectors
from appliance.capture.photos import MAX_PIXELS, read_photo, to_bgr
from appliance.domain.actor import Actor
from appliance.domain.errors import ApplianceError
from appliance.recognition.experts import View
from appliance.recognition.generic_faces import MOST_AT_THE_DOOR
from appliance.recognition.networks import Networks
from appliance.recognition.scoring import claim_threshold, likeness
from appliance.tools.dry_run import DryRun
from appliance.vision.face import Face
from appliance.vision.finder import PHOTO_SCANS, REFERENCE_SIDE
from appliance.vision.quality import LEAST_CONFIDENCE

__all__ = ["ApplianceError", "Face"]

FilePath: TypeAlias = str | os.PathLike[str]
Picture: TypeAlias = FilePath | Pixels  # An array is 8-bit grey, or blue, green and red as OpenCV gives it.
Light: TypeAlias = Literal["visible", "nir"]
SAME_FACE = 0.3  # The overlap of two boxes that hold one face.


@dataclass(frozen=True)
class Description:
    """One face, and a unit vector for it from each of a bundle's experts."""

    face: Face
    vectors: Vectors
    bundle: str  # The bundle's id. Vectors of two bundles cannot be compared.


@dataclass(frozen=True)
class Comparison:
    """How alike two faces are."""

    same: bool  # Whether the score reaches the threshold.
    score: float
    threshold: float
    scores: dict[str, float]  # By expert.


@dataclass(frozen=True)
class Verdict:
    """What a door would decide. The fields are those of `appliance verify --json`."""

    granted: bool
    person: str | None
    reason: str
    score: float | None
    scores: dict[str, float]
    live: bool | None


class Recogniser:
    """Finds, describes and compares faces with one bundle. It judges no liveness: only a site does."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._id = networks.bundle.id

    def find(self, picture: Picture) -> list[Face]:
        """Every upright face, the largest first."""
        image, detector = _pixels(picture), self._networks.finder.detector
        faces: list[Face] = []
        for candidate in detector.scan(image, PHOTO_SCANS[-1] * max(image.shape) / REFERENCE_SIDE):
            face = detector.refine(image, candidate)
            new = face and all(face.overlap(other) < SAME_FACE for other in faces)
            if face and new and face.confidence >= LEAST_CONFIDENCE and detector.is_upright(image, face):
                faces.append(face)
        return sorted(faces, key=lambda face: face.size, reverse=True)

    def describe(self, picture: Picture, face: Face | None = None) -> Description:
        """Of a face that `find` gave, or else of the one that the picture is plainly of."""
        image = _pixels(picture)
        name = "the picture" if isinstance(picture, np.ndarray) else os.fspath(picture)
        if face is None:
            found = self._networks.finder.in_photo(image)
            if found is None or not found.upright:
                raise ApplianceError(f"{name}: no face was found")
            if not found.dominant:
                raise ApplianceError(f"{name}: it shows several faces; pass one of those that `find` gives")
            image, face = found.image, found.face
        views = {"visible": View(image, face.landmarks)}
        vectors = self._networks.experts.describe(views, most_generic=MOST_AT_THE_DOOR)  # type: ignore[arg-type]
        if not self._networks.bundle.design.matchers_of(vectors):
            raise ApplianceError(f"{name}: the face is too unclear to describe, or the bundle needs other spectra")
        return Description(face, vectors, self._id)

    def compare(
        self, first: Picture | Description, second: Picture | Description, risk: float | None = None
    ) -> Comparison:
        """One to one, as the door does with a card. `risk` is how often two strangers may be called the same."""
        one, other = (each if isinstance(each, Description) else self.describe(each) for each in (first, second))
        if {one.bundle, other.bundle} != {self._id}:
            raise ApplianceError("a face was described by another bundle: describe its picture again with this one")
        if risk is not None and not 0 < risk < 1:
            raise ApplianceError(f"risk: expected a share between 0 and 1, such as 0.0001, not {risk}")
        for matcher in self._networks.bundle.design.matchers_of(one.vectors):
            if (threshold := claim_threshold(matcher, risk)) is not None:
                score = likeness(matcher, one.vectors, other.vectors)
                scores = {name: float(vector @ other.vectors[name]) for name, vector in one.vectors.items()}
                return Comparison(score >= threshold, score, threshold, scores)
        raise ApplianceError("this bundle's thresholds do not reach so low a risk")


class DoorSite:
    """A door's site. Each call reads its people and rules afresh, whether or not the daemon is running."""

    def __init__(self, site: Site) -> None:
        site.require()
        self._site = site
        self._networks: Networks | None = None

    def verify(self, path: FilePath, claim: str | int | None = None, spectrum: Light = "visible") -> Verdict:
        """As `appliance verify`, for a photo, a video or a folder of frames. Nothing is unlocked, logged or counted."""
        if spectrum not in ("visible", "nir"):
            raise ApplianceError(f"spectrum: expected visible or nir, not {spectrum!r}")
        with Client(self._site, Actor.owner("Python")) as client:
            site = client.send(GetRecognition())
            claimed = None if claim is None else client.send(FindPerson(reference=str(claim)))
            if self._networks is None or self._networks.bundle.path != site.bundle.path:
                self._networks = Networks.load(site.bundle)
            decision, _ = DryRun(site, self._networks).verify_file(_path(path), spectrum, claimed)
        name = decision.person.name if decision.person else None
        scores = dict(decision.scores)
        return Verdict(decision.granted, name, str(decision.reason), decision.score, scores, decision.live)


def open_bundle(bundle: FilePath = "standard", models: FilePath | None = None) -> Recogniser:
    """`standard`, `builtin` or a file. `models` or `APPLIANCE_MODELS` names a folder to use in place of the hub."""
    folder = models or os.environ.get("APPLIANCE_MODELS")
    with chosen_bundle(os.fspath(bundle), Path(folder) if folder else None) as choice:
        return Recogniser(choice.networks)


def open_site(home: FilePath | None = None) -> DoorSite:
    """The site in this folder, or else the one that the `appliance` command uses."""
    return DoorSite(Site.default() if home is None else Site(Path(home).expanduser().absolute()))


def _path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise ApplianceError(f"expected a file's path, not {type(given).__name__}")
    return Path(given)


def _pixels(picture: Picture) -> Pixels:
    if not isinstance(picture, np.ndarray):
        return read_photo(_path(picture), MAX_PIXELS)  # Unreduced, since callers get places in it.
    if picture.dtype != np.uint8 or not picture.size or picture.ndim < 2 or picture.shape[2:] not in ((), (3,)):
        raise ApplianceError(
            f"expected uint8 rows by columns, or by 3 colours too; got {picture.dtype} {picture.shape}"
        )
    return np.ascontiguousarray(to_bgr(picture))
