"""Known answers for the statistics of the scatter detector."""

import math

import numpy as np
import pytest

from botsieve.detection.detectors.scatter import mixture
from botsieve.detection.detectors.scatter.detectable_degree import search_min_degree
from botsieve.measures import proximity
from botsieve.measures.neighborhoods import Neighborhoods

ALL_CLASSES = np.arange(proximity.EDGE_CLASS_COUNT)
FAR_CLASS = ALL_CLASSES[proximity.get_proximity_bins(ALL_CLASSES) == proximity.FAR][0]
NEAR_CLASS = ALL_CLASSES[proximity.get_proximity_bins(ALL_CLASSES).argmax()]


def fit_mixture(null_far_fraction, benign_far_fraction):
    """Fit to counts so large that smoothing is negligible."""
    counts = np.zeros((2, mixture.DEGREE_CLASS_COUNT, mixture.EDGE_CLASS_COUNT))
    fractions = np.array([[null_far_fraction], [benign_far_fraction]])
    counts[:, :, FAR_CLASS], counts[:, :, NEAR_CLASS] = 1e9 * fractions, 1e9 * (1 - fractions)
    return mixture.Mixture(*counts)


def build_edges(far_count, near_count):
    degree = far_count + near_count
    arrays = (np.array(values, np.uint32) for values in ([0], [degree], range(1, degree + 1)))
    classes = np.repeat([FAR_CLASS, NEAR_CLASS], [far_count, near_count]).astype(np.uint8)
    return mixture.ClassifiedEdges(Neighborhoods(*arrays), classes)


def test_degree_classes_are_half_octaves():
    degrees = np.array([0, 1, 2, 3, 4, 5, 6, 8, 512, 10**6])
    assert mixture.classify_degrees(degrees).tolist() == [0, 0, 2, 3, 4, 4, 5, 6, 18, 18]


@pytest.mark.parametrize(
    ("far_count", "near_count", "expected"),
    [
        # The ratios are 9 for a far edge and 1/9 for a near one, and s is 0.97, 0.5 and 0.1.
        (10, 0, 10 * math.log(0.03 + 0.97 * 9)),
        (5, 5, 5 * math.log(0.5 + 0.5 * 9) + 5 * math.log(0.5 + 0.5 / 9)),
        (0, 10, 10 * math.log(0.9 + 0.1 / 9)),
        # No more than 64 edges count.
        (256, 0, 64 * math.log(0.03 + 0.97 * 9)),
    ],
)
def test_log_ratio_is_maximized_over_the_random_fraction(far_count, near_count, expected):
    log_ratios = fit_mixture(0.9, 0.1).compute_log_ratios(build_edges(far_count, near_count))
    assert log_ratios[0] == pytest.approx(expected, rel=1e-3)


def test_ratio_of_one_edge_is_capped():
    log_ratios = fit_mixture(0.9, 1e-6).compute_log_ratios(build_edges(4, 0))
    assert log_ratios[0] == pytest.approx(4 * math.log(0.03 + 0.97 * 150), rel=1e-3)


def test_responsibilities_follow_bayes_rule():
    responsibilities = fit_mixture(0.9, 0.1).compute_responsibilities(build_edges(5, 5))
    assert responsibilities == pytest.approx([0.9] * 5 + [0.1] * 5, rel=1e-3)


def test_overdispersion_is_the_ratio_of_polya_to_multinomial_probabilities():
    """With concentration 10, two draws repeat with probability 6/11 in place of 1/2."""
    rows, counts = np.array([0, 1, 1]), np.array([2.0, 1, 1])
    ratios = mixture.compute_overdispersion(rows, counts, np.full(3, 0.5), 2)
    assert ratios == pytest.approx(np.log([12 / 11, 10 / 11]))


@pytest.mark.parametrize(("min_degree", "expected"), [(1, 2), (7, 7), (64, 64), (65, None)])
def test_search_finds_the_lowest_detectable_degree(min_degree, expected):
    assert search_min_degree(lambda degree: degree >= min_degree, 64) == expected
