"""The public networks against a baseline that lacks a random 5% of their edges."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import botsieve as bs

from ..cases import Case
from ..inputs import CaseInput
from ..network_files import Network, list_networks
from ..plantings import BASELINE_PLANTINGS


def load_network(network: Network, group: str) -> CaseInput:
    baseline = network.sample_baseline(np.random.default_rng(0))
    if group not in BASELINE_PLANTINGS:
        return CaseInput(network.graph, baseline=baseline)
    bot_count, options = BASELINE_PLANTINGS[group]
    sample = bs.plant(network.graph, bot_count, rng=0, **options)
    return CaseInput(sample.graph, sample.bots.tolist(), baseline=baseline)


def generate_cases(data_directory: Path) -> Iterator[Case]:
    for network in list_networks(data_directory):
        for group in ("unplanted", *BASELINE_PLANTINGS):
            load_input = partial(load_network, network, group)
            yield Case(group, network.name, network.split, load_input, network.is_quick)
