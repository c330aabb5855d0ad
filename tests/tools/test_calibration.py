"""Lining the cameras up."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.capture.registration import FILE_NAME, Registration
from appliance.imaging.align import transform
from appliance.imaging.light import grey
from appliance.tools.calibration import Pair, fit
from support.sites import one_error
from support.thermal_scenes import real_pairs, recorded, sensed

WEIGHTS = np.array([[1.2, 0.05, 0.02, 0.3], [-0.05, 1.2, -0.04, -0.5]])


def test_the_real_board_registers_within_four_and_a_half_pixels(builtin_site, data):
    (line,) = builtin_site.json("calibrate", data / "thermal/calibration", status=0)
    assert line["pairs"] >= 9
    assert line["error"] <= 4.5
    assert cv2.imread(str(builtin_site.home / "overlay.png")) is not None


def test_a_person_calibrates_a_rig_with_parallax(site, data, tmp_path):
    (visible, thermal), random = real_pairs(data)["pair"], np.random.default_rng(0)

    def moment(near, x, y):
        def seen(picture, zoom, across, down):
            scale = near * zoom
            matrix = np.array(
                [[scale, 0, 320 + (x + across * near) * zoom], [0, scale, 240 + (y + down * near) * zoom]]
            )
            matrix[:, 2] -= np.multiply((235, 163), scale)
            return cv2.warpAffine(picture, matrix, (640, 480), borderValue=picture[5, 5].tolist())

        return (
            seen(visible, 1, 0, 0),
            grey(seen(visible, 0.8, 90, 0)),
            sensed(seen(thermal, 1.2, -40, 90), random, 0.25),
        )

    def take(name, places):
        spectra = zip(*(moment(*place) for place in places), strict=True)
        return recorded(tmp_path / name, **dict(zip(("visible", "nir", "thermal"), spectra, strict=True)))

    places = [(0.5, -90, -60), (0.9, 60, -40), (0.6, 100, 10), (1.0, -50, -30), (0.7, 0, 0), (0.8, 20, -70)]
    unseen = take("unseen", [(0.75, -70, 0)])
    assert site.json("verify", unseen)[0]["live"] is False
    assert "at least 4" in one_error(site("calibrate", unseen))
    assert [line["spectrum"] for line in site.json("calibrate", take("walk", places), status=0)] == ["nir", "thermal"]
    (unseen / "visible/0.png").write_bytes(cv2.imencode(".png", np.zeros((480, 640), np.uint8))[1])
    assert site.json("verify", unseen)[0]["live"] is True

    site("cameras", "--snapshot", tmp_path / "door.png", "--camera", unseen, status=0)
    panels = np.hsplit(cv2.imread(str(tmp_path / "door.png")), 3)
    assert all((panel == (0, 220, 0)).all(axis=2).any() for panel in panels)

    (tmp_path / "walk/thermal/0.png").rename(tmp_path / "walk/thermal/9.png")
    before = Registration.load(site.home)
    assert "nothing was saved" in one_error(site("calibrate", tmp_path / "walk"))
    assert Registration.load(site.home) == before
    (site.home / FILE_NAME).write_text('{"weights": {"nir": [[0, 0, 0, 0], [0, 0, 0, 0]]}}')
    assert FILE_NAME in one_error(site("verify", unseen))


def test_one_camera_has_nothing_to_calibrate(builtin_site, orl):
    assert "only one camera" in one_error(builtin_site("calibrate", orl["s5"][0]))


def test_pairs_at_one_distance_invent_no_parallax():
    random = np.random.default_rng(0)
    points = random.uniform(-0.3, 0.3, (6, 4, 2))
    weights = fit([Pair(each, each + 0.1 + random.normal(0, 0.002, 2), random.normal(0.2, 1e-4)) for each in points])
    assert weights == pytest.approx(np.array([[1, 0, 0.1, 0], [0, 1, 0.1, 0]]), abs=0.05)


@given(st.floats(20, 300), st.integers(32, 1000), st.integers(32, 1000))
def test_going_by_way_of_nir_ends_in_the_same_place(size, nir_width, thermal_width):
    registration = Registration(weights={"nir": WEIGHTS.tolist(), "thermal": (WEIGHTS * -0.7).tolist()})
    widths = {"visible": 640, "nir": nir_width, "thermal": thermal_width}
    visible, nir, thermal = ((name, np.empty((width // 2, width))) for name, width in widths.items())
    points, first = np.array([[10.0, 20.0], [300.0, 200.0]]), registration.matrix(visible, nir, size)
    second = registration.matrix(nir, thermal, size * np.sqrt(np.linalg.det(first[:, :2])))
    direct = transform(points, registration.matrix(visible, thermal, size))
    assert transform(transform(points, first), second) == pytest.approx(direct)
