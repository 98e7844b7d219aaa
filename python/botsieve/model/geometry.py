"""The geometry of the unit torus: volumes, clustering and kissing numbers."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve._support.special import compute_incomplete_beta

# Exact for d = 1-4, 8 and 24; otherwise the upper bounds that the paper cites.
_KISSING_NUMBERS = (
    *(2, 6, 12, 24, 44, 78, 134, 240, 364, 554, 870, 1357, 2069, 3183, 4866, 7355),
    *(11072, 16572, 24812, 36764, 54584, 82340, 124416, 196560),
)
# Clustering is simulated at radii this far apart, and interpolated between them.
_RADIUS_STEP = 0.01


def check_dimension(d: int) -> int:
    """Validate the argument `d`, and return it as an int."""
    return checks.check_integer("d", d, 1, _core.MAX_DIMENSION)


def kissing_number(d: int) -> int:
    """Return an upper bound on the kissing number, which bounds a benign vertex's star size.

    Parameters
    ----------
    d
        The dimension.

    Returns
    -------
    int
        Exact for d = 1 to 4, 8 and 24; the bound that the paper cites for the other dimensions up
        to 24; and 3^d - 1 above that.

    Examples
    --------
    >>> [bs.kissing_number(d) for d in (1, 2, 3, 4)]
    [2, 6, 12, 24]
    """
    d = check_dimension(d)
    return _KISSING_NUMBERS[d - 1] if d <= len(_KISSING_NUMBERS) else int(3**d - 1)


def get_max_star_size(d: int) -> int:
    """Return the best known upper bound on the star size of points in `d` dimensions.

    Leaves are strictly more than one radius apart, so the bound in the plane is 5, not 6.
    """
    return 5 if d == 2 else kissing_number(d)


def _compute_diameter(d: int) -> float:
    """Return the largest distance between two points of the torus."""
    return math.sqrt(d) / 2


def _compute_log_unit_ball_volume(d: int) -> float:
    return d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)


def compute_edge_probability(d: int, radius: float) -> float:
    """Return the probability that two uniform points are within `radius`.

    This is eq. 14, corrected for the ball's overlap with itself.
    """
    if radius <= 0 or radius >= _compute_diameter(d):
        return float(radius > 0)
    if radius**2 > 0.5:
        return _compute_probability_by_inversion(d, radius)
    ball_volume = math.exp(_compute_log_unit_ball_volume(d) + d * math.log(radius))
    if radius <= 0.5:
        return ball_volume
    from scipy.special import betainc

    # The 2d spherical caps outside the unit cube are disjoint.
    return ball_volume * (1 - d * float(betainc((d + 1) / 2, 0.5, 1 - 0.25 / radius**2)))


def _compute_tilting_rate(d: int, radius: float) -> float:
    """Return the rate for exponential tilting, at least 1.

    Weighting the points x of the cube by exp(-rate |x|^2) then moves the mean of |x|^2 to about
    radius^2. It is the rate that minimizes the Chernoff bound.
    """
    rates = np.geomspace(1, 4 * d / radius**2 + 1, 200)
    log_transform = np.log(
        [math.erf(sqrt_rate / 2) * math.sqrt(math.pi) / sqrt_rate for sqrt_rate in rates**0.5]
    )
    return float(rates[np.argmin(d * log_transform + rates * radius**2)])


def _compute_probability_by_inversion(d: int, radius: float) -> float:
    """Compute the edge probability for a ball whose spherical caps overlap.

    The squared distance is a sum of d independent squares, so its Laplace transform is a d-th
    power. The trapezoid rule on the Bromwich integral inverts that.
    """
    from scipy.special import erf

    rate = _compute_tilting_rate(d, radius)
    period = d / 4 + 1
    step = 2 * math.pi / period
    # The terms decay as s^(-d/2 - 1).
    s = rate + 1j * step * np.arange(20_000 if d < 8 else 2_000)
    axis_transform = erf(np.sqrt(s) / 2) * np.sqrt(math.pi / s)
    terms = (np.exp(d * np.log(axis_transform) + s * radius**2) / s).real
    # The rule gives the sum of F(radius^2 + j period) exp(-rate j period) over j. For j > 0, the
    # distribution function F is 1, so those terms are a geometric series to subtract.
    aliasing_error = math.exp(-rate * period) / -math.expm1(-rate * period)
    return min(max(float(2 * terms.sum() - terms[0]) / period - aliasing_error, 0.0), 1.0)


def compute_connection_radius(d: int, p: float) -> float:
    """Return the radius whose edge probability is `p`."""
    if p <= 0 or p >= 1:
        return _compute_diameter(d) if p > 0 else 0.0
    euclidean_radius = math.exp((math.log(p) - _compute_log_unit_ball_volume(d)) / d)
    if euclidean_radius <= 0.5 or compute_edge_probability(d, euclidean_radius) >= p:
        return euclidean_radius
    from scipy.optimize import brentq

    return float(
        brentq(
            lambda r: compute_edge_probability(d, r) - p,
            euclidean_radius,
            _compute_diameter(d),
            xtol=1e-14,
        )
    )


def compute_euclidean_clustering(d: int) -> float:
    """Return the clustering coefficient without wraparound (eq. 12)."""
    return 1.5 * compute_incomplete_beta((d + 1) / 2, 0.5, 0.75)


def compute_torus_clustering(d: int, radius: float) -> float:
    """Return the probability that two neighbors of a point are adjacent.

    It is exact up to a `radius` of 1/3. Above that, a fixed-seed simulation is accurate to about
    1%.
    """
    if radius <= 1 / 3:
        return compute_euclidean_clustering(d)
    if d == 1:
        return min(0.75 + (3 * radius - 1) ** 2 / (4 * radius**2), 1.0)
    knot, fraction = divmod((radius - 1 / 3) / _RADIUS_STEP, 1)
    return (1 - fraction) * _simulate_clustering(d, int(knot)) + fraction * _simulate_clustering(
        d, int(knot) + 1
    )


@lru_cache(maxsize=4096)
def _simulate_clustering(d: int, knot: int) -> float:
    """Simulate the clustering at the radius 1/3 + `knot` * `_RADIUS_STEP`."""
    radius = 1 / 3 + knot * _RADIUS_STEP
    if knot == 0 or radius >= _compute_diameter(d):
        return 1.0 if knot else compute_euclidean_clustering(d)
    point_count = 4096 if d <= 32 else 512
    points = _sample_ball_points(d, radius, point_count) % 1
    return _core.build_geometric_graph(points, radius, True).m / math.comb(point_count, 2)


def _sample_ball_points(d: int, radius: float, point_count: int) -> NDArray[np.float64]:
    """Sample uniformly from the ball's intersection with the unit cube, by importance sampling."""
    from scipy.special import erf, erfinv

    sqrt_rate = math.sqrt(_compute_tilting_rate(d, radius))
    uniform = _core.compute_positions((8 * point_count, d, 0.0, 0.0), 0)
    points = erfinv((2 * uniform - 1) * erf(sqrt_rate / 2)) / sqrt_rate
    squared_norms = (points**2).sum(axis=1)
    inside = np.argsort(squared_norms)[: np.count_nonzero(squared_norms <= radius**2)]
    # Systematic resampling undoes the tilt. Sorting by norm first reduces its variance.
    weights = np.cumsum(np.exp(sqrt_rate**2 * (squared_norms[inside] - radius**2)))
    resampled = points[
        inside[np.searchsorted(weights, (np.arange(point_count) + 0.5) / point_count * weights[-1])]
    ]
    # Resampling duplicates points. Random reflections separate the duplicates.
    signs = np.where(_core.compute_positions((point_count, d, 0.0, 0.0), 1) < 0.5, -1.0, 1.0)
    return np.ascontiguousarray(resampled * signs)
