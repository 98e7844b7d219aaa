"""Any input gives a result or one of the documented errors.

A panic in a kernel would be a RuntimeError. Set BOTSIEVE_FUZZ to run more examples.
"""

import contextlib
import gzip
import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import draw_graphs, get_edge_set
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from log_formats import format_rows

import botsieve as bs
from botsieve import _core

STORED = Path(__file__).with_name("stored")
ARBITRARY_VALUES = st.one_of(
    st.sampled_from([math.nan, math.inf, -math.inf, -1, 0, 2**31, 2**64, 10**400, 1e308, 5e-324]),
    st.sampled_from([None, True, "2", "exact", b"", [], (1, 2), 1j, np.float32(0.5), np.int8(3)]),
    st.integers(0, 40),
    st.floats(0, 1),
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    ),
)
SMALL_MODEL = bs.Model(60, 2, mean_degree=8)


def count_threads(n):
    with bs.threads(n):
        return _core.get_thread_count()


CALLS = {
    "Graph.from_edges": (bs.Graph.from_edges, {"edges": [(0, 1)], "vertices": 3}),
    "as_graph": (bs.as_graph, {"obj": [(0, 1)], "source": None}),
    "Model": (lambda **arguments: bs.Model(**arguments).sample(), {"n": 30, "d": 2, "p": 0.1}),
    "Model by radius": (
        lambda **arguments: bs.Model(**arguments).sample(),
        {"n": 30, "d": 2, "radius": 0.1},
    ),
    "Model by degree": (
        lambda **arguments: bs.Model(**arguments).clustering,
        {"n": 30, "d": 2, "mean_degree": 1},
    ),
    "sample": (SMALL_MODEL.sample, {"bots": 1, "rng": 0}),
    "geometric_graph": (bs.geometric_graph, {"points": np.eye(3), "radius": 1, "periodic": False}),
    "plant": (bs.plant, {"graph": ..., "bots": 1, "mean_degree": 1, "rng": 0}),
    "fit": (bs.fit, {"graph": ..., "d": 2}),
    "star_sizes": (bs.star_sizes, {"graph": ..., "cap": 3, "method": "greedy", "budget": 9}),
    "isolated_star": (bs.isolated_star, {"graph": ..., "vertex": 0}),
    "average_distance": (
        bs.average_distance,
        {"graph": ..., "sources": 2, "rng": 0, "executor": None},
    ),
    "clustering": (bs.clustering, {"graph": ...}),
    "scatter_scores": (bs.scatter_scores, {"graph": ...}),
    "isolated_star_test": (
        bs.isolated_star_test,
        {"graph": ..., "d": 2, "null": None, "alpha": None},
    ),
    "average_distance_test": (
        bs.average_distance_test,
        {"graph": ..., "d": 2, "radius": 0.1, "epsilon": 0.1, "sources": None},
    ),
    "isolated_star_estimator": (
        bs.isolated_star_estimator,
        {"graph": ..., "k": 1, "d": 2, "epsilon": 0},
    ),
    "kissing_number": (bs.kissing_number, {"d": 2}),
    "xi": (bs.xi, {"n": 30, "k": 2, "p": 0.1, "epsilon": 0}),
    "estimation_risk": (bs.estimation_risk, {"found": [1], "truth": [2]}),
    "calibrate": (
        bs.calibrate,
        {"model": SMALL_MODEL, "statistic": "star", "samples": 2, "method": None},
    ),
    "study": (
        bs.study,
        {"models": SMALL_MODEL, "bots": 1, "samples": 3, "alpha": 0.5, "statistics": "scatter"},
    ),
    "detect": (
        lambda **arguments: bs.detect(**arguments).to_json(),
        {"graph": ..., "alpha": 0.1, "d": 2, "exclude": (), "null": None},
    ),
    "threads": (count_threads, {"n": 1}),
}


@pytest.mark.parametrize("name", CALLS)
@given(data=st.data())
def test_arbitrary_arguments(name, data):
    function, defaults = CALLS[name]
    arguments = defaults | data.draw(
        st.dictionaries(st.sampled_from(list(defaults)), ARBITRARY_VALUES, max_size=2)
    )
    if arguments.get("graph") is ...:
        arguments["graph"] = data.draw(draw_graphs() | st.just(SMALL_MODEL.sample(2, rng=0).graph))
    with contextlib.suppress(bs.InputError, TypeError, MemoryError):
        assert function(**arguments) is not None


