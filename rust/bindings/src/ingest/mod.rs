//! Parses the bytes of a file into vertex indices and contacts.

mod contacts;
mod direction;
mod enums;
mod labels;
mod rewrites;
mod text;

#[pyo3::pymodule(submodule, name = "ingest", module = "botsieve._core")]
pub mod exports {
    use botsieve_core::ingest::contacts;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::contacts::{PyReducer, list_protocols, parse_time, sort_contacts};
    #[pymodule_export]
    use super::direction::orient_flows;
    #[pymodule_export]
    use super::labels::{
        canonicalize_labels, classify_labels, compute_address_keys, factorize_integers,
        factorize_strings, format_ipv4,
    };
    #[pymodule_export]
    use super::text::{ParseResult, parse_first_rows, parse_text};

    #[pymodule_export]
    const MIN_TIMING_LENGTH: usize = contacts::MIN_TIMING_LEN;
    #[pymodule_export]
    const FIRST_NAMED_PROTOCOL: u32 = contacts::FIRST_NAMED_PROTOCOL;
    #[pymodule_export]
    const HOST_IPV4: u32 = contacts::HOST_IPV4;
    #[pymodule_export]
    const HOST_NAMED: u32 = contacts::HOST_NAMED;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::enums::add_enums(module)
    }
}
