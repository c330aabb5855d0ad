"""Getting, preparing, checking and switching bundles."""

import hashlib
import json
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import onnx
import pytest

from appliance.capture.photos import read_photo
from appliance.domain.errors import ApplianceError
from appliance.preparation import hub
from appliance.preparation.rewrite import Graph, fold_weights
from appliance.preparation.standard import Tuning, build_standard
from appliance.recognition.bundle import Bundle, builtin_path, write_bundle
from appliance.recognition.experts import View
from appliance.recognition.networks import Networks
from appliance.recognition.portrait import Portrait
from appliance.runtime import Network
from appliance.vision.normalise import arcface_crop, planes
from appliance_training.graphs import affine_graph
from support.sites import Site, one_error, staged


@pytest.fixture
def mirror(models):
    """A hub on loopback. Its `mode` makes it misbehave."""
    networks = (hub.YUNET, hub.SFACE, hub.MINIFASNET_V2, hub.MINIFASNET_V1SE)
    files = {f"/{network.hub_path}": models / network.name for network in networks}
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if server.mode == "silent":
                finished.wait(30)
            elif self.path.startswith("/busy") or (server.mode == "busy at first" and server.requests < 3):
                self.send_error(503)
            elif server.mode == "refusing" or not files[self.path].exists():
                self.send_error(404)
            else:
                content = files[self.path].read_bytes()
                self.send_response(200)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write({"cut": content[:999], "altered": content[:-1] + b"?"}.get(server.mode, content))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.mode, server.requests, server.address = "good", 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        finished.set()
        server.shutdown()


def test_init_downloads_once_and_leaves_nothing_else_behind(mirror, tmp_path):
    environment = {"HF_ENDPOINT": mirror.address, "XDG_CACHE_HOME": tmp_path / "home/.cache", "HOME": tmp_path / "home"}
    assert "standard" in Site(tmp_path / "first")("init", status=0, ORT_DISABLE_TELEMETRY=0, **environment).stdout
    mirror.mode = "refusing"
    assert "standard" in Site(tmp_path / "second")("init", status=0, **environment).stdout
    assert {path.suffix for path in (tmp_path / "home").rglob("*") if path.is_file()} == {".onnx"}


@pytest.mark.parametrize("mode", ["refusing", "silent", "cut", "altered"])
def test_a_bad_hub_makes_a_network_unavailable_and_caches_nothing(mode, mirror, tmp_path, monkeypatch):
    mirror.mode = mode
    monkeypatch.setenv("HF_ENDPOINT", mirror.address)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(hub, "SILENCE_SECONDS", 0.2)
    monkeypatch.setattr(hub, "PAUSES", (0, 0))
    with pytest.raises(hub.NetworkUnavailable, match=hub.YUNET.name):
        hub.obtain(hub.YUNET, None)
    assert not list(tmp_path.rglob("*.onnx"))


def test_a_download_is_tried_again_and_then_elsewhere(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(hub, "HUB", f"{mirror.address}/busy")
    network = replace(hub.YUNET, second_folder=f"{mirror.address}/{hub.YUNET.hub_path.rpartition('/')[0]}")
    for mode, endpoint, requests in (("busy at first", mirror.address, 3), ("good", "", 2)):
        mirror.mode, mirror.requests = mode, 0
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / mode))
        assert network.matches(hub.obtain(network, None))
        assert mirror.requests == requests


def test_init_falls_back_to_builtin_only_when_no_bundle_was_named(mirror, tmp_path):
    mirror.mode = "refusing"
    site, environment = Site(tmp_path / "site"), {"HF_ENDPOINT": mirror.address, "XDG_CACHE_HOME": tmp_path}
    assert hub.YUNET.name in one_error(site("init", "--bundle", "standard", **environment))
    assert not site.home.exists()
    result = site("init", status=0, **environment)
    assert "builtin" in result.stdout
    assert "APPLIANCE_MODELS" in result.stderr


def test_a_damaged_network_in_the_users_folder_is_named(tmp_path):
    (tmp_path / hub.YUNET.name).write_bytes(b"cut short")
    assert hub.YUNET.name in one_error(Site(tmp_path / "site")("init", APPLIANCE_MODELS=tmp_path))
    assert not (tmp_path / "site").exists()


def test_init_never_overwrites_a_site(builtin_site):
    key = (builtin_site.home / "site.key").read_bytes()
    assert "already a site" in one_error(builtin_site("init", "--bundle", "builtin"))
    assert (builtin_site.home / "site.key").read_bytes() == key


def test_both_forms_of_the_face_network_agree_with_opencv(sources, standard, orl, tmp_path):
    published = Graph(sources.sface)
    fold_weights(published)
    onnx.save(onnx.shape_inference.infer_shapes(published.serialise()), tmp_path / "sface.onnx")
    theirs = cv2.FaceRecognizerSF.create(str(tmp_path / "sface.onnx"), "")
    tuning = Tuning.shipped()
    for precision, least in (("float", 0.9999), ("int8", 0.98)):
        ours = Networks.load(build_standard(tmp_path / "b", sources, tuning, precision)).experts
        for photos in orl.values():
            found = standard.finder.in_photo(read_photo(photos[0]))
            expected = theirs.feature(arcface_crop(found.image, found.face.landmarks))[0] - tuning.centre
            actual = ours.describe({"visible": View(found.image, found.face.landmarks)})["sface"]
            assert actual @ expected / np.linalg.norm(expected) > least


