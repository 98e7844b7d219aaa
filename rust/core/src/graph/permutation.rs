//! The permutation from slots to ids, and parallel reordering of values between the two.

use std::ops::{Deref, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;

use crate::runtime::bitmap::Bitmap;
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::prefetch;
use crate::{Context, Result};

/// A permutation of `0..len`.
pub struct Permutation {
    items: Vec<u32>,
    /// Computed lazily, by the first large query.
    inverse: OnceLock<Vec<u32>>,
}

impl Deref for Permutation {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.items
    }
}

impl Permutation {
    pub fn new(items: Vec<u32>) -> Self {
        Self { items, inverse: OnceLock::new() }
    }

    pub fn from_slice(items: &[u32]) -> Result<Self> {
        memory::collect(items.iter().copied()).map(Self::new)
    }

    /// Returns the index of each of `queries`, which must be less than `self.len()`.
    pub fn find_indices(&self, ctx: &Context, queries: &[u32]) -> Result<Vec<u32>> {
        let inverse = match self.inverse.get() {
            Some(inverse) => inverse,
            None if queries.len() <= self.len() / 1024 + 1 => {
                return find_indices_by_scan(ctx, self, queries);
            }
            None => {
                let inverse = permute(ctx, self, |index| index as u32)?;
                self.inverse.get_or_init(|| inverse)
            }
        };
        tabulate(ctx, queries.len(), |index| inverse[queries[index] as usize])
    }
}

/// Finds `queries` in one scan of `items`. For few queries this is faster than inverting.
fn find_indices_by_scan(ctx: &Context, items: &[u32], queries: &[u32]) -> Result<Vec<u32>> {
    // A cache-sized Bloom filter whose only hash function is the low bits of the item.
    let mask = items.len().min(4096 * queries.len()).min(1 << 22).next_power_of_two() - 1;
    let mut filter = Bitmap::new(mask + 1)?;
    queries.iter().for_each(|&item| filter.insert(item as usize & mask));
    let scan = |matches: &mut Vec<_>, range: Range<usize>| {
        let mut indices = range.filter(|&index| filter.contains(items[index] as usize & mask));
        indices.try_for_each(|index| memory::push(matches, (items[index], index as u32)))
    };
    let mut matches = memory::concat(ctx.fold(
        split_range(items.len(), LIGHT_TASK_SIZE),
        || Ok(Vec::new()),
        scan,
    )?)?;
    matches.sort_unstable();
    tabulate(ctx, queries.len(), |index| {
        matches[matches.partition_point(|&(item, _)| item < queries[index])].1
    })
}

/// A value with an atomic counterpart, so that threads can scatter into a shared vector.
pub trait AtomicValue: Pod + Send {
    type Atomic: Sync;
    fn store(self, atomic: &Self::Atomic);
    fn as_atomic_slice(values: &mut [Self]) -> &[Self::Atomic];
}

impl AtomicValue for u32 {
    type Atomic = AtomicU32;
    fn store(self, atomic: &AtomicU32) {
        atomic.store(self, Relaxed)
    }
    fn as_atomic_slice(values: &mut [Self]) -> &[AtomicU32] {
        AtomicU32::from_mut_slice(values)
    }
}

impl AtomicValue for f64 {
    type Atomic = AtomicU64;
    fn store(self, atomic: &AtomicU64) {
        atomic.store(self.to_bits(), Relaxed)
    }
    fn as_atomic_slice(values: &mut [Self]) -> &[AtomicU64] {
        AtomicU64::from_mut_slice(bytemuck::cast_slice_mut(values))
    }
}

/// Returns a vector with `compute(i)` at index `destinations[i]`. `destinations` must be a
/// permutation.
pub fn permute<T: AtomicValue>(
    ctx: &Context,
    destinations: &[u32],
    compute: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let mut values = memory::zeroed(destinations.len())?;
    let out = T::as_atomic_slice(&mut values);
    ctx.for_each(split_range(destinations.len(), LIGHT_TASK_SIZE), |range| {
        for index in range {
            prefetch(
                out,
                destinations.get(index + 32).map_or(0, |&destination| destination as usize),
            );
            compute(index).store(&out[destinations[index] as usize]);
        }
        Ok(())
    })?;
    Ok(values)
}
