"""The daemon's end of the control socket."""

import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection

from pydantic import ValidationError

from appliance.app.catalogue import BY_ACTION
from appliance.app.control import (
    DONE,
    FAILED,
    MAX_MESSAGE_BYTES,
    SOCKET_NAME,
    Envelope,
    Failure,
    reply_adapter,
    socket_address,
)
from appliance.app.request import Host
from appliance.app.site import Site
from appliance.domain.errors import ApplianceError, Cure, Unavailable, describe_invalid

MOST_CLIENTS = 64
RETRY_SECONDS = 0.1


class ControlServer:
    """Answers requests on the control socket. Only the site's owner can reach it, so each states its own actor."""

    def __init__(self, site: Site, host: Host) -> None:
        self._host = host
        self._path = site.home / SOCKET_NAME
        self._room = threading.Semaphore(MOST_CLIENTS)
        self._idle: list[socket.socket] = []  # The clients that are waited on, the longest first.
        self._guard = threading.Lock()
        self._closed = threading.Event()
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        with socket_address(site) as address:
            self._listener.bind(address)
        self._path.chmod(0o600)
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        while not self._closed.is_set():
            try:
                link, _ = self._listener.accept()
                self._admit(link)
            except (OSError, RuntimeError):  # Out of descriptors, memory or threads, which may pass.
                self._drop_idlest()
                self._closed.wait(RETRY_SECONDS)

    def _admit(self, link: socket.socket) -> None:
        with ExitStack() as held:
            held.enter_context(link)
            if not self._room.acquire(blocking=False):
                self._drop_idlest()
                while not self._room.acquire(timeout=RETRY_SECONDS):
                    self._drop_idlest()
            held.callback(self._room.release)
            connection = held.enter_context(Connection(link.dup().detach()))
            threading.Thread(target=self._serve, args=(link, connection), daemon=True).start()
            held.pop_all()

    def _drop_idlest(self) -> None:
        """So that clients that only hold a connection cannot keep a lockdown out."""
        with self._guard, suppress(OSError):
            if self._idle:
                self._idle.pop(0).shutdown(socket.SHUT_RDWR)

    def _serve(self, link: socket.socket, connection: Connection) -> None:
        with link, connection, suppress(OSError, EOFError):
            reply = None
            while True:
                with self._waiting_on(link):
                    if reply:
                        connection.send_bytes(reply)
                    message = connection.recv_bytes(MAX_MESSAGE_BYTES)
                reply = answer(self._host, message)
        self._room.release()

    @contextmanager
    def _waiting_on(self, link: socket.socket) -> Iterator[None]:
        with self._guard:
            self._idle.append(link)
        try:
            yield
        finally:
            with self._guard, suppress(ValueError):
                self._idle.remove(link)


def answer(host: Host, message: bytes) -> bytes:
    first_line, _, body = message.partition(b"\n")
    try:
        envelope = Envelope.model_validate_json(first_line)
        kind = BY_ACTION.get(envelope.action)
        if kind is None:
            raise Unavailable("the daemon does not know this request", Cure.RESTART_DAEMON)
        reply = kind.model_validate_json(body).send_to(host, envelope.actor)
        return DONE + b"\n" + reply_adapter(kind).dump_json(reply)
    except ApplianceError as error:
        failure = error
    except ValidationError as error:
        failure = ApplianceError(describe_invalid(error))
    except OSError as error:
        failure = Unavailable(str(error))
    except Exception as error:  # One bad request must not take the door down.
        failure = Unavailable(f"the daemon failed on this request: {error!r}")
    return FAILED + b"\n" + Failure.of(failure).model_dump_json().encode()
