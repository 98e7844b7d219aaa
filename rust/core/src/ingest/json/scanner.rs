//! Scans one JSON record, and keeps the values whose paths have a role.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use foldhash::fast::RandomState;

use super::lines::MAX_FIELDS;
use crate::ingest::parallel::StopReason;
use crate::ingest::rows::{ROLE_COUNT, RoleSet};
use crate::ingest::values::{Text, parse_hexadecimal};
use crate::runtime::simd::match_bytes;

const MAX_DEPTH: usize = 200;
/// Fields nested deeper than this are never columns.
const MAX_PATH_DEPTH: usize = 5;
/// Some objects use data as keys, so the number of new paths is otherwise unbounded.
const MAX_NEW_PATHS: usize = 2000;

pub struct Paths {
    /// Maps each known path to its id, from 1, and the bit mask of its roles.
    known: HashMap<Vec<u8>, (usize, u64), RandomState>,
    collects_new_paths: bool,
    /// The roles of all known paths.
    pub(super) roles: RoleSet,
}

impl Paths {
    pub fn new(roles: Vec<(String, u64)>, collects_new_paths: bool) -> Self {
        let all_roles = roles.iter().fold(0, |all, (_, roles)| all | roles);
        let numbered = roles.into_iter().zip(1..);
        let known = numbered.map(|((path, roles), id)| (path.into_bytes(), (id, roles)));
        Self { known: known.collect(), collects_new_paths, roles: all_roles }
    }
}

/// A cached field. Records repeat their key order, so comparing the input with the field that last
/// followed the previous one avoids nearly every hash lookup.
#[derive(Clone, Copy, Default)]
struct Field<'a> {
    /// The bytes from the opening quote to the colon.
    text: &'a [u8],
    key: &'a [u8],
    parent: usize,
    /// 0 if the path is new.
    id: usize,
    roles: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ValueKind {
    #[default]
    Bare,
    Quoted,
    Escaped,
    Nested,
}

/// A scalar's byte range, including any quotes, and the bit mask of its roles.
pub struct Value {
    pub span: Range<usize>,
    pub roles: u64,
}

#[inline(always)]
pub const fn is_bare_value_start(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'-' | b't' | b'f' | b'n' | b'N' | b'I')
}

/// Trims trailing whitespace from an unquoted value. The result is empty for null and NaN.
#[inline(always)]
pub fn trim_bare_value(text: Text) -> Text {
    let is_null = matches!(text.tail[0], b'n' | b'N');
    Text { len: if is_null { 0 } else { text.bytes().trim_ascii_end().len() }, ..text }
}

