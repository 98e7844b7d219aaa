//! Aggregates streamed rows into distinct contacts, so that memory is proportional to the contacts.
//!
//! Any number of threads add batches to one [`Reducer`]. It is sharded by host pair, so that lock
//! contention is rare and a resize copies only one shard.

mod connections;
mod entry;
mod entry_map;
pub(super) mod keys;
mod list_merging;
mod shard;
mod sorting;
mod table;
mod time_lists;
mod timing_log;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) use self::connections::ActiveSecond;
pub(super) use self::entry::{ConnectionStats, Entry, NO_TOTAL, min_time};
pub(super) use self::entry_map::{EntryMap, HashedRow};
use self::keys::MAX_PROTOCOLS;
pub use self::keys::{FIRST_NAMED_PROTOCOL, HOST_IPV4, HOST_NAMED};
pub(super) use self::keys::{Host, HostOrder, Key};
pub use self::list_merging::{MIN_TIMING_LEN, TimeListSlices};
use self::shard::Partition;
pub(super) use self::shard::{EntryList, Shard};
pub use self::sorting::{ContactColumns, SortedContacts, sort_contacts};
pub use self::table::{Columns, Table};
pub use self::time_lists::TimeLists;
pub(super) use self::timing_log::StartTime;
use self::timing_log::TimingRecord;
use super::direction::resolve_service_ports;
use super::labels::{self, Names};
use super::rows::{Batch, RowCounts};
use crate::runtime::error::require;
use crate::runtime::mapped_vec::MappedVec;
use crate::runtime::memory;
use crate::{Context, Error, Result};

const SHARD_COUNT: usize = 16;
/// Below this many undecided entries in a shard, keeping them is cheaper than resolving them.
const MIN_UNDECIDED_TO_RESOLVE: usize = 1 << 14;
/// Memory that a contact needs while the graph is built, in addition to its entry.
const BYTES_PER_CONTACT: u128 = 140;

/// The contents of one shard, as the bytes of the four fields of an `EntryList`.
pub type DrainedShard = [Vec<u8>; 4];

#[derive(Default)]
pub struct Reducer {
    shards: [Mutex<Shard>; SHARD_COUNT],
    hosts: Mutex<labels::Table>,
    protocols: Mutex<labels::Table>,
    /// The emptied lists of earlier batches. If they were freed, the allocator would return their
    /// pages to the operating system, and every block would fault them in again.
    spare_lists: Mutex<Vec<EntryList>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Symmetric in the two hosts, so that a reply goes to its request's shard.
#[inline]
fn select_shard(entry: &Entry) -> usize {
    let [source, target] = entry.key.hosts;
    (source.wrapping_add(target).wrapping_mul(0x9e37_79b9) >> (32 - SHARD_COUNT.ilog2())) as usize
}

/// Splits `list` by shard, after mapping its name indices through `hosts` and `protocols`.
fn partition_list(
    list: &mut EntryList,
    [hosts, protocols]: &[Vec<u32>; 2],
) -> Result<[Partition; SHARD_COUNT]> {
    let mut partitions: [Partition; SHARD_COUNT] = Default::default();
    for partition in &mut partitions {
        memory::reserve(&mut partition.rows, list.entries.len() / 12)?;
        memory::reserve(&mut partition.seconds, list.seconds.len() / 12)?;
    }
    for (index, entry) in list.entries.iter_mut().enumerate() {
        if entry.key.has_names() {
            let out_of_range = || Error::Invalid("a contact's name index is out of range".into());
            entry.key = entry.key.remap_names(hosts, protocols).ok_or_else(out_of_range)?;
        }
        memory::push(&mut partitions[select_shard(entry)].rows, HashedRow::new(index, entry))?;
    }
    for record in &list.start_times {
        let shard = select_shard(&list.entries[record.entry_index()]);
        memory::push(&mut partitions[shard].start_times, *record)?;
    }
    for record in &list.seconds {
        let shard = select_shard(&list.entries[record.entry_index()]);
        memory::push(&mut partitions[shard].seconds, *record)?;
    }
    Ok(partitions)
}

/// Resolves service ports whenever the undecided entries have doubled.
fn bound_undecided_entries(shard: &mut Shard) -> Result<()> {
    let limit = (2 * shard.undecided_after_search)
        .max(shard.entries().len() / 4)
        .max(MIN_UNDECIDED_TO_RESOLVE);
    if shard.map.undecided_count() > limit { resolve_service_ports(shard) } else { Ok(()) }
}

impl Reducer {
    pub(super) fn add_batches(&self, ctx: &Context, batches: Vec<Batch>) -> Result<RowCounts> {
        let counts = batches.iter().fold(RowCounts::default(), |sum, batch| sum + batch.counts);
        ctx.for_each(batches.into_iter(), |batch| self.add_batch(ctx, batch))?;
        self.ensure_memory().map(|()| counts)
    }

