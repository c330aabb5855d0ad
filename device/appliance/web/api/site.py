"""The backup, and the health check."""

from typing import Literal

from flask import Response
from pydantic import Field

from appliance.app.backup.create import LEAST_PASSPHRASE, LONGEST_PASSPHRASE, MakeBackup
from appliance.app.door_orders import GetStatus
from appliance.app.fleet.orders import running_doors
from appliance.domain.actor import Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import Unavailable
from appliance.web.api.routing import Body, operation
from appliance.web.context import client, download


class BackupRequest(Body):
    """What the backup is encrypted with."""

    passphrase: str = Field(min_length=LEAST_PASSPHRASE, max_length=LONGEST_PASSPHRASE)


class Health(Checked):
    """The answer of a door with no alarm and no fault."""

    status: Literal["ok"]


@operation("POST", "/backup", Permission.MANAGE_SITE, media="application/octet-stream")
def make_backup(body: BackupRequest) -> Response:
    """The whole site, with its key, as one encrypted file."""
    return download("door.backup", "application/octet-stream", client().send(MakeBackup(passphrase=body.passphrase)))


@operation("GET", "/health", Permission.VIEW)
def check_health() -> Health:
    """Answers 503, and names the causes, while there is an alarm or a part has a fault, at any door."""
    at_others = [problem for door in running_doors(client()) for problem in door.problems]
    if problems := client().send(GetStatus()).problems + at_others:
        raise Unavailable("; ".join(problems))
    return Health(status="ok")
