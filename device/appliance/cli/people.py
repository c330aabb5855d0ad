"""`people`."""

import sys
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli import roster
from appliance.cli.options import CardOption, FactorsOption, PinOption, new_pin_hash, the_site
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.domain.person import Person

app = typer.Typer(
    help="List, change, import, export and remove people.\n\nExample: appliance people list", no_args_is_help=True
)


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
            say_json(person.disclosed())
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
                _terms(person),
            )
            for person in people
        ]
        say_table(("User", "Name", "Factors", "Face", "Card", "PIN", "Consent", "Access"), rows)


def _terms(person: "Person") -> str:
    terms = (
        person.suspended and "suspended",
        *person.groups,
        person.valid_from and f"from {person.valid_from}",
        person.valid_until and f"until {person.valid_until}",
        person.extended and "extended",
    )
    return ", ".join(term for term in terms if term) or "always"


@app.command("set")
def amend(
    name: str,
    factors: FactorsOption = None,
    card: CardOption = None,
    pin: PinOption = False,
    no_card: Annotated[bool, typer.Option("--no-card", help="Withdraw their card.")] = False,
    no_pin: Annotated[bool, typer.Option("--no-pin", help="Withdraw their PIN.")] = False,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Their groups, in place of those before. Repeat for each.")
    ] = None,
    no_groups: Annotated[bool, typer.Option("--no-groups", help="In no group, they may enter at any time.")] = False,
    valid_from: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Their first day, or none.")] = None,
    valid_until: Annotated[str | None, typer.Option("--until", metavar="DATE", help="Their last day, or none.")] = None,
    suspended: Annotated[bool | None, typer.Option("--suspend/--resume", help="Keep them enrolled, but out.")] = None,
    extended: Annotated[
        bool | None, typer.Option("--extended/--no-extended", help="Give them longer to pass the door.")
    ] = None,
) -> None:
    """Change a person's card, PIN, factors, groups or dates. `--factors credential` erases their face.

    Example: appliance people set Ada --card 4712 --group staff --until 2030-03-01
    """
    from appliance.app.control import writer_of
    from appliance.app.people.changes import AccessChange, Amend, Credentials
    from appliance.domain.person import clean_card

    if (no_card and card) or (no_pin and pin) or (no_groups and group):
        raise ApplianceError("a card, PIN or group cannot be both given and withdrawn")
    credentials = Credentials(
        factors=factors and factors.value,
        card="" if no_card else None if card is None else clean_card(card),
        pin_hash="" if no_pin else new_pin_hash() if pin else None,
    )
    terms = AccessChange(
        groups=() if no_groups else tuple(group) if group else None,
        valid_from=_typed_date("--from", valid_from),
        valid_until=_typed_date("--until", valid_until),
        suspended=suspended,
        extended=extended,
    )
    if credentials == Credentials() and terms == AccessChange():
        raise ApplianceError("nothing to change; see `appliance people set --help`")
    with writer_of(the_site()) as writer:
        person = writer.perform(Amend(name=name, credentials=credentials, terms=terms))
    say(f"Changed {person.name}, user {person.number}. Access: {_terms(person)}.")
    if person.groups or person.valid_from or person.valid_until:
        _warn_of_clock(person)


def _typed_date(option: str, typed: str | None) -> str | None:
    """Only the word takes a date away, so that an empty shell variable cannot."""
    from appliance.domain.dates import parse_date

    if typed is None:
        return None
    try:
        return "" if typed.strip().lower() == "none" else str(parse_date(typed))
    except ApplianceError as error:
        raise ApplianceError(f"{option}: {error}") from error


def _warn_of_clock(person: "Person") -> None:
    from appliance.app.clock import clock_trusted

    if not clock_trusted(the_site().config().time):
        warn(f"The clock is not trusted, so dates and hours keep {person.name} out for now; see `appliance doctor`.")


@app.command()
def remove(name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Remove a person, with their name, templates and crops.

    Example: appliance people remove Ada --yes
    """
    from appliance.app.control import writer_of
    from appliance.app.people.changes import Remove

    site = the_site()
    with site.store() as store:
        name = store.people.named(name).name
    if not yes and not sys.stdin.isatty():
        raise ApplianceError(f"removing {name!r} cannot be undone; confirm with --yes")
    if not yes and not typer.confirm(f"Remove {name} for good?", err=True):
        say("Nobody was removed.")
        raise typer.Exit(1)
    with writer_of(site) as writer:
        writer.perform(Remove(name=name))
    say(f"Removed {name}.")


app.command("import")(roster.import_people)
app.command("export")(roster.export)
