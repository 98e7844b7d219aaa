//! The key that identifies a contact while rows are aggregated.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;

/// The kinds of `Host`. An integer's is 0.
pub const HOST_IPV4: u32 = 1;
pub const HOST_NAMED: u32 = 2;

/// A host id: its kind in the high half, and its value or name index in the low.
#[derive(Clone, Copy)]
pub struct Host(pub i64);

impl Host {
    #[inline]
    fn new(kind: u32, value: u32) -> Self {
        Self(i64::from(kind) << 32 | i64::from(value))
    }

    #[inline]
    pub fn from_integer(value: u32) -> Self {
        Self::new(0, value)
    }

    #[inline]
    pub fn from_ipv4(address: u32) -> Self {
        Self::new(HOST_IPV4, address)
    }

    #[inline]
    pub fn from_name(index: u32) -> Self {
        Self::new(HOST_NAMED, index)
    }

    #[inline]
    pub fn kind(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// The meaning of the order of an entry's two hosts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostOrder {
    /// The source is the initiator. Only the target's port is kept.
    Initiator,
    /// The source sent these packets, and the reverse direction has its own rows. If exactly one
    /// port is 0, that side is the client.
    Sender,
    /// Like `Sender`, but the row covers both directions.
    Guess,
}

/// A protocol code is 0 for none, an IP protocol number plus one, or this plus a name index.
pub const FIRST_NAMED_PROTOCOL: u32 = 257;
pub const MAX_PROTOCOLS: u32 = 1 << 24;

/// Tags the rows of a log with `RowRules::repeats_connections`.
pub const REPEATS_CONNECTIONS: u32 = 1 << 6;
/// Tags the rows with `SECONDARY_EVENT`.
pub const SECONDARY: u32 = 1 << 7;

/// Randomly seeded, since an attacker can choose the keys.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Key {
    pub hosts: [u32; 2],
    pub ports: [u16; 2],
    /// From the lowest bit: two bits for each host's kind, two for the order, two tags, and then
    /// the protocol.
    bits: u32,
}

impl PartialEq for Key {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        bytemuck::cast::<_, u128>(*self) == bytemuck::cast(*other)
    }
}

impl Key {
    #[inline]
    pub fn new(hosts: [Host; 2], ports: [u16; 2], order: HostOrder, protocol: u32) -> Self {
        let bits = hosts[0].kind() | hosts[1].kind() << 2 | (order as u32) << 4 | protocol << 8;
        Self { hosts: [hosts[0].0 as u32, hosts[1].0 as u32], ports, bits }
    }

    #[inline]
    pub fn compute_hash(self) -> u32 {
        let hash = HASHER.hash_one(bytemuck::cast::<_, u128>(self));
        (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    /// Returns the host on `side`, with a name's index mapped through `ranks`.
    #[inline]
    pub fn get_host(self, side: usize, ranks: &[u32]) -> Host {
        let (kind, value) = (self.bits >> (2 * side) & 3, self.hosts[side]);
        Host::new(kind, if kind == HOST_NAMED { ranks[value as usize] } else { value })
    }

    /// Returns the `HostOrder`.
    #[inline]
    pub fn order(self) -> u8 {
        self.bits as u8 >> 4 & 3
    }

    #[inline]
    pub fn protocol(self) -> u32 {
        self.bits >> 8
    }

    #[inline]
    pub fn add_tags(&mut self, tags: u32) {
        self.bits |= tags;
    }

    #[inline]
    pub fn has_tag(self, tag: u32) -> bool {
        self.bits & tag != 0
    }

    pub fn reversed(self) -> Self {
        let ([source, target], [source_port, target_port]) = (self.hosts, self.ports);
        let bits = self.bits & !15 | self.bits >> 2 & 3 | (self.bits & 3) << 2;
        Self { hosts: [target, source], ports: [target_port, source_port], bits }
    }

    /// Returns whether either port could still be the service.
    #[inline]
    pub fn is_undecided(self) -> bool {
        self.ports[0] != 0 && self.ports[1] != 0
    }

    /// Returns the key with the client's port, on `side`, set to 0.
    pub fn with_client(mut self, side: usize) -> Self {
        self.ports[side] = 0;
        self
    }

    #[inline]
    pub fn has_names(self) -> bool {
        self.bits & (HOST_NAMED | HOST_NAMED << 2) != 0 || self.protocol() >= FIRST_NAMED_PROTOCOL
    }

    /// Maps the name indices through `hosts` and `protocols`. Returns None if one is out of range.
    #[inline]
    pub fn remap_names(mut self, hosts: &[u32], protocols: &[u32]) -> Option<Self> {
        for side in 0..2 {
            if self.bits >> (2 * side) & 3 == HOST_NAMED {
                self.hosts[side] = *hosts.get(self.hosts[side] as usize)?;
            }
        }
        if let Some(name) = self.protocol().checked_sub(FIRST_NAMED_PROTOCOL) {
            let protocol = protocols.get(name as usize)? + FIRST_NAMED_PROTOCOL;
            self.bits = self.bits & 0xff | protocol << 8;
        }
        Some(self)
    }
}
