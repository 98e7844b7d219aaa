//! A dense vector of distinct entries, indexed by a hash table with linear probing.
//!
//! It prefetches, which library tables cannot.

use super::entry::Entry;
use super::keys::Key;
use crate::Result;
use crate::runtime::error::require;
use crate::runtime::mapped_vec::MappedVec;
use crate::runtime::simd::prefetch;

/// The number of rows by which a slot's prefetch precedes its entry's, and that precedes the merge.
const PREFETCH_DISTANCE: usize = 16;
/// The number of rows for which the table makes room at a time.
const CHUNK_ROWS: usize = 1024;
/// With this many slots per entry, or up to twice that, most lookups need one probe.
const MIN_SLOTS_PER_ENTRY: usize = 2;

/// The index of an entry in a list, and the hash of its key.
#[derive(Clone, Copy)]
pub struct HashedRow {
    pub index: u32,
    pub hash: u32,
}

impl HashedRow {
    #[inline]
    pub fn new(index: usize, entry: &Entry) -> Self {
        Self { index: index as u32, hash: entry.key.compute_hash() }
    }

    pub fn list_all(entries: &[Entry]) -> Vec<Self> {
        entries.iter().enumerate().map(|(index, entry)| Self::new(index, entry)).collect()
    }
}

#[derive(Default)]
pub struct EntryMap {
    /// A power-of-two count. Each is 0 if empty, or the hash's high bits and an entry index plus
    /// one.
    slots: MappedVec<u32>,
    entries: MappedVec<Entry>,
    undecided_count: usize,
}

/// Returns the first entry index that matches `hash` and `is_match`, or else an empty slot.
#[inline(always)]
fn probe(slots: &[u32], hash: u32, is_match: impl Fn(usize) -> bool) -> Result<usize, usize> {
    let (mask, mut position) = (slots.len() - 1, hash as usize);
    loop {
        let slot = slots[position & mask] as usize;
        if slot == 0 {
            return Err(position & mask);
        } else if slot ^ hash as usize <= mask && is_match((slot & mask) - 1) {
            return Ok((slot & mask) - 1);
        }
        position += 1;
    }
}

#[inline]
fn set_slot(slots: &mut [u32], position: usize, hash: u32, index: usize) {
    slots[position] = hash & !(slots.len() as u32 - 1) | (index as u32 + 1);
}

impl EntryMap {
    #[inline]
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Returns the number of entries that still have both ports.
    pub fn undecided_count(&self) -> usize {
        self.undecided_count
    }

    /// Returns the entry for `key`. The map must have slots: see `reorder`.
    pub fn get(&self, key: Key) -> Option<&Entry> {
        let index = probe(&self.slots, key.compute_hash(), |index| self.entries[index].key == key);
        index.ok().map(|index| &self.entries[index])
    }

    /// Merges the `rows` of `list` into the map.
    ///
    /// For each, calls `visit` with its index in `list`, its index in the map, and the entry that
    /// it is about to be merged into, if there is one.
    #[inline]
    pub fn merge(
        &mut self,
        list: &[Entry],
        rows: &[HashedRow],
        mut visit: impl FnMut(usize, usize, Option<&Entry>) -> Result<()>,
    ) -> Result<()> {
        for rows in rows.chunks(CHUNK_ROWS) {
            let min_slot_count = MIN_SLOTS_PER_ENTRY * (self.entries.len() + rows.len());
            if min_slot_count > self.slots.len() {
                self.rebuild_slots(min_slot_count.next_power_of_two())?;
            }
            let (slots, mut candidates) = (&mut self.slots[..], [0; 2 * PREFETCH_DISTANCE]);
            // A pipeline of three stages, so that merging overlaps with the cache misses.
            for step in 0..rows.len() + 2 * PREFETCH_DISTANCE {
                if let Some(row) = rows.get(step) {
                    prefetch(slots, row.hash as usize & (slots.len() - 1));
                }
                if let Some(row) = rows.get(step.wrapping_sub(PREFETCH_DISTANCE)) {
                    let candidate = probe(slots, row.hash, |_| true).unwrap_or(self.entries.len());
                    candidates[(step + PREFETCH_DISTANCE) % candidates.len()] = candidate;
                    prefetch(&self.entries, candidate);
                    prefetch(list, row.index as usize);
                }
                let Some(row) = rows.get(step.wrapping_sub(2 * PREFETCH_DISTANCE)) else {
                    continue;
                };
                let candidate = candidates[step % candidates.len()];
                let (entry, entries) = (&list[row.index as usize], &mut self.entries[..]);
                let found = match entries.get(candidate) {
                    Some(known) if known.key == entry.key => Ok(candidate),
                    _ => probe(slots, row.hash, |index| entries[index].key == entry.key),
                };
                match found {
                    Ok(index) => {
                        visit(row.index as usize, index, Some(&entries[index]))?;
                        entries[index].merge(entry);
                    }
                    Err(position) => {
                        let index = entries.len();
                        visit(row.index as usize, index, None)?;
                        self.entries.push(*entry)?;
                        set_slot(slots, position, row.hash, index);
                        self.undecided_count += usize::from(entry.key.is_undecided());
                    }
                }
            }
        }
        Ok(())
    }

    /// Moves entry `order[i]` to index `i`, and frees the slots until the next `merge`.
    pub fn reorder(&mut self, order: &[u32]) -> Result<()> {
        self.slots = MappedVec::default();
        let mut entries = MappedVec::zeroed(order.len())?;
        entries.iter_mut().zip(order).for_each(|(out, &index)| *out = self.entries[index as usize]);
        self.entries = entries;
        Ok(())
    }

    #[cold]
    fn rebuild_slots(&mut self, size: usize) -> Result<()> {
        require(size <= 1 << 31, || "has too many distinct contacts".into())?;
        self.slots = MappedVec::zeroed(size)?;
        for (index, entry) in self.entries.iter().enumerate() {
            let hash = entry.key.compute_hash();
            let position = probe(&self.slots, hash, |_| false).expect_err("no entry matches");
            set_slot(&mut self.slots, position, hash, index);
        }
        Ok(())
    }
}
