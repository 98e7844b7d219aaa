"""The state directory: an index, and a Parquet file for each run.

A run's file never changes, and counts only once the index names it. The index is replaced
atomically, so a run that fails at any point leaves the state as it was.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from botsieve._support import storage
from botsieve._support.errors import InputError
from botsieve.results.finding import FAN_OUT_KINDS, Kind

_FORMAT, _VERSION = "botsieve-state", 2
_INDEX_FILE, _LOCK_FILE = "state.json", "state.lock"
_RUN_FILE = re.compile(r"run-[0-9a-f]{32}\.parquet")
_TEMPORARY_FILE = re.compile(rf"\.[0-9a-f]+\.({_RUN_FILE.pattern}|{re.escape(_INDEX_FILE)})")


@dataclass(frozen=True)
class FindingRecord:
    """A finding or a lead as a run reported it. Labels are text, and times are microseconds."""

    id: str
    kind: Kind
    service: str | None
    since: int | None
    members: list[str]
    targets: list[str]
    is_lead: bool = False
    predates_baseline: bool = False
    """Whether it is a lead that began without a history of its hosts, so it may not be new."""

    @property
    def is_pending(self) -> bool:
        """Whether its contacts are in the baseline until it is acknowledged.

        They are old, so they must not count as new. `repeats` keeps reporting them as a lead.
        A scan is never pending, since the baseline would then explain its next targets too.
        """
        return self.predates_baseline and self.kind not in FAN_OUT_KINDS


@dataclass(frozen=True)
class Run:
    input: str
    """A digest of the graph, which identifies a repeated run."""
    start: int
    middle: int
    end: int
    """The 2%, 50% and 98% quantiles of its contacts' first times."""
    is_directed: bool
    findings: list[FindingRecord]
    file: str = ""
    """Named by a digest of its bytes."""
    window_start: int | None = None
    """The `start` of the first earlier run that it was scored with, if any."""
    is_checked: bool = True
    """False if coverage was lost."""
    is_learned: bool = True


class Store:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        index_path = directory / _INDEX_FILE
        if not index_path.exists():
            if any(_RUN_FILE.fullmatch(path.name) for path in directory.iterdir()):
                raise self._make_damage_error(_INDEX_FILE, "it is missing")
            # From now on, run files without an index can only mean damage.
            self._write_index([], [])
        try:
            index = storage.parse_stored(index_path.read_bytes(), _FORMAT, 1, _VERSION)
            # Version 1 has only runs, whose missing fields take their defaults.
            acknowledged = [] if index["version"] == 1 else index["acknowledged"]
            content = index["runs"] if index["version"] == 1 else [index["runs"], acknowledged]
            if index["digest"] != _digest_json(content):
                raise InputError("its contents do not match their digest")
            self.acknowledged = [FindingRecord(**record) for record in acknowledged]
            self.runs = [
                Run(**run | {"findings": [FindingRecord(**record) for record in run["findings"]]})
                for run in index["runs"]
            ]
        except (ValueError, KeyError, TypeError) as error:
            raise self._make_damage_error(_INDEX_FILE, str(error)) from None

    def read_table(self, run: Run) -> pa.Table:
        """Return the rows of `run`, after verifying its file's digest."""
        if not _RUN_FILE.fullmatch(run.file):
            raise self._make_damage_error(_INDEX_FILE, "it names a file that is not a run's")
        try:
            data = (self._directory / run.file).read_bytes()
        except FileNotFoundError:
            raise self._make_damage_error(run.file, "it is missing") from None
        if _make_file_name(data) != run.file:
            raise self._make_damage_error(run.file, "its contents do not match their digest")
        return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)

    def commit(self, retained: Sequence[Run], run: Run, table: pa.Table) -> None:
        """Replace the stored runs with `retained` and `run`, whose rows are `table`."""
        sink = pa.BufferOutputStream()
        encoded = [column.name for column in table.schema if pa.types.is_dictionary(column.type)]
        pq.write_table(
            table,
            sink,
            compression="lz4",
            write_statistics=False,
            use_dictionary=encoded,
            row_group_size=len(table) or 1,
        )
        data = sink.getvalue().to_pybytes()
        runs = [*retained, replace(run, file=_make_file_name(data))]
        with storage.write_atomically(self._directory / runs[-1].file) as temporary_path:
            temporary_path.write_bytes(data)
        try:
            self._sync_directory()
            self._write_index(
                sorted(runs, key=lambda run: (run.middle, run.input)), self.acknowledged
            )
        except OSError:
            self._remove_unused_files(self.runs)
            raise
        # The old files may be removed only once the new index would survive a power failure.
        with suppress(OSError):
            self._sync_directory()
            self._remove_unused_files(runs)

    def commit_acknowledged(self, acknowledged: Sequence[FindingRecord]) -> None:
        self._write_index(self.runs, acknowledged)

    def _write_index(self, runs: Sequence[Run], acknowledged: Sequence[FindingRecord]) -> None:
        content = {"runs": [*map(asdict, runs)], "acknowledged": [*map(asdict, acknowledged)]}
        digest = _digest_json([*content.values()])
        index = {"format": _FORMAT, "version": _VERSION, "digest": digest, **content}
        storage.write_text(self._directory / _INDEX_FILE, json.dumps(index, indent=1))

    def _sync_directory(self) -> None:
        if os.name == "posix":
            descriptor = os.open(self._directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _remove_unused_files(self, runs: Sequence[Run]) -> None:
        """Remove the run files that are not in `runs`, and the temporary files of killed runs."""
        used_names = {run.file for run in runs}
        for path in self._directory.iterdir():
            is_state_file = _RUN_FILE.fullmatch(path.name) or _TEMPORARY_FILE.fullmatch(path.name)
            if is_state_file and path.name not in used_names:
                path.unlink()

    def _make_damage_error(self, file_name: str, problem: str) -> InputError:
        return InputError(
            f"{self._directory / file_name}: the state is damaged: {problem}. "
            "Restore the directory from a backup, or start again in an empty one"
        )


@contextmanager
def lock_store(directory: storage.StrPath, *, create: bool = True) -> Iterator[Store]:
    """Open the state once no other run holds it. The system frees a killed holder's lock."""
    if not isinstance(directory, str | os.PathLike):
        raise TypeError(f"state must be the path of a directory, not {type(directory).__name__}")
    if not os.fspath(directory):
        raise InputError("state must be the path of a directory, not empty")
    path = Path(directory)
    if not create and not (path / _INDEX_FILE).exists():
        raise InputError(f"{path} is not a state directory: it has no {_INDEX_FILE}")
    path.mkdir(parents=True, exist_ok=True)
    with FileLock(path / _LOCK_FILE):
        yield Store(path)


def _digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _digest_json(value: object) -> str:
    return _digest_bytes(json.dumps(value, sort_keys=True).encode())


def _make_file_name(data: bytes) -> str:
    return f"run-{_digest_bytes(data)}.parquet"
