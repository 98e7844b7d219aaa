//! Merges the timing summaries of the rows that `sort_contacts` combines.

use super::sorting::{ContactColumns, Groups};
use super::time_lists::{ListCapacity, TimeLists, get_implied_times, needs_list};
use super::timing_log::MAX_SECONDS;
use crate::ingest::values::times::floor_to_seconds;
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::prefetch;
use crate::{Context, Result};

/// A contact's `first` and `last` cannot imply a list of this many times. Detectors use no shorter.
pub const MIN_TIMING_LEN: usize = 3;
/// The number of contacts by which a prefetch precedes its use.
const PREFETCH_DISTANCE: usize = 16;

/// Stand in for the span of a group whose rows have to be merged, and of one that has no list.
const NEEDS_MERGE: i64 = -1;
const NO_LIST: i64 = 0;

/// The fields of a `TimeLists`.
#[derive(Clone, Copy)]
pub struct TimeListSlices<'a> {
    pub indices: &'a [u32],
    pub offsets: &'a [i64],
    pub times: &'a [i64],
}

impl<'a> TimeListSlices<'a> {
    #[inline]
    fn get_list(self, list: usize) -> &'a [i64] {
        &self.times[self.offsets[list] as usize..self.offsets[list + 1] as usize]
    }
}

/// Returns a list for each of `groups`, whose merged times are `first` and `last`.
///
/// The lists are in row order, so that Python can view them as one array.
pub fn merge_time_lists(
    ctx: &Context,
    groups: &Groups,
    rows: &ContactColumns,
    [first, last]: [&[i64]; 2],
) -> Result<TimeLists> {
    let Some(lists) = rows.timing else { return TimeLists::new(groups.len(), &[]) };
    // A list from a file may be unsorted or too long.
    let is_summary = tabulate(ctx, lists.offsets.len() - 1, |list| {
        let times = lists.get_list(list);
        (MIN_TIMING_LEN..=MAX_SECONDS).contains(&times.len())
            && times.is_sorted_by(|&a, &b| floor_to_seconds(a) < floor_to_seconds(b))
    })?;
    // The offset and, in the low byte, the length of the list that each group can copy unchanged.
    let spans = tabulate(ctx, groups.len(), |group| {
        let group_rows = groups.get_rows(group).iter().map(|&row| row as usize);
        let mut contributors = group_rows.filter(|&row| rows.count[row] != 0);
        let (Some(row), None) = (contributors.next(), contributors.next()) else {
            return NEEDS_MERGE;
        };
        match lists.indices[row] as usize {
            0 if (rows.first[row], rows.last[row]) == (first[group], last[group]) => NO_LIST,
            list if is_summary[list] => {
                lists.offsets[list] << 8 | lists.get_list(list).len() as i64
            }
            _ => NEEDS_MERGE,
        }
    })?;
    let get_list = |group: usize, buffer: &mut Vec<i64>| {
        if spans[group] != NEEDS_MERGE {
            let (start, len) = ((spans[group] >> 8) as usize, spans[group] as u8 as usize);
            return Ok(Some(&lists.times[start..start + len]));
        }
        buffer.clear();
        merge_rows(groups.get_rows(group), rows, lists, buffer)?;
        if !needs_list(buffer, first[group], last[group]) {
            buffer.clear();
        }
        Result::Ok(None)
    };

    // The first pass measures the lists, and the second writes them.
    let ranges = split_range(groups.len(), LIGHT_TASK_SIZE);
    let mut capacities = vec![ListCapacity::default(); ranges.len()];
    ctx.for_each(ranges.clone().zip(&mut capacities), |(range, capacity)| {
        let mut buffer = Vec::new();
        for group in range {
            let len = get_list(group, &mut buffer)?.unwrap_or(&buffer).len();
            capacity.list_count += usize::from(len > 0);
            capacity.time_count += len;
        }
        Ok(())
    })?;
    let mut merged = TimeLists::new(groups.len(), &capacities)?;
    let (indices, writers) = merged.split(&capacities);
    let tasks = ranges.zip(indices.chunks_mut(LIGHT_TASK_SIZE)).zip(writers);
    ctx.for_each(tasks, |((range, indices), mut writer)| {
        let mut buffer = Vec::new();
        for (group, index) in range.zip(indices) {
            if let Some(span @ 1..) = spans.get(group + PREFETCH_DISTANCE) {
                prefetch(lists.times, (span >> 8) as usize);
                prefetch(lists.times, (span >> 8) as usize + *span as u8 as usize);
            }
            let times = get_list(group, &mut buffer)?.unwrap_or(&buffer);
            *index = if times.is_empty() { 0 } else { writer.push(times) };
        }
        Ok(())
    })?;
    Ok(merged)
}

/// Appends the timing summary of `group` to `times`.
///
/// A row with a count of 0 has no connection, and so adds no times.
fn merge_rows(
    group: &[u32],
    rows: &ContactColumns,
    lists: TimeListSlices,
    times: &mut Vec<i64>,
) -> Result<()> {
    for row in group.iter().map(|&row| row as usize).filter(|&row| rows.count[row] != 0) {
        let list = lists.get_list(lists.indices[row] as usize);
        memory::reserve(times, list.len() + 2)?;
        times.extend(list);
        if list.is_empty() {
            times.extend(get_implied_times(rows.first[row], rows.last[row]));
        }
    }
    times.sort_unstable();
    times.dedup_by_key(|time| floor_to_seconds(*time));
    times.truncate(MAX_SECONDS);
    Ok(())
}
