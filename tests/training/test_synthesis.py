from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from sklearn import cross_decomposition
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from appliance.domain.errors import ApplianceError
from appliance_training.cca import CCA
from appliance_training.deep.residual import ResidualSynthesis
from appliance_training.eigenfaces import Eigenfaces
from appliance_training.experiments import synthesis as experiment
from appliance_training.score_fusion import RULES, ScoreSvm
from appliance_training.synthesis import NirSynthesis, varied
from appliance_training.whitening import WithinPersonWhitening


def related(seed, count, inputs, outputs):
    random = np.random.default_rng(seed)
    x = random.normal(3, 1, (count, inputs))
    return x, x @ random.normal(size=(inputs, outputs)) + random.normal(size=(count, outputs))


@pytest.mark.parametrize("keep", [0.95, 12])
@pytest.mark.parametrize("step", [1, 8], ids=["fewer samples than pixels", "more"])
def test_eigenfaces_agree_with_scikit_learn(orl_pairs, keep, step):
    faces = orl_pairs.of("visible")[:, ::step, ::step]
    ours, theirs = Eigenfaces(keep).fit(faces), PCA(keep, svd_solver="full")
    expected = theirs.fit_transform(faces.reshape(len(faces), -1))
    np.testing.assert_allclose(ours.transform(faces), expected, atol=1e-6)
    np.testing.assert_allclose(ours.folded()(faces), expected, atol=1e-4)
    np.testing.assert_allclose(ours.variances_, theirs.explained_variance_)


def test_eigenfaces_and_whitening_work_in_a_pipeline(orl_pairs):
    faces, people = orl_pairs.of("visible"), orl_pairs.people
    steps = clone(make_pipeline(Eigenfaces(20), WithinPersonWhitening(), KNeighborsClassifier(1)))
    assert steps.fit(faces[::2], people[::2]).score(faces[1::2], people[1::2]) > 0.8


@pytest.mark.parametrize("step", [CCA(), NirSynthesis(), ResidualSynthesis(length=2), ScoreSvm()], ids=str)
def test_each_regression_works_in_a_pipeline(step):
    x, y = related(0, 60, 4, 4)
    y = y[:, 0] > np.median(y[:, 0]) if isinstance(step, ScoreSvm) else y
    np.testing.assert_allclose(clone(make_pipeline(step)).fit_transform(x, y), step.fit(x, y).transform(x))


@given(st.integers(0, 999), st.floats(0.01, 10), st.integers(3, 30))
def test_shrunk_cca_solves_the_regularised_eigenproblem_even_with_few_pairs(seed, shrinkage, count):
    x, y = related(seed, count, 5, 5)
    joint = np.cov(x.T, y.T)
    sides = joint[:5, :5], joint[5:, 5:]
    within = linalg.block_diag(*(side + shrinkage * side.diagonal().mean() * np.eye(5) for side in sides))
    values = linalg.eigvalsh(joint - linalg.block_diag(*sides), within)[::-1]
    np.testing.assert_allclose(CCA(shrinkage).fit(x, y).correlations_[:2], values[:2], atol=1e-8)


def test_cca_agrees_with_scikit_learn_on_faces(orl_pairs):
    x, y = (Eigenfaces(8).fit(faces).transform(faces) for faces in (orl_pairs.pixels[1:, 0], orl_pairs.pixels[:-1, 1]))
    ours = CCA().fit(x, y)
    u, v = cross_decomposition.CCA(5, max_iter=50_000, tol=1e-16).fit_transform(x, y)
    np.testing.assert_allclose(ours.correlations_[:5], np.corrcoef(u.T, v.T).diagonal(5), atol=1e-6)
    np.testing.assert_allclose(np.abs(np.corrcoef(ours.transform(x)[:, :5].T, u.T).diagonal(5)), 1, atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 6))
def test_cca_solves_the_papers_eigenproblem(seed, inputs, outputs):
    x, y = related(seed, 40, inputs, outputs)
    joint, ours, count = np.cov(x.T, y.T), CCA().fit(x, y), min(inputs, outputs)
    within = linalg.block_diag(joint[:inputs, :inputs], joint[inputs:, inputs:])
    values = linalg.eigvalsh(joint - within, within)[::-1][:count]
    np.testing.assert_allclose(ours.correlations_, values, atol=1e-9)
    weights = np.vstack([ours.x_weights_, ours.y_weights_])
    np.testing.assert_allclose((joint - within) @ weights, within @ weights * values, atol=1e-8)


