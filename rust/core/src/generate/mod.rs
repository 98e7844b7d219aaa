//! Graph generators: the paper's random model, GIRGs, and radius graphs of given points.

pub mod botnet;
pub mod geometric;
pub mod girg;
pub mod sample;
pub(crate) mod torus;
