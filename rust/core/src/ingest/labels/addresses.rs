//! Computes sort keys for the labels that are IP addresses.

use std::net::IpAddr;

use super::Strings;
use crate::runtime::memory;
use crate::{Context, Result};

/// The IP version and then the address bytes, so keys sort as addresses. Zeros for other labels.
pub type Key = [u8; 17];

/// Returns each label's key. A `%` zone after an address is ignored.
pub fn compute_address_keys(ctx: &Context, chunks: &[Strings]) -> Result<Vec<Key>> {
    let mut keys = memory::zeroed::<Key>(chunks.iter().map(|chunk| chunk.count()).sum())?;
    let mut remaining = &mut keys[..];
    let tasks = chunks.iter().map(|chunk| (chunk, remaining.split_off_mut(..chunk.count())));
    ctx.for_each(tasks, |(chunk, keys)| {
        for (bounds, key) in chunk.offsets.windows(2).zip(keys.expect("one key per label")) {
            let label = &chunk.bytes[bounds[0] as usize..bounds[1] as usize];
            let text = label.split(|&byte| byte == b'%').next().unwrap_or(label);
            match str::from_utf8(text).map(str::parse) {
                Ok(Ok(IpAddr::V4(address))) => write_key(key, 4, &address.octets()),
                Ok(Ok(IpAddr::V6(address))) => write_key(key, 6, &address.octets()),
                _ => (),
            }
        }
        Ok(())
    })?;
    Ok(keys)
}

fn write_key(key: &mut Key, version: u8, octets: &[u8]) {
    key[0] = version;
    key[1..=octets.len()].copy_from_slice(octets);
}
