//! IP protocols, by their IANA numbers.

use super::Cell;

pub const ICMP: u8 = 1;
pub const TCP: u8 = 6;
pub const UDP: u8 = 17;
const ICMP6: u8 = 58;

/// A number's first name is its display name. Argus names some UDP traffic by its payload, and
/// Azure writes one letter.
#[rustfmt::skip]
pub const NAMES: [(&str, u8); 25] = [
    ("tcp", TCP), ("udp", UDP), ("icmp", ICMP), ("igmp", 2), ("ipip", 4), ("dccp", 33),
    ("ipv6", 41), ("rsvp", 46), ("gre", 47), ("esp", 50), ("ah", 51), ("eigrp", 88), ("ospf", 89),
    ("pim", 103), ("vrrp", 112), ("l2tp", 115), ("sctp", 132),
    ("ipv6-icmp", ICMP), ("icmp6", ICMP), ("icmpv6", ICMP),
    ("rtp", UDP), ("rtcp", UDP), ("udt", UDP), ("t", TCP), ("u", UDP),
];

/// Parses a protocol's number or name. ICMPv6 counts as ICMP.
pub fn parse_protocol(cell: Cell) -> Option<u8> {
    match cell.to_unsigned() {
        Some(number) => {
            number.try_into().ok().map(|number| if number == ICMP6 { ICMP } else { number })
        }
        // tshark lists the protocol of the packet that an ICMP error quotes.
        None if matches!(cell.bytes(), [b'1', b',', ..] | [b'5', b'8', b',', ..]) => Some(ICMP),
        None => {
            let is_named = |entry: &&(&str, u8)| {
                cell.bytes().trim_ascii().eq_ignore_ascii_case(entry.0.as_bytes())
            };
            NAMES.iter().find(is_named).map(|entry| entry.1)
        }
    }
}

/// For other protocols, logs put types, codes or keys in the port columns.
#[inline(always)]
pub fn has_ports(protocol: u8) -> bool {
    matches!(protocol, TCP | UDP | 33 | 132)
}

pub fn is_echo_request(kind: u64) -> bool {
    matches!(kind, 8 | 128)
}

/// Returns whether an ICMP or ICMPv6 message of type `kind` is only sent in response to a packet.
pub fn is_icmp_error(kind: u64) -> bool {
    matches!(kind, 1..=5 | 11 | 12)
}
