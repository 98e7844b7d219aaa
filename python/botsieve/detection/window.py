"""The input of a detector: the traffic to score, and the baseline that precedes it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve.graph import Graph, get_initiator_mask
from botsieve.graph.contacts import Contacts
from botsieve.graph.roles import Addresses
from botsieve.measures.triangles import LocalTriangles
from botsieve.model.fitting import Fit, fit_from_triangles
from botsieve.model.null import Null

from .arrays import Mask


class Capability(Flag):
    """What an input provides, and what a detector requires."""

    NONE = 0
    DIRECTION = auto()
    DIMENSION = auto()


@dataclass(frozen=True, eq=False)
class Traffic:
    """A graph without broadcast addresses, whose sources are all on one side of the border."""

    graph: Graph
    addresses: Addresses | None = None
    """None if no label is an IP address."""
    internal_mask: Mask | None = None
    """None if every vertex is internal."""
    reply_mask: Mask | None = None
    """For each contact, whether it is a reply that the log recorded as a contact."""

    @property
    def contacts(self) -> Contacts | None:
        return self.graph.contact_table

    @cached_property
    def is_internal(self) -> Mask:
        return np.ones(self.graph.n, bool) if self.internal_mask is None else self.internal_mask

    @cached_property
    def is_request(self) -> Mask:
        """For each contact, whether it is not a reply."""
        is_reply = self.reply_mask
        return np.ones(len(self.contacts or ()), bool) if is_reply is None else ~is_reply

    @cached_property
    def is_initiator(self) -> Mask:
        """Whether each vertex could be a bot: with direction, whether it initiated a contact."""
        return get_initiator_mask(self.graph)

    @cached_property
    def subnets(self) -> NDArray[np.uint64]:
        """A key for each vertex's /24 or /48, equal across graphs; 0 if it is not an address."""
        if self.addresses is None:
            return np.zeros(self.graph.n, np.uint64)
        return self.addresses.compute_subnets()


@dataclass(frozen=True, eq=False)
class Window(Traffic):
    """The traffic that the detectors score."""

    baseline: Traffic | None = None
    """Earlier, benign traffic. It has its own vertex indices."""
    d: int | None = None
    null: Null | None = None
    _cache: dict[Any, Any] = field(default_factory=dict, init=False)
    _locks: dict[Any, Lock] = field(default_factory=dict, init=False)

    @property
    def capabilities(self) -> Capability:
        direction = Capability.NONE if self.contacts is None else Capability.DIRECTION
        return direction | (Capability.NONE if self.d is None else Capability.DIMENSION)

    @property
    def triangles(self) -> LocalTriangles:
        return self.get_cached(_count_triangles)

    @cached_property
    def fit(self) -> Fit:
        """The fit of the paper's geometric model."""
        d = self.null.model.d if self.null else self.d
        return fit_from_triangles(self.triangles, d, always_estimate=False)

    @property
    def is_geometric(self) -> bool:
        """Whether the paper's model applies. It has no direction, sides or baseline."""
        is_plain = self.contacts is None and self.graph.sides is None and self.baseline is None
        return is_plain and self.fit.fits

    def get_cached[Value](self, compute: Callable[[Window], Value]) -> Value:
        """Return `compute(self)`, evaluated once however many detectors request it.

        The value must not refer to the window, or the cycle would delay freeing its arrays.
        """
        with self._locks.setdefault(compute, Lock()):
            if compute not in self._cache:
                self._cache[compute] = compute(self)
        value: Value = self._cache[compute]
        return value


def _count_triangles(window: Window) -> LocalTriangles:
    return LocalTriangles(window.graph)
