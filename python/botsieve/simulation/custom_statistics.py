"""Resolve the `statistics` argument, which may contain a user's own functions of a graph."""

import math
import numbers
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.graph import Graph
from botsieve.model.null import CUSTOM_METHOD

from .statistics import DETECT_KEY, STATISTICS, Statistic

type StatisticLike = str | Callable[[Graph], float]

_RESERVED_KEYS = {*STATISTICS, DETECT_KEY, "edges", "dimension"}
"""The columns of a replicate's row."""


def _unwrap_partial(function: Any) -> Any:
    return function.func if isinstance(function, partial) else function


def _call_statistic(name: str, function: Callable[[Graph], Any], graph: Graph) -> float:
    value = function(graph)
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(f"statistic {name!r} must return a number, not {type(value).__name__}")
    if not math.isfinite(value):
        raise InputError(f"statistic {name!r} must return a finite number, not {value}")
    return float(value)


def build_custom_statistic(
    function: Callable[[Graph], float], name: str | None = None, used_keys: Iterable[str] = ()
) -> Statistic:
    """Wrap `function`. Its title is its key: `name` or its own, changed if that is in use."""
    unwrapped = _unwrap_partial(function)
    name = name or getattr(unwrapped, "__name__", type(unwrapped).__name__)
    name = f"custom_{name}" if name in _RESERVED_KEYS else name
    candidates = (f"{name}_{number}" if number > 1 else str(name) for number in count(1))
    key = next(candidate for candidate in candidates if candidate not in used_keys)
    return Statistic(key, partial(_call_statistic, key, function), null_id=(key, CUSTOM_METHOD))


def resolve_statistics(
    statistics: StatisticLike | Iterable[StatisticLike] | Mapping[str, StatisticLike],
) -> dict[str, Statistic | None]:
    """Return the statistics by key, in the given order. `DETECT_KEY` maps to None."""
    items: list[tuple[str | None, Any]]
    if isinstance(statistics, Mapping):
        items = [(str(name), item) for name, item in statistics.items()]
    elif isinstance(statistics, Iterable) and not isinstance(statistics, str):
        items = [(None, item) for item in statistics]
    else:
        items = [(None, statistics)]
    if not items:
        raise InputError("statistics must not be empty")
    resolved: dict[str, Statistic | None] = {}
    for name, item in items:
        if callable(item):
            statistic = build_custom_statistic(item, name, resolved)
            resolved[statistic.title] = statistic
        else:
            key = checks.check_choice("statistics", item, [*STATISTICS, DETECT_KEY])
            resolved[key] = STATISTICS.get(key)
    return resolved


def compute_fingerprint(statistic: Statistic, graphs: Iterable[Graph]) -> int:
    """Return a checksum of a custom statistic's code and of its values on `graphs`.

    A checkpoint stores it, so that a function that was edited does not resume from stale results.
    """
    parts: list[Any] = [f"{statistic.measure(graph):.9g}" for graph in graphs]
    assert isinstance(statistic.measure, partial)
    if code := getattr(_unwrap_partial(statistic.measure.args[1]), "__code__", None):
        constants = [value for value in code.co_consts if isinstance(value, int | float)]
        parts += [code.co_code, code.co_names, constants]
    return zlib.crc32(repr(parts).encode())
