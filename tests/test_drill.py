import json

import pyarrow.csv
import pytest
from company import Company, as_graph

import botsieve as bs
from botsieve.simulation import drills
from botsieve.simulation.drill_results import BotnetSpec

GRAPH = bs.Model(400, 2, mean_degree=10).sample(rng=0).graph


@pytest.fixture
def plant_calls(monkeypatch):
    """Record the keyword arguments and the result of each call of `plant`."""
    calls = []

    def plant(*arguments, **options):
        calls.append((options, bs.plant(*arguments, **options)))
        return calls[-1][1]

    monkeypatch.setattr(drills, "plant", plant)
    return calls


def test_recall_matches_direct_detect_calls(plant_calls, tmp_path):
    with bs.threads(1):
        result = bs.drill(GRAPH, kinds="added", trials=1, rng=0)
    recalls = [
        len(set(bs.detect(sample.graph).suspects) & set(sample.bots)) / 5
        for _, sample in plant_calls
    ]
    assert result.table["recall"].to_pylist() == recalls
    assert result.table.equals(bs.drill(GRAPH, kinds="added", trials=1, rng=0).table)
    result.save(tmp_path / "drill.csv")
    assert pyarrow.csv.read_csv(tmp_path / "drill.csv")["recall"].to_pylist() == recalls
    assert json.loads(result.to_json())["rows"] == result.to_pandas().to_dict("records")
    assert bs.plot.drill(result).axes[0].lines[0].get_ydata().tolist() == recalls


def test_bots_are_eligible_hosts_on_existing_services(plant_calls):
    company = Company(100)
    graph = as_graph(company.generate_flows(load_factor=0.5))
    policy = {"within": "10.1.0.0/24", "allow": "10.1.0.0/27", "exclude": "10.1.0.32/27"}
    result = bs.drill(graph, kinds=["sweep"], trials=2, rng=0, **policy)
    bots = {bot for _, sample in plant_calls for bot in sample.bots}
    assert bots <= set(company.workstations[54:])
    assert {options["service"] for options, _ in plant_calls} == set(result.services)
    assert len(set(result.services) & {"udp/53", "tcp/443", "tcp/993"}) == 2
    assert result.smallest["sweep"] <= 80


def test_smallest_size_requires_recall_at_all_larger_sizes():
    true_positives = {"added": [10, 8, 9, 10], "sweep": [10, 10, 10, 0]}
    counts = {
        BotnetSpec(kind, 10, size): (count, 0)
        for kind, row in true_positives.items()
        for size, count in zip((10, 20, 40, 80), row, strict=True)
    }
    result = bs.Drill(counts, 1, (), {}, bs.detect(GRAPH))
    assert result.smallest == {"added": 40, "sweep": None}
    assert "100%   80%   90%  100%  40 links each" in str(result)


def test_kinds_too_large_for_the_graph_are_skipped():
    result = bs.drill([(1, 2), (2, 3)], trials=1, rng=0)
    assert (set(result.skipped), result.smallest) == (
        {"added", "popular", "overlay", "shared"},
        {"sweep": None},
    )
    assert "Not planted: overlay, as only 3" in str(result)


@pytest.mark.parametrize(
    "options", [{"kinds": ["worm"]}, {"kinds": []}, {"trials": 0}, {"within": ["unknown"]}]
)
def test_error_message_names_the_invalid_argument(options):
    with pytest.raises(bs.InputError, match=next(iter(options))):
        bs.drill(GRAPH, **options)
