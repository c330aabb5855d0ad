"""Erasing what has had its time: unused faces, old log entries and ended passes. The daemon sends these itself."""

from itertools import filterfalse

from appliance.app.clock import local_time
from appliance.app.request import LocalCommand
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction, named
from appliance.domain.actor import Permission
from appliance.domain.event import Event, EventKind, EventReason
from appliance.domain.person import Person
from appliance.domain.when import has_ended

DAY = 86400.0
HEARD = "heard_by_head"  # A joined door's setting: its head has the log up to this sequence.


class CountRunningTime(LocalCommand[None]):
    """Add to the time that the daemon has run, by which faces and entries grow old."""

    action = "retention.count"
    permission = Permission.MANAGE_SITE

    seconds: float

    def run(self, transaction: Transaction) -> None:
        transaction.store.usage.advance(self.seconds)


class EraseSomethingDue(LocalCommand[bool]):
    """One short step: an unused face or pass, or some old entries. False when nothing is due."""

    action = "retention.erase"
    permission = Permission.MANAGE_SITE

    def run(self, transaction: Transaction) -> bool:
        store, config = transaction.store, transaction.state.config
        face_days, log_days = config.privacy.erase_after_days, config.privacy.log_days
        joined = transaction.state.role == "door"
        face_days *= not joined  # Only the head knows of the uses at all doors.
        store.usage.advance(0)  # Someone may have entered since the last step.
        unused = filterfalse(
            transaction.state.may_be_in_use, store.usage.unused_faces(face_days * DAY) if face_days else ()
        )
        if person := store.people.or_placeholder(next(unused, None)):
            if store.people.is_damaged(person.number):
                transaction.drop_face(person.number)
            else:  # Their factors stay, so that their card still asks for a face.
                transaction.revise(person, person.model_copy(update={"spectra": ()}))
            reason, message = EventReason.FACE_UNUSED, f"face unused for {face_days} days"
            transaction.log(Event(kind=EventKind.ERASED, person=named(person), reason=reason, message=message))
            return True
        if face_days and transaction.state.local_time is None:  # Then no pass ends by its date.
            for visitor in transaction.state.passes.values():
                if store.usage.unused(visitor.number, face_days * DAY):
                    transaction.remove(visitor, EventReason.PASS_UNUSED)
                    return True
        old = store.usage.logged_before(log_days * DAY) if log_days else 0
        transaction.erased = bool(
            store.log.drop_oldest(min(old, int(store.database.setting(HEARD) or 0)) if joined else old)
        )
        return transaction.erased


class EraseEndedPasses(LocalCommand[None]):
    """Remove the visitors whose window has closed."""

    action = "retention.erase_passes"
    permission = Permission.MANAGE_SITE

    def run(self, transaction: Transaction) -> None:
        for visitor in ended_passes(transaction.state):
            transaction.remove(visitor, EventReason.PASS_ENDED)


def ended_passes(state: SiteState) -> list[Person]:
    """None while the clock is not trusted. They open nothing then either. A head erases those of its doors."""
    local = local_time(state.config.time) if state.passes and state.role != "door" else None
    return [each for each in state.passes.values() if local and each.valid_until and has_ended(each.valid_until, local)]
