"""Finds the replies that a log recorded as unanswered contacts of their own."""

import numpy as np

from botsieve._support.times import SECOND
from botsieve.graph.contacts import UNANSWERED, Contacts
from botsieve.graph.keys import pack_pairs

from .arrays import Mask

_MAX_REPLY_DELAY = 10 * SECOND
"""The longest that a discovery protocol waits before it answers a broadcast."""
_CLIENT_SERVICES = ("udp/68", "udp/546")
"""DHCP clients' ports. A client broadcasts from another address than the one answered."""


def find_replies(contacts: Contacts, is_broadcast: Mask) -> Mask:
    """Return whether each contact is an unanswered reply, which needs no answer.

    A sensor splits a reply from its request if the reply is late, or if the request went to a
    broadcast address. Its service is then the port that the request came from.
    """
    is_reply = np.zeros(len(contacts), bool)
    rows = np.flatnonzero(contacts.outcome == UNANSWERED)
    if not len(rows):
        return is_reply
    sources, targets, services = (
        contacts.source[rows],
        contacts.target[rows],
        contacts.service[rows],
    )

    reverse_keys = pack_pairs(targets, sources)
    reverse_rows = contacts.pairs.searchsorted(reverse_keys).clip(max=len(contacts) - 1)
    has_request = contacts.pairs[reverse_rows] == reverse_keys
    has_request &= contacts.service[reverse_rows] != services

    broadcasts = np.flatnonzero(is_broadcast[contacts.target])
    first = np.full(len(is_broadcast), np.iinfo(np.int64).max)
    last = np.full(len(is_broadcast), np.iinfo(np.int64).min)
    np.minimum.at(first, contacts.source[broadcasts], contacts.first[broadcasts])
    np.maximum.at(last, contacts.source[broadcasts], contacts.last[broadcasts] + _MAX_REPLY_DELAY)
    times = contacts.first[rows]
    follows_broadcast = (first[targets] <= times) & (times <= last[targets])
    follows_broadcast &= contacts.is_datagram[services]

    client_codes = [contacts.service_codes.get(service, -1) for service in _CLIENT_SERVICES]
    is_reply[rows] = has_request | follows_broadcast | np.isin(services, client_codes)
    return is_reply
