"""Simulations for the paper's open questions: other geometries, and the botnet's size.

python benches/open_questions.py {hubs,size} [--vertices N] [--samples COUNT]
"""

import argparse
import itertools
import statistics

from tables import start_table

import botsieve as bs

EXPONENTS = 20, 8, 5, 3, 2.5, 2.1
POWER_ROWS = {
    "star, kissing number": ("star", "paper"),
    "star at 5%": ("star", "calibrated"),
    "distance, eq. 10": ("distance", "paper"),
    "distance at 5%": ("distance", "calibrated"),
    "`detect` at 5%": ("detect", "shipped"),
}


def measure_power_with_hubs(options):
    models = [bs.Girg(options.vertices, 2, mean_degree=10, exponent=value) for value in EXPONENTS]
    test_count, detect_count = options.samples or 99, options.samples or 20
    tests = bs.study(models, bots=10, samples=test_count, rng=0)
    detection = bs.study(
        models,
        bots=10,
        statistics="detect",
        samples=detect_count,
        clean_samples=detect_count // 2 or 1,
        rng=0,
    )
    rows = tests.table.to_pylist() + detection.table.to_pylist()
    print_row = start_table("Power (false-positive rate), by exponent", *EXPONENTS)
    for title, key in POWER_ROWS.items():
        selected = [row for row in rows if (row["statistic"], row["rule"]) == key]
        print_row(title, *(f"{row['power']:.2f} ({row['false_alarm']:.2f})" for row in selected))
    recalls = [row["recall"] for row in rows if row["statistic"] == "detect"]
    print_row("recall of `detect`", *(f"{recall:.2f}" for recall in recalls))


def measure_size_coverage(options):
    print_row = start_table("np", "d", "bots", "covered", "median size", "median interval")
    sample_count, covered_counts = options.samples or 25, []
    for mean_degree, d, bots in itertools.product((4, 10), (2, 4, 8), (10, 100)):
        model = bs.Model(options.vertices, d, mean_degree=mean_degree)
        estimates = [
            bs.estimate_botnet_size(
                model.sample(bots, rng=[index, mean_degree, d, bots]).graph, rng=index
            )
            for index in range(sample_count)
        ]
        covered_counts.append(sum(estimate.low <= bots <= estimate.high for estimate in estimates))
        size, low, high = (
            statistics.median_low(getattr(estimate, name) for estimate in estimates)
            for name in ("size", "low", "high")
        )
        covered = f"{covered_counts[-1]} of {sample_count}"
        print_row(mean_degree, d, bots, covered, size, f"{low} to {high}")
    print_row("all", "", "", f"{statistics.mean(covered_counts) / sample_count:.1%}", "", "")


JOBS = {"hubs": measure_power_with_hubs, "size": measure_size_coverage}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--vertices", type=int, default=2000, metavar="N")
    parser.add_argument("--samples", type=int, metavar="COUNT", help="graphs per cell")
    options = parser.parse_args()
    JOBS[options.job](options)
