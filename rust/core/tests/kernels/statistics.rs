//! Tests of the star, distance, component and triangle kernels.

use std::collections::{BTreeSet, VecDeque};

use botsieve_core::measures::components::compute_component_sizes;
use botsieve_core::measures::distance::{sum_all_distances, sum_distances_from};
use botsieve_core::measures::local_triangles::LocalTriangles;
use botsieve_core::measures::probes::{Probes, collect_neighbors};
use botsieve_core::measures::stars::{
    Method, Query, Star, compute_star_sizes, find_largest_star, solve_probe_stars,
};
use botsieve_core::measures::triangles::count_triangles;

use crate::*;

const EXACT: Query = Query { method: Method::Exact, floor: 0, cap: 1 << 30, budget: 1 << 40 };

/// Exhaustive search. Some maximum independent set contains a vertex of minimum degree or one of
/// its neighbors.
fn compute_independence_number(sets: &[BTreeSet<u32>], candidates: &BTreeSet<u32>) -> u32 {
    let neighbors_in_candidates = |vertex: u32| &sets[vertex as usize] & candidates;
    let Some(&pivot) =
        candidates.iter().min_by_key(|&&vertex| neighbors_in_candidates(vertex).len())
    else {
        return 0;
    };
    let alternatives = neighbors_in_candidates(pivot)
        .into_iter()
        .filter(|_| neighbors_in_candidates(pivot).len() > 1);
    let size_with = |vertex: u32| {
        let mut rest = candidates - &sets[vertex as usize];
        rest.remove(&vertex);
        1 + compute_independence_number(sets, &rest)
    };
    alternatives.chain([pivot]).map(size_with).max().unwrap()
}

fn check_witness(ctx: &Context, graph: &Graph, vertex: u32, query: Query, size: u32) {
    let neighbors = &collect_neighbors(ctx, graph, &[vertex]).unwrap();
    let probes = Probes { centers: &[vertex], counts: &[neighbors.len() as u32], neighbors };
    let (_, leaves) = solve_probe_stars(ctx, graph, probes, query).unwrap();
    assert_eq!(BTreeSet::from_iter(&leaves).len(), size as usize);
    for &leaf in &leaves {
        let leaf_neighbors = collect_neighbors(ctx, graph, &[leaf]).unwrap();
        assert!(
            leaf_neighbors.contains(&vertex)
                && !leaf_neighbors.iter().any(|other| leaves.contains(other))
        );
    }
}

#[test]
fn stars_match_exhaustive_search() {
    run_at_all_levels(30, |ctx, mut random| {
        let graph = generate_random_graph(ctx, &mut random, 40);
        let sets = build_neighbor_sets(ctx, &graph);
        let expected: Vec<u32> =
            sets.iter().map(|set| compute_independence_number(&sets, set)).collect();
        for cap in [1, 3, 1 << 30] {
            let query = Query { cap, ..EXACT };
            let (sizes, exact) = compute_star_sizes(ctx, &graph, None, query).unwrap();
            assert!(sizes.iter().copied().eq(expected.iter().map(|&size| size.min(cap))));
            assert!(exact.iter().all(|&exact| exact));
            let largest = Star { size: *sizes.iter().max().unwrap(), exact: true };
            assert_eq!(find_largest_star(ctx, &graph, query).unwrap(), largest);
            (0..)
                .zip(sizes)
                .for_each(|(vertex, size)| check_witness(ctx, &graph, vertex, query, size));
        }
        let (sizes_above_floor, _) =
            compute_star_sizes(ctx, &graph, None, Query { floor: 3, ..EXACT }).unwrap();
        assert!(sizes_above_floor.into_iter().eq(expected.iter().map(|&size| if size > 3 {
            size
        } else {
            0
        })));

        for query in [Query { method: Method::Greedy, ..EXACT }, Query { budget: 1, ..EXACT }] {
            let (sizes, exact) = compute_star_sizes(ctx, &graph, None, query).unwrap();
            for (vertex, &size) in sizes.iter().enumerate() {
                assert!(size <= expected[vertex] && (size == expected[vertex] || !exact[vertex]));
                // When the budget is exhausted, the size depends on which vertices share a matrix.
                let single_size =
                    compute_star_sizes(ctx, &graph, Some(&[vertex as u32]), query).unwrap().0[0];
                assert!(single_size == size || query.method == Method::Exact);
                check_witness(ctx, &graph, vertex as u32, query, single_size);
            }
            if query.method == Method::Greedy {
                assert_eq!(
                    find_largest_star(ctx, &graph, query).unwrap().size,
                    sizes.into_iter().max().unwrap()
                );
            }
        }
    });
}

