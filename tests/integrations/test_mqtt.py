"""The daemon, on the fake GPIO chip, against a real broker."""

import json
import os
import signal
import ssl
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.app.accounts.console import make_certificate
from appliance.app.door_orders import GetStatus, Lockdown, Swipe
from appliance.config.console import ConsoleConfig
from appliance.config.file import load_config
from appliance.config.mqtt import MqttConfig
from appliance.daemon.daemon import Daemon
from appliance.domain.errors import ApplianceError
from appliance.domain.reasons import Reason
from appliance.integrations.mqtt import Bridge
from appliance.integrations.tickets import VALID_SECONDS, Tickets
from support.broker import DISCOVERY, DOOR, Broker, free_port, listens
from support.certificates import home_made
from support.rig import CARD, CONTACT, RELAY, WIRING, Rig, until

COMMAND = f"{DOOR}/command"
SECRET = "a secret of the broker"


@pytest.fixture
def rig(builtin_site, hall, tmp_path):
    return Rig.create(builtin_site, tmp_path / "chip", hall)


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.stop()


def configure(rig, port, more=""):
    rig.configure(f'[door]\nrelease_seconds = 0.2\n{WIRING}\n[mqtt]\nhost = "127.0.0.1"\nport = {port}\n{more}')


def enter(rig, daemon):
    rig.order(Swipe(card=str(CARD)))
    decision = daemon.wait_for("decision", granted=True)
    daemon.wait_for("lock", state="locked")
    return decision


def test_discovery_states_and_events_arrive_and_name_nobody(rig, broker):
    broker.start()
    configure(rig, broker.port)
    home = broker.watch()
    with rig.running() as daemon:
        until(lambda: home.on(f"{DOOR}/availability") == ["online"])
        device = json.loads(home.on(DISCOVERY)[0])
        assert device["device"]["identifiers"] and device["origin"]["name"]
        parts = device["components"]
        assert parts.keys() >= {"lock", "access", "contact", "forced", "held_open", "tamper", "fire"}
        assert len({part["unique_id"] for part in parts.values()}) == len(parts)
        assert all(home.on(part["state_topic"]) for part in parts.values() if part["platform"] != "event")

        rig.board.set(CONTACT, 1)
        until(lambda: home.on(f"{DOOR}/forced") == home.on(f"{DOOR}/contact") == ["OFF", "ON"])
        decision = enter(rig, daemon)
        until(lambda: home.on(f"{DOOR}/lock")[:3] == ["LOCKED", "UNLOCKED", "LOCKED"])
        rig.order(Swipe(card="999"))
        home.send(COMMAND, "UNLOCK")
        daemon.wait_for("unlock", state="refused", reason="remote unlock is off")
        granted, denied, _ = until(lambda: len(home.events()) == 3 and home.events())
        assert granted == {"event_type": "granted"} | {key: decision[key] for key in ("id", "time", "reason", "code")}
        assert (denied["event_type"], denied["reason"]) == ("denied", Reason.UNKNOWN_CARD)
        assert datetime.fromisoformat(denied["time"]).tzinfo
        assert not any(b"Ann" in message.payload for message in home.messages)

        home.send("homeassistant/status", "online")
        until(lambda: len(home.on(DISCOVERY)) == 2)
        loaded = Path(f"/proc/{daemon.process.pid}/maps").read_text()
        assert not any(f"/{library}/" in loaded for library in ("cv2", "av", "onnxruntime"))
        daemon.process.kill()
        until(lambda: home.on(f"{DOOR}/availability")[-1] == "offline")
    later = broker.watch()
    later.send("end", "end")
    until(lambda: later.on("end"))
    assert later.on(DISCOVERY) and not later.events()
    assert rig.board.changes(RELAY) == [0, 1, 0]


def test_only_a_fresh_command_opens_and_only_once(rig, broker):
    broker.start()
    configure(rig, broker.port, "remote_unlock = true")
    home = broker.watch()
    home.send(COMMAND, "UNLOCK", retain=True)
    with rig.running() as daemon:
        daemon.wait_for("mqtt", state="ready")
        until(lambda: home.on(f"{DOOR}/ticket"))
        for junk in (b"\xff\x00", b"LOCK", b"x" * 10**6, b"UNLOCK"):
            home.send(COMMAND, junk)
        daemon.wait_for("unlock", state="refused", reason="the command has no ticket")
        home.send(COMMAND, home.fresh_command(), retain=True)
        daemon.wait_for("unlock", state="refused", reason="the command is retained")
        rig.order(Lockdown(on=True))
        home.send(COMMAND, home.fresh_command())
        daemon.wait_for("unlock", state="refused", reason=Reason.LOCKDOWN)
        rig.order(Lockdown(on=False))
        until(lambda: home.on(f"{DOOR}/lockdown")[-1] == "OFF")
        assert rig.board.changes(RELAY) == [0]

        command = home.fresh_command()
        home.send(COMMAND, command)
        daemon.wait_for("lock", state="locked")
        home.send(COMMAND, command)
        daemon.wait_for("unlock", state="refused", reason="the command's ticket is used or stale")
    assert rig.board.changes(RELAY) == [0, 1, 0]
    until(lambda: home.on(f"{DOOR}/availability")[-1] == "offline")


