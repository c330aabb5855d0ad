"""`people`."""

import sys
from datetime import date
from typing import Annotated

import typer

from appliance.cli.options import CardOption, FactorsOption, PinOption, new_pin_hash, the_site
from appliance.cli.output import JsonOption, say, say_json, say_table
from appliance.errors import ApplianceError

app = typer.Typer(help="List, change and remove people.\n\nExample: appliance people list", no_args_is_help=True)


@app.command("list")
def list_people(as_json: JsonOption = False) -> None:
    """List everyone who is enrolled.

    Example: appliance people list --json
    """
    site = the_site()
    site.config()
    with site.store() as store:
        people = list(store.people)
    if as_json:
        for person in people:
            say_json(person.model_dump(exclude={"pin_hash"}) | {"pin": bool(person.pin_hash)})
    elif not people:
        say("Nobody is enrolled yet.")
    else:
        rows = [
            (
                str(person.number),
                person.name,
                person.factors,
                ", ".join(person.spectra) or "-",
                person.card or "-",
                "yes" if person.pin_hash else "-",
                str(date.fromtimestamp(person.consents[-1].time)),
            )
            for person in people
        ]
        say_table(("User", "Name", "Factors", "Face", "Card", "PIN", "Consent"), rows)


@app.command("set")
def amend(
    name: str,
    factors: FactorsOption = None,
    card: CardOption = None,
    pin: PinOption = False,
    no_card: Annotated[bool, typer.Option("--no-card", help="Withdraw their card.")] = False,
    no_pin: Annotated[bool, typer.Option("--no-pin", help="Withdraw their PIN.")] = False,
) -> None:
    """Change a person's card, PIN or factors. `--factors credential` erases their face.

    Example: appliance people set Ada --card 4712 --factors credential+face
    """
    from appliance.access.people import clean_card
    from appliance.service.control import writer_of
    from appliance.service.people import Amend, Credentials

    if (no_card and card) or (no_pin and pin):
        raise ApplianceError("a card or PIN cannot be both given and withdrawn")
    credentials = Credentials(
        factors=factors and factors.value,
        card="" if no_card else None if card is None else clean_card(card),
        pin_hash="" if no_pin else new_pin_hash() if pin else None,
    )
    if credentials == Credentials():
        raise ApplianceError("nothing to change; see `appliance people set --help`")
    with writer_of(the_site()) as writer:
        person = writer.perform(Amend(name=name, credentials=credentials))
    say(f"Changed {person.name}, user {person.number}.")


@app.command()
def remove(name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Remove a person, with their name, templates and crops.

    Example: appliance people remove Ada --yes
    """
    from appliance.service.control import writer_of
    from appliance.service.people import Remove

    site = the_site()
    with site.store() as store:
        name = store.people.named(name).name
    if not yes and not sys.stdin.isatty():
        raise ApplianceError(f"removing {name!r} cannot be undone; confirm with --yes")
    if not yes and not typer.confirm(f"Remove {name} for good?", err=True):
        raise typer.Exit(1)
    with writer_of(site) as writer:
        writer.perform(Remove(name=name))
    say(f"Removed {name}.")
