"""From training, through export, to a decision at the door, by the commands of the manual."""

import os
import re
import shutil

import numpy as np
import pytest

from appliance.preparation.rewrite import Graph, fold_weights
from appliance.recognition.bundle import Bundle, builtin_path
from appliance.recognition.networks import Networks
from appliance.runtime import Network
from appliance.vision.normalise import planes
from appliance_training.datasets.crops import load_crops
from appliance_training.datasets.reading import read_dataset
from appliance_training.datasets.standins import simulate
from appliance_training.evaluation.pairs import read_pairs
from appliance_training.export.thresholds import matcher_from
from appliance_training.fusion.door import DoorStudy
from appliance_training.fusion.eigenspace import EigenspaceFusion
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.wavelet import WaveletFusion
from appliance_training.graphs import affine_graph
from appliance_training.synthesis import NirSynthesis
from appliance_training.trials import Claims
from appliance_training.whitening import WithinPersonWhitening
from support.sites import Site, json_lines, one_error, staged

pytestmark = pytest.mark.xdist_group("export")
METHODS = {"synthesis": "nir", "wavelet": "thermal", "eigenspace": "thermal"}


@pytest.fixture(scope="module")
def bench(data, tmp_path_factory):
    """A workstation's folder, with both stand-ins and the three methods exported together."""
    folder = tmp_path_factory.mktemp("workstation")
    run = Site(folder / "no-site")
    for spectrum in ("nir", "thermal"):
        simulate(spectrum, data / "yale-b", folder / spectrum)
    for method, spectrum in METHODS.items():
        run("train", method, folder / spectrum, "--out", folder / method, "--quick", "--jobs", "1", status=0)
    run("export", *(folder / method for method in METHODS), "--out", folder / "all.bundle", status=0)
    return folder


