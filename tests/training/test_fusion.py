import socket
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from appliance.demo.methods import fused
from appliance.domain.errors import ApplianceError
from appliance_training.datasets.crops import load_crops
from appliance_training.datasets.model import Condition
from appliance_training.datasets.reading import read_dataset
from appliance_training.datasets.standins import paired
from appliance_training.experiments import published
from appliance_training.experiments.fusion import table_splits
from appliance_training.fusion import haar
from appliance_training.fusion.door import PAPERS, REGIONS, DoorStudy, across_conditions
from appliance_training.fusion.eigenspace import EigenspaceFusion
from appliance_training.fusion.genetic import Population, Search, Settings
from appliance_training.fusion.matching import rank1
from appliance_training.fusion.method import Variant
from appliance_training.fusion.regions import STARTS
from appliance_training.fusion.runner import Job, Runner
from appliance_training.fusion.wavelet import WaveletFusion, maximum_magnitude

TINY = Settings(population=8, generations=2)
each_fusion = pytest.mark.parametrize("kind", [WaveletFusion, EigenspaceFusion])


@pytest.fixture(scope="module")
def protocol(orl_pairs):
    whole = across_conditions(orl_pairs, np.unique(orl_pairs.people)[:8].tolist())
    return replace(whole, training=np.arange(1, 100, 3))


def test_the_haar_transform_is_orthogonal(orl_pairs):
    faces = orl_pairs.of("visible")[:5]
    rows, flat = haar.forward(faces), faces.reshape(5, -1) * 1.0
    np.testing.assert_allclose(rows @ rows.T, flat @ flat.T)
    np.testing.assert_allclose(haar.inverse(rows), faces, atol=1e-9)
    np.testing.assert_allclose(haar.mosaic(rows[0])[:4, :3], faces[0].reshape(4, 16, 3, 16).sum(axis=(1, 3)) / 16)


def test_the_baseline_takes_the_larger_coefficient(orl_pairs):
    faces = orl_pairs.of("visible")[:2]
    np.testing.assert_allclose(maximum_magnitude(np.stack([faces / 2, -1.0 * faces], axis=1)), -1.0 * faces, atol=1e-9)


@each_fusion
@pytest.mark.parametrize("variant", [Variant(margin=True), Variant(weights=True, margin=True), REGIONS], ids=str)
def test_the_folded_form_equals_the_steps(orl_pairs, protocol, kind, variant):
    method = kind(TINY, variant).fit(orl_pairs.pixels, protocol)
    np.testing.assert_allclose(method.folded()(orl_pairs.pixels), method.transform(orl_pairs.pixels), atol=1e-4)


@each_fusion
@pytest.mark.parametrize("weights", [False, True])
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_fast_fitness_is_the_step_by_step_accuracy(orl_pairs, protocol, kind, weights, distance):
    method = kind(TINY, Variant(weights=weights), distance, components=10)
    search = method.search(orl_pairs.pixels, protocol)
    masks = np.random.default_rng(0).random((8, search.length), np.float32)
    masks = masks if weights else masks.round()
    for mask, fitness in zip(masks, search.fitness(masks), strict=True):
        features = method.adopt(orl_pairs.pixels, protocol, Population(mask[None], [], [])).transform(orl_pairs.pixels)
        right = [
            protocol.people[trial.gallery][cdist(features[trial.probes], features[trial.gallery], distance).argmin(1)]
            == protocol.people[trial.probes]
            for trial in protocol.trials
        ]
        assert fitness == np.concatenate(right).mean() == rank1(features, protocol, distance)


@pytest.mark.parametrize(("gene", "side"), [(1, 0), (0, 1)])
def test_a_one_means_visible(orl_pairs, protocol, gene, side):
    method = WaveletFusion().adopt(orl_pairs.pixels, protocol, Population(np.full((1, 3072), gene), [], []))
    np.testing.assert_allclose(method.pictures(orl_pairs.pixels), orl_pairs.pixels[:, side], atol=1e-9)


