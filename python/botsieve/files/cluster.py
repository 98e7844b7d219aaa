"""Read on an executor: workers reduce files or parts of files, and merge the results in a tree."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from botsieve._support.errors import InputError
from botsieve._support.execution import (
    is_dask_client,
    run_single_threaded,
    run_tasks,
    track_progress,
)

from .columnar import read_parquet
from .conversions import find_converter
from .edge_table import EdgeTable
from .formats import detect_format
from .options import ExecutorLike, ReadOptions
from .readers import annotate_errors, read_file, read_stream
from .reduction import DrainedEntries, Reduction
from .sections import read_section_header
from .streams import Stream, open_stream

PART_BYTES = 256 << 20
"""The approximate number of bytes of a large file that one task reads."""
_MERGE_FAN_IN = 4
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class _ReadJob:
    path: str
    name: str
    """The path as the user gave it; a worker may have another working directory."""
    file_format: str | None
    options: ReadOptions
    part: tuple[int, int] = (0, 1)
    header: bytes = b""
    """The header bytes, which are prepended to every part of a text file."""


def read_on_executor(
    executor: ExecutorLike,
    files: list[str],
    file_format: str | None,
    options: ReadOptions,
    reduction: Reduction,
) -> list[EdgeTable]:
    """Read `files` on `executor` into `reduction`, and return each file's table."""
    if "-" in files:
        raise InputError(
            "paths cannot include '-' with an executor: workers have no standard input"
        )
    file_jobs = [_ReadJob(str(Path(file).absolute()), file, file_format, options) for file in files]
    backend = _DaskBackend(executor) if is_dask_client(executor) else _PoolBackend(executor)
    file_parts = [_split_job(job) for job in file_jobs]
    groups = [
        [parts[0] for parts in file_parts if len(parts) == 1],
        *(parts for parts in file_parts if len(parts) > 1),
    ]
    tables, merged = backend.read(groups)
    # A part cannot see a header or an open quote in earlier parts, so if any part fails, its file
    # is read again as one job.
    merged = [
        result for result, jobs in zip(merged, groups, strict=True) if all(map(tables.get, jobs))
    ]
    file_parts = [
        parts if all(map(tables.get, parts)) else [job]
        for parts, job in zip(file_parts, file_jobs, strict=True)
    ]
    retried_tables, retried_results = backend.read(
        [[parts[0] for parts in file_parts if parts[0] not in tables]]
    )
    backend.collect(merged + retried_results, reduction)
    tables |= retried_tables
    return [_join_parts([tables[job] for job in parts]) for parts in file_parts]


def _join_parts(parts: Sequence[Any]) -> EdgeTable:
    table: EdgeTable = parts[0]
    for chunks in ("sources", "targets"):
        setattr(table, chunks, [chunk for part in parts for chunk in getattr(part, chunks)])
    return table.merge_parts(parts)


def _split_job(job: _ReadJob) -> list[_ReadJob]:
    """Split `job` into parts: Parquet by row groups, and uncompressed text by lines."""
    path = Path(job.path)
    count = math.ceil(path.stat().st_size / PART_BYTES) if path.is_file() else 1
    if count < 2 or job.options.encoding != "utf-8":
        return [job]
    with (
        annotate_errors(job.name, job.options),
        open_stream(job.path, "utf-8") as stream,
        path.open("rb") as file,
    ):
        leading_bytes = stream.pending[:_SAMPLE_BYTES].tobytes()
        file_format, header = job.file_format or detect_format(job.path, leading_bytes), b""
        converter = find_converter(stream.pending.tobytes(), file_format, job.options)
        if file.read(len(leading_bytes)) != leading_bytes or converter:
            return [job]
        if file_format == "text":
            pending_size = len(stream.pending)
            section = read_section_header(stream, job.options, 1)
            header = leading_bytes[: pending_size - len(stream.pending)]
            if not (section and section.dialect.header) or section.plan.rules.verbatim_ids:
                return [job]
        elif file_format != "parquet" and not (
            file_format == "jsonl" and re.match(rb"\{.*\}\r?\n", leading_bytes)
        ):
            return [job]
    return [
        replace(job, file_format=file_format, part=(index, count), header=header)
        for index in range(count)
    ]


