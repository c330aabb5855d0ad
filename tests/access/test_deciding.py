"""The logic from evidence to a decision, on made-up vectors."""

import itertools
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.access.backoff import FREE_FAILURES
from appliance.access.evaluator import AttemptEvaluator
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.preparation.standard import EXPERTS, Tuning
from appliance.recognition.evidence import Evidence, Sighting
from appliance.recognition.gallery import Gallery
from appliance.recognition.manifest import Design, DetectorEntry
from appliance.recognition.scoring import face_alone_threshold, fuse, score_at

DESIGN = Design(
    name="test",
    origin="",
    licence="",
    detector=DetectorEntry(kind="yunet", graph="none"),
    experts=EXPERTS,
    matchers=Tuning.shipped().matchers,
)
VISIBLE = DESIGN.matchers[-1]
AXES = np.eye(128, dtype=np.float32)
OWNER, CAREFUL, NO_FACE, STRANGER = 1, 2, 3, 9
FACTORS = {OWNER: "face", CAREFUL: "credential+face", NO_FACE: "credential"}
FINGERPRINTS = itertools.count()


def face_of(who, score=0.9):
    return {"sface": score * AXES[who] + np.float32(np.sqrt(1 - score**2)) * AXES[100 + who]}


@dataclass
class Doorstep:
    now: float = 0.0
    decisions: list = field(default_factory=list)

    def __post_init__(self):
        self.people = {
            number: Person(id=str(number), number=number, name=str(number), factors=factors, consents=())
            for number, factors in FACTORS.items()
        }
        gallery = Gallery(DESIGN, 1e-3)
        for number in (OWNER, CAREFUL):
            gallery.put(number, {"sface": AXES[number]})
        self.evaluator = AttemptEvaluator(gallery, self.people.get)

    def show(self, who, frames=3, score=0.9, live=0.9, gap=0.1, track=1, fingerprint=None):
        for _ in range(frames):
            self.now += gap
            evidence = Evidence(face_of(who, score), live, fingerprint or next(FINGERPRINTS))
            self.decisions += self.evaluator.see(Sighting(self.now, track, None, evidence))
        return self

    def turn_aside(self, frames):
        for _ in range(frames):
            self.now += 0.1
            self.decisions += self.evaluator.see(Sighting(self.now, 1, Reason.TURNED))
        return self

    def card(self, who):
        self.decisions += self.evaluator.claim(self.people[who], self.now)
        return self

    def wait(self, seconds=1.0):
        self.now += seconds
        self.decisions += self.evaluator.tick(self.now)
        return self

    @property
    def reasons(self):
        return [decision.reason for decision in self.decisions]


STORIES = {
    "owner": (lambda door: door.show(OWNER), [Reason.FACE]),
    "owner who lingers": (lambda door: door.show(OWNER, 100), [Reason.FACE]),
    "owner who comes back": (lambda door: door.show(OWNER).wait().show(OWNER), [Reason.FACE] * 2),
    "owner who turns to chat": (lambda door: door.show(OWNER).turn_aside(30).show(OWNER), [Reason.FACE]),
    "a bystander, then the card's holder": (
        lambda door: door.card(CAREFUL).show(STRANGER).show(CAREFUL),
        [Reason.WRONG_FACE, Reason.CREDENTIAL_AND_FACE],
    ),
    "a second card": (
        lambda door: door.card(OWNER).card(CAREFUL).show(CAREFUL),
        [Reason.NO_FACE, Reason.CREDENTIAL_AND_FACE],
    ),
    "a silent sensor, a card and one weak frame": (
        lambda door: door.card(OWNER).show(OWNER, 1, live=None).show(OWNER, 1, live=0.45).show(OWNER, live=None),
        [Reason.CREDENTIAL_AND_FACE],
    ),
    "two frames": (lambda door: door.show(OWNER, 2), [Reason.TOO_BRIEF]),
    "a burst": (lambda door: door.show(OWNER, 9, gap=0.01), [Reason.TOO_BRIEF]),
    "a frozen camera": (lambda door: door.show(OWNER, 15, fingerprint=-1), [Reason.TOO_BRIEF]),
    "stranger": (lambda door: door.show(STRANGER, 40), [Reason.NOT_RECOGNISED]),
    "print": (lambda door: door.show(OWNER, live=0.1), [Reason.NOT_LIVE]),
    "a few lucky frames": (lambda door: door.show(OWNER, 12, live=0.1).show(OWNER, 4), [Reason.NOT_LIVE]),
    "own live face, then the owner's print": (
        lambda door: door.show(STRANGER, 5, live=1).show(OWNER, live=0.3),
        [Reason.NOT_RECOGNISED, Reason.NOT_LIVE],
    ),
    "next in the queue": (lambda door: door.show(OWNER).show(STRANGER), [Reason.FACE, Reason.NOT_RECOGNISED]),
    "no liveness": (lambda door: door.show(OWNER, live=None), [Reason.NO_LIVENESS]),
    "no liveness, with a card": (lambda door: door.card(OWNER).show(OWNER, live=None), [Reason.CREDENTIAL_AND_FACE]),
    "card and print": (lambda door: door.card(OWNER).show(OWNER, live=0.1), [Reason.NOT_LIVE]),
    "stolen card": (lambda door: door.card(OWNER).show(STRANGER), [Reason.WRONG_FACE]),
    "a colleague's card": (lambda door: door.card(CAREFUL).show(OWNER), [Reason.WRONG_FACE]),
    "face, then card": (
        lambda door: door.show(CAREFUL).card(CAREFUL).show(CAREFUL),
        [Reason.NEEDS_CREDENTIAL, Reason.CREDENTIAL_AND_FACE],
    ),
    "card, and nobody": (lambda door: door.card(CAREFUL).wait(11), [Reason.NO_FACE]),
    "card too long ago": (
        lambda door: door.card(CAREFUL).wait(11).show(CAREFUL),
        [Reason.NO_FACE, Reason.NEEDS_CREDENTIAL],
    ),
    "card alone": (lambda door: door.card(NO_FACE), [Reason.CREDENTIAL]),
}


