"""A site, a bundle and a backup in each released format still open whole. Their faces are drawn, and nobody's.

Run this file with a folder's name to store today's formats there.
"""

import shutil
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import cv2
import numpy as np
import pytest

from appliance.app.control import writer_of
from appliance.app.enrolment.crops import restored, stored
from appliance.app.people.changes import AccessChange, Biometric, Credentials, Enrol, Remove
from appliance.app.state import SiteState, pack
from appliance.recognition.bundle import Bundle, builtin_path, write_bundle
from appliance.recognition.experts import View
from appliance.recognition.manifest import Calibration, Matcher
from appliance.recognition.networks import Networks
from appliance.recognition.portrait import Portrait
from appliance.recognition.scoring import summed
from appliance.store.vault import hash_pin, pin_matches
from appliance.vision.face import Face
from appliance.vision.normalise import ARCFACE_POINTS
from appliance_training.graphs import affine_graph
from support.sites import Site

PASSPHRASE = "a passphrase that is no secret\n"
CONFIG = '[door]\nrelease_seconds = 3\n\n[schedules]\noffice = "Mon-Fri 08:00-18:00"\n\n[groups]\nstaff = "office"\n'
FACE = Face(np.array([16.0, 8, 80, 104]), ARCFACE_POINTS, 1.0)
SEEDS = {"Ada": 1, "李雷": 2, "Gone": 3}


def drawn(seed):
    """Views of an oval with eyes and a mouth, over blotches that the seed decides."""
    image = cv2.resize(np.random.RandomState(seed).randint(60, 220, (9, 9, 3)).astype(np.uint8), (112, 112))
    cv2.ellipse(image, (56, 60), (42, 50), 0, 0, 360, (0, 0, 0), 2)
    for x, y in ARCFACE_POINTS.astype(int):
        cv2.circle(image, (x, y), 3, (20, 20, 20), -1)
    return {"visible": View(image, FACE.landmarks)}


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
    with site.folder.store() as store, writer_of(site.folder) as writer:
        for name, seed in SEEDS.items():
            template = pack(summed([networks.experts.describe(drawn(seed))]))
            crops = (stored(Portrait.of(drawn(seed), FACE)),)
            face = Biometric(bundle=store.bundle, spectra=("visible",), template=template, crops=crops)
            credentials = Credentials(card=f"00{seed}", pin_hash=hash_pin("123456"))
            terms = AccessChange(groups=("staff",), valid_until="2099-12-31")
            writer.perform(Enrol(name=name, consent="drawn", credentials=credentials, terms=terms, face=face))
        writer.perform(Remove(name="Gone"))
    site("backup", folder / "site.backup", stdin=PASSPHRASE, status=0)
    (folder / "drawn.bundle").unlink()  # The site holds its copy.


def assert_whole(site):
    with closing(SiteState(site.folder)) as registry:
        networks, store = Networks.load(registry.bundle), registry.store
        assert registry.config.door.release_seconds == 3
        assert [person.name for person in store.people] == ["Ada", "李雷"]
        for person in store.people:
            seed = SEEDS[person.name]
            assert store.people.by_card(str(seed)) == store.people.by_name(person.name) == person
            assert (person.groups, person.valid_until) == (("staff",), date(2099, 12, 31))
            assert (person.card, person.consents[0].text) == (f"00{seed}", "drawn")
            assert pin_matches("123456", person.pin_hash)
            (crop,) = store.biometrics.crops(person.number)
            for views in (drawn(seed), restored(crop).views(networks.finder.detector)):
                vectors = networks.experts.describe(views)
                assert [registry.gallery.best(vectors, number).accepted for number in (1, 2)] == [seed == 1, seed == 2]
    assert [entry["event"] for entry in site.json("log")][:5] == ["created", *["enrolled"] * 3, "removed"]
    site("log", "--check", status=0)
    site.enroll("Next", "--factors", "credential", "--card", "3")
    assert site.json("people", "list")[-1]["number"] == 4


@pytest.mark.parametrize("release", ["today", *(path.parent.name for path in Path(__file__).parent.glob("*/site"))])
def test_a_site_and_its_backup_open_whole(release, tmp_path):
    folder = tmp_path / "stored"
    store_formats(folder) if release == "today" else shutil.copytree(Path(__file__).parent / release, folder)
    assert_whole(Site(folder / "site"))
    new = Site(tmp_path / "new")
    new("restore", folder / "site.backup", stdin=PASSPHRASE, status=0)
    assert_whole(new)


if __name__ == "__main__":
    store_formats(Path(sys.argv[1]).absolute())
