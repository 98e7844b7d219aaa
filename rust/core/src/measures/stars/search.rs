//! Maximum independent set of a small graph stored as a bit matrix, by branch and bound.
//!
//! This applies the coloring bound for cliques (Tomita and Seki, "An Efficient Branch-and-Bound
//! Algorithm for Finding a Maximum Clique", DMTCS 2003) to the complement. An independent set has
//! at most one vertex per clique, so a set larger than `k` must include a vertex outside any `k`
//! cliques, and the search branches only on those. A vertex of remaining degree at most 1 is always
//! in some optimal solution.

use super::set::BitSet;
use crate::Context;
use crate::runtime::simd::Simd;

/// Operations between two interrupt checks.
const INTERRUPT_CHECK_INTERVAL: i64 = 1 << 22;

pub struct BranchAndBound<'a, const WORDS: usize> {
    ctx: &'a Context<'a>,
    rows: &'a [BitSet<WORDS>],
    /// The size to exceed: the larger of `floor` and the size of `best`.
    pub size: u32,
    /// The largest set found, or empty if none exceeded `floor`.
    pub best: BitSet<WORDS>,
    target_size: u32,
    /// The remaining word operations. Negative if the search was aborted.
    pub budget: i64,
    next_check: i64,
}

impl<'a, const WORDS: usize> BranchAndBound<'a, WORDS> {
    /// Searches `candidates` for an independent set larger than `floor`, stopping at `target_size`.
    #[inline(always)]
    pub fn run(
        ctx: &'a Context<'a>,
        simd: impl Simd,
        rows: &'a [BitSet<WORDS>],
        candidates: BitSet<WORDS>,
        floor: u32,
        target_size: u32,
        budget: i64,
    ) -> Self {
        let mut search = Self {
            ctx,
            rows,
            size: floor,
            best: BitSet::EMPTY,
            target_size,
            budget,
            next_check: budget - INTERRUPT_CHECK_INTERVAL,
        };
        if !remove_cliques(rows, candidates, floor).is_empty()
            && let Some((taken, free)) = search.take_min_degree(candidates)
        {
            search.branch(simd, taken, free);
        }
        search
    }

    #[inline(always)]
    fn update_best(&mut self, set: BitSet<WORDS>) {
        if set.len() > self.size {
            (self.size, self.best) = (set.len(), set);
        }
    }

    /// Finds an initial solution with the minimum-degree greedy heuristic.
    ///
    /// A simplicial vertex, whose neighbors form a clique, is in some maximum set. Returns the
    /// taken and free vertices before the first non-simplicial choice, or `None` if the solution is
    /// optimal.
    #[inline(always)]
    fn take_min_degree(
        &mut self,
        mut free: BitSet<WORDS>,
    ) -> Option<(BitSet<WORDS>, BitSet<WORDS>)> {
        let (mut taken, mut branch_point) = (BitSet::EMPTY, None);
        while !free.is_empty() {
            let mut min_key = u32::MAX;
            for vertex in free {
                min_key = min_key.min((self.rows[vertex] & free).len() << 16 | vertex as u32);
            }
            let vertex = min_key as usize & 0xffff;
            if branch_point.is_none() && !is_clique(self.rows, self.rows[vertex] & free) {
                branch_point = Some((taken, free));
            }
            (taken, free) = (taken.with(vertex), free.without(vertex) - self.rows[vertex]);
        }
        self.update_best(taken);
        branch_point
    }

    fn branch(&mut self, simd: impl Simd, mut taken: BitSet<WORDS>, mut free: BitSet<WORDS>) {
        simd.run(
            #[inline(always)]
            || {
                let rows = self.rows;
                self.budget -= i64::from(free.len() + 4) * WORDS as i64;
                if self.budget < self.next_check {
                    self.next_check = self.budget - INTERRUPT_CHECK_INTERVAL;
                    // An interrupt only aborts the search here. The context reports the error
                    // later.
                    self.budget = self.ctx.check_interrupt().map_or(-1, |()| self.budget);
                }
                let mut unvisited = free;
                while let Some(vertex) = unvisited.next() {
                    let neighbors = rows[vertex] & free;
                    if neighbors.len() <= 1 {
                        (taken, free) = (taken.with(vertex), free.without(vertex) - neighbors);
                        unvisited = unvisited & free;
                    }
                }
                self.update_best(taken);
                for vertex in remove_cliques(rows, free, self.size - taken.len()) {
                    if self.size >= self.target_size || self.budget < 0 {
                        return;
                    }
                    free = free.without(vertex);
                    let rest = free - rows[vertex];
                    self.budget -= i64::from(rest.len()) * WORDS as i64;
                    let deficit = self.size - taken.len();
                    if deficit == 0 || !remove_cliques(rows, rest, deficit - 1).is_empty() {
                        self.branch(simd, taken.with(vertex), rest);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn is_clique<const WORDS: usize>(rows: &[BitSet<WORDS>], members: BitSet<WORDS>) -> bool {
    let mut common = members;
    for member in members {
        common = common & rows[member].with(member);
    }
    common == members
}

/// Returns `free` without `clique_count` greedily grown cliques.
#[inline(always)]
pub fn remove_cliques<const WORDS: usize>(
    rows: &[BitSet<WORDS>],
    mut free: BitSet<WORDS>,
    clique_count: u32,
) -> BitSet<WORDS> {
    for _ in 0..clique_count.min(free.len()) {
        let mut extensions = free;
        while let Some(vertex) = extensions.first() {
            (free, extensions) = (free.without(vertex), extensions & rows[vertex]);
        }
    }
    free
}
