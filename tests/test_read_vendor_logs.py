"""Rows in the shapes that each vendor documents, whose meaning depends on several columns."""

import json
from datetime import timedelta

import polars as pl
import pytest
from log_formats import START_SECONDS, START_TIME, A, B, C, format_rows, to_json_lines

import botsieve as bs

ISO_TIME = "2026-03-01T09:00:00Z"
D = "2001:db8::4"
ANSWERED, UNANSWERED, UNKNOWN = 1, 0, -1


@pytest.fixture
def read_log(write_file):
    """Return a function that reads a log as {(source, target, service): (outcome, *columns)}.

    The column `first` is in seconds after `START_TIME`.
    """

    def read_log(text, *columns):
        return summarize_contacts(bs.read(write_file(text, "input.log")), columns)

    return read_log


def summarize_contacts(graph, columns=()):
    contacts = {}
    for row, outcome in zip(graph.contacts.to_pylist(), graph.contact_table.outcome, strict=True):
        row["first"] = row["first"] and (row["first"] - START_TIME) / timedelta(seconds=1)
        values = (int(outcome), *(row[column] for column in columns))
        contacts[row["source"], row["target"], row["service"]] = values if columns else values[0]
    return contacts


def format_csv(header, *rows):
    return format_rows([[header], *rows], ",")


def format_fortigate_line(seconds, fields, log_id=13):
    return (
        f'<189>eventtime={START_SECONDS + seconds}000000000 logid="{log_id:010}" type="traffic" '
        f"srcip={A} dstip={B} {fields}\n"
    )


SESSION = "srcport=50000 dstport=443 proto=6"


def test_fortigate_session_with_start_and_interim_logs_is_one_connection(read_log):
    lines = [
        (0, 'action="start" duration=0 sentbyte=0 rcvdbyte=0 rcvdpkt=0', 15),
        (120, "duration=120 sentbyte=900 rcvdbyte=500 rcvdpkt=5 sentdelta=900 rcvddelta=500", 20),
        (241, "duration=240 sentbyte=999 rcvdbyte=600 rcvdpkt=6 sentdelta=99 rcvddelta=100", 20),
        (300, "duration=300 sentbyte=1000 rcvdbyte=700 rcvdpkt=7 sentdelta=1 rcvddelta=100", 13),
    ]
    text = "".join(format_fortigate_line(t, f"{SESSION} {x}", log_id) for t, x, log_id in lines)
    columns = "first", "count", "bytes_sent", "bytes_received", "duration"
    assert read_log(text, *columns) == {(A, B, "tcp/443"): (ANSWERED, 0, 1, 1000, 700, 300)}


@pytest.mark.parametrize(
    ("fields", "service", "outcome"),
    [
        (f'{SESSION} action="start" rcvdpkt=0', "tcp/443", UNKNOWN),
        (f'{SESSION} action="ip-conn"', "tcp/443", UNANSWERED),
        (f'{SESSION} action="server-rst" rcvdpkt=1 rcvdbyte=40', "tcp/443", UNANSWERED),
        (f'{SESSION} action="server-rst" rcvdpkt=9 rcvdbyte=4000', "tcp/443", ANSWERED),
        ('srcport=1 proto=1 service="PING" rcvdpkt=0', "icmp", UNANSWERED),
    ],
)
def test_fortigate_outcomes(read_log, fields, service, outcome):
    assert read_log("1: " + format_fortigate_line(0, fields)[5:]) == {(A, B, service): outcome}


@pytest.mark.parametrize("event_time", ["", "1.77236E+18"])
def test_fortigate_csv_with_local_time_and_utm_event(read_log, event_time):
    header = "date,time,eventtime,tz,logid,srcip,dstip,dstport,proto,duration,rcvdpkt"
    time = "2026-03-01", "04:00:02", event_time, "-0500"
    text = format_csv(
        header, (*time, 13, A, B, 443, 6, 2, 5), (*time, "0316013056", A, C, 443, 6, "", "")
    )
    assert read_log(text, "first") == {(A, B, "tcp/443"): (ANSWERED, 0)}


