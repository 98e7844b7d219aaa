"""False alarms on graphs without bots.

python benches/false_alarms.py [detect] [calibrated]
"""

import math
import sys

import numpy as np
from tables import start_table

import botsieve as bs
from botsieve.detection.detectors.scatter.model_score import ModelScorer
from botsieve.measures.triangles import LocalTriangles

SCORE_THRESHOLDS = (6, 8, 10, 12)


def measure_detect():
    """Measure `detect` with its defaults, and the score tail that its threshold assumes."""
    rng = np.random.default_rng(0)
    print_row = start_table(
        "n",
        "graphs",
        "false verdicts",
        "inconclusive",
        "on the model's basis",
        *(f"fraction above {threshold}, times exp({threshold})" for threshold in SCORE_THRESHOLDS),
    )
    for min_exponent, max_exponent, graph_count in (
        (3, 4, 700),
        (4, 5, 260),
        (5, 6, 34),
        (6, 6, 6),
        (7, 7, 3),
    ):
        counts = []
        for _ in range(graph_count):
            n, d = (
                round(10 ** rng.uniform(min_exponent, max_exponent)),
                int(rng.integers(2, 11 if min_exponent < 7 else 4)),
            )
            model = bs.Model(n, d, mean_degree=5 * (10 if min_exponent < 7 else 3) ** rng.random())
            graph = model.sample(rng=rng).graph
            report, scores = bs.detect(graph), np.empty(0)
            if report.basis == "model":
                scores = ModelScorer(LocalTriangles(graph)).score_vertices()
            verdicts = [report.verdict == verdict for verdict in ("botnet", "inconclusive")]
            counts.append(
                [
                    *verdicts,
                    len(scores) > 0,
                    len(scores),
                    *((scores > threshold).sum() for threshold in SCORE_THRESHOLDS),
                ]
            )
        false_count, inconclusive_count, model_basis_count, vertex_count, *exceedance_counts = (
            np.sum(counts, axis=0).tolist()
        )
        factors = (
            f"{count / vertex_count * math.exp(threshold):.3f} ({count})"
            for count, threshold in zip(exceedance_counts, SCORE_THRESHOLDS, strict=True)
        )
        print_row(
            f"10^{min_exponent}" + f" to 10^{max_exponent}" * (max_exponent > min_exponent),
            graph_count,
            false_count,
            inconclusive_count,
            model_basis_count,
            *factors,
        )


def measure_calibrated_tests(graph_count=400):
    """Measure both calibrated tests at alpha = 0.05, under the true and the fitted model."""
    print_row = start_table(
        "d",
        "star, true model",
        "star, fitted",
        "distance, true model",
        "distance, fitted",
        "fitted, not adjusted",
    )
    for d in (2, 5, 8):
        model, alarms = bs.Model(500, d, mean_degree=10), []
        for index in range(graph_count):
            graph = bs.as_graph(model.sample(rng=[d, index]).graph.edges())
            largest_star, distance = (
                bs.star_sizes(graph).sizes.max(),
                bs.average_distance(graph).mean,
            )
            models = model, bs.fit(graph).model
            star_nulls, distance_nulls = (
                [bs.calibrate(null_model, name, samples=19, rng=index) for null_model in models]
                for name in ("star", "distance")
            )
            pvalues = [null.pvalue(largest_star) for null in star_nulls]
            pvalues += [null.pvalue(distance, edges=graph.m) for null in distance_nulls]
            alarms.append(np.array([*pvalues, distance_nulls[1].pvalue(distance)]) <= 0.05)
        print_row(d, *(f"{rate:.3f}" for rate in np.mean(alarms, axis=0)))


if __name__ == "__main__":
    for job in sys.argv[1:] or ("detect", "calibrated"):
        {"detect": measure_detect, "calibrated": measure_calibrated_tests}[job]()
