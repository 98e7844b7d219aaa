"""The layouts of agents that run on each host."""

from .common_rewrites import (
    ANSWERED,
    CLEAR_ICMP_SOURCE_PORT,
    COMBINE_TCP_FLAGS,
    CONTINUATION,
    FROM_INITIATOR,
    MIDSTREAM,
    REVERSE,
    SKIP,
    UNANSWERED,
    orient_by_ports,
)
from .layout import LogLayout, Orientation, parse_roles
from .rewrites import Rewrite

# Events that Defender derives from packets or open sockets, whose type gives no direction.
_OBSERVED_EVENTS = (
    "ConnectionFound ConnectionAcknowledged Dns* Ftp* Http* Kerberos* Ldap* Smtp* Ssh* Ssl*"
)
_DEFENDER_REWRITES = (
    # The other events are listening sockets and signature matches.
    Rewrite({"event": "!Connection* InboundConnectionAccepted* *ConnectionInspected"}, SKIP),
    *(Rewrite({"protocol": f"{name}V*"}, {"protocol": name}) for name in ("tcp", "udp", "icmp")),
    Rewrite({"event": "InboundConnectionAccepted*"}, REVERSE),
    *orient_by_ports({"event": "ConnectionAttempt*"}),
    Rewrite({"event": "Icmp*", "details": "-"}, SKIP),
    Rewrite({"event": "Icmp*", "details": 'In *"direction":"In"*'}, REVERSE),
    Rewrite({"event": _OBSERVED_EVENTS}, MIDSTREAM | ANSWERED),
    Rewrite({"event": "ConnectionSuccess* InboundConnectionAccepted*"}, ANSWERED),
    # Sending a datagram succeeds whether or not the target answers.
    Rewrite({"protocol": "udp"}, {"state": ""}),
    Rewrite({"event": "ConnectionFailed*"}, UNANSWERED),
    CLEAR_ICMP_SOURCE_PORT,
)
_HUBBLE_REWRITES = (
    # A socket event has the address of a service, before it is translated to that of a pod.
    Rewrite({"flow_type": "SOCK"}, SKIP),
    Rewrite({"flow_type": "L7"}, CONTINUATION),
    # The protocol is the key of an object, which is empty for an echo reply.
    Rewrite({}, {"protocol": "icmp"}),
    Rewrite({"target_port": "*"}, {"protocol": "tcp"}),
    Rewrite({"udp_port": "*"}, {"protocol": "udp"}),
    Rewrite(
        {"sctp_target_port": "*"},
        {
            "protocol": "sctp",
            "source_port": "{sctp_source_port}",
            "target_port": "{sctp_target_port}",
        },
    ),
    Rewrite({"icmpv6_type": "*"}, {"icmp_type": "{icmpv6_type}"}),
    *COMBINE_TCP_FLAGS,
    Rewrite({"is_reply": "0", "tcp_flags": "- S A"}, FROM_INITIATOR),
)
# For a connection that the host accepted, some versions and protocols list the host as the source.
_SYSMON_REWRITES = (
    *orient_by_ports({"initiated": "0 -"}),
    Rewrite({"initiated": "0", "source": "*.255 224.* 239.* ff0*"}, REVERSE),
    CLEAR_ICMP_SOURCE_PORT,
)

LAYOUTS = (
    LogLayout(
        "Defender log",
        Orientation.INITIATOR,
        parse_roles(
            "source: localip; target: remoteip; source_port: localport; target_port: remoteport;"
            "event: actiontype; details: additionalfieldsdirection additionalfields"
        ),
        marker_names="actiontype",
        has_non_ip_rows=True,
        repeats_connections=True,
        rewrites=_DEFENDER_REWRITES,
    ),
    LogLayout(
        "Hubble log",
        Orientation.SENDER,
        parse_roles(
            "source: ipsource; target: ipdestination; action: verdict; icmp_type: l4icmpv4type;"
            "source_port: l4tcpsourceport l4udpsourceport; udp_port: l4udpdestinationport;"
            "target_port: l4tcpdestinationport l4udpdestinationport; icmpv6_type: l4icmpv6type;"
            "sctp_source_port: l4sctpsourceport; sctp_target_port: l4sctpdestinationport;"
            "syn: l4tcpflagssyn; ack: l4tcpflagsack; rst: l4tcpflagsrst; is_reply: isreply;"
            "flow_type: type"
        ),
        marker_names="verdict",
        has_non_ip_rows=True,
        rewrites=_HUBBLE_REWRITES,
    ),
    LogLayout(
        "Sysmon log",
        Orientation.INITIATOR,
        parse_roles(
            "source: sourceip; target: destinationip; initiated: initiated;"
            "time: utctime timecreated timegenerated timestamp eventtime time"
        ),
        marker_names="utctime sourceisipv6 initiated",
        has_non_ip_rows=True,
        repeats_connections=True,
        rewrites=_SYSMON_REWRITES,
    ),
)
