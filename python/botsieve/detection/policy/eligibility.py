"""Which vertices may be suspects, given `allow` and `within`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import EMPTY_INDICES, Mask, Vertices
from botsieve.graph import Graph
from botsieve.graph.contacts import Contacts
from botsieve.graph.keys import is_in_sorted, pack_pairs

from .entries import HostList, load_items
from .matching import Matches, match_entries
from .rules import apply_rules


@dataclass(frozen=True, eq=False)
class Policy:
    contacts: Contacts | None
    allowed: Matches
    within: Matches | None

    @property
    def unmatched(self) -> tuple[Hashable, ...]:
        return (*self.allowed.unmatched, *(self.within.unmatched if self.within else ()))

    @property
    def inconclusive_reason(self) -> str | None:
        if self.within is None or len(self.within.vertices):
            return None
        return "within= (--within) matches no vertex, so no host could be a suspect"

    def is_eligible(self, vertices: Vertices) -> Mask:
        """Return whether each vertex may be a suspect on at least one service."""
        is_eligible = ~is_in_sorted(vertices, self.allowed.unlimited)
        if self.within is not None:
            is_eligible &= is_in_sorted(vertices, self.within.vertices)
        return is_eligible

    def is_eligible_on(self, vertices: Vertices, service: str | None) -> Mask:
        """Return whether each vertex may be in a finding on `service`, or on all if that is None.

        A finding on all services may rest on one that a vertex is allowed on, so it omits that
        vertex. The pipeline then scores the vertex again without its allowed contacts.
        """
        if service is None:
            is_eligible = ~is_in_sorted(vertices, self.allowed.vertices)
        else:
            is_eligible = ~self._is_covered(self.allowed, vertices, service)
        if self.within is not None:
            is_eligible &= self._is_covered(self.within, vertices, service)
        return is_eligible

    def is_contact_eligible(self, rows: NDArray[np.intp]) -> Mask:
        """Return whether each of these contacts may count against its source."""
        assert self.contacts is not None
        sources = self.contacts.source[rows]
        keys = pack_pairs(sources, self.contacts.service[rows])

        def is_covered(matches: Matches) -> Mask:
            is_unlimited = is_in_sorted(sources, matches.unlimited)
            return is_unlimited | is_in_sorted(keys, matches.service_keys)

        is_eligible = ~is_covered(self.allowed)
        return is_eligible if self.within is None else is_eligible & is_covered(self.within)

    def _is_covered(self, matches: Matches, vertices: Vertices, service: str | None) -> Mask:
        is_covered = is_in_sorted(vertices, matches.unlimited)
        if matches.by_service and self.contacts is not None:
            code = self.contacts.service_codes.get(service, -1)
            is_covered |= is_in_sorted(vertices, matches.by_service.get(code, EMPTY_INDICES))
        return is_covered


def apply_policy(graph: Graph, allow: HostList, within: HostList | None) -> tuple[Graph, Policy]:
    """Return `graph` without the contacts that rules in `allow` select, and its policy."""
    within_matches = None if within is None else match_entries(graph, "within", within)
    graph, items, unmatched_rules = apply_rules(graph, load_items("allow", allow))
    allowed = match_entries(graph, "allow", items)
    allowed = replace(allowed, unmatched=(*allowed.unmatched, *unmatched_rules))
    return graph, Policy(graph.contact_table, allowed, within_matches)
