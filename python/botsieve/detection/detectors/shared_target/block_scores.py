"""Scores blocks against the multiple of their predicted edges that a benign block may have.

A ring is uniform inside, and its accounts have nothing else in common. A community has heavy users
and favorite items, and its accounts share other items too.
"""

import math
from collections.abc import Sequence

import numpy as np

from botsieve.detection.arrays import Floats, Mask, Vertices
from botsieve.detection.filters import is_enabled
from botsieve.detection.groups.proximity import compute_proximities
from botsieve.detection.search.blocks import Block, Incidence, Matrix
from botsieve.detection.search.group import Group
from botsieve.detection.window import Window

_UNRELATED_FACTOR, _COMMUNITY_FACTOR = 2.5, 8.0
"""For a uniform block of unrelated accounts, and the minimum for any other."""
_SERIES_LENGTH = 12
"""A few items, such as the films of a series, can have far more in common than a genre does."""
_MAX_UNIFORM_RATIO = 1.25
"""Sampling noise gives a uniform block up to this multiple of a random block's structure."""
_MIN_TESTED_ACCOUNTS, _MAX_TESTED_ACCOUNTS = 25, 100
"""A smaller community can look unrelated by chance, and no larger one looks uniform."""
_MIN_MEAN_RANK = 0.45
"""Related accounts have a mean distance rank that is two standard errors below this."""
_MAX_RING_COUNT = 4
"""More communities than this are the table's structure, and the next one sets their factor."""
_MAX_SAMPLED_ACCOUNTS = 500


def compute_block_scores(
    window: Window,
    incidence: Incidence,
    blocks: Sequence[Block],
    items: Sequence[Vertices],
    expected_counts: Floats,
) -> Floats:
    """Return the evidence for each block. `items` has each block's items, as vertices."""
    structures: Floats = np.array([_measure_structure(incidence, block) for block in blocks])
    is_community: Mask = structures > _MAX_UNIFORM_RATIO
    for index in np.flatnonzero(~is_community).tolist():
        is_community[index] = not _are_unrelated(window, incidence, blocks[index], items[index])
    if is_enabled("item_series"):
        structures *= [1 + _SERIES_LENGTH / len(block.items) for block in blocks]
    factor = _COMMUNITY_FACTOR
    if is_enabled("structural_communities"):
        ratios: Floats = np.array([x.edge_count for x in blocks]) / expected_counts / structures
        factor = np.sort(ratios[is_community] / 2)[:-_MAX_RING_COUNT].max(initial=factor)
    limits = expected_counts * structures * np.where(is_community, factor, _UNRELATED_FACTOR)
    # A community's outer degrees do not say where its inner edges fall.
    return np.array(
        [
            incidence.compute_evidence(block, limit, follows_degrees=not is_related)
            for block, limit, is_related in zip(blocks, limits, is_community, strict=True)
        ]
    )


def _are_unrelated(window: Window, incidence: Incidence, block: Block, items: Vertices) -> bool:
    """Return whether the accounts' other edges leave them as far apart as random accounts."""
    if len(block.accounts) < _MIN_TESTED_ACCOUNTS or not is_enabled("unrelated_accounts"):
        return False
    if len(block.accounts) > _MAX_TESTED_ACCOUNTS:
        return True
    omitted = incidence.find_omitted_items(block)
    removed = np.union1d(items, omitted[omitted < window.graph.n])
    (proximity,) = compute_proximities(window, [Group(block.accounts, removed)])
    ranks = proximity.distance_ranks[proximity.outer_degrees > 0]
    variance = len(ranks) * (1 + len(ranks) / max(proximity.sample_count, 1)) / 12
    return bool((_MIN_MEAN_RANK - ranks).sum() <= 2 * math.sqrt(variance))


def _measure_structure(incidence: Incidence, block: Block) -> float:
    """Return 1 for a uniform block, and more if it has overdispersed degrees or many 4-cycles."""
    inner, structure = incidence.get_inner_edges(block), 1.0
    if is_enabled("block_dispersion"):
        counts = inner.sum(axis=1), inner.sum(axis=0)
        account_degrees = incidence.accounts.degrees[block.accounts] - counts[0]
        item_degrees = incidence.items.degrees[block.items] - counts[1]
        # The block's benign edges follow the degrees outside it, and are not part of its structure.
        benign = account_degrees * item_degrees.sum(), item_degrees * account_degrees.sum()
        for observed, products in zip(counts, benign, strict=True):
            variance = (observed - products / incidence.context.nnz).var()
            structure *= max(variance / observed.mean(), 1) ** 0.5
    if is_enabled("block_locality"):
        structure *= max(_compute_cycle_ratio(inner) / _MAX_UNIFORM_RATIO, 1) ** 2
    return structure


def _compute_cycle_ratio(inner: Matrix) -> float:
    """Return the ratio of the 4-cycles in `inner` to those of a random block with its degrees."""
    inner = inner[:: inner.shape[0] // _MAX_SAMPLED_ACCOUNTS + 1]

    def count_pairs(counts: Floats) -> float:
        return float(counts @ (counts - 1))

    row_pairs, column_pairs = count_pairs(inner.sum(axis=1)), count_pairs(inner.sum(axis=0))
    cycle_count = count_pairs((inner @ inner.T).data) - row_pairs
    expected = (row_pairs * column_pairs / float(inner.nnz) ** 2) ** 2
    # A cycle has two distinct accounts and two distinct items.
    expected *= math.prod(size / (size - 1) for size in inner.shape)
    return float(cycle_count / max(expected, 1))
