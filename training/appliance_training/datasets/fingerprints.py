"""Marks of picture files, by which a later command notices that someone was trained on."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from appliance_training.datasets.model import Sample


def fingerprints(samples: Iterable[Sample]) -> NDArray[np.uint64]:
    """Of each sample's first file."""
    return np.array([fingerprint(sample.path) for sample in samples], np.uint64)


def fingerprint(path: Path) -> int:
    try:
        content = path.read_bytes()
    except OSError:  # It is named as damaged when its picture is wanted.
        content = bytes(path)
    return int.from_bytes(hashlib.sha256(content).digest()[:8])
