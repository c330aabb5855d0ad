"""Prints, night pictures, odd lenses and spoilt faces, put to the door as a user would."""

from itertools import combinations

import cv2
import numpy as np
import pytest

from appliance.app.enrolment.command import Enrol
from appliance.app.enrolment.guide import POSE_SECONDS, PoseGuide, PoseShot
from appliance.app.enrolment.session import EnrolmentSession
from appliance.arrays import pack, unpack
from appliance.capture.frame import Frame
from appliance.capture.photos import read_photo
from appliance.domain.errors import ApplianceError
from appliance.domain.reasons import Reason
from appliance.recognition import generic_faces
from appliance.recognition.experts import View
from appliance.vision.yunet import YuNet
from support.recaptures import CASTS, cast, darkened, held_up, saved, shifted, take, through_fisheye, tinted


def inverted(images):
    return [np.ascontiguousarray(image[::-1, ::-1]) for image in images]


@pytest.fixture
def office(site, data, liveness):
    """A site with p01 of NUAA enrolled."""
    site.enroll("p01", data / "nuaa/live/p01/session1-0000-0")
    return site


def test_no_print_opens_the_door_under_any_cast_even_with_the_card(office, data, tmp_path):
    prints = [take(data / "nuaa/print/p01" / name) for name in ("session2-0002-0", "session3-0004-0")]
    folders = [
        saved(tmp_path / f"{name}{index}", cast(each, name)) for name in CASTS for index, each in enumerate(prints)
    ]
    for claim in ((), ("--claim", "p01")):
        lines = office.json("verify", *folders, *claim)
        assert {(line["reason"], line["live"]) for line in lines} == {(Reason.NOT_LIVE, False)}
        assert "p01" in {line["person"] for line in lines}
    events = office.json("run", "--camera", tmp_path / "warm1", status=0)
    assert not any(event.get("state") == "released" for event in events)
    assert office.json("log", "--event", "decision")[0]["cues"]["networks"] == "objects"
    assert "networks: objects" in office("log").stdout


def test_a_perfect_copy_in_the_hand_is_refused(household, data, tmp_path):
    room = take(data / "nuaa/live/p05/session2-0000-1", 1)[0][::-1].copy()
    copy = saved(tmp_path / "copy", held_up(take(data / "clips/a/2.mkv", 1)[0], room, size=0.9))
    for claim in ((), ("--claim", "a")):
        (line,) = household.json("verify", copy, *claim)
        assert (line["person"], line["granted"], line["cues"]["motion"]) == ("a", False, "objects")


def test_a_night_picture_with_a_trace_of_colour_needs_the_card(household, data, tmp_path):
    visit = take(data / "clips/a/2.mkv")
    nights = [saved(tmp_path / f"{u}-{v}", tinted(visit, u, v)) for u, v in ((128, 128), (127, 127), (128, 132))]
    alone, with_card = (household.json("verify", *nights, *claim) for claim in ((), ("--claim", "a")))
    assert {(line["reason"], line["live"]) for line in alone} == {(Reason.NO_LIVENESS, None)}
    assert {(line["granted"], line["live"]) for line in with_card} == {(True, None)}


def test_owners_pass_through_a_fisheye_and_in_warm_light(household, data, tmp_path):
    visits = {name: take(data / f"clips/{name}/2.mkv") for name in "ab"}
    folders = [saved(tmp_path / f"fisheye-{name}", through_fisheye(each)) for name, each in visits.items()]
    folders += [saved(tmp_path / f"warm-{name}", cast(each, "warm")) for name, each in visits.items()]
    assert [line["person"] for line in household.json("verify", *folders, status=0)] == list("abab")