def rewritten(path, change):
    """The builtin bundle, after `change` has edited its manifest and its files."""
    with zipfile.ZipFile(builtin_path()) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files.pop("manifest.json"))
    change(manifest, files, manifest["design"]["experts"][0]["graph"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return path


def swap_graph(content):
    def change(manifest, files, name):
        files[name] = content
        manifest["graphs"][name]["sha256"] = hashlib.sha256(content).hexdigest()

    return change


def constant(value):
    return affine_graph(np.zeros((64 * 48, 64)), np.full(64, value), [(1, 64, 48)])


DAMAGE = {
    "does not match its hash": lambda manifest, files, name: files.update({name: files[name][:-1] + b"?"}),
    "damaged": lambda manifest, files, name: files.pop(name),
    "format 2": lambda manifest, files, name: manifest.update(format=2),
    "matchers": lambda manifest, files, name: manifest["design"].update(matchers=[]),
    "does not run": swap_graph(b"not a graph"),
    "self-test": swap_graph(constant(1)),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_bundle_is_refused_with_its_cause(cause, tmp_path):
    with pytest.raises(ApplianceError, match=f"bad.bundle: .*{cause}"):
        Networks.load(Bundle.open(rewritten(tmp_path / "bad.bundle", DAMAGE[cause])))


@pytest.mark.parametrize("value", [0, 1])
def test_a_graph_that_gives_everyone_one_vector_never_loads(value, builtin, tmp_path):
    design = builtin.bundle.design
    graphs = {name: builtin.bundle.graph(name) for name in design.graph_names}
    bundle = write_bundle(tmp_path / "b", design, graphs | {design.experts[0].graph: constant(value)})
    with pytest.raises(ApplianceError, match="self-test"):
        Networks.load(bundle)


def test_an_affine_graph_computes_what_it_was_given():
    random = np.random.default_rng(0)
    weights, bias, image = random.normal(size=(12, 5)), random.normal(size=5), random.integers(0, 255, (4, 3))
    network = Network(affine_graph(weights, bias, [(1, 4, 3)]))
    assert network(planes(image))[0] == pytest.approx(image.ravel() @ weights + bias, abs=0.02)


def test_a_site_whose_bundle_is_damaged_says_so(site, orl):
    (path,) = site.home.glob("*.bundle")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)
    assert path.name in one_error(site("verify", orl["s5"][0]))
    events = site.json("run", "--camera", orl["s5"][0], status=0)
    assert any(path.name in each.get("reason", "") for each in events)
    assert not any(each.get("granted") for each in events)


def test_installing_rebuilds_templates_and_can_be_rolled_back(builtin_site, standard, orl, tmp_path):
    site, probe = builtin_site, staged(orl["s5"][5:], tmp_path / "probe")
    site.enroll("five", *orl["s5"][:5])
    site("models", "install", standard.bundle.path, status=0)
    (line,) = site.json("verify", probe, "--claim", "five", status=0)
    assert "sface" in line["scores"]
    site("models", "rollback", status=0)
    (line,) = site.json("verify", probe, "--claim", "five", status=0)
    assert "eigenface" in line["scores"]


def test_a_stored_crop_gives_the_vector_of_its_enrolment_again(standard, orl):
    for photo in orl["s5"][:5]:
        found = standard.finder.in_photo(np.pad(read_photo(photo), ((40, 40), (40, 40), (0, 0))))
        views = {"visible": View(found.image, found.face.landmarks)}
        again = Portrait.of(views, found.face).views(standard.finder.detector)
        first, second = (standard.experts.describe(each, enrolling=True)["sface"] for each in (views, again))
        assert first @ second > 0.99


def test_installing_loses_no_face_unless_forced(builtin_site, standard, orl, tmp_path):
    site = builtin_site
    site.configure("[privacy]\nkeep_crops = false")
    site.enroll("five", *orl["s5"][:3])
    assert "'five'" in one_error(site("models", "install", standard.bundle.path))
    (tmp_path / "cut.bundle").write_bytes(builtin_path().read_bytes()[:5000])
    assert "cut.bundle" in one_error(site("models", "install", tmp_path / "cut.bundle"))
    assert site("models", "show").stdout.startswith("builtin")
    assert "five must enrol again" in site("models", "install", standard.bundle.path, "--force", status=1).stderr
    site("models", "rollback", status=0)
    assert site.json("verify", orl["s5"][0], "--claim", "five")[0]["person"] == "five"


def test_the_builtin_bundle_is_small():
    assert builtin_path().stat().st_size <= 5 * 10**6


def test_the_liveness_networks_are_rewritten(standard, liveness):
    for entry in standard.bundle.design.liveness:
        assert "PRelu" not in {node.op_type for node in Graph(standard.bundle.graph(entry.graph)).nodes}
