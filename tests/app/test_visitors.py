"""Visitor passes, against the real controller in this process."""

import io
import time
from contextlib import closing

import pytest

from appliance.app.backup.create import MakeBackup
from appliance.app.backup.restore import restore
from appliance.app.door_orders import Lockdown
from appliance.app.people.visitors import IssuePass
from appliance.app.retention import EraseEndedPasses
from appliance.daemon import controller
from appliance.domain.credential import QrCode
from appliance.domain.errors import Conflict
from appliance.domain.reasons import Reason
from support.doorstep import Doorstep
from support.sites import one_error


@pytest.fixture
def door(office):
    office.configure("time.trust = 'always'")
    with closing(Doorstep(office)) as door:
        yield door


def later(monkeypatch, seconds):
    now = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: now)


def test_a_pass_opens_only_in_its_window_and_is_erased_after_it(door, office, monkeypatch):
    issued = door.send(IssuePass(name="Guest", valid_from="+1h", valid_until="+2h", qr=True))
    seen = []
    for seconds in (0, 3700, 1800, 1800):
        later(monkeypatch, seconds)
        seen.append((door.pin(1, issued.pin).reason, door.controller.expects_qr_code))
        assert office.people()
        door.send(EraseEndedPasses())
    assert seen == [(Reason.NOT_YET_VALID, False), *[(Reason.CREDENTIAL, True)] * 2, (Reason.EXPIRED, False)]
    assert not office.people() and door.events[-1].reason == "the pass has ended"
    later(monkeypatch, -1800)
    assert door.pin(1, issued.pin).reason == Reason.WRONG_PIN


def test_only_a_grant_spends_a_use_and_pin_and_code_share_them(door, office):
    issued = door.send(IssuePass(name="Guest", valid_until="+1h", uses=2, qr=True))
    code = QrCode(issued.qr_text)
    door.send(Lockdown(on=True))
    assert door.present(code).reason == Reason.LOCKDOWN
    door.send(Lockdown(on=False))
    assert door.pin(1, "00000000").reason == Reason.WRONG_PIN
    assert door.present(QrCode.new(1)).reason == Reason.UNKNOWN_PASS
    assert [each.granted for each in (door.pin(1, issued.pin), door.present(code))] == [True, True]
    assert [each.granted for each in (door.pin(1, issued.pin), door.present(code))] == [False, False]
    assert not office.people() and not door.controller.expects_qr_code


def test_a_code_held_in_view_is_one_use(door, office):
    code = QrCode(door.send(IssuePass(name="Guest", valid_until="+1h", uses=5, qr=True)).qr_text)
    start = time.monotonic()
    for seconds in (*range(20), 20 + controller.QR_GONE_SECONDS):
        door.controller.see_qr_code(code, start + seconds)
    assert len(door.decisions) == 2 and office.person("Guest").visitor.uses_left == 3


def test_no_code_is_looked_for_without_a_pass_that_has_one(door):
    door.send(IssuePass(name="Guest", valid_until="+1h"))
    assert not door.controller.expects_qr_code


def test_a_restore_gives_no_use_back(door, office, new_office):
    counted = door.send(IssuePass(name="Counted", valid_until="+1h", uses=2))
    door.send(IssuePass(name="All day", valid_until="+9h"))
    with office.client() as client:
        content = b"".join(client.send(MakeBackup(passphrase="four plain words")))
    assert door.pin(1, counted.pin).granted
    door.close()
    board = new_office("board", create=False)
    notes = [
        restore(site.folder, io.BytesIO(content), "file", "four plain words", "a test").notes
        for site in (office, board)
    ]
    assert office.person("Counted").visitor.uses_left == 1
    assert list(board.people()) == ["All day"] and "issue a new one" in notes[1][0]


def test_a_pass_changes_nobody_and_cannot_become_permanent(office, tmp_path):
    office.configure("time.trust = 'always'")
    ann = office.add("Ann", "1")
    (line,) = office.json("visitors", "add", "Ann", "--until", "+2h", status=0)
    assert (line["user"], len(line["pin"]), office.person("user:1")) == (2, 8, ann)
    for change in ({"valid_until": ""}, {"add_cards": ["5"]}, {"staff_id": "7"}):
        with pytest.raises(Conflict, match="visitor"):
            office.change("user:2", **change)
    with pytest.raises(Conflict, match="pass"):
        office.add("Ann", face=1, person=line["id"])
    for words, cause in (
        (["--until", "2001-01-01"], "in the past"),
        (["--until", "none"], "needs an end"),
        (["--until", "+1h", "--from", "+2h"], "before it begins"),
        (["--until", "+1h", "--qr", tmp_path / "pass.doc"], ".png"),
        (["--until", "+1h", "--qr", tmp_path / "absent/pass.png"], "folder that exists"),
    ):
        assert cause in one_error(office("visitors", "add", "Bo", *words))
    assert [each["number"] for each in office.json("visitors", "list")] == [2]
    assert line["pin"].encode() not in b"".join(office.files().values())
