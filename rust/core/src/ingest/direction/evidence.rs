//! Infers a connection's outcome and initiator from the columns of one row.

use super::ports;
use crate::ingest::contacts::HostOrder;
use crate::ingest::rows::{Orientation, Role, Row};
use crate::ingest::values::Text;
use crate::ingest::values::outcomes::{
    ANSWERED, DirectionFlags, ICMP_ERROR, INITIATED, MIDSTREAM, OutcomeFlags, RESET, SENT_DATA,
    TcpFlags, UNANSWERED, UNIDIRECTIONAL_EVENT, UNSOLICITED,
};
use crate::ingest::values::protocols::{self, ICMP, TCP};

const HAS_OUTCOME: OutcomeFlags = ANSWERED | UNANSWERED;
/// IPv4 and TCP headers without options: the size of a reset, and never of a SYN-ACK.
const HEADER_ONLY_BYTES: u64 = 40;
const IPV6_HEADER_ONLY_BYTES: u64 = 60;
const ETHERNET_HEADER_BYTES: u64 = 14;
/// Upper bound on what one side sends in a few attempts on a closed port.
const MAX_REFUSAL_BYTES: u64 = 240;
/// Larger TCP packets carry payload, which is only sent after a handshake.
const MAX_HEADER_BYTES: u64 = 140;

/// A row's IP protocol and ports.
#[derive(Clone, Copy)]
pub struct FlowEnds {
    pub protocol: Option<u8>,
    pub source_port: Option<u16>,
    /// 0 if the row has none.
    pub target_port: u16,
}

impl FlowEnds {
    /// Distinguishes the connections of one contact. It is symmetric, since the client's side may
    /// not be known yet.
    pub fn get_connection_id(self) -> Option<u16> {
        self.source_port.map(|port| port ^ self.target_port)
    }

    pub fn is_portless(self) -> bool {
        self.protocol.is_some_and(|protocol| !protocols::has_ports(protocol))
    }
}

/// What one row shows about its connection.
pub struct RowEvidence {
    /// With `ICMP_ERROR`, the other fields describe a contact from the row's target to its source.
    pub flags: OutcomeFlags,
    pub order: HostOrder,
    /// The source's and the target's port. One that is known to be the client's is 0.
    pub ports: [u16; 2],
}

/// Returns whether only the target sent packets: nfdump -B orders the two hosts by port.
#[inline]
pub fn is_reversed(orientation: Orientation, row: &Row) -> bool {
    orientation == Orientation::Sender
        && row.get_count(Role::Packets) == Some(0)
        && row.get_count(Role::Replies) > Some(0)
}

#[inline]
pub fn get_direction_flags(row: &Row) -> DirectionFlags {
    row.get_field(Role::Direction).unwrap_or(0) as DirectionFlags
}

#[inline]
fn get_tcp_flags(row: &Row, role: Role) -> Option<TcpFlags> {
    row.get_field(role).map(|bits| TcpFlags(bits as u8))
}

#[inline(always)]
pub fn infer_row_evidence(orientation: Orientation, row: &Row, ends: FlowEnds) -> RowEvidence {
    let is_unidirectional = get_direction_flags(row) & UNIDIRECTIONAL_EVENT != 0;
    let orientation = if is_unidirectional { Orientation::Sender } else { orientation };
    let mut flags = infer_outcome(orientation, row, ends.protocol);
    let (mut order, mut ports) = (HostOrder::Initiator, [0, ends.target_port]);
    let is_source_uncertain = orientation != Orientation::Initiator && flags & INITIATED == 0;
    if flags & ICMP_ERROR != 0 {
        flags = flags & (ICMP_ERROR | UNSOLICITED) | ANSWERED;
    } else if (flags & MIDSTREAM != 0 || is_source_uncertain)
        && (ends.is_portless() || (ends.source_port.is_some() && ends.target_port != 0))
    {
        order = if flags & MIDSTREAM != 0 { HostOrder::Guess } else { HostOrder::Sender };
        ports[0] = ends.source_port.filter(|_| !ends.is_portless()).unwrap_or(0);
        flags |= infer_sender_flags(row, ends.protocol, ports, flags);
        let client = if flags & INITIATED != 0 { Some(0) } else { ports::infer_client_side(ports) };
        ports = [0, 1].map(|side| if client == Some(side) { 0 } else { ports[side] });
    }
    RowEvidence { flags, order, ports }
}

