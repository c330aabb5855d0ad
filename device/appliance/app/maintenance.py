"""Making a site, and checking its database."""

from pathlib import Path

from appliance.app.control import right_to_write
from appliance.app.request import Maintenance, Query
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.config.cameras import with_camera
from appliance.config.file import STARTER
from appliance.domain.actor import Actor, Permission
from appliance.domain.event import Event, EventKind
from appliance.recognition.bundle import Bundle


class CreateSite(Maintenance[None]):
    """Make a site with the starter config, a new key and this bundle."""

    action = "site.create"
    permission = Permission.MANAGE_SITE

    bundle: Path
    camera: tuple[str, ...] = ()  # Lines for [camera].

    def run(self, site: Site, actor: Actor) -> None:
        name = Bundle.open(self.bundle).design.name
        site.make_folder()
        with right_to_write(site):
            site.create(self.bundle, with_camera(STARTER, self.camera))
            with site.store() as store:
                store.log.add(Event(kind=EventKind.CREATED, actor=actor.name, facts={"bundle": name}))


class CheckDatabase(Query[int]):
    """Read and decrypt everyone's record and face. Gives the number of people."""

    action = "site.check"
    permission = Permission.MANAGE_SITE

    def run(self, state: SiteState) -> int:
        state.store.require_readable()
        return sum(1 for _ in state.store.people)
