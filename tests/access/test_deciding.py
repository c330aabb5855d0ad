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
# What the liveness cues make of one frame.
LIVE = {"networks": 2, "texture": 0.5, "motion": 1.4}
STILL = {"networks": 2, "texture": 0.5, "motion": None}
DOUBTED = {"networks": -1.2, "texture": 0.2, "motion": 1.4}
UNSURE = {"networks": 0.4, "texture": -0.3, "motion": None}
PRINT = {"networks": -4, "motion": -1}
BRIGHT_SCREEN = {"networks": 2, "texture": -0.9, "motion": -0.8}
NIGHT = {"networks": None, "texture": 0.3, "motion": 1.4}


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
        self.veto = None
        self.evaluator = AttemptEvaluator(gallery, self.people.get, veto=lambda *_: self.veto)

    def show(self, who, frames=3, score=0.9, live=LIVE, gap=0.1, track=1, fingerprint=None, **more):
        for _ in range(frames):
            self.now += gap
            evidence = Evidence(face_of(who, score), live, fingerprint or next(FINGERPRINTS), **more)
            self.decisions += self.evaluator.see(Sighting(self.now, track, None, evidence))
        return self

    def turn_aside(self, frames):
        for _ in range(frames):
            self.now += 0.1
            self.decisions += self.evaluator.see(Sighting(self.now, 1, Reason.TURNED))
        return self

    def card(self, who):
        self.decisions += self.evaluator.claim(self.people[who], self.now, self.veto)
        return self

    def rule(self, veto):
        self.veto = veto
        return self

    def relock(self):
        self.evaluator.release_ran_out(self.now)
        return self

    def change_slowly(self, first, second):
        """One face turns into another over two seconds, and is measured only when the evaluator asks."""
        for share in np.linspace(0, np.pi / 2, 20):
            self.now += 0.1
            vectors = {"sface": np.float32(np.cos(share)) * AXES[first] + np.float32(np.sin(share)) * AXES[second]}
            due = self.now >= self.evaluator.focus.measure_from
            evidence = Evidence(vectors, LIVE, next(FINGERPRINTS)) if due else None
            self.decisions += self.evaluator.see(Sighting(self.now, 1, None, evidence))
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
    "a bystander who stays, then the card's holder": (
        lambda door: door.card(CAREFUL).show(STRANGER, 60).show(CAREFUL, track=2),
        [Reason.WRONG_FACE, Reason.CREDENTIAL_AND_FACE],
    ),
    "a poster in view, then the card's holder": (
        lambda door: door.card(CAREFUL).show(STRANGER, 30, live=PRINT).show(CAREFUL, track=2),
        [Reason.NOT_LIVE, Reason.CREDENTIAL_AND_FACE],
    ),
    "only a bystander": (lambda door: door.card(CAREFUL).show(STRANGER, 30).wait(10), [Reason.WRONG_FACE]),
    "a card in a lockdown": (lambda door: door.rule(Reason.LOCKDOWN).card(CAREFUL), [Reason.LOCKDOWN]),
    "waiting out a lockdown": (
        lambda door: door.rule(Reason.LOCKDOWN).show(OWNER, 200).rule(None).show(OWNER, 40),
        [Reason.LOCKDOWN, Reason.FACE],
    ),
    "a release that ran out": (lambda door: door.show(OWNER, 50).relock().show(OWNER, 20), [Reason.FACE] * 2),
    "a loiterer": (
        lambda door: door.show(OWNER, 50).relock().show(OWNER, 60).relock().show(OWNER, 60).relock().show(OWNER, 60),
        [Reason.FACE] * 2,
    ),
    "replaced little by little": (
        lambda door: door.show(OWNER).change_slowly(OWNER, CAREFUL).show(CAREFUL, 10),
        [Reason.FACE, Reason.NEEDS_CREDENTIAL],
    ),
    "replaced by a stranger": (
        lambda door: door.show(OWNER).change_slowly(OWNER, STRANGER).show(STRANGER, 10),
        [Reason.FACE, Reason.NOT_RECOGNISED],
    ),
    "someone with only a card": (lambda door: door.show(NO_FACE).card(NO_FACE).show(NO_FACE, 99), [Reason.CREDENTIAL]),
    "very still": (lambda door: door.show(OWNER, 9, live=STILL), [Reason.FACE]),
    "a doubtful glimpse": (lambda door: door.show(OWNER, 5, live=STILL), [Reason.LEFT_TOO_SOON]),
    "a doubtful glimpse, with a card": (
        lambda door: door.card(OWNER).show(OWNER, 5, live=STILL),
        [Reason.LEFT_TOO_SOON],
    ),
    "doubted": (lambda door: door.show(OWNER, 25, live=DOUBTED), [Reason.NOT_LIVE]),
    "doubted, then with a card": (
        lambda door: door.show(OWNER, 25, live=DOUBTED).card(OWNER).show(OWNER, 9, live=DOUBTED),
        [Reason.NOT_LIVE, Reason.CREDENTIAL_AND_FACE],
    ),
    "too little vouches": (lambda door: door.show(OWNER, 25, live=UNSURE), [Reason.LIVENESS_UNSURE]),
    "doubted in the dark": (lambda door: door.show(OWNER, 25, live=DOUBTED, dim=True), [Reason.TOO_DARK_TO_JUDGE]),
    "too near, and then a step back": (
        lambda door: door.card(OWNER).show(OWNER, 27, live=PRINT, too_near=True).show(OWNER),
        [Reason.TOO_NEAR, Reason.CREDENTIAL_AND_FACE],
    ),
    "a print in the dark": (lambda door: door.show(OWNER, 25, live=PRINT, dim=True), [Reason.NOT_LIVE]),
    "a screen that fools the networks": (
        lambda door: door.card(OWNER).show(OWNER, 9, live=BRIGHT_SCREEN),
        [Reason.NOT_LIVE],
    ),
    "a print that has a lucky spell": (
        lambda door: door.show(OWNER, 10, live=PRINT).show(OWNER, 70),
        [Reason.NOT_LIVE] * 3,
    ),
    "the same, with a card": (
        lambda door: door.show(OWNER, 10, live=PRINT).card(OWNER).show(OWNER, 10),
        [Reason.NOT_LIVE] * 2,
    ),
    "a print that is hidden, and then held still": (
        lambda door: door.show(OWNER, 10, live=PRINT).wait().show(OWNER, 22, live=STILL, track=2),
        [Reason.NOT_LIVE] * 2,
    ),
    "a print, then its owner": (
        lambda door: door.show(OWNER, 10, live=PRINT).wait().show(OWNER, 9, track=2),
        [Reason.NOT_LIVE, Reason.FACE],
    ),
    "turned aside, with a card": (
        lambda door: door.card(OWNER).show(OWNER, 5, score=0.2, turned=True).show(OWNER, turned=True),
        [Reason.CREDENTIAL_AND_FACE],
    ),
    "two frames": (lambda door: door.show(OWNER, 2), [Reason.TOO_BRIEF]),
    "a burst": (lambda door: door.show(OWNER, 9, gap=0.01), [Reason.TOO_BRIEF]),
    "a frozen camera": (lambda door: door.show(OWNER, 15, fingerprint=-1), [Reason.TOO_BRIEF]),
    "stranger": (lambda door: door.show(STRANGER, 40), [Reason.NOT_RECOGNISED]),
    "print": (lambda door: door.show(OWNER, live=PRINT), [Reason.NOT_LIVE]),
    "a few lucky frames": (lambda door: door.show(OWNER, 12, live=PRINT).show(OWNER, 4), [Reason.NOT_LIVE]),
    "own live face, then the owner's print": (
        lambda door: door.show(STRANGER, 5, live=LIVE).show(OWNER, live=PRINT),
        [Reason.NOT_RECOGNISED, Reason.NOT_LIVE],
    ),
    "next in the queue": (lambda door: door.show(OWNER).show(STRANGER), [Reason.FACE, Reason.NOT_RECOGNISED]),
    "no liveness": (lambda door: door.show(OWNER, live=NIGHT), [Reason.NO_LIVENESS]),
    "no liveness, with a card": (lambda door: door.card(OWNER).show(OWNER, live=NIGHT), [Reason.CREDENTIAL_AND_FACE]),
    "card and print": (lambda door: door.card(OWNER).show(OWNER, live=PRINT), [Reason.NOT_LIVE]),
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
        door.show(OWNER, live=PRINT).wait()
    assert door.show(OWNER).reasons[-1] == Reason.SLOWED
    assert door.card(CAREFUL).show(CAREFUL).decisions[-1].granted
    assert door.card(NO_FACE).decisions[-1].granted
    assert door.wait(61).show(OWNER).decisions[-1].granted


