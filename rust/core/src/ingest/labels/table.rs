//! A hash table from labels to their indices.
//!
//! With millions of labels every lookup misses the cache. Library tables cannot prefetch; this one
//! hashes a batch ahead, and stores short labels inline so that a lookup costs one miss.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::Names;
use crate::graph::check_vertex_count;
use crate::runtime::memory;
use crate::runtime::simd::prefetch;
use crate::{Context, Result};

const BATCH_SIZE: usize = 64;
const MAX_INLINE_LEN: usize = 15;

/// A short label and its length, or a long label's hash; then the index plus one, or 0 if empty.
type Entry = [u32; 5];

#[derive(Default)]
pub struct Table {
    /// Randomly seeded, since an attacker can choose the labels.
    hasher: RandomState,
    entries: Vec<Entry>,
    pub names: Names,
}

impl Table {
    fn len(&self) -> usize {
        self.names.len()
    }

    #[inline(always)]
    fn compute_key(&self, (tail, len): (&[u8], usize)) -> u128 {
        if len > MAX_INLINE_LEN {
            return u128::from(self.hasher.hash_one(&tail[..len])) | 0xff << 120;
        }
        let padded = tail.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..len].copy_from_slice(&tail[..len]);
            padded
        });
        u128::from_le_bytes(padded) & ((1 << (8 * len)) - 1) | (len as u128) << 120
    }

    #[inline(always)]
    fn home_slot(&self, key: u128) -> usize {
        let hash = self.hasher.hash_one(key).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> self.entries.len().leading_zeros() >> 1) as usize
    }

    /// Sets `indices[i]` to the index of `label(i)`, inserting new labels.
    #[inline(always)]
    pub fn factorize<'a>(
        &mut self,
        ctx: &Context,
        indices: &mut [u32],
        label: impl Fn(usize) -> (&'a [u8], usize),
    ) -> Result<()> {
        let mut keys = [(0, 0); BATCH_SIZE];
        for (batch, indices) in indices.chunks_mut(BATCH_SIZE).enumerate() {
            ctx.check_interrupt_periodically(batch)?;
            if 2 * (self.len() + BATCH_SIZE) > self.entries.len() {
                self.grow(ctx)?;
            }
            for (i, (key, home)) in keys[..indices.len()].iter_mut().enumerate() {
                *key = self.compute_key(label(batch * BATCH_SIZE + i));
                *home = self.home_slot(*key);
                prefetch(&self.entries, *home);
                prefetch(&self.entries, *home + 2);
            }
            for (i, (index, &(key, home))) in indices.iter_mut().zip(&keys).enumerate() {
                *index = self.find_or_insert(key, home, || label(batch * BATCH_SIZE + i))?;
            }
        }
        check_vertex_count(self.len())
    }

    #[inline(always)]
    fn find_or_insert<'a>(
        &mut self,
        key: u128,
        mut slot: usize,
        label: impl Fn() -> (&'a [u8], usize),
    ) -> Result<u32> {
        let text = |(tail, len): (&'a [u8], usize)| &tail[..len];
        loop {
            let [stored @ .., index_plus_one] = self.entries[slot];
            if index_plus_one == 0 {
                break;
            }
            if bytemuck::cast::<_, u128>(stored) == key {
                let is_same = || {
                    let (tail, len) = self.names.get(index_plus_one as usize - 1);
                    &tail[..len] == text(label())
                };
                if key >> 120 != 0xff || is_same() {
                    return Ok(index_plus_one - 1);
                }
            }
            slot = (slot + 1) & (self.entries.len() - 1);
        }
        self.names.push(text(label()))?;
        let [a, b, c, d] = bytemuck::cast(key);
        self.entries[slot] = [a, b, c, d, self.len() as u32];
        Ok(self.len() as u32 - 1)
    }

    /// An entry's home slot is the top bits of its hash, so rehashing is nearly sequential.
    #[cold]
    fn grow(&mut self, ctx: &Context) -> Result<()> {
        check_vertex_count(self.len())?;
        let factor = if self.entries.len() < 1 << 20 { 4 } else { 2 };
        let size = (factor * self.entries.len()).max(8 * BATCH_SIZE);
        let old = std::mem::replace(&mut self.entries, memory::zeroed(size)?);
        for (step, entry @ [key @ .., _]) in
            old.into_iter().filter(|entry| entry[4] > 0).enumerate()
        {
            ctx.check_interrupt_periodically(step)?;
            let mut slot = self.home_slot(bytemuck::cast(key));
            while self.entries[slot][4] > 0 {
                slot = (slot + 1) & (size - 1);
            }
            self.entries[slot] = entry;
        }
        Ok(())
    }
}
