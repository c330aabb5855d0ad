"""Who may enter when: the rules, and the commands that set them."""

import signal
from datetime import date, datetime

import pytest

from appliance.access.rules import objection
from appliance.app import clock
from appliance.app.door_orders import GetStatus, Swipe
from appliance.config.door import DoorSections
from appliance.config.schedules import TimeConfig
from appliance.domain.person import Person
from appliance.domain.reasons import Reason
from support.rig import CARD, Rig
from support.sites import one_error, staged

DAY, NIGHT, TODAY = datetime(2030, 3, 1, 9), datetime(2030, 3, 1, 23, 59), date(2030, 3, 1)
FACE, BOTH, CARD_ALONE = Reason.FACE, Reason.CREDENTIAL_AND_FACE, Reason.CREDENTIAL
SITE = {
    "door": {"face_alone": "office", "credential_alone": "office"},
    "schedules": {"office": "Mon-Fri 08:00-18:00"},
    "groups": {"staff": "office", "owners": "always"},
}


@pytest.mark.parametrize(
    ("terms", "shown", "local", "reason"),
    [
        ({}, BOTH, None, None),
        ({}, FACE, DAY, None),
        ({}, FACE, NIGHT, Reason.NEEDS_CREDENTIAL_NOW),
        ({}, CARD_ALONE, NIGHT, Reason.NEEDS_FACE_NOW),
        ({}, FACE, None, Reason.CLOCK_UNTRUSTED),
        ({"suspended": True}, BOTH, DAY, Reason.SUSPENDED),
        ({"groups": ("staff",)}, BOTH, DAY, None),
        ({"groups": ("staff",)}, BOTH, NIGHT, Reason.OUT_OF_HOURS),
        ({"groups": ("staff",)}, BOTH, None, Reason.CLOCK_UNTRUSTED),
        ({"groups": ("staff", "owners")}, BOTH, None, None),
        ({"groups": ("deleted",)}, BOTH, DAY, Reason.NO_GROUP),
        ({"valid_from": TODAY, "valid_until": TODAY}, BOTH, NIGHT, None),
        ({"valid_from": date(2030, 3, 2)}, BOTH, NIGHT, Reason.NOT_YET_VALID),
        ({"valid_until": date(2030, 2, 28)}, BOTH, DAY, Reason.EXPIRED),
        ({"valid_until": date(2099, 1, 1)}, BOTH, None, Reason.CLOCK_UNTRUSTED),
    ],
)
def test_the_rules(terms, shown, local, reason):
    person = Person(id="1", number=1, name="Ann", factors="face", consents=(), **terms)
    assert objection(DoorSections.model_validate(SITE), person, shown, local) == reason


def test_the_clock_is_trusted_once_it_has_been_synchronised(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "SYNCHRONISED", tmp_path / "synchronized")
    config = TimeConfig(zone="asia/tokyo")
    assert clock.local_time(config) is None
    clock.SYNCHRONISED.touch()
    assert f"{clock.local_time(config):%z}" == "+0900"


def test_terms_are_set_shown_and_obeyed(rig):
    rig.site.configure('time.trust = "always"\ngroups = { Staff = "always", Former = "never" }')
    assert "2030-01-02 or 2030-02-01" in one_error(rig("people", "set", "Ann", "--until", "1/2/2030"))
    assert "Staff, Former" in one_error(rig("people", "set", "Ann", "--group", "staf"))
    with rig.running("--no-names") as daemon:
        for words, reason in (
            (("--group", "former"), Reason.OUT_OF_HOURS),
            (("--group", "STAFF", "--until", "1st of March 2001"), Reason.EXPIRED),
            (("--until", "none", "--from", "25.12.2001", "--extended"), Reason.CREDENTIAL),
        ):
            rig("people", "set", "Ann", *words, status=0)
            rig.order(Swipe(card=str(CARD)))
            assert daemon.wait_for("decision")["reason"] == reason
    assert "Ann" not in str(daemon.events)
    (ann,) = rig.site.json("people", "list")
    assert [ann[key] for key in ("groups", "valid_from", "valid_until")] == [["Staff"], "2001-12-25", None]


def test_verify_and_run_refuse_alike_and_still_name_the_person(site, hall, orl, tmp_path):
    rig = Rig.create(site, tmp_path / "chip", hall)
    site.enroll("six", *orl["s6"][:5], "--card", "6")
    rig.amend("six", suspended=True)
    rig.amend("Ann", suspended=True)
    frames = staged(orl["s6"][5:], tmp_path / "six", repeats=40)
    with rig.site.running("--camera", frames) as daemon:
        daemon.wait_for("vision", state="ready")
        rig.order(Swipe(card="6"))
        daemon.wait_for("decision", person="six", reason=Reason.SUSPENDED)
    for name in ("six", "Ann"):
        (line,) = rig.site.json("verify", staged(orl["s6"][5:], tmp_path / name / "short"), "--claim", name)
        assert (line["person"], line["reason"]) == (name, Reason.SUSPENDED)


def test_lockdown_survives_a_restart_and_a_broken_config(rig):
    rig.site.configure('door.free_access = "always"')
    with rig.running() as daemon:
        daemon.wait_for("lock", state="released", reason="free access")
        rig.site.configure("[door")
        rig("lockdown", "on", status=0)
        daemon.wait_for("lock", state="locked")
        daemon.process.kill()
    rig.site.configure('door.free_access = "always"')
    with rig.running() as daemon:
        rig.order(Swipe(card=str(CARD)))
        daemon.wait_for("decision", person="Ann", reason=Reason.LOCKDOWN)
        assert "lockdown" in one_error(rig("unlock"))
        assert rig.site.json("status")[0].items() >= {"door": "lockdown", "lock": "locked"}.items()
        assert "lock" not in [event["event"] for event in daemon.events]
        rig("lockdown", "off", status=0)
        daemon.wait_for("lock", state="released")
        rig("unlock", status=0, SUDO_USER="pi")
    assert [entry["by"] for entry in rig.site.json("log") if entry["event"] == "unlock"][-1] == "pi"


def test_a_reload_applies_what_it_can_and_an_error_changes_nothing(rig):
    with rig.running() as daemon:
        rig.site.configure('door.free_access = "always"\nlock = { kind = "gpio", pin = 17, active = "low" }')
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for("lock", state="released")
        rig.site.configure('door.free_access = "sometimes"')
        assert "door.free_access" in one_error(rig("reload"))
        daemon.process.send_signal(signal.SIGHUP)
        for _ in range(2):
            daemon.wait_for("config", state="refused")
        status = rig.order(GetStatus())
        assert (status.cause, status.simulated) == ("free access", True)
        assert status.restart_for == ["lock.kind", "lock.pin", "lock.active"]
        rig.site.configure('wiegand = { d0 = 1, d1 = 2 }\nlock.kind = "simulated"')
        assert "wiegand" in rig("reload", status=0).stderr
        daemon.wait_for("lock", state="locked")
