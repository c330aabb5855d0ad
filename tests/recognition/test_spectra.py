"""Matching and liveness with NIR and thermal cameras."""

from itertools import islice

import cv2
import numpy as np
import pytest

from appliance.app.models.commands import GetRecognition
from appliance.capture.photos import photos_in
from appliance.capture.recording import Recording
from appliance.capture.sources import open_recording
from appliance.capture.thermal import from_celsius
from appliance.config.cameras import CameraConfig
from appliance.domain.reasons import Reason
from appliance.imaging.light import grey
from appliance.tools.dry_run import DryRun
from appliance.vision.liveness.thermal import Warmth, warmth
from support.sites import one_error
from support.thermal_scenes import impostors, real_pairs, recorded, sensed, warm_where


@pytest.fixture(scope="module")
def pairs(standard, data):
    return {
        name: (standard.finder.in_frame(visible, 48).face, heat) for name, (visible, heat) in real_pairs(data).items()
    }


def judged(thermal, face, width):
    scale = width / face.width
    return warmth(sensed(thermal, np.random.default_rng(0), scale), face.moved(scale, (scale / 2 - 0.5,) * 2))


@pytest.mark.parametrize("width", [140, 60, 37])
def test_real_faces_are_warm_and_nothing_in_their_place_is(width, pairs):
    assert [name for name, (face, thermal) in pairs.items() if judged(thermal, face, width) != Warmth.FACE] == []
    fakes = {
        (name, kind): (fake, face)
        for name, (face, heat) in pairs.items()
        for kind, fake in impostors(heat, face).items()
    }
    assert [name for name, fake in fakes.items() if judged(*fake, width) != Warmth.NONE] == []


@pytest.mark.parametrize(
    ("room", "skin", "width", "verdict"),
    [
        (-10, 22, 37, Warmth.FACE),
        (-10, 22, 17, Warmth.FACE),
        (33, 34.9, 37, Warmth.UNSURE),
        (20, 21, 37, Warmth.NONE),
        (20, 34, 9, Warmth.SOMETHING),
        (20, 20, 9, Warmth.NONE),
    ],
)
def test_warmth_goes_by_contrast_and_a_coarse_sensor_sees_no_shape(room, skin, width, verdict, pairs):
    face, thermal = pairs["pair"]
    celsius = np.interp(thermal, (thermal.min(), thermal.max()), (room, skin))
    assert judged(from_celsius(celsius), face, width) == verdict


