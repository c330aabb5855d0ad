"""Pictures of attempts, from the camera to their erasure."""

import io
import os
import time
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from appliance.access.decision import Decision
from appliance.app.backup.create import MakeBackup
from appliance.app.log import pictures
from appliance.app.log.pictures import DAY, erase_due_pictures, keep_picture
from appliance.app.log.queries import SearchLog
from appliance.app.log.show_picture import ShowPicture
from appliance.app.people.disclosure import ExportPerson
from appliance.app.retention import CountRunningTime, EraseSomethingDue
from appliance.app.state import SiteState
from appliance.capture.photos import decode
from appliance.daemon.picture_keeper import PictureKeeper
from appliance.daemon.vision_messages import Snapshot
from appliance.domain.errors import NotFound, Unavailable
from appliance.domain.event import Event, EventKind, Named
from appliance.domain.reasons import Reason
from support.doorstep import Doorstep
from support.sites import PATIENCE

ALL = '[time]\ntrust = "always"\n[privacy]\npictures = "all"\npicture_days = 2\n'


def decided(site, person=None, claimed=None, granted=False, age=0, jpeg=None, door=None):
    """Logs a decision with a picture, and gives its sequence."""
    person, claimed = (number and Named(number=number, name="") for number in (person, claimed))
    event = Event(
        kind=EventKind.DECISION, granted=granted, person=person, claimed=claimed, door=door, time=time.time() - age
    )
    with closing(SiteState(site.folder)) as state:
        sequence = state.store.log.add(event)
        keep_picture(state, event.model_copy(update={"sequence": sequence}), jpeg or f"picture {sequence}".encode())
    return sequence


def shown(site):
    with site.client() as client:
        return [entry.sequence for entry in client.send(SearchLog()) if entry.has_picture]


def stored(site):
    with site.folder.store() as store:
        return [sequence for (sequence,) in store.pictures._run("SELECT sequence FROM pictures ORDER BY 1", {})]


def sweep(site):
    with closing(SiteState(site.folder)) as state:
        erase_due_pictures(state)


@pytest.fixture
def watched(office):
    office.configure(ALL)
    office.add("Ada", "1")
    office.add("Ben", "2")
    return office


def test_none_is_kept_by_default(office):
    sequence = decided(office)
    assert not (office.home / "site.pictures").exists()
    with pytest.raises(NotFound, match="are off"):
        office.send(ShowPicture(sequence=sequence))


def test_a_picture_is_encrypted_and_each_look_is_logged(watched):
    sequence = decided(watched, claimed=2, jpeg=b"a face at three in the morning")
    assert watched.send(ShowPicture(sequence=sequence)) == b"a face at three in the morning"
    with pytest.raises(NotFound, match="has no picture"):
        watched.send(ShowPicture(sequence=1))
    with watched.client() as client:
        looks = [(each.actor, each.person.name, each.facts) for each in client.send(SearchLog(event="picture"))]
    assert looks == [("a test", "Ben", {"of_entry": sequence})]
    assert b"three in the morning" not in b"".join(watched.files().values())
    assert (watched.home / "site.pictures").stat().st_mode & 0o777 == 0o600


def test_they_are_exported_and_erased_with_their_person(watched):
    own, card, with_bens_card, bens, stranger = (
        decided(watched, *people) for people in ((1, 1), (None, 1), (1, 2), (2, 1), ())
    )
    with zipfile.ZipFile(io.BytesIO(watched.send(ExportPerson(person=watched.person("Ada").id)))) as held:
        exported = {name: held.read(name) for name in held.namelist() if name.startswith("attempts/")}
    assert exported == {f"attempts/{each}.jpg": f"picture {each}".encode() for each in (own, card, with_bens_card)}
    copy = (watched.home / "site.pictures").read_bytes()
    watched.remove("Ada")
    assert stored(watched) == [stranger]
    (watched.home / "site.pictures").write_bytes(copy)
    for sequence in (own, card, with_bens_card, bens):
        with pytest.raises(NotFound):
            watched.send(ShowPicture(sequence=sequence))


