"""How an interface reaches a site."""

from contextlib import ExitStack, closing, nullcontext
from functools import cached_property
from typing import Self

from appliance.app.control import DaemonLink, as_message, connect, right_to_write
from appliance.app.disclosures import NoteDisclosure
from appliance.app.request import Command, DoorOrder, Reply, Request
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.domain.actor import Actor, Permission
from appliance.domain.errors import Cure, StoreFailed, Unavailable
from appliance.domain.event import Event
from appliance.store.store import EarlierRelease


class Client:
    """Sends one actor's requests to a site: through the daemon if it runs, and otherwise in this process.

    Use as `with Client(site, actor) as client: client.send(request)`. Without a daemon, its first command takes the
    right to write, and keeps it until the client is closed.
    """

    def __init__(self, site: Site, actor: Actor) -> None:
        self.site, self.actor = site, actor
        self._open = ExitStack()
        self._daemon: DaemonLink | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self._open.close()

    def send(self, request: Request[Reply]) -> Reply:
        return request.send_to(self, self.actor)

    def daemon_running(self) -> bool:
        if self._daemon is None and (link := connect(self.site)):
            self._daemon = self._open.enter_context(closing(link))
        return self._daemon is not None

    # The rest is for `Request`, which picks the method for its kind.

    def reading(self) -> SiteState:
        return self._reader

    def idle_site(self) -> Site:
        return self.site

    def run_command(self, command: Command[Reply], actor: Actor) -> Reply:
        writer = self._writer
        if isinstance(writer, DaemonLink):
            return writer.send(command, actor)
        as_message(command, actor)  # What could not be sent to a daemon is refused here too.
        return writer.run(command, actor.name)

    def run_order(self, order: DoorOrder[Reply], actor: Actor) -> Reply:
        if not self.daemon_running() or self._daemon is None:
            raise Unavailable(f"{self.site.home}: the daemon is not running", Cure.START_DAEMON)
        return self._daemon.send(order, actor)

    def log_disclosure(self, event: Event, actor: Actor) -> None:
        """An owner may still save what is left of a site whose database cannot be written."""
        try:
            # A client of its own gives the right to write back at once, however long the export then takes.
            with nullcontext(self) if "_writer" in vars(self) else Client(self.site, actor) as client:
                client.send(NoteDisclosure(event=event))
        except StoreFailed:
            if Permission.MANAGE_SITE not in actor.permissions:
                raise

    @cached_property
    def _reader(self) -> SiteState:
        try:
            state = SiteState(self.site)
        except EarlierRelease:
            with right_to_write(self.site) as daemon:
                state = SiteState(self.site, upgrade=daemon is None)
        self._open.callback(state.close)
        state.store.database.run("PRAGMA query_only = ON")
        return state

    @cached_property
    def _writer(self) -> SiteWriter | DaemonLink:
        if self.daemon_running() and self._daemon:  # It must hear a lockdown even if the site's files are broken.
            return self._daemon
        self.site.require()
        with ExitStack() as held:
            daemon = held.enter_context(right_to_write(self.site))
            writer = daemon or SiteWriter(held.enter_context(closing(SiteState(self.site, upgrade=True))))
            self._open.push(held.pop_all())
        return writer
