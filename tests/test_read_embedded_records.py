"""Logs that Azure, CloudWatch and query APIs embed in one document are streamed."""

import gzip
import json

import pytest
from log_formats import START_SECONDS, A, B, format_azure_log, get_answered_by_contact

import botsieve as bs
from botsieve.files import json_events

VPC_ROW = f"2 123456789012 eni-1 {A} {B} 50000 22 6 1 60 {START_SECONDS} {START_SECONDS} REJECT OK"
AZURE_LOG = format_azure_log([(START_SECONDS, A, 50000, B, 22, "tcp", "REJ")])


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"logEvents": [{"id": "1", "message": VPC_ROW}]}) * 2,
        f'@timestamp,@message\n1,"{VPC_ROW}"\n\n2,{VPC_ROW}\n',
        json.dumps({"results": [[{"field": "@message", "value": VPC_ROW}, {"value": "x"}]] * 2}),
        AZURE_LOG + "\n" + AZURE_LOG,
    ],
    ids=["CloudWatch JSON", "CloudWatch CSV", "Logs Insights", "Azure"],
)
def test_rows_may_span_chunks(write_file, monkeypatch, text):
    monkeypatch.setattr(json_events, "_CHUNK_BYTES", 7)
    graph = bs.read(write_file(gzip.compress(text.encode())))
    assert (get_answered_by_contact(graph), graph.origin.rows) == ({(A, B, "tcp/22"): False}, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AZURE_LOG[:-3], "truncated or corrupt"),
        (AZURE_LOG.replace("]", "}", 1), "truncated or corrupt"),
        ('{"flowTuples": ["' + "x" * 2**21, "longer than the limit of 1 MiB"),
        ('{"Results": [{"id.orig_h": 1, "id.resp_h": 2, "x": ' + "[" * 300, "nested deeper"),
        (f"timestamp,message\n1,{VPC_ROW}\n2\n", "line 3 has 1 field"),
        (f'timestamp,message\n1,{VPC_ROW}\n2,"2 1', "line 3 is not valid CSV"),
    ],
    ids=range(6),
)
def test_invalid_document_is_rejected(write_file, monkeypatch, text, message):
    monkeypatch.setattr(json_events, "_MAX_VALUE_BYTES", 1 << 20)
    with pytest.raises(bs.InputError, match=message):
        bs.read(write_file(gzip.compress(text.encode())))


def test_array_inside_a_record_is_not_a_list_of_records(write_file):
    record = {"related": [{"id.orig_h": "x", "id.resp_h": "y"}], "src": A, "dst": B}
    assert bs.read(write_file(json.dumps(record) + "\n")).labels.tolist() == [A, B]
