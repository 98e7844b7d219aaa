"""Conditions, assignments and rewrites that several layouts share."""

from collections.abc import Mapping

from .rewrites import Rewrite

SKIP = dict.fromkeys(["source", "target", "fallback_source", "fallback_target"], "")
"""Skips the row. It is counted with the non-IP rows, so the layout needs `has_non_ip_rows`."""
REVERSE = {
    "source": "{target}",
    "target": "{source}",
    "source_port": "{target_port}",
    "target_port": "{source_port}",
}
ANSWERED = {"state": "established"}
UNANSWERED = {"state": "unanswered"}

# The reducer knows each of these properties in the notation of the first format that had it.
CONTINUATION = {"fallback_action": "C"}
"""The row repeats a connection, as an Azure `C` tuple does. Needs `repeats_connections`."""
MIDSTREAM = {"direction": "?>"}
"""The order of the hosts is arbitrary, as in an Argus flow whose start was missed."""
ONE_DIRECTION = {"direction": "unidirectional"}
"""The source is the sender and may be the server, as in a Suricata netflow event."""
FROM_INITIATOR = {"reporter": "SRC", "connection_direction": "EGRESS"}
"""The sender is the initiator, as Google Cloud states it."""

IS_TCP = {"protocol": "6 tcp"}
IS_ICMP = {"protocol": "1 58 *icmp*"}
# An FTP server opens its data connections from port 20, and NFS clients use 512 to 1023.
FROM_WELL_KNOWN_PORT = (
    {"source_port": "1..19 21..511", "target_port": "1024.."},
    {"source_port": "512..1023", "target_port": "32768.."},
)
FROM_REGISTERED_PORT = {"source_port": "1024..32767", "target_port": "32768.."}

# The reducer would take a ping's identifier for the ICMP type, which Zeek and Argus log there.
CLEAR_ICMP_SOURCE_PORT = Rewrite(IS_ICMP, {"source_port": ""})
# A link-layer count cannot tell a padded reset from a SYN-ACK, but the client acknowledges the
# latter, and so sends more than one SYN's bytes.
DETECT_PADDED_RESET = Rewrite(IS_TCP | {"bytes": "1..78", "reply_bytes": "60"}, UNANSWERED)
COMBINE_TCP_FLAGS = (
    Rewrite({"ack": "1"}, {"tcp_flags": "A"}),
    Rewrite({"rst": "1"}, {"tcp_flags": "R"}),
    Rewrite({"syn": "1"}, {"tcp_flags": "S"}),
    Rewrite({"syn": "1", "ack": "1"}, {"tcp_flags": "SA"}),
)
"""For a layout with the Boolean columns `syn`, `ack` and `rst`."""


def orient_by_ports(conditions: Mapping[str, str]) -> list[Rewrite]:
    """Return rewrites that reverse a row with `conditions` if its source has the service port."""
    port_conditions = *FROM_WELL_KNOWN_PORT, FROM_REGISTERED_PORT
    return [Rewrite({**conditions, **ports}, REVERSE) for ports in port_conditions]


def mark_possible_replies(conditions: Mapping[str, str]) -> list[Rewrite]:
    """Return rewrites for a flow meter, whose source is the sender of the first packet it saw.

    After a timeout or a FIN, that may be the server. `conditions` should exclude rows with a SYN.
    """
    return [Rewrite({**conditions, **ports}, ONE_DIRECTION) for ports in FROM_WELL_KNOWN_PORT]
