//! A vertex set and its neighbors, with the members adjacent to each of those vertices.

use crate::Result;
use crate::graph::csr::Csr;
use crate::runtime::memory;

pub struct Entry {
    pub slot: u32,
    pub degree: u32,
    /// The number of adjacent members.
    pub count: u32,
    start: usize,
}

/// Memory: 4 bytes per vertex, touched only near the set, plus 4 bytes per edge of a member.
pub struct Frontier {
    /// For each slot, its index in `entries` plus one, or 0.
    indices: Vec<u32>,
    /// The members in input order, followed by their non-member neighbors.
    pub entries: Vec<Entry>,
    member_indices: Vec<u32>,
}

impl Frontier {
    pub fn new(n: usize) -> Result<Self> {
        Ok(Self { indices: memory::zeroed(n)?, entries: Vec::new(), member_indices: Vec::new() })
    }

    /// Rebuilds the frontier around `members`, which must be distinct. Returns the sum of their
    /// degrees.
    pub fn rebuild(&mut self, adjacency: &Csr, members: &[u32]) -> Result<usize> {
        self.entries.drain(..).for_each(|entry| self.indices[entry.slot as usize] = 0);
        let volume = members.iter().map(|&member| adjacency.degree(member as usize)).sum();
        memory::reserve(&mut self.entries, adjacency.row_count().min(members.len() + volume))?;
        members.iter().for_each(|&member| _ = self.get_or_insert(adjacency, member));
        for &member in members {
            adjacency
                .row(member as usize)
                .iter()
                .for_each(|&neighbor| self.get_or_insert(adjacency, neighbor).count += 1);
        }
        let mut end = 0;
        for entry in &mut self.entries {
            end += entry.count as usize;
            entry.start = end;
        }
        memory::ensure_len(&mut self.member_indices, volume)?;
        for (index, &member) in members.iter().enumerate() {
            for &neighbor in adjacency.row(member as usize) {
                let entry = &mut self.entries[self.indices[neighbor as usize] as usize - 1];
                entry.start -= 1;
                self.member_indices[entry.start] = index as u32;
            }
        }
        Ok(volume)
    }

    #[inline(always)]
    fn get_or_insert(&mut self, adjacency: &Csr, slot: u32) -> &mut Entry {
        let index = &mut self.indices[slot as usize];
        if *index == 0 {
            let degree = adjacency.degree(slot as usize) as u32;
            self.entries.push(Entry { slot, degree, count: 0, start: 0 });
            *index = self.entries.len() as u32;
        }
        &mut self.entries[*index as usize - 1]
    }

    /// Returns the index of `slot` in `entries` plus one, or 0 if it is absent.
    #[inline(always)]
    pub fn one_based_index(&self, slot: u32) -> u32 {
        self.indices[slot as usize]
    }

    /// Returns the indices of the members adjacent to `entry`.
    #[inline(always)]
    pub fn adjacent_members(&self, entry: &Entry) -> &[u32] {
        &self.member_indices[entry.start..][..entry.count as usize]
    }
}