/// Returns the flags for the whole conversation. The most specific column takes precedence.
#[inline(always)]
fn infer_outcome(orientation: Orientation, row: &Row, protocol: Option<u8>) -> OutcomeFlags {
    let mut flags = row.get_field(Role::State).unwrap_or(0) as OutcomeFlags;
    let direction = get_direction_flags(row) as OutcomeFlags;
    // Zeek also gives the state of a midstream TCP connection to the other protocols.
    if protocol != Some(TCP) {
        flags &= !MIDSTREAM;
    }
    if protocol == Some(ICMP) {
        flags = apply_icmp_type(orientation, row, flags);
    }
    // If only the target sent packets, the error did not come from the source.
    if flags & ICMP_ERROR != 0 && (direction & ANSWERED != 0 || protocol != Some(ICMP)) {
        flags &= !ICMP_ERROR;
    }
    if let Some(tcp_flags) = get_tcp_flags(row, Role::ReplyTcpFlags) {
        flags = if tcp_flags.is_active() { ANSWERED } else { UNANSWERED };
        // Suricata records no flags for a connection whose handshake it missed.
        if tcp_flags.is_empty() && row.get_count(Role::Replies) > Some(0) {
            flags = ANSWERED | MIDSTREAM;
        }
    }
    if flags & HAS_OUTCOME == 0 || flags & RESET != 0 {
        flags = apply_reply_counts(orientation, row, protocol, flags, direction);
    }
    // A row that records the response is a whole conversation, with its initiator first.
    let is_bidirectional = flags & HAS_OUTCOME != 0 && orientation == Orientation::Unknown;
    if row.get_field(Role::Action) == Some(1) {
        flags = flags & !ANSWERED | UNANSWERED;
    }
    flags | direction & MIDSTREAM | if is_bidirectional { INITIATED } else { 0 }
}

/// Sets the outcome in `flags` from the packets and bytes that the target sent.
#[inline(always)]
fn apply_reply_counts(
    orientation: Orientation,
    row: &Row,
    protocol: Option<u8>,
    flags: OutcomeFlags,
    direction: OutcomeFlags,
) -> OutcomeFlags {
    let count = |role| row.get_count(role);
    let bytes = count(Role::ReplyBytes)
        .or_else(|| count(Role::TotalBytes)?.checked_sub(count(Role::Bytes)?));
    let replies = count(Role::Replies);
    // Without a packet count, the replies column holds the bytes.
    let packets = replies.map(|packets| if replies == bytes { 1 } else { packets });
    if protocol == Some(TCP) && is_header_only(row, packets, bytes) {
        return flags & !ANSWERED | UNANSWERED;
    }
    let classify = |bytes, max_bytes| if bytes > max_bytes { ANSWERED } else { UNANSWERED };
    flags
        | match replies.or(bytes) {
            _ if flags & HAS_OUTCOME != 0 => 0,
            _ if flags & RESET != 0 => match bytes {
                Some(bytes) => classify(bytes, MAX_REFUSAL_BYTES),
                None => count(Role::TotalBytes).map_or(0, |x| classify(x, 2 * MAX_REFUSAL_BYTES)),
            },
            Some(0) if orientation == Orientation::Sender => 0,
            Some(0) => UNANSWERED,
            Some(_) => ANSWERED,
            None => direction & ANSWERED,
        }
}

/// Returns whether `packets` TCP packets of `bytes` bytes in all are bare headers, as resets are.
#[inline(always)]
fn is_header_only(row: &Row, packets: Option<u64>, bytes: Option<u64>) -> bool {
    let (Some(packets @ 1..), Some(bytes)) = (packets, bytes) else { return false };
    let has_size = |ip_size: u64| {
        let sizes = [ip_size, ip_size + ETHERNET_HEADER_BYTES];
        sizes.iter().any(|size| size.checked_mul(packets) == Some(bytes))
    };
    let (fits_ipv4, fits_ipv6) = (has_size(HEADER_ONLY_BYTES), has_size(IPV6_HEADER_ONLY_BYTES));
    let is_ipv6 = || row.get_cell(Role::Source).bytes().iter().filter(|&&x| x == b':').count() > 1;
    (fits_ipv4 || fits_ipv6) && fits_ipv6 == is_ipv6()
}

