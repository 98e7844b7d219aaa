//! Classifies distinct labels, and canonicalizes those that are addresses.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr};

use super::{Names, Strings};
use crate::ingest::values::{Text, hosts, is_missing_value, strip_zero_fraction};
use crate::runtime::context::tabulate;
use crate::{Context, Result};

/// The syntactic class of a label.
#[derive(Clone, Copy)]
pub enum LabelKind {
    Name,
    Integer,
    /// In canonical dotted-decimal form.
    Ipv4,
    Address,
    AddressWithPort,
    Missing,
    /// A horizontal rule, such as `---`.
    Rule,
    /// Such as `7.0`.
    IntegralFloat,
    /// Such as `1.23457E+17`.
    Rounded,
    /// An abbreviated address, such as nfdump's `2001:db..::aa:10`.
    Abbreviated,
    /// Digits and punctuation of no other kind, such as `10.1.`.
    Numeric,
}

/// Returns the address in `label`, and whether it had a port. For an encapsulated packet tshark
/// lists several addresses, of which the first is the outer one.
fn parse_host(label: &[u8]) -> Option<((IpAddr, &str), bool)> {
    let label = label.split(|&byte| byte == b',').next()?;
    let with_port = || Some((hosts::parse_address(hosts::split_port(label)?.0)?, true));
    hosts::parse_address(label).map(|address| (address, false)).or_else(with_port)
}

fn classify_label(text: Text) -> LabelKind {
    let label = text.bytes();
    let is_digits_or = |text: &[u8], allowed: &[u8]| {
        text.iter().all(|x| x.is_ascii_digit() || allowed.contains(x))
    };
    let is_integer = |text: &[u8]| {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        matches!(digits, [b'1'..=b'9', ..] if is_digits_or(digits, b"")) || text == b"0"
    };
    if matches!(label, [b'g'..=b'z' | b'G'..=b'Z', .., b'0'..=b'9']) {
        return LabelKind::Name;
    } else if hosts::parse_canonical_ipv4(text).is_some() {
        return LabelKind::Ipv4;
    } else if is_integer(label) {
        return LabelKind::Integer;
    } else if is_missing_value(label.trim_ascii()) {
        return LabelKind::Missing;
    } else if label.iter().all(|byte| b"-=_+:* ".contains(byte)) {
        return if label == b"::" { LabelKind::Address } else { LabelKind::Rule };
    } else if !label.iter().any(|byte| b".:,E".contains(byte)) {
        return if is_digits_or(label, b"+-") { LabelKind::Numeric } else { LabelKind::Name };
    }
    let is_abbreviated = |text: &[u8]| {
        let has = |part: &[u8]| text.windows(part.len()).any(|window| window == part);
        let resembles_address =
            is_digits_or(text, b"abcdefABCDEF:.*") && (has(b":") || text.ends_with(b"*"));
        resembles_address && text[0] != b'*' && (has(b"..") || text.ends_with(b"*"))
    };
    match (parse_host(label), label) {
        (Some((_, false)), _) => LabelKind::Address,
        (Some((_, true)), _) => LabelKind::AddressWithPort,
        _ if strip_zero_fraction(label).is_some_and(is_integer) => LabelKind::IntegralFloat,
        (_, [b'1'..=b'9', fraction @ .., b'E' | b'e', b'+', b'0'..=b'9', b'0'..=b'9'])
            if matches!(fraction, [] | [b'.' | b',', ..]) && is_digits_or(fraction, b".,") =>
        {
            LabelKind::Rounded
        }
        _ if is_abbreviated(label) => LabelKind::Abbreviated,
        _ if is_digits_or(label, b".,:+-") => LabelKind::Numeric,
        _ => LabelKind::Name,
    }
}

pub fn classify_labels(ctx: &Context, labels: Strings) -> Result<Vec<u8>> {
    tabulate(ctx, labels.count(), |index| {
        let (tail, len) = labels.get(index);
        classify_label(Text { tail, len }) as u8
    })
}

/// Returns the labels, with addresses in RFC 5952 form and without ports.
pub fn canonicalize_labels(ctx: &Context, labels: Strings) -> Result<Names> {
    let (mut names, mut formatted) = (Names::default(), Vec::new());
    for index in 0..labels.count() {
        ctx.check_interrupt_periodically(index)?;
        let (tail, len) = labels.get(index);
        let is_canonical = hosts::parse_canonical_ipv4(Text { tail, len }).is_some();
        match if is_canonical { None } else { parse_host(&tail[..len]) } {
            Some(((address, zone), _)) => {
                formatted.clear();
                write!(formatted, "{address}{zone}").expect("writing to a Vec cannot fail");
                names.push(&formatted)?
            }
            None => names.push(&tail[..len])?,
        };
    }
    Ok(names)
}

/// Formats IPv4 addresses in dotted-decimal form.
pub fn format_ipv4(ctx: &Context, addresses: &[u32]) -> Result<Names> {
    let (mut names, mut formatted) = (Names::default(), Vec::new());
    for (index, &address) in addresses.iter().enumerate() {
        ctx.check_interrupt_periodically(index)?;
        formatted.clear();
        for octet in Ipv4Addr::from(address).octets() {
            let digits = [octet / 100, octet / 10 % 10, octet % 10].map(|digit| b'0' + digit);
            formatted.extend(&digits[usize::from(octet < 100) + usize::from(octet < 10)..]);
            formatted.push(b'.');
        }
        names.push(&formatted[..formatted.len() - 1])?;
    }
    Ok(names)
}
