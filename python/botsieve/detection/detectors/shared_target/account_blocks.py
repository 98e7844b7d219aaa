"""Dense blocks of accounts and items, in two-sided graphs and directed graphs of accounts."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from botsieve.detection.arrays import EMPTY_INDICES, Floats, Vertices
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.filters import Filter, apply_filters, is_enabled
from botsieve.detection.groups.table import build_table, stack_features
from botsieve.detection.interface import ScoreTable, Support
from botsieve.detection.search.blocks import Block, Incidence, Matrix
from botsieve.detection.window import Traffic, Window
from botsieve.graph import Graph
from botsieve.graph.labels import find_label_indices

from .block_scores import compute_block_scores
from .bursts import Bursts

_MAX_COMMUNITY_DENSITY_RATIO = 2
_MAX_OVERLAP = 3 / 4
"""A group with more of its members in a block is the same ring."""
_STRONG_EVIDENCE = 200
"""A block with more is expected in under one benign graph in a million."""
_FILTERS = (
    Filter("popular_items", lambda features: features["client_fraction"] * features["width"] < 1),
    Filter("most_accounts", lambda features: features["account_fraction"] > 1 / 2),
    Filter("linked_accounts", lambda features: features["peer_density_ratio"] > 1 / 4),
)


@dataclass(frozen=True, eq=False)
class _Candidate:
    evidence: float
    accounts: Vertices
    density: float
    support: Support


def is_account_graph(traffic: Traffic) -> bool:
    """Return whether `traffic` has sides or direction, but no addresses or services."""
    contacts = traffic.contacts
    if traffic.addresses is not None or (contacts is not None and contacts.has_services):
        return False
    return contacts is not None or traffic.graph.sides is not None


def score_blocks(window: Window) -> list[ScoreTable]:
    """Return a table of the blocks that have positive evidence, or no table if none does."""
    if not window.graph.m:
        return []
    edges, context = _build_matrices(window)
    incidence = Incidence(edges, context)
    candidates = _find_candidates(window, incidence)
    candidates = _drop_communities(candidates, incidence.accounts.active_count)
    if (contacts := window.contacts) is not None and contacts.has_times:
        bursts = Bursts.from_contacts(contacts, edges)
        if len(bursts.items):
            candidates += _find_candidates(window, bursts.build_incidence(context), bursts)
    if not (candidates := _drop_overlapping(candidates)):
        return []
    table = build_table(
        "account_block",
        np.array([candidate.evidence for candidate in candidates]),
        [candidate.accounts for candidate in candidates],
        Reference(ReferenceSource.PRIOR, test_count=1),
        lambda index: candidates[index].support,
    )
    return [table]


def suppress_duplicates(groups: ScoreTable, blocks: ScoreTable) -> ScoreTable:
    """Zero the scores of the `groups` that are part of a strong block, to keep a ring whole."""
    scores = groups.scores.copy()
    for block in np.flatnonzero(blocks.scores > _STRONG_EVIDENCE).tolist():
        for index in range(len(scores)):
            if np.isin(groups.get_members(index), blocks.get_members(block)).mean() > _MAX_OVERLAP:
                scores[index] = min(scores[index], 0)
    return replace(groups, scores=scores)


def _get_pairs(graph: Graph) -> Vertices:
    """Return the accounts and the items of the edges, of shape (2, k)."""
    if (contacts := graph.contact_table) is not None:
        return np.stack([contacts.source, contacts.target]).astype(np.intp)
    pairs = graph.core.edges().T.astype(np.intp)
    pairs = np.hstack([pairs, pairs[::-1]])
    return pairs if graph.sides is None else pairs[:, ~graph.sides[pairs[0]]]


def _build_matrices(window: Window) -> tuple[Matrix, Matrix]:
    """Return the edges that are neither mutual nor in the baseline, and all the edges of both.

    The vertices that only the baseline has come after those of `window`.
    """
    import scipy.sparse

    def to_matrix(pairs: Vertices) -> Matrix:
        matrix: Matrix = scipy.sparse.csr_array((np.ones(pairs.shape[1]), (*pairs,)), (n, n))
        return matrix.sign()

    n, earlier_pairs = window.graph.n, np.empty((2, 0), np.intp)
    if window.baseline is not None:
        indices = find_label_indices(window.graph.labels, window.baseline.graph.labels)
        absent = np.flatnonzero(indices < 0)
        indices[absent] = n + np.arange(len(absent))
        n, earlier_pairs = n + len(absent), indices[_get_pairs(window.baseline.graph)]
    earlier = to_matrix(earlier_pairs)
    context = to_matrix(_get_pairs(window.graph)).maximum(earlier)
    new = context - earlier
    return new - new.multiply(context.T), context


def _find_candidates(
    window: Window, incidence: Incidence, bursts: Bursts | None = None
) -> list[_Candidate]:
    """Return the blocks that pass the filters and have positive evidence."""
    if not (blocks := incidence.find_blocks()):
        return []
    features = stack_features(_compute_features(incidence, block) for block in blocks)
    blocks = [*compress(blocks, apply_filters(_FILTERS, features, len(blocks)))]
    items = [block.items if bursts is None else bursts.get_items(block) for block in blocks]
    expected_counts: Floats = np.array([*map(incidence.predict_edge_count, blocks)])
    if bursts is not None and is_enabled("concurrent_activity"):
        expected_counts += [*map(bursts.predict_edge_count, blocks)]
    scores = compute_block_scores(window, incidence, blocks, items, expected_counts)
    candidates = []
    for block, block_items, expected_count, evidence in zip(
        blocks, items, expected_counts.tolist(), scores.tolist(), strict=True
    ):
        if evidence <= 0:
            continue
        (rows, columns), targets = (
            incidence.get_inner_edges(block).nonzero(),
            np.unique(block_items),
        )
        metrics = {
            "group_size": len(block.accounts),
            "items": len(targets),
            "edges": block.edge_count,
            "expected_edges": round(expected_count, 1),
            "burst_seconds": None if bursts is None else bursts.get_max_seconds(block),
        }
        edges = np.column_stack([block.accounts[rows], block_items[columns]])
        density, support = block.edge_count / block.cell_count, Support(edges, metrics, targets)
        candidates.append(_Candidate(evidence, block.accounts, density, support))
    return candidates


def _drop_overlapping(candidates: list[_Candidate]) -> list[_Candidate]:
    """Keep the strongest of the blocks that are part of one ring, or that contain it."""
    kept: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda x: -x.evidence):
        if not any(_is_same_ring(candidate.accounts, x.accounts) for x in kept):
            kept.append(candidate)
    return kept


def _is_same_ring(first: Vertices, second: Vertices) -> bool:
    return len(np.intersect1d(first, second)) > _MAX_OVERLAP * min(len(first), len(second))


def _drop_communities(candidates: list[_Candidate], account_count: int) -> list[_Candidate]:
    """Drop the blocks if most accounts are in one, since they are then the table's genres.

    A block that is much denser than the others stays.
    """
    members = np.unique(np.concatenate([EMPTY_INDICES, *(x.accounts for x in candidates)]))
    if 2 * len(members) <= account_count or not is_enabled("uniform_communities"):
        return candidates
    max_density = _MAX_COMMUNITY_DENSITY_RATIO * np.median([x.density for x in candidates])
    return [x for x in candidates if x.density > max_density]


def _compute_features(incidence: Incidence, block: Block) -> dict[str, float]:
    """Return the inputs of `_FILTERS`."""
    peer_edge_count = incidence.context[block.accounts][:, block.accounts].nnz
    peer_density = peer_edge_count / len(block.accounts) ** 2
    return {
        "client_fraction": block.edge_count / incidence.items.degrees[block.items].sum(),
        "width": len(block.items),
        "account_fraction": len(block.accounts) / incidence.accounts.active_count,
        "peer_density_ratio": peer_density * block.cell_count / block.edge_count,
    }