/// Sets or clears `ICMP_ERROR` in `flags`, by the message type of an ICMP row.
#[inline(never)]
fn apply_icmp_type(orientation: Orientation, row: &Row, flags: OutcomeFlags) -> OutcomeFlags {
    let (source_port, target_port) =
        (row.get_cell(Role::SourcePort), row.get_cell(Role::TargetPort));
    let kind =
        row.get_cell(Role::IcmpType).to_unsigned().or_else(|| match source_port.to_unsigned() {
            // Argus has the code in the high byte.
            Some(port) if orientation == Orientation::Initiator => Some(port & 0xff),
            // NetFlow has 256 * type + code as the target port, which nfdump may print as type.code.
            Some(0) => match target_port.bytes().iter().position(|&byte| byte == b'.') {
                Some(len @ ..=2) => Text { len, ..target_port.text }.parse_digits(),
                _ => Some(target_port.to_unsigned()? >> 8),
            },
            _ => None,
        });
    // Only an error quotes another packet, whose protocol tshark then lists too.
    let has_quoted_packet = row.get_cell(Role::Protocol).bytes().contains(&b',');
    if has_quoted_packet || kind.is_some_and(protocols::is_icmp_error) {
        flags | ICMP_ERROR
    } else if flags & ICMP_ERROR != 0 && kind.is_some_and(protocols::is_echo_request) {
        // Argus also gives the error's state to the request that provoked it.
        flags & !ICMP_ERROR | UNANSWERED
    } else {
        flags
    }
}

/// Returns whether the row shows that its connection began before it.
pub fn is_continuation(row: &Row, protocol: Option<u8>) -> bool {
    let state = row.get_cell(Role::State).bytes();
    let tcp_flags = match state.iter().position(|&byte| byte == b'_') {
        Some(middle) => Some(TcpFlags::from_letters(&state[..middle])),
        None => get_tcp_flags(row, Role::TcpFlags),
    };
    // Azure's flow states for a continuing and an ending connection.
    [Role::Action, Role::FallbackAction]
        .iter()
        .any(|&x| matches!(row.get_cell(x).bytes(), b"C" | b"E"))
        || get_direction_flags(row) & (UNIDIRECTIONAL_EVENT | DirectionFlags::from(MIDSTREAM)) != 0
        || protocol == Some(TCP) && tcp_flags.is_some_and(|tcp_flags| !tcp_flags.has_syn())
}

/// Returns the flags for a row's source, which may be the client or the server.
#[inline(never)]
fn infer_sender_flags(
    row: &Row,
    protocol: Option<u8>,
    ports: [u16; 2],
    flags: OutcomeFlags,
) -> OutcomeFlags {
    if flags & MIDSTREAM != 0 {
        return if row.get_cell(Role::State).bytes().contains(&b'_') { 0 } else { SENT_DATA };
    }
    let tcp_flags = get_tcp_flags(row, Role::TcpFlags)
        .or_else(|| TcpFlags::from_hexadecimal(row.get_cell(Role::HexTcpFlags)))
        .filter(|_| protocol == Some(TCP));
    let has_flags = |predicate: fn(TcpFlags) -> bool| tcp_flags.is_some_and(predicate);
    // Google's connection direction is relative to the reporting end.
    let is_initiator = has_flags(TcpFlags::is_connection_request)
        || matches!(
            (row.get_cell(Role::Reporter).bytes(), row.get_cell(Role::ConnectionDirection).bytes()),
            (b"SRC", b"EGRESS") | (b"DEST", b"INGRESS")
        );
    let initiated = if is_initiator { INITIATED } else { 0 };
    if flags & UNANSWERED != 0 {
        // Firewalls also block late replies, which go to a client's port.
        let may_be_reply =
            ports::is_ephemeral(ports[1]) || ports::infer_client_side(ports) == Some(1);
        return if may_be_reply { initiated } else { INITIATED };
    }
    if protocol != Some(TCP) {
        return initiated | SENT_DATA;
    }
    let (packets, bytes) = (row.get_count(Role::Packets), row.get_count(Role::Bytes));
    let has_payload = packets.zip(bytes).is_some_and(|(packets, bytes)| {
        packets > 0 && bytes > packets.saturating_mul(MAX_HEADER_BYTES)
    });
    initiated
        | if has_flags(TcpFlags::has_syn_ack) || has_payload {
            ANSWERED | SENT_DATA
        } else if has_flags(TcpFlags::is_active) {
            SENT_DATA
        } else if has_flags(TcpFlags::is_refusal) || is_header_only(row, packets, bytes) {
            0
        } else {
            SENT_DATA
        }
}
