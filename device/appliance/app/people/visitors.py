"""Visitor passes. A visitor is a person with a PIN and an end, who is erased when the pass is used up or has ended."""

import secrets

from pydantic import Field, PrivateAttr

from appliance.app.clock import local_time
from appliance.app.people.changes import AccessChange
from appliance.app.request import Command
from appliance.app.running_door import RunningDoor
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.credential import IssuedPin, QrCode, VisitorPass, hash_secret
from appliance.domain.errors import ApplianceError, NotFound
from appliance.domain.event import EventKind, EventReason
from appliance.domain.person import Person
from appliance.domain.when import has_ended, in_words

PIN_DIGITS = 8
QR_SCALE = 12  # Pixels for each square of the code.
MOST_USES = 10_000


class IssuedPass(Checked):
    """A new pass with its secrets, which are stored only as hashes and cannot be shown again."""

    person: Person
    pin: str = Field(repr=False)
    qr_text: str | None = Field(repr=False)


class IssuePass(Command[IssuedPass]):
    """Give a visitor a PIN, and perhaps a QR code. It always makes a new person, whoever else has the name."""

    action = "visitors.add"
    permission = Permission.ISSUE_PASSES

    name: str
    valid_until: str  # As typed.
    valid_from: str | None = None
    groups: tuple[str, ...] = ()
    uses: int | None = Field(default=None, ge=1, le=MOST_USES)  # None is any number.
    qr: bool = False

    _pin: str = PrivateAttr()
    _pin_hash: str = PrivateAttr()

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        self._pin = "".join(secrets.choice("0123456789") for _ in range(PIN_DIGITS))
        self._pin_hash = hash_secret(self._pin)

    def run(self, transaction: Transaction) -> IssuedPass:
        config, blank = transaction.state.config, transaction.newcomer(self.name)
        access = AccessChange(groups=self.groups, valid_from=self.valid_from, valid_until=self.valid_until)
        person, local = access.applied_to(blank, config), local_time(config.time)
        if person.valid_until is None:
            raise ApplianceError("a pass needs an end", field="valid_until")
        if local and has_ended(person.valid_until, local):
            message = f"the pass would end on {in_words(person.valid_until)}, which is in the past"
            raise ApplianceError(message, field="valid_until")
        code = QrCode.new(person.number) if self.qr else None
        visitor = VisitorPass(uses_left=self.uses, qr_digest=code.digest if code else None)
        held = {"factors": "credential", "pin": IssuedPin(hash=self._pin_hash), "visitor": visitor}
        person = transaction.save(blank, person.model_copy(update=held), EventKind.ENROLLED)
        return IssuedPass(person=person, pin=self._pin, qr_text=code.text if code else None)


class WithdrawPass(Command[Person]):
    """End a pass, and erase its visitor. Whoever may issue one may do this, so it reaches nobody who is enrolled."""

    action = "visitors.withdraw"
    permission = Permission.ISSUE_PASSES

    person: str

    def run(self, transaction: Transaction) -> Person:
        person = transaction.store.people.get(self.person)
        if person.visitor is None:
            raise NotFound(f"{person.label} has no pass")
        transaction.remove(person)
        return person


def spend_use(transaction: Transaction, person: Person) -> None:
    """Part of the transaction that logs a grant, so that cutting the power cannot give a use back."""
    if person.visitor is None or person.visitor.uses_left is None:
        return
    if person.visitor.uses_left <= 1:
        transaction.remove(person, EventReason.PASS_USED_UP)
    else:
        visitor = person.visitor.model_copy(update={"uses_left": person.visitor.uses_left - 1})
        transaction.revise(person, person.model_copy(update={"visitor": visitor}))
