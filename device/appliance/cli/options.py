"""Options and prompts that several commands share."""

import os
import pwd
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from appliance.app.site import Site
    from appliance.recognition.networks import Networks


class SpectrumName(StrEnum):
    visible = "visible"
    nir = "nir"


class FactorsName(StrEnum):
    face = "face"
    both = "credential+face"
    credential = "credential"


SpectrumOption = Annotated[
    SpectrumName, typer.Option(case_sensitive=False, help="The light the pictures were taken in.")
]
CameraOption = Annotated[str | None, typer.Option(metavar="SOURCE", help="Use this camera, not the door's.")]
ConsentOption = Annotated[str | None, typer.Option(help="How and when the person agreed.")]
CardOption = Annotated[str | None, typer.Option(metavar="N", help="The number of their card.")]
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


def asker() -> str:
    """The account behind this command."""
    try:
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


def site_networks() -> "Networks":
    from appliance.app.enrolment import session as enrolment

    return enrolment.site_networks(the_site())


def asked_consent(given: str | None) -> str:
    from appliance.domain.person import clean_consent

    if given is None and sys.stdin.isatty():
        given = typer.prompt("How and when did they agree to this?", err=True)
    return clean_consent(given or "")


def read_pin(confirm: bool) -> str:
    """Never an argument, which other users and the shell's history could read."""
    from appliance.domain.person import PIN_DIGITS

    if sys.stdin.isatty():
        question = f"PIN, of {PIN_DIGITS[0]} to {PIN_DIGITS[1]} digits"
        return str(typer.prompt(question, hide_input=True, confirmation_prompt=confirm, err=True))
    return sys.stdin.readline(100).strip()


def new_pin_hash() -> str:
    from appliance.domain.person import clean_pin
    from appliance.store.vault import hash_pin

    return hash_pin(clean_pin(read_pin(confirm=True)))
