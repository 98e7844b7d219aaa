import itertools
import sys

import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pytest
from helpers import get_edge_set, make_edge_set

import botsieve as bs

KEEP_ISOLATED = [
    "parquet",
    "arrow",
    "parquet.gz",
    "mtx",
    "mtx.gz",
    "graph",
    "graphml",
    "gml",
    "net",
]
EDGES_ONLY = ["csv", "tsv", "txt", "CSV.GZ", "txt.zst", "edges.bz2", "jsonl"]
LABELS = [
    [1, 2, 3, 4],
    [0, -7, 2**62 + 1, 5],
    [0, 2**64 - 1, 2**63, 5],
    ["007", "7", "NA", "alone"],
    ["#a b", "é,;", "-", "=1"],
]


@pytest.mark.parametrize("suffix", KEEP_ISOLATED + EDGES_ONLY)
@pytest.mark.parametrize("labels", LABELS)
def test_write_round_trips(tmp_path, suffix, labels):
    graph = bs.Graph.from_edges([labels[:2], labels[1:3]], vertices=labels)
    bs.write(graph, tmp_path / f"graph.{suffix}")
    reloaded = bs.read(tmp_path / f"graph.{suffix}")
    assert get_edge_set(reloaded) == get_edge_set(graph)
    assert set(reloaded.labels.tolist()) == set(labels if suffix in KEEP_ISOLATED else labels[:3])


def test_failed_write_keeps_the_existing_file(write_file, tmp_path):
    path = write_file("old", "graph.graphml")
    with pytest.raises(bs.InputError, match="cannot hold"):
        bs.write([("a\x01", "b")], path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


PATH = make_edge_set((1, 2), (2, 3))


@pytest.mark.parametrize(
    ("name", "text", "n"),
    [
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate real general\n%\n4 4 3\n1 2 .5\n3 2 1\n1 4 0\n",
            4,
        ),
        ("a", "%MatrixMarket matrix coordinate pattern symmetric \r\n% 3 3 2\r\n2 1\r\n3 2", 3),
        ("a.mtx", "%%MatrixMarket matrix array integer symmetric\n3 3\n0\n1\n0\n0\n1\n0\n", 3),
        ("a.graph", "% note\n4 2\n2\n1 3\n2\n\n", 4),
        ("a.graph", "3 2 11\n9 2 7\n9 1 7 3 8\n9 2 8\n", 3),
        ("a.net", "*Vertices 4\n*Arcs\n1 2\n2 3\n", 4),
        (
            "a.gml",
            "graph [ node [id 3] node [id 2] node [id 1] "
            "edge [source 1 target 2] edge [source 3 target 2] ]",
            3,
        ),
        ("a.log", '{"to": 2, "from": 1}\n\n{"from": 2, "to": 3, "x": [1]}\n{"from": 5}', 3),
    ],
)
def test_graph_formats(write_file, name, text, n):
    graph = bs.read(write_file(text, name))
    assert (graph.n, get_edge_set(graph)) == (n, PATH)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n", "Truncated"),
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n%\n3 3 2\n1 2\n1 9\n",
            "Line 5",
        ),
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 2\n", "square"),
        ("a.graph", "3 2\n2\n1 3\n", "both endpoints"),
        ("a.graph", "3 2\n2\n1 4\n2\n", "line 3"),
        ("a.graph", "1 2\n2 3\n3 4\n", "line for each"),
        ("a.jsonl", '{"src": 1, "dst": 2}\n{"src": 1, "ds\n', "line 2"),
        ("a.jsonl", '{"src": 1, "dst": 2}\n{"src": 1.5, "dst": 2}', "line 2"),
        ("a.graphml", "<graphml><graph><node id=", "not valid GraphML"),
        ("a.parquet", "PAR1\x15", "truncated"),
    ],
)
def test_corrupt_files(write_file, name, text, message):
    with pytest.raises(bs.InputError, match=rf"{name}: .*{message}"):
        bs.read(write_file(text, name))