def format_filter_line(action, protocol, fields, prefix="filterlog[7]:"):
    number = {"tcp": 6, "udp": 17, "icmp": 1}[protocol]
    return (
        f"<134>Mar  1 09:00:00 {prefix} 5,,,100,igb1,match,{action},in,4,0x0,,63,1,0,DF,"
        f"{number},{protocol},60,{fields}\n"
    )


@pytest.mark.parametrize(
    ("protocol", "fields", "expected"),
    [
        ("tcp", f"{A},{B},53,50000,0,SEC,1,,64240,,mss", {(A, B, "tcp/50000"): UNANSWERED}),
        ("tcp", f"{B},{A},8443,50000,0,FA,1,2,502,,", {(A, B, "tcp/8443"): ANSWERED}),
        ("tcp", f"{A},{B},50000,443,24,PA,1:25,2,502,,", {(A, B, "tcp/443"): UNKNOWN}),
        ("icmp", f"{A},{B},request,7,164", {(A, B, "icmp"): UNANSWERED}),
        ("icmp", f"{B},{A},reply,7,164", {(A, B, "icmp"): ANSWERED}),
        ("icmp", f"{B},{A},unreachport,{B},UDP,161", {(A, B, "icmp"): ANSWERED}),
        ("icmp", f"{A},{B},datalength=64", {(A, B, "icmp"): UNANSWERED}),
    ],
)
@pytest.mark.parametrize("prefix", ["filterlog:", "fw filterlog[7]", "\tNotice\tfilterlog\t"])
def test_packet_blocked_by_pf(read_log, prefix, protocol, fields, expected):
    assert read_log(format_filter_line("block", protocol, fields, prefix)) == expected


def test_late_packets_do_not_make_passed_connections_unanswered(read_log):
    lines = [
        ("pass", f"{A},{B},50000,443,0,S"),
        ("pass", f"{A},{B},50000,443,0,S"),
        ("pass", f"{A},{B},50001,22,0,S"),
        ("block", f"{B},{A},443,50000,0,FA"),
        ("block", f"10.9.9.9,{A},80,50002,0,RA"),
    ]
    text = "".join(format_filter_line(action, "tcp", fields) for action, fields in lines)
    assert read_log(text, "count") == {
        (A, B, "tcp/443"): (ANSWERED, 1),
        (A, B, "tcp/22"): (UNKNOWN, 1),
    }


@pytest.mark.parametrize(
    ("prefix", "outcome"),
    [
        ("Mar  1 2026 09:00:00 DENY: ", UNANSWERED),
        ("Mar  1 2026 09:00:00 dropbox kernel: [LAN_IN-20-A]", UNKNOWN),
        ("Mar  1 2026 09:00:00 fw kernel: [WAN_IN-default-D]", UNANSWERED),
        ("[Sun Mar  1 09:00:00 2026] [UFW BLOCK] ", UNANSWERED),
        ("Sun Mar  1 09:00:00 2026 kern.warn kernel: [ 7.5] reject wan in: ", UNANSWERED),
        (f"230 <4>1 {ISO_TIME} fw kernel - - - [UFW LIMIT BLOCK] ", UNANSWERED),
    ],
)
def test_netfilter_prefixes(read_log, prefix, outcome):
    source = "2001:0db8:0000:0000:0000:0000:0000:0003"
    text = f"{prefix}IN=eth0 OUT= SRC={source} DST={D} LEN=80 PROTO=TCP SPT=50000 DPT=22 SYN \n"
    fragment = f"{prefix}IN=eth0 OUT= SRC={A} DST={B} LEN=80 FRAG:185 PROTO=UDP \n"
    assert read_log(text + fragment, "first") == {(C, D, "tcp/22"): (outcome, 0)}


