"""Real thermal faces, and what an impostor could put in their place."""

import cv2
import numpy as np

from appliance.capture.photos import read_photo
from appliance.capture.thermal import from_file

# The corner of each visible tile, the step to its thermal twin, and the tiles' size.
SHEETS = {
    "timelapse": ([(8 + round(256.7 * column), 9) for column in range(5)], (0, 330), (238, 312)),
    "nine_positions": ([(6 + 227 * x, 7 + 299 * y) for y in range(3) for x in range(3)], (694, 0), (205, 279)),
}


def real_pairs(data):
    """Registered visible and thermal pictures, by name."""
    folder = data / "thermal"
    pairs = {"pair": (read_photo(folder / "pair/visible.png"), from_file(read_photo(folder / "pair/thermal.png")))}
    for name, (corners, (across, down), (width, height)) in SHEETS.items():
        sheet = read_photo(folder / f"sheets/{name}.jpg")
        for index, (x, y) in enumerate(corners):
            visible, thermal = (sheet[y + dy :, x + dx :][:height, :width] for dx, dy in ((0, 0), (across, down)))
            pairs[f"{name}-{index}"] = visible.copy(), from_file(thermal.copy())
    return pairs


def sensed(thermal, random, scale=1.0):
    """At a sensor's resolution, with a Lepton's 50 mK of noise."""
    small = cv2.resize(thermal.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return (small + random.normal(0, 5, small.shape)).round().astype(np.uint16)


def impostors(thermal, face):
    """Thermal pictures that must not vouch for this face, by name."""
    cold, warm = np.quantile(thermal, (0.01, 0.9))
    y, x = np.indices(thermal.shape)
    across, down = (x - face.centre[0]) / face.box[2] * 2, (y - face.centre[1]) / face.box[3] * 2
    hot_spot = 200 * np.exp(-((across - 0.3) ** 2 + down**2))
    pictures = {"flat": np.full(thermal.shape, cold), "flat and warm": np.full(thermal.shape, warm)}
    for grow in (0.7, 0.9, 1.0, 1.3, 2.0):
        plate = np.maximum(abs(across), abs(down)) < grow
        pictures[f"rectangle {grow}"] = np.where(plate, warm, cold)
        pictures[f"uneven rectangle {grow}"] = np.where(plate, warm + hot_spot + 50 * down, cold)
    pictures["oval"] = np.where(np.hypot(across, down) < 1, warm, cold)
    for step in (0.5, 1.0):
        for name, way in {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}.items():
            shift = np.column_stack([np.eye(2), face.box[2:] * way * step])
            pictures[f"offset {name} {step}"] = cv2.warpAffine(thermal, shift, thermal.shape[::-1], borderValue=cold)
    return pictures


def warm_where(face, picture, own_face, thermal):
    """A real thermal head, moved to where another face is in its picture."""
    scale = face.box[2:] / own_face.box[2:]
    matrix = np.column_stack([np.diag(scale), face.centre - own_face.centre * scale])
    return cv2.warpAffine(thermal, matrix, picture.shape[1::-1], borderValue=np.quantile(thermal, 0.1))


def recorded(folder, **spectra):
    """A recording with a folder of frames for each spectrum."""
    for spectrum, pictures in spectra.items():
        (folder / spectrum).mkdir(parents=True)
        for index, picture in enumerate(pictures):
            cv2.imwrite(str(folder / spectrum / f"{index}.png"), picture)
    return folder
