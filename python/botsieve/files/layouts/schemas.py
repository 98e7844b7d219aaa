"""The layouts of vendor-neutral schemas."""

from .common_rewrites import CLEAR_ICMP_SOURCE_PORT, CONTINUATION, DETECT_PADDED_RESET, UNANSWERED
from .layout import LogLayout, Orientation, parse_roles
from .rewrites import Rewrite

_NO_REPLY_COUNTS = dict.fromkeys(["replies", "fallback_replies", "reply_bytes"], "")
_ASIM_REWRITES = (
    Rewrite({"subtype": "Start"}, _NO_REPLY_COUNTS),
    # Parsers also report a failure for an established session that was reset or timed out.
    Rewrite({"result": "Failure", "replies": "-"}, UNANSWERED),
    DETECT_PADDED_RESET,
    CLEAR_ICMP_SOURCE_PORT,
)
_COMMON_SECURITY_LOG_REWRITES = (
    # The log of a session's start precedes any reply.
    Rewrite({"action": "start"}, CONTINUATION | _NO_REPLY_COUNTS | {"bytes": ""}),
    Rewrite({"event_class": "start"}, CONTINUATION | _NO_REPLY_COUNTS | {"bytes": ""}),
    # Palo Alto's firewalls block a session by resetting it.
    Rewrite({"action": "reset*", "replies": "-"}, UNANSWERED),
    # FortiGate's interim log has the session's cumulative bytes.
    Rewrite(
        {"vendor": "Fortinet", "event_class": "20 *00020"},
        CONTINUATION | {"bytes": "", "reply_bytes": ""},
    ),
    DETECT_PADDED_RESET,
    CLEAR_ICMP_SOURCE_PORT,
)
# OCSF requires the ids, and the names are optional.
_OCSF_REWRITES = (
    # Fail and Refuse.
    Rewrite({"activity_id": "4 5"}, UNANSWERED),
    # Denied; and Blocked, Dropped or Rejected.
    Rewrite({"action_id": "2"}, {"action": "deny"}),
    Rewrite({"disposition_id": "2 6 25"}, {"action": "deny"}),
)

LAYOUTS = (
    LogLayout(
        "Sentinel ASIM log",
        Orientation.INITIATOR,
        parse_roles(
            "source: srcipaddr; target: dstipaddr; source_port: srcportnumber;"
            "target_port: dstportnumber; protocol: networkprotocol;"
            "time: eventstarttime timegenerated; action: dvcaction; count: eventcount;"
            "packets: srcpackets; duration: networkduration; end: eventendtime;"
            "result: eventresult; subtype: eventsubtype"
        ),
        marker_names="dstportnumber dvcaction eventschema",
        duration_unit=1e-3,
        rewrites=_ASIM_REWRITES,
    ),
    LogLayout(
        "Sentinel CommonSecurityLog",
        Orientation.INITIATOR,
        parse_roles(
            "source: sourceip; target: destinationip; time: timegenerated; end:;"
            "action: deviceaction simplifieddeviceaction; replies: receivedbytes;"
            "vendor: devicevendor; event_class: deviceeventclassid"
        ),
        marker_names="deviceaction devicevendor simplifieddeviceaction",
        has_non_ip_rows=True,
        repeats_connections=True,
        rewrites=_COMMON_SECURITY_LOG_REWRITES,
    ),
    LogLayout(
        "OCSF log",
        Orientation.UNKNOWN,
        parse_roles(
            "source: srcendpointip; target: dstendpointip; source_port: srcendpointport;"
            "target_port: dstendpointport; time: starttime time timedt;"
            "protocol: connectioninfoprotocolnum connectioninfoprotocolname;"
            "action: action disposition activityname; tcp_flags: connectioninfotcpflags;"
            "state: activityname; replies: trafficpacketsin trafficbytesin;"
            "packets: trafficpacketsout trafficpackets; bytes: trafficbytesout trafficbytes;"
            "reply_bytes: trafficbytesin; activity_id: activityid; action_id: actionid;"
            "disposition_id: dispositionid"
        ),
        duration_unit=1e-3,
        rewrites=_OCSF_REWRITES,
    ),
    LogLayout(
        "Elastic log",
        Orientation.UNKNOWN,
        parse_roles(
            "source: sourceip; target: destinationip; time: eventstart timestamp;"
            "protocol: networktransport networkiananumber;"
            "state: zeekconnectionstate connectionstate;"
            "action: eventaction eventoutcome; packets: sourcepackets; bytes: sourcebytes;"
            "duration: eventduration; end: eventend"
        ),
        duration_unit=1e-9,
        marker_names="networktransport networkiananumber ecsversion eventaction eventoutcome",
        # Integrations name their actions freely, as in flow_denied or firewall-drop.
        rewrites=[
            Rewrite({"action": "*denied *deny *dropped *drop *blocked *block"}, {"action": "deny"})
        ],
    ),
    LogLayout(
        "table of contacts",
        Orientation.INITIATOR,
        parse_roles("source: source; target: target; time: first; last: last; count: count"),
        marker_names="first",
    ),
    LogLayout(
        "flow log",
        Orientation.UNKNOWN,
        parse_roles("source: srcaddr; target: dstaddr"),
        has_non_ip_rows=True,
    ),
)
