"""Getting the published networks: from a folder, the user's cache or the model hub, always by hash."""

import hashlib
import os
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import TypeAlias

from appliance.domain.errors import ApplianceError, Unavailable
from appliance.files import cache_folder, write_whole

SILENCE_SECONDS = 5
DOWNLOAD_SECONDS = 600
MAX_BYTES = 32 * 2**20
PAUSES = (0, 0.5, 1.5)  # Before each try of a source.
FINAL_ANSWERS = (401, 403, 404, 410)  # The hub answers 401 for a repository that has gone.
HUB = "https://huggingface.co"
ZOO = "https://github.com/opencv/opencv_zoo/raw/main/models"
RELEASE = "https://github.com/yakhyo/face-anti-spoofing/releases/download/weights"

# Called with the file's name, the bytes so far and the bytes in all.
Progress: TypeAlias = Callable[[str, int, int | None], None]


class NetworkUnavailable(Unavailable):
    """A network cannot be had just now. Nothing is wrong with what the user gave."""


@dataclass(frozen=True)
class Published:
    """A network that others have published: where to get it, and its known hashes."""

    name: str
    hub_path: str
    second_folder: str
    hashes: tuple[str, ...]

    @property
    def hub_name(self) -> str:
        return self.hub_path.rsplit("/", 1)[1]

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() in self.hashes


YUNET = Published(
    "face_detection_yunet_2023mar_int8bq.onnx",
    "opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
    "/face_detection_yunet_2023mar_int8bq.onnx",
    f"{ZOO}/face_detection_yunet",
    ("49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",),
)
SFACE = Published(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "opencv/face_recognition_sface/resolve/3d7082438a6e4551e840c9b2bb60b71e8da4b524"
    "/face_recognition_sface_2021dec_int8bq.onnx",
    f"{ZOO}/face_recognition_sface",
    ("fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",),
)
# Each of these was exported twice by its publisher.
MINIFASNET_V2 = Published(
    "MiniFASNetV2.onnx",
    "yakhyo/uniface-weights/resolve/main/minifasnet_v2.onnx",
    RELEASE,
    (
        "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
        "4eed38f0bde33c9b805942a5f25e42ce1161e2bda545254be622be957727794e",
    ),
)
MINIFASNET_V1SE = Published(
    "MiniFASNetV1SE.onnx",
    "yakhyo/uniface-weights/resolve/main/minifasnet_v1se.onnx",
    RELEASE,
    (
        "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676",
        "d819a69bac6b9ade2a0f4d9b60b618e1260f7bf3ba1fddff6c5d82131cb1083f",
    ),
)


def obtain(network: Published, folder: Path | None, progress: Progress | None = None) -> bytes:
    """From `folder` if one is given, and then never from the hub."""
    if folder:
        return _from_folder(network, folder)
    cache = cache_folder() / network.name
    if cache.is_file() and network.matches(content := cache.read_bytes()):
        return content
    content = _from_hub(network, progress)
    cache.parent.mkdir(parents=True, exist_ok=True)
    write_whole(cache, content)
    return content


def _from_folder(network: Published, folder: Path) -> bytes:
    if not folder.is_dir():
        raise ApplianceError(f"{folder}: no such folder of networks")
    for path in (folder / network.name, folder / network.hub_name):
        if path.is_file():
            if path.stat().st_size > MAX_BYTES or not network.matches(content := path.read_bytes()):
                raise ApplianceError(f"{path}: damaged, or not the published file (its SHA-256 differs)")
            return content
    raise NetworkUnavailable(f"{folder} has no {network.name}")


def _from_hub(network: Published, progress: Progress | None) -> bytes:
    mirror = os.environ.get("HF_ENDPOINT")
    addresses = [f"{(mirror or HUB).rstrip('/')}/{network.hub_path}"]
    if not mirror:  # An owner's own mirror is never bypassed.
        addresses.append(f"{network.second_folder}/{network.name}")
    causes = dict.fromkeys(addresses, "")
    for pause in PAUSES:
        for address in list(addresses):
            time.sleep(pause)
            try:
                content = _download(address, network.name, progress)
            except (OSError, HTTPException, ValueError) as error:
                causes[address] = str(error)
                if isinstance(error, urllib.error.HTTPError) and error.code in FINAL_ANSWERS:
                    addresses.remove(address)
            else:
                if network.matches(content):
                    return content
                causes[address] = "what came does not have the published SHA-256"
    raise NetworkUnavailable(f"{network.name} could not be downloaded ({'; '.join(dict.fromkeys(causes.values()))})")


def _download(address: str, name: str, progress: Progress | None) -> bytes:
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    content = bytearray()
    with urllib.request.urlopen(address, timeout=SILENCE_SECONDS) as response:
        total = response.length
        while len(content) <= MAX_BYTES and (chunk := response.read1(2**16)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"not done after {DOWNLOAD_SECONDS} s")
            content += chunk
            if progress:
                progress(name, len(content), total)
    return bytes(content)
