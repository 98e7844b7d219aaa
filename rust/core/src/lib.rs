//! The graph kernels of botsieve. They return counts and witnesses, and have no dependency on
//! Python or on file I/O.
//!
//! The modules are layered. `graph` depends on `runtime`; `ingest`, `generate` and `measures`
//! depend on both.

pub mod generate;
pub mod graph;
pub mod ingest;
pub mod measures;
pub mod runtime;

pub use generate::torus::MAX_DIMENSION;
pub use graph::{Graph, MAX_VERTICES};
pub use runtime::context::{Context, WorkerPool};
pub use runtime::error::{Error, Result};
