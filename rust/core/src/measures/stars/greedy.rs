//! The paper's approximation: clique removal (Boppana and Halldórsson, "Approximating Maximum
//! Independent Sets by Excluding Subgraphs", BIT 32, 1992).

use super::search::remove_cliques;
use super::set::BitSet;

/// Runs [`run_clique_removal`] on the subgraph induced by `candidates`, ordered by `get_id`.
/// Returns the empty set if a clique cover proves that no independent set exceeds `floor`.
#[inline(always)]
pub fn solve_in_id_order(
    rows: &[BitSet<1>],
    candidates: BitSet<1>,
    floor: u32,
    get_id: impl Fn(usize) -> u32,
) -> (BitSet<1>, bool) {
    if remove_cliques(rows, candidates, floor).is_empty() {
        return (BitSet::EMPTY, true);
    }
    let mut keys = [0; 64];
    let keys = &mut keys[..candidates.len() as usize];
    keys.iter_mut()
        .zip(candidates)
        .for_each(|(key, index)| *key = u64::from(get_id(index)) << 6 | index as u64);
    keys.sort_unstable();
    let index_of = |rank: usize| keys[rank] as usize % 64;
    let (mut rank_of, mut ranked) = ([0; 64], [BitSet::<1>::EMPTY; 64]);
    (0..keys.len()).for_each(|rank| rank_of[index_of(rank)] = rank);
    for (rank, row) in ranked[..keys.len()].iter_mut().enumerate() {
        *row = (rows[index_of(rank)] & candidates)
            .fold(BitSet::EMPTY, |set, index| set.with(rank_of[index]));
    }
    let (independent, exact) = run_clique_removal(&ranked[..keys.len()]);
    (independent.fold(BitSet::EMPTY, |set, rank| set.with(index_of(rank))), exact)
}

/// Returns an independent set, and whether a clique cover proves it maximum.
pub fn run_clique_removal<const WORDS: usize>(rows: &[BitSet<WORDS>]) -> (BitSet<WORDS>, bool) {
    let (mut remaining, mut best) = (BitSet::from_len(rows.len()), BitSet::EMPTY);
    while remaining.len() > best.len() {
        let [(_, clique), (size, independent)] = run_ramsey(rows, remaining);
        if size > best.len() {
            best = independent;
        }
        remaining = remaining - clique;
    }
    (best, remove_cliques(rows, BitSet::from_len(rows.len()), best.len()).is_empty())
}

/// Returns a clique and an independent set within `candidates`, each with its size.
fn run_ramsey<const WORDS: usize>(
    rows: &[BitSet<WORDS>],
    mut candidates: BitSet<WORDS>,
) -> [(u32, BitSet<WORDS>); 2] {
    let Some(pivot) = candidates.next() else { return [(0, BitSet::EMPTY); 2] };
    let recurse = |part: BitSet<WORDS>| {
        if part.len() <= 1 { [(part.len(), part); 2] } else { run_ramsey(rows, part) }
    };
    let [adjacent_clique, adjacent_independent] = recurse(candidates & rows[pivot]);
    let [nonadjacent_clique, nonadjacent_independent] = recurse(candidates - rows[pivot]);
    let with_pivot = |(size, set): (u32, BitSet<WORDS>)| (size + 1, set.with(pivot));
    let larger = |a: (u32, _), b: (u32, _)| if b.0 > a.0 { b } else { a };
    [
        larger(with_pivot(adjacent_clique), nonadjacent_clique),
        larger(adjacent_independent, with_pivot(nonadjacent_independent)),
    ]
}
