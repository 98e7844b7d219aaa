"""The roles that a column can have, and their conventional column names."""

from botsieve import _core

ROLES = tuple(role.name.lower() for role in _core.ingest.Role)
"""The column roles, in the order that the Rust reducer takes them."""

# Each role's conventional column names, normalized and in order of preference.
DEFAULT_COLUMN_NAMES = {
    "source": "",
    "target": "",
    # Used if the source or target cell is empty.
    "fallback_source": "",
    "fallback_target": "",
    "source_port": "srcport sourceport sport spt origport clientport portsrc l4srcport",
    "target_port": "dstport destport destinationport targetport dport dpt respport serverport "
    "portdst l4dstport port",
    "protocol": "proto protocol ipproto ipprotocol transport protocolnumber",
    "service": "service",
    "time": "timestamp ts time datetime starttime stime start firstseen first eventtime "
    "timegenerated createdat unixtime epoch when syslogtime date",
    # The date, if the time column has only a time of day.
    "day": "date day",
    # For a row that aggregates several contacts: the time of the last, and their number.
    "last": "",
    "count": "",
    # The connection state.
    "state": "connstate state outcome",
    # A firewall's decision.
    "action": "action disposition act",
    # Whether the source is the initiator.
    "direction": "",
    # The TCP flags that the source sent; and those that the target sent, in hexadecimal.
    "tcp_flags": "tcpflags",
    "reply_tcp_flags": "",
    # The source's TCP flags in hexadecimal; and the type of an ICMP message.
    "hex_tcp_flags": "",
    "icmp_type": "icmptype zeekconnectionicmptype",
    # Which end logged the row, and whether the connection leaves or enters that end.
    "reporter": "",
    "connection_direction": "",
    # The packets or bytes that the target sent, or whether it answered.
    "replies": "answered resppkts dstpkts dstpackets destinationpackets respbytes dstbytes "
    "destinationbytes bytesreceived",
    # The packets and bytes that the source sent; the bytes that the target sent; and their sum.
    "packets": "packets",
    "bytes": "bytessent sentbytes srcbytes sourcebytes origbytes bytes",
    "reply_bytes": "bytesreceived receivedbytes dstbytes destinationbytes respbytes",
    "total_bytes": "",
    # The length of the connection, in `LogLayout.duration_unit`, or else the time of its end.
    "duration": "duration dur",
    "end": "endtime etime end lastseen",
}
