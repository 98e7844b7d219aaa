//! Exports the core's enums as `enum.IntEnum` classes.
//!
//! Unlike `#[pyclass]` enums, these can be pickled, iterated and compared with NumPy arrays.

use botsieve_core::ingest::labels::LabelKind;
use botsieve_core::ingest::parallel::StopReason;
use botsieve_core::ingest::rows::{Orientation, Role};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

const MODULE_NAME: &str = "botsieve._core.ingest";

/// Adds an enum to `module`. Fails to compile unless every variant is listed.
macro_rules! add_enum {
    ($module:expr, $name:ident { $($variant:ident),+ $(,)? }) => {{
        let _ = |value: $name| match value { $($name::$variant)|+ => () };
        let members = [$((to_constant_case(stringify!($variant)), $name::$variant as u8)),+];
        add_int_enum($module, stringify!($name), &members)
    }};
}

#[rustfmt::skip]
pub fn add_enums(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_enum!(module, Orientation { Initiator, Sender, Unknown })?;
    add_enum!(module, LabelKind {
        Name, Integer, Ipv4, Address, AddressWithPort, Missing, Rule, IntegralFloat, Rounded,
        Abbreviated, Numeric,
    })?;
    add_enum!(module, Role {
        Source, Target, FallbackSource, FallbackTarget, SourcePort, TargetPort, Protocol, Service,
        Time, Day, Last, Count, State, Action, Direction, TcpFlags, ReplyTcpFlags, Replies, Packets,
        Bytes, TotalBytes, ReplyBytes, Duration, End, IcmpType, HexTcpFlags, Reporter,
        ConnectionDirection, Observer, Timing,
        FallbackSourcePort, FallbackTargetPort, FallbackProtocol,
        FallbackTime, SecondFallbackTime, FallbackAction, FallbackReplies, FallbackBytes,
        FallbackReplyBytes, FallbackEnd,
        Operand0, Operand1, Operand2, Operand3, Operand4, Operand5, Operand6, Operand7, Operand8,
    })?;
    add_enum!(module, StopReason {
        FieldCount, Unterminated, TextAfterQuote, AmbiguousComment, Encoding, Time, Header,
        InvalidJson, InvalidId,
    })
}

fn add_int_enum(
    module: &Bound<'_, PyModule>,
    name: &str,
    members: &[(String, u8)],
) -> PyResult<()> {
    let py = module.py();
    let keywords = [("module", MODULE_NAME)].into_py_dict(py)?;
    module.add(name, py.import("enum")?.call_method("IntEnum", (name, members), Some(&keywords))?)
}

/// Converts `SourcePort` to `SOURCE_PORT`.
fn to_constant_case(name: &str) -> String {
    let mut result = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() && !result.is_empty() {
            result.push('_');
        }
        result.push(character.to_ascii_uppercase());
    }
    result
}

pub fn extract_orientation(object: &Bound<'_, PyAny>) -> PyResult<Orientation> {
    let value: u8 = object.extract()?;
    [Orientation::Initiator, Orientation::Sender, Orientation::Unknown]
        .into_iter()
        .find(|&orientation| orientation as u8 == value)
        .ok_or_else(|| PyValueError::new_err(format!("{value} is not a valid Orientation")))
}

/// Converts to a member of the Python `StopReason`.
#[derive(Clone, Copy)]
pub struct PyStopReason(pub StopReason);

impl<'py> IntoPyObject<'py> for PyStopReason {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        py.import(MODULE_NAME)?.call_method1("StopReason", (self.0 as u8,))
    }
}
