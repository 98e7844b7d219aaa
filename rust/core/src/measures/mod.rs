//! Statistics of a graph and of its vertex neighborhoods.

pub mod components;
pub mod distance;
pub mod groups;
pub mod local_triangles;
pub mod novelty;
pub mod probes;
pub mod scatter;
pub mod stars;
pub mod timers;
pub mod triangles;
mod wedges;
