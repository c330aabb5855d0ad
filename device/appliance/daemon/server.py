"""The daemon's end of the control socket."""

import json
import socket
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from pydantic import ValidationError

from appliance.app.control import (
    MAX_MESSAGE_BYTES,
    SOCKET_NAME,
    Change,
    Order,
    Writer,
    reply_adapter,
    socket_address,
)
from appliance.app.site import Site
from appliance.domain.errors import ApplianceError, describe_invalid

MOST_CLIENTS = 64


class ControlServer:
    """Only the site's owner can reach it, since the folder and the socket are private."""

    def __init__(self, site: Site, writer: Writer) -> None:
        self._writer = writer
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
                connection.send_bytes(answer(self._writer, connection.recv_bytes(MAX_MESSAGE_BYTES)))
        self._room.release()


def answer(writer: Writer, message: bytes) -> bytes:
    name, _, body = message.partition(b"\n")
    kinds: dict[bytes, Any] = {
        kind.__name__.encode(): kind for base in (Change, Order) for kind in base.__subclasses__()
    }
    try:
        if name not in kinds:
            raise ApplianceError("the daemon does not know this request; restart it after an upgrade")
        reply = writer.perform(kinds[name].model_validate_json(body))
        return b"done\n" + reply_adapter(kinds[name]).dump_json(reply)
    except ValidationError as error:
        cause = describe_invalid(error)
    except (ApplianceError, OSError) as error:
        cause = str(error)
    except Exception as error:  # One bad request must not take the door down.
        cause = f"the daemon failed on this request: {error!r}"
    return b"failed\n" + json.dumps(cause).encode()