def test_a_stranger_now_and_then_never_slows_the_owner():
    door = Doorstep()
    for _ in range(3 * FREE_FAILURES):
        assert door.show(STRANGER).wait().show(OWNER).decisions[-1].granted
        door.wait(60)


@pytest.mark.parametrize("seconds_before_the_card", [0, 3, 12])
def test_people_with_only_a_card_never_slow_the_owner(seconds_before_the_card):
    door = Doorstep()
    for track in range(3 * FREE_FAILURES):
        door.show(NO_FACE, 10 * seconds_before_the_card, track=track).card(NO_FACE)
        door.show(NO_FACE, 25, track=track).wait()
    assert door.show(OWNER, track=99).reasons[-1] == Reason.FACE
    assert Reason.SLOWED not in door.reasons


def test_a_decision_says_what_each_cue_did():
    (decision,) = Doorstep().show(OWNER, 25, live=DOUBTED).decisions
    assert decision.cues == {"networks": "objects", "texture": "cannot tell", "motion": "vouches"}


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
        st.tuples(st.sampled_from([0.3, 0.9]), st.sampled_from([PRINT, LIVE, NIGHT]), st.floats(0.01, 0.3)), max_size=30
    )
)
def test_a_grant_needs_three_frames_over_100_ms_that_each_matched_and_were_live(frames):
    door, good = Doorstep(), []
    for score, live, gap in frames:
        door.show(OWNER, 1, score, live, gap)
        good += [door.now] * (score == 0.9 and live is not PRINT)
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


@given(st.lists(st.floats(0, 0.75), min_size=2, max_size=30), st.booleans())
def test_a_sites_own_people_raise_its_thresholds_and_never_lower_them(shares, with_credential):
    gallery = Gallery(DESIGN, 1e-3)
    for person, share in enumerate(shares):
        gallery.put(person, {"sface": share * AXES[127] + np.sqrt(1 - share**2) * AXES[person]})
    calibrated = gallery.calibrated_threshold(VISIBLE, with_credential)
    threshold = gallery.threshold(VISIBLE, with_credential)
    pairs = sorted(first * second for first, second in itertools.combinations(shares, 2))
    assert calibrated <= threshold <= max(calibrated, pairs[-1] + 0.011)
    assert sum(score >= threshold for score in pairs) <= len(pairs) // 200
    for person in range(1, len(shares)):
        gallery.remove(person)
    assert gallery.threshold(VISIBLE, with_credential) == gallery.calibrated_threshold(VISIBLE, with_credential)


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
