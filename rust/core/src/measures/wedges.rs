//! Concatenates the rows of a vertex's neighbors into one buffer.
//!
//! Iterating over short rows of varying length costs a branch misprediction per row. Fixed-size
//! copies avoid that, let cache misses overlap, and give the kernel a single flat loop.

use crate::Result;
use crate::graph::csr::Csr;
use crate::runtime::memory;

const COPY_UNIT: usize = 16;

#[derive(Default)]
pub struct WedgeBuffer {
    endpoints: Vec<u32>,
    /// The end offset of each gathered row.
    pub row_ends: Vec<usize>,
}

impl WedgeBuffer {
    /// Concatenates the rows of `middles`, a subset of `center_row`. A row much longer than
    /// `center_row` is replaced by its intersection with `center_row`, so a hub costs binary
    /// searches instead of a scan. Rows must be sorted.
    #[inline(always)]
    pub fn gather(
        &mut self,
        adjacency: &Csr,
        middles: &[u32],
        center_row: &[u32],
    ) -> Result<&[u32]> {
        // Twice the mean row length covers nearly every row with one copy.
        if adjacency.values().len() <= adjacency.row_count() * 11 {
            self.gather_with::<COPY_UNIT>(adjacency, middles, center_row)
        } else {
            self.gather_with::<{ 3 * COPY_UNIT }>(adjacency, middles, center_row)
        }
    }

    #[inline(always)]
    fn gather_with<const COPY_LEN: usize>(
        &mut self,
        adjacency: &Csr,
        middles: &[u32],
        center_row: &[u32],
    ) -> Result<&[u32]> {
        self.row_ends.clear();
        memory::reserve(&mut self.row_ends, middles.len())?;
        let mut len = 0;
        for &neighbor in middles {
            let range = adjacency.row_range(neighbor as usize);
            let (values, degree) = (&adjacency.values()[range.start..], range.end - range.start);
            memory::ensure_len(&mut self.endpoints, len + COPY_LEN)?;
            if degree <= COPY_LEN
                && let Some(chunk) = values.first_chunk::<COPY_LEN>()
            {
                self.endpoints[len..len + COPY_LEN].copy_from_slice(chunk);
                len += degree;
            } else {
                len += self.copy_long_row(len, &values[..degree], center_row)?;
            }
            self.row_ends.push(len);
        }
        Ok(&self.endpoints[..len])
    }

    fn copy_long_row(&mut self, start: usize, row: &[u32], center_row: &[u32]) -> Result<usize> {
        let scan = should_scan_row(row.len(), center_row.len());
        memory::ensure_len(
            &mut self.endpoints,
            start + if scan { row.len() } else { center_row.len() },
        )?;
        let out = &mut self.endpoints[start..];
        if scan {
            out[..row.len()].copy_from_slice(row);
            return Ok(row.len());
        }
        let common = center_row.iter().filter(|vertex| row.binary_search(vertex).is_ok());
        Ok(common.zip(out).map(|(&vertex, out)| *out = vertex).count())
    }
}

/// Returns whether scanning a row is cheaper than `lookup_count` binary searches in it.
#[inline(always)]
pub fn should_scan_row(row_len: usize, lookup_count: usize) -> bool {
    row_len <= 16 * lookup_count + 32
}
