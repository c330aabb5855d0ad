"""The head's part of the daemon."""

import asyncio
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from math import inf

from nats.aio.client import Client
from nats.aio.msg import Msg

from appliance.app.fleet.address import Subjects
from appliance.app.fleet.code import code_of
from appliance.app.fleet.commands import locked_down
from appliance.app.fleet.logins import LOGINS_FILE, logins_file
from appliance.app.fleet.roster import Roster
from appliance.app.fleet.rules import Limits, Rules
from appliance.app.fleet.running_head import Confirmation, DoorHealth, Errand
from appliance.app.running_door import RunningDoor
from appliance.app.writer import SiteWriter
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import Event, EventKind
from appliance.domain.kinds import SiteAlarm
from appliance.files import write_whole
from appliance.fleet.channel import Channel
from appliance.fleet.connection import LINK_ERRORS, answer, connect
from appliance.fleet.describer import Describer, drop_described_crops
from appliance.fleet.head.applied import Applied
from appliance.fleet.head.directory import Directory
from appliance.fleet.head.door_sync import DoorSync, Shared
from appliance.fleet.head.memos import SiteMemo
from appliance.fleet.head.outbox import delete_streams
from appliance.fleet.head.reception import Reception
from appliance.fleet.head.server import Server
from appliance.fleet.messages import RULES
from appliance.fleet.service import Service, end_if_cancelled, woken

TICK_SECONDS = 0.25
POLL_SECONDS = 0.01
START_SECONDS = 10.0
READ_AT_ONCE = 500
MOST_NAMED = 20


