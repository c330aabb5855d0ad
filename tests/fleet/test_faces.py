"""Real faces at real daemons, set up through the commands."""

import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

from appliance.app.door_orders import Reload
from appliance.app.enrolment import guide
from appliance.app.enrolment.command import Enrol
from appliance.app.enrolment.reader import FaceReader
from appliance.app.fleet.orders import GetDoorsHealth
from appliance.app.log.pictures import picture_of
from appliance.app.models.install import install
from appliance.app.state import SiteState
from appliance.domain.reasons import Reason
from support.building import GROUPS, Node, eventually, free_port, logged, nats_server
from support.doorstep import Doorstep
from support.sites import Site, one_error, staged

NAME, CARD = "Zenobia Quill", "7718293645"


def test_enrolled_once_granted_at_two_doors_and_once_removed_nowhere(standard, liveness, data, tmp_path):
    nats_server()
    head, *doors = (Site.create(tmp_path / name, standard.bundle) for name in ("head", "front", "lab", "store"))
    head.configure(GROUPS)
    head("fleet", "init", "--listen", f"127.0.0.1:{free_port()}", status=0)

    @contextmanager
    def doors_in_step():
        with ExitStack() as running:
            for door in doors:
                running.callback(Node(door).start().stop)
            eventually(lambda: all(each.confirmed and each.link == "connected" for each in head.send(GetDoorsHealth())))
            yield

    def decisions(site):
        events = site.json("run", "--camera", data / "clips/a/3.mkv", status=0)
        return [(each["granted"], each["person"]) for each in events if each["event"] == "decision"]

    with head.running("--camera", "none") as at_head:
        for door in doors:
            code = head("fleet", "invite", door.home.name, status=0).stdout
            assert door("fleet", "join", stdin=code.upper(), status=0).stdout.startswith(f"Joined as {door.home.name}")
        assert "mistyped" in one_error(doors[0]("fleet", "join", stdin=code[:50] + code[51:]))
        head.enroll(NAME, data / "clips/a/1.mkv", "--card", CARD, "--group", "science")
        with doors_in_step():
            assert [line["people"] for line in head.json("fleet", "status", status=0)] == [1, 1, 0]
        assert [(True, NAME) in decisions(door) for door in doors] == [True, True, False]
        assert {at_head.wait_for("decision", granted=True, person=NAME)["door"] for _ in range(2)} == {"front", "lab"}

        with head.folder.store() as store:
            ((number, template),) = store.faces.templates(store.bundle)
            (crop, *_) = store.faces.crops(number).values()
        secrets = [
            NAME.encode(),
            CARD.encode(),
            *(each[:32] for each in template.values()),
            crop.pictures["visible"][700:732],
        ]
        for door in doors[:2]:
            with door.folder.store() as store:
                secrets.append(store.people.salt(number))  # Without it, nothing of theirs there can be decrypted.
        with doors_in_step():
            assert "Confirmed by front, lab, store." in head("people", "remove", NAME, "--yes", status=0).stdout

            def traces():
                files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".bundle"]
                return [path for path in files if any(secret in path.read_bytes() for secret in secrets)]

            eventually(lambda: not traces(), traces)
        assert [set(decisions(door)) for door in doors] == [{(False, None)}] * 3


def test_a_door_with_another_bundle_describes_the_crops_or_says_that_it_has_none(building, standard):
    office, lab = building.office, building.add("lab")
    ada = office.add("Ada", card="1", face=1, groups=["science"])
    office.configure(f"{GROUPS}[privacy]\nkeep_crops = false\n")
    office.send(Reload())
    bo = office.add("Bo", card="2", face=2, groups=["science"])
    building.settle()
    with lab.site.client() as client:
        assert not install(client, standard)

    def described():
        with lab.site.folder.store() as store:
            return dict(store.faces.templates(standard.bundle.id)) and not store.faces.crops(ada.number)

    eventually(described)
    eventually(
        lambda: [each[:24] for each in building.health()["lab"].faults] == [f"no face here for user {bo.number}:"]
    )
    lab.stop()
    lab.site.networks = standard
    with closing(Doorstep(lab.site)) as doorstep:
        assert doorstep.card_and_face("1", office.faces[1][3:]).granted
        assert not doorstep.card_and_face("1", office.faces[2][3:]).granted
    lab.start()
    building.settle()
    assert building.health()["lab"].faults[0].startswith("no face here")


def test_the_head_enrols_at_a_doors_camera_and_gets_its_pictures_of_attempts(new_building, orl, tmp_path, monkeypatch):
    monkeypatch.setattr(guide, "POSE_SECONDS", 0.5)  # A recording does not turn its head when asked.
    pictures = '[privacy]\npictures = "refusals"\n'
    building = new_building(config=GROUPS + pictures)
    office, lab = building.office, building.add("lab", config=pictures, start=False)
    lab.start(camera=staged(orl["s5"], tmp_path / "camera", repeats=100))
    eventually(lambda: lab.status().vision == "ready")
    building.settle()
    with office.client() as client:
        face = FaceReader(client).from_camera(lambda hint: None, door="Lab").face
    office.send(Enrol(name="Ada", consent="asked", face=face, cards=["1"], groups=["science"]))
    building.settle()
    lab.card("1")
    assert eventually(lambda: logged(office, door="lab", granted=True))[0].person.number == 1
    lab.card("2")
    (refusal,) = eventually(lambda: [each for each in logged(office) if each.reason == Reason.UNKNOWN_CARD])
    with closing(SiteState(office.folder)) as state:
        assert eventually(lambda: picture_of(state, refusal.id)).startswith(b"\xff\xd8")


def test_a_single_door_loads_none_of_it(builtin_site):
    script = """
import sys
from appliance.cli.main import door_commands
door_commands()
from appliance.app.site import Site
from appliance.daemon.daemon import Daemon
with Daemon(Site.default(), "none", []) as daemon:
    daemon.stop()
    daemon.run()
print([name for name in sys.modules if name.startswith(("nats", "appliance.fleet"))])
"""
    result = subprocess.run(
        [sys.executable, "-c", script], env=builtin_site.environment(), capture_output=True, text=True
    )
    assert result.stdout == "[]\n", result.stderr
