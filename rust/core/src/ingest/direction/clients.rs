//! Ranks the two sides of a conversation, to decide which is the client.

use super::conversations::{Conversation, Side};
use super::ports::{get_port_class, is_ephemeral};
use crate::Result;
use crate::ingest::values::outcomes::{ANSWERED, INITIATED};
use crate::ingest::values::times::{NO_TIME, SECOND};
use crate::runtime::memory::{self, HashMap};

/// Client ports are uniform within a range of this size, so a port is a service if its count is at
/// least `MIN_SERVICE_COUNT` plus `SERVICE_COUNT_RATIO` times the upper quartile of its range.
const PORT_RANGE_SIZE: usize = 1024;
const SERVICE_COUNT_RATIO: f64 = 3.0;
const MIN_SERVICE_COUNT: f64 = 3.0;
/// Clients seldom share a source port, so this many silent peers on one pair of ports are a scan.
const MIN_SCAN_TARGETS: u32 = 8;

/// Makes a host the client wherever it fans out on one pair of ports to peers that are silent.
///
/// This overrides the port ranges, by which a probe from port 53 would be a reply.
pub fn resolve_fixed_port_scans(conversations: &mut [Conversation]) -> Result<()> {
    // Returns each side's host, the protocol, that side's port and the other side's port.
    let get_keys = |conversation: &Conversation| {
        let Conversation { sides, protocol, dropped_port, is_guess } = *conversation;
        let ports = sides.map(|side| if side.port == 0 { dropped_port } else { side.port });
        let has_initiator = (sides[0].flags | sides[1].flags) & INITIATED != 0;
        (!ports.contains(&0) && !is_guess && !has_initiator)
            .then(|| [0, 1].map(|side| (sides[side].host, protocol, ports[side], ports[1 - side])))
    };
    let probes = conversations.iter().filter(|x| !x.is_paired()).filter_map(|conversation| {
        let sender = usize::from(conversation.is_only_sender(1));
        // A SYN-ACK or payload is no probe.
        let is_probe = conversation.sides[sender].flags & ANSWERED == 0;
        get_keys(conversation).filter(|_| is_probe).map(|keys| keys[sender])
    });
    let mut fan_outs = count_keys(probes)?;
    fan_outs.retain(|_, fan_out| *fan_out >= MIN_SCAN_TARGETS);
    if fan_outs.is_empty() {
        return Ok(());
    }
    for conversation in conversations {
        let Some(keys) = get_keys(conversation) else { continue };
        let counts = keys.map(|key| fan_outs.get(&key).copied().unwrap_or(0));
        let scanner = usize::from(counts[1] > counts[0]);
        if counts[0] != counts[1] && conversation.sides[scanner].has_rows {
            conversation.sides[scanner].port = 0;
            conversation.sides[1 - scanner].port = keys[scanner].3;
        }
    }
    Ok(())
}

fn count_keys<K: Eq + std::hash::Hash>(
    keys: impl Iterator<Item = K> + Clone,
) -> Result<HashMap<K, u32>> {
    let mut counts = memory::hash_map(keys.clone().count())?;
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    Ok(counts)
}

/// What a log shows about its own rows.
#[derive(Clone, Copy)]
pub struct LogTraits {
    /// Whether replies have their own rows.
    pub has_replies: bool,
    /// Whether a row's source is taken as the client.
    pub keeps_logged_order: bool,
}

/// Statistics of all conversations, against which each one is ranked.
pub struct ClientRanker {
    traits: LogTraits,
    /// Each port's use count, or 0 if random client ports could explain it.
    popularity: Vec<u32>,
    /// The number of conversations without a reply, by `get_request_key`.
    unanswered_counts: HashMap<(u32, u32, u16), u32>,
    /// The number of conversations of each host.
    conversation_counts: Vec<u32>,
}

/// Returns the host on `side`, and the service that it would have requested.
fn get_request_key(conversation: &Conversation, side: usize) -> (u32, u32, u16) {
    (conversation.sides[side].host, conversation.protocol, conversation.sides[1 - side].port)
}

