"""Small paired data sets of real faces."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from appliance.capture.photos import read_photo
from appliance.imaging.light import grey
from appliance.vision.normalise import eyes_crop
from appliance_training.datasets.crops import Crops
from appliance_training.datasets.model import Condition, Sample


@pytest.fixture(scope="session")
def orl_pairs(orl):
    """Each photo beside a blurred, noisy negative of it, in four made-up conditions."""
    random, eyes = np.random.default_rng(0), np.array([[28.0, 51.0], [63.0, 51.0]])
    samples, pixels = [], []
    for person, photos in orl.items():
        for index, path in enumerate(photos):
            photo = grey(read_photo(path))
            other = random.normal(0, 12, photo.shape) - cv2.GaussianBlur(photo, (0, 0), 2)
            condition = Condition("left" if index % 2 else "frontal", index >= 5)
            samples.append(Sample(person, "", condition, {"visible": path}))
            pixels.append([eyes_crop(photo, eyes), eyes_crop(other, eyes)])
    return Crops(Path("orl"), ("visible", "thermal"), tuple(samples), np.array(pixels), simulated=True)


@pytest.fixture(scope="session")
def yale_people(data, tmp_path_factory):
    """Gives a Yale B style folder of a slice of the people."""

    def subset(people):
        folder = tmp_path_factory.mktemp("yale")
        for person in sorted((data / "yale-b").iterdir())[people]:
            (folder / person.name).symlink_to(person)
        return folder

    return subset
