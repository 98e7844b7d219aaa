"""The layouts of cloud providers' flow logs."""

from .layout import LogLayout, Orientation, parse_roles

LAYOUTS = (
    LogLayout(
        "AWS VPC flow log",
        Orientation.SENDER,
        parse_roles(
            "source: pktsrcaddr srcaddr sourceaddress;"
            "target: pktdstaddr dstaddr destinationaddress;"
            "time: start starttime timestamp; packets: packets numpackets; bytes: bytes numbytes"
        ),
        marker_names="logstatus interfaceid accountid pktsrcaddr tgwid tgwattachmentid",
        has_non_ip_rows=True,
    ),
    LogLayout(
        "Google Cloud flow log",
        Orientation.SENDER,
        parse_roles(
            "source: connectionsrcip; target: connectiondestip; source_port: connectionsrcport;"
            "target_port: connectiondestport; protocol: connectionprotocol;"
            "time: starttime timestamp; bytes: bytessent; packets: packetssent;"
            "reporter: reporter; connection_direction: connectiondirection"
        ),
    ),
    LogLayout(
        "Azure flow log",
        Orientation.INITIATOR,
        parse_roles(
            "source: sourceip; target: destinationip; action: decision flowstate;"
            "replies: packetsback; reply_bytes: bytesback"
        ),
        marker_names="packetsback decision",
    ),
)
