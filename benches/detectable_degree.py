"""Check `report.detectable_degree` by adding one vertex with uniformly random edges."""

import numpy as np
from benign_graphs import FAMILIES
from tables import start_table

import botsieve as bs

FAMILY_NAMES = ("random_tree", "switches", "grid", "nearest_neighbours", "small_world")
TRIAL_COUNT = 20


def is_bot_detected(graph, degree, rng):
    targets = rng.choice(graph.n, min(degree, graph.n), replace=False)
    bot_edges = np.column_stack([np.full(len(targets), graph.n), targets])
    return graph.n in bs.detect(np.vstack([graph.core.edges(), bot_edges])).suspects


def main():
    print_row = start_table(
        "graph", "detectable degree", f"named, of {TRIAL_COUNT}", "at 10x, 50x and n, of 3"
    )
    for name in FAMILY_NAMES:
        graph, rng = FAMILIES[name](0), np.random.default_rng(0)
        degree = bs.detect(graph).detectable_degree
        larger_degrees = (10 * degree, 50 * degree, graph.n)
        larger_count = sum(is_bot_detected(graph, larger, rng) for larger in larger_degrees)
        detected_count = sum(is_bot_detected(graph, degree, rng) for _ in range(TRIAL_COUNT))
        print_row(name.replace("_", " "), degree, detected_count, larger_count)


if __name__ == "__main__":
    main()
