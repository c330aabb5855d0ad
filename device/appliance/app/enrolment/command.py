"""Storing an enrolment, and deciding whose it is. It never changes somebody else who has the same name."""

from typing import Self

from appliance.app.enrolment.storing import is_known_face, with_face
from appliance.app.people.changes import AccessChange, CredentialChange, remarks, require_way_in, with_consent
from appliance.app.people.commands import Saved
from appliance.app.request import Command
from appliance.app.transaction import Transaction
from appliance.config.file import Config
from appliance.domain.actor import Actor, Permission
from appliance.domain.credential import SecretHash
from appliance.domain.errors import ApplianceError, Conflict, Cure, Forbidden
from appliance.domain.event import EventKind, FieldChange
from appliance.domain.kinds import Factors
from appliance.domain.person import Person, clean_staff_id, name_key
from appliance.domain.shot import NewFace


class Enrol(Command[Saved]):
    """Add a person, or more shots of one who is known.

    A known person is meant only if `person` or their own staff ID says so, if the face is theirs, or with `replace`.
    """

    action = "people.enrol"
    permission = Permission.ENROL

    name: str
    consent: str
    person: str | None = None  # The id of a known person. The name is then not used.
    staff_id: str | None = None
    face: NewFace | None = None
    factors: Factors | None = None
    cards: tuple[str, ...] = ()  # They join a known person's cards, or with `replace` take their place.
    pin_hash: SecretHash | None = None
    groups: tuple[str, ...] | None = None
    valid_from: str | None = None  # As typed.
    valid_until: str | None = None
    replace: bool = False  # Discard a known person's shots.
    shots_only: bool = False  # A known person may get more shots, and nothing else of theirs may change.

    def as_sent_by(self, actor: Actor) -> Self:
        return self.model_copy(update={"shots_only": Permission.MANAGE_PEOPLE not in actor.permissions})

    def run(self, transaction: Transaction) -> Saved:
        if self.face and self.factors == "credential":
            raise ApplianceError("the factors `credential` store no face, so they take no photo")
        before = self._known_person(transaction) or transaction.newcomer(self.name)
        if before.visitor:
            raise Conflict(f"{before.label} has a pass, and cannot be enrolled")
        changes_terms = self.replace or self._with_terms(before, transaction.state.config) != before
        if self.shots_only and before.revision and changes_terms:
            raise Forbidden(f"{before.label} is enrolled already, and only a manager may do more than add shots")
        if before.spectra and self.factors == "credential" and not self.replace:
            raise Conflict(f"{before.label} has a face enrolled, which this would erase", Cure.REPLACE_FACE)
        person, shot_changes = with_consent(before, self.consent), []
        if self.face:
            faces = transaction.store.faces
            shots_before = faces.count_shots(person.number) or None
            person = with_face(transaction, person, self.face, self.replace)
            shot_changes.append(FieldChange(field="shots", old=shots_before, new=faces.count_shots(person.number)))
        person = self._with_terms(person, transaction.state.config)
        if self.factors or not before.revision:
            require_way_in(person)
        person = transaction.save(before, person, EventKind.ENROLLED, *shot_changes)
        return Saved(person=person, notes=remarks(before, person))

    def check_terms(self, config: Config) -> None:
        """Finds a mistyped ID, card, group or date before anyone has sat for the camera."""
        self._with_terms(Person(id="", number=0, name=self.name, factors="face", consents=()), config)

    def _with_terms(self, person: Person, config: Config) -> Person:
        if self.staff_id is not None:
            person = person.model_copy(update={"staff_id": clean_staff_id(self.staff_id)})
        credentials = CredentialChange(
            factors=self.factors,
            cards=() if self.replace and self.cards else None,
            add_cards=self.cards,
            pin_hash=self.pin_hash,
        )
        access = AccessChange(groups=self.groups, valid_from=self.valid_from, valid_until=self.valid_until)
        return access.applied_to(credentials.applied_to(person), config)

    def _known_person(self, transaction: Transaction) -> Person | None:
        people = transaction.store.people
        if self.person:
            return people.get(self.person)
        if self.staff_id is not None and (holder := people.by_staff_id(clean_staff_id(self.staff_id))):
            if name_key(holder.name) != name_key(self.name):
                raise Conflict(f"the staff ID {holder.staff_id!r} already belongs to {holder.label}")
            return holder
        # A staff ID that nobody has tells this person from every namesake who has another.
        namesakes = [
            each for each in people.called(self.name) if not (each.visitor or (self.staff_id and each.staff_id))
        ]
        for namesake in namesakes:
            if self.face and is_known_face(transaction.state, namesake, self.face):
                return namesake
        if self.staff_id or not namesakes:
            return None
        if self.replace and len(namesakes) == 1:
            return namesakes[0]
        labels = " and ".join(each.label for each in namesakes[:3])
        how = "with another face" if self.face and all(each.spectra for each in namesakes) else "already"
        raise Conflict(f"{labels} {'is' if len(namesakes) == 1 else 'are'} enrolled {how}", Cure.SAY_WHICH_NAMESAKE)
