//! Builds a batch of entries, one for each row.

use super::endpoints::{parse_endpoints, parse_service};
use super::fields::{Cells, Fields, Row};
use super::rewrites::{self, RewrittenBlock};
use super::{Role, RoleSet, RowCounts, RowError, RowRules};
use crate::Result;
use crate::ingest::contacts::{
    ActiveSecond, ConnectionStats, Entry, EntryList, HostOrder, Key, NO_TOTAL, StartTime, keys,
};
use crate::ingest::direction::{self, FlowEnds};
use crate::ingest::labels::Names;
use crate::ingest::parallel::StopReason;
use crate::ingest::values::outcomes::{ICMP_ERROR, SECONDARY_EVENT, UNSOLICITED};
use crate::ingest::values::times::{self, NO_TIME};
use crate::ingest::values::{is_missing_value, protocols};
use crate::runtime::memory;
use crate::runtime::simd::prefetch;

/// The number of rows by which the prefetch of an entry precedes its write.
const PREFETCH_DISTANCE: usize = 16;

/// Entries whose name indices are local to this batch.
#[derive(Default)]
pub struct Batch {
    pub list: EntryList,
    pub hosts: Names,
    pub protocols: Names,
    pub counts: RowCounts,
}

pub struct BatchBuilder<'a> {
    pub batch: Batch,
    fields: Fields,
    /// The roles that have a column, before any rewrite.
    roles: RoleSet,
    rules: &'a RowRules,
}

impl<'a> BatchBuilder<'a> {
    /// Creates a builder that adds to `batch` about `row_count` rows, with columns for `roles`.
    pub fn new(
        mut batch: Batch,
        rules: &'a RowRules,
        roles: RoleSet,
        row_count: usize,
    ) -> Result<Self> {
        memory::reserve(&mut batch.list.entries, row_count)?;
        let assigned_roles = rewrites::collect_assigned_roles(&rules.rewrites);
        let fields = Fields::new(roles | assigned_roles, rules.duration_unit);
        Ok(Self { batch, fields, roles, rules })
    }

    /// Adds the first `row_count` rows of `cells`. Stops at an invalid row, and returns its index.
    pub fn add_block(
        &mut self,
        cells: &dyn Cells,
        row_count: usize,
    ) -> Result<Option<(usize, StopReason)>> {
        if self.rules.rewrites.is_empty() {
            return self.add_rows(cells, row_count);
        }
        let mut buffers = vec![[0; rewrites::BUFFER_BYTES]; row_count];
        let mut block = RewrittenBlock::new(cells, self.roles);
        block.apply(&self.rules.rewrites, &mut buffers);
        self.add_rows(&block, row_count)
    }

    fn add_rows(
        &mut self,
        cells: &dyn Cells,
        row_count: usize,
    ) -> Result<Option<(usize, StopReason)>> {
        self.fields.parse(cells, row_count);
        for index in 0..row_count {
            let mut row = self.fields.get_row(cells, index);
            if direction::is_reversed(self.rules.orientation, &row) {
                row = self.fields.reverse_row(cells, index);
            }
            match self.batch.add_row(self.rules, &row) {
                Ok(()) => (),
                Err(RowError::Encoding) => return Ok(Some((index, StopReason::Encoding))),
                Err(RowError::Time) => return Ok(Some((index, StopReason::Time))),
                Err(RowError::Failed(error)) => return Err(error),
            }
        }
        Ok(None)
    }
}

