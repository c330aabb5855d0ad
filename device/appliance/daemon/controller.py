"""Where sightings and credentials become logged decisions. One thread at a time is inside."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from appliance.access.backoff import MOST_PIN_GUESSES, pin_wait
from appliance.access.decision import Decision
from appliance.access.evaluator import AttemptEvaluator
from appliance.app.admission import veto_of
from appliance.app.events import Event, Listener, anonymous_fields, decision_event
from appliance.app.state import SiteState
from appliance.domain.credential import Card, Credential, Pin
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.recognition.evidence import Focus, Sighting
from appliance.store.vault import pin_matches

STALE_SECONDS = 2.0


class AccessController:
    def __init__(self, registry: SiteState, camera: str, door: Callable[[Decision], None], publish: Listener) -> None:
        self.registry = registry
        self.lock = threading.RLock()
        self._camera, self._door, self._publish = camera, door, publish
        self._evaluator = AttemptEvaluator(registry.gallery, self._find, veto=self._veto)
        # A restart begins every PIN's wait afresh, since the wall clock cannot be trusted to measure it.
        self._started = time.monotonic()
        self._guessed_at: dict[int, float] = {}
        self.last_card: str | None = None  # For the installer, who must learn what a reader makes of a card.

    @property
    def focus(self) -> Focus:
        with self.lock:
            return self._evaluator.focus

    def see(self, sighting: Sighting | None, stale: Callable[[], bool] = bool) -> None:
        """With no sighting, only time has passed. `stale` tells whether it came from a bundle now replaced."""
        with self.lock:
            now = time.monotonic()
            if sighting is None or now - sighting.time > STALE_SECONDS or stale():
                self._announce(self._evaluator.tick(now), self._camera)
                return
            decisions = self._evaluator.see(sighting)
            late = 1000 * (time.monotonic() - sighting.time)
            self._announce((replace(each, ms=each.ms + late) for each in decisions), self._camera)

    def lose_sight(self) -> None:
        with self.lock:
            self._announce(self._evaluator.finish(time.monotonic()), self._camera)

    def change_gallery(self) -> None:
        with self.lock:
            self.lose_sight()
            self._evaluator.gallery = self.registry.gallery

    def present(self, credential: Credential, reader: str) -> None:
        with self.lock:
            try:
                decisions = self._card(credential) if isinstance(credential, Card) else self._pin(credential)
            except ApplianceError as error:
                self.record("fault", {"reason": str(error)})
                decisions = [Decision(Reason.LOG_FAILED)]
            self._announce(decisions, reader)
            if not decisions:
                self._publish(Event("prompt", {"reason": "look at the camera"}))

    def record(self, kind: str, fields: Mapping[str, object]) -> None:
        """Publish and log something that is not a decision."""
        event = Event(kind, fields)
        self._publish(event)
        self.log(event)

    def log(self, event: Event) -> None:
        """The door goes on if this fails."""
        with self.lock, suppress(ApplianceError):
            self.registry.store.log.add(event.kind, event.fields)

    def _find(self, number: int) -> Person | None:
        """Someone whose record is damaged is refused as a stranger, and the door goes on for the others."""
        try:
            return self.registry.store.people.by_number(number)
        except ApplianceError as error:
            self.record("fault", {"reason": f"user {number}: {error}"})
            return None

    def _veto(self, person: Person, shown: Reason) -> Reason | None:
        try:
            return veto_of(self.registry)(person, shown)
        except ApplianceError:
            return Reason.LOG_FAILED

    def _card(self, card: Card) -> list[Decision]:
        self.last_card = card.number
        person = self.registry.store.people.by_card(card.number)
        return self._evaluator.claim(person, time.monotonic()) if person else [Decision(Reason.UNKNOWN_CARD)]

    def _pin(self, pin: Pin) -> list[Decision]:
        people, now = self.registry.store.people, time.monotonic()
        person = people.by_number(pin.user)
        if person is None or person.pin_hash is None:
            pin_matches(pin.digits, None)
            return [Decision(Reason.WRONG_PIN)]
        if person.wrong_pins >= MOST_PIN_GUESSES:
            return [Decision(Reason.PIN_BLOCKED, claimed=person)]
        if now < self._guessed_at.get(person.number, self._started) + pin_wait(person.wrong_pins):
            return [Decision(Reason.SLOWED, claimed=person)]
        # Counted before it is checked, so that cutting the power cannot take a guess back.
        people.save(person.model_copy(update={"wrong_pins": person.wrong_pins + 1}))
        self._guessed_at[person.number] = now
        if not pin_matches(pin.digits, person.pin_hash):
            return [Decision(Reason.WRONG_PIN, claimed=person)]
        people.save(person.model_copy(update={"wrong_pins": 0}))
        return self._evaluator.claim(person, now)

    def _announce(self, decisions: Iterable[Decision], source: str) -> None:
        """A grant reaches the door only after it has reached the log."""
        for decision in decisions:
            person, claimed = (each.number if each else None for each in (decision.person, decision.claimed))
            try:
                self.registry.store.log.add("decision", anonymous_fields(decision), person, claimed)
            except ApplianceError as error:
                self._publish(Event("fault", {"reason": str(error)}))
                decision = replace(decision, reason=Reason.LOG_FAILED)
            self._publish(decision_event(decision, source))
            self._door(decision)
