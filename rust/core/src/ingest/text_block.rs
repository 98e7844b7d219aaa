//! The cells of a block of text rows or JSON records, as byte ranges.

use super::parallel::StopReason;
use super::rows::{BLOCK_ROWS, BatchBuilder, Cells, FieldParser, ROLE_COUNT, Role};
use super::values::{Cell, Text};
use crate::Result;
use crate::runtime::memory;

pub struct TextBlock<'a> {
    /// The input, which must be under 2 GiB.
    bytes: &'a [u8],
    /// The text of the cells that had escape sequences. Its offsets begin after those of `bytes`.
    unescaped: Vec<u8>,
    /// The start offset and length of each role's cell in each row.
    spans: Box<[[[u32; 2]; BLOCK_ROWS]; ROLE_COUNT]>,
    row_count: usize,
}

impl<'a> TextBlock<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, unescaped: Vec::new(), spans: Box::new([[[0; 2]; _]; _]), row_count: 0 }
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn is_full(&self) -> bool {
        self.row_count == BLOCK_ROWS
    }

    /// Sets the next row's cell for `role` to `len` bytes of the input.
    #[inline(always)]
    fn set_span(&mut self, role: usize, start: usize, len: usize) {
        self.spans[role][self.row_count % BLOCK_ROWS] = [start as u32, len as u32];
    }

    /// Sets the next row's cell for `role` to `text`, whose tail must end where the input does.
    #[inline(always)]
    pub fn set_text(&mut self, role: usize, text: Text) {
        self.set_span(role, self.bytes.len() - text.tail.len(), text.len);
    }

    /// Sets the next row's cell for `role` to a copy of `text`.
    pub fn set_unescaped(&mut self, role: usize, text: &[u8]) -> Result<()> {
        self.set_span(role, self.bytes.len() + 1 + self.unescaped.len(), text.len());
        memory::reserve(&mut self.unescaped, text.len())?;
        self.unescaped.extend_from_slice(text);
        Ok(())
    }

    /// Appends the row whose cells were set. The block must not be full.
    #[inline]
    pub fn push_row(&mut self) {
        self.row_count += 1;
    }

    /// Moves the rows to `builder`. Returns the first invalid one's index, with the reason.
    pub fn flush(&mut self, builder: &mut BatchBuilder) -> Result<Option<(usize, StopReason)>> {
        if self.row_count == 0 {
            return Ok(None);
        }
        let invalid_row = builder.add_block(self, self.row_count);
        self.row_count = 0;
        self.unescaped.clear();
        invalid_row
    }

    #[inline(always)]
    fn resolve_span(&self, [start, len]: [u32; 2]) -> Cell<'_> {
        let tail = match self.bytes.get(start as usize..) {
            Some(tail) => tail,
            None => &self.unescaped[start as usize - self.bytes.len() - 1..],
        };
        Cell::from(Text { tail, len: len as usize })
    }
}

impl Cells for TextBlock<'_> {
    fn get_cell(&self, role: Role, index: usize) -> Cell<'_> {
        self.resolve_span(self.spans[role as usize][index])
    }

    fn parse_column(&self, role: Role, parser: &mut FieldParser, fields: &mut [i64]) {
        let spans = &self.spans[role as usize];
        parser.parse_column(
            role,
            fields,
            #[inline(always)]
            |index| self.resolve_span(spans[index % BLOCK_ROWS]),
        );
    }
}