pub struct Scanner<'a> {
    bytes: &'a [u8],
    pub offset: usize,
    paths: &'a Paths,
    /// The path of the current object, with a trailing dot.
    path: Vec<u8>,
    /// The predicted next field, indexed by the id of the previous field.
    next_fields: Vec<Field<'a>>,
    previous: usize,
    pub cells: [(Text<'a>, ValueKind); ROLE_COUNT],
    /// The record's leading scalars, in order. Empty if a role's value is an object or an array.
    pub values: Vec<Value>,
    has_nested_role: bool,
    /// Maps each unknown path to the offset of its first occurrence.
    pub new_paths: BTreeMap<Vec<u8>, usize>,
}

pub type ScanResult<T> = Result<T, StopReason>;

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8], offset: usize, paths: &'a Paths) -> Self {
        let (path, previous, values, has_nested_role, new_paths) = Default::default();
        let next_fields =
            vec![Field::default(); paths.known.values().map(|x| x.0 + 1).max().unwrap_or(1)];
        Self {
            bytes,
            offset,
            paths,
            path,
            next_fields,
            previous,
            cells: [(Text::default(), ValueKind::Bare); ROLE_COUNT],
            values,
            has_nested_role,
            new_paths,
        }
    }

    #[inline(always)]
    pub fn scan_record(&mut self) -> ScanResult<()> {
        self.cells.fill((Text::default(), ValueKind::Bare));
        (self.has_nested_role, self.previous) = (false, 0);
        self.values.clear();
        self.scan_object(0, Some(0))?;
        if self.has_nested_role {
            self.values.clear();
        }
        Ok(())
    }

    /// Skips whitespace, and returns the next byte without consuming it.
    #[inline(always)]
    fn peek(&mut self) -> ScanResult<u8> {
        loop {
            match self.bytes.get(self.offset) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.offset += 1,
                byte => return byte.copied().ok_or(StopReason::Unterminated),
            }
        }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> ScanResult<()> {
        let is_next = self.peek()? == byte;
        self.offset += 1;
        if is_next { Ok(()) } else { Err(StopReason::InvalidJson) }
    }

    /// Advances to the next byte that is in `stops`, and returns it.
    #[inline(always)]
    fn find<const N: usize>(&mut self, stops: [u8; N]) -> ScanResult<u8> {
        while let Some(window) = self.bytes.get(self.offset..).and_then(<[u8]>::first_chunk) {
            let found = match_bytes(window, stops);
            if found != 0 {
                self.offset += found.trailing_zeros() as usize;
                return Ok(self.bytes[self.offset]);
            }
            self.offset += 16;
        }
        let rest = self.bytes.get(self.offset..).unwrap_or_default();
        self.offset +=
            rest.iter().position(|byte| stops.contains(byte)).ok_or(StopReason::Unterminated)?;
        Ok(self.bytes[self.offset])
    }

    #[inline(always)]
    fn scan_string(&mut self) -> ScanResult<(Text<'a>, ValueKind)> {
        self.expect(b'"')?;
        let (start, mut kind) = (self.offset, ValueKind::Quoted);
        loop {
            match self.find(*b"\"\\\n")? {
                b'"' => break,
                b'\\' => (self.offset, kind) = (self.offset + 2, ValueKind::Escaped),
                _ => return Err(StopReason::InvalidJson),
            }
        }
        self.offset += 1;
        Ok((Text { tail: &self.bytes[start..], len: self.offset - 1 - start }, kind))
    }

    #[inline(always)]
    fn scan_scalar(&mut self, roles: u64) -> ScanResult<(Text<'a>, ValueKind)> {
        let start = self.offset;
        let value = if self.bytes[start] == b'"' {
            self.scan_string()?
        } else if is_bare_value_start(self.bytes[start]) {
            self.find(*b",}]\n\"")?;
            (
                trim_bare_value(Text { tail: &self.bytes[start..], len: self.offset - start }),
                ValueKind::Bare,
            )
        } else {
            return Err(StopReason::InvalidJson);
        };
        if self.values.len() <= MAX_FIELDS {
            self.values.push(Value { span: start..self.offset, roles });
        }
        Ok(value)
    }

    /// Consumes a comma or `close`, and returns whether it was a comma.
    #[inline(always)]
    fn has_more(&mut self, close: u8) -> ScanResult<bool> {
        let has_more = self.peek()? == b',';
        self.expect(if has_more { b',' } else { close }).map(|()| has_more)
    }

    /// Scans an object or an array. `id` is None if its fields have no paths.
    fn scan_nested(&mut self, depth: usize, id: Option<usize>) -> ScanResult<()> {
        if depth > MAX_DEPTH {
            return Err(StopReason::InvalidJson);
        }
        if self.peek()? == b'{' {
            return self.scan_object(depth, id.filter(|_| depth < MAX_PATH_DEPTH));
        }
        self.offset += 1;
        if self.peek()? == b']' {
            return self.expect(b']');
        }
        loop {
            match self.peek()? {
                b'{' | b'[' => self.scan_nested(depth + 1, None)?,
                _ => drop(self.scan_scalar(0)?),
            }
            if !self.has_more(b']')? {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn scan_object(&mut self, depth: usize, id: Option<usize>) -> ScanResult<()> {
        self.expect(b'{')?;
        if self.peek()? == b'}' {
            return self.expect(b'}');
        }
        loop {
            self.peek()?;
            let predicted = &self.next_fields[self.previous];
            let is_hit = id == Some(predicted.parent)
                && predicted.id != 0
                && has_prefix(&self.bytes[self.offset..], predicted.text);
            let field = if is_hit { *predicted } else { self.lookup_field(id)? };
            self.offset += field.text.len();
            self.previous = field.id;
            let value = if matches!(self.peek()?, b'{' | b'[') {
                let prefix = self.path.len();
                self.path.extend_from_slice(field.key);
                self.path.push(b'.');
                // A new path's fields must not be mistaken for top-level fields.
                self.scan_nested(
                    depth + 1,
                    id.map(|_| if field.id == 0 { usize::MAX } else { field.id }),
                )?;
                self.path.truncate(prefix);
                self.has_nested_role |= field.roles != 0;
                (Text::default(), ValueKind::Nested)
            } else {
                self.scan_scalar(field.roles)?
            };
            let mut roles = field.roles;
            while roles != 0 {
                self.cells[roles.trailing_zeros() as usize] = value;
                roles &= roles - 1;
            }
            if !self.has_more(b'}')? {
                return Ok(());
            }
        }
    }

    /// Looks up the field at the current offset, in the object whose id is `parent`.
    #[inline(never)]
    fn lookup_field(&mut self, parent: Option<usize>) -> ScanResult<Field<'a>> {
        let (start, prefix) = (self.offset, self.path.len());
        let key = self.scan_string()?.0.bytes();
        self.expect(b':')?;
        let text = &self.bytes[start..std::mem::replace(&mut self.offset, start)];
        let mut field = Field { text, key, ..Field::default() };
        let Some(parent) = parent else { return Ok(field) };
        self.path.extend_from_slice(key);
        if let Some(&(id, roles)) = self.paths.known.get(&self.path) {
            field = Field { parent, id, roles, ..field };
            if parent != usize::MAX {
                self.next_fields[self.previous] = field;
            }
        } else if self.paths.collects_new_paths
            && self.new_paths.len() < MAX_NEW_PATHS
            && !self.new_paths.contains_key(&self.path)
            && str::from_utf8(&self.path).is_ok()
        {
            self.new_paths.insert(self.path.clone(), start);
        }
        self.path.truncate(prefix);
        Ok(field)
    }

    /// Skips whitespace, commas, brackets, record separators and byte order marks.
    #[inline(always)]
    pub fn skip_record_separators(&mut self) {
        loop {
            match self.bytes[self.offset..] {
                [b'\n' | b' ' | b'\r' | b'\t' | b',' | b'[' | b']' | 0x1e, ..] => self.offset += 1,
                [0xef, 0xbb, 0xbf, ..] => self.offset += 3,
                _ => return,
            }
        }
    }
}

/// `starts_with`, without a call to `memcmp` for keys of 8 to 16 bytes.
#[inline(always)]
fn has_prefix(bytes: &[u8], prefix: &[u8]) -> bool {
    match (bytes.get(..prefix.len()), prefix.len()) {
        (Some(start), 8..=16) => {
            start.first_chunk::<8>() == prefix.first_chunk()
                && start.last_chunk::<8>() == prefix.last_chunk()
        }
        (start, _) => start == Some(prefix),
    }
}

pub fn unescape(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    while let Some(&byte) = text.first() {
        let mut units = Vec::new();
        while let [b'\\', b'u', rest @ ..] = text {
            units.push(parse_hexadecimal(rest.get(..4)?)? as u16);
            text = &rest[4..];
        }
        if !units.is_empty() {
            out.extend(String::from_utf16(&units).ok()?.bytes());
        } else if byte == b'\\' {
            let index = br#""\/bfnrt"#.iter().position(|escape| Some(escape) == text.get(1))?;
            out.push(b"\"\\/\x08\x0c\n\r\t"[index]);
            text = &text[2..];
        } else {
            out.push(byte);
            text = &text[1..];
        }
    }
    Some(out)
}
