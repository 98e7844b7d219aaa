"""The flows of `log_formats` in the formats of firewalls, endpoint agents and flow collectors."""

from datetime import UTC, datetime

from log_formats import format_rows, to_json_lines

PROTOCOL_NUMBERS = {"tcp": 6, "udp": 17}
DURATION_SECONDS = 2


def format_time(seconds, pattern="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(seconds, UTC).strftime(pattern)


def to_fields(flows):
    """Return the template fields of each flow. A flow that failed has no reply."""
    return [
        {
            "seconds": time,
            "end": time + DURATION_SECONDS,
            "duration": DURATION_SECONDS,
            "iso": format_time(time),
            "portal": format_time(time, "%m/%d/%Y, %I:%M:%S.000 %p"),
            "day_first": format_time(time, "%d/%m/%Y %I:%M:%S %p"),
            "a": source,
            "b": target,
            "a_port": client_port,
            "b_port": port,
            "name": protocol,
            "number": PROTOCOL_NUMBERS[protocol],
            "packets": 5 * (state == "SF"),
            "bytes": 2000 * (state == "SF"),
            # Five SYNs, or five packets with payload.
            "sent_bytes": 900 if state == "SF" else 300,
            "flags": 0 if protocol == "udp" else 27 if state == "SF" else 2,
            "state": state,
            "action": "pass" if state == "SF" else "block",
        }
        for time, source, client_port, target, port, protocol, state in flows
    ]


def add_replies(rows):
    for row in rows:
        yield row
        if row["packets"]:
            yield row | {
                "a": row["b"],
                "b": row["a"],
                "a_port": row["b_port"],
                "b_port": row["a_port"],
                "sent_bytes": row["bytes"],
            }


def make_writer(header, template, *, is_unidirectional=False):
    def format_log(flows):
        rows = add_replies(to_fields(flows)) if is_unidirectional else to_fields(flows)
        return header + "\n" * bool(header) + "".join(template.format(**row) + "\n" for row in rows)

    return format_log


def to_hubble_record(row):
    flags = {"SYN": True} | ({"ACK": True} if row["flags"] == 27 else {})
    header = {"source_port": row["a_port"], "destination_port": row["b_port"]}
    layer4 = {row["name"].upper(): header | ({"flags": flags} if row["flags"] else {})}
    addresses = {"source": row["a"], "destination": row["b"]}
    return {"flow": {"time": row["iso"], "verdict": "FORWARDED", "IP": addresses, "l4": layer4}}


def format_defender_log(flows):
    rows = [
        ["Timestamp", "ActionType", "LocalIP", "LocalPort", "RemoteIP", "RemotePort", "Protocol"]
    ]
    for index, row in enumerate(to_fields(flows)):
        hosts = [row["a"], row["a_port"]], [row["b"], row["b_port"]]
        action = "ConnectionSuccess" if row["packets"] else "ConnectionFailed"
        if row["packets"] and index % 2:
            action, hosts = "InboundConnectionAccepted", hosts[::-1]
        rows.append([row["iso"], action, *hosts[0], *hosts[1], row["name"].title()])
    return format_rows(rows, ",")


def format_filter_log(flows):
    lines = []
    for row in to_fields(flows):
        ip_header = (
            "6,0x00,0x0,64,{name},{number}"
            if ":" in row["a"]
            else "4,0x0,,64,1,0,DF,{number},{name}"
        )
        template = "<134>1 {iso} fw filterlog 7 - - 5,,,1,igb1,match,{action},in," + ip_header
        lines.append((template + ",60,{a},{b},{a_port},{b_port},0,S,1,,64240,,mss\n").format(**row))
    return "".join(lines)


# By the layout's name. These formats record whether each connection was answered.
EXPORT_WRITERS = {
    "FortiGate log": make_writer(
        "",
        '<189>eventtime={end}000000000 logid="13" type="traffic" srcip={a} srcport={a_port} '
        'dstip={b} dstport={b_port} proto={number} policyname="a b" transport=9 '
        "duration={duration} sentbyte={sent_bytes} rcvdbyte={bytes} rcvdpkt={packets}",
    ),
    "Sentinel ASIM log": make_writer(
        "EventStartTime [UTC],SrcIpAddr,SrcPortNumber,DstIpAddr,DstPortNumber,NetworkProtocol,"
        "DstPackets,SrcBytes,DstBytes,NetworkDuration",
        '"{portal}",{a},{a_port},{b},{b_port},{name},{packets},{sent_bytes},{bytes},{duration}000',
    ),
    "Sentinel CommonSecurityLog": make_writer(
        "TimeGenerated [UTC],DeviceAction,SourceIP,DestinationIP,DestinationPort,Protocol,"
        "SentBytes,ReceivedBytes",
        '"{portal}",accept,{a},{b},{b_port},{number},{sent_bytes},{bytes}',
    ),
    "Security Onion log": make_writer(
        "@timestamp,source.ip,source.port,destination.ip,destination.port,network.transport,"
        "connection.state,client.ip_bytes,server.ip_bytes,event.duration",
        "{iso},{a},{a_port},{b},{b_port},{name},{state},{sent_bytes},{bytes},{duration}",
    ),
    "OCSF log": make_writer(
        "start_time,end_time,src_endpoint.ip,src_endpoint.port,dst_endpoint.ip,dst_endpoint.port,"
        "connection_info.protocol_num,traffic.packets_in,traffic.bytes_out,traffic.bytes_in",
        "{seconds}000,{end}000,{a},{a_port},{b},{b_port},{number},{packets},{sent_bytes},{bytes}",
    ),
    "goflow2 log": make_writer(
        "",
        '{{"time_flow_start_ns":{seconds}000000000,"time_flow_end_ns":{end}000000000,'
        '"src_addr":"{a}","dst_addr":"{b}","bytes":{sent_bytes},'
        '"proto":"{name}","src_port":{a_port},"dst_port":{b_port},"tcp_flags":{flags}}}',
        is_unidirectional=True,
    ),
    "pmacct log": make_writer(
        "SRC_IP,DST_IP,SRC_PORT,DST_PORT,TCP_FLAGS,PROTOCOL,TIMESTAMP_START,TIMESTAMP_END,BYTES",
        "{a},{b},{a_port},{b_port},{flags},{name},{iso},{end},{sent_bytes}",
        is_unidirectional=True,
    ),
    "nfdump log": make_writer(
        "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows",
        "{iso},{duration}.000,{number},{a},{a_port},{b},{b_port},5,{sent_bytes},1",
        is_unidirectional=True,
    ),
    "SiLK log": make_writer(
        "sIP|dIP|sPort|dPort|pro|packets|bytes|sTime|duration|",
        "  {a}|  {b}|{a_port}|{b_port}| {number}| 5| {sent_bytes}|{iso}|  {duration}.000|",
        is_unidirectional=True,
    ),
    "NetFlow log": make_writer(
        "FIRST_SWITCHED,LAST_SWITCHED,IPV4_SRC_ADDR,L4_SRC_PORT,IPV4_DST_ADDR,L4_DST_PORT,PROTOCOL,"
        "IN_BYTES",
        "{seconds},{end},{a},{a_port},{b},{b_port},{number},{sent_bytes}",
        is_unidirectional=True,
    ),
    "nProbe log": make_writer(
        "FIRST_SWITCHED|IPV4_SRC_ADDR|L4_SRC_PORT|IPV4_DST_ADDR|L4_DST_PORT|PROTOCOL|OUT_PKTS|"
        "IN_BYTES|OUT_BYTES|FLOW_DURATION_MILLISECONDS",
        "{seconds}|{a}|{a_port}|{b}|{b_port}|{number}|{packets}|{sent_bytes}|{bytes}|{duration}000",
    ),
    "NFStream log": make_writer(
        "src_ip,src_port,dst_ip,dst_port,protocol,bidirectional_first_seen_ms,dst2src_packets,"
        "src2dst_bytes,dst2src_bytes,bidirectional_duration_ms",
        "{a},{a_port},{b},{b_port},{number},{seconds}000,{packets},{sent_bytes},{bytes},"
        "{duration}000",
    ),
    "Tranalyzer log": make_writer(
        "%dir\tflowInd\ttimeFirst\ttimeLast\tsrcIP\tsrcPort\tdstIP\tdstPort\tl4Proto\ttcpFlags\t"
        "l7BytesSnt",
        "A\t1\t{seconds}.000000\t{end}.000000\t{a}\t{a_port}\t{b}\t{b_port}\t{number}\t"
        "{flags:#06x}\t{sent_bytes}",
        is_unidirectional=True,
    ),
    "CICFlowMeter log": make_writer(
        "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Tot Bwd Pkts,"
        "TotLen Fwd Pkts,TotLen Bwd Pkts",
        "{a},{a_port},{b},{b_port},{number},{day_first},{duration}000000,{packets},"
        "{sent_bytes}.0,{bytes}.0",
    ),
    "AWS VPC flow log": make_writer(
        "",
        "6 TransitGateway 123456789012 tgw-1" + " -" * 12 + " {a} {b} {a_port} {b_port} {number} "
        "5 {sent_bytes} {seconds} {end} OK IPv4 0 0 0 0 {flags} us-east-1 ingress - -",
        is_unidirectional=True,
    ),
    "Google Cloud flow log": make_writer(
        "",
        '{{"jsonPayload":{{"connection":{{"src_ip":"{a}","src_port":{a_port},"dest_ip":"{b}",'
        '"dest_port":{b_port},"protocol":{number}}},"start_time":"{iso}","end_time":"{end}",'
        '"bytes_sent":"{sent_bytes}"}}}}',
        is_unidirectional=True,
    ),
    "Zeek log": make_writer(
        "",
        "{seconds}.0 Cx1 {a} {a_port} {b} {b_port} {name} - {duration} - - {state} T T 0 - 5 "
        "{sent_bytes} {packets} {bytes} -".replace(" ", "\t"),
    ),
    "Hubble log": lambda flows: to_json_lines(map(to_hubble_record, add_replies(to_fields(flows)))),
}
# These do not, or not for every connection.
PARTIAL_WRITERS = {
    "Defender log": format_defender_log,
    "pf filter log": format_filter_log,
    "netfilter log": make_writer(
        "",
        "{iso} fw kernel: [12.5] [UFW {action}] IN=eth0 OUT= SRC={a} DST={b} TTL=63 DF "
        "PROTO={name} SPT={a_port} DPT={b_port} SYN URGP=0 ",
    ),
    "Sysmon log": make_writer(
        "UtcTime,Protocol,Initiated,SourceIp,SourcePort,DestinationIp,DestinationPort",
        "{iso},{name},true,{a},{a_port},{b},{b_port}",
    ),
}
