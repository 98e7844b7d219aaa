"""`Girg`: a geometric model whose degrees follow a power law."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import convert_value_errors
from botsieve.graph import Graph, make_read_only

from . import geometry
from .torus import Sample

_HALF_CIRCUMFERENCE = 2.0**31
"""In the core's fixed-point coordinates."""


@dataclass(frozen=True, init=False)
class Girg:
    """A threshold geometric inhomogeneous random graph (GIRG): a geometry with hubs.

    The vertices are uniform points on the unit torus. Their weights are the `n` midpoint quantiles
    of a Pareto distribution, in random order. Two vertices are adjacent if
    ``(2 * distance) ** d < scale * weight * other_weight``, in the maximum norm.

    Parameters
    ----------
    n
        The number of vertices.
    d
        The dimension of the torus.
    mean_degree
        n times `p`, as for `Model`.
    exponent
        The exponent of the degrees' power law, above 2. A lower one gives larger hubs.

    Attributes
    ----------
    n, d, mean_degree, exponent
        As above.

    Examples
    --------
    >>> graph = bs.Girg(10_000, 2, mean_degree=10, exponent=2.5).sample(rng=0).graph
    >>> round(2 * graph.m / graph.n), int(graph.degrees.max()) > 1000
    (10, True)
    """

    n: int
    d: int
    mean_degree: float
    exponent: float

    def __init__(self, n: int, d: int, *, mean_degree: float, exponent: float) -> None:
        n = checks.check_integer("n", n, 1, _core.MAX_VERTICES)
        self.__dict__.update(
            n=n,
            d=geometry.check_dimension(d),
            mean_degree=checks.check_real("mean_degree", mean_degree, 0, n, strict=True),
            exponent=checks.check_real("exponent", exponent, 2, strict=True),
        )

    @property
    def p(self) -> float:
        """The probability that two random vertices are adjacent."""
        return self.mean_degree / self.n

    @cached_property
    def scale(self) -> float:
        """The factor in the adjacency rule that gives exactly `p` in expectation."""
        return _solve_scale(self._sorted_weights, self.p)

    @cached_property
    def _sorted_weights(self) -> NDArray[np.float64]:
        _core.ensure_memory(32 * self.n)
        weights: NDArray[np.float64] = np.arange(self.n - 0.5, 0, -1)
        weights /= self.n
        weights **= -1 / (self.exponent - 1)
        return weights

    @cached_property
    def _sorted_reaches(self) -> NDArray[np.float32]:
        """The core connects two vertices whose distance is below the product of their reaches."""
        factor = math.sqrt(_HALF_CIRCUMFERENCE * self.scale ** (1 / self.d))
        roots = self._sorted_weights if self.d == 1 else self._sorted_weights ** (1 / self.d)
        return np.multiply(roots, factor, out=np.empty(self.n, np.float32))

    def sample(self, bots: int = 0, *, rng: checks.RandomState = None) -> Sample:
        """Draw a graph from the model, in expected linear time for a fixed `d`.

        Parameters
        ----------
        bots
            The number of bots. Each is a random vertex that ignores its position and its weight,
            and is adjacent to each other vertex with probability `p`.
        rng
            A seed or a generator. A seed gives the same graph at any thread count.

        Returns
        -------
        Sample
            Its labels are 0..n-1.

        Examples
        --------
        >>> sample = bs.Girg(1000, 1, mean_degree=10, exponent=3).sample(5, rng=0)
        >>> len(sample.bots), sample.positions.shape, sample.weights.shape
        (5, (1000, 1), (1000,))
        """
        bots, seed = checks.check_integer("bots", bots, 0, self.n), checks.draw_seed(rng)
        with convert_value_errors():
            parameters = _shuffle_values(self._sorted_reaches, seed), self.d, self.p
            core, bot_indices = _core.sample_graph(parameters, bots, seed)
        return Sample(
            Graph(core),
            make_read_only(bot_indices.astype(np.int64)),
            partial(_core.compute_positions, (self.n, self.d, 0.0, 0.0), seed),
            _draw_weights=partial(_shuffle_values, self._sorted_weights, seed),
        )

    def to_dict(self) -> dict[str, Any]:
        """Convert to a dictionary that can be serialized to JSON.

        Returns
        -------
        dict
            The constructor's arguments.

        Examples
        --------
        >>> model = bs.Girg(100, 1, mean_degree=8, exponent=3)
        >>> bs.Girg(**model.to_dict()) == model
        True
        """
        return {name: getattr(self, name) for name in ("n", "d", "mean_degree", "exponent")}

    def __getstate__(self) -> dict[str, Any]:
        # Omit the cached weights, since each task of a study carries its model.
        return self.to_dict()


def _shuffle_values[Value: np.floating](values: NDArray[Value], seed: int) -> NDArray[Value]:
    """Return a permuted copy. The permutation depends only on `seed` and the length."""
    return np.random.default_rng(seed).permutation(values)


def _solve_scale(weights: NDArray[np.float64], p: float) -> float:
    """Return the c at which min(1, c * w * w') has mean `p` over pairs of ascending `weights`.

    The sum is concave and piecewise linear in c, so Newton's method converges from below.
    """
    n, prefix_sums = len(weights), np.append(0.0, np.cumsum(weights))
    square_sum = float(np.square(weights).sum())
    scale, saturated_count, slope = 0.0, 0, float(prefix_sums[-1]) ** 2 - square_sum
    while slope > 0 and (next_scale := (p * n * (n - 1) - saturated_count) / slope) > scale:
        scale = next_scale
        # Two heavy vertices are always adjacent, and no pair of light ones has probability 1.
        light, heavy = np.split(weights, [int(np.searchsorted(weights, scale**-0.5))])
        ends = np.searchsorted(light, 1 / (scale * heavy))
        saturated_count = len(heavy) * (len(heavy) - 1) + 2 * int((len(light) - ends).sum())
        slope = float(prefix_sums[len(light)]) ** 2 - square_sum + float(np.square(heavy).sum())
        slope += 2 * float((heavy * prefix_sums[ends]).sum())
    return scale
