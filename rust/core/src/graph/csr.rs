//! A compressed sparse row (CSR) matrix of vertex indices, and its parallel builder.

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::runtime::context::split_range;
use crate::runtime::memory;
use crate::runtime::simd::{Simd, prefetch};
use crate::{Context, Result};

/// Row `i` is `values[offsets[i]..offsets[i + 1]]`.
#[derive(Debug, PartialEq, Eq)]
pub struct Csr {
    offsets: Vec<usize>,
    values: Vec<u32>,
}

impl Csr {
    #[inline(always)]
    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn row_range(&self, row: usize) -> Range<usize> {
        let bounds = &self.offsets[row..row + 2];
        bounds[0]..bounds[1]
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.values[self.row_range(row)]
    }

    #[inline(always)]
    pub fn degree(&self, row: usize) -> usize {
        let range = self.row_range(row);
        range.end - range.start
    }

    /// Returns the total number of values in `rows`.
    pub fn count_entries(&self, rows: Range<usize>) -> usize {
        self.offsets[rows.end] - self.offsets[rows.start]
    }

    #[inline(always)]
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    #[inline(always)]
    pub fn values(&self) -> &[u32] {
        &self.values
    }

    pub fn into_parts(self) -> (Vec<usize>, Vec<u32>) {
        (self.offsets, self.values)
    }

    /// Returns whether the values exceed a typical cache, so that prefetching is worthwhile.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.values.len() > 1 << 20
    }

    /// Prefetches the offsets and values of upcoming rows, for a loop that is about to read row
    /// `queue[index]`.
    #[inline(always)]
    pub fn prefetch_ahead(&self, queue: &[u32], index: usize) {
        if let Some(&[near_row, .., far_row]) = queue.get(index + 12..index + 25) {
            prefetch(&self.offsets, far_row as usize);
            self.prefetch_row(near_row as usize);
        }
    }

    #[inline(always)]
    pub fn prefetch_row(&self, row: usize) {
        let range = self.row_range(row);
        prefetch(&self.values, range.start);
        prefetch(&self.values, range.end);
    }

    /// Prefetches the rows of upcoming neighbors, for a sequential loop that reads the row of every
    /// neighbor of `row`. All values must be valid row indices.
    #[inline(always)]
    pub fn prefetch_neighbor_rows(&self, row: usize) {
        if self.is_large() {
            self.row_range(row).for_each(|index| self.prefetch_ahead(&self.values, index));
        }
    }

    /// Returns the number of rows that contain about `entry_count` values on average.
    pub fn rows_per_task(&self, entry_count: usize) -> usize {
        entry_count.div_ceil(self.values.len() / self.row_count().max(1) + 1)
    }

    /// Builds `row_count` rows in parallel. `fill` appends the rows of one range, of at most
    /// `task_size` rows, to a [`Block`].
    ///
    /// Construction runs in rounds of a few blocks per thread. Each task copies a block from the
    /// previous round to the output and then refills it, so the blocks stay in cache and the output
    /// is never stored twice.
    ///
    /// `capacity_hint` estimates the number of values. Requires `task_size >= 1`.
    pub fn build(
        ctx: &Context,
        (row_count, task_size): (usize, usize),
        capacity_hint: usize,
        fill: impl Fn(Range<usize>, &mut Block) -> Result<()> + Sync,
    ) -> Result<Self> {
        let mut offsets = memory::zeroed(row_count + 1)?;
        let mut values: Vec<u32> = memory::with_capacity(capacity_hint)?;
        let mut tasks = split_range(row_count, task_size);
        let mut blocks: Vec<Block> = Vec::new();
        blocks.resize_with(tasks.len().min(16 * ctx.thread_count()), Block::default);
        let mut remaining_offsets = &mut offsets[1..];
        let run_step = |(block, start, ends, destination, next_rows): BuildStep| {
            ends.iter_mut().zip(&block.ends).for_each(|(end, local_end)| *end = start + local_end);
            // Unlike `zip`, slicing panics if `fill` wrote fewer values than `block.ends` implies.
            let filled = &block.values[..destination.len()];
            destination
                .iter_mut()
                .enumerate()
                .for_each(|(index, value)| _ = value.write(filled[index]));
            block.clear();
            let Some(range) = next_rows else { return Ok(()) };
            memory::reserve(&mut block.ends, range.len())?;
            memory::ensure_len(&mut block.values, capacity_hint / row_count * range.len() * 9 / 8)?;
            fill(range.clone(), block)?;
            assert_eq!(block.ends.len(), range.len());
            Ok(())
        };
        while !remaining_offsets.is_empty() {
            let (mut end, added_count) = (values.len(), blocks.iter().map(Block::len).sum());
            memory::reserve(&mut values, added_count)?;
            // A small final copy is faster than waking a thread.
            let is_small_copy = tasks.len() == 0 && added_count < 1 << 17;
            let mut remaining_values = values.spare_capacity_mut();
            let mut steps = blocks.iter_mut().map(|block| {
                let (start, len) = (end, block.len());
                let ends = remaining_offsets
                    .split_off_mut(..block.ends.len())
                    .expect("one offset per row");
                let destination = remaining_values.split_off_mut(..len).expect("reserved above");
                end += len;
                (block, start, ends, destination, tasks.next())
            });
            if is_small_copy {
                steps.try_for_each(run_step)
            } else {
                ctx.for_each(steps, run_step)
            }?;
            // SAFETY: the destinations partition the spare capacity up to `end`, and each step
            // initializes its whole destination. An error or a panic in any step skips this line.
            unsafe { values.set_len(end) };
        }
        if values.capacity() > 2 * values.len() {
            values.shrink_to_fit();
        }
        Ok(Self { offsets, values })
    }
}

