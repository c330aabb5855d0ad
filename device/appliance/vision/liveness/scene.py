"""The cue `scene`: a fixed camera knows its doorway, and a picture brings its own background or hides it."""

from math import inf

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.detail import Detail, by_cell
from appliance.vision.liveness.picture import LivenessPicture

LOOK_SECONDS = 1.0
FIRST_LOOKS = 3
# A new view replaces the known one only after this many looks, so a screen held up blank does not become the scene.
REPLACING_LOOKS = 20
LEAST_CELLS = 25  # A view with fewer textured cells, such as a bare wall or the dark, cannot be known again.
LEAST_NEAR_CELLS = 3.0
ALIKE = 0.6  # The correlation of a cell that is seen again.
MOST_SHAKE = 6.0
SAME_VIEW = 0.5
HIDDEN_SCALE = ((0.1, 0.3), (-1.5, 0))  # The share of the whole scene that shows, and the score that it earns.
# The same for the part around the head. A person or an umbrella behind can hide that, so it does not object.
NEAR_SCALE = ((0.1, 0.4, 0.7, 0.9), (-0.8, 0, 1, 1.2))


class Scene:
    """What the camera shows when nobody is there. It is kept in memory only, and learnt again after a restart."""

    def __init__(self) -> None:
        self._known: Detail | None = None
        self._lasting: Pixels = np.zeros(0, bool)  # The known cells that stay the same, unlike leaves and traffic.
        self._candidate: Detail | None = None
        self._votes: Floats = np.zeros(0)
        self._looks = 0
        self._looked_at = -inf

    def learn(self, image: Pixels, now: float) -> None:
        """Take in a frame that shows no face."""
        if now - self._looked_at < LOOK_SECONDS:
            return
        self._looked_at, view, candidate = now, Detail.of(image), self._candidate
        seen = _seen_again(candidate, view) if candidate else None
        if candidate is None or seen is None or not _same_view(candidate, view, seen):
            self._candidate, self._votes, self._looks = view, view.textured.astype(float), 1
            return
        self._votes, self._looks = self._votes + seen, self._looks + 1
        if self._looks >= (REPLACING_LOOKS if self._lasting.sum() >= LEAST_CELLS else FIRST_LOOKS):
            self._known, self._lasting = candidate, candidate.textured & (self._votes >= 0.8 * self._looks)
            self._candidate = None

    def score(self, picture: LivenessPicture) -> float | None:
        """None until the scene is learnt, and when too little of it could show."""
        if self._known is None or picture.too_dark or (seen := _seen_again(self._known, picture.detail)) is None:
            return None
        expected = self._lasting & picture.background
        if expected.sum() < LEAST_CELLS:
            return None
        hidden = float(np.interp(seen[expected].mean(), *HIDDEN_SCALE))
        near = picture.surroundings * expected
        if near.sum() < LEAST_NEAR_CELLS:
            return hidden
        around = float(np.interp(near[seen].sum() / near.sum(), *NEAR_SCALE))
        return min(hidden, around) if hidden else around


def _same_view(first: Detail, second: Detail, seen: Pixels) -> bool:
    either = first.textured | second.textured
    return bool(either.sum() < LEAST_CELLS or seen[either].mean() >= SAME_VIEW)


def _seen_again(known: Detail, view: Detail) -> Pixels | None:
    """The cells of the known picture that show in this one, in any light. None when their sizes differ."""
    if known.fine.shape != view.fine.shape:
        return None
    seen = _alike(known, view.fine)
    if seen[known.textured].sum() < 0.8 * known.textured.sum():
        shift, _ = cv2.phaseCorrelate(known.fine.copy(), view.fine.copy())
        if np.linalg.norm(shift) < MOST_SHAKE:
            seen |= _alike(known, view.moved_back(np.column_stack([np.eye(2), shift])))
    return seen


def _alike(known: Detail, fine: Floats) -> Pixels:
    return np.asarray(by_cell(known.fine * fine) > ALIKE * np.sqrt(known.energy * by_cell(fine * fine)) + 1e-3)
