"""Byte counts, durations, connection counts and timing summaries of contacts."""

import json
import pickle
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from log_formats import START_SECONDS, A, B, format_rows, snapshot_graph

import botsieve as bs
from botsieve.graph.contacts import Contacts

SECOND = 10**6
ZEEK_HEADER = (
    "ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,duration,orig_ip_bytes,resp_ip_bytes\n"
)
VPC_HEADER = (
    "interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action\n"
)


@pytest.fixture(scope="module")
def connections():
    """Rows of (source, start, duration, sent, received): from one to hundreds per source."""
    rng = np.random.default_rng(0)
    return [
        (
            f"10.0.1.{host}",
            START_SECONDS * SECOND + int(rng.integers((2, 5, 300)[host % 3] * SECOND)),
            *(
                int(value) if host % 4 and value % 5 else None
                for value in rng.integers(10**7, size=3)
            ),
        )
        for host in range(60)
        for _ in range(1 + host**2 // 12)
    ]


def format_zeek_rows(connections):
    def format_seconds(microseconds):
        return f"{microseconds // SECOND}.{microseconds % SECOND:06}"

    rows = (
        (
            format_seconds(start),
            source,
            40000,
            B,
            443,
            "tcp",
            format_seconds(duration) if duration else "-",
            sent or "-",
            received or "-",
        )
        for source, start, duration, sent, received in connections
    )
    return ZEEK_HEADER + format_rows(rows, ",")


def summarize_naively(connections):
    rows_by_source = defaultdict(list)
    for source, *row in connections:
        rows_by_source[source].append(row)
    summaries = {}
    for source, rows in rows_by_source.items():
        starts, *columns = zip(*rows, strict=True)
        times = sorted({time // SECOND: time for time in sorted(starts, reverse=True)}.values())
        totals = [sum(filter(None, column)) or -1 for column in columns]
        summaries[source] = len(rows), *totals, times[:64] if len(times) > 2 else []
    return summaries


def get_summaries(graph):
    table = graph.contact_table
    columns = table.count, table.duration, table.bytes_sent, table.bytes_received
    return {
        graph.labels[table.source[row]]: (
            *(int(column[row]) for column in columns),
            table.get_timing(row).tolist(),
        )
        for row in range(len(table))
    }


@pytest.mark.parametrize("route", ["threads", "executor", "parquet", "arrow"])
def test_summaries_match_naive_twin_for_any_split(write_file, tmp_path, connections, route):
    shuffled = [connections[i] for i in np.random.default_rng(1).permutation(len(connections))]
    paths = [write_file(format_zeek_rows(shuffled[i::3]), f"{i}.csv") for i in range(3)]
    if route in ("parquet", "arrow"):
        graphs, paths = map(bs.read, paths), [tmp_path / f"{i}.{route}" for i in range(3)]
        for graph, path in zip(graphs, paths, strict=True):
            bs.write(graph, path)
    with bs.threads(3), ThreadPoolExecutor(2) as pool:
        graph = bs.read(paths, executor=pool if route == "executor" else None)
    assert get_summaries(graph) == summarize_naively(connections)


def test_details_survive_pickles_frames_and_filters(write_file, connections):
    graph = bs.read(write_file(format_zeek_rows(connections)))
    assert snapshot_graph(pickle.loads(pickle.dumps(graph))) == snapshot_graph(graph)
    assert bs.as_graph(graph.contacts.to_pandas()).contacts.equals(graph.contacts)
    table = graph.contact_table
    is_even = np.arange(len(table)) % 2 == 0
    merged = Contacts.merge([table.filter_rows(~is_even), table.filter_rows(is_even)])
    assert merged.encode_values() == table.encode_values()
    assert table.has_bytes


@pytest.mark.parametrize("library", ["pandas", "polars", "window"])
def test_stored_timing_survives_frames_and_windows(write_file, tmp_path, connections, library):
    path = tmp_path / "contacts.parquet"
    bs.write(bs.read(write_file(format_zeek_rows(connections))), path)
    if library == "window":
        graph = bs.read(path, start=START_SECONDS - 1)
    else:
        graph = bs.as_graph(pytest.importorskip(library).read_parquet(path))
    assert get_summaries(graph) == summarize_naively(connections)


def test_frame_of_connections_has_timing(write_file, connections):
    frame = pytest.importorskip("polars").read_csv(
        write_file(format_zeek_rows(connections)), null_values="-", infer_schema_length=None
    )
    assert get_summaries(bs.as_graph(frame)) == summarize_naively(connections)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_compaction_while_reading_keeps_the_earliest_seconds(is_shuffled):
    rng = np.random.default_rng(0)
    sources, times = rng.integers(2, 6, 200_000), rng.integers(9000 * SECOND, size=200_000)
    times = START_SECONDS * SECOND + (times if is_shuffled else np.sort(times))
    table = pa.table({"src": sources, "dst": np.ones_like(sources), "time": times})
    rows = zip(sources.tolist(), times.tolist(), strict=True)
    expected = summarize_naively((*row, None, None, None) for row in rows)
    assert get_summaries(bs.as_graph(table)) == expected


def test_thousands_separator_in_bytes_is_not_a_decimal_comma(write_file):
    graph = bs.read(write_file(f"src;dst;proto;port;bytes\n{A};{B};tcp;443,000;857,000\n"))
    assert graph.contacts.select(["service", "bytes_sent"]).to_pylist() == [
        {"service": "tcp/443", "bytes_sent": 857_000}
    ]


def test_from_rows_summarizes_repeated_rows():
    times = np.array([9, 1, 1.5, 4, 7]) * SECOND
    table = Contacts.from_rows([0, 0, 0, 0, 2], [1] * 5, first=times)
    offsets, timing = table.select_timing(np.arange(2))
    assert offsets.tolist() == [0, 3, 3]
    assert timing.tolist() == [SECOND, 4 * SECOND, 9 * SECOND]


@pytest.mark.parametrize("name", ["contacts-v1.parquet", "contacts-v1.arrow", "graph-v2.pickle"])
def test_released_files_have_null_details(name):
    path = Path(__file__).parent / "stored" / name
    graph = pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else bs.read(path)
    for column in ("bytes_sent", "bytes_received", "duration"):
        assert graph.contacts[column].null_count == graph.contacts.num_rows > 0
    assert not graph.contact_table.has_timing


def read_vpc_flows(write_file, flows, interfaces=("eni-1",), skew=0):
    """Read `flows` of (client port, start offset, duration), logged in both directions.

    Each of `interfaces` logs a flow `skew` seconds later than the one before it.
    """
    rows = [
        (
            interface,
            *ends,
            6,
            5,
            size,
            START_SECONDS + start + index * skew,
            START_SECONDS + start + index * skew + duration,
            "ACCEPT",
        )
        for port, start, duration in flows
        for *ends, size in ((A, B, port, 443, 500), (B, A, 443, port, 900))
        for index, interface in enumerate(interfaces)
    ]
    return get_summaries(bs.read(write_file(VPC_HEADER + format_rows(rows))))[A]


@pytest.mark.parametrize("interval_count", [10, 500])
def test_intervals_of_one_connection_are_not_a_timer(write_file, interval_count):
    flows = [(40000, 60 * index, 55) for index in range(interval_count)]
    count, _, sent, received, timing = read_vpc_flows(write_file, flows)
    assert (count, sent, received, timing) == (1, 500 * len(flows), 900 * len(flows), [])


@pytest.mark.parametrize("port_step", [0, 1])
@pytest.mark.parametrize(("interface_count", "skew"), [(1, 0), (2, 0), (2, 1), (2, 17), (4, 9)])
def test_short_connections_are_each_counted_once(write_file, port_step, interface_count, skew):
    interfaces = [f"eni-{index}" for index in range(interface_count)]
    # The summary's 64 seconds include those of the duplicates.
    timing_length = 64 // interface_count if skew else 64
    flows = [(40000 + port_step * index, 60 * index, 2) for index in range(100)]
    timing = [(START_SECONDS + start) * SECOND for _, start, _ in flows[:timing_length]]
    expected = 100, 200 * SECOND, 50_000, 90_000, timing
    assert read_vpc_flows(write_file, flows, interfaces, skew) == expected


def make_suricata_events(event_types):
    """Return the events of three connections from A to B, each of 100 and 400 bytes."""
    for index in range(3):
        start = f"2026-03-02T00:0{index}:00.000000+0000"
        times = {"start": start, "end": start.replace(":00.", ":02.")}
        client, server = (A, 40000 + index), (B, 443)
        counts = {"pkts_toclient": 2, "bytes_toserver": 100, "bytes_toclient": 400}
        for event_type, source, target, fields in [
            ("flow", client, server, counts),
            ("netflow", client, server, {"pkts": 1, "bytes": 100}),
            ("netflow", server, client, {"pkts": 2, "bytes": 400}),
        ]:
            if event_type in event_types:
                ends = zip(
                    ("src_ip", "src_port", "dest_ip", "dest_port"), source + target, strict=True
                )
                event = {"flow_id": index, "event_type": event_type, "proto": "TCP", **dict(ends)}
                yield json.dumps(event | {event_type: fields | times}) + "\n"


@pytest.mark.parametrize("event_types", [["flow"], ["netflow"], ["flow", "netflow"]])
def test_suricata_flow_and_netflow_events_count_once(write_file, event_types):
    graph = bs.read(write_file("".join(make_suricata_events(event_types)), "eve.json"))
    timing = [parse_microseconds(f"2026-03-02T00:0{index}:00Z") for index in range(3)]
    assert get_summaries(graph) == {A: (3, 6 * SECOND, 300, 1200, timing)}


def parse_microseconds(text):
    return int(datetime.fromisoformat(text).timestamp()) * SECOND


@pytest.mark.parametrize(
    ("connection_count", "interval_count"), [(1, 1), (3, 4), (1, 200), (40, 1)]
)
def test_azure_duration_spans_begin_and_end_tuples(write_file, connection_count, interval_count):
    tuples = [
        f"{START_SECONDS + 10**5 * index + 300 * step},{A},{B},{40000 + index},443,"
        f"T,O,A,{state},,,,"
        for index in range(connection_count)
        for step, state in enumerate("B" + "C" * (interval_count - 1) + "E")
    ]
    graph = bs.read(write_file(json.dumps({"flowTuples": tuples}), "flows.json"))
    expected_duration = connection_count * interval_count * 300 * SECOND
    assert get_summaries(graph)[A][:2] == (connection_count, expected_duration)


def test_argus_status_records_are_one_connection(write_file):
    rows = [
        (START_SECONDS + 300 * index, 0.1, "tcp", A, 40000, "->", B, 443, state, 300, 100)
        for index, state in enumerate(["SPA_SPA", *["PA_PA"] * 8])
    ]
    header = "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotBytes,SrcBytes\n"
    graph = bs.read(write_file(header + format_rows(rows, ",")))
    assert get_summaries(graph) == {A: (1, 900_000, 900, 1800, [])}
