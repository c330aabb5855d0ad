"""Fitting the rig's registration, from a board of markers or from a person who moves about before it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.capture.frame import Frame
from appliance.capture.registration import Registration, in_shares
from appliance.capture.thermal import viewable
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Spectrum
from appliance.vision.finder import FaceFinder
from appliance.vision.liveness.thermal import warm_head
from appliance.vision.markers import find_markers

FACE_MM = 165.0  # The side of a square as large as the detector's box around an adult's face.
SMALLEST_FACE = 32
LEAST_PAIRS, ENOUGH_PAIRS = 4, 30
LEAST_MARKERS = 3
LIVE_GAP, LIVE_SECONDS = 0.5, 60.0
SAME_DISTANCE = 0.01  # Sizes that differ by about this share say nothing about parallax.
WORST_ERROR = 0.15  # Of a face's size: beyond it, the checks for liveness would look beside the face.
_COMPASS = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])


@dataclass(frozen=True)
class Pair:
    """The same points in two pictures, in picture widths from the middle."""

    main: Floats
    other: Floats
    size: float  # Of a face at that distance, in widths of the main picture.

    @property
    def terms(self) -> Floats:
        return np.column_stack([self.main, np.ones(len(self.main)), np.full(len(self.main), self.size)])


@dataclass(frozen=True)
class Fit:
    """The mapping from the main camera to one other, and how well it fits."""

    spectrum: Spectrum
    weights: Floats
    pairs: int
    error: float  # The mean, in this camera's pixels, with each pair in turn left out of the fit.
    overlay: Pixels


class Calibrator:
    """Watches a board or a person in all cameras, and works out how the cameras line up."""

    def __init__(self, finder: FaceFinder, marker_mm: float) -> None:
        self._finder, self._marker_mm = finder, marker_mm
        self._pairs: defaultdict[Spectrum, list[Pair]] = defaultdict(list)
        self._examples: dict[Spectrum, tuple[Frame, Frame]] = {}

    def watch(self, frames: Iterable[Frame], guide: Callable[[str], None]) -> None:
        started, looked_at = None, -np.inf
        for frame in frames:
            started = frame.time if started is None else started
            if not frame.others:
                raise ApplianceError("there is only one camera: add [camera.nir] or [camera.thermal] to the config")
            if frame.live and frame.time - looked_at < LIVE_GAP:
                continue
            looked_at = frame.time
            if "visible" not in frame.others:  # Else it is too dark, and NIR has taken the main camera's place.
                self._add(frame)
            fewest = min(map(len, self._pairs.values()), default=0)
            if frame.live:
                guide(f"show the board or your face near and far, left and right, slowly ({fewest}/{ENOUGH_PAIRS})")
            if fewest >= ENOUGH_PAIRS or (frame.live and frame.time - started > LIVE_SECONDS):
                break

    def fits(self) -> list[Fit]:
        if not self._pairs:
            raise ApplianceError("the visible camera gave no picture: calibrate in the light")
        return [self._fit(spectrum, pairs) for spectrum, pairs in self._pairs.items()]

    def _add(self, frame: Frame) -> None:
        for spectrum, other in frame.others.items():
            pairs = self._pairs[spectrum]
            if other and (seen := self._board(frame, other) or self._person(frame, other)):
                size = seen.size / frame.image.shape[1]
                pairs.append(Pair(in_shares(seen.main, frame.image), in_shares(seen.other, other.image), size))
                self._examples[spectrum] = frame, other

    def _board(self, frame: Frame, other: Frame) -> Pair | None:
        """In pixels, as is `_person`."""
        first, second = find_markers(frame.image), find_markers(other.image)
        shared = sorted(first.keys() & second.keys())
        if len(shared) < LEAST_MARKERS:
            return None
        side = np.mean([np.sqrt(cv2.contourArea(first[marker])) for marker in shared])
        corners = (np.vstack([markers[marker] for marker in shared]) for markers in (first, second))
        return Pair(next(corners), next(corners), float(side) * FACE_MM / self._marker_mm)

    def _person(self, frame: Frame, other: Frame) -> Pair | None:
        found = self._finder.in_frame(frame.image, SMALLEST_FACE)
        if found is None or not found.dominant:
            return None
        face = found.face
        if other.spectrum == "thermal":
            head = warm_head(other.image)
            return head and Pair(face.centre + _COMPASS * face.width, head[0] + _COMPASS * head[1], face.size)
        twin = self._finder.in_frame(other.image, SMALLEST_FACE)
        return Pair(face.landmarks, twin.face.landmarks, face.size) if twin and twin.dominant else None

    def _fit(self, spectrum: Spectrum, pairs: list[Pair]) -> Fit:
        if len(pairs) < LEAST_PAIRS:
            raise ApplianceError(
                f"the {spectrum} camera saw the board or the face together with the main camera {len(pairs)} times; "
                f"at least {LEAST_PAIRS} are needed"
            )
        weights = fit(pairs)
        error = np.mean([_error(fit(pairs[:index] + pairs[index + 1 :]), pair) for index, pair in enumerate(pairs)])
        frame, other = self._examples[spectrum]
        face = np.mean([pair.size for pair in pairs]) * np.sqrt(abs(np.linalg.det(weights[:, :2])))
        pixels = float(error * other.image.shape[1])
        if not error < WORST_ERROR * face:
            raise ApplianceError(
                f"no mapping fits the {spectrum} camera (it errs by {pixels:.0f} px), so nothing was saved; "
                "try again more slowly, with nobody and nothing warm behind"
            )
        return Fit(spectrum, weights, len(pairs), pixels, _overlay(frame, other, weights, pairs[-1].size))


def fit(pairs: Sequence[Pair]) -> Floats:
    """Least squares, with one more row that holds the parallax at zero when all were seen at one distance."""
    terms, targets = np.vstack([pair.terms for pair in pairs]), np.vstack([pair.other for pair in pairs])
    restraint = (0, 0, 0, SAME_DISTANCE * terms[:, 3].mean() * np.sqrt(len(terms)))
    return np.asarray(np.linalg.lstsq(np.vstack([terms, restraint]), np.vstack([targets, (0, 0)]), rcond=None)[0]).T


def _error(weights: Floats, pair: Pair) -> float:
    return float(np.linalg.norm(pair.terms @ weights.T - pair.other, axis=1).mean())


def _overlay(frame: Frame, other: Frame, weights: Floats, size: float) -> Pixels:
    """The other picture laid over the main one."""
    height, width = frame.image.shape[:2]
    registration = Registration(weights={other.spectrum: weights.tolist()})
    matrix = registration.matrix((frame.spectrum, frame.image), (other.spectrum, other.image), size * width)
    laid = cv2.warpAffine(viewable(other), matrix, (width, height), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    return cv2.addWeighted(frame.image, 0.5, laid, 0.5, 0)
