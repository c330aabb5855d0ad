"""Turning crops that came from a site with another bundle into templates. The networks run in a child process."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from appliance.app.site import Site

RETRY_SECONDS = 30.0
NICENESS = 15


class Describer:
    """Runs `appliance.fleet.describe` whenever crops have arrived, one run at a time."""

    def __init__(self, site: Site, done: Callable[[], None] = lambda: None) -> None:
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
            finally:
                self.busy = False
            self._done()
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
