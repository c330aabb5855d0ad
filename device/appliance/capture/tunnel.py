"""TLS to a network camera. FFmpeg's own checks a certificate in some builds only, and knows no fingerprints."""

import select
import socket
import ssl
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from appliance.tls import fingerprint_of

PORTS = {"rtsps": 322, "https": 443}
SILENCE_SECONDS = 4.0


class Tunnel:
    """A port on loopback whose connections go on to the camera over TLS, once its certificate has passed."""

    def __init__(self, address: str, context: ssl.SSLContext) -> None:
        parts = urlsplit(address)
        self._camera, self._context = (parts.hostname or "", parts.port or PORTS[parts.scheme]), context
        self._listener = socket.create_server(("127.0.0.1", 0))
        login = "".join(parts.netloc.rpartition("@")[:2])
        here = f"{login}127.0.0.1:{self._listener.getsockname()[1]}"
        self.address = parts._replace(scheme=parts.scheme.removesuffix("s"), netloc=here).geturl()
        self.fault: str | None = None  # Why the camera could not be reached, or was refused.
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, near: socket.socket) -> None:
        with near:
            try:
                with socket.create_connection(self._camera, SILENCE_SECONDS) as plain:
                    far = self._context.wrap_socket(plain, server_hostname=self._camera[0])
            except ssl.SSLCertVerificationError as error:
                self.fault = f"its certificate is not trusted ({error.verify_message}); {self._cure()}"
            except OSError as error:
                self.fault = error.strerror or str(error)
            else:
                with far, suppress(OSError):
                    _copy(near, far)

    def _cure(self) -> str:
        with suppress(OSError):
            shown = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(self._camera, timeout=SILENCE_SECONDS))
            return f'set ca_file, or if this is your camera\'s, fingerprint = "{fingerprint_of(shown)}"'
        return "set ca_file or fingerprint"


def _copy(near: socket.socket, far: ssl.SSLSocket) -> None:
    """Until either end closes. A read takes a whole TLS record, so none is left where `select` cannot see it."""
    while True:
        for source in select.select([near, far], [], [])[0]:
            # What has arrived may be part of a record, or a session ticket with no data.
            far.settimeout(0 if source is far else SILENCE_SECONDS)
            with suppress(ssl.SSLWantReadError):
                if not (data := source.recv(2**16)):
                    return
                (near if source is far else far).sendall(data)
