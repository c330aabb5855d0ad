"""The daemon's end of the control socket."""

import socket
import threading
from contextlib import suppress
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


class ControlServer:
    """Answers requests on the control socket. Only the site's owner can reach it, so each states its own actor."""

    def __init__(self, site: Site, host: Host) -> None:
        self._host = host
        self._path = site.home / SOCKET_NAME
        self._room = threading.Semaphore(MOST_CLIENTS)
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        with socket_address(site) as address:
            self._listener.bind(address)
        self._path.chmod(0o600)
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while self._room.acquire():
                link, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(Connection(link.detach()),), daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with connection, suppress(OSError, EOFError):
            while True:
                connection.send_bytes(answer(self._host, connection.recv_bytes(MAX_MESSAGE_BYTES)))
        self._room.release()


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
