//! Classifies probe edges by the neighbor's degree and by its proximity to the other neighbors.

use super::regions::{AlternativePath, Regions};
use super::slot_map::{DenseSlotMap, HashSlotMap, SlotMap, should_use_dense_map};
use super::walks::OneStepWalks;
use super::{EdgeFeatures, MAX_ROW_SAMPLE, PathFilter, build_slot_set, map_probe_edges};
use crate::measures::probes::{Probes, compute_offsets};
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range};
use crate::runtime::error::require;
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Graph, Result};

/// The lower bound of each degree bin after the first.
const DEGREE_THRESHOLDS: [f32; 7] = [2.0, 4.0, 9.0, 17.0, 33.0, 129.0, 513.0];
/// An edge's class is `proximity bin * DEGREE_BINS + degree bin`.
pub const DEGREE_BINS: u8 = DEGREE_THRESHOLDS.len() as u8 + 1;
/// Bin boundaries for the number of edges scanned to find an alternative path, in descending order.
const PATH_COST_THRESHOLDS: [u32; 4] = [63, 31, 7, 3];
/// The lower bound of each bin after the first, for the ratio of observed to expected path weight.
const WEIGHT_RATIO_THRESHOLDS: [f32; 6] = [0.08, 0.32, 1.3, 5.2, 21.0, 83.0];
/// The weight of a direct edge relative to two-step paths. It is low because hubs are often
/// adjacent at random.
const DIRECT_EDGE_WEIGHT: f32 = 0.3;

/// The proximity bins, in increasing order: leaf, dead end, budget exhausted, alternative paths of
/// decreasing cost, and path weights of increasing ratio.
pub const LEAF: u8 = 0;
const DEAD_END: u8 = 1;
pub const BUDGET_EXHAUSTED: u8 = 2;
const FIRST_PATH_BIN: u8 = 3;
pub const FIRST_WEIGHT_BIN: u8 = FIRST_PATH_BIN + PATH_COST_THRESHOLDS.len() as u8 + 1;
pub const PROXIMITY_BINS: u8 = FIRST_WEIGHT_BIN + WEIGHT_RATIO_THRESHOLDS.len() as u8 + 1;

pub struct SearchOptions<'a> {
    /// The ids that no path may pass through.
    pub hidden: &'a [u32],
    /// The maximum number of edges scanned per neighbor in the search for an alternative path.
    pub budget: u32,
    /// The sum of all degrees, each capped at [`MAX_ROW_SAMPLE`].
    pub volume: f32,
}

/// Returns the class of each edge, in the order of `probes.neighbors`.
pub fn classify_edges(
    ctx: &Context,
    graph: &Graph,
    probes: Probes,
    options: SearchOptions,
) -> Result<Vec<u8>> {
    let classify_with = if should_use_dense_map(graph.vertex_count(), probes.neighbors.len()) {
        classify_edges_with::<DenseSlotMap>
    } else {
        classify_edges_with::<HashSlotMap>
    };
    classify_with(ctx, graph, probes, options)
}

fn classify_edges_with<Map: SlotMap>(
    ctx: &Context,
    graph: &Graph,
    probes: Probes,
    options: SearchOptions,
) -> Result<Vec<u8>> {
    let SearchOptions { hidden, budget, volume } = options;
    let (adjacency, hidden) = (&graph.adjacency, build_slot_set(ctx, graph, hidden)?);
    type Scratch<Map> = (Map, OneStepWalks, Regions, Vec<EdgeFeatures>);
    map_probe_edges(ctx, graph, probes, |scratch: &mut Scratch<Map>, center, neighbors, out| {
        let (slot_map, walks, regions, features) = scratch;
        let filter = PathFilter { center, hidden: hidden.as_ref() };
        memory::ensure_len(features, neighbors.len())?;
        let features = &mut features[..neighbors.len()];
        dispatch!(ctx.simd_level, _ => {
            walks.run((adjacency, slot_map), filter, neighbors, features)?;
            regions.grow((adjacency, slot_map, walks), filter, neighbors, budget, features)?;
            slot_map.clear_slots(walks.ends().iter().copied());
            classify(features, regions.alternative_paths(), volume, out);
            Ok(())
        })
    })
}

