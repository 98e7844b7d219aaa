"""Every log format gives the same contacts as a naive grouping of its flows."""

import gzip

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import get_edge_set, make_edge_set
from log_formats import (
    LOG_WRITERS,
    START_SECONDS,
    A,
    B,
    C,
    format_rows,
    format_zeek_log,
    get_answered_by_contact,
    get_contacts_by_key,
    group_flows,
    to_arrow_table,
    to_json_lines,
)

import botsieve as bs
from botsieve.files import reduction


@pytest.mark.parametrize("log_format", LOG_WRITERS)
def test_every_format_matches_naive_grouping(write_file, flows, log_format):
    assert get_contacts_by_key(
        bs.read(write_file(LOG_WRITERS[log_format](flows), "log"))
    ) == group_flows(flows)


@pytest.mark.parametrize("to_frame", [pa.table, pa.Table.to_pandas, pl.DataFrame, pl.LazyFrame])
def test_frames_match_naive_grouping(flows, to_frame):
    assert get_contacts_by_key(bs.as_graph(to_frame(to_arrow_table(flows)))) == group_flows(flows)


def test_result_is_independent_of_threads_and_input_order(write_file, flows):
    expected = bs.read(write_file(format_zeek_log(flows)))
    parts = [
        write_file(gzip.compress(format_zeek_log(flows[index::5][::-1]).encode(), 1), f"{index}.gz")
        for index in range(5)
    ]
    for threads in (1, 3):
        with bs.threads(threads):
            reloaded = bs.read(parts)
        assert reloaded.contacts.equals(expected.contacts)
        assert reloaded.labels.tolist() == expected.labels.tolist()
    names = bs.read(write_file("src,dst\nzoe,10\n9,ann\n10.0.0.10,10.0.0.9\nbo,cy\nzoe,bo\n"))
    assert names.labels.tolist() == ["9", "10", "10.0.0.9", "10.0.0.10", "ann", "bo", "cy", "zoe"]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (f"tcp,{A},5000,->,{B},25,S_,60,60", {(A, B, "tcp/25"): False}),
        (f"tcp,{A},80,->,{B},5000,S_RA,120,60", {(A, B, "tcp/5000"): False}),
        (f"tcp,{A},5000,->,{B},25,_FSPA,500,0", {(A, B, "tcp/25"): True}),
        (f"tcp,{A},5000,->,{B},25,RST,120,60", {(A, B, "tcp/25"): False}),
        (f"tcp,{A},5000,->,{B},25,RST,9000,600", {(A, B, "tcp/25"): True}),
        (f"tcp,{A},22,<?>,{B},10005,FPA_FPA,900,400", {(B, A, "tcp/22"): True}),
        (
            f"tcp,{A},3389,->,{B},50000,SA_,60,60\ntcp,{A},5000,->,{B},25,S_,60,60",
            {(A, B, "tcp/25"): False},
        ),
        (
            f"tcp,{A},80,->,{B},50000,SA_R,120,60\ntcp,{A},5000,->,{B},25,S_,60,60",
            {(A, B, "tcp/25"): False},
        ),
        (f"rtp,{A},5000,<->,{B},0x1f90,CON,900,400", {(A, B, "udp/8080"): True}),
        (f"icmp,{A},0x0008,->,{B},0x0003,ECO,60,60", {(A, B, "icmp"): False}),
        (f"icmp,{A},0x0303,->,{B},0xedcc,URP,60,60", {(B, A, "icmp"): True}),
        (f"arp,{A},,who,{B},,INT,60,60", {(A, B, "arp"): False}),
    ],
)
def test_argus_rows(write_file, row, expected):
    header = "Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotBytes,SrcBytes"
    assert get_answered_by_contact(bs.read(write_file(f"{header}\n{row}\n"))) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(B, A, 443, 50000, "TCP", ".AP.SF", 0)], {(A, B, "tcp/443"): True}),
        ([(A, B, 80, 8080, "TCP", "....S.", 0)], {(A, B, "tcp/8080"): False}),
        (
            [(A, B, 5000, 6000, "TCP", "....S.", 0), (B, A, 6000, 5000, "TCP", ".A.R..", 0)],
            {(A, B, "tcp/6000"): False},
        ),
        (
            [(A, B, 123, 123, "UDP", "......", 0.02), (B, A, 123, 123, "UDP", "......", 0.01)],
            {(B, A, "udp/123"): True},
        ),
        (
            [(*ends, 0, 0, "ICMP", "......", 0) for ends in ((A, B), (B, A), (A, C))],
            {(A, B, "icmp"): True, (A, C, "icmp"): False},
        ),
        (
            [(A, B, 40000, port, "UDP", "......", 0) for port in range(2000, 2009)],
            {(A, B, f"udp/{port}"): False for port in range(2000, 2009)},
        ),
    ],
)
def test_initiator_inference_in_unidirectional_log(write_file, rows, expected):
    assert (
        get_answered_by_contact(
            bs.read(write_file("sa,da,sp,dp,pr,flg,ts\n" + format_rows(rows, ",")))
        )
        == expected
    )


def test_unidirectional_log_keeps_one_entry_per_contact():
    ports, size = np.arange(600_000) % 60_000 + 5000, 600_000
    hosts = np.arange(size) // 60_000
    table = pa.table(
        {"src": hosts, "dst": np.full(size, 99), "sport": ports, "dport": [4000] * size}
    )
    from botsieve.files import frames, options, plans

    plan, reduced = (
        plans.plan_columns(table.column_names, options.ReadOptions()),
        reduction.Reduction(),
    )
    columns = {role: table.column(index).chunk(0) for role, index in plan.column_indices.items()}
    reduced.add_columns(frames.create_edge_table("", "", plan), columns)
    assert len(reduced.reducer.finish()[2]["count"]) == 10


