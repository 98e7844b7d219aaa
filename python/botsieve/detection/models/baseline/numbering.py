"""Matches the vertices of a window with those of its baseline, by label."""

from dataclasses import dataclass

import numpy as np

from botsieve.detection.arrays import Mask, Vertices
from botsieve.detection.window import Window
from botsieve.graph.labels import Indices, Labels, factorize_labels, to_object_array


@dataclass(frozen=True, eq=False)
class Numbering:
    """A *host* is an index into the union of both graphs' labels."""

    labels: Labels
    """Shape (n,): each host's label."""
    hosts: Indices
    """The host of each vertex of the window."""
    baseline_hosts: Indices
    """The host of each vertex of the baseline."""

    @classmethod
    def from_labels(cls, labels: Labels, baseline_labels: Labels) -> Numbering:
        chunks = [labels, baseline_labels]
        if not labels.dtype == baseline_labels.dtype != object:
            # One file's ids are integers, and the next one's are text because one of them is.
            chunks = [to_object_array(map(str, chunk.tolist())) for chunk in chunks]
        joint = factorize_labels(chunks)
        return cls(joint.labels, joint.indices[: len(labels)], joint.indices[len(labels) :])

    def sort_by_label(self) -> Numbering:
        """Return the hosts renumbered in label order, which does not depend on the row order."""
        if self.labels.dtype != object:
            return self
        labels = self.labels.tolist()
        order = np.array(sorted(range(len(labels)), key=labels.__getitem__), np.intp)
        ranks = np.empty(len(order), np.uint32)
        ranks[order] = np.arange(len(order))
        return Numbering(self.labels[order], ranks[self.hosts], ranks[self.baseline_hosts])


def invert_indices(hosts: Indices, n: int) -> Vertices:
    """Return the index in `hosts` of each of `n` hosts, or -1."""
    indices = np.full(n, -1)
    indices[hosts] = np.arange(len(hosts))
    return indices


def compute_target_keys(window: Window, numbering: Numbering) -> tuple[Indices, Indices, Mask]:
    """Return each of the n hosts' key as a target, its subnet's code, and whether it is internal.

    The key of an external address is n plus its subnet's code, since a CDN moves a site within its
    prefix. Any other host is its own key.
    """
    assert window.baseline is not None
    n = len(numbering.labels)
    prefixes, is_internal = np.zeros(n, np.uint64), np.zeros(n, bool)
    for traffic, hosts in (window.baseline, numbering.baseline_hosts), (window, numbering.hosts):
        prefixes[hosts] = traffic.subnets
        is_internal[hosts] |= traffic.is_internal
    subnets = factorize_labels([prefixes]).indices
    keys = np.where(is_internal | (prefixes == 0), np.arange(n), n + subnets)
    return keys.astype(np.uint32), subnets, is_internal


def get_numbering(window: Window) -> Numbering:
    return window.get_cached(_build_numbering)


def find_baseline_vertices(window: Window) -> Vertices:
    """Return the index in the baseline's graph of each vertex of `window`, or -1."""
    return window.get_cached(_match_vertices)


def _build_numbering(window: Window) -> Numbering:
    assert window.baseline is not None
    return Numbering.from_labels(window.graph.labels, window.baseline.graph.labels)


def _match_vertices(window: Window) -> Vertices:
    numbering = get_numbering(window)
    return invert_indices(numbering.baseline_hosts, len(numbering.labels))[numbering.hosts]