def test_eigenspace_pictures_show_each_spectrums_share(orl_pairs, protocol):
    method = EigenspaceFusion(components=30).adopt(orl_pairs.pixels, protocol, Population(np.ones((1, 30)), [], []))
    visible, thermal = np.split(method.pictures(orl_pairs.pixels[:2]), 2, axis=2)
    np.testing.assert_allclose(method.visible_.transform(visible), method.transform(orl_pairs.pixels[:2]), atol=1e-6)
    np.testing.assert_allclose(thermal[0].ravel(), method.thermal_.mean_)


@each_fusion
def test_margin_only_breaks_ties_and_limits_only_cost_outside_them(orl_pairs, protocol, kind):
    searches = [
        kind(TINY, variant).search(orl_pairs.pixels, protocol)
        for variant in map(Variant, [0] * 3, (0, 0, 1), (0, 1, 0))
    ]
    masks = np.ones((2, searches[0].length), np.float32)
    masks[1, kind.limits[0].band] = 0
    plain, margin, limited = (search.fitness(masks) for search in searches)
    one_probe = 1 / sum(len(trial.probes) for trial in protocol.trials)
    assert all((np.abs(margin - plain) > 0) & (np.abs(margin - plain) < one_probe / 2))
    assert plain - limited == pytest.approx([0.5, 0])


@given(st.integers(0, 999), st.integers(2, 9), st.booleans())
def test_a_generation_keeps_its_size_its_best_and_valid_genes(seed, size, weighted):
    search = Search(lambda genes: genes.mean(axis=1), 30, Settings(size), weighted, seed)
    state = None
    for _ in range(5):
        state = search.advance(state)
    assert state.genes.shape == (size, 30)
    assert (np.diff(state.history, axis=0) >= -1e-6).all()
    assert ((state.genes >= 0) & (state.genes <= 1)).all() if weighted else np.isin(state.genes, (0, 1)).all()


def test_the_papers_search_starts_with_any_number_of_ones_and_finds_a_hidden_mask():
    hidden = np.arange(100) % 3 == 0
    search = Search(lambda genes: (genes == hidden).mean(axis=1), 100, Settings(), False, 0)
    state = search.advance(None)
    assert np.ptp(state.genes.sum(axis=1)) > 90
    for _ in range(100):
        state = search.advance(state)
    assert (state.genes[0] == hidden).all()


def test_the_table_has_the_papers_cells_and_hides_its_test_probes(orl_pairs):
    splits = table_splits(orl_pairs, range(3))
    assert [(split.cell.gallery, split.cell.probes) for split in splits[::3]] == list(published.FUSION)
    for split in splits:
        assert not np.isin(split.test.trials[0].probes, [*split.validation.matched, *split.test.training]).any()


def test_the_door_mask_is_searched_chosen_and_tested_on_different_people(orl_pairs, tmp_path):
    study = DoorStudy.of(orl_pairs)
    groups = [set(one.people[[*one.matched, *one.training]]) for one in (study.search, study.validation, study.test)]
    assert all(first.isdisjoint(second) for first, second in combinations(groups, 2))
    variants, runner = (PAPERS, REGIONS), Runner(checkpoints=tmp_path)
    best = study.best(EigenspaceFusion, variants, TINY, runner)
    each = [study.best(EigenspaceFusion, [variant], TINY, runner) for variant in variants]
    assert study.on(study.validation, best).rank1 == max(study.on(study.validation, one).rank1 for one in each)
    assert study.on(study.test, best).rank1 > 0.8


def test_the_search_of_regions_beats_the_best_constant_on_unseen_people_and_finds_the_glasses(yale_people):
    with paired(read_dataset(yale_people(slice(-14, None))), "thermal") as dataset:
        study = DoorStudy.of(load_crops(dataset, ("visible", "thermal")))
    method = WaveletFusion(Settings(20, 40), REGIONS, "cosine").fit(study.crops.pixels, study.search)
    ours, constant = (study.on(study.test, each) for each in (method, study.best_constant(WaveletFusion)))
    assert ours.equal_error < constant.equal_error / 2 and ours.rank1 > constant.rank1
    thermal = haar.spread(method.weights[1])
    assert thermal[8:32].mean() < thermal[40:].mean() / 2


