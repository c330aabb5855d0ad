"""A joined door's link to its head."""

import asyncio
import json
import os
import time
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import islice
from math import inf

from nats.aio.client import Client
from nats.aio.msg import Msg

from appliance.app.fleet.address import Subjects
from appliance.app.fleet.membership import Membership
from appliance.app.running_door import RunningDoor
from appliance.app.writer import SiteWriter
from appliance.domain.errors import ApplianceError, Forbidden, StoreFailed, Unavailable
from appliance.domain.event import EventReason, fault_event
from appliance.fleet.channel import Channel, Forged
from appliance.fleet.connection import answer, connect
from appliance.fleet.describer import Describer, drop_described_crops
from appliance.fleet.door.holdings import memos_of
from appliance.fleet.door.log_reader import next_page
from appliance.fleet.door.replica import Replica
from appliance.fleet.messages import (
    RULES,
    Compare,
    Delivery,
    Inventory,
    Memos,
    Message,
    Order,
    Question,
    ReadLog,
    ReadMemos,
    ReadPictures,
    Report,
)
from appliance.fleet.pictures import pictures_at_door
from appliance.fleet.service import Service, woken

TICK_SECONDS = 0.25
HEARTBEAT_SECONDS = 3.0
PAUSE_SECONDS = 0.003  # Between transactions, for the cards that wait.
HEARD_SECONDS = 600.0  # How far the head has read is stored only this often, to spare the card.
INVENTORY_PAGE = 15_000
REMOVED = "the head has removed this door, or was restored from before it joined; it needs a new invitation"


