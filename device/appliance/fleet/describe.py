"""The child process that describes the stored crops of everyone who lacks a template for the site's bundle."""

import sys
from pathlib import Path

from appliance.app.client import Client
from appliance.app.enrolment.reader import FaceReader
from appliance.app.models.commands import ListWithoutTemplate
from appliance.app.models.install import describe_again
from appliance.app.site import Site
from appliance.domain.actor import DOOR, Actor
from appliance.domain.errors import ApplianceError


def main(site: Site) -> None:
    with Client(site, Actor.owner(DOOR)) as client:
        if client.daemon_running():  # Otherwise this would take the right to write, and keep the next daemon out.
            networks = FaceReader(client).networks
            describe_again(client, networks, client.send(ListWithoutTemplate(bundle=networks.bundle.id)))


if __name__ == "__main__":
    try:
        main(Site(Path(sys.argv[1])))
    except ApplianceError as error:
        sys.exit(str(error))
