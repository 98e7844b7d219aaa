import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
from helpers import sample_random_graph

import botsieve as bs
from botsieve._support import checks
from botsieve.simulation.replicates import ReplicateSeries

MODEL = bs.Model(600, 4, mean_degree=12)
STORED_DIRECTORY = Path(__file__).with_name("stored")
TEST_BY_STATISTIC = {
    "star": bs.isolated_star_test,
    "distance": bs.average_distance_test,
    "scatter": bs.detect,
}


@pytest.fixture(scope="module")
def nulls():
    return {name: bs.calibrate(MODEL, name, samples=199, rng=0) for name in TEST_BY_STATISTIC}


@pytest.mark.parametrize("name", TEST_BY_STATISTIC)
def test_null_gives_a_pvalue(nulls, name):
    decision = TEST_BY_STATISTIC[name](MODEL.sample(10, rng=1).graph, null=nulls[name])
    assert (decision.verdict, decision.pvalue) == ("botnet", 1 / 200)
    clean = TEST_BY_STATISTIC[name](MODEL.sample(rng=1).graph, null=nulls[name])
    assert (clean.verdict, clean.pvalue > 0.05) == ("clean", True)


@pytest.mark.parametrize("name", TEST_BY_STATISTIC)
@pytest.mark.parametrize("alpha", [0.005, 0.05, 0.29])
def test_threshold_and_the_pvalue_agree_despite_ties(nulls, name, alpha):
    null = nulls[name]
    for value in [*null.values, null.values.min() - 1, null.values.max() + 1]:
        is_rejected = (
            value < null.threshold(alpha) if name == "distance" else value > null.threshold(alpha)
        )
        assert is_rejected == (null.pvalue(value) <= alpha)


def test_fitted_null_gives_uniform_pvalues():
    """Without the density adjustment, the p-values concentrate at one end or in the middle."""
    model, pvalues = bs.Model(300, 6, mean_degree=12), []
    for seed in range(150):
        graph = model.sample(rng=seed).graph
        null = bs.calibrate(bs.fit(graph, d=6).model, "distance", samples=19, rng=seed)
        pvalues.append(null.pvalue(bs.average_distance(graph).mean, edges=graph.m))
    quartile_counts = np.histogram(pvalues, [0, 0.26, 0.51, 0.76, 1])[0]
    assert quartile_counts == pytest.approx(37.5, abs=15)


def test_mismatched_null_is_rejected(nulls):
    for graph, message in [
        (bs.Model(700, 4, mean_degree=12).sample(rng=0).graph, "600 vertices"),
        (bs.Model(600, 4, mean_degree=15).sample(rng=0).graph, "edges"),
    ]:
        with pytest.raises(bs.InputError, match=message):
            bs.isolated_star_test(graph, null=nulls["star"])
    graph = MODEL.sample(rng=0).graph
    with pytest.raises(bs.InputError, match="'distance' statistic"):
        bs.isolated_star_test(graph, null=nulls["distance"])
    with pytest.raises(bs.InputError, match="at least 999 samples"):
        bs.isolated_star_test(graph, null=nulls["star"], alpha=0.001)
    with pytest.raises(bs.InputError, match="alpha requires null"):
        bs.average_distance_test(graph, alpha=0.05)
    assert (
        bs.isolated_star_test(sample_random_graph(600, 12), null=nulls["star"]).verdict
        == "inconclusive"
    )


def test_null_accepts_graph_without_its_isolated_vertices():
    model = bs.Model(2000, 3, mean_degree=3)
    graph = bs.as_graph(model.sample(rng=0).graph.edges())
    assert graph.n < 1950
    assert bs.isolated_star_test(graph, null=bs.calibrate(model, "star", samples=19, rng=0)).pvalue


def test_star_test_uses_the_method_of_the_null():
    model = bs.Model(400, 6, mean_degree=40)
    graph, null = (
        model.sample(rng=0).graph,
        bs.calibrate(model, "star", samples=19, method="greedy"),
    )
    greedy = bs.star_sizes(graph, method="greedy").sizes.max()
    assert (
        bs.isolated_star_test(graph, null=null).statistic
        == greedy
        < bs.star_sizes(graph).sizes.max()
    )


def test_null_round_trips_and_rejects_corruption(nulls, tmp_path):
    null, path = nulls["distance"], tmp_path / "null.json"
    null.save(path)
    assert bs.Null.load(path) == null == pickle.loads(pickle.dumps(null))
    assert [entry.name for entry in tmp_path.iterdir()] == ["null.json"]
    stored = json.loads(path.read_text())
    for change, message in [({"version": 2}, "version 2"), ({"values": [1.0]}, "damaged")]:
        path.write_text(json.dumps(stored | change))
        with pytest.raises(bs.InputError, match=message):
            bs.Null.load(path)


def run_small_study(**options):
    models = [bs.Model(1500, d, mean_degree=10) for d in (2, 5)]
    settings = {"bots": [0, 8], "samples": 120, "clean_samples": 60, "rng": 0}
    return bs.study(models, statistics=["star", "distance", "scatter"], **settings | options)


@pytest.fixture(scope="module")
def result():
    return run_small_study()


