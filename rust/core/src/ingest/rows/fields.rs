//! Parses the cells of a block of rows into integer fields, column by column.

use std::hash::BuildHasher;
use std::iter::successors;

use foldhash::quality::FixedState;

use super::roles::{OPPOSITE_ROLES, ROLE_COUNT, Role, RoleSet};
use crate::ingest::contacts::Host;
use crate::ingest::values::outcomes::{self, TcpFlags};
use crate::ingest::values::{Cell, TypedValue, hosts, protocols, times};

/// With this many rows, a block's text and fields stay in the L1 cache.
pub const BLOCK_ROWS: usize = 64;
/// The field of a cell that is missing or invalid.
pub const NULL: i64 = times::NO_TIME;
const WORD_CACHE_SIZE: usize = 256;

/// A block of at most `BLOCK_ROWS` rows. Both methods require a `role` that has a column.
pub trait Cells {
    fn get_cell(&self, role: Role, index: usize) -> Cell<'_>;

    /// Fills `fields`, which has an item for each row, as `parser.parse_column` does.
    fn parse_column(&self, role: Role, parser: &mut FieldParser, fields: &mut [i64]);

    /// Returns a row's list for `Role::Timing`. Only typed columns have lists.
    fn get_time_list(&self, _index: usize) -> &[i64] {
        &[]
    }
}

#[derive(Clone, Copy, Default)]
struct CachedWord {
    text: u64,
    /// The role in the high half and the length of `text` in the low; 0 if the slot is empty.
    tag: u64,
    field: i64,
}

pub struct FieldParser {
    duration_unit: f64,
    /// A direct-mapped cache. States and protocols have few distinct values, and a lookup avoids
    /// the mispredicted branches of matching them.
    words: [CachedWord; WORD_CACHE_SIZE],
}

impl FieldParser {
    pub fn new(duration_unit: f64) -> Self {
        Self { duration_unit, words: [CachedWord::default(); _] }
    }

    /// Sets each of `fields` to the value of `get_cell(index)`, parsed as `role`.
    #[inline(always)]
    pub fn parse_column<'a>(
        &mut self,
        role: Role,
        fields: &mut [i64],
        get_cell: impl Fn(usize) -> Cell<'a>,
    ) {
        macro_rules! parse_each {
            ($cell:ident => $value:expr) => {
                for (index, field) in fields.iter_mut().enumerate() {
                    let $cell = get_cell(index);
                    *field = $value.unwrap_or(NULL);
                }
            };
        }
        match role {
            Role::Source | Role::Target => {
                parse_each!(cell => parse_inline_host(cell).map(|host| host.0))
            }
            Role::Time | Role::Last | Role::End => parse_each!(cell => times::parse_time(cell)),
            Role::SourcePort | Role::TargetPort => {
                parse_each!(cell => cell.to_port().map(i64::from))
            }
            Role::Duration => parse_each!(cell => times::parse_duration(cell, self.duration_unit)),
            Role::Protocol
            | Role::State
            | Role::Action
            | Role::Direction
            | Role::TcpFlags
            | Role::ReplyTcpFlags
            | Role::Observer => parse_each!(cell => self.lookup_word(role, cell)),
            _ => parse_each!(cell => cell.to_unsigned().and_then(|x| i64::try_from(x).ok())),
        }
    }

    pub fn parse_cell(&mut self, role: Role, cell: Cell) -> i64 {
        let mut fields = [NULL];
        self.parse_column(role, &mut fields, |_| cell);
        fields[0]
    }

    #[inline(always)]
    fn lookup_word(&mut self, role: Role, cell: Cell) -> Option<i64> {
        let (text, len) = match (cell.typed, cell.text.len, cell.text.tail.first_chunk()) {
            (TypedValue::Integer(value), ..) => (value as u64, 0),
            (_, len @ 1..=8, Some(&word)) => (u64::from_le_bytes(word) << (64 - 8 * len), len),
            _ => return parse_word(role, cell),
        };
        let tag = (role as u64) << 32 | len as u64;
        let hash = (text ^ text >> 32 ^ tag).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let cached = &mut self.words[(hash >> (64 - WORD_CACHE_SIZE.ilog2())) as usize];
        if (cached.text, cached.tag) != (text, tag) {
            *cached = CachedWord { text, tag, field: parse_word(role, cell).unwrap_or(NULL) };
        }
        Some(cached.field)
    }
}

/// Parses the cell of a role whose values are words or codes.
#[inline(never)]
fn parse_word(role: Role, cell: Cell) -> Option<i64> {
    match role {
        Role::Protocol => protocols::parse_protocol(cell).map(i64::from),
        Role::State => Some(outcomes::parse_state(cell.bytes()).into()),
        Role::Direction => Some(outcomes::parse_direction(cell.bytes()).into()),
        _ if cell.is_unset() => None,
        Role::Action => Some(outcomes::is_blocked(cell.bytes()).into()),
        Role::TcpFlags => TcpFlags::from_cell(cell).map(|flags| flags.0.into()),
        Role::ReplyTcpFlags => TcpFlags::from_hexadecimal(cell).map(|flags| flags.0.into()),
        // The seed is fixed, so that all workers of a cluster agree.
        _ => Some((FixedState::default().hash_one((cell.bytes(), cell.typed)) >> 32) as i64),
    }
}

