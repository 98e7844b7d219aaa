"""`Null`: the Monte Carlo distribution of a statistic on graphs without bots."""

import json
import math
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve._support.storage import StrPath, parse_stored, write_text
from botsieve.graph import Graph, make_read_only

from .custom import AnyModel, CustomModel, restore_model
from .torus import Model

_FORMAT, _VERSION = "botsieve-null", 1

TAIL_SIGNS = {"star": 1, "distance": -1, "scatter": 1}
"""1 where bots raise the statistic, and -1 where they lower it."""
CUSTOM_METHOD = "custom"
"""The `method` of a user's own statistic, which bots are expected to raise."""


def compute_min_samples(alpha: float) -> int:
    """Return the smallest sample count at which a Monte Carlo p-value can reach `alpha`."""
    return math.ceil(min(1 / alpha, 1e18) - 1 - 1e-9)


@dataclass(frozen=True, eq=False)
class Null:
    """A statistic's values on sampled graphs without bots.

    Returned by `calibrate`. The paper's tests and `detect` accept it as ``null=``.

    Attributes
    ----------
    model
        The `Model` or `Girg` that the graphs were sampled from, or a description of a custom model.
    statistic : str
        ``"star"``, ``"distance"``, ``"scatter"``, or the name of a custom statistic.
    method : str or None
        ``"exact"`` or ``"greedy"`` for the star. For the scatter score, the version of its weights.
        ``"custom"`` for a custom statistic.
    values, edges : numpy.ndarray
        The statistic of each sampled graph, and its number of edges.
    elasticity : float
        The derivative of log(statistic) with respect to log(p).

    Examples
    --------
    >>> model = bs.Model(300, 2, mean_degree=8)
    >>> null = bs.calibrate(model, "scatter", samples=99, rng=0)
    >>> bs.detect(model.sample(3, rng=1).graph, null=null).pvalue
    0.01
    """

    model: AnyModel
    statistic: str
    method: str | None
    values: NDArray[np.float64] = field(repr=False)
    edges: NDArray[np.float64] = field(repr=False)
    elasticity: float = field(default=0.0, repr=False)

    @property
    def samples(self) -> int:
        """The number of sampled graphs."""
        return len(self.values)

    @property
    def sign(self) -> int:
        """1 if bots raise the statistic, and -1 if they lower it."""
        return 1 if self.method == CUSTOM_METHOD else TAIL_SIGNS[self.statistic]

    def _adjust_to_density(self, edges: float | None) -> NDArray[np.float64]:
        """Rescale each value from its own graph's edge count to `edges`.

        A fitted model inherits the observed graph's random excess of edges. Comparing at equal
        density makes that graph exchangeable with the replicates again.
        """
        if edges is None or self.elasticity == 0:
            return self.values
        adjusted = self.values * (max(edges, 1) / np.maximum(self.edges, 1)) ** self.elasticity
        return adjusted.round(12)

    def pvalue(self, observed: float, *, edges: float | None = None) -> float:
        """Return the probability of a statistic at least as extreme as `observed`, without bots.

        Parameters
        ----------
        observed
            The observed value of the statistic.
        edges
            The observed graph's edge count. Average distances are adjusted to that density.

        Returns
        -------
        float
            (1 + the values at least as extreme) / (1 + samples).

        Examples
        --------
        >>> null = bs.calibrate(bs.Model(100, 2, mean_degree=8), "star", samples=19, rng=0)
        >>> null.pvalue(6)
        0.05
        """
        sign = self.sign
        extreme_count = np.count_nonzero(sign * self._adjust_to_density(edges) >= sign * observed)
        return (1 + int(extreme_count)) / (1 + self.samples)

    def threshold(self, alpha: float, *, edges: float | None = None) -> float:
        """Return the critical value: a strictly more extreme statistic has a p-value <= `alpha`.

        Parameters
        ----------
        alpha
            At least 1 / (1 + samples).
        edges
            The observed graph's edge count. Average distances are adjusted to that density.

        Returns
        -------
        float

        Examples
        --------
        >>> null = bs.calibrate(bs.Model(100, 2, mean_degree=8), "star", samples=19, rng=0)
        >>> null.threshold(0.05) == float(null.values.max())
        True
        """
        alpha = checks.check_alpha(alpha)
        if self.samples < compute_min_samples(alpha):
            raise InputError(
                f"alpha = {alpha:g} requires a null of at least {compute_min_samples(alpha)} "
                f"samples, but this one has {self.samples}"
            )
        sign = self.sign
        rank = min(math.floor(alpha * (self.samples + 1) + 1e-9), self.samples)
        return float(sign * np.sort(sign * self._adjust_to_density(edges))[-rank])

    def mismatch(self, graph: Graph) -> str | None:
        """Check whether the vertex and edge counts of `graph` are plausible under the model.

        Parameters
        ----------
        graph
            A `Graph`, which may lack the isolated vertices.

        Returns
        -------
        str or None
            A description of the mismatch, or None if both counts are plausible.

        Examples
        --------
        >>> null = bs.calibrate(bs.Model(100, 2, mean_degree=8), "star", samples=19, rng=0)
        >>> null.mismatch(bs.as_graph([(0, 1)]))
        'null is for graphs of 100 vertices, and this one has 2'
        """
        model, n = self.model, self.model.n
        if isinstance(model, Model):
            expected_isolated = n * (1 - model.p) ** (n - 1)
            margin = 6 * math.sqrt(2 * expected_isolated)
            is_plausible = (
                n - expected_isolated - margin - (expected_isolated > 1e-6) <= graph.n <= n
            )
            expected_edges = variance = math.comb(n, 2) * model.p
        else:
            # The vertex count of a custom model may be random.
            is_plausible = graph.n <= n or isinstance(model, CustomModel)
            expected_edges = float(self.edges.mean())
            variance = max(float(self.edges.var()), expected_edges)
        if not is_plausible:
            return f"null is for graphs of {n} vertices, and this one has {graph.n}"
        if abs(graph.m - expected_edges) > 6 * math.sqrt(variance) + 0.01 * expected_edges:
            return (
                f"null is for graphs of about {expected_edges:.0f} edges, "
                f"and this one has {graph.m}"
            )
        return None

    def save(self, path: StrPath) -> None:
        """Write versioned JSON, atomically.

        Parameters
        ----------
        path
            The file to create or replace.

        Examples
        --------
        >>> null = bs.calibrate(bs.Model(100, 2, mean_degree=8), "star", samples=19, rng=0)
        >>> null.save("null.json")
        """
        from botsieve.files.formats import check_extension

        check_extension(path, ".json")
        write_text(path, self._to_json())

    @classmethod
    def load(cls, path: StrPath) -> Null:
        """Read a file that `save` wrote. An invalid file raises `InputError`.

        Parameters
        ----------
        path
            The file.

        Returns
        -------
        Null

        Examples
        --------
        >>> null = bs.calibrate(bs.Model(100, 2, mean_degree=8), "star", samples=19, rng=0)
        >>> null.save("null.json")
        >>> bs.Null.load("null.json") == null
        True
        """
        try:
            return cls._from_json(Path(path).read_bytes())
        except InputError as error:
            raise InputError(f"cannot load the null {path}: {error}") from None

    def _to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.to_dict(),
            "statistic": self.statistic,
            "method": self.method,
            "elasticity": self.elasticity,
            "values": self.values.tolist(),
            "edges": self.edges.astype(np.int64).tolist(),
        }

    def _compute_checksum(self) -> int:
        return zlib.crc32(json.dumps(self._to_dict()).encode())

    def _to_json(self) -> str:
        header = {"format": _FORMAT, "version": _VERSION, "checksum": self._compute_checksum()}
        return json.dumps(header | self._to_dict(), allow_nan=False) + "\n"

    @classmethod
    def _from_json(cls, text: bytes) -> Null:
        stored = parse_stored(text, _FORMAT, _VERSION)
        try:
            values, edges = (np.array(stored[key], np.float64) for key in ("values", "edges"))
            model, elasticity = restore_model(stored["model"]), float(stored["elasticity"])
            arrays = make_read_only(values), make_read_only(edges)
            null = cls(model, stored["statistic"], stored["method"], *arrays, elasticity)
            is_valid = np.isfinite(values).all() and (np.abs(edges) < 2**62).all()
            if (
                is_valid
                and (null.statistic in TAIL_SIGNS or null.method == CUSTOM_METHOD)
                and null._compute_checksum() == stored["checksum"]
            ):
                return null
        except KeyError, TypeError, ValueError, OverflowError:
            pass
        raise InputError("the content is damaged: a field or the checksum is invalid")

    def __reduce__(self) -> tuple[Any, ...]:
        return Null._from_json, (self._to_json().encode(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Null) and self._to_dict() == other._to_dict()

    def __hash__(self) -> int:
        return self._compute_checksum()

    def __repr__(self) -> str:
        method = f", method={self.method!r}" if self.method else ""
        return f"Null({self.model}, {self.statistic!r}{method}, samples={self.samples})"


def check_null(null: Null, statistic: str, d: int | None, *graphs: Graph) -> None:
    """Raise `InputError` unless `null` matches `statistic`, `d` and at least one of `graphs`."""
    checks.check_instance("null", null, Null)
    if null.statistic != statistic:
        raise InputError(f"null is for the {null.statistic!r} statistic, not {statistic!r}")
    if statistic == "scatter" and not isinstance(null.model, Model):
        raise InputError(f"detect requires the null of a Model, not of {null.model}")
    if d is not None and null.model.d not in (d, None):
        raise InputError(f"null is for d = {null.model.d}, but d is {d}")
    mismatches = [null.mismatch(graph) for graph in graphs]
    if all(mismatches):
        raise InputError(f"{mismatches[0]}; calibrate a model of this graph")
