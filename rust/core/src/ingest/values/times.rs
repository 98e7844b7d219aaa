//! Parses times into microseconds since 1970 in UTC. A time without a zone is taken as UTC.

use super::{Cell, Text, TypedValue, parse_short_digits, spreadsheet_numbers};
use crate::runtime::simd::match_non_digits;

pub const NO_TIME: i64 = i64::MIN;
pub const SECOND: i64 = 1_000_000;
const POWERS_OF_TEN: [u64; 7] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];
/// This many seconds is past the year 5000, so a larger timestamp is in a smaller unit.
const MAX_SECONDS: u64 = 100_000_000_000;

/// Returns the whole seconds from 1970 to `time`, rounded down.
#[inline]
pub fn floor_to_seconds(time: i64) -> i64 {
    time.div_euclid(SECOND)
}

/// Returns None if `cell` is not a time, or if the order of its day and month is ambiguous.
#[inline(always)]
pub fn parse_time(cell: Cell) -> Option<i64> {
    match cell.typed {
        TypedValue::Time(micros) => Some(micros),
        TypedValue::Integer(count) => {
            Some(count.signum() * convert_to_micros(count.unsigned_abs(), 0))
        }
        TypedValue::Float(bits) => from_float(f64::from_bits(bits as u64)),
        TypedValue::Untyped if cell.text.len == 0 => None,
        TypedValue::Untyped => match parse_timestamp(cell.text) {
            None => parse_datetime(cell.bytes()),
            micros => micros,
        },
    }
}

#[inline(always)]
fn from_float(count: f64) -> Option<i64> {
    let integer_part = count as i64;
    let millionths = ((count - integer_part as f64) * 1e6 + 0.5) as i32;
    (0.0..9e18).contains(&count).then(|| convert_to_micros(integer_part as u64, millionths as u64))
}

/// Parses a non-negative number of units of `unit` seconds, or `HH:MM:SS`, into microseconds.
#[inline(always)]
pub fn parse_duration(cell: Cell, unit: f64) -> Option<i64> {
    let count = match cell.typed {
        TypedValue::Integer(count) => count as f64,
        TypedValue::Float(bits) => f64::from_bits(bits as u64),
        TypedValue::Time(micros) => return (micros >= 0).then_some(micros),
        TypedValue::Untyped if cell.is_unset() => return None,
        TypedValue::Untyped => {
            let micros = if unit == 1.0 { parse_decimal_seconds(cell.text) } else { None };
            return micros.or_else(|| parse_general_duration(cell.bytes(), unit));
        }
    };
    convert_seconds(count * unit)
}

#[inline(always)]
fn convert_seconds(seconds: f64) -> Option<i64> {
    (0.0..MAX_SECONDS as f64).contains(&seconds).then_some((seconds * 1e6 + 0.5) as i64)
}

/// Fast path for up to 8 digits, a decimal point and up to 6 digits, as Zeek and Argus write.
#[inline(always)]
fn parse_decimal_seconds(text: Text) -> Option<i64> {
    let point = match_non_digits(text.tail.first_chunk()?).trailing_zeros() as usize;
    let len = text.len.checked_sub(point + 1)?;
    if !(1..=8).contains(&point) || !(1..=6).contains(&len) || text.tail[point] != b'.' {
        return None;
    }
    let seconds = parse_short_digits(*text.tail.first_chunk()?, point)?;
    let fraction = parse_short_digits(*text.tail[point + 1..].first_chunk()?, len)?;
    Some(seconds as i64 * SECOND + (fraction * POWERS_OF_TEN[6 - len]) as i64)
}

