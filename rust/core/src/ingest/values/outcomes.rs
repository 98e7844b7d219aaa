//! Derives connection outcomes from a log's states, actions and TCP flags.

use super::{Cell, parse_hexadecimal};

/// Bit flags, combined by OR over the rows of a contact.
pub type OutcomeFlags = u8;
/// The target responded.
pub const ANSWERED: OutcomeFlags = 1;
/// The target did not respond or refused, or the flow was blocked.
pub const UNANSWERED: OutcomeFlags = 2;
/// The source sent more than a reset, so the row is an answer if it is paired as a reply.
pub const SENT_DATA: OutcomeFlags = 4;
/// The source is known to be the initiator.
pub const INITIATED: OutcomeFlags = 8;
/// The sensor missed the connection's start, so the order of the two hosts is a guess.
pub const MIDSTREAM: OutcomeFlags = 16;
/// The row is an ICMP error about a packet that the target sent.
pub const ICMP_ERROR: OutcomeFlags = 32;
/// The connection was reset, during the handshake or later.
pub const RESET: OutcomeFlags = 64;
/// The row is a reply to a request that its receiver did not send, such as backscatter.
pub const UNSOLICITED: OutcomeFlags = 128;

/// `OutcomeFlags` in the low byte, and flags for the type of a Suricata event above it.
pub type DirectionFlags = u16;
/// The event covers one direction of a flow.
pub const UNIDIRECTIONAL_EVENT: DirectionFlags = 1 << 8;
/// The event repeats traffic that a flow event also covers, if the log has flow events.
pub const SECONDARY_EVENT: DirectionFlags = 1 << 9;

/// Ten flag letters for each side, and the underscore between them.
const MAX_CODE_LEN: usize = 21;

/// The TCP flags that one side sent.
#[derive(Clone, Copy)]
pub struct TcpFlags(pub u8);

impl TcpFlags {
    const FIN: u8 = 1;
    const SYN: u8 = 2;
    const RST: u8 = 4;
    const PSH: u8 = 8;
    const ACK: u8 = 16;

    /// Parses a number, or letters such as `...AP.SF`.
    pub fn from_cell(cell: Cell) -> Option<Self> {
        if cell.is_unset() {
            return None;
        }
        Some(
            cell.to_unsigned()
                .map_or_else(|| Self::from_letters(cell.bytes()), |bits| Self(bits as u8)),
        )
    }

    pub fn from_hexadecimal(cell: Cell) -> Option<Self> {
        if cell.is_unset() {
            None
        } else {
            parse_hexadecimal(cell.bytes()).map(|bits| Self(bits as u8))
        }
    }

    pub fn from_letters(letters: &[u8]) -> Self {
        let bit = |letter| {
            b"FSRPA".iter().position(|&known| known == letter).map_or(0, |index| 1 << index)
        };
        Self(letters.iter().fold(0, |bits, letter| bits | bit(letter.to_ascii_uppercase())))
    }

    pub fn is_connection_request(self) -> bool {
        self.0 & (Self::SYN | Self::ACK) == Self::SYN
    }

