from datetime import UTC, datetime

import company
import numpy as np
import pyarrow.compute as pc
import pytest
from helpers import get_edge_set, sample_clustered_graph

import botsieve as bs

KINDS = ["added", "popular", "sweep", "overlay", "shared"]
CLUSTERED_GRAPH = sample_clustered_graph(1500)
FLOW_GRAPH = company.as_graph(company.Company(200).generate_flows())


def get_new_edges(sample, graph):
    assert get_edge_set(graph) <= get_edge_set(sample.graph)
    return get_edge_set(sample.graph) - get_edge_set(graph)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("graph", [CLUSTERED_GRAPH, FLOW_GRAPH])
def test_bots_keep_existing_edges_and_add_new_ones(graph, kind):
    sample = bs.plant(graph, 20, kind=kind, mean_degree=6, rng=0)
    bots, added = set(sample.bots), get_new_edges(sample, graph)
    assert all(edge & bots for edge in added)
    assert bots <= set().union(*added)
    assert len(added) == pytest.approx(60 if kind == "overlay" else 120, rel=0.3)
    assert (
        len(sample.targets) == sample.graph.n - graph.n == {"sweep": 120, "shared": 6}.get(kind, 0)
    )
    assert get_edge_set(bs.plant(graph, 20, kind=kind, mean_degree=6, rng=0).graph) == get_edge_set(
        sample.graph
    )


def test_popular_targets_have_higher_degree_than_uniform_ones():
    def compute_mean_target_degree(kind):
        sample = bs.plant(CLUSTERED_GRAPH, 10, kind=kind, rng=0)
        targets = [*set().union(*get_new_edges(sample, CLUSTERED_GRAPH)) - set(sample.bots)]
        return CLUSTERED_GRAPH.degrees[targets].mean()

    assert compute_mean_target_degree("popular") > 1.2 * compute_mean_target_degree("added")


@pytest.mark.parametrize(
    ("shape", "edges"), [("clique", 120), ("chord", 56), ("de_bruijn", 29), ([(0, 1), (15, 3)], 2)]
)
def test_overlay_edge_count_by_shape(shape, edges):
    empty = bs.Graph.from_edges([], vertices=16)
    sample = bs.plant(empty, 16, kind="overlay", shape=shape, mean_degree=4, among=range(16), rng=0)
    assert sample.graph.m == edges


def test_planted_contacts_have_a_service_a_time_and_an_outcome():
    since = datetime(2026, 3, 2, 15, tzinfo=UTC)
    sample = bs.plant(FLOW_GRAPH, 3, kind="sweep", service="tcp/23", since=since, rng=0)
    new_contacts = sample.graph.contacts.filter(pc.field("service") == "tcp/23").to_pydict()
    assert (set(new_contacts["source"]), set(new_contacts["target"])) == (
        set(sample.bots),
        set(sample.targets),
    )
    assert min(new_contacts["first"]) >= since
    assert not any(new_contacts["answered"])


def test_rewired_hosts_lose_their_contacts():
    sample = bs.plant(FLOW_GRAPH, 5, mean_degree=7, rng=0)
    assert np.isin(sample.graph.contacts["source"], sample.bots).sum() == 35


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "worm"}, "kind must be one of"),
        ({"kind": "overlay", "shape": [(0, 5)]}, "integers below 5"),
        ({"kind": "overlay", "shape": [(0, 1), (2,)]}, "shape must be pairs"),
        ({"kind": "added", "among": [1, 2]}, "only 2 vertices"),
        ({"among": ["unknown"]}, "not in the graph"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(bs.InputError, match=message):
        bs.plant(CLUSTERED_GRAPH, 5, **options)
