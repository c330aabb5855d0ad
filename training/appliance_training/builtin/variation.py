"""Studio portraits as a door's camera might see them: turned, relit, behind glasses, blurred and noisy."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from appliance.arrays import Floats
from appliance_training.builtin.portraits import POINTS, SIDE, Portrait

EYE_GAP = float(POINTS[1, 0] - POINTS[0, 0])
# A generic head as a sum of bumps, in eye gaps from between the eyes: x, y, their spreads, and height.
BUMPS = (
    (0.0, 0.3, 0.85, 1.7, 1.3),  # Skull.
    (0.0, 0.5, 0.16, 0.16, 0.2),  # Nose tip.
    (0.0, 0.2, 0.11, 0.25, 0.12),  # Bridge.
    (-0.45, 0.0, 0.25, 0.16, -0.1),  # Eye sockets.
    (0.45, 0.0, 0.25, 0.16, -0.1),
    (0.0, 1.1, 0.3, 0.15, 0.06),  # Lips.
)
TURN_SPREAD = (0.2, 0.15)  # Radians, across and up.
GLASSES_SHARE = 0.3
RELIT_SHARE = 0.7


def varied(portrait: Portrait, random: Generator) -> Portrait:
    if random.random() < GLASSES_SHARE:
        portrait = _bespectacled(portrait, random)
    if random.random() < RELIT_SHARE:
        portrait = _relit(portrait, random)
    return _filmed(_turned(portrait, random), random)


def at_another_door(portrait: Portrait, random: Generator) -> Portrait:
    """Changed only in what everyone at one door shares: the light and the camera."""
    return _filmed(_relit(portrait, random), random)


def _turned(portrait: Portrait, random: Generator) -> Portrait:
    """Seen from a little to one side, and with slightly other proportions."""
    depth = _depth() - EYE_GAP
    flow = depth[..., None] * random.normal(0, TURN_SPREAD)
    flow += cv2.resize(random.normal(0, 1.0, (5, 5, 2)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    sources = (np.indices((SIDE, SIDE))[::-1].transpose(1, 2, 0) - flow).astype(np.float32)
    image = cv2.remap(portrait.image, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    landmarks = portrait.landmarks
    for _ in range(4):  # The flow is known where a point lands, not where it starts.
        columns, rows = landmarks.round().astype(int).T
        landmarks = portrait.landmarks + flow[rows, columns]
    return replace(portrait, image=image, landmarks=landmarks)


def _relit(portrait: Portrait, random: Generator) -> Portrait:
    """Under one lamp in a random place and some ambient light, on a matt generic head."""
    across, down = random.normal((0, -0.2), (0.8, 0.55))
    return lit(portrait, across, down, random.uniform(0.03, 0.5), random.uniform(0.5, 1.1))


def lit(portrait: Portrait, across: float, down: float, ambient: float, gamma: float) -> Portrait:
    """The lamp's angles are in radians."""
    lamp = np.array([np.sin(across) * np.cos(down), np.sin(down), np.cos(across) * np.cos(down)])
    shading = np.maximum(_normals() @ lamp, 0) + ambient
    shading = (shading / shading.max()) ** gamma
    return replace(portrait, image=(portrait.image * shading).astype(np.uint8))


def _bespectacled(portrait: Portrait, random: Generator) -> Portrait:
    """With drawn frames, since few of the training people wear any."""
    drawn = portrait.image.copy()
    half = (EYE_GAP * random.uniform((0.33, 0.17), (0.45, 0.33))).astype(int)
    left, right = (portrait.landmarks[:2] + random.normal((0, 2), (1, 2))).astype(int)
    shade, thickness = (int(random.integers(160)),), int(random.integers(1, 3))
    for centre in (left, right):
        cv2.ellipse(drawn, centre.tolist(), half.tolist(), 0, 0, 360, shade, thickness, cv2.LINE_AA)
    reach = np.array([half[0], 0])
    cv2.line(drawn, (left + reach).tolist(), (right - reach).tolist(), shade, thickness, cv2.LINE_AA)
    strength = random.uniform(0.4, 1)
    return replace(portrait, image=cv2.addWeighted(drawn, strength, portrait.image, 1 - strength, 0))


def _filmed(portrait: Portrait, random: Generator) -> Portrait:
    """Through a cheap lens and sensor."""
    blurred = cv2.GaussianBlur(portrait.image, (0, 0), random.uniform(0.3, 1.5))
    noisy = blurred * random.uniform(0.5, 1.3) + random.normal(0, random.uniform(0, 3), blurred.shape)
    return replace(portrait, image=noisy.clip(0, 255).astype(np.uint8))


@cache
def _depth() -> Floats:
    rows, columns = np.indices((SIDE, SIDE))
    x, y = (np.stack([columns, rows], axis=-1) - POINTS[:2].mean(axis=0)).transpose(2, 0, 1) / EYE_GAP
    bumps = [
        height * np.exp(-(((x - at_x) / wide) ** 2 + ((y - at_y) / tall) ** 2) / 2)
        for at_x, at_y, wide, tall, height in BUMPS
    ]
    return np.asarray(np.sum(bumps, axis=0) * EYE_GAP)


@cache
def _normals() -> Floats:
    down, across = np.gradient(_depth())
    normals = np.dstack([-across, -down, np.ones_like(down)])
    return np.asarray(normals / np.linalg.norm(normals, axis=2, keepdims=True))
