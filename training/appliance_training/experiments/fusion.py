"""The experiment of Singh et al.: a search for each cell of the glasses-by-lighting table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from appliance.domain.errors import ApplianceError
from appliance_training.datasets.crops import Crops
from appliance_training.eigenfaces import Eigenfaces
from appliance_training.fusion.eigenspace import EigenspaceFusion
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.matching import Protocol, Rows, Trial, enrolled_trial, rank1, training_rows
from appliance_training.fusion.method import COMPONENTS
from appliance_training.fusion.runner import Job, Runner
from appliance_training.fusion.wavelet import WaveletFusion, maximum_magnitude

FUSIONS = (WaveletFusion, EigenspaceFusion)
METHODS = ("visible", "thermal", "wavelet", "eigenspace", "maximum", "constant")
VALIDATION_SHARE = 0.25


@dataclass(frozen=True)
class Cell:
    """One cell of the paper's table: who is enrolled, who is tested, and the results."""

    gallery: str
    probes: str
    runs: dict[str, list[float]]  # By method: rank-1 on the test probes, for each split and seed.


@dataclass(frozen=True)
class FusionResult:
    """The results of the fusion paper's experiment."""

    cells: list[Cell]
    settings: Settings

    def mean(self, method: str) -> float:
        return float(np.mean([np.mean(cell.runs[method]) for cell in self.cells]))


@dataclass(frozen=True)
class Split:
    """One division of a cell's pictures into validation and test."""

    cell: Cell
    validation: Protocol
    test: Protocol


def _named_sets(crops: Crops) -> dict[str, Rows]:
    """The paper's names: L and F for lateral and frontal light, G and nG for glasses and none."""
    glasses = np.array([sample.condition.glasses for sample in crops.samples])
    lateral = np.array([sample.condition.lateral for sample in crops.samples])
    return {
        f"E{light}{worn}": np.flatnonzero(lit & wearing)
        for worn, wearing in (("G", glasses), ("nG", ~glasses))
        for light, lit in (("", np.True_), ("L", lateral), ("F", ~lateral))
    }


def reproduce_fusion(crops: Crops, settings: Settings, splits: range, seeds: range, runner: Runner) -> FusionResult:
    parts = table_splits(crops, splits)
    baselines = {"visible": crops.of("visible"), "thermal": crops.of("thermal")}
    for name, pictures in (baselines | {"maximum": maximum_magnitude(crops.pixels)}).items():
        for part in parts:
            features = Eigenfaces(COMPONENTS).fit(pictures[part.test.training]).transform(pictures)
            part.cell.runs[name].append(rank1(features, part.test, "euclidean"))
    for part in parts:
        constant = WaveletFusion().blend(crops.pixels, part.validation)
        part.cell.runs["constant"].append(rank1(constant.transform(crops.pixels), part.test, "euclidean"))
    searches = list(product(parts, FUSIONS, seeds))
    jobs = [Job(kind(settings, seed=seed), part.validation) for part, kind, seed in searches]
    fitted = runner.fit(crops.pixels, jobs)
    for done, ((part, _, _), method) in enumerate(zip(searches, fitted, strict=True), 1):
        part.cell.runs[method.name].append(rank1(method.transform(crops.pixels), part.test, "euclidean"))
        runner.progress("Testing", done, len(searches))
    return FusionResult([part.cell for part in parts[:: len(splits)]], settings)


def table_splits(crops: Crops, splits: range) -> list[Split]:
    """Each cell of the table, once for each split."""
    parts = []
    for names, trial in _cell_trials(crops):
        cell = Cell(*names, {method: [] for method in METHODS})
        parts += [_split(crops, cell, trial, seed) for seed in splits]
    if not parts:
        raise ApplianceError(
            f"{crops.source}: the table needs two conditions: collect pairs of each person in frontal and "
            "lateral light, or with and without glasses, and label them"
        )
    return parts


def _cell_trials(crops: Crops) -> Iterator[tuple[tuple[str, str], Trial]]:
    """The cells whose gallery and probes share no picture, by the names of those two."""
    for (probe_name, probes), (gallery_name, gallery) in product(_named_sets(crops).items(), repeat=2):
        trial = None if np.intersect1d(gallery, probes).size else enrolled_trial(crops.people, gallery, probes)
        if trial and len(trial.probes) * VALIDATION_SHARE >= 1:
            yield (gallery_name, probe_name), trial


def _split(crops: Crops, cell: Cell, trial: Trial, seed: int) -> Split:
    """A quarter of the probes guide the search. The rest are kept from it, and from the eigenspace too."""
    random = np.random.default_rng(seed)
    validation, test = np.split(random.permutation(trial.probes), [int(len(trial.probes) * VALIDATION_SHARE)])
    training = training_rows(np.setdiff1d(np.arange(len(crops.samples)), test), random)
    searched, tested = (
        Protocol(crops.people, training, (Trial(trial.gallery, probes),)) for probes in (validation, test)
    )
    return Split(cell, searched, tested)
