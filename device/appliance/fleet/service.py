"""What the head and a door have in common: a thread that keeps a link to the broker."""

import asyncio
import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from nats.aio.client import Client

from appliance.app.writer import SiteWriter
from appliance.domain.camera_names import STARTING
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.domain.event import EventKind, health_event
from appliance.fleet.connection import LINK_ERRORS, cause_of, disconnect

Result = TypeVar("Result")
BACK_OFF = (0.1, 0.2, 0.5, 0.5, 1.0, 1.0, 2.0)
QUIET_FAILURES = 5  # A link that is back after fewer tries is not worth an entry in the log.


class Service(ABC):
    """Runs on an event loop of its own, so that no decision waits on the network."""

    def __init__(self, writer: SiteWriter) -> None:
        self.fault: str | None = STARTING
        self._writer = writer
        self._logged: str | None = STARTING
        self._linked = False
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._task = self._loop.create_task(self._run())
        self._thread = threading.Thread(target=self._run_loop, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(10)

    def call(self, work: Coroutine[Any, Any, Result], seconds: float = 30) -> Result:
        """From any other thread."""
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result(seconds)
        except LINK_ERRORS as error:
            raise Unavailable(f"the link between the head and its doors failed: {cause_of(error)}") from error

    @abstractmethod
    async def _connect(self) -> Client: ...

    @abstractmethod
    async def _serve(self, client: Client) -> None:
        """Until the link is lost."""

    @abstractmethod
    async def _tend(self) -> None:
        """The work that goes on with or without a link, for ever."""

    def _run_loop(self) -> None:
        with self._runner, suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)

    async def _run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_linked())
            group.create_task(self._keep_tending())

    async def _keep_tending(self) -> None:
        while True:
            try:
                await self._tend()
            except Exception as error:  # Whatever has failed may work again, and revocations depend on this loop.
                self._note(describe(error), log=True)
                await asyncio.sleep(BACK_OFF[-1])
                self._note(None if self._linked else self.fault, log=True)

    async def _keep_linked(self) -> None:
        failures = 0
        while True:
            try:
                client = await self._connect()
                try:
                    self._linked, began = True, self._loop.time()
                    self._note(None, log=True)
                    await self._serve(client)
                finally:
                    self._linked = False
                    failures *= self._loop.time() - began < BACK_OFF[-1]
                    await disconnect(client)
                fault = "the link to the broker was lost"
            except Exception as error:
                fault = describe(error)
            end_if_cancelled()
            failures += 1
            self._note(fault, log=failures >= QUIET_FAILURES and self._logged in (None, STARTING))
            await asyncio.sleep(BACK_OFF[min(failures, len(BACK_OFF)) - 1] * random.uniform(0.7, 1.3))

    def _note(self, fault: str | None, log: bool) -> None:
        self.fault = fault
        if log and fault != self._logged:
            self._logged = fault
            self._writer.record(health_event(EventKind.FLEET, fault))


def describe(error: Exception) -> str:
    if isinstance(error, ApplianceError):
        return str(error)
    return cause_of(error) if isinstance(error, LINK_ERRORS) else f"the link's own code failed: {error!r}"


def end_if_cancelled() -> None:
    """nats-py swallows a cancellation that meets it in the middle of a call, so each loop asks."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def woken(event: asyncio.Event, seconds: float) -> None:
    """Wait for the event, but no longer than this."""
    end_if_cancelled()
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()
