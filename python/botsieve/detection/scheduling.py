"""Runs the detectors on one window, concurrently where that is faster."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from time import perf_counter

from botsieve import _core
from botsieve._support.runtime import threads

from .interface import Candidates, Detector
from .window import Capability, Window

_LOGGER = logging.getLogger(__name__)
_MISSING_CAPABILITY_REASONS = {
    Capability.DIRECTION: "the input does not say which end initiated each edge",
    Capability.DIMENSION: "no dimension was given",
}
MIN_CONCURRENT_CONTACTS = 100_000
"""In a log this large, most of the time is in NumPy loops, which release the GIL but are serial."""
_MAX_CONCURRENT_DETECTORS = 4


def run_detectors(detectors: Sequence[Detector], window: Window) -> list[Candidates]:
    """Return each detector's result. Concurrent ones divide the caller's thread limit."""
    thread_count = _core.get_thread_count()
    requested_count = sum(detector.is_requested for detector in detectors)
    worker_count = min(thread_count, requested_count, _MAX_CONCURRENT_DETECTORS)
    if worker_count <= 1 or len(window.contacts or ()) < MIN_CONCURRENT_CONTACTS:
        return [_run_detector(detector, window) for detector in detectors]
    executor = ThreadPoolExecutor(worker_count, "botsieve-detector")
    try:
        with threads(thread_count // worker_count):
            futures = [
                executor.submit(copy_context().run, _run_detector, detector, window)
                for detector in detectors
            ]
        return [future.result() for future in futures]
    finally:
        # After an interrupt or an error, the caller does not wait for the running detectors.
        executor.shutdown(wait=False, cancel_futures=True)


def _run_detector(detector: Detector, window: Window) -> Candidates:
    if not detector.is_requested:
        return Candidates(skip_reason="kinds= (--kinds) does not include it", is_requested=False)
    if missing := detector.requires & ~window.capabilities:
        return Candidates(skip_reason=_MISSING_CAPABILITY_REASONS[next(iter(missing))])
    start_time = perf_counter()
    candidates = detector.score_candidates(window)
    _LOGGER.debug("scored %s in %.3f s", detector.kind, perf_counter() - start_time)
    return candidates