def test_what_each_sensor_shows_decides_the_attempt(household, standard, data, pairs, tmp_path):
    day = [frame.image for frame in islice(Recording(data / "clips/a/3.mkv").frames(), 0, 18, 3)]
    face, random = standard.finder.in_frame(day[0], 48).face, np.random.default_rng(0)
    heat, nir = warm_where(face, day[0], *pairs["pair"]), [grey(picture) for picture in day]
    night, dim = ([picture // darker for picture in day] for darker in (255, 16))
    screen = [cv2.rectangle(picture.copy(), face.moved(2, -face.centre).box.astype(int), 30, -1) for picture in nir]
    fakes = impostors(heat, face)
    warm, flat, plate, offset = (
        [sensed(picture, random, 0.5) for _ in day]
        for picture in (heat, fakes["flat"], fakes["rectangle 1.0"], fakes["offset left 1.0"])
    )
    cases = {
        "all three": ({"visible": day, "nir": nir, "thermal": warm}, Reason.FACE),
        "flat": ({"visible": day, "thermal": flat}, Reason.NOT_WARM),
        "plate": ({"visible": day, "thermal": plate}, Reason.NOT_WARM),
        "offset": ({"visible": day, "thermal": offset}, Reason.NOT_WARM),
        "frozen": ({"visible": day, "thermal": warm[:1] * 6}, Reason.NO_LIVENESS),
        "one photo": ({"visible": day, "thermal": warm[:1]}, Reason.NO_LIVENESS),
        "with nir": ({"visible": day, "nir": nir}, Reason.FACE),
        "screen": ({"visible": day, "nir": screen}, Reason.NOT_IN_NIR),
        "elsewhere in nir": ({"visible": day, "nir": [np.roll(each, 90, 1) for each in nir]}, Reason.NOT_IN_NIR),
        "night, or a laser print": ({"visible": night, "nir": nir}, Reason.NO_LIVENESS),
        "dim": ({"visible": dim, "nir": nir}, Reason.NO_LIVENESS),
        "warm at night": ({"visible": night, "nir": nir, "thermal": warm}, Reason.FACE),
        "cold at night": ({"visible": night, "nir": nir, "thermal": flat}, Reason.NOT_WARM),
    }
    with household.client() as client:
        dry_run, owner = DryRun(client.send(GetRecognition())), household.person("a")
        for name, (spectra, reason) in cases.items():
            source = open_recording(recorded(tmp_path / name, **spectra), "visible", CameraConfig())
            assert (name, dry_run.verify(source).reason) == (name, reason)
            assert (name, dry_run.verify(source, owner).granted) == (name, reason in (Reason.FACE, Reason.NO_LIVENESS))
    household.configure('[camera.thermal]\nmodel = "mlx90640"')
    assert household.json("verify", tmp_path / "with nir", status=1)[0]["reason"] == Reason.NO_LIVENESS


def test_a_real_pair_played_with_noise_is_granted(site, data, liveness, tmp_path):
    (visible, thermal), random = real_pairs(data)["pair"], np.random.default_rng(0)
    noisy = [cv2.add(visible, random.integers(0, 3, visible.shape, np.uint8)) for _ in range(15)]
    take = recorded(tmp_path / "take", visible=noisy, thermal=[sensed(thermal, random, 0.345) for _ in noisy])
    site.enroll("Eve", data / "thermal/pair")
    assert site.json("people", "list")[0]["spectra"] == ["visible", "thermal"]
    assert any(event.get("granted") for event in site.json("run", "--camera", take, status=0))
    (take / "visible").rename(take / "other")
    assert "only thermal" in one_error(site("verify", take))


def test_people_enrolled_in_nir_are_recognised_and_others_are_not(site, data, tmp_path):
    people = {folder.name: photos_in(folder) for folder in sorted((data / "nir").glob("p*"))}
    known = list(people)[:6]
    for name in known:
        (tmp_path / "people" / name).mkdir(parents=True)
        for photo in people[name][:3]:
            (tmp_path / "people" / name / photo.name).symlink_to(photo)
    site("enroll", "--import", tmp_path / "people", "--spectrum", "nir", "--consent", "for a test")
    probes = [photo for name, photos in people.items() for photo in photos[3 * (name in known) :]]
    named = dict(
        zip(probes, (line["person"] for line in site.json("verify", *probes, "--spectrum", "nir")), strict=True)
    )
    assert all(person in (None, photo.parent.name) for photo, person in named.items())
    assert np.mean([person is not None for photo, person in named.items() if photo.parent.name in known]) >= 0.97


def test_a_live_stranger_cannot_lend_their_liveness_to_a_face_shown_in_nir(site, standard, data, liveness, tmp_path):
    owner, stranger = (
        [frame.image for frame in islice(Recording(data / f"clips/{clip}.mkv").frames(), 0, 18, 3)]
        for clip in ("b/2", "a/3")
    )
    site.enroll("b", recorded(tmp_path / "own", visible=owner, nir=[grey(each) for each in owner]))
    shift = np.subtract(*(standard.finder.in_frame(each[0], 48).face.centre for each in (stranger, owner)))
    shown = [np.roll(grey(each), shift[::-1].round().astype(int), (0, 1)) for each in owner]
    own, mixed = site.json("verify", tmp_path / "own", recorded(tmp_path / "mixed", visible=stranger, nir=shown))
    assert (own["granted"], "sface_nir" in own["scores"]) == (True, True)
    assert (mixed["live"], mixed["person"]) == (True, None)
