//! The `botsieve._core` extension module. Each function converts its arguments and makes one call
//! through `gateway`; the algorithms are in `botsieve_core`.

mod arrays;
mod gateway;
mod graph;
mod groups;
mod ingest;
mod kernels;
mod novelty;
mod probes;
mod system;
mod timers;
mod triangles;

#[pyo3::pymodule(gil_used = true)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::gateway::{ensure_memory, get_thread_count, list_cpu_levels};
    #[pymodule_export]
    use crate::graph::PyGraph;
    #[pymodule_export]
    use crate::groups::exports as groups;
    #[pymodule_export]
    use crate::ingest::exports as ingest;
    #[pymodule_export]
    use crate::kernels::{
        build_geometric_graph, compute_component_sizes, compute_positions, compute_star_sizes,
        find_component_roots, find_largest_star, plant_botnet, sample_graph, sum_all_distances,
        sum_distances_from,
    };
    #[pymodule_export]
    use crate::novelty::exports as novelty;
    #[pymodule_export]
    use crate::probes::exports as probes;
    #[pymodule_export]
    use crate::timers::exports as timers;
    #[pymodule_export]
    use crate::triangles::{PyLocalTriangles, count_triangles};
    #[pymodule_export]
    const MAX_DIMENSION: usize = botsieve_core::MAX_DIMENSION;
    #[pymodule_export]
    const MAX_VERTICES: usize = botsieve_core::MAX_VERTICES;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        botsieve_core::runtime::memory::set_available_memory_fn(
            crate::system::read_available_memory,
        );
        // The submodules of an extension module are importable only if they are in `sys.modules`.
        let loaded = module.py().import("sys")?.getattr("modules")?;
        for name in ["groups", "ingest", "novelty", "probes", "timers"] {
            loaded.set_item(format!("botsieve._core.{name}"), module.getattr(name)?)?;
        }
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("thread_limit", crate::gateway::get_thread_limit(module.py())?)
    }
}
