"""People and visitors' passes."""

from typing import Annotated, Self

from flask import Response
from pydantic import Field

from appliance.app.bulk.export import ExportPeople
from appliance.app.people.changes import AccessChange, CredentialChange
from appliance.app.people.commands import ChangePerson, RemovePerson, Saved
from appliance.app.people.disclosure import ExportPerson
from appliance.app.people.queries import GetPerson, GetShotPicture
from appliance.app.people.report import ShowPerson
from appliance.app.people.search import LARGEST_PAGE, PAGE_SIZE, PeopleFilter, SearchPeople
from appliance.app.people.visitors import MOST_USES, IssuePass, WithdrawPass
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.credential import MOST_CARDS, clean_pin, hash_secret
from appliance.domain.event import code_of
from appliance.domain.kinds import Factors, Spectrum
from appliance.domain.person import Consent, Person
from appliance.domain.shot import Shot
from appliance.web.api.events import LogEntry, entries_of
from appliance.web.api.routing import Body, Name, next_page, operation
from appliance.web.context import client, download

Cards = Annotated[list[str], Field(max_length=MOST_CARDS)]
Groups = Annotated[list[Name], Field(max_length=1000, description="With none, they may enter at any time.")]
WhenText = Annotated[str, Field(min_length=1, description="A day, a day and a time, or like +2h, in the site's zone.")]


class PersonPath(Checked):
    """Names one person."""

    id: str = Field(description="Their id, or `staff:` and their staff ID, or `user:` and their user number.")

    def person(self, damaged_too: bool = False) -> Person:
        return client().send(GetPerson(key=self.id, damaged_too=damaged_too))


class ShotPath(PersonPath):
    """Names one of a person's shots."""

    shot: int = Field(ge=0, le=10**9)


class PersonRecord(Checked):
    """Someone who is enrolled, or a visitor, as `people list --json` gives them."""

    id: str
    number: int = Field(description="Typed before a PIN.")
    revision: int
    name: str
    staff_id: str | None
    factors: Factors
    cards: list[str]
    lost_cards: list[str]
    pin: bool
    wrong_pins: int
    spectra: list[Spectrum] = Field(description="Those in which a face is enrolled.")
    groups: list[str]
    valid_from: str | None
    valid_until: str | None
    suspended: bool
    extended: bool
    visitor: bool
    uses_left: int | None
    consents: list[Consent]

    @classmethod
    def of(cls, person: Person, **more: object) -> Self:
        return cls.model_validate({key: value for key, value in person.disclosed().items() if key != "card"} | more)


class SavedPerson(PersonRecord):
    """A person after a change."""

    notes: list[str] = Field(description="What the change has done that may not have been expected.")

    @classmethod
    def after(cls, saved: Saved, *notes: str) -> Self:
        return cls.of(saved.person, notes=[*saved.notes, *notes])


class PeopleQuery(PeopleFilter):
    """Which people, and which page of them."""

    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=PAGE_SIZE, ge=1, le=LARGEST_PAGE)


class People(Checked):
    """One page of people, by name."""

    items: list[PersonRecord]
    total: int
    next: str | None
    damaged: list[int] = Field(description="The user numbers of those whose record cannot be read.")


class PersonChange(Body):
    """Whatever is left out stays as it is. Null takes a staff ID, a PIN or a date away."""

    revision: int | None = Field(default=None, description="If given, it must still be theirs.")
    name: str | None = None
    staff_id: Annotated[str, Field(min_length=1)] | None = None
    factors: Factors | None = Field(default=None, description="`credential` erases their face.")
    cards: Cards | None = Field(default=None, description="In place of all their valid cards.")
    add_cards: Cards = Field(default=[])
    drop_cards: Cards = Field(default=[])
    lost_cards: Cards = Field(default=[], description="To refuse with an alarm.")
    pin: str | None = None
    groups: Groups | None = None
    valid_from: WhenText | None = None
    valid_until: WhenText | None = None
    suspended: bool | None = None
    extended: bool | None = None
    drop_shots: list[int] = Field(default=[], max_length=100)


class ShotRecord(Checked):
    """One enrolled shot, and how well it serves."""

    shot: Shot
    likeness: float | None
    flaw: str | None
    pictured: bool


class Diagnosis(Checked):
    """Why someone is refused, and what to do about it."""

    barred: str | None = Field(description="The code of the reason for which the rules would refuse them now.")
    shots: list[ShotRecord]
    grants: int = Field(description="Among their recent attempts.")
    refusals: list[LogEntry]
    advice: list[str]


