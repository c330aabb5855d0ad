"""People in bulk: storing the rows of a sheet that has been checked, all or none."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Self

from pydantic import PrivateAttr

from appliance.app.enrolment.storing import with_face
from appliance.app.people.changes import AccessChange, CredentialChange, with_consent
from appliance.app.request import Command
from appliance.app.running_door import RunningDoor
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.config.file import Config
from appliance.domain.actor import DOOR, Actor, Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError
from appliance.domain.event import EventKind, FieldChange
from appliance.domain.person import Person, clean_name, clean_staff_id
from appliance.domain.shot import NewFace
from appliance.store.draft import Draft


class ImportStep(Checked):
    """What one row changes."""

    line: int
    name: str
    person: str | None  # The id of a known person, or None for a newcomer.
    number: int  # Their user number, and their revision when the row was checked.
    revision: int
    staff_id: str | None
    credentials: CredentialChange
    access: AccessChange
    face: NewFace | None

    @property
    def changes_face(self) -> bool:
        return bool(self.face or self.credentials.factors == "credential")

    def applied_to(self, person: Person, config: Config) -> Person:
        staff_id = person.staff_id or (self.staff_id and clean_staff_id(self.staff_id))
        person = person.model_copy(update={"name": clean_name(self.name), "staff_id": staff_id})
        return self.access.applied_to(self.credentials.applied_to(person), config)


class ImportPeople(Command[bool]):
    """Store rows in one transaction. It is refused if one of their people has been changed since the check.

    Checking, hashing and encrypting happen in a draft, so cards wait only while finished rows are written. The reply
    is False, with nothing stored, if the site changed under the draft; the command can then be sent again.
    """

    action = "people.import"
    permission = Permission.MANAGE_PEOPLE

    source: str
    consent: str | None
    steps: tuple[ImportStep, ...]
    actor: str = DOOR  # Known before the site is locked, so that the log's entries can be made ready.

    _draft: Draft = PrivateAttr()
    _drafted: Transaction = PrivateAttr()

    def as_sent_by(self, actor: Actor) -> Self:
        return self.model_copy(update={"actor": actor.name})

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        known = [step for step in self.steps if step.person]
        with closing(SiteState(state.site)) as copy:
            copy.config = state.config
            if any(step.face for step in self.steps):
                copy.gallery  # noqa: B018  Loaded now, since a draft holds only the faces that it changes.
            faces = [step.number for step in known if step.changes_face]
            self._draft = Draft(copy.store, [step.number for step in known], faces)
            self._drafted = Transaction(copy, self.actor)
            with copy.store.database.reading():
                self._write(self._drafted)
            now = time.time()
            self._draft.finish(self.actor, now)
            self._drafted.events = [event.model_copy(update={"time": now}) for event in self._drafted.events]

    def run(self, transaction: Transaction) -> bool:
        drafted = self._drafted
        if not self._draft.store_in(transaction.store):
            return False
        transaction.events += drafted.events
        transaction.touched |= drafted.touched
        transaction.records_only |= drafted.records_only
        transaction.roll_changed, transaction.erased = drafted.roll_changed, drafted.erased
        return True

    def _write(self, transaction: Transaction) -> None:
        people, before = transaction.store.people, []
        for step in self.steps:
            with self._on_line(step):
                before.append(
                    people.get(step.person, step.revision) if step.person else transaction.newcomer(step.name)
                )
            # Cards are let go first, so that two people can swap theirs.
            for card in before[-1].valid_cards if step.credentials.cards is not None else ():
                people.release_card(card)
        for step, person in zip(self.steps, before, strict=True):
            with self._on_line(step):
                self._write_step(transaction, step, person)

    def _write_step(self, transaction: Transaction, step: ImportStep, before: Person) -> None:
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
        if not step.face and person.spectra == before.spectra:
            transaction.records_only.add(person.number)
        transaction.save(before, person, EventKind.ENROLLED if enrolled else EventKind.CHANGED, *shot_changes)

    @contextmanager
    def _on_line(self, step: ImportStep) -> Iterator[None]:
        try:
            yield
        except ApplianceError as error:
            raise error.reworded(f"{self.source}, line {step.line}: {error}") from error
