//! Drops the client port wherever the rows so far identify the service port.
//!
//! Otherwise a unidirectional log would keep one entry per connection between two high ports.

use super::ports::is_ephemeral;
use crate::Result;
use crate::ingest::contacts::{Entry, EntryMap, HashedRow, Key, Shard};
use crate::ingest::values::outcomes::SENT_DATA;
use crate::runtime::memory;

/// A port that pairs with this many ports of one peer is a service: clients seldom reuse ports.
const MIN_PEER_PORTS: u64 = 4;
/// With this many peer ports, rows are replies even if the log lacks their requests.
const MIN_PEER_PORTS_WITHOUT_REQUESTS: u64 = 256;
const BATCH_SIZE: usize = 1 << 10;

pub fn resolve_service_ports(shard: &mut Shard) -> Result<()> {
    if shard.map.undecided_count() == 0 {
        return Ok(());
    }
    let peer_ports = count_peer_ports(shard.entries())?;
    let keys = shard.entries().iter().map(|entry| resolve_key(entry, &shard.map, &peer_ports));
    let keys = memory::collect(keys)?;
    if keys.iter().zip(shard.entries()).any(|(key, entry)| *key != entry.key) {
        shard.replace_keys(&keys)?;
    }
    shard.undecided_after_search = shard.map.undecided_count();
    Ok(())
}

/// Counts the undecided `entries` by key, once with each of the two ports dropped.
fn count_peer_ports(entries: &[Entry]) -> Result<EntryMap> {
    let mut peer_ports = EntryMap::default();
    for entries in entries.chunks(BATCH_SIZE) {
        let undecided = entries.iter().filter(|entry| entry.key.is_undecided());
        let terms: Vec<_> = undecided
            .flat_map(|entry| {
                let count_and_flags = 1 << 8 | u64::from(entry.flags());
                [0, 1].map(|x| Entry { key: entry.key.with_client(x), count_and_flags, ..*entry })
            })
            .collect();
        peer_ports.merge(&terms, &HashedRow::list_all(&terms), |_, _, _| Ok(()))?;
    }
    Ok(peer_ports)
}

fn resolve_key(entry: &Entry, known: &EntryMap, peer_ports: &EntryMap) -> Key {
    let key = entry.key;
    if !key.is_undecided() {
        return key;
    }
    let count_either_direction = |map: &EntryMap, key: Key| {
        let count_rows = |key| map.get(key).map_or(0, Entry::row_count);
        count_rows(key).max(count_rows(key.reversed()))
    };
    let measure_evidence = |key| {
        if count_either_direction(known, key) > 0 {
            u64::MAX
        } else {
            count_either_direction(peer_ports, key)
        }
    };
    let (request, reply) = (key.with_client(0), key.with_client(1));
    let (as_request, as_reply) = (measure_evidence(request), measure_evidence(reply));
    // A vertical scan from a fixed port resembles replies without requests, and the resets that it
    // receives resemble requests.
    let is_unsolicited = peer_ports.get(reply.reversed()).map_or(0, Entry::flags) & SENT_DATA == 0;
    let may_be_scan = is_unsolicited
        && (is_ephemeral(key.ports[0]) || as_reply < MIN_PEER_PORTS_WITHOUT_REQUESTS);
    let may_be_refusal = entry.flags() & SENT_DATA == 0;
    let is_conclusive = |evidence, is_ambiguous: bool| {
        evidence == u64::MAX || evidence >= MIN_PEER_PORTS && !is_ambiguous
    };
    if as_request > as_reply && is_conclusive(as_request, may_be_refusal) {
        request
    } else if as_reply > as_request && is_conclusive(as_reply, may_be_scan) {
        reply
    } else {
        key
    }
}