impl ClientRanker {
    /// `known_services` are the target ports of the rows whose initiator is known.
    pub fn new(
        conversations: &[Conversation],
        known_services: impl Iterator<Item = u16>,
        traits: LogTraits,
    ) -> Result<Self> {
        let sides = || conversations.iter().flat_map(|conversation| &conversation.sides);
        let host_count = sides().map(|side| side.host as usize + 1).max().unwrap_or(0);
        let mut conversation_counts = memory::zeroed(host_count)?;
        sides().for_each(|side| conversation_counts[side.host as usize] += 1);
        let one_way = conversations.iter().filter(|conversation| !conversation.is_paired());
        let requests = one_way.map(|x| get_request_key(x, usize::from(x.is_only_sender(1))));
        Ok(Self {
            traits,
            popularity: compute_popularity(sides().map(|side| side.port).chain(known_services)),
            unanswered_counts: count_keys(requests)?,
            conversation_counts,
        })
    }

    /// Returns the client's side, by the first criterion that differs between the two.
    pub fn infer_client(&self, conversation: &Conversation) -> usize {
        let count_unanswered =
            |side| self.unanswered_counts.get(&get_request_key(conversation, side));
        let count_conversations =
            |side: usize| self.conversation_counts[conversation.sides[side].host as usize];
        // A port of 0 means that the reducer has already identified the client.
        let ordering = (conversation.sides[1].port == 0)
            .cmp(&(conversation.sides[0].port == 0))
            .then_with(|| self.score_side(conversation, 1).cmp(&self.score_side(conversation, 0)))
            // A host with unanswered requests to the same service is the client.
            .then_with(|| count_unanswered(1).cmp(&count_unanswered(0)))
            // As a last resort, the host with more conversations is the server.
            .then_with(|| count_conversations(0).cmp(&count_conversations(1)));
        usize::from(ordering.is_gt())
    }

    /// Returns the criteria for `side`, strongest first. In each, the client has the higher value.
    fn score_side(&self, conversation: &Conversation, side: usize) -> [i64; 11] {
        let (own, peer) = (&conversation.sides[side], &conversation.sides[1 - side]);
        let [popularity, peer_popularity] =
            [own, peer].map(|side| u64::from(self.popularity[usize::from(side.port)]));
        let is_timed = own.first != NO_TIME && peer.first != NO_TIME;
        let time_lead = if is_timed { peer.first.saturating_sub(own.first) } else { 0 };
        // A difference of a second or more may only reflect separate export intervals.
        let short_lead = if time_lead.saturating_abs() < SECOND { time_lead } else { 0 };
        let both = |predicate: fn(&Side) -> bool| predicate(own) && predicate(peer);
        // If both rows cover a handshake, or no port is ephemeral, time outweighs the port ranges.
        let is_time_decisive = both(|side| side.has_start)
            && (both(|side| side.flags & ANSWERED != 0) || both(|side| !is_ephemeral(side.port)));
        let (is_only_sender, is_guess) = (conversation.is_only_sender(side), conversation.is_guess);
        let differs_in_class = get_port_class(own.port) != get_port_class(peer.port);
        [
            (own.has_rows && self.traits.keeps_logged_order && !is_guess).into(),
            if is_time_decisive { short_lead } else { 0 },
            (is_only_sender && is_ephemeral(own.port) && !is_ephemeral(peer.port)).into(),
            // Across classes the lower port is the service, unless only the higher is popular.
            (differs_in_class && popularity == 0 && peer_popularity > 0).into(),
            get_port_class(own.port).into(),
            short_lead,
            (is_only_sender && self.traits.has_replies && !is_guess).into(),
            (peer_popularity > 2 * popularity).into(),
            time_lead,
            own.has_rows.into(),
            own.port.into(),
        ]
    }
}

/// Returns each port's count in `ports`, or 0 if random client ports could explain it.
fn compute_popularity(ports: impl Iterator<Item = u16>) -> Vec<u32> {
    let mut counts = vec![0u32; 1 << 16];
    ports.filter(|&port| port != 0).for_each(|port| counts[usize::from(port)] += 1);
    for range in counts.as_chunks_mut::<PORT_RANGE_SIZE>().0 {
        let mut sorted = *range;
        sorted.sort_unstable();
        // Linear interpolation between the two order statistics around the quartile.
        let [low, high] = [1, 0].map(|x| f64::from(sorted[PORT_RANGE_SIZE * 3 / 4 - x]));
        let min_count = MIN_SERVICE_COUNT + SERVICE_COUNT_RATIO * (0.75 * low + 0.25 * high);
        range.iter_mut().filter(|count| f64::from(**count) < min_count).for_each(|x| *x = 0);
    }
    counts
}
