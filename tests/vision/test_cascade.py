"""The shipped cascade detector, on faces that it was not trained on."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.capture.photos import read_photo
from appliance.imaging.align import transform
from appliance.preparation import hub
from appliance.preparation.standard import prepare_detector
from appliance.recognition.bundle import Bundle, builtin_path
from appliance.runtime import Network
from appliance.vision.cascade import Cascade
from appliance.vision.finder import SURE, FaceFinder
from appliance.vision.yunet import YuNet

EMPTY = np.full((480, 640, 3), 110, np.uint8)


def pasted(photo):
    frame = EMPTY.copy()
    frame[128:352, 228:412] = cv2.resize(photo, None, fx=2, fy=2)
    return frame


def gap(landmarks, face):
    """The largest distance from the face's landmarks, in face widths."""
    return np.linalg.norm(landmarks - face.landmarks, axis=1).max() / face.width


@pytest.fixture(scope="module")
def finder():
    bundle = Bundle.open(builtin_path())
    return FaceFinder(Cascade(bundle.network(bundle.design.detector.graph)))


@pytest.fixture(scope="module")
def photos(orl):
    return [read_photo(path) for paths in orl.values() for path in paths[::3]]


@pytest.fixture(scope="module")
def scene(finder, photos):
    return finder.in_frame(pasted(photos[0]), 48)


@pytest.mark.parametrize("framed", [np.asarray, pasted, lambda photo: pasted(photo) // 5])
def test_faces_are_found_where_yunet_finds_them(finder, photos, models, framed):
    yunet = FaceFinder(YuNet(Network(prepare_detector(hub.obtain(hub.YUNET, models)))))
    pairs = [[each.in_frame(framed(photo), 48).face for each in (finder, yunet)] for photo in photos]
    assert np.median([ours.width / theirs.width for ours, theirs in pairs]) == pytest.approx(1, abs=0.06)
    assert np.median([gap(ours.landmarks, theirs) for ours, theirs in pairs]) < 0.1
    assert np.mean([ours.confidence >= SURE for ours, _ in pairs]) >= 0.9


def test_a_face_fed_back_stays_put(finder, photos):
    for frame in map(pasted, photos[::4]):
        face = first = finder.in_frame(frame, 48).face
        for _ in range(20):
            face = finder.detector.refine(frame, face)
        assert gap(face.landmarks, first) < 0.01


@given(st.floats(-25, 25), st.floats(-25, 25), st.floats(-12, 12), st.floats(0.88, 1.12))
def test_a_moving_face_is_followed(finder, scene, right, down, degrees, scale):
    matrix = cv2.getRotationMatrix2D(tuple(scene.face.centre), degrees, scale)
    matrix[:, 2] += (right, down)
    face = finder.detector.refine(cv2.warpAffine(scene.image, matrix, (640, 480)), scene.face)
    assert gap(transform(scene.face.landmarks, matrix), face) < 0.02


@pytest.mark.parametrize(
    "frame", [EMPTY, EMPTY * 0, np.random.default_rng(0).integers(256, size=EMPTY.shape, dtype=np.uint8)]
)
def test_a_face_that_has_gone_is_not_confirmed(finder, scene, frame):
    assert finder.detector.refine(frame, scene.face) is None
    assert finder.in_frame(frame, 48) is None


@pytest.mark.parametrize("shape", [(1, 1), (1, 2000), (2000, 1), (19, 19)])
def test_a_picture_too_small_for_a_face_has_none(finder, shape):
    assert finder.in_photo(np.zeros((*shape, 3), np.uint8)) is None


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_photo_on_its_side_is_set_upright(finder, scene, turns):
    assert np.array_equal(finder.in_photo(np.rot90(scene.image, turns).copy()).image, scene.image)


def test_small_faces_in_video_are_found(finder, data):
    widths = []
    for clip in sorted(data.glob("clips/*/*.mkv")):
        with av.open(clip) as video:
            frames = [frame.to_ndarray(format="bgr24") for frame in video.decode(video=0)][::10]
        widths += [found.face.width if (found := finder.in_frame(frame, 48)) else 0 for frame in frames]
    assert np.mean([48 <= width <= 80 for width in widths]) > 0.85
