"""The single-graph scatter detector by itself: each type of bot, each view and each correction."""

import json
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import benign_graphs
import numpy as np
import pytest
from helpers import build_hub_graph, sample_clustered_graph, sample_random_graph

import botsieve as bs
from botsieve.detection import pipeline
from botsieve.detection.detectors import scatter, star_proof
from botsieve.detection.detectors.scatter import model_score
from botsieve.graph import from_contacts
from botsieve.graph.contacts import Contacts

STORED_DIRECTORY = Path(__file__).with_name("stored")


@pytest.fixture(autouse=True)
def run_only_scatter_detectors(monkeypatch):
    monkeypatch.setattr(pipeline, "DETECTORS", (scatter.DETECTOR, star_proof.DETECTOR))


def find_suspects(graph):
    return set(bs.detect(graph).suspects.tolist())


def make_rng(seed=0):
    return np.random.default_rng(seed)


def add_bots(edges, degree, population=None, bot_count=1, seed=0):
    """Return `edges` with new vertices that each pick `degree` of `population`, and their ids."""
    first_id, rng = int(edges.max()) + 1, make_rng(seed)
    population = np.unique(edges) if population is None else population
    bots = range(first_id, first_id + bot_count)
    rows = [(bot, target) for bot in bots for target in rng.choice(population, degree, False)]
    return np.vstack([edges, rows]), set(bots)


def build_flow_graph(internal_count=None, **pairs_by_service):
    """Label vertices with integers, or with addresses of which `internal_count` are private."""
    pairs = np.vstack(list(pairs_by_service.values()))
    service = np.repeat(range(len(pairs_by_service)), [*map(len, pairs_by_service.values())])
    contacts = Contacts.from_rows(*pairs.T, service=service, services=[*pairs_by_service])
    labels = np.arange(pairs.max() + 1)
    if internal_count is not None:
        addresses = [
            f"{10 if i < internal_count else 93}.0.{i // 200}.{i % 200 + 1}" for i in labels
        ]
        labels = np.array(addresses, object)
    return from_contacts(contacts, labels)


def sample_browsing(host_count, first_target):
    targets = first_target + make_rng().zipf(1.2, 20 * host_count) % 20_000
    return np.column_stack([np.arange(host_count).repeat(20), targets])


def to_edge_set(edges):
    return {*map(frozenset, edges.tolist())}


@pytest.mark.parametrize(("is_model", "added_degree"), [(False, 30), (True, 20), (True, 80)])
def test_hosts_that_add_edges_are_reported_with_those_edges(is_model, added_degree):
    graph = (
        bs.Model(8000, 3, mean_degree=24).sample(rng=0).graph
        if is_model
        else sample_clustered_graph()
    )
    sample = bs.plant(graph, 5, kind="added", mean_degree=added_degree, rng=0)
    (finding,) = bs.detect(sample.graph).findings
    assert set(finding.members) == set(sample.bots)
    reported = to_edge_set(np.column_stack([finding.links.source, finding.links.target]))
    added = to_edge_set(sample.graph.edges()) - to_edge_set(graph.edges())
    assert len(reported & added) > 0.85 * max(len(added), len(reported))


@pytest.mark.parametrize("fraction", [0.02, 0.09, 0.5, 1])
@pytest.mark.parametrize(
    "build_edges",
    [
        lambda: benign_graphs.generate_grid(make_rng(1), 50),
        lambda: benign_graphs.generate_switches(make_rng()),
    ],
)
def test_bot_of_any_large_degree_is_flagged(build_edges, fraction):
    edges = build_edges()
    edges, bots = add_bots(edges, int(fraction * len(np.unique(edges))))
    assert find_suspects(edges) == bots


def test_detectable_degree_holds_on_a_tree():
    tree = benign_graphs.generate_random_tree(make_rng(), 5000)
    degree = bs.detect(tree).detectable_degree
    trials = (add_bots(tree, degree, seed=seed) for seed in range(10))
    assert sum(find_suspects(edges) == bots for edges, bots in trials) >= 9


def test_refitting_uncovers_bots_that_mask_each_other():
    tree = benign_graphs.generate_random_tree(make_rng(), 3000)
    sample = bs.plant(tree, 20, kind="added", mean_degree=25, rng=0)
    assert len(find_suspects(sample.graph) & set(sample.bots)) >= 16


@pytest.mark.parametrize("two_sided", [False, True])
def test_fake_users_are_scored_against_the_items(two_sided):
    edges = benign_graphs.generate_users_and_items(make_rng(), 2500, 1000)
    with_bots, bots = add_bots(edges, 30, np.unique(edges[:, 1]), bot_count=5)
    assert not find_suspects(bs.as_graph(edges, two_sided=two_sided))
    assert find_suspects(bs.as_graph(with_bots, two_sided=two_sided)) == bots


