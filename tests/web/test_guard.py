"""Who gets in to the console, and when it is there at all."""

import os
import signal
import socket
import ssl
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.app.accounts.console import ConsoleSetup
from appliance.app.accounts.login import ReadAccounts
from appliance.app.door_orders import GetStatus, Swipe
from appliance.config.console import ConsoleConfig
from appliance.config.file import load_config
from appliance.domain.errors import ApplianceError
from appliance.domain.operator import Operator
from appliance.web import sessions
from appliance.web.guard import MAX_LOGIN_BYTES, MAX_UPLOAD_BYTES
from appliance.web.server import create_app
from support.broker import free_port, listens
from support.console import PASSWORD, Visitor, switch_on
from support.rig import until
from support.sites import one_error

pytestmark = pytest.mark.xdist_group("console")


def routes(site):
    """Every method of every rule, as the application itself lists them."""
    rules = create_app(ConsoleSetup(site.folder, ConsoleConfig(), None)).url_map
    values = {"number": 1, "shot": 1, "sequence": 1, "sitting_id": "a", "filename": "console.js"}
    for rule in rules.iter_rules():
        _, path = rule.build({key: values[key] for key in rule.arguments})
        yield from ((method, path) for method in rule.methods)


def console_process(daemon):
    (pid,) = (pid for pid in daemon.children() if b"appliance.web" in Path(f"/proc/{pid}/cmdline").read_bytes())
    return pid


def test_every_route_but_login_refuses_without_a_session(door):
    site, _, port = door
    stranger = Visitor(port)
    assert stranger.get("/login").status == stranger.get("/static/console.css").status == 200
    guarded = [
        (method, path) for method, path in routes(site) if path not in ("/login", "/logout", "/static/console.css")
    ]
    assert len(guarded) > 40
    for method, path in [*guarded, ("GET", "/absent"), ("GET", "/static/console.css/../console.js")]:
        answer = stranger.post(path, state="on") if method == "POST" else stranger.ask(method, path)
        assert (answer.status, answer.headers["Location"].partition("?")[0], answer.body) == (303, "/login", b""), path


def test_every_change_needs_the_token_and_our_own_origin(door, owner):
    site, _, port = door
    other = Visitor(port).logged_in()
    for path in [path for method, path in routes(site) if method == "POST"]:
        for token in ("", "é", other.token):
            assert owner.post(path, token=token, password=PASSWORD).status == 403, path
        assert owner.post(path, {"Origin": f"http://127.0.0.1:{port + 1}"}, password=PASSWORD).status == 403, path


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("127.0.0.1", 200), ("rebound.example", 400), ("localhost.example", 400)],
)
def test_only_the_doors_own_names_are_served(host, status, owner):
    assert Visitor(owner.port).get("/login", Host=host).status == status


def test_nothing_is_cached_framed_or_run_inline(owner):
    for path in ("/", "/camera/now", "/people.csv", "/absent"):
        headers = owner.get(path).headers
        assert headers["Cache-Control"] == "no-store"
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]


def test_a_login_gives_a_new_cookie_and_a_logout_ends_it(door):
    visitor = Visitor(door[2])
    assert "HttpOnly" in visitor.get("/login").headers["Set-Cookie"]
    before = visitor.cookie
    during = visitor.logged_in().cookie
    assert visitor.get("/", Cookie=before).status == 303
    assert visitor.post("/logout").status == 303
    assert visitor.get("/", Cookie=during).status == 303


def test_too_large_a_request_is_refused_unread(owner):
    form = "application/x-www-form-urlencoded"
    for path, most in (("/enrol", MAX_UPLOAD_BYTES), ("/login", MAX_LOGIN_BYTES)):
        assert owner.ask("POST", path, Content_Type=form, Content_Length=str(most + 1)).status == 413
    assert owner.ask("POST", "/login", Transfer_Encoding="chunked").status == 411


def test_stalled_browsers_and_a_frozen_console_leave_the_door_working(door, owner):
    site, daemon, port = door
    owner.enrol("patient", "77")
    child = console_process(daemon)
    assert os.getpriority(os.PRIO_PROCESS, child) > os.getpriority(os.PRIO_PROCESS, daemon.process.pid)
    with ExitStack() as stalled, site.client() as orders:
        for _ in range(20):
            stalled.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET / HTTP/1.1\r\n")
        os.kill(child, signal.SIGSTOP)
        stalled.callback(os.kill, child, signal.SIGCONT)
        orders.send(Swipe(card="77"))
        daemon.wait_for("decision", person="patient", granted=True)
        daemon.wait_for("lock", state="locked")


