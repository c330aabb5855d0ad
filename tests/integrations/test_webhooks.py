"""Webhooks, against a real receiver on loopback."""

import socket
import ssl
from contextlib import closing, contextmanager

import pytest

from appliance.app.accounts.console import make_certificate
from appliance.app.door_orders import Swipe
from appliance.config.console import ConsoleConfig
from appliance.domain.errors import ApplianceError
from appliance.integrations import webhooks
from support.api import SECRET, receiving
from support.broker import free_port
from support.rig import until


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(webhooks, "RETRY_SECONDS", (0.02,))
    monkeypatch.setattr(webhooks, "IDLE_SECONDS", 0.02)


def configure(site, port, more="", scheme="http"):
    site.configure(f'[webhooks.hr]\nurl = "{scheme}://127.0.0.1:{port}/door?k=1"\nsecret = "{SECRET}"\n{more}')


@contextmanager
def delivering(site):
    told = []
    with closing(webhooks.Webhook("hr", site.folder.config().webhooks["hr"], site.folder, told.append)) as webhook:
        webhook.start()
        yield webhook, told


def test_entries_arrive_in_order_through_an_outage_and_a_restart(office):
    configure(office, port := free_port(), 'events = ["enrolled"]')
    office.add("From before", card="9")
    with delivering(office) as (webhook, told):
        office.add("Ada", card="1")
        until(lambda: webhook.fault)
    office.change("Ada", suspended=True)
    office.add("Ben", card="2")
    with receiving(port) as receiver:
        receiver.statuses += [500, 302, 401]
        with delivering(office) as (webhook, told):
            calls = [receiver.next() for _ in range(5)]
            until(lambda: told[-1].state == "ready" and webhook._saved == calls[-1]["sequence"])
        assert [(each["user"], each["answered"]) for each in calls] == [
            (2, 500),
            (2, 302),
            (2, 401),
            (2, 204),
            (3, 204),
        ]
        assert {each["path"] for each in calls} == {"/door?k=1"} and "Ada" not in str(calls)
        with delivering(office):
            office.add("Cy", card="3")
            assert receiver.next()["user"] == 4


def test_an_entry_that_is_refused_holds_up_no_other(office):
    configure(office, port := free_port(), "send_names = true")
    with receiving(port) as receiver, delivering(office) as (_, told):
        receiver.statuses.append(422)
        office.add("Ada", card="1")
        office.add("Émile", card="2")
        assert [receiver.next()["person"] for _ in range(2)] == ["Ada", "Émile"]
        assert "not sent again" in told[0].message


def test_nothing_is_sent_to_a_certificate_that_is_not_trusted(office):
    fingerprint, port = make_certificate(office.folder, ConsoleConfig()), free_port()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(office.home / "console.crt", office.home / "console.key")
    with receiving(port, tls) as receiver:
        configure(office, port, scheme="https")
        with delivering(office) as (webhook, _):
            office.add("Ada", card="1")
            until(lambda: "certificate" in (webhook.fault or ""))
        assert receiver.calls.empty()
        configure(office, port, f'fingerprint = "{fingerprint}"', "https")
        with delivering(office):
            assert receiver.next()["event"] == "enrolled"


def test_a_receiver_that_never_answers_leaves_the_door_working(office):
    office.add("Ada", card="1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(office, silent.getsockname()[1])
        with office.running("--camera", "none") as daemon, closing(silent.accept()[0]):
            office.send(Swipe(card="1"))
            daemon.wait_for("lock", state="released")
            assert office.json("status")[0]["links"] == {"webhook hr": "ready"}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (f'url = "file:///etc/passwd"\nsecret = "{SECRET}"', "http://"),
        (f'url = "http://ada:pw@host/"\nsecret = "{SECRET}"', "no name, password"),
        (f'url = "http://host:99999/"\nsecret = "{SECRET}"', "Port out of range"),
        ('url = "http://host/"\nsecret = "hunter2"', "openssl rand"),
        (f'url = "http://host/"\nsecret = "{SECRET}"\nevents = ["grant"]', "'decision'"),
    ],
)
def test_a_slip_in_the_config_is_named(lines, cause, office):
    office.configure(f"[webhooks.hr]\n{lines}")
    with pytest.raises(ApplianceError, match=cause):
        office.folder.config()
