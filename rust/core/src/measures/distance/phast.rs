//! PHAST (Delling, Goldberg, Nowatzyk and Werneck, "PHAST: Hardware-Accelerated Shortest Path
//! Trees", IPDPS 2011), from many sources at once.
//!
//! A search goes up the arcs of a [`Hierarchy`], and one linear sweep then takes the distances down
//! to every node. Distance is symmetric, so the sweep can stop when it reaches the sources.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::hierarchy::Hierarchy;
use crate::runtime::memory;
use crate::runtime::simd::{INFINITE_LANES, Lanes, PathLength, Simd};
use crate::{Context, Result};

const VECTORS_PER_ROW: usize = 8;
const MAX_BATCH_SIZE: usize = size_of::<DistanceRow>();

/// One distance per source.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct DistanceRow([Lanes; VECTORS_PER_ROW]);

const UNREACHED: DistanceRow = DistanceRow([INFINITE_LANES; _]);

/// Per-worker buffers for PHAST searches.
pub struct Phast<'a, L> {
    hierarchy: &'a Hierarchy<L>,
    registers: Vec<DistanceRow>,
    is_reached: Vec<bool>,
    /// The nodes reached by the upward search and their distances, in descending node order.
    upward: Vec<(usize, DistanceRow)>,
}

impl<'a, L: PathLength> Phast<'a, L> {
    /// The maximum number of sources per call to [`Self::run`].
    pub const BATCH_SIZE: usize = VECTORS_PER_ROW * L::PER_VECTOR;

    pub fn new(hierarchy: &'a Hierarchy<L>) -> Result<Self> {
        let registers = memory::filled(UNREACHED, hierarchy.register_count)?;
        Ok(Self {
            hierarchy,
            registers,
            is_reached: memory::zeroed(hierarchy.nodes.len())?,
            upward: memory::with_capacity(16 * Self::BATCH_SIZE)?,
        })
    }

    /// Returns the weighted sum of distances over the ordered pairs whose later node is in
    /// `sources`.
    #[inline(always)]
    pub fn run(&mut self, ctx: &Context, simd: impl Simd, sources: Range<usize>) -> Result<u128> {
        self.search_upward(simd, sources.clone())?;
        let mut total = 0;
        for (targets, multiplicity) in [(0..sources.start, 2), (sources.clone(), 1)] {
            let sums = self.sweep_downward(ctx, simd, targets)?;
            let source_sums = self.hierarchy.nodes[sources.clone()].iter().zip(sums);
            total += multiplicity
                * source_sums
                    .map(|(node, sum)| u128::from(node.weight) * u128::from(sum))
                    .sum::<u128>();
        }
        Ok(total)
    }

    #[inline(always)]
    fn search_upward(&mut self, simd: impl Simd, sources: Range<usize>) -> Result<()> {
        let (hierarchy, registers, is_reached) =
            (self.hierarchy, &mut self.registers[..], &mut self.is_reached[..]);
        for index in (0..sources.end).rev() {
            let is_source = index >= sources.start;
            if !is_reached[index] && !is_source {
                continue;
            }
            let node = &hierarchy.nodes[index];
            let mut row = if std::mem::take(&mut is_reached[index]) {
                registers[node.register as usize]
            } else {
                UNREACHED
            };
            if is_source {
                cast_slice_mut(&mut row.0)[index - sources.start] = L::from(0);
            }
            for arc in hierarchy.arcs(node) {
                let target_row = &mut registers[arc.register as usize];
                // A register holds stale data until its node is reached. A select saves a branch.
                let was_reached = std::mem::replace(&mut is_reached[arc.node as usize], true);
                let mut current =
                    *std::hint::select_unpredictable(was_reached, &*target_row, &UNREACHED);
                current.relax(simd, &row, arc.length);
                *target_row = current;
            }
            memory::push(&mut self.upward, (index, row))?;
        }
        Ok(())
    }

    /// Returns each source's sum of distances to `targets`, weighted by target.
    #[inline(always)]
    fn sweep_downward(
        &mut self,
        ctx: &Context,
        simd: impl Simd,
        targets: Range<usize>,
    ) -> Result<[u64; MAX_BATCH_SIZE]> {
        let (registers, mut sums) = (&mut self.registers[..], WeightedSums::<L>::new());
        for (index, node) in targets.clone().zip(&self.hierarchy.nodes[targets]) {
            ctx.check_interrupt_periodically(index)?;
            let mut row =
                self.upward.pop_if(|last| last.0 == index).map_or(UNREACHED, |last| last.1);
            for arc in self.hierarchy.arcs(node) {
                row.relax(simd, &registers[arc.register as usize], arc.length);
            }
            registers[node.register as usize] = row;
            sums.add(cast_slice(&registers[node.register as usize].0), node.weight);
        }
        sums.flush();
        Ok(sums.totals)
    }
}

impl DistanceRow {
    #[inline(always)]
    fn relax(&mut self, simd: impl Simd, via: &DistanceRow, length: impl PathLength) {
        for (current, &via) in self.0.iter_mut().zip(&via.0) {
            *current = simd.relax(*current, via, length);
        }
    }
}

/// Per-source weighted sums. They accumulate in `L::Wide`, and are flushed to `totals` before they
/// can overflow.
#[repr(C, align(64))]
struct WeightedSums<L: PathLength> {
    partial: [L::Wide; MAX_BATCH_SIZE],
    totals: [u64; MAX_BATCH_SIZE],
    /// The weight that can be added to `partial` without overflow.
    remaining_weight: u32,
}

impl<L: PathLength> WeightedSums<L> {
    #[inline(always)]
    fn new() -> Self {
        Self {
            partial: [L::Wide::zeroed(); _],
            totals: [0; _],
            remaining_weight: L::INFINITY.into(),
        }
    }

    #[inline(always)]
    fn add(&mut self, lengths: &[L], mut weight: u32) {
        while weight > 0 {
            let added_weight = weight.min(self.remaining_weight);
            let factor = L::Wide::from(L::from_clamped(added_weight));
            for (sum, &length) in self.partial.iter_mut().zip(lengths) {
                *sum += L::Wide::from(length) * factor;
            }
            (weight, self.remaining_weight) =
                (weight - added_weight, self.remaining_weight - added_weight);
            if self.remaining_weight == 0 {
                self.flush();
            }
        }
    }

    #[inline(always)]
    fn flush(&mut self) {
        for (total, partial) in self.totals.iter_mut().zip(&mut self.partial) {
            *total += std::mem::replace(partial, L::Wide::zeroed()).into();
        }
        self.remaining_weight = L::INFINITY.into();
    }
}
