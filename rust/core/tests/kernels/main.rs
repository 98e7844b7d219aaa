//! Compares each kernel with a naive implementation, on seeded random inputs at every SIMD level.

mod graphs;
mod points;
mod statistics;

use std::collections::BTreeSet;

use botsieve_core::generate::sample::Model;
use botsieve_core::runtime::random::{RandomStream, to_unit_interval};
use botsieve_core::runtime::simd::Level;
use botsieve_core::{Context, Graph, WorkerPool};

/// Runs `test_case` for each seed at each SIMD level, cycling through thread counts.
fn run_at_all_levels(seed_count: u64, test_case: impl Fn(&Context, RandomStream)) {
    let pools = [1, 2, 5].map(WorkerPool::new);
    for (index, level) in Level::available().enumerate() {
        for seed in 0..seed_count {
            println!("seed {seed} at {}", level.name());
            let pool = &pools[(index + seed as usize) % pools.len()];
            test_case(&Context::new(pool, level, &|| false), RandomStream::new(seed));
        }
    }
}

fn sample_uniform(random: &mut RandomStream) -> f64 {
    to_unit_interval(random.next_u64())
}

fn build_graph(ctx: &Context, n: usize, edges: &[[u32; 2]]) -> Graph {
    Graph::from_edges(ctx, n, edges.len(), |index| edges[index]).unwrap().0
}

/// Generates a sparse, dense, hub-heavy or geometric graph with at most `max_vertices` vertices.
fn generate_random_graph(ctx: &Context, random: &mut RandomStream, max_vertices: usize) -> Graph {
    let n = 1 + random.next_below(max_vertices);
    let kind = random.next_below(5);
    if kind == 0 {
        let radius = sample_uniform(random) * (6.0 / n as f64).sqrt();
        let model = Model { n, dimension: 2, p: (3.0 * radius * radius).min(1.0), radius };
        return model.sample(ctx, random.next_below(n.min(3)), random.next_u64()).unwrap().0;
    }
    let edge_count = random.next_below(if kind == 1 { 2 * n } else { 8 * n });
    let mut sample_endpoint = |skew: i32| (sample_uniform(random).powi(skew) * n as f64) as u32;
    let hub_skew = [1, 1, 6, 1, 60][kind];
    let edges: Vec<_> =
        (0..edge_count).map(|_| [sample_endpoint(hub_skew), sample_endpoint(1)]).collect();
    build_graph(ctx, n, &edges)
}

fn build_neighbor_sets(ctx: &Context, graph: &Graph) -> Vec<BTreeSet<u32>> {
    let mut sets = vec![BTreeSet::new(); graph.vertex_count()];
    for [a, b] in graph.edges(ctx).unwrap() {
        sets[a as usize].insert(b);
        sets[b as usize].insert(a);
    }
    sets
}