def test_synthesis_folds_into_one_map_and_predicts_unseen_people(orl_pairs):
    known, new = orl_pairs.pixels[:70], orl_pairs.pixels[70:]
    mapping = NirSynthesis().fit(varied(known[:, 0]), varied(known[:, 1]))
    np.testing.assert_allclose(mapping.folded()(new[:, 0]), mapping.transform(new[:, 0]), atol=1e-4)
    error, of_mean_face = (
        np.mean((guess - new[:, 1]) ** 2) for guess in (mapping.pictures(new[:, 0]), known[:, 1].mean(axis=0))
    )
    assert error < of_mean_face / 2


@pytest.mark.parametrize("factors", [1, 3, 6])
def test_the_factor_curve_is_the_error_with_that_many_factors(factors):
    x, y = related(0, 200, 6, 8)
    mapping = NirSynthesis(8, factors).fit(x, y)
    error = np.mean((mapping.transform(x) - mapping.target_.transform(y)) ** 2)
    assert mapping.errors_[factors] == pytest.approx(error)


def test_factors_stop_where_the_curve_flattens():
    x, y = related(1, 2000, 3, 10)
    padded = np.hstack([x, np.random.default_rng(2).normal(size=(2000, 7))])
    assert NirSynthesis(10).fit(padded, y).factors_ == 3


@pytest.mark.parametrize(
    "fit",
    [
        lambda x, y: CCA().fit(x[:4], y[:4]),
        lambda x, y: CCA().fit(np.hstack([x, x]), y),
        lambda x, y: NirSynthesis(5).fit(x[:9], y[:9]),
        lambda x, y: NirSynthesis().fit(x, np.ones_like(y)),
    ],
)
def test_a_singular_matrix_says_what_to_collect(fit):
    with pytest.raises(ApplianceError, match=r"singular: collect"):
        fit(*related(0, 30, 5, 5))


@pytest.mark.parametrize(("rule", "expected"), [("max", 0.6), ("min", -0.2), ("average", 0.2), ("product", 0.32)])
def test_untrained_rules(rule, expected):
    assert RULES[rule](np.array([[0.6, -0.2]])) == pytest.approx([expected])


def test_the_svm_weighs_raw_scores_by_their_worth():
    random = np.random.default_rng(0)
    genuine, impostor = random.normal((0.5, 30), (0.3, 1), (50, 2)), random.normal((0.5, 25), (0.3, 1), (900, 2))
    svm = ScoreSvm.of(genuine, impostor)
    assert np.mean(genuine @ svm.weights_ + svm.bias_ > 0) > 0.95
    assert np.mean(svm.transform(impostor) < 0) > 0.95


@pytest.mark.parametrize(("configuration", "evaluation_shots"), [(1, 3), (2, 2)])
def test_claims_are_counted_as_in_xm2vts(orl_pairs, configuration, evaluation_shots):
    rows = [row for row in range(100) if row % 10 < 8]
    samples = tuple(replace(orl_pairs.samples[row], session=str(row % 10 // 2)) for row in rows)
    crops = replace(orl_pairs, samples=samples, pixels=orl_pairs.pixels[rows])
    roles = np.split(np.unique(crops.people), [5, 7])
    evaluation, test = experiment.claims(crops, [crops.of("visible").reshape(80, -1)], roles, configuration)
    assert (len(evaluation.genuine), len(evaluation.impostor)) == (5 * evaluation_shots, 2 * 8 * 5)
    assert (len(test.genuine), len(test.impostor)) == (5 * 2, 3 * 8 * 5)


def test_a_second_set_must_hold_other_people(orl_pairs):
    pairs, people = replace(orl_pairs, spectra=("visible", "nir")), np.unique(orl_pairs.people)
    result = experiment.reproduce_synthesis(pairs.among(people[:5]), 2, pairs.among(people[5:]))
    assert (result.learners, sum(result.roles), result.splits) == (5, 5, 2)
    with pytest.raises(ApplianceError, match="also teaches the mapping"):
        experiment.reproduce_synthesis(pairs.among(people[:6]), 1, pairs.among(people[5:]))
