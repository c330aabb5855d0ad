"""A home-made authority, without the key usage and identifiers that Python 3.13 asks for by default."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def home_made(folder, address="127.0.0.1"):
    """Writes ca.crt, and the server's certificate and key."""
    authority, server, now = *(ec.generate_private_key(ec.SECP256R1()) for _ in range(2)), datetime.now(UTC)

    def issue(name, key, extension):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, "ca"))
        day = timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        certificate = builder.add_extension(extension, critical=False).sign(authority, hashes.SHA256())
        (folder / f"{name}.crt").write_bytes(certificate.public_bytes(PEM))
        return certificate.fingerprint(hashes.SHA256()).hex()

    issue("ca", authority, x509.BasicConstraints(ca=True, path_length=None))
    fingerprint = issue("server", server, x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]))
    key = server.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.key").write_bytes(key)
    return SimpleNamespace(certificate=folder / "server.crt", key=folder / "server.key", fingerprint=fingerprint)