@pytest.mark.parametrize("name", CALLS)
def test_an_error_names_its_argument(name):
    function, defaults = CALLS[name]
    defaults = {
        key: SMALL_MODEL.sample(rng=0).graph if value is ... else value
        for key, value in defaults.items()
    }
    for key in defaults.keys() - {"obj"}:
        with pytest.raises((bs.InputError, TypeError), match=rf"\b{key}\b"):
            function(**defaults | {key: math.nan})


@st.composite
def corrupt_bytes(draw, content):
    insertions = st.sampled_from(
        [b'"', b"\n", b"\r", b",", b" ", b"#", b"-", b"9" * 11, b"\xff", b"[", b"null"]
    )
    for _ in range(draw(st.integers(1, 4))):
        index, deleted_count = (
            draw(st.integers(0, len(content))),
            draw(st.sampled_from([0, 1, 2, 9, 10**6])),
        )
        content = (
            content[:index]
            + draw(insertions | st.binary(max_size=3))
            + content[index + deleted_count :]
        )
    return content


SAMPLES = {
    "a.csv": b'Title\n# note\nsrc,x,dst\n1,"a ""b""",2\r\n2,,h\n',
    "a.txt": b"% 3\n1 2 .5\n2\t3 1\n3 4 {}\n",
    "names": b"ann;bo\nbo;cy\n",
    "flows": b"ts,sa,da\n1,10.0.0.1,::1\nSummary\n",
    "a.gz": gzip.compress(b"1 2\n2 3\n", mtime=0),
    "a.jsonl": b'{"src": 1, "dst": "a"}\n{"src": 2, "dst": "b"}\n',
    "conn.log": b"#separator \\x09\n"
    + b"#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\n"
    + b"1772355600.5\t10.0.0.1\t4000\t2001:db8::2\t443\ttcp\n" * 4
    + b"#close\n#fields\tid.resp_h\tid.orig_h\n10.0.0.3\t-\n",
    "argus": b"StartTime,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotBytes,SrcBytes\n"
    + b"2026/03/01 09:00:00.1,tcp,10.0.0.1,0x1f90,  <?>,10.0.0.2,5000,FPA_RA,90,60\n" * 3
    + b"Mar 1 2026 9:00 PM,icmp,10.0.0.1:80,3,->,[::1]:9,0,URP,9,9\n",
    "vpc": b"2 111122223333 eni-1 10.0.0.1 10.0.0.2 5100 8080 6 3 180 177 178 ACCEPT OK\n"
    b"2 111122223333 eni-1 10.0.0.2 10.0.0.1 8080 5100 6 1 40 177 178 REJECT OK\n" * 2,
    "eve.json": b'[{"flow_id": 1, "src_ip": "10.0.0.1", "dest_ip": "\\u003a:1", "x": [{}],\n'
    b' "flow": {"start": "2026-03-01T09:00:00+0100", "pkts_toclient": 2}, "dest_port": 53},\n' * 2,
    "durations.csv": b"ts,id.orig_h,id.resp_h,id.resp_p,proto,duration,orig_bytes,resp_bytes\r\n"
    + b"1772355600.5,::ffff:10.0.0.1,10.0.0.2,443,tcp,1.250000,1.234E+03,-\r\n" * 3
    + b'1772355609,10.0.0.1, 10.0.0.2 ,53,"udp",0:01:02,"1,234",7\r\n' * 3,
    "fortigate": b'date=2026-03-01 time=09:00:00 logid="0000000020" type="traffic" srcip=10.0.0.1 '
    b'srcport=5000 dstip=10.0.0.2 dstport=443 proto=6 action="close" duration=5 rcvdpkt=2\n' * 3,
    "azure.json": b'{"flowTuples": ["1772355600,10.0.0.1,10.0.0.2,4000,443,T,O,A,E,1,2,3,4"]}',
    "contacts.parquet": (STORED / "contacts-v1.parquet").read_bytes(),
    "contacts.arrow": (STORED / "contacts-v1.arrow").read_bytes(),
    "a.mtx": b"%%MatrixMarket matrix coordinate real general\n"
    b"% botsieve-labels-v1 [4, 5, 6]\n3 3 2\n1 2 1\n2 3 1\n",
    "a.graph": b"3 2 1\n2 5\n1 5 3 5\n2 5\n",
}


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_corrupt_files(write_file, name, data):
    path = write_file(data.draw(corrupt_bytes(SAMPLES[name])), name)
    try:
        outcome = len(get_edge_set(bs.read(path))) > 0
    except (bs.InputError, MemoryError) as error:
        outcome = str(path) in str(error) and str(error).isprintable()
    assert outcome


