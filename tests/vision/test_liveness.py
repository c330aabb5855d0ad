"""Each liveness cue on real faces, and the rules by which they add up."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.imaging.colour import is_grey
from appliance.vision.liveness.camera_cues import CameraCues
from appliance.vision.liveness.combine import FIRM, OBJECTS, Liveness
from appliance.vision.liveness.picture import LivenessPicture
from support.recaptures import (
    cast,
    darkened,
    held_up,
    in_a_dark_collar,
    shifted,
    take,
    through_fisheye,
    tinted,
    with_leaves,
)

CUES = ("networks", "texture", "motion", "edges", "scene", "thermal", "nir")
SCORES = st.dictionaries(st.sampled_from(CUES), st.none() | st.floats(-4, 3), min_size=1)


@pytest.fixture(scope="module")
def visit(data):
    return take(data / "clips/a/2.mkv")


@pytest.fixture(scope="module")
def office(data):
    return take(data / "nuaa/live/p01/session2-0000-1")


@pytest.fixture(scope="module")
def doorway(visit):
    """The room of the clips, with the person painted out."""
    empty = visit[0].copy()
    empty[:, 190:450] = empty[:, 189:190]
    return empty


@pytest.fixture
def judged(standard, liveness):
    def judge(images, scene=(), networks=standard.liveness):
        cues = CameraCues(networks)
        for second, image in enumerate(scene, -len(scene)):
            cues.learn_scene(image, second)
        pictures = [LivenessPicture(image, standard.finder.in_frame(image, 32).face) for image in images]
        return Liveness.of([cues.scores(picture, 1, index / 10) for index, picture in enumerate(pictures)])

    return judge


def test_a_tinted_grey_picture_is_grey_and_a_cast_is_not(visit):
    one = visit[:1]
    greys = [*cast(one, "purple"), *tinted(one, 127, 127), *tinted(one, 128, 132), *tinted(one, 140, 150)]
    greys += darkened(cast(one, "grey"), 0.4, 3)
    assert [is_grey(image) for image in greys] == [True] * 5
    assert not any(is_grey(image) for name in ("none", "warm", "cool", "pink") for image in cast(one, name))


@pytest.mark.parametrize("name", ["none", "warm", "cool", "pink"])
def test_the_networks_say_the_same_under_any_cast(name, judged, visit, data):
    assert judged(cast(visit[:3], name)).verdicts["networks"] == "vouches"
    assert judged(cast(take(data / "nuaa/print/p01/session3-0004-0", 3), name)).scores["networks"] <= FIRM


@pytest.mark.parametrize("clip", ["b/2", "c/2"])
def test_a_dark_collar_and_a_printed_jumper_make_nobody_a_print(clip, judged, standard, visit, data):
    jumper, images = visit[3][200:380, 220:400], take(data / f"clips/{clip}.mkv")
    assert judged([in_a_dark_collar(each, standard.finder.in_frame(each, 48).face, jumper) for each in images]).live


def test_black_lens_edges_are_not_a_screens_frame(judged, visit):
    assert judged(through_fisheye(visit)).live


def test_black_lens_edges_do_not_vouch_for_a_screen_behind_them(judged, visit):
    assert judged(through_fisheye(shifted(visit[:1] * 10, 0, drift=-5))).verdicts["motion"] == "objects"


def test_in_the_dark_no_cue_calls_a_live_face_a_print(judged, visit, office):
    assert judged(darkened(visit, 0.4, 3)).live
    assert judged(darkened(office, 0.15, 4)).live is None


def test_motion_needs_no_colour_and_no_network(judged, visit, office):
    assert judged(cast(office, "grey"), networks=()).verdicts["motion"] == "vouches"
    picture = judged(cast(held_up(office[0], visit[0]), "grey"), networks=())
    assert (picture.verdicts["motion"], picture.firmly_refused) == ("objects", True)


def test_a_screen_that_fills_the_view_moves_as_one(judged, office):
    assert judged(shifted(office[:1] * 10, 0, drift=5)).firmly_refused


def test_a_shaken_camera_and_moving_leaves_keep_nobody_out(judged, visit, office):
    assert [judged(images).live for images in (shifted(visit, 2), with_leaves(visit))] == [True, True]
    assert False not in [judged(images).live for images in (shifted(office, 2), with_leaves(office))]


def test_the_borders_of_a_print_object(judged, data, office):
    assert judged(take(data / "nuaa/print/p09/session2-0101-0"), networks=()).verdicts["edges"] == "objects"
    assert (judged(shifted(office, 2), networks=()).scores["edges"] or 0) > OBJECTS


def test_the_known_scene_vouches_and_a_film_that_hides_it_is_refused(judged, visit, office, doorway):
    assert judged(visit).scores["scene"] is None
    for seen in (visit, cast(visit, "grey"), darkened(visit, 0.5, 1), shifted(visit, 2)):
        assert judged(seen[:4], [doorway] * 3).verdicts["scene"] == "vouches"
    film = judged(office, [doorway] * 3)
    assert (film.verdicts["motion"], film.verdicts["scene"], film.live) == ("vouches", "objects", False)
    assert not film.firmly_refused


def test_a_new_scene_is_learnt_only_when_it_lasts(judged, visit, office, doorway):
    other = cv2.flip(office[0], 0)
    assert judged(visit[:3], [other] * 3 + [doorway] * 10).verdicts["scene"] == "objects"
    assert judged(visit[:3], [other] * 3 + [doorway] * 21).verdicts["scene"] == "vouches"


def test_a_bare_or_dark_view_is_no_scene(judged, visit, doorway):
    assert judged(visit[:3], [np.full_like(doorway, 90)] * 5).scores["scene"] is None
    assert judged(visit[:3], darkened([doorway] * 5, 0, 2)).scores["scene"] is None


@given(SCORES)
def test_face_alone_needs_a_cue_that_vouches_and_none_that_objects(scores):
    liveness = Liveness(scores)
    if liveness.passes(with_credential=False):
        assert set(liveness.verdicts.values()) - {"cannot tell"} == {"vouches"}
        assert (scores.get("networks") or 0) > 0 or (scores.get("thermal") or 0) > 0
        assert liveness.passes(with_credential=True)


@given(SCORES, st.sampled_from(CUES), st.booleans())
def test_a_firm_objection_stands_whatever_the_others_say(scores, cue, with_credential):
    assert not Liveness(scores | {cue: FIRM}).passes(with_credential)


@given(st.sampled_from(CUES), st.floats(FIRM, 3, exclude_min=True))
def test_with_a_card_one_mild_objection_refuses_nobody(cue, score):
    assert Liveness({cue: score}).passes(with_credential=True)


def test_a_cue_that_judged_few_frames_cannot_vouch_for_the_rest():
    assert Liveness.of([{"networks": 2}, *[{"networks": None}] * 2]).live is None
    assert Liveness.of([{"networks": -3}, *[{"networks": None}] * 2]).live is False


def test_people_who_move_behind_refuse_no_card_where_there_is_no_network(judged, data):
    assert judged(take(data / "nuaa/live/p07/session1-0100-1"), networks=()).passes(with_credential=True)
