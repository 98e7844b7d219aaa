//! Splits many unquoted rows at once, 64 bytes at a time, as in simdjson's structural indexing
//! (Langdale and Lemire, The VLDB Journal 28, 2019). Other rows fall back to the general parser.

use std::ops::Range;

use super::Dialect;
use super::logs::RoleColumns;
use super::rows::BLANKS;
use crate::Result;
use crate::ingest::rows::{BLOCK_ROWS, Cells, FieldParser, Role};
use crate::ingest::values::{Cell, Text};
use crate::runtime::bitmap::{mask_below_lowest_bit, write_bit_offsets};
use crate::runtime::memory;
use crate::runtime::simd::{Simd, prefetch};

const WINDOW_BYTES: usize = 64;
/// The number of offsets that are written at a time. Most windows have no more fields than this.
const OFFSETS_PER_STEP: usize = 12;
/// About the length of a block, so that the next one loads while this one is parsed.
const PREFETCH_BYTES: usize = 8 << 10;

/// Holds the cells of the rows that it split last.
pub struct RowSplitter<'a> {
    bytes: &'a [u8],
    dialect: &'a Dialect,
    role_columns: &'a RoleColumns,
    /// The start offset of every field, row by row, and then of the next row.
    starts: Vec<u32>,
    /// Whether any of those fields may be padded with spaces, and any row may end in CRLF.
    has_blanks: bool,
    has_carriage_returns: bool,
}

impl<'a> RowSplitter<'a> {
    pub fn new(
        bytes: &'a [u8],
        dialect: &'a Dialect,
        role_columns: &'a RoleColumns,
    ) -> Result<Self> {
        let starts = memory::zeroed(BLOCK_ROWS * dialect.width + 2 * WINDOW_BYTES)?;
        Ok(Self {
            bytes,
            dialect,
            role_columns,
            starts,
            has_blanks: false,
            has_carriage_returns: false,
        })
    }

    /// Splits up to `max_rows` data rows that start in `range`, and returns their number.
    ///
    /// It stops before a row that needs the general parser. `max_rows` is at most `BLOCK_ROWS`.
    #[inline(always)]
    pub fn split(&mut self, simd: impl Simd, range: Range<usize>, max_rows: usize) -> usize {
        let width = self.dialect.width;
        let (field_count, line_count) = self.find_fields(simd, range.start, max_rows * width);
        let ends_line = |field: usize| self.bytes[self.starts[field + 1] as usize - 1] == b'\n';
        let mut row_count = field_count / width;
        if line_count != row_count || !(1..=row_count).all(|row| ends_line(row * width - 1)) {
            let is_misplaced = |&field: &usize| ends_line(field) != (field % width == width - 1);
            row_count = (0..field_count).find(is_misplaced).unwrap_or(field_count) / width;
        }
        let is_usable = |&row: &usize| self.get_row_start(row) < range.end && self.is_data(row);
        (0..row_count.min(max_rows)).take_while(is_usable).count()
    }

