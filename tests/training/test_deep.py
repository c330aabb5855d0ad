"""Synthesis and fusion on the standard network's vectors."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.capture.photos import read_photo
from appliance.domain.errors import ApplianceError
from appliance.preparation.standard import Sources, Tuning, face_forms
from appliance.recognition.bundle import Bundle, write_bundle
from appliance.recognition.experts import View
from appliance.recognition.gallery import Gallery
from appliance.recognition.manifest import Design
from appliance.recognition.networks import Networks
from appliance.recognition.scoring import likeness
from appliance.runtime import Network
from appliance.vision.normalise import normalise
from appliance_training.affine import Affine, unit
from appliance_training.datasets.reading import read_dataset
from appliance_training.datasets.yale import lit_pictures
from appliance_training.deep import fusion, vectors
from appliance_training.deep.claims import LightClaims, plain
from appliance_training.deep.residual import ResidualSynthesis
from appliance_training.deep.study import LEAST_RAISE, Study, learnable
from appliance_training.deep.training import CROSS, SYNTHESIS, train_mapping
from appliance_training.export.assemble import export
from appliance_training.export.method import Method
from appliance_training.graphs import residual_graph
from support.workstation import lines, run

pytestmark = pytest.mark.xdist_group("deep")
EASY_LAMPS = {(0, 0), (-5, 10), (20, 10), (-20, -10), (-25, 0)}
LAMPS = EASY_LAMPS | {(0, 90), (-35, 65), (35, 65), (-50, -40), (50, -40), (-70, -35), (70, 45), (110, 65), (-110, 65)}


@pytest.fixture(scope="module")
def trained(data, models, tmp_path_factory):
    """Twenty people under 14 lamps: their stand-in, the faces that `train` found in it, and what it printed.

    With fewer, the gain is smaller than the difference between the 8-bit and the float network.
    """
    folder, seen = tmp_path_factory.mktemp("deep"), []
    for person, pictures in list(lit_pictures(data / "yale-b").items())[-20:]:
        (folder / "yale" / person).mkdir(parents=True)
        for lit in (lit for lit in pictures if (lit.azimuth, lit.elevation) in LAMPS):
            (folder / "yale" / person / lit.path.name).symlink_to(lit.path)
    run("simulate", "nir", folder / "yale", folder / "pairs")
    with pytest.MonkeyPatch.context() as patch:
        real = vectors.describe
        patch.setattr(vectors, "describe", lambda *given: seen.append(real(*given)) or seen[0])
        (line,) = lines(
            "train", "synthesis", folder / "pairs", "--on", "standard", "--out", folder / "m", "--from", models
        )
    return read_dataset(folder / "pairs"), seen[0], line, Method.read(folder / "m")


@pytest.fixture(scope="module")
def faces(trained):
    return trained[1]


@pytest.fixture(scope="module")
def door(trained, standard, tmp_path_factory):
    return export([trained[3]], standard.bundle, tmp_path_factory.mktemp("door") / "b", None, False, print)


def with_unit_vectors(rows):
    return np.hstack([unit(plain(rows)), rows[:, 128:]])


def test_synthesis_removes_misses_and_takes_part_in_face_alone(trained, door, site, orl):
    misses = trained[2]["misses"]["everyone"]
    assert trained[2]["votes"] and misses["after"] < misses["before"]
    site.enroll("five", *orl["s5"][:3])
    assert "switches off" not in site("models", "install", door.path, status=0).stderr
    own, other = site.json("verify", orl["s5"][4], orl["s6"][4])
    assert (own["person"], other["person"]) == ("five", None)
    shares = dict(zip(door.design.matchers[1].experts, door.design.matchers[1].weights, strict=True))
    assert own["score"] == pytest.approx(sum(shares[name] * own["scores"][name] for name in shares), abs=1e-3)
    assert shares["synthesis"] > 0.5


@pytest.mark.parametrize("with_credential", [False, True])
@pytest.mark.parametrize("risk", [1e-2, 1e-5])
def test_no_inherited_threshold_is_below_its_bases(door, with_credential, risk):
    gallery, (_, fused, plain) = Gallery(door.design, risk, risk), door.design.matchers
    assert gallery.threshold(fused, with_credential) > gallery.threshold(plain, with_credential)


def test_the_network_runs_no_more_often_for_synthesis(door, standard, orl, monkeypatch):
    found = standard.finder.in_photo(read_photo(orl["s5"][0]))
    experts, views, shapes = Networks.load(door).experts, {"visible": View(found.image, found.face.landmarks)}, []
    real = Network.outputs
    monkeypatch.setattr(Network, "outputs", lambda self, *given: shapes.append(given[0].shape) or real(self, *given))
    assert experts.describe(views).keys() == {"sface", "synthesis"}
    assert shapes == [(1, 3, 112, 112), (1, 128)]
    upside_down = {"visible": View(np.ascontiguousarray(found.image[::-1]), found.face.landmarks)}
    assert not experts.describe(upside_down, most_generic=0.3)


def test_a_mapping_that_only_lifts_all_scores_gains_nothing(faces):
    """Stretching what all faces share would remove every miss, if thresholds stayed as they were."""
    claims, common = LightClaims(faces), unit(plain(faces.probes).mean(axis=0))
    scores = claims.cosines(lambda rows: plain(rows) @ (np.eye(128) + np.outer(common, common)))
    before, lifted = (np.sum(each[claims.owners] < 0.55) for each in (claims.plain, scores))
    assert lifted < before / 2
    assert np.sum(scores[claims.owners] < 0.55 * claims.raise_needed(scores)) >= before
    assert claims.raise_needed(claims.plain) == 1


def test_strangers_whom_the_mapping_draws_together_raise_the_thresholds(faces):
    study = Study(faces, np.unique(faces.people)[:14], 0.55)
    alone = study.run()
    # Two strangers who have much in common, and differ most in the very direction that the mapping removes.
    two = faces.among(np.unique(faces.people)[:2])
    side_lit = 5 * faces.probes[faces.lights == "lateral", 128:].mean(axis=0, keepdims=True) - 4 * alone.mapping.mean_
    removed = unit(alone.mapping.predictor()(side_lit))
    frontal, first = plain(two.means("frontal")), two.people == two.people[0]
    vectors = unit(frontal + frontal[0] + 1.5 * first[:, None] * removed)
    alike = np.hstack([vectors, side_lit.repeat(len(vectors), axis=0)])
    assert study.run(replace(two, probes=alike, enrolled=alike)).raised > 1.1 > alone.raised >= LEAST_RAISE


def test_strangers_at_another_camera_pass_no_more_often(trained, door, standard, data):
    """The prediction is far off for colour photos, and must not make them alike."""
    photos = [read_photo(min(person.iterdir())) for person in sorted((data / "london").iterdir())[::2]]
    views = [{"visible": View(each.image, each.face.landmarks)} for each in map(standard.finder.in_photo, photos)]
    described, (_, fused, base) = [*map(Networks.load(door).experts.describe, views)], door.design.matchers
    tails = [
        np.sort([likeness(matcher, *pair) for pair in combinations(described, 2)])[-30:].mean()
        for matcher in (base, fused)
    ]
    assert tails[1] < tails[0] * trained[2]["raised"]


@given(st.integers(0, 999), st.floats(0.1, 30))
def test_the_graph_agrees_with_training_and_never_lengthens_a_vector(seed, strangeness):
    random = np.random.default_rng(seed)
    rows, targets = random.normal(size=(2, 30, 20))
    mapping = ResidualSynthesis(length=8).fit(rows, targets)
    new = np.hstack([unit(random.normal(size=(1, 8))), strangeness * random.normal(size=(1, 12))]).astype(np.float32)
    vector = Network(residual_graph(mapping.predictor()))(new[:, :8], new[:, 8:])
    np.testing.assert_allclose(vector, mapping.transform(new), atol=1e-4)
    assert np.linalg.norm(vector) <= 1 + 1e-5


def test_both_forms_of_the_network_give_the_same_activations(models, orl, standard):
    tuning, found = Tuning.shipped(), standard.finder.in_photo(read_photo(orl["s5"][0]))
    forms = face_forms(Sources.obtain(models).sface, np.array(tuning.centre), [*map(np.array, tuning.reaches)])
    crop = normalise("arcface", found.image, found.face.landmarks)
    exact, rounded = (Network(form).outputs(crop)[1] for form in forms.values())
    assert np.linalg.norm(exact - rounded) < 0.15 * np.linalg.norm(exact)


def test_the_target_is_nir_where_there_is_one_and_else_frontal_light(faces):
    learnt, targets = learnable(faces, across=False)
    paired = ~np.isnan(learnt.partners[:, 0])
    assert 0 < paired.sum() < len(paired) and np.array_equal(targets[paired], learnt.partners[paired])
    colour = replace(faces, partners=faces.partners * np.nan).where(faces.lights != "nir")
    assert np.array_equal(learnable(colour, across=False)[1], colour.means("frontal"))
    outcome = Study(colour, np.unique(faces.people)[:14], 0.6).run()
    assert outcome.everyone.after < outcome.everyone.before


def test_the_residual_carries_over_to_other_people(faces):
    people = np.unique(faces.people)
    (known, targets), (new, wanted) = (learnable(faces.among(each), False) for each in (people[:14], people[14:]))
    mapping, side = ResidualSynthesis().fit(known.probes, targets), new.lights == "lateral"
    before, after = (
        (unit(each) * plain(wanted))[side].sum(axis=1).mean()
        for each in (plain(new.probes), mapping.transform(new.probes))
    )
    assert after > before + 0.01


def test_a_mapping_that_does_not_help_gets_no_vote(trained, faces, standard, builtin, tmp_path):
    """The stand-in's NIR is frontal light, which the network never misses."""
    method, told = train_mapping(CROSS, trained[0], faces, standard.bundle.design).method, []
    with pytest.raises(ApplianceError, match="--base standard"):
        export([method], builtin.bundle, tmp_path / "b", None, False, told.append)
    design = export([method], standard.bundle, tmp_path / "b", None, False, told.append).design
    assert "no vote" in told[-1] and design.matchers == standard.bundle.design.matchers


