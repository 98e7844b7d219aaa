//! A reducer's entries as columns, with the hosts factorized.

use super::connections::{find_connections, measure_duration};
use super::entry::{Entry, NO_TOTAL};
use super::keys::SECONDARY;
use super::shard::Shard;
use super::time_lists::{ListCapacity, ListWriter, TimeLists, needs_list, split_front};
use super::timing_log::{MAX_SECONDS, StartTime, TimingRecord, split_off_entry};
use crate::ingest::labels::{Names, factorize_integers};
use crate::ingest::values::times::floor_to_seconds;
use crate::runtime::memory;
use crate::{Context, Result};

/// Defines `Columns`, and `ColumnSlices` with a range of the rows of each column.
macro_rules! define_columns {
    ($($(#[$attribute:meta])* $name:ident: $type:ty,)+) => {
        pub struct Columns {
            $($(#[$attribute])* pub $name: Vec<$type>,)+
        }

        struct ColumnSlices<'a> {
            $($name: &'a mut [$type],)+
        }

        impl Columns {
            fn new(row_count: usize) -> Result<Self> {
                Ok(Self { $($name: memory::zeroed(row_count)?,)+ })
            }

            fn as_slices(&mut self) -> ColumnSlices<'_> {
                ColumnSlices { $($name: &mut self.$name,)+ }
            }
        }

        impl ColumnSlices<'_> {
            fn split_front(&mut self, row_count: usize) -> Self {
                Self { $($name: split_front(&mut self.$name, row_count),)+ }
            }
        }
    };
}

define_columns! {
    first: i64,
    last: i64,
    /// The number of input rows.
    count: i64,
    connection_count: i64,
    /// Whether none of the input rows covers the start of a connection.
    is_continuation: bool,
    /// Whether the input rows have `SECONDARY_EVENT`.
    is_secondary: bool,
    bytes_sent: i64,
    bytes_received: i64,
    duration: i64,
    source_port: u16,
    target_port: u16,
    /// See `ConnectionStats::get_dropped_port`.
    dropped_port: u16,
    protocol: u32,
    /// Each row's `OutcomeFlags`.
    flags: u8,
    /// Each row's `HostOrder`.
    order: u8,
}

/// The rows are unordered.
pub struct Table {
    /// All sources and then all targets, as indices into `hosts`.
    pub endpoints: Vec<u32>,
    /// Ascending. The high half is the host's kind, and the low half its value or index in `names`.
    pub hosts: Vec<i64>,
    pub names: Names,
    pub protocol_names: Names,
    pub columns: Columns,
    pub timing: TimeLists,
}

impl Table {
    /// Converts compacted `shards`, and frees each one as soon as it is converted.
    ///
    /// `ranks` maps the name indices in the shards' keys to indices into `names`.
    pub(super) fn new(
        ctx: &Context,
        shards: Vec<Shard>,
        [names, protocol_names]: [Names; 2],
        ranks: &[u32],
    ) -> Result<Self> {
        let row_count = shards.iter().map(|shard| shard.entries().len()).sum();
        let capacities: Vec<_> = shards.iter().map(compute_list_capacity).collect();
        let mut columns = Columns::new(row_count)?;
        let mut timing = TimeLists::new(row_count, &capacities)?;
        let mut host_ids = memory::zeroed::<i64>(2 * row_count)?;

        let (mut slices, (mut indices, writers)) = (columns.as_slices(), timing.split(&capacities));
        let mut sides: [_; 2] = host_ids.split_at_mut(row_count).into();
        let tasks = shards.into_iter().zip(writers).map(|(shard, writer)| {
            let len = shard.entries().len();
            let hosts = sides.each_mut().map(|side| split_front(side, len));
            (shard, hosts, slices.split_front(len), split_front(&mut indices, len), writer)
        });
        ctx.for_each(tasks, |(shard, [sources, targets], mut slices, indices, writer)| {
            for (row, entry) in shard.entries().iter().enumerate() {
                [sources[row], targets[row]] = [0, 1].map(|x| entry.key.get_host(x, ranks).0);
            }
            slices.copy_entries(&shard);
            slices.apply_summaries(&shard, indices, writer);
            Ok(())
        })?;
        let (endpoints, hosts) = factorize_integers(ctx, &[&host_ids])?;
        Ok(Self { endpoints, hosts, names, protocol_names, columns, timing })
    }
}

fn compute_list_capacity(shard: &Shard) -> ListCapacity {
    let record_count = shard.start_times.records().len() + shard.seconds.records().len();
    // A list may add its entry's `first` to the records. One more list takes the unused times.
    let list_count = record_count.min(shard.entries().len());
    ListCapacity { list_count: list_count + 1, time_count: record_count + list_count }
}

impl ColumnSlices<'_> {
    fn copy_entries(&mut self, shard: &Shard) {
        for (row, entry) in shard.entries().iter().enumerate() {
            let (key, stats) = (entry.key, shard.stats.get(row).copied().unwrap_or_default());
            let start_count = entry.row_count().saturating_sub(stats.continuation_count);
            (self.first[row], self.last[row]) = (entry.first, entry.last);
            self.count[row] = entry.row_count() as i64;
            self.connection_count[row] = start_count.max(1) as i64;
            self.is_continuation[row] = start_count == 0;
            self.is_secondary[row] = key.has_tag(SECONDARY);
            [self.bytes_sent[row], self.bytes_received[row], self.duration[row]] = entry.totals;
            [self.source_port[row], self.target_port[row]] = key.ports;
            self.dropped_port[row] = stats.get_dropped_port(key);
            self.protocol[row] = key.protocol();
            (self.flags[row], self.order[row]) = (entry.flags(), key.order());
        }
    }

    /// Writes each entry's list of times, and discounts the rows that repeat a connection.
    fn apply_summaries(&mut self, shard: &Shard, indices: &mut [u32], mut writer: ListWriter) {
        let (mut start_times, mut seconds) = (shard.start_times.records(), shard.seconds.records());
        let mut times = Vec::new();
        for (row, entry) in shard.entries().iter().enumerate() {
            times.clear();
            append_start_times(entry, split_off_entry(&mut start_times, row), &mut times);
            let summary = split_off_entry(&mut seconds, row);
            if !summary.is_empty() {
                let counts =
                    if self.is_continuation[row] { &self.count } else { &self.connection_count };
                let repetition = find_connections(summary, counts[row] as u64, &mut times);
                self.connection_count[row] = repetition.connection_count as i64;
                self.scale_totals(row, repetition.original_fraction);
                if self.duration[row] == NO_TOTAL {
                    let duration =
                        measure_duration(summary, repetition.connection_count, entry.last);
                    self.duration[row] = duration.unwrap_or(NO_TOTAL);
                }
            }
            if needs_list(&times, entry.first, entry.last) {
                indices[row] = writer.push(&times);
            }
        }
        writer.finish();
    }

    fn scale_totals(&mut self, row: usize, fraction: f64) {
        for totals in [&mut self.bytes_sent, &mut self.bytes_received, &mut self.duration] {
            if fraction < 1.0 && totals[row] > 0 {
                totals[row] = (totals[row] as f64 * fraction).round() as i64;
            }
        }
    }
}

/// Appends the timing summary of `entry` to `times`, if it has any `records`.
fn append_start_times(entry: &Entry, records: &[StartTime], times: &mut Vec<i64>) {
    let Some(earliest) = records.first() else { return };
    let repeats_first = earliest.sort_key() == floor_to_seconds(entry.first);
    let later = &records[usize::from(repeats_first)..];
    times.push(entry.first);
    times.extend(later[..later.len().min(MAX_SECONDS - 1)].iter().map(StartTime::time));
}
