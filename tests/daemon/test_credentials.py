"""Renames, namesakes, cards, passes and a face alone, in a running daemon."""

import cv2
import numpy as np
import pytest

from appliance.domain.reasons import Reason
from appliance.recognition.bundle import write_bundle
from appliance.recognition.manifest import LivenessEntry
from appliance_training.graphs import affine_graph
from support.rig import until
from support.sites import Site, staged

CARD_ONLY = ("--factors", "credential")
QUICK = "time.trust = 'always'\ndoor.release_seconds = 0.1"


def swipe(site, daemon, card):
    site("present", "--card", card, status=0)
    return daemon.wait_for("decision", source="simulated reader")


def test_a_rename_keeps_the_face_the_number_the_consents_and_the_history(site, orl, tmp_path):
    site.enroll("Ann Lee", *orl["s6"][:4], "--card", "6")
    with site.running("--camera", staged(orl["s6"][4:], tmp_path / "camera", repeats=100)) as daemon:
        daemon.wait_for("vision", state="ready")
        site("present", "--card", "6", status=0)
        first = daemon.wait_for("decision", granted=True, person="Ann Lee")
        assert daemon.wait_for("lock", state="released")["attempt"] == first["attempt"]
        (before,) = site.json("people", "list")
        site("people", "set", "Ann Lee", "--name", "Ann Okafor", status=0)
        site("present", "--card", "6", status=0)
        assert daemon.wait_for("decision", granted=True, person="Ann Okafor")["attempt"] != first["attempt"]
    assert site.json("people", "list") == [before | {"name": "Ann Okafor", "revision": 2}]
    history = site.json("log", "--person", "Ann Okafor")
    assert history[0]["event"] == "enrolled" and first["id"] in [entry["id"] for entry in history]
    assert first["attempt"] in [event["attempt"] for event in daemon.events if event["event"] == "prompt"]


def test_namesakes_two_cards_and_a_lost_or_withdrawn_card(builtin_site, hall):
    site = builtin_site
    site.configure(QUICK)
    with site.running("--camera", hall) as daemon:
        site.enroll("Ann", *CARD_ONLY, "--id", "A", "--card", "1", "--card", "2")
        site.enroll("Ann", *CARD_ONLY, "--id", "B", "--card", "3")
        assert [swipe(site, daemon, card)["granted"] for card in "123"] == [True] * 3
        assert "cannot enter until" in site("people", "set", "B", "--drop-card", "3", status=0).stderr
        site("people", "set", "A", "--lost-card", "1", status=0)
        assert [swipe(site, daemon, card)["code"] for card in "32"] == ["unknown_card", "credential"]
        tried = swipe(site, daemon, "1")
        assert (tried["reason"], tried["claimed"]) == (Reason.LOST_CARD, "Ann")
        assert daemon.wait_for("alarm", state="on", reason="lost card")["attempt"] == tried["attempt"]
        assert site.json("status")[0]["alarms"] == ["lost card"]
        for words in (["A", "--add-card", "1"], ["A", "--card", "1"], ["B", "--add-card", "1"]):
            assert "marked as lost" in site("people", "set", *words, status=2).stderr
    assert [len(site.json("log", "--person", each, "--granted")) for each in "AB"] == [3, 1]
    assert [entry["code"] for entry in site.json("log", "--event", "alarm")][:1] == ["lost_card_tried"]


def test_a_pass_for_one_use_by_pin(builtin_site, hall):
    site = builtin_site
    site.configure(QUICK)
    with site.running("--camera", hall) as daemon:
        (issued,) = site.json("visitors", "add", "Courier", "--until", "+1h", "--uses", "1", status=0)
        for granted, person in ((True, "Courier"), (False, None)):
            site("present", "--user", issued["user"], stdin=issued["pin"], status=0)
            assert daemon.wait_for("decision").items() >= {"granted": granted, "person": person}.items()
        assert site.names() == []
        until(lambda: issued["id"] in site.folder.ledger_path.read_text())


def test_an_ended_pass_is_erased_by_the_daemon(builtin_site, hall):
    builtin_site.configure(QUICK)
    builtin_site("visitors", "add", "Courier", "--until", "+1h", status=0)
    with builtin_site.running("--camera", hall) as daemon:
        builtin_site("people", "set", "Courier", "--until", "now", status=0)
        daemon.wait_for("removed", code="pass_ended")
    assert builtin_site.names() == []


def held_up(picture, folder):
    """Two seconds of a code that is held askew before a camera, and a little out of focus."""
    folder.mkdir()
    code = cv2.resize(cv2.imread(str(picture)), (220, 220), interpolation=cv2.INTER_AREA) // 4 * 3 + 30
    for index in range(20):
        turn = cv2.getRotationMatrix2D((110, 110), 10 + index / 2, 1) + np.array([[0, 0, 200], [0, 0, 130]])
        frame = cv2.warpAffine(code, turn, (640, 480), borderValue=(90, 80, 70))
        cv2.imwrite(str(folder / f"{index}.jpg"), cv2.GaussianBlur(frame, (0, 0), 0.8))
    return folder


def test_a_pass_for_one_use_by_qr_code(builtin_site, tmp_path):
    site = builtin_site
    site.configure(QUICK)

    def decisions():
        events = site.json("run", "--camera", tmp_path / "camera", status=0)
        released = sum(event.get("state") == "released" for event in events)
        return [(event["code"], event["person"]) for event in events if event["event"] == "decision"], released

    site("visitors", "add", "Courier", "--until", "+1h", "--uses", "1", "--qr", tmp_path / "pass.png", status=0)
    held_up(tmp_path / "pass.png", tmp_path / "camera")
    assert decisions() == ([("credential", "Courier")], 1)
    assert site.names() == [] and decisions() == ([], 0)
    site("visitors", "add", "Another", "--until", "+1h", "--qr", tmp_path / "another.svg", status=0)
    assert decisions() == ([("unknown_pass", None)], 0)


@pytest.mark.parametrize(("logits", "live"), [((0, 9, 0), True), ((9, 0, 0), False)])
def test_a_face_alone_opens_when_the_liveness_network_vouches(logits, live, standard, orl, tmp_path):
    """It needs no liveness network and no larger data set: a graph with a fixed answer stands in for the network."""
    design = standard.bundle.design.model_copy(update={"liveness": (LivenessEntry(graph="fixed.onnx", grow=2.7),)})
    graphs = {name: standard.bundle.graph(name) for name in design.graph_names - {"fixed.onnx"}}
    # A bundle's self-test refuses a graph that ignores its input, so the logits wobble a little with the picture.
    graphs["fixed.onnx"] = affine_graph(
        np.random.default_rng(0).normal(0, 1e-5, (3 * 80 * 80, 3)), np.array(logits), [(3, 80, 80)]
    )
    site = Site.create(tmp_path / "site", write_bundle(tmp_path / "stand-in.bundle", design, graphs))
    site.enroll("five", *orl["s5"][:5])
    for name, person in (("s5", "five"), ("s6", None)):
        frames = staged(orl[name][5:], tmp_path / name, repeats=5)
        for frame in frames.iterdir():  # Nothing vouches for a grey picture, even a tinted one.
            image = cv2.imread(str(frame))
            image[-40:] = 150, 60, 20
            cv2.imwrite(str(frame), image)
        events = site.json("run", "--camera", frames, status=0)
        decisions = {
            (each["granted"], each["person"], each["claimed"]) for each in events if each["event"] == "decision"
        }
        opens = live and person is not None
        assert (opens, person, None) in decisions and any(granted for granted, *_ in decisions) == opens
        assert any(event.get("state") == "released" for event in events) == opens
