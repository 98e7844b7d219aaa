//! Reduces a graph before its distances are summed.
//!
//! Pendant trees are folded into their roots, which leaves the 2-core, and twins (vertices with
//! equal neighborhoods) are merged. The eliminated vertices' contribution has a closed form. The
//! remaining vertices are renumbered in BFS order for locality.

use std::collections::HashMap;
use std::ops::Range;

use super::bfs::run_bfs;
use crate::graph::csr::Csr;
use crate::graph::{ABSENT, build_induced_rows};
use crate::runtime::memory;
use crate::{Context, Error, Graph, Result};

/// The vertices that remain to be searched. Each component is a contiguous range in BFS order.
pub struct ReducedGraph {
    /// Rows are unsorted.
    pub adjacency: Csr,
    /// The number of original vertices that each vertex represents.
    pub weights: Vec<u32>,
    /// The index of each original slot in the reduced graph, or [`ABSENT`].
    pub indices: Vec<u32>,
    /// The components that have at least two vertices.
    pub components: Vec<Component>,
    /// The contribution of folded trees and merged twins to the sum over ordered pairs.
    pub eliminated_sum: u128,
    /// The number of connected ordered pairs in the original graph.
    pub pair_count: u128,
}

pub struct Component {
    pub vertices: Range<usize>,
    /// The eccentricity of the component's first vertex.
    pub depth: u32,
}

impl ReducedGraph {
    pub fn new(ctx: &Context, graph: &Graph) -> Result<Self> {
        Self::build(ctx, &graph.adjacency, true)
    }

    /// Renumbers the graph without folding trees or merging twins.
    pub fn renumber_only(ctx: &Context, graph: &Graph) -> Result<Self> {
        Self::build(ctx, &graph.adjacency, false)
    }

    fn build(ctx: &Context, adjacency: &Csr, reduce: bool) -> Result<Self> {
        let n = adjacency.row_count();
        let mut weights = memory::filled(1u32, n)?;
        let mut unvisited = memory::filled(1u8, n)?;
        let folded =
            if reduce { fold_trees(ctx, adjacency, &mut weights, &mut unvisited)? } else { vec![] };
        let mut eliminated_sum =
            if reduce { merge_twins(ctx, adjacency, &mut weights, &mut unvisited)? } else { 0 };

        let mut order = memory::zeroed::<u32>(n + 1)?;
        // The size of each vertex's component in the original graph.
        let mut sizes = memory::zeroed::<u32>(n)?;
        let (mut components, mut len, mut pair_count) = (Vec::new(), 0, 0);
        for start in 0..n {
            ctx.check_interrupt_periodically(start)?;
            if unvisited[start] == 0 {
                continue;
            }
            let mut depth = 0;
            let record_depth = |layer, _| depth = layer;
            let visited_count = run_bfs(
                ctx,
                adjacency,
                start as u32,
                &mut unvisited,
                &mut order[len..],
                record_depth,
            )?;
            let members = &order[len..len + visited_count];
            let size: u32 = members.iter().map(|&slot| weights[slot as usize]).sum();
            members.iter().for_each(|&slot| sizes[slot as usize] = size);
            pair_count += u128::from(size) * u128::from(size - 1);
            if visited_count > 1 {
                memory::push(
                    &mut components,
                    Component { vertices: len..len + visited_count, depth },
                )?;
                len += visited_count;
            }
        }
        order.truncate(len);

        // A folded edge lies on the path of every pair that it separates.
        for &[child, parent] in folded.iter().rev() {
            let (subtree_size, size) = (weights[child as usize], sizes[parent as usize]);
            sizes[child as usize] = size;
            eliminated_sum += 2 * u128::from(subtree_size) * u128::from(size - subtree_size);
        }

        let mut indices = sizes;
        indices.fill(ABSENT);
        order.iter().zip(0..).for_each(|(&slot, index)| indices[slot as usize] = index);
        let adjacency =
            build_induced_rows(ctx, adjacency, &order, |slot| indices[slot as usize], false)?;
        let weights = memory::collect(order.iter().map(|&slot| weights[slot as usize]))?;
        Ok(Self { adjacency, weights, indices, components, eliminated_sum, pair_count })
    }
}

/// Repeatedly folds each leaf into its neighbor. Returns the `[leaf, neighbor]` pairs in folding
/// order.
fn fold_trees(
    ctx: &Context,
    adjacency: &Csr,
    weights: &mut [u32],
    kept: &mut [u8],
) -> Result<Vec<[u32; 2]>> {
    let mut degrees =
        memory::collect((0..adjacency.row_count()).map(|slot| adjacency.degree(slot) as u32))?;
    let mut folded = Vec::new();
    for mut leaf in 0..adjacency.row_count() {
        while degrees[leaf] == 1 {
            ctx.check_interrupt_periodically(folded.len())?;
            let mut neighbors = adjacency.row(leaf).iter().map(|&slot| slot as usize);
            let parent = neighbors.find(|&slot| kept[slot] == 1).expect("a leaf has one neighbor");
            (degrees[leaf], kept[leaf]) = (0, 0);
            degrees[parent] -= 1;
            weights[parent] += weights[leaf];
            memory::push(&mut folded, [leaf as u32, parent as u32])?;
            leaf = parent;
        }
    }
    Ok(folded)
}

/// Merges each group of twins around hubs into one representative, and returns the sum of distances
/// within the groups. Twins are at distance 2 from each other, and equidistant from every other
/// vertex.
fn merge_twins(
    ctx: &Context,
    adjacency: &Csr,
    weights: &mut [u32],
    kept: &mut [u8],
) -> Result<u128> {
    const MIN_HUB_DEGREE: usize = 64;
    let mut representatives = HashMap::with_hasher(foldhash::fast::RandomState::default());
    let mut twin_distance_sum = 0;
    for (slot, kept) in kept.iter_mut().enumerate() {
        ctx.check_interrupt_periodically(slot)?;
        let row @ &[a, .., b] = adjacency.row(slot) else { continue };
        if *kept == 0
            || row.len() > MIN_HUB_DEGREE
            || adjacency.degree(a as usize).min(adjacency.degree(b as usize)) < MIN_HUB_DEGREE
        {
            continue;
        }
        let bytes = 48 * representatives.len() as u128;
        representatives.try_reserve(1).map_err(|_| Error::OutOfMemory { bytes })?;
        // A twin's weight is 1: all of its neighbors lie on a cycle, so no tree was folded into it.
        let representative = *representatives.entry(row).or_insert(slot);
        if representative != slot {
            twin_distance_sum += 4 * u128::from(weights[representative]);
            weights[representative] += 1;
            *kept = 0;
        }
    }
    Ok(twin_distance_sum)
}
