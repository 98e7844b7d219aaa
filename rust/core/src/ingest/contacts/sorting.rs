//! Sorts contacts by source, target and service, and merges those that are equal.

use bytemuck::Zeroable;

use super::entry::{add_totals, min_time};
use super::list_merging::{TimeListSlices, merge_time_lists};
use super::time_lists::TimeLists;
use crate::runtime::context::tabulate;
use crate::runtime::memory;
use crate::{Context, Result};

/// Approximate number of keys that fit in the L2 cache.
const CACHED_KEYS: usize = 1 << 12;

/// Columns of equal length, which is below 2^32.
pub struct ContactColumns<'a> {
    pub keys: [&'a [u32]; 3],
    pub first: &'a [i64],
    pub last: &'a [i64],
    pub count: &'a [i64],
    pub outcome: &'a [i8],
    /// Columns to add up, in which a negative value is null.
    pub totals: Vec<&'a [i64]>,
    /// None skips the timing summaries.
    pub timing: Option<TimeListSlices<'a>>,
}

/// The columns [source, target, service], [first, last, count], outcome, totals and timing.
pub type SortedContacts = ([Vec<u32>; 3], [Vec<i64>; 3], Vec<i8>, Vec<Vec<i64>>, TimeLists);

/// The input rows of each distinct contact, in sorted order.
pub struct Groups {
    rows: Vec<u32>,
    /// Each group's first index into `rows`, followed by the length of `rows`.
    starts: Vec<u32>,
}

impl Groups {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn get_rows(&self, group: usize) -> &[u32] {
        &self.rows[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    /// Combines each group's values of `column`. One column at a time is likelier to stay cached.
    fn merge_column<T: Copy + Zeroable + Send + Sync>(
        &self,
        ctx: &Context,
        column: &[T],
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Result<Vec<T>> {
        tabulate(ctx, self.len(), |group| {
            let rows = self.get_rows(group);
            let first = column[rows[0] as usize];
            rows[1..].iter().fold(first, |merged, &row| combine(merged, column[row as usize]))
        })
    }
}

/// Sorts and merges `rows`, dropping self-loops. A merged row has the maximum outcome.
pub fn sort_contacts(ctx: &Context, rows: &ContactColumns) -> Result<SortedContacts> {
    let (groups, ids) = group_rows(ctx, rows.keys)?;
    let first = groups.merge_column(ctx, rows.first, min_time)?;
    let last = groups.merge_column(ctx, rows.last, i64::max)?;
    let count = groups.merge_column(ctx, rows.count, i64::saturating_add)?;
    let outcome = groups.merge_column(ctx, rows.outcome, i8::max)?;
    let totals = rows.totals.iter().map(|column| groups.merge_column(ctx, column, add_totals));
    let totals = totals.collect::<Result<_>>()?;
    let timing = merge_time_lists(ctx, &groups, rows, [&first, &last])?;
    Ok((ids, [first, last, count], outcome, totals, timing))
}

/// Returns the groups of the rows with equal `key_columns`, and those columns for the groups.
fn group_rows(ctx: &Context, key_columns: [&[u32]; 3]) -> Result<(Groups, [Vec<u32>; 3])> {
    let keys = sort_keys(ctx, key_columns)?;
    let mut starts = memory::with_capacity(keys.len() + 1)?;
    let is_start = |&index: &usize| index == 0 || keys[index] >> 32 != keys[index - 1] >> 32;
    starts.extend((0..keys.len()).filter(is_start).chain([keys.len()]).map(|index| index as u32));
    let unpack_ids = |shift: u32| {
        tabulate(ctx, starts.len() - 1, |x| (keys[starts[x] as usize] >> shift) as u32)
    };
    let ids = [unpack_ids(96)?, unpack_ids(64)?, unpack_ids(32)?];
    Ok((Groups { rows: tabulate(ctx, keys.len(), |index| keys[index] as u32)?, starts }, ids))
}

/// Returns the sorted keys, each packing source, target, service and row index. A counting sort by
/// source forms buckets, which are then sorted in parallel.
fn sort_keys(ctx: &Context, [source, target, service]: [&[u32]; 3]) -> Result<Vec<u128>> {
    let kept = || (0..source.len()).filter(|&index| source[index] != target[index]);
    let sources = source.iter().max().map_or(1, |&max| max as usize + 1);
    let shift = sources.div_ceil(source.len() / 64 + 1).next_power_of_two().ilog2();
    let bucket = |index: usize| source[index] as usize >> shift;
    let mut ends = memory::zeroed::<u32>((sources >> shift) + 1)?;
    kept().for_each(|index| ends[bucket(index)] += 1);
    let len = ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut keys = memory::zeroed::<u128>(len as usize)?;
    for index in kept() {
        ctx.check_interrupt_periodically(index)?;
        let end = &mut ends[bucket(index)];
        let parts = [source[index], target[index], service[index], index as u32];
        keys[*end as usize] = parts.iter().fold(0, |key, &part| key << 32 | u128::from(part));
        *end += 1;
    }
    let (mut unsorted, mut task_start) = (&mut keys[..], 0);
    let tasks = ends.iter().filter_map(|&end| {
        let is_task_full = (end - task_start) as usize >= CACHED_KEYS || end == len;
        is_task_full.then(|| {
            unsorted.split_off_mut(..(end - std::mem::replace(&mut task_start, end)) as usize)
        })?
    });
    ctx.for_each(tasks, |keys| {
        let buckets = keys.chunk_by_mut(|a, b| a >> 96 >> shift == b >> 96 >> shift);
        buckets.for_each(<[u128]>::sort_unstable);
        Ok(())
    })?;
    Ok(keys)
}
