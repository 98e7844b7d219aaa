//! Pairs replies with their requests, and orients every aggregated row from client to server.
//!
//! Unidirectional logs such as NetFlow have a row for each direction, and do not record the
//! initiator.

use super::clients::{ClientRanker, LogTraits, resolve_fixed_port_scans};
use super::conversations::{Conversation, get_sender_side, group_conversations};
use crate::ingest::contacts::{HostOrder, NO_TOTAL};
use crate::ingest::values::outcomes::{ANSWERED, OutcomeFlags, SENT_DATA, UNANSWERED};
use crate::ingest::values::times::NO_TIME;
use crate::runtime::memory;
use crate::{Context, Result};

/// A log with a smaller fraction of bidirectional conversations does not record replies.
const MIN_PAIRED_FRACTION: f64 = 0.01;

/// The values of the contact table's `outcome` column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Unknown = -1,
    Unanswered = 0,
    Answered = 1,
}

impl Outcome {
    fn from_flags(flags: OutcomeFlags) -> Self {
        match flags & (ANSWERED | UNANSWERED) {
            0 => Self::Unknown,
            UNANSWERED => Self::Unanswered,
            _ => Self::Answered,
        }
    }
}

/// The columns of a reducer's `Table`, with vertex indices as hosts. All have the same length.
pub struct Flows<'a> {
    pub source: &'a mut [u32],
    pub target: &'a mut [u32],
    pub target_port: &'a mut [u16],
    pub first: &'a mut [i64],
    pub last: &'a mut [i64],
    pub connection_count: &'a mut [i64],
    pub bytes_sent: &'a mut [i64],
    pub bytes_received: &'a mut [i64],
    pub duration: &'a mut [i64],
    pub source_port: &'a [u16],
    pub dropped_port: &'a [u16],
    pub protocol: &'a [u32],
    pub flags: &'a [u8],
    pub order: &'a [u8],
    pub is_continuation: &'a [bool],
    pub is_secondary: &'a [bool],
}

impl Flows<'_> {
    fn has_known_initiator(&self, row: usize) -> bool {
        self.order[row] == HostOrder::Initiator as u8 || self.source[row] == self.target[row]
    }
}

/// Orients `flows` in place, and returns each row's outcome.
///
/// `is_unidirectional` is true for a known format with a row for each direction.
pub fn orient_flows(ctx: &Context, flows: &mut Flows, is_unidirectional: bool) -> Result<Vec<i8>> {
    let mut outcomes = memory::collect(flows.flags.iter().map(|&x| Outcome::from_flags(x) as i8))?;
    let mut rows = Vec::new();
    for row in (0..outcomes.len()).filter(|&row| !flows.has_known_initiator(row)) {
        memory::push(&mut rows, row as u32)?;
    }
    if !rows.is_empty() {
        pair_directions(ctx, flows, &rows, is_unidirectional, &mut outcomes)?;
    }
    discount_repeats(flows).map(|()| outcomes)
}

fn pair_directions(
    ctx: &Context,
    flows: &mut Flows,
    rows: &[u32],
    is_unidirectional: bool,
    outcomes: &mut [i8],
) -> Result<()> {
    let (mut conversations, mut indices) = group_conversations(ctx, flows, rows, true)?;
    let traits = infer_log_traits(&conversations, is_unidirectional);
    if traits.keeps_logged_order && conversations.iter().any(Conversation::is_paired) {
        (conversations, indices) = group_conversations(ctx, flows, rows, false)?;
    }
    resolve_fixed_port_scans(&mut conversations)?;
    let known_rows = (0..outcomes.len()).filter(|&row| flows.has_known_initiator(row));
    let known_services = known_rows.map(|row| flows.target_port[row]);
    let ranker = ClientRanker::new(&conversations, known_services, traits)?;
    let clients = memory::collect(conversations.iter().map(|x| ranker.infer_client(x) as u8))?;
    for (step, (&row, index)) in rows.iter().zip(indices).enumerate() {
        ctx.check_interrupt_periodically(step)?;
        let (row, conversation) = (row as usize, &conversations[index as usize]);
        let client_side = usize::from(clients[index as usize]);
        let [client, server] = [client_side, 1 - client_side].map(|x| &conversation.sides[x]);
        if get_sender_side(flows, row) != client_side {
            std::mem::swap(&mut flows.bytes_sent[row], &mut flows.bytes_received[row]);
            // A reply adds only its bytes and its outcome, unless its request was not logged.
            if client.has_rows {
                (flows.first[row], flows.last[row]) = (NO_TIME, NO_TIME);
                (flows.connection_count[row], flows.duration[row]) = (0, NO_TOTAL);
            }
        }
        (flows.source[row], flows.target[row]) = (client.host, server.host);
        flows.target_port[row] = server.port;
        outcomes[row] = infer_outcome(conversation, client_side, traits) as i8;
    }
    Ok(())
}

