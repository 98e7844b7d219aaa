"""The same flows in each tool's log format, and the contacts that reading them must give."""

import json
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from helpers import get_edge_set

A, B, C = "10.0.0.1", "10.0.0.2", "2001:db8::3"
START_TIME = datetime(2026, 3, 1, 9, tzinfo=UTC)
START_SECONDS = int(START_TIME.timestamp())
VPC_HEADER = "srcaddr dstaddr srcport dstport protocol start action log-status\n"


def get_answered_by_contact(graph):
    rows = graph.contacts.to_pylist()
    return {(row["source"], row["target"], row["service"]): row["answered"] for row in rows}


def format_rows(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def generate_flows():
    """Generate flows with NAT-like client ports, and with some services on high ports."""
    rng = np.random.default_rng(0)
    hosts = [f"10.0.{index // 9}.{index * 3}" for index in range(30)] + [
        f"2001:db8::{index}" for index in (1, 2)
    ]
    services = [("tcp", 443), ("udp", 53), ("tcp", 3389), ("tcp", 2049), ("udp", 51413)]
    rows = []
    for index in range(12_000):
        source, target = rng.choice(hosts, 2, replace=False).tolist()
        protocol, port = services[rng.integers(5)]
        state = rng.choice(["SF", "SF", "S0", "REJ"]) if port < 32768 else "SF"
        client_port = int(rng.integers(4000, 51_000))
        rows.append(
            (START_SECONDS + index, source, client_port, target, port, protocol, str(state))
        )
    return rows


ZEEK_FIELDS = ["ts", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "conn_state"]


def format_zeek_log(flows):
    return "#separator \\x09\n" + format_rows([["#fields", *ZEEK_FIELDS], *flows], "\t")


def to_unidirectional(flows):
    for time, source, client_port, target, port, protocol, state in flows:
        number = {"tcp": 6, "udp": 17}[protocol]
        yield (
            source,
            target,
            client_port,
            port,
            number,
            time,
            "REJECT" if state == "REJ" else "ACCEPT",
        )
        if state == "SF":
            yield target, source, port, client_port, number, time, "ACCEPT"


def to_argus_rows(flows):
    states = {"tcp": {"SF": "FSPA_FSPA", "S0": "S_", "REJ": "S_RA"}}
    states["udp"] = {"SF": "CON", "S0": "INT", "REJ": "INT"}
    yield "StartTime", "Proto", "SrcAddr", "Sport", "Dir", "DstAddr", "Dport", "State"
    for time, source, client_port, target, port, protocol, state in flows:
        timestamp = f"{datetime.fromtimestamp(time, UTC):%Y/%m/%d %H:%M:%S.%f}"
        yield (
            timestamp,
            protocol,
            source,
            client_port,
            "   ->",
            target,
            port,
            states[protocol][state],
        )


def to_suricata_record(flow):
    time, source, client_port, target, port, protocol, state = flow
    record = {"timestamp": "2030-01-01T00:00:00+0000", "flow_id": 1, "event_type": "flow"}
    record |= {"src_ip": source, "src_port": client_port, "dest_ip": target, "dest_port": port}
    start = datetime.fromtimestamp(time, UTC).isoformat()
    is_reset = (protocol, state) == ("tcp", "REJ")
    record["flow"] = {"pkts_toclient": int(state == "SF" or is_reset), "start": start}
    return (
        record | {"proto": protocol.upper()} | ({"tcp": {"tcp_flags_tc": "14"}} if is_reset else {})
    )


def to_elastic_record(flow):
    time, source, client_port, target, port, protocol, state = flow
    return {
        "_source": {
            "@timestamp": 1000 * time,
            "source": {"ip": source, "port": client_port},
            "destination": {"ip": target, "port": port, "packets": int(state == "SF")},
            "network": {"transport": protocol},
        }
    }


def format_azure_log(flows):
    tuples = [
        f"{time},{a},{b},{client_port},{port},{protocol[0].upper()},O,{'AD'[state == 'REJ']},"
        f"E,1,60,{int(state == 'SF')},0"
        for time, a, client_port, b, port, protocol, state in flows
    ]
    return json.dumps({"records": [{"properties": {"flows": [{"flowTuples": tuples}]}}]})


def to_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def to_arrow_table(flows):
    return pa.table(list(map(list, zip(*flows, strict=True))), ZEEK_FIELDS)


def to_parquet(table):
    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(table, sink, row_group_size=2500)
    return sink.getvalue().to_pybytes()


LOG_WRITERS = {
    "Zeek": format_zeek_log,
    "Zeek with CRLF": lambda flows: format_zeek_log(flows).replace("\n", "\r\n"),
    "Zeek's JSON": lambda flows: to_json_lines(
        dict(zip(ZEEK_FIELDS, flow, strict=True)) for flow in flows
    ),
    "quoted CSV": lambda flows: (
        '"' + format_rows([ZEEK_FIELDS, *flows], '","').replace("\n", '"\n"')[:-1]
    ),
    "Parquet": lambda flows: to_parquet(to_arrow_table(flows)),
    "Argus": lambda flows: format_rows(to_argus_rows(flows), ","),
    "VPC": lambda flows: (
        VPC_HEADER + format_rows(sorted((*row, "OK") for row in to_unidirectional(flows)))
    ),
    "one-way CSV": lambda flows: (
        "src,dst,sport,dport,proto,time,action\n" + format_rows(to_unidirectional(flows), ",")
    ),
    "Suricata": lambda flows: to_json_lines(map(to_suricata_record, flows)),
    "Elastic array": lambda flows: json.dumps(list(map(to_elastic_record, flows)), indent=1),
    "Azure": format_azure_log,
}


def group_flows(flows):
    """Aggregate `flows` into contacts, as a naive reference for the reducer."""
    contacts = {}
    for time, source, _, target, port, protocol, state in flows:
        timestamp = datetime.fromtimestamp(time, UTC)
        first, _, count, answered = contacts.get(
            key := (source, target, f"{protocol}/{port}"), (timestamp, 0, 0, False)
        )
        contacts[key] = first, timestamp, count + 1, answered or state == "SF"
    return contacts


def get_contacts_by_key(graph):
    rows = (tuple(row.values()) for row in graph.contacts.to_pylist())
    return {row[:3]: row[3:7] for row in rows}


def snapshot_graph(graph):
    """Return all of the contents of `graph` as values that can be compared."""
    sides, contacts = graph.sides, graph.contact_table
    ordered_pairs = graph.ordered_pairs and set(zip(*graph.ordered_pairs, strict=True))
    contact_data = contacts and (
        graph.contacts.to_pylist(),
        contacts.outcome.tolist(),
        contacts.time_lists.to_arrow().to_pylist(),
        contacts.services,
    )
    return (
        graph.labels.tolist(),
        get_edge_set(graph),
        None if sides is None else list(sides),
        ordered_pairs,
        contact_data,
    )
