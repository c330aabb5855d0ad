"""`people`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli import person as person_commands
from appliance.cli import roster
from appliance.cli.options import (
    FactorsOption,
    FromOption,
    GroupsOption,
    PersonArgument,
    PinOption,
    UntilOption,
    new_pin_hash,
    only_one,
    presented_cards,
    say_confirmation,
    site_client,
    the_site,
    typed_when,
    warn_of_clock,
    warn_of_damage,
)
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.client import Client
    from appliance.domain.person import Person

app = typer.Typer(
    help="List, change, import, export and remove people.\n\nExample: appliance people list", no_args_is_help=True
)


@app.command("list")
def list_people(
    search: Annotated[
        list[str] | None, typer.Argument(help="Parts of a name or a staff ID, a card, or a user number.")
    ] = None,
    group: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only those in this group.")] = None,
    suspended: Annotated[bool | None, typer.Option("--suspended/--not-suspended", help="Only these.")] = None,
    expired: Annotated[
        bool | None, typer.Option("--expired/--not-expired", help="Only those whose access has ended, or has not.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List everyone who is enrolled or has a pass, or those who match.

    Example: appliance people list okafor --group staff --not-expired
    """
    from appliance.app.people.queries import ListPeople

    wanted = ListPeople(
        text=" ".join(search or ()), group=only_one("--group", group), suspended=suspended, expired=expired
    )
    with site_client() as client:
        client.site.config()
        people = client.send(wanted)
        say_people(people, as_json, "Nobody matches." if wanted.narrows else "Nobody is enrolled yet.")
        warn_of_damage(client, people)


def say_people(people: "list[Person]", as_json: bool, if_none: str) -> None:
    from appliance.app.log.zone import site_zone
    from appliance.domain.wording import terms

    if as_json:
        for person in people:
            say_json(person.disclosed())
    elif not people:
        say(if_none)
    else:
        zone = site_zone(the_site())
        rows = [
            (
                str(person.number),
                person.name,
                person.staff_id or "-",
                person.factors,
                ", ".join(person.spectra) or "-",
                ", ".join(person.valid_cards) or "-",
                "yes" if person.pin else "-",
                str(zone.at(person.consents[-1].time).date()) if person.consents else "-",
                ", ".join(terms(person)) or "always",
            )
            for person in people
        ]
        say_table(("User", "Name", "ID", "Factors", "Face", "Cards", "PIN", "Consent", "Access"), rows)


app.command()(person_commands.show)


@app.command("set")
def change(
    person: PersonArgument,
    name: Annotated[str | None, typer.Option(metavar="NEW", help="Their new name. All else stays theirs.")] = None,
    staff_id: Annotated[str | None, typer.Option("--id", metavar="ID", help="Their staff ID, or none.")] = None,
    factors: FactorsOption = None,
    card: Annotated[
        list[str] | None, typer.Option(metavar="N", help="Their cards, in place of those before. Repeat for each.")
    ] = None,
    add_card: Annotated[
        list[str] | None, typer.Option(metavar="N", help="Give them one more card, or reader to present it.")
    ] = None,
    drop_card: Annotated[
        list[str] | None, typer.Option(metavar="N", help="Withdraw a card, or forget a lost one.")
    ] = None,
    lost_card: Annotated[list[str] | None, typer.Option(metavar="N", help="Refuse a card with an alarm.")] = None,
    no_card: Annotated[bool, typer.Option("--no-card", help="Withdraw all their cards.")] = False,
    pin: PinOption = False,
    no_pin: Annotated[bool, typer.Option("--no-pin", help="Withdraw their PIN.")] = False,
    group: GroupsOption = None,
    no_groups: Annotated[bool, typer.Option("--no-groups", help="In no group, they may enter at any time.")] = False,
    valid_from: FromOption = None,
    valid_until: UntilOption = None,
    suspended: Annotated[bool | None, typer.Option("--suspend/--resume", help="Keep them enrolled, but out.")] = None,
    extended: Annotated[
        bool | None, typer.Option("--extended/--no-extended", help="Give them longer to pass the door.")
    ] = None,
    drop_shot: Annotated[
        list[int] | None, typer.Option(metavar="N", min=1, max=10**9, help="Erase a shot that `people show` lists.")
    ] = None,
) -> None:
    """Change a person's name, ID, cards, PIN, factors, groups or dates. `--factors credential` erases their face.

    Example: appliance people set Ada --add-card 4712 --group staff --until 2030-03-01
    """
    from appliance.app.people.changes import AccessChange, CredentialChange
    from appliance.app.people.commands import ChangePerson
    from appliance.app.people.queries import FindPerson
    from appliance.domain.person import clean_staff_id
    from appliance.domain.wording import terms

    if (no_card and (card or add_card)) or (no_pin and pin) or (no_groups and group):
        raise ApplianceError("a card, PIN or group cannot be both given and withdrawn")
    request = ChangePerson(
        person="",
        name=name,
        staff_id=None if staff_id is None else "" if staff_id.lower() == "none" else clean_staff_id(staff_id),
        credentials=CredentialChange(
            factors=factors and factors.value,
            cards=() if no_card else presented_cards(card) if card else None,
            add_cards=presented_cards(add_card),
            drop_cards=tuple(drop_card or ()),
            lost_cards=tuple(lost_card or ()),
            pin_hash=new_pin_hash() if pin else None,
            drop_pin=no_pin,
        ),
        access=AccessChange(
            groups=() if no_groups else tuple(group) if group else None,
            valid_from=typed_when("--from", valid_from),
            valid_until=typed_when("--until", valid_until),
            suspended=suspended,
            extended=extended,
        ),
        drop_shots=frozenset(drop_shot or ()),
    )
    if request == ChangePerson(person=""):
        raise ApplianceError("nothing to change; see `appliance people set --help`")
    with site_client() as client:
        found = client.send(FindPerson(reference=person))
        if drop_shot:
            _separate_shots(client, found)
        saved = client.send(request.model_copy(update={"person": found.id}))
        access = ", ".join(terms(saved.person)) or "always"
        say(f"Changed {saved.person.name}, user {saved.person.number}. Access: {access}.")
        say_confirmation(client, found.number)
    for note in saved.notes:
        warn(note)
    warn_of_clock(saved.person)


def _separate_shots(client: "Client", person: "Person") -> None:
    """Shots that were stored as one sum get vectors of their own, so that one can be taken out."""
    from appliance.app.enrolment.reader import FaceReader
    from appliance.app.models.install import describe_again
    from appliance.app.people.report import ShowPerson

    if any(each.pooled for each in client.send(ShowPerson(person=person.id)).shots):
        describe_again(client, FaceReader(client).networks, [person])


@app.command()
def remove(person: PersonArgument, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Remove a person or a visitor, with their name, credentials and face.

    Example: appliance people remove Ada --yes
    """
    from appliance.app.people.commands import RemovePerson
    from appliance.app.people.queries import FindPerson

    with site_client() as client:
        found = client.send(FindPerson(reference=person, damaged_too=True))
        if not yes and not sys.stdin.isatty():
            raise ApplianceError(f"removing {found.name!r} cannot be undone; confirm with --yes")
        if not yes and not typer.confirm(f"Remove {found.label} for good?", err=True):
            say("Nobody was removed.")
            raise typer.Exit(1)
        client.send(RemovePerson(person=found.id))
        say(f"Removed {found.name}.")
        say_confirmation(client, found.number)


app.command("import")(roster.import_people)
app.command("export")(roster.export)
