//! Aggregates the rows of delimited text into contacts.

use std::borrow::Cow;
use std::ops::Range;

use super::rows::{Cursor, Field};
use super::splitting::RowSplitter;
use super::{Dialect, Step, parse_lines_in_parallel};
use crate::ingest::contacts::Reducer;
use crate::ingest::parallel::{Progress, count_non_utf8_lines};
use crate::ingest::rows::{BLOCK_ROWS, Batch, BatchBuilder, ROLE_COUNT, Role, RowCounts, RowRules};
use crate::ingest::text_block::TextBlock;
use crate::ingest::values::Text;
use crate::runtime::simd::{Simd, dispatch};
use crate::{Context, Result};

/// The column index of each role.
pub type RoleColumns = [Option<usize>; ROLE_COUNT];

/// Reads the next row with the general parser. If it is data, sets its cells in `block`.
#[inline(never)]
fn read_general_row(
    dialect: &Dialect,
    cursor: &mut Cursor,
    fields: &mut [Field],
    columns: &[(usize, usize)],
    block: &mut TextBlock,
) -> Result<Step> {
    let store_field = |index, field| fields.get_mut(index).into_iter().for_each(|x| *x = field);
    let step = dialect.next_row(cursor, store_field);
    let Step::Data(..) = step else { return Ok(step) };
    for &(role, column) in columns {
        // Quotes preserve the spaces in an id, but padding in any other field is insignificant.
        let is_id = role == Role::Source as usize || role == Role::Target as usize;
        match cursor.text(fields[column]) {
            Cow::Owned(text) => {
                block.set_unescaped(role, if is_id { &text } else { text.trim_ascii() })?
            }
            Cow::Borrowed(text) => {
                let text = Text { tail: &cursor.bytes[fields[column].start..], len: text.len() };
                block.set_text(role, if is_id { text } else { text.trim() });
            }
        }
    }
    Ok(step)
}

#[inline(always)]
fn parse_chunk(
    simd: impl Simd,
    bytes: &[u8],
    range: Range<usize>,
    batch: Batch,
    (dialect, role_columns, rules): (&Dialect, &RoleColumns, &RowRules),
) -> Result<(Batch, Progress)> {
    let columns: Vec<_> =
        (0..ROLE_COUNT).filter_map(|role| Some((role, role_columns[role]?))).collect();
    let roles = columns.iter().fold(0, |roles, (role, _)| roles | 1 << role);
    let mut builder = BatchBuilder::new(batch, rules, roles, range.len() / 100)?;
    let (mut splitter, mut block) =
        (RowSplitter::new(bytes, dialect, role_columns)?, TextBlock::new(bytes));
    let mut fields = vec![Field::default(); dialect.width];
    let (mut cursor, mut progress) = (dialect.cursor(bytes, range.start), Progress::default());
    // The counters before each row of `block`, to which an invalid row rewinds them.
    let mut checkpoints = [(0, 0, 0); BLOCK_ROWS];
    // The limit restarts at 1 after each general row, which bounds the wasted splitting.
    let (mut max_rows, mut is_ascii) = (BLOCK_ROWS, true);
    loop {
        let (start, is_done) =
            (cursor.offset, cursor.offset >= range.end || progress.stop_reason.is_some());
        let row_count = if is_done { 0 } else { splitter.split(simd, start..range.end, max_rows) };
        if (is_done || row_count > 0 || block.is_full())
            && let Some((index, stop_reason)) = block.flush(&mut builder)?
        {
            (cursor.offset, cursor.lines, progress.ignored_lines) = checkpoints[index];
            progress.stop_reason = Some(stop_reason);
            break;
        } else if is_done {
            break;
        } else if row_count > 0 {
            let invalid_row = builder.add_block(&splitter, row_count)?;
            let added_count = invalid_row.map_or(row_count, |(index, _)| index);
            (cursor.offset, cursor.lines) =
                (splitter.get_row_start(added_count), cursor.lines + added_count);
            progress.stop_reason = invalid_row.map(|(_, stop_reason)| stop_reason);
            max_rows = BLOCK_ROWS.min(2 * max_rows);
        } else {
            checkpoints[block.row_count()] = (start, cursor.lines, progress.ignored_lines);
            match read_general_row(dialect, &mut cursor, &mut fields, &columns, &mut block)? {
                Step::Data(..) => block.push_row(),
                step => step.record(&mut progress),
            }
            max_rows = 1;
        }
        // Checked here, while the rows are in the cache.
        is_ascii &= bytes[start..cursor.offset].is_ascii();
    }
    (progress.stop, progress.lines) = (cursor.offset, cursor.lines);
    if !is_ascii {
        progress.non_utf8_lines = count_non_utf8_lines(&bytes[range.start..cursor.offset]);
    }
    Ok((builder.batch, progress))
}

/// Adds complete rows to `reducer`, up to the first invalid one. `block` must be under 2 GiB, and
/// every column index below the dialect's width.
pub fn reduce(
    ctx: &Context,
    reducer: &Reducer,
    block: (&[u8], bool),
    plan: (&Dialect, &RoleColumns, &RowRules),
) -> Result<(RowCounts, Progress)> {
    let (batches, progress) = parse_lines_in_parallel(ctx, block, plan.0, |bytes, range| {
        let batch = reducer.create_batch();
        dispatch!(ctx.simd_level, simd => parse_chunk(simd, bytes, range, batch, plan))
    })?;
    Ok((reducer.add_batches(ctx, batches)?, progress))
}
