//! Splits delimited text into rows and fields.
//!
//! Lines end in LF, CRLF or CR. Spaces around a field are dropped. A field that starts with a
//! double quote runs to the closing one, and doubles any quote inside.

use std::borrow::Cow;

use crate::ingest::parallel::StopReason;
use crate::ingest::values::parse_short_digits;

/// The separator that means any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

#[derive(Clone, Copy, Default)]
pub struct Field {
    pub start: usize,
    pub end: usize,
    pub quoted: bool,
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub separator: u8,
    pub has_quotes: bool,
    pub offset: usize,
    /// The number of line terminators consumed.
    pub lines: usize,
}

const LOW_BITS: u64 = 0x0101_0101_0101_0101;

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.bytes.get(self.offset).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.separator != b'\t')
    }

    #[inline(always)]
    fn skip_padding(&mut self) {
        while self.is_padding(self.peek()) {
            self.offset += 1;
        }
    }

    #[inline(always)]
    fn ends_field(&self, byte: u8) -> bool {
        byte == self.separator || is_line_end(byte) || (byte == b'\t' && self.separator == BLANKS)
    }

    /// Moves to the end of an unquoted field, eight bytes at a time.
    #[inline(always)]
    fn skip_field(&mut self) {
        let below = |word: u64, limit: u64| word.wrapping_sub(limit * LOW_BITS) & !word;
        while let Some(&word) = self.bytes[self.offset..].first_chunk() {
            let word = u64::from_le_bytes(word);
            let separators = word ^ (u64::from(self.separator) * LOW_BITS);
            let stops = (below(word, 14) | below(separators, 1)) & (0x80 * LOW_BITS);
            if stops == 0 {
                self.offset += 8;
                continue;
            }
            self.offset += stops.trailing_zeros() as usize / 8;
            if self.ends_field(self.peek()) {
                return;
            }
            self.offset += 1;
        }
        while !self.ends_field(self.peek()) {
            self.offset += 1;
        }
    }

    /// Returns None unless the next row starts with `#` or `%`; else whether text follows directly.
    #[inline(always)]
    pub fn peek_comment_prefix(&mut self) -> Option<bool> {
        self.skip_padding();
        let next = || {
            self.bytes.get(self.offset + 1).is_some_and(|&byte| byte > b' ' && byte != self.peek())
        };
        matches!(self.peek(), b'#' | b'%').then(next)
    }

    pub fn skip_line(&mut self) {
        while !is_line_end(self.peek()) {
            self.offset += 1;
        }
        self.end_line();
    }

    #[inline(always)]
    fn end_line(&mut self) {
        let is_pair = self.peek() == b'\r' && self.bytes.get(self.offset + 1) == Some(&b'\n');
        self.offset = self.bytes.len().min(self.offset + 1 + usize::from(is_pair));
        self.lines += 1;
    }

    /// Consumes the next row if it is two short runs of digits, the most common case. One 16-byte
    /// load finds both fields, whereas each step of [`Self::parse_row`] depends on the previous
    /// one.
    #[inline(always)]
    pub fn parse_digit_pair(&mut self) -> Option<[Field; 2]> {
        let window = self.bytes[self.offset..].first_chunk::<20>()?;
        let non_digits = crate::runtime::simd::match_non_digits(window.first_chunk()?) | 0b11 << 16;
        let middle = non_digits.trailing_zeros() as usize;
        let end = (non_digits & (non_digits - 1)).trailing_zeros() as usize;
        let is_pair = window[middle] == self.separator && is_line_end(window[end]);
        if !is_pair || middle == 0 || end == middle + 1 {
            return None;
        }
        let field = |start, end| Field {
            start: self.offset + start,
            end: self.offset + end,
            quoted: false,
        };
        let fields = [field(0, middle), field(middle + 1, end)];
        self.offset += end + 1;
        if window[end..end + 2] == *b"\r\n" {
            self.offset += 1;
        }
        self.lines += 1;
        Some(fields)
    }

    /// Passes each field of the next row to `visit` with its index, and returns the field count.
    #[inline(always)]
    pub fn parse_row(&mut self, mut visit: impl FnMut(usize, Field)) -> Result<usize, StopReason> {
        let mut count = 0;
        loop {
            self.skip_padding();
            if self.separator == BLANKS {
                if is_line_end(self.peek()) {
                    break;
                }
                // A trailing comment, or the edge attributes that NetworkX writes.
                if count >= 2 && matches!(self.bytes[self.offset..], [b'{', ..] | [b'#', b' ', ..])
                {
                    self.skip_line();
                    return Ok(count);
                }
            }
            let is_quoted = self.peek() == b'"' && self.has_quotes;
            visit(
                count,
                if is_quoted { self.parse_quoted_field()? } else { self.parse_unquoted_field() },
            );
            count += 1;
            if is_line_end(self.peek()) {
                break;
            }
            self.offset += 1;
        }
        self.end_line();
        Ok(count)
    }

    #[inline(always)]
    fn parse_unquoted_field(&mut self) -> Field {
        let start = self.offset;
        self.skip_field();
        let mut end = self.offset;
        while end > start && self.is_padding(self.bytes[end - 1]) {
            end -= 1;
        }
        Field { start, end, quoted: false }
    }

    #[inline(always)]
    fn parse_quoted_field(&mut self) -> Result<Field, StopReason> {
        let start = self.offset + 1;
        let mut end = start;
        loop {
            match self.bytes[end..] {
                [] => return Err(StopReason::Unterminated),
                [b'"', b'"', ..] => end += 1,
                [b'"', ..] => break,
                [b'\r', b'\n', ..] => (),
                [byte, ..] => self.lines += usize::from(is_line_end(byte)),
            }
            end += 1;
        }
        self.offset = end + 1;
        if self.separator != BLANKS {
            self.skip_padding();
        }
        let field = Field { start, end, quoted: true };
        if self.ends_field(self.peek()) { Ok(field) } else { Err(StopReason::TextAfterQuote) }
    }

    #[inline(always)]
    pub fn text(&self, field: Field) -> Cow<'a, [u8]> {
        let raw = &self.bytes[field.start..field.end];
        if !field.quoted || !raw.contains(&b'"') {
            return raw.into();
        }
        let mut is_second = true;
        let is_kept = |&byte: &u8| {
            is_second ^= byte == b'"';
            byte != b'"' || is_second
        };
        raw.iter().copied().filter(is_kept).collect()
    }
}

#[inline(always)]
pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Parses a field that is a 64-bit integer in canonical decimal form.
#[inline(always)]
pub fn parse_canonical_integer(bytes: &[u8], Field { start, end, .. }: Field) -> Option<i64> {
    let text = &bytes[start..end];
    if let (1..=8, Some(&word)) = (text.len(), bytes[start..].first_chunk())
        && let Some(value) = parse_short_digits(word, text.len())
    {
        return (text[0] != b'0' || text.len() == 1).then_some(value as i64);
    }
    let is_canonical = matches!(text, b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    is_canonical.then(|| str::from_utf8(text).ok()?.parse().ok()).flatten()
}
