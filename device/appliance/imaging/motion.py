"""Noticing change in a scene, cheaply, and learning which changes mean nothing."""

from dataclasses import dataclass
from enum import Enum, auto
from math import inf

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.imaging.light import grey

COLUMNS, ROWS = 32, 24  # The thumbnail's cells. The smallest face covers about seven.
MOTION_LEVELS = 6  # Of 255, in any cell of the thumbnail.
FAINT_LEVELS = 4  # The same for a change that may be noise, or someone in the dark.
TICK_SECONDS = 1.0
RESTLESS_TICKS = 4.0  # A cell that has moved in this many ticks is restless.
MOST_TICKS = 12.0
HALF_LIFE_SECONDS = 40.0  # Of that count.
RANGE_SECONDS = 30.0  # A level stays usual for one to two times this.
RANGE_MARGIN = 0.1  # A share of the range, added at each end.
LEAST_CELLS = 3  # Of nine neighbours. Fewer are a speck, such as a raindrop or a glint.
SPECK_SECONDS, SPECKS_AT_ONCE = 1.0, 10  # A speck in a calm place counts too, but only this often.
MARGIN_CELLS = 2  # Around what moved, so that a face at its edge is whole.


def samples_of(image: Pixels) -> Pixels:
    """Sixteen grey samples for each cell of the thumbnail, which quieten sensor noise without reading the frame."""
    if not image[0].flags.c_contiguous:
        # OpenCV would first copy all of a turned view.
        image = image[:: len(image) // (4 * ROWS) or 1, :: image.shape[1] // (4 * COLUMNS) or 1]
    return grey(cv2.resize(image, (4 * COLUMNS, 4 * ROWS), interpolation=cv2.INTER_NEAREST))


def thumbnail_of(samples: Pixels) -> Pixels:
    return cv2.resize(samples, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)


class Motion(Enum):
    """How much a change in the picture looks like someone coming."""

    USUAL = auto()  # Only restless places have moved, and as they always do.
    ODD = auto()  # A restless place still shows something unusual, such as a car of a new colour.
    NEW = auto()  # A calm place has moved, or a restless one has just begun to be unusual.


@dataclass(frozen=True)
class Change:
    """How a picture differs from the last one that was searched."""

    motion: Motion
    box: tuple[float, float, float, float]  # Around it: left, top, right and bottom, as shares of the picture.

    @property
    def share(self) -> float:
        left, top, right, bottom = self.box
        return (right - left) * (bottom - top)


class UsualLevels:
    """The range of grey levels that each cell has shown lately."""

    def __init__(self) -> None:
        self._periods: list[tuple[Pixels, Pixels]] = []  # The lowest and highest levels, in the last two.
        self._period_began = -inf
        self._usual = self._usual_next = np.full((ROWS, COLUMNS), 255, np.uint8), np.zeros((ROWS, COLUMNS), np.uint8)

    def outside(self, thumbnail: Pixels) -> Pixels:
        """One for each cell that shows another level, and zero for the rest."""
        return np.equal(cv2.inRange(thumbnail, *self._usual), 0).astype(np.uint8)

    def learn(self, thumbnail: Pixels, now: float) -> None:
        if now - self._period_began >= RANGE_SECONDS:
            self._period_began, self._periods = now, [*self._periods[-1:], (thumbnail, thumbnail)]
        low, high = self._periods[-1]
        self._periods[-1] = np.minimum(low, thumbnail), np.maximum(high, thumbnail)

    def tick(self) -> None:
        """Levels become usual a tick late, so that a newcomer whose face is missed at first is searched again."""
        lows, highs = np.array(self._periods, int).swapaxes(0, 1)
        low, high = lows.min(axis=0), highs.max(axis=0)
        margin = MOTION_LEVELS - 1 + RANGE_MARGIN * (high - low)
        low, high = np.clip([low - margin, high + margin], 0, 255).astype(np.uint8)
        self._usual, self._usual_next = self._usual_next, (low, high)


class MotionWatch:
    """Compares a camera's thumbnails, and learns its restless places, such as a tree, a road or a screen.

    Whoever comes in front of such a place shows levels that are not usual there, or hides a calm place beside it.
    """

    def __init__(self) -> None:
        self.stirred_at = -inf  # When there was last a face, or more than a speck of unusual movement.
        self._searched: Pixels | None = None
        self._levels = UsualLevels()
        self._ticks = np.zeros((ROWS, COLUMNS))
        self._moved = np.zeros((ROWS, COLUMNS), np.uint8)  # In this tick.
        self._calm = np.ones((ROWS, COLUMNS), np.uint8)
        self._ticked_at = self._speck_due = -inf
        self._was_unusual = False

    def change(self, thumbnail: Pixels, now: float) -> Change | None:
        """None for a still scene."""
        self._levels.learn(thumbnail, now)
        if now - self._ticked_at >= TICK_SECONDS:
            self._tick(now)
        if self._searched is None:
            self.stirred_at = now
            return Change(Motion.NEW, (0, 0, 1, 1))
        moved = (cv2.absdiff(thumbnail, self._searched) >= MOTION_LEVELS).astype(np.uint8)
        if not cv2.countNonZero(moved):
            return None
        self._moved |= moved
        unusual = (moved & self._calm) | self._levels.outside(thumbnail)
        return Change(self._motion(moved, unusual, now), _box_around(moved | unusual))

    def changed_faintly(self, thumbnail: Pixels, apart_from: Change | None) -> bool:
        difference = cv2.absdiff(thumbnail, thumbnail if self._searched is None else self._searched)
        if apart_from:
            left, top, right, bottom = np.multiply(apart_from.box, (COLUMNS, ROWS) * 2).round().astype(int)
            difference[top:bottom, left:right] = 0
        return bool(difference.max() >= FAINT_LEVELS)

    def searched(self, thumbnail: Pixels) -> None:
        """Changes count from this picture on."""
        self._searched = thumbnail

    def saw_face(self, box: Floats, now: float) -> None:
        """A place where people stand is not restless. The box is left, top, width and height, as shares."""
        self.stirred_at = now
        corners = np.array([box[:2] - box[2:], box[:2] + 2 * box[2:]]) * (COLUMNS, ROWS)
        (left, top), (right, bottom) = corners.round().clip(0).astype(int)
        self._ticks[top:bottom, left:right] = self._moved[top:bottom, left:right] = 0
        self._calm[top:bottom, left:right] = 1

    def _motion(self, moved: Pixels, unusual: Pixels, now: float) -> Motion:
        was_unusual, self._was_unusual = self._was_unusual, _more_than_specks(unusual)
        if self._was_unusual:
            self.stirred_at = now
            return Motion.NEW if not was_unusual or _more_than_specks(unusual & self._calm) else Motion.ODD
        if now < self._speck_due or not cv2.countNonZero(moved & self._calm):
            return Motion.USUAL
        self._speck_due = max(self._speck_due, now - SPECKS_AT_ONCE * SPECK_SECONDS) + SPECK_SECONDS
        return Motion.NEW

    def _tick(self, now: float) -> None:
        kept = 0.5 ** ((now - self._ticked_at) / HALF_LIFE_SECONDS)
        # With their neighbours, which a stronger gust will reach.
        self._ticks = np.minimum(self._ticks * kept + cv2.dilate(self._moved, np.ones((3, 3), np.uint8)), MOST_TICKS)
        self._calm = (self._ticks < RESTLESS_TICKS).astype(np.uint8)
        self._ticked_at, self._moved = now, np.zeros_like(self._moved)
        self._levels.tick()


def _more_than_specks(cells: Pixels) -> bool:
    if cv2.countNonZero(cells) < LEAST_CELLS:
        return False
    return bool(cv2.boxFilter(cells, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT).max() >= LEAST_CELLS)


def _box_around(cells: Pixels) -> tuple[float, float, float, float]:
    left, top, width, height = cv2.boundingRect(cells)
    return (
        max(left - MARGIN_CELLS, 0) / COLUMNS,
        max(top - MARGIN_CELLS, 0) / ROWS,
        min(left + width + MARGIN_CELLS, COLUMNS) / COLUMNS,
        min(top + height + MARGIN_CELLS, ROWS) / ROWS,
    )
