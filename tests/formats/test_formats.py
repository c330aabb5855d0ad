"""A site, a bundle and a backup in each released format still open whole. Their faces are drawn, and nobody's.

Run this file with a folder's name, and with `tests` on PYTHONPATH, to store today's formats there.
"""

import shutil
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from appliance.app.accounts.login import ReadAccounts, hash_password, password_matches
from appliance.app.accounts.operators import AddOperator
from appliance.app.accounts.tokens import AddToken
from appliance.app.enrolment.command import Enrol
from appliance.app.models.crops import restored, stored
from appliance.app.people.visitors import IssuePass
from appliance.app.state import SiteState
from appliance.arrays import pack
from appliance.domain.credential import hash_secret, secret_matches
from appliance.domain.shot import NewFace, NewShot, ShotQuality
from appliance.recognition.bundle import Bundle, builtin_path, write_bundle
from appliance.recognition.manifest import Calibration, Matcher
from appliance.recognition.networks import Networks
from appliance.recognition.portrait import Portrait
from appliance_training.graphs import affine_graph
from support.drawn import FACE, PASSPHRASE, drawn
from support.sites import Site

CONFIG = """\
door.release_seconds = 3
time.zone = "UTC"
schedules.office = "Mon-Fri 08:00-18:00"
groups.staff = "office"
"""
QUALITY = ShotQuality(merit=0.5, width=80, turn=0, sharpness=1, brightness=200)
PASSWORD = "drawn at the desk"
SEEDS = {"Ada": 1, "李雷": 2, "Gone": 3}


def small_bundle(path):
    """One expert of coarse cosine waves."""
    builtin = Bundle.open(builtin_path())
    y, x = (np.indices((64, 48)) + 0.5) * np.pi / np.array([64, 48])[:, None, None]
    waves = np.array([(np.cos(across * x) * np.cos(down * y)).ravel() for across in range(6) for down in range(6)][1:])
    expert = builtin.design.experts[0]
    calibration = Calibration(rates=(0.1, 0.001), scores=(0.5, 0.9), measured_to=0.1, source="made up")
    matcher = Matcher(experts=(expert.name,), calibration=calibration, claim_rate=0.01, face_alone=False)
    design = builtin.design.model_copy(update={"name": "drawn", "experts": (expert,), "matchers": (matcher,)})
    landmarks = design.detector.graph
    graphs = {landmarks: builtin.graph(landmarks), expert.graph: affine_graph(waves.T, np.zeros(35), [(1, 64, 48)])}
    return write_bundle(path, design, graphs)


def store_formats(folder):
    folder.mkdir()
    networks = Networks.load(small_bundle(folder / "drawn.bundle"))
    site = Site.create(folder / "site", networks.bundle)
    site.configure(CONFIG)
    for name, seed in SEEDS.items():
        crop, vectors = stored(Portrait.of(drawn(seed), FACE)), pack(networks.experts.describe(drawn(seed)))
        face = NewFace(bundle=networks.bundle.id, shots=[NewShot(vectors=vectors, crop=crop, quality=QUALITY)])
        terms = {
            "cards": [f"00{seed}"],
            "pin_hash": hash_secret("123456"),
            "groups": ["staff"],
            "valid_until": "2099-12-31",
        }
        site.send(Enrol(name=name, consent="drawn", face=face, **terms))
    site.remove("Gone")
    site.change("Ada", staff_id="E-1", add_cards=["11", "12"], valid_from="2020-03-01 08:30+01:00")
    site.change("Ada", lost_cards=["12"])
    site.send(IssuePass(name="Guest", valid_until="2099-12-31", qr=True))
    site.send(AddOperator(name="desk", role="receptionist", password_hash=hash_password(PASSWORD)))
    site.send(AddToken(name="hr", role="manager"))
    site("backup", folder / "site.backup", stdin=PASSPHRASE, status=0)
    (folder / "drawn.bundle").unlink()  # The site holds its copy.


def assert_whole(site, release):
    site("log", "--check", status=0)
    if release != "0.1.0":
        ada = site.person("E-1")
        assert (ada.valid_cards, ada.lost_cards) == (("001", "11"), ("12",))
        assert ada.valid_from.isoformat() == "2020-03-01T07:30:00+00:00"
        assert site.person("Guest").visitor.qr_digest
        assert site.json("people", "show", "Ada")[0]["shots"][0]["quality"] == QUALITY.model_dump()
        site.remove("Guest")
    if release not in ("0.1.0", "schema-2"):
        accounts = site.send(ReadAccounts())
        assert password_matches(PASSWORD, accounts.operator("desk").password_hash)
        assert accounts.token("hr").role == "manager"
    with closing(SiteState(site.folder)) as state:
        networks, store = Networks.load(state.bundle), state.store
        assert state.config.door.release_seconds == 3
        assert [person.name for person in store.people] == ["Ada", "李雷"]
        for person in store.people:
            seed = SEEDS[person.name]
            assert store.people.by_card(str(seed)) == store.people.find(person.name) == person
            assert (person.groups, person.valid_until) == (("staff",), date(2099, 12, 31))
            assert (person.valid_cards[0], person.consents[0].text) == (f"00{seed}", "drawn")
            assert secret_matches("123456", person.pin.hash)
            (crop,) = store.faces.crops(person.number).values()
            for views in (drawn(seed), restored(crop).views(networks.finder.detector)):
                vectors = networks.experts.describe(views)
                assert [state.gallery.best(vectors, number).accepted for number in (1, 2)] == [seed == 1, seed == 2]
    assert [entry["event"] for entry in site.json("log")][:5] == ["created", *["enrolled"] * 3, "removed"]
    site("log", "--check", status=0)
    site.enroll("Next", "--factors", "credential", "--card", "3")
    assert site.json("people", "list")[-1]["number"] == (4 if release == "0.1.0" else 5)


@pytest.mark.parametrize("release", ["today", *(path.parent.name for path in Path(__file__).parent.glob("*/site"))])
def test_a_site_and_its_backup_open_whole(release, tmp_path):
    folder = tmp_path / "stored"
    store_formats(folder) if release == "today" else shutil.copytree(Path(__file__).parent / release, folder)
    assert_whole(Site(folder / "site"), release)
    new = Site(tmp_path / "new")
    new("restore", folder / "site.backup", stdin=PASSPHRASE, status=0)
    assert_whole(new, release)


if __name__ == "__main__":
    store_formats(Path(sys.argv[1]).absolute())
