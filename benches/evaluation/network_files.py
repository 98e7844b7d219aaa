"""The public networks without known bots, which several sets share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

import botsieve as bs

from .cases import Case, Split, get_index_split
from .plantings import Planting, load_planted_input

QUICK_NETWORKS = {"ca_grqc", "ego_facebook", "lastfm_asia", "power_grid"}
BASELINE_EDGE_FRACTION = 0.95


@dataclass
class Network:
    path: Path
    index: int

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def split(self) -> Split:
        return get_index_split(self.index)

    @property
    def is_quick(self) -> bool:
        return self.name in QUICK_NETWORKS

    @cached_property
    def graph(self) -> bs.Graph:
        return bs.read(self.path)

    def sample_baseline(self, rng: np.random.Generator) -> bs.Graph:
        """Return a random 95% of the edges. The others are the benign new edges."""
        edges = self.graph.edges()
        return bs.Graph.from_edges(edges[rng.random(len(edges)) < BASELINE_EDGE_FRACTION])


def list_networks(data_directory: Path) -> Iterator[Network]:
    paths = sorted((data_directory / "networks").iterdir())
    for index, path in enumerate(path for path in paths if "with_bots" not in path.stem):
        yield Network(path, index)


def generate_planted_cases(data_directory: Path, plantings: dict[str, Planting]) -> Iterator[Case]:
    """Yield each planting once in each network, with the network's index as the seed."""
    for network in list_networks(data_directory):
        for group, planting in plantings.items():
            load_graph = partial(getattr, network, "graph")
            load_input = partial(load_planted_input, load_graph, planting, network.index)
            yield Case(group, network.name, network.split, load_input, network.is_quick)