def test_cross_learns_a_shift_of_nir_and_is_as_strict_with_a_card(trained, faces, standard, tmp_path):
    tint = np.random.default_rng(0).normal(0, 0.2, faces.probes.shape[1]) * (faces.lights == "nir")[:, None]
    tinted = replace(
        faces, probes=with_unit_vectors(faces.probes + tint), enrolled=with_unit_vectors(faces.enrolled + tint)
    )
    made = train_mapping(CROSS, trained[0], tinted, standard.bundle.design)
    assert made.outcome.unseen.after < made.outcome.unseen.before / 2
    design = export([made.method], standard.bundle, tmp_path / "b", None, False, print).design
    gallery, (nir, cross, plain) = Gallery(design, 1e-3), design.matchers
    assert (nir.experts, cross.experts) == (("sface_nir",), ("nir_to_visible",))
    assert gallery.threshold(cross, True) >= gallery.threshold(plain, True)


@pytest.mark.parametrize(
    ("keep", "cause"),
    [
        (lambda faces: faces.lights == "frontal", "no other light to learn from"),
        (
            lambda faces: np.isin(faces.people, np.unique(faces.people)[:9]),
            "too few people, 9: collect pictures of at least 10",
        ),
    ],
)
def test_too_little_data_says_what_to_collect(trained, faces, standard, keep, cause):
    with pytest.raises(ApplianceError, match=cause):
        train_mapping(SYNTHESIS, trained[0], faces.where(keep(faces)), standard.bundle.design)


