"""The thread limit of the Rust kernels."""

from collections.abc import Iterator
from contextlib import contextmanager

from botsieve import _core

from . import checks


@contextmanager
def threads(n: int) -> Iterator[None]:
    """Limit the calls inside a ``with`` block, on this thread or task, to `n` workers.

    The default is ``RAYON_NUM_THREADS``, or else the CPUs that affinity and quotas allow.
    Results do not depend on the thread count.

    Parameters
    ----------
    n
        The maximum number of threads that one call may use, at least 1.

    Returns
    -------
    context manager

    Examples
    --------
    >>> with bs.threads(1):
    ...     bs.clustering([(0, 1), (1, 2), (2, 0)])
    1.0
    """
    token = _core.thread_limit.set(checks.check_integer("n", n, 1))
    try:
        yield
    finally:
        _core.thread_limit.reset(token)