fn infer_log_traits(conversations: &[Conversation], is_unidirectional: bool) -> LogTraits {
    // Equal ports are no evidence of replies: two hosts may ping or call each other independently.
    let informative = conversations
        .iter()
        .filter(|x| !x.is_guess && (is_unidirectional || x.sides[0].port != x.sides[1].port));
    let paired_count = informative.clone().filter(|x| x.is_paired()).count();
    let has_replies = paired_count as f64 > MIN_PAIRED_FRACTION * informative.count() as f64;
    LogTraits { has_replies, keeps_logged_order: !(has_replies || is_unidirectional) }
}

fn infer_outcome(conversation: &Conversation, client_side: usize, traits: LogTraits) -> Outcome {
    let [client, server] = [client_side, 1 - client_side].map(|side| &conversation.sides[side]);
    let would_log_reply = server.has_rows || (traits.has_replies && !conversation.is_guess);
    match Outcome::from_flags(client.flags) {
        _ if server.flags & SENT_DATA != 0 => Outcome::Answered,
        Outcome::Answered => Outcome::Answered,
        Outcome::Unanswered if !conversation.is_guess => Outcome::Unanswered,
        _ if would_log_reply => Outcome::Unanswered,
        _ => Outcome::Unknown,
    }
}

/// Clears what other rows of the same contact already count: the connections of a continuation if
/// a start was logged, and the totals of a secondary event if a primary one was.
fn discount_repeats(flows: &mut Flows) -> Result<()> {
    #[derive(Default)]
    struct Coverage {
        has_start: bool,
        has_primary_event: bool,
    }
    let get_contact = |row: usize| {
        (flows.source[row], flows.target[row], flows.protocol[row], flows.target_port[row])
    };
    // Every secondary event is also a continuation.
    let continuations = (0..flows.source.len()).filter(|&row| flows.is_continuation[row]);
    let mut coverage_by_contact = memory::hash_map(continuations.clone().count())?;
    coverage_by_contact
        .extend(continuations.clone().map(|x| (get_contact(x), Coverage::default())));
    if coverage_by_contact.is_empty() {
        return Ok(());
    }
    for row in (0..flows.source.len()).filter(|&row| !flows.is_secondary[row]) {
        if let Some(coverage) = coverage_by_contact.get_mut(&get_contact(row)) {
            coverage.has_start |= !flows.is_continuation[row] && flows.connection_count[row] > 0;
            coverage.has_primary_event |= flows.connection_count[row] > 0;
        }
    }
    for row in continuations {
        let coverage = &coverage_by_contact[&get_contact(row)];
        let is_repeat = flows.is_secondary[row] && coverage.has_primary_event;
        if coverage.has_start || is_repeat {
            flows.connection_count[row] = 0;
        }
        if is_repeat {
            (flows.bytes_sent[row], flows.bytes_received[row]) = (NO_TOTAL, NO_TOTAL);
            flows.duration[row] = NO_TOTAL;
        }
    }
    Ok(())
}