@pytest.fixture
def without_training(tmp_path):
    """An environment in which the training extra's libraries cannot be imported."""
    for name in ("sklearn", "scipy", "pywt", "joblib", "matplotlib"):
        (tmp_path / "blocked" / name).mkdir(parents=True)
        (tmp_path / "blocked" / name / "__init__.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path / "blocked"), os.environ.get("PYTHONPATH", "")])}


def test_a_bundle_of_all_three_is_small_and_decides_without_the_training_extra(
    bench, builtin_site, orl, tmp_path, without_training
):
    assert (bench / "all.bundle").stat().st_size < 10**7
    builtin_site.enroll("five", *orl["s5"][:5])
    builtin_site("models", "install", bench / "all.bundle", status=0, **without_training)
    takes = staged(orl["s5"][5:], tmp_path / "own"), staged(orl["s10"], tmp_path / "other")
    own, other = builtin_site.json("verify", *takes, "--claim", "five", **without_training)
    assert (own["granted"], other["granted"]) == (True, False)
    assert own["scores"].keys() >= {"eigenface", "synthesis"}
    assert "training" in one_error(
        builtin_site("train", "synthesis", bench, "--out", tmp_path / "x", **without_training)
    )


@pytest.mark.parametrize("method", METHODS)
def test_an_exported_expert_agrees_with_its_steps(method, bench):
    crops = load_crops(read_dataset(bench / METHODS[method]), ("visible", METHODS[method]))
    if method == "synthesis":
        fitted, given = NirSynthesis().fit(crops.of("visible"), crops.of("nir")), crops.pixels[:, :1]
        expected, affine = fitted.transform(crops.of("visible")), fitted.folded()
    else:
        kind = WaveletFusion if method == "wavelet" else EigenspaceFusion
        fitted, given = kind(Settings(4, 1)).fit(crops.pixels, DoorStudy.of(crops).search), crops.pixels
        whitening = WithinPersonWhitening().fit(fitted.transform(given), crops.people)
        expected, affine = whitening.transform(fitted.transform(given)), fitted.folded().then(whitening.folded())
    network = Network(affine_graph(affine.weights, affine.bias, [(1, 64, 48)] * given.shape[1]))
    actual = np.vstack([network(*map(planes, sample)) for sample in given])
    assert (np.abs(actual - expected).max(axis=1) / np.linalg.norm(expected, axis=1)).max() < 1e-4


def test_the_report_measures_only_unseen_people_and_shows_every_method(bench):
    lines = Site(bench).json(
        "evaluate", bench / "all.bundle", bench / "thermal", "--out", bench / "report.html", status=0
    )
    assert (lines[-1]["people"], lines[-1]["simulated"]) == (9, True)
    errors = {line["experts"]: line["equal_error"] for line in lines[:-1]}
    assert errors[lines[0]["experts"]]["value"] < errors["eigenface"]["interval"]["low"]
    report = (bench / "report.html").read_text()
    for caption in ("DET curves", "Eigenfaces", "canonical factors", "The search", "The mask", "Fused", "Synthesised"):
        assert caption in report
    assert not re.search(r'(src|href)="(?!data:)', report)


def test_bad_input_to_export_is_named(bench, tmp_path):
    (tmp_path / "cut").write_bytes((bench / "synthesis").read_bytes()[:999])
    for words, cause in [
        ([tmp_path / "cut", "--out", tmp_path / "b"], "cut: not a file from `appliance train`"),
        ([builtin_path(), "--out", tmp_path / "b"], "builtin.bundle: not a file from"),
        ([bench / "synthesis", bench / "synthesis", "--out", tmp_path / "b"], "same method"),
        ([bench / "synthesis", "--out", tmp_path / "absent/b"], "a folder that exists"),
    ]:
        assert cause in one_error(Site(bench)("export", *words))
    assert not (tmp_path / "b").exists()


def test_an_owners_network_is_calibrated_and_decides(sources, models, orl, site, tmp_path):
    graph = Graph(sources.sface)
    fold_weights(graph)
    (tmp_path / "mine.onnx").write_bytes(graph.serialise())
    for person, photos in orl.items():
        shutil.copytree(photos[0].parent, tmp_path / "people" / person)
    train = ["train", "network", tmp_path / "people", "--out", tmp_path / "mine", "--from", models, "--onnx"]
    assert "expected an ONNX network" in one_error(site(*train, orl["s5"][0]))
    site(*train, tmp_path / "mine.onnx", "--name", "mine", "--mean", "0", "--scale", "1", status=0)
    site(
        "export",
        tmp_path / "mine",
        "--base",
        "standard",
        "--alone",
        "--from",
        models,
        "--out",
        tmp_path / "b",
        status=0,
    )
    site.enroll("five", *orl["s5"][:3])
    site("models", "install", tmp_path / "b", status=0)
    own, other = site.json("verify", orl["s5"][4], orl["s6"][4], "--claim", "five")
    assert (own["person"], other["person"], list(own["scores"])) == ("five", None, ["mine"])
    # Ten people cannot show the rates that face alone needs.
    assert site.json("verify", orl["s5"][4])[0]["person"] is None


def test_a_mapping_that_does_not_help_gets_no_vote(data, models, tmp_path):
    for person in sorted((data / "yale-b").iterdir())[:7]:
        shutil.copytree(person, tmp_path / "yale" / person.name, ignore=shutil.ignore_patterns("*E-*", "*E+[2-9]*"))
    run = Site(tmp_path)
    run("train", "cross", tmp_path / "yale", "--out", tmp_path / "cross", APPLIANCE_MODELS=models, status=0)
    export = ["export", tmp_path / "cross", "--out", tmp_path / "b", "--from", models]
    assert "--base standard" in one_error(run(*export))
    assert "no vote" in run(*export, "--base", "standard", status=0).stdout
    assert "nir_to_visible" in [expert.name for expert in Bundle.open(tmp_path / "b").design.experts]


def test_a_few_people_calibrate_only_so_far_however_many_pictures_they_have():
    random = np.random.default_rng(0)
    claimant, owner = random.integers(10, size=(2, 200_000))
    scores = random.normal(claimant == owner, 0.1)
    matcher = matcher_from(Claims({"x": scores}, claimant, owner, np.ones(len(scores), bool)), "average", "")
    assert matcher.calibration.rates[-1] > 1e-4
    assert not matcher.face_alone


@pytest.mark.parametrize("form", ["{}", "LFW pairs\n\n{}\n\n", "\ufeff{}"])
@pytest.mark.parametrize(("gap", "end"), [("\t", "\n"), (";", "\r\n"), ("  ", "\n")])
def test_a_list_of_pairs_is_read_however_it_was_saved(form, gap, end, tmp_path):
    for name in ("A_B", "C"):
        (tmp_path / name).mkdir()
        for index in (1, 2):
            (tmp_path / name / f"{name}_{index:04}.jpg").touch()
    text = form.format("1\t1\nA_B\t1\t2\nA_B\t2\tC\t1\n").replace("\t", gap).replace("\n", end)
    (tmp_path / "pairs.txt").write_bytes(text.encode())
    assert read_pairs(tmp_path / "pairs.txt").rows.tolist() == [[0, 1], [1, 2]]


def test_pairs_are_evaluated_by_folds(data, standard, tmp_path):
    lines = (data / "lfw/pairs.txt").read_text().splitlines()[1::14]
    (tmp_path / "pairs.txt").write_text("\n".join(lines))
    words = ["evaluate", standard.bundle.path, tmp_path / "pairs.txt", "--out", tmp_path / "r.html", "--json"]
    assert "--photos" in one_error(Site(tmp_path)(*words))
    system, _ = json_lines(Site(tmp_path)(*words, "--photos", data / "lfw", status=0).stdout)
    assert system["accuracy"] >= 0.97


@pytest.mark.parametrize("method", ["wavelet", "eigenspace"])
def test_the_shipped_examples_load_and_say_that_they_are_simulated(method):
    design = Networks.load(Bundle.open(builtin_path().with_name(f"example-{method}.bundle"))).bundle.design
    assert design.simulated
    assert [matcher.experts for matcher in design.matchers] == [(method,)]
