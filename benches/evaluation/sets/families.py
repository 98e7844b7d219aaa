"""Ten seeds of each family of benign graphs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benign_graphs import FAMILIES

from ..cases import Case, get_index_split
from ..inputs import CaseInput

SEED_COUNT = 10
QUICK_SEEDS = (0, 2)


def load_family(family: str, seed: int) -> CaseInput:
    return CaseInput(FAMILIES[family](seed))


def generate_cases(data_directory: Path | None) -> Iterator[Case]:
    for family in FAMILIES:
        for seed in range(SEED_COUNT):
            name, load_input = f"{family}, seed {seed}", partial(load_family, family, seed)
            yield Case("benign", name, get_index_split(seed), load_input, seed in QUICK_SEEDS)
