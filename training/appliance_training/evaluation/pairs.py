"""The list of pairs that comes with Labeled Faces in the Wild."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from appliance.arrays import Floats
from appliance.capture.photos import photos_in
from appliance.domain.errors import ApplianceError
from appliance_training import metrics
from appliance_training.datasets.manifest import read_text
from appliance_training.datasets.model import Condition, DataSet, Sample

FOLDS = 10


@dataclass(frozen=True)
class Pairs:
    """A fixed list of pairs of samples to compare."""

    dataset: DataSet
    rows: np.typing.NDArray[np.intp]  # Two samples for each pair.


def read_pairs(path: Path, photos: Path | None = None) -> Pairs:
    """Lines of `name 1 2` or `name 1 other 2`. The photos are beside the list, or in `lfw` beside it."""
    root = photos or (path.parent / "lfw" if (path.parent / "lfw").is_dir() else path.parent)
    samples: dict[Path, tuple[int, Sample]] = {}
    rows: list[int] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words = re.findall(r'[^\s,;"]+', line)
        if len(words) == 3:
            words.insert(2, words[0])
        if not words or not (rows or (len(words) == 4 and words[1].isdecimal())):
            continue  # Counts or a title, above the first pair.
        if len(words) != 4 or not (words[1].isdecimal() and words[3].isdecimal()):
            raise ApplianceError(f"{path}, line {number}: expected `name 1 2` or `name 1 other 2`")
        for name, index in (words[:2], words[2:]):
            photo = _photo(root / name, int(index), f"{path}, line {number}")
            sample = Sample(name, "", Condition(), {"visible": photo})
            rows.append(samples.setdefault(photo, (len(samples), sample))[0])
    if not rows:
        raise ApplianceError(f"{path}: holds no pairs")
    return Pairs(DataSet(path, tuple(sample for _, sample in samples.values())), np.reshape(rows, (-1, 2)))


def _photo(folder: Path, index: int, where: str) -> Path:
    found = [each for each in (photos_in(folder) if folder.is_dir() else ()) if each.stem.endswith(f"_{index:04}")]
    if not found:
        raise ApplianceError(
            f"{where}: no photo {folder / f'{folder.name}_{index:04}.jpg'}; --photos names their folder"
        )
    return found[0]


def fold_accuracy(scores: Floats, same: np.typing.NDArray[np.bool_]) -> float | None:
    """LFW's own measure: each tenth of the pairs, at the threshold that is best on the other nine."""
    right = 0
    for fold in np.array_split(np.arange(len(scores)), FOLDS):
        known, truth = np.delete(scores, fold), np.delete(same, fold)
        if truth.all() or not truth.any():
            return None
        curve = metrics.det(known[truth], known[~truth])
        threshold = curve.thresholds[np.argmin(curve.far * (~truth).sum() + curve.frr * truth.sum())]
        right += int(((scores[fold] >= threshold) == same[fold]).sum())
    return right / len(scores)
