//! Fast path for a record that differs from an earlier one only in its values.
//!
//! Such a record is split at its commas, like CSV, and the text between its values is compared with
//! the cached shape. A record that fails any check falls back to the scanner.

use super::lines::{FieldOffsets, MAX_FIELDS, NO_FIELD};
use super::scanner::{Value, ValueKind, is_bare_value_start, trim_bare_value};
use crate::ingest::rows::ROLE_COUNT;
use crate::ingest::values::Text;
use crate::runtime::bitmap::{iter_set_bits, mask_below_lowest_bit};
use crate::runtime::simd::Simd;

/// Bytes that end a value or need decoding. The fast path allows none inside a value.
const STRUCTURAL_BYTES: [u8; 4] = *b"\"\\}]";
/// Classifies a value by its first byte: 0 if unquoted, 1 if a string, and 2 if invalid.
static VALUE_CLASSES: [u8; 256] = {
    let (mut table, mut byte) = ([2; _], 0);
    while byte < 128 {
        table[byte as usize] = if is_bare_value_start(byte) { 0 } else { 2 - (byte == b'"') as u8 };
        byte += 1;
    }
    table
};

/// The text from the end of one value to the start of the next.
#[derive(Clone, Copy)]
struct Gap {
    text: [u8; 64],
    /// Bit mask of the valid bytes of `text`.
    mask: u64,
    /// The number of bytes up to and including the comma, and the number after it.
    prefix_len: usize,
    suffix_len: usize,
}

impl Gap {
    #[inline(always)]
    fn find_mismatches(&self, simd: impl Simd, tail: &[u8]) -> u64 {
        let text: &[u8; 64] = tail.first_chunk().expect("the line is followed by a window");
        simd.match_unequal_bytes(bytemuck::cast(*text), bytemuck::cast(self.text)) & self.mask
    }
}

struct Shape {
    /// The gap before each value, and the one after the last. Empty until a record is inserted.
    gaps: Vec<Gap>,
    /// The number of `STRUCTURAL_BYTES` in the gaps.
    structural_count: u32,
    fields: [u8; ROLE_COUNT],
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            gaps: Default::default(),
            structural_count: Default::default(),
            fields: [0; ROLE_COUNT],
        }
    }
}

/// The most recent shape for each field count.
pub struct ShapeCache<'a> {
    bytes: &'a [u8],
    by_width: Vec<Shape>,
    starts: FieldOffsets,
}

/// A record that matches a cached shape.
pub struct Record<'a> {
    bytes: &'a [u8],
    /// The start and end offsets of each value, including any quotes.
    values: [[u32; 2]; 256],
    fields: [u8; ROLE_COUNT],
}

impl<'a> ShapeCache<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, by_width: Vec::new(), starts: FieldOffsets::default() }
    }

    /// Fills `record` if the line at `start` matches a cached shape, and returns its end offset.
    #[inline(always)]
    pub fn match_record(
        &mut self,
        simd: impl Simd,
        start: usize,
        record: &mut Record,
    ) -> Option<usize> {
        let (bytes, mut structural_count) = (self.bytes, 0);
        let (width, end) = self.starts.split(
            (bytes, start),
            #[inline(always)]
            |window| {
                let stops = simd.match_bytes(window, *b"\n\r");
                structural_count += (simd.match_bytes(window, STRUCTURAL_BYTES)
                    & mask_below_lowest_bit(stops))
                .count_ones();
                [simd.match_bytes(window, *b","), stops]
            },
        )?;
        let shape = self.by_width.get(width)?;
        let (first, gaps) = shape.gaps.split_first()?;
        // The 64 extra bytes let a full window be loaded at any offset of the line.
        let line = bytes.get(..end + 64)?;
        let (mut from, mut mismatches, mut quoted_count) =
            (start + first.suffix_len, first.find_mismatches(simd, &line[start..]), 0);
        let (end_offsets, values) =
            (&self.starts.end_offsets(width)[..gaps.len()], &mut record.values[..gaps.len()]);
        for index in 0..gaps.len() {
            let (gap, next) = (&gaps[index], end_offsets[index] as usize);
            let to = next.wrapping_sub(gap.prefix_len);
            if to <= from || to > end {
                return None;
            }
            // `opens` is 2 for an invalid start, so it never matches. One quote cannot both open
            // and close.
            let (opens, closes) =
                (VALUE_CLASSES[usize::from(line[from])], u8::from(line[to - 1] == b'"'));
            mismatches |= gap.find_mismatches(simd, &line[to..])
                | u64::from(opens ^ closes & u8::from(to - 1 != from));
            quoted_count += u32::from(opens);
            (values[index], from) = ([from as u32, to as u32], next + gap.suffix_len);
        }
        record.fields = shape.fields;
        (mismatches == 0 && structural_count == shape.structural_count + 2 * quoted_count)
            .then_some(end)
    }

    /// Caches the shape of a scanned record, if exactly one comma separates adjacent `values`.
    pub fn insert(&mut self, record: std::ops::Range<usize>, values: &[Value]) {
        let width = values.len();
        if !(1..=MAX_FIELDS).contains(&width) {
            return;
        }
        self.by_width.resize_with(self.by_width.len().max(width + 1), Shape::default);
        let shape = &mut self.by_width[width];
        shape.gaps.clear();
        (shape.structural_count, shape.fields) = (0, [NO_FIELD; _]);
        let starts = [record.start].into_iter().chain(values.iter().map(|value| value.span.end));
        let ends = values.iter().map(|value| value.span.start).chain([record.end]);
        for (index, text) in starts.zip(ends).map(|(from, to)| &self.bytes[from..to]).enumerate() {
            let mut commas = (1..).zip(text).filter(|(_, byte)| **byte == b',');
            let prefix_len = match (commas.next(), commas.next()) {
                _ if text.len() > 64 => return shape.gaps.clear(),
                (None, _) if index == 0 => 0,
                (None, _) if index == width => text.len() + 1,
                (Some((prefix_len, _)), None) if 0 < index && index < width => prefix_len,
                _ => return shape.gaps.clear(),
            };
            let (mask, suffix_len) =
                (u64::MAX >> (64 - text.len()), text.len().saturating_sub(prefix_len));
            let mut gap = Gap { text: [0; _], mask, prefix_len, suffix_len };
            gap.text[..text.len()].copy_from_slice(text);
            shape.gaps.push(gap);
            shape.structural_count +=
                text.iter().filter(|byte| STRUCTURAL_BYTES.contains(byte)).count() as u32;
        }
        for (value, field) in values.iter().zip(0..) {
            iter_set_bits(value.roles).for_each(|role| shape.fields[role] = field);
        }
    }
}

impl<'a> Record<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, values: [[0; 2]; _], fields: [NO_FIELD; _] }
    }

    #[inline(always)]
    pub fn get_value(&self, role: usize) -> (Text<'a>, ValueKind) {
        if self.fields[role] == NO_FIELD {
            return Default::default();
        }
        let [from, to] = self.values[usize::from(self.fields[role])];
        let text = Text { tail: &self.bytes[from as usize..], len: (to - from) as usize };
        match text.tail[0] {
            b'"' => (Text { tail: &text.tail[1..], len: text.len - 2 }, ValueKind::Quoted),
            _ => (trim_bare_value(text), ValueKind::Bare),
        }
    }
}
