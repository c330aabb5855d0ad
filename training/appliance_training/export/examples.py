"""Rebuilds the example bundles in exports/, from faces that may ship."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from appliance.demo.samples import HELD_OUT
from appliance.imaging.align import similarity, warp
from appliance.preparation import hub
from appliance.preparation.standard import prepare_detector
from appliance.recognition.bundle import Bundle, builtin_path, example_path
from appliance.runtime import Network
from appliance.vision.finder import FaceFinder
from appliance.vision.yunet import YuNet
from appliance_training.builtin.portraits import labelled, photos_by_person
from appliance_training.builtin.variation import lit
from appliance_training.datasets import standins, yale
from appliance_training.datasets.crops import Crops, load_crops
from appliance_training.export.assemble import export
from appliance_training.export.training import Fitted, calibrated, fit_fusion, fit_synthesis
from appliance_training.fusion.door import REGIONS
from appliance_training.fusion.eigenspace import EigenspaceFusion
from appliance_training.fusion.genetic import PAPER
from appliance_training.fusion.runner import Runner
from appliance_training.fusion.wavelet import WaveletFusion
from appliance_training.progress import Progress

# Azimuth and elevation. Each of a person's photos is put under one lamp of each list.
THERMAL_LAMPS = [(0, 0), (5, 0), (-5, 0), (0, 5), (0, -5), (10, 0), (-10, 0), (0, 10), (0, -10), (5, 5)]
FRONT_LAMPS = [(side * azimuth, 5) for azimuth in (15, 17, 19, 21, 23) for side in (1, -1)]
SIDE_LAMPS = [(side * azimuth, 5) for azimuth in (40, 45, 50, 55, 60) for side in (1, -1)]
AMBIENT, GAMMA = 0.1, 0.9


def build_examples(orl: Path, models: Path | None, out: Path, progress: Progress) -> Iterator[Path]:
    finder = FaceFinder(YuNet(Network(prepare_detector(hub.obtain(hub.YUNET, models)))))
    with TemporaryDirectory() as scratch:
        relit = Path(scratch) / "relit"
        _relight(orl, finder, relit)
        for spectrum in ("nir", "thermal"):
            dataset = standins.simulate(
                spectrum, relit, Path(scratch) / f"ORL relit, with {spectrum}", progress
            ).dataset
            crops = load_crops(dataset, ("visible", spectrum))
            for fitted in _fitted(crops, progress):
                method, path = calibrated(fitted, crops, dataset, finder).method, out / example_path(fitted.name).name
                yield export([method], Bundle.open(builtin_path()), path, None, True, lambda _: None).path


def _fitted(crops: Crops, progress: Progress) -> list[Fitted]:
    if "nir" in crops.spectra:
        return [fit_synthesis(crops)]
    runner = Runner(progress=progress)
    return [fit_fusion(crops, kind, (REGIONS,), PAPER, runner) for kind in (WaveletFusion, EigenspaceFusion)]


def _relight(orl: Path, finder: FaceFinder, out: Path) -> None:
    """As a Yale B style folder."""
    eyes = np.reshape(yale.EYES, (2, 2)) * yale.SIZE - 0.5
    for index, photo in enumerate(photos_by_person(orl, HELD_OUT)):
        portrait = labelled(photo, finder).steadied()
        (out / photo.parent.name).mkdir(parents=True, exist_ok=True)
        for azimuth, elevation in (lamps[index % len(lamps)] for lamps in (THERMAL_LAMPS, FRONT_LAMPS, SIDE_LAMPS)):
            picture = lit(portrait, np.radians(azimuth), -np.radians(elevation), AMBIENT, GAMMA).image
            crop = warp(picture, similarity(portrait.landmarks[:2], eyes), yale.SIZE)
            cv2.imwrite(str(out / photo.parent.name / f"A{azimuth:+04}E{elevation:+03}.png"), crop)
