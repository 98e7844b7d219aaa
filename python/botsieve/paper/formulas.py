"""The paper's thresholds (eqs. 10 and 18) and its estimation risk (eq. 16)."""

import math
from collections.abc import Hashable, Iterable

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.graph.labels import as_labels

DEFAULT_EPSILON = 0.1
"""The relative margin in eqs. 10 and 18, for which the paper specifies no value."""


def compute_distance_threshold(d: int, radius: float, epsilon: float) -> float:
    """Return a lower bound on the average distance of a large graph without bots (eq. 10)."""
    return (1 - epsilon) * d / (2 * (d + 1)) / radius if radius else math.inf


def xi(n: int, k: int, p: float, *, epsilon: float = DEFAULT_EPSILON) -> float:
    """Return a high-probability bound on the number of bots adjacent to a benign vertex (eq. 18).

    Parameters
    ----------
    n
        The number of vertices.
    k
        The number of bots.
    p
        The probability that a bot is adjacent to a given vertex.
    epsilon
        The relative margin: the bound is multiplied by 1 + `epsilon`.

    Returns
    -------
    float

    Examples
    --------
    >>> round(bs.xi(10_000, 10, 0.001), 2)
    1.84
    """
    from scipy.special import wrightomega

    n = checks.check_integer("n", n, 2)
    k = checks.check_integer("k", k, 1, n - 1)
    p, epsilon = checks.check_real("p", p, 0, 1), checks.check_real("epsilon", epsilon)
    if p == 0:
        raise InputError("p must be above 0, not 0")
    log_ratio = math.log1p((n - k) / k)
    # Lambert's W(x) is Wright's omega(log x), and log x cannot overflow.
    lambert = wrightomega(math.log(log_ratio) - math.log(k) - math.log(p) - 1)
    return (1 + epsilon) * log_ratio / float(lambert)


def estimation_risk(found: Iterable[Hashable], truth: Iterable[Hashable]) -> float:
    """Return the size of the symmetric difference divided by twice the size of `truth` (eq. 16).

    An empty `found` scores 1/2, so report precision and recall with it.

    Parameters
    ----------
    found
        The labels that were flagged as bots.
    truth
        The labels of the real bots, at least one.

    Returns
    -------
    float
        0 if the two sets are equal.

    Examples
    --------
    >>> bs.estimation_risk(["a", "x"], ["a", "b"])
    0.5
    """
    flagged, bots = set(as_labels("found", found).tolist()), set(as_labels("truth", truth).tolist())
    if not bots:
        raise InputError("truth must contain at least one bot")
    return len(flagged ^ bots) / (2 * len(bots))
