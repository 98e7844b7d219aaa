"""Adapters that let `calibrate` and `study` sample from a user's model or a real graph."""

import zlib
from collections.abc import Iterable, Iterator, ValuesView
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph
from botsieve.graph.labels import as_labels, find_label_indices

from .girg import Girg
from .planting import plant
from .torus import Model, Sample


class Sampler(Protocol):
    """A random graph model. `sample` returns an object with `graph` and `bots`, like `Sample`."""

    def sample(self, bots: int, *, rng: np.random.Generator) -> Any: ...


@dataclass(frozen=True)
class CustomModel:
    """A user's model or a real graph, described by one pilot sample without bots."""

    name: str
    n: int
    mean_degree: float
    checksum: int
    """Of the pilot sample's edges. It tells a checkpoint that the model has changed."""
    source: Sampler | Graph | None = field(default=None, compare=False, repr=False)
    """None in a stored null, since code is not stored."""
    d = None

    @classmethod
    def from_source(cls, source: Sampler | Graph) -> CustomModel:
        graph = _draw_sample(source, 0, np.random.default_rng(0)).graph
        if graph.n == 0:
            raise InputError("the model's graph has no vertices")
        name = getattr(source, "name", None)
        if not isinstance(name, str):
            name = "graph" if isinstance(source, Graph) else type(source).__name__
        return cls(name, graph.n, 2 * graph.m / graph.n, zlib.crc32(graph.core.edges()), source)

    def sample(self, bots: int = 0, *, rng: checks.RandomState = None) -> Sample:
        if self.source is None:
            raise InputError(f"cannot sample {self.name}: a stored null has only its description")
        return _draw_sample(self.source, bots, checks.make_generator(rng))

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "n", "mean_degree", "checksum")}


type AnyModel = Model | Girg | CustomModel


def _draw_sample(source: Sampler | Graph, bot_count: int, rng: np.random.Generator) -> Sample:
    if isinstance(source, Graph):
        return plant(source, bot_count, rng=rng) if bot_count else Sample(source, source.labels[:0])
    result, call = source.sample(bot_count, rng=rng), f"{type(source).__name__}.sample({bot_count})"
    if not (hasattr(result, "graph") and hasattr(result, "bots")):
        raise TypeError(f"{call} must return a Sample(graph, bots), not {type(result).__name__}")
    graph = as_graph(result.graph)
    bots = find_label_indices(graph.labels, as_labels("bots", result.bots))
    if len(bots) != bot_count or len(set(bots.tolist()) - {-1}) != bot_count:
        raise InputError(f"{call} must return {bot_count} distinct labels of its graph as bots")
    return result if graph is result.graph else Sample(graph, graph.labels[bots])


def is_real_graph(model: AnyModel) -> bool:
    return isinstance(model, CustomModel) and isinstance(model.source, Graph)


def is_sampler(value: object) -> bool:
    # Data frames have an unrelated `sample` method.
    return callable(getattr(value, "sample", None)) and not hasattr(value, "columns")


def as_model(value: Any) -> AnyModel:
    """Convert a `Sampler`, or any input that `as_graph` accepts."""
    if isinstance(value, Model | Girg | CustomModel):
        return value
    try:
        source = value if is_sampler(value) else as_graph(value)
    except TypeError as error:
        raise TypeError(
            f"models must each have a sample method or be a graph, not {type(value).__name__}"
        ) from error
    return CustomModel.from_source(source)


def as_models(value: Sampler | GraphLike | Iterable[Sampler | GraphLike]) -> list[AnyModel]:
    """Convert one model or graph, or a collection of them."""
    if not isinstance(value, list | tuple | set | frozenset | Iterator | ValuesView):
        return [as_model(value)]
    if not (items := list(value)):
        raise InputError("models must not be empty")
    is_edge_list = isinstance(items[0], list | tuple) and all(map(np.isscalar, items[0]))
    return [as_model(items)] if is_edge_list else [as_model(item) for item in items]


def restore_model(stored: dict[str, Any]) -> AnyModel:
    """Invert `to_dict` of any model."""
    if "checksum" in stored:
        return CustomModel(**stored)
    return Girg(**stored) if "exponent" in stored else Model.from_dict(stored)
