"""The simple company of 2,000 workstations: one day alone, and a night against the week before."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

import pyarrow as pa
from company import Company, to_zeek_columns

import botsieve as bs

from ..cases import Case, get_index_split
from ..inputs import CaseInput

type Attack = Callable[..., tuple]

SINGLE_DAY_SEEDS, BASELINE_SEEDS = range(100, 105), (0, 2)
QUICK_SEEDS = (100, 101)
BASELINE_DAY_COUNT, NIGHT_COUNT = 7, 3
ATTACKS = {
    "no attack": None,
    "worm, dead addresses": partial(Company.generate_worm, outcome="dead"),
    "worm, refused": partial(Company.generate_worm, outcome="refused"),
    "worm, answered": partial(Company.generate_worm, outcome="answered"),
    "overlay of 100": Company.generate_overlay,
    "30 share 3 servers": Company.generate_shared,
}
QUICK_BASELINE_GROUPS = ("no attack", "worm, answered", "overlay of 100", "30 share 3 servers")


def build_graph(*flow_tables: pa.Table) -> bs.Graph:
    return bs.as_graph(to_zeek_columns(pa.concat_tables(flow_tables)))


@lru_cache(maxsize=BASELINE_DAY_COUNT + 1)
def generate_flows(seed: int, day: int, load_factor: float = 1.0) -> pa.Table:
    return Company(seed=seed).generate_flows(day, load_factor=load_factor)


@lru_cache(maxsize=1)
def build_baseline(seed: int, day: int) -> bs.Graph:
    days = range(day - BASELINE_DAY_COUNT, day)
    return build_graph(*(generate_flows(seed, earlier_day) for earlier_day in days))


def load_day(seed: int, day: int, attack: Attack | None, load_factor: float = 1.0) -> CaseInput:
    """Day 0 has no baseline, so the hosts whose job is to contact many others are tolerated."""
    company, flows = Company(seed=seed), generate_flows(seed, day, load_factor)
    bots, attack_flows = attack(company, day) if attack else ([], flows[:0])
    return CaseInput(
        build_graph(flows, attack_flows),
        bots=[*map(str, bots)],
        tolerated=() if day else company.high_fanout_hosts,
        baseline=build_baseline(seed, day) if day else None,
    )


def generate_cases(data_directory: Path | None) -> Iterator[Case]:
    for seed in SINGLE_DAY_SEEDS:
        split, is_quick = get_index_split(seed), seed in QUICK_SEEDS
        for group, attack in ATTACKS.items():
            yield Case(group, f"seed {seed}", split, partial(load_day, seed, 0, attack), is_quick)
    for seed in BASELINE_SEEDS:
        for day in range(BASELINE_DAY_COUNT, BASELINE_DAY_COUNT + NIGHT_COUNT):
            name, split = f"seed {seed}, day {day}", get_index_split(seed)
            loaders = {group: partial(load_day, seed, day, ATTACKS[group]) for group in ATTACKS}
            loaders["twice the traffic"] = partial(load_day, seed, day, None, load_factor=2)
            for group, load_input in loaders.items():
                is_quick = day == BASELINE_DAY_COUNT and group in QUICK_BASELINE_GROUPS
                yield Case(f"with a baseline: {group}", name, split, load_input, is_quick)