/// Covers the path that infers a hub's matrix row instead of scanning its adjacency list.
#[test]
fn stars_adjacent_to_hubs_match_exhaustive_search() {
    run_at_all_levels(4, |ctx, mut random| {
        let (hubs, n) = (2 + random.next_below(30), 4000);
        let mut edges = Vec::new();
        for _ in 0..n {
            let (hub, near) = (random.next_below(hubs), hubs + random.next_below(n - hubs - 4));
            edges.extend([[hub, near], [hub, near + 1], [near, near + 1 + random.next_below(4)]]);
        }
        edges.extend((0..4 * hubs).map(|_| [random.next_below(hubs), random.next_below(hubs)]));
        let edges: Vec<_> = edges.iter().map(|edge| edge.map(|end| end as u32)).collect();
        let graph = build_graph(ctx, n, &edges);
        let sets = build_neighbor_sets(ctx, &graph);
        let (sizes, _) =
            compute_star_sizes(ctx, &graph, None, Query { budget: 100_000, ..EXACT }).unwrap();
        (hubs..n).for_each(|vertex| {
            assert_eq!(sizes[vertex], compute_independence_number(&sets, &sets[vertex]))
        });
    });
}

/// A hub is adjacent to blocks with known independence numbers. Its star size is their sum if the
/// blocks are disconnected, and their maximum if they are completely joined.
#[test]
fn hub_star_matches_block_decomposition() {
    run_at_all_levels(24, |ctx, mut random| {
        let is_joined = random.next_below(2) == 0;
        let (mut edges, mut n, mut expected) = (Vec::new(), 1, 0);
        for _ in 0..2 + random.next_below(if is_joined { 30 } else { 100 }) {
            let block = generate_random_graph(ctx, &mut random, 22);
            let members = n..n + block.vertex_count() as u32;
            let block_star_size = compute_independence_number(
                &build_neighbor_sets(ctx, &block),
                &(0..block.vertex_count() as u32).collect(),
            );
            expected =
                if is_joined { expected.max(block_star_size) } else { expected + block_star_size };
            edges.extend(block.edges(ctx).unwrap().iter().map(|edge| edge.map(|end| end + n)));
            let earlier = if is_joined { n } else { 1 };
            edges.extend(members.clone().flat_map(|a| (0..earlier).map(move |b| [a, b])));
            n = members.end;
        }
        let graph = build_graph(ctx, n as usize, &edges);
        let star = |query| compute_star_sizes(ctx, &graph, Some(&[0]), query).unwrap();
        assert_eq!(star(EXACT), (vec![expected], vec![true]));
        assert_eq!(star(Query { cap: expected.div_ceil(2), ..EXACT }).0, [expected.div_ceil(2)]);
        for query in
            [EXACT, Query { method: Method::Greedy, ..EXACT }, Query { budget: 50, ..EXACT }]
        {
            let (sizes, exact) = star(query);
            assert!(sizes[0] <= expected && (sizes[0] == expected || !exact[0]));
            check_witness(ctx, &graph, 0, query, sizes[0]);
        }
    });
}

fn sum_distances_naively(rows: &[Vec<u32>], source: usize) -> [u64; 2] {
    let mut visited = vec![false; rows.len()];
    visited[source] = true;
    let (mut queue, mut total, mut reached) = (VecDeque::from([(source, 0)]), 0, 0);
    while let Some((vertex, depth)) = queue.pop_front() {
        (total, reached) = (total + depth, reached + 1);
        let visit = |&&other: &&u32| !std::mem::replace(&mut visited[other as usize], true);
        queue.extend(rows[vertex].iter().filter(visit).map(|&other| (other as usize, depth + 1)));
    }
    [total, reached - 1]
}

