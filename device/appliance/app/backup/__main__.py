"""The process in which the daemon makes an automatic backup. Its last line is the cause of a failure."""

import signal
import sys
from pathlib import Path

from appliance.app.backup.automatic import RotateBackups, cause_of
from appliance.app.client import Client
from appliance.app.site import Site
from appliance.domain.actor import DOOR, Actor
from appliance.domain.errors import ApplianceError

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that it clears up behind it.
    try:
        with Client(Site(Path(sys.argv[1])), Actor.owner(DOOR)) as client:
            client.send(RotateBackups())
    except (ApplianceError, OSError) as error:
        sys.exit(cause_of(error))
