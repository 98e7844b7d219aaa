"""Files stored by earlier releases must still load. Add new files; never regenerate these."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import get_edge_set, make_edge_set

import botsieve as bs

STORED_DIRECTORY = Path(__file__).with_name("stored")
MODEL = bs.Model(100, 2, mean_degree=8)


def load_graph(name):
    path = STORED_DIRECTORY / name
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else bs.read(path)


@pytest.mark.parametrize("extension", ["arrow", "graph", "mtx", "parquet", "pickle"])
def test_stored_graph_loads(extension):
    graph = load_graph(f"graph-v1.{extension}")
    assert sorted(graph.labels) == ["007", "alone", "ann", "bo", "zoë"]
    assert get_edge_set(graph) == make_edge_set(("ann", "bo"), ("bo", "007"), ("007", "zoë"))
    assert graph.contacts is None


def test_pickled_graph_keeps_its_origin():
    origin = load_graph("graph-v1.pickle").origin
    assert (origin.rows, origin.skipped, origin.data_quality_warning) == (3, 0, None)
    [source] = origin.sources
    assert (source.name, source.columns) == ("graph-v1.parquet", ("source", "target"))
    assert pickle.loads(pickle.dumps(load_graph("graph-v1.pickle"))).origin == origin


def test_pickled_sample_matches_rebuilt_graph():
    graph = load_graph("sampled-graph-v1.pickle")
    assert (graph.labels.tolist(), graph.m) == (list(range(60)), 111)
    assert graph.neighbors(0).tolist() == [10, 33, 56, 57]
    rebuilt = bs.Graph.from_edges(graph.edges(), vertices=60)
    assert bs.average_distance(graph) == bs.average_distance(rebuilt)
    assert np.array_equal(bs.star_sizes(graph).sizes, bs.star_sizes(rebuilt).sizes)


@pytest.mark.parametrize("name", ["null-v1.json", "scatter-null-v1.json"])
def test_stored_null_loads(name):
    null, stored = (
        bs.Null.load(STORED_DIRECTORY / name),
        json.loads((STORED_DIRECTORY / name).read_text()),
    )
    assert null.model.to_dict() == stored["model"]
    assert (null.values.tolist(), null.edges.tolist()) == (stored["values"], stored["edges"])
    for field in ("statistic", "method", "elasticity"):
        assert getattr(null, field) == stored[field]


def test_distance_test_accepts_stored_null():
    null = bs.Null.load(STORED_DIRECTORY / "null-v1.json")
    decision = bs.average_distance_test(MODEL.sample(2, rng=0).graph, null=null)
    assert (decision.verdict, decision.pvalue) == ("botnet", 1 / 20)


def test_detect_accepts_stored_null():
    null = bs.Null.load(STORED_DIRECTORY / "scatter-null-v1.json")
    assert bs.detect(null.model.sample(3, rng=1).graph, null=null).verdict == "botnet"


def test_complete_checkpoint_reruns_no_batch(tmp_path):
    path = Path(shutil.copy(STORED_DIRECTORY / "checkpoint-v1.jsonl", tmp_path))
    resumed = bs.study(MODEL, bots=2, samples=19, checkpoint=path)
    assert path.read_bytes() == (STORED_DIRECTORY / "checkpoint-v1.jsonl").read_bytes()
    assert resumed.table == bs.study(MODEL, bots=2, samples=19, rng=0).table


def collect_schema(value, path=""):
    """Return the set of (key path, value type) pairs in the JSON `value`."""
    if isinstance(value, dict):
        return {
            entry
            for key, child in value.items()
            for entry in collect_schema(child, f"{path}.{key}")
        }
    if isinstance(value, list):
        return {(path, list)}.union(*(collect_schema(child, f"{path}[]") for child in value))
    return {(path, type(value))}


def test_report_keeps_every_stored_key():
    stored = json.loads((STORED_DIRECTORY / "report-v1.json").read_text())
    graph = bs.read(Path(__file__).parents[1] / "examples/links.csv")
    report = json.loads(bs.detect(graph).to_json())
    assert collect_schema(stored) - collect_schema(report) == set()
    for key in ("format", "version", "verdict"):
        assert report[key] == stored[key]


def test_data_quality_warning_keeps_its_stored_key(write_file):
    graph = bs.read(write_file("source,target\n" + "a,b\n" * 200 + "a,\n" * 200))
    warning = graph.origin.data_quality_warning
    assert "200 of 400 rows" in warning
    assert bs.detect(graph).to_dict()["input"]["blemish"] == warning
    assert b"blemish" in pickle.dumps(graph)
    assert pickle.loads(pickle.dumps(graph)).origin == graph.origin
