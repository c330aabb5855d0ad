"""`operators`."""

import socket
import sys
import time
from typing import Annotated

import typer

from appliance.cli.accounts.console import new_password_hash, require_console
from appliance.cli.options import site_client
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError
from appliance.domain.kinds import Role

app = typer.Typer(help="Say who may log in to the console.\n\nExample: appliance operators list", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The log shows it with all that they do.")]
RoleOption = Annotated[Role, typer.Option(case_sensitive=False, help="Each may do all that those before it may.")]


@app.command("add")
def add_operator(name: Name, role: RoleOption) -> None:
    """Give someone a login. Their password is asked for, or read from a line of standard input.

    Example: appliance operators add ada --role receptionist
    """
    from appliance.app.accounts.operators import AddOperator
    from appliance.domain.operator import clean_login

    require_console()
    request = AddOperator(name=clean_login(name), role=role, password_hash=new_password_hash(may_be_empty=True) or None)
    with site_client() as client:
        added = client.send(request)
    say(f"Added {added.name}, as {added.role}.")
    if not added.password:
        warn("They cannot log in until `appliance operators set NAME --password` gives them a password.")


@app.command("set")
def change_operator(
    name: Name,
    role: Annotated[Role | None, typer.Option(case_sensitive=False, help="Their new role.")] = None,
    password: Annotated[bool, typer.Option("--password", help="Ask for one, or read it from standard input.")] = False,
    totp: Annotated[
        bool | None, typer.Option("--totp/--no-totp", help="Also ask them for a code from an authenticator app.")
    ] = None,
) -> None:
    """Change an operator's role, password or one-time codes.

    Example: appliance operators set ada --role manager
    """
    from appliance.app.accounts.login import ReadAccounts
    from appliance.app.accounts.operators import ChangeOperator, LoginChange

    if role is None and totp is None and not password:
        raise ApplianceError("nothing to change; see `appliance operators set --help`")
    with site_client() as client:
        known = client.send(ReadAccounts()).known_operator(name)
        login = LoginChange(
            password_hash=new_password_hash() if password else None,
            totp_secret=_paired_secret(known.name) if totp else None,
            drop_totp=totp is False,
        )
        changed = client.send(ChangeOperator(name=name, role=role, login=login))
    say(f"Changed {changed.name}: {changed.role}, {'with' if changed.totp else 'without'} one-time codes.")


def _paired_secret(operator: str) -> str:
    """It counts only once the app has shown a right code, so that nobody is locked out."""
    import segno

    from appliance.app.accounts.login import new_totp_secret, step_of_code, totp_link

    secret = new_totp_secret()
    say(link := totp_link(secret, operator, socket.gethostname()))
    if sys.stdin.isatty():
        segno.make_qr(link).terminal(compact=True)
    warn("Scan this with an authenticator app, and type the code that it shows.")
    if step_of_code(sys.stdin.readline(100), secret, time.time()) is None:
        raise ApplianceError("that code is wrong, or this machine's clock is; nothing was changed")
    return secret


@app.command("remove")
def remove_operator(name: Name) -> None:
    """Take a login away, and end its sessions.

    Example: appliance operators remove ada
    """
    from appliance.app.accounts.operators import RemoveOperator

    with site_client() as client:
        left = client.send(RemoveOperator(name=name))
    say(f"Removed {name}.")
    if left:
        warn(f"The tokens that they made still work: {', '.join(left)}.")


@app.command("list")
def list_operators(as_json: JsonOption = False) -> None:
    """List the operators and their roles.

    Example: appliance operators list
    """
    from appliance.app.accounts.operators import ListOperators

    with site_client() as client:
        found = client.send(ListOperators())
    if as_json:
        for each in found:
            say_json(each.model_dump())
    elif found:
        rows = [
            (each.name, each.role, "set" if each.password else "none", "on" if each.totp else "off") for each in found
        ]
        say_table(("Name", "Role", "Password", "One-time codes"), rows)
    else:
        say("There is no operator. `appliance console password` makes the first.")