    /// Fills `starts` from `start` until it has `max_fields`, or up to a byte that the general
    /// parser has to interpret. Returns the numbers of terminated fields and lines.
    #[inline(always)]
    fn find_fields(&mut self, simd: impl Simd, start: usize, max_fields: usize) -> (usize, usize) {
        let separator = self.dialect.separator;
        let quote = if self.dialect.has_quotes { b'"' } else { b'\n' };
        let (mut field_count, mut line_count, mut follows_delimiter) = (0, 0, 1);
        (self.starts[0], self.has_blanks, self.has_carriage_returns) = (start as u32, false, false);
        let mut offset = start;
        // The window needs one more byte, for the second half of a CRLF.
        while field_count < max_fields
            && let Some((window, [next_byte, ..])) = self.bytes[offset..].split_first_chunk()
        {
            prefetch(self.bytes, offset + PREFETCH_BYTES);
            let newlines = simd.match_bytes(window, *b"\n");
            let delimiters = simd.match_bytes(window, [separator]) | newlines;
            let others = simd.match_whitespace_or(window, quote) & !delimiters;
            let (mut stops, mut returns) = (0, 0);
            if others != 0 {
                returns = simd.match_bytes(window, *b"\r");
                let tab = if separator == BLANKS { b'\t' } else { b'\n' };
                let precedes_newline = newlines >> 1 | u64::from(*next_byte == b'\n') << 63;
                stops =
                    simd.match_bytes(window, [quote, tab]) & others | returns & !precedes_newline;
                self.has_blanks |= others & !returns & mask_below_lowest_bit(stops) != 0;
                self.has_carriage_returns |= returns != 0;
            }
            if separator == BLANKS {
                stops |= (delimiters | returns) & (delimiters << 1 | follows_delimiter);
                follows_delimiter = delimiters >> 63;
            }
            let is_usable = mask_below_lowest_bit(stops);
            let starts = &mut self.starts[field_count + 1..][..2 * WINDOW_BYTES];
            write_bit_offsets::<OFFSETS_PER_STEP>(
                delimiters & is_usable,
                offset as u32 + 1,
                starts,
            );
            field_count += (delimiters & is_usable).count_ones() as usize;
            line_count += (newlines & is_usable).count_ones() as usize;
            if stops != 0 {
                break;
            }
            offset += WINDOW_BYTES;
        }
        (field_count, line_count)
    }

    /// Returns the offset of `row`, which may be the one after the last that was split.
    #[inline]
    pub fn get_row_start(&self, row: usize) -> usize {
        self.starts[row * self.dialect.width] as usize
    }

    /// Returns false if `row` may be a header, a comment or blank.
    #[inline(always)]
    fn is_data(&self, row: usize) -> bool {
        let source = self.get_text(row, self.dialect.columns[0]).bytes();
        let start = self.get_row_start(row);
        let is_plain = source.last().is_some_and(u8::is_ascii_digit)
            && self.dialect.match_header_names(source) == 0
            && !matches!(self.bytes[start], b'#' | b'%');
        is_plain || !may_be_header(&self.bytes[start..self.get_row_start(row + 1)], self.dialect)
    }

    /// Returns the text of `column` in `row`, with any padding.
    #[inline(always)]
    fn get_text(&self, row: usize, column: usize) -> Text<'a> {
        let field = row * self.dialect.width + column;
        let (start, next) = (self.starts[field] as usize, self.starts[field + 1] as usize);
        Text { tail: &self.bytes[start..], len: next - start - 1 }
    }

    fn get_column(&self, role: Role) -> usize {
        self.role_columns[role as usize].expect("the role has a column")
    }

    fn may_be_padded(&self, column: usize) -> bool {
        self.has_blanks || (self.has_carriage_returns && column == self.dialect.width - 1)
    }
}

impl Cells for RowSplitter<'_> {
    fn get_cell(&self, role: Role, index: usize) -> Cell<'_> {
        let column = self.get_column(role);
        let text = self.get_text(index, column);
        Cell::from(if self.may_be_padded(column) { text.trim() } else { text })
    }

    fn parse_column(&self, role: Role, parser: &mut FieldParser, fields: &mut [i64]) {
        let column = self.get_column(role);
        if self.may_be_padded(column) {
            parser.parse_column(
                role,
                fields,
                #[inline(always)]
                |row| self.get_text(row, column).trim().into(),
            );
        } else {
            parser.parse_column(
                role,
                fields,
                #[inline(always)]
                |row| self.get_text(row, column).into(),
            );
        }
    }
}

/// Returns whether `line` may be a header, a comment or a blank row.
#[inline(never)]
fn may_be_header(line: &[u8], dialect: &Dialect) -> bool {
    let is_name = |field: &[u8]| dialect.match_header_names(field.trim_ascii()) != 0;
    let is_comment = matches!(line.trim_ascii_start(), [b'#' | b'%', ..]);
    is_comment
        || !line.iter().any(u8::is_ascii_digit)
        || line.split(|&x| x == dialect.separator).any(is_name)
}
