"""Parse a firewall's log message into fields: key=value pairs, netfilter or pf's filterlog."""

import csv
import re
from contextlib import suppress

# A quoted value is consumed whole, so that text inside it is never taken for a key.
_PAIR = re.compile(r'(?<![^\s,;|])([A-Za-z_@][\w.-]*+)=(?:"((?:[^"\\]++|\\.)*+)"|([^\s,;]*+))')
# Pairs between single spaces, in which NUL stands for a quoted value.
_PLAIN_PAIRS = re.compile(r"(?:[A-Za-z_]\w*+=(?:\0|[^ =,;\0]*+)(?: (?!\Z)|\Z)){2,}+", re.ASCII)
_QUOTED_PAIR = re.compile(r'"[\w.-]++=')
_NETFILTER = re.compile(r"IN=\S*+ OUT=")
# Ubiquiti and VyOS end the prefix with the action's initial.
_BLOCKING_PREFIX = re.compile(r"(?i:block|drop|deny|denied|reject)|-[DR]\]")
_TCP_FLAGS = {"FIN": "F", "SYN": "S", "RST": "R", "PSH": "P", "ACK": "A"}
# The record may follow a tag without a colon, or rsyslog's "message repeated 2 times: [".
FILTERLOG = re.compile(
    r"(?:filterlog\S*+\s++|message repeated \d++ times: \[ ?)?"
    r"(?P<record>\d*+,(?:[^,]*+,){5}[a-z-]++,(?:in|out|unkn\(\d++\)),(?P<version>[46]),[^]]*+)"
)
_FILTERLOG_PREFIX = "pf_rule subrule anchor tracker interface reason action pf_direction version"
_FILTERLOG_NAMES = {
    "4": f"{_FILTERLOG_PREFIX} tos ecn ttl id offset ip_flags proto protocol_name length src dst",
    "6": f"{_FILTERLOG_PREFIX} class flow_label ttl protocol_name proto length src dst",
}
_FILTERLOG_TRANSPORT_NAMES = {
    "6": "src_port dst_port data_length tcp_flags",
    "17": "src_port dst_port",
    "1": "icmp_type",
}
# pfSense names these ICMP types. OPNsense logs no type.
_ICMP_TYPES = {
    "reply": "0",
    **dict.fromkeys(["unreach", "unreachport", "unreachproto", "needfrag"], "3"),
    "redirect": "5",
    "request": "8",
    "timexceed": "11",
    "timeexceed": "11",
    "paramprob": "12",
}


def parse_message(message: str, tag: str) -> dict[str, str]:
    """Return the fields of `message` in their order, or none if it is not a traffic record.

    `tag` is its syslog tag, as which a netfilter prefix such as "DROP:" is parsed.
    """
    if filterlog := FILTERLOG.match(message):
        return _parse_filterlog(filterlog["record"], filterlog["version"])
    if " SRC=" in message and (netfilter := _NETFILTER.search(message)):
        return _parse_netfilter(tag + message[: netfilter.start()], message[netfilter.start() :])
    if _QUOTED_PAIR.match(message):
        # FortiAnalyzer's CSV has one pair in each cell.
        with suppress(csv.Error):
            message = " ".join(next(csv.reader([message])))
    return _parse_pairs(message)


def format_plain_pairs(message: str) -> str | None:
    """Return the members of a JSON object for `message`, or None if it needs `parse_message`.

    This is a fast path for values without escapes, as FortiGate writes them.
    """
    if "\\" in message or not message.isprintable() or " SRC=" in message:
        return None
    parts = message.split('"')
    unquoted = "\0".join(parts[::2])
    if len(parts) % 2 == 0 or not _PLAIN_PAIRS.fullmatch(unquoted):
        return None
    parts[::2] = unquoted.replace("=", '":"').replace(" ", '","').split("\0")
    return f'"{"".join(parts)}"'


def _parse_pairs(message: str) -> dict[str, str]:
    return {key: quoted or bare for key, quoted, bare in _PAIR.findall(message)}


def _parse_netfilter(log_prefix: str, packet: str) -> dict[str, str]:
    # An ICMP error quotes the header that caused it in brackets.
    packet = packet.partition(" [")[0]
    # Only the first fragment of a packet has its ports.
    if " FRAG:" in packet and " SPT=" not in packet and " TYPE=" not in packet:
        return {}
    words = packet.split()
    fields = {key: value for key, _, value in (word.partition("=") for word in words) if value}
    return {
        "icmp_type": fields.get("TYPE", ""),
        "netfilter_action": "block" if _BLOCKING_PREFIX.search(log_prefix) else "",
        "tcp_flags": "".join([flag for word, flag in _TCP_FLAGS.items() if word in words]),
    } | fields


def _parse_filterlog(record: str, ip_version: str) -> dict[str, str]:
    cells = record.strip().split(",")
    names = _FILTERLOG_NAMES[ip_version].split()
    fields = dict(zip(names, cells, strict=False))
    if fields.get("offset", "0") != "0":
        return {}
    transport_names = _FILTERLOG_TRANSPORT_NAMES.get(fields.get("proto", ""), "").split()
    fields.update(zip(transport_names, cells[len(names) :], strict=False))
    if "icmp_type" in fields:
        fields["icmp_type"] = _ICMP_TYPES.get(fields["icmp_type"], "")
    return fields
