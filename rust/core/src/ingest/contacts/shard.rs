//! The contacts of one subset of the host pairs.

use super::connections::ActiveSecond;
use super::entry::{ConnectionStats, Entry};
use super::entry_map::{EntryMap, HashedRow};
use super::keys::{Key, REPEATS_CONNECTIONS};
use super::timing_log::{MAX_SECONDS, StartTime, TimingLog, TimingRecord};
use crate::ingest::values::times::{NO_TIME, floor_to_seconds};
use crate::runtime::context::split_range;
use crate::runtime::mapped_vec::MappedVec;
use crate::runtime::memory;
use crate::{Error, Result};

const REKEY_BATCH_SIZE: usize = 1 << 10;

/// Entries with their timing records: parsed rows, or the contents of another reducer's shard.
#[derive(Default)]
pub struct EntryList {
    pub entries: Vec<Entry>,
    /// Indexed like `entries`. An entry past its end has the default.
    pub stats: Vec<ConnectionStats>,
    /// The timing of the entries without `REPEATS_CONNECTIONS`, apart from each one's `first`.
    pub start_times: Vec<StartTime>,
    /// The timing of the other entries.
    pub seconds: Vec<ActiveSecond>,
}

impl EntryList {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.stats.clear();
        self.start_times.clear();
        self.seconds.clear();
    }

    /// Copies the four fields from the result of `Shard::serialize`, which may be unaligned.
    pub fn deserialize([entries, stats, start_times, seconds]: [&[u8]; 4]) -> Result<Self> {
        fn copy_records<T: bytemuck::Pod>(bytes: &[u8]) -> Result<Vec<T>> {
            memory::collect(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned))
        }
        let list = Self {
            entries: copy_records(entries)?,
            stats: copy_records(stats)?,
            start_times: copy_records(start_times)?,
            seconds: copy_records(seconds)?,
        };
        let indices = list.start_times.iter().map(StartTime::entry_index);
        match indices.chain(list.seconds.iter().map(ActiveSecond::entry_index)).max() {
            Some(index) if index >= list.entries.len() => {
                Err(Error::Invalid(format!("a timing record's entry {index} is out of range")))
            }
            _ => Ok(list),
        }
    }
}

/// The items of an `EntryList` that belong to one shard.
#[derive(Default)]
pub struct Partition {
    pub rows: Vec<HashedRow>,
    pub start_times: Vec<StartTime>,
    pub seconds: Vec<ActiveSecond>,
}

/// The fields correspond to those of an `EntryList`.
#[derive(Default)]
pub struct Shard {
    pub map: EntryMap,
    pub stats: Vec<ConnectionStats>,
    pub start_times: TimingLog<StartTime>,
    pub seconds: TimingLog<ActiveSecond>,
    /// The number of undecided entries after the last `resolve_service_ports`.
    pub undecided_after_search: usize,
}

impl Shard {
    pub fn entries(&self) -> &[Entry] {
        self.map.entries()
    }

    /// Adds one `partition` of `list`. `indices` is scratch space with an item for each entry.
    pub fn add(
        &mut self,
        list: &EntryList,
        partition: &Partition,
        indices: &mut [u32],
    ) -> Result<()> {
        self.merge_entries(&list.entries, &list.stats, &partition.rows, indices)?;
        append_records(&mut self.start_times, &partition.start_times, indices, self.map.entries())?;
        append_records(&mut self.seconds, &partition.seconds, indices, self.map.entries())?;
        let entry_count = self.entries().len();
        if self.start_times.needs_compaction(entry_count)
            || self.seconds.needs_compaction(entry_count)
        {
            self.compact(&mut MappedVec::default())?;
        }
        Ok(())
    }

