"""Soft memberships around known members, by belief propagation for a planted dense subgraph.

Growth admits only a vertex with two edges to the set, so it cannot leave the known members of an
overlay that is locally a tree. These beliefs can, and they provide its seeds.
"""

import numpy as np
from scipy.special import expit

from botsieve.detection.arrays import EMPTY_INDICES, Edges, Floats, Vertices
from botsieve.detection.models.local_rates import LocalRates

_INITIAL_SIZE, _INITIAL_PEERS = 100.0, 6.0
"""The overlay's size and mean degree until the beliefs have spread; EM then estimates them."""
_MIN_SIZE, _MIN_PEERS = 10, 3.0
_WARMUP_ROUND_COUNT, _ROUND_COUNT = 8, 25
_MIN_BELIEF, _MAX_ARC_COUNT = 1e-3, 300_000
"""Only the likeliest members send messages, so the work does not grow with the graph."""
_MIN_BENIGN_DEGREE = 0.5


def propagate_beliefs(rates: LocalRates, known: Vertices, path_length: int) -> tuple[Floats, Edges]:
    """Return each vertex's probability of being in the overlay of `known`, and its likely edges.

    Benign edges are taken to follow walks of up to `path_length` steps.
    """
    n, degrees = rates.graph.n, np.maximum(rates.degrees, 1)
    log_odds, gains = np.full(n, -np.inf), np.zeros(len(rates.sources))
    size, peers, arcs = min(_INITIAL_SIZE, n / 2), _INITIAL_PEERS, EMPTY_INDICES
    for round_index in range(_ROUND_COUNT):
        log_odds[known] = np.inf
        senders = np.flatnonzero(log_odds > np.log(_MIN_BELIEF))
        senders = senders[np.argsort(-log_odds[senders], kind="stable")]
        senders = senders[: degrees[senders].cumsum().searchsorted(_MAX_ARC_COUNT)]
        previous_arcs, arcs = arcs, rates.find_arcs(np.sort(senders))
        sources, targets = rates.sources[arcs], rates.targets[arcs]
        messages = expit(log_odds[sources] - gains[rates.find_reverse_arcs(arcs)])
        # A member's degree is fixed, so the more of its edges go to peers, the fewer are benign.
        # Its edges to members that are not yet found look benign.
        found_peers = peers * min(expit(log_odds[senders]).sum() / size, 1)
        receivers, rows = np.unique(targets, return_inverse=True)
        degree = degrees[receivers]
        benign_degree = np.maximum(degree - found_peers, _MIN_BENIGN_DEGREE)
        benign_rates = rates.compute_rates(arcs, path_length) * (benign_degree / degree)[rows]
        gains[previous_arcs] = 0
        gains[arcs] = np.log1p(messages * peers / size / benign_rates)
        log_odds.fill(-np.inf)
        log_odds[receivers] = (
            np.bincount(rows, gains[arcs])
            + np.log(size / max(n - size, 1))
            + degree * np.log(benign_degree / degree)
            + (degree - benign_degree - found_peers)
        )
        arc_beliefs = -np.expm1(-gains[arcs]) * expit(log_odds[targets])
        if round_index >= _WARMUP_ROUND_COUNT:
            size = min(max(expit(log_odds[receivers]).sum(), _MIN_SIZE), max(n / 2, 2))
            peers = max(arc_beliefs.sum() / size, _MIN_PEERS)
    return expit(log_odds), np.column_stack([sources, targets])[arc_beliefs > 1 / 4]
