"""The layouts of NetFlow, IPFIX and sFlow collectors."""

from .common_rewrites import IS_ICMP, IS_TCP, UNANSWERED, mark_possible_replies
from .layout import LogLayout, Orientation, parse_roles
from .rewrites import Rewrite

# The field names of NetFlow v9, of IPFIX and of ntopng's export.
_NETFLOW_ROLES = (
    "source: ipv4srcaddr sourceipv4address ipv6srcaddr sourceipv6address;"
    "target: ipv4dstaddr destinationipv4address ipv6dstaddr destinationipv6address;"
    "source_port: l4srcport sourcetransportport ipsrcport srcport;"
    "target_port: l4dstport destinationtransportport ipdstport dstport;"
    "protocol: protocol protocolidentifier proto; packets: inpkts packetdeltacount packets;"
    "time: flowstartmilliseconds flowstartmicroseconds flowstartsec flowstartseconds firstswitched "
    "firstseen timestamp; end: flowendmilliseconds flowendmicroseconds flowendsec flowendseconds "
    "lastswitched lastseen; duration: flowdurationmilliseconds;"
    "bytes: inbytes octetdeltacount bytes; icmp_type: icmpipv4type icmptypeipv4;"
    "icmp_type_and_code: icmptype icmptypecodeipv4"
)
_NETFLOW_REWRITES = (
    # A template with both address families has zeros in the unused one.
    Rewrite(
        {"source": "0.0.0.0", "target": "0.0.0.0", "fallback_source": "*"},
        {"source": "", "target": ""},
    ),
    Rewrite(
        IS_ICMP | {"icmp_type_and_code": "256.."},
        {"source_port": "0", "target_port": "{icmp_type_and_code}"},
    ),
)
_NPROBE_REWRITES = (
    *_NETFLOW_REWRITES,
    *mark_possible_replies({}),
    # A SYN, alone or with a reset, shows that the source is the client.
    Rewrite({"combined_flags": "2 6 22"}, {"direction": ""}),
    Rewrite(IS_TCP | {"server_flags": "4 20"}, UNANSWERED),
)
# goflow2 writes 0 for a field that the exporter did not send.
_GOFLOW_REWRITES = (
    Rewrite({"time": "0"}, {"time": "{received_time}", "end": "", "fallback_end": ""}),
    Rewrite({"icmp_type": "0"}, {"icmp_type": ""}),
    Rewrite({"tcp_flags": "0"}, {"tcp_flags": ""}),
    # The codes for a dropped packet, in RFC 7270.
    Rewrite({"forwarding_status": "128..191"}, {"action": "drop"}),
)

LAYOUTS = (
    LogLayout(
        "goflow2 log",
        Orientation.SENDER,
        parse_roles(
            "source: srcaddr; target: dstaddr; end: timeflowendns timeflowendms timeflowend;"
            "time: timeflowstartns timeflowstartms timeflowstart timereceivedns timereceived;"
            "received_time: timereceivedns timereceived; forwarding_status: forwardingstatus"
        ),
        marker_names="timeflowstartns timeflowstart timereceivedns sampleraddress",
        has_non_ip_rows=True,
        rewrites=_GOFLOW_REWRITES,
    ),
    LogLayout(
        "pmacct log",
        Orientation.SENDER,
        parse_roles(
            "source: srcip ipsrc; target: dstip ipdst; end: timestampend timestampmax;"
            "time: timestampstart timestampmin stampinserted timestamparrival"
        ),
        marker_names="timestampstart timestampmin stampinserted timestamparrival portdst",
        has_non_ip_rows=True,
        footer=rb"--(START|END)\b.*",
    ),
    LogLayout(
        "nProbe log",
        Orientation.UNKNOWN,
        parse_roles(
            f"{_NETFLOW_ROLES}; tcp_flags: clienttcpflags; replies: outpkts outbytes;"
            "reply_bytes: outbytes; combined_flags: tcpflags; server_flags: servertcpflags"
        ),
        marker_names="outpkts outbytes",
        duration_unit=1e-3,
        repeats_connections=True,
        rewrites=_NPROBE_REWRITES,
    ),
    LogLayout(
        "NetFlow log",
        Orientation.SENDER,
        parse_roles(f"{_NETFLOW_ROLES}; tcp_flags: tcpflags tcpcontrolbits"),
        duration_unit=1e-3,
        rewrites=_NETFLOW_REWRITES,
    ),
    LogLayout(
        "nfdump log",
        Orientation.SENDER,
        parse_roles(
            "source: sa srcaddr src4addr src6addr; target: da dstaddr dst4addr dst6addr;"
            "source_port: sp srcport; target_port: dp dstport; protocol: pr proto protocol;"
            "time: ts firstseen first tfirst; tcp_flags: flg flags tcpflags;"
            "replies: opkt outpackets; packets: ipkt inpackets packets; bytes: ibyt inbytes bytes;"
            "reply_bytes: obyt outbytes; duration: td duration; end: te lastseen last tlast"
        ),
        marker_names="sa firstseen src4addr src6addr",
        footer=rb".{0,40}Summary.*\n.*\bavg_bps\b.*\n.*|Summary: .*|.?No match(ing|ed) flows.*",
    ),
    LogLayout(
        "SiLK log",
        Orientation.SENDER,
        parse_roles(
            "source: sip; target: dip; protocol: pro protocol proto; tcp_flags: flags tcpflags"
        ),
        marker_names="pro stime",
    ),
)
