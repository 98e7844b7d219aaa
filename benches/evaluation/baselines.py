"""The simple rankings that an analyst would use. Each aligns with `labels`; higher is worse."""

from collections.abc import Collection, Sequence

import igraph
import numpy as np
import polars as pl
from numpy.typing import NDArray

import botsieve as bs

from .inputs import CaseInput, Label

type Scores = NDArray[np.float64]

MAX_RARE_TARGET_SOURCES = 1
PAGERANK_DAMPING, PAGERANK_ITERATIONS = 0.85, 30


def compute_baseline_scores(case_input: CaseInput) -> dict[str, Scores]:
    """Return each ranking that the input allows, by its column name."""
    graph = case_input.graph
    earlier_graphs = case_input.history if case_input.baseline is None else [case_input.baseline]
    scores = compute_structure_scores(graph) if graph.contacts is None else count_contacts(graph)
    if earlier_graphs:
        scores["new targets"] = count_new_targets(graph, earlier_graphs)
    return scores


def compute_structure_scores(graph: bs.Graph) -> dict[str, Scores]:
    rows, columns = graph.to_scipy().nonzero()
    network = igraph.Graph(graph.n, np.column_stack([rows, columns])[rows < columns].tolist())
    clustering = np.array(network.transitivity_local_undirected(mode="zero"))
    return {
        "degree": graph.degrees.astype(float),
        # Degree breaks the ties among the many vertices without triangles.
        "low clustering": 1e-9 * graph.degrees - clustering,
        "core number": np.array(network.coreness(), float),
    }


def count_contacts(graph: bs.Graph) -> dict[str, Scores]:
    """Count each source's targets, unanswered targets, and flows to its top rare target."""
    pairs = (
        pl.DataFrame(graph.contacts)
        .group_by("source", "target")
        .agg(pl.col("count").sum(), is_unanswered=pl.col("answered").max().not_())
    )
    is_rare = pl.len().over("target") <= MAX_RARE_TARGET_SOURCES
    counts = (
        pairs.with_columns(rare_flows=pl.col("count") * is_rare)
        .group_by("source")
        .agg(
            pl.len().alias("targets"),
            pl.col("is_unanswered").sum().alias("unanswered"),
            pl.col("rare_flows").max().alias("rare-target flows"),
        )
    )
    return align_counts(graph, counts)


def count_new_targets(graph: bs.Graph, earlier_graphs: Sequence[bs.Graph]) -> Scores:
    """Count each source's targets that it has in none of `earlier_graphs`."""
    earlier_pairs = pl.concat(map(get_pairs, earlier_graphs))
    new_pairs = get_pairs(graph).join(earlier_pairs, on=["source", "target"], how="anti")
    return align_counts(graph, new_pairs.group_by("source").len())["len"]


def get_pairs(graph: bs.Graph) -> pl.DataFrame:
    """Return the distinct (source, target) pairs; both orders of each edge if undirected."""
    if (contacts := graph.contacts) is not None:
        return pl.DataFrame(contacts.select(["source", "target"])).unique()
    labels = pl.Series(graph.labels.tolist())
    rows, columns = graph.to_scipy().nonzero()
    return pl.DataFrame({"source": labels.gather(rows), "target": labels.gather(columns)})


def align_counts(graph: bs.Graph, counts: pl.DataFrame) -> dict[str, Scores]:
    """Order the columns of `counts` by `graph.labels`, with 0 for a label that is no `source`."""
    labels = pl.DataFrame({"source": graph.labels.tolist()})
    aligned = labels.join(counts, on="source", how="left", maintain_order="left").drop("source")
    return {column.name: column.fill_null(0).to_numpy().astype(float) for column in aligned}


def compute_personalized_pagerank(graph: bs.Graph, seeds: Collection[Label]) -> Scores:
    """Return the PageRank that restarts at `seeds`, divided by degree."""
    adjacency, degrees = graph.to_scipy(), np.maximum(graph.degrees, 1)
    ranks = restart = np.isin(graph.labels, list(seeds)).astype(float)
    for _ in range(PAGERANK_ITERATIONS):
        ranks = (1 - PAGERANK_DAMPING) * restart + PAGERANK_DAMPING * (
            adjacency @ (ranks / degrees)
        )
    return ranks / degrees
