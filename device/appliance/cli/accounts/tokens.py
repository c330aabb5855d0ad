"""`tokens`."""

import typer

from appliance.cli.accounts.console import require_console
from appliance.cli.accounts.operators import Name, RoleOption
from appliance.cli.options import site_client
from appliance.cli.output import JsonOption, say, say_json, say_table

app = typer.Typer(help="Say which programs may call the API.\n\nExample: appliance tokens list", no_args_is_help=True)


@app.command("add")
def add_token(name: Name, role: RoleOption) -> None:
    """Make a token, and print it once. The first one switches the API on.

    Example: appliance tokens add hr --role manager
    """
    from appliance.app.accounts.tokens import AddToken

    require_console()
    with site_client() as client:
        say(client.send(AddToken(name=name, role=role)).token)


@app.command("remove")
def remove_token(name: Name) -> None:
    """Revoke a token at once.

    Example: appliance tokens remove hr
    """
    from appliance.app.accounts.tokens import RevokeToken

    with site_client() as client:
        client.send(RevokeToken(name=name))
    say(f"Revoked {name}.")


@app.command("list")
def list_tokens(as_json: JsonOption = False) -> None:
    """List the tokens, without their secrets.

    Example: appliance tokens list
    """
    from appliance.app.accounts.tokens import ListTokens
    from appliance.app.log.zone import site_zone

    with site_client() as client:
        found = client.send(ListTokens())
    if as_json:
        for each in found:
            say_json(each.model_dump(mode="json"))
    elif found:
        zone = site_zone(client.site)
        rows = [(t.name, t.role, str(zone.at(t.made.timestamp()).date()), t.made_by) for t in found]
        say_table(("Name", "Role", "Made", "By"), rows)
    else:
        say("There is no token, so the API is off.")
