"""Turning crops that came from a site with another bundle into templates. The networks run in a child process."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from appliance.app.site import Site
from appliance.app.writer import SiteWriter

RETRY_SECONDS = 30.0
NICENESS = 15
BATCH = 10


class Describer:
    """Runs `appliance.fleet.describe` whenever crops have arrived, one run at a time."""

    def __init__(self, site: Site, done: Callable[[], None]) -> None:
        self.wanted = asyncio.Event()
        self.busy = False
        self.fault: str | None = None
        self._site, self._done = site, done

    async def run(self) -> None:
        while await self.wanted.wait():
            self.busy = True
            self.wanted.clear()
            try:
                self.fault = await self._describe()
                await asyncio.to_thread(self._done)
            finally:
                self.busy = False
            if self.fault:
                await asyncio.sleep(RETRY_SECONDS)
                self.wanted.set()

    async def _describe(self) -> str | None:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "appliance.fleet.describe", self._site.home),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
            said = (await child.communicate())[1].decode(errors="replace").strip().rpartition("\n")[2]
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    child.kill()
                await child.communicate()
        return f"faces cannot be described: {said[:300] or 'it was stopped'}" if child.returncode else None


def drop_described_crops(writer: SiteWriter, among: Collection[int] | None = None) -> set[int]:
    """Of these people, or of everyone. Gives those whose crops the bundle could not use."""
    with writer.inspecting() as store:
        left = set(store.faces.without_template(store.bundle))
        described = [
            each for each in store.faces.holders_of_crops() if each not in left and (among is None or each in among)
        ]
    for start in range(0, len(described), BATCH):
        with writer.transaction() as transaction:
            for number in filter(transaction.state.template, described[start : start + BATCH]):
                transaction.store.faces.drop_crops(number)
                transaction.touched.add(number)
            transaction.erased = True
        time.sleep(0.002)  # For the cards that wait.
    return left
