"""Where sightings and credentials become logged decisions."""

import hmac
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from math import inf

from appliance.access.backoff import MOST_PIN_GUESSES, pin_wait
from appliance.access.decision import Decision
from appliance.access.evaluator import AttemptEvaluator
from appliance.app.admission import veto_of
from appliance.app.decision_event import decision_event
from appliance.app.people.visitors import spend_use
from appliance.app.transaction import named
from appliance.app.writer import SiteWriter
from appliance.daemon.unknown_cards import UnknownCards
from appliance.domain.actor import DOOR
from appliance.domain.credential import FRESH_SECONDS, Card, Credential, Pin, QrCode, secret_matches
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import Event, EventKind, EventReason, FieldChange, fault_event
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from appliance.domain.when import has_begun, has_ended
from appliance.recognition.bundle import Bundle, builtin_path
from appliance.recognition.evidence import Focus, Sighting
from appliance.recognition.gallery import Gallery

STALE_SECONDS = 2.0
HELD_UP = "the daemon was held up, so this was dropped; try again"
QR_GONE_SECONDS = 5.0  # A code counts again only after it has been out of view for this long.


@dataclass(frozen=True)
class AttemptTag:
    """What goes to the door with a decision: the attempt's id, and the card that began it, if one did."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    card: str | None = field(default=None, repr=False)
    deadline: float = inf  # On the monotonic clock. After it, the attempt opens nothing.


class AccessController:
    """Checks cards, PINs, passes and faces, logs each decision, and then hands it to the door.

    It works under the site's lock, so a decision never sees half of a change.
    """

    def __init__(self, writer: SiteWriter, camera: str, door: Callable[[Decision, AttemptTag], None]) -> None:
        self._writer, self._camera, self._door = writer, camera, door
        with writer.locked() as state:
            self._state = state
            state.passes  # noqa: B018  Loaded now, so that a later fault of the database cannot stop the camera's loop.
            self.bundle_fault: str | None = None
            self._evaluator = AttemptEvaluator(self._gallery(), self._find, veto=self._veto)
        self._claim_tag = AttemptTag()  # Of the card or PIN that waits for a face.
        self._claim_pin: str | None = None  # The hash of that PIN.
        # A restart begins every PIN's wait afresh, since the wall clock cannot be trusted to measure it.
        self._started = time.monotonic()
        self._guessed_at: dict[int, float] = {}
        self._codes_seen_at: dict[QrCode, float] = {}
        self._last_card: str | None = None
        self.unknown_cards = UnknownCards(lambda number: self._state.store.people.by_card(number))
        self._grant_unused = threading.Event()

    @property
    def focus(self) -> Focus:
        with self._writer.locked():
            return self._evaluator.focus

    @property
    def verdict(self) -> Reason | None:
        with self._writer.locked():
            return self._evaluator.verdict

    @property
    def expects_qr_code(self) -> bool:
        """Whether some pass with a code is valid now."""
        with self._writer.locked() as state:
            coded = [each for each in state.passes.values() if each.visitor and each.visitor.qr_digest]
        local = self._state.local_time if coded else None
        return local is not None and any(
            not (each.suspended or (each.valid_until and has_ended(each.valid_until, local)))
            and (not each.valid_from or has_begun(each.valid_from, local))
            for each in coded
        )

    def see(self, sighting: Sighting | None, stale: Callable[[], bool] = bool) -> None:
        """With no sighting, only time has passed. `stale` tells whether it came from a bundle now replaced."""
        with self._writer.locked():
            now = time.monotonic()
            if sighting is None or now - sighting.time > STALE_SECONDS or stale():
                self._announce_faces(self._evaluator.tick(now))
                return
            if self._grant_unused.is_set():
                self._grant_unused.clear()
                self._evaluator.release_ran_out(now)
            watching = self._evaluator.watching
            decisions = self._evaluator.see(sighting)
            if self._evaluator.watching and not watching:
                self._writer.publish(Event(kind=EventKind.PROMPT, reason=EventReason.HOLD_STILL))
            late = 1000 * (time.monotonic() - sighting.time)
            self._announce_faces(replace(each, ms=each.ms + late) for each in decisions)

    def see_qr_code(self, code: QrCode, seen_at: float) -> None:
        """A code that stays in view is one attempt, however many frames show it."""
        in_view = {each: at for each, at in self._codes_seen_at.items() if seen_at - at < QR_GONE_SECONDS}
        self._codes_seen_at = in_view | {code: seen_at}
        with self._writer.locked():
            if code not in in_view and time.monotonic() - seen_at < STALE_SECONDS:
                self.read(code, self._camera, seen_at)

    def lose_sight(self, recording_ended: bool = False) -> None:
        with self._writer.locked():
            self._announce_faces(self._evaluator.finish(time.monotonic(), recording_ended))

    def change_gallery(self) -> None:
        with self._writer.locked():
            self.lose_sight()
            self._evaluator.gallery = self._gallery()

    def retry_bundle(self) -> None:
        """Its file may have been put back."""
        with self._writer.locked():
            self._evaluator.gallery = self._gallery()

    def follow_risks(self) -> None:
        with self._writer.locked() as state:
            gallery, settings = self._evaluator.gallery, state.config.recognition
            gallery.risk, gallery.claim_risk = settings.risk, settings.claim_risk

    def _gallery(self) -> Gallery:
        """Without its bundle a site has an empty one, so that no face is accepted and cards go on."""
        try:
            gallery, self.bundle_fault = self._state.gallery, None
        except ApplianceError as error:
            self.bundle_fault = str(error)
            gallery = Gallery(Bundle.open(builtin_path()).design, self._state.config.recognition.risk)
        return gallery

    def note_unused_grant(self) -> None:
        """The door's loop calls this, so it takes no lock."""
        self._grant_unused.set()

    def report_retired_faces(self) -> None:
        with self._writer.locked():
            for person in filter(None, map(self._find, sorted(self._evaluator.gallery.retired))):
                self._writer.record(Event(kind=EventKind.FAULT, reason=EventReason.FACE_RETIRED, person=named(person)))

    def take_last_card(self) -> str | None:
        """For the installer, who must learn what a reader makes of a card."""
        with self._writer.locked():
            card, self._last_card = self._last_card, None
        return card

    def read(self, credential: Credential, reader: str, read_at: float) -> None:
        """From a reader, which took it at this time on the monotonic clock."""
        with suppress(HeldUp):  # It has been logged, and there is nobody else to tell.
            self.present(credential, reader, DOOR, read_at + FRESH_SECONDS)

    def present(self, credential: Credential, reader: str, actor: str = DOOR, deadline: float = inf) -> None:
        """After its `deadline`, on the monotonic clock, it is refused, with an error."""
        tag = AttemptTag(card=credential.number if isinstance(credential, Card) else None, deadline=deadline)
        try:
            with self._checked(credential) as holder:
                if isinstance(holder, Decision):
                    self._announce(holder, reader, tag, actor)
                elif time.monotonic() > deadline:
                    self._announce(Decision(Reason.TOO_LATE, claimed=holder), reader, tag, actor)
                    raise HeldUp(HELD_UP)
                else:
                    self._claim(holder, reader, tag, actor)
        except HeldUp:
            raise
        except ApplianceError as error:
            self._writer.record(fault_event(EventReason.STORE_FAILED, str(error)))
            self._announce(Decision(Reason.LOG_FAILED), reader, tag, actor)

    @contextmanager
    def _checked(self, credential: Credential) -> Iterator[Person | Decision]:
        """Its holder, or the refusal, under the lock. Only a PIN's slow hash comes before the lock."""
        guess = self._guess(credential) if isinstance(credential, Pin) else None
        with self._writer.locked():
            match credential:
                case Card(number):
                    yield self._holder_of_card(number)
                case QrCode():
                    yield self._holder_of_code(credential)
                case Pin(user):
                    yield guess if isinstance(guess, Decision) else self._holder_of_pin(user, guess)

    def _holder_of_card(self, number: str) -> Person | Decision:
        self._last_card = number
        person = self._state.store.people.by_card(number)
        if person is None:
            if (tried := self.unknown_cards.note(number)).cause and tried.tries == 1:
                hint = f"an unknown card may be that of user {tried.user}, {tried.cause}"
                self._writer.record(fault_event(EventReason.MISREAD_CARD, hint))
            return Decision(Reason.UNKNOWN_CARD)
        objection = _objection_to_card(person, number)
        return Decision(objection, claimed=person) if objection else person

    def _holder_of_code(self, code: QrCode) -> Person | Decision:
        person = self._state.store.people.by_number(code.user)
        if person and person.visitor and hmac.compare_digest(person.visitor.qr_digest or "", code.digest):
            return person
        return Decision(Reason.UNKNOWN_PASS)

    def _guess(self, typed: Pin) -> str | Decision:
        """The stored hash that the PIN matches, or the refusal."""
        with self._writer.locked() as state:
            person, now = state.store.people.by_number(typed.user), time.monotonic()
            pin = person.pin if person else None
            if person and pin:
                if pin.wrong_guesses >= MOST_PIN_GUESSES:
                    return Decision(Reason.PIN_BLOCKED, claimed=person)
                if now < self._guessed_at.get(person.number, self._started) + pin_wait(pin.wrong_guesses):
                    return Decision(Reason.SLOWED, claimed=person)
                # Counted before it is checked, so that cutting the power cannot take a guess back.
                self._count_guesses(person, pin.wrong_guesses + 1)
                self._guessed_at[person.number] = now
        if secret_matches(typed.digits, pin.hash if pin else None) and pin:
            return pin.hash
        return Decision(Reason.WRONG_PIN, claimed=person if pin else None)

    def _holder_of_pin(self, user: int, matched: str | None) -> Person | Decision:
        """They are looked up again, since the PIN may have been withdrawn while it was being hashed."""
        person = self._state.store.people.by_number(user)
        if person and person.pin and person.pin.hash == matched:
            if person.pin.wrong_guesses > 1 and self._state.role == "door":  # So that its head takes them back too.
                forgiven = FieldChange(field="wrong_guesses", old=person.pin.wrong_guesses - 1, new=0)
                self._writer.record(Event(kind=EventKind.CHANGED, person=named(person), changes=(forgiven,)))
            return self._count_guesses(person, 0)
        return Decision(Reason.WRONG_PIN)

    def _count_guesses(self, person: Person, wrong_guesses: int) -> Person:
        """It is no new revision, so a stranger at the keypad cannot make an operator's form stale."""
        pin = person.pin and person.pin.model_copy(update={"wrong_guesses": wrong_guesses})
        person = person.model_copy(update={"pin": pin})
        with self._writer.transaction() as transaction:
            transaction.store.people.save(person)
            transaction.touched.add(person.number)
        return person

    def _claim(self, person: Person, reader: str, tag: AttemptTag, actor: str) -> None:
        barred = veto_of(self._state)(person, Reason.CREDENTIAL_AND_FACE)
        decisions = self._evaluator.claim(person, time.monotonic(), barred)
        own = [each for each in decisions if each.claimed == person and not each.frames]
        self._announce_faces(each for each in decisions if each not in own)
        for decision in own:
            self._announce(decision, reader, tag, actor)
        if not own:
            self._claim_tag, self._claim_pin = tag, person.pin.hash if person.pin and not tag.card else None
            self._writer.publish(Event(kind=EventKind.PROMPT, reason=EventReason.FACE_WANTED, attempt=tag.id))

    def _find(self, number: int) -> Person | None:
        """Someone whose record is damaged is refused as a stranger, and the door goes on for the others."""
        try:
            return self._state.store.people.by_number(number)
        except ApplianceError as error:
            self._writer.record(fault_event(EventReason.STORE_FAILED, f"user {number}: {error}"))
            return None

    def _veto(self, person: Person, shown: Reason) -> Reason | None:
        try:
            withdrawn = self._objection_to_claim(person) if shown == Reason.CREDENTIAL_AND_FACE else None
            return withdrawn or veto_of(self._state)(person, shown)
        except ApplianceError:
            return Reason.LOG_FAILED

    def _objection_to_claim(self, person: Person) -> Reason | None:
        """A card or PIN may have been withdrawn while it waited for its face."""
        if self._claim_tag.card:
            return _objection_to_card(person, self._claim_tag.card)
        return None if person.pin and person.pin.hash == self._claim_pin else Reason.WRONG_PIN

    def _announce_faces(self, decisions: Iterable[Decision]) -> None:
        deadline = time.monotonic() + FRESH_SECONDS
        for decision in decisions:
            tag = self._claim_tag if decision.claimed else AttemptTag()
            self._announce(decision, self._camera, replace(tag, deadline=deadline), DOOR)

    def _announce(self, decision: Decision, source: str, tag: AttemptTag, actor: str) -> None:
        """A grant reaches the door only after it has reached the log."""
        if decision.granted and decision.person:
            try:
                with self._writer.transaction(actor) as transaction:
                    require_in_time(tag.deadline)  # Another program may have kept the database locked.
                    transaction.log(decision_event(decision, source, tag.id))
                    spend_use(transaction, decision.person)
                require_in_time(tag.deadline)  # The disk may have stalled. A refusal then follows the logged grant.
            except HeldUp:
                decision = replace(decision, reason=Reason.TOO_LATE)
            except ApplianceError as error:
                decision = replace(decision, reason=Reason.LOG_FAILED)
                self._writer.record(fault_event(EventReason.STORE_FAILED, str(error)))
        if not decision.granted:
            refusal = decision_event(decision, source, tag.id).model_copy(update={"actor": actor})
            self._writer.log(refusal)
            self._writer.publish(refusal)
        self._door(decision, tag)


class HeldUp(Unavailable):
    """An order was dropped, since its sender may have given up on it."""


def require_in_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise HeldUp(HELD_UP)


def _objection_to_card(person: Person, number: str) -> Reason | None:
    card = person.card(number)
    return Reason.UNKNOWN_CARD if card is None else Reason.LOST_CARD if card.lost else None
