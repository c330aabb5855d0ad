"""`console`."""

import sys
from typing import Annotated

import typer

from appliance.cli.options import ask_secret, site_client, the_site
from appliance.cli.output import say
from appliance.domain.errors import ApplianceError

app = typer.Typer(help="Switch the web console on or off.\n\nExample: appliance console password", no_args_is_help=True)


@app.command()
def password() -> None:
    """Set the first owner's password, from a prompt or a line of standard input. This switches the console on.

    Example: appliance console password
    """
    from appliance.app.accounts.console import url_of
    from appliance.app.accounts.operators import SetPassword

    require_console()
    config, password_hash = the_site().config().console, new_password_hash()
    with site_client() as client:
        owner = client.send(SetPassword(password_hash=password_hash))
    say(f"Log in as {owner.name}. While the daemon runs, the console is at {url_of(config)}")


@app.command()
def off() -> None:
    """Forget every operator's password, revoke every token, and close the port.

    Example: appliance console off
    """
    from appliance.app.accounts.console import SwitchOff

    with site_client() as client:
        client.send(SwitchOff())
    say("The console and the API are off.")


@app.command()
def certificate(
    replace: Annotated[bool, typer.Option("--replace", help="Discard the certificate that is there.")] = False,
) -> None:
    """Make a self-signed certificate, for the host name and the `names` under [console].

    Example: appliance console certificate
    """
    from appliance.app.accounts.console import CERTIFICATE, KEY, make_certificate

    site = the_site()
    config = site.config().console
    if not replace and any((site.home / name).exists() for name in (CERTIFICATE, KEY)):
        raise ApplianceError(f"{site.home / CERTIFICATE}: there is one already; --replace makes another")
    say(f"SHA-256 fingerprint, to compare in the browser: {make_certificate(site, config)}")
    settings = "" if config.tls else 'put tls = true and address = "0.0.0.0" under [console], then '
    say(f"To use it, {settings}run `appliance reload`.")


def require_console() -> None:
    """A missing extra is better named now than in the daemon's log."""
    import appliance.web.server  # noqa: F401


def new_password_hash(may_be_empty: bool = False) -> str:
    """From a prompt, or a line of standard input. Never an argument, which other users could read."""
    from appliance.app.accounts.login import hash_password

    if sys.stdin.isatty():
        return ask_secret("Password", hash_password)
    line = sys.stdin.readline(10_000).rstrip("\r\n")
    return "" if may_be_empty and not line else hash_password(line)
