"""The evidence that a contact's calls come from a timer."""

import numpy as np

from botsieve import _core
from botsieve._support.times import SECOND
from botsieve.detection.arrays import Floats
from botsieve.detection.models.usage import Rows
from botsieve.graph.contacts import NO_TIME, Contacts, Times

MIN_TIMER_LOG_FACTOR = 5
"""A contact with a higher log Bayes factor is a timer."""
_BOT_TIMER_RATE, _BENIGN_TIMER_RATE = 0.8, 0.06
"""The fractions of C2 contacts and of benign contacts that are timers. They bound the evidence."""
MAX_TIMER_EVIDENCE = float(np.log(_BOT_TIMER_RATE / _BENIGN_TIMER_RATE))
_BURST_GAPS = (1, 8, 64)
"""In seconds. Calls that are closer together are one burst."""
_RESOLUTIONS = (3600, 600, 300, 60, 10, 1)
"""In seconds, the units to which a log may round its times."""
_MIN_GAP_RESOLUTIONS = 8
"""Rounding makes gaps of fewer units look regular."""


def score_timers(contacts: Contacts, rows: Rows) -> tuple[Floats, Floats]:
    """Return the log Bayes factor of a timer, and its period in seconds, for each of `rows`."""
    offsets, times = contacts.select_timing(rows)
    min_gap = _MIN_GAP_RESOLUTIONS * _find_resolution(contacts.first[:1000], times[:1000])
    gaps = [gap for gap in _BURST_GAPS if gap >= min_gap] or [min_gap]
    results = _core.timers.score_timers(offsets, times, np.arange(len(rows)), gaps)
    return results[:, 0], results[:, 1]


def compute_timer_evidence(log_factors: Floats) -> Floats:
    """Return the log-likelihood ratio of a C2 contact to a benign one, given the Bayes factors."""
    bot, benign = (
        np.logaddexp(log_factors + np.log(rate), np.log1p(-rate))
        for rate in (_BOT_TIMER_RATE, _BENIGN_TIMER_RATE)
    )
    evidence: Floats = bot - benign
    return evidence


def estimate_jitter(times: np.ndarray, period: float) -> float:
    """Return j such that the gaps between `times` are about `period` * (1 ± j)."""
    gaps = np.diff(times) / SECOND
    gaps = gaps[gaps >= period / 4]
    return 2 * float(np.median(np.abs(gaps / period - 1))) if len(gaps) else 0.0


def _find_resolution(*samples: Times) -> int:
    """Return the largest of `_RESOLUTIONS` that divides all times of the `samples`, or 0."""
    times = np.concatenate(samples)
    divisor = np.gcd.reduce(times[times != NO_TIME])
    return next((unit for unit in _RESOLUTIONS if divisor % (unit * SECOND) == 0), 0)
