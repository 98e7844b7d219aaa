//! Finds alternative paths for the neighbors that have no path of length 1 or 2 to another
//! neighbor.
//!
//! In a road or power network, the path around a vertex can be long but still much shorter than the
//! distance between random vertices. Each such neighbor grows a BFS region until it touches another
//! region, runs out of vertices, or exhausts its budget.

use std::hint::select_unpredictable;

use super::slot_map::SlotMap;
use super::walks::OneStepWalks;
use super::{EdgeFeatures, MAX_ROW_SAMPLE, PathFilter};
use crate::Result;
use crate::graph::csr::Csr;
use crate::runtime::memory;
use crate::runtime::simd::prefetch;

/// The result of searching from one neighbor for the others.
#[derive(Clone, Copy, PartialEq)]
pub enum AlternativePath {
    /// The region touched another after scanning this many edges.
    Found(u32),
    /// The region exhausted its budget first.
    BudgetExhausted,
    /// The region ran out of vertices to visit.
    DeadEnd,
}

/// A slot owned by region `i` maps to `OWNED + i`. A smaller nonzero value is a walk count, and
/// marks a slot owned by a neighbor with a short path, whose region does not grow.
const OWNED: u32 = 1 << 31;
const NO_CONTACT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Region {
    /// The number of edges scanned so far.
    scanned: u32,
    /// The value of `scanned` at the first contact with another region, or [`NO_CONTACT`].
    first_contact: u32,
    is_exhausted: bool,
}

/// Per-worker buffers for the region search.
#[derive(Default)]
pub struct Regions {
    regions: Vec<Region>,
    /// `[slot, region index]` pairs. Only the first `len` are valid.
    queue: Vec<[u32; 2]>,
    len: usize,
}

impl Regions {
    /// Searches for each neighbor's alternative path, given the one-step `walks` and the `features`
    /// computed from them.
    #[inline(always)]
    pub fn grow(
        &mut self,
        (adjacency, owners, walks): (&Csr, &mut impl SlotMap, &OneStepWalks),
        filter: PathFilter,
        neighbors: &[u32],
        budget: u32,
        features: &[EdgeFeatures],
    ) -> Result<()> {
        let has_short_path =
            |edge: &EdgeFeatures| edge.path_weights[0] + edge.path_weights[1] > 0.0;
        let region = |edge| Region {
            scanned: 0,
            first_contact: if has_short_path(edge) { 0 } else { NO_CONTACT },
            is_exhausted: false,
        };
        self.regions.clear();
        memory::reserve(&mut self.regions, features.len())?;
        self.regions.extend(features.iter().map(region));
        self.len = 0;
        if !features.iter().all(|edge| has_short_path(edge) || edge.degree == 0.0) {
            self.search((adjacency, owners, walks), filter, neighbors, budget)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn alternative_paths(&self) -> impl Iterator<Item = AlternativePath> {
        self.regions.iter().map(|region| match region.first_contact {
            NO_CONTACT if region.is_exhausted => AlternativePath::BudgetExhausted,
            NO_CONTACT => AlternativePath::DeadEnd,
            scanned => AlternativePath::Found(scanned),
        })
    }

    #[inline(always)]
    fn search(
        &mut self,
        (adjacency, owners, walks): (&Csr, &mut impl SlotMap, &OneStepWalks),
        filter: PathFilter,
        neighbors: &[u32],
        budget: u32,
    ) -> Result<()> {
        let base_entry_count = neighbors.len() + walks.ends().len();
        neighbors.iter().zip(OWNED..).for_each(|(&slot, region)| *owners.get_mut(slot) = region);
        // A neighbor without a short path shares no walk endpoint, so its endpoints have a count of
        // 1.
        for index in 0..neighbors.len() {
            // First steps can only touch neighbors with a short path, so this loop does not change
            // the condition for later regions.
            if self.regions[index].first_contact == NO_CONTACT {
                self.claim_slots(owners, index, walks.ends_from(index), 1)?;
            }
        }

        let (initial_len, mut next, mut ends) = (self.len, 0, [0; MAX_ROW_SAMPLE]);
        while next < self.len {
            let [slot, index] = self.queue[next];
            let region = &mut self.regions[index as usize];
            next += 1;
            region.is_exhausted |= region.scanned >= budget;
            if region.is_exhausted | (region.first_contact != NO_CONTACT) {
                continue;
            }
            if let Some(&[[near_slot, _], .., [far_slot, _]]) =
                self.queue[..self.len].get(next + 2..next + 8)
            {
                prefetch(adjacency.offsets(), far_slot as usize);
                adjacency.prefetch_row(near_slot as usize);
            }
            let count = filter.sample_neighbors(adjacency, slot, &mut ends);
            owners.reserve(base_entry_count + self.len - initial_len + count)?;
            self.claim_slots(owners, index as usize, &ends[..count], 0)?;
        }
        owners.clear_slots(self.queue[initial_len..self.len].iter().map(|entry| entry[0]));
        owners.clear_slots(neighbors.iter().copied());
        Ok(())
    }

    /// Adds to region `index` the `slots` that map to `unowned_value`, and records contacts with
    /// other regions.
    #[inline(always)]
    fn claim_slots(
        &mut self,
        owners: &mut impl SlotMap,
        index: usize,
        slots: &[u32],
        unowned_value: u32,
    ) -> Result<()> {
        memory::ensure_len(&mut self.queue, self.len + MAX_ROW_SAMPLE)?;
        let (region_value, mut region, mut len) =
            (OWNED + index as u32, self.regions[index], self.len);
        for &slot in slots {
            let value = owners.get_mut(slot);
            let owner = select_unpredictable(*value == unowned_value, region_value, *value);
            self.queue[len] = [slot, index as u32];
            len += usize::from(std::mem::replace(value, owner) == unowned_value);
            region.scanned += 1;
            region.first_contact = region.first_contact.min(select_unpredictable(
                owner == region_value,
                NO_CONTACT,
                region.scanned,
            ));
            if (owner >= OWNED) & (owner != region_value) {
                let other = &mut self.regions[(owner - OWNED) as usize];
                other.first_contact = other.first_contact.min(other.scanned);
            }
        }
        (self.regions[index], self.len) = (region, len);
        Ok(())
    }
}
