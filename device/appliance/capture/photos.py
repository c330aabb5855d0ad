"""Photos as phones, scanners and editors save them."""

import re
import threading
import warnings
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from appliance.arrays import Pixels
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 210_000_000  # Above the largest phone sensors.
MAX_SIDE = 2048  # Larger photos are reduced: a face needs only 112 px.
LARGE_PIXELS = 13_000_000  # Threads decode only one such photo at a time.
_DECODING_LARGE = threading.Lock()
THUMBNAIL_SIDE = 480
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif"}
    | {".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".jp2"}
)


def read_photo(path: Path, longest: int = MAX_SIDE) -> Pixels:
    """The upright picture in 8-bit BGR."""
    return to_bgr(read_samples(path, longest))


def read_samples(path: Path, longest: int = MAX_SIDE) -> Pixels:
    """The upright picture: 8-bit BGR, or one channel that keeps the values of a deeper grey file."""
    _prepare_pillow()
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _samples(file, longest)
    except Image.DecompressionBombError as error:
        raise ApplianceError(f"{path}: larger than {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        cause = "not a photo or video that can be read" if path.stat().st_size else "the file is empty"
        raise ApplianceError(f"{path}: {cause}") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"the photo is damaged ({str(error).strip()})"
        raise ApplianceError(f"{path}: {cause}") from error


@cache
def _prepare_pillow() -> None:
    """Not on import: a camera's frames need neither library, which saves the daemon their memory."""
    from PIL import Image
    from pillow_heif import register_heif_opener

    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    # For good, since threads that each set a filter and took it back would undo one another's.
    warnings.filterwarnings("ignore", module="PIL|pillow_heif")


def _samples(image: "Image.Image", longest: int) -> Pixels:
    from PIL import Image, ImageOps

    shrink = max(image.size) / longest
    if shrink > 1:
        image.draft(None, (int(image.width / shrink) or 1, int(image.height / shrink) or 1))
    with _DECODING_LARGE if image.width * image.height > LARGE_PIXELS else nullcontext():
        deep = image.mode.startswith(("I", "F"))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode != "RGB":
            image = image.convert("F" if deep else "RGB")
        if shrink > 1:
            image.thumbnail((longest, longest), Image.Resampling.BOX)
    if deep:
        return np.asarray(image)
    return np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3)


def to_bgr(samples: Pixels) -> Pixels:
    """Eight-bit BGR. Deeper grey is scaled by its peak, since 16-bit files often hold 10 or 12 bits."""
    if samples.dtype != np.uint8:
        samples = cv2.convertScaleAbs(samples, alpha=255 / (float(samples.max()) or 1))
    return samples if samples.ndim == 3 else cv2.cvtColor(samples, cv2.COLOR_GRAY2BGR)


def entries_in(folder: Path) -> list[Path]:
    """What a folder holds, without hidden files, in name order with 2 before 10."""

    def order(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", path.name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted((path for path in sorted(folder.iterdir()) if not path.name.startswith(".")), key=order)


def photos_in(folder: Path) -> list[Path]:
    return [path for path in entries_in(folder) if path.suffix.lower() in PHOTO_SUFFIXES]


def encode(image: Pixels) -> bytes:
    """For the appliance's own use: JPEG, or TIFF where that would lose depth."""
    if image.dtype == np.uint8:
        return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
    return cv2.imencode(".tiff", image)[1].tobytes()


def thumbnail(image: Pixels) -> bytes:
    """A small JPEG of an 8-bit picture."""
    if (scale := THUMBNAIL_SIDE / max(image.shape[:2])) < 1:
        # Averaging is quick only at a whole factor.
        height, width = (max(1, round(side * scale)) for side in image.shape[:2])
        image = cv2.resize(cv2.resize(image, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()


def decode(encoded: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED))