class _PartReader(io.RawIOBase):
    """A raw stream of the header followed by the lines that start in one part of a file."""

    def __init__(self, file: io.BufferedReader, job: _ReadJob) -> None:
        size, (index, count) = file.seek(0, io.SEEK_END), job.part

        def find_line_start(part_index: int) -> int:
            file.seek(size * part_index // count)
            return file.tell() + (len(file.readline()) if part_index else 0)

        self.file, self.header, self.end = (
            file,
            job.header if index else b"",
            find_line_start(index + 1),
        )
        file.seek(find_line_start(index))

    def readinto(self, buffer: Any) -> int:
        if count := min(len(buffer), len(self.header)):
            buffer[:count], self.header = self.header[:count], self.header[count:]
            return count
        return self.file.readinto(memoryview(buffer)[: max(self.end - self.file.tell(), 0)])


def _reduce_job(job: _ReadJob) -> tuple[EdgeTable | None, DrainedEntries | None]:
    """Read `job`. Return (None, None) if it is a part and the file must be read as one job."""
    reduction = Reduction()
    if job.part == (0, 1):
        table = read_file(job.path, job.file_format, job.options, reduction)
    else:
        try:
            table = _read_part(job, reduction)
        except InputError:
            return None, None
        if table.has_later_header:
            return None, None
    table.origin = replace(table.origin, name=job.name)
    return table, reduction.reducer.drain()


def _read_part(job: _ReadJob, reduction: Reduction) -> EdgeTable:
    with annotate_errors(job.name, job.options), Path(job.path).open("rb") as file:
        if job.file_format == "parquet":
            return read_parquet(job.path, Stream(file), job.options, reduction, job.part)
        return read_stream(
            job.path, Stream(_PartReader(file, job)), job.file_format, job.options, reduction
        )


def _merge_results(*parts: tuple[Any, DrainedEntries | None]) -> tuple[None, DrainedEntries]:
    reduction = Reduction()
    for drained in filter(None, (drained for _, drained in parts)):
        reduction.add_drained(drained)
    return None, reduction.reducer.drain()


def _get_table(result: tuple[EdgeTable | None, Any]) -> EdgeTable | None:
    return result[0]


class _DaskBackend:
    """Keeps results on the workers. Dask recomputes those of a lost worker."""

    def __init__(self, client: Any) -> None:
        self.submit, self.loop = partial(client.submit, pure=False), client.loop

    def read(
        self, groups: list[list[_ReadJob]]
    ) -> tuple[dict[_ReadJob, EdgeTable | None], list[Any]]:
        """Return each job's table, and a future of each group's merged contacts."""
        from distributed import as_completed

        pending: dict[Any, _ReadJob] = {}

        def submit_job(job: _ReadJob) -> Any:
            future = self.submit(run_single_threaded, _reduce_job, job)
            pending[self.submit(_get_table, future)] = job
            return future

        # Merging starts immediately. Only the roots are referenced, so workers can free the rest.
        merged, tables = (
            [self._submit_merge_tree(list(map(submit_job, jobs))) for jobs in groups],
            {},
        )
        with track_progress("reading", len(pending), "part") as advance:
            for future in as_completed(list(pending), loop=self.loop):
                tables[pending.pop(future)] = future.result()
                advance(1)
        return tables, merged

    def _submit_merge_tree(self, level: list[Any]) -> Any:
        while len(level) > 1:
            branches = (
                level[index : index + _MERGE_FAN_IN]
                for index in range(0, len(level), _MERGE_FAN_IN)
            )
            level = [
                self.submit(run_single_threaded, _merge_results, *branch) for branch in branches
            ]
        return level[0] if level else None

    def collect(self, merged: list[Any], reduction: Reduction) -> None:
        reduction.add_drained(
            self._submit_merge_tree([root for root in merged if root is not None]).result()[1]
        )


class _PoolBackend:
    """Merges results in this process as they arrive from a `concurrent.futures` executor."""

    def __init__(self, executor: ExecutorLike) -> None:
        self.executor = executor

    def read(
        self, groups: list[list[_ReadJob]]
    ) -> tuple[dict[_ReadJob, EdgeTable | None], list[Any]]:
        merged, tables = [Reduction() for _ in groups], {}
        job_reductions = {
            job: group_reduction
            for jobs, group_reduction in zip(groups, merged, strict=True)
            for job in jobs
        }
        with track_progress("reading", len(job_reductions), "part") as advance:

            def store_result(
                job: _ReadJob, result: tuple[EdgeTable | None, DrainedEntries | None]
            ) -> None:
                tables[job] = result[0]
                if result[1]:
                    job_reductions[job].add_drained(result[1])
                advance(1)

            run_tasks(
                self.executor, _reduce_job, {job: (job,) for job in job_reductions}, store_result
            )
        return tables, merged

    def collect(self, merged: list[Any], reduction: Reduction) -> None:
        for group_reduction in merged:
            reduction.add_drained(group_reduction.reducer.drain())