    /// Merges the `rows` of `entries`, and sets each one's item of `indices` to its new index.
    fn merge_entries(
        &mut self,
        entries: &[Entry],
        stats: &[ConnectionStats],
        rows: &[HashedRow],
        indices: &mut [u32],
    ) -> Result<()> {
        self.map.merge(entries, rows, |row, index, known| {
            indices[row] = index as u32;
            let Some(known) = known.filter(|known| !known.key.has_tag(REPEATS_CONNECTIONS)) else {
                return Ok(());
            };
            // The earlier time becomes the entry's `first`, so only the later one needs a record.
            let time = entries[row].first;
            let (earlier, later) = (time.min(known.first), time.max(known.first));
            if earlier == NO_TIME || floor_to_seconds(earlier) == floor_to_seconds(later) {
                return Ok(());
            }
            let may_be_redundant = (time <= known.last) | (known.row_count() > MAX_SECONDS as u64);
            self.start_times.push(StartTime::new(index as u32, later), may_be_redundant)
        })?;
        if !stats.is_empty() {
            memory::ensure_len(&mut self.stats, self.map.entries().len())?;
            for row in rows.iter().map(|row| row.index as usize).filter(|&row| row < stats.len()) {
                self.stats[indices[row] as usize].merge(&stats[row]);
            }
        }
        Ok(())
    }

    /// Replaces each entry's key with its item of `keys`, and merges the entries that become equal.
    pub fn replace_keys(&mut self, keys: &[Key]) -> Result<()> {
        let (map, stats) = (std::mem::take(&mut self.map), std::mem::take(&mut self.stats));
        let record_counts = (self.start_times.records().len(), self.seconds.records().len());
        let mut indices = memory::zeroed(keys.len())?;
        for range in split_range(keys.len(), REKEY_BATCH_SIZE) {
            let entries: Vec<_> =
                range.clone().map(|x| Entry { key: keys[x], ..map.entries()[x] }).collect();
            let rows = HashedRow::list_all(&entries);
            let stats = stats.get(range.start..).unwrap_or_default();
            self.merge_entries(&entries, stats, &rows, &mut indices[range])?;
        }
        self.start_times.remap_entries(record_counts.0, &indices);
        self.seconds.remap_entries(record_counts.1, &indices);
        Ok(())
    }

    /// Orders the entries by source, so that `sort_contacts` later reads its input sequentially.
    ///
    /// `ranks` maps the indices of the hosts' names to their sort order.
    pub fn sort_by_source(&mut self, ranks: &[u32]) -> Result<()> {
        let sources = self.entries().iter().map(|entry| entry.key.get_host(0, ranks).0 as u64);
        let mut keys = memory::collect(sources.enumerate().map(|(x, host)| host << 32 | x as u64))?;
        keys.sort_unstable_by_key(|key| key >> 32);
        let order = memory::collect(keys.iter().map(|&key| key as u32))?;
        let mut indices = memory::zeroed(order.len())?;
        order.iter().zip(0..).for_each(|(&old, new)| indices[old as usize] = new);
        self.map.reorder(&order)?;
        if !self.stats.is_empty() {
            let get_stats = |&old: &u32| self.stats.get(old as usize).copied().unwrap_or_default();
            self.stats = memory::collect(order.iter().map(get_stats))?;
        }
        self.start_times.remap_entries(self.start_times.records().len(), &indices);
        self.seconds.remap_entries(self.seconds.records().len(), &indices);
        Ok(())
    }

    /// Compacts both timing logs. `buffer` is scratch space.
    pub fn compact(&mut self, buffer: &mut MappedVec<u8>) -> Result<()> {
        self.start_times.compact(self.map.entries().len(), buffer)?;
        self.seconds.compact(self.map.entries().len(), buffer)
    }

    /// Returns the bytes of the fields of an `EntryList`.
    pub fn serialize(&self) -> Result<[Vec<u8>; 4]> {
        fn copy_bytes<T: bytemuck::Pod>(records: &[T]) -> Result<Vec<u8>> {
            memory::collect(bytemuck::cast_slice(records).iter().copied())
        }
        Ok([
            copy_bytes(self.entries())?,
            copy_bytes(&self.stats)?,
            copy_bytes(self.start_times.records())?,
            copy_bytes(self.seconds.records())?,
        ])
    }
}

/// Appends `records` to `log`, with their entry indices mapped through `indices`.
fn append_records<T: TimingRecord>(
    log: &mut TimingLog<T>,
    records: &[T],
    indices: &[u32],
    entries: &[Entry],
) -> Result<()> {
    records.iter().try_for_each(|record| {
        let index = indices[record.entry_index()] as usize;
        let may_be_redundant =
            record.time() < entries[index].last || entries[index].row_count() > MAX_SECONDS as u64;
        log.push(record.with_entry_index(index), may_be_redundant)
    })
}