class PassRequest(Body):
    """A visitor's pass to issue."""

    name: str
    valid_until: WhenText
    valid_from: WhenText | None = None
    groups: Groups = Field(default=[])
    uses: int | None = Field(default=None, ge=1, le=MOST_USES)
    qr: bool = False


class NewPass(Checked):
    """A pass with its secrets, which cannot be shown again."""

    person: PersonRecord
    user: int
    pin: str
    qr_text: str | None = Field(description="To draw as a QR code.")


@operation("GET", "/people", Permission.VIEW)
def list_people(query: PeopleQuery) -> People:
    """Search the people and the visitors."""
    page, reached = client().send(SearchPeople(**dict(query))), query.offset + query.limit
    following = next_page({"offset": reached} if reached < page.count else None)
    return People(items=list(map(PersonRecord.of, page.people)), total=page.count, next=following, damaged=page.damaged)


@operation("GET", "/people.csv", Permission.MANAGE_PEOPLE, media="text/csv")
def export_people(query: PeopleFilter) -> Response:
    """The people as a spreadsheet that can be imported again."""
    return download("people.csv", "text/csv", client().send(ExportPeople(**dict(query))))


@operation("GET", "/people/<id>", Permission.VIEW)
def get_person(path: PersonPath) -> PersonRecord:
    """One person."""
    return PersonRecord.of(path.person())


@operation("PATCH", "/people/<id>", Permission.MANAGE_PEOPLE)
def change_person(path: PersonPath, body: PersonChange) -> SavedPerson:
    """Change, suspend or resume a person."""
    nulled = {key for key in body.model_fields_set if getattr(body, key) is None}
    given = body.model_dump(exclude_none=True) | dict.fromkeys(nulled & {"staff_id", "valid_from", "valid_until"}, "")
    given |= {"pin_hash": pin_hash(given.pop("pin", None)), "drop_pin": "pin" in nulled}
    credentials = CredentialChange(**{key: given.pop(key) for key in given.keys() & CredentialChange.model_fields})
    access = AccessChange(**{key: given.pop(key) for key in given.keys() & AccessChange.model_fields})
    change = ChangePerson(person=path.person().id, credentials=credentials, access=access, **given)
    return SavedPerson.after(client().send(change))


@operation("DELETE", "/people/<id>", Permission.MANAGE_PEOPLE)
def remove_person(path: PersonPath) -> None:
    """Erase a person for good."""
    client().send(RemovePerson(person=path.person(damaged_too=True).id))


@operation("GET", "/people/<id>/diagnosis", Permission.VIEW)
def diagnose_person(path: PersonPath) -> Diagnosis:
    """A person's shots and recent refusals, with advice."""
    report = client().send(ShowPerson(person=path.person().id))
    return Diagnosis(
        barred=report.barred and code_of(report.barred),
        shots=[ShotRecord(shot=e.shot, likeness=e.likeness, flaw=e.flaw, pictured=e.pictured) for e in report.shots],
        grants=report.grants,
        refusals=entries_of(each.event for each in report.refusals if each.probably_them),
        advice=[each.text for each in report.advice],
    )


@operation("GET", "/people/<id>/shots/<int:shot>", Permission.ENROL, media="image/jpeg")
def get_shot(path: ShotPath) -> Response:
    """The picture of an enrolled shot."""
    return Response(client().send(GetShotPicture(person=path.person().id, shot=path.shot)), mimetype="image/jpeg")


@operation("GET", "/people/<id>/export", Permission.MANAGE_PEOPLE, media="application/zip")
def export_person(path: PersonPath) -> Response:
    """All that is held about a person."""
    person = path.person()
    archive = client().send(ExportPerson(person=person.id))
    return download(f"user-{person.number}.zip", "application/zip", iter([archive]))


@operation("POST", "/passes", Permission.ISSUE_PASSES, status=201)
def issue_pass(body: PassRequest) -> NewPass:
    """Give a visitor a PIN, and perhaps a QR code."""
    issued = client().send(IssuePass(**dict(body)))
    return NewPass(
        person=PersonRecord.of(issued.person), user=issued.person.number, pin=issued.pin, qr_text=issued.qr_text
    )


@operation("DELETE", "/passes/<id>", Permission.ISSUE_PASSES)
def withdraw_pass(path: PersonPath) -> None:
    """End a pass, and erase its visitor."""
    client().send(WithdrawPass(person=path.person().id))


def pin_hash(pin: str | None) -> str | None:
    return None if pin is None else hash_secret(clean_pin(pin))
