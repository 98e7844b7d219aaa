"""The botnets that are planted in graphs. Each is called as `planting(graph, rng=seed)`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import botsieve as bs

from .inputs import CaseInput

type Planting = Callable[..., bs.Sample]

plant_overlay = partial(bs.plant, kind="overlay")
plant_shared_targets = partial(bs.plant, kind="shared")


def plant_added_edges(graph: bs.Graph, rng: int) -> bs.Sample:
    """Add 30 edges to each of 10 hosts of degree 10 to 100; lower if under 30 hosts have 10."""
    min_degree = min(10, np.sort(graph.degrees)[-30])
    hosts = graph.labels[(graph.degrees >= min_degree) & (graph.degrees <= 100)]
    return bs.plant(graph, 10, kind="added", mean_degree=30, among=hosts, rng=rng)


def plant_edge_list(graph: bs.Graph, path: Path, rng: int) -> bs.Sample:
    """Plant the overlay whose edges are in the file `path`."""
    peers, endpoints = np.unique(bs.read(path).edges(), return_inverse=True)
    return plant_overlay(graph, len(peers), shape=endpoints.reshape(-1, 2), rng=rng)


def combine_plantings(first: Planting, second: Planting) -> Planting:
    """Return a planting of both botnets, on disjoint hosts."""

    def plant_both(graph: bs.Graph, rng: int) -> bs.Sample:
        first_sample = first(graph, rng=[rng, 0])
        remaining_hosts = np.setdiff1d(graph.labels, first_sample.bots)
        second_sample = second(first_sample.graph, among=remaining_hosts, rng=[rng, 1])
        return bs.Sample(second_sample.graph, np.union1d(first_sample.bots, second_sample.bots))

    return plant_both


def get_main_plantings(data_directory: Path | None) -> dict[str, Planting]:
    """Return one botnet of each main kind. ZeroAccess requires `data_directory`."""
    plantings = {
        "10 add 30 uniform edges": plant_added_edges,
        "100 with 8 random peers": partial(plant_overlay, bots=100),
        "20 in a clique": partial(plant_overlay, bots=20, shape="clique"),
        "256 in a Chord ring": partial(plant_overlay, bots=256, shape="chord"),
        "40 share 3 targets": partial(plant_shared_targets, bots=40),
    }
    if data_directory:
        path = data_directory / "logs" / "zeroaccess.csv.gz"
        plantings["ZeroAccess"] = partial(plant_edge_list, path=path)
    return plantings


SHAPE_PLANTINGS = {
    "12 in a clique": partial(plant_overlay, bots=12, shape="clique"),
    "30 with 6 random peers": partial(plant_overlay, bots=30, mean_degree=6),
    "100 with 4 random peers": partial(plant_overlay, bots=100, mean_degree=4),
    "500 with 12 random peers": partial(plant_overlay, bots=500, mean_degree=12),
    "256 in a de Bruijn graph of degree 4": partial(
        plant_overlay, bots=256, shape="de_bruijn", mean_degree=4
    ),
    "two overlays of 100 and 50": combine_plantings(
        partial(plant_overlay, bots=100), partial(plant_overlay, bots=50)
    ),
    "a clique of 20, and 40 share 3 targets": combine_plantings(
        partial(plant_overlay, bots=20, shape="clique"), partial(plant_shared_targets, bots=40)
    ),
    "15 share 5 targets": partial(plant_shared_targets, bots=15, mean_degree=5),
    "40 share 2 targets": partial(plant_shared_targets, bots=40, mean_degree=2),
    "300 share 3 targets": partial(plant_shared_targets, bots=300),
}

# The plantings for detection against a baseline, as (bot count, options of `plant`).
GROUP_PLANTINGS = {
    "100 with 8 peers": (100, {"kind": "overlay"}),
    "256 in a de Bruijn graph": (256, {"kind": "overlay", "shape": "de_bruijn"}),
    "20 in a clique": (20, {"kind": "overlay", "shape": "clique"}),
    "40 with 3 shared targets": (40, {"kind": "shared"}),
}
BASELINE_PLANTINGS = {
    "10 add 30 uniform links": (10, {"kind": "added"}),
    "10 add 30 links by popularity": (10, {"kind": "popular"}),
} | GROUP_PLANTINGS


def load_planted_input(
    load_graph: Callable[[], bs.Graph], planting: Planting, seed: int
) -> CaseInput:
    sample = planting(load_graph(), rng=seed)
    return CaseInput(sample.graph, sample.bots.tolist())
