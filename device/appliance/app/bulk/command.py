"""People in bulk: storing the rows of a sheet that has been checked."""

from appliance.app.bulk.sheet import on_line
from appliance.app.enrolment.storing import with_face
from appliance.app.people.changes import AccessChange, CredentialChange, with_consent
from appliance.app.request import Command
from appliance.app.transaction import Transaction
from appliance.config.file import Config
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.event import EventKind, FieldChange
from appliance.domain.person import Person, clean_staff_id
from appliance.domain.shot import NewFace


class ImportStep(Checked):
    """What one row changes."""

    line: int
    name: str
    person: str | None  # The id of a known person, or None for a newcomer.
    revision: int  # Theirs when the row was checked.
    staff_id: str | None
    credentials: CredentialChange
    access: AccessChange
    face: NewFace | None
    changes: tuple[str, ...] = ()  # In words.

    def applied_to(self, person: Person, config: Config) -> Person:
        if self.staff_id and not person.staff_id:
            person = person.model_copy(update={"staff_id": clean_staff_id(self.staff_id)})
        return self.access.applied_to(self.credentials.applied_to(person), config)


class ImportPeople(Command[None]):
    """Store a batch of rows, all or none. It is refused if one of its people has been changed since the check."""

    action = "people.import"
    permission = Permission.MANAGE_PEOPLE

    source: str
    consent: str | None
    steps: tuple[ImportStep, ...]

    def run(self, transaction: Transaction) -> None:
        people, before = transaction.store.people, []
        for step in self.steps:
            with on_line(self.source, step.line):
                before.append(
                    people.get(step.person, step.revision) if step.person else transaction.newcomer(step.name)
                )
            # Cards are let go first, so that two people can swap theirs.
            for card in before[-1].valid_cards if step.credentials.cards is not None else ():
                people.release_card(card)
        for step, person in zip(self.steps, before, strict=True):
            with on_line(self.source, step.line):
                self._store(transaction, step, person)

    def _store(self, transaction: Transaction, step: ImportStep, before: Person) -> None:
        person, shot_changes = before, []
        enrolled = bool(step.face or not step.person)
        if enrolled:
            person = with_consent(person, self.consent or "")
        if step.face:
            person = with_face(transaction, person, step.face)
            shot_changes.append(FieldChange(field="shots", old=None, new=len(step.face.shots)))
        person = step.applied_to(person, transaction.state.config)
        if person == before:
            transaction.store.people.save(person)  # Takes up their cards again.
        transaction.save(before, person, EventKind.ENROLLED if enrolled else EventKind.CHANGED, *shot_changes)
