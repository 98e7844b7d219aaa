"""Estimates when a finding's contacts began, given that some similar ones came earlier."""

import numpy as np

from botsieve.graph.contacts import NO_TIME, Times

_MAX_EARLY_FRACTION = 0.2
"""The fraction of the contacts that may be the hosts' own earlier traffic."""
_MAX_EARLY_RATE_RATIO = 0.2
"""The earlier rate must be this much lower, or a steady botnet would lose its start."""


def estimate_onset(times: Times, start: int) -> int | None:
    """Return the most likely change point of a Poisson process that was observed from `start`.

    See Raftery and Akman, Biometrika 73 (1986).
    """
    times = np.sort(times[times != NO_TIME])
    if not len(times):
        return None
    early_counts = np.arange(int(_MAX_EARLY_FRACTION * len(times)) + 1)
    late_counts = len(times) - early_counts
    early_rates = early_counts / (times[early_counts] - start + 1.0)
    late_rates = late_counts / (times[-1] - times[early_counts] + 1.0)
    log_likelihoods = early_counts * np.log(np.where(early_counts, early_rates, 1))
    log_likelihoods += late_counts * np.log(late_rates)
    is_change = early_rates <= _MAX_EARLY_RATE_RATIO * late_rates
    return int(times[np.where(is_change, log_likelihoods, -np.inf).argmax()])
