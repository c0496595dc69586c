"""Worker processes that neither outlive their parent nor take each other down."""

import gc
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from imgret.errors import WorkerDiedError

# Called as step(shared, batch), it returns one result for each item of the batch.
Step = Callable[[Any, Sequence[Any]], list[Any]]

_ENVIRONMENT = {
    # Each core has a worker of its own.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # glibc otherwise hands each strip's arrays back to the system, and pays to fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
# A batch makes many small objects and no cycles, so the collector may wait.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_PARENT_POLL_SECONDS = 0.25
_QUEUE_CLOSE_SECONDS = 2


def core_count() -> int:
    from loky import cpu_count

    return int(cpu_count())


class Processes:
    """An executor for each process, so that the death of one fails only its own batch."""

    def __init__(self, count: int) -> None:
        self._started: list[Any] = []
        self._closed = False
        self._earlier_threads = set(threading.enumerate())
        # None is a process that has not been needed yet.
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(None)

    def run(self, step: Step, shared: Any, batch: Sequence[Any]) -> list[Any]:
        """Wait for a free process, and for its results."""
        executor = self._idle.get()
        try:
            if self._closed:
                return []
            executor = executor or self._start()
            return executor.submit(step, shared, batch).result()
        except BrokenExecutor as error:
            executor = None
            raise WorkerDiedError(str(error)) from error
        finally:
            self._idle.put(executor)

    def _start(self) -> Any:
        from loky import ProcessPoolExecutor

        executor = ProcessPoolExecutor(
            1, initializer=_prepare_worker, initargs=(os.getpid(),), env=_ENVIRONMENT
        )
        self._started.append(executor)
        return executor

    def close(self) -> None:
        self._closed = True
        for executor in self._started:
            executor.shutdown(kill_workers=True)
        # A queue's thread frees its semaphores as it ends. If exit overtakes it, loky warns.
        for thread in set(threading.enumerate()) - self._earlier_threads:
            if thread.name == "QueueFeederThread":
                thread.join(_QUEUE_CLOSE_SECONDS)


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    exit_with(parent)


def exit_with(parent: int) -> None:
    """End this process when another does, even if that one is killed."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PARENT_POLL_SECONDS)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
