"""One mask for all conditions, measured on people whom the search never saw, beside the best constant blend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from appliance_training.datasets.crops import Crops
from appliance_training.fusion.door import FUTURE_WORK, PAPERS, REGIONS, DoorStudy, Measure
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.method import Fusion
from appliance_training.fusion.runner import Job, Runner

CONSTANT = "constant"
GAINS_ONLY = "regions, on visible alone"  # Shows how much the search owes to its gains, and how much to fusion.


@dataclass(frozen=True)
class UnseenResult:
    """Each table is by the method's name, and how its mask was found."""

    people: tuple[int, ...]  # Searched on, chosen on and tested on.
    tests: dict[tuple[str, str], list[Measure]]  # One for each split, or for each split and seed.
    validation: dict[tuple[str, str], Measure]  # Of the first split and seed, with the paper's future work too.
    shares: dict[str, list[float]]  # By method: the visible share of each split's best constant.


def measure_on_unseen(
    crops: Crops, kinds: Sequence[type[Fusion]], settings: Settings, splits: range, seeds: range, runner: Runner
) -> UnseenResult:
    studies = [DoorStudy.of(crops, split) for split in splits]
    tests: dict[tuple[str, str], list[Measure]] = defaultdict(list)
    validation: dict[tuple[str, str], Measure] = {}
    shares: dict[str, list[float]] = defaultdict(list)
    for study in studies:
        for spectrum, share in zip(crops.spectra, (1.0, 0.0), strict=True):
            alone = kinds[0](distance="cosine").blend(crops.pixels, study.search, share)
            tests[spectrum, "alone"].append(study.on(study.test, alone))
    for study, kind in product(studies, kinds):
        constant = study.best_constant(kind)
        tests[kind.name, CONSTANT].append(study.on(study.test, constant))
        shares[kind.name].append(float(constant.mask_[0]))
        validation.setdefault((kind.name, CONSTANT), study.on(study.validation, constant))
    runs = [
        (study, Job(kind(settings, variant, "cosine", seed=seed), study.search), first)
        for study, seed, kind in product(studies, seeds, kinds)
        for first in [study is studies[0] and seed == seeds[0]]
        for variant in (PAPERS, *FUTURE_WORK * first, REGIONS)
    ]
    for (study, _, first), method in zip(runs, runner.fit(crops.pixels, [job for _, job, _ in runs]), strict=True):
        if first:
            validation[method.name, str(method.variant)] = study.on(study.validation, method)
        if method.variant not in FUTURE_WORK:
            tests[method.name, str(method.variant)].append(study.on(study.test, method))
    controls = [(study, job) for study, job, _ in runs if job.method.variant == REGIONS]
    twice_visible = crops.pixels[:, [0, 0]]
    for (study, _), method in zip(controls, runner.fit(twice_visible, [job for _, job in controls]), strict=True):
        tests[method.name, GAINS_ONLY].append(study.on(study.test, method, twice_visible))
    groups = (studies[0].search, studies[0].validation, studies[0].test)
    people = tuple(len(np.unique(each.people[each.matched])) for each in groups)
    order = [*crops.spectra, *(kind.name for kind in kinds)]
    return UnseenResult(people, dict(sorted(tests.items(), key=lambda row: order.index(row[0][0]))), validation, shares)