def test_popular_server_is_not_flagged():
    hosts = np.arange(3000)
    local = np.column_stack([np.repeat(hosts, 3), 3000 + hosts.repeat(3) // 100 * 5])
    local[:, 1] += make_rng().integers(5, size=len(local))
    shared = np.column_stack([hosts[::10], np.full(300, 4000)])
    assert not find_suspects(np.vstack([local, shared]))


@pytest.mark.parametrize("family", ["resolvers", "multicast", "followed_by_strangers"])
def test_incoming_edges_are_no_evidence(family):
    assert not find_suspects(benign_graphs.FAMILIES[family](0))


@pytest.mark.parametrize(("internal_count", "label"), [(None, 7), (1500, "10.0.0.8")])
def test_worm_among_the_hosts_is_reported_with_its_service(internal_count, label):
    office, web = (
        benign_graphs.generate_geometric(make_rng(), 1500, degree=8),
        sample_browsing(1500, 1500),
    )
    worm = np.column_stack([np.full(60, 7), make_rng().choice(1500, 60, replace=False)])
    office = np.vstack([office, office[:, ::-1]])
    assert not find_suspects(build_flow_graph(internal_count, smb=office, web=web))
    graph = build_flow_graph(internal_count, smb=office, web=web, rdp=worm)
    (finding,) = bs.detect(graph).findings
    assert (finding.members.tolist(), finding.service) == ([label], "rdp")
    assert np.isin(finding.links.target, graph.labels[worm[:, 1]]).mean() > 0.85
    assert "look picked at random on rdp" in finding.reason


def test_bot_that_picks_among_internal_servers_is_flagged():
    """Each benign host uses the servers of its own site."""
    hosts, rng = np.arange(2000).repeat(4), make_rng()
    local = np.column_stack([hosts, 2000 + hosts // 50 * 10 + rng.integers(10, size=len(hosts))])
    bot = np.column_stack([np.full(40, 7), 2000 + rng.choice(400, 40, replace=False)])
    graph = build_flow_graph(2400, ssh=np.vstack([local, bot]), web=sample_browsing(2000, 2400))
    (finding,) = bs.detect(graph).findings
    assert (finding.members.tolist(), finding.service) == (["10.0.0.8"], "ssh")


def test_log_of_external_contacts_leaves_scatter_unchecked():
    report = bs.detect(build_flow_graph(200, web=sample_browsing(200, 200)))
    assert "fewer than 32 internal targets" in report.unchecked["scatter"]
    assert not len(report.suspects)


@pytest.mark.parametrize(
    ("family", "seed"),
    [
        ("clients_and_servers", 0),
        ("sites", 0),
        ("long_reach", 1),
        # The model fits these two, and only the misfit penalty rejects its outliers.
        ("geometric_and_switches", 2),
        ("geometric_and_servers", 0),
        # Its largest hub is adjacent to half the vertices, which form a region.
        ("hyperbolic", 2),
    ],
)
def test_benign_graphs_have_no_suspects(family, seed):
    assert not find_suspects(benign_graphs.FAMILIES[family](seed))


@pytest.mark.parametrize(
    "build_edges",
    [benign_graphs.generate_mesh, lambda rng, n: benign_graphs.generate_grid(rng, 55)],
)
def test_random_component_beside_a_local_one_is_benign(build_edges):
    random_edges = 4000 + make_rng().integers(1500, size=(10_500, 2))
    assert not find_suspects(np.vstack([build_edges(make_rng(17), 3000), random_edges]))


def test_target_of_several_bots_is_not_flagged():
    graph = bs.Model(3000, 2, mean_degree=8).sample(rng=0).graph
    sample = bs.plant(graph, 60, mean_degree=60, rng=0)
    assert find_suspects(sample.graph) == set(sample.bots)


@pytest.mark.parametrize("seed", range(3))
def test_fit_and_detect_agree_that_long_edges_do_not_fit(seed):
    graph = benign_graphs.FAMILIES["rewired_geometric"](seed)
    assert bs.detect(graph).fit == bs.fit(graph)
    assert "are long" in bs.fit(graph).reason


def test_row_order_changes_nothing():
    edges = bs.plant(sample_clustered_graph(2000), 3, kind="added", rng=0).graph.edges()
    original, shuffled = bs.detect(edges), bs.detect(make_rng().permutation(edges)[:, ::-1])
    assert np.array_equal(original.scores, shuffled.scores)
    assert original.detectable_degree == shuffled.detectable_degree


def test_null_of_other_weights_is_rejected():
    null = bs.Null.load(STORED_DIRECTORY / "scatter-null-v1.json")
    graph = null.model.sample(5, rng=0).graph
    report = bs.detect(graph, null=null)
    assert (report.verdict, report.pvalue) == ("botnet", 1 / (null.samples + 1))
    weights = json.loads(files(model_score.__package__).joinpath("weights.json").read_text())
    weights["offset"] += 0.001
    with pytest.raises(ValueError, match="calibrate again"):
        bs.detect(graph, null=replace(null, method=model_score.compute_version(weights)))


def test_unused_null_is_reported():
    null = bs.Null.load(STORED_DIRECTORY / "scatter-null-v1.json")
    report = bs.detect(sample_random_graph(300, 8), null=null)
    assert "the null was not used" in report.reason
    assert report.pvalue is None


@pytest.mark.parametrize(
    "build_edges", [benign_graphs.generate_teams, benign_graphs.generate_blocks]
)
def test_dense_component_does_not_set_the_norm_for_the_hubs_of_another(build_edges):
    edges = benign_graphs.generate_preferential(make_rng(1), 4000)
    assert not find_suspects(np.vstack([edges, 4000 + build_edges(make_rng(1), 1200)]))


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"two_sided": True}])
@pytest.mark.filterwarnings("error")
def test_small_and_unbalanced_graphs_get_finite_scores(options):
    rng = make_rng()
    for source_count, target_count, size in rng.choice([1, 2, 9, 40, 70, 300], (40, 3)):
        pairs = rng.integers([source_count, target_count], size=(3 * size, 2))
        graph = bs.as_graph(pairs + np.array([0, rng.choice([0, source_count])]), **options)
        assert np.isfinite(bs.scatter_scores(graph)).sum() == graph.n


def test_hub_is_flagged_only_if_its_neighbors_are_uniform():
    def create_generator(generators):
        return generators.HyperbolicGenerator(6000, 10, 2.1)

    graphs = [
        bs.as_graph(benign_graphs.generate_with_networkit(make_rng(i), create_generator))
        for i in range(4)
    ]
    assert not any(map(find_suspects, graphs))
    targets = make_rng().choice(graphs[0].labels, 3000, replace=False)
    bot_edges = np.column_stack([np.full(3000, -1), targets])
    assert find_suspects(np.vstack([graphs[0].edges(), bot_edges])) == {-1}


@pytest.mark.parametrize(("n", "d", "mean_degree"), [(2000, 2, 10), (500, 2, 10), (2000, 3, 25)])
def test_hubs_of_a_geometry_are_benign(n, d, mean_degree):
    model = bs.Girg(n, d, mean_degree=mean_degree, exponent=2.1)
    for seed in (0, 1, 7):
        assert not bs.detect(model.sample(rng=seed).graph, alpha=0.05).findings


def test_a_bot_that_reaches_a_tenth_of_a_plane_is_not_regional():
    for seed in range(8):
        graph = bs.Model(600, 2, mean_degree=10).sample(rng=seed).graph
        sample = bs.plant(graph, 1, kind="added", mean_degree=60 + 10 * (seed % 4), rng=seed)
        assert find_suspects(sample.graph) == set(sample.bots)


def test_small_bot_is_flagged_beside_large_ones():
    graph, rng = sample_clustered_graph(), make_rng()
    bot_edges = [
        (graph.n + index, target)
        for index, degree in enumerate([40] * 5 + [7])
        for target in rng.choice(graph.n, degree, replace=False)
    ]
    assert find_suspects(np.vstack([graph.edges(), bot_edges])) == {*range(graph.n, graph.n + 6)}


def test_metrics_describe_the_bot():
    edges, _ = add_bots(benign_graphs.generate_grid(make_rng(1), 50), 20)
    (finding,) = bs.detect(edges).findings
    assert finding.metrics["degree"] == 20
    assert finding.metrics["median_degree"] == np.median(bs.as_graph(edges).degrees)
    assert finding.metrics["estimated_random_edge_count"] == len(finding.links) >= 18


def test_star_proof_reports_the_star_and_the_bound():
    (finding,) = bs.detect(build_hub_graph([], 7), d=2).findings
    assert finding.reason == (
        "7 has at least 7 neighbors with no edge among them; points with d = 2 can have at most 5"
    )


def test_targets_of_small_bots_are_no_star_proofs():
    for seed in range(4):
        sample = bs.Model(5000, 2, mean_degree=6).sample(300, rng=seed)
        proven = {row.label for row in bs.detect(sample.graph, d=2).evidence if row.proof}
        assert len(proven) > 100
        assert proven <= set(sample.bots)
