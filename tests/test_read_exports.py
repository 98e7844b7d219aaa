"""Exports of firewalls, endpoint agents and flow collectors, and the `columns` option."""

import json
import os
import random
from contextlib import suppress

import pyarrow as pa
import pytest
from export_formats import DURATION_SECONDS, EXPORT_WRITERS, PARTIAL_WRITERS, to_fields
from hypothesis import given
from hypothesis import strategies as st
from log_formats import START_SECONDS, A, B, generate_flows, get_answered_by_contact, group_flows

import botsieve as bs
from botsieve.files.firewall_messages import format_plain_pairs, parse_message

WRITERS = EXPORT_WRITERS | PARTIAL_WRITERS
UFW_LINE = f"[UFW BLOCK] IN=eth0 OUT= SRC={A} DST={B} PROTO=TCP SPT=50000 DPT=445 SYN URGP=0\n"


@pytest.fixture(scope="module")
def day():
    """Flows on 1 March, a date whose day and month are ambiguous, to well-known ports."""
    return [flow for flow in generate_flows()[:1000] if flow[4] < 1024]


@pytest.mark.parametrize("name", WRITERS)
def test_same_contacts_in_each_format(write_file, day, name):
    graph, expected = bs.read(write_file(WRITERS[name](day))), group_flows(day)
    assert graph.origin.sources[0].format == name
    columns = ["first", "last", "count", "answered"][: 4 if name in EXPORT_WRITERS else 3]
    assert {
        (row["source"], row["target"], row["service"]): tuple(row[column] for column in columns)
        for row in graph.contacts.to_pylist()
    } == {key: values[: len(columns)] for key, values in expected.items()}


@pytest.mark.parametrize("name", sorted(EXPORT_WRITERS.keys() - {"Hubble log"}))
def test_same_totals_in_each_format(write_file, day, name):
    contacts, rows = bs.read(write_file(WRITERS[name](day))).contacts, to_fields(day)
    expected = {
        "bytes_sent": sum(row["sent_bytes"] for row in rows),
        "bytes_received": sum(row["bytes"] for row in rows),
        "duration": 0 if name == "Sentinel CommonSecurityLog" else DURATION_SECONDS * len(rows),
    }
    assert {
        column: sum(contacts[column].drop_null().to_pylist()) for column in expected
    } == expected


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("Mar  1 09:00:00 fw kernel: ", "2026-03-01 09:00"),
        ("<4>Dec 31 23:00:00 kernel: [ 12.345678] ", "2025-12-31 23:00"),
        ("Feb 29 09:00:00 2001:db8::1 kernel: ", "2024-02-29 09:00"),
        ("2026-03-01T10:00:00.5+01:00 fw kernel: ", "2026-03-01 09:00"),
        ('<4>1 2026-03-01T09:00:00Z fw kernel - - [meta a="\\]"] ', "2026-03-01 09:00"),
    ],
)
def test_syslog_prefix_gives_the_time(write_file, prefix, expected):
    path = write_file(f"{prefix}eth0: link up\n{prefix}{UFW_LINE}")
    os.utime(path, (START_SECONDS, START_SECONDS))
    graph = bs.read(path)
    assert get_answered_by_contact(graph) == {(A, B, "tcp/445"): False}
    assert str(graph.contacts["first"][0]).startswith(expected)
    assert graph.origin.sources[0].notes[0].startswith("1 line skipped")


def test_defender_header_may_follow_a_title_in_any_case(write_file, day):
    header, rows = (text := WRITERS["Defender log"](day[:9])).split("\n", 1)
    variant = write_file(f"Network events\n\n{header.upper()}\n{rows}", "variant.csv")
    assert bs.read(variant).contacts == bs.read(write_file(text)).contacts


def test_text_in_a_quoted_value_is_not_a_key(write_file):
    graph = bs.read(write_file(f'msg="a \\" src=10.9.9.9" src={A} dst={B} dpt=22\n'))
    assert graph.labels.tolist() == [A, B]
    assert graph.origin.sources[0].format == "key=value lines"


def test_truncated_last_message_is_skipped(write_file):
    graph = bs.read(write_file(UFW_LINE + UFW_LINE[: UFW_LINE.index("445") + 2]))
    assert graph.contacts["service"].to_pylist() == ["tcp/445"]
    assert graph.origin.sources[0].notes == ("1 truncated last row skipped",)


