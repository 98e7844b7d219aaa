//! Parses delimited text: plain edge lists, and logs.
//!
//! General CSV readers cannot split on runs of whitespace, distinguish a comment from an id that
//! starts with `#`, or keep `007` distinct from `7` without first reading every integer as a
//! string.

pub mod edges;
pub mod logs;
mod rows;
mod splitting;

use std::ops::Range;

use self::rows::{Cursor, Field, is_line_end};
use super::parallel::{Progress, StopReason, parse_in_parallel};
use crate::{Context, Result};

const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Dialect {
    /// A space means any run of spaces and tabs.
    pub separator: u8,
    pub has_quotes: bool,
    pub columns: [usize; 2],
    /// The number of fields in a row. Extra fields are allowed if they are empty.
    pub width: usize,
    /// Whether a full row such as `#python,alice` is a comment or data. None stops the parser.
    pub prefixed_rows_are_comments: Option<bool>,
    /// The endpoint columns' names. A row with both is a header, as in concatenated files.
    pub header: Option<[Vec<u8>; 2]>,
    /// Whether to stop at a row without digits, which may be a header too.
    pub stops_at_text_rows: bool,
}

enum Step {
    Data([Field; 2]),
    Blank,
    Comment,
    /// With the row's number of fields.
    Stop(StopReason, usize),
}

impl Step {
    fn record(self, progress: &mut Progress) {
        match self {
            Self::Comment => progress.ignored_lines += 1,
            Self::Stop(stop_reason, field_count) => {
                (progress.stop_reason, progress.field_count) = (Some(stop_reason), field_count)
            }
            Self::Data(_) | Self::Blank => (),
        }
    }
}

impl Dialect {
    fn cursor<'a>(&self, bytes: &'a [u8], offset: usize) -> Cursor<'a> {
        Cursor { bytes, separator: self.separator, has_quotes: self.has_quotes, offset, lines: 0 }
    }

    /// Returns a bit mask of the endpoint columns whose name is `text`.
    #[inline(always)]
    fn match_header_names(&self, text: &[u8]) -> u8 {
        let Some([source, target]) = &self.header else { return 0 };
        u8::from(is_name(text, source)) | u8::from(is_name(text, target)) << 1
    }

    /// Passes the next row's fields to `visit`. On `Step::Stop`, `cursor` stays before the row.
    #[inline(always)]
    fn next_row(&self, cursor: &mut Cursor, mut visit: impl FnMut(usize, Field)) -> Step {
        let (start, bytes) = (*cursor, cursor.bytes);
        let prefix = cursor.peek_comment_prefix();
        let may_be_data = match self.prefixed_rows_are_comments {
            Some(false) => true,
            Some(true) => prefix.is_none(),
            None => prefix != Some(false),
        };
        let (mut endpoints, mut filled_width, mut name_mask) = ([Field::default(); 2], 0, 0);
        let count = if may_be_data {
            cursor.parse_row(|index, field| {
                endpoints[0] = if index == self.columns[0] { field } else { endpoints[0] };
                endpoints[1] = if index == self.columns[1] { field } else { endpoints[1] };
                filled_width = if field.start < field.end { index + 1 } else { filled_width };
                name_mask |= self.match_header_names(&bytes[field.start..field.end]);
                visit(index, field);
            })
        } else {
            Ok(0)
        };
        let is_full = count.is_ok_and(|count| filled_width <= self.width && self.width <= count);
        let has_no_digits = |end| !bytes[start.offset..end].iter().any(u8::is_ascii_digit);
        let stop_reason = match count {
            _ if prefix.is_some() && !is_full => {
                *cursor = start;
                cursor.skip_line();
                if !self.is_header_comment(&bytes[start.offset..cursor.offset]) {
                    return Step::Comment;
                }
                StopReason::Header
            }
            Err(stop_reason) => stop_reason,
            Ok(_) if filled_width == 0 => return Step::Blank,
            Ok(_)
                if name_mask == 3 || (self.stops_at_text_rows && has_no_digits(cursor.offset)) =>
            {
                StopReason::Header
            }
            Ok(_) if !is_full => StopReason::FieldCount,
            _ if prefix.is_some() && self.prefixed_rows_are_comments.is_none() => {
                StopReason::AmbiguousComment
            }
            _ => return Step::Data(endpoints),
        };
        *cursor = start;
        Step::Stop(stop_reason, count.unwrap_or(0))
    }

    /// Returns whether `line` is a Zeek directive, or a comment with both column names.
    fn is_header_comment(&self, line: &[u8]) -> bool {
        let words =
            line.split(|&byte| byte <= b' ' || byte == self.separator || b"#%".contains(&byte));
        let is_directive = line.starts_with(b"#separator ") || line.starts_with(b"#fields");
        (is_directive && !self.has_quotes)
            || words.fold(0, |mask, word| mask | self.match_header_names(word)) == 3
    }
}

