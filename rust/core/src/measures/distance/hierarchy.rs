//! Orders a contraction hierarchy for PHAST's sweep, with each vertex after the targets of its
//! arcs.
//!
//! A vertex's distances are live only until the last arc to it is read. As in register allocation,
//! vertices therefore share a small set of distance rows (*registers*), which stay in cache.

use std::ops::Range;

use super::shortcuts::Edge;
use crate::graph::ABSENT;
use crate::runtime::memory;
use crate::runtime::simd::PathLength;
use crate::{Context, Result};

pub struct Node {
    pub register: u32,
    pub weight: u32,
    sweep_arcs: Range<usize>,
}

/// An upward arc, with its target node and that node's register.
#[derive(Clone, Copy)]
pub struct SweepArc<L> {
    pub node: u32,
    pub register: u32,
    pub length: L,
}

/// The hierarchy of one component, in sweep order.
pub struct Hierarchy<L> {
    pub nodes: Vec<Node>,
    sweep_arcs: Vec<SweepArc<L>>,
    pub register_count: usize,
}

impl<L: PathLength> Hierarchy<L> {
    pub fn new(ctx: &Context, arcs: &[Vec<Edge<L>>], weights: &[u32]) -> Result<Self> {
        let n = arcs.len();
        let mut pending_reads = memory::zeroed::<u32>(n)?;
        arcs.iter().flatten().for_each(|arc| pending_reads[arc.target as usize] += 1);
        let mut sweep_arcs = memory::with_capacity(arcs.iter().map(Vec::len).sum())?;
        let (order, indices) = sort_topologically(ctx, arcs)?;
        let mut nodes = memory::with_capacity::<Node>(n)?;
        let (mut free_registers, mut register_count) = (memory::with_capacity(n)?, 0);
        for vertex in order.into_iter().map(|vertex| vertex as usize) {
            let first = sweep_arcs.len();
            for &Edge { target, length } in &arcs[vertex] {
                let node = indices[target as usize];
                let register = nodes[node as usize].register;
                sweep_arcs.push(SweepArc { node, register, length });
                pending_reads[target as usize] -= 1;
                free_registers.extend((pending_reads[target as usize] == 0).then_some(register));
            }
            let register = free_registers.pop().unwrap_or(register_count);
            register_count = register_count.max(register + 1);
            free_registers.extend((pending_reads[vertex] == 0).then_some(register));
            nodes.push(Node {
                register,
                weight: weights[vertex],
                sweep_arcs: first..sweep_arcs.len(),
            });
        }
        Ok(Self { nodes, sweep_arcs, register_count: register_count as usize })
    }

    #[inline(always)]
    pub fn arcs(&self, node: &Node) -> &[SweepArc<L>] {
        &self.sweep_arcs[node.sweep_arcs.clone()]
    }
}

/// Sorts the vertices by depth-first search so that each follows the targets of its arcs. Returns
/// the order and its inverse.
fn sort_topologically<L>(ctx: &Context, arcs: &[Vec<Edge<L>>]) -> Result<(Vec<u32>, Vec<u32>)> {
    let (mut order, mut indices) =
        (memory::with_capacity(arcs.len())?, memory::filled(ABSENT, arcs.len())?);
    let mut stack = Vec::new();
    for root in 0..arcs.len() {
        ctx.check_interrupt_periodically(root)?;
        stack.extend((indices[root] == ABSENT).then(|| (root, arcs[root].iter())));
        while let Some((vertex, remaining_arcs)) = stack.last_mut() {
            if let Some(arc) = remaining_arcs.find(|arc| indices[arc.target as usize] == ABSENT) {
                memory::push(&mut stack, (arc.target as usize, arcs[arc.target as usize].iter()))?;
            } else {
                indices[*vertex] = order.len() as u32;
                order.push(*vertex as u32);
                stack.pop();
            }
        }
    }
    Ok((order, indices))
}
