"""An empty doorway is seldom searched, however much moves in it, and whoever comes is still seen at once."""

from copy import deepcopy
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.capture.frame import Deferred, Frame
from appliance.capture.photos import read_photo
from appliance.capture.qr import QrReader
from appliance.domain.reasons import Reason
from appliance.imaging.motion import COLUMNS, ROWS, Motion, MotionWatch
from appliance.recognition.evidence import Focus
from appliance.recognition.pipeline import FacePipeline
from appliance.vision import tracker
from support import busy_scenes

RATE, LEARNT = 10, 12
ROOM = cv2.resize(np.random.default_rng(0).integers(90, 170, (6, 8, 3), np.uint8), (640, 480))


def with_face(picture, photo, left=270, top=50, opacity=1.0):
    face, place = cv2.resize(read_photo(photo), (92, 112)), picture[top : top + 112, left : left + 92]
    place[:] = cv2.addWeighted(face, opacity, place, 1 - opacity, 0)
    return picture


def at(scene, index):
    return scene(ROOM.copy(), index / RATE, 5)


def look(pipeline, picture, index):
    pipeline.look(Frame(picture, index / RATE), Focus(1, np.inf))
    return pipeline.last


@pytest.fixture(scope="module")
def used_to(standard):
    """A pipeline that has watched a scene for `LEARNT` seconds."""
    learnt = {}

    def pipeline_for(scene):
        if scene not in learnt:
            learnt[scene] = FacePipeline(standard, 48)
            for index in range(LEARNT * RATE):
                look(learnt[scene], at(scene, index), index)
        return deepcopy(learnt[scene], {id(each): each for each in (standard, standard.finder, *standard.liveness)})

    return pipeline_for


@pytest.mark.parametrize("scene", [busy_scenes.still, busy_scenes.leaves, busy_scenes.flag, busy_scenes.rain])
def test_few_frames_of_a_busy_scene_are_searched_or_even_made(scene, used_to, standard, monkeypatch):
    pipeline, searches, made = used_to(scene), [], []
    monkeypatch.setattr(standard.finder, "in_frame", lambda *_: searches.append(1))
    for index in range(LEARNT * RATE, (LEARNT + 4) * RATE):
        picture = at(scene, index)
        look(pipeline, Deferred(partial(lambda each: made.append(1) or each, picture), picture.view), index)
    assert len(searches) <= 8
    assert len(made) <= (5 if scene is busy_scenes.still else 20)
    assert pipeline.deserted(index / RATE)


@pytest.mark.parametrize("scene", [busy_scenes.leaves, busy_scenes.flag, busy_scenes.screen, busy_scenes.rain])
def test_a_face_in_front_of_what_always_moves_is_seen_within_a_glance(scene, used_to, orl):
    pipeline, came = used_to(scene), LEARNT * RATE + 1
    indices = range(came, came + 1 + round(tracker.RESTLESS_SECONDS[1] * RATE))
    tracks = [look(pipeline, with_face(at(scene, index), orl["s6"][0]), index).track for index in indices]
    assert tracks[-1]
    assert tracks[0] or scene is busy_scenes.screen  # It shows every level, so none is unusual there.
    assert not pipeline.deserted(indices[-1] / RATE)


@pytest.mark.parametrize("light", [1, 0.3])
def test_a_face_in_a_calm_place_is_seen_in_its_first_frame_even_as_the_light_fails(light, used_to, orl):
    index = LEARNT * RATE + 1
    picture = with_face(at(busy_scenes.leaves, index), orl["s6"][0], 60, 300)
    assert look(used_to(busy_scenes.leaves), cv2.convertScaleAbs(picture, alpha=light), index).track


@pytest.mark.parametrize("place", [(270, 50), (60, 300)])
def test_a_face_that_comes_too_slowly_to_be_unusual_is_seen_as_soon_as_it_can_be(place, used_to, standard, orl):
    pipeline, missed = used_to(busy_scenes.leaves), []
    for step in range(100):
        index = LEARNT * RATE + step
        picture = with_face(at(busy_scenes.leaves, index), orl["s6"][0], *place, opacity=step / 99)
        if seen := look(pipeline, picture, index).track:
            break
        missed = [*missed[-3:], picture]
    assert seen
    assert not all(standard.finder.in_frame(each, 48) for each in missed)


def test_a_change_too_faint_to_be_motion_is_searched_soon(standard, monkeypatch):
    pipeline, searched = FacePipeline(standard, 48), []
    monkeypatch.setattr(standard.finder, "in_frame", lambda *_: searched.append(index))
    for index in range(6 * RATE):
        look(pipeline, ROOM + np.uint8(4 * (index >= 3 * RATE)), index)
    assert searched == [0, 3 * RATE]


def test_a_rival_in_front_of_the_leaves_is_noticed(used_to, orl):
    pipeline, flaws = used_to(busy_scenes.leaves), []
    for step in range(8):
        index = LEARNT * RATE + step
        picture = with_face(at(busy_scenes.leaves, index), orl["s5"][0], 270, 300)
        look(pipeline, with_face(picture, orl["s6"][0]) if step > 2 else picture, index)
        flaws.append(pipeline.last.flaw)
    assert (flaws[0], flaws[-1]) == (None, Reason.SEVERAL_FACES)


def test_codes_are_seldom_sought_at_a_deserted_door():
    reader, made = QrReader(), []
    for index in range(40):
        reader.read(Frame(Deferred(lambda: made.append(1) or ROOM[:48, :48], ROOM.view), index / RATE), deserted=True)
    assert len(made) == 2


def flickering(seconds):
    """A watch whose left half has flickered between two levels, and the next time."""
    watch = MotionWatch()
    for index in range(seconds * RATE):
        watch.change(thumbnail := halves(60 + 40 * (index % 2)), index / RATE)
        watch.searched(thumbnail)
    return watch, seconds


def halves(left):
    return np.tile(np.repeat(np.uint8([left, 128]), COLUMNS // 2), (ROWS, 1))


@given(st.integers(0, ROWS - 2), st.integers(0, COLUMNS - 2), st.integers(0, 40) | st.integers(140, 255))
def test_a_patch_of_another_level_is_new_wherever_it_lies(top, left, level):
    (watch, now), thumbnail = flickering(8), halves(60)
    assert watch.change(thumbnail, now).motion is Motion.USUAL
    thumbnail = thumbnail.copy()
    thumbnail[top : top + 2, left : left + 2] = level
    change = watch.change(thumbnail, now + 0.1)
    assert change.motion is Motion.NEW
    assert change.box[2] >= (left + 2) / COLUMNS


def test_a_place_is_calm_again_after_a_face_or_a_long_rest():
    watch, now = flickering(8)
    watch.saw_face(np.array([0.2, 0.4, 0.1, 0.1]), now)
    assert watch.change(halves(60), now).motion is Motion.NEW
    watch, now = flickering(8)
    for second in range(now, now + 90):
        assert watch.change(halves(100), second) is None
    assert watch.change(halves(60), now + 90).motion is Motion.NEW