#[inline(always)]
fn is_name(text: &[u8], name: &[u8]) -> bool {
    let has_same_last_byte =
        text.last().map(|byte| byte | 0x20) == name.last().map(|byte| byte | 0x20);
    has_same_last_byte && text.strip_prefix(BOM).unwrap_or(text).eq_ignore_ascii_case(name)
}

/// Parses the complete lines of a block in parallel. Unless `is_last`, more bytes may follow.
fn parse_lines_in_parallel<T: Send>(
    ctx: &Context,
    (bytes, is_last): (&[u8], bool),
    dialect: &Dialect,
    parse: impl Fn(&[u8], Range<usize>) -> Result<(T, Progress)> + Sync,
) -> Result<(Vec<T>, Progress)> {
    // A final CR may be half of a CRLF.
    let reversed_lines =
        bytes.strip_suffix(b"\r").unwrap_or(bytes).rsplit(|&byte| is_line_end(byte));
    let partial_len =
        reversed_lines.map(<[u8]>::len).next().unwrap_or(0) + usize::from(bytes.ends_with(b"\r"));
    let bytes = if is_last { bytes } else { &bytes[..bytes.len() - partial_len] };
    let next_line = |offset| {
        let mut cursor = dialect.cursor(bytes, offset);
        cursor.skip_line();
        cursor.offset
    };
    parse_in_parallel(ctx, (bytes, is_last), next_line, |range| parse(bytes, range))
}

pub struct Row {
    pub start: usize,
    /// The number of lines before the row.
    pub lines: usize,
    pub has_comment_prefix: bool,
    pub fields: Vec<Vec<u8>>,
}

/// Parses up to `max_rows` non-blank rows, for dialect detection. A row with invalid quoting is
/// returned as a single field.
pub fn parse_first_rows(
    bytes: &[u8],
    separator: u8,
    has_quotes: bool,
    max_rows: usize,
) -> Vec<Row> {
    const MAX_FIELDS: usize = 100_000;
    let (mut cursor, mut rows) =
        (Cursor { bytes, separator, has_quotes, offset: 0, lines: 0 }, Vec::new());
    let mut total = 0;
    while cursor.offset < bytes.len() && rows.len() < max_rows && total < 10 * MAX_FIELDS {
        let (start, has_comment_prefix, mut fields) =
            (cursor, cursor.peek_comment_prefix().is_some(), Vec::new());
        let result = cursor.parse_row(|index, field| {
            fields.extend((index < MAX_FIELDS).then(|| start.text(field).into_owned()));
        });
        if result.is_err() || (has_comment_prefix && cursor.lines > start.lines + 1) {
            cursor = start;
            cursor.skip_line();
            fields = vec![bytes[start.offset..cursor.offset].trim_ascii().to_vec()];
        }
        if fields.iter().any(|field| !field.is_empty()) {
            total += fields.len();
            rows.push(Row { start: start.offset, lines: start.lines, has_comment_prefix, fields });
        }
    }
    rows
}
