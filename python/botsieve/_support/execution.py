"""Run independent tasks on local threads, a `concurrent.futures` executor or a Dask cluster."""

import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, TypeIs

from botsieve import _core

from .runtime import threads

# Smaller partitions limit the work that is lost when a worker dies.
_PARTITIONS_PER_THREAD = 4
# The assumed thread count of a cluster that has no workers yet.
_DEFAULT_CLUSTER_THREADS = 8


class DaskClient(Protocol):
    """The methods of `distributed.Client` that identify it or that this package calls."""

    @property
    def get_executor(self) -> Callable[..., Executor]: ...
    @property
    def nthreads(self) -> Callable[..., Any]: ...
    @property
    def scatter(self) -> Callable[..., Any]: ...
    @property
    def submit(self) -> Callable[..., Any]: ...


type TaskExecutor = Executor | DaskClient


def run_single_threaded[Result](task: Callable[..., Result], *arguments: Any) -> Result:
    """Call `task` with a limit of one thread, since an executor already runs one task per core."""
    with threads(1):
        return task(*arguments)


def is_dask_client(executor: object) -> TypeIs[DaskClient]:
    return hasattr(executor, "get_executor") and hasattr(executor, "scatter")


def check_executor(executor: object) -> None:
    if not (executor is None or isinstance(executor, Executor) or is_dask_client(executor)):
        type_name = type(executor).__name__
        raise TypeError(
            f"executor must be a concurrent.futures executor or Dask client, not {type_name}"
        )


def run_tasks[Result, Key](
    executor: TaskExecutor | None,
    task: Callable[..., Result],
    jobs: Mapping[Key, tuple[Any, ...]],
    on_result: Callable[[Key, Result], None],
    *,
    concurrent: bool = False,
) -> None:
    """Run `task(*arguments)` for each job, and call `on_result` on this thread as each completes.

    Without an `executor`, jobs run concurrently on one thread each if `concurrent`, and otherwise
    sequentially with all threads.
    """
    check_executor(executor)
    with ExitStack() as stack:
        if executor is None:
            thread_count = _core.get_thread_count()
            if not concurrent or thread_count == 1:
                for key, arguments in jobs.items():
                    on_result(key, task(*arguments))
                return
            executor = ThreadPoolExecutor(thread_count, thread_name_prefix="botsieve")
            stack.callback(executor.shutdown, wait=False)
        elif is_dask_client(executor):
            executor = executor.get_executor(pure=False)
        pending: dict[Any, Key] = {}
        stack.callback(lambda: [future.cancel() for future in pending])
        for key, arguments in jobs.items():
            pending[executor.submit(run_single_threaded, task, *arguments)] = key
        for future in as_completed(list(pending)):
            on_result(pending.pop(future), future.result())


def _store_on_scheduler(client: DaskClient, data: Any) -> Any:
    """Return a future of `data` that, unlike `scatter`, needs no worker and survives its loss."""
    import dask.config

    # Suppress Dask's large-graph warning, which recommends `scatter`.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        return client.submit(pickle.loads, pickle.dumps(data, protocol=5), pure=False)


def run_partitioned[Result](
    executor: TaskExecutor, task: Callable[[Any, int, int], Result], data: Any
) -> list[Result]:
    """Return the results of `task(data, index, partition_count)` for every partition index.

    Each Dask worker receives `data` once. Other executors do not expose their worker count, so they
    get one partition per local thread.
    """
    check_executor(executor)
    if is_dask_client(executor):
        partition_count = _PARTITIONS_PER_THREAD * (
            sum(executor.nthreads().values()) or _DEFAULT_CLUSTER_THREADS
        )
        data = _store_on_scheduler(executor, data)
    else:
        partition_count = _core.get_thread_count()
    results: dict[int, Result] = {}
    run_tasks(
        executor,
        task,
        {index: (data, index, partition_count) for index in range(partition_count)},
        results.__setitem__,
    )
    return list(results.values())


@contextmanager
def track_progress(
    name: str, total: int, unit: str, initial: int = 0
) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a progress bar, shown if standard error is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=name,
        total=total,
        initial=initial,
        unit=unit,
        unit_scale=unit == "B",
        delay=1,
        leave=False,
    ) as bar:
        yield bar.update
