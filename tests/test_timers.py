import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from botsieve import _core

MIN_GAPS = (1, 8, 64)
OUTLIER_DENSITY = 1 / (0.02 * 569)


def score_series(*series):
    offsets = np.cumsum([0, *map(len, series)])
    times = (np.concatenate(series) * 1e6).round().astype(np.int64)
    return _core.timers.score_timers(offsets, times, np.arange(len(series)), MIN_GAPS)


def compute_naive_factor(times, min_gap):
    gaps = np.sort(np.diff(times[np.diff(times, prepend=-np.inf) >= min_gap]))
    if len(gaps) < 3:
        return 0.0
    timer, rounded = [], np.round(np.log(gaps) / 0.02) * 0.02
    for deviation, stride in (0.02, 1), (0.05, 2), (0.12, 6), (0.3, 15):
        offsets = rounded - 0.02 * np.arange(0, 569, stride)[:, None]
        density = sum(
            weight * norm.pdf(offsets, np.log(multiple), deviation)
            for multiple, weight in enumerate((0.85, 0.12, 0.03), 1)
        )
        for rate in 0.05, 0.5:
            likelihoods = np.log((1 - rate) * density + rate * OUTLIER_DENSITY).sum(axis=1)
            timer.append(logsumexp(likelihoods) - np.log(8 * len(offsets)))
    logs, excess = np.log(gaps), gaps - min_gap
    null = [norm.logpdf(logs, logs.mean(), max(logs.std(), 1)).sum()]
    median, quartile = excess[len(gaps) // 2], excess[len(gaps) // 4]
    for mean in np.maximum([excess.mean(), median / np.log(2), quartile / np.log(4 / 3)], min_gap):
        density = gaps / mean * np.exp(-excess / mean)
        null += [
            np.log((1 - x) * density + x * OUTLIER_DENSITY).sum() for x in (1e-3, 0.05, 0.2, 0.5)
        ]
    return logsumexp(timer) - max(null)


@pytest.mark.usefixtures("cpu")
def test_kernel_matches_naive_twin():
    rng = np.random.default_rng(0)
    series = [
        (1 + gaps).cumsum().round(6)
        for count in (2, 4, 9, 64)
        for gaps in (
            rng.uniform(50, 70, count),
            rng.exponential(100, count),
            rng.lognormal(3, 3, count),
            rng.lognormal(12, 2, count),
        )
    ]
    expected = [logsumexp([compute_naive_factor(x, gap) for gap in MIN_GAPS]) for x in series]
    assert score_series(*series)[:, 0] == pytest.approx(expected - np.log(3), abs=0.01)


@pytest.mark.parametrize("period", [5, 60, 3600])
@pytest.mark.parametrize(("jitter", "missed_rate"), [(0, 0), (0.2, 0.2), (0.5, 0)])
def test_timer_is_recognized_with_its_period(period, jitter, missed_rate):
    rng = np.random.default_rng(1)
    times = (period * rng.uniform(1 - jitter, 1 + jitter, 64)).cumsum()
    [[log_factor, estimate]] = score_series(times[rng.random(64) >= missed_rate])
    assert log_factor > 5
    assert estimate == pytest.approx(period, rel=0.15)


def test_period_of_bursts_is_the_gap_between_their_starts():
    [[log_factor, period]] = score_series((300 * np.arange(16)[:, None] + [0, 1.2, 4, 5.5]).ravel())
    assert (log_factor > 5, period) == (True, 300)


def test_random_series_are_not_timers():
    rng, shape = np.random.default_rng(2), (300, 64)
    gaps = [rng.exponential(x, shape) for x in (3, 30, 3000)]
    gaps += [rng.lognormal(3, 2, shape), 10 * rng.pareto(1, shape)]
    assert score_series(*(1 + np.vstack(gaps)).cumsum(axis=1))[:, 0].max() < 5


@pytest.mark.parametrize(("offsets", "row"), [([0, 65], 0), ([0, 3], 1), ([0, 3], -1), ([5, 3], 0)])
def test_invalid_row_is_rejected(offsets, row):
    with pytest.raises(ValueError, match="rows"):
        _core.timers.score_timers(np.array(offsets), np.arange(100), np.array([row]), MIN_GAPS)
