"""People in bulk: working out what a sheet would change, and then sending it in batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from appliance.app.bulk.command import ImportPeople, ImportStep
from appliance.app.bulk.sheet import NONE, Line, Sheet, on_line
from appliance.app.client import Client
from appliance.app.enrolment.storing import template_of, twin_of
from appliance.app.models.commands import GetRecognition, Recognition
from appliance.app.people.changes import CredentialChange
from appliance.app.people.queries import ListPeople
from appliance.domain.credential import card_key
from appliance.domain.errors import ApplianceError, Conflict
from appliance.domain.person import Person, clean_consent, name_key
from appliance.domain.shot import NewFace
from appliance.domain.when import in_words

# Cards wait while a batch is stored, so it is small. A shot counts as this many rows.
BATCH, SHOT_WEIGHT = 100, 10
UNSTORED = 10**9  # Added to a line, it stands for that line's face in a gallery.

# From a cell of the column `photo` to the face in it.
PhotoReader: TypeAlias = Callable[[str], NewFace]


@dataclass(frozen=True)
class ImportPlan:
    """The changes that a sheet would make, in the batches in which they are stored."""

    source: str
    batches: tuple[tuple[ImportStep, ...], ...]
    unchanged: int
    notes: tuple[str, ...]

    @property
    def steps(self) -> list[ImportStep]:
        return sorted((step for batch in self.batches for step in batch), key=lambda step: step.line)

    @property
    def needs_consent(self) -> bool:
        return any(step.face or not step.person for step in self.steps)

    @property
    def counts(self) -> str:
        steps = self.steps
        new = sum(not step.person for step in steps)
        return f"{new} new, {len(steps) - new} changed, {self.unchanged} unchanged"


def plan_import(
    client: Client, sheet: Sheet, read_photo: PhotoReader, track: Callable[[Sequence[Line]], Iterable[Line]] = iter
) -> ImportPlan:
    """Changes nothing, so it is also the dry run. A bad row is an error that names its line."""
    planner, steps = _Planner(client, sheet, read_photo), []
    for line in track(sheet.lines):
        with on_line(sheet.source, line.number):
            steps.append(planner.step(line))
    changing = [step for step in steps if step.changes]
    batches = tuple(_batches(changing, planner.swapping))
    return ImportPlan(sheet.source, batches, len(steps) - len(changing), tuple(planner.notes))


def carry_out(client: Client, plan: ImportPlan, consent: str | None) -> None:
    if plan.needs_consent:
        clean_consent(consent or "")
    for done, batch in enumerate(plan.batches):
        try:
            client.send(ImportPeople(source=plan.source, consent=consent, steps=batch))
        except ApplianceError as error:
            if not done:
                raise
            raise error.reworded(f"{error}; earlier rows are stored, and importing again does the rest") from error


class _Planner:
    """Compares each row with the site, and with the rows before it."""

    def __init__(self, client: Client, sheet: Sheet, read_photo: PhotoReader) -> None:
        self._client, self._read_photo, self._config = client, read_photo, client.site.config()
        people = [person for person in client.send(ListPeople()) if not person.visitor]
        self._called: defaultdict[str, list[Person]] = defaultdict(list)
        for person in people:
            self._called[name_key(person.name)].append(person)
        self._by_staff_id = {name_key(person.staff_id): person for person in people if person.staff_id}
        self._holders = {card_key(card.number): person for person in people for card in person.cards}
        self._without_id = {name_key(line.name) for line in sheet.lines if not line.staff_id}
        self._known: dict[int, Person | None] = {}  # Whom each line is about.
        for line in sheet.lines:
            with on_line(sheet.source, line.number):
                self._known[line.number] = self._match(line)
        self._line_of = {known.id: line for line in sheet.lines if (known := self._known[line.number])}
        self._first_seen: dict[tuple[str, str], int] = {}
        self.swapping: set[int] = set()  # The lines that give or take another's card, and so are stored together.
        self.notes = [f"The column {heading!r} is not used." for heading in sheet.ignored]

    def step(self, line: Line) -> ImportStep:
        known = self._known[line.number]
        self._require_first(
            line, *(("staff ID", name_key(line.staff_id)) if line.staff_id else ("name", name_key(line.name)))
        )
        if known:
            self._require_first(line, "person", known.id)
        before = known or Person(id="", number=0, name=line.name, factors="face", consents=())
        # Factors that stay as they are must not erase a face.
        factors = None if line.credentials.factors == before.factors else line.credentials.factors
        face = self._face(line, before)
        step = ImportStep(
            line=line.number,
            name=before.name,
            person=known and known.id,
            revision=before.revision,
            staff_id=line.staff_id,
            credentials=CredentialChange(factors=factors, cards=self._cards(line, before)),
            access=line.access,
            face=face,
        )
        after = step.applied_to(before.model_copy(update={"spectra": face.spectra}) if face else before, self._config)
        self._remark(line, after)
        return step.model_copy(update={"changes": (*(() if known else ("new",)), *_differences(before, after))})

    def _match(self, line: Line) -> Person | None:
        """By staff ID where the row has a known one, and otherwise by name."""
        namesakes = self._called[name_key(line.name)]
        without_id = next((each for each in namesakes if not each.staff_id), None)
        if line.staff_id:
            holder = self._by_staff_id.get(name_key(line.staff_id))
            if holder and holder not in namesakes:
                raise Conflict(f"the staff ID {line.staff_id!r} belongs to {holder.label}, who has another name")
            return holder or (None if name_key(line.name) in self._without_id else without_id)
        if len(namesakes) > 1 and not without_id:
            raise Conflict(f"{len(namesakes)} people are called {line.name!r}; give the row a staff ID")
        return without_id or next(iter(namesakes), None)

    def _require_first(self, line: Line, what: str, key: str) -> None:
        if (first := self._first_seen.setdefault((what, key), line.number)) != line.number:
            raise Conflict(f"has the same {what} as line {first}")

    def _cards(self, line: Line, person: Person) -> tuple[str, ...] | None:
        if line.credentials.cards is None:
            return None
        if lost := _lost_among(line, person):
            self.notes.append(f"Line {line.number}: card {lost} is marked as lost, so {person.name} keeps their cards.")
            return None
        cards = []
        for card in line.credentials.cards:
            self._claim_card(card, line, person)
            held = person.card(card)
            # A spreadsheet that has dropped the zeros in front has not changed the card.
            cards.append(held.number if held and len(card) <= len(held.number) else card)
        return tuple(cards)

    def _claim_card(self, card: str, line: Line, person: Person) -> None:
        self._require_first(line, "card", card_key(card))
        holder = self._holders.get(card_key(card))
        if holder is None or holder.id == person.id:
            return
        theirs = self._line_of.get(holder.id)
        next_cards = None if theirs is None or _lost_among(theirs, holder) else theirs.credentials.cards
        kept = (*holder.lost_cards, *(holder.valid_cards if next_cards is None else next_cards))
        if theirs is None or card_key(card) in map(card_key, kept):
            raise Conflict(f"card {card} already belongs to {holder.label}")
        self.swapping |= {theirs.number, line.number}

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
        face, gallery = self._read_photo(line.photo), self._recognition.gallery
        if number := twin_of(gallery, face):
            twin = self._recognition.find(number)
            raise Conflict(
                f"this face is already {f'enrolled as {twin.label}' if twin else f'on line {number - UNSTORED}'}"
            )
        gallery.put(UNSTORED + line.number, template_of(face))
        return face

    def _remark(self, line: Line, person: Person) -> None:
        start, cells = f"Line {line.number}: {person.name}", _columns(person)
        for column in ("card", "group", "from", "until"):
            if column in line.empty and cells[column] != NONE:
                self.notes.append(f"{start} keeps their `{column}`, as its cell is empty; `{NONE}` takes it away.")
        if person.lacks:
            other_way = (
                "" if person.spectra or person.factors == "credential" else ", or their factors are `credential`"
            )
            self.notes.append(f"{start} cannot enter until {person.lacks}{other_way}.")
        elif line.photo and person.factors == "credential":
            self.notes.append(f"{start} still enters by card or PIN alone, since their factors are `credential`.")


def _lost_among(line: Line, person: Person) -> str | None:
    lost = set(map(card_key, person.lost_cards))
    return next((card for card in line.credentials.cards or () if card_key(card) in lost), None)


def _columns(person: Person) -> dict[str, str]:
    return {
        "staff_id": person.staff_id or NONE,
        "card": "; ".join(person.valid_cards) or NONE,
        "group": "; ".join(person.groups) or NONE,
        "from": in_words(person.valid_from) if person.valid_from else NONE,
        "until": in_words(person.valid_until) if person.valid_until else NONE,
        "factors": person.factors,
        "suspended": "yes" if person.suspended else "no",
        "extended": "yes" if person.extended else "no",
    }


def _differences(before: Person, after: Person) -> Iterator[str]:
    old = _columns(before)
    yield from (f"{column} {value}" for column, value in _columns(after).items() if value != old[column])
    yield from (f"card {card} withdrawn" for card in before.valid_cards if not after.card(card))
    if bool(after.spectra) != bool(before.spectra):
        yield "face enrolled" if after.spectra else "face erased"


def _batches(steps: list[ImportStep], together: set[int]) -> Iterator[tuple[ImportStep, ...]]:
    batch, weight = [step for step in steps if step.line in together], len(together)
    for step in steps:
        if step.line not in together:
            if weight >= BATCH:
                yield tuple(batch)
                batch, weight = [], 0
            batch.append(step)
            weight += SHOT_WEIGHT * len(step.face.shots) if step.face else 1
    if batch:
        yield tuple(batch)
