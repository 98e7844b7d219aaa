//! Applies a log format's conditional assignments to the cells of a block of rows.
//!
//! In some formats the meaning of a column depends on the value of another. `files/layouts/` states
//! those dependencies as data, so that the reducer needs no code for any one format.

use super::fields::{BLOCK_ROWS, Cells, FieldParser, NULL, find_value};
use super::roles::{ROLE_COUNT, Role, RoleSet};
use crate::ingest::values::{Cell, Text, TypedValue, times};

/// The total length of a row's concatenated values. A value that does not fit is missing.
pub(super) const BUFFER_BYTES: usize = 128;

/// Assignments that are made simultaneously, if all the conditions hold.
pub struct Rewrite {
    pub conditions: Vec<Condition>,
    pub assignments: Vec<(Role, Expression)>,
}

pub struct Condition {
    pub role: Role,
    /// The result for a cell without a value.
    pub matches_unset: bool,
    /// Whether a value must match none of `ranges` and `patterns`, rather than any.
    pub is_negated: bool,
    /// Inclusive ranges of unsigned integers.
    pub ranges: Vec<[u64; 2]>,
    /// Text in any letter case. A `*` at either end matches any text.
    pub patterns: Vec<String>,
}

pub enum Expression {
    Literal(String),
    Column(Role),
    Concatenation(Vec<Role>),
    /// The time less the duration in seconds, for a row that is logged when its connection ends.
    StartTime,
}

fn matches_pattern(text: &[u8], pattern: &[u8]) -> bool {
    let is_equal = |part: Option<&[u8]>, word| part.is_some_and(|x| x.eq_ignore_ascii_case(word));
    match pattern {
        b"*" | b"**" => true,
        [b'*', word @ .., b'*'] => text.windows(word.len()).any(|x| x.eq_ignore_ascii_case(word)),
        [b'*', word @ ..] => is_equal(text.get(text.len().saturating_sub(word.len())..), word),
        [word @ .., b'*'] => is_equal(text.get(..word.len()), word),
        word => text.eq_ignore_ascii_case(word),
    }
}

impl Condition {
    fn matches(&self, cell: Cell) -> bool {
        if cell.is_unset() {
            return self.matches_unset;
        }
        let number = if self.ranges.is_empty() { None } else { cell.to_unsigned() };
        let is_match = number.is_some_and(|x| self.ranges.iter().any(|r| r[0] <= x && x <= r[1]))
            || self
                .patterns
                .iter()
                .any(|pattern| matches_pattern(cell.bytes(), pattern.as_bytes()));
        is_match != self.is_negated
    }
}

/// Returns the roles that any of `rewrites` assigns.
pub(super) fn collect_assigned_roles(rewrites: &[Rewrite]) -> RoleSet {
    let assignments = rewrites.iter().flat_map(|rewrite| &rewrite.assignments);
    assignments.fold(0, |roles, (role, _)| roles | 1 << *role as u32)
}

/// A block with some of its cells replaced. Those may borrow from the rewrites or from a buffer.
pub(super) struct RewrittenBlock<'a> {
    original: &'a dyn Cells,
    /// The roles that have a column in `original`.
    roles: RoleSet,
    /// Each role's assigned cell in each row. Empty if no row has one.
    assigned: [Vec<Option<Cell<'a>>>; ROLE_COUNT],
}

impl Cells for RewrittenBlock<'_> {
    fn get_cell(&self, role: Role, index: usize) -> Cell<'_> {
        self.get_current_cell(role, index)
    }

    fn parse_column(&self, role: Role, parser: &mut FieldParser, fields: &mut [i64]) {
        if role.is_in(self.roles) {
            self.original.parse_column(role, parser, fields);
        } else {
            fields.fill(NULL);
        }
        for (field, cell) in fields.iter_mut().zip(&self.assigned[role as usize]) {
            *field = cell.map_or(*field, |cell| parser.parse_cell(role, cell));
        }
    }
}

impl<'a> RewrittenBlock<'a> {
    pub fn new(original: &'a dyn Cells, roles: RoleSet) -> Self {
        Self { original, roles, assigned: [const { Vec::new() }; _] }
    }

    fn get_current_cell(&self, role: Role, index: usize) -> Cell<'a> {
        match self.assigned[role as usize].get(index) {
            Some(&Some(cell)) => cell,
            _ if role.is_in(self.roles) => self.original.get_cell(role, index),
            _ => Cell::MISSING,
        }
    }

    fn get_value(&self, role: Role, index: usize) -> Cell<'a> {
        find_value(role, |role| self.get_current_cell(role, index))
    }

    /// Applies `rewrites` in order, so that each sees the assignments of those before it.
    ///
    /// `buffers` has an item for each row.
    pub fn apply(&mut self, rewrites: &'a [Rewrite], buffers: &'a mut [[u8; BUFFER_BYTES]]) {
        let mut cells = Vec::new();
        for (index, mut buffer) in buffers.iter_mut().map(|buffer| &mut buffer[..]).enumerate() {
            for Rewrite { conditions, assignments } in rewrites {
                if !conditions.iter().all(|x| x.matches(self.get_value(x.role, index))) {
                    continue;
                }
                cells.extend(assignments.iter().map(|x| self.evaluate(&x.1, index, &mut buffer)));
                for ((role, _), cell) in assignments.iter().zip(cells.drain(..)) {
                    let column = &mut self.assigned[*role as usize];
                    column.resize(BLOCK_ROWS, None);
                    column[index] = Some(cell.unwrap_or(Cell::MISSING));
                }
            }
        }
    }

    fn evaluate(
        &self,
        expression: &'a Expression,
        index: usize,
        buffer: &mut &'a mut [u8],
    ) -> Option<Cell<'a>> {
        Some(match expression {
            Expression::Literal(text) => Text::new(text.as_bytes()).into(),
            Expression::Column(role) => self.get_value(*role, index),
            Expression::Concatenation(roles) => {
                let parts = roles.iter().map(|&role| self.get_value(role, index).bytes());
                let text = buffer.split_off_mut(..parts.clone().map(<[u8]>::len).sum::<usize>())?;
                text.iter_mut().zip(parts.flatten()).for_each(|(to, from)| *to = *from);
                Text::new(text).into()
            }
            Expression::StartTime => {
                let time = self.get_value(Role::Time, index);
                let end = times::parse_time(time).or_else(|| {
                    times::combine_date_and_time(self.get_value(Role::Day, index), time)
                });
                let duration =
                    times::parse_duration(self.get_value(Role::Duration, index), 1.0).unwrap_or(0);
                // An invalid time is kept, so that it is counted or reported.
                end.map_or(time, |end| TypedValue::Time(end.saturating_sub(duration)).into())
            }
        })
    }
}
