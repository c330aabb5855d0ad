"""All about one person: their terms, credentials and shots, why they are refused, and what to do about it."""

from collections import Counter
from dataclasses import dataclass

from appliance.app.admission import veto_of
from appliance.app.log.queries import search
from appliance.app.people.advice import Advice, advice_for
from appliance.app.request import Query
from appliance.app.state import SiteState
from appliance.arrays import Vectors, unpack
from appliance.domain.actor import Permission
from appliance.domain.credential import card_key
from appliance.domain.event import Event
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.domain.shot import Shot
from appliance.recognition.generic_faces import is_generic
from appliance.recognition.manifest import Design
from appliance.recognition.scoring import likeness, score_towards, template
from appliance.recognition.shots import same_person
from appliance.store.log.filter import LogFilter

RECENT_ATTEMPTS = 50  # Of their own, and as many in which they were only the best match.
CLOSE_RATE = 1e-2  # A score that fewer strangers than this reach was probably the person's own.
POOR_MERIT = 0.25


@dataclass(frozen=True)
class ShotReport:
    """One stored shot, and how well it serves."""

    shot: Shot
    likeness: float | None  # Its score against their other shots, where there are any to compare.
    flaw: str | None
    pooled: bool  # It has no vectors of its own yet, only a share of a sum from schema 1.
    pictured: bool  # Its crop is kept, so `GetShotPicture` can show it.


@dataclass(frozen=True)
class Refusal:
    """A refused attempt that concerns this person."""

    event: Event
    near_miss: bool  # Nobody was recognised or claimed, and they were the best match.
    probably_them: bool  # False for a near miss with a score that strangers often reach.


@dataclass(frozen=True)
class PersonReport:
    """What `ShowPerson` gives."""

    person: Person
    fingerprints: dict[str, str]  # By card: what the log calls it.
    barred: Reason | None  # Why the rules would refuse them at this moment.
    shots: list[ShotReport]
    grants: int  # Among their recent attempts.
    refusals: list[Refusal]  # Oldest first.
    advice: list[Advice]


class ShowPerson(Query[PersonReport]):
    """A person's record, the quality of their shots, and their recent refusals with advice."""

    action = "people.show"
    permission = Permission.VIEW

    person: str

    def run(self, state: SiteState) -> PersonReport:
        store, person = state.store, state.store.people.get(self.person)
        own = list(search(store, LogFilter(person=person.number, events=("decision",), count=RECENT_ATTEMPTS)))
        refusals = {each.id: Refusal(each, near_miss=False, probably_them=True) for each in own if not each.granted}
        for event in search(store, LogFilter(nearest=person.number, granted=False, count=RECENT_ATTEMPTS)):
            refusals.setdefault(event.id, Refusal(event, True, _is_close(state.bundle.design, event)))
        shown = Reason.CREDENTIAL if person.factors == "credential" else Reason.CREDENTIAL_AND_FACE
        barred, shots = veto_of(state)(person, shown), _shot_reports(state, person)
        reasons = Counter(each.event.reason for each in refusals.values() if each.probably_them)
        flawed = [each.shot.number for each in shots if each.flaw]
        return PersonReport(
            person=person,
            fingerprints={
                card.number: store.people.fingerprint(person.number, card_key(card.number)) for card in person.cards
            },
            barred=barred,
            shots=shots,
            grants=sum(bool(each.granted) for each in own),
            refusals=sorted(refusals.values(), key=lambda each: each.event.sequence or 0),
            advice=advice_for(person, barred, reasons, len(shots), flawed),
        )


def _is_close(design: Design, event: Event) -> bool:
    measures = event.measures
    if measures is None or measures.score is None:
        return False
    matchers = design.matchers_of(measures.scores)
    return bool(matchers) and measures.score >= score_towards(matchers[0].calibration, CLOSE_RATE)


def _shot_reports(state: SiteState, person: Person) -> list[ShotReport]:
    stored = state.store.faces.vectors(person.number, state.store.bundle)
    own: dict[int, Vectors] = {number: unpack(each.vectors) for number, each in stored.items() if not each.pooled}
    reports, pictured = [], state.store.faces.with_crops(person.number)
    for shot in state.store.faces.shots(person.number):
        design, score, flaw = state.bundle.design, None, None
        vectors = template([own.get(shot.number, {})])
        others = [each for number, each in own.items() if number != shot.number]
        if matchers := design.matchers_of(vectors.keys() & template(others).keys()):
            score = likeness(matchers[0], template(others), vectors)
        if shot.number not in stored or not stored[shot.number].vectors:
            flaw = "not usable with this bundle"
        elif is_generic(unpack(stored[shot.number].vectors)):
            flaw = "upside down or unclear"
        elif len(others) > 1 and not same_person(design, template(others), vectors):
            flaw = "unlike their other shots"
        elif shot.quality and shot.quality.merit < POOR_MERIT:
            flaw = "small, blurred or turned away"
        pooled = shot.number in stored.keys() - own.keys()
        reports.append(ShotReport(shot, score, flaw, pooled, shot.number in pictured))
    return reports
