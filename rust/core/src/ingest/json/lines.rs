//! Splits a line of JSON at every comma, 64 bytes at a time.

use crate::runtime::bitmap::{mask_below_lowest_bit, write_bit_offsets};

/// Limit on a line's fields, so that an index fits in a byte with slack for `split`'s extra writes.
pub const MAX_FIELDS: usize = 184;
/// The index of a field that is absent from a line.
pub const NO_FIELD: u8 = u8::MAX;

/// The start offset of each field of a line, followed by the last field's end offset plus one.
pub struct FieldOffsets([u32; 257]);

impl Default for FieldOffsets {
    fn default() -> Self {
        Self([0; _])
    }
}

impl FieldOffsets {
    /// Splits from `start` to the first stop byte. Returns the field count and the stop's offset.
    ///
    /// `find` returns two bit masks for a window: its separators and its stop bytes. Returns None
    /// if the line has too many fields, or is too close to the end of `bytes`.
    #[inline(always)]
    pub fn split(
        &mut self,
        (bytes, start): (&[u8], usize),
        mut find: impl FnMut(&[u8; 64]) -> [u64; 2],
    ) -> Option<(usize, usize)> {
        let (mut offset, mut count) = (start, 1);
        self.0[0] = start as u32;
        while count <= MAX_FIELDS {
            let [separators, stops] = find(bytes.get(offset..offset + 64)?.first_chunk()?);
            let mask = separators & mask_below_lowest_bit(stops);
            let separator_count = mask.count_ones() as usize;
            write_bit_offsets::<4>(mask, offset as u32 + 1, &mut self.0[count..count + 64]);
            count += separator_count;
            if stops != 0 {
                let end = offset + stops.trailing_zeros() as usize;
                self.0[count] = end as u32 + 1;
                return (count <= MAX_FIELDS).then_some((count, end));
            }
            offset += 64;
        }
        None
    }

    /// Returns the end offset plus one of each of the first `count` fields.
    #[inline(always)]
    pub fn end_offsets(&self, count: usize) -> &[u32] {
        &self.0[1..=count]
    }
}
