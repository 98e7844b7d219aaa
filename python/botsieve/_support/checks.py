"""Argument validation. Each error message includes the argument's `name`."""

import math
import numbers
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .errors import InputError

type RandomState = (
    int
    | np.integer
    | Sequence[int]
    | np.random.SeedSequence
    | np.random.BitGenerator
    | np.random.Generator
    | None
)
"""A seed or a generator, as `numpy.random.default_rng` accepts."""


def check_integer(name: str, value: Any, low: int, high: int = 2**63 - 1) -> int:
    """Return `value` as an int in `[low, high]`. Integral floats such as `1e6` are accepted."""
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
        if not isinstance(value, numbers.Integral) and not float(value).is_integer():
            raise InputError(f"{name} must be an integer, not {value}")
    integer = int(value)
    if not low <= integer <= high:
        constraint = f"at least {low}" if integer < low else f"at most {high}"
        raise InputError(f"{name} must be {constraint}, not {value}")
    return integer


def check_real(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, strict: bool = False
) -> float:
    """Return `value` as a finite float in `[low, high]`, or in `(low, high)` if `strict`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not (math.isfinite(number) and (low < number < high if strict else low <= number <= high)):
        constraint = f"{'above' if strict else 'at least'} {low:g}"
        if high < math.inf:
            constraint += f" and {'below' if strict else 'at most'} {high:g}"
        raise InputError(f"{name} must be a finite number {constraint}, not {number}")
    return number


def check_alpha(alpha: Any) -> float:
    return check_real("alpha", alpha, 0, 1, strict=True)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_instance(name: str, value: Any, expected_type: type) -> None:
    if not isinstance(value, expected_type):
        raise TypeError(f"{name} must be a {expected_type.__name__}, not {type(value).__name__}")


def make_generator(rng: RandomState) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except TypeError as error:
        raise TypeError(f"rng must be a seed or a NumPy generator: {error}") from None
    except ValueError as error:
        raise InputError(f"rng must be a seed or a NumPy generator: {error}") from None


def draw_seed(rng: RandomState) -> int:
    """Draw an unsigned 64-bit seed from `rng`."""
    return int(make_generator(rng).integers(2**64, dtype=np.uint64))
