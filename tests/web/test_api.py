"""The HTTP API, as programs call it."""

import http.client
import json
import shutil
from base64 import b64encode
from contextlib import closing
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from appliance.app.accounts.tokens import AddToken, RevokeToken
from appliance.app.door_orders import Swipe
from appliance.capture.photos import encode
from appliance.capture.sources import open_recording
from appliance.config.cameras import CameraConfig
from support.api import SECRET, Caller, receiving
from support.broker import free_port, listens
from support.rig import until
from support.sites import PATIENCE

pytestmark = pytest.mark.xdist_group("console")


@pytest.fixture(scope="module")
def api(door):
    site, _, port = door
    return Caller(port, site.send(AddToken(name="tests", role="owner")).token)


def in_base64(content):
    return b64encode(content).decode()


def by_card(api, name, card, **more):
    return api(
        "POST", "/people", {"name": name, "consent": "form", "factors": "credential", "cards": [card]} | more, 201
    )


def test_a_managers_script_enrols_from_a_photo_hears_the_grant_and_dismisses(site, data, liveness):
    port, hook = free_port(), free_port()
    webhook = f'[webhooks.hr]\nurl = "http://127.0.0.1:{hook}/"\nsecret = "{SECRET}"\nsend_names = true'
    site.configure(f"[console]\nport = {port}\n{webhook}")
    photo = encode(next(iter(open_recording(data / "clips/a/1.mkv", "visible", CameraConfig()).frames())).image)
    with receiving(hook) as receiver:
        with site.running("--camera", "none") as daemon:
            assert not listens(port)
            hr = Caller(port, site("tokens", "add", "hr", "--role", "manager", status=0).stdout.strip())
            daemon.wait_for("console", state="ready")
            terms = {"name": "Ada", "staff_id": "E-17", "consent": "signed form"}
            assert "photo 1" in hr("POST", "/people", terms | {"photos": [in_base64(b"no photo")]}, 400)["message"]
            assert hr("POST", "/people", terms | {"photos": [in_base64(photo)]}, 201)["spectra"] == ["visible"]
        with site.running("--camera", data / "clips/a/2.mkv"):
            assert receiver.next(event="decision", granted=True)["person"] == "Ada"
        with site.running("--camera", "none") as daemon:
            daemon.wait_for("console", state="ready")
            hr("DELETE", "/people/staff:E-17", status=204)
            assert receiver.next(event="removed")["actor"] == "token hr"
            assert [each["event"] for each in hr("GET", "/events?actor=hr")["items"]] == ["removed", "enrolled"]
    assert not site.json("verify", data / "clips/a/2.mkv", status=1)[0]["granted"]


def test_a_patch_changes_only_what_it_names_and_null_takes_away(api):
    made = by_card(api, "Patched", "5001", staff_id="P-1", valid_until="2099-01-01", groups=["staff"], pin="123456")
    path = f"/people/{made['id']}"
    assert api("PATCH", path, {"suspended": True}) == made | {"suspended": True, "revision": 2}
    assert api("PATCH", path, {"suspended": False, "revision": 1}, 409)["cure"] == "look_again"
    after = api("PATCH", path, {"valid_until": None, "pin": None, "groups": None, "suspended": None})
    assert (after["valid_until"], after["pin"], after["groups"], after["suspended"]) == (None, False, ["staff"], True)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"suspended": "false"}, "suspended"),
        ({"suspend": True}, "suspend"),
        ({"valid_until": ""}, "valid_until"),
        ({"valid_until": "01/02/2030"}, "valid_until"),
        ({"name": "\ud800"}, "name"),
        (b"[" * 100_000, None),
        (b'"{}"', None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_body_is_refused_with_its_field(body, field, api):
    path = f"/people/{by_card(api, 'Refusing', '5002')['id']}"
    failure = api("PATCH", path, body, 400)
    assert (failure["code"], failure["field"], api("GET", path)["revision"]) == ("invalid", field, 1)
    api("DELETE", path)


def test_a_bare_number_or_name_never_reaches_anyone(api):
    made = by_card(api, "Exact", "5003", staff_id="777")
    for guess in (made["number"], "777", "Exact", "staff:778"):
        assert api("DELETE", f"/people/{guess}", status=404)["code"] == "not_found"
    assert api("GET", f"/people/user:{made['number']}")["id"] == api("GET", "/people/staff:777")["id"] == made["id"]


def test_pages_lead_through_everything_once(api):
    for number in range(5):
        by_card(api, f"Pagé {number}", f"510{number}")
    for first, key in (("/people?text=page&limit=2", "name"), ("/events?text=page&event=enrolled&limit=2", "person")):
        path, names = first, []
        while path:
            page = api("GET", path)
            path, names = page["next"], names + [each[key] for each in page["items"]]
        assert sorted(names) == [f"Pagé {number}" for number in range(5)] and page["total"] == 5
    assert api("GET", "/events?event=grant", status=400)["field"] == "event"


def test_an_import_that_gives_access_back_needs_the_dry_runs_approval(api):
    path = f"/people/{by_card(api, 'Imported Back', '5200')['id']}"
    api("PATCH", path, {"suspended": True})
    sheet = {"sheet": in_base64(b"Name;Status\nImported Back;active\n")}
    assert api("POST", "/imports", sheet, 409)["cure"] == "approve_import"
    tried = api("POST", "/imports", sheet | {"dry_run": True})
    assert tried["report"]["rows"][0]["widens"] and api("GET", path)["suspended"]
    assert api("POST", "/imports", sheet | {"approval": tried["report"]["approval"]})["stored"]
    assert not api("GET", path)["suspended"]


def test_the_stream_resumes_without_a_gap_and_ends_with_its_token(api, door):
    site, _, port = door
    watcher = Caller(port, site.send(AddToken(name="watcher", role="viewer")).token)
    last = api("GET", "/events?limit=1")["items"][0]["sequence"]
    by_card(api, "Streamed", "5300")
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as link:
        link.request("GET", "/api/v1/events/stream?person=Streamed", None, watcher.headers | {"Last-Event-ID": last})
        stream = link.getresponse()
        entries = (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))
        assert next(entries)["event"] == "enrolled"
        site.send(Swipe(card="5300"))
        assert next(entries)["granted"]
        site.send(RevokeToken(name="watcher"))
        api("PATCH", f"/people/{site.person('Streamed').id}", {"suspended": True})
        assert list(entries) == []
    assert watcher("GET", "/people", status=401)["code"] == "unauthorised"


