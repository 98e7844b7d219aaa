//! Reads rows from columns in Arrow's layout.

use super::contacts::Reducer;
use super::labels::Strings;
use super::parallel::StopReason;
use super::rows::{
    BLOCK_ROWS, BatchBuilder, Cells, FieldParser, NULL, ROLE_COUNT, Role, RowCounts, RowRules,
};
use super::values::{Cell, Text, TypedValue};
use crate::runtime::context::split_range;
use crate::runtime::memory;
use crate::{Context, Result};

const BATCH_SIZE: usize = 1 << 12;

#[derive(Clone, Copy)]
pub enum Values<'a> {
    Absent,
    Strings(Strings<'a>),
    /// Each row's index into the strings.
    Dictionary(&'a [i32], Strings<'a>),
    Integers(&'a [i64]),
    Floats(&'a [f64]),
    Times(&'a [i64]),
    /// Each row's offset into the times, and then their end.
    TimeLists(&'a [i64], &'a [i64]),
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub values: Values<'a>,
    /// Empty if no value is missing.
    pub is_missing: &'a [bool],
}

#[inline(always)]
fn get_string_cell(strings: Strings<'_>, index: usize) -> Cell<'_> {
    let (tail, len) = strings.get(index);
    Cell::from(Text { tail, len })
}

impl Column<'_> {
    fn get_cell(&self, index: usize) -> Cell<'_> {
        match self.values {
            _ if self.is_missing.get(index) == Some(&true) => Cell::MISSING,
            Values::Absent | Values::TimeLists(..) => Cell::MISSING,
            Values::Strings(strings) => get_string_cell(strings, index),
            Values::Dictionary(codes, strings) => get_string_cell(strings, codes[index] as usize),
            Values::Integers(values) => TypedValue::Integer(values[index]).into(),
            Values::Floats(values) => TypedValue::from(values[index]).into(),
            Values::Times(values) => TypedValue::Time(values[index]).into(),
        }
    }
}

/// The rows of `columns` from `start`.
struct ColumnBlock<'a> {
    columns: &'a [Column<'a>; ROLE_COUNT],
    /// For each role, the field of each string in its dictionary; or empty.
    dictionaries: &'a [Vec<i64>; ROLE_COUNT],
    start: usize,
}

impl Cells for ColumnBlock<'_> {
    fn get_cell(&self, role: Role, index: usize) -> Cell<'_> {
        self.columns[role as usize].get_cell(self.start + index)
    }

    fn get_time_list(&self, index: usize) -> &[i64] {
        let Values::TimeLists(offsets, times) = self.columns[Role::Timing as usize].values else {
            return &[];
        };
        &times[offsets[self.start + index] as usize..offsets[self.start + index + 1] as usize]
    }

    fn parse_column(&self, role: Role, parser: &mut FieldParser, fields: &mut [i64]) {
        let (column, dictionary) =
            (&self.columns[role as usize], &self.dictionaries[role as usize]);
        let rows = self.start..self.start + fields.len();
        match column.values {
            Values::Dictionary(codes, _) if !dictionary.is_empty() => {
                for (field, &code) in fields.iter_mut().zip(&codes[rows.clone()]) {
                    // The code of a missing value is arbitrary.
                    *field = dictionary.get(code as usize).copied().unwrap_or(NULL);
                }
            }
            Values::Integers(values) => {
                let values = &values[rows.clone()];
                parser.parse_column(role, fields, |index| TypedValue::Integer(values[index]).into())
            }
            Values::Floats(values) => {
                let values = &values[rows.clone()];
                parser.parse_column(role, fields, |index| TypedValue::from(values[index]).into())
            }
            Values::Strings(strings) => parser.parse_column(
                role,
                fields,
                #[inline(always)]
                |index| get_string_cell(strings, self.start + index),
            ),
            Values::Times(values) => {
                let values = &values[rows.clone()];
                parser.parse_column(role, fields, |index| TypedValue::Time(values[index]).into())
            }
            _ => {
                for (index, field) in fields.iter_mut().enumerate() {
                    *field = parser.parse_cell(role, self.get_cell(role, index));
                }
            }
        }
        for (field, &is_missing) in
            fields.iter_mut().zip(column.is_missing.get(rows).unwrap_or(&[]))
        {
            *field = if is_missing { NULL } else { *field };
        }
    }
}

/// Parses each dictionary that has fewer strings than its column has rows.
fn parse_dictionaries(
    ctx: &Context,
    columns: &[Column; ROLE_COUNT],
    rules: &RowRules,
) -> Result<[Vec<i64>; ROLE_COUNT]> {
    let mut dictionaries = std::array::from_fn(|_| Vec::new());
    let mut tasks = Vec::new();
    for (index, fields) in dictionaries.iter_mut().enumerate() {
        if let Some(role) = Role::PARSED.into_iter().find(|&role| role as usize == index)
            && let Values::Dictionary(codes, strings) = columns[index].values
            && strings.count() < codes.len()
        {
            *fields = memory::zeroed(strings.count())?;
            tasks.push((role, strings, fields));
        }
    }
    ctx.for_each(tasks.into_iter(), |(role, strings, fields)| {
        let mut parser = FieldParser::new(rules.duration_unit);
        parser.parse_column(role, fields, |code| get_string_cell(strings, code));
        Ok(())
    })?;
    Ok(dictionaries)
}

/// Adds the rows to `reducer`. Returns the counts, and the first invalid row with its reason. After
/// an invalid row, the reducer must be discarded.
pub fn reduce(
    ctx: &Context,
    reducer: &Reducer,
    columns: &[Column; ROLE_COUNT],
    row_count: usize,
    rules: &RowRules,
) -> Result<(RowCounts, Option<(usize, StopReason)>)> {
    let dictionaries = &parse_dictionaries(ctx, columns, rules)?;
    let is_present = |column: &Column| !matches!(column.values, Values::Absent);
    let roles = columns.iter().rev().fold(0, |bits, x| bits << 1 | u64::from(is_present(x)));
    let mut parts: Vec<_> =
        split_range(row_count, BATCH_SIZE).map(|x| (x, RowCounts::default(), None)).collect();
    ctx.for_each(parts.iter_mut(), |(range, counts, invalid_row)| {
        let mut builder = BatchBuilder::new(reducer.create_batch(), rules, roles, range.len())?;
        for start in range.clone().step_by(BLOCK_ROWS) {
            let block = ColumnBlock { columns, dictionaries, start };
            let block_len = BLOCK_ROWS.min(range.end - start);
            if let Some((index, stop_reason)) = builder.add_block(&block, block_len)? {
                *invalid_row = Some((start + index, stop_reason));
                break;
            }
        }
        *counts = builder.batch.counts;
        reducer.add_batch(ctx, builder.batch)
    })?;
    reducer.ensure_memory()?;
    let counts = parts.iter().fold(RowCounts::default(), |sum, part| sum + part.1);
    Ok((counts, parts.iter().find_map(|part| part.2)))
}
