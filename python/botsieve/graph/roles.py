"""The roles that addresses give vertices: internal or external, broadcast, and their prefix."""

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve import _core

from .contacts import ANSWERED, Contacts
from .keys import compute_sorted_unique, pack_pairs
from .labels import Labels, encode_strings, factorize_labels, to_object_array

type IpNetwork = ipaddress.IPv4Network | ipaddress.IPv6Network
type Mask = NDArray[np.bool_]

_PRIVATE_NETWORKS = [
    *map(ipaddress.ip_network, ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"]),
    *map(ipaddress.ip_network, ["169.254.0.0/16", "fc00::/7", "fe80::/10"]),
]
_MULTICAST_NETWORKS = [*map(ipaddress.ip_network, ["224.0.0.0/4", "ff00::/8"])]
_SUBNET_BYTES = {4: 3, 6: 6}
"""By IP version, the prefix length of one operator's subnet: /24 and /48."""
_ALLOCATION_BYTES = {4: 2, 6: 4}
"""By IP version, the prefix length of one organization's allocation: /16 and /32."""
_MIN_PEER_ALLOCATIONS = 10
"""A local allocation exchanges traffic with at least this many others. A scanner's does not."""
_KEY_BYTES = 17
_IPV4_MAPPED_PREFIX = np.frombuffer(b"\x06" + bytes(10) + b"\xff\xff", np.uint8)


@dataclass(frozen=True, eq=False)
class Addresses:
    """The labels of some vertices, parsed as IP addresses."""

    keys: NDArray[np.uint8]
    """Shape (n, 17): the IP version and the address's bytes, or zeros for any other label."""

    @classmethod
    def from_labels(cls, labels: Labels) -> Addresses:
        try:
            chunks = encode_strings(labels)
        except TypeError:
            chunks = encode_strings(to_object_array(map(str, labels)))
        keys = _core.ingest.compute_address_keys(chunks).reshape(-1, _KEY_BYTES)
        # A graph that was not read from a file may spell an IPv4 address as ::ffff:a.b.c.d.
        rows = np.flatnonzero(keys[:, 0] == 6)
        rows = rows[(keys[rows, :13] == _IPV4_MAPPED_PREFIX).all(axis=1)]
        keys[rows, 0], keys[rows, 1:5], keys[rows, 5:] = 4, keys[rows, 13:], 0
        return cls(keys)

    @cached_property
    def is_address(self) -> Mask:
        return self.keys[:, 0] != 0

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.intp], NDArray[np.bytes_]]:
        keys = self.keys.view(f"S{_KEY_BYTES}").ravel()
        order = np.argsort(keys)
        return order, keys[order]

    def find_in_network(self, network: IpNetwork) -> NDArray[np.intp]:
        """Return the indices of the addresses in `network`, by binary search."""
        order, keys = self._sorted
        low, high = (bytes([network.version]) + network[end].packed for end in (0, -1))
        return order[keys.searchsorted(low) : keys.searchsorted(high, "right")]

    def mask_networks(self, networks: Sequence[IpNetwork]) -> Mask:
        """Return whether each address is in any of a few `networks`."""
        is_inside = np.zeros(len(self.keys), bool)
        for network in networks:
            if network.prefixlen > 56:
                is_inside[self.find_in_network(network)] = True
            else:
                low, high = (_pack_head(network[end]) for end in (0, -1))
                is_inside |= (self._heads >= low) & (self._heads <= high)
        return is_inside

    def compute_subnets(self) -> NDArray[np.uint64]:
        """Return a key for each address's /24 or /48, or 0 for any other label."""
        return self.truncate(_SUBNET_BYTES)

    def truncate(self, prefix_bytes: dict[int, int]) -> NDArray[np.uint64]:
        """Return a key for each address's prefix, given its length in bytes by IP version."""
        ipv4, ipv6 = (np.uint64(2**64 - 2 ** (56 - 8 * prefix_bytes[x])) for x in (4, 6))
        return np.asarray(self._heads & np.where(self.keys[:, 0] == 4, ipv4, ipv6))

    def get_address(self, index: int) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        key = self.keys[index]
        return ipaddress.ip_address(key[1 : 5 if key[0] == 4 else None].tobytes())

    @cached_property
    def _heads(self) -> NDArray[np.uint64]:
        """The version and the first 56 bits of each address, as an integer."""
        return np.ascontiguousarray(self.keys[:, :8]).view(">u8").ravel().astype(np.uint64)