def test_wrong_strangers_are_refused_before_training(trained, orl, tmp_path):
    train = ("train", "synthesis", trained[0].source, "--out", tmp_path / "m", "--strangers")
    for words, cause in [
        ((tmp_path / "absent", "--on", "standard"), "expected a folder of photos"),
        ((orl["s5"][0].parent, "--on", "standard"), "at least 20 people"),
        ((tmp_path,), "needs --on standard"),
    ]:
        with pytest.raises(ApplianceError, match=cause):
            run(*train, *words)


def test_an_expert_follows_only_an_earlier_one_whose_vector_fits(standard, tmp_path):
    fields = standard.bundle.design.model_dump()
    with pytest.raises(ValueError, match="expected sface before synthesis"):
        Design.model_validate(fields | {"experts": (SYNTHESIS, *fields["experts"])})
    design = Design.model_validate(fields | {"experts": (*fields["experts"], SYNTHESIS)})
    graphs = {name: standard.bundle.graph(name) for name in standard.bundle.design.graph_names}
    write_bundle(
        tmp_path / "b", design, graphs | {SYNTHESIS.graph: residual_graph(Affine(np.eye(64)[::-1], np.zeros(64)))}
    )
    with pytest.raises(ApplianceError, match=r"synthesis should take \[\(128,\), \(1536,\)\]"):
        Networks.load(Bundle.open(tmp_path / "b"))


def test_vectors_are_fused_without_matching_a_nir_picture_with_itself(trained, faces, models, tmp_path, monkeypatch):
    def known(dataset, *_):
        paths = {path for sample in dataset.samples for path in sample.paths.values()}
        kept.extend(dataset.samples)
        return faces.where(np.array([sample.path in paths for sample in faces.samples]))

    kept = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(fusion, "describe", known)
    said = lines("reproduce", "fusion", trained[0].source, "--on", "standard", "--quick", "--jobs", 1, "--from", models)
    uses = {(sample.paths["nir"].read_bytes(), sample.condition) for sample in kept}
    assert len(uses) == len({picture for picture, _ in uses})
    errors = {(line["method"], line["variant"]): line["test"]["equal_error"] for line in said if "test" in line}
    assert errors["vectors", "regions"] <= errors["visible", "alone"]
