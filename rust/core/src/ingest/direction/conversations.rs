//! Groups aggregated rows into conversations: both directions between two hosts and ports.

use super::pairing::Flows;
use crate::ingest::contacts::{HostOrder, min_time};
use crate::ingest::values::outcomes::OutcomeFlags;
use crate::ingest::values::times::NO_TIME;
use crate::runtime::memory;
use crate::{Context, Result};

/// One host of a conversation, and the aggregate of the rows that it sent.
#[derive(Clone, Copy)]
pub struct Side {
    pub host: u32,
    /// 0 if this side is known to be the client.
    pub port: u16,
    pub flags: OutcomeFlags,
    pub has_rows: bool,
    /// Whether any row covers the start of a connection.
    pub has_start: bool,
    pub first: i64,
}

pub struct Conversation {
    /// The first has the lower host index.
    pub sides: [Side; 2],
    pub protocol: u32,
    /// The client's port if a side's `port` is 0 and all rows have the same one, or else 0.
    pub dropped_port: u16,
    /// Whether the rows have `HostOrder::Guess`.
    pub is_guess: bool,
}

impl Conversation {
    /// Creates a conversation without rows, for the `key` of a `RowRecord`.
    fn from_key(key: u128) -> Self {
        let sides = [0, 1].map(|side| Side {
            host: (key >> (96 - 32 * side)) as u32,
            port: (key >> (48 - 16 * side)) as u16,
            flags: 0,
            has_rows: false,
            has_start: false,
            first: NO_TIME,
        });
        Self { sides, protocol: key as u32 >> 3, dropped_port: 0, is_guess: key & 4 != 0 }
    }

    pub fn is_paired(&self) -> bool {
        self.sides[0].has_rows && self.sides[1].has_rows
    }

    /// Returns whether `side` sent rows, and the other side did not.
    pub fn is_only_sender(&self, side: usize) -> bool {
        !self.sides[1 - side].has_rows
    }
}

/// Returns the side of its conversation that sent `row`.
pub fn get_sender_side(flows: &Flows, row: usize) -> usize {
    usize::from(flows.source[row] > flows.target[row])
}

/// Returns the conversations of `rows`, and each row's index into them.
///
/// A row is grouped with the reverse direction only if `pairs_directions`, and never if it already
/// covers both.
pub fn group_conversations(
    ctx: &Context,
    flows: &Flows,
    rows: &[u32],
    pairs_directions: bool,
) -> Result<(Vec<Conversation>, Vec<u32>)> {
    // Sorting copies of the rows costs fewer cache misses than a hash table of the conversations.
    let mut records = memory::collect(
        rows.iter()
            .zip(0..rows.len() as u32)
            .map(|(&row, index)| RowRecord::new(flows, row as usize, index, pairs_directions)),
    )?;
    records.sort_unstable_by_key(|record| record.key);
    let (mut conversations, mut indices) = (Vec::new(), memory::zeroed(rows.len())?);
    for (index, records) in records.chunk_by(|a, b| a.key == b.key).enumerate() {
        ctx.check_interrupt_periodically(index)?;
        let mut conversation = Conversation::from_key(records[0].key);
        for record in records {
            indices[record.index as usize] = index as u32;
            conversation.dropped_port = conversation.dropped_port.max(record.dropped_port);
            let side = &mut conversation.sides[usize::from(record.sender_and_start >> 1)];
            side.flags |= record.flags;
            side.has_rows = true;
            side.has_start |= record.sender_and_start & 1 != 0;
            side.first = min_time(side.first, record.first);
        }
        memory::push(&mut conversations, conversation)?;
    }
    Ok((conversations, indices))
}

/// What a conversation needs of one row.
struct RowRecord {
    /// From the highest bit: the two hosts, the two ports, the protocol, whether the row is a
    /// guess, and two bits that keep an unpaired row apart from the reverse direction.
    key: u128,
    first: i64,
    /// The index into the `rows` that are grouped.
    index: u32,
    dropped_port: u16,
    flags: OutcomeFlags,
    /// The sender's side in bit 1, and in bit 0 whether the row covers a connection's start.
    sender_and_start: u8,
}

impl RowRecord {
    fn new(flows: &Flows, row: usize, index: u32, pairs_directions: bool) -> Self {
        let sender = get_sender_side(flows, row);
        let hosts = [flows.source[row], flows.target[row]];
        let ports = [flows.source_port[row], flows.target_port[row]].map(u32::from);
        let is_guess = flows.order[row] == HostOrder::Guess as u8;
        let unpaired_side = if pairs_directions && !is_guess { 0 } else { 1 + sender as u32 };
        let tags = flows.protocol[row] << 3 | u32::from(is_guess) << 2 | unpaired_side;
        let words =
            [hosts[sender], hosts[1 - sender], ports[sender] << 16 | ports[1 - sender], tags];
        Self {
            key: words.iter().fold(0, |key, &word| key << 32 | u128::from(word)),
            first: flows.first[row],
            index,
            dropped_port: flows.dropped_port[row],
            flags: flows.flags[row],
            sender_and_start: (sender as u8) << 1 | u8::from(!flows.is_continuation[row]),
        }
    }
}