def test_messages_span_blocks(write_file):
    line = UFW_LINE.replace("URGP=0\n", f"PADDING={'0' * 2000}\r\n")
    assert bs.read(write_file(line * 2000)).origin.rows == 2000


def test_columns_maps_roles_to_names(write_file):
    record = {"left": A, "right": B, "svc": 22, "l4": "tcp", "verdict": "deny"}
    columns = dict(
        zip(["source", "target", "target_port", "protocol", "action"], record, strict=True)
    )
    table = pa.Table.from_pylist([record])
    texts = [
        json.dumps(record),
        " ".join(f"{key}={value}" for key, value in record.items()),
        ",".join(record) + "\n" + ",".join(map(str, record.values())),
    ]
    graphs = [bs.read(write_file(text + "\n"), columns=columns) for text in texts]
    for graph in [*graphs, bs.as_graph(table, columns=columns)]:
        assert get_answered_by_contact(graph) == {(A, B, "tcp/22"): False}
    with pytest.raises(bs.InputError, match="the roles are source, target"):
        bs.as_graph(table, columns={"port": "svc"})
    with pytest.raises(bs.InputError, match="bytes='tx' is not a column"):
        bs.as_graph(table, columns=columns | {"bytes": "tx"})
    with pytest.raises(bs.InputError, match="both"):
        bs.as_graph(table, source="left", columns=columns)


def test_report_names_the_missing_fields(write_file, day):
    graph = bs.read(write_file(WRITERS["Sysmon log"](day[:20])))
    assert graph.origin.missing_fields == ("outcome", "bytes")
    assert "found time, service; no outcome, so" in bs.detect(graph).to_text(width=200)
    assert bs.read(write_file(WRITERS["Zeek log"](day[:20]))).origin.missing_fields == ()
    assert bs.read(write_file("follower,followee\nann,bo\n")).origin.missing_fields == ()


def test_follower_columns_are_directed(write_file):
    graph = bs.read(write_file("followee,follower\nann,bo\n"))
    assert graph.contacts["source"].to_pylist() == ["bo"]


def test_wireshark_packet_list_is_refused(write_file):
    text = f"No.,Time,Source,Destination,Protocol,Length,Info\n1,0.0,{A},{B},TCP,58,1 > 2 [SYN]\n"
    with pytest.raises(bs.InputError, match="tshark -r"):
        bs.read(write_file(text))


def mutate_bytes(data, rng):
    tokens = [
        *(bytes([byte]) for byte in b'",=\n\r\0\xff\\[]{} -'),
        b"",
        b"9" * 30,
        b"null",
        b"\\ud800",
    ]
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        data[start : start + rng.choice([0, 1, 1, 8, 60])] = rng.choice(tokens)
    return bytes(data)


@pytest.mark.parametrize("name", WRITERS)
def test_mutated_export_is_read_or_refused(tmp_path, day, name):
    rng, data, path = random.Random(0), WRITERS[name](day[:3]).encode(), tmp_path / "input.log"
    for _ in range(int(os.environ.get("BOTSIEVE_FUZZ_ROUNDS", "10"))):
        path.write_bytes(mutate_bytes(data, rng))
        with suppress(bs.InputError):
            assert 1 <= bs.read(path).m <= 6


def test_zeek_payload_bytes_are_used_without_ip_bytes(write_file):
    header = "id.orig_h,id.resp_h,id.resp_p,proto,conn_state,orig_bytes,resp_bytes"
    [contact] = bs.read(write_file(f"{header}\n{A},{B},443,tcp,SF,700,40\n")).contacts.to_pylist()
    assert (contact["answered"], contact["bytes_sent"], contact["bytes_received"]) == (
        True,
        700,
        40,
    )


KEYS = st.sampled_from(["a", "b_1", "c.d", ""])
VALUES = st.text('x1 =",;\\é\t', max_size=3)


@given(st.lists(st.tuples(KEYS, VALUES | VALUES.map('"{}"'.format)), min_size=2, max_size=3))
def test_fast_path_for_pairs_matches_the_parser(pairs):
    message = " ".join(f"{key}={value}" for key, value in pairs)
    members = format_plain_pairs(message)
    assert members is None or json.loads(f"{{{members}}}") == parse_message(message, "")
    assert format_plain_pairs('a="x y=z" b= c=""') == '"a":"x y=z","b":"","c":""'
