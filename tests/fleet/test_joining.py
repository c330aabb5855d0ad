"""Codes, bad input, sites that bring their people, and boards that are replaced."""

import shutil
import socket

import pytest

from appliance.app.door_orders import Lockdown
from appliance.app.fleet.commands import GetPlace, InviteDoor, RemoveDoor
from appliance.app.fleet.orders import GetDoorsHealth
from appliance.app.log.queries import CheckLog
from appliance.app.maintenance import CheckAccessRecord
from appliance.config.fleet import FleetConfig
from appliance.domain.credential import hash_secret
from appliance.domain.errors import ApplianceError
from appliance.domain.reasons import Reason
from appliance.fleet.door import join as joining
from appliance.fleet.head.founding import with_cluster, with_own_server
from support.building import eventually, free_port, logged
from support.office import Office


def test_a_bad_code_or_address_is_named_and_changes_nothing(building, monkeypatch):
    first, late = building.new_site("first"), building.new_site("late")
    late.site.add("Lee", card="7")
    used, expired, withdrawn = building.invite("front"), building.invite("lab", minutes=1e-4), building.invite("store")
    good = building.invite("store")
    building.join(first, used)
    monkeypatch.setattr(joining, "PATIENCE_SECONDS", 0)
    impostor = good.model_copy(update={"broker": good.broker.model_copy(update={"fingerprint": "00" * 32})})
    before = len(logged(late.site))
    for node, code, cause in (
        (late, used, "has been used"),
        (first, used, "has been used"),
        (late, expired, "has expired"),
        (late, withdrawn, "expired or been withdrawn"),
        (late, impostor, "certificate is not the head's"),
        (building.head, good, "this site is a head"),
    ):
        with pytest.raises(ApplianceError, match=cause):
            building.join(node, code)
    late.site.configure(f'fleet.servers = ["127.0.0.1:{free_port()}"]')
    with pytest.raises(ApplianceError, match=r"no broker answers at 127.0.0.1:.*: connection refused"):
        building.join(late, good)
    assert len(logged(late.site)) == before and not late.site.send(GetPlace()).role and not building.office.people()
    late.site.configure("")
    assert building.join(late, good).brought == 1
    for name in ("door", "", "a/b", "x" * 41):
        with pytest.raises(ApplianceError, match="name"):
            building.office.send(InviteDoor(door=name))


def test_init_names_what_is_wrong():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for listen, config, cause in (
            (f"127.0.0.1:{taken.getsockname()[1]}", FleetConfig(), "cannot listen at .*: address already in use"),
            ("127.0.0.1", FleetConfig(), "expected an address"),
            ("127.0.0.1:99999", FleetConfig(), "expected an address"),
            ("http://127.0.0.1:80", FleetConfig(), "expected an address"),
            ("127.0.0.1:8471", FleetConfig(program="no-such-server"), "apt install nats-server"),
        ):
            with pytest.raises(ApplianceError, match=cause):
                with_own_server(listen, (), config)
    with pytest.raises(ApplianceError, match="no broker answers") as refusal:
        with_cluster([f"nats://head:hunter2@127.0.0.1:{free_port()}"], None)
    assert "hunter2" not in str(refusal.value)


