//! A stable, parallel counting sort that groups `(key, value)` pairs into one row per key.
//!
//! Scattering directly into the rows would miss the cache on every pair. Instead, each run of items
//! is partitioned into buckets by the high bits of the key, and each bucket is then sorted in
//! cache.
//!
//! Memory: 8 bytes per pair, in addition to the result.

use std::ops::Range;

use crate::graph::csr::{Block, Csr};
use crate::runtime::context::split_range;
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Result};

pub type Pair = [u32; 2];

/// Approximately the number of pairs that fit in the L2 cache.
const PAIRS_PER_BUCKET: usize = 1 << 15;
const MAX_BUCKETS: usize = 1 << 11;

/// Groups the pairs of `item_count` items into `key_count` rows.
///
/// `produce` writes the `PER_ITEM` pairs of each item in a range; every key must be less than
/// `key_count`. `postprocess` receives each finished block with its key range, and may modify it.
pub fn group_by_key<const PER_ITEM: usize>(
    ctx: &Context,
    key_count: usize,
    item_count: usize,
    produce: impl Fn(Range<usize>, &mut [[Pair; PER_ITEM]]) -> Result<()> + Sync,
    postprocess: impl Fn(Range<usize>, &mut Block) + Sync,
) -> Result<Csr> {
    let pair_count = item_count * PER_ITEM;
    memory::ensure_available(12 * pair_count as u128 + 8 * key_count as u128)?;
    let target_bucket_count =
        (pair_count + key_count).div_ceil(PAIRS_PER_BUCKET).clamp(1, MAX_BUCKETS);
    let keys_per_bucket = key_count.div_ceil(target_bucket_count).next_power_of_two();
    let (shift, bucket_count) =
        (keys_per_bucket.ilog2(), key_count.div_ceil(keys_per_bucket).max(1));
    let items_per_run = PAIRS_PER_BUCKET.max(256 * bucket_count) / PER_ITEM;
    let pairs_per_run = items_per_run * PER_ITEM;

    let mut staged: Vec<Pair> = memory::zeroed(pair_count)?;
    let mut bounds: Vec<usize> =
        memory::zeroed(item_count.div_ceil(items_per_run) * (bucket_count + 1))?;
    let runs = staged.chunks_mut(pairs_per_run).zip(bounds.chunks_mut(bucket_count + 1));
    ctx.fold(
        split_range(item_count, items_per_run).zip(runs),
        || memory::zeroed(items_per_run.min(item_count)),
        |produced, (range, (staged, bounds))| {
            let produced = &mut produced[..range.len()];
            produce(range, produced)?;
            let pairs = [produced.as_flattened()].into_iter();
            counting_sort(pairs, &mut bounds[1..], staged, move |pair| (pair[0] >> shift, pair));
            Ok(())
        },
    )?;

    Csr::build(ctx, (key_count, keys_per_bucket), pair_count, |range, block| {
        let bucket = range.start >> shift;
        let runs = staged.chunks(pairs_per_run).zip(bounds.chunks(bucket_count + 1));
        let chunks = runs.map(|(run, bounds)| &run[bounds[bucket]..bounds[bucket + 1]]);
        memory::ensure_len(&mut block.ends, range.len())?;
        memory::ensure_len(&mut block.values, chunks.clone().map(<[Pair]>::len).sum())?;
        let first_key = range.start as u32;
        counting_sort(chunks, &mut block.ends, &mut block.values, move |[key, value]| {
            (key - first_key, value)
        });
        postprocess(range, block);
        Ok(())
    })
}

/// Returns the transpose of the square matrix `csr`, with sorted rows.
pub fn transpose(ctx: &Context, csr: &Csr) -> Result<Csr> {
    let (offsets, values) = (csr.offsets(), csr.values());
    let produce_reversed = |range: Range<usize>, out: &mut [[Pair; 1]]| {
        // Write each row index at the row's start, then propagate it with a branchless running
        // maximum.
        let first_row = offsets.partition_point(|&start| start <= range.start);
        out.fill([[0; 2]]);
        for (row, &start) in
            (first_row..).zip(&offsets[first_row..]).take_while(|(_, start)| **start < range.end)
        {
            out[start - range.start] = [[0, row as u32]];
        }
        let mut row = first_row as u32 - 1;
        for ([pair], &value) in out.iter_mut().zip(&values[range]) {
            row = row.max(pair[1]);
            *pair = [value, row];
        }
        Ok(())
    };
    group_by_key(ctx, csr.row_count(), values.len(), produce_reversed, |_, _| ())
}

/// Sorts the pairs of `chunks` into `out` by the key that `split` returns. `ends` must be zeroed,
/// and receives the end offset of each key.
///
/// Not inlined, so that the compiler can assume that `ends` and `out` do not alias.
#[inline(never)]
fn counting_sort<'a, T>(
    chunks: impl Iterator<Item = &'a [Pair]> + Clone,
    ends: &mut [usize],
    out: &mut [T],
    split: impl Fn(Pair) -> (u32, T),
) {
    for chunk in chunks.clone() {
        for &pair in chunk {
            ends[split(pair).0 as usize] += 1;
        }
    }
    ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for chunk in chunks {
        for &pair in chunk {
            let (key, item) = split(pair);
            let end = &mut ends[key as usize];
            out[*end] = item;
            *end += 1;
        }
    }
}

/// Sorts each row of `block`, and removes duplicates and self-loops.
pub fn sort_and_deduplicate_rows(ctx: &Context, rows: Range<usize>, block: &mut Block) {
    dispatch!(ctx.simd_level, simd => block.sort_rows(simd));
    // Fast path: a block has no duplicates if every equal adjacent pair spans a row boundary.
    // Counting those pairs over the whole block is much faster than a pass per row.
    let values = &block.values[..block.len()];
    let equals_previous =
        |index: usize| index > 0 && index < values.len() && values[index - 1] == values[index];
    let equal_pair_count = values.iter().zip(values.iter().skip(1)).filter(|(a, b)| a == b).count();
    let mut last_end = 0;
    let boundary_pairs = block
        .ends
        .iter()
        .filter(|&&end| std::mem::replace(&mut last_end, end) < end && equals_previous(end));
    // A self-loop produces two equal pairs, so it is detected as a duplicate.
    if equal_pair_count == boundary_pairs.count() {
        return;
    }
    let (mut start, mut len) = (0, 0);
    for (row, end) in rows.zip(&mut block.ends) {
        let mut previous = row as u32;
        for index in start..*end {
            let value = block.values[index];
            block.values[len] = value;
            len += usize::from((value != previous) & (value != row as u32));
            previous = value;
        }
        start = std::mem::replace(end, len);
    }
}