def test_metrics_count_decisions_and_name_nobody(api, door):
    def sample(name, **labels):
        families = text_string_to_metric_families(api.ask("GET", "/metrics").text)
        found = (each for family in families for each in family.samples if each.name == name)
        return sum(each.value for each in found if labels.items() <= each.labels.items())

    by_card(api, "Counted", "5400")
    before = sample("door_decisions_total", outcome="granted")
    door[0].send(Swipe(card="5400"))
    assert sample("door_decisions_total", outcome="granted") == before + 1
    assert sample("door_people") == api("GET", "/people")["total"] and sample("door_part_ready", part="console")
    assert "Counted" not in api.ask("GET", "/metrics").text


def test_the_health_check_fails_with_a_part_and_a_backup_restores(builtin_site, new_office, tmp_path):
    site, port = builtin_site, free_port()
    site.configure(f"[console]\nport = {port}")
    api = Caller(port, site.send(AddToken(name="it", role="owner")).token)
    with site.running("--camera", "none") as daemon:
        daemon.wait_for("console", state="ready")
        assert api("GET", "/health") == {"status": "ok"}
        by_card(api, "Saved", "1")
        (tmp_path / "saved").write_bytes(api.ask("POST", "/backup", {"passphrase": "several plain words"}).body)
        daemon.wait_for("backup", actor="token it")
        shutil.move(site.folder.key_path, tmp_path)
        until(lambda: "site.key" in api.ask("GET", "/health").text)
        assert api.ask("GET", "/health").status == 503
        api("PUT", "/door/lockdown", {"on": True}, 204)
    spare = new_office("spare", create=False)
    assert "token it (owner)" in spare("restore", tmp_path / "saved", stdin="several plain words", status=0).stdout
    assert list(spare.people()) == ["Saved"]


def test_a_name_in_a_path_may_hold_any_character(api):
    ids = ["HR/17", "HR%2F17", "a/export", "é ?#+%/"]
    for card, staff_id in enumerate(ids, 7001):
        by_card(api, "Slashed", str(card), staff_id=staff_id)
    for staff_id in ids:
        path = f"/people/staff:{quote(staff_id, safe='')}"
        assert api("GET", path)["staff_id"] == staff_id and api("GET", f"{path}/diagnosis")
        api("DELETE", path, status=204)
    assert "50%2F" in api("PUT", "/groups/50%252F", {"schedule": "never"})["groups"]
    api("DELETE", "/groups/50%252F")


def test_no_repeated_filter_is_dropped(api):
    api("DELETE", f"/people/{by_card(api, 'Twice', '7011')['id']}")
    first = api("GET", "/events?event=enrolled&event=removed&limit=1")
    assert [page["items"][0]["event"] for page in (first, api("GET", first["next"]))] == ["removed", "enrolled"]
    assert api("GET", "/events?door=a&door=b", status=400)["field"] == "door"
    assert api("GET", "/people?group=staff&group=b", status=400)["field"] == "group"


def test_with_the_key_overwritten_the_tokens_are_those_that_the_daemon_last_knew(office):
    office.configure(f"console.port = {(port := free_port())}")
    unused, revoked = (Caller(port, office.send(AddToken(name=name, role="owner")).token) for name in "ab")
    with office.running("--camera", "none") as daemon:
        daemon.wait_for("console", state="ready")
        office.send(RevokeToken(name="b"))
        office.folder.key_path.write_bytes(bytes(32))
        until(lambda: unused.ask("GET", "/health").status == 503)
        unused("PUT", "/door/lockdown", {"on": True}, 204)
        revoked("PUT", "/door/lockdown", {"on": False}, 401)
