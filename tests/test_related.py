"""`related`, from a few known members."""

import json

import company
import numpy as np
import pyarrow as pa
import pytest
from evaluation.plantings import GROUP_PLANTINGS

import botsieve as bs
from botsieve.detection.models.local_rates import fit_mixture_weights

GEOMETRIC_GRAPH = bs.Model(3000, 2, mean_degree=10).sample(rng=0).graph


@pytest.mark.parametrize("baseline", [None, GEOMETRIC_GRAPH], ids=["alone", "baseline"])
@pytest.mark.parametrize("planting", GROUP_PLANTINGS)
def test_three_members_give_the_rest(planting, baseline):
    bot_count, options = GROUP_PLANTINGS[planting]
    sample = bs.plant(GEOMETRIC_GRAPH, bot_count, rng=0, **options)
    known, rest = np.split(sample.bots, [3])
    result = bs.related(sample.graph, known, baseline=baseline)
    assert np.isin(rest, result.labels[: len(rest)]).mean() >= 0.9
    assert not np.isin([*known, *sample.targets], result.labels).any()
    assert (np.diff(result.scores) <= 0).all()
    assert len(result.labels) == len(result.shared) == len(result.reasons)


def test_a_group_too_small_to_detect():
    sample = bs.plant(GEOMETRIC_GRAPH, 4, kind="shared", rng=0)
    result = bs.related(sample.graph, sample.bots[:3], baseline=GEOMETRIC_GRAPH)
    assert (result.labels.tolist(), result.shared) == ([sample.bots[3]], (tuple(sample.targets),))


def test_a_popular_server_relates_no_hosts():
    edges = [(f"pc{index}", server) for index in range(50) for server in ("dns", "mail")]
    edges += [(f"pc{index}", server) for index in range(3) for server in ("c1", "c2")]
    for known in (["pc0"], ["pc0", "pc1"]):
        result = bs.related(edges, known)
        assert {*result.labels, *known} == {"pc0", "pc1", "pc2"}
        assert set(result.shared[0]) == {"c1", "c2"}


@pytest.mark.parametrize("attack", ["shared", "worm"])
def test_result_lists_the_contacts(attack):
    office = company.Company(300)
    bots, flows = getattr(office, f"generate_{attack}")(2, bot_count=15)
    baseline = company.as_graph(pa.concat_tables(map(office.generate_flows, range(2))))
    graph = company.as_graph(pa.concat_tables([office.generate_flows(2), flows]))
    result = bs.related(graph, [*bots[:3], "192.0.2.1"], baseline=baseline)
    assert np.isin(bots[3:], result.labels[:12]).mean() >= 0.9
    assert result.unmatched == ("192.0.2.1",)
    assert f"tcp/{flows['dst_port'][0]}" in result.links.service
    assert json.loads(result.to_json())["related"][0]["label"] == result.labels[0]
    assert result.labels[0] in str(result)


def test_no_new_links_and_no_known_vertex():
    assert not len(bs.related(GEOMETRIC_GRAPH, [1, 2], baseline=GEOMETRIC_GRAPH).labels)
    for known in ([], ["absent"]):
        with pytest.raises(ValueError, match="none of the known"):
            bs.related(GEOMETRIC_GRAPH, known)


@pytest.mark.parametrize("kind", ["overlay", "shared"])
def test_targets_of_a_scanner_are_not_related(kind):
    sample = bs.plant(GEOMETRIC_GRAPH, 40, kind=kind, rng=0)
    scanner, targets = 10**6, np.arange(200_000)
    scan = np.column_stack([np.full(len(targets), scanner), targets])
    result = bs.related(np.vstack([sample.graph.edges(), scan]), sample.bots[:3])
    assert set(result.labels) == set(sample.bots[3:])


def test_mixture_weights_match_the_closed_form():
    """With disjoint supports, each weight is the component's fraction of the samples."""
    likelihoods = np.array([[0.2, 0], [0.9, 0], [0.1, 0], [0, 0.5]])
    np.testing.assert_allclose(fit_mixture_weights(likelihoods), [3 / 4, 1 / 4])
