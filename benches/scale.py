"""Time and memory against n (d = 2, np = 10, 20 bots), with a chart.

python benches/scale.py [--largest 1e8] [--chart PATH]
"""

import argparse
import math

import numpy as np
from matplotlib.figure import Figure
from tables import start_table
from timing import format_duration, measure_job, measure_peak_bytes

import botsieve as bs


def identify_bots(model):
    sample = model.sample(20, rng=1)
    verdict = bs.isolated_star_test(sample.graph).verdict
    suspects = bs.isolated_star_estimator(sample.graph, 20, d=2)
    return verdict, len(suspects), np.isin(suspects, sample.bots).sum()


def generate_jobs(model):
    """Yield (name, largest n, job)."""
    yield "sample", math.inf, lambda: model.sample(20, rng=1).graph.m
    yield "allocate as much memory", math.inf, lambda: np.ones(68 * model.n, np.uint8).size
    graph = model.sample(20, rng=1).graph
    yield "every star", math.inf, lambda: bs.star_sizes(graph).exact.all()
    yield "clustering", math.inf, lambda: bs.clustering(graph)
    yield "detect", math.inf, lambda: bs.detect(graph).verdict
    yield "distance, 64 sources", 10**7, lambda: bs.average_distance(graph, sources=64)
    yield "exact distance", 10**5, lambda: bs.average_distance(graph)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=float, default=1e8)
    parser.add_argument("--chart", metavar="PATH")
    options = parser.parse_args()
    sizes = [10**power for power in range(3, round(math.log10(options.largest)) + 1)]
    seconds_by_job = {}
    for n in sizes:
        for name, max_n, job in generate_jobs(bs.Model(n, 2, mean_degree=10)):
            if n <= max_n:
                seconds_by_job.setdefault(name, []).append(
                    measure_job(job, 1 if n < 10**7 else 15).seconds
                )
    print_row = start_table(
        "job", *(f"n = 10^{round(math.log10(n))}" for n in sizes), "largest step from 10^6"
    )
    for name, seconds in seconds_by_job.items():
        growth_factors = np.divide(seconds[4:], seconds[3:-1])
        print_row(
            name,
            *map(format_duration, seconds),
            *[""] * (len(sizes) - len(seconds)),
            f"{growth_factors.max():.1f}x" if len(growth_factors) else "",
        )

    del job
    (verdict, suspect_count, correct_count), peak_bytes = measure_peak_bytes(
        lambda: identify_bots(bs.Model(n, 2, mean_degree=10))
    )
    print(
        f"\nAt n = {n:,}: {verdict}, {suspect_count} named, {correct_count} correct, "
        f"{peak_bytes / n:.0f} B a vertex"
    )
    if options.chart:
        ax = Figure(figsize=(6.5, 4.2), layout="constrained").add_subplot()
        for name, seconds in seconds_by_job.items():
            ax.loglog(sizes[: len(seconds)], seconds, marker="o", label=name)
        ax.set(xlabel="vertices (d = 2, np = 10, 20 bots)", ylabel="seconds")
        ax.grid(alpha=0.25)
        ax.legend()
        ax.figure.savefig(options.chart, dpi=120)


if __name__ == "__main__":
    main()
