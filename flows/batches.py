"""The tasks that workers run, on this machine's processes or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from prefect import task
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from imgret.errors import InputError, ServerError, WorkerDiedError
from imgret.ingestion.describing import Failure, describe_batch, uses_network
from imgret.ingestion.processes import Processes, Step, core_count
from imgret.ingestion.workers import Wait, Workers
from imgret.options.ingest import IngestFlowOptions

from .tasks import NETWORKED, retry_if_any, summary_of

# Seconds to wait for a scheduler, and again for its first worker.
DASK_TIMEOUT = 30


class Batch:
    """Products or jobs, and the step that works on them.

    It is no dataclass and no list, which Prefect and Dask would search item by item for futures.
    """

    def __init__(self, step: Callable[[Sequence[Any]], list[Any]], items: Sequence[Any]) -> None:
        self._step = step
        self._items = items
        self._outcomes: dict[int, Any] = {}

    def outcomes(self) -> list[Any]:
        """One for each item. A second call works again only on what could not be reached."""
        due = self._unreachable() if self._outcomes else range(len(self._items))
        results = self._step([self._items[index] for index in due])
        self._outcomes.update(zip(due, results, strict=False))
        retry_if_any([self._items[index].source for index in self._unreachable()])
        return list(self._outcomes.values())

    def _unreachable(self) -> list[int]:
        return [
            index
            for index, outcome in self._outcomes.items()
            if isinstance(outcome, Failure) and uses_network(self._items[index])
        ]


@task(name="read headers", task_run_name="read headers: {products}", **NETWORKED)
def read_headers(products: str, batch: Batch) -> list[Any]:
    """Open each product, to learn its bands, scaling, date and place."""
    return batch.outcomes()


@task(
    name="tile and extract",
    task_run_name="tile and extract: {tiles} tiles of {scenes}",
    **NETWORKED,
)
def tile_and_extract(scenes: str, tiles: int, batch: Batch) -> list[Any]:
    """Read the scenes' pixels, cut them into tiles, and extract each tile's features."""
    return batch.outcomes()


def _submit(runner: TaskRunner[Any], step: Step, items: Sequence[Any], work: Any) -> Any:
    batch = Batch(work, items)
    sources = summary_of([item.source for item in items])
    if step is not describe_batch:
        return runner.submit(read_headers, {"products": sources, "batch": batch})
    tiles = sum(len(job.origins) for job in items)
    return runner.submit(tile_and_extract, {"scenes": sources, "tiles": tiles, "batch": batch})


@contextmanager
def task_workers(options: IngestFlowOptions) -> Iterator[Workers]:
    """Workers whose every batch is a task."""
    chosen = _on_dask(options.dask) if options.dask else _on_this_machine(options.workers)
    with chosen as workers:
        yield workers


@contextmanager
def _on_this_machine(wanted: int | None) -> Iterator[Workers]:
    count = core_count() if wanted is None else max(wanted, 1)
    runner: TaskRunner[Any] = ThreadPoolTaskRunner(max_workers=count)
    # The processes end first, since the runner's threads wait for them.
    with runner, closing(Processes(count)) as processes:

        def submit(step: Step, shared: Any, items: Sequence[Any]) -> Wait:
            work = partial(step, shared) if wanted == 0 else partial(processes.run, step, shared)
            return _submit(runner, step, items, work).result

        yield Workers(count, submit)


@contextmanager
def _on_dask(address: str) -> Iterator[Workers]:
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError as error:
        raise InputError(
            '--dask needs prefect-dask. In imgret\'s folder, run: pip install ".[dask]"'
        ) from error
    threads = _dask_threads(address)
    # From inside another task, Prefect would send that one's parameters along: the open archive.
    in_flow = copy_context()
    with DaskTaskRunner(address=address) as runner:

        def submit(step: Step, shared: Any, items: Sequence[Any]) -> Wait:
            future = in_flow.run(_submit, runner, step, items, partial(step, shared))
            return partial(_dask_result, future)

        yield Workers(threads, submit)


def _dask_threads(address: str) -> int:
    from distributed import Client

    try:
        with Client(address, timeout=DASK_TIMEOUT) as client:
            client.wait_for_workers(1, DASK_TIMEOUT)
            return sum(client.nthreads().values())
    except (OSError, ValueError) as error:
        raise ServerError(
            f"No Dask scheduler with workers answers at {address} ({error}). "
            "Start one, or drop --dask."
        ) from error


def _dask_result(future: Any) -> list[Any]:
    from distributed import KilledWorker

    try:
        # Dask gives a dead worker's batch to another. This is raised when it has killed several.
        future.wrapped_future.result()
    except KilledWorker as error:
        raise WorkerDiedError(str(error)) from error
    return future.result()