#[inline(never)]
fn parse_general_duration(text: &[u8], unit: f64) -> Option<i64> {
    let parse_integer = || spreadsheet_numbers::parse_integer(text).map(|count| count as f64);
    let parse_float = || str::from_utf8(text).ok()?.parse().ok();
    // A count of fractional seconds is an integer, so its `1.500` has a thousands separator.
    let count = if unit < 1.0 {
        parse_integer().or_else(parse_float)
    } else {
        parse_float().or_else(parse_integer)
    };
    count.map_or_else(|| Reader(text).parse_time_of_day(), |count| convert_seconds(count * unit))
}

/// Combines a date column and a time-of-day column.
pub fn combine_date_and_time(day: Cell, time: Cell) -> Option<i64> {
    let mut reader = Reader(time.bytes());
    let since_midnight = reader.parse_time_of_day()? - reader.parse_zone()?;
    parse_time(day).filter(|_| day.to_unsigned().is_none())?.checked_add(since_midnight)
}

/// Converts a timestamp in s, ms, µs or ns to microseconds, inferring the unit from its size.
#[inline(always)]
fn convert_to_micros(integer_part: u64, millionths: u64) -> i64 {
    if integer_part < MAX_SECONDS {
        return (integer_part * 1_000_000 + millionths) as i64;
    }
    (match integer_part / MAX_SECONDS {
        ..1000 => integer_part * 1000 + millionths / 1000,
        1000..1_000_000 => integer_part,
        _ => integer_part / 1000,
    }) as i64
}

#[inline(always)]
fn parse_timestamp(text: Text) -> Option<i64> {
    let bytes = text.bytes();
    let point = match bytes.get(10) {
        Some(b'.') => 10,
        _ => bytes.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len),
    };
    let integer_part = Text { len: point, ..text }.parse_digits()?;
    if point == text.len {
        return Some(convert_to_micros(integer_part, 0));
    }
    matches!(bytes[point], b'.' | b',').then_some(())?;
    let len = (text.len - point - 1).min(6);
    bytes[point + 1 + len..].iter().all(u8::is_ascii_digit).then_some(())?;
    let fraction = Text { tail: &text.tail[point + 1..], len }.parse_digits()?;
    Some(convert_to_micros(integer_part, fraction * POWERS_OF_TEN[6 - len]))
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, predicate: impl Fn(&u8) -> bool) -> &'a [u8] {
        let len = self.0.iter().position(|byte| !predicate(byte)).unwrap_or(self.0.len());
        self.0.split_off(..len).unwrap_or_default()
    }

    fn skip(&mut self, separators: &[u8]) -> bool {
        !self.take(|byte| separators.contains(byte)).is_empty()
    }

    fn parse_number(&mut self, digits: std::ops::RangeInclusive<usize>) -> Option<i64> {
        let text = self.take(u8::is_ascii_digit);
        digits.contains(&text.len()).then(|| decode_digits(text))
    }

    /// Parses an English month name.
    fn parse_month(&mut self) -> Option<i64> {
        let name = self.take(u8::is_ascii_alphabetic).get(..3)?;
        let mut months = b"janfebmaraprmayjunjulaugsepoctnovdec".chunks(3);
        months.position(|month| month.eq_ignore_ascii_case(name)).map(|index| index as i64 + 1)
    }

    /// Parses `2026-03-01`, `2026/03/01`, `01.03.2026`, `1 Mar 2026` or `Mar 1, 2026`, and
    /// unambiguous dates such as `21/03/2026` or `03/21/2026`.
    fn parse_date(&mut self) -> Option<[i64; 3]> {
        const SEPARATORS: &[u8] = b"-/., ";
        let start = self.take(u8::is_ascii_digit);
        let is_dotted = self.0.starts_with(b".");
        self.skip(SEPARATORS);
        let is_named = self.0.first()?.is_ascii_alphabetic();
        let month = if is_named { self.parse_month() } else { self.parse_number(1..=2) }?;
        self.skip(SEPARATORS);
        match start.len() {
            4 => Some([decode_digits(start), month, self.parse_number(1..=2)?]),
            1 | 2 if is_named || is_dotted => {
                Some([self.parse_number(4..=4)?, month, decode_digits(start)])
            }
            1 | 2 => {
                let (day, month) =
                    (decode_digits(start).max(month), decode_digits(start).min(month));
                (day > 12 || day == month).then_some([self.parse_number(4..=4)?, month, day])
            }
            0 if is_named => {
                let day = self.parse_number(1..=2)?;
                self.skip(SEPARATORS);
                Some([self.parse_number(4..=4)?, month, day])
            }
            _ => None,
        }
    }

    fn parse_time_of_day(&mut self) -> Option<i64> {
        let mut hour = self.parse_number(1..=2)?;
        self.skip(b":").then_some(())?;
        let minute = self.parse_number(2..=2)?;
        let second = if self.skip(b":") { self.parse_number(2..=2)? } else { 0 };
        let fraction = if self.skip(b".,") { self.take(u8::is_ascii_digit) } else { &[] };
        let len = fraction.len().min(6);
        self.skip(b" ");
        if let [meridiem @ (b'A' | b'P' | b'a' | b'p'), b'M' | b'm', rest @ ..] = self.0 {
            (hour, self.0) = (hour % 12 + 12 * i64::from(meridiem | 0x20 == b'p'), rest);
        }
        let micros = decode_digits(&fraction[..len]) * POWERS_OF_TEN[6 - len] as i64;
        (hour <= 24 && minute < 60 && second <= 60)
            .then_some(((hour * 60 + minute) * 60 + second) * SECOND + micros)
    }

    /// Parses the UTC offset, which must end the text. Names such as CST are ambiguous, so fail.
    fn parse_zone(&mut self) -> Option<i64> {
        self.skip(b" ");
        let name = self.take(u8::is_ascii_alphabetic);
        matches!(name, b"" | b"Z" | b"z" | b"UTC" | b"utc" | b"GMT" | b"gmt").then_some(())?;
        let (sign, hours, minutes): (_, _, &[u8]) = match self.0 {
            [] => return Some(0),
            [sign, a, b] => (sign, [*a, *b], b"0"),
            [sign, a, b, b':', rest @ ..] | [sign, a, b, rest @ ..] => (sign, [*a, *b], rest),
            _ => return None,
        };
        matches!((sign, minutes.len()), (b'+' | b'-', 1 | 2)).then_some(())?;
        let minutes = Text::new(&hours).parse_digits()? * 60 + Text::new(minutes).parse_digits()?;
        Some(minutes as i64 * 60 * SECOND * if *sign == b'-' { -1 } else { 1 })
    }
}

