"""The package's exception and warning classes."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """An argument, a file or a stored state is invalid.

    The command reports it as bad input. Any other `ValueError` is a defect, with a traceback.

    Examples
    --------
    >>> try:
    ...     bs.detect([(0, 1)], alpha=2)
    ... except bs.InputError as error:
    ...     print(error)
    alpha must be a finite number above 0 and below 1, not 2.0
    """


class SlowComputationWarning(RuntimeWarning):
    """An exact computation may take hours, and a faster estimate is available."""


@contextmanager
def convert_value_errors(prefix: str = "") -> Iterator[None]:
    """Re-raise a `ValueError` as an `InputError` whose message starts with `prefix`.

    Use it only around one kernel or library call that validates the user's input.
    """
    try:
        yield
    except ValueError as error:
        raise InputError(f"{prefix}{error}") from None
