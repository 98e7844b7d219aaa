//! A map from slots to `u32` values for the vertices around one probe. Absent slots map to 0.

use crate::Result;
use crate::runtime::memory;

/// Up to this many slots, a dense array fits in cache and is faster than a hash table.
const MAX_DENSE_SLOTS: usize = 1 << 21;
/// Zeroing this many array slots costs about as much as the array saves per edge.
const SLOTS_PER_EDGE: usize = 32;
/// The inverse of the hash table's target load factor. At a higher load, collisions dominate.
const MIN_CELLS_PER_ENTRY: usize = 4;

/// Returns whether [`DenseSlotMap`] is expected to be faster than [`HashSlotMap`], for `n` vertices
/// and `edge_count` probe edges.
pub fn should_use_dense_map(n: usize, edge_count: usize) -> bool {
    n <= MAX_DENSE_SLOTS.min(SLOTS_PER_EDGE * edge_count)
}

pub trait SlotMap: Default + Send {
    /// Prepares for a new probe with about `capacity` entries, in a graph of `n` slots.
    fn reset(&mut self, n: usize, capacity: usize) -> Result<()>;
    /// Ensures capacity for `capacity` entries in total.
    fn reserve(&mut self, capacity: usize) -> Result<()>;
    fn get_mut(&mut self, slot: u32) -> &mut u32;
    /// Clears `slots`. Every modified slot must be cleared before the next [`Self::reset`].
    fn clear_slots(&mut self, slots: impl Iterator<Item = u32>);
}

#[derive(Default)]
pub struct DenseSlotMap(Vec<u32>);

impl SlotMap for DenseSlotMap {
    #[inline(always)]
    fn reset(&mut self, n: usize, _: usize) -> Result<()> {
        if self.0.is_empty() {
            self.0 = memory::zeroed(n)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn reserve(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn get_mut(&mut self, slot: u32) -> &mut u32 {
        &mut self.0[slot as usize]
    }

    #[inline(always)]
    fn clear_slots(&mut self, slots: impl Iterator<Item = u32>) {
        let values = &mut self.0[..];
        slots.for_each(|slot| values[slot as usize] = 0);
    }
}

/// A hash table with linear probing. Each cell is `[slot + 1, value]`, or zeros if empty.
#[derive(Default)]
pub struct HashSlotMap(Vec<[u32; 2]>);

impl SlotMap for HashSlotMap {
    #[inline(always)]
    fn reset(&mut self, _: usize, capacity: usize) -> Result<()> {
        self.0.clear();
        memory::ensure_len(
            &mut self.0,
            (MIN_CELLS_PER_ENTRY * capacity).clamp(64, 1 << 31).next_power_of_two(),
        )
    }

    #[inline(always)]
    fn reserve(&mut self, capacity: usize) -> Result<()> {
        if 2 * capacity > self.0.len() {
            let old_cells = std::mem::take(&mut self.0);
            self.reset(0, capacity)?;
            old_cells
                .iter()
                .filter(|cell| cell[0] != 0)
                .for_each(|cell| *self.get_mut(cell[0] - 1) = cell[1]);
        }
        Ok(())
    }

    #[inline(always)]
    fn get_mut(&mut self, slot: u32) -> &mut u32 {
        let size = self.0.len();
        let mut index = ((u64::from(slot.wrapping_mul(0x9e37_79b9)) * size as u64) >> 32) as usize;
        while self.0[index][0].min(self.0[index][0] ^ (slot + 1)) != 0 {
            index = (index + 1) & (size - 1);
        }
        self.0[index][0] = slot + 1;
        &mut self.0[index][1]
    }

    #[inline(always)]
    fn clear_slots(&mut self, _: impl Iterator<Item = u32>) {}
}
