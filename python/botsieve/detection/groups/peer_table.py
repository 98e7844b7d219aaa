"""Scores the groups of one graph by the proximity test, against the graph's other groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from botsieve.detection.arrays import EMPTY_INDICES, Floats, Mask
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.filters import Features, Filter, apply_filters, is_enabled
from botsieve.detection.interface import Candidates, ScoreTable
from botsieve.detection.search.group import Group, drop_duplicates
from botsieve.detection.search.merging import merge_groups, split_group
from botsieve.detection.window import Window
from botsieve.graph import Graph

from .proximity import Proximity, compute_proximities
from .table import FeatureRow, GroupModel, build_table, stack_features

_MIN_VERTEX_COUNT = 250
"""A smaller graph has too few vertices for the null samples."""
_RANK_BIAS, _RANK_DEVIATIONS = 0.05, 3
"""How far below 1/2 a botnet's mean ranks may be: the search's bias, and standard errors."""
_MAX_DEGREE_RANK = 0.95
"""Members whose median degree rank is higher are the network's backbone."""
_WEAK_EVIDENCE, _STRONG_EVIDENCE = 0.6, 2.0
"""Evidence per edge. Model misfit often gives benign sets the first, and rarely the second."""
_SMALL_GROUP_EVIDENCE = 12
"""Small sets vary more, so this is also required of a strong group, spread over its members."""
_TYPICAL_SIZE = 20
"""The search skips about one benign group of this size, and cubically more of smaller sizes."""
_MAX_BOTNET_COUNT = 4
"""More groups of unrelated hosts than this are the network's structure, and set the scale."""
_PRODUCT_FRACTION, _PRODUCT_SIZE = 0.1, 50
"""Targets of more than this fraction and number of a log's hosts are usually a product's."""
_MIN_SCORE = -3.0
"""Groups that score lower are plainly local, and say nothing about the tail."""
_MIN_MERGED_SCORE = 5.0
"""A weaker group is often chance, and would add benign hosts to the botnet that it overlaps."""
_REFERENCE = Reference(
    ReferenceSource.PEERS, test_count=1, min_score=_MIN_SCORE, min_scale=1, shape=0
)


def _is_strong(features: Features) -> Mask:
    threshold = _STRONG_EVIDENCE + _SMALL_GROUP_EVIDENCE / features["size"]
    return np.asarray(features["evidence_per_edge"] >= threshold)


def _is_community(features: Features) -> Mask:
    """A community's members are near each other, or have few edges that leave it."""
    lower_ranks = np.minimum(features["distance_rank"], features["degree_rank"])
    return np.asarray(lower_ranks < 1 / 2 - features["rank_margin"])


def _is_active_core(features: Features) -> Mask:
    """The most active hosts have more in common than their degrees predict, but not much."""
    is_active = features["degree_rank"] > 1 / 2 + features["rank_margin"]
    return np.asarray(is_active & ~_is_strong(features))


def _is_weak(features: Features) -> Mask:
    """A larger group has less evidence per edge, so one that has its targets to itself passes."""
    return np.asarray((features["evidence_per_edge"] <= _WEAK_EVIDENCE) & ~features["owns_targets"])


_FILTERS = (
    Filter("community", _is_community),
    Filter("active_core", _is_active_core),
    Filter("backbone", lambda features: features["median_degree_rank"] > _MAX_DEGREE_RANK),
    Filter("weak_evidence", _is_weak),
)


def find_skip_reason(graph: Graph, *, size: int, degree: int, is_overlay: bool) -> str | None:
    """Return why a group of `size` members, with `degree` edges each, could not stand out."""
    if graph.n < _MIN_VERTEX_COUNT or not graph.m:
        return "the graph is too small for a group to stand out"
    benign_probability = (2 * graph.m / graph.n if is_overlay else size) / graph.n
    gain = -math.log(benign_probability) - _WEAK_EVIDENCE - is_overlay
    if gain * degree / (1 + is_overlay) < 1 + math.log(graph.n / size):
        return "the graph is too dense for a group to stand out"
    return None


@dataclass(frozen=True, eq=False)
class _ScoredGroup:
    group: Group
    score: float
    evidence_per_edge: float


