"""Reproduce the paper's simulations and figures with its parameters."""

from pathlib import Path

import numpy as np

from botsieve import plot
from botsieve._support.execution import TaskExecutor
from botsieve._support.storage import StrPath
from botsieve.measures.stars import star_sizes
from botsieve.model.torus import Model
from botsieve.simulation.studies import study
from botsieve.simulation.study_results import Study

from .style import create_figure

VERTEX_COUNT = 10_000


def reproduce_paper(
    output_directory: StrPath, *, quick: bool = False, executor: TaskExecutor | None = None
) -> Study:
    """Write Figures 1 to 6 and study.csv to `output_directory`, resuming from its checkpoint.

    `quick` samples 40 graphs per cell instead of 5,000, and so omits alpha = 0.001.
    """
    output_directory = Path(output_directory)
    output_directory.mkdir(parents=True, exist_ok=True)
    _draw_examples(output_directory)
    result = study(
        [Model(VERTEX_COUNT, d, mean_degree=degree) for degree in (10, 30) for d in range(2, 11)],
        bots=10,
        statistics=["star", "greedy_star", "distance"],
        samples=40 if quick else 5000,
        clean_samples=10 if quick else 1000,
        alpha=[0.05] if quick else [0.05, 0.001],
        rng=0,
        checkpoint=output_directory / ("checkpoint-quick.jsonl" if quick else "checkpoint.jsonl"),
        executor=executor,
    )
    result.save(output_directory / "study.csv")
    exact_statistics = ["star", "distance"]
    plot.save(plot.power(result, rule="paper"), output_directory / "figure4.png")
    plot.save(plot.power(result, statistics=exact_statistics), output_directory / "figure5.png")
    histogram_model = Model(VERTEX_COUNT, 7, mean_degree=10)
    plot.save(
        plot.histograms(result, histogram_model, statistics=exact_statistics),
        output_directory / "figure6.png",
    )
    return result


def _draw_examples(output_directory: Path) -> None:
    model = Model(200, 2, mean_degree=5)
    samples = {"No bots": model.sample(rng=2), "Four bots": model.sample(4, rng=2)}
    for figure_number, draw in ((1, plot.torus), (2, plot.network)):
        figure = create_figure(9, 5)
        for ax, (title, sample) in zip(figure.subplots(1, 2), samples.items(), strict=True):
            draw(sample, ax=ax)
            ax.set_title(title)
        plot.save(figure, output_directory / f"figure{figure_number}.png")
    sample = Model(5000, 2, mean_degree=8).sample(rng=0)
    sizes = star_sizes(sample.graph).sizes
    vertex = int(np.lexsort((np.abs(sample.graph.degrees - 8), -sizes))[0])
    plot.save(plot.star(sample, vertex), output_directory / "figure3.png")
