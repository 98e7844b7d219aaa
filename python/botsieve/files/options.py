"""The validated options of `read` and `as_graph`."""

import codecs
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import date
from numbers import Real
from typing import TYPE_CHECKING, Any

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError

from .layouts import DEFAULT_COLUMN_NAMES

if TYPE_CHECKING:
    import numpy as np
    from distributed import Client

type ExecutorLike = "Executor | Client"
type ColumnChoice = str | int | None
type ColumnMapping = Mapping[str, str | int]
type TimeLike = "str | float | date | np.datetime64 | None"

_OPTION_ROLES = "source", "target", "time", "service"


def format_option(name: str) -> str:
    """Format the option `name` for a message that both Python and the command line show."""
    return f"{name}= (--{name})"


def _parse_time(name: str, value: object) -> int:
    is_numpy = type(value).__name__ == "datetime64"
    if isinstance(value, bool) or not (is_numpy or isinstance(value, str | Real | date)):
        raise TypeError(f"{name} must be a time, not {type(value).__name__}")
    microseconds = _core.ingest.parse_time(str(value).strip().encode(errors="replace"))
    if microseconds is None:
        raise InputError(
            f"{name} must be a time such as 2027-01-02T09:00 or seconds since 1970, not {value!r}"
        )
    return microseconds


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    source: ColumnChoice = None
    target: ColumnChoice = None
    header: bool | None = None
    separator: str | None = None
    comments: bool | None = None
    encoding: str = "utf-8"
    time: ColumnChoice = None
    service: ColumnChoice = None
    columns: tuple[tuple[str, str | int], ...] | None = None
    """The column of each role that has no option of its own. See `add_columns`."""
    directed: bool | None = None
    two_sided: bool | None = None
    start: TimeLike = None
    end: TimeLike = None

    @property
    def window(self) -> tuple[int, int] | None:
        """The half-open range from `start` to `end`, in microseconds since 1970."""
        if self.start is None and self.end is None:
            return None
        start = -(2**63) if self.start is None else _parse_time("start", self.start)
        return start, 2**63 - 1 if self.end is None else _parse_time("end", self.end)

    def add_columns(self, columns: ColumnMapping | None) -> ReadOptions:
        """Return a copy with `columns`, the user's mapping from roles to columns."""
        if columns is None:
            return self
        if not isinstance(columns, Mapping):
            raise TypeError(f"columns must map roles to columns, not be a {type(columns).__name__}")
        roles = [role for role in DEFAULT_COLUMN_NAMES if not role.startswith("fallback_")]
        choices: dict[str, Any] = {}
        for role, choice in columns.items():
            if role not in roles:
                raise InputError(f"columns has the role {role!r}; the roles are {', '.join(roles)}")
            if role in _OPTION_ROLES and getattr(self, role) is not None:
                raise InputError(f"{role} is given both as {format_option(role)} and in columns")
            is_name = isinstance(choice, str)
            choices[role] = (
                choice if is_name else checks.check_integer(f"columns[{role!r}]", choice, 0)
            )
        options = {role: choices.pop(role) for role in _OPTION_ROLES if role in choices}
        return replace(self, columns=tuple(choices.items()) or None, **options)

    def __post_init__(self) -> None:
        for name in _OPTION_ROLES:
            if not isinstance(value := getattr(self, name), str | None):
                self.__dict__[name] = checks.check_integer(name, value, 0)
        for name in ("header", "comments", "directed", "two_sided"):
            if (value := getattr(self, name)) is not None:
                checks.check_instance(name, value, bool)
        if (window := self.window) and window[0] >= window[1]:
            raise InputError(f"start must be before end, not start={self.start}, end={self.end}")
        if (separator := self.separator) is not None:
            checks.check_instance("separator", separator, str)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise InputError(f"separator must be one ASCII character, not {separator!r}")
        checks.check_instance("encoding", self.encoding, str)
        try:
            "".encode(self.encoding)
        except LookupError, ValueError:
            raise InputError(f"encoding={self.encoding!r} is not a known text encoding") from None
        self.__dict__["encoding"] = codecs.lookup(self.encoding).name