def test_in_the_dark_the_refusal_says_so_and_the_card_works(site, data, liveness, tmp_path):
    site.enroll("p01", data / "nuaa/live/p01/session2-0000-0")
    dark = saved(tmp_path / "dark", darkened(take(data / "nuaa/live/p01/session2-0000-1"), 0.15, 4))
    assert site.json("verify", dark)[0]["reason"] == Reason.TOO_DARK_TO_JUDGE
    assert site.json("verify", dark, "--claim", "p01")[0]["granted"]


def test_a_doubtful_face_is_asked_to_hold_still_and_then_let_in(household, data, tmp_path):
    shaken = saved(tmp_path / "shaken", shifted(take(data / "clips/a/2.mkv", 20), 3))
    events = [each for each in household.json("run", "--camera", shaken) if each["event"] in ("prompt", "decision")]
    assert [(each["event"], each["code"]) for each in events] == [("prompt", "hold_still"), ("decision", "face")]


def test_an_unused_release_is_renewed_once(household, data, tmp_path):
    household.configure("[door]\nrelease_seconds = 1")
    visit = take(data / "clips/a/2.mkv", 20)
    events = household.json("run", "--camera", saved(tmp_path / "stay", (visit + visit[::-1]) * 2), status=0)
    assert [each["state"] for each in events if each["event"] == "lock"] == ["released", "locked"] * 2


def test_an_upside_down_camera_enrols_nobody_and_names_nobody(office, data, tmp_path):
    owner, stranger = (take(data / "nuaa/live" / each / "session1-0000-1") for each in ("p01", "p07"))
    folders = [saved(tmp_path / name, inverted(each)) for name, each in (("owner", owner), ("stranger", stranger))]
    assert "upside down" in office("enroll", "p07", "--camera", folders[1], "--consent", "a test", status=2).stderr
    assert {(line["person"], line["reason"]) for line in office.json("verify", *folders)} == {
        (None, Reason.NOT_UPRIGHT)
    }


def test_the_log_says_once_that_the_camera_is_upside_down(office, data, tmp_path):
    camera = saved(tmp_path / "camera", inverted(take(data / "nuaa/live/p01/session1-0000-1")) * 2)
    decisions = [each for each in office.json("run", "--camera", camera) if each["event"] == "decision"]
    assert [each["code"] for each in decisions] == ["not_upright"]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_photo_is_enrolled_upright(quarters, site, orl, tmp_path):
    for name in ("s5", "s6"):
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.rot90(read_photo(orl[name][0]), quarters))
        site.enroll(name, tmp_path / f"{name}.png")
    assert [line["person"] for line in site.json("verify", orl["s5"][1], orl["s6"][1], orl["s10"][0])] == [
        "s5",
        "s6",
        None,
    ]


