"""The paper's model, and geometric graphs on given points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError, convert_value_errors
from botsieve.graph import Graph, make_read_only
from botsieve.graph.labels import Labels, make_contiguous

from . import geometry


@dataclass(frozen=True, eq=False)
class Sample:
    """A graph with known bots, as returned by `Model.sample`, `Girg.sample` and `plant`.

    Attributes
    ----------
    graph
        The whole graph, bots included.
    bots
        The labels of the bots.
    targets
        The labels of the vertices that `plant` added as targets for the bots.
    positions
        The points on the torus, of shape (n, d); None for a planted graph. A bot's edges do not
        depend on its position.
    weights
        The vertex weights of a `Girg`, of shape (n,); otherwise None.

    Examples
    --------
    >>> sample = bs.Model(100, 2, mean_degree=8).sample(3, rng=0)
    >>> sample.graph.n, len(sample.bots), sample.positions.shape
    (100, 3, (100, 2))
    """

    graph: Graph
    bots: Labels
    _draw_positions: Callable[[], NDArray[np.float64]] | None = field(default=None, repr=False)
    targets: Labels = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    _draw_weights: Callable[[], NDArray[np.float64]] | None = field(default=None, repr=False)

    @cached_property
    def positions(self) -> NDArray[np.float64] | None:
        """The points, of shape (n, d), computed on first access. None for a planted graph."""
        return self._draw_positions and make_read_only(self._draw_positions())

    @cached_property
    def weights(self) -> NDArray[np.float64] | None:
        """The vertex weights, of shape (n,), computed on first access. None except for a `Girg`."""
        return self._draw_weights and make_read_only(self._draw_weights())


@dataclass(frozen=True, init=False, repr=False)
class Model:
    """The paper's model: `n` uniform points on the unit torus, connected within `radius`.

    Give exactly one of `mean_degree`, `p` and `radius`; the other two are derived from it.

    Parameters
    ----------
    n
        The number of vertices.
    d
        The dimension of the torus.
    mean_degree
        n times `p`.
    p
        The probability that two given vertices are adjacent.
    radius
        The maximum distance between adjacent vertices.

    Attributes
    ----------
    n, d, mean_degree, p, radius
        As above.
    clustering
        The probability that two neighbors of a vertex are adjacent.

    Examples
    --------
    >>> model = bs.Model(1000, 2, mean_degree=10)
    >>> model.p, round(model.radius, 4), round(model.clustering, 4)
    (0.01, 0.0564, 0.5865)
    """

    n: int
    d: int
    p: float
    radius: float

    def __init__(
        self,
        n: int,
        d: int,
        *,
        mean_degree: float | None = None,
        p: float | None = None,
        radius: float | None = None,
    ) -> None:
        n, d = checks.check_integer("n", n, 1, _core.MAX_VERTICES), geometry.check_dimension(d)
        if [mean_degree is None, p is None, radius is None].count(False) != 1:
            raise InputError("pass exactly one of mean_degree, p and radius")
        if radius is not None:
            radius = checks.check_real("radius", radius)
            p = geometry.compute_edge_probability(d, radius)
        else:
            if mean_degree is not None:
                p = checks.check_real("mean_degree", mean_degree, 0, n) / n
            p = checks.check_real("p", p, 0, 1)
            radius = geometry.compute_connection_radius(d, p)
        self.__dict__.update(n=n, d=d, p=p, radius=radius)

    @property
    def mean_degree(self) -> float:
        """n times p, rounded so that the constructor's `mean_degree` round-trips."""
        return float(f"{self.n * self.p:.15g}")

    @property
    def clustering(self) -> float:
        """The probability that two neighbors of a vertex are adjacent."""
        return geometry.compute_torus_clustering(self.d, self.radius)

    def sample(self, bots: int = 0, *, rng: checks.RandomState = None) -> Sample:
        """Draw a graph from the model.

        Parameters
        ----------
        bots
            The number of bots. Each is a random vertex that ignores its position, and is adjacent
            to each other vertex with probability `p`.
        rng
            A seed or a generator. A seed gives the same graph at any thread count.

        Returns
        -------
        Sample
            Its labels are 0..n-1.

        Examples
        --------
        >>> sample = bs.Model(1000, 2, mean_degree=10).sample(5, rng=0)
        >>> sample.graph.n, len(sample.bots)
        (1000, 5)
        """
        bots, seed = checks.check_integer("bots", bots, 0, self.n), checks.draw_seed(rng)
        parameters = self.n, self.d, self.p, min(self.radius, self.d)
        with convert_value_errors():
            core, bot_indices = _core.sample_graph(parameters, bots, seed)
        positions = partial(_core.compute_positions, parameters, seed)
        return Sample(Graph(core), make_read_only(bot_indices.astype(np.int64)), positions)

    def to_dict(self) -> dict[str, Any]:
        """Convert to a dictionary that can be serialized to JSON.

        Returns
        -------
        dict
            With the keys ``n``, ``d``, ``p`` and ``radius``.

        Examples
        --------
        >>> bs.Model(100, 1, radius=0.25).to_dict()["n"]
        100
        """
        return {"n": self.n, "d": self.d, "p": self.p, "radius": self.radius}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Model:
        """Restore a model exactly from the result of `to_dict`.

        Parameters
        ----------
        stored
            A dictionary with the keys ``n``, ``d``, ``p`` and ``radius``.

        Returns
        -------
        Model

        Examples
        --------
        >>> model = bs.Model(100, 3, mean_degree=8)
        >>> bs.Model.from_dict(model.to_dict()) == model
        True
        """
        if missing_keys := [key for key in ("n", "d", "p", "radius") if key not in stored]:
            raise InputError(f"stored is missing the keys {missing_keys}")
        model = cls(stored["n"], stored["d"], radius=stored["radius"])
        if not np.isclose(
            checks.check_real("p", stored["p"], 0, 1), model.p, rtol=1e-6, atol=1e-300
        ):
            raise InputError("the stored model's p is inconsistent with its radius")
        model.__dict__.update(p=float(stored["p"]))
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"Model(n={self.n}, d={self.d}, mean_degree={self.mean_degree:.6g})"


