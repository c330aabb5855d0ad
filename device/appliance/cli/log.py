"""`log`."""

from datetime import datetime
from typing import Annotated

import typer

from appliance.cli.options import the_site
from appliance.cli.output import JsonOption, describe, say, say_json


def log(
    last: Annotated[int, typer.Option(min=1, max=10**9, help="How many of the newest entries to show.")] = 200,
    as_json: JsonOption = False,
) -> None:
    """Show decisions and administrative acts, oldest first.

    Example: appliance log --last 20
    """
    site = the_site()
    site.config()
    with site.store() as store:

        def name(number: int | None) -> str | None:
            person = store.people.by_number(number)
            return None if number is None else person.name if person else f"(removed user {number})"

        for entry in store.log.latest(last):
            moment = datetime.fromtimestamp(entry.time).astimezone()
            fields = {
                "event": entry.event,
                "person": name(entry.person),
                "claimed": name(entry.claimed),
                **entry.details,
            }
            if as_json:
                say_json(fields | {"sequence": entry.sequence, "time": moment.isoformat(timespec="milliseconds")})
            else:
                say(f"{moment:%Y-%m-%d %H:%M:%S} {describe(fields)}")
