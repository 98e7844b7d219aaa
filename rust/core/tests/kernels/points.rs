//! Tests of the geometric graph generators.

use botsieve_core::generate::geometric::build_geometric_graph;

use crate::*;

fn compute_squared_distance(a: &[f64], b: &[f64], periodic: bool) -> f64 {
    let difference = |(x, y): (&f64, &f64)| {
        if periodic { (x - y).abs().min(1.0 - (x - y).abs()) } else { x - y }
    };
    a.iter().zip(b).map(difference).map(|x| x * x).sum()
}

fn find_pairs_within(
    coordinates: &[f64],
    dimension: usize,
    radius: f64,
    periodic: bool,
) -> Vec<[u32; 2]> {
    let points: Vec<_> = coordinates.chunks(dimension).collect();
    let pairs = (0..points.len()).flat_map(|a| (a + 1..points.len()).map(move |b| (a, b)));
    pairs
        .filter(|&(a, b)| {
            compute_squared_distance(points[a], points[b], periodic) <= radius * radius
        })
        .map(|(a, b)| [a as u32, b as u32])
        .collect()
}

#[test]
fn sampled_edges_match_brute_force() {
    run_at_all_levels(60, |ctx, mut random| {
        let dimension = [1, 2, 2, 3, 3, 4, 5, 7, 8, 11, 14, 33][random.next_below(12)];
        let n = 1 + random.next_below(if dimension < 6 { 2500 } else { 400 });
        let volume = sample_uniform(&mut random).powi(8);
        let radius = volume.powf(1.0 / dimension as f64) * (dimension as f64).sqrt() / 2.0;
        let model = Model { n, dimension, p: 0.01, radius };
        let (graph, bots) = model.sample(ctx, random.next_below(n.min(4)), 7).unwrap();
        let mut edges = graph.edges(ctx).unwrap();
        assert_eq!(edges.len(), graph.edge_count());
        let mut expected =
            find_pairs_within(&model.compute_positions(ctx, 7).unwrap(), dimension, radius, true);
        for edges in [&mut edges, &mut expected] {
            edges.retain(|edge| !edge.iter().any(|end| bots.contains(end)));
        }
        assert!(edges == expected, "n = {n}, d = {dimension}, r = {radius}");
    });
}

/// These sizes and radii select the k-d tree. Only the first 150 rows are compared.
#[test]
fn kd_tree_edges_match_brute_force() {
    run_at_all_levels(1, |ctx, mut random| {
        let cases = [(6, 60_000, 0.18), (7, 9000, 0.3), (8, 8193, 0.36)];
        let high_dimension_cases =
            [(9, 5000, 0.45), (11, 12_000, 0.47), (13, 4100, 0.63), (16, 4000, 0.76)];
        for (dimension, n, radius) in cases.into_iter().chain(high_dimension_cases) {
            let model = Model { n: n + random.next_below(40), dimension, p: 1e-3, radius };
            let (seed, use_explicit_points) = (random.next_u64(), random.next_below(3) == 0);
            let mut coordinates = model.compute_positions(ctx, seed).unwrap();
            let (graph, bots) = if use_explicit_points {
                // Include duplicate points, and points on the boundaries of 8-bit cells.
                coordinates.copy_within(..100 * dimension, 100 * dimension);
                coordinates.iter_mut().step_by(2).for_each(|x| *x = (*x * 16.0).round() / 16.0);
                (build_geometric_graph(ctx, &coordinates, dimension, radius, true).unwrap(), vec![])
            } else {
                model.sample(ctx, random.next_below(30), seed).unwrap()
            };
            let (rows, points) = (
                graph.build_adjacency_by_id(ctx).unwrap(),
                Vec::from_iter(coordinates.chunks(dimension)),
            );
            let is_benign = |id: &u32| !bots.contains(id);
            for id in (0..150).filter(is_benign) {
                let is_near = |&other: &u32| {
                    other != id
                        && compute_squared_distance(
                            points[id as usize],
                            points[other as usize],
                            true,
                        ) <= radius * radius
                };
                let expected = (0..model.n as u32).filter(is_near).filter(is_benign);
                assert!(
                    rows.row(id as usize).iter().copied().filter(is_benign).eq(expected),
                    "d = {dimension}"
                );
            }
        }
    });
}

#[test]
fn clustered_and_lattice_edges_match_brute_force() {
    run_at_all_levels(60, |ctx, mut random| {
        let (n, dimension, periodic) =
            (random.next_below(900), 1 + random.next_below(4), random.next_below(2) == 0);
        let (on_lattice, skew) = (random.next_below(2) == 0, 1 + 4 * random.next_below(2) as i32);
        let (scale, shift) = if periodic { (1.0, 0.0) } else { (1024.0, -4096.0) };
        let mut draw = || {
            let x = sample_uniform(&mut random).powi(skew);
            scale * if on_lattice { (x * 32.0).round() / 32.0 } else { x }
        };
        let mut coordinates: Vec<f64> = (0..n * dimension).map(|_| draw() + shift).collect();
        let radius = draw() / 4.0;
        if !periodic {
            coordinates.extend(vec![1e18; dimension]);
        }
        let graph = build_geometric_graph(ctx, &coordinates, dimension, radius, periodic).unwrap();
        assert!(
            graph.edges(ctx).unwrap()
                == find_pairs_within(&coordinates, dimension, radius, periodic)
        );
    });
}
