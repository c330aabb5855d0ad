"""Whether a picture has real colour, and how far its white is off."""

from functools import cache

import cv2
import numpy as np

from appliance.arrays import Floats, Pixels

SIZE = (64, 48)
# Of the picture's white level. Tinted, compressed and noisy grey pictures stay under it, and pale rooms well over.
LEAST_COLOUR = 0.027
MOST_GAIN = 3.0


def miniature(image: Pixels) -> Pixels:
    """The picture in colour cells that each average sixteen samples, which quietens noise."""
    sampled = cv2.resize(image, (4 * SIZE[0], 4 * SIZE[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sampled, SIZE, interpolation=cv2.INTER_AREA)


def white_level(small: Pixels) -> float:
    """The level of a miniature's brightest parts."""
    values = small.ravel()
    rank = len(values) * 99 // 100
    return max(float(np.partition(values, rank)[rank]), 1.0)


def colourfulness(small: Pixels) -> float:
    """How much colour a miniature has that brightness and place do not explain.

    In a grey picture, however tinted, the brightness of a pixel fixes its colour. A lens adds a smooth shading.
    """
    blurred = cv2.blur(small.astype(np.float32), (2, 2))
    planes = cv2.cvtColor(blurred, cv2.COLOR_BGR2YCrCb).reshape(-1, 3) / white_level(small)
    light, colour = planes[:, :1].astype(float), planes[:, 1:]
    terms = np.hstack([np.ones_like(light), light * light, light * light * light, light * _shading()])
    fit = np.linalg.solve(terms.T @ terms + 1e-6 * np.eye(terms.shape[1]), terms.T @ colour)
    left = np.hypot(*(colour - terms @ fit).T)
    # A face may be the only coloured thing in view, and take a hundredth of the picture.
    rank = len(left) * 99 // 100
    return float(np.partition(left, rank)[rank])


def is_grey(image: Pixels) -> bool:
    """Judged on the whole frame, so that a grey print in a colour scene still counts as colour."""
    return colourfulness(miniature(image)) < LEAST_COLOUR


def white_balance(small: Pixels) -> Floats:
    """The gains for blue, green and red that make the picture grey on average."""
    means = np.array(cv2.mean(small)[:3]) + 1e-3
    return np.asarray(np.minimum(means.mean() / means, MOST_GAIN))


@cache
def _shading() -> Floats:
    y, x = (axis.ravel() for axis in np.mgrid[-1 : 1 : SIZE[1] * 1j, -1 : 1 : SIZE[0] * 1j])
    return np.column_stack([np.ones_like(x), x, y, x * x + y * y])
