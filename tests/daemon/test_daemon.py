"""The real daemon, driven through the command line."""

import os
import signal
import time
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from appliance.access.backoff import FREE_PIN_GUESSES
from appliance.app.door_orders import GetStatus, Unlock
from appliance.capture.feed import Feed
from appliance.capture.frame import Frame
from appliance.capture.recording import Recording
from appliance.domain.errors import ApplianceError
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Focus
from appliance.recognition.pipeline import FacePipeline
from support.sites import json_lines, one_error, staged

DECISION_FIELDS = {"event", "source", "granted", "person", "reason", "score", "scores", "live", "frames", "ms"}


def templates(site):
    with site.folder.store() as store:
        return dict(store.faces.templates(store.bundle))


@pytest.mark.parametrize(
    ("clip", "person"),
    [("clips/a/3.mkv", "a"), ("clips/b/4.mkv", "b"), ("clips/c/2.mkv", None), ("scenes/walk-up-and-pause.gif", None)],
)
def test_the_lock_opens_for_the_right_person_only_and_verify_agrees(clip, person, household, data):
    before = templates(household)
    events = household.json("run", "--camera", data / clip, status=0)
    decisions = [event for event in events if event["event"] == "decision"]
    assert all(decision.keys() >= DECISION_FIELDS for decision in decisions)
    assert [decision["person"] for decision in decisions if decision["granted"]] == [person] * bool(person)
    assert [event["state"] for event in events if event["event"] == "lock"] == ["released", "locked"] * bool(person)
    logged = household.json("log")
    assert [entry["reason"] for entry in logged if entry["event"] == "decision"] == [
        each["reason"] for each in decisions
    ]
    assert household.json("verify", data / clip, status=0 if person else 1)[0]["person"] == person
    assert household.json("log") == logged
    assert templates(household) == before


def test_a_photo_is_named_but_never_granted(household, data, orl, tmp_path):
    capture = cv2.VideoCapture(str(data / "clips/a/2.mkv"))
    cv2.imwrite(str(tmp_path / "a.png"), capture.read()[1])
    cv2.imwrite(str(tmp_path / "wall.png"), np.zeros((480, 640, 3), np.uint8))
    photo, wall = household.json("verify", tmp_path / "a.png", tmp_path / "wall.png", status=1)
    assert (photo["person"], photo["live"], photo["reason"]) == ("a", True, Reason.TOO_BRIEF)
    assert (wall["person"], wall["reason"]) == (None, Reason.NO_FACE)
    result = household("verify", tmp_path / "absent.png", tmp_path / "a.png", "--json")
    assert "absent.png" in one_error(result)
    assert len(json_lines(result.stdout)) == 1


def test_on_builtin_a_face_counts_only_with_a_claim(builtin_site, orl, tmp_path):
    builtin_site.enroll("five", *orl["s5"][:5])
    own, other = staged(orl["s5"][5:], tmp_path / "own"), staged(orl["s6"], tmp_path / "other")
    (alone,) = builtin_site.json("verify", own, status=1)
    assert (alone["person"], alone["reason"]) == (None, Reason.WEAK_BUNDLE)
    assert [line["granted"] for line in builtin_site.json("verify", own, other, "--claim", "five")] == [True, False]


def test_changes_take_effect_at_once(site, builtin, orl, tmp_path):
    with site.running("--camera", staged(orl["s6"], tmp_path / "camera", repeats=60)) as daemon:
        daemon.wait_for("decision", reason=Reason.NOT_RECOGNISED)
        site.enroll("six", "--card", "6")
        site("present", "--card", "6", status=0)
        assert "sface" in daemon.wait_for("decision", granted=True, person="six")["scores"]
        site("models", "install", builtin.bundle.path, status=0)
        site("present", "--card", "6", status=0)
        assert "eigenface" in daemon.wait_for("decision", granted=True, person="six")["scores"]
        site("people", "remove", "six", "--yes", status=0)
        site("present", "--card", "6", status=0)
        daemon.wait_for("decision", reason=Reason.UNKNOWN_CARD)


