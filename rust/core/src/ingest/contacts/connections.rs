//! Counts the connections of a contact whose log may have several rows for each.
//!
//! Such a contact's timing summary is also a sample of its rows, from which the repeats among all
//! of them are extrapolated.

use bytemuck::{Pod, Zeroable};

use super::entry::Entry;
use super::timing_log::{MAX_SECONDS, TimingRecord};
use crate::ingest::values::times::{SECOND, floor_to_seconds};

/// Bit flags that say how a row relates to the other rows of its connection.
type RowMarks = u16;
/// The log may have several rows with this row's `connection_id` for one connection.
const HAS_CONNECTION_ID: RowMarks = 1;
/// Those rows may be other observers' records of the same packets.
const MAY_BE_DUPLICATE: RowMarks = 2;
/// The row does not cover the start of its connection.
const CONTINUATION: RowMarks = 4;

/// The `observer` of rows from several observers, or from a log that names none.
const NO_SINGLE_OBSERVER: u32 = 0;
/// The maximum difference between two observers' start times for one flow. Each may be off by the
/// length of an aggregation interval, which is a minute or less in cloud flow logs.
const MAX_OBSERVER_SKEW: i64 = 120 * SECOND;

/// The rows of one contact that begin in one second.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ActiveSecond {
    /// The earliest time.
    time: i64,
    entry_index: u32,
    row_count: u32,
    /// The number of rows with `connection_id`, their longest duration, and their observer's hash.
    copy_count: u32,
    duration_millis: u32,
    observer: u32,
    /// The lowest of the rows' ids.
    connection_id: u16,
    marks: RowMarks,
}

impl TimingRecord for ActiveSecond {
    #[inline]
    fn entry_index(&self) -> usize {
        self.entry_index as usize
    }

    #[inline]
    fn with_entry_index(self, index: usize) -> Self {
        Self { entry_index: index as u32, ..self }
    }

    #[inline]
    fn time(&self) -> i64 {
        self.time
    }

    /// Continuations sort last, so that they never displace the start of a connection.
    #[inline]
    fn sort_key(&self) -> i64 {
        floor_to_seconds(self.time) + (i64::from(self.is_continuation()) << 60)
    }

    fn merge(&mut self, other: &Self) {
        let time = self.time.min(other.time);
        let row_count = self.row_count.saturating_add(other.row_count);
        if other.connection() < self.connection() {
            *self = *other;
        } else if other.connection() == self.connection() {
            self.copy_count = self.copy_count.saturating_add(other.copy_count);
            self.duration_millis = self.duration_millis.max(other.duration_millis);
            if self.observer != other.observer {
                self.observer = NO_SINGLE_OBSERVER;
            }
        }
        (self.time, self.row_count) = (time, row_count);
    }
}

impl ActiveSecond {
    /// Creates the record of `entry`, which is one row.
    pub fn new(
        entry_index: u32,
        entry: &Entry,
        connection_id: Option<u16>,
        observer: Option<u32>,
        is_continuation: bool,
    ) -> Self {
        let id_marks = match (connection_id, observer) {
            (None, _) => 0,
            (Some(_), None) => HAS_CONNECTION_ID,
            (Some(_), Some(_)) => HAS_CONNECTION_ID | MAY_BE_DUPLICATE,
        };
        Self {
            time: entry.first,
            entry_index,
            row_count: 1,
            copy_count: 1,
            duration_millis: (entry.totals[2] / 1000).clamp(0, u32::MAX.into()) as u32,
            observer: observer.map_or(NO_SINGLE_OBSERVER, |hash| hash | 1),
            connection_id: connection_id.unwrap_or(0),
            marks: id_marks | if is_continuation { CONTINUATION } else { 0 },
        }
    }

    fn is_continuation(&self) -> bool {
        self.marks & CONTINUATION != 0
    }

    fn connection(&self) -> (u16, RowMarks) {
        (self.connection_id, self.marks)
    }

    /// Returns whether this is a later interval of the connection in `earlier`: it has the same
    /// ports, and any gap is shorter than that interval. A client may also reuse a port.
    fn continues(&self, earlier: &Self) -> bool {
        let max_distance = 2000 * i64::from(earlier.duration_millis);
        self.marks & HAS_CONNECTION_ID != 0
            && self.connection() == earlier.connection()
            && (self.is_continuation() || self.time.saturating_sub(earlier.time) <= max_distance)
    }

    /// Estimates the rows that remain after those with equal ids are merged, if `mark` is set.
    fn count_distinct(&self, mark: RowMarks) -> f64 {
        let copy_count = if self.marks & mark == 0 { 1 } else { self.copy_count.max(1) };
        f64::from(self.row_count.div_ceil(copy_count))
    }
}