def test_json_ids_of_mixed_type_stay_exact(write_file):
    graph = bs.read(
        write_file('{"src": 1, "dst": 18446744073709551617}\n{"src": "x", "dst": 1}\n', "a.jsonl")
    )
    assert get_edge_set(graph) == make_edge_set(("1", "18446744073709551617"), ("x", "1"))


@pytest.mark.parametrize(
    ("suffix", "write"),
    [("graphml", nx.write_graphml), ("gml", nx.write_gml), ("net", nx.write_pajek)],
)
def test_files_from_networkx(tmp_path, suffix, write):
    write(nx.Graph([("ann", "bo b"), ("bo b", "007")]), tmp_path / f"a.{suffix}")
    assert get_edge_set(bs.read(tmp_path / f"a.{suffix}")) == make_edge_set(
        ("ann", "bo b"), ("bo b", "007")
    )


def test_missing_library_error_names_the_extra(write_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "igraph", None)
    with pytest.raises(ImportError, match=r"\[formats\]"):
        bs.read(write_file("graph [ ]", "a.gml"))


def test_partitioned_parquet_directory(tmp_path):
    table = pa.table({"day": [1, 2, 2], "srcaddr": ["a", "b", "-"], "dstaddr": ["b", "c", "-"]})
    pyarrow.dataset.write_dataset(table, tmp_path, format="parquet", partitioning=["day"])
    (tmp_path / "_SUCCESS").touch()
    graph = bs.read(tmp_path)
    assert (get_edge_set(graph), graph.origin.skipped) == (make_edge_set("ab", "bc"), 1)


def test_the_index_of_a_pandas_file_is_not_a_column(tmp_path):
    pd.DataFrame({"x": [1, 2], "y": [2, 3]}, index=["p", "q"]).to_parquet(tmp_path / "a")
    assert get_edge_set(bs.read(tmp_path / "a")) == PATH


def test_a_missing_file_is_an_oserror(tmp_path):
    with pytest.raises(FileNotFoundError):
        bs.read(tmp_path / "absent.csv")


@pytest.mark.parametrize("open_writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_with_other_columns(tmp_path, open_writer):
    table = pa.table({"dst": [2, 3], "note": [[1], []], "src": [1, 2]})
    with open_writer(tmp_path / "a", table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    assert get_edge_set(bs.read(tmp_path / "a")) == PATH


@pytest.mark.parametrize("suffix", ["graph", "jsonl"])
def test_files_written_in_several_batches(tmp_path, suffix):
    graph = bs.Model(20_000, 2, mean_degree=8).sample(3, rng=0).graph
    bs.write(graph, tmp_path / f"a.{suffix}")
    assert get_edge_set(bs.read(tmp_path / f"a.{suffix}")) == get_edge_set(graph)


def test_metis_error_in_a_later_batch_reports_its_line(write_file):
    with pytest.raises(bs.InputError, match="line 15003 "):
        bs.read(write_file("20000 0\n% note\n" + "\n" * 15000 + "x\n" + "\n" * 4999, "a.graph"))


@pytest.mark.parametrize("suffix", KEEP_ISOLATED + EDGES_ONLY)
@pytest.mark.parametrize("count", [2, 7])
def test_written_files_keep_labels_verbatim(tmp_path, suffix, count):
    labels = ["10.0.0.1", "::ffff:10.0.0.1", "10.0.0.1:443", "2001:0DB8::1", "NULL", "-", "7.0"]
    graph = bs.Graph.from_edges(list(itertools.pairwise(labels[:count])))
    bs.write(graph, tmp_path / f"graph.{suffix}")
    assert get_edge_set(bs.read(tmp_path / f"graph.{suffix}")) == get_edge_set(graph)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "gml"])
def test_label_that_is_not_valid_unicode_is_an_input_error(tmp_path, suffix):
    with pytest.raises(bs.InputError, match="cannot convert labels"):
        bs.write([("\ud800", "b")], tmp_path / f"graph.{suffix}")
