"""A graph that is written, or pickled, keeps its contacts."""

import pickle
from pathlib import Path

import pyarrow.parquet
import pytest
from log_formats import (
    START_TIME,
    A,
    B,
    C,
    format_zeek_log,
    get_answered_by_contact,
    snapshot_graph,
)

import botsieve as bs

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "pickle"])
@pytest.mark.parametrize(
    "text",
    [
        f"src,dst,time,port,state\n{B},{A},5,22,S0\n{A},{B},,,\n{C},{A},7,80,SF\n9.9.9.9,9.9.9.9,,,\n",
        "user,item,time\n1,1,5\n2,1,6\n",
        "user,item\n9,1\n2,1\n",
        f"{B} {A}\n",
    ],
)
def test_stored_graph_round_trips(write_file, tmp_path, text, suffix):
    graph = bs.read(write_file(text))
    if suffix == "pickle":
        reloaded = pickle.loads(pickle.dumps(graph))
    else:
        bs.write(graph, tmp_path / f"a.{suffix}")
        reloaded = bs.read(tmp_path / f"a.{suffix}")
    assert snapshot_graph(reloaded) == snapshot_graph(graph)


@pytest.mark.parametrize("key", [b"botsieve.graph", b"botsieve.isolated.v1"])
def test_corrupt_metadata_is_an_input_error(tmp_path, key):
    table = pyarrow.parquet.read_table(STORED / "contacts-v1.parquet")
    table = table.replace_schema_metadata(table.schema.metadata | {key: b"{"})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(bs.InputError, match=r"a\.parquet: .*metadata is not valid JSON"):
        bs.read(tmp_path / "a.parquet")


def test_stored_contacts_merge_with_each_other_and_with_logs(write_file, tmp_path, flows):
    bs.write(bs.read(write_file(format_zeek_log(flows[:99]))), tmp_path / "a.parquet")
    bs.write(bs.read(write_file(format_zeek_log(flows[99:999]))), tmp_path / "b.arrow")
    merged = bs.read(
        [
            tmp_path / "b.arrow",
            write_file(format_zeek_log(flows[999:]), "c"),
            tmp_path / "a.parquet",
        ]
    )
    assert snapshot_graph(merged) == snapshot_graph(bs.read(write_file(format_zeek_log(flows))))
    assert bs.as_graph(merged.contacts).contacts.equals(merged.contacts)


@pytest.mark.parametrize("name", ["contacts-v1.parquet", "contacts-v1.arrow", "graph-v2.pickle"])
def test_files_from_earlier_versions_load(name):
    path = STORED / name
    graph = pickle.loads(path.read_bytes()) if name.endswith("pickle") else bs.read(path)
    assert get_answered_by_contact(graph) == {(A, B, "tcp/22"): False, (C, B, "udp/53"): True}
    assert graph.labels[graph.sides].tolist() == [B]
    assert graph.contacts["first"].to_pylist() == [START_TIME, START_TIME]
