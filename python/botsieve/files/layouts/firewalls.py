"""The layouts of firewalls."""

from .common_rewrites import (
    ANSWERED,
    CLEAR_ICMP_SOURCE_PORT,
    CONTINUATION,
    IS_ICMP,
    MIDSTREAM,
    REVERSE,
    SKIP,
    UNANSWERED,
)
from .layout import LogLayout, Orientation, parse_roles
from .rewrites import START_TIME, Rewrite

_NO_TOTALS = dict.fromkeys(["bytes", "fallback_bytes", "reply_bytes", "duration"], "")
_FORTIGATE_REWRITES = (
    # Only the ids of traffic logs start with 00. UTM events repeat a traffic log.
    Rewrite({"log_id": "100000000.."}, SKIP),
    Rewrite({"log_type": "event utm"}, SKIP),
    # eventtime may be absent, or rounded by a spreadsheet.
    *(
        Rewrite({"event_time": values, "zone": "+* -*"}, {"time": "{local_time}{zone}"})
        for values in ("-", "!1..")
    ),
    Rewrite({}, {"time": START_TIME}),
    # A long session also has an interim log every two minutes, with cumulative totals.
    Rewrite({"log_id": "20"}, CONTINUATION | _NO_TOTALS),
    Rewrite({"sent_delta": "*"}, {"bytes": "{sent_delta}", "reply_bytes": "{received_delta}"}),
    Rewrite({"duration_delta": "*"}, {"duration": "{duration_delta}"}),
    # These precede or accompany the log of the session's end.
    Rewrite(
        {"action": "start ip-conn dns"},
        CONTINUATION | _NO_TOTALS | {"replies": "", "fallback_replies": ""},
    ),
    Rewrite({"action": "ip-conn"}, UNANSWERED),
    CLEAR_ICMP_SOURCE_PORT,
)
# A packet filter also blocks the late packets of a connection whose state has expired.
_PACKET_FILTER_REWRITES = (
    Rewrite({"tcp_flags": "*R*"}, SKIP),
    Rewrite({"tcp_flags": "*A*"}, MIDSTREAM | {"action": ""}),
    # An echo reply.
    Rewrite(IS_ICMP | {"icmp_type": "0 129"}, REVERSE | ANSWERED | CONTINUATION | {"action": ""}),
)

LAYOUTS = (
    LogLayout(
        "FortiGate log",
        Orientation.INITIATOR,
        parse_roles(
            "source: srcip; target: dstip; protocol: proto; service:; time: eventtime itime time;"
            "replies: rcvdpkt rcvdbyte; packets: sentpkt; bytes: sentbyte; reply_bytes: rcvdbyte;"
            "log_id: logid; log_type: type; event_time: eventtime; local_time: time; zone: tz;"
            "sent_delta: sentdelta; received_delta: rcvddelta; duration_delta: durationdelta"
        ),
        marker_names="logid rcvdbyte rcvdpkt",
        has_non_ip_rows=True,
        repeats_connections=True,
        rewrites=_FORTIGATE_REWRITES,
    ),
    LogLayout(
        "netfilter log",
        Orientation.UNKNOWN,
        parse_roles("source: src; target: dst; action: netfilteraction"),
        marker_names="netfilteraction",
        has_non_ip_rows=True,
        repeats_connections=True,
        rewrites=_PACKET_FILTER_REWRITES,
    ),
    LogLayout(
        "pf filter log",
        Orientation.UNKNOWN,
        parse_roles("source: src; target: dst"),
        marker_names="pfrule",
        has_non_ip_rows=True,
        repeats_connections=True,
        rewrites=_PACKET_FILTER_REWRITES,
    ),
)