@each_fusion
def test_the_search_of_regions_starts_from_the_best_constant_and_never_falls_below_it(orl_pairs, protocol, kind):
    search = kind(TINY, REGIONS).search(orl_pairs.pixels, protocol)
    constants = np.outer(STARTS, np.arange(search.layout.length) < search.layout.band_count)
    shares, gains = search.layout.expanded(constants[0])
    assert np.ptp(shares) == np.ptp(gains) == 0
    first = search.advance(None)
    assert search.advance(first).fitness[0] >= first.fitness[0] >= search.fitness(constants).max()


@each_fusion
def test_the_best_constant_is_no_worse_than_either_spectrum(orl_pairs, protocol, kind):
    blends = [kind().blend(orl_pairs.pixels, protocol, share) for share in (None, 0.0, 1.0)]
    best, *alone = (rank1(each.transform(orl_pairs.pixels), protocol, "euclidean") for each in blends)
    assert best >= max(alone) and np.ptp(blends[0].mask_) == 0


@each_fusion
def test_a_fusion_works_in_a_pipeline(orl_pairs, kind):
    pairs, people = orl_pairs.pixels, orl_pairs.people
    steps = clone(make_pipeline(kind(TINY, REGIONS), KNeighborsClassifier(1)))
    assert steps.fit(pairs[::2], people[::2]).score(pairs[1::2], people[1::2]) > 0.8


def test_the_demo_draws_the_picture_that_the_fusion_makes(orl_pairs, protocol):
    mask = np.random.default_rng(0).random(3072)
    method = WaveletFusion().adopt(orl_pairs.pixels, protocol, Population(mask[None], [], []))
    np.testing.assert_allclose(fused(*orl_pairs.pixels[0], mask), method.pictures(orl_pairs.pixels[:1])[0], atol=1e-9)


def test_unlabelled_pairs_give_a_door_mask_but_no_table(orl_pairs):
    plain = replace(orl_pairs, samples=tuple(replace(one, condition=Condition()) for one in orl_pairs.samples))
    assert len(DoorStudy.of(plain).search.trials) == 2
    with pytest.raises(ApplianceError, match="needs two conditions: collect"):
        table_splits(plain, range(1))


@pytest.fixture(scope="module")
def jobs(protocol):
    methods = WaveletFusion(Settings(4, 22), Variant(margin=True)), EigenspaceFusion(Settings(4, 22), REGIONS, seed=1)
    return [Job(method, protocol) for method in methods]


@pytest.fixture(scope="module")
def check(orl_pairs, jobs):
    """Asserts that a runner gives exactly what `fit` does."""
    expected = [clone(job.method).fit(orl_pairs.pixels, job.protocol) for job in jobs]

    def run(runner):
        for ours, theirs in zip(runner.fit(orl_pairs.pixels, jobs), expected, strict=True):
            np.testing.assert_array_equal(ours.mask_, theirs.mask_)
            np.testing.assert_array_equal(ours.history_, theirs.history_)
        assert not list(runner.checkpoints.glob("*.npz"))

    return run


@pytest.mark.parametrize(("damaged", "resumes_at"), [(False, 30), (True, 0)])
def test_an_interrupted_search_resumes(check, tmp_path, damaged, resumes_at):
    def interrupt(task, done, total):
        if done >= 30:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check(Runner(checkpoints=tmp_path, progress=interrupt))
    for path in tmp_path.iterdir() if damaged else ():
        path.write_bytes(path.read_bytes()[:100])
    seen = []
    check(Runner(checkpoints=tmp_path, progress=lambda task, done, total: seen.append(done)))
    assert (seen[0], seen[-1]) == (resumes_at, 44)


def test_two_processes_give_the_same_masks(check, tmp_path):
    check(Runner(workers=2, checkpoints=tmp_path))


def test_a_scheduler_that_does_not_answer_is_named(check, tmp_path, monkeypatch):
    monkeypatch.setattr("appliance_training.fusion.runner.CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ApplianceError, match=r"--scheduler 127\.0\.0\.1:\d+: no Dask scheduler answers"):
            check(Runner(scheduler=f"127.0.0.1:{deaf.getsockname()[1]}", checkpoints=tmp_path))


def test_a_cluster_gives_the_same_masks(check, tmp_path):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        check(Runner(scheduler=cluster.scheduler_address, checkpoints=tmp_path))
        assert cluster.scheduler.n_tasks >= 6
