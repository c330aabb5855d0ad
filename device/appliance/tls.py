"""Checking a camera's or a broker's certificate, in the same way on every Python."""

import hashlib
import ssl
from pathlib import Path

from appliance.config.tls import Trust


def client_context(trust: Trust, home: Path) -> ssl.SSLContext:
    """Raises `OSError` if the authority's file cannot be used."""
    try:
        context = ssl.create_default_context(cafile=home / trust.ca_file if trust.ca_file else None)
    except OSError as error:
        raise OSError(f"ca_file {home / (trust.ca_file or '')}: {error.strerror}") from error
    # Python 3.13 turns both on. The first refuses an authority without key usage, as `openssl req -x509` makes it.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if trust.fingerprint:

        class PinnedSocket(ssl.SSLSocket):
            """Sends nothing to a server that shows any other certificate."""

            def do_handshake(self, block: bool = False) -> None:
                super().do_handshake(block)
                shown = fingerprint_of(self.getpeercert(binary_form=True) or b"")
                if shown != trust.fingerprint:
                    raise OSError(f"its certificate has the fingerprint {shown}, which is not the one in the config")

        context.check_hostname, context.verify_mode, context.sslsocket_class = False, ssl.CERT_NONE, PinnedSocket
    return context


def fingerprint_of(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()
