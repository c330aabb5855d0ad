"""Runs the console in a process of its own, so that nothing a browser does can hold up the door."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory

from appliance.app.accounts.console import CERTIFICATE, ConsoleSetup
from appliance.app.writer import SiteWriter
from appliance.domain.camera_names import STARTING
from appliance.domain.event import EventKind, health_event
from appliance.domain.operator import Accounts

BACK_OFF = (0.5, 2.0, 10.0, 30.0)
MEMORY = "/dev/shm"  # Uploaded photos must never reach the card.


class ConsoleHost:
    """Starts, stops and restarts the console's process."""

    def __init__(self, writer: SiteWriter) -> None:
        self.fault: str | None = STARTING
        self.setup: ConsoleSetup | None = None  # None while the console is off.
        self.accounts = Accounts()  # As last read, which is after each command.
        self._writer = writer
        self._following = threading.Lock()
        self._changed = threading.Condition()
        self._child: subprocess.Popen[bytes] | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def follow(self) -> None:
        """Start, stop or restart it, as the site now asks. Sessions end with the process that holds them."""
        with self._following:
            with self._writer.locked() as state:
                site, config, self.accounts = state.site, state.config.console, state.store.accounts.read()
            certificate = site.home / CERTIFICATE
            renewed = certificate.stat().st_mtime if config.tls and certificate.exists() else None
            self._become(ConsoleSetup(site, config, renewed) if self.accounts.working else None)

    def follow_accounts(self) -> None:
        """After a command, which may have made the first password or token, or taken the last away."""
        with self._writer.locked() as state:
            self.accounts = state.store.accounts.read()
        if bool(self.accounts.working) != bool(self.setup):
            self.follow()

    def close(self) -> None:
        self._stopping = True
        self._become(None)
        self._thread.join()

    def _become(self, setup: ConsoleSetup | None) -> None:
        with self._changed:
            if setup != self.setup:
                self.setup, self.fault = setup, STARTING
                if self._child:
                    self._child.kill()
            self._changed.notify()

    def _run(self) -> None:
        failures = 0
        while not self._stopping:
            with self._changed:
                self._changed.wait_for(lambda: self.setup or self._stopping)
                setup = self.setup
            if setup is None or self._stopping:
                continue
            try:
                cause = self._run_child(setup)
            except OSError as error:
                cause = str(error)
            failures = failures + 1 if self.fault not in (None, STARTING) else 0
            self._note(setup, cause)
            with self._changed:
                if self.setup is setup:
                    self._changed.wait(BACK_OFF[min(failures, len(BACK_OFF) - 1)])

    def _run_child(self, setup: ConsoleSetup) -> str:
        """Gives the cause of its end."""
        ours, theirs = socket.socketpair()
        with theirs, Connection(ours.detach()) as link, TemporaryDirectory(prefix="console-", dir=MEMORY) as scratch:
            with self._changed:
                if self.setup is not setup:
                    return "it was changed"
                child = self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "appliance.web", str(theirs.fileno()), scratch],
                    pass_fds=[theirs.fileno()],
                    env=os.environ | {"TMPDIR": scratch},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    start_new_session=True,
                )
            theirs.close()
            cause = None
            with child, suppress(EOFError, ConnectionError):
                link.send(setup)
                while (cause := link.recv()) is None:
                    self._note(setup, None)
            return cause or "the console's process died"

    def _note(self, setup: ConsoleSetup, fault: str | None) -> None:
        if self.setup is setup and fault != self.fault:
            self.fault = fault
            self._writer.record(health_event(EventKind.CONSOLE, fault))
