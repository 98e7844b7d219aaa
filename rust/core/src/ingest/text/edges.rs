//! Extracts the two endpoint columns from delimited text, in Arrow's layout.

use std::ops::Range;

use super::rows::{Cursor, Field, parse_canonical_integer};
use super::{Dialect, Step, parse_lines_in_parallel};
use crate::ingest::parallel::{Progress, StopReason, count_non_utf8_lines};
use crate::ingest::values::Text;
use crate::ingest::values::hosts::parse_canonical_ipv4;
use crate::runtime::memory;
use crate::{Context, Result};

pub enum Column {
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    /// IPv4 addresses.
    Addresses(Vec<u32>),
    Strings {
        offsets: Vec<i32>,
        bytes: Vec<u8>,
    },
}

/// The source and target columns, and the number of rows with an empty endpoint.
pub type ParsedChunk = ([Column; 2], usize);

/// Parses complete rows, up to the first invalid one.
pub fn parse(
    ctx: &Context,
    block: (&[u8], bool),
    dialect: &Dialect,
) -> Result<(Vec<ParsedChunk>, Progress)> {
    parse_lines_in_parallel(ctx, block, dialect, |bytes, range| parse_chunk(bytes, range, dialect))
}

/// Parses the rows that start in `range`, into the narrowest type that holds every endpoint.
fn parse_chunk(
    bytes: &[u8],
    range: Range<usize>,
    dialect: &Dialect,
) -> Result<(ParsedChunk, Progress)> {
    let cursor = dialect.cursor(bytes, range.start);
    let integer = |field| parse_canonical_integer(bytes, field);
    let address = |Field { start, end, .. }| {
        parse_canonical_ipv4(Text { tail: &bytes[start..], len: end - start })
    };
    let rows = (cursor, range.end, dialect);
    let narrow =
        parse_numeric_columns(rows, |field| integer(field)?.try_into().ok(), Column::Int32)
            .transpose();
    let numbers = narrow
        .or_else(|| parse_numeric_columns(rows, integer, Column::Int64).transpose())
        .or_else(|| parse_numeric_columns(rows, address, Column::Addresses).transpose());
    let (chunk, mut progress) =
        numbers.unwrap_or_else(|| parse_string_columns(cursor, range.end, dialect))?;
    progress.non_utf8_lines = count_non_utf8_lines(&bytes[range.start..progress.stop]);
    if progress.non_utf8_lines > 0 {
        let is_text = |_, field| Ok(str::from_utf8(&cursor.text(field)).is_ok());
        if let Err(row) = read_rows(cursor, range.end, dialect, is_text)? {
            (progress.stop, progress.lines) = (row.offset, row.lines);
            progress.stop_reason = Some(StopReason::Encoding);
        }
    }
    Ok((chunk, progress))
}

/// Parses both columns with `value`. Returns None if it rejects any endpoint.
fn parse_numeric_columns<T>(
    (cursor, end, dialect): (Cursor, usize, &Dialect),
    value: impl Fn(Field) -> Option<T>,
    column: fn(Vec<T>) -> Column,
) -> Result<Option<(ParsedChunk, Progress)>> {
    // Incremental growth would copy each column several times.
    let capacity = (end - cursor.offset) / 12;
    let mut integers = [memory::with_capacity(capacity)?, memory::with_capacity(capacity)?];
    let parsed = read_rows(
        cursor,
        end,
        dialect,
        #[inline(always)]
        |side, field| {
            value(field)
                .map_or(Ok(false), |value| memory::push(&mut integers[side], value).map(|()| true))
        },
    )?;
    integers.iter_mut().for_each(Vec::shrink_to_fit);
    Ok(parsed.ok().map(|(skipped, progress)| ((integers.map(column), skipped), progress)))
}

fn parse_string_columns(
    cursor: Cursor,
    end: usize,
    dialect: &Dialect,
) -> Result<(ParsedChunk, Progress)> {
    let mut strings = [(vec![0], Vec::new()), (vec![0], Vec::new())];
    let parsed = read_rows(
        cursor,
        end,
        dialect,
        #[inline(always)]
        |side, field| {
            let (offsets, out) = &mut strings[side];
            append_field(out, cursor, field)?;
            memory::push(offsets, out.len() as i32).map(|()| true)
        },
    )?;
    let column = |(mut offsets, mut bytes): (Vec<_>, Vec<_>)| {
        offsets.shrink_to_fit();
        bytes.shrink_to_fit();
        Column::Strings { offsets, bytes }
    };
    let (skipped, progress) = parsed.ok().expect("any field is a string");
    Ok(((strings.map(column), skipped), progress))
}

#[inline(always)]
fn append_field(out: &mut Vec<u8>, cursor: Cursor, field: Field) -> Result<()> {
    let len = field.end - field.start;
    memory::reserve(out, len + 16)?;
    match cursor.bytes[field.start..].first_chunk::<16>() {
        // A fixed-size copy is one instruction.
        Some(padded) if len <= 16 && !field.quoted => {
            out.extend_from_slice(padded);
            out.truncate(out.len() - 16 + len);
        }
        _ => out.extend_from_slice(&cursor.text(field)),
    }
    Ok(())
}

/// Passes each edge's endpoints to `accept`, and counts the rows with an empty endpoint. If
/// `accept` returns false, returns a cursor at the start of that row.
#[inline(always)]
fn read_rows<'a>(
    mut cursor: Cursor<'a>,
    end: usize,
    dialect: &Dialect,
    mut accept: impl FnMut(usize, Field) -> Result<bool>,
) -> Result<std::result::Result<(usize, Progress), Cursor<'a>>> {
    let (mut skipped, mut progress) = (0, Progress::default());
    let is_simple = (dialect.width, dialect.columns) == (2, [0, 1]);
    while cursor.offset < end {
        let start = cursor;
        if is_simple && let Some([source, target]) = cursor.parse_digit_pair() {
            if accept(0, source)? && accept(1, target)? {
                continue;
            }
            return Ok(Err(start));
        }
        match dialect.next_row(&mut cursor, |_, _| ()) {
            Step::Data(endpoints) if endpoints.iter().any(|end| end.start == end.end) => {
                skipped += 1
            }
            Step::Data([source, target]) => {
                if !(accept(0, source)? && accept(1, target)?) {
                    return Ok(Err(start));
                }
            }
            step => {
                step.record(&mut progress);
                if progress.stop_reason.is_some() {
                    break;
                }
            }
        }
    }
    (progress.stop, progress.lines) = (cursor.offset, cursor.lines);
    Ok(Ok((skipped, progress)))
}