    pub(super) fn create_batch(&self) -> Batch {
        Batch { list: lock(&self.spare_lists).pop().unwrap_or_default(), ..Batch::default() }
    }

    pub(super) fn add_batch(&self, ctx: &Context, mut batch: Batch) -> Result<()> {
        let names = self.factorize_names(ctx, &batch.hosts, &batch.protocols)?;
        self.add_list(&mut batch.list, &names)?;
        batch.list.clear();
        memory::push(&mut lock(&self.spare_lists), batch.list)
    }

    /// Fails as soon as there is too little memory to build the graph of these contacts.
    pub(super) fn ensure_memory(&self) -> Result<()> {
        let len: usize = self.shards.iter().map(|shard| lock(shard).entries().len()).sum();
        let total_bytes = len as u128 * (BYTES_PER_CONTACT + size_of::<Entry>() as u128);
        memory::ensure_available(len as u128 * BYTES_PER_CONTACT)
            .or(Err(Error::OutOfMemory { bytes: total_bytes }))
    }

    /// Adds the result of another reducer's `drain`.
    pub fn add_drained(
        &self,
        ctx: &Context,
        shards: &[[&[u8]; 4]],
        [hosts, protocols]: &[Names; 2],
    ) -> Result<()> {
        let names = self.factorize_names(ctx, hosts, protocols)?;
        ctx.for_each(shards.iter(), |&shard| {
            self.add_list(&mut EntryList::deserialize(shard)?, &names)
        })?;
        self.ensure_memory()
    }

    fn factorize_names(
        &self,
        ctx: &Context,
        hosts: &Names,
        protocols: &Names,
    ) -> Result<[Vec<u32>; 2]> {
        let factorize = |table: &Mutex<labels::Table>, names: &Names| {
            let mut indices = memory::zeroed(names.len())?;
            lock(table).factorize(ctx, &mut indices, |index| names.get(index)).map(|()| indices)
        };
        let indices = [factorize(&self.hosts, hosts)?, factorize(&self.protocols, protocols)?];
        let fits = indices[1].iter().all(|index| index + FIRST_NAMED_PROTOCOL < MAX_PROTOCOLS);
        require(fits, || "has too many distinct services".into())?;
        Ok(indices)
    }

    fn add_list(&self, list: &mut EntryList, names: &[Vec<u32>; 2]) -> Result<()> {
        let partitions = partition_list(list, names)?;
        let mut indices = memory::zeroed(list.entries.len())?;
        let mut add_partition = |shard: &mut Shard, partition| {
            shard.add(list, partition, &mut indices).and_then(|()| bound_undecided_entries(shard))
        };
        let mut contended = Vec::new();
        for (shard, partition) in self.shards.iter().zip(&partitions) {
            match shard.try_lock() {
                _ if partition.rows.is_empty() => (),
                Ok(mut shard) => add_partition(&mut shard, partition)?,
                Err(_) => contended.push((shard, partition)),
            }
        }
        contended.into_iter().try_for_each(|(shard, rows)| add_partition(&mut lock(shard), rows))
    }

    /// Removes and returns the entries, and the names of their hosts and protocols.
    pub fn drain(&self, ctx: &Context) -> Result<(Vec<DrainedShard>, [Names; 2])> {
        let (mut shards, names) = self.take_shards();
        // Service ports stay undecided, since the other reducers may have contrary evidence.
        compact_shards(ctx, &mut shards, |_| Ok(()))?;
        let drained = shards.into_iter().map(|shard| shard.serialize());
        Ok((drained.collect::<Result<_>>()?, names))
    }

    /// Removes the entries, and returns them as columns.
    pub fn finish(&self, ctx: &Context) -> Result<Table> {
        let (mut shards, [hosts, protocols]) = self.take_shards();
        let (ranks, hosts) = labels::sort_names(ctx, &hosts)?;
        compact_shards(ctx, &mut shards, |shard| {
            // The second pass resolves entries against the services that the first pass found.
            (0..2).try_for_each(|_| resolve_service_ports(shard))?;
            shard.sort_by_source(&ranks)
        })?;
        Table::new(ctx, shards, [hosts, protocols], &ranks)
    }

    fn take_shards(&self) -> (Vec<Shard>, [Names; 2]) {
        lock(&self.spare_lists).clear();
        let shards = self.shards.iter().map(|shard| std::mem::take(&mut *lock(shard)));
        let names = [&self.hosts, &self.protocols].map(|x| std::mem::take(&mut *lock(x)).names);
        (shards.collect(), names)
    }
}

/// Applies `prepare` to each shard, and then compacts its timing logs.
fn compact_shards(
    ctx: &Context,
    shards: &mut [Shard],
    prepare: impl Fn(&mut Shard) -> Result<()> + Sync,
) -> Result<()> {
    let create_buffer = || Ok(MappedVec::default());
    let buffers = ctx.fold(shards.iter_mut(), create_buffer, |buffer, shard| {
        prepare(shard).and_then(|()| shard.compact(buffer))
    });
    buffers.map(drop)
}
