"""The layouts of sensors that analyze captured packets."""

from .common_rewrites import (
    COMBINE_TCP_FLAGS,
    DETECT_PADDED_RESET,
    FROM_REGISTERED_PORT,
    IS_TCP,
    MIDSTREAM,
    SKIP,
    UNANSWERED,
    mark_possible_replies,
)
from .layout import LogLayout, Orientation, parse_roles
from .rewrites import Rewrite

_FLOW_METER_REWRITES = (
    *mark_possible_replies({"syn_count": "- 0"}),
    Rewrite(IS_TCP | FROM_REGISTERED_PORT | {"syn_count": "0"}, MIDSTREAM),
)
_NFSTREAM_REWRITES = (
    *_FLOW_METER_REWRITES,
    DETECT_PADDED_RESET,
    Rewrite(
        {"reply_rst_count": "1..", "reply_syn_count": "0", "syn_count": "1..", "replies": "1..9"},
        UNANSWERED,
    ),
)
# CICFlowMeter counts only payload, and its flag counts are for both sides together.
_CICFLOWMETER_REWRITES = (
    # It takes the first bytes of an ARP packet for IP addresses.
    Rewrite({"source": "8.6.0.1", "protocol": "0"}, SKIP),
    *_FLOW_METER_REWRITES,
    # One reply to each of a few attempts, and no payload.
    *(
        Rewrite(
            IS_TCP | {"packets": count, "replies": count, "bytes": "0", "reply_bytes": "0"},
            UNANSWERED,
        )
        for count in "12345"
    ),
    # A reset has a window of 0. Early versions count its Ethernet padding as payload.
    Rewrite(IS_TCP | {"replies": "1", "reply_window": "0", "reply_bytes": "0 6"}, UNANSWERED),
)
_TSHARK_REWRITES = (
    Rewrite({"icmpv6_type": "*"}, {"icmp_type": "{icmpv6_type}"}),
    # Without a column for the protocol, it is that of the fields that have a value.
    Rewrite({"protocol": "-", "icmp_type": "*"}, {"protocol": "icmp"}),
    Rewrite({"protocol": "-", "tcp_port": "*"}, {"protocol": "tcp"}),
    Rewrite({"protocol": "-", "udp_port": "*"}, {"protocol": "udp"}),
    *COMBINE_TCP_FLAGS,
)

LAYOUTS = (
    LogLayout(
        "Security Onion log",
        Orientation.INITIATOR,
        parse_roles(
            "source: sourceip; target: destinationip; protocol: networktransport;"
            "time: timestamp; state: connectionstate; replies: serverpackets;"
            "packets: clientpackets; bytes: clientipbytes; reply_bytes: serveripbytes;"
            "duration: eventduration; dataset: eventdataset"
        ),
        marker_names="clientipbytes connectionhistory connectionstatedescription",
        has_non_ip_rows=True,
        # The other datasets repeat these connections.
        rewrites=[Rewrite({"dataset": "!conn *.conn"}, SKIP)],
    ),
    LogLayout(
        "NFStream log",
        Orientation.INITIATOR,
        parse_roles(
            "source: srcip; target: dstip; time: bidirectionalfirstseenms src2dstfirstseenms;"
            "replies: dst2srcpackets dst2srcbytes; packets: src2dstpackets; bytes: src2dstbytes;"
            "reply_bytes: dst2srcbytes; duration: bidirectionaldurationms;"
            "syn_count: src2dstsynpackets; reply_syn_count: dst2srcsynpackets;"
            "reply_rst_count: dst2srcrstpackets"
        ),
        marker_names="bidirectionalfirstseenms dst2srcpackets",
        duration_unit=1e-3,
        repeats_connections=True,
        rewrites=_NFSTREAM_REWRITES,
    ),
    LogLayout(
        "Tranalyzer log",
        Orientation.SENDER,
        parse_roles(
            "source: srcip; target: dstip; protocol: l4proto; time: timefirst; end: timelast;"
            "tcp_flags: tcpflags tcpaggrflags;"
            "bytes: l3bytessnt l7bytessnt numbytessnt l4bytessnt l2bytessnt"
        ),
        marker_names="flowind flowstat",
        has_non_ip_rows=True,
    ),
    LogLayout(
        "CICFlowMeter log",
        Orientation.INITIATOR,
        parse_roles(
            "source: srcip sourceip; target: dstip destinationip; duration: flowduration;"
            "replies: totbwdpkts totalbwdpackets totalbackwardpackets;"
            "bytes: totlenfwdpkts totallengthoffwdpacket totallengthoffwdpackets "
            "fwdpacketslengthtotal; packets: totfwdpkts totalfwdpacket totalfwdpackets;"
            "reply_bytes: totlenbwdpkts totallengthofbwdpacket totallengthofbwdpackets "
            "bwdpacketslengthtotal; syn_count: synflagcnt synflagcount;"
            "reply_window: initbwdwinbyts initwinbytesbackward bwdinitwinbytes initbwdwinbytes"
        ),
        marker_names="totbwdpkts totalbwdpackets totalbackwardpackets",
        has_non_ip_rows=True,
        duration_unit=1e-6,
        repeats_connections=True,
        rewrites=_CICFLOWMETER_REWRITES,
    ),
    LogLayout(
        "Zeek log",
        Orientation.INITIATOR,
        parse_roles(
            "source: idorigh; target: idresph; source_port: idorigp; target_port: idrespp;"
            "time: ts timestamp; state: connstate; action:; replies: resppkts respbytes;"
            "bytes: origipbytes origbytes; reply_bytes: respipbytes respbytes"
        ),
    ),
    LogLayout(
        "Argus log",
        Orientation.INITIATOR,
        parse_roles(
            "source: srcaddr; target: dstaddr; direction: dir; bytes: srcbytes;"
            "total_bytes: totbytes"
        ),
        marker_names="dir totpkts totbytes flgs",
        has_non_ip_rows=True,
    ),
    LogLayout(
        "Suricata log",
        Orientation.INITIATOR,
        parse_roles(
            "source: srcip; target: destip; time: flowstart netflowstart timestamp;"
            "direction: eventtype; state: flowstate; action: flowaction;"
            "reply_tcp_flags: tcptcpflagstc; replies: flowpktstoclient flowbytestoclient;"
            "bytes: flowbytestoserver netflowbytes; reply_bytes: flowbytestoclient;"
            "end: flowend netflowend; hex_tcp_flags: tcptcpflags; packets: netflowpkts"
        ),
        marker_names="flowid flowpktstoclient flowstate statsuptime",
        has_non_ip_rows=True,
    ),
    LogLayout(
        "tshark table",
        Orientation.SENDER,
        parse_roles(
            "source: ipsrc ipv6src; target: ipdst ipv6dst; source_port: tcpsrcport udpsrcport;"
            "target_port: tcpdstport udpdstport; time: frametimeepoch frametime;"
            "protocol: ipproto ipv6nxt; bytes: iplen framelen; tcp_flags: tcpflags tcpflagsstr;"
            "tcp_port: tcpdstport; udp_port: udpdstport; icmpv6_type: icmpv6type;"
            "syn: tcpflagssyn; ack: tcpflagsack; rst: tcpflagsreset"
        ),
        marker_names="tcpdstport udpdstport frametimeepoch frametime framenumber ipv6src",
        has_non_ip_rows=True,
        rewrites=_TSHARK_REWRITES,
    ),
)
