"""Inputs that are easy to misparse silently, or to reject wrongly."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import get_edge_set, make_edge_set

import botsieve as bs

CASES_DIRECTORY = Path(__file__).with_name("cases")
CASES = json.loads(CASES_DIRECTORY.with_suffix(".json").read_text())
A, B, C = "10.0.0.1", "10.0.0.2", "2001:db8::1"
RING = [(f"10.0.1.{index}", f"10.0.1.{(index + 1) % 200}") for index in range(200)]
TEXT = "".join(f"{a},{b}\n" for a, b in RING)
NUMBERS = "".join(f"{index},{index + 1}\n" for index in range(6000))


@pytest.mark.parametrize("name", CASES)
def test_cases(name):
    case = CASES[name]
    if "error" in case or name in ("pq-delta", "nfdump-default.txt"):
        with pytest.raises(bs.InputError, match=case.get("error", "Delta table|nfdump -6 -o csv")):
            bs.read(CASES_DIRECTORY / name)
        return
    graph = bs.read(CASES_DIRECTORY / name, **case.get("options", {}))
    assert (graph.n, graph.m) == (case["n"], case["m"])
    assert sorted(graph.labels) == case.get("labels", sorted(graph.labels))


@pytest.mark.parametrize(
    "second",
    [
        f"dst,port,src\n{B},80,{A}\n",
        f"port,src,dst\n80,{A},{B}\n",
        f"to,from,port,bytes\n{B},{A},80,1\n",
        f"# port,dst,src\n80,{B},{A}\n",
    ],
)
def test_later_header_redefines_columns(write_file, second):
    graph = bs.read(write_file("src,dst,port\n" + TEXT.replace("\n", ",22\n") + second))
    assert graph.m == 201
    assert graph.contacts.to_pylist()[0].items() >= {("source", A), ("service", "80")}


def test_comment_that_mentions_columns_is_not_a_header(write_file):
    text = "w src dst\n9 1 2\n# from here on src and dst are new\n9 2 3\nW SRC DST\n9 3 4\n"
    assert get_edge_set(bs.read(write_file(text))) == make_edge_set((1, 2), (2, 3), (3, 4))


def test_json_keys_may_appear_late_but_endpoints_cannot_change(write_file):
    first = "".join(json.dumps({"src": a, "dst": b}) + "\n" for a, b in RING) * 150
    late = bs.read(write_file(first + json.dumps({"dst_port": 80, "src": A, "dst": B})))
    assert late.contacts["service"].drop_null().to_pylist() == ["80"]
    with pytest.raises(bs.InputError, match="cannot tell"):
        bs.read(write_file(first + json.dumps({"from": A, "to": B})))


def test_string_ids_are_not_parsed_as_integers(write_file):
    frame = pa.table({"src": ["1"], "dst": ["2"], "time": [5]})
    for graph in (bs.read(write_file('{"src": "1", "dst": "2"}')), bs.as_graph(frame)):
        assert graph.labels.tolist() == ["1", "2"]


def test_json_escapes(write_file):
    names = ['a"b', "é\n", "\U0001f600", "c\\"]
    text = "".join(json.dumps({"x": [{"src": "}"}], "src": x, "dst": "z"}) + "\n" for x in names)
    assert set(bs.read(write_file(text)).labels) == {*names, "z"}


def test_many_skipped_rows_set_a_data_quality_warning(write_file):
    assert bs.read(write_file(TEXT + f"{A},\n" * 5)).origin.data_quality_warning is None
    assert (
        "200 of 400 rows" in bs.read(write_file(TEXT + f"{A},\n" * 200)).origin.data_quality_warning
    )
    assert (
        "200 of 400 rows"
        in bs.read(write_file(TEXT + f"{A},443\n" * 200)).origin.data_quality_warning
    )


MATRIX = np.random.default_rng(0).integers(2, size=(60, 60))
EDGES = np.random.default_rng(0).integers(100, size=(400, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timestamp,message\n1,up\n2,down\n", "0: 'timestamp', 1: 'message'"),
        (f"host,n\n{A},3\n{B},4\n", "cannot tell"),
        (f"{A},443\n{B},22\n", "cannot tell"),
        ("2026-03-01 09:00,a\n2026-03-01 09:01,a\n", "cannot tell"),
        ("tcp,pc1,pc2\nudp,pc2,pc3\ntcp,pc3,pc1\n", "cannot tell"),
        ("      3 17 42\n     12 42 5\n", "uniq -c"),
        (
            "".join(f"{index % 3 + 1} {a} {b}\n" for index, (a, b) in enumerate(EDGES)),
            "cannot tell",
        ),
        (
            "".join(f"{index * 7 % 400} {a} {b}\n" for index, (a, b) in enumerate(EDGES)),
            "cannot tell",
        ),
        ("3 17 42\n1 42 5\n2 5 17\n", "cannot tell"),
        ("a -> b\nb -> c\n", "cannot tell"),
        (pd.DataFrame(MATRIX).to_csv(header=False, index=False), "is a matrix"),
        (pd.DataFrame(MATRIX).add_prefix("v").add_prefix("v", axis=0).to_csv(), "is a matrix"),
        ("(0, 0) (0, 1) 1.5\n(0, 1) (1, 1) 2\n", "tuples"),
        (TEXT + "2001:db..::aa:10,10.0.0.1\n", "-6"),
        ("src,dst,time\n1,2,46082.375\n", "a spreadsheet's days"),
        (NUMBERS + "7.0,8\n", r"7\.0"),
        (NUMBERS + "1.23457E+17,8\n", "spreadsheet has rounded"),
        (f"src,dst,port\n{A},{B},1\n{A},10.\n{A},{B},2\n", "line 3"),
        (f'{{"src": "{A}", "dst": "{B}"}}\n{{"src": "1\n{{"src": 1, "dst": 2}}\n', "line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_input_that_is_not_an_edge_list_is_rejected(write_file, text, message):
    with pytest.raises(bs.InputError, match=message):
        bs.read(write_file(text))


def test_weight_column_is_not_mistaken_for_an_endpoint(write_file):
    for max_weight in (1, 5, 1000):
        weights = np.random.default_rng(1).integers(1, max_weight + 1, len(EDGES))
        text = "".join(f"{a} {b} {w}\n" for (a, b), w in zip(EDGES, weights, strict=True))
        assert get_edge_set(bs.read(write_file(text))) == get_edge_set(bs.as_graph(EDGES))


def test_ids_are_validated_across_files(write_file):
    with pytest.raises(bs.InputError, match=r"7\.0"):
        bs.read([write_file(NUMBERS, "a"), write_file("7.0,8.0\n", "b")])


def read_in_every_format(write_file, rows):
    table = pa.table(list(map(list, zip(*rows, strict=True))), ["src", "dst"])
    pyarrow.parquet.write_table(table, path := write_file("", "a.parquet"))
    yield bs.read(path)
    yield bs.read(write_file("".join(f"{a},{b}\n" for a, b in rows)))
    yield bs.read(write_file("src,dst,port\n" + "".join(f"{a},{b},1\n" for a, b in rows)))
    yield bs.read(write_file("".join(json.dumps(row) + "\n" for row in table.to_pylist())))
    yield from map(bs.as_graph, (table.to_pandas(), np.array(rows), rows))


def test_address_notations_merge_into_one_vertex(write_file):
    rows = [(C, A), ("2001:0DB8:0:0:0:0:0:1", "::ffff:10.0.0.1"), (f"\xa0{C}", "010.000.000.001")]
    for graph in read_in_every_format(write_file, rows):
        assert graph.labels.tolist() == [A, C]
    packed = pa.table({"src_ip": [167772161], "dst_ip": [167772162]})
    assert bs.as_graph(packed).labels.tolist() == [A, B]


@pytest.mark.parametrize("placeholder", ["NULL", "NA", "\\N", "nan", "-"])
def test_missing_values_among_addresses(write_file, placeholder):
    for graph in read_in_every_format(write_file, [(a, placeholder) for a, _ in RING[:10]] + RING):
        assert (get_edge_set(graph), graph.n, graph.origin.skipped) == (
            make_edge_set(*RING),
            200,
            10,
        )


def test_missing_values_in_arrays_and_among_integers(write_file):
    assert bs.as_graph(np.array([*RING, (A, pd.NA)], object)).origin.skipped == 1
    assert bs.read(write_file("1,2\n2,NA\n")).labels.tolist() == [1, 2]


@pytest.mark.parametrize(
    "text",
    [
        f"src,dst\n---,---\n{TEXT}",
        f"src,dst\n-------\n{TEXT}",
        f"src,dst\n{TEXT}Total,11000\n",
        f"src,dst\n{TEXT}{A},10.1.",
        f"src,dst\n{TEXT}{A},2001:db8",
        f"src,dst\n{TEXT}10.1.",
        "src,dst,port\n" + TEXT.replace("\n", ",22\n") + f"{A},{B}",
        "".join(json.dumps({"src": a, "dst": b}) + "\n" for a, b in RING) + '{"src": "10.1',
        b"src,dst,Label\n" + TEXT.encode().replace(b"\n", b",a\x96b\n"),
        b"src,dst,port,Label\n" + TEXT.encode().replace(b"\n", b",1,a\x96b\n"),
    ],
    ids=range(10),
)
def test_recoverable_defect_is_skipped_and_counted(write_file, text):
    graph = bs.read(write_file(text))
    source = graph.origin.sources[0]
    assert (graph.n, get_edge_set(graph)) == (200, make_edge_set(*RING))
    assert graph.origin.skipped or source.ignored_lines or source.notes


def test_quotes_and_digit_groups_do_not_change_a_contact(write_file):
    header = "StartTime,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State\n"
    plain = header + "2026/03/21 09:00:00,tcp,192.0.2.1,40000,   ->,192.0.2.2,5100,S_\n"
    expected = bs.read(write_file(plain)).contacts.to_pylist()
    assert (expected[0]["service"], expected[0]["answered"]) == ("tcp/5100", False)
    changes = [("   ->", '"   ->"'), ("5100", "5\u00a0100"), ("5100", '"5,100"')]
    changes += [("2026/03/21", "21/03/2026"), ("2026/03/21", "3/21/2026")]
    for old, new in changes:
        assert bs.read(write_file(plain.replace(old, new))).contacts.to_pylist() == expected