def test_duplicate_plain_edges_are_merged_incrementally(write_file, monkeypatch):
    path = write_file(
        "src,dst\n" + format_rows([(A, B), (B, C), (C, C), (A, "NULL")] * 50_000, ",")
    )
    buffered = bs.read(path)
    monkeypatch.setattr(reduction.Reduction, "__init__", init_with_small_buffer)
    monkeypatch.setattr("botsieve.files.building.from_edges", None)
    merged = bs.read(path)
    assert (get_edge_set(merged), merged.origin) == (get_edge_set(buffered), buffered.origin)


def init_with_small_buffer(self, init=reduction.Reduction.__init__):
    init(self, _capacity=1000)


def test_direction_inference(write_file):
    plain = bs.read(path := write_file(f"src,dst\n{B},{A}\n"))
    assert plain.contacts is None
    assert [plain.labels[end].tolist() for end in plain.ordered_pairs] == [[B], [A]]
    assert bs.read(path, directed=False).ordered_pairs is None
    assert get_answered_by_contact(bs.read(path, directed=True)) == get_answered_by_contact(
        bs.as_graph(plain, directed=True)
    )
    assert bs.read(write_file("src,dst,port\n1,2,80\n"), directed=False).contacts is None
    timed = bs.read(
        write_file("a,b,c,d\n1,2,5,web\n2,1,6,web\n1,3,7,\n"), source=0, target=1, service="d"
    )
    assert get_answered_by_contact(timed) == {
        (1, 2, "web"): True,
        (2, 1, "web"): True,
        (1, 3, None): False,
    }
    mixed = bs.read([write_file("1 2\n", "a"), write_file("src,dst,time\n2,3,5\n", "b")])
    assert (mixed.m, mixed.contacts) == (2, None)
    assert "only some of the files" in mixed.origin.data_quality_warning


def test_directed_library_graphs_have_contacts():
    expected = {("a", "b", "22"): False, ("c", "b", "80"): False}
    graph = nx.DiGraph(
        [
            ("a", "b", {"port": 22, "ts": START_SECONDS}),
            ("c", "b", {"port": 80, "ts": START_SECONDS + 1}),
        ]
    )
    graph.add_node("alone")
    assert (get_answered_by_contact(bs.as_graph(graph)), bs.as_graph(graph).n) == (expected, 4)
    assert bs.as_graph(graph, end=START_SECONDS + 1).m == 1
    assert bs.as_graph(graph.to_undirected()).contacts is None
    assert get_answered_by_contact(bs.as_graph(igraph.Graph([(1, 0)], directed=True))) == {
        (1, 0, None): False
    }


@pytest.mark.parametrize("text", ["% bip\n1 1\n1 2\n2 1\n", "user_id,item_id\n1,1\n1,2\n2,1\n"])
def test_two_sided_inference(write_file, text):
    graph = bs.read(write_file(text))
    assert (graph.n, graph.m, graph.sides.sum()) == (4, 3, 2)
    assert (bs.read(write_file(text), two_sided=False).n, graph.contacts) == (2, None)
    disjoint = bs.as_graph(pd.DataFrame({"userId": [1, 1], "movieId": [7, 8], "rating": [4, 5]}))
    assert (disjoint.labels.tolist(), disjoint.sides.tolist()) == ([1, 7, 8], [False, True, True])


def test_directories_and_globs(tmp_path, flows):
    for day, rows in enumerate((flows[:9], flows[9:20], [])):
        (directory := tmp_path / f"2026-03-0{day + 1}").mkdir()
        (directory / "conn.00:00:00-01:00:00.log").write_text(format_zeek_log(rows))
        (directory / "conn-summary.00:00:00-01:00:00.log").write_text(">== Total ===\n")
        (directory / "dns.00:00:00-01:00:00.log").write_text(format_zeek_log(flows[20:30]))
    for path in (tmp_path, tmp_path / "*", tmp_path / "**" / "conn*"):
        assert get_contacts_by_key(bs.read(path)) == group_flows(flows[:20])
    with pytest.raises(FileNotFoundError):
        bs.read(tmp_path / "*.csv")


def test_prose_file_in_a_directory_of_tables_is_rejected(write_file, tmp_path):
    write_file("src,dst\n1,2\n", "a.csv"), write_file("made by hand\nmade on monday\n", "notes.txt")
    with pytest.raises(bs.InputError, match=r"notes\.txt has no known columns"):
        bs.read(tmp_path)


def test_inline_ports(write_file):
    rows = [(f"{A}:51234", f"{B}:443"), (f"{B}.443", f"{A}.51234"), (f"[{C}]:50000", f"{B}:22")]
    records = to_json_lines({"src": a, "dst": b} for a, b in rows)
    for graph in (
        bs.read(write_file(format_rows(rows, ","))),
        bs.read(write_file(records)),
        bs.as_graph(rows),
    ):
        assert get_answered_by_contact(graph) == {(A, B, "443"): True, (C, B, "22"): False}
        assert get_edge_set(graph) == make_edge_set((A, B), (C, B))


def test_neighbors_of_a_log_before_any_detection(write_file):
    graph = bs.read(write_file(f"src,dst,port\n{A},{B},22\n{C},{B},80\n"))
    assert graph.neighbors(B).tolist() == [A, C]
