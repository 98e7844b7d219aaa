//! Connected components by a lock-free union-find. Memory: 12 bytes per vertex.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::memory;
use crate::{Context, Graph, Result};

/// Returns each slot's parent in a union-find forest. The root of a component is its smallest slot.
fn build_forest(ctx: &Context, graph: &Graph) -> Result<Vec<AtomicU32>> {
    let (adjacency, n) = (&graph.adjacency, graph.vertex_count());
    // Invariant: `parents[v] <= v`, so no interleaving of threads can create a cycle.
    let parents = tabulate(ctx, n, |slot| AtomicU32::new(slot as u32))?;
    ctx.for_each(split_range(n, adjacency.rows_per_task(LIGHT_TASK_SIZE)), |slots| {
        for slot in slots {
            let mut root = find_root(&parents, slot as u32);
            for &neighbor in
                adjacency.row(slot).iter().take_while(|&&neighbor| (neighbor as usize) < slot)
            {
                root = union(&parents, root, neighbor);
            }
        }
        Ok(())
    })?;
    Ok(parents)
}

/// Returns the representative id of each vertex's component. If ids equal slots, it is the smallest
/// id in the component.
pub fn find_component_roots(ctx: &Context, graph: &Graph) -> Result<Vec<u32>> {
    let parents = build_forest(ctx, graph)?;
    graph.map_by_id(ctx, |slot| graph.id(find_root(&parents, slot as u32) as usize))
}

/// Returns the size of each vertex's component, indexed by id.
pub fn compute_component_sizes(ctx: &Context, graph: &Graph) -> Result<Vec<u32>> {
    let (parents, n) = (build_forest(ctx, graph)?, graph.vertex_count());
    let sizes = memory::zeroed::<AtomicU32>(n)?;
    ctx.for_each(split_range(n, LIGHT_TASK_SIZE), |slots| {
        // Most vertices share a root, so runs are counted locally to avoid contention there.
        let (mut run_root, mut run_length) = (find_root(&parents, slots.start as u32), 0);
        for root in slots.map(|slot| find_root(&parents, slot as u32)) {
            if root != run_root {
                sizes[run_root as usize].fetch_add(std::mem::take(&mut run_length), Relaxed);
            }
            (run_root, run_length) = (root, run_length + 1);
        }
        sizes[run_root as usize].fetch_add(run_length, Relaxed);
        Ok(())
    })?;
    graph.map_by_id(ctx, |slot| sizes[find_root(&parents, slot as u32) as usize].load(Relaxed))
}

/// Returns the root of `vertex`, with path halving.
#[inline(always)]
fn find_root(parents: &[AtomicU32], mut vertex: u32) -> u32 {
    loop {
        let parent = parents[vertex as usize].load(Relaxed);
        let grandparent = parents[parent as usize].load(Relaxed);
        if parent == grandparent {
            return parent;
        }
        parents[vertex as usize].store(grandparent, Relaxed);
        vertex = grandparent;
    }
}

/// Merges the sets of `a` and `b`, and returns their common root.
#[inline(always)]
fn union(parents: &[AtomicU32], mut a: u32, mut b: u32) -> u32 {
    loop {
        (a, b) = (find_root(parents, a), find_root(parents, b));
        let (low, high) = (a.min(b), a.max(b));
        if low == high
            || parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok()
        {
            return low;
        }
    }
}
