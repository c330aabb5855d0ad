"""Changing and removing a person. Both address the id, so neither can reach a namesake or bring anyone back."""

from appliance.app.people.changes import AccessChange, CredentialChange, remarks, require_way_in
from appliance.app.request import Command
from appliance.app.transaction import Transaction
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError, Conflict, NotFound
from appliance.domain.event import EventKind, FieldChange
from appliance.domain.person import Person, clean_name, clean_staff_id
from appliance.domain.shot import spectra_among


class Saved(Checked):
    """A person as they now are, and what their operator should know of the change."""

    person: Person
    notes: tuple[str, ...]


class ChangePerson(Command[Saved]):
    """Change a person's name, staff ID, credentials, terms or shots. Whatever is left out stays as it is."""

    action = "people.change"
    permission = Permission.MANAGE_PEOPLE

    person: str
    revision: int | None = None  # If given, the change is refused unless this is still their revision.
    name: str | None = None
    staff_id: str | None = None  # An empty one takes it away.
    credentials: CredentialChange = CredentialChange()
    access: AccessChange = AccessChange()
    drop_shots: frozenset[int] = frozenset()

    def suits_joined_door(self) -> bool:
        """Only to suspend someone."""
        return self == ChangePerson(person=self.person, revision=self.revision, access=AccessChange(suspended=True))

    def run(self, transaction: Transaction) -> Saved:
        before = person = transaction.store.people.get(self.person, self.revision)
        shot_changes = []
        if self.drop_shots:
            person, change = self._without_shots(transaction, person)
            shot_changes.append(change)
        if self.name is not None:
            person = person.model_copy(update={"name": clean_name(self.name)})
        if self.staff_id is not None:
            person = person.model_copy(update={"staff_id": clean_staff_id(self.staff_id) if self.staff_id else None})
        person = self.access.applied_to(self.credentials.applied_to(person), transaction.state.config)
        if person.factors != before.factors:
            require_way_in(person)
        if person.visitor and (self.credentials != CredentialChange() or person.staff_id or not person.valid_until):
            raise Conflict(
                f"{person.name!r} has a visitor's pass, which needs an end and takes no other credential or ID"
            )
        person = transaction.save(before, person, EventKind.CHANGED, *shot_changes)
        return Saved(person=person, notes=remarks(before, person))

    def _without_shots(self, transaction: Transaction, person: Person) -> tuple[Person, FieldChange]:
        faces, bundle = transaction.store.faces, transaction.store.bundle
        shots = {shot.number: shot for shot in faces.shots(person.number)}
        if unknown := self.drop_shots - shots.keys():
            raise NotFound(f"{person.name!r} has no shot {min(unknown)}")
        pooled = {number for number, each in faces.vectors(person.number, bundle).items() if each.pooled}
        if pooled & self.drop_shots and pooled - self.drop_shots:
            raise ApplianceError(f"the shots of {person.name!r} share one sum, and must be described again first")
        faces.drop_shots(person.number, bundle, self.drop_shots)
        left = faces.shots(person.number)
        person = person.model_copy(update={"spectra": spectra_among(shot.spectra for shot in left)})
        return person, FieldChange(field="shots", old=len(shots), new=len(left))


class RemovePerson(Command[Person]):
    """Erase all that is a person's. Their user number and id are kept, so that nothing can bring them back."""

    action = "people.remove"
    permission = Permission.MANAGE_PEOPLE

    person: str

    def run(self, transaction: Transaction) -> Person:
        person = transaction.store.people.get(self.person, damaged_too=True)
        transaction.remove(person)
        transaction.store.people.remember_removal(person)
        return person
