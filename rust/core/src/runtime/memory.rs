//! Fallible allocation: these functions return an error instead of aborting the process.
//!
//! Every buffer whose size depends on the input must be allocated through this module.

use std::hash::Hash;
use std::sync::OnceLock;

use bytemuck::Zeroable;

use crate::{Error, Result};

pub type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// Smaller allocations skip the availability check, which would cost more than the allocation.
const MIN_CHECKED_BYTES: u128 = 32 << 20;

static AVAILABLE_MEMORY_FN: OnceLock<fn() -> u64> = OnceLock::new();

/// Registers the function that returns the number of bytes available to the process.
///
/// With overcommit, a larger allocation would succeed and the process would be killed on first
/// write.
pub fn set_available_memory_fn(get_available_memory: fn() -> u64) {
    AVAILABLE_MEMORY_FN.get_or_init(|| get_available_memory);
}

/// Returns [`Error::OutOfMemory`] if `bytes` exceeds the available memory.
pub fn ensure_available(bytes: u128) -> Result<()> {
    match AVAILABLE_MEMORY_FN.get() {
        Some(get_available_memory)
            if bytes >= MIN_CHECKED_BYTES && bytes > get_available_memory().into() =>
        {
            Err(Error::OutOfMemory { bytes })
        }
        _ => Ok(()),
    }
}

fn compute_byte_size<T>(len: usize) -> u128 {
    len as u128 * size_of::<T>() as u128
}

/// Reserves capacity for `additional` items. A reallocation at least doubles the capacity.
#[inline(always)]
pub fn reserve<T>(vec: &mut Vec<T>, additional: usize) -> Result<()> {
    if vec.capacity() - vec.len() >= additional { Ok(()) } else { grow(vec, additional) }
}

#[cold]
fn grow<T>(vec: &mut Vec<T>, additional: usize) -> Result<()> {
    ensure_available(compute_byte_size::<T>(additional.max(vec.len())))?;
    let bytes = compute_byte_size::<T>(additional) + compute_byte_size::<T>(vec.len());
    vec.try_reserve(additional).map_err(|_| Error::OutOfMemory { bytes })?;
    advise_huge_pages(vec);
    Ok(())
}

#[inline(always)]
pub fn push<T>(vec: &mut Vec<T>, item: T) -> Result<()> {
    reserve(vec, 1)?;
    vec.push(item);
    Ok(())
}

/// Extends `vec` with zeros to at least `len` items. Never shrinks it.
#[inline(always)]
pub fn ensure_len<T: Zeroable + Clone>(vec: &mut Vec<T>, len: usize) -> Result<()> {
    if vec.len() < len {
        reserve(vec, len - vec.len())?;
        vec.resize(len, T::zeroed());
    }
    Ok(())
}

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut vec = Vec::new();
    reserve(&mut vec, capacity)?;
    Ok(vec)
}

/// Creates a map that holds `capacity` items without reallocating.
pub fn hash_map<K: Eq + Hash, V>(capacity: usize) -> Result<HashMap<K, V>> {
    let (mut map, bytes) = (HashMap::default(), compute_byte_size::<(K, V)>(2 * capacity));
    ensure_available(bytes)?;
    map.try_reserve(capacity).map_err(|_| Error::OutOfMemory { bytes })?;
    Ok(map)
}

pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vec = with_capacity(items.len())?;
    vec.extend(items);
    Ok(vec)
}

pub fn concat<T: Clone>(parts: Vec<Vec<T>>) -> Result<Vec<T>> {
    let mut concatenated = with_capacity(parts.iter().map(Vec::len).sum())?;
    parts.iter().for_each(|part| concatenated.extend_from_slice(part));
    Ok(concatenated)
}

pub fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(item, len))
}

/// Allocates `len` zeroed items. Pages are mapped lazily, so the page faults are spread over the
/// threads that first write to them.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = compute_byte_size::<T>(len);
    ensure_available(bytes)?;
    let vec = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { bytes })?;
    advise_huge_pages(&vec);
    Ok(vec)
}

/// Requests transparent huge pages for a large buffer. With 4 KiB pages, page faults dominate the
/// run time of most kernels.
#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(vec: &Vec<T>) {
    const PAGE_SIZE: usize = 4096;
    let bytes = vec.capacity() * size_of::<T>();
    if bytes >= 4 << 20 {
        // Align to a page boundary, so that the mapping is not split and can be resized in place.
        let page_offset = vec.as_ptr().addr() % PAGE_SIZE;
        let start = vec.as_ptr().wrapping_byte_sub(page_offset).cast_mut().cast();
        // SAFETY: this advice changes neither the contents of the pages nor the access to them.
        unsafe { libc::madvise(start, page_offset + bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages<T>(_: &Vec<T>) {}
