"""Turns sightings and claims into decisions. `verify` and the daemon both decide here."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import TypeAlias

from appliance.access.attempt import LEAST_FRAMES, LONGEST, Attempt, Reading
from appliance.access.backoff import FailureBackoff
from appliance.access.decision import Decision
from appliance.access.policy import FAILURES, is_ready, judge
from appliance.access.suspects import Suspects
from appliance.access.visit import RETRY_SECONDS, Visit
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Evidence, Focus, Sighting
from appliance.recognition.gallery import Gallery
from appliance.vision.liveness.combine import BARS, Bars

CLAIM_SECONDS = 10.0
GONE_SECONDS = 0.8
CARD_HOLDER_SECONDS = 5.0  # An unknown face seen this near to a grant by card alone is taken for the card's holder.
UNFIT = (Reason.NOT_UPRIGHT, Reason.UNCLEAR)

# Given a person and the grant that they have earned, why they may not enter all the same.
Veto: TypeAlias = Callable[[Person, Reason], Reason | None]


@dataclass(frozen=True)
class Claim:
    """A card or PIN that waits for its holder's face."""

    person: int
    until: float
    answered: bool = False  # Another face has been refused under it, so its end needs no decision of its own.


class AttemptEvaluator:
    """Follows the face before the camera, and gives a decision whenever an attempt or a claim ends."""

    def __init__(
        self,
        gallery: Gallery,
        find: Callable[[int], Person | None],
        backing_off: bool = True,
        *,
        veto: Veto | None = None,
        bars: Bars = BARS,
    ) -> None:
        self.gallery = gallery
        self._find, self._veto = find, veto
        self._backing_off, self._bars = backing_off, bars
        self._backoffs: defaultdict[int | None, FailureBackoff] = defaultdict(FailureBackoff)  # By the claim.
        self._suspects = Suspects(lambda first, second: self.gallery.differ(first, second))
        self._attempt: Attempt | None = None
        self._visit: Visit | None = None
        self._claim: Claim | None = None
        self._card_holder: tuple[int | None, float] = (None, -inf)  # Their track, or until when it may yet be seen.
        self._last_track: tuple[int | None, float] = (None, -inf)  # And when it was seen.
        self._unfit: tuple[int | None, int] = (None, 0)  # Its track, and how many frames have shown it so.
        self._usable_at = -inf
        self._flaw = Reason.NO_FACE

    @property
    def focus(self) -> Focus:
        claimed = self._claim is not None
        if self._attempt:
            return Focus(self._attempt.track, self._attempt.next_due, claimed)
        return Focus(self._visit.track, self._visit.measure_from, claimed) if self._visit else Focus(claimed=claimed)

    @property
    def verdict(self) -> Reason | None:
        """Of the last decision on the face in view."""
        return self._visit.decision.reason if self._visit else None

    @property
    def waiting_for_face(self) -> bool:
        return self._claim is not None

    @property
    def watching(self) -> bool:
        """Whether a recognised face is kept waiting, since its liveness is not yet clear."""
        attempt = self._attempt
        if attempt is None or not attempt.steady:
            return False
        return attempt.with_credential or attempt.liveness.judges_skin

    def claim(self, person: Person, now: float, barred: Reason | None = None) -> list[Decision]:
        """Someone gave this person's card or PIN. It waits for no face if the rules have `barred` them."""
        if person.factors == "credential":
            self._excuse_card_holder(now)
            return [self._vetted(Decision(Reason.CREDENTIAL, person, person))]
        if barred:
            return [Decision(barred, person, person)]
        if now < self._backoffs[person.number].open_at:
            return [Decision(Reason.SLOWED, claimed=person)]
        return self.expect(person, now)

    def expect(self, person: Person, now: float) -> list[Decision]:
        """Whoever is in view starts afresh, against this person alone."""
        attempt = self._attempt
        # A failing attempt is closed and counted, or presenting the card again would wipe it.
        failing = attempt and attempt.long_enough and self._decision(attempt, now).reason in FAILURES
        decisions = self.finish(now) if failing or self._claimed not in (None, person.number) else []
        self._attempt = self._visit = None
        self._claim, self._flaw = Claim(person.number, now + CLAIM_SECONDS), Reason.NO_FACE
        return decisions

    def see(self, sighting: Sighting) -> list[Decision]:
        now, track = sighting.time, sighting.track
        decisions = self.tick(now)
        self._keep_in_view(track, now)
        if sighting.flaw:
            self._flaw = sighting.flaw
            return decisions + self._refuse_unfit(track, sighting.flaw)
        self._usable_at = now
        if sighting.evidence is None:
            return decisions
        reading = self._read(now, sighting.evidence)
        if sighting.evidence.turned and (reading.accepted is None or not self._claim):
            self._flaw = Reason.TURNED
            return decisions
        if self._attempt and not self._continues(self._attempt, track, sighting.evidence):
            decisions += self._decide(self._attempt, now) + self.tick(now)
            reading = self._read(now, sighting.evidence)  # The claim may have ended with it.
        if self._visit and not self._attempt:
            if not self._visit.continues_with(track, reading, self.gallery):
                self._visit = None
            elif now < self._visit.retry_at:
                self._visit.checked_at = now
                return decisions
        return decisions + self._weigh(track, reading)

    def tick(self, now: float) -> list[Decision]:
        """End what has run out of time."""
        decisions = []
        gone = now - self._usable_at > GONE_SECONDS
        if self._attempt and (gone or now - self._attempt.started > LONGEST):
            decisions += self._decide(self._attempt, now)
        if self._visit and gone and now - self._visit.seen_at > GONE_SECONDS:
            self._visit = None
        if self._claim and not self._attempt and now > self._claim.until:
            decisions += self.finish(now)
        return decisions

    def finish(self, now: float, recording_ended: bool = False) -> list[Decision]:
        """End the attempt and the claim in hand. When a recording ends, a doubtful face is judged on what there is."""
        attempt = self._attempt
        decisions = self._decide(attempt, now, recording_ended) if attempt else []
        if self._claim and not (attempt or self._claim.answered):
            decisions.append(Decision(self._flaw, claimed=self._find(self._claim.person)))
        self._claim = None
        return decisions

    def release_ran_out(self, now: float) -> None:
        """The lock has closed again, and the door was not seen to open."""
        if self._visit:
            self._visit.renew(now)

    def identify(self, sighting: Sighting) -> Decision:
        """The refusal of a face that started no attempt, with whom it would have matched."""
        assert sighting.flaw and sighting.evidence
        attempt = Attempt(sighting.track, readings=[self._read(sighting.time, sighting.evidence)])
        return self._decision(attempt, sighting.time, sighting.flaw)

    @property
    def _claimed(self) -> int | None:
        return self._claim.person if self._claim else None

    def _keep_in_view(self, track: int | None, now: float) -> None:
        """Turning aside or blurring is not leaving."""
        if track is None:
            return
        self._last_track = track, now
        self._suspects.keep_in_view(track, now)
        if self._visit and self._visit.track == track:
            self._visit.seen_at = now
        if now < self._card_holder[1]:
            self._card_holder = track, -inf

    def _refuse_unfit(self, track: int | None, flaw: Reason) -> list[Decision]:
        """Such a face starts no attempt, and coming closer will not help, so the log says once why."""
        if flaw not in UNFIT or self._attempt or self._visit or self._claim:
            return []
        last_track, frames = self._unfit
        self._unfit = track, frames + 1 if track == last_track else 1
        return [Decision(flaw)] if self._unfit[1] == LEAST_FRAMES else []

    def _excuse_card_holder(self, now: float) -> None:
        """Someone who enters by card alone has no face enrolled, so their face has failed at nothing."""
        track, seen_at = self._last_track
        if now - seen_at < CARD_HOLDER_SECONDS:
            self._backoffs[None].forgive(track)
        self._card_holder = track if now - seen_at < CARD_HOLDER_SECONDS else None, now + CARD_HOLDER_SECONDS

    def _continues(self, attempt: Attempt, track: int | None, evidence: Evidence) -> bool:
        ends = (attempt.readings[0].evidence, attempt.latest)
        return track == attempt.track and not any(self.gallery.differ(end.vectors, evidence.vectors) for end in ends)

    def _read(self, now: float, evidence: Evidence) -> Reading:
        return Reading(now, evidence, self.gallery.best(evidence.vectors, self._claimed))

    def _weigh(self, track: int | None, reading: Reading) -> list[Decision]:
        now, vectors, claimed = reading.time, reading.evidence.vectors, self._claim is not None
        if self._attempt is None:
            if now < (open_at := self._backoffs[self._claimed].open_at):
                self._visit = Visit(track, vectors, None, Decision(Reason.SLOWED), open_at, now, now)
                return [Decision(Reason.SLOWED)]
            self._attempt = Attempt(track, claimed, self._suspects.include(vectors, claimed, now), self._bars)
        attempt = self._attempt
        attempt.add(reading)
        hopeless = attempt.long_enough and self._obstacle(attempt, now)
        return self._decide(attempt, now) if hopeless or is_ready(attempt) else []

    def _obstacle(self, attempt: Attempt, now: float) -> Reason | None:
        """What refuses this attempt, whatever its further frames would show."""
        return self.gallery.bar(attempt.latest.vectors, self._claimed) or self._suspects.standing_refusal(attempt, now)

    def _decide(self, attempt: Attempt, now: float, watched: bool = False) -> list[Decision]:
        """End the attempt. Its decision is left out when it is no news."""
        decision = self._vetted(self._decision(attempt, now, watched=watched))
        unknown, failed = decision.reason == Reason.NOT_RECOGNISED, decision.reason in FAILURES
        excused = unknown and attempt.track == self._card_holder[0]
        if failed and self._backing_off and attempt.long_enough and not excused:
            self._backoffs[self._claimed].fail(now, attempt.track if unknown else None)
        self._suspects.note(attempt, now)
        visit, self._attempt = self._visit, None
        repeated = visit and visit.repeats(decision) and not (failed or decision.granted)
        # A glimpse uses up neither the claim nor the face's turn.
        if (attempt.long_enough and decision.reason != Reason.LEFT_TOO_SOON) or now - attempt.started > LONGEST:
            grants = (visit.grants if visit else 0) + decision.granted
            retry_at = self._settle_claim(decision, now)
            vectors, seen_at = attempt.latest.vectors, self._last_track[1]
            self._visit = Visit(attempt.track, vectors, attempt.person, decision, retry_at, seen_at, now, grants)
        return [] if excused or repeated else [decision]

    def _settle_claim(self, decision: Decision, now: float) -> float:
        """End the claim, unless the face may be a bystander's or need only step back. Gives when it may try again."""
        if decision.reason == Reason.TOO_NEAR:
            self._claim = self._claim and replace(self._claim, answered=True)
            return now
        if self._claim and decision.person is None and decision.reason in FAILURES:
            self._claim = replace(self._claim, answered=True)
            return max(self._claim.until, now + RETRY_SECONDS)
        self._claim = None
        return inf if decision.granted else max(now + RETRY_SECONDS, self._backoffs[None].open_at)

    def _vetted(self, decision: Decision) -> Decision:
        if decision.granted and decision.person and self._veto:
            return replace(decision, reason=self._veto(decision.person, decision.reason) or decision.reason)
        return decision

    def _decision(self, attempt: Attempt, now: float, reason: Reason | None = None, watched: bool = False) -> Decision:
        # People are looked up now, so that one removed during the attempt is not let in.
        recognised, claimed = (None if each is None else self._find(each) for each in (attempt.person, self._claimed))
        if self._claim and claimed is None:
            reason = Reason.REMOVED
        match = attempt.typical
        return Decision(
            reason or self._obstacle(attempt, now) or judge(attempt, recognised, watched or attempt.watched),
            recognised,
            claimed,
            score=match.score if match else None,
            scores=match.scores if match else {},
            live=attempt.live,
            cues=attempt.liveness.verdicts,
            frames=len(attempt.readings),
            ms=1000 * (now - attempt.started),
            nearest=match.person if match else None,
            track=attempt.track,
        )