#[inline(always)]
fn classify(
    features: &[EdgeFeatures],
    paths: impl Iterator<Item = AlternativePath>,
    volume: f32,
    edge_classes: &mut [u8],
) {
    let capped_degree = |edge: &EdgeFeatures| edge.degree.min(MAX_ROW_SAMPLE as f32);
    let capped_degree_sum: f32 = features.iter().map(capped_degree).sum();
    for ((edge_class, edge), path) in edge_classes.iter_mut().zip(features).zip(paths) {
        // The expected weight of the paths of any one length, under the configuration model.
        let expected_weight = capped_degree(edge).max(1.0)
            * (capped_degree_sum - capped_degree(edge)).max(1.0)
            / volume;
        let weight = DIRECT_EDGE_WEIGHT * edge.path_weights[0] + edge.path_weights[1];
        let proximity = match path {
            _ if weight > 0.0 => {
                FIRST_WEIGHT_BIN
                    + count_thresholds(WEIGHT_RATIO_THRESHOLDS, |threshold| {
                        weight >= threshold * expected_weight
                    })
            }
            AlternativePath::Found(edges) => {
                FIRST_PATH_BIN
                    + count_thresholds(PATH_COST_THRESHOLDS, |threshold| edges < threshold)
            }
            AlternativePath::BudgetExhausted => BUDGET_EXHAUSTED,
            AlternativePath::DeadEnd if edge.degree == 0.0 => LEAF,
            AlternativePath::DeadEnd => DEAD_END,
        };
        *edge_class = proximity * DEGREE_BINS
            + count_thresholds(DEGREE_THRESHOLDS, |threshold| edge.degree >= threshold);
    }
}

#[inline(always)]
fn count_thresholds<T, const N: usize>(thresholds: [T; N], passes: impl Fn(T) -> bool) -> u8 {
    thresholds.into_iter().map(|threshold| u8::from(passes(threshold))).sum()
}

/// For each probe, sums `table[probe_class][edge_class][column]` over its edges. Returns the
/// maximum sum over the columns, and the column that attains it.
///
/// `height` is the number of edge classes, and `width` the number of columns.
pub fn maximize_column_sums(
    ctx: &Context,
    (probe_classes, counts, edge_classes): (&[u8], &[u32], &[u8]),
    table: &[f64],
    [height, width]: [usize; 2],
) -> Result<(Vec<f64>, Vec<u8>)> {
    let row_offsets = compute_offsets(counts, edge_classes.len())?;
    let exclusive_max = |items: &[u8]| items.iter().max().map_or(0, |&item| usize::from(item) + 1);
    let is_in_range = exclusive_max(edge_classes) <= height
        && exclusive_max(probe_classes) * height * width <= table.len();
    require(
        is_in_range && probe_classes.len() == counts.len() && (1..=256).contains(&width),
        || {
            format!(
                "table with {height} rows and {width} columns per class does not fit the probes"
            )
        },
    )?;
    let (mut sums, mut columns) = (memory::zeroed(counts.len())?, memory::zeroed(counts.len())?);
    let task_size = LIGHT_TASK_SIZE / 16;
    let tasks = split_range(counts.len(), task_size)
        .zip(sums.chunks_mut(task_size).zip(columns.chunks_mut(task_size)));
    let init = || memory::zeroed::<f64>(width);
    ctx.fold(tasks, init, |totals, (range, (sums, columns))| {
        for (index, (sum, column)) in range.zip(sums.iter_mut().zip(columns)) {
            totals.fill(0.0);
            for &edge_class in &edge_classes[row_offsets[index]..row_offsets[index + 1]] {
                let row = &table[(usize::from(probe_classes[index]) * height
                    + usize::from(edge_class))
                    * width..];
                totals.iter_mut().zip(row).for_each(|(total, item)| *total += item);
            }
            let best = (0..width)
                .fold(0, |best, index| if totals[index] > totals[best] { index } else { best });
            (*sum, *column) = (totals[best], best as u8);
        }
        Ok(())
    })?;
    Ok((sums, columns))
}