class HeadService(Service):
    """Runs the broker, keeps each door in step, receives those that join, and raises an alarm for a silent one."""

    def __init__(
        self,
        writer: SiteWriter,
        door: RunningDoor | None,
        relay: Callable[[Event], None],
        alarm: Callable[[SiteAlarm, str | None], None],
    ) -> None:
        with writer.locked() as state:
            self._state, self._roster = state, Roster.load(state.store.database)
            own = self._roster.server
            self._server = Server(state.site, own, state.config.fleet) if own else None
            self._directory = Directory(state.second_store(), self._roster)
            self._changed = {number for (number,) in state.store.database.run("SELECT number FROM people")}
            super().__init__(writer)
            writer.followers.append(self._committed)
        self._alarm = alarm
        self._shared = Shared(writer, state, self._directory, self._refresh, relay)
        self._describer = Describer(state.site, self._described)
        self._reception = Reception(writer, door, partial(self._loop.call_soon_threadsafe, self._describer.wanted.set))
        self._guard = threading.Lock()  # For `_changed` and `_site_changed`, which the writer's threads set.
        self._site_changed, self._config = True, state.config
        self._limits = Limits()
        self._logins_of: Roster | None = None
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._doors: dict[str, DoorSync] = {}  # By id.
        self._client: Client | None = None
        self._wake = asyncio.Event()

    def close(self) -> None:
        with self._writer.locked():
            self._writer.followers.remove(self._committed)
        super().close()
        self._directory.store.close()

    # For orders, which come on other threads.

    def health(self) -> list[DoorHealth]:
        return self.call(self._health())

    def confirmation(self, person: int | None, seconds: float) -> Confirmation:
        return self.call(self._confirmation(person, seconds), seconds + 30)

    def order(self, door: str, errand: Errand, actor: str, deadline: float = inf) -> bytes:
        return self.call(self._order(door, errand, actor, deadline))

    async def _health(self) -> list[DoorHealth]:
        self._refresh()
        roster, silent_seconds = self._roster, self._state.config.fleet.silent_seconds
        found = [each.health(silent_seconds, self._client is not None) for each in self._doors.values()]
        found += [
            DoorHealth(name=each.name, link="invited", everyone=each.everyone, lockdown=each.name in roster.locked_down)
            for each in roster.doors
            if not each.joined
        ]
        return sorted(found, key=lambda each: each.name)

    async def _confirmation(self, person: int | None, seconds: float) -> Confirmation:
        """It waits only for the doors that can be reached."""
        deadline = time.monotonic() + seconds
        self._refresh()
        late = doors = list(self._doors.values())
        while late := [each for each in late if not each.confirms(person)]:
            if time.monotonic() > deadline or not any(each.reachable or not each.is_silent(seconds) for each in late):
                break
            await asyncio.sleep(POLL_SECONDS)
        return Confirmation(
            confirmed=tuple(sorted(each.door.name for each in doors if each not in late)),
            unconfirmed=tuple(sorted(each.door.name for each in late)),
        )

    async def _order(self, door: str, errand: Errand, actor: str, deadline: float) -> bytes:
        self._refresh()
        entry = self._roster.named(door)[0]
        if self._client is None or entry.id not in self._doors:
            raise Unavailable(f"the door {entry.name} {'is out of reach' if entry.joined else 'has not joined yet'}")
        return await self._doors[entry.id].order(self._client, errand, actor, deadline)

    # Following the site.

    def _committed(self, touched: Collection[int], events: Collection[Event]) -> None:
        """Under the writer's lock, on the thread that made the change."""
        site_changed = any(each.kind in (EventKind.FLEET, EventKind.LOCKDOWN) for each in events)
        if touched or site_changed:
            with self._guard:
                self._changed.update(touched)
                self._site_changed |= site_changed
            self._loop.call_soon_threadsafe(self._wake.set)

    def _refresh(self) -> None:
        if self._site_changed or self._config is not self._state.config:
            self._follow_site()
        while self._changed:
            with self._guard:
                numbers = [self._changed.pop() for _ in range(min(READ_AT_ONCE, len(self._changed)))]
            try:
                changes = self._directory.refresh(sorted(numbers))
            except BaseException:
                self._committed(numbers, ())
                raise
            for door in self._doors.values():
                door.consider(changes)

    def _follow_site(self) -> None:
        directory, before = self._directory, self._directory.site
        with self._writer.locked() as state:
            config, database = state.config, state.store.database
            roster, limits, everywhere = Roster.load(database), Limits.load(database), state.lockdown.everywhere
            rules, one_by_one, applied = Rules.of(config), locked_down(state), Applied.load(database).by_number()
            if (kept := limits.still_meant_for(rules)) != limits:
                with self._writer.transaction():
                    kept.save(database)
            if config is not self._config and rules != Rules.of(self._config):
                # The doors' memos name the log's newest entry, which must be one that no earlier backup has.
                self._writer.record(Event(kind=EventKind.FLEET, state="sending new rules"))
            self._site_changed, self._config, self._roster, self._limits = False, config, roster, kept
        site = SiteMemo(
            rules=kept.applied_to(rules),
            lockdown=everywhere,
            locked_down=tuple(sorted(one_by_one)),
            removed=tuple(sorted(roster.removed)),
            applied=applied.get(RULES, ()),
        )
        if site != before or not directory.followed:
            directory.follow(site)
            for door in self._doors.values():
                door.consider({RULES: True})
        self._doors = {
            each.id: self._doors.get(each.id) or DoorSync(self._shared, roster, each)
            for each in roster.doors
            if each.joined
        }
        self._wake.set()

    async def _tend(self) -> None:
        self._refresh()
        self._follow_logins()
        if self._directory.store.faces.without_template(self._directory.store.bundle):
            self._describer.wanted.set()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._describer.run())
            if self._server:
                group.create_task(self._server.run())
            while True:
                await woken(self._wake, TICK_SECONDS)
                try:
                    self._look()
                except (ApplianceError, OSError) as error:  # The broker and the doors go on with what they have.
                    self._note(str(error), log=True)
                else:
                    self._note(None if self._linked else self.fault, log=self._linked)

    def _look(self) -> None:
        if self._state.lockdown.marked and not self._directory.site.lockdown:  # It may have reached no database.
            self._site_changed = True
        self._refresh()
        self._follow_logins()
        self._follow_doors()
        self._raise_alarms()

    def _follow_logins(self) -> None:
        if self._logins_of is not self._roster:
            logins = logins_file(self._roster)
            if self._server:
                self._server.follow(logins)
            else:
                write_whole(self._state.site.home / LOGINS_FILE, logins)
            self._logins_of = self._roster

    def _raise_alarms(self) -> None:
        seconds = self._state.config.fleet.silent_seconds
        silent = sorted(each.door.name for each in self._doors.values() if each.is_silent(seconds))
        self._alarm("silent door", ", ".join(silent[:MOST_NAMED]) + " and more" * (len(silent) > MOST_NAMED))
        later = [f"the group {name} {limit}" for name, limit in self._limits.groups.items()]
        later += [f"{each} is a holiday" for each in sorted(self._limits.holidays)]
        cause = f"since the backup, {'; '.join(later[:MOST_NAMED])}. That holds; make the config say so too"
        self._alarm("restored rules", cause if later else None)
        unheard = [each.progress for each in self._doors.values() if each.unread != 0 or not each.reachable]
        self._state.may_be_in_use = lambda number: any(each is None or number in each.known for each in unheard)

    def _described(self) -> None:
        """Crops that a door has brought were stored only to be described, if the head keeps none."""
        if not self._state.config.privacy.keep_crops:
            drop_described_crops(self._writer, self._reception.with_crops)

    # The link.

    async def _connect(self) -> Client:
        broker = self._roster.broker.moved_to([self._server.address] if self._server else self._config.fleet.servers)
        if self._server and not self._server.fault:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._server.ready.wait(), START_SECONDS)
        try:
            return await connect(broker, self._roster.login)
        except Unavailable as error:
            raise Unavailable(self._server.fault if self._server and self._server.fault else str(error)) from error

    async def _serve(self, client: Client) -> None:
        anyone, fleet = Subjects(self._roster.fleet, "*"), self._roster.fleet
        await client.subscribe(anyone.up("report"), cb=self._hear)
        await client.subscribe(anyone.joining.questions, cb=partial(self._receive, client))
        self._client, swept = client, None
        try:
            self._refresh()
            while client.is_connected:
                self._follow_doors()
                if swept != self._streams():
                    swept = self._streams()
                    with suppress(*LINK_ERRORS):
                        await delete_streams(client, fleet, self._streams)
                end_if_cancelled()
                await asyncio.sleep(TICK_SECONDS)
        finally:
            self._client = None
            self._follow_doors()

    def _follow_doors(self) -> None:
        """Each door has a task for as long as it is on the roster and there is a link."""
        wanted = self._doors if self._client else {}
        for identity in self._tasks.keys() - wanted.keys():
            self._tasks.pop(identity).cancel()
        for identity in wanted.keys() - self._tasks.keys():
            if self._client:
                self._tasks[identity] = asyncio.create_task(wanted[identity].run(self._client))

    def _streams(self) -> set[str]:
        return {each.outbox.name for each in self._doors.values() if each.outbox}

    async def _hear(self, message: Msg) -> None:
        if door := self._doors.get(message.subject.split(".")[3]):
            door.hear(message.data)

    async def _receive(self, client: Client, message: Msg) -> None:
        """The head may write to any subject, so it answers only to the inbox of the site that was invited."""
        identity = message.subject.split(".")[3]
        if message.reply.startswith(f"{Subjects(self._roster.fleet, identity).joining.answers}."):
            channel = Channel(code_of(self._roster, identity).key)
            await answer(
                client, message, channel, lambda asked: asyncio.to_thread(self._reception.answer, identity, asked)
            )
            self._refresh()
            self._follow_doors()
