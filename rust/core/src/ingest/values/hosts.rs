//! Parses IP addresses in the notations that logs use.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::Text;
use crate::runtime::simd::{match_bytes, match_non_digits, pack_weighted_sums};

/// Parses an IPv4 address in canonical dotted-decimal form, without branching on the digits.
#[inline(always)]
pub fn parse_canonical_ipv4(text: Text) -> Option<u32> {
    if !(7..=15).contains(&text.len) {
        return None;
    }
    match text.tail.first_chunk() {
        Some(window) => parse_ipv4_window(window, text.len),
        None => parse_ipv4_copy(text.bytes()),
    }
}

#[inline(never)]
fn parse_ipv4_copy(text: &[u8]) -> Option<u32> {
    let mut window = [0; 24];
    window[..text.len()].copy_from_slice(text);
    parse_ipv4_window(&window, text.len())
}

/// One of the 81 combinations of octet lengths in an address.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct OctetPattern {
    /// For each octet, the decimal weight of each of the four bytes from its start.
    weights: [i16; 16],
    /// For each octet, the minimum value without a leading zero.
    min_values: [i32; 4],
    starts: [u8; 4],
    /// Bit mask of the dots and the end of the text.
    ends: u32,
}

/// A perfect hash of the patterns' `ends`, as in Lemire's "Parsing IP addresses crazily fast".
const fn hash_pattern(ends: u32) -> usize {
    (ends.wrapping_mul(0xa7d6_2bec) >> 24) as usize
}

static OCTET_PATTERNS: [OctetPattern; 256] = {
    let empty = OctetPattern { weights: [0; _], min_values: [0; _], starts: [0; _], ends: 0 };
    let (mut table, mut index) = ([empty; 256], 0usize);
    while index < 81 {
        let (mut pattern, mut start, mut octet) = (empty, 0, 0);
        while octet < 4 {
            let (size, mut digit) = (1 + index / 3usize.pow(octet as u32) % 3, 0);
            while digit < size {
                pattern.weights[4 * octet + digit] = [1, 10, 100][size - 1 - digit];
                digit += 1;
            }
            (pattern.min_values[octet], pattern.starts[octet]) =
                ([0, 10, 100][size - 1], start as u8);
            pattern.ends |= 1 << (start + size);
            (start, octet) = (start + size + 1, octet + 1);
        }
        assert!(table[hash_pattern(pattern.ends)].ends == 0);
        table[hash_pattern(pattern.ends)] = pattern;
        index += 1;
    }
    table
};

#[inline(always)]
fn parse_ipv4_window(window: &[u8; 24], len: usize) -> Option<u32> {
    let (text, end) = (window.first_chunk()?, 1 << len);
    let non_digits = match_non_digits(text) & (end - 1);
    let pattern = &OCTET_PATTERNS[hash_pattern(non_digits | end)];
    if pattern.ends != non_digits | end || match_bytes(text, *b".") & non_digits != non_digits {
        return None;
    }
    let word = |octet: usize| {
        let word = window.get(usize::from(pattern.starts[octet])..)?.first_chunk()?;
        Some(u32::from_le_bytes(*word) & 0x0f0f_0f0f)
    };
    pack_weighted_sums(
        [word(0)?, word(1)?, word(2)?, word(3)?],
        pattern.weights,
        pattern.min_values,
    )
}

/// Parses an address in any notation, with its `%` zone. An IPv4-mapped address becomes IPv4.
pub fn parse_address(text: &[u8]) -> Option<(IpAddr, &str)> {
    let is_padding =
        |character: char| character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}');
    let text = str::from_utf8(text).ok()?.trim_matches(is_padding);
    let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    if !text.contains(':') {
        return Some((
            parse_zero_padded_ipv4(text.strip_suffix("/32").unwrap_or(text))?.into(),
            "",
        ));
    }
    let text = text.strip_suffix("/128").unwrap_or(text);
    let (text, zone) = text.split_at(text.find('%').unwrap_or(text.len()));
    Some((text.parse::<Ipv6Addr>().ok()?.to_canonical(), zone))
}

/// Parses IPv4 with leading zeros, which logs use for alignment and never for octal.
fn parse_zero_padded_ipv4(text: &str) -> Option<Ipv4Addr> {
    let (mut parts, mut octets) = (text.split('.'), [0; 4]);
    for octet in &mut octets {
        let part = parts.next().filter(|part| part.len() <= 3)?;
        *octet = Text::new(part.as_bytes()).parse_digits()?.try_into().ok()?;
    }
    parts.next().is_none().then(|| octets.into())
}

/// Splits `10.0.0.1:443`, `[2001:db8::1]:443` or tcpdump's `10.0.0.1.443` into host and port.
pub fn split_port(text: &[u8]) -> Option<(&[u8], u16)> {
    let text = text.strip_suffix(b":").unwrap_or(text);
    let index = text.iter().rposition(|byte| !byte.is_ascii_digit())?;
    let (host, port) =
        (&text[..index], Text::new(&text[index + 1..]).parse_digits()?.try_into().ok()?);
    let is_delimited = match text[index] {
        b'.' => true,
        b':' => host.ends_with(b"]") || !host.contains(&b':') || host.contains(&b'.'),
        _ => false,
    };
    let is_address =
        || parse_canonical_ipv4(Text::new(host)).is_some() || parse_address(host).is_some();
    (is_delimited && is_address()).then_some((host, port))
}

pub fn is_mac(text: &[u8]) -> bool {
    let is_octet =
        |part: &[u8]| matches!(part.len(), 1 | 2) && part.iter().all(u8::is_ascii_hexdigit);
    let parts = || text.split(|&byte| byte == b':');
    text.len() <= 17 && parts().count() == 6 && parts().all(is_octet)
}
