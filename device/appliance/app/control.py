"""The control socket: its address, its messages, and the right to write that the daemon holds."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from appliance.app.request import Reply, Request
from appliance.app.site import Site
from appliance.domain.actor import Actor
from appliance.domain.checked import Checked
from appliance.domain.errors import ERROR_KINDS, ApplianceError, Cure, Unavailable

MAX_MESSAGE_BYTES = 64 * 2**20
BUSY_SECONDS = 30.0
REPLY_SECONDS = 120.0
SOCKET_NAME = "control.sock"
LONGEST_SOCKET_PATH = 100
DONE, FAILED = b"done", b"failed"


class Envelope(Checked):
    """The first line of a message to the daemon. The request's fields follow it, as JSON."""

    action: str
    actor: Actor


class Failure(Checked):
    """An error on its way from the daemon."""

    kind: str
    message: str
    cure: Cure | None = None
    field: str | None = None

    @classmethod
    def of(cls, error: ApplianceError) -> "Failure":
        message = str(error).encode(errors="backslashreplace").decode()
        return cls(kind=error.kind, message=message, cure=error.cure, field=error.field)

    def as_error(self) -> ApplianceError:
        return ERROR_KINDS[self.kind](self.message, self.cure, self.field)


class DaemonLink:
    """A connection to the daemon."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def send(self, request: Request[Reply], actor: Actor) -> Reply:
        try:
            self._connection.send_bytes(as_message(request, actor))
            if not self._connection.poll(REPLY_SECONDS):
                raise Unavailable(f"the daemon did not answer within {REPLY_SECONDS:.0f} s")
            outcome, _, body = self._connection.recv_bytes().partition(b"\n")
            if outcome != DONE:
                raise Failure.model_validate_json(body).as_error()
            reply: Reply = reply_adapter(type(request)).validate_json(body)
        except (OSError, EOFError) as error:
            raise Unavailable("the daemon stopped before it answered", Cure.READ_LOG) from error
        except ValidationError as error:
            raise Unavailable("the daemon is of another release", Cure.RESTART_DAEMON) from error
        return reply

    def close(self) -> None:
        self._connection.close()


def as_message(request: Request[object], actor: Actor) -> bytes:
    try:
        return f"{Envelope(action=request.action, actor=actor).model_dump_json()}\n{request.model_dump_json()}".encode()
    except PydanticSerializationError as error:
        raise ApplianceError("something given is not text in this locale") from error


@cache
def reply_adapter(kind: Any) -> TypeAdapter[Any]:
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


def connect(site: Site) -> DaemonLink | None:
    """None when no daemon is running."""
    with socket.socket(socket.AF_UNIX) as link:
        try:
            with socket_address(site) as address:
                link.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        return DaemonLink(Connection(link.detach()))


@contextmanager
def right_to_write(site: Site) -> Iterator[DaemonLink | None]:
    """Wait until this process has it, which gives None, or for a link to the daemon that has it."""
    folder = os.open(site.home, os.O_RDONLY)
    deadline = time.monotonic() + BUSY_SECONDS
    try:
        while not _locked(folder):
            if link := connect(site):
                with closing(link):
                    yield link
                return
            if time.monotonic() > deadline:
                raise Unavailable(f"{site.home}: another command is changing the site; try again when it ends")
            time.sleep(0.05)
        yield None
    finally:
        os.close(folder)


def _locked(folder: int) -> bool:
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
