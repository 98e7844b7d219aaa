"""Statistics and verdicts on graphs of extreme shapes."""

import pickle

import numpy as np
import pytest
from awkward import SHAPES

import botsieve as bs

SIZE = 5000
# The largest star, the clustering and the average distance.
EXPECTED_STATISTICS = {
    "empty": (0, 0, None),
    "one vertex": (0, 0, None),
    "no edges": (0, 0, None),
    "one edge": (1, 0, 1),
    "complete": (1, 1, 1),
    "star": (SIZE, 0, 2 * SIZE / (SIZE + 1)),
    "path": (2, 0, (SIZE + 2) / 3),
    "two hubs": (SIZE, 0, 2 - 4 * SIZE / (SIZE + 2) / (SIZE + 1)),
}


@pytest.mark.parametrize("name", EXPECTED_STATISTICS)
def test_statistics_match_closed_forms(name):
    graph, (star, clustering, distance) = SHAPES[name](SIZE), EXPECTED_STATISTICS[name]
    stars = bs.star_sizes(graph)
    assert (stars.sizes.max(initial=0), stars.exact.all(), bs.clustering(graph)) == (
        star,
        True,
        clustering,
    )
    assert bs.star_sizes(graph, method="greedy").sizes.max(initial=0) == star
    if distance is None:
        with pytest.raises(ValueError, match="no connected pairs"):
            bs.average_distance(graph)
    else:
        assert bs.average_distance(graph).mean == pytest.approx(distance, rel=1e-12)


@pytest.mark.parametrize("name", SHAPES)
def test_no_shape_is_a_botnet(name):
    graph = pickle.loads(pickle.dumps(SHAPES[name](SIZE)))
    report = bs.detect(graph)
    assert report.verdict == ("clean" if name == "path" else "inconclusive")
    assert np.isfinite(bs.scatter_scores(graph)).sum() == graph.n == graph.to_scipy().shape[0]
    assert str(report).startswith("Verdict")
    assert not bs.fit(graph).fits
    assert (
        bs.isolated_star_test(graph).verdict
        == bs.average_distance_test(graph).verdict
        == "inconclusive"
    )
    assert bs.plant(graph, 0).graph.m == graph.m


def test_star_with_a_million_leaves():
    graph = SHAPES["star"](1_000_000)
    assert len(bs.isolated_star(graph, 0)) == 1_000_000
    assert bs.average_distance(graph).pairs == 500_000_500_000
    assert bs.detect(graph, d=3).suspects.tolist() == [0]


def test_a_clique_too_large_to_search_is_still_exact():
    stars = bs.star_sizes(SHAPES["complete"](1_000_000))
    assert (set(stars.sizes), stars.exact.all()) == ({1}, True)


def test_null_samples_do_not_copy_the_edges_of_hubs():
    assert bs.detect(SHAPES["two hubs"](3_000_000)).verdict == "inconclusive"
