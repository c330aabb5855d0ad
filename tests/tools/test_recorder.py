"""From recording people on a simulated three-spectrum rig to a grant by what was trained on them."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from appliance.capture.photos import photos_in, read_photo
from appliance.imaging.light import grey
from appliance_training.datasets.model import Condition
from appliance_training.datasets.reading import read_dataset
from support.sites import one_error, staged
from support.thermal_scenes import real_pairs, recorded, sensed, warm_where

METHODS = ("synthesis", "wavelet", "eigenspace")


def simulated_rig(photos, folder, finder, head):
    """Each photo for three frames: under a passing light, in even NIR, and as one real warm head with its features."""
    random, spectra = np.random.default_rng(0), {"visible": [], "nir": [], "thermal": []}
    for index, path in enumerate(photos_in(staged(photos, folder / "staged"))):
        picture = read_photo(path)
        light = 0.8 + np.linspace(-0.2, 0.2, picture.shape[1])[:, None] * (index % 3 - 1)
        warm = warm_where(finder.in_frame(picture, 48).face, picture, *head) + cv2.blur(grey(picture), (9, 9)) * 1.0
        for _ in range(3):
            spectra["visible"].append((picture * light + random.uniform(0, 2, (*warm.shape, 1))).astype(np.uint8))
            spectra["nir"].append(grey(picture))
            spectra["thermal"].append(sensed(warm, random, 0.4))
    return recorded(folder, **spectra)


def test_record_train_export_install_enrol_and_grant(site, standard, data, models, orl, tmp_path):
    visible, thermal = real_pairs(data)["pair"]
    head = standard.finder.in_frame(visible, 48).face, thermal
    faces, (*volunteers, owner) = tmp_path / "faces", list(orl)[:7]

    def rig(name, photos):
        return simulated_rig(photos, tmp_path / name, standard.finder, head)

    def record(name):
        options = ["--out", faces, "--consent", "for a test", "--shots", 2, "--camera", rig(name, orl[name][:8])]
        return site("record", name, *options, status=0)

    def train(method):
        site("train", method, faces, "--out", tmp_path / method, "--quick", "--jobs", 1, status=0)

    with ThreadPoolExecutor(2) as pool:
        assert all("from the left" in result.stderr for result in pool.map(record, volunteers))
        list(pool.map(train, METHODS))
    methods, bundle = [tmp_path / method for method in METHODS], tmp_path / "door.bundle"
    site("export", *methods, "--out", bundle, "--base", "standard", status=0, APPLIANCE_MODELS=models)
    site("models", "install", bundle, status=0)
    site.enroll("owner", "--camera", rig("session", orl[owner][:5]))
    site("run", "--camera", rig("visit", orl[owner][5:]), status=0)
    grant, *_ = (entry for entry in site.json("log") if entry.get("granted"))
    assert (grant["person"], grant["live"]) == ("owner", True)
    assert grant["scores"].keys() >= {"sface", "sface_nir", *METHODS}


def test_a_sitting_is_labelled_and_private_or_else_leaves_nothing(site, orl, tmp_path):
    camera, faces = staged(orl["s6"], tmp_path / "camera", repeats=3), tmp_path / "faces"
    options = ["--out", faces, "--camera", camera, "--consent", "signed form"]
    assert "consent" in one_error(site("record", "Ada", *options[:4]))
    assert "cannot name" in one_error(site("record", "../Ada", *options))
    assert "nothing was saved" in site("record", "Ada", *options, "--shots", 50, status=2).stderr
    assert not list(faces.iterdir())
    site("record", "Ada Left", *options, "--shots", 1, "--glasses", status=0)
    conditions = [Condition(light, worn) for worn in (False, True) for light in ("frontal", "left", "right")]
    assert [(each.person, each.condition) for each in read_dataset(faces).samples] == [
        ("Ada Left", each) for each in conditions
    ]
    assert "signed form" in (faces / "Ada Left/01/consent.txt").read_text()
    assert not [path for path in faces.rglob("*") if path.stat().st_mode & 0o077]