/// For each of `seconds`, returns the index of the one that it duplicates, or else its own.
///
/// A duplicate is another observer's record of the same connection. Each observer's records are
/// matched in order, to the earliest original that it has not duplicated yet.
fn find_originals(seconds: &[ActiveSecond]) -> [u8; MAX_SECONDS] {
    let mut originals = std::array::from_fn(|index| index as u8);
    let has_observer =
        |x: &ActiveSecond| x.marks & MAY_BE_DUPLICATE != 0 && x.observer != NO_SINGLE_OBSERVER;
    for (index, second) in seconds.iter().enumerate().filter(|x| has_observer(x.1)) {
        let (mut candidates, mut matched) = (0u64, 0u64);
        for (earlier_index, earlier) in seconds[..index].iter().enumerate().rev() {
            if second.time.saturating_sub(earlier.time) > MAX_OBSERVER_SKEW {
                break;
            } else if earlier.connection() == second.connection() && has_observer(earlier) {
                let original = originals[earlier_index];
                candidates |= u64::from(usize::from(original) == earlier_index) << original;
                matched |= u64::from(earlier.observer == second.observer) << original;
            }
        }
        if let Some(original) = (candidates & !matched).lowest_one() {
            originals[index] = original as u8;
        }
    }
    originals
}

/// What a summary shows about the rows that repeat a connection.
pub struct Repetition {
    pub connection_count: u64,
    /// The fraction of the rows that are not another observer's duplicates.
    pub original_fraction: f64,
}

/// Appends the start times of the connections in `summary` to `times`, and extrapolates their
/// number to `row_count` rows: those that are not continuations, or else all.
pub fn find_connections(
    summary: &[ActiveSecond],
    row_count: u64,
    times: &mut Vec<i64>,
) -> Repetition {
    let seconds = summary.chunk_by(|a, b| a.is_continuation() == b.is_continuation()).next();
    let seconds = seconds.unwrap_or_default();
    if seconds.iter().all(|second| second.marks & HAS_CONNECTION_ID == 0) {
        times.extend(seconds.iter().map(|second| second.time));
        return Repetition { connection_count: row_count, original_fraction: 1.0 };
    }
    let (mut sampled_rows, mut first_rows, mut original_rows, mut connections) = (0., 0., 0., 0.);
    for ((index, second), original) in seconds.iter().enumerate().zip(find_originals(seconds)) {
        sampled_rows += f64::from(second.row_count);
        first_rows += if original == 0 { f64::from(second.row_count) } else { 0.0 };
        if usize::from(original) != index {
            continue;
        }
        original_rows += second.count_distinct(MAY_BE_DUPLICATE);
        if !seconds[..index].iter().any(|earlier| second.continues(earlier)) {
            connections += second.count_distinct(HAS_CONNECTION_ID);
            times.push(second.time);
        }
    }
    // The first second always starts a connection, so it says nothing about the later rows.
    let later_rows = sampled_rows - first_rows;
    let later_connections = connections - seconds[0].count_distinct(HAS_CONNECTION_ID);
    let rate = if later_rows > 0.0 { later_connections / later_rows } else { 1.0 };
    let total = connections + rate * (row_count as f64 - sampled_rows);
    Repetition {
        connection_count: (total.round() as u64).max(1),
        original_fraction: original_rows / sampled_rows,
    }
}

/// Returns the total time from each connection's start to its last continuation, for a log that
/// has events and no durations. Returns None if `summary` has no such pair of rows.
///
/// A full summary is extrapolated to `connection_count`. `last` is the contact's last time.
pub fn measure_duration(summary: &[ActiveSecond], connection_count: u64, last: i64) -> Option<i64> {
    let (starts, continuations) =
        summary.split_at(summary.partition_point(|x| !x.is_continuation()));
    let (is_full, mut ends) = (summary.len() == MAX_SECONDS, [None; MAX_SECONDS]);
    for (index, continuation) in continuations.iter().enumerate() {
        let is_its_start = |start: &ActiveSecond| {
            start.marks & HAS_CONNECTION_ID != 0
                && start.connection_id == continuation.connection_id
                && start.time <= continuation.time
        };
        if let Some(start) = starts.iter().rposition(is_its_start) {
            // If the summary ends during the last connection, the dropped rows belong to it.
            let is_cut_off =
                is_full && index + 1 == continuations.len() && start + 1 == starts.len();
            ends[start] = Some(if is_cut_off { last } else { continuation.time });
        }
    }
    let durations =
        starts.iter().zip(ends).filter_map(|(x, end)| Some(end?.saturating_sub(x.time)));
    let total = durations.clone().reduce(i64::saturating_add)?;
    let scale = if is_full { connection_count as f64 / durations.count() as f64 } else { 1.0 };
    Some((total as f64 * scale).round() as i64)
}
