"""Fitness in wavelet fusion: the Gram-matrix form beside the textbook one.

Run: python benchmarks/genetic_search.py YALE_B_FOLDER
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pywt
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from appliance.arrays import Floats, Pixels
from appliance_training.datasets.crops import load_crops
from appliance_training.datasets.reading import read_dataset
from appliance_training.datasets.standins import paired
from appliance_training.experiments.fusion import table_splits
from appliance_training.fusion import haar
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.matching import Protocol, Rows
from appliance_training.fusion.wavelet import WaveletFusion

MASKS = 30  # For each cell of the table.


def textbook(pairs: Pixels, protocol: Protocol) -> Callable[[Floats], Rows]:
    """Mask, inverse transform, PCA, nearest neighbour. Forward transforms are made once, as in ours."""
    (trial,) = protocol.trials
    rows = np.union1d(protocol.training, protocol.matched)
    training, gallery, probes = (
        np.searchsorted(rows, part) for part in (protocol.training, trial.gallery, trial.probes)
    )
    (visible, layout), (thermal, _) = (
        pywt.coeffs_to_array(pywt.wavedec2(pairs[rows, side] * 1.0, "haar", level=haar.LEVELS), axes=(1, 2))
        for side in (0, 1)
    )

    def matches(genes: Floats) -> Rows:
        mixed = pywt.array_to_coeffs(np.where(haar.mosaic(genes), visible, thermal), layout, "wavedec2")
        fused = pywt.waverec2(mixed, "haar").reshape(len(rows), -1)
        space = PCA(100, svd_solver="full").fit(fused[training])
        return np.asarray(pairwise_distances_argmin(space.transform(fused[probes]), space.transform(fused[gallery])))

    return matches


def compare(pairs: Pixels, protocol: Protocol) -> tuple[float, float, int]:
    """Milliseconds of processor time a mask, the textbook's and ours, and how many matches differ."""
    (trial,) = protocol.trials
    method, slow = WaveletFusion(Settings(population=MASKS)), textbook(pairs, protocol)
    search, mixer = method.search(pairs, protocol), method.mixer(pairs, protocol)
    masks = search.advance(search.advance(None)).genes
    start = time.process_time()
    expected = [slow(genes) for genes in masks]
    middle = time.process_time()
    search.fitness(masks)
    end = time.process_time()
    probes, gallery = (np.searchsorted(protocol.matched, part) for part in (trial.probes, trial.gallery))
    found = [pairwise_distances_argmin(each[probes], each[gallery]) for each in mixer.features(masks)]
    return 1000 * (middle - start) / MASKS, 1000 * (end - middle) / MASKS, np.not_equal(found, expected).sum()


def main(source: Path) -> None:
    with paired(read_dataset(source), "thermal") as dataset:
        crops = load_crops(dataset, ("visible", "thermal"))
    totals = np.zeros(4)
    for split in table_splits(crops, range(1)):
        with threadpool_limits(1):
            before, after, differing = compare(crops.pixels, split.validation)
        totals += (before, after, differing, MASKS * len(split.validation.trials[0].probes))
        cell = f"{split.cell.gallery:>4} / {split.cell.probes:<4}"
        print(f"{cell}  textbook {before:5.1f} ms  Gram {after:4.1f} ms  {before / after:4.1f}x")
    print(f"The whole table: {totals[0] / totals[1]:.1f}x; {totals[2]:.0f} of {totals[3]:.0f} matches differ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
