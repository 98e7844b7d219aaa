"""Replacements for `scipy.special`, whose import takes longer than most detection runs."""

import math

import numpy as np

_EXTRA_TERM_COUNT = 150
"""After term 2b the ratio of terms is below 0.8, so this many more reach double precision."""

log_gamma = np.vectorize(math.lgamma, otypes=[float])


def compute_incomplete_beta(a: float, b: float, x: float) -> float:
    """Return the regularized incomplete beta function I_x(a, b), by DLMF 8.17.8.

    Requires x <= 1/2, or x <= 3/4 if b <= 1.
    """
    term_indices = np.arange(_EXTRA_TERM_COUNT + 2 * b)
    log_terms = np.cumsum(np.log(x * (a + b + term_indices) / (a + 1 + term_indices)))
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    log_prefactor = a * math.log(x) + b * math.log1p(-x) - math.log(a) - log_beta
    return math.exp(log_prefactor + np.logaddexp.reduce(log_terms, initial=0))
