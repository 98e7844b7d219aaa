"""User-item tables with no known fraud, and rings planted in them and in directed networks.

With only two real tables, neither is held out; a third of the seeds are.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import botsieve as bs

from ..account_rings import Pairs, Ring, peel_densest_block, sample_times
from ..cases import Case, Split, get_index_split
from ..inputs import CaseInput
from ..network_files import Network, list_networks
from ..scoring import Score, compute_f1, evaluate_detect
from ..simulated_tables import TABLE_MODELS

SEED_COUNT = 3
ITEM_OFFSET = 10**9
"""Keeps the items' ids apart from the accounts', so that labels are the ids."""
ACCOUNT_TYPES = ("new", "camouflaged", "hijacked")
SHAPES = [(50, 5, 1), (50, 30, 0.5), (50, 30, 0.15), (200, 200, 0.15)]
TABLE_RINGS = [
    *(Ring(*shape, accounts) for shape in SHAPES for accounts in ACCOUNT_TYPES),
    Ring(40, 10, 1, "hijacked", is_lockstep=True),
]
BASELINE_RING = Ring(50, 30, 1, "new")
FOLLOWER_RINGS = [
    Ring(*shape, accounts) for shape in [(200, 5, 1), *SHAPES[1:]] for accounts in ACCOUNT_TYPES
]


def load_table(path: Path) -> CaseInput:
    return CaseInput(bs.read(path, two_sided=True))


@cache
def load_table_pairs(path: Path) -> Pairs:
    graph = bs.read(path, two_sided=True)
    ends = graph.core.edges().astype(np.int64)
    return np.sort(ends + ITEM_OFFSET * graph.sides[ends], axis=1) - [0, ITEM_OFFSET]


@cache
def sample_table_pairs(name: str, seed: int) -> Pairs:
    return TABLE_MODELS[name].sample(np.random.default_rng(seed))


def load_follower_pairs(network: Network) -> Pairs:
    """Give each edge a random direction, and a third of them both."""
    ends, rng = network.graph.core.edges().astype(np.int64), np.random.default_rng(network.index)
    draws = rng.integers(0, 3, len(ends))
    return np.vstack([ends[draws != 0], ends[draws != 1, ::-1]])


def build_graph(pairs: Pairs, is_two_sided: bool, times: Pairs | None = None) -> bs.Graph:
    columns = {"source": pairs[:, 0], "target": pairs[:, 1] + ITEM_OFFSET * is_two_sided}
    if times is not None:
        return bs.as_graph(pl.DataFrame(columns | {"time": times}), two_sided=is_two_sided)
    return bs.as_graph(pl.DataFrame(columns), two_sided=is_two_sided, directed=not is_two_sided)


def load_ring(
    load_pairs: Callable[[], Pairs], ring: Ring, seed: int, is_two_sided: bool
) -> tuple[CaseInput, Pairs]:
    pairs, rng = load_pairs(), np.random.default_rng(seed)
    bots, added, times = ring.plant(pairs, rng)
    times = np.append(sample_times(len(pairs), rng), times) if ring.is_lockstep else None
    baseline = None
    if ring is BASELINE_RING:
        baseline = build_graph(pairs[rng.random(len(pairs)) < 0.95], is_two_sided)
    pairs = np.vstack([pairs, added])
    graph = build_graph(pairs, is_two_sided, times)
    return CaseInput(graph, bots.tolist(), baseline=baseline), pairs


def load_unplanted(load_pairs: Callable[[], Pairs], is_two_sided: bool) -> CaseInput:
    return CaseInput(build_graph(load_pairs(), is_two_sided))


def evaluate_ring(loaded: tuple[CaseInput, Pairs]) -> Score:
    case_input, pairs = loaded
    score = evaluate_detect(case_input)
    peeled = peel_densest_block(pairs).tolist()
    score.metrics["FRAUDAR F1, percent"] = round(100 * compute_f1(peeled, case_input.bots)), 100
    return score


def generate_ring_cases(
    prefix: str, name: str, load_pairs: Callable[[], Pairs], rings: list[Ring], seed: int
) -> Iterator[Case]:
    for ring in rings:
        group = f"{prefix}: {ring}" + ", baseline" * (ring is BASELINE_RING)
        load_input = partial(load_ring, load_pairs, ring, seed, rings is not FOLLOWER_RINGS)
        is_quick = seed == 0 and ring.accounts == "hijacked" and prefix == "tables"
        yield Case(group, name, get_index_split(seed), load_input, is_quick, evaluate_ring)


def generate_cases(data_directory: Path) -> Iterator[Case]:
    for path in sorted((data_directory / "ratings").iterdir()):
        name, load_pairs = path.name.partition(".")[0], partial(load_table_pairs, path)
        yield Case("tables: unplanted", name, Split.TUNING, partial(load_table, path))
        for seed in range(SEED_COUNT):
            rings = [*TABLE_RINGS, BASELINE_RING]
            yield from generate_ring_cases("tables", f"{name} {seed}", load_pairs, rings, seed)
    for model_name, seed in product(TABLE_MODELS, range(SEED_COUNT)):
        name, load_pairs = f"{model_name} {seed}", partial(sample_table_pairs, model_name, seed)
        load_input = partial(load_unplanted, load_pairs, True)
        yield Case("simulated: unplanted", name, get_index_split(seed), load_input, seed == 0)
        yield from generate_ring_cases("simulated", name, load_pairs, TABLE_RINGS, seed)
    for network in list_networks(data_directory):
        if network.is_quick:
            name, load_pairs = network.name, partial(load_follower_pairs, network)
            load_input = partial(load_unplanted, load_pairs, False)
            yield Case("followers: unplanted", name, network.split, load_input)
            yield from generate_ring_cases(
                "followers", name, load_pairs, FOLLOWER_RINGS, network.index
            )
