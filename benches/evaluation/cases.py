"""A case of the evaluation, and the rules that hold a third of each set out from tuning."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .scoring import Score, evaluate_detect


class Split(StrEnum):
    TUNING = "tuning"
    HELD_OUT = "held-out"


@dataclass(frozen=True)
class Case:
    """A lazily loaded input. Run it before the generator that yielded it advances."""

    group: str
    """The table row that the case belongs to, within its set."""
    name: str
    split: Split
    load_input: Callable[[], Any]
    """Returns the argument of `evaluate`, which is a `CaseInput` by default."""
    is_quick: bool = True
    evaluate: Callable[[Any], Score] = evaluate_detect


def get_index_split(index: int) -> Split:
    """Hold out every third seed or index: 2, 5, 8 and so on."""
    return Split.HELD_OUT if index % 3 == 2 else Split.TUNING


def split_names(names: Iterable[str]) -> dict[str, Split]:
    """Hold out every third name in sorted order. Call it once for each stratum."""
    return {name: get_index_split(index) for index, name in enumerate(sorted(names))}


def combine_splits(*splits: Split) -> Split:
    """Hold out a case that combines inputs if any of them is held out."""
    return Split.HELD_OUT if Split.HELD_OUT in splits else Split.TUNING
