"""The ingest flow. Each batch is a task, on this machine's processes or on a Dask cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ThreadPoolTaskRunner

from imgret.api.ingesting import ingest_with
from imgret.errors import InputError, ServerError, WorkerDiedError
from imgret.flows.config import Ingest
from imgret.flows.notify import send_to_block
from imgret.ingestion.run import IngestResult
from imgret.ingestion.workers import Processes, Step, Workers, core_count

DASK_TIMEOUT = 30


# Prefect's cache keys see a path, not the file behind it; imgret has its own record of what is done.
@task(name="batch", cache_policy=NO_CACHE, persist_result=False)
def batch_task(work: Callable[[], list[Any]]) -> list[Any]:
    return work()


@flow(name="imgret-ingest", persist_result=False)
def _ingest(archive: str, config: Ingest, count: int, progress: bool) -> IngestResult:
    processes = Processes(count)

    def submit(step: Step, shared: Any, batch: Sequence[Any]) -> Callable[[], list[Any]]:
        # Inside a partial, the tiles are safe from Prefect and Dask, which walk through arguments in search of futures.
        here = config.dask or config.workers == 0
        future = batch_task.submit(
            partial(step, shared, batch) if here else partial(processes.run, step, shared, batch)
        )
        return (lambda: _dask_result(future)) if config.dask else future.result

    try:
        return ingest_with(
            Workers(count, submit),
            config.sources,
            archive,
            config.options(),
            progress=progress,
            send_to_block=send_to_block,
        )
    finally:
        processes.close()


def ingest_flow(archive: str, config: Ingest, *, progress: bool = False) -> IngestResult:
    count = config.workers or core_count()
    runner: Any = ThreadPoolTaskRunner(max_workers=count)
    if config.dask:
        runner, count = _dask_runner(config.dask)
    return _ingest.with_options(task_runner=runner)(archive, config, count, progress)


def _dask_runner(address: str) -> tuple[Any, int]:
    try:
        from distributed import Client
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError as error:
        raise InputError('ingest.dask needs prefect-dask. In imgret\'s folder, run: pip install ".[dask]"') from error
    try:
        with Client(address, timeout=DASK_TIMEOUT) as client:
            client.wait_for_workers(1, DASK_TIMEOUT)
            threads = sum(client.nthreads().values())
    except (OSError, ValueError) as error:
        raise ServerError(
            f"No Dask scheduler with workers answers at {address} ({error}). Start one, or drop ingest.dask."
        ) from error
    return DaskTaskRunner(address=address), threads


def _dask_result(future: Any) -> list[Any]:
    from distributed import KilledWorker

    try:
        # Dask gives a dead worker's batch to another. This is raised when it has killed several.
        future.wrapped_future.result()
    except KilledWorker as error:
        raise WorkerDiedError(str(error)) from error
    return future.result()
