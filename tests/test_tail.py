"""The tail model: known answers, its false-alarm rate, and its resistance to contamination."""

import math

import numpy as np
import pytest

from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.calibration.tail import Tail, fit_tail
from botsieve.detection.filters import disable_filters

PEERS, BASELINE = ReferenceSource.PEERS, ReferenceSource.BASELINE


def fit_peers(scores, **options):
    return fit_tail(Reference(PEERS, len(scores), **options), scores)


def test_theory_expects_test_count_times_exp_of_minus_the_score():
    tail = fit_tail(Reference(ReferenceSource.THEORY, 1000), np.array([50.0]))
    significance = tail.compute_significance(np.log([1e3, 1e5]))
    assert significance == pytest.approx([0, math.log(100)])


def test_fit_is_the_mean_excess_of_the_top_40_scores():
    tail = fit_tail(Reference(BASELINE, 1, window_count=4), np.arange(1.0, 101))
    assert (tail.start, tail.scale, tail.log_count) == (60, 20.5, pytest.approx(math.log(10)))


@pytest.mark.parametrize(("shape", "expected_count"), [(0, 40 / math.e**2), (0.5, 40 / 2**2)])
def test_significance_follows_the_generalized_pareto_survival_function(shape, expected_count):
    tail = Tail(log_test_count=0, start=10, scale=5, shape=shape, log_count=math.log(40))
    assert tail.compute_significance(np.array([20.0]))[0] == pytest.approx(
        -math.log(expected_count)
    )


@pytest.mark.parametrize("sample", [[], [-3.0], [1.0, 2.0]])
@pytest.mark.parametrize("source", [PEERS, BASELINE])
def test_small_sample_gives_the_prior(source, sample):
    tail = fit_tail(Reference(source, 10), np.array(sample))
    assert (tail.start, tail.scale, tail.shape) == (0, 2.5, 0.1)


@pytest.mark.parametrize("shape", [0, 0.1])
@pytest.mark.parametrize("test_count", [1, 1e12])
def test_find_score_inverts_compute_significance(shape, test_count):
    tail = fit_tail(Reference(BASELINE, test_count, shape=shape), np.arange(100) / 10)
    significance = [-5.0, 0.0, 4.6, 30.0]
    scores = np.array([*map(tail.find_score, significance)])
    assert tail.compute_significance(scores) == pytest.approx(significance)


@pytest.mark.parametrize("scale", [1, 2.5, 10, 50])
def test_exponential_peers_stay_within_the_false_alarm_rate(scale):
    samples = np.random.default_rng(0).exponential(scale, (300, 2000))
    highest = [fit_peers(scores).compute_significance(scores).max() for scores in samples]
    assert np.mean(np.array(highest) > -math.log(0.01)) <= 0.01


@pytest.mark.parametrize("bot_count", [1, 24, 5000])
def test_separated_bots_do_not_change_the_fit(bot_count):
    rng = np.random.default_rng(0)
    benign, reference = rng.exponential(2, 1000), Reference(PEERS, 1000)
    contaminated = np.append(benign, rng.uniform(100, 200, bot_count))
    assert fit_tail(reference, contaminated) == fit_tail(reference, benign)


def test_crowd_that_overlaps_the_benign_tail_is_censored():
    rng = np.random.default_rng(0)
    scores = np.append(rng.exponential(2.5, 5000), rng.normal(30, 6, 200))
    assert fit_peers(scores).find_score(0) < 30
    with disable_filters(["crowd_censoring"]):
        assert fit_peers(scores).find_score(0) > 40


def test_baseline_is_not_censored():
    scores = np.append(np.ones(100), np.full(4, 101.0))
    assert fit_tail(Reference(BASELINE, 1), scores).scale == 10
    assert fit_peers(scores).scale == 2.5
