"""From training, through export, to a decision at the door, by the commands of the manual."""

import csv
import os
import re
import shutil
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import appliance
from appliance.domain.errors import ApplianceError
from appliance.preparation.standard import Tuning, build_standard
from appliance.recognition.bundle import Bundle, builtin_path, example_path
from appliance.recognition.networks import Networks
from appliance.runtime import Network
from appliance.vision.normalise import planes
from appliance_training.calibrate import FEWEST_DECADES, measurable
from appliance_training.datasets.crops import learners_and_unseen
from appliance_training.datasets.faces import LeftOut
from appliance_training.datasets.model import Condition, DataSet, Sample
from appliance_training.datasets.standins import simulate
from appliance_training.evaluation import figures
from appliance_training.evaluation.pairs import read_pairs
from appliance_training.export import network
from appliance_training.export.assemble import export
from appliance_training.export.method import Method
from appliance_training.export.thresholds import PEOPLE_FOR_THRESHOLDS, matcher_from
from appliance_training.fusion.door import REGIONS, DoorStudy
from appliance_training.fusion.eigenspace import EigenspaceFusion
from appliance_training.fusion.genetic import Settings
from appliance_training.fusion.wavelet import WaveletFusion
from appliance_training.graphs import affine_graph
from appliance_training.progress import silent
from appliance_training.synthesis import NirSynthesis
from appliance_training.trials import Claims
from appliance_training.whitening import WithinPersonWhitening
from support.sites import one_error, staged
from support.workstation import invoke, lines, run

pytestmark = pytest.mark.xdist_group("export")
METHODS = {"synthesis": "nir", "wavelet": "thermal", "eigenspace": "thermal"}


@pytest.fixture(scope="module")
def bench(data, tmp_path_factory):
    """A workstation's folder, with both stand-ins and the three methods exported together."""
    folder = tmp_path_factory.mktemp("workstation")
    for spectrum in ("nir", "thermal"):
        simulate(spectrum, data / "yale-b", folder / spectrum)
    for method, spectrum in METHODS.items():
        run("train", method, folder / spectrum, "--out", folder / method, "--quick")
    run("export", *(folder / method for method in METHODS), "--out", folder / "all.bundle")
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
    assert "wavelet" in Bundle.open(bench / "all.bundle").design.matchers[0].experts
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
def test_an_exported_expert_agrees_with_its_steps(method, orl_pairs):
    crops = orl_pairs
    if method == "synthesis":
        fitted, given = NirSynthesis(30).fit(crops.of("visible"), crops.of("thermal")), crops.pixels[:, :1]
        expected, affine = fitted.transform(crops.of("visible")), fitted.folded()
    else:
        kind = WaveletFusion if method == "wavelet" else EigenspaceFusion
        fitted, given = kind(Settings(4, 1), REGIONS).fit(crops.pixels, DoorStudy.of(crops).search), crops.pixels
        whitening = WithinPersonWhitening().fit(fitted.transform(given), crops.people)
        expected, affine = whitening.transform(fitted.transform(given)), fitted.folded().then(whitening.folded())
    network = Network(affine_graph(affine.weights, affine.bias, [(1, 64, 48)] * given.shape[1]))
    actual = np.vstack([network(*map(planes, sample)) for sample in given])
    assert (np.abs(actual - expected).max(axis=1) / np.linalg.norm(expected, axis=1)).max() < 1e-4


def test_the_report_measures_only_unseen_people_and_shows_every_method(bench, monkeypatch):
    strips, real = [], figures._strips
    monkeypatch.setattr(figures, "_strips", lambda rows, *more: strips.append(list(rows)) or real(rows, *more))
    options = ("--against", "builtin", "--out", bench / "report.html", "--scores", bench / "scores.csv")
    *systems, theirs, ours = lines("evaluate", bench / "all.bundle", bench / "thermal", *options)
    assert (ours["bundle"], ours["people"], theirs["people"], ours["simulated"]) == ("all", 9, 9, True)
    (base,) = (line for line in systems if line["bundle"] == "builtin" and line["points"])
    assert systems[0]["equal_error"]["value"] < base["equal_error"]["interval"]["low"]
    report = (bench / "report.html").read_text()
    for caption in ("DET curves", "Eigenfaces", "canonical factors", "The search", "The mask", "By light and glasses"):
        assert caption in report
    assert ["visible", "synthesised"] in strips and ["visible", "thermal", "fused", "with gains"] in strips
    assert not re.search(r'(src|href)="(?!data:)', report)

    with (bench / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if (row["bundle"], row["experts"]) == ("builtin", base["experts"])]
    assert all((row["claimant"] == row["owner"]) == (row["genuine"] == "1") for row in rows)
    conditions = {each["name"]: each["points"][0] for each in base["conditions"]}
    assert list(conditions) == ["frontal light", "lateral light", "glasses", "no glasses"]
    for name, column, value in [("lateral light", "light", "lateral"), ("glasses", "glasses", "yes")]:
        own = np.array([float(row["score"]) for row in rows if row[column] == value and row["genuine"] == "1"])
        assert np.mean(own < conditions[name]["threshold"]) == pytest.approx(
            conditions[name]["frr"]["value"], abs=0.005
        )


