"""The column names of logs that have no header."""

_VPC_ROW = r"2 (\d{12}|unknown) (eni-\w+|-)( \S+){11}"
_VPC_NAMES = (
    "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes "
    "start end action log-status"
)
_TRANSIT_GATEWAY_ROW = r"\d TransitGateway\w*( \S+){34}"
_TRANSIT_GATEWAY_NAMES = (
    "version resource-type account-id tgw-id tgw-attachment-id tgw-src-vpc-account-id "
    "tgw-dst-vpc-account-id tgw-src-vpc-id tgw-dst-vpc-id tgw-src-subnet-id tgw-dst-subnet-id "
    "tgw-src-eni tgw-dst-eni tgw-src-az-id tgw-dst-az-id tgw-pair-attachment-id srcaddr dstaddr "
    "srcport dstport protocol packets bytes start end log-status type packets-lost-no-route "
    "packets-lost-blackhole packets-lost-mtu-exceeded packets-lost-ttl-expired tcp-flags region "
    "flow-direction pkt-src-aws-service pkt-dst-aws-service"
)
_ZEEK_ROW = r"\d\S+ C\w+ \S+ \d+ \S+ \d+ (tcp|udp|icmp|unknown_transport)( \S+){4} [A-Z]\w+"
_ZEEK_NAMES = (
    "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes "
    "conn_state local_orig local_resp missed_bytes history orig_pkts orig_ip_bytes resp_pkts "
    "resp_ip_bytes tunnel_parents"
)
_AZURE_ROW = r"\d{10,13} \S+ \S+ \d+ \d+ \w+ [IO] "
_AZURE_NAMES = "time source_ip destination_ip source_port destination_port protocol direction "
_AZURE_COUNTS = " packets bytes packets_back bytes_back"
# Maps a pattern for a headerless log's row, joined by spaces, to its column names.
HEADERLESS_LAYOUTS = {
    _VPC_ROW: _VPC_NAMES,
    rf"\d{{4}}-\S+ {_VPC_ROW}": f"exported {_VPC_NAMES}",
    _TRANSIT_GATEWAY_ROW: _TRANSIT_GATEWAY_NAMES,
    rf"\d{{4}}-\S+ {_TRANSIT_GATEWAY_ROW}": f"exported {_TRANSIT_GATEWAY_NAMES}",
    _ZEEK_ROW + r"( \S+){8}": _ZEEK_NAMES.replace(" local_resp", ""),
    _ZEEK_ROW + r"( \S+){9}": _ZEEK_NAMES,
    # Packages such as Community ID append their columns.
    _ZEEK_ROW + r"( \S+){9} \d+( \S+)*": f"{_ZEEK_NAMES} ip_proto",
    _ZEEK_ROW + r"( \S+){10,}": _ZEEK_NAMES,
    _AZURE_ROW + "[AD]": _AZURE_NAMES + "decision",
    _AZURE_ROW + r"[AD] [BCE]?( \d*){4}": _AZURE_NAMES + "decision flow_state" + _AZURE_COUNTS,
    _AZURE_ROW + r"[BCED] \w+( \d*){4}": _AZURE_NAMES + "flow_state encryption" + _AZURE_COUNTS,
}
AWS_ROW_PATTERN = f"({_VPC_ROW}|{_TRANSIT_GATEWAY_ROW})"
