"""Parses the entries of `allow`, `within`, `exclude` and `internal`.

Text that equals a vertex's label is that label, even if it contains a comma, a space or a #.
"""

import ipaddress
import os
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from botsieve._support.errors import InputError
from botsieve.graph.addresses import canonicalize_labels
from botsieve.graph.labels import Labels, as_labels, to_object_array
from botsieve.graph.roles import IpNetwork

type HostList = Iterable[Hashable] | os.PathLike[str]
"""Labels, CIDR ranges and paths of files that list them; or one of those alone."""

_SINGLE_ENTRY_TYPES = (
    *(str, os.PathLike, ipaddress.IPv4Network, ipaddress.IPv6Network),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address),
)
_IPV4_MAPPED_PREFIX_BITS = 96
_RANGE_PATTERN = re.compile(r"(\W?[\da-fA-F]*[.:][\da-fA-F.:\]]*(?:%[^\s/]+)?)(/[\d.]+)?")
_ADDRESS_WITH_PORT = re.compile(r"(\[.+\]|\d+\.\d+\.\d+\.\d+)[:.](\d{1,5})")
_PORT_FIRST_SERVICE = re.compile(r"(\d{1,5})/([a-z]+)")
SERVICE_PATTERN = re.compile(r"(tcp|udp|sctp|icmp)/\d{1,5}|\d{1,5}/(tcp|udp|sctp)", re.IGNORECASE)


class Line(str):
    """Text from a file or the command line, which may contain several entries and a comment."""


@dataclass(frozen=True, slots=True)
class Entry:
    original: Hashable
    """The entry as the user wrote it."""
    subject: Hashable
    """A label, or the text of an address or a range."""
    service: str | None = None


def load_items(name: str, host_list: HostList) -> Labels:
    """Return the items of the argument `name`, with its files read, as a reusable array."""
    if isinstance(host_list, _SINGLE_ENTRY_TYPES):
        item: Any = Line(host_list) if isinstance(host_list, str) else host_list
        host_list = [item]
    return to_object_array(
        line
        for item in as_labels(name, host_list).tolist()
        for line in (read_lines(item) if isinstance(item, os.PathLike) else [item])
    )


def read_lines(path: str | os.PathLike[str], encoding: str = "utf-8") -> list[Line]:
    try:
        text = Path(path).read_text(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"{path}: is not {encoding} text") from None
    return [Line(line.strip()) for line in text.splitlines() if line.strip()]


def parse_item(item: Hashable, is_service: Callable[[str], bool]) -> list[Entry]:
    """Return the entries in an item that is not itself a label."""
    if not isinstance(item, str):
        return [Entry(item, item)]
    # In a Python list, "Smith, John" is one absent label, and must not match a "John".
    if not isinstance(item, Line) and not parse_network(re.split(r"[\s,;]", item.strip())[0]):
        return parse_field(item, is_service)
    entries: list[Entry] = []
    for raw_field in re.split("[,;\t]", remove_comment(item)):
        text = raw_field.strip().strip('"')
        if entries and SERVICE_PATTERN.fullmatch(text):
            subject = (entries[-1] if entries[-1].service else entries.pop()).subject
            entries.append(Entry(f"{subject} {text}", subject, _normalize_service(text)))
        elif text:
            entries += parse_field(text, is_service)
    return entries


def remove_comment(line: str) -> str:
    return re.split(r"(?:^|\s)#", line)[0]


def parse_field(text: str, is_service: Callable[[str], bool]) -> list[Entry]:
    words = text.split()
    if (match := _ADDRESS_WITH_PORT.fullmatch(text)) and parse_network(match[1]):
        return [Entry(text, match[1], match[2])]
    if len(words) > 1 and all(map(parse_network, words)):
        return [Entry(word, word) for word in words]
    if len(words) > 1 and (
        SERVICE_PATTERN.fullmatch(words[-1]) or is_service(words[-1].casefold())
    ):
        return [Entry(text, text.rsplit(maxsplit=1)[0].strip('"'), _normalize_service(words[-1]))]
    return [Entry(text, text)]


def _normalize_service(service: str) -> str:
    """Return the spelling that logs use: nmap's 445/tcp becomes tcp/445."""
    match = _PORT_FIRST_SERVICE.fullmatch(service := service.casefold())
    return f"{match[2]}/{match[1]}" if match else service


def parse_network(subject: Hashable) -> IpNetwork | None:
    """Return the range that an address or a CIDR range covers, or None for any other text."""
    text = str(subject).strip()
    if not (match := _RANGE_PATTERN.fullmatch(text)) or _ADDRESS_WITH_PORT.fullmatch(match[1]):
        return None
    if (network := _parse_cidr(text)) is None:
        return _parse_cidr(canonicalize_labels(to_object_array([match[1]]))[0] + (match[2] or ""))
    if isinstance(network, ipaddress.IPv6Network) and (
        start := network.network_address.ipv4_mapped
    ):
        return ipaddress.IPv4Network((start, network.prefixlen - _IPV4_MAPPED_PREFIX_BITS))
    return network


def parse_networks(name: str, host_list: HostList) -> list[IpNetwork]:
    """Return the CIDR ranges that the argument `name` lists. Any other entry is an error."""
    networks = []
    for item in load_items(name, host_list):
        for entry in parse_item(item, lambda _: False):
            if entry.service or (network := parse_network(entry.subject)) is None:
                raise InputError(f"{name} must list CIDR ranges, not {str(entry.original)!r}")
            networks.append(network)
    if not networks:
        raise InputError(f"{name} must list at least one CIDR range")
    return networks


def _parse_cidr(text: str) -> IpNetwork | None:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None