def test_the_console_follows_its_password_and_its_daemon(builtin_site, hall):
    site, port = builtin_site, free_port()
    site.configure(f"[console]\nport = {port}")
    assert "10 to" in one_error(site("console", "password", stdin="short\n"))
    with site.running("--camera", hall) as daemon:
        daemon.wait_for("vision", state="ready")
        assert len(daemon.children()) == 1 and not listens(port)
        assert f"http://127.0.0.1:{port}/" in site("console", "password", stdin=f"{PASSWORD}\r\n", status=0).stdout
        daemon.wait_for("console", state="ready")
        owner = Visitor(port).logged_in()
        assert not any(PASSWORD.encode() in path.read_bytes() for path in site.home.glob("site.db*"))
        for pid in (daemon.process.pid, console_process(daemon)):
            loaded = Path(f"/proc/{pid}/maps").read_text()
            assert not any(f"/{library}/" in loaded for library in ("cv2", "av", "onnxruntime"))

        site("console", "password", stdin="another password\n", status=0)
        assert owner.get("/").status == 303
        owner.get("/login")
        tries = [owner.post("/login", password=PASSWORD).status for _ in range(sessions.MOST_GUESSES)]
        assert (set(tries), owner.post("/login", password="another password").status) == ({403}, 429)
        daemon.wait_for("login", state="wrong password")

        os.kill(console_process(daemon), signal.SIGKILL)
        assert "died" in daemon.wait_for("console", state="fault")["reason"]
        daemon.wait_for("console", state="ready")
        site("console", "off", status=0)
        until(lambda: not listens(port) and len(daemon.children()) == 1)


def test_tls_from_a_missing_certificate_to_the_daemons_death(builtin_site, hall):
    site = builtin_site
    port = switch_on(site, 'tls = true\nnames = ["Front.example"]')
    with site.running("--camera", hall) as daemon:
        assert "appliance console certificate" in daemon.wait_for("console", state="fault")["reason"]
        site("console", "certificate", status=0)
        assert "--replace" in one_error(site("console", "certificate"))
        site("reload", status=0)
        # Not the first "ready" event: a retry may find the certificate just before the reload restarts it.
        with site.client() as orders:
            until(lambda: orders.send(GetStatus()).links["console"] == "ready")
        visitor = Visitor(port, ssl.create_default_context(cafile=site.home / "console.crt"))
        assert "Secure" in visitor.get("/login", Host="front.example").headers["Set-Cookie"]
        visitor.logged_in()
        scratch = Path(Path(f"/proc/{console_process(daemon)}/cmdline").read_text().split("\0")[-2])
        assert scratch.is_dir()
        daemon.process.kill()
        until(lambda: not listens(port) and not scratch.exists())


def test_a_port_in_use_is_a_fault_of_the_console_alone(builtin_site, hall):
    port = switch_on(builtin_site)
    with socket.create_server(("127.0.0.1", port)), builtin_site.running("--camera", hall) as daemon:
        reason = daemon.wait_for("console", state="fault")["reason"]
        assert reason == f"cannot listen at http://127.0.0.1:{port}/: Address already in use"
        with builtin_site.client() as orders:
            assert orders.send(GetStatus()).links == {"console": reason}


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1", "door.example", ""])
def test_any_address_but_loopback_needs_tls(address, tmp_path):
    (tmp_path / "config.toml").write_text(f'[console]\naddress = "{address}"')
    with pytest.raises(ApplianceError, match=r"needs tls|expected an IP address"):
        load_config(tmp_path / "config.toml")


def test_a_session_ends_when_idle_and_at_last_in_any_case():
    held = sessions.Sessions()
    idle, busy = (held.begin(browser, Operator(name="ada", role="owner"), 0)[0] for browser in "ab")
    assert held.find(idle, sessions.IDLE_SECONDS - 1) and not held.find(idle, sessions.IDLE_SECONDS)
    for now in range(0, sessions.LONGEST_SECONDS, 60):
        held.find(busy, now).used = now
    assert not held.find(busy, sessions.LONGEST_SECONDS)


def test_a_page_that_refreshes_itself_does_not_keep_its_session_alive(builtin_site):
    app = create_app(ConsoleSetup(builtin_site.folder, ConsoleConfig(), None))
    held, client, began = app.extensions["console"].sessions, app.test_client(), time.monotonic()
    switch_on(builtin_site)
    client.set_cookie("door-", cookie := held.begin("", builtin_site.send(ReadAccounts()).first_owner, began)[0])
    assert client.get("/people", headers={"X-Console": "1"}).status_code == 200
    assert held.find(cookie, began).used == began
    client.get("/people")
    assert held.find(cookie, began).used > began


@given(st.lists(st.tuples(st.floats(0, 20), st.sampled_from("abcdefghij")), min_size=50, max_size=200))
def test_guesses_never_outrun_their_limits(guesses):
    held, now, allowed = sessions.Sessions(), 0.0, []
    for wait, address in guesses:
        now += wait
        if held.may_guess(address, now):
            allowed.append((now, address))
        recent = [by for at, by in allowed if now - at < sessions.GUESS_SECONDS]
        assert recent.count(address) <= sessions.MOST_GUESSES and len(recent) <= sessions.MOST_GUESSES_IN_ALL
    assert held.may_guess("a", now + sessions.GUESS_SECONDS + 1)
