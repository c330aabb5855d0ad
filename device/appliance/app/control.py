"""How a command reaches the site's one writer: the daemon if it runs, and otherwise itself."""

import fcntl
import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar

from pydantic import TypeAdapter

from appliance.app.site import Site
from appliance.app.state import SiteState
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError

MAX_MESSAGE_BYTES = 32 * 2**20
BUSY_SECONDS = 30.0
REPLY_SECONDS = 120.0
SOCKET_NAME = "control.sock"
LONGEST_SOCKET_PATH = 100

Reply = TypeVar("Reply", covariant=True)


class Change(Checked):
    """A request whose `run` takes the `SiteState`, and so works with or without a daemon."""


class Order(Checked):
    """A request whose `run` takes the running `Daemon`."""


class Request(Protocol[Reply]):
    def run(self, host: Any, /) -> Reply: ...

    def model_dump_json(self) -> str: ...


class Writer(Protocol):
    def perform(self, request: Request[Reply]) -> Reply: ...


class LocalWriter:
    def __init__(self, registry: SiteState) -> None:
        self._registry = registry

    def perform(self, request: Request[Reply]) -> Reply:
        return request.run(self._registry)


class Client:
    """A connection to the daemon. A message is its kind, a newline, and JSON."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def perform(self, request: Request[Reply]) -> Reply:
        try:
            self._connection.send_bytes(f"{type(request).__name__}\n{request.model_dump_json()}".encode())
            if not self._connection.poll(REPLY_SECONDS):
                raise ApplianceError(f"the daemon did not answer within {REPLY_SECONDS:.0f} s")
            outcome, _, body = self._connection.recv_bytes().partition(b"\n")
        except (OSError, EOFError) as error:
            raise ApplianceError("the daemon stopped before it answered; see `appliance log`") from error
        if outcome != b"done":
            raise ApplianceError(json.loads(body))
        reply: Reply = reply_adapter(type(request)).validate_json(body)
        return reply

    def close(self) -> None:
        self._connection.close()


@cache
def reply_adapter(kind: type[Request[object]]) -> TypeAdapter[Any]:
    return TypeAdapter(kind.run.__annotations__["return"])


@contextmanager
def socket_address(site: Site) -> Iterator[str]:
    path = site.home / SOCKET_NAME
    if len(os.fsencode(path)) <= LONGEST_SOCKET_PATH:
        yield str(path)
        return
    # A socket's path has at most 107 bytes, so a deep folder is reached through its descriptor.
    folder = os.open(site.home, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)


def connect(site: Site) -> Client | None:
    """None when no daemon is running."""
    with socket.socket(socket.AF_UNIX) as link:
        try:
            with socket_address(site) as address:
                link.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        return Client(Connection(link.detach()))


@contextmanager
def daemon_of(site: Site) -> Iterator[Client]:
    client = connect(site)
    if client is None:
        raise ApplianceError(f"{site.home}: the daemon is not running; start it with `appliance run`")
    with closing(client):
        yield client


@contextmanager
def turn(site: Site) -> Iterator[Client | None]:
    """Wait for the right to write (None), or for a connection to the daemon that has it."""
    folder = os.open(site.home, os.O_RDONLY)
    deadline = time.monotonic() + BUSY_SECONDS
    try:
        while not _locked(folder):
            if client := connect(site):
                with closing(client):
                    yield client
                return
            if time.monotonic() > deadline:
                raise ApplianceError(f"{site.home}: another command is changing the site; try again when it ends")
            time.sleep(0.05)
        yield None
    finally:
        os.close(folder)


@contextmanager
def writer_of(site: Site) -> Iterator[Writer]:
    site.require()
    with turn(site) as client:
        if client:
            yield client
        else:
            with closing(SiteState(site)) as registry:
                yield LocalWriter(registry)


def _locked(folder: int) -> bool:
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
