"""Real takes under simulated casts, noise and lenses, and pictures that are held up to the camera."""

import cv2
import numpy as np

from appliance.capture.recording import Recording

LUMA = [0.114, 0.587, 0.299]
CASTS = {
    "none": np.eye(3),
    "warm": np.diag([0.75, 1, 1.15]),
    "cool": np.diag([1.15, 1, 0.78]),
    "pink": 0.55 * np.eye(3) + np.outer([0.55, 0.25, 0.6], [0, 0.3, 0.7]),
    "purple": np.outer([1.1, 0.68, 1.05], LUMA),
    "grey": np.outer([1, 1, 1], LUMA),
}


def take(path, frames=10):
    """Ten frames a second."""
    step = 1 if path.is_dir() else 3
    return [frame.image for frame, _ in zip(Recording(path).frames(), range(frames * step), strict=False)][::step]


def saved(folder, images):
    folder.mkdir(parents=True)
    for index, image in enumerate(images):
        cv2.imwrite(str(folder / f"{index}.bmp"), image)
    return folder


def cast(images, name):
    return [cv2.transform(image, CASTS[name]) for image in images]


def tinted(images, u, v):
    """Grey with a constant tint, as a codec leaves a night picture."""
    planes = [cv2.cvtColor(image, cv2.COLOR_BGR2YUV) for image in images]
    return [cv2.cvtColor(np.uint8(each * (1, 0, 0) + (0, u, v)), cv2.COLOR_YUV2BGR) for each in planes]


def darkened(images, gain, noise):
    random = np.random.default_rng(0)
    return [np.uint8((image * gain + random.normal(0, noise, image.shape)).clip(0, 255)) for image in images]


def shifted(images, spread, drift=0):
    """The whole picture moves: by a shake of this spread, and steadily by `drift` pixels a frame."""
    random = np.random.default_rng(0)
    shifts = [random.normal(0, spread, 2) + drift * index for index in range(len(images))]
    return [
        cv2.warpAffine(image, np.c_[np.eye(2), shift], image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        for image, shift in zip(images, shifts, strict=True)
    ]


def through_fisheye(images):
    y, x = (np.mgrid[-240:240, -320:320] / 320).astype(np.float32)
    reach = 256 * (1 + 0.7 * (x * x + y * y))
    return [cv2.remap(image, x * reach + 320, y * reach + 240, cv2.INTER_LINEAR) for image in images]


def with_leaves(images):
    """Something that flutters beside the head, in a ninth of the picture."""
    random, images = np.random.default_rng(0), [image.copy() for image in images]
    for image in images:
        leaves = random.integers(0, 120, (16, 21, 3), np.uint8) * np.uint8([1, 2, 1])
        image[:160, 430:] = cv2.resize(leaves, (210, 160), interpolation=cv2.INTER_CUBIC)
    return images


def held_up(picture, scene, frames=10, size=0.6):
    """A perfect copy of a picture, swaying in the hand before a scene."""
    images = []
    for index in range(frames):
        matrix = cv2.getRotationMatrix2D((320, 240), 2 * np.sin(index), size)
        matrix[:, 2] += 9 * np.cos(index), 6 * np.sin(0.7 * index)
        images.append(cv2.warpAffine(picture, matrix, (640, 480), scene.copy(), borderMode=cv2.BORDER_TRANSPARENT))
    return images


def in_a_dark_collar(image, face, jumper):
    """Paints a high dark collar on a person, and below it a jumper with this print."""
    down, across = (np.indices(image.shape[:2]).T - face.centre[::-1]).T / face.box[:1:-1, None, None]
    covered = (down > 0.3) & (abs(across) < 0.52 + np.clip((down - 0.7) * 4, 0, 0.9))
    covered &= np.hypot(across / 0.5, down / 0.52) > 1
    corner = face.centre + np.array([-jumper.shape[1] / 2, 0.8 * face.box[3]])
    cloth = cv2.warpAffine(jumper, np.c_[np.eye(2), corner], image.shape[1::-1], borderValue=(22, 20, 20))
    share = cv2.GaussianBlur(covered.astype(np.float32), (0, 0), 1.2)
    return cv2.blendLinear(cloth, image, share, 1 - share)
