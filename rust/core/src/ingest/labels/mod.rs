//! Factorizes the endpoint labels of edges into indices and distinct labels.
//!
//! The labels arrive in Arrow chunks, and the indices are returned as one vector.

mod addresses;
mod kinds;
mod order;
mod table;

use std::ops::Range;

pub use self::addresses::compute_address_keys;
pub use self::kinds::{LabelKind, canonicalize_labels, classify_labels, format_ipv4};
pub(super) use self::order::sort_names;
pub(super) use self::table::Table;
use crate::graph::check_vertex_count;
use crate::graph::permutation::permute;
use crate::runtime::bitmap::{Bitmap, RankedBitmap};
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Result};

/// The tables are merged by one thread, so more of them would not be faster.
const MAX_TABLES: usize = 4;

/// Arrow's layout: string `i` is `bytes[offsets[i]..offsets[i + 1]]`.
#[derive(Clone, Copy)]
pub struct Strings<'a> {
    pub offsets: &'a [i32],
    pub bytes: &'a [u8],
}

impl<'a> Strings<'a> {
    pub fn count(self) -> usize {
        self.offsets.len() - 1
    }

    /// Returns the bytes from the start of string `index` onward, and the string's length.
    #[inline(always)]
    pub fn get(self, index: usize) -> (&'a [u8], usize) {
        (
            &self.bytes[self.offsets[index] as usize..],
            (self.offsets[index + 1] - self.offsets[index]) as usize,
        )
    }
}

/// Strings in Arrow's layout, with 64-bit offsets.
pub struct Names {
    pub offsets: Vec<i64>,
    pub bytes: Vec<u8>,
}

impl Default for Names {
    fn default() -> Self {
        Self { offsets: vec![0], bytes: Vec::new() }
    }
}

impl Names {
    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Returns the bytes from the start of name `index` onward, and the name's length.
    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> (&[u8], usize) {
        let (start, end) = (self.offsets[index], self.offsets[index + 1]);
        (&self.bytes[start as usize..], (end - start) as usize)
    }

    /// Appends `name`, and returns its index.
    #[inline(always)]
    pub(super) fn push(&mut self, name: &[u8]) -> Result<u32> {
        memory::reserve(&mut self.bytes, name.len())?;
        self.bytes.extend_from_slice(name);
        memory::push(&mut self.offsets, self.bytes.len() as i64)?;
        Ok(self.len() as u32 - 1)
    }
}

pub trait Integer: bytemuck::Pod + Into<i64> + Sync {}
impl Integer for i32 {}
impl Integer for i64 {}

/// Returns each label's index, and the distinct labels in ascending order.
pub fn factorize_integers<T: Integer>(
    ctx: &Context,
    chunks: &[&[T]],
) -> Result<(Vec<u32>, Vec<i64>)> {
    let blocks =
        || chunks.iter().flat_map(|chunk| chunk.chunks(LIGHT_TASK_SIZE)).collect::<Vec<_>>();
    let extremes = ctx.fold(
        blocks().into_iter(),
        || Ok((i64::MAX, i64::MIN)),
        |extremes, block| {
            let widen = |(low, high): (i64, i64), &x: &T| (low.min(x.into()), high.max(x.into()));
            *extremes = dispatch!(ctx.simd_level, _ => block.iter().fold(*extremes, widen));
            Ok(())
        },
    )?;
    let low = extremes.iter().map(|pair| pair.0).min().unwrap_or(0);
    let span = extremes.iter().map(|pair| pair.1.abs_diff(low)).max().unwrap_or(0);
    let count: usize = chunks.iter().map(|chunk| chunk.len()).sum();
    if span > (2 * count as u64 + 1024).min(u32::MAX.into()) {
        return factorize_sparse(ctx, chunks);
    }

    let size = span as usize + 1;
    let mut indices = memory::zeroed::<u32>(count)?;
    let mut remaining = &mut indices[..];
    let tasks = blocks().into_iter().map(|block| (block, remaining.split_off_mut(..block.len())));
    let mark = move |present: &mut Bitmap, (block, indices): (&[T], Option<&mut [u32]>)| {
        let indices = indices.expect("one index per label");
        let offset = |(out, &label): (&mut u32, &T)| *out = (label.into() - low) as u32;
        dispatch!(ctx.simd_level, _ => {
            indices.iter_mut().zip(block).for_each(offset);
            present.insert_all(indices);
        });
        Ok(())
    };
    let seen = ctx.fold(tasks, || Bitmap::new(size), mark)?;
    let present = RankedBitmap::new(&seen.into_iter().fold(Bitmap::new(size)?, Bitmap::union))?;
    check_vertex_count(present.len())?;
    if present.len() < size {
        remap_indices(ctx, &mut indices, &tabulate(ctx, size, |offset| present.rank(offset))?)?;
    }
    let mut labels = memory::zeroed(present.len())?;
    ctx.for_each(
        labels.chunks_mut(LIGHT_TASK_SIZE).zip((0..).step_by(LIGHT_TASK_SIZE)),
        |(labels, rank)| {
            labels
                .iter_mut()
                .zip(present.iter_from_rank(rank))
                .for_each(|(out, offset)| *out = low + offset as i64);
            Ok(())
        },
    )?;
    Ok((indices, labels))
}

