//! The error type shared by all kernels.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The caller cancelled the kernel.
    Interrupted,
    /// An allocation of `bytes` bytes exceeds the available memory.
    OutOfMemory { bytes: u128 },
    /// An argument violates a documented precondition or limit.
    Invalid(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted => f.write_str("interrupted"),
            Self::OutOfMemory { bytes } => {
                let (unit_log2, unit_name) =
                    if *bytes < 1 << 30 { (20, "MiB") } else { (30, "GiB") };
                let size = *bytes as f64 / f64::from(1 << unit_log2);
                write!(
                    f,
                    "this needs {size:.1} {unit_name} of memory, which is more than is available"
                )
            }
            Self::Invalid(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

/// Returns [`Error::Invalid`] with the given `message` if `condition` is false.
pub fn require(condition: bool, message: impl FnOnce() -> String) -> Result<()> {
    condition.ok_or_else(|| Error::Invalid(message()))
}
