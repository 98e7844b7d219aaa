//! A column with a list of times in each row, which several threads can fill.

use crate::Result;
use crate::ingest::values::times::{NO_TIME, floor_to_seconds};
use crate::runtime::memory;

/// The times that a contact's `first` and `last` imply: one for each distinct second.
#[inline]
pub fn get_implied_times(first: i64, last: i64) -> impl Iterator<Item = i64> {
    let is_later = floor_to_seconds(last) > floor_to_seconds(first);
    [first, last].into_iter().take(if first == NO_TIME { 0 } else { 1 + usize::from(is_later) })
}

/// Returns whether a row with these `first` and `last` times needs a list to represent `times`.
#[inline]
pub fn needs_list(times: &[i64], first: i64, last: i64) -> bool {
    times.len() > 2
        || !(times.is_empty() || times.iter().copied().eq(get_implied_times(first, last)))
}

pub struct TimeLists {
    /// Each row's list. List 0 is empty, and stands for the row's implied times.
    pub indices: Vec<u32>,
    pub offsets: Vec<i64>,
    pub times: Vec<i64>,
}

/// An upper bound on what one `ListWriter` writes.
#[derive(Clone, Copy, Default)]
pub struct ListCapacity {
    pub list_count: usize,
    pub time_count: usize,
}

impl TimeLists {
    pub fn new(row_count: usize, capacities: &[ListCapacity]) -> Result<Self> {
        let list_count: usize = capacities.iter().map(|capacity| capacity.list_count).sum();
        Ok(Self {
            indices: memory::zeroed(row_count)?,
            offsets: memory::zeroed(list_count + 2)?,
            times: memory::zeroed(capacities.iter().map(|capacity| capacity.time_count).sum())?,
        })
    }

    /// Returns `indices`, and a writer for each of the `capacities` that were passed to `new`.
    pub fn split(&mut self, capacities: &[ListCapacity]) -> (&mut [u32], Vec<ListWriter<'_>>) {
        let (mut ends, mut times) = (&mut self.offsets[2..], &mut self.times[..]);
        let (mut next_list, mut offset) = (1, 0);
        let writers = capacities.iter().map(|&ListCapacity { list_count, time_count }| {
            let writer = ListWriter {
                ends: split_front(&mut ends, list_count),
                times: split_front(&mut times, time_count),
                next_list,
                offset,
            };
            (next_list, offset) = (next_list + list_count as u32, offset + time_count as i64);
            writer
        });
        (&mut self.indices, writers.collect())
    }
}

/// Removes and returns the first `count` items of `items`.
#[inline]
pub fn split_front<'a, T>(items: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    items.split_off_mut(..count).expect("the output has room for every item")
}

/// Writes consecutive lists into its own part of a `TimeLists`.
pub struct ListWriter<'a> {
    ends: &'a mut [i64],
    times: &'a mut [i64],
    next_list: u32,
    offset: i64,
}

impl ListWriter<'_> {
    /// Appends `times` as a list, and returns its index.
    #[inline]
    pub fn push(&mut self, times: &[i64]) -> u32 {
        split_front(&mut self.times, times.len()).copy_from_slice(times);
        (self.offset, self.next_list) = (self.offset + times.len() as i64, self.next_list + 1);
        split_front(&mut self.ends, 1)[0] = self.offset;
        self.next_list - 1
    }

    /// Assigns the unused times to an unused list. There must be one, if there are such times.
    pub fn finish(self) {
        self.ends.fill(self.offset + self.times.len() as i64);
    }
}
