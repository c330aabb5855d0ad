"""The one path for administration: an actor sends a request, its permission is checked, and a host runs it."""

from abc import abstractmethod
from typing import ClassVar, Generic, Protocol, Self, TypeVar

from appliance.app.running_door import RunningDoor
from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import Actor, Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import Forbidden
from appliance.domain.event import Event

Reply = TypeVar("Reply", covariant=True)


class Request(Checked, Generic[Reply]):
    """Something that can be asked of a site. Each is one of the four kinds below, and is listed in `catalogue`."""

    action: ClassVar[str]  # Its stable name, such as "people.remove".
    permission: ClassVar[Permission]

    def send_to(self, host: "Host", actor: Actor) -> Reply:
        if self.permission not in actor.permissions:
            raise Forbidden(f"{actor.name} lacks the permission {self.permission.value!r}, which {self.action} needs")
        return self.as_sent_by(actor)._route(host, actor)

    def as_sent_by(self, actor: Actor) -> Self:
        """For a request whose reach depends on who sends it."""
        return self

    @abstractmethod
    def _route(self, host: "Host", actor: Actor) -> Reply: ...


class Query(Request[Reply], Generic[Reply]):
    """Only reads. It runs in the process that asks, on a connection of its own, so the door never waits for it."""

    @abstractmethod
    def run(self, state: SiteState) -> Reply: ...

    def logged_as(self, state: SiteState) -> Event | None:
        """For a query that gives data away, such as an export: the entry that is logged before its sender has it."""
        return None

    def _route(self, host: "Host", actor: Actor) -> Reply:
        reply = self.run(host.reading())
        if event := self.logged_as(host.reading()):
            host.log_disclosure(event, actor)
        return reply


class Command(Request[Reply], Generic[Reply]):
    """Changes the site in one transaction. The daemon runs it, or with no daemon the process that asks."""

    def suits_joined_door(self) -> bool:
        """A door that has joined a head refuses every command that does not say so, since it might widen access."""
        return False

    def prepare(self, state: SiteState, door: RunningDoor | None) -> None:
        """Runs first, before the site is locked, so it must leave `state.store` alone. Slow work belongs here."""

    @abstractmethod
    def run(self, transaction: Transaction) -> Reply: ...

    def _route(self, host: "Host", actor: Actor) -> Reply:
        return host.run_command(self, actor)


class LocalCommand(Command[Reply], Generic[Reply]):
    """A command that has no say in who may enter, and so runs at a joined door too."""

    def suits_joined_door(self) -> bool:
        return True


class DoorOrder(Request[Reply], Generic[Reply]):
    """Needs the running daemon, since it concerns the lock, the readers or the cameras."""

    @abstractmethod
    def run(self, door: RunningDoor, actor: Actor) -> Reply: ...

    def _route(self, host: "Host", actor: Actor) -> Reply:
        return host.run_order(self, actor)


class Maintenance(Request[Reply], Generic[Reply]):
    """Makes or replaces the site's files, and so needs the daemon to be stopped."""

    @abstractmethod
    def run(self, site: Site, actor: Actor) -> Reply: ...

    def _route(self, host: "Host", actor: Actor) -> Reply:
        return self.run(host.idle_site(), actor)


class Host(Protocol):
    """Whatever can run requests: a client in a command's process, or the daemon."""

    site: Site

    def reading(self) -> SiteState: ...

    def idle_site(self) -> Site: ...

    def run_command(self, command: Command[Reply], actor: Actor) -> Reply: ...

    def run_order(self, order: DoorOrder[Reply], actor: Actor) -> Reply: ...

    def log_disclosure(self, event: Event, actor: Actor) -> None: ...
