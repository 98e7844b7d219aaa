//! Reads a row's hosts and service, and collects the names that do not fit in a key.

use super::fields::{Row, parse_inline_host};
use super::{Role, RowCounts, RowError, RowRules};
use crate::ingest::contacts::{FIRST_NAMED_PROTOCOL, HOST_IPV4, Host};
use crate::ingest::labels::Names;
use crate::ingest::values::{Cell, Text, TypedValue, hosts, is_missing_value, protocols};

/// A host, and the port if its cell includes one.
type Endpoint = (Host, Option<u16>);

/// Returns the source and the target. If `row` lacks two hosts, adds it to `counts` instead.
#[inline(always)]
pub fn parse_endpoints(
    rules: &RowRules,
    row: &Row,
    names: &mut Names,
    counts: &mut RowCounts,
) -> Result<Option<[Endpoint; 2]>, RowError> {
    match (row.get_field(Role::Source).map(Host), row.get_field(Role::Target).map(Host)) {
        // Argus's management records have integers in the host columns.
        (Some(source), Some(target)) if !rules.has_non_ip_rows || source.kind() == HOST_IPV4 => {
            Ok(Some([(source, None), (target, None)]))
        }
        _ => parse_named_endpoints(rules, row, names, counts),
    }
}

#[inline(never)]
fn parse_named_endpoints(
    rules: &RowRules,
    row: &Row,
    names: &mut Names,
    counts: &mut RowCounts,
) -> Result<Option<[Endpoint; 2]>, RowError> {
    let source = row.get_cell(Role::Source);
    let endpoints = (
        parse_endpoint(rules, source, names)?,
        parse_endpoint(rules, row.get_cell(Role::Target), names)?,
    );
    let is_non_ip = || {
        let is_management = row.get_cell(Role::Protocol).bytes() == b"man";
        matches!(endpoints, (None, None)) || is_management || hosts::is_mac(source.bytes())
    };
    match endpoints {
        _ if rules.has_non_ip_rows && is_non_ip() => counts.non_ip += 1,
        (Some(source), Some(target)) => return Ok(Some([source, target])),
        _ => counts.skipped += 1,
    }
    Ok(None)
}

/// Returns None if `cell` is empty.
fn parse_endpoint(
    rules: &RowRules,
    cell: Cell,
    names: &mut Names,
) -> Result<Option<Endpoint>, RowError> {
    let bytes = cell.bytes();
    if let Some(host) = parse_inline_host(cell) {
        return Ok(Some((host, None)));
    } else if let TypedValue::Integer(value) = cell.typed {
        return Ok(Some((Host::from_name(names.push(value.to_string().as_bytes())?), None)));
    } else if bytes.is_empty() || (rules.dash_is_empty && bytes == b"-") {
        return Ok(None);
    }
    let split = if rules.verbatim_ids { None } else { hosts::split_port(bytes) };
    let (bytes, port) = split.map_or((bytes, None), |(host, port)| (host, Some(port)));
    // A dual-stack socket logs an IPv4 peer in mapped form, and the rows of both forms must meet.
    let unmapped = bytes.strip_prefix(b"::ffff:").filter(|_| !rules.verbatim_ids).unwrap_or(bytes);
    let host = match hosts::parse_canonical_ipv4(Text::new(unmapped)) {
        Some(address) => Host::from_ipv4(address),
        None if str::from_utf8(bytes).is_err() => return Err(RowError::Encoding),
        None => Host::from_name(names.push(bytes)?),
    };
    Ok(Some((host, port)))
}

/// Returns the protocol code and the target port. A named service replaces both.
#[inline(always)]
pub fn parse_service(
    row: &Row,
    protocol: Option<u8>,
    inline_port: Option<u16>,
    names: &mut Names,
) -> Result<(u32, u16), RowError> {
    let port = row.get_port(Role::TargetPort).or(inline_port);
    let port = port.or_else(|| row.get_cell(Role::Service).to_port());
    let code = protocol.map_or(0, |protocol| u32::from(protocol) + 1);
    match (protocol.map(protocols::has_ports), port) {
        (Some(true), Some(port)) => Ok((code, port)),
        (Some(false), _) if row.get_cell(Role::Service).is_unset() => Ok((code, 0)),
        _ => {
            let index = push_service_name(row, protocol, port, names)?;
            Ok((index.map_or(code, |index| FIRST_NAMED_PROTOCOL + index), port.unwrap_or(0)))
        }
    }
}

/// Appends the name of the row's service to `names`, if it has one, and returns its index.
#[inline(never)]
fn push_service_name(
    row: &Row,
    protocol: Option<u8>,
    port: Option<u16>,
    names: &mut Names,
) -> Result<Option<u32>, RowError> {
    let get_word = |role| Some(row.get_cell(role).bytes()).filter(|text| !is_missing_value(text));
    let name = match port {
        Some(_) if protocol.is_some() => None,
        Some(_) => get_word(Role::Protocol).map(<[u8]>::to_ascii_lowercase),
        None => match [Role::Service, Role::TargetPort, Role::Protocol].map(get_word) {
            [Some(name), ..] | [None, Some(name), None] => Some(name.to_vec()),
            [None, Some(port), Some(name)] => {
                Some([&name.to_ascii_lowercase(), &b"/"[..], port].concat())
            }
            [.., name] => match row.get_cell(Role::Service).typed {
                TypedValue::Integer(number) => Some(number.max(0).to_string().into_bytes()),
                _ => name.filter(|_| protocol.is_none()).map(<[u8]>::to_ascii_lowercase),
            },
        },
    };
    let Some(name) = name else { return Ok(None) };
    str::from_utf8(&name).map_err(|_| RowError::Encoding)?;
    Ok(Some(names.push(&name)?))
}
