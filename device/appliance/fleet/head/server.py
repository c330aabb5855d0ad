"""The `nats-server` that a head runs as its child."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from ipaddress import ip_address

from appliance.app.fleet.address import joined, split
from appliance.app.fleet.roster import OwnServer
from appliance.app.site import Site
from appliance.config.console import is_address
from appliance.config.fleet import FleetConfig
from appliance.domain.errors import Unavailable
from appliance.files import write_whole

FOLDER = "broker"
MOST_PAYLOAD = 8 * 2**20  # For the pictures of a large camera.
BACK_OFF = (0.1, 0.5, 2.0, 5.0)


def find_program(config: FleetConfig) -> str:
    """Debian puts it in /usr/sbin, which is not on a user's PATH."""
    if found := shutil.which(config.program, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin"):
        return found
    raise Unavailable(f"the program {config.program} is not installed: run `sudo apt install nats-server`")


class Server:
    """Starts the server, starts it again when it dies, and has it read its logins again when they change."""

    def __init__(self, site: Site, own: OwnServer, config: FleetConfig) -> None:
        self.fault: str | None = None
        self._folder, self._own, self._config = site.home / FOLDER, own, config
        self._host, self._port = split(config.listen or own.listen)
        self._logins = b""
        self._child: asyncio.subprocess.Process | None = None
        self.ready = asyncio.Event()
        self._outdated = False

    @property
    def address(self) -> str:
        """Where the head itself reaches it."""
        anywhere = is_address(self._host) and ip_address(self._host).is_unspecified
        return joined("127.0.0.1" if anywhere else self._host, self._port)

    def follow(self, logins: bytes) -> None:
        """A door whose login is gone is disconnected."""
        self._outdated |= logins != self._logins
        self._logins = logins
        if self._outdated and self.ready.is_set() and self._child:
            self._write_logins()
            with suppress(ProcessLookupError):
                self._child.send_signal(signal.SIGHUP)

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                self.fault = f"nats-server stopped: {await self._run_child()}"
            except (Unavailable, OSError) as error:
                self.fault = str(error)
            failures = 0 if self.ready.is_set() else failures + 1
            self.ready.clear()
            await asyncio.sleep(BACK_OFF[min(failures, len(BACK_OFF) - 1)])

    async def _run_child(self) -> str:
        """Gives its last complaint."""
        program, said = find_program(self._config), "it was killed"
        self._prepare()
        # With setpriv it dies with a daemon that is killed, and does not keep the port from the next.
        self._child = child = await asyncio.create_subprocess_exec(
            *("setpriv", "--pdeathsig", "KILL", program, "--config", "server.conf"),
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            while child.stderr and (line := (await child.stderr.readline()).decode(errors="replace")):
                if "Server is ready" in line:
                    self.fault = None
                    self.ready.set()
                    self.follow(self._logins)
                elif "[FTL]" in line or not line.startswith("["):
                    said = line.rpartition("[FTL] ")[2].strip()[:300] or said
        finally:
            if not (child.stderr and child.stderr.at_eof()):
                with suppress(ProcessLookupError):
                    child.kill()
            await child.communicate()
        return said

    def _prepare(self) -> None:
        """Its store is emptied at each start. The head fills it again, so damage there can never keep it down."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(mode=0o700)
        settings = {
            "listen": joined(self._host, self._port),
            "max_payload": MOST_PAYLOAD,
            "ping_interval": "10s",
            "jetstream": {"store_dir": "."},
            "tls": {"cert_file": "server.pem", "key_file": "server.pem", "timeout": 10},
        }
        lines = [f"{key}: {json.dumps(value)}" for key, value in settings.items()]
        lines += ["authorization: {", "timeout: 10", "include logins.conf", "}", ""]
        write_whole(self._folder / "server.conf", "\n".join(lines).encode())
        write_whole(self._folder / "server.pem", (self._own.certificate + self._own.key).encode())
        self._write_logins()

    def _write_logins(self) -> None:
        write_whole(self._folder / "logins.conf", self._logins)
        self._outdated = False
