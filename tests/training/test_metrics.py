import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.domain.errors import ApplianceError
from appliance_training import metrics

scores = st.lists(st.floats(-1, 1), min_size=1, max_size=20).map(np.array)


def test_a_score_at_the_threshold_is_accepted():
    rates = metrics.rates(np.array([0.4, 0.5, 0.6, 0.7]), np.array([0.1, 0.5]), 0.5)
    assert (rates.far, rates.frr, rates.hter) == (0.5, 0.25, 0.375)


def test_separable_scores_are_parted_in_the_middle():
    assert metrics.equal_error_threshold(np.array([0.8, 0.9]), np.array([0.1, 0.2])) == pytest.approx(0.5)


@given(scores, scores)
def test_det_points_are_the_rates_at_their_thresholds(genuine, impostor):
    curve = metrics.det(genuine, impostor)
    assert (curve.far[0], curve.frr[0], curve.far[-1], curve.frr[-1]) == (1, 0, 0, 1)
    for threshold, far, frr in zip(curve.thresholds, curve.far, curve.frr, strict=True):
        assert metrics.rates(genuine, impostor, threshold) == metrics.Rates(far, frr)


@given(scores, scores)
def test_no_threshold_is_nearer_to_equal_error(genuine, impostor):
    rates = metrics.rates(genuine, impostor, metrics.equal_error_threshold(genuine, impostor))
    curve = metrics.det(genuine, impostor)
    assert abs(rates.far - rates.frr) == np.abs(curve.far - curve.frr).min()


@pytest.mark.parametrize("pairs", [False, True])
def test_errors_that_cluster_in_people_widen_the_interval(pairs):
    def interval(genuine):
        rivals = np.column_stack([people, np.roll(people, 20)]) if pairs else people
        return metrics.interval(lambda g, _: metrics.frr(g, 0.5), genuine, np.zeros(200), people, rivals)

    people = np.repeat(list("abcdefghij"), 20)
    spread, clustered = interval(np.arange(200) % 5 > 0), interval(np.arange(200) >= 40)
    assert spread.low == spread.high == pytest.approx(0.2)
    assert clustered.low < 0.05 and clustered.high > 0.35


@pytest.mark.parametrize(("impostor", "cause"), [([], "no impostor scores"), ([np.nan], "not finite")])
def test_unusable_scores_are_refused(impostor, cause):
    with pytest.raises(ApplianceError, match=cause):
        metrics.far(np.array(impostor), 0)