def test_an_outage_neither_stops_the_door_nor_replays_a_match_or_a_command(rig, broker):
    configure(rig, broker.port, "remote_unlock = true\nsend_names = true")
    with rig.running() as daemon:
        assert "refused" in daemon.wait_for("mqtt", state="fault")["reason"]
        enter(rig, daemon)
        broker.start()
        daemon.wait_for("mqtt", state="ready")
        home = broker.watch()
        home.send(COMMAND, home.fresh_command(), retain=True)
        daemon.wait_for("unlock", state="refused")
        unused = home.fresh_command()
        broker.process.send_signal(signal.SIGSTOP)
        try:
            enter(rig, daemon)
        finally:
            broker.process.send_signal(signal.SIGCONT)
        broker.stop()
        daemon.wait_for("mqtt", state="fault")
        enter(rig, daemon)
        assert rig.order(GetStatus()).links["mqtt"] != "ready"

        # Held still, so that the pipeline is there before the door can send anything.
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            broker.start()
            home = broker.watch()
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        daemon.wait_for("mqtt", state="ready")
        assert until(lambda: home.on(COMMAND))[0].startswith("UNLOCK ")
        home.send(COMMAND, unused)
        daemon.wait_for("unlock", state="refused", reason="the command's ticket is used or stale")
        assert rig.board.changes(RELAY) == [0, 1] * 3 + [0]
        last = enter(rig, daemon)
        grants = until(lambda: [event for event in home.events() if event["event_type"] == "granted"])
        assert [(event["id"], event["person"]) for event in grants] == [(last["id"], "Ann")]


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        (f'ca_file = "console.crt"\npassword = "{SECRET}"', None),
        (f'ca_file = "console.crt"\npassword = "not {SECRET}"', "Not authorized"),
        (f'password = "{SECRET}"', "CERTIFICATE_VERIFY_FAILED"),
        (f'ca_file = "absent.crt"\npassword = "{SECRET}"', "mqtt.ca_file"),
    ],
)
def test_tls_and_a_password_that_stays_secret(settings, fault, rig, broker, capfd):
    home, users, port = rig.site.home, broker.folder / "users", free_port()
    make_certificate(rig.site.folder, ConsoleConfig())
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "door", SECRET], check=True)
    broker.start(
        f"listener {port} 127.0.0.1\npassword_file {users}\ncertfile {home}/console.crt\nkeyfile {home}/console.key\n"
    )
    configure(rig, port, f'tls = true\nusername = "door"\n{settings}')
    with rig.running() as daemon:
        told = daemon.wait_for("mqtt")
        assert fault in told["reason"] if fault else told["state"] == "ready"
        enter(rig, daemon)
    assert SECRET not in f"{daemon.events}{capfd.readouterr()}"
    assert not any(SECRET.encode() in path.read_bytes() for path in home.glob("site.db*"))


@pytest.mark.parametrize("trust", ["authority", "fingerprint", "another fingerprint"])
def test_a_home_made_certificate_passes_where_python_is_strict(trust, broker, tmp_path, monkeypatch):
    def as_in_python_313(usual=ssl.create_default_context, **arguments):
        context = usual(**arguments)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_313)
    identity, port = home_made(tmp_path), free_port()
    broker.start(
        f"listener {port} 127.0.0.1\nallow_anonymous true\ncertfile {identity.certificate}\nkeyfile {identity.key}\n"
    )
    until(lambda: listens(port))
    keys = {"authority": {"ca_file": "ca.crt"}, "fingerprint": {"fingerprint": identity.fingerprint}}
    config = MqttConfig(host="127.0.0.1", port=port, tls=True, **keys.get(trust, {"fingerprint": "0" * 64}))
    bridge = Bridge(config, tmp_path, None, print)
    if trust in keys:
        client = bridge._connect()
        with client.socket() as link:
            assert link.cipher()
    else:
        with pytest.raises(OSError, match=identity.fingerprint):
            bridge._connect()


def test_the_vision_process_is_not_given_the_password(builtin_site):
    builtin_site.configure(f'[mqtt]\nhost = "127.0.0.1"\nusername = "door"\npassword = "{SECRET}"')
    with Daemon(builtin_site.folder, os.fspath(builtin_site.home), []) as daemon:
        assert SECRET not in repr(daemon._state.config) + daemon._vision_setup().config.model_dump_json()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (f'host = "mqtt://door:{SECRET}@broker"', "mqtt.host"),
        ('host = "broker"\nremote_unlock = true', "needs tls"),
        ('host = "broker"\nca_file = "ca.crt"', "needs tls"),
        (f'host = "broker"\npassword = "{SECRET}"', "needs a username"),
        ('host = "broker"\nid = "front/#"', "mqtt.id"),
    ],
)
def test_a_bad_setting_is_named(settings, cause, tmp_path):
    (tmp_path / "config.toml").write_text(f"[mqtt]\n{settings}")
    with pytest.raises(ApplianceError, match=cause) as refusal:
        load_config(tmp_path / "config.toml")
    assert SECRET not in str(refusal.value)


@given(st.lists(st.tuples(st.floats(0, 20), st.integers(0, 3)), max_size=30))
def test_a_ticket_counts_while_it_is_fresh_and_none_has_been_used_since(steps):
    tickets, now, issued, unused_from = Tickets(), 0.0, [], 0
    for wait, back in steps:
        now += wait
        if tickets.due(now):
            issued.append((tickets.issue(now), now))
        index = max(0, len(issued) - 1 - back)
        ticket, at = issued[index]
        fresh = index >= unused_from and now - at < VALID_SECONDS
        assert not tickets.redeem("", now)
        assert tickets.redeem(ticket, now) == fresh
        unused_from = len(issued) if fresh else unused_from
