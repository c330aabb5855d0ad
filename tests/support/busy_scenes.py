"""Simulated doorways where something always moves. Each scene paints one moment over a picture of the empty place."""

from functools import cache

import cv2
import numpy as np

MIDDLE = (1 / 3, 0.05, 1 / 3, 1 / 3)  # Left, top, width and height: a ninth of the picture, where heads are.


def _part(picture, place):
    left, top, width, height = (np.array(place) * (picture.shape[1::-1] * 2)).astype(int)
    return picture[top : top + height, left : left + width]


@cache
def _foliage(height, width, seed):
    random, leaves = np.random.default_rng(seed), np.full((height, width, 3), (215, 205, 190), np.uint8)
    for _ in range(700):
        centre, size = random.uniform(0, (width, height)).astype(int), random.uniform(0.015, 0.05) * width
        colour = (np.array([50, 150, 80]) * random.uniform(0.2, 1.3)).tolist()
        cv2.ellipse(leaves, centre.tolist(), (int(size), int(size / 2)), random.uniform(0, 180), 0, 360, colour, -1)
    return leaves


def _waved(texture, across, down):
    """Bent by two coarse grids of shifts, in shares of its width."""
    height, width = texture.shape[:2]
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    across, down = (cv2.resize(np.float32(each * width), (width, height)) for each in (across, down))
    return cv2.remap(texture, columns + across, rows + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def still(picture, seconds, seed=0):
    return picture


def leaves(picture, seconds, seed=0, place=MIDDLE):
    """Branches that sway each at its own pace, in gusts."""
    part, random = _part(picture, place), np.random.default_rng(seed)
    pace, phase = random.uniform(2, 7, (2, 4, 4)), random.uniform(0, 7, (2, 4, 4))
    sway = (0.05 + 0.03 * np.sin(0.6 * seconds)) * np.sin(pace * seconds + phase)
    part[:] = _waved(_foliage(*part.shape[:2], seed), sway[0], sway[1] / 2)
    return picture


def hedge(picture, seconds, seed=0):
    """Leaves from edge to edge."""
    return leaves(picture, seconds, seed, (0, 0, 1, 1))


def flag(picture, seconds, seed=0):
    part = _part(picture, MIDDLE)
    stripes = np.random.default_rng(seed).permutation([(40, 30, 200), (240, 240, 240), (120, 40, 20)])
    cloth = cv2.resize(np.uint8(stripes)[:, None], part.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    along = np.linspace(0, 1, 24)[None]
    ripple = np.sin(9 * along - 8 * seconds) + np.sin(5 * along - 3.3 * seconds)
    shade = cv2.resize(np.float32(0.8 + 0.1 * ripple), part.shape[1::-1])
    part[:] = _waved(cloth, 0 * along, 0.08 * along * ripple) * shade[..., None]
    return picture


def screen(picture, seconds, seed=0):
    """A display that flickers, and cuts to another picture twice a second."""
    part, random = _part(picture, MIDDLE), np.random.default_rng([seed, int(2 * seconds)])
    shown = random.uniform(0, 255, (4, 6, 3)) * (0.85 + 0.15 * np.sin(41 * seconds))
    part[:] = cv2.resize(np.uint8(shown), part.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return picture


def traffic(picture, seconds, seed=0):
    """A road across the picture, with a car about every two seconds."""
    road = _part(picture, (0, 0.1, 1, 0.25))
    road[:], (height, width) = 105, road.shape[:2]
    for slot in range(max(int(seconds) - 4, 0), int(seconds) + 1):
        random = np.random.default_rng([seed, slot])
        if random.random() < 0.5:
            lane, colour = random.integers(2), random.uniform(10, 250) * random.uniform(0.6, 1, 3)
            travelled = (seconds - slot - random.random()) * random.uniform(0.4, 0.9) - 0.25
            left, top = int(width * (travelled if lane else 0.75 - travelled)), int(height * 0.35 * lane)
            cv2.rectangle(road, (left, top, width // 4, height // 2), colour.tolist(), -1)
            cv2.rectangle(road, (left + width // 20, top + height // 16, width // 7, height // 6), (60, 50, 40), -1)
            for wheel in (left + width // 20, left + width // 5):
                cv2.circle(road, (wheel, top + height // 2), height // 8, (20, 20, 20), -1)
    return picture


def rain(picture, seconds, seed=0):
    random, (height, width) = np.random.default_rng([seed, int(1000 * seconds)]), picture.shape[:2]
    tops = random.uniform(0, (width, height), (150, 2))
    streaks = np.stack([tops, tops + np.array([0.01, 0.07]) * height], axis=1).astype(np.int32)
    wet = cv2.polylines(picture.copy(), list(streaks), False, (235, 235, 235), max(height // 400, 1))
    return cv2.addWeighted(picture, 0.5, wet, 0.5, 0)


def night(picture, seconds, seed=0):
    """Dim, with the coarse noise of a sensor at its highest gain."""
    noise = np.random.default_rng([seed, int(1000 * seconds)]).normal(0, 7, (180, 240)).astype(np.float32)
    return np.uint8((picture * np.float32(0.3) + cv2.resize(noise, picture.shape[1::-1])[..., None]).clip(0, 255))


def clouds(picture, seconds, seed=0):
    """The light of the whole picture rises and falls."""
    return cv2.convertScaleAbs(picture, alpha=0.8 + 0.15 * np.sin(0.9 * seconds + seed) + 0.1 * np.sin(0.37 * seconds))


BUSY = (leaves, flag, screen, traffic, rain, night, clouds, hedge)
IN_FRONT = (rain, night, clouds)  # These are painted over a visitor, and the others behind.


class Visitor:
    """A real clip of someone who stands before the camera, cut out so that they can be moved about."""

    def __init__(self, pictures, face, body=True):
        self.pictures, (x, y), size = pictures, face.centre.astype(int).tolist(), int(face.size)
        outline = np.zeros(pictures[0].shape[:2], np.uint8)
        cv2.ellipse(outline, (x, y), (int(0.7 * size), int(0.9 * size)), 0, 0, 360, 255, -1)
        if body:
            trunk = np.array([(-0.5, 0.5), (0.5, 0.5), (1.7, 1.3), (2.2, 9), (-2.2, 9), (-1.7, 1.3)]) * size + (x, y)
            cv2.fillPoly(outline, [trunk.astype(np.int32)], 255)
        self._outline = outline
        self._matte = cv2.blur(outline, (5, 5)).astype(np.float32) / 255
        left, _, width, _ = cv2.boundingRect(outline)
        self.outside = left + width  # Moved this far to the left, they are out of the picture.

    def room(self):
        """The clip's room with them painted out."""
        return cv2.inpaint(self.pictures[0], cv2.dilate(self._outline, np.ones((25, 25))), 3, cv2.INPAINT_TELEA)

    def before(self, scene, room, seconds, index, to_the_left=0, seed=0):
        """Their picture of this number, in that moment of a scene."""
        behind = room if scene in IN_FRONT else scene(room.copy(), seconds, seed)
        move, size = np.float32([[1, 0, -to_the_left], [0, 1, 0]]), room.shape[1::-1]
        matte, picture = (cv2.warpAffine(each, move, size) for each in (self._matte, self.pictures[index]))
        together = cv2.blendLinear(picture, behind, matte, 1 - matte)
        return scene(together, seconds, seed) if scene in IN_FRONT else together
