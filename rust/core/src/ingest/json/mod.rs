//! Extracts cells from JSON records: JSON Lines, or one array of objects.
//!
//! A nested field is identified by its path, such as `source.ip`. General parsers materialize every
//! value and fix the schema from the first records; this one skips unused values and reports new
//! keys.

mod lines;
mod scanner;
mod shapes;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::scanner::Paths;
use self::scanner::{ScanResult, Scanner, ValueKind, unescape};
use self::shapes::{Record, ShapeCache};
use super::contacts::Reducer;
use super::parallel::{Progress, StopReason, count_non_utf8_lines, parse_in_parallel};
use super::rows::{BLOCK_ROWS, Batch, BatchBuilder, ROLE_COUNT, Role, RowCounts, RowRules};
use super::text_block::TextBlock;
use super::values::{Text, strip_zero_fraction};
use crate::runtime::bitmap::iter_set_bits;
use crate::runtime::simd::{Simd, dispatch};
use crate::{Context, Result};

const ID_ROLES: Range<usize> = 0..Role::FallbackTarget as usize + 1;
/// A chunk stops using the shape cache once its misses exceed its hits by this count.
const MAX_EXCESS_MISSES: usize = 64;

#[derive(Default)]
pub struct JsonResult {
    pub progress: Progress,
    pub counts: RowCounts,
    /// In order of appearance. If not empty, no row was added.
    pub new_paths: Vec<Vec<u8>>,
    /// Whether any id was a string.
    pub has_strings: bool,
}

/// Validates the ids and truncates `7.0` to `7`. Returns whether any id is a string.
fn check_ids(cells: &mut [(Text, ValueKind); ROLE_COUNT]) -> ScanResult<bool> {
    let mut has_strings = false;
    for (text, kind) in &mut cells[ID_ROLES] {
        match kind {
            ValueKind::Quoted | ValueKind::Escaped => has_strings = true,
            ValueKind::Bare if text.len == 0 => (),
            ValueKind::Bare => {
                // A float with more than 15 digits may have been rounded.
                let integer_part = strip_zero_fraction(text.bytes())
                    .filter(|integer_part| integer_part.len() <= 15);
                text.len = integer_part.map_or(text.len, <[u8]>::len);
                let digits = text.bytes().strip_prefix(b"-").unwrap_or(text.bytes());
                if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
                    return Err(StopReason::InvalidId);
                }
            }
            ValueKind::Nested => return Err(StopReason::InvalidId),
        }
    }
    Ok(has_strings)
}

/// Fast path of `check_ids`. Returns None unless each id is a string, null or only digits.
#[inline(always)]
fn check_plain_ids(record: &Record) -> Option<bool> {
    let mut has_strings = false;
    for role in ID_ROLES {
        let (text, kind) = record.get_value(role);
        has_strings |= kind == ValueKind::Quoted;
        (kind == ValueKind::Quoted || text.len == 0 || text.parse_digits().is_some())
            .then_some(())?;
    }
    Some(has_strings)
}

/// Scans the next record, and sets its cells in `block`. Returns whether any id is a string.
#[inline(never)]
fn read_scanned_record(
    scanner: &mut Scanner,
    roles: &[usize],
    block: &mut TextBlock,
) -> Result<ScanResult<bool>> {
    let has_strings = scanner.scan_record().and_then(|()| check_ids(&mut scanner.cells));
    if has_strings.is_err() {
        return Ok(has_strings);
    }
    for &role in roles {
        match scanner.cells[role] {
            (text, ValueKind::Escaped) => match unescape(text.bytes()) {
                Some(text) => block.set_unescaped(role, &text)?,
                None => return Ok(Err(StopReason::InvalidJson)),
            },
            (text, _) => block.set_text(role, text),
        }
    }
    Ok(has_strings)
}

/// Moves the records of `block` to `builder`. Returns whether `progress` stopped at an invalid one.
fn flush_block(
    block: &mut TextBlock,
    builder: &mut BatchBuilder,
    record_starts: &[usize],
    progress: &mut Progress,
) -> Result<bool> {
    let Some((index, stop_reason)) = block.flush(builder)? else { return Ok(false) };
    (progress.stop, progress.stop_reason) = (record_starts[index], Some(stop_reason));
    Ok(true)
}

