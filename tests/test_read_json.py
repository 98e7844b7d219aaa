"""The JSON shape cache gives the same results as the full scanner."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from log_formats import START_SECONDS, snapshot_graph

import botsieve as bs

HOSTS = st.sampled_from(["10.0.0.1", "10.0.0.22", "fe80::1", "a,b", 'q"', "é", "}", 7, None])
NOTES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab",:{}[]\\ \n', max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)
RECORDS = st.fixed_dictionaries(
    {
        "ts": st.integers(START_SECONDS, START_SECONDS + 99),
        "note": NOTES,
        "id.orig_h": HOSTS,
        "id.resp_h": HOSTS,
        "id.resp_p": st.sampled_from([22, 443, "80"]),
        "conn_state": st.sampled_from(["SF", "S0", None]),
    }
)
TYPICAL_RECORD = {
    "ts": START_SECONDS,
    "note": "x",
    "id.orig_h": "10.0.0.3",
    "id.resp_h": "10.0.0.4",
}
TYPICAL_RECORD |= {"id.resp_p": 53, "conn_state": "SF"}


def try_read(path):
    try:
        graph = bs.read(path)
    except bs.InputError:
        return "rejected"
    return snapshot_graph(graph), graph.origin.rows, graph.origin.skipped


def read_with_and_without_cache(write_file, lines, newline="\n"):
    """Read `lines` as they are, and with a unique key in each so that the cache misses.

    The last lines of a file always go to the scanner, hence the padding records.
    """
    lines = [json.dumps(TYPICAL_RECORD)] * 3 + lines + [json.dumps(TYPICAL_RECORD)] * 3
    uncached_lines = [
        line.replace("{", f'{{"key{index}":0,', 1) for index, line in enumerate(lines)
    ]
    return [
        try_read(write_file(newline.join(variant) + newline, "log.json"))
        for variant in (lines, uncached_lines)
    ]


@pytest.mark.usefixtures("cpu")
@given(
    records=st.lists(
        RECORDS | RECORDS.map(lambda record: dict(reversed(record.items()))), max_size=8
    ),
    is_ascii=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_cache_matches_scanner_on_arbitrary_values(write_file, records, is_ascii, newline):
    lines = [json.dumps(record, ensure_ascii=is_ascii) for record in records for _ in range(2)]
    cached, scanned = read_with_and_without_cache(write_file, lines, newline)
    assert cached == scanned != "rejected"


@pytest.mark.parametrize("byte", ["", *'"\\,:{}[] x1'])
def test_cache_matches_scanner_on_a_corrupt_byte(write_file, byte):
    line = json.dumps(TYPICAL_RECORD)
    for index in range(1, len(line)):
        cached, scanned = read_with_and_without_cache(
            write_file, [line[:index] + byte + line[index + 1 :]]
        )
        assert cached == scanned, index