DEFENDER_KEYS = "ActionType LocalIP LocalPort RemoteIP RemotePort Protocol AdditionalFields"
DEFENDER_EVENTS = [
    {"Timestamp": ISO_TIME, **dict(zip(DEFENDER_KEYS.split(), row, strict=True))}
    for row in [
        ("ConnectionRequest", A, 50000, B, 443, "Tcp", None),
        ("ConnectionSuccess", A, 50000, B, 443, "TcpV4", None),
        ("SslConnectionInspected", A, 50000, B, 443, "Tcp", '{"direction":"Out"}'),
        ("InboundConnectionAccepted", B, 443, A, 50000, "Tcp", None),
        ("ListeningConnectionCreated", "0.0.0.0", 135, None, None, "TcpV4", None),
        ("ConnectionFound", f"::ffff:{B}", 3389, A, 50001, "Tcp", None),
        ("ConnectionAttempt", B, 23, A, 50002, "Tcp", '{"direction":"In"}'),
        ("ConnectionFailed", C, 700, D, 2049, "TcpV6", None),
        ("ConnectionSuccess", A, 123, B, 123, "Udp", None),
        ("IcmpConnectionInspected", B, 3, A, 0, "Icmp", '{"direction":"In"}'),
    ]
]
DEFENDER_CONTACTS = {
    (A, B, "tcp/443"): (ANSWERED, 1),
    (A, B, "tcp/3389"): (ANSWERED, 1),
    (A, B, "tcp/23"): (UNKNOWN, 1),
    (C, D, "tcp/2049"): (UNANSWERED, 1),
    (A, B, "udp/123"): (UNKNOWN, 1),
    (A, B, "icmp"): (UNKNOWN, 1),
}


@pytest.mark.parametrize(
    "format_events",
    [
        to_json_lines,
        lambda events: pl.DataFrame(events).write_csv(),
        lambda events: json.dumps({"Schema": [{"Name": "LocalIP"}], "Results": events}, indent=1),
        lambda events: to_json_lines({"records": [{"properties": event}]} for event in events),
    ],
    ids=["JSON Lines", "CSV", "hunting API", "event hub"],
)
def test_defender_action_types(read_log, format_events):
    assert read_log(format_events(DEFENDER_EVENTS), "count") == DEFENDER_CONTACTS


def test_defender_frame():
    graph = bs.as_graph(pl.DataFrame(DEFENDER_EVENTS))
    assert summarize_contacts(graph, ["count"]) == DEFENDER_CONTACTS
    assert graph.origin.data_quality_warning is None


def make_hubble_flow(source, target, protocol, header, **fields):
    addresses = {"source": source, "destination": target}
    flow = {"time": ISO_TIME, "verdict": "FORWARDED", "IP": addresses, "l4": {protocol: header}}
    return flow | fields


def make_header(source_port, target_port, *flags):
    ports = {"source_port": source_port, "destination_port": target_port}
    return ports | ({"flags": dict.fromkeys(flags, True)} if flags else {})


@pytest.mark.parametrize("is_wrapped", [True, False])
def test_hubble_flows(read_log, is_wrapped):
    flows = [
        {"time": ISO_TIME, "verdict": "DROPPED", "ethernet": {"source": "00:00:5e:00:53:01"}},
        make_hubble_flow(A, B, "UDP", make_header(2000, 50051), is_reply=False),
        make_hubble_flow(B, A, "UDP", make_header(50051, 2000), is_reply=True),
        make_hubble_flow(A, "10.96.0.1", "TCP", make_header(0, 80), Type="SOCK"),
        *[make_hubble_flow(A, B, "TCP", make_header(50000, 80, "SYN"), is_reply=False)] * 2,
        make_hubble_flow(B, A, "TCP", make_header(80, 50000, "RST", "ACK"), is_reply=True),
        make_hubble_flow(A, B, "SCTP", make_header(50000, 2905), verdict="DROPPED"),
        make_hubble_flow(A, B, "ICMPv4", {"type": 8}, is_reply=False),
        make_hubble_flow(B, A, "ICMPv4", {}, is_reply=True),
        make_hubble_flow(D, C, "ICMPv6", {"type": 1, "code": 4}, is_reply=False),
    ]
    text = to_json_lines({"flow": flow} if is_wrapped else flow for flow in flows)
    assert read_log(text, "count") == {
        (A, B, "udp/50051"): (ANSWERED, 1),
        (A, B, "tcp/80"): (UNANSWERED, 1),
        (A, B, "sctp/2905"): (UNANSWERED, 1),
        (A, B, "icmp"): (ANSWERED, 1),
        (C, D, "icmp"): (ANSWERED, 1),
    }