type ParsedChunk = (Batch, BTreeMap<Vec<u8>, usize>, bool);

#[inline(always)]
fn parse_chunk(
    simd: impl Simd,
    bytes: &[u8],
    range: Range<usize>,
    batch: Batch,
    paths: &Paths,
    rules: &RowRules,
) -> Result<(ParsedChunk, Progress)> {
    let (mut scanner, mut shapes) =
        (Scanner::new(bytes, range.start, paths), ShapeCache::new(bytes));
    let mut builder = BatchBuilder::new(batch, rules, paths.roles, range.len() / 256)?;
    let roles: Vec<usize> = iter_set_bits(paths.roles).collect();
    let (mut progress, mut miss_budget) = (Progress::default(), MAX_EXCESS_MISSES);
    let (mut record, mut block) = (Record::new(bytes), TextBlock::new(bytes));
    let (mut record_starts, mut has_strings) = ([0; BLOCK_ROWS], false);
    loop {
        scanner.skip_record_separators();
        progress.stop = scanner.offset;
        if scanner.offset >= range.end {
            break;
        }
        record_starts[block.row_count()] = scanner.offset;
        let scanned = if miss_budget > 0
            && let Some(end) = shapes.match_record(simd, scanner.offset, &mut record)
            && let Some(has_string_id) = check_plain_ids(&record)
        {
            (scanner.offset, miss_budget) = (end, miss_budget + 1);
            for &role in &roles {
                block.set_text(role, record.get_value(role).0);
            }
            Ok(has_string_id)
        } else {
            let scanned = read_scanned_record(&mut scanner, &roles, &mut block)?;
            if miss_budget > 0 && scanned.is_ok() {
                shapes.insert(progress.stop..scanner.offset, &scanner.values);
                miss_budget -= 1;
            }
            scanned
        };
        (progress.stop_reason, has_strings) = (scanned.err(), has_strings | (scanned == Ok(true)));
        if scanned.is_err() {
            break;
        }
        block.push_row();
        if block.is_full() && flush_block(&mut block, &mut builder, &record_starts, &mut progress)?
        {
            break;
        }
    }
    flush_block(&mut block, &mut builder, &record_starts, &mut progress)?;
    let parsed_bytes = &bytes[range.start..progress.stop];
    let (windows, rest) = parsed_bytes.as_chunks();
    progress.lines = rest.iter().filter(|&&byte| byte == b'\n').count();
    for window in windows {
        progress.lines += simd.match_bytes(window, *b"\n").count_ones() as usize;
    }
    progress.non_utf8_lines = count_non_utf8_lines(parsed_bytes);
    Ok(((builder.batch, scanner.new_paths, has_strings), progress))
}

/// Adds complete records to `reducer`, up to the first invalid one. Unless `is_last`, more bytes
/// may follow `bytes`.
pub fn reduce(
    ctx: &Context,
    reducer: &Reducer,
    (bytes, is_last): (&[u8], bool),
    paths: &Paths,
    rules: &RowRules,
) -> Result<JsonResult> {
    let next_start = |offset: usize| {
        let mut lines = bytes[offset..].split_inclusive(|&byte| byte == b'\n');
        let mut start = offset + lines.next().map_or(0, <[u8]>::len);
        for line in lines {
            if line.trim_ascii_start().starts_with(b"{") {
                return start + line.len() - line.trim_ascii_start().len();
            }
            start += line.len();
        }
        start
    };
    let parse = |range| {
        let batch = reducer.create_batch();
        dispatch!(ctx.simd_level, simd => parse_chunk(simd, bytes, range, batch, paths, rules))
    };
    let (chunks, progress) = parse_in_parallel(ctx, (bytes, is_last), next_start, parse)?;
    let mut found: Vec<_> = chunks.iter().flat_map(|chunk| &chunk.1).collect();
    if !found.is_empty() {
        found.sort_by_key(|(_, offset)| **offset);
        let new_paths = found.into_iter().map(|(path, _)| path.clone()).collect();
        return Ok(JsonResult { new_paths, ..JsonResult::default() });
    }
    let has_strings = chunks.iter().any(|chunk| chunk.2);
    let counts = reducer.add_batches(ctx, chunks.into_iter().map(|chunk| chunk.0).collect())?;
    Ok(JsonResult { progress, counts, new_paths: Vec::new(), has_strings })
}