/// A block, the output offset of its values, the destinations of its row ends and of its values,
/// and the rows to fill it with next.
type BuildStep<'a> =
    (&'a mut Block, usize, &'a mut [usize], &'a mut [MaybeUninit<u32>], Option<Range<usize>>);

/// Consecutive rows under construction. The part of `values` after the last row is scratch space.
#[derive(Default)]
pub struct Block {
    pub ends: Vec<usize>,
    pub values: Vec<u32>,
}

impl Block {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn clear(&mut self) {
        self.ends.clear();
    }

    #[inline(always)]
    fn row_range(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[row]
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.values[self.row_range(row)]
    }

    /// Appends a row. `write` receives a buffer of `max_len` values and returns the row's length.
    #[inline(always)]
    pub fn push_with(
        &mut self,
        max_len: usize,
        write: impl FnOnce(&mut [u32]) -> usize,
    ) -> Result<()> {
        let start = self.len();
        if self.values.len() < start + max_len {
            memory::ensure_len(&mut self.values, start + max_len + start / 8 + 256)?;
        }
        let len = write(&mut self.values[start..start + max_len]);
        memory::push(&mut self.ends, start + len)
    }

    /// Appends a row without branching. For each of `items`, `filter_map` returns the value to
    /// store and whether to keep it.
    #[inline(always)]
    pub fn push_filtered(
        &mut self,
        items: &[u32],
        filter_map: impl Fn(u32) -> (u32, bool),
    ) -> Result<()> {
        self.push_with(items.len(), |out| {
            items.iter().fold(0, |len, &item| {
                let (value, is_kept) = filter_map(item);
                out[len] = value;
                len + usize::from(is_kept)
            })
        })
    }

    #[inline(always)]
    pub fn sort_rows(&mut self, simd: impl Simd) {
        // Sort non-adjacent rows in succession: a vector load that overlaps the preceding store
        // would cause a store-forwarding stall.
        const ROW_STRIDE: usize = 4;
        for first in 0..ROW_STRIDE {
            for row in (first..self.ends.len()).step_by(ROW_STRIDE) {
                let range = self.row_range(row);
                if range.len() > 1 {
                    simd.sort(&mut self.values[range]);
                }
            }
        }
    }
}
