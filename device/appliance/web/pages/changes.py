"""Changing and removing a person. Every button on their page sends the whole form, so nothing typed is lost."""

from flask import Blueprint, Response, g, request, url_for
from flask.typing import ResponseReturnValue

from appliance.app.people.changes import AccessChange, CredentialChange
from appliance.app.people.commands import ChangePerson, RemovePerson, Saved
from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError
from appliance.domain.person import Person
from appliance.domain.when import When, in_words
from appliance.web.context import client, needs
from appliance.web.cures import STATUS, with_cure
from appliance.web.doors import go_to_confirmed, note_confirmation
from appliance.web.pages.fields import typed_cards, typed_factors, typed_pin_hash
from appliance.web.pages.people import PERSON, form_digest, numbered, person_page

pages = Blueprint("changes", __name__)


@pages.post(PERSON)
@needs(Permission.MANAGE_PEOPLE)
def change(number: int) -> Response:
    """The form carries the revision that it showed, so a page left open cannot undo a change made elsewhere since."""
    return _show(client().send(_edits(numbered(number), _shown_revision())), "Changed")


@pages.post(f"{PERSON}/suspend")
@needs(Permission.MANAGE_PEOPLE)
def suspend(number: int) -> ResponseReturnValue:
    """Resuming is one change with what was typed, since that may be the limit on the access that it gives back."""
    person = numbered(number)
    if request.form["state"] != "off":
        return _take_away(person, ChangePerson(person=person.id, access=AccessChange(suspended=True)), "Suspended")
    unedited = ChangePerson(person=person.id, revision=_shown_revision())
    command = _edits(person, _shown_revision()) if _edited() else unedited
    access = command.access.model_copy(update={"suspended": False})
    return _show(client().send(command.model_copy(update={"access": access})), "Resumed")


@pages.post(f"{PERSON}/card")
@needs(Permission.MANAGE_PEOPLE)
def take_card(number: int) -> ResponseReturnValue:
    person, (dropped, lost) = numbered(number), (tuple(request.form.getlist(key)) for key in ("drop", "lost"))
    credentials = CredentialChange(drop_cards=dropped, lost_cards=lost)
    return _take_away(person, ChangePerson(person=person.id, credentials=credentials), "Changed")


@pages.post(f"{PERSON}/shots")
@needs(Permission.MANAGE_PEOPLE)
def drop_shot(number: int) -> ResponseReturnValue:
    """A shot's number may have been given to another since, so this needs a fresh page."""
    person, shots = numbered(number), frozenset(request.form.getlist("shot", type=int))
    command = ChangePerson(person=person.id, revision=_shown_revision(), drop_shots=shots)
    return _take_away(person, command, "Dropped a shot of")


@pages.post(f"{PERSON}/remove")
@needs(Permission.MANAGE_PEOPLE)
def remove(number: int) -> Response:
    if "sure" not in request.form:
        raise ApplianceError("removing someone cannot be undone; tick the box to confirm", field="sure")
    removed = client().send(RemovePerson(person=numbered(number, damaged_too=True).id))
    return go_to_confirmed(url_for("people.everyone"), f"Removed {removed.name}.", user=removed.number)


def _take_away(before: Person, command: ChangePerson, done: str) -> ResponseReturnValue:
    """Taking access away works from any page, however old, and whatever is wrong with the rest of its form."""
    saved = client().send(command)
    if not _edited():
        return _show(saved, done)
    only_change_since = before.revision == _shown_revision() >= saved.person.revision - 1
    revision = saved.person.revision if only_change_since else _shown_revision()
    try:
        edited = client().send(_edits(before, revision))
    except ApplianceError as error:
        g.session.notices += [f"{done} {saved.person.name}. What you typed is not saved yet.", *saved.notes]
        note_confirmation(before.number)
        page = person_page(saved.person, request.form, revision=revision, error=with_cure(error), field=error.field)
        return page, STATUS[error.kind]
    return _show(edited, done, "What you typed is saved too.", *(set(saved.notes) - set(edited.notes)))


def _edited() -> bool:
    return request.form.get("shown") not in (None, form_digest(request.form))


def _edits(shown: Person, revision: int) -> ChangePerson:
    form = request.form

    def edited(key: str, was: str | When | None) -> str | None:
        typed, was = form.get(key), was if isinstance(was, str) else in_words(was) if was else ""
        return None if typed is None or typed.strip() == was else typed.strip()

    credentials = CredentialChange(
        factors=typed_factors(edited("factors", shown.factors)),
        add_cards=typed_cards(),
        pin_hash=typed_pin_hash(),
        drop_pin="no_pin" in form,
    )
    access = AccessChange(
        groups=tuple(form.getlist("groups")),
        valid_from=edited("valid_from", shown.valid_from),
        valid_until=edited("valid_until", shown.valid_until),
        extended="extended" in form,
    )
    return ChangePerson(
        person=shown.id,
        revision=revision,
        name=edited("name", shown.name),
        staff_id=edited("staff_id", shown.staff_id),
        credentials=credentials,
        access=access,
    )


def _shown_revision() -> int:
    return request.form.get("revision", -1, type=int)


def _show(saved: Saved, done: str, *more: str) -> Response:
    url = url_for("people.person", number=saved.person.number)
    return go_to_confirmed(url, f"{done} {saved.person.name}.", *more, *saved.notes, user=saved.person.number)