def geometric_graph(points: ArrayLike, radius: float, *, periodic: bool = False) -> Graph:
    """Build the graph that connects all pairs of `points` within `radius`.

    Parameters
    ----------
    points
        An (n, d) array of coordinates.
    radius
        The maximum Euclidean distance between adjacent points.
    periodic
        Whether the points lie on the unit torus, so that distances wrap around.

    Returns
    -------
    Graph
        Its labels are the row numbers.

    Examples
    --------
    >>> points = [[0.05], [0.2], [0.95]]
    >>> bs.geometric_graph(points, 0.2).edges().tolist()
    [[0, 1]]
    >>> bs.geometric_graph(points, 0.2, periodic=True).edges().tolist()
    [[0, 1], [0, 2]]
    """
    radius = checks.check_real("radius", radius)
    if not isinstance(periodic, bool | np.bool_):
        raise TypeError(f"periodic must be True or False, not {periodic!r}")
    try:
        array = np.asarray(points)
    except ValueError:
        raise InputError("points must have shape (n, d), but its rows differ in length") from None
    if array.dtype.kind not in "iuf":
        raise TypeError(f"points must be real numbers, not {array.dtype}")
    if array.ndim != 2 or not 1 <= array.shape[1] <= _core.MAX_DIMENSION:
        shape = f"(n, d) with d from 1 to {_core.MAX_DIMENSION}"
        raise InputError(f"points must have shape {shape}, not {array.shape}")
    coordinates = make_contiguous(array.astype(np.float64, copy=False))
    with convert_value_errors():
        return Graph(_core.build_geometric_graph(coordinates, radius, bool(periodic)))
