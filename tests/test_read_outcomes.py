"""The outcome and the initiator of a contact, from each kind of evidence that logs have."""

import pytest
from log_formats import A, B, C, get_answered_by_contact, to_json_lines

import botsieve as bs

D = "2001:db8::4"
ARGUS = "Proto,SrcAddr,Sport,Dir,DstAddr,Dport,TotBytes,State"
NFDUMP = "ts,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt"
VPC = "interface-id,srcaddr,dstaddr,srcport,dstport,protocol,packets,bytes,action,tcp-flags"
ZEEK = "id.orig_h,id.resp_h,id.resp_p,proto,conn_state,resp_pkts,resp_ip_bytes,ip_proto"
TSHARK = "ip.src,ip.dst,ip.proto,tcp.srcport,tcp.dstport,udp.srcport,udp.dstport"
CASES = {
    "reset to a FIN probe": (ZEEK, [f"{A},{B},445,tcp,RSTR,1,40,6"], (A, B, "tcp/445", False)),
    "reset after data": (ZEEK, [f"{A},{B},445,tcp,RSTR,4,900,6"], (A, B, "tcp/445", True)),
    "protocol number": (ZEEK, [f"{A},{B},0,unknown_transport,OTH,4,480,47"], (A, B, "gre", True)),
    "transitions": (ARGUS, [f"tcp,{A},5000,->,{B},443,900,sSEfF"], (A, B, "tcp/443", True)),
    "refused SYN": (ARGUS, [f"tcp,{A},5000,->,{B},443,128,sR"], (A, B, "tcp/443", False)),
    "only total bytes": (ARGUS, [f"tcp,{A},5000,->,{B},443,2000,RST"], (A, B, "tcp/443", True)),
    "unreachable ping": (ARGUS, [f"icmp,{A},0x0008,->,{B},0x0700,98,URH"], (A, B, "icmp", False)),
    "reset in reply": (NFDUMP, [f"1,{A},{B},5000,445,TCP,S,1,60,1,40"], (A, B, "tcp/445", False)),
    "swapped hosts": (NFDUMP, [f"1,{B},{A},8080,80,TCP,S,0,0,1,60"], (A, B, "tcp/8080", False)),
    "ICMP error": (NFDUMP, [f"1,{B},{A},0,771,ICMP,.,1,56,0,0"], (A, B, "icmp", True)),
    "time before ports": (
        NFDUMP,
        [f"1.00,{A},{B},700,2049,TCP,APSF,6,520,0,0", f"1.01,{B},{A},2049,700,TCP,APSF,3,900,0,0"],
        (A, B, "tcp/2049", True),
    ),
    "IPv6 reset": (
        VPC,
        [f"e,{C},{D},41000,445,6,1,80,ACCEPT,-", f"e,{D},{C},445,41000,6,1,60,ACCEPT,-"],
        (C, D, "tcp/445", False),
    ),
    "late reply": (
        VPC,
        [f"e,{A},{B},20500,443,6,6,2000,ACCEPT,-", f"e,{B},{A},443,20500,6,1,40,REJECT,-"],
        (A, B, "tcp/443", True),
    ),
    "rejected SYN": (VPC, [f"e,{A},{B},20000,49152,6,1,44,REJECT,2"], (A, B, "tcp/49152", False)),
    "second port column": (
        TSHARK,
        [f"{A},{B},17,,,41001,53", f"{B},{A},17,,,53,41001"],
        (A, B, "udp/53", True),
    ),
}


@pytest.mark.parametrize(("header", "rows", "expected"), CASES.values(), ids=CASES)
def test_rows_give_one_contact(write_file, header, rows, expected):
    graph = bs.read(write_file("\n".join([header, *rows, ""])))
    assert get_answered_by_contact(graph) == {expected[:3]: expected[3]}


@pytest.mark.parametrize("port_step", [0, 1])
def test_fan_out_on_fixed_ports_is_a_scan_and_not_replies(write_file, port_step):
    peers = [f"10.0.3.{index}" for index in range(20)]
    rows = [
        f"e,{A},{peer},53,{3389 + port_step * index},6,1,44,ACCEPT,-"
        for index, peer in enumerate(peers)
    ]
    rows += [f"e,{A},{B},41000,443,6,5,400,ACCEPT,-", f"e,{B},{A},443,41000,6,5,400,ACCEPT,-"]
    replies = {(peer, A, "tcp/53"): True for peer in peers}
    probes = {(A, peer, "tcp/3389"): False for peer in peers}
    contacts = get_answered_by_contact(bs.read(write_file("\n".join([VPC, *rows, ""]))))
    assert contacts == (replies if port_step else probes) | {(A, B, "tcp/443"): True}


def test_time_comes_from_the_first_column_with_a_value(write_file):
    common = {"flow_id": 1, "src_ip": A, "src_port": 41000, "dest_ip": B, "proto": "UDP"}
    records = [
        common | {"timestamp": 100, "event_type": "dns", "dest_port": 53},
        common | {"timestamp": 900, "event_type": "flow", "dest_port": 54, "flow": {"start": 200}},
        common
        | {"timestamp": 900, "event_type": "netflow", "dest_port": 55, "netflow": {"start": 300}},
    ]
    table = bs.read(write_file(to_json_lines(records))).contact_table
    assert (table.first // 10**6).tolist() == [100, 200, 300]
