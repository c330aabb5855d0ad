"""Comparing each row of a sheet with the site, and with the other rows."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

from appliance.app.bulk.cells import NONE
from appliance.app.bulk.command import ImportStep
from appliance.app.bulk.differences import differences, end_seconds, values_of
from appliance.app.bulk.matching import Matcher, renames
from appliance.app.bulk.report import BadRow, Change, RowChanges
from appliance.app.bulk.request import Column
from appliance.app.bulk.sheet import Line
from appliance.app.bulk.withdrawn import FormerOwners, GetWithdrawn
from appliance.app.client import Client
from appliance.app.clock import zone_of
from appliance.app.enrolment.storing import template_of, twin_of
from appliance.app.models.commands import GetRecognition, Recognition
from appliance.app.people.changes import CredentialChange
from appliance.config.file import Config
from appliance.domain.credential import card_key
from appliance.domain.errors import ApplianceError, Conflict, Unavailable
from appliance.domain.person import Person, name_key
from appliance.domain.shot import NewFace

UNSTORED = 10**9  # Added to a line, it stands for that line's face in a gallery.
ACCESS_FIELDS = {
    "group": "groups",
    "from": "valid_from",
    "until": "valid_until",
    "suspended": "suspended",
    "extended": "extended",
}

# From a cell of the column `photo` to the face in it.
PhotoReader: TypeAlias = Callable[[str], NewFace]


class Planner:
    """Works out each row's step. Give it every line in turn, and then call `check_cards`."""

    def __init__(
        self,
        client: Client,
        config: Config,
        people: Sequence[Person],
        lines: Sequence[Line],
        read_photo: PhotoReader,
        keep_withdrawn: bool,
    ) -> None:
        self._client, self._config, self._read_photo, self._keep_withdrawn = client, config, read_photo, keep_withdrawn
        self._zone = zone_of(config.time)
        self._matcher, self._withdrawn = Matcher(people, lines), client.send(GetWithdrawn())
        self._former_owners = FormerOwners(people)
        self._holders = {card_key(card.number): person for person in people for card in person.cards}
        self._first_seen: dict[tuple[str, str], int] = {}
        self._afterwards: dict[str, Person] = {}  # Known people as their rows leave them, by id.
        self._taken: list[tuple[Line, str, Person]] = []  # Cards that a row takes from somebody else.
        self.steps: list[ImportStep] = []
        self.rows: list[RowChanges] = []
        self.bad_rows: list[BadRow] = []
        self.notes: list[str] = []
        self.unchanged = self.shots = 0

    def add(self, line: Line) -> None:
        with self._collecting(line):
            known = self._matcher.match(line)
            self._require_first(
                line, *(("staff ID", name_key(line.staff_id)) if line.staff_id else ("name", name_key(line.name)))
            )
            if known:
                self._require_first(line, "person", known.id)
                self._add_known(line, known)
            else:
                self._add_newcomer(line)

    def check_cards(self) -> None:
        """A card may pass to someone else only if its holder's row gives it up."""
        for line, card, holder in self._taken:
            with self._collecting(line):
                if self._afterwards.get(holder.id, holder).card(card):
                    raise Conflict(f"card {card} already belongs to {holder.label}")

    def _add_known(self, line: Line, before: Person) -> None:
        step = self._step(line, before)
        after, changes = self._outcome(step, before)
        if any(change.widens for change in changes):
            regained = self._withdrawn.regained(before, after, self._zone)
            changes = [replace(each, gives_back=each.widens and each.field in regained) for each in changes]
        if self._keep_withdrawn and (kept := [each for each in changes if each.gives_back]):
            step = _without(step, {each.field for each in kept})
            after, changes = self._outcome(step, before)
            self.notes += [
                f"Line {line.number}: {before.name} keeps `{each.field}` as {each.old or NONE}." for each in kept
            ]
        self._afterwards[before.id] = after
        self._keep(line, step, before, after, changes)

    def _add_newcomer(self, line: Line) -> None:
        before = Person(id="", number=0, name=line.name, factors="face", consents=())
        formerly = "removed" if self._withdrawn.was_removed(line) else None
        if not formerly and (owner := self._former_owners.find(line)):
            formerly = f"enrolled as {owner.label}"
        if formerly:
            terms = line.access.applied_to(before, self._config)
            if self._keep_withdrawn or terms.suspended or end_seconds(terms.valid_until, self._zone) < time.time():
                self.notes.append(f"Line {line.number}: {line.name} was {formerly}, and is not added again.")
                return
        step = self._step(line, before)
        after, changes = self._outcome(step, before)
        changes = [Change(each.field, None, each.new) for each in changes]
        if formerly:
            changes.insert(0, Change("person", formerly, "added again", widens=True, gives_back=True))
        self._keep(line, step, before, after, changes)

    def _step(self, line: Line, person: Person) -> ImportStep:
        # Factors that stay as they are must not erase a face.
        factors = None if line.credentials.factors == person.factors else line.credentials.factors
        face = None
        with self._collecting(line):
            face = self._face(line, person)
        return ImportStep(
            line=line.number,
            name=line.name if renames(line, person) else person.name,
            person=person.id or None,
            number=person.number,
            revision=person.revision,
            staff_id=line.staff_id,
            credentials=CredentialChange(factors=factors, cards=self._cards(line, person)),
            access=line.access,
            face=face,
        )

    def _outcome(self, step: ImportStep, before: Person) -> tuple[Person, list[Change]]:
        with_face = before.model_copy(update={"spectra": step.face.spectra}) if step.face else before
        after = step.applied_to(with_face, self._config)
        return after, differences(before, after, self._zone)

    def _keep(self, line: Line, step: ImportStep, before: Person, after: Person, changes: list[Change]) -> None:
        for card in after.valid_cards if step.credentials.cards else ():
            with self._collecting(line):
                self._require_first(line, "card", card_key(card))
                if (holder := self._holders.get(card_key(card))) and holder.id != before.id:
                    self._taken.append((line, card, holder))
        self.notes += _remarks(line, after)
        if step.person and not changes:
            self.unchanged += 1
        else:
            self.steps.append(step)
            widens = any(change.widens for change in changes)
            self.rows.append(RowChanges(line.number, after.name, step.person, tuple(changes), widens))

    @contextmanager
    def _collecting(self, line: Line) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            raise  # The site is at fault, and not the row.
        except ApplianceError as error:
            self.bad_rows.append(BadRow.of(line.number, line.name, error))

    def _require_first(self, line: Line, what: str, key: str) -> None:
        if (first := self._first_seen.setdefault((what, key), line.number)) != line.number:
            raise Conflict(f"has the same {what} as line {first}")

    def _cards(self, line: Line, person: Person) -> tuple[str, ...] | None:
        if line.credentials.cards is None:
            return None
        cards = []
        for card in line.credentials.cards:
            held = person.card(card)
            if held and held.lost:
                self.notes.append(
                    f"Line {line.number}: card {card} is marked as lost, so {person.name} keeps their cards."
                )
                return None
            # A spreadsheet that has dropped the zeros in front has not changed the card.
            cards.append(held.number if held and len(card) <= len(held.number) else card)
        return tuple(cards)

    @cached_property
    def _recognition(self) -> Recognition:
        return self._client.send(GetRecognition())

    def _face(self, line: Line, person: Person) -> NewFace | None:
        if not line.photo:
            return None
        if line.credentials.factors == "credential":
            raise ApplianceError("the factors `credential` store no face, so the row takes no photo")
        if person.spectra:
            self.notes.append(f"Line {line.number}: {person.name} has a face already, so the photo is not used.")
            return None
        if self._keep_withdrawn and person.id and self._withdrawn.history(person).face:
            self.notes.append(f"Line {line.number}: the face of {person.name} was erased, so the photo is not used.")
            return None
        face, gallery = self._read_photo(line.photo), self._recognition.gallery
        if number := twin_of(gallery, face):
            twin = self._recognition.find(number)
            raise Conflict(
                f"this face is already {f'enrolled as {twin.label}' if twin else f'on line {number - UNSTORED}'}"
            )
        gallery.put(UNSTORED + line.number, template_of(face))
        self.shots += len(face.shots)
        return face


def _without(step: ImportStep, columns: set[str]) -> ImportStep:
    """As if these cells were empty."""
    credentials = {field: None for column, field in (("card", "cards"), ("factors", "factors")) if column in columns}
    access = {field: None for column, field in ACCESS_FIELDS.items() if column in columns}
    return step.model_copy(
        update={
            "credentials": step.credentials.model_copy(update=credentials),
            "access": step.access.model_copy(update=access),
        }
    )


def _remarks(line: Line, person: Person) -> Iterator[str]:
    start, values = f"Line {line.number}: {person.name}", values_of(person)
    for column in (Column.CARD, Column.GROUP, Column.FROM, Column.UNTIL):
        if column in line.empty and values[column]:
            yield f"{start} keeps their `{column}`, as its cell is empty; `{NONE}` takes it away."
    if person.lacks:
        other_way = "" if person.spectra or person.factors == "credential" else ", or their factors are `credential`"
        yield f"{start} cannot enter until {person.lacks}{other_way}."
    elif line.photo and person.factors == "credential":
        yield f"{start} still enters by card or PIN alone, since their factors are `credential`."