def score_against_peers(
    window: Window, statistic: str, group_model: GroupModel[Window]
) -> Candidates:
    """Return the table of the groups in `window`, with one group for each botnet."""
    found = _score_groups(window, group_model, drop_duplicates(group_model.find_groups(window)))
    if not found:
        return Candidates()
    found.sort(key=lambda row: -row.score)
    # The divisors come from the groups before merging, which would chain many benign ones.
    divisors = {row: _compute_divisor(row, found) for row in found}
    scores = {row: _rescale_score(row.score, divisors[row]) for row in found}
    rows = [row for row in found if scores[row] <= _MIN_MERGED_SCORE]
    merged = merge_groups(window.graph, [x.group for x in found if scores[x] > _MIN_MERGED_SCORE])
    merged = [part for group in merged for part in split_group(window.graph, group)]
    for row in _score_groups(window, group_model, merged):
        rows.append(row)
        scores[row] = _rescale_score(row.score, _compute_divisor(row, found))

    def make_table(selected: list[_ScoredGroup], *, is_conclusive: bool) -> ScoreTable:
        table = build_table(
            statistic,
            np.array([scores[row] for row in selected]),
            [row.group.members for row in selected],
            _REFERENCE,
            lambda index: group_model.describe_group(window, selected[index].group),
        )
        return replace(table, is_conclusive=is_conclusive)

    leads = [row for row in rows if _may_be_product(window, row)]
    candidates = Candidates([make_table([x for x in rows if x not in leads], is_conclusive=True)])
    candidates = candidates.add_table(make_table(leads, is_conclusive=False))
    typical_botnet = _ScoredGroup(Group(EMPTY_INDICES, evidence=math.inf), 0, 2 * _STRONG_EVIDENCE)
    if _compute_divisor(typical_botnet, found) > 1 + _MIN_MERGED_SCORE / 2:
        reason = "the network has many groups of unrelated hosts of its own"
        return replace(candidates, skip_reason=reason)
    return candidates


def _may_be_product(window: Window, row: _ScoredGroup) -> bool:
    """Return whether the group is as large as the users of a product, or of one of its shards."""
    if window.addresses is None or not len(row.group.targets):
        return False
    min_size = max(_PRODUCT_FRACTION * np.count_nonzero(window.is_initiator), _PRODUCT_SIZE)
    return row.evidence_per_edge <= _WEAK_EVIDENCE or bool(len(row.group.members) > min_size)


def compute_scores(features: Features) -> Floats:
    """Return the proximity test's log-likelihood ratio, minus a prior against small groups.

    The ratio is halved for a weak group, as the search selected it from many like it.
    """
    weights = np.where(_is_strong(features) | (not is_enabled("weak_group_weight")), 1, 1 / 2)
    size_penalties = np.log1p((_TYPICAL_SIZE / features["size"]) ** 3) * is_enabled("size_prior")
    return np.asarray(weights * features["log_ratio"] - size_penalties)


def _score_groups(
    window: Window, group_model: GroupModel[Window], groups: Sequence[Group]
) -> list[_ScoredGroup]:
    """Return the `groups` that pass every filter."""
    if not (groups := group_model.filter_groups(window, groups)):
        return []
    pairs = zip(groups, compute_proximities(window, groups), strict=True)
    features = stack_features(_compute_features(window.graph, *pair) for pair in pairs)
    columns = compute_scores(features).tolist(), features["evidence_per_edge"].tolist()
    rows = map(_ScoredGroup, groups, *columns, strict=True)
    return [*compress(rows, apply_filters(_FILTERS, features, len(groups)))]


def _compute_features(graph: Graph, group: Group, proximity: Proximity) -> FeatureRow:
    size = len(group.members)
    standard_error = math.sqrt((1 / size + 1 / max(proximity.sample_count, 1)) / 12)
    target_volume = int(graph.degrees[group.targets].sum())
    return {
        "size": size,
        "owns_targets": target_volume > 0
        and len(group.find_edges(graph)) >= 9 / 10 * target_volume,
        "log_ratio": proximity.log_ratio,
        "distance_rank": proximity.distance_ranks.mean(),
        "degree_rank": proximity.degree_ranks.mean(),
        "median_degree_rank": np.median(proximity.degree_ranks),
        "rank_margin": _RANK_BIAS + _RANK_DEVIATIONS * standard_error,
        "evidence_per_edge": group.evidence / proximity.edge_count,
    }


def _compute_divisor(row: _ScoredGroup, peers: Sequence[_ScoredGroup]) -> float:
    """Return the scale of the scores of groups like `row`; `peers` are in descending score.

    Scores grow with a group's size, so a network that is built of such groups has its own scale.
    It comes from the highest score after `_MAX_BOTNET_COUNT`, among the distinct groups with at
    least half the evidence of `row`, in total or per edge.
    """
    distinct: list[Group] = []
    for peer in peers if is_enabled("structural_groups") else ():
        is_comparable = (
            2 * peer.evidence_per_edge >= row.evidence_per_edge
            or 2 * peer.group.evidence >= row.group.evidence
        )
        if peer.score <= 0:
            break
        if is_comparable and not any(_is_mostly_same(peer.group, other) for other in distinct):
            if len(distinct) == _MAX_BOTNET_COUNT:
                return 1 + peer.score / 2
            distinct.append(peer.group)
    return 1.0


def _rescale_score(score: float, divisor: float) -> float:
    return _MIN_SCORE + (score - _MIN_SCORE) / divisor


def _is_mostly_same(first: Group, second: Group) -> bool:
    common_count = len(first.member_set & second.member_set)
    return 4 * common_count >= 3 * min(len(first.members), len(second.members))