FLOW_HEADERS = [
    "start,srcaddr,srcport,dstaddr,dstport,protocol,tcp-flags,bytes,end,interface-id",
    "StartTime,SrcAddr,Sport,DstAddr,Dport,Proto,State,SrcBytes,Dur,Dir",
    "ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,conn_state,orig_bytes,duration,uid",
    "time,src,sport,dst,dport,proto,state,bytes,duration,note",
]
ENDPOINTS = [
    st.sampled_from(["10.0.0.1", "10.0.0.2", "2001:db8::3"]),
    st.sampled_from([0, 53, 4000, 4001, 4002, 4003, 4004, 50000, ""]),
]
VALID_ROW = 1772355600, "10.0.0.8", 50000, "10.0.0.9", 443, 6, "", 40, "", "->"
FLOW_ROWS = st.tuples(
    st.integers(1772355600, 1772355609) | st.sampled_from(["", 0, 2**62, "0001-01-01"]),
    *ENDPOINTS * 2,
    st.sampled_from([6, 6, 17, 1, "", "other"]),
    st.sampled_from(["", 2, 18, 20, "SF", "OTH", "S_RA", "PA_PA", "URP"]),
    st.sampled_from(["", 40, 900, 2**63 - 1, 2**64 - 1]),
    st.sampled_from(["", 0.5, 3, 1772355610]),
    st.sampled_from(["->", "<?>"]),
)


@pytest.mark.parametrize("header", FLOW_HEADERS, ids=["VPC", "Argus", "Zeek", "generic"])
@settings(max_examples=settings().max_examples // 5)
@given(rows=st.lists(FLOW_ROWS, min_size=2, max_size=40), data=st.data())
def test_contacts_ignore_row_order_and_file_split(write_file, header, rows, data):
    def read_parts(parts, executor=None):
        paths = [
            write_file(f"{header}\n{format_rows([VALID_ROW, *part], ',')}", f"{index}.csv")
            for index, part in enumerate(parts)
        ]
        contacts = bs.read(paths, executor=executor).contact_table
        return contacts.encode_values(), contacts.source.tolist(), contacts.target.tolist()

    shuffled = data.draw(st.permutations(rows))
    with ThreadPoolExecutor(1) as pool:
        assert read_parts([shuffled[0::2], shuffled[1::2]], pool) == read_parts(
            [rows[:1], rows[1:]]
        )


@given(corrupt_bytes((STORED / "null-v1.json").read_bytes()))
def test_corrupt_null_is_rejected_or_unchanged(write_file, content):
    with contextlib.suppress(bs.InputError):
        assert bs.Null.load(write_file(content)) == bs.Null.load(STORED / "null-v1.json")


@given(st.data())
def test_null_with_invalid_fields_is_rejected_or_unchanged(write_file, data):
    stored = json.loads((STORED / "null-v1.json").read_text())
    part = data.draw(st.sampled_from([stored, stored["model"]]))
    values = st.recursive(
        st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3
    )
    part[data.draw(st.sampled_from(list(part)))] = data.draw(values)
    with contextlib.suppress(bs.InputError):
        assert bs.Null.load(write_file(json.dumps(stored))) == bs.Null.load(STORED / "null-v1.json")


@given(corrupt_bytes((STORED / "checkpoint-v1.jsonl").read_bytes()))
def test_corrupt_checkpoint_is_rejected_or_recovered(write_file, tmp_path, content):
    def resume(path):
        return bs.study(
            bs.Model(100, 2, mean_degree=8), bots=2, samples=19, rng=0, checkpoint=path
        ).table

    expected = resume(shutil.copy(STORED / "checkpoint-v1.jsonl", tmp_path))
    with contextlib.suppress(bs.InputError):
        assert resume(write_file(content)) == expected
