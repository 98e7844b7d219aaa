"""Studies of a user's own statistics, models and graphs, and the botnet's size."""

import doctest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import botsieve as bs

MODEL = bs.Model(300, 2, mean_degree=10)
GIRG = bs.Girg(300, 2, mean_degree=10, exponent=8)


@dataclass
class Ring:
    width: int

    def sample(self, bots, *, rng):
        edges = [
            (f"v{i}", f"v{(i + j) % 100}") for i in range(100) for j in range(1, self.width + 1)
        ]
        return bs.plant(edges, bots, rng=rng)


def negate_clustering(graph):
    return -bs.clustering(graph)


@pytest.mark.parametrize("model", [MODEL, GIRG, Ring(3)])
def test_custom_null_round_trips_and_gives_a_pvalue(model, tmp_path):
    null = bs.calibrate(model, negate_clustering, samples=19, rng=0)
    null.save(tmp_path / "null.json")
    assert bs.Null.load(tmp_path / "null.json") == null
    graph = model.sample(30, rng=1).graph
    assert (null.statistic, null.pvalue(negate_clustering(graph))) == ("negate_clustering", 0.05)
    with pytest.raises(bs.InputError, match="'negate_clustering' statistic"):
        bs.isolated_star_test(graph, null=null)


def test_paper_tests_accept_the_null_of_another_model():
    graph = GIRG.sample(10, rng=1).graph
    null = bs.calibrate(GIRG, "distance", samples=19, rng=0)
    assert bs.average_distance_test(graph, null=null).verdict == "botnet"
    null = bs.calibrate(Ring(3), "star", samples=19, rng=0)
    assert bs.isolated_star_test(Ring(3).sample(3, rng=1).graph, null=null).verdict == "botnet"
    with pytest.raises(bs.InputError, match="about 300 edges"):
        bs.isolated_star_test(graph, null=null)


def test_study_mixes_models_and_statistics():
    statistics = [negate_clustering, "star", lambda graph: 0, lambda graph: 1]
    options = {"bots": 20, "statistics": statistics, "samples": 19, "rng": 0}
    result = bs.study([MODEL, GIRG, Ring(3)], **options)
    rows = result.to_pandas().query("rule == 'calibrated'").set_index(["model", "statistic"])
    assert rows.power["Ring"].to_dict() == {
        "negate_clustering": 1,
        "star": 1,
        "<lambda>": 0,
        "<lambda>_2": 0,
    }
    assert rows.recall["Ring", "star"] > 0.8
    assert rows.exponent["Girg", "star"] == 8
    with ThreadPoolExecutor(2) as executor:
        assert bs.study([MODEL, GIRG, Ring(3)], executor=executor, **options).table == result.table
    assert [ax.get_xlabel() for ax in bs.plot.power(result).axes] == ["bots"] * 3
    assert bs.plot.histograms(result, Ring(3)).axes[0].get_xlabel() == "negate_clustering"
    assert "Ring" in repr(result)


@pytest.mark.parametrize("convert", [bs.as_graph, list, pd.DataFrame])
def test_study_plants_in_a_real_graph(convert):
    edges = [(f"v{a}", f"v{b}") for a, b in MODEL.sample(rng=0).graph.edges()]
    result = bs.study(convert(edges), bots=5, statistics="star", samples=19, rng=0)
    row = result.table.to_pylist()[-1]
    assert row["threshold"] == bs.star_sizes(edges).sizes.max()
    assert (row["model"], row["power"], row["recall"] > 0.7) == ("graph", 1, True)
    # One graph without bots says almost nothing about the false-positive rate.
    assert row["false_alarm_high"] == pytest.approx(0.975)


def test_checkpoint_rejects_a_changed_model_or_statistic(tmp_path):
    def run_study(model, statistic):
        options = {"bots": 2, "samples": 19, "checkpoint": tmp_path / "run"}
        return bs.study(model, statistics={"hubs": statistic}, **options).table

    table = run_study(Ring(3), lambda graph: (graph.degrees > 30).sum())
    assert run_study(Ring(3), lambda graph: (graph.degrees > 30).sum()) == table
    with pytest.raises(bs.InputError, match=r"other settings \(models\)"):
        run_study(Ring(4), lambda graph: (graph.degrees > 30).sum())
    with pytest.raises(bs.InputError, match=r"other settings \(custom statistics\)"):
        run_study(Ring(3), lambda graph: (graph.degrees > 31).sum())


@pytest.mark.parametrize(("value", "error"), [(np.nan, bs.InputError), ([1], TypeError)])
def test_statistic_must_return_a_finite_number(value, error):
    with pytest.raises(error, match="must return a"):
        bs.calibrate(MODEL, lambda graph: value, samples=1)


def test_estimator_with_a_null_finds_bots_below_the_kissing_number():
    model = bs.Model(1000, 4, mean_degree=15)
    sample, null = model.sample(10, rng=0), bs.calibrate(model, "star", samples=19, rng=0)
    assert len(bs.isolated_star_estimator(sample.graph, 10, d=4)) == 0
    found = bs.isolated_star_estimator(sample.graph, null=null)
    assert set(found) == set(
        np.flatnonzero(bs.star_sizes(sample.graph).sizes > null.threshold(0.05))
    )
    assert np.isin(sample.bots, found).sum() >= 8
    assert set() < set(bs.isolated_star_estimator(sample.graph, 10, null=null)) <= set(sample.bots)


def test_star_null_allows_hubs_that_exceed_the_search_budget():
    model = bs.Girg(2000, 2, mean_degree=10, exponent=2.5)
    assert bs.calibrate(model, "star", samples=19, rng=0).values.min() > 100


def test_walkthrough():
    page = Path(__file__).parents[1] / "docs" / "studies.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert (failed, attempted > 0) == (0, True)


def test_botnet_size_corrects_for_sparse_bots():
    model = bs.Model(2000, 2, mean_degree=4)
    estimates = [bs.estimate_botnet_size(model.sample(60, rng=seed).graph) for seed in range(10)]
    assert np.mean([estimate.size for estimate in estimates]) == pytest.approx(60, rel=0.1)
    assert sum(estimate.low <= 60 <= estimate.high < 100 for estimate in estimates) >= 9


@pytest.mark.parametrize(
    "graph", [[(0, 1)], bs.Girg(1000, 2, mean_degree=8, exponent=2.5).sample(rng=0).graph]
)
def test_botnet_size_rejects_other_graphs(graph):
    with pytest.raises(bs.InputError, match="must be a sample of the paper's model"):
        bs.estimate_botnet_size(graph)


def test_high_dimension_is_not_identifiable():
    fitted = bs.fit(bs.Model(1000, 32, mean_degree=10).sample(rng=0).graph)
    assert not fitted.fits
    assert fitted.reason.startswith("dimension not identifiable")
