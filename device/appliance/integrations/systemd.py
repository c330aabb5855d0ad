"""Telling systemd that the door is ready, and that its loop still turns."""

import os
import socket
from contextlib import suppress
from math import inf


class Notifier:
    """Sends systemd its ready and watchdog messages.

    Silent outside systemd. It never waits, so the door loop may call it.
    """

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self.period = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 / 4 or inf
        self._fed_at = -inf

    def send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def feed(self, now: float) -> None:
        if self.period < inf and now - self._fed_at >= self.period / 2:
            self._fed_at = now
            self.send("WATCHDOG=1")
