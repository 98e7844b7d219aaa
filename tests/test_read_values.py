"""Times and addresses in the cells of a log."""

import ipaddress
import itertools
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from log_formats import (
    LOG_WRITERS,
    START_SECONDS,
    START_TIME,
    format_rows,
    format_zeek_log,
    get_contacts_by_key,
    group_flows,
)

import botsieve as bs
from botsieve.files import frames, options


@pytest.mark.parametrize(
    "text",
    [
        *(
            str(START_SECONDS),
            f"{START_SECONDS}.000",
            f"{START_SECONDS}000",
            f"{START_SECONDS}000000",
            f"{START_SECONDS}000000000",
            "1.7723556e9",
        ),
        *("2026-03-01T09:00:00Z", "2026-03-01 09:00", "2026/03/01T09:00:00.000"),
        *("2026-03-01T10:30:00.0000000+0130", "2026-03-01 04:00:00-05", "01.03.2026 09:00:00"),
        *("Mar  1, 2026 09:00:00.000000000 UTC", "01/Mar/2026:09:00:00 +0000", "2026-3-1 9:00 AM"),
    ],
)
def test_time_formats(write_file, text):
    assert bs.read(write_file(f"src;dst;time\n1;2;{text}\n")).contacts["first"].to_pylist() == [
        START_TIME
    ]


@given(st.datetimes(datetime(1971, 1, 1), timezones=st.just(UTC)))
def test_iso_times_round_trip(timestamp):
    frame = pa.table({"src": [1], "dst": [2], "time": [timestamp.isoformat()]})
    assert bs.as_graph(frame).contacts["last"].to_pylist() == [timestamp]


def test_separate_date_column(write_file):
    graph = bs.read(write_file("date,time,src,dst\n2026-03-01,09:00:00,1,2\n"))
    assert graph.contacts["first"].to_pylist() == [START_TIME]


def test_ambiguous_date_is_not_guessed(write_file):
    path = write_file("src,dst,time\n1,2,01/02/2026 09:00\n")
    graph = bs.read(path)
    assert graph.contacts["first"].to_pylist() == [None]
    assert "1 timestamp could not be parsed" in graph.origin.sources[0].notes[0]
    for read_options in ({"time": "time"}, {"start": 0}):
        with pytest.raises(bs.InputError, match=r"line 2 .*01/02/2026.*ISO 8601"):
            bs.read(path, **read_options)


@pytest.mark.parametrize(
    "start", [START_SECONDS + 10, str(START_SECONDS + 10), START_TIME + timedelta(seconds=10)]
)
def test_start_and_end(write_file, flows, start):
    path = write_file(format_zeek_log(flows[:50]))
    graph = bs.read(path, start=start, end=np.datetime64("2026-03-01T09:00:20"))
    assert get_contacts_by_key(graph) == group_flows(flows[10:20])
    with pytest.raises(bs.InputError, match="no edges between start and end"):
        bs.read(path, end="2026-03-01")
    with pytest.raises(bs.InputError, match="start and end require a time column"):
        bs.read(write_file("1 2\n"), start=start)


@given(st.lists(st.from_regex(r"[0-9]{0,4}([.:][0-9]{0,4}){2,4}", fullmatch=True), min_size=1))
def test_ipv4_fast_path_preserves_verbatim_ids(ids):
    frame = pa.table({"source": ids, "target": ["x"] * len(ids), "time": [1] * len(ids)})
    graph = frames.from_frame(frame, options.ReadOptions(), verbatim_ids=True)
    assert set(graph.labels) == {*ids, "x"}


@pytest.mark.usefixtures("cpu")
def test_every_ipv4_octet_length_pattern(write_file):
    hosts = [
        ".".join(parts) for parts in itertools.product(["0", "9", "10", "99", "255"], repeat=4)
    ]
    rows = [(host, "x", START_SECONDS) for host in hosts]
    graph = bs.read(write_file("src,dst,time\n" + format_rows(rows, ",")))
    assert graph.labels.tolist() == [*sorted(hosts, key=ipaddress.IPv4Address), "x"]


@pytest.mark.parametrize("log_format", ["Zeek", "Zeek's JSON", "Argus", "VPC", "Suricata"])
def test_lowercase_log(write_file, flows, log_format):
    text = LOG_WRITERS[log_format](flows[:300])
    assert get_contacts_by_key(bs.read(write_file(text.lower(), "log"))) == get_contacts_by_key(
        bs.read(write_file(text, "log"))
    )


def test_padded_state_in_json(write_file, flows):
    text = LOG_WRITERS["Zeek's JSON"](flows[:300]).replace('"SF"', '" SF "')
    assert get_contacts_by_key(bs.read(write_file(text, "log"))) == group_flows(flows[:300])


@pytest.mark.parametrize(
    ("text", "port"),
    [
        ('"8,000"', 8000),
        ('"443,000"', 443),
        ("22.000", 22),
        ("5.432E+03", 5432),
        ("8.00E+01", 80),
        ("\uff14\uff14\uff13", 443),
    ],
)
def test_port_in_a_spreadsheet_number_format(write_file, text, port):
    graph = bs.read(write_file(f"src,dst,port\n1,2,{text}\n"))
    assert graph.contacts["service"].to_pylist() == [str(port)]


@pytest.mark.parametrize("text", ["4.92E+04", "#DIV/0!"])
def test_port_that_a_spreadsheet_altered_is_rejected(write_file, text):
    with pytest.raises(bs.InputError, match=r"port or protocol .* spreadsheet"):
        bs.read(write_file(f"src,dst,proto,port\n1,2,tcp,{text}\n"))


def test_time_range_of_a_graph_keeps_its_timing_summaries(write_file, flows):
    graph = bs.read(write_file(format_zeek_log(flows[:3000])))
    expected = graph.contact_table.time_lists.to_arrow()
    assert expected.null_count < len(expected)
    assert bs.as_graph(graph, start=START_SECONDS).contact_table.time_lists.to_arrow() == expected


@pytest.mark.parametrize(
    ("text", "expected"), [('"1,772,355,600,000"', START_TIME), ("1.77236E+12", None)]
)
def test_timestamp_in_a_spreadsheet_number_format(write_file, text, expected):
    graph = bs.read(write_file(f"src,dst,time\n1,2,{text}\n"))
    assert graph.contacts["first"].to_pylist() == [expected]


@pytest.mark.parametrize("text", ["tcp.", "\uff54\uff43\uff50"])
def test_misspelled_protocol_is_rejected(write_file, text):
    with pytest.raises(bs.InputError, match="write tcp"):
        bs.read(write_file(f"src,dst,proto,port\n1,2,{text},443\n"))
