//! Tests of graph construction, vertex removal, botnet planting and label numbering.

use std::collections::{BTreeSet, HashMap};

use botsieve_core::generate::botnet::plant_botnet;
use botsieve_core::ingest::labels::{Strings, factorize_integers, factorize_strings};

use crate::*;

#[test]
fn from_edges_drops_self_loops_and_duplicates() {
    run_at_all_levels(24, |ctx, mut random| {
        let n = 1 + random.next_below(3000);
        let count = random.next_below(25 * n);
        let edges: Vec<_> =
            (0..count).map(|_| [(); 2].map(|()| random.next_below(n) as u32)).collect();
        let (graph, self_loop_count) =
            Graph::from_edges(ctx, n, count, |index| edges[index]).unwrap();
        let simple = edges.iter().filter(|[a, b]| a != b).map(|&[a, b]| [a.min(b), a.max(b)]);
        assert_eq!(self_loop_count, count - simple.clone().count());
        assert_eq!(graph.edges(ctx).unwrap(), Vec::from_iter(BTreeSet::from_iter(simple)));
        assert_eq!(graph.edges(ctx).unwrap().len(), graph.edge_count());
    });
}

#[test]
fn remove_vertices_preserves_vertex_order() {
    run_at_all_levels(20, |ctx, mut random| {
        let graph = generate_random_graph(ctx, &mut random, 300);
        let removed = random.sample_subset(graph.vertex_count(), graph.vertex_count() / 3).unwrap();
        let rank = |id: u32| {
            removed.binary_search(&id).err().map(|removed_before| id - removed_before as u32)
        };
        let edges = graph.edges(ctx).unwrap();
        let expected: Vec<_> =
            edges.iter().filter_map(|&[a, b]| Some([rank(a)?, rank(b)?])).collect();
        assert_eq!(graph.remove_vertices(ctx, &removed).unwrap().edges(ctx).unwrap(), expected);
    });
}

#[test]
fn plant_botnet_changes_only_bot_edges() {
    run_at_all_levels(20, |ctx, mut random| {
        let graph = generate_random_graph(ctx, &mut random, 400);
        let (count, p) =
            (random.next_below(graph.vertex_count() + 1), [0.0, 0.1, 1.0][random.next_below(3)]);
        let (planted, bots) = plant_botnet(ctx, &graph, count, p, 1).unwrap();
        let benign_edges = |graph: &Graph| {
            let mut edges = graph.edges(ctx).unwrap();
            edges.retain(|edge| edge.iter().all(|end| bots.binary_search(end).is_err()));
            edges
        };
        assert_eq!(benign_edges(&planted), benign_edges(&graph));
        let pairs =
            (count * (graph.vertex_count() - count) + count * count.saturating_sub(1) / 2) as f64;
        let added = (planted.edge_count() - benign_edges(&graph).len()) as f64;
        assert!((added - p * pairs).abs() <= 5.0 * (p * (1.0 - p) * pairs).sqrt());
        assert_eq!(
            build_graph(ctx, graph.vertex_count(), &planted.edges(ctx).unwrap()).edge_count(),
            planted.edge_count()
        );
    });
}

#[test]
fn integers_are_numbered_in_ascending_order() {
    run_at_all_levels(9, |ctx, mut random| {
        let (count, base) = (random.next_below(150_000), random.next_u64() as i64);
        let step = [1, 3, 0x9e37_79b9_7f4a_7c15_u64 as i64][random.next_below(3)];
        let mut draw = || base.wrapping_add(step.wrapping_mul(random.next_below(20_000) as i64));
        let values: Vec<i64> = (0..count).map(|_| draw()).collect();
        let (first, second) = values.split_at(count / 3);
        let (numbers, labels) = factorize_integers(ctx, &[first, &[], second]).unwrap();
        assert_eq!(labels, Vec::from_iter(BTreeSet::from_iter(values.iter().copied())));
        assert!(numbers.iter().map(|&number| labels[number as usize]).eq(values));
    });
}

#[test]
fn strings_are_numbered_in_order_of_first_appearance() {
    run_at_all_levels(4, |ctx, mut random| {
        let mut draw = |_| "\0".repeat(random.next_below(20)) + &random.next_below(900).to_string();
        let texts: Vec<String> = (0..140_000).map(&mut draw).chain([String::new()]).collect();
        let (mut offsets, bytes) = (vec![0], texts.concat().into_bytes());
        texts.iter().for_each(|text| offsets.push(offsets.last().unwrap() + text.len() as i32));
        let chunks =
            [&offsets[..=99], &offsets[99..]].map(|offsets| Strings { offsets, bytes: &bytes });
        let (numbers, names) = factorize_strings(ctx, &chunks, false).unwrap();
        let (ends, labels) = (names.offsets, names.bytes);
        let mut seen = HashMap::new();
        for (text, number) in texts.iter().zip(numbers) {
            let next = seen.len();
            let expected = *seen.entry(text).or_insert(next);
            assert_eq!(number as usize, expected);
            assert_eq!(
                &labels[ends[expected] as usize..ends[expected + 1] as usize],
                text.as_bytes()
            );
        }
    });
}