/// Parses a host that fits in 32 bits, and so needs no entry in the name table.
#[inline(always)]
pub fn parse_inline_host(cell: Cell) -> Option<Host> {
    let text = cell.text;
    match cell.typed {
        TypedValue::Untyped => match hosts::parse_canonical_ipv4(text) {
            Some(address) => Some(Host::from_ipv4(address)),
            None if text.len > 1 && text.tail[0] == b'0' => None,
            None => text.parse_digits()?.try_into().ok().map(Host::from_integer),
        },
        TypedValue::Integer(value) => value.try_into().ok().map(Host::from_integer),
        TypedValue::Float(_) | TypedValue::Time(_) => None,
    }
}

/// The fields of a block.
pub struct Fields {
    columns: Box<[[i64; BLOCK_ROWS]; ROLE_COUNT]>,
    /// The roles that have a column.
    roles: RoleSet,
    /// Whether `reverse_row` has ever written to `columns`, possibly to an absent role.
    has_reversed_rows: bool,
    parser: FieldParser,
}

impl Fields {
    pub fn new(roles: RoleSet, duration_unit: f64) -> Self {
        Self {
            columns: Box::new([[NULL; _]; _]),
            roles,
            has_reversed_rows: false,
            parser: FieldParser::new(duration_unit),
        }
    }

    /// Parses the first `row_count` rows of `cells`.
    pub fn parse(&mut self, cells: &dyn Cells, row_count: usize) {
        for role in Role::PARSED {
            let fields = &mut self.columns[role as usize][..row_count];
            let mut fallbacks = successors(role.get_fallback(), |role| role.get_fallback());
            let has_fallback = fallbacks.any(|fallback| fallback.is_in(self.roles));
            if role.is_in(self.roles) {
                cells.parse_column(role, &mut self.parser, fields);
            } else if has_fallback || self.has_reversed_rows {
                fields.fill(NULL);
            }
            if has_fallback && fields.contains(&NULL) {
                for (index, field) in fields.iter_mut().enumerate().filter(|x| *x.1 == NULL) {
                    let cell = find_present_value(cells, self.roles, role, index);
                    *field = self.parser.parse_cell(role, cell);
                }
            }
        }
    }

    #[inline]
    pub fn get_row<'a>(&'a self, cells: &'a dyn Cells, index: usize) -> Row<'a> {
        Row { fields: self, cells, index: index % BLOCK_ROWS, is_reversed: false }
    }

    /// Exchanges the two directions of row `index`, and returns it.
    pub fn reverse_row<'a>(&'a mut self, cells: &'a dyn Cells, index: usize) -> Row<'a> {
        for [a, b] in OPPOSITE_ROLES.map(|pair| pair.map(|role| role as usize)) {
            (self.columns[a][index], self.columns[b][index]) =
                (self.columns[b][index], self.columns[a][index]);
        }
        self.has_reversed_rows = true;
        Row { is_reversed: true, ..self.get_row(cells, index) }
    }
}

fn find_present_value(cells: &dyn Cells, roles: RoleSet, role: Role, index: usize) -> Cell<'_> {
    find_value(role, |x| if x.is_in(roles) { cells.get_cell(x, index) } else { Cell::MISSING })
}

/// Returns the first cell that has a value, among those of `role` and its fallbacks.
pub fn find_value<'a>(role: Role, get_cell: impl Fn(Role) -> Cell<'a>) -> Cell<'a> {
    let mut candidates = successors(Some(role), |role| role.get_fallback()).map(&get_cell);
    candidates.find(|cell| !cell.is_unset()).unwrap_or_else(|| get_cell(role))
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    fields: &'a Fields,
    cells: &'a dyn Cells,
    index: usize,
    is_reversed: bool,
}

impl<'a> Row<'a> {
    /// Returns the field of `role`, which must be in `Role::PARSED`.
    #[inline(always)]
    pub fn get_field(&self, role: Role) -> Option<i64> {
        debug_assert!(Role::PARSED.contains(&role));
        Some(self.fields.columns[role as usize][self.index % BLOCK_ROWS]).filter(|&x| x != NULL)
    }

    #[inline(always)]
    pub fn get_count(&self, role: Role) -> Option<u64> {
        self.get_field(role).map(i64::cast_unsigned)
    }

    #[inline(always)]
    pub fn get_port(&self, role: Role) -> Option<u16> {
        self.get_field(role).map(|port| port as u16)
    }

    /// Returns the first cell that has a value, among those of `role` and its fallbacks.
    #[inline(always)]
    pub fn get_cell(&self, role: Role) -> Cell<'a> {
        let may_have_value = role.is_in(self.fields.roles) || role.get_fallback().is_some();
        if may_have_value { self.find_cell(role) } else { Cell::MISSING }
    }

    #[inline(always)]
    pub fn get_time_list(&self) -> &'a [i64] {
        if Role::Timing.is_in(self.fields.roles) {
            self.cells.get_time_list(self.index)
        } else {
            &[]
        }
    }

    fn find_cell(&self, role: Role) -> Cell<'a> {
        let role = if self.is_reversed { role.get_opposite() } else { role };
        find_present_value(self.cells, self.fields.roles, role, self.index)
    }
}
