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
    """Set the password, from a prompt or a line of standard input. This switches the console on, and ends its sessions.

    Example: appliance console password
    """
    import cheroot  # noqa: F401  A missing extra is better named now than in the daemon's log.
    import flask  # noqa: F401

    from appliance.app.console_access import hash_password, url_of

    config = the_site().config().console
    if sys.stdin.isatty():
        _set(ask_secret("Password", hash_password))
    else:
        _set(hash_password(sys.stdin.readline(10_000).rstrip("\r\n")))
    say(f"While the daemon runs, the console is at {url_of(config)}")


@app.command()
def off() -> None:
    """Forget the password, end all sessions and close the port.

    Example: appliance console off
    """
    _set(None)
    say("The console is off.")


@app.command()
def certificate(
    replace: Annotated[bool, typer.Option("--replace", help="Discard the certificate that is there.")] = False,
) -> None:
    """Make a self-signed certificate, for the host name and the `names` under [console].

    Example: appliance console certificate
    """
    from appliance.app.console_access import CERTIFICATE, KEY, make_certificate

    site = the_site()
    config = site.config().console
    if not replace and any((site.home / name).exists() for name in (CERTIFICATE, KEY)):
        raise ApplianceError(f"{site.home / CERTIFICATE}: there is one already; --replace makes another")
    say(f"SHA-256 fingerprint, to compare in the browser: {make_certificate(site, config)}")
    settings = "" if config.tls else 'put tls = true and address = "0.0.0.0" under [console], then '
    say(f"To use it, {settings}run `appliance reload`.")


def _set(password_hash: str | None) -> None:
    from appliance.app.console_access import SetPassword

    with site_client() as client:
        client.send(SetPassword(password_hash=password_hash))
