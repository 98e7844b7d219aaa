//! Converts rows into entries, a block at a time. Shared by the text, JSON and Arrow readers.
//!
//! Each role's column is parsed in its own loop, so a role that the log lacks costs nothing. The
//! rules that combine a row's fields then run on integers, and are compiled once for all readers.

mod batch;
mod endpoints;
mod fields;
pub mod rewrites;
mod roles;

pub(super) use self::batch::{Batch, BatchBuilder};
pub(super) use self::fields::{BLOCK_ROWS, Cells, FieldParser, NULL, Row};
pub use self::roles::{ROLE_COUNT, Role, RoleSet};
use crate::Error;

/// Which host a log lists as the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orientation {
    Initiator,
    Sender,
    /// The initiator in a row that records the response; otherwise possibly only the sender.
    Unknown,
}

pub struct RowRules {
    pub orientation: Orientation,
    /// Whether ids are used unchanged, without splitting off a port.
    pub verbatim_ids: bool,
    pub dash_is_empty: bool,
    /// Whether the format has rows that are not traffic between two IP hosts.
    pub has_non_ip_rows: bool,
    /// Whether an unparsable time is an error.
    pub requires_times: bool,
    /// The half-open time range of the rows to keep.
    pub window: Option<[i64; 2]>,
    /// Seconds per unit of the duration column.
    pub duration_unit: f64,
    /// Whether a connection may have several rows: one per interval, event, packet or observer.
    pub repeats_connections: bool,
    pub rewrites: Vec<rewrites::Rewrite>,
}

/// Counts of the rows that gave no entry, or an entry without a time.
#[derive(Clone, Copy, Default)]
pub struct RowCounts {
    pub skipped: usize,
    pub non_ip: usize,
    pub outside_window: usize,
    pub invalid_times: usize,
}

impl std::ops::Add for RowCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            skipped: self.skipped + other.skipped,
            non_ip: self.non_ip + other.non_ip,
            outside_window: self.outside_window + other.outside_window,
            invalid_times: self.invalid_times + other.invalid_times,
        }
    }
}

/// An error that stops parsing at a row.
enum RowError {
    Encoding,
    Time,
    Failed(Error),
}

impl From<Error> for RowError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