def test_sysmon_accepted_connection_is_oriented_in_either_order(read_log):
    rows = [
        ("tcp", "true", A, 50000, B, 445),
        ("tcp", "false", A, 50000, B, 445),
        ("tcp", "false", B, 3389, A, 50001),
        ("tcp", "true", A, 80, B, 50002),
        ("udp", "false", "10.0.0.255", 138, A, 138),
    ]
    header = "UtcTime,Protocol,Initiated,SourceIp,SourcePort,DestinationIp,DestinationPort"
    services = {"tcp/445": B, "tcp/3389": B, "tcp/50002": B, "udp/138": "10.0.0.255"}
    assert read_log(format_csv(header, *((ISO_TIME, *row) for row in rows)), "count") == {
        (A, target, service): (UNKNOWN, 1) for service, target in services.items()
    }


NPROBE_HEADER = (
    "IPV4_SRC_ADDR,IPV4_DST_ADDR,IPV6_SRC_ADDR,IPV6_DST_ADDR,L4_SRC_PORT,L4_DST_PORT,PROTOCOL,"
    "OUT_PKTS,OUT_BYTES,TCP_FLAGS,SERVER_TCP_FLAGS,ICMP_TYPE"
)
CICFLOWMETER_HEADERS = (
    "Src IP,Dst IP,Src Port,Dst Port,Protocol,Tot Fwd Pkts,Tot Bwd Pkts,TotLen Fwd Pkts,"
    "TotLen Bwd Pkts,SYN Flag Cnt,Init Bwd Win Byts",
    "Src IP,Dst IP,Src Port,Dst Port,Protocol,Total Fwd Packet,Total Bwd packets,"
    "Total Length of Fwd Packet,Total Length of Bwd Packet,SYN Flag Count,Bwd Init Win Bytes",
    " Source IP, Destination IP, Source Port, Destination Port, Protocol, Total Fwd Packets,"
    " Total Backward Packets,Total Length of Fwd Packets, Total Length of Bwd Packets,"
    " SYN Flag Count, Init_Win_bytes_backward",
)
NFSTREAM_HEADER = (
    "src_ip,dst_ip,src_port,dst_port,protocol,src2dst_bytes,dst2src_packets,dst2src_bytes"
)
ASIM_HEADER = "SrcIpAddr,DstIpAddr,DstPortNumber,NetworkProtocol,DvcAction,EventResult,DstBytes"
SECURITY_LOG_HEADER = (
    "SourceIP,DestinationIP,DestinationPort,Protocol,DeviceAction,SentBytes,ReceivedBytes"
)
OCSF_HEADER = "src_endpoint.ip,dst_endpoint.ip,dst_endpoint.port,activity_id,action_id"
GOFLOW_HEADER = (
    "src_addr,dst_addr,src_port,dst_port,proto,icmp_type,forwarding_status,sampler_address"
)
TSHARK_HEADER = "ip.src,ip.dst,tcp.srcport,tcp.dstport,udp.srcport,udp.dstport,tcp.flags.syn"
ELASTIC_HEADER = "source.ip,destination.ip,destination.port,event.action,connection.state"


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        (NPROBE_HEADER, f"0.0.0.0,0.0.0.0,{C},{D},50000,22,6,5,900,27,27,0", (C, D, "tcp/22", 1)),
        (NPROBE_HEADER, f"{A},{B},::,::,50000,22,6,1,46,22,20,0", (A, B, "tcp/22", 0)),
        (NPROBE_HEADER, f"{A},{B},::,::,53,50000,6,0,0,2,0,0", (A, B, "tcp/50000", 0)),
        (NPROBE_HEADER, f"{B},{A},::,::,443,50000,6,9,900,24,24,0", (A, B, "tcp/443", 1)),
        (NPROBE_HEADER, f"{B},{A},::,::,0,0,1,0,0,0,0,771", (A, B, "icmp", 1)),
        *(
            (header, row, expected)
            for header in CICFLOWMETER_HEADERS
            for row, expected in [
                (f"{A},{B},50000,22,6,1,1,0.0,0.0,1,0", (A, B, "tcp/22", 0)),
                (f"{A},{B},50000,22,6,1,1,2,6,0,0", (A, B, "tcp/22", 0)),
                (f"{A},{B},50000,22,6,2,1,0,0,1,29200", (A, B, "tcp/22", 1)),
                (f"{B},{A},443,50000,6,2,0,31,0,0,-1", (A, B, "tcp/443", 1)),
                (f"{B},{A},8080,50000,6,2,1,31,0,0,235", (A, B, "tcp/8080", 1)),
                (f"{A},{B},80,50000,6,1,0,0,0,1,-1", (A, B, "tcp/50000", 0)),
            ]
        ),
        (NFSTREAM_HEADER, f"{A},{B},50000,22,6,74,1,60", (A, B, "tcp/22", 0)),
        (NFSTREAM_HEADER, f"{A},{B},50000,22,6,112,1,60", (A, B, "tcp/22", 1)),
        (NFSTREAM_HEADER, f"{B},{A},53,50000,17,120,0,0", (A, B, "udp/53", 1)),
        (ASIM_HEADER, f"{A},{B},22,TCP,,Failure,900", (A, B, "tcp/22", 1)),
        (ASIM_HEADER, f"{A},{B},22,TCP,Allow,Failure,", (A, B, "tcp/22", 0)),
        (ASIM_HEADER, f"{A},{B},22,TCP,Drop ICMP,,", (A, B, "tcp/22", 0)),
        (SECURITY_LOG_HEADER, f"{A},{B},22,tcp,allow,74,60", (A, B, "tcp/22", 0)),
        (SECURITY_LOG_HEADER, f"{A},{B},22,6,start,0,0", (A, B, "tcp/22", -1)),
        (SECURITY_LOG_HEADER, f"{A},{B},22,tcp,reset-both,,", (A, B, "tcp/22", 0)),
        (OCSF_HEADER, f"{A},{B},22,5,1", (A, B, "22", 0)),
        (OCSF_HEADER, f"{A},{B},22,6,2", (A, B, "22", 0)),
        (GOFLOW_HEADER, f"{B},{A},0,771,ICMP,0,0,{B}", (A, B, "icmp", 1)),
        (GOFLOW_HEADER, f"{A},{B},50000,22,TCP,0,129,{B}", (A, B, "tcp/22", 0)),
        (TSHARK_HEADER, f"{A},{B},80,50000,,,True", (A, B, "tcp/50000", -1)),
        (TSHARK_HEADER, f"{A},{B},,,50000,53,", (A, B, "udp/53", -1)),
        (ELASTIC_HEADER, f"{A},{B},22,flow_denied,", (A, B, "22", 0)),
        (ELASTIC_HEADER, f"{A},{B},22,,REJ", (A, B, "22", 0)),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_single_row(read_log, header, row, expected):
    assert read_log(f"{header}\n{row}\n") == {expected[:3]: expected[3]}


