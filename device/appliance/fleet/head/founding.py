"""What `fleet init` checks and makes, before it changes the site."""

import asyncio
import socket
from collections.abc import Sequence
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from appliance.app.fleet.address import NATS_PORT, Broker, Login, joined, split
from appliance.app.fleet.commands import BecomeHead
from appliance.app.fleet.roster import OwnServer
from appliance.config.console import is_address, is_loopback
from appliance.config.fleet import FleetConfig
from appliance.domain.errors import ApplianceError, Unavailable
from appliance.fleet.connection import LINK_ERRORS, cause_of, connect, disconnect
from appliance.fleet.head.server import find_program

MOST_PEM_BYTES = 8000  # It travels in each code.


def with_own_server(listen: str, addresses: Sequence[str], config: FleetConfig) -> BecomeHead:
    """`addresses` are where doors reach it, if that is not where it listens."""
    find_program(config)
    host, port = split(listen)
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise Unavailable(f"cannot listen at {joined(host, port)}: {cause_of(error)}") from error
    anywhere = is_address(host) and ip_address(host).is_unspecified
    own = [socket.gethostname(), f"{socket.gethostname()}.local"] if anywhere else [joined(host, port)]
    servers = tuple(joined(*split(each, port)) for each in addresses or own)
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Head of the doors")])
    dates = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *dates)
    certificate = builder.sign(key, hashes.SHA256())
    server = OwnServer(
        listen=joined(host, port),
        certificate=certificate.public_bytes(Encoding.PEM).decode(),
        key=key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
    )
    broker = Broker(servers=servers, fingerprint=certificate.fingerprint(hashes.SHA256()).hex())
    return BecomeHead(broker=broker, server=server)


def with_cluster(urls: Sequence[str], ca_file: Path | None) -> BecomeHead:
    """Beyond this machine it must speak TLS. A user and a password in a URL are the head's own, and reach no door."""
    urls = [url.strip() for each in urls for url in each.split(",")]
    places = [split(url, NATS_PORT) for url in urls]
    parts = [urlsplit(url if "://" in url else f"//{url}") for url in urls]
    tls = (
        bool(ca_file) or any(each.scheme == "tls" for each in parts) or not all(is_loopback(host) for host, _ in places)
    )
    broker = Broker(servers=tuple(joined(*each) for each in places), tls=tls, authority=ca_file and _authority(ca_file))
    logins = (
        Login(user=unquote(each.username), password=unquote(each.password or "")) for each in parts if each.username
    )
    login = next(logins, None)
    asyncio.run(_require_jetstream(broker, login))
    return BecomeHead(broker=broker, login=login)


def _authority(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MOST_PEM_BYTES + 1)
    try:
        if len(content) <= MOST_PEM_BYTES:
            return "".join(
                each.public_bytes(Encoding.PEM).decode() for each in x509.load_pem_x509_certificates(content)
            )
    except ValueError:
        pass
    raise ApplianceError(f"{path}: expected the certificate of the cluster's authority as PEM, and no others")


async def _require_jetstream(broker: Broker, login: Login | None) -> None:
    client = await connect(broker, login)
    try:
        await client.jetstream().account_info()
    except LINK_ERRORS as error:
        raise Unavailable(f"the broker at {broker.servers[0]} offers this login no JetStream; enable it") from error
    finally:
        await disconnect(client)
