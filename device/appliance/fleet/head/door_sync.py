"""The head's side of one door: comparing, delivering, reading its log, and giving it orders."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from nats.aio.client import Client
from nats.errors import NoRespondersError
from pydantic import ValidationError

from appliance.app.fleet.address import Subjects
from appliance.app.fleet.roster import DoorEntry, Roster
from appliance.app.fleet.running_head import DoorHealth, Errand
from appliance.app.fleet.travelling_face import TravellingFace, face_for_door
from appliance.app.running_door import Status
from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import Event
from appliance.fleet.channel import Channel, Forged, parsed
from appliance.fleet.connection import ANSWER_SECONDS, LINK_ERRORS, ask
from appliance.fleet.head.allowance import LogAllowance
from appliance.fleet.head.directory import Directory
from appliance.fleet.head.intake import Bookmark, Intake
from appliance.fleet.head.outbox import Outbox
from appliance.fleet.head.progress import Progress
from appliance.fleet.head.recall import is_news, recall
from appliance.fleet.head.twins import TWINS, Twins
from appliance.fleet.messages import (
    RULES,
    Compare,
    Delivery,
    Inventory,
    LogPage,
    Memos,
    Message,
    Order,
    Pictures,
    ReadLog,
    ReadMemos,
    ReadPictures,
    Report,
    is_present,
)
from appliance.fleet.pictures import keep_at_head
from appliance.fleet.service import describe, end_if_cancelled, woken

Answer = TypeVar("Answer", bound=Message)
BATCH, BATCH_BYTES = 100, 2 * 2**20
MEMOS_AT_ONCE = 20
MOST_TAGS = 10**6
AWAY_SECONDS = 8.0
STUCK_SECONDS = 2.5  # A door that is idle this long after a delivery has not had it.
BACK_OFF = (0.1, 0.5, 1.0, 3.0)
PURGE_SECONDS = 1.0


@dataclass(frozen=True)
class Shared:
    """What the head's service lends to each of its doors."""

    writer: SiteWriter
    state: SiteState  # Only its `site` and `config` are used without the writer's lock.
    directory: Directory
    refresh: Callable[[], None]  # Brings the directory, and what each door is due, in line with the database.
    relay: Callable[[Event], None]  # Tells the head's listeners of a door's event.


