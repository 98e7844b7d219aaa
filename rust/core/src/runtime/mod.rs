//! Infrastructure shared by all kernels: threads, memory, SIMD and random numbers.

pub(crate) mod bitmap;
pub(crate) mod context;
pub(crate) mod error;
pub(crate) mod mapped_vec;
pub mod memory;
pub mod random;
pub mod simd;
mod work_queues;