fn factorize_sparse<T: Integer>(ctx: &Context, chunks: &[&[T]]) -> Result<(Vec<u32>, Vec<i64>)> {
    let lengths: Vec<usize> = chunks.iter().map(|chunk| chunk.len()).collect();
    let label =
        |chunk: usize, index: usize| (bytemuck::bytes_of(&chunks[chunk][index]), size_of::<T>());
    let (mut indices, table) = factorize(ctx, &lengths, label)?;
    let labels = table.names.bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
    let labels = labels.enumerate().map(|(index, label)| (label.into(), index as u32));
    let mut labels: Vec<(i64, u32)> = memory::collect(labels)?;
    labels.sort_unstable_by_key(|pair| pair.0);
    let by_rank = memory::collect(labels.iter().map(|pair| pair.1))?;
    remap_indices(ctx, &mut indices, &permute(ctx, &by_rank, |rank| rank as u32)?)?;
    Ok((indices, memory::collect(labels.iter().map(|pair| pair.0))?))
}

/// Returns each label's index, and the distinct labels: sorted, or in order of first appearance.
pub fn factorize_strings(
    ctx: &Context,
    chunks: &[Strings],
    sort: bool,
) -> Result<(Vec<u32>, Names)> {
    let lengths: Vec<usize> = chunks.iter().map(|chunk| chunk.count()).collect();
    let (mut indices, Table { names, .. }) =
        factorize(ctx, &lengths, |chunk, index| chunks[chunk].get(index))?;
    if !sort {
        return Ok((indices, names));
    }
    let (ranks, names) = sort_names(ctx, &names)?;
    remap_indices(ctx, &mut indices, &ranks).map(|()| (indices, names))
}

/// Each thread factorizes a consecutive partition into its own table. Merging the tables in order
/// gives the order of first appearance for any thread count.
///
/// `label(chunk, index)` returns the bytes from a label's start onward, and its length.
fn factorize<'a>(
    ctx: &Context,
    lengths: &[usize],
    label: impl Fn(usize, usize) -> (&'a [u8], usize) + Sync,
) -> Result<(Vec<u32>, Table)> {
    let count: usize = lengths.iter().sum();
    let partition_len = count.div_ceil(ctx.thread_count().min(MAX_TABLES)).max(LIGHT_TASK_SIZE);
    let mut indices = memory::zeroed::<u32>(count)?;
    let mut tables: Vec<Table> =
        split_range(count.max(1), partition_len).map(|_| Table::default()).collect();
    let tasks =
        split_range(count, partition_len).zip(indices.chunks_mut(partition_len)).zip(&mut tables);
    ctx.for_each(tasks, |((range, mut indices), table)| {
        let mut start = 0;
        for (chunk, &length) in lengths.iter().enumerate() {
            let within = |index: usize| index.clamp(start, start + length) - start;
            let Range { start: first, end } = within(range.start)..within(range.end);
            let indices = indices.split_off_mut(..end - first).expect("one index per label");
            table.factorize(ctx, indices, |index| label(chunk, first + index))?;
            start += length;
        }
        Ok(())
    })?;

    let mut merged = tables.remove(0);
    for (table, indices) in tables.into_iter().zip(indices.chunks_mut(partition_len).skip(1)) {
        let mut mapping = memory::zeroed(table.names.len())?;
        merged.factorize(ctx, &mut mapping, |index| table.names.get(index))?;
        remap_indices(ctx, indices, &mapping)?;
    }
    Ok((indices, merged))
}

fn remap_indices(ctx: &Context, indices: &mut [u32], mapping: &[u32]) -> Result<()> {
    ctx.for_each(indices.chunks_mut(LIGHT_TASK_SIZE), |indices| {
        indices.iter_mut().for_each(|index| *index = mapping[*index as usize]);
        Ok(())
    })
}