def test_spoilt_faces_are_not_enrolled_or_are_not_alike(standard, data):
    def spoilt(image, box):
        left, top, width, height = box.astype(int).tolist()
        noise = np.random.default_rng(0).normal(0, 8, image.shape)
        yield "negative", 255 - image
        yield "smeared", np.uint8((cv2.GaussianBlur(image, (0, 0), 0.07 * width) + noise).clip(0, 255))
        yield "eyes covered", cv2.rectangle(image.copy(), (left, top, width, height // 2), (20, 20, 20), -1)
        yield "half covered", cv2.rectangle(image.copy(), (left, top, width // 2, height), (30, 30, 30), -1)

    kept = {}
    for folder in sorted((data / "lfw").glob("*/"))[::100]:
        image = read_photo(next(folder.iterdir()))
        for kind, picture in spoilt(image, standard.finder.in_photo(image).face.box):
            if found := standard.finder.in_frame(picture, 48):
                views = {"visible": View(picture, found.face.landmarks)}
                vectors = standard.experts.describe(views, True, generic_faces.MOST_TO_ENROL)
                kept.setdefault(kind, []).extend(vectors.values())
    assert len(kept) == 4
    assert kept["negative"] == []
    assert max(first @ second for each in kept.values() for first, second in combinations(each, 2)) < 0.47


@pytest.mark.parametrize("keep_crops", [True, False])
def test_a_face_stored_upside_down_is_retired_and_then_rebuilt(keep_crops, site, standard, data, monkeypatch, tmp_path):
    site.configure(f"[privacy]\nkeep_crops = {str(keep_crops).lower()}")
    images = take(data / "nuaa/live/p01/session1-0000-0")
    with monkeypatch.context() as unchecked:  # As 0.1.0 enrolled.
        unchecked.setattr(YuNet, "is_upright", lambda *_: True)
        unchecked.setattr(generic_faces, "EXPERTS", ())
        session = EnrolmentSession(standard)
        session.add_path(saved(tmp_path / "inverted", inverted(images)))
        with site.client() as client:
            client.send(Enrol(name="p01", consent="for a test", face=session.finish()))
    upright = data / "nuaa/live/p01/session1-0000-1"
    assert site.json("verify", upright, "--claim", "p01")[0]["reason"] == Reason.NOT_ENROLLED
    assert "p01" in next(line for line in site("doctor", "--camera", upright).stdout.splitlines() if "faces" in line)
    (fault,) = (each for each in site.json("run", "--camera", upright) if each["event"] == "fault")
    assert (fault["person"], fault["code"]) == ("p01", "face_retired")
    result = site("models", "rebuild", status=0 if keep_crops else 1)
    assert ("matched again" if keep_crops else "must enrol again") in result.stdout + result.stderr
    assert site.json("verify", upright)[0]["person"] == ("p01" if keep_crops else None)


def test_look_alikes_raise_the_thresholds_and_models_show_says_so(site, standard, orl):
    session = EnrolmentSession(standard)
    session.add_path(orl["s5"][0])
    face = session.finish()
    own = unpack(face.shots[0].vectors)["sface"]
    other = np.roll(own, 64) - own * (np.roll(own, 64) @ own)
    vector = 0.55 * own + np.sqrt(1 - 0.55**2) * other / np.linalg.norm(other)
    sister = face.model_copy(update={"shots": (face.shots[0].model_copy(update={"vectors": pack({"sface": vector})}),)})
    with site.client() as client:
        client.send(Enrol(name="first", consent="for a test", face=face))
        assert "raised from" not in site("models", "show").stdout
        client.send(Enrol(name="second", consent="for a test", face=sister))
    assert "from 0.560 (raised from" in site("models", "show").stdout


def test_guided_enrolment_takes_no_print_and_no_still_photo(site, standard, data, liveness):
    printed = data / "nuaa/print/p01/session2-0002-0"
    assert Reason.NOT_LIVE in site("enroll", "p01", "--camera", printed, "--consent", "a test", status=2).stderr
    still = darkened(take(data / "clips/a/2.mkv", 1) * 20, 1, 1)
    frames = [Frame(image, index * 1.0, live=True) for index, image in enumerate(still)]
    with pytest.raises(ApplianceError, match="did not turn"):
        EnrolmentSession(standard).add_camera(frames, lambda _: None)
    live = take(data / "clips/a/2.mkv", 20)
    moving = [Frame(image, index / 10, live=True) for index, image in enumerate(live)]
    EnrolmentSession(standard).add_camera(moving, lambda _: None)
    assert site.names() == []


@pytest.mark.parametrize(
    ("turns", "accepted"),
    [((0.2, -0.2), True), ((-0.2, 0.2), True), ((0.2, 0.2), False), ((0.05, -0.05), False)],
)
def test_where_nothing_else_shows_life_the_head_must_turn_both_ways(turns, accepted):
    guide, now = PoseGuide(), 0.0
    answers = {"turn a little to the left": turns[0], "turn a little to the right": turns[1]}
    while not guide.done:
        now += 0.25
        guide.add(PoseShot(0.03 + answers.get(guide.instruction, 0), {"networks": None}), now)
    assert (guide.refusal(at_a_camera=True) is None) == accepted
    assert now < 3 * POSE_SECONDS
