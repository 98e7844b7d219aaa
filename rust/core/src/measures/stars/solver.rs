//! Computes one vertex's star: builds its neighborhood, and selects an algorithm by its size.

use std::ops::Range;

use super::matrix::{MAX_MEMBERS, NeighborhoodMatrix};
use super::search::BranchAndBound;
use super::set::BitSet;
use super::sparse::SparseNeighborhood;
use super::{Method, Query, Star, greedy};
use crate::runtime::memory;
use crate::runtime::simd::Simd;
use crate::{Context, Graph, Result};

/// The maximum number of vertices in a bit matrix.
const MAX_MATRIX_SIZE: usize = 1024;
/// Clique removal takes cubic time and recurses once per vertex. Larger neighborhoods use first
/// fit.
const MAX_GREEDY_SIZE: usize = 256;

/// Per-worker solver state.
pub struct Solver<'a> {
    graph: &'a Graph,
    query: Query,
    /// The leaf slots from the last [`Self::solve_neighborhood`], if the star exceeded the floor.
    pub leaves: Vec<u32>,
    matrix: NeighborhoodMatrix<'a>,
    /// The slots whose neighborhoods are in the matrix.
    loaded: Range<usize>,
    order: Vec<u32>,
    sparse: SparseNeighborhood,
    row_by_index: Vec<u32>,
    /// The last vertex with more than [`MAX_MEMBERS`] neighbors that all form a clique.
    last_simplicial: Option<usize>,
}

impl<'a> Solver<'a> {
    pub fn new(graph: &'a Graph, query: Query) -> Result<Self> {
        Ok(Self {
            graph,
            query,
            leaves: Vec::new(),
            matrix: NeighborhoodMatrix::new(&graph.adjacency)?,
            loaded: 0..0,
            order: Vec::new(),
            sparse: SparseNeighborhood::default(),
            row_by_index: Vec::new(),
            last_simplicial: None,
        })
    }

    /// Returns the star of `slots.start`. The rest of `slots` are the upcoming queries, which are
    /// preloaded.
    ///
    /// A star of at most `floor` leaves may be reported as any size up to `floor`. `floor` must not
    /// decrease between calls.
    #[inline(always)]
    pub fn solve(
        &mut self,
        ctx: &Context,
        simd: impl Simd,
        slots: Range<usize>,
        floor: u32,
    ) -> Result<Star> {
        let (adjacency, slot) = (&self.graph.adjacency, slots.start);
        let neighbors = adjacency.row(slot);
        if neighbors.len() <= MAX_MEMBERS {
            if !self.loaded.contains(&slot) {
                let degree_range = floor as usize + 1..=MAX_MEMBERS;
                self.matrix.load(slots.map(|slot| {
                    adjacency.prefetch_neighbor_rows(slot);
                    if degree_range.contains(&adjacency.degree(slot)) {
                        adjacency.row(slot)
                    } else {
                        &[]
                    }
                }))?;
                self.loaded = slot..slot + self.matrix.neighborhoods.len();
            }
            let (leaves, exact) = self.solve_small(ctx, simd, slot - self.loaded.start, floor);
            return Ok(self.make_star(leaves.len(), exact));
        }
        // Solving each member of a large clique would take cubic time. A twin of a vertex whose
        // neighbors form a clique has the same star, of one leaf.
        if self.last_simplicial.is_some_and(|member| self.are_twins(member, slot)) {
            return Ok(Star { size: 1, exact: true });
        }
        let star = self.solve_neighborhood(ctx, simd, neighbors, floor)?;
        if star == (Star { size: 1, exact: true }) {
            self.last_simplicial = Some(slot);
        }
        Ok(star)
    }

    /// Like [`Self::solve`], for any sorted list of slots. Also sets [`Self::leaves`].
    #[inline(always)]
    pub fn solve_neighborhood(
        &mut self,
        ctx: &Context,
        simd: impl Simd,
        neighbors: &[u32],
        floor: u32,
    ) -> Result<Star> {
        self.leaves.clear();
        if neighbors.len() <= floor as usize {
            return Ok(Star { size: 0, exact: true });
        }
        memory::reserve(&mut self.leaves, neighbors.len())?;
        let exact = if neighbors.len() <= MAX_MEMBERS {
            self.matrix.load([neighbors].into_iter())?;
            self.loaded = 0..0;
            let (leaves, exact) = self.solve_small(ctx, simd, 0, floor);
            self.leaves.extend(leaves.map(|index| self.matrix.slot(index)));
            exact
        } else {
            ctx.check_interrupt()?;
            self.solve_large(ctx, simd, neighbors)?
                || (self.leaves.len() == 1 && self.is_clique(neighbors))
        };
        self.leaves.truncate(self.query.cap as usize);
        Ok(self.make_star(self.leaves.len() as u32, exact))
    }

    #[inline(always)]
    fn make_star(&self, leaf_count: u32, exact: bool) -> Star {
        Star { size: leaf_count.min(self.query.cap), exact: exact || leaf_count >= self.query.cap }
    }

    fn is_clique(&self, neighbors: &[u32]) -> bool {
        neighbors.iter().all(|member| {
            let mut row = self.graph.adjacency.row(*member as usize).iter();
            neighbors
                .iter()
                .all(|other| other == member || row.find(|&slot| slot >= other) == Some(other))
        })
    }

    fn are_twins(&self, a: usize, b: usize) -> bool {
        let neighbors_except = |vertex: usize, excluded: usize| {
            self.graph.adjacency.row(vertex).iter().filter(move |&&slot| slot as usize != excluded)
        };
        neighbors_except(a, b).eq(neighbors_except(b, a))
    }

