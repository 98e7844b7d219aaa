//! Adjacency lists for a neighborhood that is too large for one word per row.
//!
//! The neighborhood of a hub is usually sparse. Repeatedly taking vertices of degree at most 1
//! removes most of it, and the remaining components usually fit in a bit matrix.

use crate::graph::csr::{Block, Csr};
use crate::measures::wedges::should_scan_row;
use crate::runtime::memory;
use crate::{Context, Result};

/// The subgraph induced by a neighborhood. Vertices are indices into the center's row.
#[derive(Default)]
pub struct SparseNeighborhood {
    pub rows: Block,
    /// The remaining degree plus one, or 0 once the vertex is removed.
    live_degrees: Vec<u32>,
    /// For each slot in the graph, its index plus one, or 0 if it is not in the neighborhood.
    indices: Vec<u32>,
    pub stack: Vec<u32>,
}

impl SparseNeighborhood {
    /// Loads the subgraph induced by `neighbors`. Returns false, without loading, if that would
    /// exceed `budget` steps.
    pub fn load(&mut self, adjacency: &Csr, neighbors: &[u32], budget: i64) -> Result<bool> {
        let steps =
            neighbors.iter().map(|&slot| adjacency.degree(slot as usize).min(16 * neighbors.len()));
        if steps.sum::<usize>() > budget as usize + 16 * neighbors.len() {
            return Ok(false);
        }
        self.rows.clear();
        self.with_indices(adjacency, neighbors, |this| {
            let indices = &this.indices;
            neighbors.iter().try_for_each(|&slot| {
                let row = adjacency.row(slot as usize);
                if should_scan_row(row.len(), neighbors.len()) {
                    let index = |slot: u32| indices[slot as usize];
                    this.rows
                        .push_filtered(row, |slot| (index(slot).wrapping_sub(1), index(slot) > 0))
                } else {
                    let is_adjacent = |slot| row.binary_search(&slot).is_ok();
                    this.rows.push_filtered(neighbors, |slot| {
                        (indices[slot as usize] - 1, is_adjacent(slot))
                    })
                }
            })
        })?;
        self.live_degrees.clear();
        memory::reserve(&mut self.live_degrees, neighbors.len())?;
        self.live_degrees
            .extend((0..neighbors.len()).map(|index| self.rows.row(index).len() as u32 + 1));
        Ok(true)
    }

    fn with_indices(
        &mut self,
        adjacency: &Csr,
        neighbors: &[u32],
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.indices.is_empty() {
            self.indices = memory::zeroed(adjacency.row_count())?;
        }
        neighbors.iter().zip(1..).for_each(|(&slot, index)| self.indices[slot as usize] = index);
        let result = work(self);
        neighbors.iter().for_each(|&slot| self.indices[slot as usize] = 0);
        result
    }

    /// Appends to `leaves` each vertex of `order` that is not adjacent to an earlier leaf, up to
    /// `target_size` leaves. Reads only the leaves' rows, so it does not require [`Self::load`].
    pub fn take_first_fit(
        &mut self,
        ctx: &Context,
        adjacency: &Csr,
        order: &[u32],
        target_size: u32,
        leaves: &mut Vec<u32>,
    ) -> Result<()> {
        self.with_indices(adjacency, order, |this| {
            for (step, &slot) in order.iter().enumerate() {
                ctx.check_interrupt_periodically(step)?;
                if this.indices[slot as usize] == 0 || leaves.len() >= target_size as usize {
                    continue;
                }
                leaves.push(slot);
                let row = adjacency.row(slot as usize);
                let mut exclude = |&neighbor: &u32| this.indices[neighbor as usize] = 0;
                if should_scan_row(row.len(), order.len()) {
                    row.iter().for_each(&mut exclude);
                } else {
                    order
                        .iter()
                        .filter(|neighbor| row.binary_search(neighbor).is_ok())
                        .for_each(exclude);
                }
            }
            Ok(())
        })
    }

    /// Repeatedly passes a vertex of remaining degree at most 1 to `on_take`, and removes it and
    /// its neighbor.
    pub fn take_pendants(&mut self, mut on_take: impl FnMut(usize)) -> Result<()> {
        self.stack.clear();
        memory::reserve(&mut self.stack, self.live_degrees.len())?;
        self.stack.extend(
            (0..self.live_degrees.len() as u32)
                .filter(|&index| self.live_degrees[index as usize] <= 2),
        );
        while let Some(pendant) = self.stack.pop() {
            if std::mem::take(&mut self.live_degrees[pendant as usize]) == 0 {
                continue;
            }
            on_take(pendant as usize);
            let row = self.rows.row(pendant as usize);
            let Some(&dropped) = row.iter().find(|&&index| self.live_degrees[index as usize] > 0)
            else {
                continue;
            };
            self.live_degrees[dropped as usize] = 0;
            for &neighbor in self.rows.row(dropped as usize) {
                let degree = &mut self.live_degrees[neighbor as usize];
                *degree = degree.saturating_sub(1);
                if *degree == 2 {
                    self.stack.push(neighbor);
                }
            }
        }
        Ok(())
    }

    /// Removes the remaining component of `start`, and stores it in `stack` in ascending order of
    /// degree.
    pub fn pop_component(&mut self, start: usize) {
        self.stack.clear();
        if std::mem::take(&mut self.live_degrees[start]) > 0 {
            self.stack.push(start as u32);
        }
        let mut next = 0;
        while let Some(&vertex) = self.stack.get(next) {
            let row = self.rows.row(vertex as usize).iter();
            self.stack.extend(
                row.filter(|&&index| std::mem::take(&mut self.live_degrees[index as usize]) > 0),
            );
            next += 1;
        }
        self.stack.sort_unstable_by_key(|&vertex| (self.rows.row(vertex as usize).len(), vertex));
    }
}