class DoorService(Service):
    """Takes deliveries, answers the head's questions, and reports how the door stands."""

    def __init__(self, writer: SiteWriter, door: RunningDoor | None) -> None:
        """With no `door` it keeps the copy, and takes no orders."""
        with writer.locked() as state:
            if (membership := Membership.load(state.store.database)) is None:
                raise Unavailable("this door has lost its login; it needs a new invitation")
            self._state, self._store = state, state.second_store()
        super().__init__(writer)
        self.membership, self._door = membership, door
        self._channel, self._subjects = Channel(membership.key), Subjects(membership.fleet, membership.door)
        self._replica = Replica(writer, membership, door)
        self._describer = Describer(state.site, self._described)
        self._release = version("face-door-appliance")
        self._link = ""
        self._waiting: dict[int, Delivery] = {}  # By number, so that a later record takes an earlier one's place.
        self._serial = 0  # The highest that has arrived in this session.
        self._obeyed: dict[str, float] = {}  # The ids of orders, until their deadlines.
        self._undescribed: set[int] = set()
        self._misunderstood: str | None = None
        self._unstored: str | None = None
        self._heard_at = -inf
        self._damage: str | None = None
        self._told_faceless = self._removed = self._outdated = False
        self._wake, self._loading = asyncio.Event(), asyncio.Lock()
        self._answering: set[asyncio.Task[None]] = set()

    def close(self) -> None:
        super().close()
        self._store.close()

    async def _connect(self) -> Client:
        if self.membership.removed or self._removed:
            raise Forbidden(REMOVED)
        await self._load()
        try:
            return await connect(
                self.membership.broker.moved_to(self._state.config.fleet.servers), self.membership.login
            )
        except Forbidden as error:
            raise Forbidden(f"{error}: {REMOVED}") from error

    async def _tend(self) -> None:
        await self._load()
        await self._describer.run()

    async def _load(self) -> None:
        async with self._loading:
            if not self._is_loaded():
                self._outdated = False
                await asyncio.to_thread(self._replica.load)
                self._follow_crops()

    async def _serve(self, client: Client) -> None:
        self._link, self._serial, self._waiting = os.urandom(8).hex(), self._replica.position.serial, {}
        await client.subscribe(self._subjects.down("records"), cb=self._receive)
        await client.subscribe(self._subjects.to_door.questions, cb=partial(self._asked, client))
        reported, due = None, 0.0
        while client.is_connected and not self._removed and self._is_loaded():
            if self._waiting:
                self._apply_some()
            news = self._replica.position, self._store.log.end
            if (news != reported and not self._waiting) or time.monotonic() >= due:
                await client.publish(self._subjects.up("report"), self._channel.seal("report", self._report()))
                reported, due = news, time.monotonic() + HEARTBEAT_SECONDS
            await (
                asyncio.sleep(PAUSE_SECONDS)
                if self._waiting and not self._unstored
                else woken(self._wake, TICK_SECONDS)
            )

    async def _receive(self, message: Msg) -> None:
        try:
            delivery = self._channel.open("delivery", message.data, Delivery)
        except Forged:
            return
        except ApplianceError as error:
            self._misunderstood = self.fault = str(error)
            return
        if delivery.session == self._replica.position.session != "" and delivery.serial > self._serial:
            self._serial, self._waiting[delivery.number] = delivery.serial, delivery
            self._wake.set()

    def _apply_some(self) -> None:
        """The rules and whatever takes access away come first."""
        waiting = sorted(self._waiting.values(), key=lambda each: (each.number != RULES, not each.urgent))
        try:
            applied = self._replica.apply(waiting, self._serial)
            self._unstored = None
        except StoreFailed as error:
            self._unstored = f"it cannot store changes: {error}"
            return
        for number in applied:
            del self._waiting[number]
        self._follow_crops()
        if not self._waiting:
            self._tell_of_faceless()

    def _follow_crops(self) -> None:
        if self._replica.crops_arrived:
            self._replica.crops_arrived = False
            self._describer.wanted.set()

    def _described(self) -> None:
        """A door needs a crop only once."""
        left = drop_described_crops(self._writer)
        self._undescribed = set() if self._describer.wanted.is_set() else left
        self._tell_of_faceless()

    def _faceless(self) -> str | None:
        numbers = sorted(self._replica.faceless.copy() | self._undescribed)
        users = ", ".join(map(str, numbers[:10])) + f" and {len(numbers) - 10} more" * (len(numbers) > 10)
        cause = "the head has no crop that this door's bundle can use; install the head's bundle, or enrol them again"
        return f"no face here for user {users}: {cause}" if numbers else None

    def _tell_of_faceless(self) -> None:
        fault = self._faceless()
        if fault and not self._told_faceless:
            self._writer.record(fault_event(EventReason.PART_FAILED, fault))
        self._told_faceless = bool(fault)

    def _follow_damage(self, damage: str | None) -> None:
        """The copy is checked again, so that the head sends what can no longer be read."""
        self._outdated |= damage not in (None, self._damage)
        self._damage = damage

    def _is_loaded(self) -> bool:
        return not self._outdated and self._replica.bundle == self._store.bundle

    def _report(self) -> Report:
        replica, describer = self._replica, self._describer
        status = self._door.status() if self._door else None
        self._follow_damage(status.faults.get("damaged data") if status else None)
        unreadable = f"{len(replica.unreadable)} people are refused, since their records are of a later release"
        faults = (
            self._misunderstood,
            self._unstored,
            describer.fault or self._faceless(),
            describer.busy and "it is still describing faces for its own bundle",
            replica.unreadable and unreadable,
        )
        return Report(
            link=self._link,
            clock=time.monotonic(),
            session=replica.position.session,
            serial=replica.position.serial,
            digest=replica.digest,
            busy=bool(self._waiting),
            log_end=self._store.log.end,
            release=self._release,
            faults=tuple(each[:1000] for each in faults if isinstance(each, str)),
            status=status.model_dump(mode="json") if status else None,
        )

    async def _asked(self, client: Client, message: Msg) -> None:
        """Each in a task of its own, so that no unlock waits for a picture."""
        try:
            self._channel.unseal("question", message.data)
        except Forged:
            return
        except ApplianceError as error:
            self._note(str(error), log=True)
        else:
            self._note(self._misunderstood, log=True)
        task = asyncio.create_task(answer(client, message, self._channel, self._answer))
        self._answering.add(task)
        task.add_done_callback(self._answering.discard)

    async def _answer(self, question: Question) -> Message | bytes:
        match question.body:
            case Compare(start=start):
                if not start:
                    self._replica.begin_session()
                    self._serial, self._waiting, self._misunderstood = 0, {}, None
                tags = dict(islice(self._replica.tags.items(), start, start + INVENTORY_PAGE))
                more = start + INVENTORY_PAGE < len(self._replica.tags)
                return Inventory(report=self._report(), bundle=self._replica.bundle, tags=tags, more=more)
            case ReadMemos(numbers=numbers):
                return Memos(memos=memos_of(self._store, numbers))
            case ReadLog(after=after):
                page = next_page(self._store, after, self.membership.joined_at)
                if after.sequence and not page.went_back and time.monotonic() > self._heard_at + HEARD_SECONDS:
                    with suppress(ApplianceError):  # A door with a full disk can still be read.
                        self._replica.note_heard(after.sequence)
                    self._heard_at = time.monotonic()
                return page
            case ReadPictures() as asked:
                return await asyncio.to_thread(pictures_at_door, self._state, asked)
            case Order() as order:
                self._require_fresh(question.id, order)
                return await self._obey(order)
        raise Unavailable("a door does not answer this")

    def _require_fresh(self, identity: str, order: Order) -> None:
        now = time.monotonic()
        self._obeyed = {key: deadline for key, deadline in self._obeyed.items() if deadline >= now}
        if order.link != self._link or order.deadline < now or identity in self._obeyed:
            raise Unavailable("the order came too late, or twice, and was dropped; try again")
        self._obeyed[identity] = order.deadline

    async def _obey(self, order: Order) -> bytes:
        if order.errand == "erase":
            self._replica.erase_everyone()
            self._waiting = {}
            self._loop.call_later(TICK_SECONDS, setattr, self, "_removed", True)  # Once the answer has left.
            return b"null"
        if self._door is None:
            raise Unavailable("this door takes no orders")
        match order.errand:
            case "unlock":
                await asyncio.to_thread(self._door.unlock, order.actor, order.deadline)
                return b"null"
            case "picture":
                return (await asyncio.to_thread(self._door.picture)).model_dump_json().encode()
            case "last card":
                return json.dumps(self._door.take_last_card()).encode()
            case "unknown cards":
                cards = await asyncio.to_thread(self._door.unknown_cards)
                return json.dumps([each.model_dump() for each in cards]).encode()
            case "registration":
                path = self._state.site.home / "registration.json"
                return path.read_bytes() if path.exists() else b"{}"
