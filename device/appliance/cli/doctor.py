"""`doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import site_client
from appliance.cli.output import JsonOption, say, say_json, warn

if TYPE_CHECKING:
    from appliance.tools.doctor import Finding


def doctor(
    walk: Annotated[
        bool, typer.Option("--walk", help="Try the relay, the inputs and the reader, one by one. This opens the door.")
    ] = False,
    camera: Annotated[str | None, typer.Option(metavar="SOURCE", help="Check this camera, not the door's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check the installation, and give the cure for each fault.

    Example: appliance doctor --walk
    """
    faults = 0
    for finding in _findings(camera, walk):
        faults += finding.cure is not None
        if as_json:
            say_json({"event": "check", "ok": finding.cure is None} | asdict(finding))
        else:
            say(f"{'FAULT' if finding.cure else 'ok':5} {finding.check}: {finding.detail}")
            if finding.cure:
                say(f"      cure: {finding.cure}")
    raise typer.Exit(1 if faults else 0)


def _findings(camera: str | None, walk: bool) -> "Iterator[Finding]":
    from appliance.tools.doctor import Doctor
    from appliance.tools.wiring_test import WiringTest

    with site_client(warn_of_config=False) as client:
        client.site.require()
        yield from Doctor(client, camera).examine()
        if walk:
            test = WiringTest(client, client.site.config(), warn, lambda text: typer.confirm(text, err=True))
            yield from test.findings()
