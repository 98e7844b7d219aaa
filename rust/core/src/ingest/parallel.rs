//! Parses a block of text on several threads.
//!
//! Each chunk starts at a line boundary, speculating that a row starts there too. A chunk that does
//! not start where its predecessor stopped is parsed again from that offset.

use std::ops::Range;

use crate::{Context, Result};

const CHUNK_BYTES: usize = 1 << 19;

/// Why the parser stopped at a row: it is invalid, or the caller has to interpret it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    FieldCount,
    /// A quoted field or a JSON record extends past the end of the block.
    Unterminated,
    TextAfterQuote,
    AmbiguousComment,
    Encoding,
    Time,
    /// The row may be a new header.
    Header,
    InvalidJson,
    InvalidId,
}

#[derive(Default)]
pub struct Progress {
    /// The byte offset at which parsing stopped, and the number of lines before it.
    pub stop: usize,
    pub lines: usize,
    /// The number of comment lines.
    pub ignored_lines: usize,
    /// The number of lines with invalid UTF-8 outside the cells that were used.
    pub non_utf8_lines: usize,
    /// Why the row at `stop` was not parsed.
    pub stop_reason: Option<StopReason>,
    /// That row's number of fields, if the reason is `FieldCount`.
    pub field_count: usize,
}

/// Calls `parse` on consecutive byte ranges, and returns the results up to the first stop.
///
/// `next_start(offset)` returns a likely row start after `offset`. Unless `is_last`, more bytes
/// follow the block.
pub fn parse_in_parallel<T: Send>(
    ctx: &Context,
    (bytes, is_last): (&[u8], bool),
    next_start: impl Fn(usize) -> usize,
    parse: impl Fn(Range<usize>) -> Result<(T, Progress)> + Sync,
) -> Result<(Vec<T>, Progress)> {
    let (mut chunks, mut start) = (Vec::new(), 0);
    while start < bytes.len() {
        let end = next_start(bytes.len().min(start + CHUNK_BYTES));
        chunks.push((std::mem::replace(&mut start, end)..end, None));
    }
    ctx.for_each(chunks.iter_mut(), |(range, parsed)| {
        parse(range.clone()).map(|chunk| *parsed = Some(chunk))
    })?;

    let (mut results, mut total) = (Vec::new(), Progress::default());
    for (range, parsed) in chunks {
        let (result, progress) = match parsed {
            Some(parsed) if range.start == total.stop => parsed,
            _ => parse(total.stop..range.end.max(total.stop))?,
        };
        results.push(result);
        total.lines += progress.lines;
        total.ignored_lines += progress.ignored_lines;
        total.non_utf8_lines += progress.non_utf8_lines;
        total.stop = progress.stop;
        total.field_count = progress.field_count;
        if let Some(stop_reason) = progress.stop_reason {
            total.stop_reason =
                (is_last || stop_reason != StopReason::Unterminated).then_some(stop_reason);
            break;
        }
    }
    Ok((results, total))
}

/// Counts the lines of `bytes` that are not valid UTF-8.
pub fn count_non_utf8_lines(bytes: &[u8]) -> usize {
    if bytes.is_ascii() {
        return 0;
    }
    bytes.split(|&byte| byte == b'\n').filter(|line| str::from_utf8(line).is_err()).count()
}
