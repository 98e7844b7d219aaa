//! An append-only log of the times at which the rows of a shard's entries begin.
//!
//! An append is a sequential write, whereas a list per entry would cost each row a cache miss.
//! Compaction sorts the log and keeps each entry's earliest seconds. It is associative and
//! commutative, so the result depends neither on the order of the rows nor on when it runs.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::ingest::values::times::floor_to_seconds;
use crate::runtime::error::require;
use crate::runtime::mapped_vec::MappedVec;
use crate::runtime::memory;

/// The number of active seconds that a timing summary keeps.
pub const MAX_SECONDS: usize = 64;
/// Below this many redundant records, keeping them is cheaper than compacting the log.
const MIN_REDUNDANT_TO_COMPACT: usize = 1 << 14;

pub trait TimingRecord: Pod {
    fn entry_index(&self) -> usize;

    fn with_entry_index(self, index: usize) -> Self;

    fn time(&self) -> i64;

    /// An entry keeps the records with its lowest keys, and merges those with equal keys.
    fn sort_key(&self) -> i64;

    fn merge(&mut self, other: &Self);
}

/// The start of a row that is a whole connection.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct StartTime {
    time: i64,
    entry_index: u32,
}

impl StartTime {
    #[inline]
    pub fn new(entry_index: u32, time: i64) -> Self {
        Self { time, entry_index }
    }
}

impl TimingRecord for StartTime {
    #[inline]
    fn entry_index(&self) -> usize {
        self.entry_index as usize
    }

    #[inline]
    fn with_entry_index(self, index: usize) -> Self {
        Self::new(index as u32, self.time)
    }

    #[inline]
    fn time(&self) -> i64 {
        self.time
    }

    #[inline]
    fn sort_key(&self) -> i64 {
        floor_to_seconds(self.time)
    }

    #[inline]
    fn merge(&mut self, other: &Self) {
        self.time = other.time().min(self.time);
    }
}

pub struct TimingLog<T> {
    records: MappedVec<T>,
    /// The number of records that the last compaction left.
    compacted_len: usize,
    /// The number of later records that compaction may drop. Of the others, an entry has at most
    /// `MAX_SECONDS`, so memory stays proportional to the entries.
    redundant_count: usize,
}

impl<T> Default for TimingLog<T> {
    fn default() -> Self {
        Self { records: MappedVec::default(), compacted_len: 0, redundant_count: 0 }
    }
}

impl<T: TimingRecord> TimingLog<T> {
    pub fn records(&self) -> &[T] {
        &self.records
    }

    #[inline]
    pub fn push(&mut self, record: T, may_be_redundant: bool) -> Result<()> {
        self.redundant_count += usize::from(may_be_redundant);
        self.records.push(record)
    }

    /// Maps the entry index of the first `record_count` records through `indices`.
    pub fn remap_entries(&mut self, record_count: usize, indices: &[u32]) {
        for record in &mut self.records[..record_count] {
            *record = record.with_entry_index(indices[record.entry_index()] as usize);
        }
        self.compacted_len = 0;
    }

    /// Returns whether enough records may be redundant to pay for a compaction.
    pub fn needs_compaction(&self, entry_count: usize) -> bool {
        self.redundant_count > MIN_REDUNDANT_TO_COMPACT.max((entry_count + self.records.len()) / 3)
    }

    /// Sorts the records by entry and key, and keeps at most `MAX_SECONDS` for each entry.
    ///
    /// `buffer` is scratch space, which the caller may reuse.
    pub fn compact(&mut self, entry_count: usize, buffer: &mut MappedVec<u8>) -> Result<()> {
        let records = &mut self.records[..];
        if records.len() == self.compacted_len {
            return Ok(());
        }
        require(records.len() <= u32::MAX as usize, || "has too many distinct contacts".into())?;
        // The counting sort is stable, so the records of a log in time order need no further sort.
        let mut ends = memory::zeroed::<u32>(entry_count)?;
        records.iter().for_each(|record| ends[record.entry_index()] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        if buffer.len() < size_of_val(records) {
            buffer.resize(size_of_val(records))?;
        }
        let grouped: &mut [T] = bytemuck::cast_slice_mut(&mut buffer[..size_of_val(records)]);
        for record in &*records {
            let end = &mut ends[record.entry_index()];
            grouped[*end as usize] = *record;
            *end += 1;
        }
        let (mut len, mut start) = (0, 0);
        for end in ends {
            let group = &mut grouped[std::mem::replace(&mut start, end as usize)..end as usize];
            if !group.is_sorted_by_key(T::sort_key) {
                group.sort_unstable_by_key(T::sort_key);
            }
            for run in group.chunk_by(|a, b| a.sort_key() == b.sort_key()).take(MAX_SECONDS) {
                records[len] = run[0];
                run[1..].iter().for_each(|record| records[len].merge(record));
                len += 1;
            }
        }
        self.records.resize(len)?;
        (self.compacted_len, self.redundant_count) = (len, 0);
        Ok(())
    }
}

/// Removes and returns the leading `records` whose entry is `index`.
#[inline]
pub fn split_off_entry<'a, T: TimingRecord>(records: &mut &'a [T], index: usize) -> &'a [T] {
    let len = records.iter().take_while(|record| record.entry_index() == index).count();
    records.split_off(..len).unwrap_or_default()
}
