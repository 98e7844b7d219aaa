//! Features for the scatter score: the proximity of each neighbor of a vertex to the other
//! neighbors, in the graph without that vertex. A bot's neighbors are random, so their proximity is
//! low.
//!
//! At most [`MAX_ROW_SAMPLE`] entries of any row are read, which bounds the cost of a hub.
//!
//! Memory: a few words per probe edge, one bit per vertex, and up to 8 MiB per thread.

pub mod classes;
pub mod max_cut;
mod regions;
mod slot_map;
pub mod triangle_free;
mod walks;

use bytemuck::Zeroable;

use self::slot_map::{DenseSlotMap, HashSlotMap, SlotMap, should_use_dense_map};
use self::walks::{OneStepWalks, TwoStepWalks};
use crate::graph::csr::Csr;
use crate::measures::probes::Probes;
use crate::runtime::bitmap::Bitmap;
use crate::runtime::memory;
use crate::runtime::simd::{dispatch, prefetch};
use crate::{Context, Graph, Result};

pub const MAX_ROW_SAMPLE: usize = 32;
const EDGES_PER_TASK: usize = 512;

/// The features of the edge from a probe's center to one neighbor.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EdgeFeatures {
    /// The neighbor's degree, excluding the center.
    pub degree: f32,
    /// The total weight of the paths of length 1, 2, 3 and 4 to the probe's other neighbors.
    pub path_weights: [f32; 4],
}

// SAFETY: it is five floats, with no padding.
unsafe impl Zeroable for EdgeFeatures {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for EdgeFeatures {}

/// The slots that no path may pass through.
#[derive(Clone, Copy)]
struct PathFilter<'a> {
    center: u32,
    hidden: Option<&'a Bitmap>,
}

impl PathFilter<'_> {
    /// Writes up to [`MAX_ROW_SAMPLE`] evenly spaced neighbors of `vertex` to `out`, skipping the
    /// excluded slots. Returns their count.
    #[inline(always)]
    fn sample_neighbors(self, adjacency: &Csr, vertex: u32, out: &mut [u32]) -> usize {
        let (row, out) = (adjacency.row(vertex as usize), &mut out[..MAX_ROW_SAMPLE]);
        let (stride, mut index, mut count) = (row.len().div_ceil(MAX_ROW_SAMPLE), 0, 0);
        while let Some(&slot) = row.get(index) {
            let is_hidden = self.hidden.is_some_and(|hidden| hidden.contains(slot as usize));
            out[count % MAX_ROW_SAMPLE] = slot;
            count += usize::from((slot != self.center) & !is_hidden);
            index += stride;
        }
        count
    }
}

/// Returns the set of slots of `ids`, or `None` if `ids` is empty.
fn build_slot_set(ctx: &Context, graph: &Graph, ids: &[u32]) -> Result<Option<Bitmap>> {
    (!ids.is_empty())
        .then(|| Bitmap::from_members(graph.vertex_count(), &graph.find_slots(ctx, ids)?))
        .transpose()
}

/// Returns the features of each edge, in the order of `probes.neighbors`. The weights of lengths 3
/// and 4 are 0 unless `include_long_paths`.
pub fn compute_path_weights(
    ctx: &Context,
    graph: &Graph,
    probes: Probes,
    include_long_paths: bool,
) -> Result<Vec<EdgeFeatures>> {
    let compute = if should_use_dense_map(graph.vertex_count(), probes.neighbors.len()) {
        compute_path_weights_with::<DenseSlotMap>
    } else {
        compute_path_weights_with::<HashSlotMap>
    };
    compute(ctx, graph, probes, include_long_paths)
}

fn compute_path_weights_with<Map: SlotMap>(
    ctx: &Context,
    graph: &Graph,
    probes: Probes,
    include_long_paths: bool,
) -> Result<Vec<EdgeFeatures>> {
    map_probe_edges(
        ctx,
        graph,
        probes,
        |scratch: &mut (Map, OneStepWalks, TwoStepWalks), center, neighbors, out| {
            let ((slot_map, one_step, two_step), filter) =
                (scratch, PathFilter { center, hidden: None });
            dispatch!(ctx.simd_level, _ => {
                one_step.run((&graph.adjacency, slot_map), filter, neighbors, out)?;
                slot_map.clear_slots(one_step.ends().iter().copied());
                if include_long_paths {
                    two_step.run((&graph.adjacency, slot_map, one_step), filter, neighbors, out)?;
                }
                Ok(())
            })
        },
    )
}

/// Calls `compute(scratch, center, neighbors, out)` for each probe, with vertices as slots. Returns
/// the outputs in the order of `probes.neighbors`.
fn map_probe_edges<T: Zeroable + Send, Scratch: Default + Send>(
    ctx: &Context,
    graph: &Graph,
    probes: Probes,
    compute: impl Fn(&mut Scratch, u32, &[u32], &mut [T]) -> Result<()> + Sync,
) -> Result<Vec<T>> {
    let (adjacency, offsets) = (&graph.adjacency, probes.offsets()?);
    let (centers, neighbors) = probes.find_slots(ctx, graph)?;
    let mut out = memory::zeroed::<T>(neighbors.len())?;
    let mut remaining = &mut out[..];
    let mut work_items = memory::collect(centers.iter().enumerate().map(|(index, &center)| {
        let row = &neighbors[offsets[index]..offsets[index + 1]];
        (center, row, remaining.split_off_mut(..row.len()).expect("one output per neighbor"))
    }))?;
    // Process probes in slot order: consecutive probes then tend to read the same rows.
    work_items.sort_unstable_by_key(|&(center, ..)| center);
    let task_size = EDGES_PER_TASK.div_ceil(neighbors.len() / work_items.len().max(1) + 1);
    let init = || Ok(Scratch::default());
    ctx.fold(work_items.chunks_mut(task_size), init, |scratch, mut task| {
        while let Some((center, neighbors, out)) = task.split_off_first_mut() {
            if let [(_, next, _), (_, after_next, _), ..] = task {
                next.iter().for_each(|&slot| adjacency.prefetch_row(slot as usize));
                after_next.iter().for_each(|&slot| prefetch(adjacency.offsets(), slot as usize));
            }
            compute(scratch, *center, neighbors, out)?;
        }
        Ok(())
    })?;
    Ok(out)
}
