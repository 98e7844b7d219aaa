//! A total order on labels, independent of file and row order: 32-bit integers by value, then IPv4
//! addresses by value, then other labels by their bytes.

use super::Names;
use crate::ingest::values::{Text, hosts};
use crate::runtime::context::{LIGHT_TASK_SIZE, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::prefetch;
use crate::{Context, Result};

/// Returns a key that sorts as the label does. Labels that share their first 11 bytes tie.
fn compute_sort_key(text: Text) -> u128 {
    let is_padded = text.len > 1 && text.tail[0] == b'0';
    if let Some(value) = text.parse_digits().filter(|&value| value >> 32 == 0 && !is_padded) {
        return value.into();
    } else if let Some(address) = hosts::parse_canonical_ipv4(text) {
        return 1 << 32 | u128::from(address);
    }
    let (mut bytes, len) = ([0; 16], text.len.min(11));
    bytes[4] = 1;
    bytes[5..5 + len].copy_from_slice(&text.tail[..len]);
    u128::from_be_bytes(bytes)
}

/// Returns the rank of each of the distinct `names`, and the sorted names.
pub fn sort_names(ctx: &Context, names: &Names) -> Result<(Vec<u32>, Names)> {
    let text = |index: u32| {
        let (tail, len) = names.get(index as usize);
        Text { tail, len }
    };
    let mut keys = tabulate(ctx, names.len(), |index| {
        compute_sort_key(text(index as u32)) << 32 | index as u128
    })?;
    let compare = |a: &u128, b: &u128| match a >> 32 == b >> 32 {
        true => text(*a as u32).bytes().cmp(text(*b as u32).bytes()),
        false => a.cmp(b),
    };
    let mut parts = vec![&mut keys[..]];
    while parts.len() < ctx.thread_count() && parts[0].len() > LIGHT_TASK_SIZE {
        let part = parts.remove(0);
        part.select_nth_unstable_by(part.len() / 2, compare);
        parts.extend(<[_; 2]>::from(part.split_at_mut(part.len() / 2)));
    }
    ctx.for_each(parts.into_iter(), |part| {
        part.sort_unstable();
        part.chunk_by_mut(|a, b| a >> 32 == b >> 32)
            .for_each(|ties| ties.sort_unstable_by(compare));
        Ok(())
    })?;
    let (mut ranks, mut sorted) = (memory::zeroed(names.len())?, Names::default());
    memory::reserve(&mut sorted.bytes, names.bytes.len())?;
    memory::reserve(&mut sorted.offsets, names.len())?;
    for (index, &key) in keys.iter().enumerate() {
        let index_ahead = |steps| keys.get(index + steps).map_or(0, |&key| key as u32 as usize);
        prefetch(&names.offsets, index_ahead(16));
        prefetch(&names.bytes, names.offsets[index_ahead(8)] as usize);
        ranks[key as u32 as usize] = sorted.push(text(key as u32).bytes())?;
    }
    Ok((ranks, sorted))
}
