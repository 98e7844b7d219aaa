from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from . import _Indices

type _Bytes = NDArray[np.uint8]
type _Strings = tuple[NDArray[np.int32], _Bytes]
type _Names = tuple[NDArray[np.int64], _Bytes]

__all__ = [
    "Parsed",
    "Reducer",
    "address_keys",
    "canonical_labels",
    "first_rows",
    "label_kinds",
    "number_integers",
    "number_strings",
    "parse_text",
    "parse_time",
    "protocol_names",
    "sort_contacts",
    "spell_ipv4",
]

@final
class Parsed:
    @property
    def columns(self) -> list[tuple[NDArray[Any], ...]]: ...
    @property
    def stop(self) -> int: ...
    @property
    def lines(self) -> int: ...
    @property
    def ignored(self) -> int: ...
    @property
    def strays(self) -> int: ...
    @property
    def skipped(self) -> int: ...
    @property
    def other(self) -> int: ...
    @property
    def outside(self) -> int: ...
    @property
    def untimed(self) -> int: ...
    @property
    def problem(self) -> tuple[str, int] | None: ...
    @property
    def new_paths(self) -> list[str]: ...
    @property
    def has_strings(self) -> bool: ...

@final
class Reducer:
    def __new__(cls) -> Reducer: ...
    def add_text(
        self,
        block: _Bytes,
        dialect: object,
        is_last: bool,
        places: Sequence[int | None],
        rules: object,
    ) -> Parsed: ...
    def add_json(
        self,
        block: _Bytes,
        is_last: bool,
        paths: Sequence[tuple[str, int]],
        wants_new: bool,
        rules: object,
    ) -> Parsed: ...
    def add_columns(self, columns: Sequence[object], rows: int, rules: object) -> Parsed: ...
    def add_drained(
        self, entries: NDArray[np.uint64], hosts: _Names, protocols: _Names
    ) -> None: ...
    def drain(self) -> tuple[NDArray[np.uint64], _Names, _Names]: ...
    def finish(
        self,
    ) -> tuple[_Indices, NDArray[np.int64], dict[str, NDArray[Any]], list[_Names]]: ...

def address_keys(chunks: Sequence[_Strings]) -> NDArray[np.uint8]: ...
def canonical_labels(chunk: _Strings) -> _Names: ...
def label_kinds(chunk: _Strings) -> _Bytes: ...
def spell_ipv4(addresses: _Indices) -> _Names: ...
def parse_time(text: bytes) -> int | None: ...
def protocol_names() -> list[tuple[str, int]]: ...
def sort_contacts(
    keys: Sequence[_Indices], sums: Sequence[NDArray[np.int64]], outcome: NDArray[np.int8]
) -> tuple[list[_Indices], list[NDArray[np.int64]], NDArray[np.int8]]: ...
def first_rows(
    block: bytes, separator: str, most: int, has_quotes: bool
) -> list[tuple[int, int, bool, list[bytes]]]: ...
def number_integers(
    chunks: Sequence[NDArray[np.signedinteger]],
) -> tuple[_Indices, NDArray[np.int64]]: ...
def number_strings(chunks: Sequence[_Strings], sort: bool) -> tuple[_Indices, _Names]: ...
def parse_text(block: _Bytes, dialect: object, is_last: bool) -> Parsed: ...
