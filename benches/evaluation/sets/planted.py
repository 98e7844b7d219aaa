"""The main kinds of botnet, planted in the public networks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import botsieve as bs

from ..cases import Case
from ..network_files import generate_planted_cases
from ..plantings import get_main_plantings


def plant_rewired_bots(graph: bs.Graph, rng: int, min_degree: int, seed: int) -> bs.Sample:
    """Plant the paper's bots, with `seed` in every network in place of `rng`."""
    mean_degree = max(min_degree, 2 * graph.m / graph.n)
    return bs.plant(graph, 10, mean_degree=mean_degree, rng=[seed, 0])


REWIRED_PLANTINGS = {
    "10 rewired, of degree 30 or more": partial(plant_rewired_bots, min_degree=30, seed=30),
    "10 rewired, of degree 20 or more": partial(plant_rewired_bots, min_degree=20, seed=20),
    "10 rewired, of the network's degree": partial(plant_rewired_bots, min_degree=0, seed=20),
}


def generate_cases(data_directory: Path) -> Iterator[Case]:
    plantings = REWIRED_PLANTINGS | get_main_plantings(data_directory)
    return generate_planted_cases(data_directory, plantings)