class DoorSync:
    """Keeps one door in step. Whatever goes wrong, it starts again from what the door says that it holds."""

    def __init__(self, shared: Shared, roster: Roster, door: DoorEntry) -> None:
        self.door, self._shared, self._directory = door, shared, shared.directory
        self._channel, self._subjects = Channel(roster.derived("key", door.id)), Subjects(roster.fleet, door.id)
        self._clustered = roster.server is None
        self.progress: Progress | None = None
        self.outbox: Outbox | None = None
        self._faults: dict[str, str] = {}  # By job.
        self.heard_at: float | None = None
        self.known_since = time.monotonic()
        self._report: Report | None = None
        self._bookmark = Bookmark.load(shared.directory.store, door)
        self._bundle = ""
        self._groups: frozenset[str] | None = None  # Those that named this door when everyone was last considered.
        self._read_before = 0
        self._allowance, self._twins = LogAllowance(), Twins()
        self._in_step = False  # Whether the session is good for sending.
        self._calling = False  # Whether the door may be there to be compared.
        self._moved_at = 0.0
        self._wake, self._log_grew = asyncio.Event(), asyncio.Event()

    async def run(self, client: Client) -> None:
        self._in_step, self._calling, self.outbox = False, True, None
        await asyncio.gather(
            self._repeat("deliver", partial(self._deliver, client), self._wake),
            self._repeat("log", partial(self._read_log, client), self._log_grew),
            self._repeat("pictures", partial(self._read_pictures, client), asyncio.Event()),
        )

    def consider(self, changes: dict[int, bool]) -> None:
        """By user number, whether the change takes access away."""
        if progress := self.progress:
            if RULES in changes and self._groups != (groups := self._directory.groups_at(self.door)):
                self._groups = groups
                for number in dict.fromkeys((*progress.held, *self._directory.listings)):
                    progress.consider(number, urgent=False if number in progress.due else None)
            for number, urgent in changes.items():
                progress.consider(number, urgent)
            if progress.urgent or progress.due:
                self._wake.set()

    def hear(self, sealed: bytes) -> None:
        try:
            report = self._channel.open("report", sealed, Report)
        except Forged:
            return
        except ApplianceError as error:
            self._faults["deliver"] = str(error)
            self._in_step, self._calling = False, True  # Being asked tells the door too.
            return
        self._twins.hear(report.link)
        last = self._report
        if last is None or report.link != last.link:  # Only an answer can show that this is no replay.
            self._in_step, self._calling = False, True
        elif report.clock > last.clock:
            self._take_report(report)
            if report.busy or report.serial != last.serial:
                self._moved_at = time.monotonic()
            if self._in_step and self.progress:
                agrees = self.progress.hear(report)
                self._in_step = agrees and not (self.progress.in_flight and self._idle_for(STUCK_SECONDS))
            self._calling = True
        self._wake.set()

    @property
    def reachable(self) -> bool:
        return self._calling and self.heard_at is not None and time.monotonic() - self.heard_at < AWAY_SECONDS

    @property
    def unread(self) -> int | None:
        return max(0, self._report.log_end - self._bookmark.cursor.sequence) if self._report else None

    def confirms(self, number: int | None) -> bool:
        return bool(self.progress and self.progress.confirms(number) and not self._twins)

    def is_silent(self, seconds: float) -> bool:
        return time.monotonic() - (self.heard_at or self.known_since) > seconds

    def health(self, silent_seconds: float, linked: bool) -> DoorHealth:
        progress, report, status = self.progress, self._report, None
        with suppress(ValidationError):  # A door of another release may describe itself in other terms.
            status = Status.model_validate(report.status) if report else None
        return DoorHealth(
            name=self.door.name,
            link="silent" if self.is_silent(silent_seconds) else "connected" if linked and self.reachable else "away",
            everyone=self.door.everyone,
            lockdown=self.door.name in self._directory.site.locked_down,
            confirmed=bool(progress and not progress.waiting and not self._twins),
            waiting=progress.waiting if progress else None,
            people=sum(is_present(tag) for key, tag in progress.held.items() if key != RULES) if progress else None,
            unread=self.unread,
            seconds_since_heard=self.heard_at and round(time.monotonic() - self.heard_at, 1),
            release=report.release if report else None,
            faults=(*[TWINS] * bool(self._twins), *self._faults.values(), *(report.faults if report else ())),
            status=status,
        )

    async def order(self, client: Client, errand: Errand, actor: str, deadline: float) -> bytes:
        """The deadline is put on the door's own clock, from its last report. That errs on the early side."""
        report, seconds = self._report, min(deadline - time.monotonic(), ANSWER_SECONDS)
        if report is None or self.heard_at is None or not self.reachable:
            raise Unavailable(f"the door {self.door.name} is out of reach")
        theirs = report.clock + time.monotonic() - self.heard_at + seconds
        order = Order(errand=errand, actor=actor, link=report.link, deadline=theirs)
        try:
            return await ask(client, self._subjects.to_door, self._channel, order, max(seconds, 0) + 1)
        except LINK_ERRORS as error:
            raise Unavailable(f"the door {self.door.name} did not answer") from error
        except ApplianceError as error:
            raise error.reworded(f"{self.door.name}: {error}") from error

    async def _repeat(self, job: str, step: Callable[[], Awaitable[None]], wake: asyncio.Event) -> None:
        failures = 0
        while True:
            try:
                await step()
                failures = 0
                if self._in_step:
                    self._faults.pop(job, None)
            except Exception as error:  # One door's trouble must not stop the others, nor its log its revocations.
                end_if_cancelled()
                away = isinstance(error, NoRespondersError)
                if job == "deliver":  # The session ends, and so its stream is deleted.
                    self.outbox = None
                    self._in_step, self._calling = False, self._calling and not away
                if not away:
                    self._faults[job], failures = describe(error), failures + 1
                    await asyncio.sleep(BACK_OFF[min(failures, len(BACK_OFF)) - 1])
                    wake.set()
            await woken(wake, PURGE_SECONDS)

    def _take_report(self, report: Report) -> None:
        self._report, self.heard_at = report, time.monotonic()
        self._log_grew.set()

    def _idle_for(self, seconds: float) -> bool:
        return time.monotonic() - self._moved_at > seconds

    async def _ask(self, client: Client, question: Message, kind: type[Answer]) -> Answer:
        return parsed(kind, await ask(client, self._subjects.to_door, self._channel, question))

    async def _deliver(self, client: Client) -> None:
        if self._calling and not self._in_step:
            await self._compare(client)
        while (progress := self.progress) and self.outbox and self._in_step:
            self._shared.refresh()
            if progress.stores_erased() or (
                progress.stored and not progress.in_flight and self._idle_for(PURGE_SECONDS)
            ):
                await self.outbox.purge()
                progress.note_purged()
            if not (batch := self._next_batch(progress)):
                return
            await self.outbox.put(batch)

    async def _compare(self, client: Client) -> None:
        """Nothing is sent before the door's memos are read, so a restored head undoes nothing that the door knows."""
        page = await self._ask(client, Compare(), Inventory)
        tags, session = dict(page.tags), page.report.session
        self._take_report(page.report)
        while page.more and page.tags and len(tags) < MOST_TAGS:
            page = await self._ask(client, Compare(start=len(tags)), Inventory)
            tags |= page.tags
        if page.report.session != session or not re.fullmatch("[0-9a-f]{16}", session):
            raise Unavailable("the door began another session while it was being compared")
        self._shared.refresh()
        wanted = partial(self._directory.wanted, self.door)
        differing = sorted(number for number, tag in tags.items() if tag != wanted(number))
        for start in range(0, len(differing), MEMOS_AT_ONCE):
            question = ReadMemos(numbers=tuple(differing[start : start + MEMOS_AT_ONCE]))
            self._learn(await self._ask(client, question, Memos))
        self.progress, self._bundle, self._groups = Progress(session, tags, wanted), page.bundle, None
        self.consider({RULES: True})
        # A door whose log has gone back must not be told that the head has heard its newest entries.
        if (log := await self._ask(client, ReadLog(after=self._bookmark.cursor), LogPage)).went_back:
            self._take_page(log, self.progress)
        self.outbox = Outbox(client, self._subjects, session, self._clustered)
        await self.outbox.create()
        self._in_step = True
        self._faults.pop("deliver", None)
        self._log_grew.set()

    def _learn(self, answer: Memos) -> None:
        memos = filter(None, map(self._directory.seal.open, answer.memos[:MEMOS_AT_ONCE]))
        if news := [each for each in memos if is_news(self._directory, each)]:
            with self._shared.writer.transaction(f"door {self.door.name}, after a restore") as transaction:
                for memo in news:
                    recall(transaction, memo)
            self._shared.refresh()

    def _next_batch(self, progress: Progress) -> dict[int, bytes]:
        batch: dict[int, bytes] = {}
        size, was_idle = 0, not progress.in_flight
        while len(batch) < BATCH and size < BATCH_BYTES and (number := progress.next_number()) is not None:
            batch[number] = self._channel.seal("delivery", self._delivery(progress, number))
            size += len(batch[number])
        progress.close_batch()
        if batch and was_idle:
            self._moved_at = time.monotonic()
        return batch

    def _delivery(self, progress: Progress, number: int) -> Delivery:
        directory, site, door = self._directory, self._directory.site, self.door
        needs_face = progress.needs_face(number, directory.wanted(door, number))
        tag, urgent = progress.take(number)
        person = directory.listings[number].person if number != RULES and is_present(tag) else None
        return Delivery(
            session=progress.session,
            serial=progress.serial,
            number=number,
            tag=tag,
            urgent=urgent,
            heard=self._bookmark.cursor.sequence,
            memo=directory.memo(number),
            person=person.model_dump(mode="json", exclude_defaults=True) if person else None,
            face=self._face(number) if person and person.spectra and needs_face else None,
            rules=site.rules.at_door(door.name, door.everyone) if number == RULES else None,
            lockdown=number == RULES and (site.lockdown or door.name in site.locked_down),
        )

    def _face(self, number: int) -> TravellingFace:
        with suppress(ApplianceError):  # It is damaged, or has just been erased. Their card can still work.
            return face_for_door(self._directory.store, number, self._bundle)
        return TravellingFace(bundle=self._bundle)

    async def _read_log(self, client: Client) -> None:
        while self._in_step and (report := self._report) and (progress := self.progress):
            if report.log_end == self._bookmark.cursor.sequence:
                return
            self._allowance.require_room()
            page = await self._ask(client, ReadLog(after=self._bookmark.cursor), LogPage)
            before = self._bookmark.cursor
            if page.entries or page.went_back or page.end > before.sequence:
                self._take_page(page, progress)
            if page.end <= self._bookmark.cursor.sequence or self._bookmark.cursor == before:
                return

    async def _read_pictures(self, client: Client) -> None:
        """A door stores a picture a moment after its entry, so this keeps a round behind the log."""
        state, through = self._shared.state, min(self._read_before, self._bookmark.cursor.sequence)
        self._read_before = self._bookmark.cursor.sequence
        while self._in_step and (after := self._bookmark.pictured) < through:
            found = Pictures(jpegs={}, through=through)
            if state.config.privacy.pictures != "off":
                found = await self._ask(client, ReadPictures(after=after, through=through), Pictures)
            if found.jpegs:
                with suppress(ApplianceError):  # A full disk has its own alarm, and the door keeps its copy.
                    await asyncio.to_thread(keep_at_head, state, self.door.name, found)
            self._bookmark = self._bookmark.model_copy(update={"pictured": max(after + 1, min(found.through, through))})

    def _may_hold(self, progress: Progress, number: int) -> bool:
        """Now or earlier: they may have left the door, or a restore may have lost them, before its log was read."""
        had = number in progress.known or number in progress.held
        return had or is_present(self._directory.wanted(self.door, number))

    def _take_page(self, page: LogPage, progress: Progress) -> None:
        self._allowance.spend(page)
        with self._shared.writer.transaction(f"door {self.door.name}") as transaction:
            intake = Intake(transaction, self.door, partial(self._may_hold, progress), self._bookmark)
            bookmark = intake.take(page)
        # With no pause from here on, so that no delivery claims to have heard what its record does not show.
        self._shared.refresh()
        self._bookmark = bookmark
        if self.progress and intake.concerned:
            self.progress.send_again(intake.concerned)
            self._wake.set()
        for event in intake.events:
            self._shared.relay(event)
