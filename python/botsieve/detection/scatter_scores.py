"""The scatter detector's scores, without a verdict."""

import numpy as np
from numpy.typing import NDArray

from botsieve.files.objects import GraphLike, as_graph

from .calibration.tail import fit_tail
from .detectors.scatter.single_graph import score_single_graph
from .window import Window


def scatter_scores(graph: GraphLike) -> NDArray[np.float64]:
    """Return one score per vertex, from the graph alone; higher is more like a bot.

    Parameters
    ----------
    graph
        Anything that `as_graph` takes.

    Returns
    -------
    numpy.ndarray
        In the order of ``graph.labels``.

    Examples
    --------
    >>> sample = bs.Model(2000, 2, mean_degree=12).sample(1, rng=0)
    >>> bool(bs.scatter_scores(sample.graph).argmax() == sample.bots[0])
    True
    """
    window = Window(as_graph(graph))
    scores = np.full(window.graph.n, -np.inf)
    for table in score_single_graph(window).tables:
        assert table.reference is not None
        # The tail model puts the tables' statistics on one scale.
        significance = fit_tail(table.reference, table.scores).compute_significance(table.scores)
        scores[table.members] = np.maximum(scores[table.members], significance)
    is_unscored = np.isneginf(scores)
    scores[is_unscored] = scores.min(where=~is_unscored, initial=0) - 1
    return scores
