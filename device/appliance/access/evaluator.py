"""Turns sightings and claims into decisions. `verify` and the daemon both decide here."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import TypeAlias

from appliance.access.attempt import LONGEST, Attempt, Reading
from appliance.access.backoff import FailureBackoff
from appliance.access.decision import Decision
from appliance.access.policy import FAILURES, judge
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Evidence, Focus, Sighting
from appliance.recognition.gallery import Gallery

CLAIM_SECONDS = 10.0
GONE_SECONDS = 0.8
RETRY_SECONDS = 3.0

# Given a person and the grant that they have earned, why they may not enter all the same.
Veto: TypeAlias = Callable[[Person, Reason], Reason | None]


@dataclass(frozen=True)
class Claim:
    person: int
    until: float


@dataclass(frozen=True)
class Settled:
    """A face that has had its decision."""

    track: int | None
    evidence: Evidence
    until: float


class AttemptEvaluator:
    def __init__(
        self, gallery: Gallery, find: Callable[[int], Person | None], braking: bool = True, *, veto: Veto | None = None
    ) -> None:
        self.gallery = gallery
        self._find, self._veto = find, veto
        self._braking = braking
        self._backoffs: defaultdict[int | None, FailureBackoff] = defaultdict(FailureBackoff)
        self._attempt: Attempt | None = None
        self._settled: Settled | None = None
        self._claim: Claim | None = None
        self._usable_at = self._settled_seen_at = -inf
        self._flaw = Reason.NO_FACE

    @property
    def focus(self) -> Focus:
        if self._attempt:
            return Focus(self._attempt.track, self._attempt.next_due)
        return Focus(self._settled.track, self._settled.until) if self._settled else Focus()

    @property
    def waiting_for_face(self) -> bool:
        return self._claim is not None

    def claim(self, person: Person, now: float) -> list[Decision]:
        """Someone gave this person's card or PIN. Whoever is in view starts afresh, against them alone."""
        if person.factors == "credential":
            return [self._vetted(Decision(Reason.CREDENTIAL, person, person))]
        if now < self._backoffs[person.number].open_at:
            return [Decision(Reason.SLOWED, claimed=person)]
        # A failing attempt is closed and counted, or presenting the card again would wipe it.
        replaced = self._claimed not in (None, person.number)
        decisions = self.finish(now) if replaced or (self._attempt and self._attempt.long_enough) else []
        self._attempt = self._settled = None
        self._claim, self._flaw = Claim(person.number, now + CLAIM_SECONDS), Reason.NO_FACE
        return decisions

    def see(self, sighting: Sighting) -> list[Decision]:
        now = sighting.time
        decisions = self.tick(now)
        if self._settled and sighting.track == self._settled.track:
            self._settled_seen_at = now  # Turning aside or blurring is not leaving.
        if sighting.flaw:
            self._flaw = sighting.flaw
            return decisions
        self._usable_at = now
        evidence = sighting.evidence
        if evidence is None:
            return decisions
        if self._attempt and not self._same(sighting, self._attempt.track, self._attempt.readings[-1].evidence):
            # The face before may have been a bystander's, so a claim waits for this one, while it lasts.
            claim = self._claim
            decisions.append(self._decide(self._attempt, now))
            self._claim = claim
            decisions += self.tick(now)
        settled = self._settled
        if settled and now < settled.until and self._same(sighting, settled.track, settled.evidence):
            return decisions
        return decisions + self._weigh(sighting, evidence)

    def tick(self, now: float) -> list[Decision]:
        """End what has run out of time."""
        decisions = []
        gone = now - self._usable_at > GONE_SECONDS
        if self._attempt and (gone or now - self._attempt.started > LONGEST):
            decisions.append(self._decide(self._attempt, now))
        if gone and now - self._settled_seen_at > GONE_SECONDS:
            self._settled = None
        if self._claim and not self._attempt and now > self._claim.until:
            decisions += self.finish(now)
        return decisions

    def finish(self, now: float) -> list[Decision]:
        """End the attempt or the claim in hand, since no more frames will come."""
        decisions = [self._decide(self._attempt, now)] if self._attempt else []
        if self._claim and not decisions:
            decisions.append(Decision(self._flaw, claimed=self._find(self._claim.person)))
        self._claim = None
        return decisions

    def identify(self, sighting: Sighting) -> Decision:
        """The refusal of a face that started no attempt, with whom it would have matched."""
        assert sighting.flaw and sighting.evidence
        attempt = Attempt(sighting.track, [self._read(sighting.time, sighting.evidence)])
        return self._decision(attempt, sighting.time, sighting.flaw)

    def _same(self, sighting: Sighting, track: int | None, earlier: Evidence) -> bool:
        assert sighting.evidence
        return sighting.track == track and not self.gallery.differ(earlier.vectors, sighting.evidence.vectors)

    @property
    def _claimed(self) -> int | None:
        return self._claim.person if self._claim else None

    def _read(self, now: float, evidence: Evidence) -> Reading:
        return Reading(now, evidence, self.gallery.best(evidence.vectors, self._claimed))

    def _weigh(self, sighting: Sighting, evidence: Evidence) -> list[Decision]:
        now = sighting.time
        open_at = self._backoffs[self._claimed].open_at
        if self._attempt is None and now < open_at:
            self._settled = Settled(sighting.track, evidence, open_at)
            return [Decision(Reason.SLOWED)]
        attempt = self._attempt = self._attempt or Attempt(sighting.track)
        attempt.add(self._read(now, evidence))
        barred = attempt.long_enough and self.gallery.bar(evidence.vectors, self._claimed)
        return [self._decide(attempt, now)] if attempt.proven or barred else []

    def _decide(self, attempt: Attempt, now: float) -> Decision:
        decision = self._vetted(self._decision(attempt, now))
        failed = decision.reason in FAILURES
        if failed and self._braking and attempt.long_enough:
            self._backoffs[self._claimed].fail(now)
        self._attempt = self._settled = None
        # A glimpse uses up neither the claim nor the face's turn.
        if attempt.long_enough or now - attempt.started > LONGEST:
            again = failed or not attempt.long_enough
            retry_at = max(now + RETRY_SECONDS, self._backoffs[None].open_at) if again else inf
            self._settled = Settled(attempt.track, attempt.readings[-1].evidence, retry_at)
            self._claim = None
        return decision

    def _vetted(self, decision: Decision) -> Decision:
        if decision.granted and decision.person and self._veto:
            return replace(decision, reason=self._veto(decision.person, decision.reason) or decision.reason)
        return decision

    def _decision(self, attempt: Attempt, now: float, reason: Reason | None = None) -> Decision:
        # People are looked up now, so that one removed during the attempt is not let in.
        recognised, claimed = (None if each is None else self._find(each) for each in (attempt.person, self._claimed))
        if self._claim and claimed is None:
            reason = Reason.REMOVED
        bar = self.gallery.bar(attempt.readings[-1].evidence.vectors, self._claimed)
        match = attempt.typical
        return Decision(
            reason or judge(attempt, recognised, claimed, bar),
            recognised,
            claimed,
            score=match.score if match else None,
            scores=match.scores if match else {},
            live=attempt.live,
            frames=len(attempt.readings),
            ms=1000 * (now - attempt.started),
            nearest=match.person if match else None,
        )
