"""`related` from three known members of a group that is planted in a public network."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import botsieve as bs

from ..baselines import compute_personalized_pagerank
from ..cases import Case
from ..inputs import CaseInput
from ..network_files import Network, list_networks
from ..plantings import GROUP_PLANTINGS
from ..scoring import REPORT_RANKING, Score, count_top_k_hits, get_label_mask, score_suspects

KNOWN_BOT_COUNT = 3


def load_network(network: Network, planting: str, has_baseline: bool) -> CaseInput:
    """The known bots are `tolerated`, and `bots` are those that remain to be found."""
    rng = np.random.default_rng(0)
    baseline = network.sample_baseline(rng)
    orders = {name: rng.permutation(count) for name, (count, _) in GROUP_PLANTINGS.items()}
    bot_count, options = GROUP_PLANTINGS[planting]
    sample = bs.plant(network.graph, bot_count, rng=0, **options)
    bots = sample.bots[orders[planting]].tolist()
    return CaseInput(
        sample.graph,
        bots=bots[KNOWN_BOT_COUNT:],
        tolerated=bots[:KNOWN_BOT_COUNT],
        baseline=baseline if has_baseline else None,
    )


def evaluate_related(case_input: CaseInput) -> Score:
    graph, bots, known_bots = case_input.graph, case_input.bots, case_input.tolerated
    labels = bs.related(graph, known_bots, baseline=case_input.baseline).labels.tolist()
    score, is_candidate = (
        score_suspects(labels, case_input),
        ~get_label_mask(graph.labels, known_bots),
    )
    pagerank = compute_personalized_pagerank(graph, known_bots)[is_candidate]
    is_bot = get_label_mask(graph.labels[is_candidate], bots)
    score.top_k_hits = {
        REPORT_RANKING: len(set(labels[: len(bots)]) & set(bots)),
        "PageRank": count_top_k_hits(pagerank, is_bot, len(bots)),
    }
    return score


def generate_cases(data_directory: Path) -> Iterator[Case]:
    for network in list_networks(data_directory):
        for prefix, has_baseline in (("with a baseline", True), ("no baseline", False)):
            for planting in GROUP_PLANTINGS:
                yield Case(
                    f"{prefix}: {planting}",
                    network.name,
                    network.split,
                    partial(load_network, network, planting, has_baseline),
                    network.is_quick,
                    evaluate_related,
                )
