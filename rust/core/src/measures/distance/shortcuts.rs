//! Contracts one vertex: removes it, and connects each pair of its neighbors with a shortcut.
//!
//! A shortcut is omitted if it has a *witness*, another path that is no longer. The witness search
//! considers only two-edge paths among the neighbors, computed as one min-plus matrix product.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Result;
use crate::runtime::bitmap::iter_set_bits;
use crate::runtime::memory;
use crate::runtime::simd::{INFINITE_LANES, Lanes, PathLength, Simd};

/// An original edge or a shortcut, as stored in the row of one endpoint.
#[derive(Clone, Copy)]
pub struct Edge<L> {
    pub target: u32,
    pub length: L,
}

/// Reusable buffers for contracting vertices.
pub struct VertexContractor {
    /// Each neighbor's column in `lengths`, counted from the right. Two dummy columns avoid a
    /// branch: 0 for vertices outside the neighborhood, and 1 for the contracted vertex.
    columns: Vec<u16>,
    /// The edge lengths among the neighbors, one row per neighbor, followed by the row of the
    /// contracted vertex.
    lengths: Vec<Lanes>,
}

impl VertexContractor {
    pub fn new(n: usize) -> Result<Self> {
        Ok(Self { columns: memory::zeroed(n)?, lengths: vec![] })
    }

    /// Removes `vertex`, whose edges are `arcs`, from its neighbors' `rows`, and adds shortcuts.
    #[inline(always)]
    pub fn contract<L: PathLength>(
        &mut self,
        simd: impl Simd,
        vertex: u32,
        arcs: &[Edge<L>],
        rows: &mut [Vec<Edge<L>>],
    ) -> Result<()> {
        let (degree, vectors_per_row) = (arcs.len(), (arcs.len() + 2).div_ceil(L::PER_VECTOR));
        self.lengths.clear();
        self.lengths.resize((degree + 1) * vectors_per_row, INFINITE_LANES);
        let (table, from_vertex) = self.lengths.split_at_mut(degree * vectors_per_row);
        let columns = &mut self.columns[..];
        columns[vertex as usize] = 1;
        for (index, arc) in arcs.iter().enumerate() {
            columns[arc.target as usize] = (degree + 1 - index) as u16;
            cast_slice_mut(from_vertex)[index] = arc.length;
        }
        for (arc, lengths) in arcs.iter().zip(table.chunks_exact_mut(vectors_per_row)) {
            let lengths = &mut cast_slice_mut(lengths)[..degree + 2];
            extract_edges(&mut rows[arc.target as usize], columns, lengths);
            lengths[degree..].fill(L::INFINITY);
        }
        // Relax each pair of neighbors through the contracted vertex.
        for (index, (arc, lengths)) in
            arcs.iter().zip(table.chunks_exact_mut(vectors_per_row)).enumerate()
        {
            for (lengths, &via) in lengths.iter_mut().zip(&*from_vertex) {
                *lengths = simd.relax(*lengths, via, arc.length);
            }
            cast_slice_mut(lengths)[index] = L::INFINITY;
            columns[arc.target as usize] = 0;
        }
        restore_edges(simd, arcs, table, vectors_per_row, rows)
    }
}

/// Appends to each neighbor's row the edges in its row of `table` that have no witness.
#[inline(always)]
fn restore_edges<L: PathLength>(
    simd: impl Simd,
    arcs: &[Edge<L>],
    table: &[Lanes],
    vectors_per_row: usize,
    rows: &mut [Vec<Edge<L>>],
) -> Result<()> {
    for (arc, lengths) in arcs.iter().zip(table.chunks_exact(vectors_per_row)) {
        let row = &mut rows[arc.target as usize];
        memory::reserve(row, arcs.len())?;
        let row_lengths: &[L] = cast_slice(lengths);
        for (vector, &direct) in lengths.iter().enumerate() {
            let mut witness_lengths = INFINITE_LANES;
            for (intermediate, &length) in table.chunks_exact(vectors_per_row).zip(row_lengths) {
                witness_lengths = simd.relax(witness_lengths, intermediate[vector], length);
            }
            let shorter = simd.match_unequal_bytes(
                simd.relax(witness_lengths, direct, L::from(0)),
                witness_lengths,
            );
            // Reduce to one bit per lane, at the position of the lane's first byte.
            let shorter = (0..size_of::<L>()).fold(0, |any, byte| any | shorter >> byte);
            for byte in iter_set_bits(shorter & (u64::MAX / ((1 << size_of::<L>()) - 1))) {
                let index = vector * L::PER_VECTOR + byte / size_of::<L>();
                row.push(Edge { target: arcs[index].target, length: row_lengths[index] });
            }
        }
    }
    Ok(())
}

/// Moves the edges whose target has a nonzero column from `row` to `lengths`.
#[inline(never)]
fn extract_edges<L: PathLength>(row: &mut Vec<Edge<L>>, columns: &[u16], lengths: &mut [L]) {
    let (edges, mut kept) = (&mut row[..], 0);
    for index in 0..edges.len() {
        let (edge, column) = (edges[index], columns[edges[index].target as usize]);
        lengths[lengths.len() - 1 - usize::from(column)] = edge.length;
        edges[kept] = edge;
        kept += usize::from(column == 0);
    }
    row.truncate(kept);
}
