"""People in bulk: what a sheet would change, and changing it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TypeAlias

from appliance.app.control import Change, Writer
from appliance.app.people.changes import (
    AccessChange,
    Biometric,
    Credentials,
    newcomer,
    save,
    settle,
    with_consent,
    with_face,
)
from appliance.app.people.sheet import NONE, Line, Sheet, on_line
from appliance.app.site import Site
from appliance.app.state import SiteState, unpack
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person, card_key, clean_consent, name_key
from appliance.recognition.scoring import template
from appliance.recognition.shots import is_duplicate

# Cards wait while a batch is stored, so it is small. A face counts as this many rows.
BATCH, FACE_WEIGHT = 100, 10
UNSTORED = 10**9  # Added to a line, it stands for that line's face in a gallery.
FIELDS = {
    "card": "card",
    "group": "groups",
    "from": "valid_from",
    "until": "valid_until",
    "factors": "factors",
    "suspended": "suspended",
    "extended": "extended",
}

# From a cell of the column `photo` to the face in it. It runs the networks, so never in the daemon's own process.
FaceReader: TypeAlias = Callable[[str], Biometric]


class Step(Checked):
    line: int
    name: str
    new: bool
    credentials: Credentials
    terms: AccessChange
    face: Biometric | None
    changes: tuple[str, ...]  # In words.


@dataclass(frozen=True)
class Plan:
    source: str
    batches: tuple[tuple[Step, ...], ...]
    unchanged: int
    notes: tuple[str, ...]

    @property
    def steps(self) -> list[Step]:
        return sorted((step for batch in self.batches for step in batch), key=lambda step: step.line)

    @property
    def needs_consent(self) -> bool:
        return any(step.new or step.face for step in self.steps)


class ImportPeople(Change):
    source: str
    consent: str | None
    steps: tuple[Step, ...]

    def run(self, registry: SiteState) -> None:
        store, people = registry.store, []
        with store.database.transaction():
            for step in self.steps:
                if step.credentials.card is not None and (known := store.people.by_name(step.name)) and known.card:
                    store.people.release_card(known.card)
            for step in self.steps:
                with on_line(self.source, step.line):
                    person = newcomer(store, step.name) if step.new else store.people.named(step.name)
                    if enrolled := bool(step.new or step.face):
                        person = with_consent(person, self.consent or "")
                    if step.face:
                        person = with_face(registry, person, step.face)
                    people.append(step.terms.applied_to(step.credentials.put_on(person), registry.config.groups))
                    save(store, people[-1], step.terms, "enrolled" if enrolled else "changed")
        settle(registry, people, erased=not all(step.new for step in self.steps))


def plan_import(
    site: Site,
    sheet: Sheet,
    read_face: FaceReader,
    track: Callable[[Sequence[Line]], Iterable[Line]] = iter,
) -> Plan:
    """Changes nothing, so it is also the dry run. A bad row is an error that names its line."""
    with closing(SiteState(site)) as registry:
        planner = _Planner(registry, sheet, read_face)
        steps = []
        for line in track(sheet.lines):
            with on_line(sheet.source, line.number):
                steps.append(planner.step(line))
    changing = [step for step in steps if step.changes]
    batches = tuple(_batches(changing, planner.swapping))
    return Plan(sheet.source, batches, len(steps) - len(changing), tuple(planner.notes))


def carry_out(plan: Plan, consent: str | None, writer: Writer) -> None:
    if plan.needs_consent:
        clean_consent(consent or "")
    for done, batch in enumerate(plan.batches):
        try:
            writer.perform(ImportPeople(source=plan.source, consent=consent, steps=batch))
        except ApplianceError as error:
            if not done:
                raise
            raise ApplianceError(f"{error}; earlier rows are stored, and importing again does the rest") from error


class _Planner:
    """Its registry is its own, so the faces that it adds to the gallery reach no door."""

    def __init__(self, registry: SiteState, sheet: Sheet, read_face: FaceReader) -> None:
        self._registry, self._read_face = registry, read_face
        self._known = {name_key(person.name): person for person in registry.store.people}
        self._holders = {card_key(person.card): person for person in self._known.values() if person.card}
        self._recarded = {name_key(line.name): line.credentials.card for line in sheet.lines}
        self._lines: dict[str, int] = {}  # Where each name and each card was first seen.
        self.swapping: set[str] = set()  # Those who give or take another's card, and so must change together.
        self.notes = [f"The column {heading!r} is not used." for heading in sheet.ignored]

    def step(self, line: Line) -> Step:
        self._require_first(f"name {name_key(line.name)}", line)
        known = self._known.get(name_key(line.name))
        before = known or Person(id="", number=0, name=line.name, factors="face", consents=())
        if card := line.credentials.card:
            self._claim_card(card, line)
            # A spreadsheet that has dropped the zeros in front has not changed the card.
            if before.card and card_key(card) == card_key(before.card) and len(card) <= len(before.card):
                line = replace(line, credentials=line.credentials.model_copy(update={"card": None}))
        face = self._face(line, before)
        after = before
        if face:
            factors = "credential+face" if before.factors == "credential" else before.factors
            after = before.model_copy(update={"spectra": face.spectra, "factors": factors})
        after = line.terms.applied_to(line.credentials.put_on(after), self._registry.config.groups)
        self._remark(line, after)
        changes = [] if known else ["new"]
        changes += [
            f"{column} {_shown(getattr(after, field))}"
            for column, field in FIELDS.items()
            if getattr(after, field) != getattr(before, field)
        ]
        changes += ["face enrolled"] if face else ["face erased"] if before.spectra and not after.spectra else []
        return Step(
            line=line.number,
            name=before.name,
            new=not known,
            credentials=line.credentials,
            terms=line.terms,
            face=face,
            changes=tuple(changes),
        )

    def _require_first(self, key: str, line: Line) -> None:
        if (first := self._lines.setdefault(key, line.number)) != line.number:
            raise ApplianceError(f"has the same {key.split()[0]} as line {first}")

    def _claim_card(self, card: str, line: Line) -> None:
        self._require_first(f"card {card_key(card)}", line)
        holder = self._holders.get(card_key(card))
        if holder and name_key(holder.name) != name_key(line.name):
            next_card = self._recarded.get(name_key(holder.name))
            if next_card is None or (next_card and card_key(next_card) == card_key(card)):
                raise ApplianceError(f"card {card} already belongs to {holder.name!r}")
            self.swapping |= {name_key(holder.name), name_key(line.name)}

    def _face(self, line: Line, person: Person) -> Biometric | None:
        if not line.photo:
            return None
        if line.credentials.factors == "credential":
            raise ApplianceError("the factors `credential` store no face, so the row takes no photo")
        if person.spectra:
            self.notes.append(f"Line {line.number}: {person.name} has a face already, so the photo is not used.")
            return None
        face, gallery = self._read_face(line.photo), self._registry.gallery
        nearest = gallery.best(template([unpack(face.template)]))
        if nearest and is_duplicate(nearest):
            twin = self._registry.store.people.by_number(nearest.person)
            whose = f"enrolled as {twin.name!r}" if twin else f"on line {nearest.person - UNSTORED}"
            raise ApplianceError(f"this face is already {whose}")
        gallery.put(UNSTORED + line.number, unpack(face.template))
        return face

    def _remark(self, line: Line, person: Person) -> None:
        start = f"Line {line.number}: {person.name}"
        for column in ("card", "group", "from", "until"):
            if column in line.empty and getattr(person, FIELDS[column]):
                self.notes.append(f"{start} keeps their `{column}`, as its cell is empty; `{NONE}` takes it away.")
        if person.factors != "credential" and not person.spectra:
            self.notes.append(f"{start} cannot enter until a face is enrolled, or their factors are `credential`.")
        elif person.factors != "face" and not (person.card or person.pin_hash):
            self.notes.append(f"{start} cannot enter until they have a card or PIN.")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ("; ".join(value) if isinstance(value, tuple) else str(value or "")) or NONE


def _batches(steps: list[Step], together: set[str]) -> Iterator[tuple[Step, ...]]:
    batch, weight = [step for step in steps if name_key(step.name) in together], len(together)
    for step in steps:
        if name_key(step.name) not in together:
            if weight >= BATCH:
                yield tuple(batch)
                batch, weight = [], 0
            batch.append(step)
            weight += FACE_WEIGHT * len(step.face.crops) if step.face else 1
    if batch:
        yield tuple(batch)