fn decode_digits(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |value, byte| 10 * value + i64::from(byte - b'0'))
}

#[inline(never)]
fn parse_datetime(text: &[u8]) -> Option<i64> {
    let mut reader = Reader(text);
    let Some(date) = reader.parse_date() else {
        if spreadsheet_numbers::is_rounded(text) {
            return None;
        } else if let Some(count) = spreadsheet_numbers::parse_integer(text) {
            return Some(convert_to_micros(count, 0));
        }
        // A timestamp such as 1.7723556e9, as JSON writers may format a float.
        let count: f64 = str::from_utf8(text).ok()?.parse().ok()?;
        return from_float(count);
    };
    let midnight = count_days_since_epoch(date)? * 86_400 * SECOND;
    if !reader.skip(b"Tt _:@,") {
        return Some(midnight - reader.parse_zone()?);
    }
    Some(midnight + reader.parse_time_of_day()? - reader.parse_zone()?)
}

/// Returns the days since 1970. Years start in March, so that a leap day comes last.
fn count_days_since_epoch([year, month, day]: [i64; 3]) -> Option<i64> {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days_in_month =
        if month == 2 { 28 + i64::from(is_leap) } else { 30 + (month + month / 8) % 2 };
    if !(1..=12).contains(&month) || !(1..=days_in_month).contains(&day) || year == 0 {
        return None;
    }
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    Some(365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469)
}