def test_long_flow_that_a_meter_splits_is_one_connection(read_log):
    header = "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow_Duration,Tot Bwd Pkts"
    rows = [(A, 50000, B, 22, 6, f"01/03/2026 09:0{n}:00 AM", 119_000_000, 9) for n in (0, 2, 4)]
    arp_row = "8.6.0.1", 0, "8.0.6.4", 0, 0, "01/03/2026 09:00:00 AM", 1, 0
    assert read_log(format_csv(header, *rows, arp_row), "first", "count", "duration") == {
        (A, B, "tcp/22"): (ANSWERED, 0, 1, 357)
    }


def test_goflow2_record_without_a_start_has_the_time_of_its_receipt(read_log):
    record = {"TimeReceived": START_SECONDS, "TimeFlowStart": 0, "TimeFlowEnd": 0, "Proto": 6}
    record |= {"SrcAddr": A, "DstAddr": B, "SrcPort": 50000, "DstPort": 22, "TCPFlags": 0}
    assert read_log(to_json_lines([record]), "first", "duration") == {
        (A, B, "tcp/22"): (UNKNOWN, 0, None)
    }


def test_pmacct_markers_are_skipped(read_log):
    header = "SRC_IP,DST_IP,SRC_PORT,DST_PORT,PROTOCOL,TIMESTAMP_START,TIMESTAMP_END"
    row = f"{A},{B},50000,53,udp,2026-03-01 09:00:00.000000,0000-00-00 00:00:00.000000"
    text = f"--START (71)--\n{header}\n{row}\n--END (71)--\n--START (72)--\n{row}\n--END (72)--\n"
    assert read_log(text, "first", "duration") == {(A, B, "udp/53"): (UNKNOWN, 0, None)}