def test_damaged_pictures_are_named_and_too_many_false_accepts_get_a_verdict(orl, tmp_path):
    for person, photos in {"ann": orl["s5"][:5], "twin": orl["s5"][5:], "bob": orl["s6"][:5]}.items():
        (tmp_path / "set" / person).mkdir(parents=True)
        for photo in photos:
            shutil.copy(photo, tmp_path / "set" / person)
    (tmp_path / "set/ann/cut.png").write_bytes(b"\x89PNG")
    Image.new("L", (92, 112), 7).save(tmp_path / "set/bob/blank.png")
    words = ("evaluate", "builtin", tmp_path / "set", "--eyes", "0.3,0.46,0.69,0.46", "--out", tmp_path / "r.html")
    result = invoke(*words)
    assert "15 samples of 3 people" in result.stdout
    for text in (result.stderr, (tmp_path / "r.html").read_text()):
        assert "cut.png" in text and "blank.png: the picture is blank" in text
        assert re.search(r"Too many strangers pass: .* with a card or PIN, accepted \d+% .* the risk allows 1%", text)
    with pytest.raises(ApplianceError, match="--claim-risk: "):
        run(*words, "--claim-risk", 0.5)


def test_bad_input_to_export_is_named(bench, tmp_path):
    (tmp_path / "cut").write_bytes((bench / "synthesis").read_bytes()[:999])
    for words, cause in [
        ([tmp_path / "cut", "--out", tmp_path / "b"], "cut: not a file from `appliance train`"),
        ([builtin_path(), "--out", tmp_path / "b"], "builtin.bundle: not a file from"),
        ([bench / "synthesis", bench / "synthesis", "--out", tmp_path / "b"], "same method"),
        ([bench / "synthesis", "--out", tmp_path / "absent/b"], "a folder that exists"),
    ]:
        with pytest.raises(ApplianceError, match=cause):
            run("export", *words)
    assert not (tmp_path / "b").exists()


def test_an_owners_network_is_fed_as_suits_it_and_decides(standard, sources, models, orl, site, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "TRIAL_PICTURES", 12)
    # In floats, since the 8-bit form clips negative pixels, and so works with a wrong mean too.
    floats = build_standard(tmp_path / "floats", sources, Tuning.shipped(), "float")
    (tmp_path / "mine.onnx").write_bytes(floats.graph("sface.onnx"))
    for person, photos in orl.items():
        (tmp_path / "people" / person).mkdir(parents=True)
        for photo in photos[:6]:
            shutil.copy(photo, tmp_path / "people" / person)
    train = ["train", "network", tmp_path / "people", "--out", tmp_path / "mine", "--from", models, "--onnx"]
    with pytest.raises(ApplianceError, match="expected an ONNX network"):
        run(*train, orl["s5"][0])
    assert "fed with --mean 0 --scale 1, which suits it better" in run(*train, tmp_path / "mine.onnx", "--name", "mine")
    bundle = export([Method.read(tmp_path / "mine")], standard.bundle, tmp_path / "b", None, True, print)
    site.enroll("five", *orl["s5"][:3])
    assert "switches off recognition by the NIR camera" in site("models", "install", bundle.path, status=0).stderr
    door = appliance.open_site(site.home)
    own, other = (door.verify(orl[person][7], claim="five") for person in ("s5", "s6"))
    assert (own.person, other.person, list(own.scores)) == ("five", None, ["mine"])
    # Ten people cannot show the rates that face alone needs.
    assert door.verify(orl["s5"][7]).person is None


def test_a_network_that_tells_nobody_apart_is_refused(orl):
    samples = [Sample(f"{n % 10}", "", Condition(), {"visible": each}) for n, each in enumerate(chain(*orl.values()))]
    dataset = DataSet(Path("shuffled"), tuple(samples), (0.3, 0.46, 0.69, 0.46))
    graph = affine_graph(np.random.default_rng(0).normal(size=(3 * 112 * 112, 4)), np.zeros(4), [(3, 112, 112)])
    with pytest.raises(ApplianceError, match=r"does not tell these people apart: at best \d+"):
        network.calibrate_network("mine", graph, network.AS_IT_IS, dataset, None, LeftOut(), silent)


@pytest.mark.parametrize("count", range(PEOPLE_FOR_THRESHOLDS - 1, PEOPLE_FOR_THRESHOLDS + 3))
def test_export_asks_for_just_enough_people(count):
    _, unseen = learners_and_unseen(Path(), np.arange(count).astype(str), seed=0)
    assert (measurable(10**6, len(unseen)) >= FEWEST_DECADES) == (count >= PEOPLE_FOR_THRESHOLDS)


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
    (tmp_path / "pairs.txt").write_text("\n".join((data / "lfw/pairs.txt").read_text().splitlines()[1::20]))
    words = ["evaluate", standard.bundle.path, tmp_path / "pairs.txt", "--out", tmp_path / "r.html"]
    with pytest.raises(ApplianceError, match="--photos"):
        run(*words)
    system, summary = lines(*words, "--photos", data / "lfw")
    assert system["accuracy"] >= 0.97 and not summary["exceeds_risk"]


@pytest.mark.parametrize("method", METHODS)
def test_the_shipped_examples_load_and_say_that_they_are_simulated(method):
    design = Networks.load(Bundle.open(example_path(method))).bundle.design
    assert design.simulated
    assert [matcher.experts for matcher in design.matchers] == [(method,)]