    /// Either side sends both SYN and ACK only after it has received from the other.
    pub fn has_syn_ack(self) -> bool {
        self.0 & (Self::SYN | Self::ACK) == Self::SYN | Self::ACK
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has_syn(self) -> bool {
        self.0 & Self::SYN != 0
    }

    pub fn has_data_or_fin(self) -> bool {
        self.0 & (Self::PSH | Self::FIN) != 0
    }

    pub fn is_refusal(self) -> bool {
        self.0 & (Self::RST | Self::SYN | Self::PSH | Self::FIN) == Self::RST
    }

    pub fn is_active(self) -> bool {
        self.0 != 0 && !self.is_refusal()
    }
}

/// Parses Zeek's `conn_state`, Argus's `State`, Suricata's `flow.state` or a firewall's action.
///
/// Case is ignored, since a log pipeline may have changed it.
pub fn parse_state(word: &[u8]) -> OutcomeFlags {
    let word = word.trim_ascii();
    // With -z, Argus lists TCP transitions: s for the SYN, S for the SYN-ACK, E for established.
    if word.starts_with(b"s") && word != b"sf" && word.iter().all(|x| b"sSEfFR".contains(x)) {
        return if word.iter().any(|x| b"SE".contains(x)) { ANSWERED } else { UNANSWERED };
    }
    let mut buffer = [0; MAX_CODE_LEN];
    let code = buffer.get_mut(..word.len()).and_then(|code| {
        code.iter_mut().zip(word).for_each(|(upper, byte)| *upper = byte.to_ascii_uppercase());
        parse_state_code(code).or_else(|| parse_flag_pair(code))
    });
    code.unwrap_or_else(|| parse_state_word(word))
}

fn parse_state_code(word: &[u8]) -> Option<OutcomeFlags> {
    Some(match word {
        b"" => 0,
        b"SF" | b"S1" | b"S2" | b"S3" | b"RSTO" | b"SHR" => ANSWERED,
        b"RSTR" | b"RSTRH" => ANSWERED | RESET,
        b"S0" | b"REJ" | b"RSTOS0" | b"SH" => UNANSWERED,
        b"CON" | b"EST" | b"FIN" | b"CLO" | b"ACC" | b"RSP" | b"ECR" => ANSWERED,
        b"INT" | b"REQ" => UNANSWERED,
        b"RST" => RESET,
        [b'U', b'R', b'F' | b'H' | b'N' | b'P' | b'S' | b'I' | b'C', ..] => ICMP_ERROR,
        b"RED" | b"TXD" | b"SRC" | b"PAR" | b"PTB" => ICMP_ERROR,
        b"OTH" => MIDSTREAM,
        b"-" => 0,
        _ => return None,
    })
}

/// Parses Argus's TCP flags of the source and the target, such as `S_RA`.
fn parse_flag_pair(word: &[u8]) -> Option<OutcomeFlags> {
    let middle = word.iter().position(|&byte| byte == b'_')?;
    word.iter().all(|byte| b"FSRPAUEC78_".contains(byte)).then_some(())?;
    let [sent, received] = [&word[..middle], &word[middle + 1..]].map(TcpFlags::from_letters);
    let outcome = if received.is_active() { ANSWERED } else { UNANSWERED };
    // A host that had sent the request would acknowledge the SYN-ACK.
    let is_unsolicited = sent.has_syn_ack() && !sent.has_data_or_fin() && !received.is_active();
    Some(
        outcome
            | if is_unsolicited { UNSOLICITED } else { 0 }
            | if sent.is_active() { SENT_DATA } else { 0 },
    )
}

fn parse_state_word(word: &[u8]) -> OutcomeFlags {
    let matches_word = |known: &&str| word.eq_ignore_ascii_case(known.as_bytes());
    if ["established", "answered", "success"].iter().any(matches_word) {
        ANSWERED
    } else if is_blocked(word) || ["new", "unanswered", "timeout"].iter().any(matches_word) {
        UNANSWERED
    } else {
        0
    }
}

/// Returns whether `word` is a firewall action that blocks traffic. Azure writes `D`.
pub fn is_blocked(word: &[u8]) -> bool {
    const PREFIXES: [&[u8]; 7] =
        [b"reject", b"deny", b"denied", b"drop", b"block", b"refuse", b"fail"];
    let has_prefix =
        |prefix: &&[u8]| word.get(..prefix.len()).is_some_and(|x| x.eq_ignore_ascii_case(prefix));
    word == b"D" || PREFIXES.iter().any(has_prefix)
}

/// Parses Argus's `Dir` or Suricata's `event_type`. Only flow events list the client first.
pub fn parse_direction(word: &[u8]) -> DirectionFlags {
    match word {
        b"" | b"->" | b"flow" | b"who" => 0,
        b"<->" | b"<-" => ANSWERED.into(),
        b"<?>" | b"<?" => (MIDSTREAM | ANSWERED).into(),
        // A layout's rewrites assign this.
        b"unidirectional" => UNIDIRECTIONAL_EVENT,
        b"netflow" => UNIDIRECTIONAL_EVENT | SECONDARY_EVENT,
        [b'a'..=b'z', ..] => DirectionFlags::from(MIDSTREAM) | SECONDARY_EVENT,
        _ => MIDSTREAM.into(),
    }
}