#[test]
fn distances_and_components_match_naive_bfs() {
    run_at_all_levels(30, |ctx, mut random| {
        let graph = generate_random_graph(ctx, &mut random, 1400);
        let rows: Vec<_> =
            build_neighbor_sets(ctx, &graph).into_iter().map(Vec::from_iter).collect();
        let naive_sums: Vec<_> =
            (0..graph.vertex_count()).map(|source| sum_distances_naively(&rows, source)).collect();
        let [total, pairs] =
            [0, 1].map(|index| naive_sums.iter().map(|sums| u128::from(sums[index])).sum());
        for shard_count in [1, 3] {
            let shards = (0..shard_count).map(|shard_index| {
                sum_all_distances(ctx, &graph, shard_index, shard_count).unwrap()
            });
            let sums = shards
                .fold((0, 0), |sums, shard| (sums.0 + shard.total, sums.1 + shard.pair_count));
            assert_eq!(sums, (total, pairs));
        }
        for count in [3, 1100] {
            let sources: Vec<u32> =
                (0..count).map(|_| random.next_below(graph.vertex_count()) as u32).collect();
            let expected: Vec<_> =
                sources.iter().map(|&source| naive_sums[source as usize]).collect();
            assert_eq!(sum_distances_from(ctx, &graph, &sources).unwrap(), expected);
        }
        let sizes = compute_component_sizes(ctx, &graph).unwrap();
        assert!(sizes.into_iter().map(u64::from).eq(naive_sums.iter().map(|sums| sums[1] + 1)));
    });
}

/// Grid strips with pendant trees, large and planar enough for the planner to contract them.
#[test]
fn contracted_distances_match_per_source_bfs() {
    run_at_all_levels(2, |ctx, mut random| {
        let (mut edges, mut n) = (Vec::new(), 0);
        for size in [3000, 40, 2800] {
            let width = 2 + random.next_below(30) as u32;
            let grid =
                (n..n + size).flat_map(|vertex| [[vertex, vertex + 1], [vertex, vertex + width]]);
            edges.extend(grid.filter(|edge| edge[1] < n + size && random.next_below(12) > 0));
            n += size;
        }
        edges.extend((n..n + 1500).map(|leaf| [random.next_below(leaf as usize) as u32, leaf]));
        let graph = build_graph(ctx, n as usize + 1500, &edges);
        let all_vertices: Vec<u32> = (0..graph.vertex_count() as u32).collect();
        let sums = sum_distances_from(ctx, &graph, &all_vertices).unwrap();
        let shards =
            (0..3).map(|shard_index| sum_all_distances(ctx, &graph, shard_index, 3).unwrap().total);
        assert_eq!(shards.sum::<u128>(), sums.iter().map(|sums| u128::from(sums[0])).sum());
    });
}

fn check_local_triangles(ctx: &Context, graph: &Graph, expected: &[u32]) {
    let (local, degrees) = (LocalTriangles::new(ctx, graph).unwrap(), graph.degrees(ctx).unwrap());
    let mut table = vec![[0; 2]; *degrees.iter().max().unwrap() as usize + 1];
    let (mut below_limit, mut negated_clustering) = (Vec::new(), Vec::new());
    for (id, (&degree, &count)) in (0..).zip(degrees.iter().zip(expected)) {
        table[degree as usize][0] += 1;
        table[degree as usize][1] += u64::from(count);
        below_limit.extend((2 * count < degree).then_some([id, degree]));
        negated_clustering
            .push(-f64::from(count) / f64::from((degree * degree.saturating_sub(1) / 2).max(1)));
    }
    let limits: Vec<f64> = (0..table.len()).map(|degree| degree as f64 / 2.0).collect();
    assert_eq!(local.sum_by_degree(ctx, graph).unwrap(), table);
    assert_eq!(local.find_below_limits(ctx, graph, &limits).unwrap(), below_limit);
    assert_eq!(local.subtract_clustering_from(ctx, graph, 0.0).unwrap(), negated_clustering);
}

#[test]
fn triangles_match_set_intersections() {
    run_at_all_levels(30, |ctx, mut random| {
        let graph = generate_random_graph(ctx, &mut random, 3000);
        let sets = build_neighbor_sets(ctx, &graph);
        let count_common =
            |set: &BTreeSet<u32>, other: u32| sets[other as usize].intersection(set).count();
        let count_at_vertex = |set: &BTreeSet<u32>| {
            set.iter().map(|&other| count_common(set, other) as u32).sum::<u32>() / 2
        };
        let expected: Vec<u32> = sets.iter().map(count_at_vertex).collect();
        check_local_triangles(ctx, &graph, &expected);
        let counts = count_triangles(ctx, &graph).unwrap();
        assert_eq!(3 * counts.triangles, expected.iter().map(|&count| u128::from(count)).sum());
        let wedges = sets.iter().map(|set| (set.len() * set.len().saturating_sub(1) / 2) as u128);
        assert_eq!(counts.wedges, wedges.sum());
    });
}