@pytest.mark.parametrize("story", STORIES)
def test_each_visit_ends_as_it_should(story):
    act, reasons = STORIES[story]
    assert act(Doorstep()).wait().reasons == reasons


def test_someone_removed_during_their_attempt_stays_out():
    door = Doorstep().card(OWNER).show(OWNER, 2)
    del door.people[OWNER]
    assert door.show(OWNER).wait().reasons == [Reason.REMOVED]


def test_failures_slow_faces_but_no_card_holder():
    door = Doorstep()
    for _ in range(FREE_FAILURES):
        door.show(OWNER, live=0.1).wait()
    assert door.show(OWNER).reasons[-1] == Reason.SLOWED
    assert door.card(CAREFUL).show(CAREFUL).decisions[-1].granted
    assert door.card(NO_FACE).decisions[-1].granted
    assert door.wait(61).show(OWNER).decisions[-1].granted


def test_a_stranger_now_and_then_never_slows_the_owner():
    door = Doorstep()
    for _ in range(3 * FREE_FAILURES):
        assert door.show(STRANGER).wait().show(OWNER).decisions[-1].granted
        door.wait(60)


def test_a_stream_of_glimpses_does_not_keep_a_claim_alive():
    door = Doorstep().card(CAREFUL)
    for track in range(120):
        door.show(STRANGER, 1, track=track)
    assert door.show(CAREFUL).reasons[-1] == Reason.NEEDS_CREDENTIAL


def test_presenting_a_stolen_card_again_wipes_no_failure():
    door = Doorstep()
    for _ in range(FREE_FAILURES + 1):
        door.card(OWNER).show(STRANGER)
    assert door.reasons.count(Reason.WRONG_FACE) == FREE_FAILURES
    assert Reason.SLOWED in door.reasons


@given(
    st.lists(
        st.tuples(st.sampled_from([0.3, 0.9]), st.sampled_from([0.1, 0.9, None]), st.floats(0.01, 0.3)), max_size=30
    )
)
def test_a_grant_needs_three_frames_over_100_ms_that_each_matched_and_were_live(frames):
    door, good = Doorstep(), []
    for score, live, gap in frames:
        door.show(OWNER, 1, score, live, gap)
        good += [door.now] * (score == 0.9 and live == 0.9)
    if any(decision.granted for decision in door.wait().decisions):
        assert len(good) >= 3
        assert good[-1] - good[0] >= 0.0999


@given(st.integers(1, 50_000), st.integers(0, 50_000), st.floats(1e-3, 1e-2))
def test_the_threshold_follows_the_number_enrolled_and_is_never_loose(enrolled, more, risk):
    threshold = face_alone_threshold(VISIBLE, risk, enrolled)
    assert threshold <= face_alone_threshold(VISIBLE, risk, enrolled + more)
    assert threshold >= score_at(VISIBLE.calibration, min(1e-5, risk / enrolled))


def test_face_alone_ends_where_the_calibration_does():
    door = Doorstep()
    door.evaluator.gallery.risk = 1e-9
    assert door.show(OWNER).reasons == [Reason.BEYOND_CALIBRATION]
    assert door.decisions[0].person is None


@given(st.lists(st.tuples(st.integers(0, 90), st.booleans()), max_size=200))
def test_the_gallery_finds_exactly_those_who_are_in_it(changes):
    gallery, present = Gallery(DESIGN, 1e-3), set()
    for person, add in changes:
        gallery.put(person, {"sface": 3 * AXES[person]}) if add else gallery.remove(person)
        present = present | {person} if add else present - {person}
    matches = [gallery.best({"sface": AXES[person]}) for person, _ in changes]
    assert {match.person for match in matches if match and match.accepted} == present
    assert len(gallery) == len(present)


def test_nir_templates_are_judged_on_their_own_stricter_calibration():
    gallery = Gallery(DESIGN, 1e-3)
    gallery.put(1, {"sface": AXES[1]})
    gallery.put(2, {"sface_nir": AXES[2]})
    for person, accepted in ((1, True), (2, False)):
        vector = face_of(person, 0.5)["sface"]
        assert gallery.best({"sface": vector, "sface_nir": vector}).accepted == accepted


@given(st.sampled_from(["average", "max", "min", "product"]), *[st.floats(-1, 1)] * 3)
def test_a_better_score_never_fuses_to_a_worse_one(rule, first, second, other):
    worse, better = (fuse([np.array(score), np.array(other)], rule) for score in sorted((first, second)))
    assert worse <= better
