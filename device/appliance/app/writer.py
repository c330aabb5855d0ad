"""The site's one writer, and the owner of the lock that guards its state."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf

from appliance.app.faults.repeats import RepeatFolder
from appliance.app.faults.reserve import draw_on_reserve
from appliance.app.log.pictures import erase_orphaned_pictures
from appliance.app.log.unheard import keep_unheard
from appliance.app.request import Command, Reply
from appliance.app.running_door import RunningDoor
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import DOOR
from appliance.domain.errors import Cure, StoreFailed, Unavailable
from appliance.domain.event import Event
from appliance.store.ledger import Ledger
from appliance.store.record_keeper import BATCH, TURN_SECONDS, RecordKeeper
from appliance.store.store import Store

MOST_UNLOGGED = 10_000


class SiteWriter:
    """Makes every change to a site, one at a time, and tells listeners of each once it is committed.

    Cards wait while the lock is held, so nothing slow happens under it. Hashing a PIN, loading a gallery, writing the
    ledger and wiping old pages all come before or after.
    """

    def __init__(self, state: SiteState, publish: Callable[[Event], None] = lambda event: None) -> None:
        self._state, self._publish = state, publish
        # Each is told, under the lock, whom a committed change has touched and what it has logged.
        self.followers: list[Callable[[set[int], list[Event]], None]] = []
        self._lock = threading.RLock()
        self._tidying = threading.Lock()
        self.tidying_waits = threading.Event()  # Set while a command waits for a reader of `inspecting`.
        self._ledger_due = self._scrub_due = False
        self._scrubbed = True  # False if a reader kept the last wipe from finishing.
        self.keeper = RecordKeeper(state.store, state.site.access_path, state.site.ledger_path, self.locked)
        self.keeper.start()
        # For a removal that was killed half way, or was made by release 0.1.0.
        if Ledger.load(state.site.ledger_path).removed:
            with suppress(OSError):
                state.site.erase_replaced_databases(state.site.ledger_path.stat().st_mtime)
        self._repeats = RepeatFolder()
        self._unlogged: deque[Event] = deque(maxlen=MOST_UNLOGGED)  # They wait for the database to work again.
        self.halted: str | None = None  # Why whatever was written now would be lost.
        self._log_import()  # One that was killed after its commit.

    @property
    def door(self) -> str:
        return self._state.store.log.door

    @contextmanager
    def locked(self) -> Iterator[SiteState]:
        """The state, which no other thread can use meanwhile."""
        with self._lock:
            yield self._state

    @contextmanager
    def transaction(self, actor: str = DOOR) -> Iterator[Transaction]:
        """All or nothing. Call `tidy_up` some time afterwards, without the lock."""
        with self.locked() as state:
            self._log_waiting()
            self._prepare_to_write()
            transaction, bundle = Transaction(state, actor), state.store.bundle
            with self.keeper.committing(transaction.touched, transaction.events):
                yield transaction
                keep_unheard(transaction)
            for step in transaction.on_commit:
                step()
            if transaction.renumbered:
                self.keeper.start_afresh()
            self._ledger_due |= transaction.roll_changed
            self._scrub_due |= transaction.erased
            if state.store.bundle != bundle:
                state.follow_bundle()
            for number in transaction.touched - transaction.records_only:
                state.refresh(number)
            for follower in self.followers:
                follower(transaction.touched, transaction.events)
            for event in transaction.events:
                self._publish(event)

    def run(self, command: Command[Reply], actor: str, door: RunningDoor | None = None) -> Reply:
        command.prepare(self._state, door)
        with self.transaction(actor) as transaction:
            if not command.suits_joined_door():
                transaction.state.require_own_people()
            reply = command.run(transaction)
        for step in transaction.afterwards:
            step()
        if len(transaction.touched) > BATCH:
            with suppress(Unavailable):  # The change stands, and the daemon's watch tries again.
                self.keeper.mend()
            self._log_import()
        if transaction.roll_changed or transaction.erased:
            self.tidy_up()
        if transaction.erased and not self._scrubbed:
            raise Unavailable(
                "the change is in force, but another program is reading the database, "
                "so its old pages stay until that program and the daemon have stopped"
            )
        return reply

    def publish(self, event: Event) -> None:
        """Tell the listeners, without logging it. It waits on nothing."""
        self._publish(event.model_copy(update={"door": self.door}))

    def log(self, event: Event) -> None:
        """For an event that has been published. If the database fails, the door goes on and the entry waits."""
        with self._lock:
            if not self._repeats.folds(event):
                self._unlogged.append(event)
                self._log_waiting()

    def catch_up(self, closing: bool = False) -> None:
        """Log the entries that wait, and the counts of folded repeats."""
        with self._lock:
            self._unlogged += self._repeats.due(inf if closing else time.monotonic())
            self._log_waiting()

    @contextmanager
    def inspecting(self) -> Iterator[Store]:
        """A connection for a long read, which cards do not wait for, and which no wipe takes for another program."""
        with self._tidying, self._state.second_store() as store:
            yield store

    def record(self, event: Event) -> None:
        """Publish and log something that has happened whether or not it can be logged."""
        self.publish(event)
        self.log(event)

    def tidy_up(self) -> None:
        """Write the ledger and wipe old pages, where that is due."""
        if self._ledger_due or self._scrub_due:
            self.tidying_waits.set()
        with self._tidying:
            self.tidying_waits.clear()
            with self._lock:
                ledger, scrub = self._ledger_due, self._scrub_due
                self._ledger_due = self._scrub_due = False
            if not (ledger or scrub):
                return
            with self._state.second_store() as store:
                if ledger:
                    with suppress(OSError):  # It is a second copy, and the next change writes it whole.
                        store.people.ledger().add_to(self._state.site.ledger_path)
                if scrub:
                    self._state.site.erase_replaced_databases()
                    erase_orphaned_pictures(store)
                    self._scrubbed = store.database.scrub()

    def _log_import(self) -> None:
        """Add the entries that a large import left waiting, with a turn for cards after each batch."""
        with suppress(StoreFailed):  # They keep until the next start.
            while True:
                with self._lock:
                    if self.halted or not self._state.store.log.add_waiting():
                        return
                time.sleep(TURN_SECONDS)

    def _log_waiting(self) -> None:
        while self._unlogged:
            event = self._unlogged.popleft()
            try:
                self._prepare_to_write()
                self._state.store.log.add(event)
            except StoreFailed:
                self._unlogged.appendleft(event)
                return

    def _prepare_to_write(self) -> None:
        if self.halted:
            raise StoreFailed(self.halted, Cure.RUN_DOCTOR)
        if draw_on_reserve(self._state.site.home):
            with suppress(StoreFailed):  # So that the write-ahead log is used again, and need not grow.
                self._state.store.database.run("PRAGMA wal_checkpoint(PASSIVE)")
