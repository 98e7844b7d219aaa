//! Sorts points into the leaf order of a k-d tree.

use super::Points;
use crate::runtime::context::{LIGHT_TASK_SIZE, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::{LANES, MAX_AXES, dispatch};
use crate::{Context, Result};

/// A node of at most this many points fits in cache, and is split recursively by a single task.
const MAX_SEQUENTIAL_POINTS: usize = 1 << 14;

/// A subtree that is not yet sorted. Each item is `sort key << 32 | id`, and `region` bounds the
/// points on each axis.
struct Node<'a> {
    items: &'a mut [u64],
    region: [[u32; 2]; MAX_AXES],
}

/// Sorts `ids` so that each aligned run of `16 * 2^k` points has a nearly cubic bounding box.
pub fn sort(ctx: &Context, points: &impl Points, ids: &mut [u32]) -> Result<()> {
    let mut items = tabulate(ctx, ids.len(), |index| u64::from(ids[index]))?;
    let mut nodes = vec![Node { items: &mut items, region: [[0, u32::MAX]; MAX_AXES] }];
    while !nodes.is_empty() {
        let halves = ctx.fold(
            nodes.into_iter(),
            || Ok(Vec::new()),
            |halves, node| {
                if node.items.len() > MAX_SEQUENTIAL_POINTS {
                    return node
                        .split(ctx, points)
                        .into_iter()
                        .try_for_each(|half| memory::push(halves, half));
                }
                node.split_recursively(ctx, points);
                Ok(())
            },
        )?;
        nodes = halves.into_iter().flatten().collect();
    }
    ctx.for_each(
        ids.chunks_mut(LIGHT_TASK_SIZE).zip(items.chunks(LIGHT_TASK_SIZE)),
        |(ids, items)| {
            ids.iter_mut().zip(items).for_each(|(id, &item)| *id = item as u32);
            Ok(())
        },
    )
}

impl Node<'_> {
    /// Splits along the widest axis. The lower half gets the largest power of two less than the
    /// point count.
    fn split(self, ctx: &Context, points: &impl Points) -> [Self; 2] {
        let Self { items, region } = self;
        let width = |&axis: &usize| region[axis][1] - region[axis][0];
        let axis = (0..points.dimension()).max_by_key(width).expect("an axis");
        dispatch!(ctx.simd_level, _ => for item in items.iter_mut() {
            let id = *item as u32;
            *item = points.coordinate(id, axis) >> 32 << 32 | u64::from(id);
        });
        let middle = items.len().next_power_of_two() / 2;
        let split_value = (*items.select_nth_unstable(middle).1 >> 32) as u32;
        let (low, high) = items.split_at_mut(middle);
        let mut halves = [Self { items: low, region }, Self { items: high, region }];
        (halves[0].region[axis][1], halves[1].region[axis][0]) = (split_value, split_value);
        halves
    }

    fn split_recursively(self, ctx: &Context, points: &impl Points) {
        if self.items.len() > LANES {
            self.split(ctx, points)
                .into_iter()
                .for_each(|half| half.split_recursively(ctx, points));
        }
    }
}
