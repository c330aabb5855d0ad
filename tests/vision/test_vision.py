"""Finding, following and judging real faces."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.capture.frame import Frame
from appliance.capture.photos import read_photo
from appliance.capture.recording import Recording
from appliance.domain.reasons import Reason
from appliance.imaging.align import similarity, transform
from appliance.preparation import hub
from appliance.recognition.evidence import Focus
from appliance.recognition.pipeline import FacePipeline
from appliance.vision.liveness.combine import Liveness
from appliance.vision.normalise import ARCFACE_POINTS


def scene(*placed, background=90):
    """A 640x480 frame with each (photo, width, middle x) pasted in."""
    frame = np.full((480, 640, 3), background, np.uint8)
    for photo, width, x in placed:
        scale = width / 92
        matrix = np.array([[scale, 0, x - 46 * scale], [0, scale, 240 - 62 * scale]])
        cv2.warpAffine(read_photo(photo), matrix, (640, 480), frame, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    return frame


def look(networks, image):
    return FacePipeline(networks, 48).look(Frame(image, 0.0), Focus())


@given(st.floats(0.1, 10), st.floats(-3, 3), st.floats(-500, 500))
def test_alignment_undoes_any_turn_scale_and_shift(scale, angle, shift):
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    moved = transform(ARCFACE_POINTS, np.array([[cos, -sin, shift], [sin, cos, -shift]]))
    assert transform(moved, similarity(moved, ARCFACE_POINTS)) == pytest.approx(ARCFACE_POINTS)


def test_detections_agree_with_opencv(standard, sources, orl, tmp_path):
    (tmp_path / hub.YUNET.name).write_bytes(sources.yunet)
    image = cv2.copyMakeBorder(scene((orl["s5"][0], 200, 300)), 0, 160, 0, 0, cv2.BORDER_CONSTANT)
    (theirs,) = cv2.FaceDetectorYN.create(str(tmp_path / hub.YUNET.name), "", (640, 640), 0.7).detect(image)[1]
    (ours,) = standard.finder.detector.detect(image, 0.7)
    assert [*ours.box, *ours.landmarks.ravel(), ours.confidence] == pytest.approx(theirs, abs=0.1)


@pytest.mark.parametrize(("width", "flaw"), [(55, Reason.TOO_FAR), (70, None), (200, None), (520, None)])
def test_a_face_starts_an_attempt_from_the_smallest_allowed_to_frame_filling(width, flaw, standard, orl):
    assert look(standard, scene((orl["s6"][0], width, 320))).flaw == flaw


@pytest.mark.parametrize("background", [0, 255])
def test_exposure_is_judged_on_the_face_alone(background, standard, orl):
    for person in ("s6", "s22"):
        assert look(standard, scene((orl[person][0], 150, 320), background=background)).flaw is None


@pytest.mark.parametrize(
    ("spoil", "flaws"),
    [
        (lambda image: image // 20, {Reason.TOO_DARK}),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 8), {Reason.BLURRED}),
    ],
)
def test_a_spoilt_face_gives_no_evidence(spoil, flaws, standard, orl):
    sighting = look(standard, spoil(scene((orl["s6"][0], 200, 320))))
    assert sighting.flaw in flaws
    assert sighting.evidence is None


def test_a_profile_starts_no_attempt(standard, data):
    for name in ("Andy_Dick/Andy_Dick_0001", "George_Clooney/George_Clooney_0002"):
        assert look(standard, read_photo(data / f"lfw/{name}.jpg")).flaw == Reason.TURNED


@pytest.mark.parametrize(
    ("first", "second", "flaw"),
    [
        ((150, 200), (150, 440), Reason.SEVERAL_FACES),
        ((150, 320), (140, 490), Reason.SEVERAL_FACES),
        ((200, 300), (90, 520), None),
    ],
)
def test_only_a_clearly_dominant_face_counts(first, second, flaw, standard, orl):
    sighting = look(standard, scene((orl["s5"][0], *first), (orl["s6"][0], *second)))
    assert sighting.flaw == flaw
    assert flaw or sighting.box[0] < 300 < sighting.box[0] + sighting.box[2]


@pytest.mark.parametrize("width", range(130, 230, 10))
def test_a_glance_at_a_large_face_misses_no_rival(width, standard, orl, monkeypatch):
    shares = (0.6, 0.7, 0.92, 1)
    frames = [scene((orl["s5"][0], width, 300), (orl["s6"][0], share * width, 500)) for share in shares]
    glanced = [standard.finder.in_frame(frame, 48).dominant for frame in frames]
    monkeypatch.setattr("appliance.vision.finder.GLANCE_WIDTH", 0)
    assert glanced == [standard.finder.in_frame(frame, 48).dominant for frame in frames]
    assert glanced[0]
    assert not glanced[-1]


def test_a_decided_face_is_followed_but_not_measured_again(standard, data):
    pipeline, focus = FacePipeline(standard, 48), Focus(1, np.inf)
    sightings = [each for frame in Recording(data / "clips/a/2.mkv").frames() if (each := pipeline.look(frame, focus))]
    assert {sighting.track for sighting in sightings} == {1}
    assert not any(sighting.evidence for sighting in sightings[1:])


def test_a_still_empty_scene_is_seldom_searched(standard, monkeypatch):
    scans = []
    monkeypatch.setattr(standard.finder.detector, "scan", lambda *_: scans.append(1) or [])
    pipeline, random = FacePipeline(standard, 48), np.random.default_rng(0)
    for index in range(90):
        pipeline.look(Frame(random.integers(95, 105, (480, 640, 3), np.uint8), index / 6), Focus())
    assert len(scans) == 2


@pytest.mark.parametrize(("name", "live"), [("live", True), ("attack-1", False), ("attack-2", False)])
def test_a_recapture_is_told_from_a_live_face(name, live, standard, data, liveness):
    pipeline = FacePipeline(standard, 48)
    pipeline.look(Frame(read_photo(data / f"phone/{name}.jpg"), 0.0, still=True), Focus())
    assert Liveness(pipeline.measure(pipeline.sighted).cues).live == live


def test_nothing_vouches_for_a_face_in_monochrome(standard, orl):
    assert not Liveness(look(standard, scene((orl["s6"][0], 200, 320))).evidence.cues).judges_skin
