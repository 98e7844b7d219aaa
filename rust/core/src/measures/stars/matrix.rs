//! The edges within several small neighborhoods, as a bit matrix with one word per row.
//!
//! Reading the neighbors' rows dominates the cost of a small star. When slots are in spatial order,
//! consecutive vertices share most of their neighbors, so one matrix serves several of them.

use super::set::BitSet;
use crate::Result;
use crate::graph::csr::Csr;
use crate::measures::wedges::{WedgeBuffer, should_scan_row};
use crate::runtime::bitmap::iter_set_bits;
use crate::runtime::memory;

/// Index 0 is reserved for all vertices outside the matrix.
pub const MAX_MEMBERS: usize = 63;
const MAX_NEIGHBORHOODS: usize = 256;

/// `1 << index` for a member index, and 0 for index 0.
static BIT_BY_INDEX: [u64; 256] = {
    let (mut bits, mut index) = ([0; 256], 1);
    while index <= MAX_MEMBERS {
        bits[index] = 1 << index;
        index += 1;
    }
    bits
};

pub struct NeighborhoodMatrix<'a> {
    adjacency: &'a Csr,
    /// The matrix index of each slot in the graph, or 0.
    indices: Vec<u8>,
    /// The slot at each index, with spare capacity for a neighborhood that overflows the matrix.
    members: [u32; 128],
    len: usize,
    wedges: WedgeBuffer,
    prefix_xors: Vec<u64>,
    /// Adjacency by matrix index. Only edges within a single neighborhood are guaranteed to be
    /// present.
    pub rows: [BitSet<1>; 64],
    /// The matrix indices of each loaded neighborhood.
    pub neighborhoods: Vec<BitSet<1>>,
}

impl<'a> NeighborhoodMatrix<'a> {
    /// `adjacency` must be symmetric, with sorted rows.
    pub fn new(adjacency: &'a Csr) -> Result<Self> {
        Ok(Self {
            adjacency,
            indices: memory::zeroed(adjacency.row_count())?,
            members: [0; _],
            len: 1,
            wedges: WedgeBuffer::default(),
            prefix_xors: Vec::new(),
            rows: [BitSet::EMPTY; _],
            neighborhoods: Vec::with_capacity(MAX_NEIGHBORHOODS),
        })
    }

    #[inline(always)]
    pub fn slot(&self, index: usize) -> u32 {
        self.members[index]
    }

    /// Clears the matrix and loads as many of `neighborhoods` as fit, at least one. Each must
    /// contain at most [`MAX_MEMBERS`] distinct slots.
    #[inline(always)]
    pub fn load<'b>(&mut self, neighborhoods: impl Iterator<Item = &'b [u32]>) -> Result<()> {
        let (indices, members) = (&mut self.indices[..], &mut self.members);
        self.neighborhoods.clear();
        let (mut len, mut max_size) = (1, 0);
        for neighborhood in neighborhoods.take(MAX_NEIGHBORHOODS) {
            let (mut end, mut set) = (len, BitSet::EMPTY);
            for &slot in neighborhood {
                let index = &mut indices[slot as usize];
                let is_new = *index == 0;
                *index = std::hint::select_unpredictable(is_new, end as u8, *index);
                members[end % members.len()] = slot;
                end += usize::from(is_new);
                set = set.with(usize::from(*index));
            }
            if end > MAX_MEMBERS + 1 {
                members[len..end].iter().for_each(|&slot| indices[slot as usize] = 0);
                break;
            }
            (len, max_size) = (end, max_size.max(neighborhood.len()));
            self.neighborhoods.push(set);
        }
        self.len = len;
        self.read_rows(max_size)
    }

    #[inline(always)]
    fn read_rows(&mut self, max_size: usize) -> Result<()> {
        let members = &self.members[1..self.len];
        let (mut scanned_slots, mut count, mut hubs) = ([0; 64], 0, 0);
        for (&slot, index) in members.iter().zip(1..) {
            let is_scanned_row = should_scan_row(self.adjacency.degree(slot as usize), max_size);
            scanned_slots[count % 64] = slot;
            count += usize::from(is_scanned_row);
            hubs |= u64::from(!is_scanned_row) << index;
        }
        let endpoints = self.wedges.gather(self.adjacency, &scanned_slots[..count], members)?;
        // A row is the XOR of two prefix XORs, so one flat loop builds them all.
        memory::ensure_len(&mut self.prefix_xors, endpoints.len() + 1)?;
        let (indices, mut total) = (&mut self.indices[..], 0);
        for (&endpoint, prefix) in endpoints.iter().zip(&mut self.prefix_xors[1..]) {
            // SAFETY: every adjacency value is a valid slot, and `indices` has an item per slot.
            total ^=
                BIT_BY_INDEX[usize::from(unsafe { *indices.get_unchecked(endpoint as usize) })];
            *prefix = total;
        }
        let mut previous = 0;
        for (&end, index) in self.wedges.row_ends.iter().zip(iter_set_bits(!hubs & !1)) {
            self.rows[index] = BitSet([self.prefix_xors[end] ^ previous]);
            previous = self.prefix_xors[end];
        }
        members.iter().for_each(|&slot| indices[slot as usize] = 0);
        iter_set_bits(hubs).for_each(|hub| self.infer_hub_row(hub, hubs));
        Ok(())
    }

    /// Fills the row of `hub` without scanning its adjacency list. Edges to non-hubs follow by
    /// symmetry; only hub-to-hub edges need a binary search.
    fn infer_hub_row(&mut self, hub: usize, hubs: u64) {
        let with_hub = self.neighborhoods.iter().filter(|set| set.contains(hub));
        let peers = with_hub.fold(0, |any, set| any | set.0[0]) & !(1 << hub);
        let row = self.adjacency.row(self.members[hub] as usize);
        self.rows[hub] = BitSet::EMPTY;
        for other in iter_set_bits(peers) {
            let is_pending_hub = other > hub && hubs >> other & 1 == 1;
            let is_adjacent = if is_pending_hub {
                row.binary_search(&self.members[other]).is_ok()
            } else {
                self.rows[other].contains(hub)
            };
            self.rows[hub].0[0] |= u64::from(is_adjacent) << other;
        }
    }
}