impl Batch {
    #[inline(always)]
    fn add_row(&mut self, rules: &RowRules, row: &Row) -> Result<(), RowError> {
        let endpoints = parse_endpoints(rules, row, &mut self.hosts, &mut self.counts)?;
        let Some([(source, inline_source_port), (target, inline_target_port)]) = endpoints else {
            return Ok(());
        };
        let Some([first, last]) = self.parse_times(rules, row)? else { return Ok(()) };
        let protocol = row.get_field(Role::Protocol).map(|number| number as u8);
        let protocol =
            protocol.or_else(|| protocols::parse_protocol(row.get_cell(Role::FallbackProtocol)));
        let (protocol_code, target_port) =
            parse_service(row, protocol, inline_target_port, &mut self.protocols)?;
        let source_port = row.get_port(Role::SourcePort).or(inline_source_port);
        let ends = FlowEnds { protocol, source_port, target_port };

        let evidence = direction::infer_row_evidence(rules.orientation, row, ends);
        if evidence.flags & UNSOLICITED != 0 {
            self.counts.non_ip += 1;
            return Ok(());
        }
        let (mut hosts, mut totals) = ([source, target], parse_totals(row, first));
        if evidence.flags & ICMP_ERROR != 0 {
            (hosts, totals) = ([target, source], [totals[1], totals[0], totals[2]]);
        }
        let mut key = Key::new(hosts, evidence.ports, evidence.order, protocol_code);
        if rules.repeats_connections {
            let is_secondary = direction::get_direction_flags(row) & SECONDARY_EVENT != 0;
            key.add_tags(
                keys::REPEATS_CONNECTIONS | if is_secondary { keys::SECONDARY } else { 0 },
            );
        }
        let row_count = row.get_count(Role::Count).map_or(1, |count| count.clamp(1, 1 << 48));
        let count_and_flags = row_count << 8 | u64::from(evidence.flags);
        let index = self.list.entries.len() as u32;
        prefetch(&self.list.entries, index as usize + PREFETCH_DISTANCE);
        memory::push(&mut self.list.entries, Entry { key, first, last, count_and_flags, totals })?;
        if rules.repeats_connections || evidence.order != HostOrder::Initiator {
            self.add_connection(rules, row, ends)?;
        }
        if !rules.repeats_connections && first != NO_TIME {
            // A row that aggregates connections has their timing summary, or else only the last.
            let times = row.get_time_list();
            let times = if times.is_empty() && last != first { &[last] } else { times };
            for &time in times.iter().filter(|time| (first..=last).contains(time)) {
                memory::push(&mut self.list.start_times, StartTime::new(index, time))?;
            }
        }
        Ok(())
    }

    /// Records which connection the last entry belongs to.
    #[inline(never)]
    fn add_connection(&mut self, rules: &RowRules, row: &Row, ends: FlowEnds) -> Result<()> {
        let index = self.list.entries.len() - 1;
        let (entry, connection_id) = (&self.list.entries[index], ends.get_connection_id());
        let is_continuation =
            rules.repeats_connections && direction::is_continuation(row, ends.protocol);
        memory::ensure_len(&mut self.list.stats, index + 1)?;
        self.list.stats[index] = ConnectionStats::new(
            connection_id.filter(|_| !ends.is_portless()).unwrap_or(0),
            if is_continuation { entry.row_count() } else { 0 },
        );
        if rules.repeats_connections && entry.first != NO_TIME {
            let observer = row.get_field(Role::Observer).map(|hash| hash as u32);
            let second =
                ActiveSecond::new(index as u32, entry, connection_id, observer, is_continuation);
            memory::push(&mut self.list.seconds, second)?;
        }
        Ok(())
    }

    /// Returns the first and last time, or None if the row is outside `rules.window`.
    #[inline(always)]
    fn parse_times(&mut self, rules: &RowRules, row: &Row) -> Result<Option<[i64; 2]>, RowError> {
        let Some(time) = row.get_field(Role::Time).or_else(|| parse_split_time(row)) else {
            let is_invalid = !is_missing_value(row.get_cell(Role::Time).bytes());
            if rules.window.is_some() || (is_invalid && rules.requires_times) {
                return Err(RowError::Time);
            }
            self.counts.invalid_times += usize::from(is_invalid);
            return Ok(Some([NO_TIME; 2]));
        };
        let last = row.get_field(Role::Last).map_or(time, |last| last.max(time));
        let is_inside = rules.window.is_none_or(|[start, end]| start <= last && time < end);
        self.counts.outside_window += usize::from(!is_inside);
        Ok(is_inside.then_some([time, last]))
    }
}

#[inline(never)]
fn parse_split_time(row: &Row) -> Option<i64> {
    times::combine_date_and_time(row.get_cell(Role::Day), row.get_cell(Role::Time))
}

/// Returns the bytes sent, the bytes received and the duration of a row that begins at `start`.
#[inline(always)]
fn parse_totals(row: &Row, start: i64) -> [i64; 3] {
    let sent = row.get_field(Role::Bytes);
    let received =
        row.get_field(Role::ReplyBytes).or_else(|| Some(row.get_field(Role::TotalBytes)? - sent?));
    let duration = row.get_field(Role::Duration).or_else(|| {
        row.get_field(Role::End).filter(|_| start != NO_TIME).map(|end| end.saturating_sub(start))
    });
    let or_null = |total: Option<i64>| total.unwrap_or(NO_TOTAL).max(NO_TOTAL);
    [or_null(sent), or_null(received), or_null(duration)]
}