    /// Sorts by id, because the greedy result depends on the order and slot order would leak the
    /// geometry.
    fn sort_by_id(&mut self, neighbors: &[u32]) -> Result<()> {
        self.order.clear();
        memory::reserve(&mut self.order, neighbors.len())?;
        self.order.extend(0..neighbors.len() as u32);
        self.order.sort_unstable_by_key(|&index| self.graph.id(neighbors[index as usize] as usize));
        Ok(())
    }

    /// Solves one loaded neighborhood. Returns the leaves' matrix indices and whether the result is
    /// exact.
    #[inline(always)]
    fn solve_small(
        &self,
        ctx: &Context,
        simd: impl Simd,
        neighborhood_index: usize,
        floor: u32,
    ) -> (BitSet<1>, bool) {
        let (rows, candidates) = (&self.matrix.rows, self.matrix.neighborhoods[neighborhood_index]);
        let Query { method, cap, budget, .. } = self.query;
        if method == Method::Exact {
            let search = BranchAndBound::run(ctx, simd, rows, candidates, floor, cap, budget);
            return (search.best, search.budget >= 0);
        }
        greedy::solve_in_id_order(rows, candidates, floor, |index| {
            self.graph.id(self.matrix.slot(index) as usize)
        })
    }

    fn solve_large(&mut self, ctx: &Context, simd: impl Simd, neighbors: &[u32]) -> Result<bool> {
        let (adjacency, Query { cap, method, mut budget, .. }) =
            (&self.graph.adjacency, self.query);
        let take_first_fit = |this: &mut Self| {
            this.sort_by_id(neighbors)?;
            this.order.iter_mut().for_each(|index| *index = neighbors[*index as usize]);
            this.sparse.take_first_fit(ctx, adjacency, &this.order, cap, &mut this.leaves)?;
            Ok(this.leaves.len() == neighbors.len())
        };
        if method == Method::Greedy {
            if neighbors.len() > MAX_GREEDY_SIZE
                || !self.sparse.load(adjacency, neighbors, budget)?
            {
                return take_first_fit(self);
            }
            self.sort_by_id(neighbors)?;
            return self.solve_component(ctx, simd, neighbors, &mut budget);
        }
        if (cap as usize) < neighbors.len() {
            self.sparse.take_first_fit(ctx, adjacency, neighbors, cap, &mut self.leaves)?;
            if self.leaves.len() == cap as usize {
                return Ok(true);
            }
            self.leaves.clear();
        }
        if !self.sparse.load(adjacency, neighbors, budget)? {
            return take_first_fit(self);
        }
        self.sparse.take_pendants(|index| self.leaves.push(neighbors[index]))?;
        let mut exact = true;
        for start in 0..neighbors.len() {
            ctx.check_interrupt_periodically(start)?;
            self.sparse.pop_component(start);
            if self.sparse.stack.is_empty() || self.leaves.len() >= cap as usize {
                continue;
            }
            self.order.clear();
            memory::reserve(&mut self.order, neighbors.len())?;
            self.order.extend(&self.sparse.stack);
            if self.order.len() <= MAX_MATRIX_SIZE {
                exact &= self.solve_component(ctx, simd, neighbors, &mut budget)?;
            } else {
                self.order.iter_mut().for_each(|index| *index = neighbors[*index as usize]);
                self.sparse.take_first_fit(ctx, adjacency, &self.order, cap, &mut self.leaves)?;
                exact = false;
            }
        }
        Ok(exact)
    }

    /// Solves the indices in `order`, which must have no edge to any other remaining vertex.
    fn solve_component(
        &mut self,
        ctx: &Context,
        simd: impl Simd,
        neighbors: &[u32],
        budget: &mut i64,
    ) -> Result<bool> {
        match self.order.len() {
            ..=64 => self.solve_matrix::<1>(ctx, simd, neighbors, budget),
            65..=128 => self.solve_matrix::<2>(ctx, simd, neighbors, budget),
            129..=256 => self.solve_matrix::<4>(ctx, simd, neighbors, budget),
            _ => self.solve_matrix::<{ MAX_MATRIX_SIZE / 64 }>(ctx, simd, neighbors, budget),
        }
    }

    fn solve_matrix<const WORDS: usize>(
        &mut self,
        ctx: &Context,
        simd: impl Simd,
        neighbors: &[u32],
        budget: &mut i64,
    ) -> Result<bool> {
        let row_of = &mut self.row_by_index;
        memory::ensure_len(row_of, neighbors.len())?;
        self.order.iter().zip(1..).for_each(|(&index, row)| row_of[index as usize] = row);
        let rows = memory::collect(self.order.iter().map(|&index| {
            let component_neighbors = self.sparse.rows.row(index as usize).iter();
            let component_neighbors =
                component_neighbors.filter_map(|&other| row_of[other as usize].checked_sub(1));
            component_neighbors.fold(BitSet::<WORDS>::EMPTY, |set, row| set.with(row as usize))
        }))?;
        self.order.iter().for_each(|&index| row_of[index as usize] = 0);
        if self.query.method == Method::Greedy {
            let (independent, exact) = greedy::run_clique_removal(&rows);
            self.leaves.extend(independent.map(|row| neighbors[self.order[row] as usize]));
            return Ok(exact);
        }
        let target_size = self.query.cap - self.leaves.len() as u32;
        let search = simd.run(
            #[inline(always)]
            || {
                BranchAndBound::run(
                    ctx,
                    simd,
                    &rows,
                    BitSet::from_len(rows.len()),
                    0,
                    target_size,
                    *budget,
                )
            },
        );
        self.leaves.extend(search.best.map(|row| neighbors[self.order[row] as usize]));
        *budget = search.budget;
        Ok(search.budget >= 0)
    }
}
