//! Parses the value in one cell of a log.

pub mod hosts;
pub mod outcomes;
pub mod protocols;
mod spreadsheet_numbers;
pub mod times;

const LOW_BITS: u64 = 0x0101_0101_0101_0101;

/// The first `len` bytes of `tail`, which extends to the buffer's end to allow word-sized loads.
#[derive(Clone, Copy, Default)]
pub struct Text<'a> {
    pub tail: &'a [u8],
    pub len: usize,
}

impl<'a> Text<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { tail: bytes, len: bytes.len() }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.tail[..self.len]
    }

    #[inline(always)]
    pub fn trim(self) -> Self {
        let rest = self.bytes().trim_ascii_start();
        Self { tail: &self.tail[self.len - rest.len()..], len: rest.trim_ascii_end().len() }
    }

    /// Parses up to 19 decimal digits.
    #[inline(always)]
    pub fn parse_digits(self) -> Option<u64> {
        match (self.len, self.tail.first_chunk()) {
            (1..=8, Some(&word)) => parse_short_digits(word, self.len),
            (9..=16, Some(&word)) => {
                let low = parse_short_digits(*self.bytes().last_chunk()?, 8)?;
                Some(parse_short_digits(word, self.len - 8)? * 100_000_000 + low)
            }
            _ => parse_digits_scalar(self.bytes()),
        }
    }
}

#[inline(never)]
fn parse_digits_scalar(text: &[u8]) -> Option<u64> {
    match text.len() {
        1..=19 => text.iter().try_fold(0, |value, &byte| {
            byte.is_ascii_digit().then(|| 10 * value + u64::from(byte - b'0'))
        }),
        _ => None,
    }
}

/// Parses the first `len` bytes of `word`, from 1 to 8, as decimal digits.
#[inline(always)]
pub fn parse_short_digits(word: [u8; 8], len: usize) -> Option<u64> {
    let digits = (u64::from_le_bytes(word) ^ (0x30 * LOW_BITS)) << (64 - 8 * len);
    let are_digits = (digits | digits.wrapping_add(0x76 * LOW_BITS)) & (0x80 * LOW_BITS) == 0;
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let quads = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    are_digits.then_some(quads.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// The value of a typed column's cell. With one payload type, it is passed in two registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TypedValue {
    Untyped,
    Integer(i64),
    /// The bits of an `f64`.
    Float(i64),
    /// Microseconds since 1970.
    Time(i64),
}

impl From<f64> for TypedValue {
    fn from(value: f64) -> Self {
        Self::Float(value.to_bits() as i64)
    }
}

/// One field of a row. A struct, because copying an enum through memory stalls the parsers.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// Empty if the value is typed or missing.
    pub text: Text<'a>,
    pub typed: TypedValue,
}

impl<'a> From<Text<'a>> for Cell<'a> {
    #[inline(always)]
    fn from(text: Text<'a>) -> Self {
        Self { text, typed: TypedValue::Untyped }
    }
}

impl From<TypedValue> for Cell<'_> {
    #[inline(always)]
    fn from(typed: TypedValue) -> Self {
        Self { typed, ..Self::MISSING }
    }
}

impl<'a> Cell<'a> {
    pub const MISSING: Self = Self { text: Text { tail: &[], len: 0 }, typed: TypedValue::Untyped };

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.text.bytes()
    }

    /// Returns whether the cell is empty or a dash.
    #[inline(always)]
    pub fn is_unset(self) -> bool {
        matches!((self.typed, self.bytes()), (TypedValue::Untyped, b"" | b"-"))
    }

    #[inline(always)]
    pub fn to_port(self) -> Option<u16> {
        let number = self.to_unsigned()?;
        // 8,000 is a port with a thousands separator, whereas 443,000 can only have decimals.
        let remove_decimals = || self.bytes().ends_with(b",000").then_some(number / 1000);
        number.try_into().ok().or_else(|| remove_decimals()?.try_into().ok())
    }

    #[inline(always)]
    pub fn to_unsigned(self) -> Option<u64> {
        match self.typed {
            TypedValue::Untyped if self.text.len == 0 => None,
            TypedValue::Untyped => match self.text.parse_digits() {
                None => parse_formatted_unsigned(self.bytes()),
                count => count,
            },
            TypedValue::Integer(value) => value.try_into().ok(),
            TypedValue::Float(bits) => {
                let value = f64::from_bits(bits as u64);
                (value >= 0.0 && value.fract() == 0.0).then_some(value as u64)
            }
            TypedValue::Time(_) => None,
        }
    }
}

/// Argus writes some ports in hexadecimal, and pandas writes 443.0 if any port is missing.
#[inline(never)]
fn parse_formatted_unsigned(text: &[u8]) -> Option<u64> {
    match text {
        b"-" => None,
        [b'0', b'x', rest @ ..] => parse_hexadecimal(rest),
        b"true" | b"True" | b"TRUE" => Some(1),
        b"false" | b"False" | b"FALSE" => Some(0),
        _ => spreadsheet_numbers::parse_integer(text),
    }
}

pub fn parse_hexadecimal(text: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(text).ok()?, 16).ok()
}

/// Returns `7` for `7.0` or `7,00`, and None if `text` has no all-zero fraction.
pub fn strip_zero_fraction(text: &[u8]) -> Option<&[u8]> {
    let point = text.iter().rposition(|&byte| byte != b'0')?;
    (matches!(text[point], b'.' | b',') && point + 1 < text.len()).then(|| &text[..point])
}

/// Returns whether `text` is a missing-value placeholder of a database or data frame.
pub fn is_missing_value(text: &[u8]) -> bool {
    const PLACEHOLDERS: [&str; 16] = [
        "", "-", "?", "\\N", "null", "(null)", "<null>", "nil", "<nil>", "none", "na", "n/a",
        "#n/a", "<na>", "nan", "(empty)",
    ];
    let is_placeholder = |word: &&str| text.eq_ignore_ascii_case(word.as_bytes());
    text.len() <= 9 && PLACEHOLDERS.iter().chain(&["unknown", "undefined"]).any(is_placeholder)
}
