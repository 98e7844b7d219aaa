//! Parses integers in the formats that a spreadsheet or a data frame gives them.

const GROUP_SEPARATORS: [char; 6] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'];
/// Spreadsheets round to this many digits in scientific notation, unless the column is wide.
const ROUNDED_DIGITS: usize = 6;

/// Parses `443.0`, `1,234,567`, `2.002,0`, `5.432E+03` or full-width digits.
///
/// Returns None for a fraction, and for scientific notation that may have been rounded.
#[inline(never)]
pub fn parse_integer(text: &[u8]) -> Option<u64> {
    matches!(text.first()?, b'0'..=b'9' | 0xef).then_some(())?;
    let to_ascii = |character| match character {
        '０'..='９' => char::from(b'0' + (character as u32 - '０' as u32) as u8),
        _ => character,
    };
    let text: String = str::from_utf8(text).ok()?.trim_end().chars().map(to_ascii).collect();
    if let Some((mantissa, exponent)) = text.split_once(['E', 'e']) {
        let fraction = mantissa.get(1..)?.trim_start_matches(['.', ',']);
        let (digits, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
        return is_zero(rest).then(|| [&mantissa[..1], digits].concat().parse().ok())?;
    }
    let is_grouped =
        matches!(text.rsplit_once(','), Some((high, low)) if high.len() <= 3 && low.len() == 3);
    match text.rsplit_once(['.', ',']) {
        Some((integer_part, fraction))
            if !is_grouped
                && !fraction.is_empty()
                && is_zero(fraction)
                && !integer_part.contains(&text[integer_part.len()..][..1]) =>
        {
            parse_groups(integer_part)
        }
        _ => parse_groups(&text),
    }
}

/// Returns whether `text` is a large number such as `1.79793E+12`, whose last digits are lost.
pub fn is_rounded(text: &[u8]) -> bool {
    matches!(text, [mantissa @ .., b'E', b'+', _, _] if mantissa.len() <= ROUNDED_DIGITS + 1)
}

fn is_zero(digits: &str) -> bool {
    digits.bytes().all(|digit| digit == b'0')
}

fn parse_groups(text: &str) -> Option<u64> {
    let Some(separator) = text.chars().find(|x| GROUP_SEPARATORS.contains(x)) else {
        return text.parse().ok();
    };
    let mut lengths = text.split(separator).map(str::len);
    (lengths.next()? <= 3 && lengths.all(|len| len == 3)).then_some(())?;
    text.replace(separator, "").parse().ok()
}