def test_cards_and_the_relock_go_on_without_vision(builtin_site, hall):
    site = builtin_site
    site.configure("[door]\nrelease_seconds = 0.2")
    site.enroll("Ann", "--factors", "credential", "--card", "0042")
    with site.running("--camera", hall) as daemon:
        daemon.wait_for("vision", state="ready")
        (child,) = daemon.children()
        os.kill(child, signal.SIGSTOP)
        site("present", "--card", "42", status=0)
        daemon.wait_for("lock", state="released")
        daemon.wait_for("lock", state="locked")
        assert "hung" in daemon.wait_for("vision", state="fault")["reason"]
        daemon.wait_for("vision", state="ready")
        os.kill(daemon.children()[0], signal.SIGKILL)
        assert "died" in daemon.wait_for("vision", state="fault")["reason"]
        daemon.wait_for("vision", state="ready")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_relocks_and_leaves_nothing_running(stop, builtin_site, hall):
    builtin_site.enroll("Ann", "--factors", "credential", "--card", "1")
    with builtin_site.running("--camera", hall) as daemon:
        assert "already running" in one_error(builtin_site("run", "--camera", hall))
        builtin_site("present", "--card", "1", status=0)
        daemon.wait_for("lock", state="released")
        daemon.process.send_signal(stop)
        daemon.wait_for("lock", state="locked")
        assert daemon.process.wait(30) == 0
    assert not (builtin_site.home / "control.sock").exists()
    assert "not running" in one_error(builtin_site("present", "--card", "1"))


def test_the_limit_on_pin_guesses_survives_a_restart_and_spares_the_card(builtin_site, hall):
    site = builtin_site
    site.enroll("Ann", "--factors", "credential", "--card", "1", "--pin", stdin="246810\n")
    with site.running("--camera", hall) as daemon:
        site("present", "--user", "1", stdin="246810\n", status=0)
        assert daemon.wait_for("decision")["granted"]
        for _ in range(FREE_PIN_GUESSES):
            site("present", "--user", "1", stdin="111111\n", status=0)
            assert daemon.wait_for("decision")["reason"] == Reason.WRONG_PIN
        daemon.process.kill()
    with site.running("--camera", hall) as daemon:
        site("present", "--user", "1", stdin="246810\n", status=0)
        assert daemon.wait_for("decision")["reason"] == Reason.SLOWED
        site("present", "--card", "1", status=0)
        assert daemon.wait_for("decision")["granted"]


def test_an_order_that_was_held_up_opens_nothing(builtin_site, hall):
    with builtin_site.running("--camera", hall) as daemon, builtin_site.client() as client:
        with pytest.raises(ApplianceError, match="held up"):
            client.send(Unlock(sent=time.monotonic() - 10))
        assert client.send(GetStatus()).lock == "locked"
    assert "lock" not in [event["event"] for event in daemon.events]


def test_people_walking_past_start_no_attempt(standard, data):
    pipeline = FacePipeline(standard, 48)
    frames = islice(Recording(data / "scenes/walking-past.mp4").frames(), 0, None, 3)
    flaws = {sighting.flaw for frame in frames if (sighting := pipeline.look(frame, Focus()))}
    assert Reason.TOO_FAR in flaws
    assert None not in flaws


def test_a_missing_recording_is_an_error(builtin_site, tmp_path):
    assert "absent.mp4" in one_error(builtin_site("run", "--camera", tmp_path / "absent.mp4"))


def test_a_slow_reader_gets_the_newest_frame():
    def frames():
        yield from (Frame(np.zeros((1, 1, 3), np.uint8), index) for index in range(100))
        source.drained = True

    source = SimpleNamespace(frames=frames, drained=False)
    feed = Feed(source)
    while not source.drained:
        time.sleep(0.01)
    assert [frame.time for frame in feed.frames()] == [99]


@pytest.mark.parametrize("bundle", ["standard", "builtin"])
def test_the_demo_shows_its_three_attempts(bundle, builtin_site, models, tmp_path):
    folder = models if bundle == "standard" else tmp_path
    shown = builtin_site("demo", "--picture", tmp_path / "demo.png", APPLIANCE_MODELS=folder, status=0).stdout
    for words in (f"{bundle} bundle", "owner granted", "stranger with a stolen card denied", "removed person denied"):
        assert words in shown
    assert cv2.imread(str(tmp_path / "demo.png")) is not None