def test_a_site_brings_its_people_and_its_log_and_conflicts_come_first(building):
    office, side = (
        building.office,
        building.new_site("side", 'schedules.nights = "22:00-06:00"\ngroups.guards = "nights"'),
    )
    for name, card, face in (("Ada", "1", 1), ("Bo", "2", None), ("Gone", "3", None), ("Di", "4", None)):
        office.add(name, card=card, face=face, groups=["staff"])
    office.remove("Gone")
    site = side.site
    site.add("Cy", card="10", face=2, pin_hash=hash_secret("123456"))
    for name, card, face in (("Twin", "11", 1), ("Robert", "2", None), ("gone", "12", None), ("Di", "13", None)):
        site.add(name, card=card, face=face)
    site.add("Guard", card="14", groups=["guards"])
    site.add("Away", card="15")
    site.change("Away", suspended=True)
    site.send(Lockdown(on=True))
    front = building.add("front")
    side.start()
    code, history = building.invite("side"), [each.id for each in logged(site)]

    outcome = building.join(side, code)
    assert {person.name: cause for person, cause in outcome.conflicts} == {
        "Twin": "the head has this face as 'Ada' (user 1)",
        "Robert": "card 2 belongs to 'Bo' (user 2) at the head",
        "gone": "someone of this name, staff ID or card has been removed at the head",
        "Di": "the head has 'Di' (user 4), and no staff ID tells them apart",
    }
    assert not outcome.joined and len(site.people()) == 7 and len(office.people()) == 3

    outcome = building.join(side, code, confirmed=True)
    assert [(person.name, number) for person, number in outcome.renumbered] == [("Cy", 5)]
    building.settle()
    assert {name: (each.number, each.groups, each.suspended) for name, each in site.people().items()} == {
        "Cy": (5, ("side door",), False),
        "Guard": (6, ("side door guards",), False),
        "Away": (7, ("side door",), True),
    }
    assert office.folder.config().schedules["side door guards"] == ["22:00-06:00"]
    assert (front.card("10"), building.head.card("10")) == (Reason.UNKNOWN_CARD, Reason.OTHER_DOORS)
    assert len({each.id for each in logged(site)}) == len(logged(site))
    assert side.status().door == "lockdown" and building.health()["side"].lockdown
    assert office.person("Cy").consents and office.person("Cy").spectra == site.person("Cy").spectra == ("visible",)
    for each, door in ((site, None), (office, "side")):
        assert [event.id for event in logged(each, door=door)][: len(history)] == history
        assert logged(each, door=door, event="enrolled")[0].person.number == 5
        assert not each.send(CheckLog()).faults and each.send(CheckAccessRecord())


def test_a_copy_of_the_head_brings_back_nobody_who_was_removed(new_building, tmp_path):
    building = new_building(start=False)
    office, plain = building.office, building.new_office("plain")
    for name, card in (("Ada", "1"), ("Bo", "2")):
        plain.add(name, card=card)
    copy = building.node(Office(shutil.copytree(plain.home, tmp_path / "copy")))
    building.head.start()
    building.join(building.node(plain), building.invite("front"))
    office.remove("Bo")
    outcome = building.join(copy, building.invite("back"), confirmed=True)
    assert [cause for _, cause in outcome.conflicts] == [
        "the head has its own record of them, as 'Ada' (user 1)",
        "they have been removed at the head",
    ]
    assert list(office.people()) == ["Ada"] and not copy.site.people()


def test_a_new_invitation_replaces_a_board_and_a_removed_door_is_cut_off(building):
    office, old = building.office, building.add("lab")
    office.add("Ada", card="1", groups=["science"])
    building.settle()
    code, new = building.invite("lab"), building.new_site("spare")
    assert [each.link for each in office.send(GetDoorsHealth())] == ["connected", "invited"]
    new.start()
    assert building.join(new, code).old_board == "erased"
    building.settle()
    assert (new.card("1"), old.card("1")) == (Reason.CREDENTIAL, Reason.UNKNOWN_CARD) and not old.site.people()
    eventually(lambda: "needs a new invitation" in old.status().links["head"])

    assert office.send(RemoveDoor(door="lab")).erased
    assert new.card("1") == Reason.UNKNOWN_CARD and not building.health()
    eventually(lambda: "needs a new invitation" in new.status().links["head"])
    building.join(new, building.invite("store", everyone=True))
    building.settle("store")
    assert new.card("1") == Reason.CREDENTIAL
    ids = [each.id for each in logged(office)]
    assert len(ids) == len(set(ids))


def test_joining_warns_of_an_old_board_that_it_cannot_erase(building):
    building.add("lab", start=False)
    new = building.new_site("spare")
    said = new.site("fleet", "join", stdin=building.invite("lab").text, status=0)
    assert "The board that was lab was out of reach, and still admits its people" in said.stderr
    assert building.join(new, building.invite("lab")).old_board is None  # It is that board itself.


def test_a_joined_door_becomes_another_only_when_that_is_confirmed(building):
    building.office.add("Bo", card="2", groups=["staff"])
    front = building.add("front")
    building.settle()
    code = building.invite("lab")
    said = front.site("fleet", "join", stdin=code.text, status=2)
    assert "This site is the door front, and the code is for lab." in said.stdout and "--yes" in said.stderr
    assert front.site.send(GetPlace()).name == "front" and building.health()["lab"].link == "invited"
    assert front.card("2") == Reason.CREDENTIAL
    assert building.join(front, code, confirmed=True).leaves == "front"
    building.settle("lab")
    assert front.card("2") == Reason.UNKNOWN_CARD
