"""The console's port: its names, its certificate, and closing it."""

import socket
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from appliance.app.request import LocalCommand
from appliance.app.site import Site
from appliance.app.transaction import Transaction
from appliance.config.console import ConsoleConfig, is_address
from appliance.domain.actor import Permission
from appliance.domain.event import Event, EventKind
from appliance.files import write_whole

CERTIFICATE, KEY = "console.crt", "console.key"  # In the site's folder.
CERTIFICATE_DAYS = 820


@dataclass(frozen=True)
class ConsoleSetup:
    """What the daemon hands to the console's process. A change in any of it restarts that process."""

    site: Site
    config: ConsoleConfig
    certificate_time: float | None  # So that a renewed one is a change.


class SwitchOff(LocalCommand[None]):
    """Close the console's port: forget every password, and revoke every token. Operators keep their names and roles."""

    action = "console.switch_off"
    permission = Permission.MANAGE_OPERATORS

    def run(self, transaction: Transaction) -> None:
        accounts = transaction.store.accounts
        accounts.save(accounts.read().switched_off())
        transaction.log(Event(kind=EventKind.CONSOLE, state="off"))


def own_names(config: ConsoleConfig) -> list[str]:
    host = socket.gethostname()
    return list(dict.fromkeys(name.lower() for name in (*config.names, f"{host}.local", host, "localhost")))


def make_certificate(site: Site, config: ConsoleConfig) -> str:
    """Self-signed. Gives its SHA-256 fingerprint."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
    from cryptography.x509.oid import ExtendedKeyUsageOID

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Door console")])
    address = "127.0.0.1" if ip_address(config.address).is_unspecified else config.address
    names = [
        x509.IPAddress(ip_address(name)) if is_address(name) else x509.DNSName(name)
        for name in (*own_names(config), address)
    ]
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=CERTIFICATE_DAYS))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    write_whole(site.home / KEY, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    write_whole(site.home / CERTIFICATE, certificate.public_bytes(Encoding.PEM))
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def url_of(config: ConsoleConfig) -> str:
    address = ip_address(config.address)
    host = own_names(config)[0] if address.is_unspecified else str(address)
    return f"http{'s' * config.tls}://{f'[{host}]' if ':' in host else host}:{config.port}/"