def test_study_measures_size_power_and_recovery(result):
    rows = result.to_pandas().set_index(["d", "bots", "statistic", "rule"]).sort_index()
    assert rows.false_alarm.max() < 0.15
    assert rows.xs(0, level="bots").power.max() < 0.12
    paper = rows.loc[2, 8, "star", "paper"]
    assert (paper.power, paper.npk, paper.false_alarm, paper.dimension_right) == (1, 80, 0, 1)
    assert paper.power_low == pytest.approx(0.025 ** (1 / 120))
    assert paper.recall_low < paper.recall < paper.recall_high < 0.9
    assert paper.risk == pytest.approx((1 - paper.recall) / 2, abs=0.005)
    assert rows.loc[5, 8, "star", "paper"].power == 0
    assert rows.loc[5, 8, "scatter", "calibrated"].recall > 0.9


def test_study_saves_its_table(result, tmp_path):
    result.save(tmp_path / "a.parquet")
    result.save(tmp_path / "a.csv")
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet") == result.table
    assert pyarrow.csv.read_csv(tmp_path / "a.csv")["power"] == result.table["power"]


def test_study_resumes_from_truncated_checkpoint(result, tmp_path):
    path = tmp_path / "checkpoint"
    assert run_small_study(checkpoint=path).table == result.table
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3])
    assert run_small_study(checkpoint=path, rng=None).table == result.table
    assert len(path.read_bytes().splitlines()) == len(content.splitlines()) + 1
    for change in ({"samples": 121}, {"rng": 1}):
        with pytest.raises(bs.InputError, match="other settings"):
            run_small_study(checkpoint=path, **change)


def test_invalid_checkpoint_is_rejected_and_left_unchanged(write_file):
    path = write_file("unrelated\n")
    with pytest.raises(bs.InputError, match="cannot resume"):
        run_small_study(checkpoint=path)
    assert path.read_text() == "unrelated\n"


def test_stored_null_and_checkpoint_match_current_results(tmp_path):
    null = bs.Null.load(STORED_DIRECTORY / "null-v1.json")
    assert null == bs.calibrate(bs.Model(100, 2, mean_degree=8), "distance", samples=19, rng=0)
    path = shutil.copy(STORED_DIRECTORY / "checkpoint-v1.jsonl", tmp_path)
    bs.study(bs.Model(100, 2, mean_degree=8), bots=2, samples=19, checkpoint=path)
    assert Path(path).read_bytes() == (STORED_DIRECTORY / "checkpoint-v1.jsonl").read_bytes()


@pytest.mark.parametrize(("kind", "links"), [("rewired", None), ("rewired", 40), ("sweep", 20)])
def test_study_recall_matches_direct_detect_calls(kind, links):
    model = bs.Model(1000, 3, mean_degree=10)
    options = {"kind": kind, "links": links, "alpha": 0.01, "rng": 0}
    result = bs.study(model, bots=6, statistics="detect", samples=3, **options)
    plant_options = {"kind": kind, "mean_degree": links} if links else None
    series = ReplicateSeries(model, 6, 3, (checks.draw_seed(0), 0, 3, 6), None, plant_options)
    samples = map(series.sample_replicate, range(3))
    true_positives = sum(
        np.isin(bs.detect(sample.graph).suspects, sample.bots).sum() for sample in samples
    )
    [row] = result.table.to_pylist()
    assert (row["rule"], row["false_alarm"], row["recall"]) == ("shipped", 0, true_positives / 18)


def test_checkpoint_rejects_different_botnet_kind(tmp_path):
    options = {"bots": 6, "statistics": "detect", "samples": 1, "checkpoint": tmp_path / "run"}
    bs.study(bs.Model(300, 2, mean_degree=10), kind="overlay", **options)
    with pytest.raises(bs.InputError, match=r"other settings \(planting\)"):
        bs.study(bs.Model(300, 2, mean_degree=10), **options)


@pytest.mark.parametrize(
    ("statistic", "observed", "pvalue", "threshold"), [("star", 8, 0.3, 8), ("distance", 1, 0.2, 2)]
)
def test_pvalue_and_threshold_match_known_values(statistic, observed, pvalue, threshold):
    null = bs.Null(MODEL, statistic, None, np.arange(1.0, 10), np.full(9, 100.0))
    assert (null.pvalue(observed), null.threshold(0.2)) == (pvalue, threshold)


def test_density_adjustment_matches_known_value():
    null = bs.Null(MODEL, "distance", None, np.arange(1.0, 10), np.full(9, 100.0), elasticity=-0.5)
    assert null.threshold(0.2, edges=400) == 1


def test_study_logs_its_progress_at_debug_level(caplog, tmp_path):
    options = {"bots": 2, "statistics": "star", "samples": 19, "checkpoint": tmp_path / "run"}
    with caplog.at_level("DEBUG", "botsieve"):
        for _ in range(2):
            bs.study(bs.Model(100, 2, mean_degree=8), **options)
    assert {record.levelname for record in caplog.records} == {"DEBUG"}
    assert caplog.text.count("finished batch") == 3
    assert "restored 3 batches" in caplog.text
