"""One console and one API for all doors."""

import re

import pytest

from appliance.app.accounts.login import hash_password
from appliance.app.accounts.operators import SetPassword
from appliance.app.accounts.tokens import AddToken
from appliance.app.fleet.code import Code
from appliance.app.rules.commands import GetRules
from appliance.domain.reasons import Reason
from support.api import Caller
from support.building import GROUPS, eventually, free_port, logged
from support.console import PASSWORD, Visitor


@pytest.fixture
def quick_scrypt():
    """The console's own process must be able to check the password."""


@pytest.fixture
def head(new_building):
    building = new_building(config=f"{GROUPS}[console]\nport = {(port := free_port())}")
    building.office.send(SetPassword(password_hash=hash_password(PASSWORD)))
    api = Caller(port, building.office.send(AddToken(name="it", role="owner")).token)
    building.add("front")
    eventually(lambda: building.head.status().links["console"] == "ready")
    return building, Visitor(port).logged_in(), api


def test_the_console_invites_orders_revokes_and_says_who_has_confirmed(head):
    building, owner, _ = head
    front, lab = building.doors["front"], building.new_site("lab")
    building.join(lab, Code.parse(re.search('id="code">(.*?)<', owner.post("/doors/invite", name="Lab").text)[1]))
    lab.start()
    ada = building.office.add("Ada", card="1", groups=["science"])
    building.settle()
    owner.post("/doors/unlock", door="lab")
    assert [[each.actor for each in logged(door.site, event="unlock")] for door in (front, lab)] == [
        [],
        ["operator owner"],
    ]

    assert front.card("77") == Reason.UNKNOWN_CARD
    assert "Card 77" in owner.get("/cards?door=front").text and "Card 77" not in owner.get("/cards").text
    owner.post("/doors/lockdown", door="lab", state="on")
    assert (front.card("1"), lab.card("1")) == (Reason.CREDENTIAL, Reason.LOCKDOWN)
    assert "Lockdown at another door: lab" in owner.get("/").text

    owner.post("/lockdown", state="on")
    owner.post("/doors/lockdown", door="door", state="on")
    assert "Doors page ends: door, lab." in owner.get(owner.post("/lockdown", state="off").headers["Location"]).text
    assert "Yes, end it at door" in owner.get("/doors").text

    lab.cut()
    page = owner.get(owner.post(f"/people/{ada.number}/suspend", state="on").headers["Location"]).text
    assert "Confirmed by front. NOT confirmed by lab" in page and front.card("1") == Reason.SUSPENDED
    assert "changes not confirmed: 1" in owner.get("/doors").text

    version = building.office.send(GetRules()).version
    assert 'name="doors" value="lab"' in owner.get("/rules").text
    owner.post("/rules/group", name="staff", schedule="always", with_doors="", doors="lab", version=version)
    assert building.office.send(GetRules()).groups["staff"].doors == ["lab"]
    assert "still admits its people" in owner.get(owner.post("/doors/remove", door="lab").headers["Location"]).text


def test_the_api_and_its_monitoring_cover_every_door(head):
    building, owner, api = head
    front = building.doors["front"]
    terms = {"name": "Ada", "consent": "form", "factors": "credential", "cards": ["1", "2"], "groups": ["staff"]}
    ada = api("POST", "/people", terms)
    api("PATCH", f"/people/{ada['id']}", {"lost_cards": ["2"]})
    building.settle()
    assert api("GET", f"/confirmation?user={ada['number']}") == {"confirmed": ["front"], "unconfirmed": []}
    assert api("GET", "/health") and 'fleet_door_confirmed{door="front"} 1.0' in api.ask("GET", "/metrics").text

    assert front.card("2") == Reason.LOST_CARD
    eventually(lambda: "front: lost card" in api.ask("GET", "/health").text)
    assert "Alarm or fault at another door" in owner.get("/").text
    eventually(lambda: [each["door"] for each in api("GET", "/alarms")["items"]] == ["front"])
    assert "no camera" in api("GET", "/doors/front/picture", status=503)["message"]
    assert api("POST", "/doors/back/unlock", status=404)["code"] == "not_found"

    api("PUT", "/door/lockdown", {"on": True})
    assert api("GET", "/confirmation")["confirmed"] == ["front"] and front.card("1") == Reason.LOCKDOWN
    api("PUT", "/doors/front/lockdown", {"on": False}, 409)
    assert api("DELETE", "/doors/front")["erased"] and api("GET", "/doors")["items"] == []
