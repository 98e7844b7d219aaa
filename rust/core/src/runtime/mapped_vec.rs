//! A vector in its own anonymous memory mapping, for large tables with random access.
//!
//! Unlike a heap allocation, a mapping is aligned to cache lines and to huge pages, and its memory
//! returns to the operating system as soon as it is dropped.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use super::memory;
use crate::{Error, Result};

const MIN_BYTES: usize = 16 << 10;
/// A smaller mapping grows eightfold, which saves copies. Untouched pages take no memory.
const MAX_FAST_GROWTH_BYTES: usize = 1 << 20;

pub struct MappedVec<T> {
    mapping: Option<MmapMut>,
    len: usize,
    item_type: PhantomData<T>,
}

impl<T> Default for MappedVec<T> {
    fn default() -> Self {
        Self { mapping: None, len: 0, item_type: PhantomData }
    }
}

impl<T: Pod> MappedVec<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let mut vec = Self::default();
        vec.resize(len).map(|()| vec)
    }

    fn as_bytes(&self) -> &[u8] {
        self.mapping.as_deref().unwrap_or_default()
    }

    /// Reserves capacity for `additional` items.
    #[inline]
    fn reserve(&mut self, additional: usize) -> Result<()> {
        let bytes = (self.len + additional) * size_of::<T>();
        if bytes <= self.as_bytes().len() { Ok(()) } else { self.grow(bytes) }
    }

    #[cold]
    fn grow(&mut self, min_bytes: usize) -> Result<()> {
        memory::ensure_available(min_bytes as u128)?;
        let mut bytes = MIN_BYTES;
        while bytes < min_bytes {
            bytes *= if bytes <= MAX_FAST_GROWTH_BYTES { 8 } else { 2 };
        }
        let mut mapping =
            MmapMut::map_anon(bytes).or(Err(Error::OutOfMemory { bytes: bytes as u128 }))?;
        // The advice fails on a kernel without transparent huge pages.
        #[cfg(target_os = "linux")]
        mapping.advise(memmap2::Advice::HugePage).ok();
        let used_bytes = self.len * size_of::<T>();
        mapping[..used_bytes].copy_from_slice(&self.as_bytes()[..used_bytes]);
        self.mapping = Some(mapping);
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.reserve(1)?;
        let index = self.len;
        self.len += 1;
        self[index] = item;
        Ok(())
    }

    /// Sets the length, and keeps the capacity. The values of any new items are unspecified.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.reserve(len.saturating_sub(self.len))?;
        self.len = len;
        Ok(())
    }
}

impl<T: Pod> Deref for MappedVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let Some(mapping) = &self.mapping else { return &[] };
        // SAFETY: the mapping is page-aligned and has room for `len` items, and `T` is `Pod`.
        unsafe { std::slice::from_raw_parts(mapping.as_ptr().cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for MappedVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let Some(mapping) = &mut self.mapping else { return &mut [] };
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(mapping.as_mut_ptr().cast(), self.len) }
    }
}
