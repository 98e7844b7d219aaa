"""The paper's model with 10,000 vertices: its own bots, and the main planted botnets."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import botsieve as bs

from ..cases import Case, get_index_split
from ..inputs import CaseInput
from ..plantings import get_main_plantings, load_planted_input

VERTEX_COUNT, BOT_COUNT = 10_000, 20
RECALL_DIMENSIONS, PLANTED_DIMENSIONS = (2, 4, 6, 8, 10), (2, 4, 6, 8)
SEED_COUNT_BY_MEAN_DEGREE = {10: 10, 30: 3}
QUICK_SEEDS = (0, 2)


def load_sample(dimension: int, mean_degree: int, seed: int) -> CaseInput:
    sample = bs.Model(VERTEX_COUNT, dimension, mean_degree=mean_degree).sample(BOT_COUNT, rng=seed)
    return CaseInput(sample.graph, sample.bots.tolist())


def sample_benign_graph(dimension: int) -> bs.Graph:
    return bs.Model(VERTEX_COUNT, dimension, mean_degree=30).sample(rng=dimension).graph


def generate_cases(data_directory: Path | None) -> Iterator[Case]:
    for mean_degree, seed_count in SEED_COUNT_BY_MEAN_DEGREE.items():
        for dimension in RECALL_DIMENSIONS:
            for seed in range(seed_count):
                yield Case(
                    f"np = {mean_degree}, d = {dimension}",
                    f"seed {seed}",
                    get_index_split(seed),
                    partial(load_sample, dimension, mean_degree, seed),
                    seed in QUICK_SEEDS,
                )
    for seed, dimension in enumerate(PLANTED_DIMENSIONS):
        load_graph = cache(partial(sample_benign_graph, dimension))
        for group, planting in get_main_plantings(data_directory).items():
            load_input = partial(load_planted_input, load_graph, planting, seed)
            name = f"dimension {dimension}"
            yield Case(group, name, get_index_split(seed), load_input, seed in QUICK_SEEDS)