def _pack_head(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> np.uint64:
    return np.uint64(int.from_bytes((bytes([address.version]) + address.packed + bytes(3))[:8]))


def find_broadcast_addresses(addresses: Addresses, contacts: Contacts | None) -> Mask:
    """Return whether each vertex is a multicast group or a broadcast address.

    A log gives no subnet masks, so a directed broadcast is an address that ends in 255, never
    answers and never initiates a contact.
    """
    is_ipv4, octets = addresses.keys[:, 0] == 4, addresses.keys[:, 1:5]
    is_broadcast = addresses.mask_networks(_MULTICAST_NETWORKS)
    is_broadcast |= is_ipv4 & (octets.min(axis=1) == 255)
    if contacts is not None and contacts.has_services:
        is_directed = is_ipv4 & (octets[:, 3] == 255)
        is_directed[contacts.target[contacts.outcome == ANSWERED]] = False
        is_directed[contacts.source] = False
        is_broadcast |= is_directed
    return is_broadcast


def infer_internal_networks(
    addresses: Addresses, sources: NDArray[np.uint32], targets: NDArray[np.uint32]
) -> list[IpNetwork]:
    """Return the private ranges in use, and the public prefixes that the contacts show as local.

    A sensor sees only traffic with an end in its own network, so the local prefixes are a vertex
    cover of the contacts. They are chosen greedily, by their number of peer allocations.
    """
    networks = [x for x in _PRIVATE_NETWORKS if addresses.mask_networks([x]).any()]
    is_public = addresses.is_address & ~addresses.mask_networks(networks)
    is_uncovered = is_public[sources] & is_public[targets]
    if not is_uncovered.any():
        return networks
    ends = np.stack([sources[is_uncovered], targets[is_uncovered]])
    allocations = factorize_labels([addresses.truncate(_ALLOCATION_BYTES)]).indices
    first, second = np.sort(allocations[ends], axis=0)
    pairs = compute_sorted_unique(pack_pairs(first, second)[first != second])
    peers = np.stack([pairs >> np.uint64(32), pairs & np.uint64(0xFFFFFFFF)]).astype(np.intp)
    local_networks = []
    while peers.size:
        peer_counts = np.bincount(peers.ravel())
        allocation = int(peer_counts.argmax())
        # Without a dominant allocation the log is of transit traffic, and shows no local network.
        if peer_counts[allocation] < max(_MIN_PEER_ALLOCATIONS, peers.shape[1] / 10):
            break
        peers = peers[:, (peers != allocation).all(axis=0)]
        is_local = allocations[ends] == allocation
        local_networks.append(_find_enclosing_network(addresses, ends[is_local & ~is_local[::-1]]))
    return networks + sorted(local_networks, key=ipaddress.get_mixed_type_key)


def _find_enclosing_network(addresses: Addresses, vertices: NDArray[np.uint32]) -> IpNetwork:
    """Return the smallest range of whole subnets that contains the addresses of `vertices`."""
    subnets = addresses.compute_subnets()[vertices]
    low, high = (addresses.get_address(vertices[x]) for x in (subnets.argmin(), subnets.argmax()))
    common_bits = low.max_prefixlen - (int(low) ^ int(high)).bit_length()
    prefix_length = min(common_bits, 8 * _SUBNET_BYTES[low.version])
    return ipaddress.ip_network((low, prefix_length), strict=False)
