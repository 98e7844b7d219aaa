//! Parses the bytes of a file into vertex indices and contacts.
//!
//! `text`, `json` and `columns` locate each row's cells, and `values` parses one cell. `rows`
//! converts blocks of rows into entries, `contacts` aggregates the entries as a stream, and
//! `direction` decides which host of each is the initiator.

pub mod columns;
pub mod contacts;
pub mod direction;
pub mod json;
pub mod labels;
pub mod parallel;
pub mod rows;
pub mod text;
mod text_block;
pub mod values;
