import pickle

import numpy as np
import pytest

import botsieve as bs


def compute_naive_ratios(model, sample):
    """Return the (n, n) ratios of distance to connection radius."""
    differences = np.abs(sample.positions[:, None] - sample.positions)
    distances = np.minimum(differences, 1 - differences).max(axis=2)
    return 2 * distances / (model.scale * np.outer(sample.weights, sample.weights)) ** (1 / model.d)


@pytest.mark.parametrize("d", [1, 2, 3, 5, 10])
@pytest.mark.parametrize(
    ("n", "mean_degree", "exponent", "bots"),
    [(600, 8, 2.1, 0), (600, 3, 3, 20), (600, 12, 50, 0), (40, 35, 2.5, 2), (2, 1, 3, 0)],
)
def test_sample_matches_naive_twin(n, d, mean_degree, exponent, bots):
    model = bs.Girg(n, d, mean_degree=mean_degree, exponent=exponent)
    sample = model.sample(bots, rng=d)
    ratios, adjacency = compute_naive_ratios(model, sample), sample.graph.to_scipy().toarray() > 0
    is_benign = ~np.isin(np.arange(n), sample.bots)
    # The core rounds coordinates to 32 bits and radii to 24.
    is_compared = (
        np.outer(is_benign, is_benign) & (np.abs(ratios - 1) > 1e-6) & ~np.eye(n, dtype=bool)
    )
    assert np.array_equal(adjacency[is_compared], (ratios < 1)[is_compared])
    assert not adjacency.diagonal().any()
    assert bs.clustering(sample.graph) == bs.clustering(
        bs.Graph.from_edges(sample.graph.edges(), vertices=n)
    )


@pytest.mark.parametrize(("mean_degree", "exponent"), [(0.1, 3), (10, 2.01), (299, 2.2), (10, 1e6)])
def test_scale_gives_the_edge_probability(mean_degree, exponent):
    model = bs.Girg(300, 1, mean_degree=mean_degree, exponent=exponent)
    weights = model.sample(rng=0).weights
    probabilities = np.minimum(model.scale * np.outer(weights, weights), 1)
    assert probabilities[np.triu_indices(300, 1)].mean() == pytest.approx(model.p)


def test_degrees_follow_the_power_law_and_bots_do_not():
    sample = bs.Girg(30_000, 2, mean_degree=10, exponent=2.5).sample(200, rng=0)
    degrees = sample.graph.degrees
    tail = np.sort(degrees)[-300:]
    assert 1 + 1 / np.log(tail / tail[0]).mean() == pytest.approx(2.5, abs=0.1)
    assert degrees[sample.bots].mean() == pytest.approx(10, abs=0.8)
    assert degrees[sample.bots].max() < 25
    assert abs(np.corrcoef(np.arange(30_000), np.log(sample.weights))[0, 1]) < 0.03


def test_sample_is_independent_of_thread_count_and_pickling():
    model, edges = bs.Girg(70_000, 1, mean_degree=4, exponent=2.4), []
    for thread_count in (1, 3):
        with bs.threads(thread_count):
            edges.append(model.sample(5, rng=1).graph.edges())
        model = pickle.loads(pickle.dumps(model))
    assert np.array_equal(*edges)


@pytest.mark.parametrize("change", [{"exponent": 2}, {"mean_degree": 100}, {"d": 0}, {"n": 0}])
def test_invalid_parameter_is_rejected(change):
    with pytest.raises(bs.InputError, match=f"^{next(iter(change))} must"):
        bs.Girg(**{"n": 100, "d": 1, "mean_degree": 5, "exponent": 3} | change)
