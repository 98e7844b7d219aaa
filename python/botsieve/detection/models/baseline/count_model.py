"""How many new edges a benign host has: Poisson, at its expected count times a random factor.

Benign hosts have bursts, so the factor's distribution is estimated nonparametrically, by a smoothed
EM for the Kiefer-Wolfowitz estimator (Silverman et al., JRSS B 52, 1990).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Floats

from .edge_window import EdgeWindow

_STEPS_PER_OCTAVE = 2
FACTORS = np.exp2(np.arange(-5 * _STEPS_PER_OCTAVE, 15 * _STEPS_PER_OCTAVE) / _STEPS_PER_OCTAVE)
_MIN_OCTAVE, _OCTAVE_COUNT = -6, 14
"""Rows are classed by role and by the octave of their expected count. New rows have a class too."""
_CLASS_COUNT = 2 * (_OCTAVE_COUNT + 1)
_ITERATION_COUNT = 12
_DEFAULT_PRIOR = np.minimum(1 / FACTORS, 1) / np.minimum(1 / FACTORS, 1).sum()
"""Without data, a burst of twice the size is half as likely."""
_DEFAULT_PRIOR_HOSTS = 3
_MIN_DEFAULT_FRACTION = {True: 0.01, False: 0.3}
"""With times and without. Edges held out at random have no bursts, so those are assumed."""
_SMOOTHING_KERNEL = 0.35 ** np.abs(np.subtract.outer(*[np.arange(len(FACTORS))] * 2))
_SMOOTHING_KERNEL /= _SMOOTHING_KERNEL.sum(axis=1, keepdims=True)
_MIN_ALIGNED_COUNT = 16
"""From this count up, the Poisson distribution is narrower than a step of `FACTORS`."""


def classify_rows(
    window: EdgeWindow, rows: NDArray[np.intp], new_host_count: float
) -> tuple[NDArray[np.uint32], Floats]:
    """Return the class and the Poisson rate of `rows`. A new source's rate is `new_host_count`."""
    is_new, counts, roles = window.is_new_row[rows], window.counts[rows], rows % window.role_count
    rates = np.where(is_new, np.where(roles, 1, new_host_count), window.expected_counts[rows])
    octaves = np.clip(np.floor(np.log2(rates)) - _MIN_OCTAVE, 0, _OCTAVE_COUNT - 1)
    classes = 2 * np.where(is_new, _OCTAVE_COUNT, octaves) + roles
    # Align the grid with a large count, or the gap between two factors would look like a bot.
    aligned = counts / _round_to_grid(np.maximum(counts, 1) / rates)
    return classes.astype(np.uint32), np.where(counts >= _MIN_ALIGNED_COUNT, aligned, rates)


def fit_factor_priors(
    windows: Sequence[EdgeWindow], new_host_count: float, has_times: bool
) -> tuple[Floats, list[Floats]]:
    """Return the log prior of shape (classes, factors), and the same without each of `windows`."""
    samples = [_compute_likelihoods(window, new_host_count) for window in windows]

    def smooth_counts(counts: Floats) -> Floats:
        counts = np.einsum("cf,fg->cg", np.maximum(counts, 0), _SMOOTHING_KERNEL)
        counts += _DEFAULT_PRIOR_HOSTS * _DEFAULT_PRIOR
        fraction = _MIN_DEFAULT_FRACTION[has_times]
        fitted: Floats = counts / counts.sum(axis=1, keepdims=True)
        return (1 - fraction) * fitted + fraction * _DEFAULT_PRIOR

    priors = np.tile(_DEFAULT_PRIOR, (_CLASS_COUNT, 1))
    for _ in range(_ITERATION_COUNT):
        by_window = np.zeros((len(samples), *priors.shape))
        for counts, (classes, row_counts, likelihoods) in zip(by_window, samples, strict=True):
            posteriors = priors[classes] * likelihoods
            posteriors *= (row_counts / posteriors.sum(axis=1))[:, None]
            starts = np.flatnonzero(np.diff(classes, prepend=-1))
            counts[classes[starts]] = np.add.reduceat(posteriors, starts)
        priors = smooth_counts(total := by_window.sum(axis=0))
    return np.log(priors), [np.log(smooth_counts(total - counts)) for counts in by_window]


def _compute_likelihoods(
    window: EdgeWindow, new_host_count: float
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Group equal rows, and return each group's class (ascending), size and factor likelihoods."""
    rows = np.flatnonzero(~window.is_new_row | (window.counts > 0))
    classes, rates = classify_rows(window, rows, new_host_count)
    counts = window.counts[rows]
    rates = np.where(counts >= _MIN_ALIGNED_COUNT, rates, _round_to_grid(rates))
    keys = (classes.astype(np.int64) << 48) + (counts << 16) + (np.log2(rates) * 64).astype(int)
    _, firsts, sizes = np.unique(keys, return_index=True, return_counts=True)
    means = rates[firsts, None] * FACTORS
    logs = counts[firsts, None] * np.log(means) - means
    return classes[firsts].astype(np.intp), sizes, np.exp(logs - logs.max(axis=1, keepdims=True))


def _round_to_grid(values: Floats) -> Floats:
    rounded: Floats = np.exp2(np.round(np.log2(values) * _STEPS_PER_OCTAVE) / _STEPS_PER_OCTAVE)
    return rounded
