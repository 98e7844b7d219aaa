//! The aggregated rows of one contact.

use bytemuck::{Pod, Zeroable};

use super::keys::Key;
use crate::ingest::values::outcomes::OutcomeFlags;

/// A byte count or duration that the log does not have.
pub const NO_TOTAL: i64 = -1;

/// Fills one cache line, so that adding a row to it costs one miss.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub key: Key,
    pub first: i64,
    pub last: i64,
    /// The outcome flags in the lowest byte, and the row count above it.
    pub count_and_flags: u64,
    /// The bytes sent, the bytes received and the duration in microseconds.
    pub totals: [i64; 3],
}

const _: () = assert!(size_of::<Entry>() == 64);

impl Entry {
    #[inline]
    pub fn row_count(&self) -> u64 {
        self.count_and_flags >> 8
    }

    #[inline]
    pub fn flags(&self) -> OutcomeFlags {
        self.count_and_flags as OutcomeFlags
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        for (total, &term) in self.totals.iter_mut().zip(&other.totals) {
            *total = add_totals(*total, term);
        }
        self.first = min_time(self.first, other.first);
        self.last = self.last.max(other.last);
        self.count_and_flags = self.count_and_flags.saturating_add(other.count_and_flags & !0xff)
            | other.count_and_flags & 0xff;
    }
}

/// Aggregates that an entry needs only if its rows may be replies or repeat a connection.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ConnectionStats {
    /// The number of rows that do not cover the start of their connection.
    pub continuation_count: u64,
    /// The bits that are set in any row's connection id, and those that are clear in any.
    id_bits: [u32; 2],
}

impl ConnectionStats {
    pub fn new(connection_id: u16, continuation_count: u64) -> Self {
        Self { continuation_count, id_bits: [connection_id.into(), (!connection_id).into()] }
    }

    pub fn merge(&mut self, other: &Self) {
        self.continuation_count = self.continuation_count.saturating_add(other.continuation_count);
        self.id_bits = [0, 1].map(|index| self.id_bits[index] | other.id_bits[index]);
    }

    /// Returns the client's port if `key` dropped it and all rows have the same one, or else 0.
    pub fn get_dropped_port(&self, key: Key) -> u16 {
        let [set, clear] = self.id_bits.map(|bits| bits as u16);
        let is_known = set == !clear && !key.is_undecided();
        if is_known { set ^ key.ports[0] ^ key.ports[1] } else { 0 }
    }
}

/// Returns the sum, which is `NO_TOTAL` only if both terms are.
#[inline]
pub fn add_totals(a: i64, b: i64) -> i64 {
    // Branch-free, since missing values are unpredictable.
    (a.max(0).cast_unsigned() + b.max(0).cast_unsigned()).min(i64::MAX as u64) as i64
        | (a & b) >> 63
}

/// Returns the earlier time. Subtracting one wraps `NO_TIME` to the maximum, so any time wins.
#[inline]
pub fn min_time(a: i64, b: i64) -> i64 {
    a.wrapping_sub(1).min(b.wrapping_sub(1)).wrapping_add(1)
}
