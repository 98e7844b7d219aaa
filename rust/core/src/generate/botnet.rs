//! Botnets: each bot is adjacent to every other vertex independently with probability `p`.

use std::ops::Range;

use crate::graph::csr::{Block, Csr};
use crate::graph::group::group_by_key;
use crate::graph::permutation::Permutation;
use crate::runtime::bitmap::Bitmap;
use crate::runtime::context::LIGHT_TASK_SIZE;
use crate::runtime::error::require;
use crate::runtime::memory;
use crate::runtime::random::RandomStream;
use crate::runtime::simd::dispatch;
use crate::{Context, Graph, Result};

/// Bot edges are indexed by pages of `2^PAGE_BITS` slots, so the index is much smaller than `n`.
const PAGE_BITS: u32 = 6;

pub(crate) struct Botnet {
    /// Vertex ids, sorted.
    pub bots: Vec<u32>,
    n: usize,
    p: f64,
    edge_stream: RandomStream,
}

/// The edges incident to bots, in slots, indexed for merging into adjacency rows.
pub(crate) struct BotEdges {
    /// Edge `i` joins `endpoints[2 * i]` and `endpoints[2 * i + 1]`.
    endpoints: Vec<u32>,
    /// For each page, the indices in `endpoints` of the slots in that page.
    pages: Csr,
}

impl Botnet {
    pub fn choose(n: usize, bot_count: usize, p: f64, seed: u64) -> Result<Self> {
        require(bot_count <= n, || {
            format!("bots must be at most the vertex count {n}, got {bot_count}")
        })?;
        let stream = RandomStream::new(seed);
        Ok(Self {
            bots: stream.substream(1).sample_subset(n, bot_count)?,
            n,
            p,
            edge_stream: stream.substream(2),
        })
    }

    /// Samples the bots' edges. `ids` is the graph's slot-to-id permutation, if any.
    pub fn sample_edges(&self, ctx: &Context, ids: Option<&Permutation>) -> Result<BotEdges> {
        let expected_endpoint_count = 2.0 * self.p * self.n as f64 * self.bots.len() as f64;
        memory::ensure_available(24 * expected_endpoint_count as u128)?;
        require(expected_endpoint_count < 4e9, || {
            format!(
                "the bots would have {:.0} edges; the limit is 2 billion",
                expected_endpoint_count / 2.0
            )
        })?;
        let is_bot = Bitmap::from_members(self.n, &self.bots)?;
        let mut endpoints = memory::with_capacity(expected_endpoint_count as usize)?;
        for &bot in &self.bots {
            ctx.check_interrupt()?;
            for neighbor in self.edge_stream.substream(bot.into()).sample_bernoulli(self.n, self.p)
            {
                ctx.check_interrupt_periodically(endpoints.len() / 2)?;
                // Sample each pair of bots once, from the stream of the lower id.
                if neighbor > bot as usize || !is_bot.contains(neighbor) {
                    memory::reserve(&mut endpoints, 2)?;
                    endpoints.extend([bot, neighbor as u32]);
                }
            }
        }
        if let Some(ids) = ids.filter(|_| !endpoints.is_empty()) {
            endpoints = ids.find_indices(ctx, &endpoints)?;
        }
        let produce_page_pairs = |range: Range<usize>, out: &mut [[[u32; 2]; 1]]| {
            range
                .zip(out)
                .for_each(|(index, out)| *out = [[endpoints[index] >> PAGE_BITS, index as u32]]);
            Ok(())
        };
        let pages = group_by_key(
            ctx,
            (self.n >> PAGE_BITS) + 2,
            endpoints.len(),
            produce_page_pairs,
            |_, _| (),
        )?;
        Ok(BotEdges { endpoints, pages })
    }
}

impl BotEdges {
    /// Appends the bot edges of `slots`, sorted, to the corresponding rows of `block`.
    pub fn append(&self, slots: Range<usize>, block: &mut Block) -> Result<()> {
        let starts = self.pages.offsets();
        let page_entries = starts[slots.start >> PAGE_BITS]..starts[(slots.end >> PAGE_BITS) + 1];
        let mut edges = memory::with_capacity(page_entries.len())?;
        let get_endpoints = |&index: &u32| {
            (self.endpoints[index as usize] as usize, self.endpoints[index as usize ^ 1])
        };
        let page_entries = self.pages.values()[page_entries].iter().map(get_endpoints);
        edges.extend(page_entries.filter(|(slot, _)| slots.contains(slot)));
        edges.sort_unstable();

        // Merge in place from the back: each run of rows shifts by the number of new edges that
        // precede it.
        let (mut first_moved_row, mut first_moved_value) = (block.ends.len(), block.len());
        memory::ensure_len(&mut block.values, first_moved_value + edges.len())?;
        let mut end = first_moved_value;
        for (preceding_count, &(slot, neighbor)) in edges.iter().enumerate().rev() {
            let row = slot - slots.start;
            if row < first_moved_row {
                end = block.ends[row];
                block.values.copy_within(end..first_moved_value, end + preceding_count + 1);
                block.ends[row..first_moved_row]
                    .iter_mut()
                    .for_each(|end| *end += preceding_count + 1);
                (first_moved_row, first_moved_value) = (row, end);
            }
            block.values[end + preceding_count] = neighbor;
        }
        Ok(())
    }
}

/// Replaces the edges of `bot_count` random vertices with bot edges of probability `p`. Returns the
/// new graph and the sorted bot ids.
pub fn plant_botnet(
    ctx: &Context,
    graph: &Graph,
    bot_count: usize,
    p: f64,
    seed: u64,
) -> Result<(Graph, Vec<u32>)> {
    let (n, old_adjacency) = (graph.vertex_count(), &graph.adjacency);
    let botnet = Botnet::choose(n, bot_count, p, seed)?;
    let bot_edges = botnet.sample_edges(ctx, graph.ids.as_ref())?;
    let is_bot = Bitmap::from_members(n, &graph.find_slots(ctx, &botnet.bots)?)?;
    let capacity_hint = old_adjacency.values().len() + bot_edges.endpoints.len();
    let adjacency = Csr::build(
        ctx,
        (n, old_adjacency.rows_per_task(LIGHT_TASK_SIZE / 2)),
        capacity_hint,
        |slots, block| {
            for slot in slots.clone() {
                let row = if is_bot.contains(slot) { &[] } else { old_adjacency.row(slot) };
                block.push_filtered(row, |neighbor| {
                    (neighbor, !is_bot.contains(neighbor as usize))
                })?;
            }
            bot_edges.append(slots, block)?;
            dispatch!(ctx.simd_level, simd => block.sort_rows(simd));
            Ok(())
        },
    )?;
    let ids = graph.ids.as_deref().map(Permutation::from_slice).transpose()?;
    Ok((Graph { adjacency, ids }, botnet.bots))
}
