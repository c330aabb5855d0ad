"""Options and prompts that several commands share."""

import os
import pwd
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.cures import with_cure
from appliance.cli.output import say, warn
from appliance.domain.errors import ApplianceError

if TYPE_CHECKING:
    from appliance.app.client import Client
    from appliance.app.site import Site
    from appliance.domain.person import Person
    from appliance.recognition.networks import Networks


class SpectrumName(StrEnum):
    """The values of --spectrum."""

    visible = "visible"
    nir = "nir"


class FactorsName(StrEnum):
    """The values of --factors."""

    face = "face"
    both = "credential+face"
    credential = "credential"


SpectrumOption = Annotated[
    SpectrumName, typer.Option(case_sensitive=False, help="The light the pictures were taken in.")
]
CameraOption = Annotated[str | None, typer.Option(metavar="SOURCE", help="Use this camera, not the door's.")]
AtDoorOption = Annotated[str | None, typer.Option(metavar="NAME", help="At a head, the door that is meant.")]
ConsentOption = Annotated[str | None, typer.Option(help="How and when the person agreed.")]
PersonArgument = Annotated[
    str, typer.Argument(help="A name, a staff ID or a user number. user:7 is always the number.")
]
GroupsOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Their groups, in place of any before. Repeat for each.")
]
FromOption = Annotated[
    str | None, typer.Option("--from", metavar="WHEN", help="Their first day, a day and time, like +2h, or none.")
]
UntilOption = Annotated[
    str | None, typer.Option("--until", metavar="WHEN", help="Their last day, a day and time, like +2h, or none.")
]
PinOption = Annotated[bool, typer.Option("--pin", help="Ask for a PIN, or read it from standard input.")]
FactorsOption = Annotated[
    FactorsName | None,
    typer.Option(case_sensitive=False, help="What they must show. A credential is a card or a PIN."),
]
ModelsOption = Annotated[
    Path | None,
    typer.Option("--from", envvar="APPLIANCE_MODELS", metavar="DIR", help="Take the networks from here, not the hub."),
]


def the_site() -> "Site":
    from appliance.app.site import Site

    return Site.default()


def site_client(warn_of_config: bool = True) -> "Client":
    """Whoever can read the site's folder holds its key, and so has every permission. The log names their account."""
    from appliance.app.client import Client
    from appliance.domain.actor import Actor

    if warn_of_config:
        _warn_of_config(the_site())
    try:
        account = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        account = f"uid {os.getuid()}"
    return Client(the_site(), Actor.owner(account.encode(errors="backslashreplace").decode()[:200]))


@cache  # Once for each command.
def _warn_of_config(site: "Site") -> None:
    from appliance.config.last_good import GoodConfig

    with suppress(ApplianceError):  # With no config to fall back on, a command that needs one gives the error.
        if fault := GoodConfig.in_force(site).fault:
            warn(f"Warning: {with_cure(fault)}.")


def only_one(option: str, given: list[str] | None) -> str | None:
    """For a filter, where keeping only the last value would hide results."""
    if len(set(given or ())) > 1:
        raise ApplianceError(f"{option} takes one value, and is given {len(given or ())} times")
    return given[0] if given else None


def site_networks() -> "Networks":
    from appliance.app.enrolment.reader import FaceReader

    with site_client() as client:
        return FaceReader(client).networks


def typed_when(option: str, typed: str | None) -> str | None:
    """Only the word `none` takes a date away, so that an empty shell variable cannot."""
    if typed is not None and not typed.strip():
        raise ApplianceError(f"{option}: expected a day, a day and time, a span such as +2h, or none")
    return "" if typed and typed.strip().lower() == "none" else typed


def warn_of_clock(person: "Person") -> None:
    from appliance.app.clock import clock_trusted
    from appliance.config.schedules import ALWAYS

    try:
        config = the_site().config()
    except ApplianceError as error:  # The change is stored, so the command has not failed.
        warn(f"Warning: {error}.")
        return
    schedules = {config.groups[group].schedule for group in person.groups if group in config.groups}
    if (person.valid_from or person.valid_until or (schedules and ALWAYS not in schedules)) and not clock_trusted(
        config.time
    ):
        warn(f"The clock is not trusted, so dates and hours keep {person.name} out for now; see `appliance doctor`.")


def asked_consent(given: str | None) -> str:
    from appliance.domain.person import clean_consent

    if given is None and sys.stdin.isatty():
        given = typer.prompt("How and when did they agree to this?", err=True)
    return clean_consent(given or "")


def presented_cards(typed: list[str] | None, door: str | None = None) -> tuple[str, ...]:
    """The word `reader` stands for the next card that the door's reader reads."""
    return tuple(_card_from_reader(door) if card.lower() == "reader" else card for card in typed or ())


def _card_from_reader(door: str | None) -> str:
    from appliance.tools.wiring_test import await_card

    with site_client() as client:
        card = await_card(client, warn, door)
    if card is None:
        raise ApplianceError("no card was presented; `appliance doctor --walk` checks the reader")
    warn(f"Read card {card}.")
    return card


def ask_secret(question: str, accept: Callable[[str], str]) -> str:
    """A new secret, typed twice. One that `accept` refuses is asked for again. Gives what `accept` makes of it."""
    while True:
        typed = typer.prompt(question, hide_input=True, err=True)
        try:
            accepted = accept(typed)
        except ApplianceError as error:
            warn(f"Try again: {error}.")
            continue
        if typer.prompt("Repeat for confirmation", hide_input=True, err=True) == typed:
            return accepted
        warn("Try again: the two differ.")


def read_pin(new: bool) -> str:
    """Never an argument, which other users and the shell's history could read."""
    from appliance.domain.credential import PIN_DIGITS, clean_pin

    if sys.stdin.isatty():
        question = f"PIN, of {PIN_DIGITS[0]} to {PIN_DIGITS[1]} digits"
        return ask_secret(question, clean_pin) if new else str(typer.prompt(question, hide_input=True, err=True))
    return sys.stdin.readline(100).strip()


def new_pin_hash() -> str:
    from appliance.domain.credential import clean_pin, hash_secret

    return hash_secret(clean_pin(read_pin(new=True)))


def say_confirmation(client: "Client", user: int | None = None, tell: Callable[[str], None] = say) -> None:
    """At a head, which doors have confirmed the change that has just been made."""
    from appliance.app.fleet.orders import confirmation

    if told := str(confirmation(client, user)):
        tell(told)


def warn_of_damage(client: "Client", listed: "Iterable[Person]" = ()) -> None:
    from appliance.app.people.queries import ListDamaged

    for number in client.send(ListDamaged(readable=frozenset(person.number for person in listed))):
        warn(f"User {number} is left out, since their record is damaged: restore a backup, or remove user:{number}.")