def test_ipfix_field_names(read_log):
    header = (
        "flowStartMilliseconds,sourceIPv4Address,destinationIPv4Address,sourceTransportPort,"
        "destinationTransportPort,protocolIdentifier,tcpControlBits,octetDeltaCount"
    )
    time = 1000 * START_SECONDS
    text = format_csv(header, (time, A, B, 700, 22, 6, 2, 60), (time, B, A, 22, 700, 6, 20, 40))
    assert read_log(text, "first", "bytes_sent") == {(A, B, "tcp/22"): (UNANSWERED, 0, 60)}


def test_security_onion_search_result_keeps_only_connections(read_log):
    endpoints = {"source": {"ip": A, "port": 50000}, "destination": {"ip": B, "port": 53}}
    connection = {"connection": {"state": "SF"}, "client": {"ip_bytes": 66}}
    documents = [
        endpoints | {"event": {"dataset": "zeek.dns"}},
        endpoints | connection | {"event": {"dataset": "zeek.conn", "duration": 0.25}},
    ]
    text = json.dumps({"took": 1, "hits": {"hits": [{"_source": item} for item in documents]}})
    assert read_log(text, "count", "duration") == {(A, B, "53"): (ANSWERED, 1, 0.25)}


@pytest.mark.parametrize("terminator", ["\n", "\t\n"])
def test_tranalyzer_flows_in_both_directions(read_log, terminator):
    header = "%dir flowInd flowStat timeFirst srcIP srcIPOrg srcPort dstIP dstPort l4Proto"
    rows = [
        [*header.split(), "pktsSnt", "l7BytesSnt", "tcpFlags"],
        ["A", 1, "0x04", START_SECONDS, A, '"Private network"', 50000, B, 22, 6, 1, 0, "0x0002"],
        ["B", 1, "0x05", START_SECONDS, B, '"Private network"', 22, A, 50000, 6, 1, 0, "0x0414"],
        ["A", 2, "0x04", START_SECONDS, "-", '"-"', 0, "-", 0, 0, 1, 28, "0x0000"],
    ]
    text = format_rows(rows, "\t").replace("\n", terminator)
    assert read_log(text) == {(A, B, "tcp/22"): UNANSWERED}


def test_transit_gateway_flow_on_two_attachments_counts_once(read_log):
    text = "".join(
        f"6 TransitGateway 123456789012 tgw-1 tgw-attach-{index}{' -' * 11} {A} {B} 50000 22 6 5 "
        f"900 {START_SECONDS} {START_SECONDS} OK IPv4 0 0 0 0 3 us-east-1 {direction} - -\n"
        for index, direction in enumerate(["ingress", "egress"])
    )
    assert read_log(text, "count", "bytes_sent") == {(A, B, "tcp/22"): (ANSWERED, 1, 900)}


@pytest.mark.parametrize("extra_cells", ["", " 6", " 1:abc=", " 6 1:abc= -"])
def test_headerless_zeek_with_appended_columns(read_log, extra_cells):
    row = f"{START_SECONDS}.0 Cx1 {A} 50000 {B} 22 tcp - - - - REJ T T 0 Sr 1 60 1 40 -"
    text = f"{row}{extra_cells}\n".replace(" ", "\t")
    assert read_log(text, "bytes_sent") == {(A, B, "tcp/22"): (UNANSWERED, 60)}