def test_they_expire_by_the_date_or_by_the_time_run(watched):
    old, recent = decided(watched, age=2.1 * DAY), decided(watched, age=1.9 * DAY)
    assert (stored(watched), shown(watched)) == ([old, recent], [recent])
    sweep(watched)
    assert stored(watched) == [recent]
    # Stamped by a clock that had lost years, and was known not to be trusted.
    watched.configure(ALL.replace("always", "synchronised"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("appliance.app.clock.SYNCHRONISED", watched.home / "never")
        watched.send(CountRunningTime(seconds=DAY))
        undated = decided(watched, age=3000 * DAY)
        watched.send(CountRunningTime(seconds=1.5 * DAY))
        sweep(watched)
        assert stored(watched) == [undated]
    watched.configure(ALL)
    assert shown(watched) == [undated]
    watched.send(CountRunningTime(seconds=0.5 * DAY))
    sweep(watched)
    assert stored(watched) == []


def test_another_doors_wrong_clock_costs_no_picture(watched):
    kept = [decided(watched, age=age, door="lab") for age in (3000 * DAY, -3000 * DAY)]
    sweep(watched)
    assert shown(watched) == kept


def test_they_go_with_their_entries(watched):
    watched.configure(f"{ALL}log_days = 1\n")
    decided(watched)
    watched.send(CountRunningTime(seconds=0))
    watched.send(CountRunningTime(seconds=DAY))
    later = decided(watched)
    assert watched.send(EraseSomethingDue()) and stored(watched) == [later]


def test_narrowing_the_config_erases_them(watched):
    decided(watched, 1, granted=True)
    refusal = decided(watched)
    watched.configure(ALL.replace('"all"', '"refusals"'))
    decided(watched, 1, granted=True)
    assert shown(watched) == [refusal]
    sweep(watched)
    assert stored(watched) == [refusal]
    watched.configure("")
    assert shown(watched) == []
    sweep(watched)
    assert not list(watched.home.glob("site.pictures*"))


def test_the_oldest_make_room_and_the_log_keeps_the_last_of_the_disk(watched, monkeypatch):
    watched.configure(f"{ALL}picture_megabytes = 1\n")
    kept = []
    for _ in range(14):
        kept.append(decided(watched, jpeg=os.urandom(110_000)))
        assert (watched.home / "site.pictures").stat().st_size <= 10**6
    assert stored(watched) == kept[-8:]
    monkeypatch.setattr(pictures, "LEAST_FREE_MEGABYTES", 10**12)
    with pytest.raises(Unavailable, match="of the disk is free"):
        decided(watched)


def test_no_backup_holds_them(watched, quick_scrypt):
    def backup_size():
        with watched.client() as client:
            return sum(map(len, client.send(MakeBackup(passphrase="four plain little words"))))

    before = backup_size()
    decided(watched, jpeg=os.urandom(500_000))
    assert backup_size() < before + 100_000


@pytest.fixture
def keeping(watched):
    """A door whose keeper is given snapshots by the test, and stores what waits when it is closed."""
    with closing(Doorstep(watched)) as door, closing(PictureKeeper(door.writer)) as keeper:
        door.controller._door = lambda decision, tag: keeper.note(decision, tag.id)
        yield door, keeper


def test_a_decision_gets_the_face_that_was_judged_and_no_later_one(keeping):
    door, keeper = keeping
    for jpeg, track, measured in ((b"far", 1, False), (b"near", 1, True), (b"leaving", 1, False), (b"next", 2, True)):
        keeper.see(Snapshot(jpeg, track, measured))
    door.controller._announce_faces([Decision(Reason.LEFT_TOO_SOON, track=1), Decision(Reason.NOT_LIVE, track=9)])
    door.card("99")
    keeper.see(Snapshot(b"before the camera died", None, False, time=time.monotonic() - 5))
    door.card("98")
    keeper.close()
    assert [door.office.send(ShowPicture(sequence=each)) for each in shown(door.office)] == [b"near", b"next"]


def test_a_flood_of_cards_has_no_more_pictures_than_entries(keeping):
    door, keeper = keeping
    for _ in range(30):
        keeper.see(Snapshot(b"someone", None, False, time=time.monotonic() + PATIENCE))
        door.card("99")
    keeper.close()
    assert len(stored(door.office)) == 10


def test_a_damaged_file_costs_only_the_pictures(watched):
    decided(watched)
    (watched.home / "site.pictures").write_bytes(b"not a database" * 100)
    assert shown(watched) == []
    with closing(Doorstep(watched)) as door:
        PictureKeeper(door.writer).close()
        assert door.card("1").granted and "all have been erased" in door.events[0].message
    assert [decided(watched)] == stored(watched)


def test_a_stranger_at_the_real_door_can_be_seen_afterwards(household, data, tmp_path):
    household.configure('[privacy]\npictures = "refusals"\n')
    household("run", "--camera", data / "clips/c/2.mkv", status=0)
    entries = household.json("log", "--denied")
    assert entries and all(entry["picture"] for entry in entries)
    household("picture", entries[0]["sequence"], "--out", tmp_path / "who.jpg", status=0)
    assert max(decode((tmp_path / "who.jpg").read_bytes()).shape) <= 480
    assert household.json("verify", tmp_path / "who.jpg")[0]["reason"] != Reason.NO_FACE


def test_a_refused_card_is_pictured_by_a_daemon_that_loads_no_image_library(builtin_site, hall):
    builtin_site.configure('[privacy]\npictures = "refusals"\n')
    with builtin_site.running("--camera", hall) as daemon:
        daemon.wait_for("vision", state="ready")
        builtin_site("present", "--card", "99", status=0)
        daemon.wait_for("decision")
        libraries = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    (sequence,) = shown(builtin_site)
    assert np.ndim(decode(builtin_site.send(ShowPicture(sequence=sequence)))) == 3
    assert "/cv2/" not in libraries and "/PIL/" not in libraries
